//! The state that all the warps of one launch share.

use super::{Kernel, LaunchGeometry, count::LaunchCounters, frame::Frame, warp::Warp};
use crate::{
    check::LaunchOrder,
    config::Config,
    lanes::{LaneMask, MAX_LANES},
    memory::LaneViews,
};

/// The operations per time slice in the uniform schedule, which is used for counting.
const UNIFORM_TIME_SLICE: u32 = 64;
pub const VIEW_CACHE_SIZE: usize = 256;

/// What all the warps of a launch share.
pub struct LaunchContext<'a> {
    pub config: &'a Config,
    pub kernel: &'a Kernel,
    pub geometry: LaunchGeometry,
    pub warp_size: usize,
    pub is_lockstep: bool,
    pub number: u64,
    pub arguments: u64,
    pub dispatch_packet: u64,
    pub order: LaunchOrder,
    pub random: fastrand::Rng,
    pub launch_counters: Option<LaunchCounters>,
    pub frame_pool: Vec<Frame>,
    /// The global object that each operation last accessed, valid for `generation`. The last
    /// element is the current operation's stack or shared variable, which is not cached.
    pub views: [LaneViews; VIEW_CACHE_SIZE + 1],
    pub generation: u64,
    /// Each lane's generic address in the current load or store.
    pub addresses: [u64; MAX_LANES],
}

impl LaunchContext<'_> {
    pub fn is_schedule_random(&self) -> bool {
        self.launch_counters.is_none()
    }

    /// Returns a frame for `function` that has no caller.
    pub fn create_frame(&mut self, function: usize, lanes: LaneMask) -> Frame {
        let mut frame = self.frame_pool.pop().unwrap_or_default();
        let callee = &self.kernel.program.functions[function];
        frame.resize_for_function(callee, self.warp_size, self.config.check);
        frame.hardware_offset =
            i64::from(callee.hardware_frame_size) - i64::from(callee.frame_size);
        (frame.function, frame.lanes, frame.caller, frame.base) = (function, lanes, None, 0);
        frame
    }

    pub fn choose_time_slice(&mut self, warp: &mut Warp) -> u32 {
        if self.is_schedule_random() {
            return 1 << self.random.u32(..11);
        }
        if warp.single_step_count == 0 {
            return UNIFORM_TIME_SLICE;
        }
        warp.single_step_count -= 1;
        1
    }
}
