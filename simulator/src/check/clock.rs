//! Persistent vector clocks, whose structural sharing allows one clock per thread of a grid.

use std::sync::Arc;

/// For each agent, the latest logical time that happens before the clock's owner.
///
/// It is a binary trie keyed by agent ID. Related clocks share subtrees, which `join` skips, so its
/// cost is proportional to the differences.
#[derive(Clone, Default)]
pub struct VectorClock(Option<Arc<Node>>);

struct Node {
    /// The agent ID in a leaf. Otherwise, its bits above `span` are common to the subtree.
    prefix: u64,
    /// The number of low bits in which the subtree's agent IDs differ: 0 in a leaf.
    span: u32,
    time: u32,
    children: [VectorClock; 2],
}

impl Node {
    fn covers(&self, agent: u64) -> bool {
        agent >> self.span == self.prefix >> self.span
    }

    fn get_child_index(&self, agent: u64) -> usize {
        (agent >> (self.span - 1) & 1) as usize
    }
}

impl VectorClock {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn ptr_eq(&self, other: &VectorClock) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    /// Clones `other`, skipping the reference count updates if the clocks already share a root.
    #[inline]
    pub fn assign(&mut self, other: &VectorClock) {
        if !self.ptr_eq(other) {
            *self = other.clone();
        }
    }

    /// Returns 0 if `agent` has no entry.
    pub fn get_time(&self, agent: u64) -> u32 {
        let mut clock = self;
        while let Some(node) = clock.0.as_deref().filter(|node| node.covers(agent)) {
            if node.span == 0 {
                return node.time;
            }
            clock = &node.children[node.get_child_index(agent)];
        }
        0
    }

    pub fn with_time(&self, agent: u64, time: u32) -> VectorClock {
        self.compute_join(&VectorClock(Some(Arc::new(Node {
            prefix: agent,
            span: 0,
            time,
            children: Default::default(),
        }))))
    }

    pub fn join(&mut self, other: &VectorClock) {
        if !other.is_empty() && !self.ptr_eq(other) {
            // Prefer the nodes of `other` on ties: more sharing makes the next join cheaper.
            *self = other.compute_join(self);
        }
    }

    fn compute_join(&self, other: &VectorClock) -> VectorClock {
        let (a, b) = match (&self.0, &other.0) {
            (None, _) => return other.clone(),
            (Some(a), Some(b)) if !Arc::ptr_eq(a, b) => (a, b),
            _ => return self.clone(),
        };
        if a.span < b.span {
            return other.compute_join(self);
        }
        let make_branch = |span, children| {
            VectorClock(Some(Arc::new(Node {
                prefix: a.prefix,
                span,
                time: 0,
                children,
            })))
        };
        if !a.covers(b.prefix) {
            let span = (a.prefix ^ b.prefix).ilog2() + 1;
            let children = if a.prefix < b.prefix {
                [self, other]
            } else {
                [other, self]
            };
            return make_branch(span, children.map(VectorClock::clone));
        }
        if a.span == 0 {
            return if a.time >= b.time { self } else { other }.clone();
        }
        let children = [0, 1].map(|child_index| match a.span == b.span {
            true => a.children[child_index].compute_join(&b.children[child_index]),
            false if a.get_child_index(b.prefix) == child_index => {
                a.children[child_index].compute_join(other)
            }
            false => a.children[child_index].clone(),
        });
        let has_same_children = |node: &Node| {
            children[0].ptr_eq(&node.children[0]) && children[1].ptr_eq(&node.children[1])
        };
        match (has_same_children(a), has_same_children(b)) {
            (true, _) => self.clone(),
            (_, true) => other.clone(),
            _ => make_branch(a.span, children),
        }
    }
}

/// Caches the two most recent joins, which the other lanes of a warp usually repeat.
#[derive(Default)]
pub struct JoinCache {
    /// Two clocks, and their join.
    recent: [[VectorClock; 3]; 2],
}

impl JoinCache {
    pub fn join(&mut self, clock: &mut VectorClock, other: &VectorClock) {
        if other.is_empty() || clock.ptr_eq(other) {
            return;
        }
        match self
            .recent
            .iter()
            .find(|[a, b, _]| a.ptr_eq(clock) && b.ptr_eq(other))
        {
            Some([.., compute_join]) => clock.assign(compute_join),
            None => {
                let before = clock.clone();
                clock.join(other);
                self.recent.swap(0, 1);
                self.recent[0] = [before, other.clone(), clock.clone()];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::VectorClock;

    #[test]
    fn join_keeps_maximum_time_per_agent() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut clocks = vec![(VectorClock::default(), BTreeMap::new()); 8];
        for _ in 0..3000 {
            let (other, model) = clocks[random.usize(..8)].clone();
            let agent = random.u64(..40) << (11 * random.u32(..3));
            let time = random.u32(1..1000);
            let (clock, expected) = &mut clocks[random.usize(..8)];
            clock.join(&other.with_time(agent, time));
            for (agent, time) in model.into_iter().chain([(agent, time)]) {
                expected.insert(agent, time.max(expected.get(&agent).copied().unwrap_or(0)));
            }
            assert!(
                expected
                    .iter()
                    .all(|(&agent, &time)| clock.get_time(agent) == time)
            );
            assert_eq!(clock.get_time(41), 0);
        }
    }
}
