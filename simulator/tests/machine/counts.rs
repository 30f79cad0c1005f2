//! The counts of small kernels, compared with values derived from their IR.

use ompdevice_counts::{Contention, Launch};

use crate::kernel::*;

/// Every kernel begins with two special register reads and the address `%thread_word`.
const PROLOGUE_INSTRUCTIONS: u64 = 3;

fn collect_counts(test: KernelTest) -> Launch {
    let file = tempfile::NamedTempFile::new().unwrap();
    let test = test.with_config(|config| config.counts = Some(file.path().into()));
    test.run(0).unwrap();
    serde_json::from_reader(file).unwrap()
}

/// Returns `length` additions whose results are unused.
fn emit_adds(length: usize) -> String {
    "add i32 %tid, 1\n".repeat(length)
}

#[test]
fn counts_instructions_once_per_warp() {
    let body = emit_adds(10)
        + "%float = uitofp i32 %tid to double
        fmul double %float, %float
        udiv i32 7, %tid
        trunc i32 %tid to i8";
    let per_warp = PROLOGUE_INSTRUCTIONS + 13;
    for (arch, warps) in [(NVIDIA, 3), (WAVE64, 2)] {
        let launch = collect_counts(KernelTest::new(arch, 5, 70, &body));
        assert_eq!(launch.total.instructions, 5 * warps * per_warp);
        assert_eq!(launch.total.lane_instructions, 5 * 70 * per_warp);
        assert_eq!(launch.total.double_precision, 5 * warps);
        assert_eq!(launch.total.divisions, 5 * warps);
        assert_eq!(launch.longest_team.instructions, per_warp);
        assert_eq!(launch.all_teams.instructions, 5 * per_warp);
    }
}

#[test]
fn skipped_kernel_records_only_its_grid() {
    let test = KernelTest::new(NVIDIA, 5, 70, emit_adds(10));
    let launch = collect_counts(test.with_config(|config| config.skip_kernels = true));
    assert_eq!((launch.grid, launch.block), ([5, 1, 1], [70, 1, 1]));
    assert_eq!(launch.total.instructions, 0);
}

#[test]
fn counts_both_sides_of_divergent_branch() {
    let body =
        emit_if("ult i32 %tid, 8", &emit_adds(10)) + &emit_if("uge i32 %tid, 8", &emit_adds(20));
    let total = collect_counts(KernelTest::new(NVIDIA, 1, 32, body)).total;
    assert_eq!(total.instructions, PROLOGUE_INSTRUCTIONS + 4 + 30);
    assert_eq!(
        total.lane_instructions,
        32 * (PROLOGUE_INSTRUCTIONS + 4) + 8 * 10 + 24 * 20
    );
}

#[test]
fn counts_sectors_by_stride() {
    for (ty, sectors) in [("i32", 4), ("i64", 8), ("[8 x i32]", 32)] {
        let body = format!("%at = getelementptr {ty}, ptr %p, i32 %tid\nload i32, ptr %at");
        let launch = collect_counts(KernelTest::new(NVIDIA, 2, 32, body));
        assert_eq!(launch.total.global_loads, 2);
        assert_eq!(launch.total.global_sectors, 2 * sectors);
        assert_eq!(launch.total.cold_round_trips, 1);
        assert_eq!(
            (
                launch.distinct_sectors_read,
                launch.distinct_sectors_written
            ),
            (sectors, 0)
        );
    }
}

#[test]
fn counts_one_round_trip_for_independent_loads() {
    let count_round_trips = |index| {
        let body = format!(
            "%first = load i32, ptr %thread_word
            %at = getelementptr i32, ptr %p, i32 {index}
            load i32, ptr %at"
        );
        collect_counts(KernelTest::new(NVIDIA, 1, 32, body))
            .total
            .global_round_trips
    };
    assert_eq!(
        (count_round_trips("%tid"), count_round_trips("%first")),
        (1, 2)
    );
}

#[test]
fn counts_bank_conflict_passes() {
    for (stride, passes) in [(0, 1), (1, 1), (2, 2), (32, 32), (33, 1)] {
        let body = format!(
            "%at = getelementptr [{stride} x i32], ptr addrspace(3) @tile, i32 %tid
            load i32, ptr addrspace(3) %at"
        );
        let test = KernelTest::new(NVIDIA, 1, 32, body)
            .with_globals("@tile = addrspace(3) global [1056 x i32] undef");
        let total = collect_counts(test).total;
        assert_eq!((total.shared_accesses, total.shared_passes), (1, passes));
    }
}

#[test]
fn counts_private_accesses_per_word() {
    let body = "%x = alloca [2 x i64], addrspace(5)\nstore i64 1, ptr addrspace(5) %x\nload i32, ptr addrspace(5) %x";
    assert_eq!(
        collect_counts(KernelTest::new(WAVE64, 1, 64, body))
            .total
            .private_accesses,
        3
    );
}

#[test]
fn extends_critical_path_through_barrier() {
    let body =
        emit_in_thread(0, &emit_adds(100)) + "BARRIER\n" + &emit_in_thread(32, &emit_adds(50));
    let launch = collect_counts(KernelTest::new(NVIDIA, 1, 64, body));
    let common = PROLOGUE_INSTRUCTIONS + 4 + 1;
    assert_eq!(launch.total.instructions, 2 * common + 150);
    assert_eq!(launch.total.barriers, 2);
    assert_eq!(launch.longest_team.instructions, common + 150);
    assert_eq!(launch.longest_team.barriers, 1);
}

#[test]
fn counts_polling_only_in_critical_path() {
    for delay in [400, 1000] {
        let body = emit_in_team(0, &(emit_adds(delay) + STORE_FLAG))
            + &emit_in_team(1, &(emit_loop_until(LOAD_FLAG, "1") + &emit_adds(30)));
        let launch = collect_counts(KernelTest::new(NVIDIA, 2, 1, body));
        let delay = delay as u64;
        let (writer, waiter) = (
            PROLOGUE_INSTRUCTIONS + 4 + delay + 1,
            PROLOGUE_INSTRUCTIONS + 4 + 3 + 30,
        );
        assert_eq!(launch.total.instructions, writer + waiter);
        assert_eq!(launch.total.global_atomic_loads, 1);
        assert_eq!(launch.longest_team.instructions, writer);
        // Up to the store, and then from the test of the value that the load gave.
        assert_eq!(
            launch.critical_path.instructions,
            PROLOGUE_INSTRUCTIONS + 2 + delay + 1 + 2 + 30
        );
    }
}

#[test]
fn sums_critical_sections_per_lock() {
    let launch = collect_counts(KernelTest::new(NVIDIA, 6, 1, emit_locked(&emit_adds(200))));
    // The test and its branch, the fence, the body and the store.
    let critical_section = 2 + 1 + 200 + 1;
    // Five teams wait, and each counts one failed iteration of three instructions.
    assert_eq!(
        launch.busiest_lock.instructions,
        6 * critical_section + 5 * 3
    );
    assert_eq!(
        launch.total.instructions,
        6 * (PROLOGUE_INSTRUCTIONS + 1 + critical_section) + 5 * 3
    );
    assert_eq!(launch.total.global_atomics, 6 + 5);
    assert_eq!(launch.total.device_fences, 12);
    assert_eq!(
        launch.busiest_global_address,
        Contention {
            lanes: 6,
            instructions: 6
        }
    );
}

#[test]
fn counts_atomic_contention_per_address() {
    let body = "%half = and i32 %tid, 1
        %global = getelementptr i32, ptr %p, i32 %half
        atomicrmw add ptr %global, i32 1 monotonic
        atomicrmw add ptr addrspace(3) @slot, i32 1 monotonic";
    let launch = collect_counts(
        KernelTest::new(NVIDIA, 3, 64, body).with_globals("@slot = addrspace(3) global i32 undef"),
    );
    assert_eq!(
        launch.busiest_global_address,
        Contention {
            lanes: 96,
            instructions: 6
        }
    );
    assert_eq!(
        launch.busiest_shared_address,
        Contention {
            lanes: 64,
            instructions: 2
        }
    );
    assert_eq!(
        (
            launch.total.global_atomics,
            launch.total.global_atomic_lanes
        ),
        (6, 192)
    );
    assert_eq!(
        (
            launch.total.shared_atomics,
            launch.total.shared_atomic_passes
        ),
        (6, 192)
    );
    assert_eq!(launch.busiest_lock.instructions, 0);
}
