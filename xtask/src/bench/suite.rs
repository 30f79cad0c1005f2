//! The benchmarks, their sizes, and the builds that each gets.

use std::fmt;

use ompdevice::flags::Lto;
use ompdevice::{Arch, Vendor, VendorExt};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    /// The runtime accounts for much of the kernel's time.
    Runtime,
    /// Loops as applications write them, each with a hand-written kernel.
    Shapes,
    App,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SizeClass {
    Small,
    /// The problem fills the GPU.
    Large,
}

/// One build configuration of one file of `tests/bench`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Build {
    pub file: &'static str,
    pub arch: Arch,
    pub lto: Lto,
}

/// One benchmark: a function, a problem size and a build.
#[derive(Clone, Debug)]
pub struct Case {
    pub class: Class,
    pub family: &'static str,
    pub build: Build,
    /// The benchmark's name within its file.
    pub function: &'static str,
    pub size: u32,
    pub size_class: SizeClass,
}

/// A file, a benchmark in it, and its small and large sizes.
#[derive(Clone, Copy)]
struct Program(&'static str, &'static str, u32, u32);

/// Every family has ten benchmarks, so that each weighs the same in the mean: three programs in
/// both sizes, and four of those again in other builds.
struct Family {
    name: &'static str,
    programs: [Program; 3],
    /// The program that is also built without LTO, in the large size.
    without_lto: usize,
    /// The programs that are also built for AMD, in the small and the large size.
    on_amd: [usize; 2],
    /// Run in the small size.
    cxx: (&'static str, u32),
}

const K: u32 = 1024;
const M: u32 = K * K;
/// Enough rows or problems for each team of NVIDIA's default grid to process four.
const BATCH: u32 = 12_800;

#[rustfmt::skip]
const FAMILIES: [Family; 8] = [
    Family { name: "flat", without_lto: 0, on_amd: [1, 0], cxx: ("complex_sum", 64 * K), programs: [
        Program("flat.c", "dot", 64 * K, 32 * M),
        Program("flat.c", "stats", 64 * K, 8 * M),
        Program("flat.c", "argmin", 64 * K, 8 * M),
    ] },
    Family { name: "rows", without_lto: 0, on_amd: [2, 0], cxx: ("norms", 256), programs: [
        Program("rows.c", "matvec", 256, 2 * BATCH),
        Program("rows.c", "logsumexp", 256, BATCH),
        Program("rows.c", "variance", 256, 2 * BATCH),
    ] },
    Family { name: "dynamic", without_lto: 0, on_amd: [0, 1], cxx: ("magnitudes", 16 * K), programs: [
        Program("dynamic.c", "particles", 16 * K, 2 * M),
        Program("dynamic.c", "ragged", 64, BATCH),
        Program("dynamic.c", "guided", 64, BATCH),
    ] },
    Family { name: "forkjoin", without_lto: 0, on_amd: [1, 2], cxx: ("rescale", 128), programs: [
        Program("forkjoin.c", "sweeps", 128, BATCH),
        Program("forkjoin.c", "eliminate", 128, BATCH),
        Program("forkjoin.c", "pipeline", 128, BATCH),
    ] },
    Family { name: "sync", without_lto: 0, on_amd: [1, 0], cxx: ("merge", 16), programs: [
        Program("sync.c", "scan", 128, BATCH),
        Program("sync.c", "critical", 64 * K, 4 * M),
        Program("sync.c", "locks", 16 * K, M),
    ] },
    Family { name: "tasks", without_lto: 0, on_amd: [0, 1], cxx: ("both", 4 * K), programs: [
        Program("tasks.c", "spawn", 4 * K, M),
        Program("tasks.c", "taskloop", 128, BATCH),
        Program("tasks.c", "depend", 4 * K, M),
    ] },
    Family { name: "locals", without_lto: 1, on_amd: [0, 1], cxx: ("virtual_call", 16 * K), programs: [
        Program("locals.c", "tile", 128, BATCH),
        Program("locals.c", "callback", 16 * K, 2 * M),
        Program("nested.c", "nested", 16 * K, 2 * M),
    ] },
    Family { name: "heap", without_lto: 0, on_amd: [1, 0], cxx: ("scratch", 4 * K), programs: [
        Program("heap.c", "blocks", 4 * K, M / 2),
        // One small repetition fits in a heap of 1 MiB. The second fits only if `free` works.
        Program("heap.c", "lists", 16 * K, M / 2),
        Program("heap.c", "grow", 4 * K, M / 2),
    ] },
];

/// A family of ten too: flang has no choice of LTO, so the first two also run on AMD.
const FORTRAN: [Program; 3] = [
    Program("fortran.f90", "dot", 64 * K, 8 * M),
    Program("fortran.f90", "columns", 256, BATCH),
    Program("fortran.f90", "critical", 64 * K, 4 * M),
];

/// The first two also get the other builds.
const APPS: [Program; 6] = [
    Program("apps.c", "triad", 64 * K, 32 * M),
    Program("apps.c", "cg", 8 * K, 2 * M),
    Program("apps.c", "stencil", 64 * K, 16 * M),
    Program("apps.c", "spmv", 64 * K, 4 * M),
    Program("apps.c", "lookups", 16 * K, 2 * M),
    Program("apps.c", "nbody", K, M / 2),
];

const FORTRAN_APPS: [Program; 2] = [
    Program("apps.f90", "triad", 64 * K, 16 * M),
    Program("apps.f90", "stencil", 64 * K, 16 * M),
];

/// Each runs in both sizes on both vendors' GPUs. A large size of 0 means that there is none.
const SHAPES: [Program; 20] = [
    Program("shapes.c", "triad", 64 * K, 8 * M),
    Program("shapes.c", "distribute_simd", 64 * K, 8 * M),
    Program("shapes.c", "stencil2d", 64 * K, 8 * M),
    Program("shapes.c", "stencil3d", 64 * K, 8 * M),
    Program("shapes.c", "short_loop", 64 * K, 0),
    Program("shapes.c", "teams_simd", 64 * K, 8 * M),
    Program("shapes.c", "inner_loop", 64 * K, 8 * M),
    Program("shapes.c", "parallel_simd", 64 * K, 16 * M),
    Program("shapes.c", "long_rows", 64 * K, 16 * M),
    Program("shapes.c", "short_rows", 16 * K, 8 * M),
    Program("shapes.c", "atomic_sum", 64 * K, 8 * M),
    Program("shapes.c", "histogram", 64 * K, 8 * M),
    Program("shapes.c", "array_reduction", 64 * K, 8 * M),
    Program("shapes.cpp", "dot", 64 * K, 8 * M),
    Program("shapes.cpp", "summary", 64 * K, 8 * M),
    Program("shapes.cpp", "loop_call", 64 * K, 8 * M),
    Program("shapes.f90", "routine", 64 * K, 8 * M),
    Program("shapes.f90", "column_loop", 64 * K, 8 * M),
    Program("shapes.f90", "atomic_sum", 64 * K, 8 * M),
    Program("shapes.f90", "stencil3d", 64 * K, 8 * M),
];

/// The shapes that are also built without LTO, in the large size.
const SHAPES_WITHOUT_LTO: [&str; 3] = ["teams_simd", "long_rows", "array_reduction"];

/// Returns every benchmark. Most are for `main`; if that is an NVIDIA GPU, a sample is for gfx90a.
pub fn list_cases(main: &Arch) -> Vec<Case> {
    use SizeClass::{Large, Small};
    const SIZES: [SizeClass; 2] = [Small, Large];
    let amd = &Vendor::Amd.get_default_arch();
    let mut cases = Vec::new();
    let mut add = |family, Program(file, function, small, large), size_class, arch: &Arch, lto| {
        let is_sample = lto == Lto::Off || !std::ptr::eq(arch, main);
        if !is_sample || main.get_vendor() == Vendor::Nvidia {
            let arch = arch.clone();
            cases.push(Case {
                class: match family {
                    "app" | "fortran-app" => Class::App,
                    "shapes" => Class::Shapes,
                    _ => Class::Runtime,
                },
                family,
                build: Build { file, arch, lto },
                function,
                size: if size_class == Large { large } else { small },
                size_class,
            });
        }
    };
    for family in &FAMILIES {
        let (name, programs, (function, size)) = (family.name, family.programs, family.cxx);
        for (size_class, on_amd) in SIZES.into_iter().zip(family.on_amd) {
            for program in programs {
                add(name, program, size_class, main, Lto::On);
            }
            add(name, programs[on_amd], size_class, amd, Lto::On);
        }
        add(name, programs[family.without_lto], Large, main, Lto::Off);
        let cxx = Program("mixed.cpp", function, size, size);
        add(name, cxx, Small, main, Lto::On);
    }
    for size_class in SIZES {
        for program in FORTRAN {
            add("fortran", program, size_class, main, Lto::On);
        }
        for &program in &FORTRAN[..2] {
            add("fortran", program, size_class, amd, Lto::On);
        }
        for program in APPS {
            add("app", program, size_class, main, Lto::On);
        }
    }
    for (&program, fortran) in APPS.iter().zip(FORTRAN_APPS) {
        add("app", program, Large, amd, Lto::On);
        add("app", program, Large, main, Lto::Off);
        add("fortran-app", fortran, Large, main, Lto::On);
        add("fortran-app", fortran, Large, amd, Lto::On);
    }
    for program @ Program(_, function, _, large) in SHAPES {
        for arch in [main, amd] {
            add("shapes", program, Small, arch, Lto::On);
            if large > 0 {
                add("shapes", program, Large, arch, Lto::On);
            }
        }
        if SHAPES_WITHOUT_LTO.contains(&function) {
            add("shapes", program, Large, main, Lto::Off);
        }
    }
    cases
}

impl Case {
    pub fn get_name(&self) -> String {
        let (family, function) = (self.family, self.function);
        let size = match self.size_class {
            SizeClass::Small => "small",
            SizeClass::Large => "large",
        };
        let language = match self.build.file {
            "shapes.f90" => "-fortran",
            file if file.ends_with(".cpp") => "-c++",
            _ => "",
        };
        format!(
            "{family}/{function}/{size}/{}{language}",
            self.build.get_target_label()
        )
    }

    /// Whether `reference.cu` solves the same problem.
    pub fn has_cuda(&self) -> bool {
        let implemented = [("apps.c", "triad"), ("flat.c", "dot"), ("heap.c", "blocks")];
        let Build { file, arch, lto } = &self.build;
        let is_implemented = *lto == Lto::On && implemented.contains(&(file, self.function));
        arch.get_vendor() == Vendor::Nvidia && (self.class == Class::Shapes || is_implemented)
    }
}

impl Build {
    fn get_target_label(&self) -> String {
        format!(
            "{}{}",
            self.arch,
            if self.lto == Lto::On { "" } else { "-no-lto" }
        )
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.file, self.get_target_label())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;
    use crate::bench::compile::get_source_directory;

    #[test]
    fn families_have_equal_size_and_names_are_unique() {
        let cases = list_cases(&Vendor::Nvidia.get_default_arch());
        let mut family_sizes = BTreeMap::new();
        for case in cases.iter().filter(|case| case.class == Class::Runtime) {
            *family_sizes.entry(case.family).or_insert(0) += 1;
        }
        assert_eq!(Vec::from_iter(family_sizes.into_values()), [10; 9]);
        for vendor in Vendor::ALL {
            let cases = list_cases(&vendor.get_default_arch());
            let names = BTreeSet::from_iter(cases.iter().map(Case::get_name));
            assert_eq!(names.len(), cases.len());
        }
    }

    #[test]
    fn every_benchmark_is_in_its_file() {
        let handwritten =
            std::fs::read_to_string(get_source_directory().join("handwritten.h")).unwrap();
        for case in list_cases(&Vendor::Nvidia.get_default_arch()) {
            let text =
                std::fs::read_to_string(get_source_directory().join(case.build.file)).unwrap();
            let entries = [
                format!("BENCHMARK({})", case.function),
                format!("case ('{}')", case.function),
            ];
            assert!(entries.iter().any(|entry| text.contains(entry)), "{case:?}");
            let is_handwritten = handwritten.contains(&format!("{{\"{}\", ", case.function));
            assert!(is_handwritten || case.class != Class::Shapes, "{case:?}");
        }
    }
}
