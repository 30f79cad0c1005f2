//! Keeps maps atomic although some bypass libomptarget's table.
//!
//! While a launch has a variable in a result slot, another construct would find it absent and copy
//! its old value. So each construct claims its host ranges, and waits for such a launch to end.
//!
//! libomptarget also releases a launch's references before its kernel has ended. If two launches
//! share a temporary, the last to release it could copy it back while the other's kernel still writes
//! it. So the later launch keeps a reference until both have ended. The end of a data construct could
//! do the same, so it waits for the launches that write what it may copy back, and later launches
//! treat its ranges as an earlier launch's temporaries.

use std::ops::Range;

use parking_lot::{Condvar, Mutex};

use crate::omptarget::{MapEntry, overlaps};

#[derive(Default)]
pub struct Claims {
    state: Mutex<State>,
    released: Condvar,
}

#[derive(Default)]
struct State {
    next_owner: u64,
    /// Each range with its owner.
    shared: Vec<(Range<usize>, u64)>,
    exclusive: Vec<(Range<usize>, u64)>,
    /// The ranges that constructs may copy back and unmap, in the order of the constructs.
    temporaries: Vec<(Range<usize>, u64)>,
    /// The ranges that launches map `from`, and for which they hold no reference of their own.
    outputs: Vec<(Range<usize>, u64)>,
}

pub struct Claim<'a> {
    claims: &'a Claims,
    owner: u64,
}

impl Claims {
    /// Waits until no launch has one of the entries' ranges to itself.
    pub fn acquire(&self, entries: &[MapEntry]) -> Claim<'_> {
        let ranges = entries
            .iter()
            .filter(|it| it.is_mapped())
            .map(|it| match it.mapper {
                0 => it.get_range(),
                _ => 0..usize::MAX,
            });
        let mut state = self.state.lock();
        self.released.wait_while(&mut state, |state| {
            (state.exclusive.iter()).any(|(other, _)| ranges.clone().any(|it| overlaps(&it, other)))
        });
        let owner = state.next_owner;
        state.next_owner += 1;
        state.shared.extend(ranges.map(|range| (range, owner)));
        Claim {
            claims: self,
            owner,
        }
    }
}

impl Claim<'_> {
    /// Records a launch's `outputs`. Returns true if an earlier construct may copy one of them back,
    /// in which case the launch must hold references until that has ended.
    pub fn add_outputs(
        &self,
        outputs: impl Iterator<Item = Range<usize>> + Clone,
        is_absent: impl Fn(usize) -> bool,
    ) -> bool {
        let state = &mut *self.claims.state.lock();
        let earlier_count = state.temporaries.len();
        let mut shares_temporary = false;
        for range in outputs.clone() {
            let mut earlier = state.temporaries[..earlier_count].iter();
            let is_shared = earlier.any(|(other, _)| overlaps(other, &range));
            if is_shared || is_absent(range.start) {
                state.temporaries.push((range, self.owner));
            }
            shares_temporary |= is_shared;
        }
        if !shares_temporary {
            (state.outputs).extend(outputs.map(|range| (range, self.owner)));
        }
        shares_temporary
    }

    /// Waits for the launches whose kernels may still write one of a data construct's `outputs`.
    pub fn wait_for_writers(&self, outputs: impl Iterator<Item = Range<usize>> + Clone) {
        let mut state = self.claims.state.lock();
        (state.temporaries).extend(outputs.clone().map(|range| (range, self.owner)));
        self.claims.released.wait_while(&mut state, |state| {
            (state.outputs.iter()).any(|(other, _)| outputs.clone().any(|it| overlaps(&it, other)))
        });
    }

    /// Waits for the earlier constructs that share a temporary with this one.
    pub fn wait_for_earlier_constructs(&self) {
        self.claims
            .released
            .wait_while(&mut self.claims.state.lock(), |state| {
                let earlier = state.temporaries.iter().take_while(|it| it.1 != self.owner);
                let mut own = state.temporaries.iter().filter(|it| it.1 == self.owner);
                own.any(|(range, _)| earlier.clone().any(|(other, _)| overlaps(other, range)))
            });
    }

    /// Returns false if another construct has claimed a part of `range`, or if `is_absent` is false.
    pub fn try_make_exclusive(
        &self,
        range: Range<usize>,
        is_absent: impl FnOnce() -> bool,
    ) -> bool {
        let mut state = self.claims.state.lock();
        let is_free = (state.shared.iter())
            .all(|(other, owner)| *owner == self.owner || !overlaps(other, &range))
            && is_absent();
        if is_free {
            state.exclusive.push((range, self.owner));
        }
        is_free
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let mut state = self.claims.state.lock();
        state.shared.retain(|&(_, owner)| owner != self.owner);
        state.exclusive.retain(|&(_, owner)| owner != self.owner);
        state.temporaries.retain(|&(_, owner)| owner != self.owner);
        state.outputs.retain(|&(_, owner)| owner != self.owner);
        self.claims.released.notify_all();
    }
}
