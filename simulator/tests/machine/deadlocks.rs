//! Deadlocks, each with a negative control.

use std::time::Duration;

use ompdevice_sim::ErrorKind::{Deadlock, Timeout};

use crate::kernel::*;

#[test]
fn reports_spin_on_flag_that_is_never_set() {
    for arch in ALL_ARCHS {
        let waiter = emit_in_thread(64, &emit_loop_until(LOAD_FLAG, "1"));
        KernelTest::new(arch, 1, 65, &waiter).assert_error(Deadlock, &["spin", "thread 64"]);
        KernelTest::new(arch, 1, 65, waiter + &emit_in_thread(0, STORE_FLAG)).assert_output(&[0]);
    }
}

#[test]
fn reports_spin_on_thread_blocked_at_barrier() {
    for arch in ALL_ARCHS {
        let wait = emit_in_thread(64, &emit_loop_until(LOAD_FLAG, "1"));
        let store_flag = emit_in_thread(0, STORE_FLAG);
        KernelTest::new(arch, 1, 65, format!("{wait}SYNC\n{store_flag}"))
            .assert_error(Deadlock, &["thread 0", "thread 64"]);
        KernelTest::new(arch, 1, 65, format!("{wait}{store_flag}SYNC")).assert_output(&[0]);
    }
}

#[test]
fn reports_intra_wave_lock_only_on_amd() {
    let body = emit_locked(&emit_increment("ptr %p"));
    KernelTest::new(NVIDIA, 2, 40, &body).assert_output(&[80]);
    for arch in [WAVE64, WAVE32] {
        KernelTest::new(arch, 1, 2, &body).assert_error(Deadlock, &["lockstep"]);
    }
}

#[test]
fn accepts_lock_acquired_by_one_lane_per_wave() {
    let body = "%lane = and i32 %tid, 63\n".to_owned()
        + &emit_if("eq i32 %lane, 0", &emit_locked(&emit_increment("ptr %p")));
    for arch in ALL_ARCHS {
        KernelTest::new(arch, 3, 256, &body).assert_output(&[12]);
    }
}

#[test]
fn reports_wait_for_non_resident_team() {
    for arch in ALL_ARCHS {
        let make_test_with_writer = |writer| {
            KernelTest::new(
                arch,
                12,
                1,
                emit_in_team(writer, STORE_FLAG) + &emit_loop_until(LOAD_FLAG, "1"),
            )
        };
        make_test_with_writer(11).assert_error(Deadlock, &["teams cannot start"]);
        make_test_with_writer(0).assert_output(&[0]);
        make_test_with_writer(11)
            .with_config(|config| config.resident_teams = Some(12))
            .assert_output(&[0]);
        // Without checks, the resident count grows to one team per processor.
        make_test_with_writer(11)
            .with_config(|config| config.check = false)
            .assert_output(&[0]);
    }
}

#[test]
fn reports_warps_at_different_barriers() {
    let body = |second| {
        format!(
            "%is_first = icmp ult i32 %tid, 32
            %id = select i1 %is_first, i32 1, i32 {second}
            call void @llvm.nvvm.barrier.cta.sync.count(i32 %id, i32 64)"
        )
    };
    KernelTest::new(NVIDIA, 1, 64, body(2))
        .assert_error(Deadlock, &["barrier that cannot complete"]);
    KernelTest::new(NVIDIA, 1, 64, body(1)).assert_output(&[0]);
}

/// A polling loop with an iteration limit is not a deadlock.
#[test]
fn accepts_bounded_spin() {
    let body = format!(
        "br label %loop
        loop:
        %iteration = phi i32 [0, %entry], [%next, %loop]
        %seen = {LOAD_FLAG}
        %next = add i32 %iteration, 1
        %sum = add i32 %next, %seen
        %is_last = icmp eq i32 %sum, 300
        br i1 %is_last, label %end, label %loop
        end:
        store i32 %next, ptr %p"
    );
    for arch in ALL_ARCHS {
        KernelTest::new(arch, 1, 1, &body).assert_output(&[300]);
    }
}

#[test]
fn reports_timeout_for_infinite_loop() {
    KernelTest::new(NVIDIA, 1, 1, emit_loop_until("add i32 %tid, 1", "0"))
        .with_config(|config| config.timeout = Some(Duration::from_millis(5)))
        .assert_error(Timeout, &["OMPDEVICE_SIM_TIMEOUT", "team 0, thread 0"]);
}
