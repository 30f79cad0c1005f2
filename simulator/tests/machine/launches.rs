//! Validation of a launch against the kernel's attributes.

use ompdevice_sim::ErrorKind::Usage;

use crate::kernel::*;

/// Asserts that a kernel with `attribute` accepts teams of `max_threads` and rejects larger ones.
#[track_caller]
fn assert_team_size_limit(arch: &str, attribute: &str, max_threads: u32) {
    let make_test = |thread_count| {
        KernelTest::new(arch, 1, thread_count, "store i32 1, ptr %p")
            .with_globals(&format!("attributes #0 = {{ {attribute} }}"))
    };
    make_test(max_threads).assert_output(&[1]);
    let error = make_test(max_threads + 1).run(0).unwrap_err();
    assert_eq!(error.kind, Usage, "{arch}: {error}");
    let expected = format!("from 1 to {max_threads}");
    assert!(error.report.ends_with(&expected), "{arch}: {error}");
}

#[test]
fn rejects_team_larger_than_nvvm_maxntid() {
    assert_team_size_limit(NVIDIA, r#""nvvm.maxntid"="32,3""#, 96);
}

#[test]
fn rejects_team_larger_than_amdgpu_flat_work_group_size() {
    for arch in [WAVE64, WAVE32] {
        assert_team_size_limit(arch, r#""amdgpu-flat-work-group-size"="1,96""#, 96);
    }
}

#[test]
fn limits_team_size_to_1024_without_attribute() {
    for arch in ALL_ARCHS {
        assert_team_size_limit(arch, "nounwind", 1024);
    }
}
