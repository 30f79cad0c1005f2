//! Finds the object at an address.

use std::ops::Range;

use super::{context::VIEW_CACHE_SIZE, interpreter::Interpreter};
use crate::{
    error::{ErrorKind, Result, SimulationError},
    memory::{LaneViews, MemoryView, PRIVATE_WINDOW_BITS, PRIVATE_WINDOWS, SHARED_WINDOW},
    program::{Access, AddressSpace},
};

impl Interpreter<'_, '_> {
    /// Stores each active lane's generic address for `access` in `context.addresses`.
    #[inline(always)]
    pub fn compute_addresses(&mut self, access: &Access) -> Result {
        let (base, stride) = match access.space {
            AddressSpace::Generic | AddressSpace::Constant => (0, 0),
            AddressSpace::Shared => (SHARED_WINDOW.start, 0),
            AddressSpace::Private => (self.get_stack_base(0), 1 << PRIVATE_WINDOW_BITS),
        };
        let frame = &self.warp.frames[self.split.frame];
        let offsets = frame.get_lane_values(self.program, access.address);
        let (base, mut all_bits) = (base + u64::from(access.offset), 0);
        self.split.lanes.fill(&mut self.context.addresses, |lane| {
            let address = offsets[lane].wrapping_add(base + stride * lane as u64);
            all_bits |= address;
            address
        });
        // AMD's hardware allows any alignment, except in atomic operations.
        let align = u64::from(access.align);
        if all_bits & (align - 1) != 0 && (self.context.config.check || !self.context.is_lockstep) {
            self.require_aligned(align)?;
        }
        Ok(())
    }

    pub fn require_aligned(&self, align: u64) -> Result {
        let (mut lanes, addresses) = (self.split.lanes.into_iter(), &self.context.addresses);
        let Some(lane) = lanes.find(|&lane| addresses[lane] & (align - 1) != 0) else {
            return Ok(());
        };
        let summary = format!(
            "{:#x} is not aligned to the {align} bytes that the access requires",
            addresses[lane]
        );
        Err(self.make_lane_error(ErrorKind::Misaligned, summary, lane))
    }

    /// Returns the object at `address`, and stores it in `cached_views` for the following lanes.
    #[inline(always)]
    pub fn get_view(
        &mut self,
        address: u64,
        size: u64,
        lane: usize,
        cached_views: &mut LaneViews,
    ) -> Result<MemoryView> {
        let view = cached_views.get_lane_view(lane);
        if view.contains_range(address, size) {
            return Ok(view);
        }
        *cached_views = self.find_views(address, size, lane)?;
        Ok(cached_views.get_lane_view(lane))
    }

    /// Returns the object that `lane` accesses at `address`.
    #[inline(always)]
    pub fn find_views(&mut self, address: u64, size: u64, lane: usize) -> Result<LaneViews> {
        let mut index = self.split.pc as usize % VIEW_CACHE_SIZE;
        if !self.context.views[index]
            .first
            .contains_range(address, size)
            || self.context.generation != self.global_state.memory.generation
        {
            index = self.look_up_views(address, size, lane)?;
        }
        Ok(self.context.views[index])
    }

    /// Stores the object in `context.views` and returns its index, which is quicker than returning it.
    #[inline(never)]
    fn look_up_views(&mut self, address: u64, size: u64, lane: usize) -> Result<usize> {
        let mut index = VIEW_CACHE_SIZE;
        let found = if PRIVATE_WINDOWS.contains(&address) {
            self.find_stack_views(address, size, lane)
        } else if SHARED_WINDOW.contains(&address) {
            self.find_shared_view(address, size)
                .map(LaneViews::from_uniform_view)
        } else {
            index = self.split.pc as usize % VIEW_CACHE_SIZE;
            self.find_global_view(address, size)
                .map(LaneViews::from_uniform_view)
        };
        self.context.views[index] =
            found.map_err(|error| self.attach_location(error, Some(lane)))?;
        Ok(index)
    }

    fn find_stack_views(&mut self, address: u64, size: u64, lane: usize) -> Result<LaneViews> {
        let offset = address.wrapping_sub(self.get_stack_base(lane));
        if offset >> PRIVATE_WINDOW_BITS != 0 {
            let owner = ((address - PRIVATE_WINDOWS.start) >> PRIVATE_WINDOW_BITS) % 1024;
            let summary = format!(
                "{address:#x} is in the stack of thread {owner}, which is private to that thread"
            );
            return Err(SimulationError::new(ErrorKind::Bounds, summary));
        }
        let start = offset as u32;
        let end = (offset + size) as u32;
        let top = self.warp.stack_tops[lane];
        if start >= top {
            let summary =
                format!("{address:#x} is above the top of the stack: has its function returned?");
            return Err(SimulationError::new(ErrorKind::UseAfterFree, summary));
        }
        let contains_range = |variable: &Range<u32>| end <= variable.end && variable.end <= top;
        let Some(variable) = self.find_stack_variable(start, top).filter(contains_range) else {
            let summary =
                format!("{size} bytes at {address:#x} are outside the variables on the stack");
            return Err(SimulationError::new(ErrorKind::Bounds, summary));
        };
        let first_stack = self.get_stack_base(0);
        let candidates = self.warp.stacks.get_views(first_stack, variable);
        Ok(match self.warp.has_divergent_stack_tops {
            true => LaneViews::from_uniform_view(candidates.get_lane_view(lane)),
            false => candidates,
        })
    }

    /// Returns the variable that starts at or before `offset`. A frame's dynamic allocations count
    /// as one variable.
    fn find_stack_variable(&self, offset: u32, top: u32) -> Option<Range<u32>> {
        if !self.context.config.check {
            return Some(0..top);
        }
        let (frame, _) = self
            .warp
            .iterate_call_stack(&self.split)
            .find(|(frame, _)| frame.base <= offset)?;
        let (function, offset) = (&self.program.functions[frame.function], offset - frame.base);
        if offset >= function.frame_size {
            return Some(frame.base + function.frame_size..top);
        }
        let variable = function.variables[..function
            .variables
            .partition_point(|variable| variable.start <= offset)]
            .last()?;
        Some(frame.base + variable.start..frame.base + variable.end)
    }

    fn find_shared_variable(&self, offset: u64) -> Option<&(String, Range<u64>)> {
        let candidates = &self.program.shared;
        candidates[..candidates.partition_point(|(_, variable)| variable.start <= offset)].last()
    }

    fn find_shared_view(&mut self, address: u64, size: u64) -> Result<MemoryView> {
        let offset = address - SHARED_WINDOW.start;
        let variable = self
            .find_shared_variable(offset)
            .map(|(_, variable)| variable);
        let objects = [
            Some(&self.team.static_lds),
            Some(&self.team.dynamic),
            variable,
        ];
        let contains_range =
            |object: &&Range<u64>| object.start <= offset && offset + size <= object.end;
        let found = objects.into_iter().flatten().find(contains_range).cloned();
        match found {
            Some(object) => Ok(self.team.shared.get_view(object)),
            None => Err(SimulationError::new(
                ErrorKind::Bounds,
                format!(
                    "{size} bytes at {} are out of bounds",
                    self.describe_address(address)
                ),
            )),
        }
    }

    fn find_global_view(&mut self, address: u64, size: u64) -> Result<MemoryView> {
        let (context, memory) = (&mut *self.context, &self.global_state.memory);
        if context.generation != memory.generation {
            context.generation = memory.generation;
            context.views.fill(LaneViews::EMPTY);
        }
        memory.locate_access(address, size, Some(context.kernel.device))
    }

    pub fn describe_address(&self, address: u64) -> String {
        if !SHARED_WINDOW.contains(&address) {
            return self
                .global_state
                .memory
                .describe_address(address)
                .unwrap_or_else(|| format!("{address:#x}"));
        }
        let (offset, dynamic) = (address - SHARED_WINDOW.start, &self.team.dynamic);
        match self.find_shared_variable(offset) {
            _ if offset >= dynamic.start => {
                format!(
                    "byte {} of the {} of dynamic shared memory",
                    offset - dynamic.start,
                    dynamic.end - dynamic.start
                )
            }
            Some((name, variable)) => {
                format!(
                    "byte {} of the {} of shared `{name}`",
                    offset - variable.start,
                    variable.end - variable.start
                )
            }
            None => format!("byte {offset} of shared memory"),
        }
    }
}
