//! Checks kernels' resource usage, as recorded by ptxas or the AMDGPU back end, at `-O3` with LTO.

use std::path::Path;
use std::time::Duration;

use ompdevice::image::{self, Kernel, Resources};
use ompdevice::{Compiler, Program, Vendor, VendorExt};

fn compile_kernels(source: &str, vendor: Vendor) -> Vec<Kernel> {
    compile_kernels_at_level("-O3", source, vendor)
}

fn compile_kernels_at_level(level: &str, source: &str, vendor: Vendor) -> Vec<Kernel> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(source);
    let directory = tempfile::tempdir().unwrap();
    let executable = directory.path().join("program");
    let program = Program::new(source, &vendor.get_default_arch()).with_flags([level]);
    let compiler = Compiler::from_checkout().unwrap();
    let built = compiler.build(&program, &executable, Duration::from_secs(300));
    built.unwrap().into_output().unwrap();
    image::read_kernels(&executable).unwrap()
}

/// Returns the resources of the kernel in `function` that uses the most registers.
fn find_resources<'a>(kernels: &'a [Kernel], function: &str) -> &'a Resources {
    let is_in_function = |kernel: &&Kernel| {
        kernel
            .get_source_location()
            .is_some_and(|location| location.0 == function)
    };
    let all = kernels.iter().filter(is_in_function).map(|k| &k.resources);
    all.max_by_key(|resources| resources.registers)
        .unwrap_or_else(|| panic!("{function} has no kernel"))
}

/// A kernel that uses any shared memory on sm_90 is also charged this much for the system.
const RESERVED_SHARED_BYTES: u32 = 1 << 10;

#[test]
fn kernel_resources_are_independent_of_other_kernels() {
    let files = [
        (
            "crowded.c",
            28,
            &["scalar", "wide_index", "large_team"][..],
            &["plain"][..],
        ),
        ("crowded.f90", 32, &["scalar_"], &["plain_", "plain_simd_"]),
    ];
    for vendor in Vendor::ALL {
        for (file, max_plain_registers, reductions, plain_loops) in files {
            let kernels = compile_kernels(&format!("tests/footprint/{file}"), vendor);
            for name in plain_loops {
                let plain = find_resources(&kernels, name);
                assert!(
                    plain.registers <= max_plain_registers
                        && (plain.stack_bytes, plain.shared_bytes) == (Some(0), 0)
                        && plain.barriers.unwrap_or(0) == 0,
                    "{vendor:?}, {name}: {plain:?}"
                );
            }
            let reserved_bytes = if vendor == Vendor::Nvidia {
                RESERVED_SHARED_BYTES
            } else {
                0
            };
            for name in reductions {
                let sum = find_resources(&kernels, name);
                assert!(
                    sum.registers <= 32 && sum.shared_bytes <= reserved_bytes + (1 << 10),
                    "{vendor:?}, {name}: {sum:?}"
                );
            }
        }
    }
}

#[test]
fn unshared_locals_use_no_memory() {
    let kernels = compile_kernels("../tests/bench/nested.c", Vendor::Nvidia);
    let nested = find_resources(&kernels, "nested");
    // The data-sharing stacks alone would use 8 KiB, and their heap fallback a stack frame.
    assert!(
        nested.shared_bytes < 8 << 10 && nested.stack_bytes == Some(0),
        "{nested:?}"
    );
}

#[test]
fn only_kernels_with_tasks_have_large_stacks() {
    for vendor in Vendor::ALL {
        let [without, with] =
            [("forkjoin.c", "eliminate"), ("tasks.c", "spawn")].map(|(file, name)| {
                let kernels = compile_kernels(&format!("../tests/bench/{file}"), vendor);
                find_resources(&kernels, name).shared_bytes
            });
        assert!(
            without <= 2 << 10 && with > 16 << 10,
            "{vendor:?}: {without}, {with}"
        );
    }
}

#[test]
fn unoptimised_tasks_allocate_one_stack_size() {
    for (vendor, max_bytes) in Vendor::ALL.into_iter().zip([20 << 10, 32 << 10]) {
        let kernels = compile_kernels_at_level("-O0", "../tests/bench/tasks.c", vendor);
        let spawn = find_resources(&kernels, "spawn");
        assert!(spawn.shared_bytes <= max_bytes, "{vendor:?}: {spawn:?}");
    }
}

/// A function, and the most registers that it may use on sm_90 and on gfx90a.
type Limit = (&'static str, [u32; 2]);

/// The goals of docs/benchmark.md or less, or the current count where a kernel misses its goal.
#[rustfmt::skip]
const REGISTERS: [(&str, &[Limit]); 8] = [
    ("apps.c", &[("triad", [24, 32]), ("inner", [32, 32]), ("stencil", [53, 32]), ("multiply", [50, 32])]),
    ("flat.c", &[("dot", [32, 32]), ("stats", [32, 34]), ("argmin", [40, 32])]),
    ("rows.c", &[("matvec", [41, 32]), ("variance", [40, 32]), ("logsumexp", [40, 81])]),
    ("dynamic.c", &[("particles", [34, 32]), ("ragged", [93, 32]), ("guided", [32, 32])]),
    ("forkjoin.c", &[("sweeps", [32, 32]), ("eliminate", [50, 36]), ("pipeline", [59, 76])]),
    ("sync.c", &[("scan", [40, 32]), ("critical", [32, 32]), ("locks", [32, 32])]),
    ("tasks.c", &[("spawn", [56, 48]), ("taskloop", [48, 80]), ("depend", [56, 64])]),
    ("heap.c", &[("blocks", [38, 32]), ("lists", [38, 32]), ("grow", [60, 33])]),
];

#[test]
fn benchmarks_stay_within_register_limits() {
    let mut violations = Vec::new();
    for (file, functions) in REGISTERS {
        for (index, vendor) in Vendor::ALL.into_iter().enumerate() {
            let kernels = compile_kernels(&format!("../tests/bench/{file}"), vendor);
            for (function, limits) in functions {
                let (used, limit) = (find_resources(&kernels, function).registers, limits[index]);
                if used > limit {
                    violations.push(format!(
                        "{function}, {vendor:?}: uses {used}, limit {limit}"
                    ));
                }
            }
        }
    }
    assert!(
        violations.is_empty(),
        "too many registers:\n{}",
        violations.join("\n")
    );
}
