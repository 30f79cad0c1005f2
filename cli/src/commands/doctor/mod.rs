//! `doctor`: diagnose this machine's toolchain by building and running probes.

mod probe;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::print_table;
use crate::toolchain::{self, LLVM_RELEASE};
use crate::{Arch, Compiler, Dist, Language, Toolchain, Vendor, VendorExt, files};

/// Find the compilers, toolkits and GPUs, and test each build method
#[derive(clap::Args)]
#[command(after_help = "\
Each probe is compiled, linked and run: on the GPU if there is one, and otherwise on the simulator.
The exit status is 0 if nothing failed. An absent component, such as flang, is not a failure.

Examples:
  ompdevice doctor
  ompdevice doctor --arch sm_80,gfx942
  ompdevice doctor --compiler /opt/llvm/bin/clang")]
pub struct Doctor {
    /// The GPUs to test [default: this machine's, and sm_90 or gfx90a for a vendor that it lacks]
    #[arg(long, value_name = "A", value_delimiter = ',')]
    arch: Vec<Arch>,
    /// Examine the LLVM that this clang or flang belongs to
    #[arg(long, value_name = "PATH")]
    pub compiler: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum CheckStatus {
    Passed,
    Absent,
    Failed,
}

/// One row of the table. Unless the check passed, `detail` gives the fix.
struct CheckResult {
    subject: String,
    status: CheckStatus,
    detail: String,
}

impl CheckResult {
    fn new(subject: &str, status: CheckStatus, detail: impl Into<String>) -> Self {
        Self {
            subject: subject.to_owned(),
            status,
            detail: detail.into(),
        }
    }

    fn from_result(subject: &str, result: Result<String>) -> Self {
        match result {
            Ok(detail) => Self::new(subject, CheckStatus::Passed, detail),
            Err(error) => Self::new(subject, CheckStatus::Failed, format!("{error:#}")),
        }
    }

    fn format_row(&self) -> String {
        let status = match self.status {
            CheckStatus::Passed => "ok",
            CheckStatus::Absent => "absent",
            CheckStatus::Failed => "FAILED",
        };
        format!(
            "{}\t{status}\t{}",
            self.subject,
            self.detail.replace('\n', "\n\t\t")
        )
    }
}

impl Doctor {
    pub fn run(self, dist: &Dist) -> Result<ExitCode> {
        let results = self.run_checks(dist)?;
        print_table(
            "check\tresult\tdetail",
            results.iter().map(CheckResult::format_row),
        )?;
        let failed = results
            .iter()
            .any(|result| result.status == CheckStatus::Failed);
        Ok(ExitCode::from(u8::from(failed)))
    }

    fn run_checks(&self, dist: &Dist) -> Result<Vec<CheckResult>> {
        let llvm = self.find_llvm();
        let (cuda, cuda_result) = check_toolkit(Vendor::Nvidia);
        let (rocm, rocm_result) = check_toolkit(Vendor::Amd);
        let runtime = CheckResult::from_result("runtime", check_runtime_files(dist));
        let is_built = runtime.status == CheckStatus::Passed;
        let mut results = vec![runtime, cuda_result, rocm_result];
        let toolchain = match llvm {
            Ok(llvm) => Toolchain { llvm, cuda, rocm },
            Err(error) => {
                results.push(CheckResult::from_result("clang", Err(error)));
                return Ok(results);
            }
        };
        results.extend([Language::C, Language::Fortran].map(|l| check_compiler(&toolchain, l)));
        results.extend(check_clang_on_path(&toolchain));

        let gpus = toolchain.detect_gpus();
        results.push(
            match Vec::from_iter(gpus.iter().map(Arch::name)).join(", ") {
                names if names.is_empty() => {
                    CheckResult::new("GPU", CheckStatus::Absent, "programs run on the simulator")
                }
                names => CheckResult::new("GPU", CheckStatus::Passed, names),
            },
        );

        let mut archs = self.arch.clone();
        if archs.is_empty() {
            let vendors = Vendor::ALL
                .into_iter()
                .filter(|&v| toolchain.get_toolkit(v).is_some());
            let find_gpu = |vendor| gpus.iter().find(|gpu| gpu.get_vendor() == vendor).cloned();
            archs.extend(
                vendors.map(|vendor| find_gpu(vendor).unwrap_or(vendor.get_default_arch())),
            );
        }
        for arch in &archs {
            toolchain.check_arch(arch)?;
        }
        if archs.is_empty() {
            let fix = "nothing can be compiled without CUDA or ROCm";
            results.push(CheckResult::new("probes", CheckStatus::Failed, fix));
        } else if is_built {
            results.extend(probe::run_all(
                &Compiler::new(toolchain, dist.clone()),
                &archs,
                &gpus,
            ));
        }
        Ok(results)
    }

    fn find_llvm(&self) -> Result<PathBuf> {
        match &self.compiler {
            Some(compiler) => {
                toolchain::check_release(compiler)?;
                let prefix = toolchain::find_prefix_on_path(compiler);
                let path = compiler.display();
                prefix.with_context(|| {
                    format!("cannot derive the LLVM prefix from --compiler {path}: expected PREFIX/bin/clang")
                })
            }
            None => toolchain::require_llvm(),
        }
    }
}

/// Returns the version and the location of the runtime, if `dist` has all the files that a build needs.
fn check_runtime_files(dist: &Dist) -> Result<String> {
    const FIX: &str = "run `cargo xtask build`, or install again";
    let runtime_directory = dist.get_library_directory();
    let vendor_files = Vendor::ALL.into_iter().flat_map(|vendor| {
        [
            vendor.get_archive_path(&runtime_directory),
            vendor.get_bitcode_path(&runtime_directory),
            dist.get_driver_path(vendor),
        ]
    });
    let ptxas = dist.get_flang_tools_directory().join("ptxas");
    for file in vendor_files.chain([
        dist.get_plugin_path(),
        dist.get_flang_library_path(),
        ptxas.clone(),
    ]) {
        ensure!(file.is_file(), "{} is missing: {FIX}", file.display());
    }
    // flang would silently run the toolkit's ptxas instead.
    ensure!(
        files::is_executable(&ptxas)?,
        "{} is not executable: {FIX}",
        ptxas.display()
    );
    Ok(format!(
        "{} in {}",
        env!("CARGO_PKG_VERSION"),
        dist.root.display()
    ))
}

fn check_toolkit(vendor: Vendor) -> (Option<PathBuf>, CheckResult) {
    let subject = toolchain::get_toolkit_name(vendor);
    match toolchain::find_toolkit(vendor) {
        Ok(Some(root)) => {
            let target = root.read_link().unwrap_or(root.clone());
            let result =
                CheckResult::new(subject, CheckStatus::Passed, target.display().to_string());
            (Some(root), result)
        }
        Ok(None) => (
            None,
            CheckResult::new(
                subject,
                CheckStatus::Absent,
                toolchain::describe_toolkit_fix(vendor),
            ),
        ),
        Err(error) => (None, CheckResult::from_result(subject, Err(error))),
    }
}

fn check_compiler(toolchain: &Toolchain, language: Language) -> CheckResult {
    let name = language.get_driver_name();
    let path = toolchain.get_tool_path(name);
    if !path.exists() {
        return CheckResult::new(
            name,
            CheckStatus::Absent,
            format!("add --fortran to {}", toolchain::SETUP_COMMAND),
        );
    }
    let version = toolchain::check_release(&path);
    CheckResult::from_result(
        name,
        version.map(|version| format!("{version} at {}", path.display())),
    )
}

/// Warns if the user's own builds would use a clang of another release.
fn check_clang_on_path(toolchain: &Toolchain) -> Option<CheckResult> {
    which::which("clang").ok()?;
    let error = toolchain::check_release(Path::new("clang")).err()?;
    let fix = format!(
        "for release {LLVM_RELEASE}, name {}",
        toolchain.get_tool_path("clang").display()
    );
    Some(CheckResult::new(
        "clang on PATH",
        CheckStatus::Absent,
        format!("{error}\n{fix}"),
    ))
}
