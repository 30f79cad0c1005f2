//! The tarball, and installing into LLVM's own prefix.

use std::os::unix::fs::symlink;

use walkdir::WalkDir;

use super::*;

fn list_entries(root: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(root).sort_by_file_name().into_iter();
    Vec::from_iter(
        entries.map(|entry| entry.unwrap().path().strip_prefix(root).unwrap().to_owned()),
    )
}

#[test]
fn tarball_matches_installed_prefix() {
    let installed = list_entries(&INSTALLED.root);
    let log = assert_success(create_xtask_command().arg("dist"));
    let directory = create_test_directory("tarball");
    let mut tar = Command::new("tar");
    tar.args([
        "--extract",
        "--strip-components=1",
        "--file",
        log.lines().last().unwrap(),
    ]);
    assert_success(tar.current_dir(&directory));

    // It contains no toolkit and no path of the build machine, and setup adds this machine's.
    let unpacked = Dist::new(directory);
    assert!(!unpacked.get_toolkits_directory().exists());
    let read_toolkit_configs = |dist: &Dist| {
        dist.list_toolkit_config_paths()
            .map(|file| fs::read_to_string(file).unwrap())
    };
    assert!(!read_toolkit_configs(&unpacked).concat().contains('/'));
    assert_success(Command::new(unpacked.get_cli_path()).arg("setup"));
    assert_eq!(list_entries(&unpacked.root), installed);
    assert_eq!(
        read_toolkit_configs(&unpacked),
        read_toolkit_configs(&INSTALLED)
    );
}

/// Replicates LLVM's prefix without any device runtime, so that the test does not modify LLVM.
fn replicate_llvm_prefix() -> PathBuf {
    let prefix = create_test_directory("llvm");
    for directory in ["bin", "lib"] {
        fs::create_dir(prefix.join(directory)).unwrap();
        for entry in fs::read_dir(TOOLCHAIN.llvm.join(directory)).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            let [real, copy] =
                [&TOOLCHAIN.llvm, &prefix].map(|root| root.join(directory).join(&name));
            let excluded = ["nvptx", "amdg", "ompdevice", "cmake", ".cfg"];
            if ["clang", "clang-linker-wrapper", "clang-nvlink-wrapper"].contains(&&*name)
                && real.is_file()
            {
                // These look for libraries beside their real paths.
                fs::copy(real, copy).unwrap();
            } else if !excluded.iter().any(|part| name.contains(part)) {
                symlink(real, copy).unwrap();
            }
        }
    }
    prefix
}

#[test]
fn plain_clang_works_in_llvm_prefix_until_uninstall() {
    let prefix = replicate_llvm_prefix();
    let foreign_file = prefix.join("lib/libomptarget-nvptx.bc");
    fs::write(&foreign_file, "another runtime").unwrap();
    let before = list_entries(&prefix);

    let mut install = create_cli_command("install");
    assert_failure(
        install.arg("--prefix").arg(&prefix),
        "libomptarget-nvptx.bc",
    );
    assert_eq!(list_entries(&prefix), before);
    assert_success(install.arg("--force"));

    let dot = create_test_directory("plain").join("dot");
    let clang = |flags: &[&str]| {
        let mut clang = Command::new(prefix.join("bin/clang"));
        clang.args(flags).args(["-Werror", "-lm", "-o"]).arg(&dot);
        clang.arg(get_checkout_path("examples/dot.c"));
        clang
    };
    let offloading = clang(&["-O2", "-fopenmp", "--offload-arch=sm_90,gfx90a"]);
    assert_success(&offloading);
    for arch in ["sm_90", "gfx90a"] {
        simulate(&dot, arch);
    }
    assert_eq!(
        assert_success(&clang(&[])),
        "",
        "other compilations are unaffected"
    );

    assert_success(Command::new(prefix.join("bin/ompdevice")).arg("uninstall"));
    assert_eq!(list_entries(&prefix), before);
    assert_eq!(fs::read_to_string(foreign_file).unwrap(), "another runtime");
    assert!(!run_command(&offloading).succeeded());
}
