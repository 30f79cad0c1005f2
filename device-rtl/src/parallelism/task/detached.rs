//! `detach`: a task is not complete until its event is fulfilled, and those that depend on it wait.
//!
//! Once a team has detached a task, it lists its incomplete tasks in order of creation. A task that
//! conflicts with an earlier sibling on the list is deferred, and runs in the thread that finds it
//! ready: the one that fulfills the event, or its creator in a `taskwait`.

use core::cell::Cell;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Acquire, Release};

use super::{Options, TaskRef, WORD_BYTES};
use crate::allocator::heap;
use crate::arch::atomic::{AtomicU32, Scope, spin_until};
use crate::arch::warp::Lanes;
use crate::arch::{Backend, Target, out_of_line};
use crate::icv;
use crate::mapping;
use crate::mapping::shared::{Shared, SingleInitShared};
use crate::mapping::state::{self, Features, ThreadContext};
use crate::rpc::report;
use crate::shared;
use crate::synchronization::lock::TicketLock;

/// One item of a `depend` clause.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Dependence {
    address: usize,
    bytes: usize,
    kind: u8,
}
static_assertions::assert_eq_size!(Dependence, [u8; 24]);

impl Dependence {
    const IN: u8 = 1;
    const IN_OUT_SET: u8 = 8;
    const ALL_MEMORY: u8 = 0x80;

    fn conflicts_with(&self, other: &Self) -> bool {
        let may_overlap =
            self.kind == other.kind && matches!(self.kind, Self::IN | Self::IN_OUT_SET);
        (self.kind | other.kind) & Self::ALL_MEMORY != 0
            || self.address == other.address && !may_overlap
    }
}

/// An incomplete task. A detached one's event handle is its address. The team's lock guards it.
pub struct IncompleteTask {
    next: Cell<Option<&'static Self>>,
    /// The creating task: its thread, and its depth among that thread's tasks.
    creator: (u32, u8),
    stage: Cell<Stage>,
    /// A copy on the heap, unless empty.
    dependences: Cell<&'static [Dependence]>,
    /// The task groups that its creator has opened since, and that do not wait for it.
    later_groups: Cell<u32>,
    /// Non-zero until the event is fulfilled, which any thread on the device may do.
    awaits_event: AtomicU32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Unsubmitted(TaskRef),
    Deferred(TaskRef),
    Running,
    Finished,
}

shared! {
    static ANY_DETACHED: SingleInitShared<bool>;
    /// One thread clears these on entry.
    static LOCK: Shared<TicketLock>;
    static FIRST: Shared<Cell<Option<&'static IncompleteTask>>>;
}

#[inline(always)]
pub(super) fn initialize() {
    if !state::may_use(Features::DETACHED_TASKS) {
        return;
    }
    ANY_DETACHED.initialize(false);
    if mapping::get_thread_id() == 0 {
        // SAFETY: the kernel's first barrier is still to come.
        unsafe { LOCK.as_ptr().write(TicketLock::default()) };
        FIRST.as_ref().set(None);
    }
}

/// Whether the team has detached a task. In a kernel that never does, this module is dead code.
#[inline(always)]
pub fn has_detached_tasks() -> bool {
    state::may_use(Features::DETACHED_TASKS) && ANY_DETACHED.get()
}

fn get_creator_id() -> (u32, u8) {
    (mapping::get_thread_id(), icv::get_task_flags().get_depth())
}

fn with_list_locked<R: Default>(mut operation: impl FnMut() -> R) -> R {
    let mut result = R::default();
    Lanes::active().serialize_lanes(|| {
        LOCK.as_ref().acquire(Scope::Team);
        result = operation();
        LOCK.as_ref().release(Scope::Team);
    });
    result
}

fn iterate_tasks() -> impl Iterator<Item = &'static IncompleteTask> {
    core::iter::successors(FIRST.as_ref().get(), |task| task.next.get())
}

/// Whether one of `earlier` is a task of `creator` that conflicts with `dependences`.
fn must_wait(
    mut earlier: impl Iterator<Item = &'static IncompleteTask>,
    creator: (u32, u8),
    dependences: &[Dependence],
) -> bool {
    let conflicts = |earlier_item: &Dependence| {
        dependences
            .iter()
            .any(|item| item.conflicts_with(earlier_item))
    };
    earlier.any(|task| task.creator == creator && task.dependences.get().iter().any(conflicts))
}

impl IncompleteTask {
    fn append(task: TaskRef, awaits_event: bool) -> &'static Self {
        out_of_line!();
        let memory = heap::allocate_or_abort(size_of::<Self>()).cast::<Self>();
        let node = Self {
            next: Cell::new(None),
            creator: get_creator_id(),
            stage: Cell::new(Stage::Unsubmitted(task)),
            dependences: Cell::new(&[]),
            later_groups: Cell::new(0),
            awaits_event: AtomicU32::new(awaits_event.into()),
        };
        // SAFETY: the block is newly allocated, and stays until `remove_completed` takes it off the list.
        let node = unsafe {
            memory.write(node);
            memory.as_ref()
        };
        with_list_locked(|| {
            iterate_tasks()
                .last()
                .map_or(FIRST.as_ref(), |last| &last.next)
                .set(Some(node))
        });
        node
    }

    fn find(task: TaskRef) -> Option<&'static Self> {
        out_of_line!();
        with_list_locked(|| {
            iterate_tasks().find(|node| node.stage.get() == Stage::Unsubmitted(task))
        })
    }

    fn is_ready(&'static self) -> bool {
        out_of_line!();
        let earlier = iterate_tasks().take_while(|&task| !core::ptr::eq(task, self));
        !must_wait(earlier, self.creator, self.dependences.get())
    }

    fn store_dependences(&self, dependences: &[Dependence], stage: Stage) {
        out_of_line!();
        let stored = if dependences.is_empty() {
            &[][..]
        } else {
            let copy = heap::allocate_or_abort(size_of_val(dependences)).cast::<Dependence>();
            // SAFETY: the block is newly allocated and large enough, and is freed with this task.
            unsafe {
                dependences
                    .as_ptr()
                    .copy_to_nonoverlapping(copy.as_ptr(), dependences.len());
                core::slice::from_raw_parts(copy.as_ptr(), dependences.len())
            }
        };
        with_list_locked(|| {
            self.dependences.set(stored);
            self.stage.set(stage);
        });
    }
}

/// The caller holds the lock.
fn remove_completed() {
    out_of_line!();
    let mut link = FIRST.as_ref();
    while let Some(task) = link.get() {
        if task.stage.get() != Stage::Finished
            || task.awaits_event.load(Acquire, Scope::Device) != 0
        {
            link = &task.next;
            continue;
        }
        link.set(task.next.get());
        let dependences = task.dependences.get();
        // SAFETY: both came from the heap, and nothing leads to them any more.
        unsafe {
            if !dependences.is_empty() {
                heap::release(NonNull::from(dependences).cast());
            }
            heap::release(NonNull::from(task).cast());
        }
    }
}

/// Whether the task holds the address of something on its creator's private stack.
fn is_bound_to_creator(task: TaskRef) -> bool {
    let words = task.as_ptr().cast::<*const u8>();
    // SAFETY: the task is live, and its shared variables' addresses run from `shareds` to its end.
    unsafe {
        let first = ((*task.as_ptr()).shareds.addr() - words.addr()) / WORD_BYTES;
        (first..task.get_info().bytes / WORD_BYTES)
            .any(|index| Target::is_private(words.add(index).read()))
    }
}

/// Runs every deferred task that is ready. Returns whether a ready task remains that only its
/// creator can run.
fn run_ready_tasks(context: ThreadContext) -> bool {
    out_of_line!();
    loop {
        let (claimed, has_remaining) = with_list_locked(|| {
            remove_completed();
            let mut has_remaining = false;
            for node in iterate_tasks() {
                if let Stage::Deferred(task) = node.stage.get()
                    && node.is_ready()
                {
                    if node.creator.0 == mapping::get_thread_id() || !is_bound_to_creator(task) {
                        node.stage.set(Stage::Running);
                        return (Some((node, task)), false);
                    }
                    has_remaining = true;
                }
            }
            (None, has_remaining)
        });
        let Some((node, task)) = claimed else {
            return has_remaining;
        };
        run(task, context, node.creator.1);
        with_list_locked(|| node.stage.set(Stage::Finished));
    }
}

fn run(task: TaskRef, context: ThreadContext, depth: u8) {
    out_of_line!();
    task.run(task.get_info(), context, depth);
}

/// Polls for about half a minute. In lock step, the lane that would end the wait may never run.
fn wait_or_abort(mut is_done: impl FnMut() -> bool) {
    let mut poll_count = 0_u32;
    spin_until(|| {
        poll_count += 1;
        if poll_count == 1 << 24 {
            report::abort(c"a detached task's event is not fulfilled, or its dependent task is not waited for: call omp_fulfill_event in the creating thread, before it waits");
        }
        is_done()
    });
}

/// Makes the task's event, before it is submitted.
pub fn detach(task: TaskRef) -> *const IncompleteTask {
    out_of_line!();
    ANY_DETACHED.set_out_of_line(true);
    task.set_option(Options::DETACHED, true);
    IncompleteTask::append(task, true)
}

pub(super) fn submit(context: ThreadContext, task: TaskRef, dependences: &[Dependence]) {
    out_of_line!();
    let node = IncompleteTask::find(task);
    let is_deferred = !dependences.is_empty()
        && with_list_locked(|| must_wait(iterate_tasks(), get_creator_id(), dependences));
    if is_deferred {
        node.unwrap_or_else(|| IncompleteTask::append(task, false))
            .store_dependences(dependences, Stage::Deferred(task));
    } else {
        if let Some(node) = node {
            node.store_dependences(dependences, Stage::Running);
        }
        run(task, context, get_creator_id().1);
        if let Some(node) = node {
            with_list_locked(|| node.stage.set(Stage::Finished));
        }
    }
    run_ready_tasks(context);
}

/// Records that an undeferred task has run. The runtime does not receive its dependences, so a
/// detached one gets a dependence on all memory.
pub(super) fn record_undeferred(task: TaskRef) {
    out_of_line!();
    if let Some(node) = IncompleteTask::find(task) {
        node.store_dependences(
            &[Dependence {
                address: 0,
                bytes: 0,
                kind: Dependence::ALL_MEMORY,
            }],
            Stage::Finished,
        );
    }
}

/// # Safety
/// `event` came from [`detach`], and has not been fulfilled.
pub unsafe fn fulfill_event(context: ThreadContext, event: *const IncompleteTask) {
    out_of_line!();
    // SAFETY: a task stays listed until this store.
    unsafe { (*event).awaits_event.store(0, Release, Scope::Device) };
    wait_or_abort(|| !run_ready_tasks(context));
}

/// Waits until `is_awaited` is false for each incomplete task of the caller and its descendants.
fn wait_for_descendants(
    context: ThreadContext,
    is_awaited: impl Fn(&'static IncompleteTask) -> bool,
) {
    let (thread, depth) = get_creator_id();
    let is_descendant =
        |task: &&IncompleteTask| task.creator.0 == thread && task.creator.1 >= depth;
    wait_or_abort(|| {
        run_ready_tasks(context);
        !with_list_locked(|| iterate_tasks().filter(is_descendant).any(&is_awaited))
    });
}

pub fn wait_for_children(context: ThreadContext) {
    out_of_line!();
    let creator = get_creator_id();
    wait_for_descendants(context, |task| task.creator == creator);
}

pub fn wait_for_dependences(context: ThreadContext, dependences: &[Dependence]) {
    out_of_line!();
    let creator = get_creator_id();
    wait_for_descendants(context, |task| {
        must_wait(core::iter::once(task), creator, dependences)
    });
}

pub fn begin_group() {
    out_of_line!();
    adjust_group_counts(1);
}

pub fn end_group(context: ThreadContext) {
    out_of_line!();
    wait_for_descendants(context, |task| task.later_groups.get() == 0);
    adjust_group_counts(-1);
}

fn adjust_group_counts(change: i32) {
    with_list_locked(|| {
        for task in iterate_tasks().filter(|task| task.creator.0 == mapping::get_thread_id()) {
            task.later_groups
                .set(task.later_groups.get().saturating_add_signed(change));
        }
    });
}
