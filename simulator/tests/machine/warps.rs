//! Divergence, barriers, and the operations across a warp.

use ompdevice_sim::ErrorKind::{AbsentLane, DivergentBarrier, Uninitialised};

use crate::kernel::*;

fn map_threads(threads: u32, value: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..threads).map(value).collect()
}

/// Threads below `split` run `first`, and the others `second`.
fn emit_if_else(split: u32, first: &str, second: &str) -> String {
    emit_if(&format!("ult i32 %tid, {split}"), first)
        + &emit_if(&format!("uge i32 %tid, {split}"), second)
}

#[test]
fn reports_divergent_aligned_barrier() {
    let unaligned = "call void @llvm.nvvm.barrier.cta.sync.all(i32 0)";
    for split in [16, 32] {
        KernelTest::new(NVIDIA, 1, 64, emit_if_else(split, "BARRIER", "BARRIER"))
            .assert_error(DivergentBarrier, &["different instructions", "thread 0"]);
        KernelTest::new(NVIDIA, 1, 64, emit_if_else(split, unaligned, unaligned))
            .assert_output(&[0]);
    }
}

#[test]
fn barrier_ignores_exited_threads() {
    let body = emit_in_thread(0, &emit_increment("ptr %p"))
        + "SYNC\n"
        + &emit_in_thread(64, &emit_increment("ptr %p"));
    for arch in ALL_ARCHS {
        KernelTest::new(arch, 1, 256, emit_if("ult i32 %tid, 70", &body)).assert_output(&[2]);
    }
}

/// Each half of the first wave executes one barrier, while the second wave executes two.
#[test]
fn amd_barrier_counts_waves() {
    let emit_step = |thread| emit_in_thread(thread, &emit_increment("ptr %p"));
    let first = emit_if_else(
        32,
        &(emit_step(0) + "SYNC"),
        &("SYNC\n".to_owned() + &emit_step(32)),
    );
    let second = format!("SYNC\n{}SYNC", emit_step(64));
    KernelTest::new(WAVE64, 1, 128, emit_if_else(64, &first, &second)).assert_output(&[3]);
}

#[test]
fn barrier_reduction_counts_predicates() {
    let body = "%is_low = icmp ult i32 %tid, 37
        %v = call i32 @llvm.nvvm.barrier.cta.red.popc.aligned.all(i32 0, i1 %is_low)
        store i32 %v, ptr %thread_word";
    KernelTest::new(NVIDIA, 1, 70, body).assert_output(&[37; 70]);
}

fn emit_shuffle(mode: &str, mask: u32, operand: u32, clamp: u32) -> String {
    format!(
        "%v = call i32 @llvm.nvvm.shfl.sync.{mode}.i32(i32 {mask}, i32 %tid, i32 {operand}, i32 {clamp})
        store i32 %v, ptr %thread_word\n"
    )
}

#[test]
fn reports_mask_that_differs_from_participating_lanes() {
    let make_test = |mask| {
        KernelTest::new(
            NVIDIA,
            1,
            32,
            emit_if("ult i32 %tid, 4", &emit_shuffle("idx", mask, 2, 31)) + "BARRIER",
        )
    };
    make_test(0xf).assert_output(&[2, 2, 2, 2, 0]);
    make_test(0x1f).assert_error(AbsentLane, &["includes lanes 0x10"]);
    make_test(0x7).assert_error(AbsentLane, &["lane 3", "excludes it"]);

    let vote = emit_if(
        "ult i32 %tid, 4",
        "call i32 @llvm.nvvm.vote.ballot.sync(i32 255, i1 true)",
    );
    KernelTest::new(NVIDIA, 1, 32, vote + "BARRIER")
        .assert_error(AbsentLane, &["includes lanes 0xf0"]);
}

#[test]
fn shuffle_from_absent_lane_returns_undefined_value() {
    let make_test = |threads| {
        KernelTest::new(
            NVIDIA,
            1,
            threads,
            emit_shuffle("idx", !0, 20, 31) + &emit_if("eq i32 %v, 1", "store i32 1, ptr %flag"),
        )
    };
    make_test(21).assert_output(&[20; 21]);
    make_test(20).assert_error(Uninitialised, &[]);
}

/// The expected lanes follow the PTX manual's description of `shfl.sync`.
#[test]
fn nvidia_shuffles_read_expected_lanes() {
    let assert_output = |body, source: fn(u32) -> u32| {
        KernelTest::new(NVIDIA, 1, 32, body).assert_output(&map_threads(32, source))
    };
    let segments_of_8 = 24 << 8;
    assert_output(emit_shuffle("down", !0, 5, 31), |lane| {
        if lane < 27 { lane + 5 } else { lane }
    });
    assert_output(emit_shuffle("down", !0, 5, segments_of_8 | 31), |lane| {
        if lane % 8 < 3 { lane + 5 } else { lane }
    });
    assert_output(emit_shuffle("up", !0, 2, segments_of_8), |lane| {
        if lane % 8 >= 2 { lane - 2 } else { lane }
    });
    assert_output(emit_shuffle("bfly", !0, 9, 31), |lane| lane ^ 9);
    assert_output(emit_shuffle("idx", !0, 11, segments_of_8 | 31), |lane| {
        lane / 8 * 8 + 3
    });
}

#[test]
fn nvidia_votes_and_reductions_return_expected_values() {
    let assert_output = |call: &str, expected: fn(u32) -> u32| {
        let body = format!(
            "%third = urem i32 %tid, 3\n%is_third = icmp eq i32 %third, 0\n%v = {call}\nstore i32 %v, ptr %thread_word"
        );
        KernelTest::new(NVIDIA, 1, 7, body).assert_output(&map_threads(7, expected));
    };
    assert_output(
        "call i32 @llvm.nvvm.vote.ballot.sync(i32 127, i1 %is_third)",
        |_| 0b100_1001,
    );
    assert_output(
        "call i32 @llvm.nvvm.match.any.sync.i32(i32 127, i32 %third)",
        |lane| (0b100_1001 << (lane % 3)) & 127,
    );
    assert_output(
        "call i32 @llvm.nvvm.redux.sync.add(i32 %tid, i32 127)",
        |_| 21,
    );
}

#[test]
fn amd_cross_lane_operations_read_expected_lanes() {
    for (arch, width) in [(WAVE64, 64), (WAVE32, 32)] {
        let assert_upper_lanes = |call: &str, expected: &dyn Fn(u32) -> u32| {
            let body =
                format!("%next = mul i32 %tid, 12\n%v = {call}\nstore i32 %v, ptr %thread_word");
            let expected = map_threads(width, |lane| if lane < 8 { 0 } else { expected(lane) });
            KernelTest::new(arch, 1, width, emit_if("uge i32 %tid, 8", &body))
                .assert_output(&expected);
        };
        assert_upper_lanes("call i32 @llvm.amdgcn.readfirstlane.i32(i32 %tid)", &|_| 8);
        assert_upper_lanes(
            "call i32 @llvm.amdgcn.readlane.i32(i32 %tid, i32 17)",
            &|_| 17,
        );
        assert_upper_lanes("call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)", &|lane| {
            lane.min(32)
        });
        // Reading an inactive lane returns 0.
        assert_upper_lanes(
            "call i32 @llvm.amdgcn.ds.bpermute(i32 %next, i32 %tid)",
            &|lane| {
                Some(lane * 3 % width)
                    .filter(|&source| source >= 8)
                    .unwrap_or(0)
            },
        );
    }
}

/// Lanes diverge in loops, recursion and indirect calls.
#[test]
fn divergent_lanes_keep_separate_values() {
    let functions = "
        define i32 @triangle(i32 %n) {
          %is_zero = icmp eq i32 %n, 0
          br i1 %is_zero, label %zero, label %more
        zero:
          ret i32 0
        more:
          %less = sub i32 %n, 1
          %rest = call i32 @triangle(i32 %less)
          %sum = add i32 %rest, %n
          ret i32 %sum
        }
        define i32 @fibonacci(i32 %n) {
        start:
          br label %loop
        loop:
          %a = phi i32 [0, %start], [%b, %loop]
          %b = phi i32 [1, %start], [%c, %loop]
          %left = phi i32 [%n, %start], [%fewer, %loop]
          %c = add i32 %a, %b
          %fewer = sub i32 %left, 1
          %is_done = icmp eq i32 %left, 0
          br i1 %is_done, label %done, label %loop
        done:
          ret i32 %a
        }";
    let body = "%n = urem i32 %tid, 11
        %is_odd = trunc i32 %tid to i1
        %function = select i1 %is_odd, ptr @triangle, ptr @fibonacci
        %v = call i32 %function(i32 %n)
        store i32 %v, ptr %thread_word";
    let expected = map_threads(70, |thread| match (thread % 2, thread % 11) {
        (1, n) => n * (n + 1) / 2,
        (_, n) => [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55][n as usize],
    });
    for arch in ALL_ARCHS {
        KernelTest::new(arch, 1, 70, body)
            .with_globals(functions)
            .assert_output(&expected);
    }
}
