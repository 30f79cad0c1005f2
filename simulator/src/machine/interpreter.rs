//! The interpreter, which executes the operations of one warp split.

use super::{
    GlobalState,
    context::LaunchContext,
    frame::Frame,
    team::{BARRIER_COUNT, TeamState},
    warp::{SplitState, Warp, WarpSplit},
};
use crate::{
    arithmetic::Alu,
    error::{ErrorKind, Result, SimulationError},
    lanes::{LaneMask, MAX_LANES},
    memory::Word,
    program::{Barrier, Op, Pc, Program, Switch, VirtualRegister},
};

/// The approximate host time per operation, so that a kernel's timed wait lasts about as long in
/// real time.
pub const OPERATION_NANOSECONDS: u64 = 40;

/// What the interpreter does after an operation.
pub enum NextAction {
    Continue,
    /// The split's `pc` has been set, possibly to its reconvergence point.
    Jumped,
    /// Advance to the next operation, and end the time slice.
    Yield,
    /// The split has been returned to the warp's list, or has exited.
    Descheduled,
}

pub struct Interpreter<'a, 'c> {
    pub context: &'a mut LaunchContext<'c>,
    pub global_state: &'a mut GlobalState<'c>,
    pub team: &'a mut TeamState,
    pub warp: &'a mut Warp,
    pub program: &'c Program,
    /// Removed from the warp's list while it runs.
    pub split: WarpSplit,
}

impl<'a, 'c> Interpreter<'a, 'c> {
    /// Runs up to `length` operations of a warp that has a ready split.
    pub fn run_time_slice(
        context: &'a mut LaunchContext<'c>,
        global_state: &'a mut GlobalState<'c>,
        team: &'a mut TeamState,
        warp: &'a mut Warp,
        length: u32,
    ) -> Result {
        if warp.early_release_budget > 0
            && context.random.u8(..8) == 0
            && warp.release_innermost_reconvergence()
        {
            warp.early_release_budget -= 1;
        }
        let (program, split) = (&*context.kernel.program, warp.splits[0]);
        let mut interpreter = Interpreter {
            context,
            global_state,
            team,
            warp,
            program,
            split,
        };
        let mut remaining = length;
        while let Some(index) = interpreter
            .warp
            .find_ready_split(interpreter.context.is_lockstep)
            .filter(|_| remaining > 0)
        {
            interpreter.split = interpreter.warp.splits.remove(index);
            interpreter
                .run_split(&mut remaining)
                .map_err(|error| interpreter.attach_location(error, None))?;
            // NVIDIA's lanes do not wait at a reconvergence point for lanes that are blocked.
            while !interpreter.context.is_lockstep
                && interpreter.warp.find_ready_split(false).is_none()
                && interpreter.warp.release_innermost_reconvergence()
            {}
        }
        interpreter.global_state.nanoseconds +=
            u64::from(length - remaining) * OPERATION_NANOSECONDS;
        Ok(())
    }

    fn run_split(&mut self, remaining: &mut u32) -> Result {
        let mut alu = self.create_alu();
        while *remaining > 0 {
            let ops = &self.program.code[self.split.pc as usize..];
            if let Op::Compute(_) = ops[0] {
                let ops = &ops[..ops.len().min(*remaining as usize)];
                let frame = &mut self.warp.frames[self.split.frame];
                let op_count = frame.compute(self.program, ops, &mut alu) as u32;
                self.count_instructions(op_count);
                (self.split.pc, *remaining) = (self.split.pc + op_count, *remaining - op_count);
                continue;
            }
            *remaining -= 1;
            self.count_instructions(1);
            match self.execute(&ops[0])? {
                NextAction::Continue => self.split.pc += 1,
                NextAction::Jumped if self.warp.is_at_reconvergence(&self.split) => {
                    self.warp.insert_split(self.split);
                    return Ok(());
                }
                NextAction::Jumped if matches!(ops[0], Op::Call(_) | Op::Return { .. }) => {
                    alu = self.create_alu()
                }
                NextAction::Jumped => {}
                NextAction::Yield => (self.split.pc, *remaining) = (self.split.pc + 1, 0),
                NextAction::Descheduled => return Ok(()),
            }
        }
        self.warp.insert_split(self.split);
        if !self.context.is_lockstep && !self.warp.splits.is_empty() {
            self.warp.splits.rotate_right(1);
        }
        Ok(())
    }

    /// The result is valid until the split calls or returns, which changes its frame or its lanes.
    fn create_alu(&self) -> Alu {
        // Lanes that are not in the frame have no live values in it.
        Alu::new(self.split.lanes, self.frame().lanes)
    }

    /// Counts the next `op_count` operations of the split.
    #[inline]
    fn count_instructions(&mut self, op_count: u32) {
        if let Some(counters) = &mut self.warp.counters {
            for metadata in &self.program.op_metadata[self.split.pc as usize..][..op_count as usize]
            {
                counters.count_instruction(metadata.cost, self.split.lanes);
            }
        }
    }

    /// Creates an error located at `lane` and the current operation.
    #[cold]
    pub fn make_lane_error(
        &self,
        kind: ErrorKind,
        summary: String,
        lane: usize,
    ) -> Box<SimulationError> {
        self.attach_location(SimulationError::new(kind, summary), Some(lane))
    }

    /// Adds the split's location to `error`, unless it already has one.
    pub fn attach_location(
        &self,
        error: Box<SimulationError>,
        lane: Option<usize>,
    ) -> Box<SimulationError> {
        if error.has_location {
            return error;
        }
        error.add_note(
            self.context
                .describe_split(self.team.index, self.warp, &self.split, lane),
        )
    }

    #[inline(always)]
    fn execute(&mut self, op: &Op) -> Result<NextAction> {
        match *op {
            Op::Compute(_) => unreachable!("`run_split` executes these in batches"),
            Op::ReadSpecialRegister {
                to,
                special_register,
            } => self.read_special_register(to, special_register),
            Op::Load { to, ref from } => self.load(to, from)?,
            Op::Store { value, ref to } => self.store(value, to)?,
            Op::Atomic(ref atomic) => return self.execute_atomic(atomic),
            Op::Fence { order, scope } => self.execute_fence(order, scope),
            Op::Copy { to, from, length } => self.copy(to, from, length)?,
            Op::Fill { to, byte, length } => self.fill(to, byte, length)?,
            Op::Allocate { to, size, align } => self.allocate(to, size, align)?,
            Op::RestoreStack { top } => self.restore_stack(top),
            Op::Jump { to } => return Ok(self.jump_to(to)),
            Op::Branch {
                condition,
                then,
                otherwise,
                reconvergence,
            } => return self.execute_branch(condition, [then, otherwise], reconvergence),
            Op::Switch(ref switch) => return self.execute_switch(switch),
            Op::Call(ref call) => return self.execute_call(call),
            Op::Return { ref values } => return Ok(self.execute_return(values)),
            Op::Exit => return Ok(self.exit()),
            Op::Barrier(barrier) => return self.wait_at_barrier(barrier),
            Op::Collective(ref collective) => return self.execute_collective(collective),
            Op::Sleep => {
                self.update_counts(|counts| counts.sleeps += 1);
                return Ok(NextAction::Yield);
            }
            Op::DriverCall {
                to,
                driver_function,
                inputs,
            } => self.call_driver_function(to, driver_function, inputs)?,
            Op::Abort { kind, ref message } => return Err(SimulationError::new(kind, &**message)),
        }
        Ok(NextAction::Continue)
    }

    #[inline]
    pub fn frame(&self) -> &Frame {
        &self.warp.frames[self.split.frame]
    }

    #[inline]
    pub fn frame_mut(&mut self) -> &mut Frame {
        &mut self.warp.frames[self.split.frame]
    }

    #[inline]
    pub fn get_lane_values(&self, register: VirtualRegister) -> &[u64] {
        self.frame().get_lane_values(self.program, register)
    }

    /// Returns a copy of the active lanes' values of `register`.
    #[inline]
    pub fn copy_lane_values(&self, register: VirtualRegister) -> [u64; MAX_LANES] {
        let (register, mut copy) = (self.get_lane_values(register), [0; MAX_LANES]);
        self.split.lanes.fill(&mut copy, |lane| register[lane]);
        copy
    }

    #[inline]
    pub fn get_value(&self, register: VirtualRegister, lane: usize) -> u64 {
        self.get_lane_values(register)[lane]
    }

    #[inline]
    pub fn get_word(&self, register: VirtualRegister, lane: usize) -> Word {
        self.frame().get_word(self.program, register, lane)
    }

    #[inline]
    pub fn set_word(&mut self, register: VirtualRegister, lane: usize, word: Word) {
        self.frame_mut().set_word(register, lane, word);
    }

    #[inline]
    pub fn require_defined(&self, register: VirtualRegister, usage: &str) -> Result {
        match self.frame().get_undefined_lanes(register) & self.split.lanes {
            LaneMask::NONE => Ok(()),
            lanes => Err(self.report_uninitialised(usage, lanes.first())),
        }
    }

    #[cold]
    fn report_uninitialised(&self, usage: &str, lane: usize) -> Box<SimulationError> {
        let summary = format!(
            "{usage} depends on an uninitialised value, or on a load that races with a write"
        );
        self.make_lane_error(ErrorKind::Uninitialised, summary, lane)
    }

    /// Partitions the active lanes by their values of `register`.
    pub fn group_lanes_by_value(
        &self,
        register: VirtualRegister,
    ) -> impl Iterator<Item = (u64, LaneMask)> {
        let (register, mut remaining) = (self.get_lane_values(register), self.split.lanes);
        std::iter::from_fn(move || {
            let value = register[remaining.into_iter().next()?];
            let differences = |count| {
                register[..count]
                    .iter()
                    .fold(0, |all, word| all | word ^ value)
            };
            let lanes = match remaining.as_prefix().map(differences) {
                Some(0) => remaining,
                _ => remaining.filter_lanes(|lane| register[lane] == value),
            };
            remaining -= lanes;
            Some((value, lanes))
        })
    }

    #[inline]
    pub fn get_thread_index(&self, lane: usize) -> usize {
        self.warp.index * self.context.warp_size + lane
    }

    #[inline]
    pub fn jump_to(&mut self, pc: Pc) -> NextAction {
        self.split.pc = pc;
        NextAction::Jumped
    }

    #[inline]
    fn execute_branch(
        &mut self,
        condition: VirtualRegister,
        [then, otherwise]: [Pc; 2],
        reconvergence: Pc,
    ) -> Result<NextAction> {
        self.require_defined(condition, "a branch")?;
        let taken = self
            .split
            .lanes
            .filter_nonzero(self.get_lane_values(condition));
        Ok(match self.split.lanes - taken {
            LaneMask::NONE => self.jump_to(then),
            _ if taken.is_empty() => self.jump_to(otherwise),
            others => self.diverge(&mut [(otherwise, others), (then, taken)], reconvergence),
        })
    }

    #[inline(never)]
    fn execute_switch(&mut self, switch: &Switch) -> Result<NextAction> {
        self.require_defined(switch.value, "a switch")?;
        let case = |value| switch.cases.binary_search_by_key(&value, |&(case, _)| case);
        let target = |value| case(value).map_or(switch.otherwise, |index| switch.cases[index].1);
        let lane_groups = self.group_lanes_by_value(switch.value);
        let mut targets: Vec<_> = lane_groups
            .map(|(value, lanes)| (target(value), lanes))
            .collect();
        Ok(match targets[..] {
            [(only, _)] => self.jump_to(only),
            _ => self.diverge(&mut targets, switch.reconvergence),
        })
    }

    /// Creates one split for each of `targets`, all of which reconverge at `reconvergence`.
    #[inline(never)]
    fn diverge(&mut self, targets: &mut [(Pc, LaneMask)], reconvergence: Pc) -> NextAction {
        if self.context.is_schedule_random() && !self.context.is_lockstep {
            self.context.random.shuffle(targets);
        }
        let reconvergence = Some(self.warp.diverge(&self.split, reconvergence));
        for &mut (pc, lanes) in targets {
            self.warp.insert_split(WarpSplit {
                lanes,
                pc,
                reconvergence,
                ..self.split
            });
        }
        NextAction::Descheduled
    }

    #[inline(never)]
    fn exit(&mut self) -> NextAction {
        if self.context.is_lockstep {
            self.warp.splits.clear();
            (self.split.lanes, self.split.reconvergence) = (self.warp.live, None);
        }
        self.terminate_threads()
    }

    pub fn terminate_threads(&mut self) -> NextAction {
        let lanes = self.split.lanes;
        self.frame_mut().lanes -= lanes;
        self.global_state.progress += 1;
        self.warp.exit(&self.split);
        self.finish_collectives();
        NextAction::Descheduled
    }

    #[inline(never)]
    fn wait_at_barrier(&mut self, barrier: Barrier) -> Result<NextAction> {
        let lane = self.split.lanes.first();
        let id = self.get_value(barrier.id, lane);
        let threads = barrier
            .threads
            .map(|register| self.get_value(register, lane) as u32);
        let is_whole_warps =
            |threads: u32| threads > 0 && threads.is_multiple_of(self.context.warp_size as u32);
        if id >= BARRIER_COUNT as u64 || !threads.is_none_or(is_whole_warps) {
            let summary = format!(
                "barrier {id} for {} threads: the ID must be below {BARRIER_COUNT}, and the thread count a positive multiple of the warp size",
                threads.unwrap_or(0)
            );
            return Err(SimulationError::new(ErrorKind::DivergentBarrier, summary));
        }
        self.warp.insert_split(WarpSplit {
            state: SplitState::AtBarrier {
                id: id as u8,
                threads,
            },
            ..self.split
        });
        Ok(NextAction::Descheduled)
    }
}
