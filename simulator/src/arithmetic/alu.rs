//! The loops that apply an operation to a warp's lanes.

use std::ptr::{null, null_mut};

use crate::lanes::LaneMask;

/// The lanes that are computed together, so that the compiler can use vector instructions.
const GROUP_SIZE: usize = 8;

/// The active lanes of a sequence of operations, and the operands of the current one.
pub struct Alu {
    result: *mut u64,
    inputs: [*const u64; 4],
    parameter: u64,
    lanes: LaneMask,
    /// The number of groups to compute, or 0 to compute each active lane alone.
    group_count: usize,
    /// Whether the host has the features of `apply_with_avx2`.
    #[cfg(target_arch = "x86_64")]
    has_avx2: bool,
}

impl Alu {
    /// Operations will compute `lanes`. They may also overwrite lanes that are not in `live_lanes`.
    #[inline]
    pub fn new(lanes: LaneMask, live_lanes: LaneMask) -> Alu {
        let group_count = lanes.0.ilog2() as usize / GROUP_SIZE + 1;
        let span = group_count * GROUP_SIZE;
        let is_dense = live_lanes & LaneMask::from_count(span) == lanes && lanes.len() * 4 >= span;
        Alu {
            result: null_mut(),
            inputs: [null(); 4],
            parameter: 0,
            lanes,
            group_count: if is_dense { group_count } else { 0 },
            #[cfg(target_arch = "x86_64")]
            has_avx2: is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("fma")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2"),
        }
    }

    pub fn lanes(&self) -> LaneMask {
        self.lanes
    }

    /// # Safety
    /// Each pointer is a register with a word for each lane of the warp, whose size is a multiple of
    /// `GROUP_SIZE`, or only for the one active lane. Nothing else uses the result meanwhile.
    #[inline(always)]
    pub unsafe fn execute(
        &mut self,
        operation: fn(&Alu),
        result: *mut u64,
        inputs: [*const u64; 4],
        parameter: u64,
    ) {
        (self.result, self.inputs, self.parameter) = (result, inputs, parameter);
        operation(self)
    }

    #[inline(always)]
    pub(super) fn apply(&self, lane: impl Fn([u64; 4], u64) -> u64) {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2 {
            // SAFETY: the host has the function's features.
            return unsafe { self.apply_with_avx2(lane) };
        }
        self.apply_with_baseline(lane)
    }

    /// Out of line, so that `apply` saves no registers.
    #[inline(never)]
    fn apply_with_baseline(&self, lane: impl Fn([u64; 4], u64) -> u64) {
        self.loop_over_lanes(lane)
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma,bmi1,bmi2")]
    fn apply_with_avx2(&self, lane: impl Fn([u64; 4], u64) -> u64) {
        self.loop_over_lanes(lane)
    }

    #[inline(always)]
    fn loop_over_lanes(&self, lane: impl Fn([u64; 4], u64) -> u64) {
        let Alu {
            result,
            inputs: [a, b, c, d],
            parameter,
            lanes,
            group_count,
            ..
        } = *self;
        // SAFETY: the caller of `execute` guarantees valid pointers. `result` may alias an input, so
        // each group is read before it is written.
        unsafe {
            let compute_lane = |index: usize| {
                lane(
                    [*a.add(index), *b.add(index), *c.add(index), *d.add(index)],
                    parameter,
                )
            };
            if group_count == 0 {
                for index in lanes {
                    *result.add(index) = compute_lane(index);
                }
            }
            for start in (0..group_count).map(|group| group * GROUP_SIZE) {
                let mut group = [0; GROUP_SIZE];
                for (offset, slot) in group.iter_mut().enumerate() {
                    *slot = compute_lane(start + offset);
                }
                *result.add(start).cast() = group;
            }
        }
    }
}
