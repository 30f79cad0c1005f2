//! Atomic operations and fences.

use std::sync::atomic::{self, Ordering::SeqCst};

use super::{
    access::{AccessCache, LaneAccess},
    count::{AccessClass, AtomicEffect},
    interpreter::{Interpreter, NextAction},
    undefined_bits,
    warp::Poll,
};
use crate::{
    check::AccessKind,
    error::Result,
    lanes::MAX_LANES,
    memory::{MemoryKind, Word},
    program::{Atomic, AtomicOperation, MemoryOrder, Scope},
};

impl Interpreter<'_, '_> {
    pub fn execute_fence(&mut self, order: MemoryOrder, scope: Scope) {
        // Other workers, and the host, may be running.
        atomic::fence(SeqCst);
        self.count_fence(scope);
        self.synchronize_wave(scope);
        if let Some(team) = &mut self.team.order {
            team.record_fence(self.warp.index, self.split.lanes, order, scope);
        }
    }

    /// A wave's accesses execute in order, so wave scope needs no instruction and orders all its
    /// lanes.
    fn synchronize_wave(&mut self, scope: Scope) {
        if let Some(team) = self.team.order.as_mut().filter(|_| scope == Scope::Warp) {
            team.synchronize_warp(self.warp.index, self.warp.live, self.warp.live);
        }
    }

    #[inline(never)]
    pub fn execute_atomic(&mut self, atomic: &Atomic) -> Result<NextAction> {
        let Atomic {
            operation,
            access,
            order,
            scope,
            ..
        } = *atomic;
        self.require_defined(access.address, "the address of an atomic operation")?;
        let first = if self.context.is_schedule_random() {
            self.context.random.usize(..MAX_LANES)
        } else {
            0
        };
        self.compute_addresses(&access)?;
        let size = access.size();
        if !matches!(
            operation,
            AtomicOperation::Load { .. } | AtomicOperation::Store
        ) {
            self.require_aligned(size)?;
        }
        if order != MemoryOrder::RELAXED {
            self.synchronize_wave(scope);
        }
        let (mut cache, mut poll, mut has_changed) = (AccessCache::EMPTY, None, false);
        let mut effects = Vec::new();
        for lane in self.split.lanes.iter_rotated(first) {
            let lane_access =
                self.resolve_lane_access(self.context.addresses[lane], size, lane, &mut cache)?;
            let LaneAccess { view, address, .. } = lane_access;
            let (old, new) = self.apply_atomic(atomic, lane_access)?;
            self.set_word(atomic.to, lane, old);
            self.record_address(lane_access);
            if view.memory_kind == MemoryKind::Private {
                continue;
            }
            let changes = new.is_some_and(|new| new != old.value || old.undefined_bits != 0);
            has_changed |= changes;
            if lane == self.split.lanes.first() {
                poll = Some(Poll {
                    pc: self.split.pc,
                    address,
                    value: old.value,
                    is_in_host: view.memory_kind == MemoryKind::Host,
                });
            }
            self.record_atomic_ordering(atomic, lane_access, new.is_some(), changes, &mut cache)?;
            if self.warp.counters.is_some() {
                effects.push(AtomicEffect {
                    address,
                    old: old.value,
                    new: new.filter(|_| changes),
                });
            }
        }
        self.count_access(match operation {
            AtomicOperation::Load { can_poll: false } => AccessClass::Load {
                starts_round_trip: true,
                is_constant: false,
            },
            AtomicOperation::Load { .. } => AccessClass::AtomicLoad,
            AtomicOperation::Store => AccessClass::Store,
            _ => AccessClass::Update,
        });
        if order != MemoryOrder::RELAXED {
            self.count_fence(scope);
        }

        let can_poll = !matches!(
            operation,
            AtomicOperation::Store | AtomicOperation::Load { can_poll: false }
        );
        let is_waiting = match poll.filter(|_| can_poll && !has_changed) {
            Some(poll) => {
                self.warp
                    .record_poll(poll, self.global_state.progress, self.context.is_lockstep)
            }
            None => false,
        };
        if has_changed {
            self.record_progress();
        }
        self.count_atomic(operation, &effects);
        Ok(if is_waiting {
            NextAction::Yield
        } else {
            NextAction::Continue
        })
    }

    /// Returns the old value, and the new value if one was written.
    #[inline(always)]
    fn apply_atomic(
        &mut self,
        atomic: &Atomic,
        lane_access: LaneAccess,
    ) -> Result<(Word, Option<u64>)> {
        let LaneAccess {
            view,
            address,
            size,
            lane,
        } = lane_access;
        let before = lane_access.read_without_race_check();
        // Only another host thread can write between the read and the write.
        let is_contended = match view.memory_kind {
            MemoryKind::Host => true,
            MemoryKind::Global => self.context.config.is_parallel(),
            _ => false,
        } && size.is_power_of_two()
            && address.is_multiple_of(size);
        let (expected, alu_op) = match atomic.operation {
            AtomicOperation::Load { .. } if is_contended => {
                let value = view.update_atomically(address, size, |_| None);
                return Ok((Word::from_value(value), None));
            }
            AtomicOperation::Load { .. } => return Ok((before, None)),
            AtomicOperation::Store => (None, None),
            AtomicOperation::Update { alu_op, .. } => (None, Some(alu_op)),
            AtomicOperation::CompareExchange { expected, .. } => {
                (Some(self.get_value(expected, lane)), None)
            }
        };
        self.require_writable(lane_access)?;
        let (bits, operand) = (atomic.access.bits.into(), self.get_word(atomic.value, lane));
        let change = |old: u64| match alu_op {
            Some(alu_op) => Some(alu_op.evaluate([old, operand.value, 0, 0], bits)),
            None => expected
                .is_none_or(|expected| expected == old)
                .then_some(operand.value),
        };
        let old = Word {
            value: if is_contended {
                view.update_atomically(address, size, change)
            } else {
                before.value
            },
            ..before
        };
        let new = change(old.value);
        if let Some(value) = new.filter(|_| !is_contended) {
            let inputs = [old, operand, Word::default(), Word::default()];
            let undefined_bits = alu_op.map_or(operand.undefined_bits, |alu_op| {
                undefined_bits::propagate_shadow(alu_op, inputs, bits, bits)
            });
            view.write(
                address,
                size,
                Word {
                    value,
                    undefined_bits,
                },
            );
        }
        Ok((old, new))
    }

    #[inline(always)]
    fn record_atomic_ordering(
        &mut self,
        atomic: &Atomic,
        lane_access: LaneAccess,
        writes: bool,
        changes: bool,
        cache: &mut AccessCache,
    ) -> Result {
        let Atomic {
            operation,
            order,
            scope,
            ..
        } = *atomic;
        let (thread, address) = (self.get_thread_index(lane_access.lane), lane_access.address);
        let is_store = matches!(operation, AtomicOperation::Store);
        let is_global = lane_access.view.memory_kind != MemoryKind::Shared;
        let (Some(team), Some(history)) = (&mut self.team.order, &mut self.global_state.history)
        else {
            return Ok(());
        };
        if !is_store {
            let acquires = match operation {
                AtomicOperation::CompareExchange {
                    acquires_on_failure,
                    ..
                } if !writes => acquires_on_failure,
                _ => order.acquire,
            };
            team.record_atomic_read(
                thread,
                address,
                acquires,
                scope,
                is_global.then_some(&history.release_clocks),
            );
        }
        let mut access_kind = AccessKind::ATOMIC;
        access_kind.set(AccessKind::TEAM_SCOPE, scope < Scope::Device);
        access_kind.set(AccessKind::WRITE, changes);
        access_kind.set(AccessKind::SAME_VALUE, is_store && !changes);
        self.check_race(lane_access, access_kind, cache)?;
        if writes
            && let (Some(team), Some(history)) =
                (&mut self.team.order, &mut self.global_state.history)
        {
            team.record_atomic_write(
                thread,
                address,
                (order.release, scope),
                is_store,
                is_global.then_some(&mut history.release_clocks),
            );
        }
        Ok(())
    }
}
