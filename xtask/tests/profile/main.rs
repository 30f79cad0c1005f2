//! Checks `ompdevice profile` on the simulator, and its GPU path against the emulated drivers.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use ompdevice::{Arch, Compiler, Dist, Program, Vendor, VendorExt, process};
use serde_json::{Value, json};
use tempfile::TempDir;

const TIMEOUT: Duration = Duration::from_secs(300);

/// The findings that need the simulator's counts.
const COUNTED_KINDS: [&str; 3] = ["uncoalesced-access", "contended-atomic", "contended-lock"];

struct Executable {
    directory: TempDir,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Simulator,
    EmulatedGpu,
}

struct Run {
    output: Output,
    text: String,
    profile: Value,
}

impl Executable {
    fn build(source: &Path, archs: &[Arch], flags: &[&str]) -> Self {
        let program = Program {
            sources: vec![source.to_owned()],
            archs: archs.to_vec(),
            flags: flags.iter().map(Into::into).collect(),
        };
        let directory = TempDir::new().unwrap();
        let compiler = Compiler::from_checkout().unwrap();
        let built = compiler.build(&program, &directory.path().join("program"), TIMEOUT);
        built.unwrap().into_output().unwrap();
        Self { directory }
    }

    /// The working directory has no source files.
    fn profile(&self, source: Source, arch: &Arch, arguments: &str) -> Run {
        let cli = Dist::from_checkout().get_cli_path();
        let mut command = Command::new("timeout");
        command.arg(TIMEOUT.as_secs().to_string()).arg(&cli);
        match source {
            Source::Simulator => command.args(["profile", "--arch", arch.name()]),
            Source::EmulatedGpu => (command.args(["sim", "--arch", arch.name(), "--"]))
                .arg(&cli)
                .args(["profile", "--gpu"]),
        };
        command.args(["--json", "json", "--html", "html", "--trace", "trace"]);
        command.args(["--", "./program"]);
        command.args(arguments.split_whitespace());
        let input = self.directory.path().join("input");
        fs::write(&input, "A").unwrap();
        command.stdin(fs::File::open(input).unwrap());
        let output = command.current_dir(&self.directory).output().unwrap();
        let text = String::from_utf8_lossy(&output.stderr).into_owned();
        let profile = serde_json::from_str(&self.read_output("json")).expect(&text);
        Run {
            output,
            text,
            profile,
        }
    }

    fn read_output(&self, name: &str) -> String {
        fs::read_to_string(self.directory.path().join(name)).unwrap()
    }
}

impl Run {
    /// Returns the values of `keys` for each element of the profile's `list`.
    fn select(&self, list: &str, keys: &[&str]) -> Vec<Value> {
        let select_keys = |it: &Value| Value::from_iter(keys.iter().map(|&key| it[key].clone()));
        let elements = self.profile[list].as_array().unwrap();
        elements.iter().map(select_keys).collect()
    }

    fn list_findings(&self, file: &Path) -> BTreeSet<(u64, String)> {
        let convert = |it: Value| {
            assert_eq!(it[0], json!(file), "{}", self.text);
            (it[1].as_u64().unwrap(), it[2].as_str().unwrap().to_owned())
        };
        let findings = self.select("findings", &["file", "line", "kind"]);
        findings.into_iter().map(convert).collect()
    }
}

fn get_source_path(name: &str) -> PathBuf {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/profile");
    directory.join(name).canonicalize().unwrap()
}

fn list_archs() -> [Arch; 2] {
    Vendor::ALL.map(Vendor::get_default_arch)
}

/// Returns the line and the kind of each `finding:` comment.
fn read_expected_findings(file: &Path) -> BTreeSet<(u64, String)> {
    let text = fs::read_to_string(file).unwrap();
    let parse = |(line, text): (u64, &str)| Some((line, text.split_once(" finding: ")?.1.into()));
    (1..).zip(text.lines()).filter_map(parse).collect()
}

#[test]
fn reports_each_finding_at_its_line_and_none_after_the_fix() {
    let file = get_source_path("findings.c");
    let executable = Executable::build(&file, &list_archs(), &["-gline-tables-only"]);
    let expected = read_expected_findings(&file);
    for arch in &list_archs() {
        let slow = executable.profile(Source::Simulator, arch, "slow");
        assert_eq!(slow.list_findings(&file), expected, "{}", slow.text);
        for reason in [
            "has a `num_teams` clause",
            "calls a function that cannot be inlined",
        ] {
            assert!(slow.profile["findings"].to_string().contains(reason));
        }
        let times = slow.select("kernels", &["seconds"]);
        assert!(times.is_sorted_by(|a, b| a[0].as_f64() >= b[0].as_f64()));
        let fixed = executable.profile(Source::Simulator, arch, "fixed");
        assert_eq!(
            fixed.list_findings(&file),
            BTreeSet::new(),
            "{}",
            fixed.text
        );
        assert_eq!(fixed.profile["notes"], json!([]));
        let keys = ["directive", "variable", "direction", "copies", "bytes"];
        let transfers = fixed.select("transfers", &keys);
        for expected in [
            json!(["target", "a[0:256]", "from-device", 6, 6 * 2048]),
            json!(["enter data", "indices[0:SIZE]", "to-device", 1, 16384]),
            json!(["exit data", "a[0:256]", "from-device", 1, 2048]),
            json!(["update", "a[0:SIZE]", "to-device", 1, 32768]),
        ] {
            assert!(transfers.contains(&expected), "{expected}: {}", fixed.text);
        }

        // The emulated driver's times are the simulator's, so only the other facts are checked.
        let timed = executable.profile(Source::EmulatedGpu, arch, "slow");
        assert_eq!(timed.profile["source"], "gpu");
        let list_launches = |run: &Run| {
            let keys = ["line", "launches", "teams", "threads", "occupancy_percent"];
            BTreeSet::from_iter(run.select("kernels", &keys).iter().map(Value::to_string))
        };
        assert_eq!(list_launches(&timed), list_launches(&slow));
        let mut uncounted = expected.clone();
        uncounted.retain(|(_, kind)| !COUNTED_KINDS.contains(&kind.as_str()));
        assert!(
            timed.list_findings(&file).is_superset(&uncounted),
            "{}",
            timed.text
        );
    }
}

#[test]
fn examples_have_no_findings() {
    for name in [
        "dot.c",
        "histogram.c",
        "matvec.cpp",
        "stencil.cpp",
        "stencil.f90",
    ] {
        let file = get_source_path(&format!("../../../examples/{name}"));
        let arch = Vendor::Nvidia.get_default_arch();
        let executable = Executable::build(&file, std::slice::from_ref(&arch), &[]);
        let run = executable.profile(Source::Simulator, &arch, "");
        assert!(run.output.status.success(), "{}", run.text);
        assert_eq!(run.profile["kernels"][0]["file"], json!(file));
        assert_eq!(run.list_findings(&file), BTreeSet::new(), "{}", run.text);
    }
}

#[test]
fn names_fortran_procedures_and_arrays() {
    let (file, arch) = (
        get_source_path("arrays.f90"),
        Vendor::Amd.get_default_arch(),
    );
    let executable = Executable::build(&file, std::slice::from_ref(&arch), &[]);
    let run = executable.profile(Source::Simulator, &arch, "");
    assert_eq!(run.list_findings(&file), read_expected_findings(&file));
    assert_eq!(
        run.select("kernels", &["function", "launches"]),
        [json!(["main", 1]), json!(["smooth", 6])]
    );
    let transfers = run.select("transfers", &["file", "line", "variable", "direction"]);
    for (line, variable) in [(7, "field"), (27, "implicit_array"), (32, "resident")] {
        let expected = json!([file, line, variable, "from-device"]);
        assert!(transfers.contains(&expected), "{}", run.text);
    }
}

/// Returns the paths of the source file and of its header.
fn write_unusual_sources(directory: &Path) -> [PathBuf; 2] {
    let directory = directory.canonicalize().unwrap().join("é <b> dir");
    let paths = ["mäin & co.cpp", "kernels/fill.hpp"].map(|name| directory.join(name));
    fs::create_dir_all(directory.join("kernels")).unwrap();
    let text = fs::read_to_string(get_source_path("process.cpp")).unwrap();
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    fs::write(&paths[0], [text.as_bytes(), b"// \xff\r\n"].concat()).unwrap();
    fs::copy(get_source_path("fill.hpp"), &paths[1]).unwrap();
    paths
}

#[test]
fn profiles_any_process_without_debug_information() {
    let (directory, arch) = (TempDir::new().unwrap(), Vendor::Nvidia.get_default_arch());
    let [file, header] = write_unusual_sources(directory.path());
    let executable = Executable::build(&file, std::slice::from_ref(&arch), &[]);
    let profile = |mode| executable.profile(Source::Simulator, &arch, mode);

    let run = profile("streams");
    assert_eq!(run.output.status.code(), Some(7));
    assert_eq!(String::from_utf8_lossy(&run.output.stdout), "129\n");
    assert_eq!(run.profile["source"], "simulator");
    let kernels = run.select("kernels", &["file", "line", "function"]);
    for expected in [
        json!([file, 16, "Box<int>::add_one"]),
        json!([header, 2, "fill"]),
    ] {
        assert!(kernels.contains(&expected), "{kernels:?}");
    }
    let transfers = run.select("transfers", &["line", "variable", "direction", "bytes"]);
    assert!(
        transfers.contains(&json!([2, "(unnamed)", "from-device", 2 * 256])),
        "{transfers:?}"
    );
    assert_eq!(run.text.matches("-gline-tables-only").count(), 1);
    let page = executable.read_output("html");
    for expected in [
        "&lt;script&gt;alert(&quot;é",
        "Box&lt;int&gt;",
        "(values[i] = i)",
    ] {
        assert!(page.contains(expected), "{expected}");
    }
    for unexpected in ["<script", "<b>", "<int>", "\r", "\u{feff}"] {
        assert!(!page.contains(unexpected), "{unexpected:?}");
    }

    for (mode, exit_code, launch_count, thread_count) in [
        ("crash", 134, 2, 1),
        ("threads", 0, 50, 2),
        ("fork", 0, 51, 3),
    ] {
        let run = profile(mode);
        assert_eq!(run.output.status.code(), Some(exit_code), "{}", run.text);
        assert_eq!(
            run.select("kernels", &["launches"]),
            [json!([launch_count])]
        );
        assert_eq!(run.text.contains("signal 6"), mode == "crash");
        let trace: Value = serde_json::from_str(&executable.read_output("trace")).unwrap();
        let events = trace["traceEvents"].as_array().unwrap().iter();
        let launches = events.filter(|it| it["cat"] == "kernels" && it["ph"] == "X");
        let threads = Vec::from_iter(launches.map(|it| it["tid"].as_u64()));
        assert_eq!(threads.len(), launch_count);
        assert_eq!(BTreeSet::from_iter(threads).len(), thread_count);
    }

    let run = profile("copy");
    assert!(run.output.status.success() && run.text.contains("No kernel ran"));
    let transfers = run.select("transfers", &["directive", "function", "bytes"]);
    assert!(
        transfers.contains(&json!(["API routine", "main", 5000])),
        "{}",
        run.text
    );
}

#[test]
fn report_compares_builds_and_explains_shared_memory() {
    let file = get_source_path("builds.c");
    let builds = ["-DOLD", "-DNEW"].map(|flag| Executable::build(&file, &list_archs(), &[flag]));
    let [old, new] = builds
        .each_ref()
        .map(|it| it.directory.path().join("program"));
    let report = |arguments: &[&Path]| {
        let mut command = Command::new(Dist::from_checkout().get_cli_path());
        process::capture_stdout(command.arg("report").args(arguments)).unwrap()
    };
    // One for each vendor.
    let assert_two_rows = |text: &str, parts: &[&str]| {
        let rows = text
            .lines()
            .filter(|row| parts.iter().all(|it| row.contains(it)));
        assert_eq!(rows.count(), 2, "{parts:?} in {text}");
    };
    let table = report(&[&new]);
    assert_two_rows(
        &table,
        &["reverse, line", "variables that a team shares 4000"],
    );
    assert_two_rows(&table, &["sum, line", "[shared: ", "reductions"]);
    let table = report(&[&old, &new]);
    assert_two_rows(&table, &["reverse, line", " -> "]);
    assert_two_rows(&table, &["clear, line", "[removed]"]);
    assert_two_rows(&table, &["sum, line", "[added]"]);

    let pairs: Vec<Value> =
        serde_json::from_str(&report(&["--json".as_ref(), &old, &new])).unwrap();
    let get_bytes = |kernel: &Value| kernel["shared_bytes"].as_u64();
    let growths = pairs
        .iter()
        .filter_map(|it| Some(get_bytes(&it["new"])? - get_bytes(&it["old"])?));
    assert_eq!(Vec::from_iter(growths), [400 * 8; 2]);
}

#[test]
fn profiles_threads_that_map_the_same_variables() {
    let file = get_source_path("../../../tests/programs/host/concurrent_launches.c");
    let executable = Executable::build(&file, &list_archs(), &[]);
    for arch in &list_archs() {
        let run = executable.profile(Source::Simulator, arch, "");
        assert!(run.output.status.success(), "{}", run.text);
        let mut counts = run.select("kernels", &["launches"]);
        counts.sort_by_key(|it| it[0].as_u64());
        assert_eq!(counts, [16, 64, 64].map(|count| json!([count])));
    }
}
