//! Reads of special registers, and of other values that are known only at launch.

use super::{
    get_coordinate,
    interpreter::{Interpreter, OPERATION_NANOSECONDS},
};
use crate::{
    memory::PRIVATE_WINDOW_BITS,
    program::{SpecialRegister, VirtualRegister},
};

impl Interpreter<'_, '_> {
    #[inline(never)]
    pub fn read_special_register(
        &mut self,
        to: VirtualRegister,
        special_register: SpecialRegister,
    ) {
        let (context, lanes) = (&*self.context, self.split.lanes);
        let (geometry, signature) = (context.geometry, &context.kernel.signature);
        let (first_thread, first_stack) = (self.get_thread_index(0) as u64, self.get_stack_base(0));
        let frame = &mut self.warp.frames[self.split.frame];
        let uniform = |value: u64| (value, 0);
        // Most special registers have a constant stride from lane to lane.
        let (first, stride) = match special_register {
            SpecialRegister::Thread(axis) if geometry.block[axis] == 1 => uniform(0),
            SpecialRegister::Thread(axis)
                if geometry.block[axis] == geometry.get_thread_count() =>
            {
                (first_thread, 1)
            }
            SpecialRegister::Thread(axis) => {
                let position =
                    |lane| get_coordinate(first_thread + lane as u64, geometry.block, axis);
                return frame.fill(to, lanes, position);
            }
            SpecialRegister::StackTop => {
                return frame.fill(to, lanes, |lane| self.warp.stack_tops[lane].into());
            }
            SpecialRegister::Lane => (0, 1),
            SpecialRegister::StackBase => (first_stack, 1 << PRIVATE_WINDOW_BITS),
            SpecialRegister::TeamSize(axis) => uniform(geometry.block[axis].into()),
            SpecialRegister::Team(axis) => {
                uniform(get_coordinate(self.team.index, geometry.grid, axis))
            }
            SpecialRegister::GridSize(axis) => uniform(geometry.grid[axis].into()),
            SpecialRegister::Warp => uniform(self.warp.index as u64),
            SpecialRegister::Processor => {
                uniform(self.team.index % u64::from(context.config.gpu.processor_count))
            }
            SpecialRegister::Launch => uniform(context.number),
            SpecialRegister::ActiveLanes => uniform(lanes.0),
            SpecialRegister::Nanoseconds => {
                self.global_state.nanoseconds += OPERATION_NANOSECONDS;
                uniform(self.global_state.nanoseconds)
            }
            SpecialRegister::DynamicSharedBytes => uniform(geometry.dynamic_shared_bytes.into()),
            SpecialRegister::Frame => uniform(frame.base.into()),
            SpecialRegister::Arguments => uniform(context.arguments),
            SpecialRegister::ImplicitArguments => {
                uniform(context.arguments + signature.get_argument_bytes().next_multiple_of(8))
            }
            SpecialRegister::DispatchPacket => uniform(context.dispatch_packet),
            SpecialRegister::SharedTableIndex => uniform(signature.shared_table_index),
        };
        frame.fill(to, lanes, |lane| first + stride * lane as u64);
    }
}
