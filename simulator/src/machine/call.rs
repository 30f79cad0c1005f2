//! Calls, returns and stack allocation.

use super::{
    interpreter::{Interpreter, NextAction},
    warp::WarpSplit,
};
use crate::{
    arithmetic::make_mask,
    error::{ErrorKind, Result, SimulationError},
    lanes::LaneMask,
    memory::{PRIVATE_WINDOW_BITS, PRIVATE_WINDOWS, Stacks, Word},
    program::{Call, Op, VirtualRegister},
};

/// The stack bytes that a call uses besides its variables, so that infinite recursion overflows.
const CALL_OVERHEAD_BYTES: u64 = 16;

impl Interpreter<'_, '_> {
    /// The generic address of a lane's stack. Teams 1024 apart are never both resident, in practice.
    #[inline]
    pub fn get_stack_base(&self, lane: usize) -> u64 {
        let view = self.team.index % 1024 * 1024 + self.get_thread_index(lane) as u64;
        PRIVATE_WINDOWS.start + (view << PRIVATE_WINDOW_BITS)
    }

    /// `hardware_offset` is that of the frame that the new bytes belong to.
    fn grow_stack(
        &mut self,
        lanes: LaneMask,
        start: u64,
        size: u64,
        hardware_offset: i64,
    ) -> Result {
        let end = start.saturating_add(size);
        let depth = end.saturating_add_signed(hardware_offset);
        if let Some(limit) = self
            .context
            .geometry
            .stack_bytes
            .filter(|&it| depth > it.into())
        {
            let summary = format!(
                "stack overflow: a thread needs at least {depth} bytes of stack, and has {limit}: raise LIBOMPTARGET_STACK_SIZE"
            );
            return Err(SimulationError::new(ErrorKind::Bounds, summary));
        }
        if end > Stacks::LIMIT {
            let summary = format!(
                "stack overflow: a thread's stack exceeds {} bytes",
                Stacks::LIMIT
            );
            return Err(SimulationError::new(ErrorKind::Bounds, summary));
        }
        self.warp
            .stacks
            .allocate_range(lanes, start as usize..end as usize);
        lanes.fill(&mut self.warp.stack_tops, |_| end as u32);
        Ok(())
    }

    #[inline(never)]
    pub fn allocate(&mut self, to: VirtualRegister, size: VirtualRegister, align: u32) -> Result {
        self.require_defined(size, "the size of a stack variable")?;
        self.warp.has_divergent_stack_tops = true;
        for lane in self.split.lanes {
            let start =
                u64::from(self.warp.stack_tops[lane]).next_multiple_of(align.max(16).into());
            let (bytes, offset) = (self.get_value(size, lane), self.frame().hardware_offset);
            self.grow_stack(LaneMask::from_lane(lane), start, bytes, offset)?;
            self.set_word(to, lane, Word::from_value(start));
        }
        Ok(())
    }

    pub fn restore_stack(&mut self, top: VirtualRegister) {
        for lane in self.split.lanes {
            let offset = self.get_value(top, lane) & make_mask(PRIVATE_WINDOW_BITS.into());
            self.warp.stack_tops[lane] = offset as u32;
        }
    }

    #[inline(never)]
    pub fn execute_call(&mut self, call: &Call) -> Result<NextAction> {
        self.require_defined(call.callee, "the target of a call")?;
        let WarpSplit {
            pc, frame: caller, ..
        } = self.split;
        let (address, lanes) = self
            .group_lanes_by_value(call.callee)
            .next()
            .expect("a split has at least one lane");
        if lanes != self.split.lanes {
            // The lanes with the first target call it now, and the others re-execute this
            // operation.
            let reconvergence = Some(self.warp.diverge(&self.split, pc + 1));
            self.warp.splits.push(WarpSplit {
                lanes: self.split.lanes - lanes,
                reconvergence,
                ..self.split
            });
            (self.split.lanes, self.split.reconvergence) = (lanes, reconvergence);
        }
        let Some(index) = self.program.find_function_index(address) else {
            let summary = format!("a call of {address:#x}, which is not a function on this device");
            return Err(SimulationError::new(ErrorKind::Bounds, summary));
        };
        let function = &self.program.functions[index];
        let top = |lane: usize| self.warp.stack_tops[lane];
        let caller_stack_top = match self.warp.has_divergent_stack_tops {
            true => lanes.into_iter().map(top).fold(0, u32::max),
            false => top(lanes.first()),
        };
        // The frames are at least as far apart as on the GPU, for code that measures its own stack.
        let spill_bytes = function
            .hardware_frame_size
            .saturating_sub(function.frame_size);
        let base = (u64::from(caller_stack_top) + CALL_OVERHEAD_BYTES.max(spill_bytes.into()))
            .next_multiple_of(function.frame_align.into());
        let simulated_bytes = base - u64::from(caller_stack_top) + u64::from(function.frame_size);
        let hardware_offset = self.frame().hardware_offset
            + i64::from(function.hardware_frame_size)
            - simulated_bytes as i64;
        self.grow_stack(lanes, base, function.frame_size.into(), hardware_offset)?;

        let mut frame = self.context.create_frame(index, lanes);
        frame.hardware_offset = hardware_offset;
        (frame.caller, frame.caller_stack_top, frame.base) =
            (Some((caller, pc)), caller_stack_top, base as u32);
        for (position, &bits) in function.parameters.iter().enumerate() {
            let (to, bits) = (VirtualRegister(position as u32), bits.into());
            // As on a GPU, extra arguments are ignored and missing ones are undefined.
            match call.arguments.get(position) {
                Some(&from) => frame.copy_from_frame(
                    self.program,
                    to,
                    (self.frame(), from),
                    lanes,
                    make_mask(bits),
                ),
                None => lanes
                    .into_iter()
                    .for_each(|lane| frame.set_word(to, lane, Word::new_undefined(bits))),
            }
        }
        self.split.frame = self.warp.frames.insert(frame);
        self.update_counts(|counts| counts.calls += 1);
        Ok(self.jump_to(function.entry))
    }

    #[inline(never)]
    pub fn execute_return(&mut self, values: &[VirtualRegister]) -> NextAction {
        let WarpSplit {
            lanes,
            frame: callee,
            ..
        } = self.split;
        let Some((caller, pc)) = self.frame().caller else {
            return self.terminate_threads();
        };
        let frames = self.warp.frames.get2_mut(callee, caller);
        let (callee_frame, caller_frame) = frames.expect("both frames are live");
        if let Op::Call(call) = &self.program.code[pc as usize] {
            for (&to, &from) in call.results.iter().zip(values) {
                caller_frame.copy_from_frame(self.program, to, (callee_frame, from), lanes, !0);
            }
        }
        lanes.fill(&mut self.warp.stack_tops, |_| callee_frame.caller_stack_top);
        callee_frame.lanes -= lanes;
        if callee_frame.lanes.is_empty() {
            let frame = self.warp.frames.remove(callee);
            self.context.frame_pool.push(frame);
        }
        self.split.frame = caller;
        self.jump_to(pc + 1)
    }
}
