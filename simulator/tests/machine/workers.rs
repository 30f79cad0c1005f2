//! Launches whose teams run on several host threads.

use std::time::Duration;

use ompdevice_sim::ErrorKind::{Bounds, Deadlock};

use crate::kernel::*;

/// Each worker has one team, and all `WORKER_COUNT` teams wait for each other before `body`. So the
/// launch completes only if they run in parallel.
fn make_parallel_test(arch: &str, body: &str) -> KernelTest {
    const WORKER_COUNT: u32 = 3;
    let body = format!(
        "atomicrmw add ptr %flag, i32 1 monotonic
        br label %wait
        wait:
        %arrived = load atomic i32, ptr %flag monotonic, align 4
        %is_complete = icmp eq i32 %arrived, {WORKER_COUNT}
        br i1 %is_complete, label %start, label %wait
        start:
        {body}"
    );
    KernelTest::new(arch, WORKER_COUNT, 1, body).with_config(|config| {
        (config.check, config.resident_teams) = (false, Some(1));
        config.max_workers = WORKER_COUNT as usize;
        config.deadlock_timeout = Duration::from_secs(1);
    })
}

#[test]
fn atomics_and_locks_exclude_other_workers() {
    let body = "%lock = getelementptr i32, ptr %p, i32 2
        %plain = getelementptr i32, ptr %p, i32 1
        br label %loop
        loop:
        %iteration = phi i32 [0, %start], [%next, %locked]
        atomicrmw add ptr %p, i32 1 monotonic
        br label %acquire
        acquire:
        %was_held = atomicrmw xchg ptr %lock, i32 1 acquire
        %is_acquired = icmp eq i32 %was_held, 0
        br i1 %is_acquired, label %locked, label %acquire
        locked:
        %old = load i32, ptr %plain
        %new = add i32 %old, 1
        store i32 %new, ptr %plain
        store atomic i32 0, ptr %lock release, align 4
        %next = add i32 %iteration, 1
        %is_last = icmp eq i32 %next, 3000
        br i1 %is_last, label %end, label %loop
        end:";
    for arch in [NVIDIA, WAVE64] {
        let output = make_parallel_test(arch, body).run(0).unwrap();
        assert_eq!(output[..2], [9000, 9000], "{arch}");
    }
}

/// Runs `last_team_body` in the last team, while the others wait forever.
fn make_waiting_test(last_team_body: &str) -> KernelTest {
    let body = format!(
        "%is_last_team = icmp eq i32 %team, 2
        br i1 %is_last_team, label %last, label %poll
        poll:
        %value = load atomic i32, ptr %p monotonic, align 4
        %is_set = icmp ne i32 %value, 0
        br i1 %is_set, label %end, label %poll
        last:
        {last_team_body}
        br label %end
        end:"
    );
    make_parallel_test(NVIDIA, &body)
}

#[test]
fn error_in_one_worker_stops_the_others() {
    let error = make_waiting_test("store i32 1, ptr null")
        .run(0)
        .unwrap_err();
    assert_eq!(error.kind, Bounds, "{error}");
}

#[test]
fn reports_deadlock_of_all_workers() {
    let error = make_waiting_test("").run(0).unwrap_err();
    assert_eq!(error.kind, Deadlock, "{error}");
}

#[test]
fn checks_use_one_worker() {
    let test = make_parallel_test(NVIDIA, "").with_config(|config| {
        (config.check, config.deadlock_timeout) = (true, Duration::from_millis(50));
    });
    assert_eq!(test.run(0).unwrap_err().kind, Deadlock);
}
