//! Data races, each with a correctly synchronized negative control.

use ompdevice_sim::ErrorKind::{Race, Uninitialised};

use crate::kernel::*;

const SHARED: &str = "@slot = addrspace(3) global i32 undef\n";

/// The relation between the sender and the receiver of a message.
#[derive(Clone, Copy)]
enum Endpoints {
    Teams,
    Warps,
    LaneMask,
}

/// One thread increments a word and runs `send`. Another runs `receive` and increments it again.
fn make_message_test(arch: &str, between: Endpoints, send: &str, receive: &str) -> KernelTest {
    let sender = emit_increment("ptr %p") + send + "\n";
    let receiver = format!("{receive}\n") + &emit_increment("ptr %p");
    let (teams, threads, body) = match between {
        Endpoints::Teams => (2, 1, emit_in_team(0, &sender) + &emit_in_team(1, &receiver)),
        Endpoints::Warps => (
            1,
            65,
            emit_in_thread(0, &sender) + &emit_in_thread(64, &receiver),
        ),
        Endpoints::LaneMask => (
            1,
            2,
            emit_in_thread(0, &sender) + &emit_in_thread(1, &receiver),
        ),
    };
    KernelTest::new(arch, teams, threads, body)
}

fn emit_flag_store(ordering: &str) -> String {
    format!("store atomic i32 1, ptr %flag {ordering}, align 4")
}

fn emit_flag_wait(ordering: &str) -> String {
    emit_loop_until(
        &format!("load atomic i32, ptr %flag {ordering}, align 4"),
        "1",
    )
}

/// The message passes through a relaxed flag between two fences.
fn make_fenced_test(arch: &str, between: Endpoints, release: &str, acquire: &str) -> KernelTest {
    let send = format!(
        "fence {release} release\n{}",
        emit_flag_store("DEVICE monotonic")
    );
    let receive = format!(
        "{}fence {acquire} acquire",
        emit_flag_wait("DEVICE monotonic")
    );
    make_message_test(arch, between, &send, &receive)
}

#[test]
fn report_identifies_both_accesses() {
    let body =
        emit_in_thread(3, "store i32 1, ptr %p") + &emit_in_thread(70, "store i32 2, ptr %p");
    for arch in ALL_ARCHS {
        KernelTest::new(arch, 1, 128, &body).assert_error(
            Race,
            &[
                "write by team 0, thread 3",
                "write by team 0, thread 70",
                "earlier",
                "byte 0 of",
            ],
        );
    }
}

#[test]
fn reports_race_between_lanes() {
    for arch in ALL_ARCHS {
        KernelTest::new(arch, 1, 2, "store i32 %tid, ptr %flag").assert_error(Race, &[]);
        KernelTest::new(arch, 1, 2, "store i32 %tid, ptr %thread_word").assert_output(&[0, 1]);
    }
}

#[test]
fn accepts_writes_to_adjacent_bytes() {
    let body = |ty| {
        format!("%byte = getelementptr i8, ptr %p, i32 %tid\nstore {ty} 1, ptr %byte, align 1")
    };
    KernelTest::new(NVIDIA, 1, 4, body("i8")).assert_output(&[0x0101_0101]);
    KernelTest::new(NVIDIA, 1, 4, body("i16")).assert_error(Race, &[]);
}

#[test]
fn reports_write_after_team_wide_read() {
    for arch in ALL_ARCHS {
        let body = |between| {
            format!("%seen = load i32, ptr %flag\nstore i32 %seen, ptr %thread_word\n{between}\n")
                + &emit_in_thread(5, "store i32 1, ptr %flag")
        };
        KernelTest::new(arch, 1, 128, body("")).assert_error(Race, &["read", "write"]);
        KernelTest::new(arch, 1, 128, body("SYNC")).assert_output(&[0; 128]);
    }
}

#[test]
fn accepts_same_value_stores() {
    let body =
        "store i32 7, ptr %flag\n%seen = load i32, ptr %flag\nstore i32 %seen, ptr %thread_word";
    for arch in ALL_ARCHS {
        KernelTest::new(arch, 1, 128, body).assert_output(&[7; 128]);
    }
}

fn make_broadcast_test(arch: &str, barrier: &str) -> KernelTest {
    let body = emit_in_thread(0, "store i32 7, ptr addrspace(3) @slot")
        + barrier
        + "\n%seen = load i32, ptr addrspace(3) @slot\nstore i32 %seen, ptr %thread_word";
    KernelTest::new(arch, 2, 128, emit_in_team(1, &body)).with_globals(SHARED)
}

#[test]
fn reports_shared_memory_race_without_barrier() {
    for arch in ALL_ARCHS {
        make_broadcast_test(arch, "").assert_error(Race, &["shared `slot`", "team 1"]);
        make_broadcast_test(arch, "SYNC").assert_output(&[7; 128]);
    }
}

#[test]
fn reports_amd_barrier_without_fence() {
    make_broadcast_test(NVIDIA, "BARRIER").assert_output(&[7; 128]);
    make_broadcast_test(WAVE64, "BARRIER").assert_error(Race, &[]);
    make_broadcast_test(WAVE32, "BARRIER").assert_error(Race, &[]);
    let narrow = "fence syncscope(\"wavefront\") release\nBARRIER";
    make_broadcast_test(WAVE64, narrow).assert_error(Race, &[]);
}

#[test]
fn reports_race_between_teams_despite_barrier() {
    for arch in ALL_ARCHS {
        make_message_test(arch, Endpoints::Teams, "SYNC", "SYNC")
            .assert_error(Race, &["team 0", "team 1"]);
    }
}

#[test]
fn requires_release_and_acquire_on_flag() {
    for arch in ALL_ARCHS {
        let make_test = |send, receive| {
            make_message_test(
                arch,
                Endpoints::Teams,
                &emit_flag_store(send),
                &emit_flag_wait(receive),
            )
        };
        make_test("DEVICE release", "DEVICE acquire").assert_output(&[2]);
        make_test("DEVICE monotonic", "DEVICE acquire")
            .assert_error(Race, &["earlier write by team 0"]);
        make_test("DEVICE release", "DEVICE monotonic").assert_error(Race, &["read by team 1"]);
    }
}

#[test]
fn reports_write_after_release_fence() {
    let send = format!(
        "fence DEVICE release\n{}{}",
        emit_increment("ptr %p"),
        emit_flag_store("DEVICE monotonic")
    );
    make_message_test(
        NVIDIA,
        Endpoints::Teams,
        &send,
        &emit_flag_wait("DEVICE acquire"),
    )
    .assert_error(Race, &[]);
}

#[test]
fn requires_device_scope_between_teams() {
    for arch in ALL_ARCHS {
        make_fenced_test(arch, Endpoints::Teams, "DEVICE", "DEVICE").assert_output(&[2]);
        make_fenced_test(arch, Endpoints::Teams, "TEAM", "DEVICE").assert_error(Race, &[]);
        make_fenced_test(arch, Endpoints::Teams, "DEVICE", "TEAM").assert_error(Race, &[]);
        make_fenced_test(arch, Endpoints::Warps, "TEAM", "TEAM").assert_output(&[2]);
        make_fenced_test(arch, Endpoints::Warps, "DEVICE", "TEAM").assert_output(&[2]);
    }
}

#[test]
fn requires_team_scope_between_waves() {
    let wave = r#"syncscope("wavefront")"#;
    make_fenced_test(WAVE64, Endpoints::Warps, wave, "TEAM").assert_error(Race, &[]);
    make_fenced_test(WAVE64, Endpoints::Warps, "TEAM", wave).assert_error(Race, &[]);
    make_fenced_test(WAVE64, Endpoints::LaneMask, wave, wave).assert_output(&[2]);
    make_fenced_test(WAVE64, Endpoints::LaneMask, "TEAM", wave).assert_output(&[2]);
}

#[test]
fn reports_team_scope_atomic_between_teams() {
    let add = |scope| format!("atomicrmw add ptr %p, i32 1 {scope} monotonic");
    KernelTest::new(WAVE64, 2, 8, add("TEAM")).assert_error(Race, &["team-scope atomic write"]);
    KernelTest::new(WAVE64, 1, 128, add("TEAM")).assert_output(&[128]);
    KernelTest::new(WAVE64, 2, 8, add("DEVICE")).assert_output(&[16]);
}

#[test]
fn reports_race_between_atomic_and_plain_access() {
    let body = emit_in_team(0, "atomicrmw add ptr %p, i32 1 monotonic")
        + &emit_in_team(1, &emit_increment("ptr %p"));
    KernelTest::new(NVIDIA, 2, 1, body).assert_error(Race, &["atomic write"]);
}

#[test]
fn nvptx_drops_the_ordering_of_atomicrmw() {
    let make_test = |arch, send| {
        make_message_test(
            arch,
            Endpoints::Teams,
            send,
            &emit_flag_wait("DEVICE acquire"),
        )
    };
    let add = "atomicrmw add ptr %flag, i32 1 DEVICE release";
    make_test(NVIDIA, add).assert_error(Race, &[]);
    make_test(WAVE64, add).assert_output(&[2]);
    make_test(
        NVIDIA,
        "cmpxchg ptr %flag, i32 0, i32 1 DEVICE release monotonic",
    )
    .assert_output(&[2]);
    make_test(NVIDIA, &format!("call void @llvm.nvvm.membar.gl()\n{add}")).assert_output(&[2]);
}

#[test]
fn warp_barrier_orders_only_masked_lanes() {
    let body = |writer, mask: u32| {
        let warp_barrier = format!("call void @llvm.nvvm.bar.warp.sync(i32 {mask})");
        emit_in_thread(writer, &emit_increment("ptr %p"))
            + &emit_if("ult i32 %tid, 2", &warp_barrier)
            + &emit_in_thread(1, &emit_increment("ptr %p"))
    };
    KernelTest::new(NVIDIA, 1, 32, body(0, 0b11)).assert_output(&[2]);
    KernelTest::new(NVIDIA, 1, 32, body(2, 0b11)).assert_error(Race, &[]);
}

/// Each team writes a word and increments a counter. The last team then reads all the words.
#[test]
fn last_team_acquires_whole_release_sequence() {
    let body = |release| {
        let sum = "%all = load <8 x i32>, ptr %p
            %sum = call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> %all)
            store i32 %sum, ptr %p";
        format!(
            "%slot = getelementptr i32, ptr %p, i32 %team
            store i32 5, ptr %slot
            fence {release} release
            %before = atomicrmw add ptr %flag, i32 1 DEVICE monotonic
            fence DEVICE acquire
            "
        ) + &emit_if("eq i32 %before, 7", sum)
    };
    for arch in ALL_ARCHS {
        KernelTest::new(arch, 8, 1, body("DEVICE")).assert_output(&[40]);
        KernelTest::new(arch, 8, 1, body("TEAM")).assert_error(Race, &[]);
    }
}

#[test]
fn reports_race_between_memsets() {
    let fill =
        |start| format!("call void @llvm.memset.p0.i64(ptr {start}, i8 1, i64 12, i1 false)");
    let body = |offset| {
        format!("%second = getelementptr i8, ptr %p, i32 {offset}\n")
            + &emit_in_thread(0, &fill("%p").replace("i8 1", "i8 2"))
            + &emit_in_thread(1, &fill("%second"))
    };
    KernelTest::new(NVIDIA, 1, 2, body(11)).assert_error(Race, &["byte"]);
    KernelTest::new(NVIDIA, 1, 2, body(12)).assert_output(&[0x0202_0202]);
}

/// The optimiser hoists loads above their guards, so such a load is an error only if its value is
/// used.
#[test]
fn reports_hoisted_load_only_when_used() {
    let make_test = |user: u32| {
        let receiver = emit_flag_wait("DEVICE monotonic")
            + "%early = load i32, ptr %p\n"
            + &emit_in_thread(user, &emit_if("eq i32 %early, 1", "store i32 3, ptr %flag"));
        let sender = emit_increment("ptr %p") + &emit_flag_store("DEVICE monotonic");
        KernelTest::new(
            NVIDIA,
            2,
            1,
            emit_in_team(0, &sender) + &emit_in_team(1, &receiver),
        )
    };
    make_test(1).assert_output(&[1]);
    make_test(0).assert_error(Uninitialised, &["race"]);
}

#[test]
fn ignores_races_with_checks_disabled() {
    let racing = make_message_test(
        NVIDIA,
        Endpoints::Teams,
        &emit_flag_store("monotonic"),
        &emit_flag_wait("monotonic"),
    );
    racing
        .with_config(|config| config.check = false)
        .assert_output(&[2]);
}

#[test]
fn seed_determines_schedule() {
    let body =
        "%ticket = atomicrmw add ptr %flag, i32 1 monotonic\nstore i32 %ticket, ptr %thread_word";
    let make_test = KernelTest::new(NVIDIA, 1, 128, body);
    let order = |seed| make_test.run(seed).unwrap();
    assert_eq!(order(1), order(1));
    assert_ne!(order(1), order(2));
}
