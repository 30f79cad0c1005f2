//! Explicit tasks. Each runs immediately in the thread that creates it, which satisfies every
//! dependence and every wait. Only `detach` can defer a task: see [`detached`].

pub mod detached;
pub mod taskloop;

use core::ffi::c_void;
use core::mem::offset_of;
use core::ptr::NonNull;

use bitflags::bitflags;

use crate::allocator::heap;
use crate::allocator::stack;
use crate::arch::annotations;
use crate::arch::environment::WHOLE_PROGRAM;
use crate::icv::{self, TaskFlags, TaskState};
use crate::mapping::state::ThreadContext;
use crate::rpc::debug;
use crate::rpc::report;

pub type TaskEntry = unsafe extern "C" fn(gtid: ThreadContext, task: *mut Task) -> i32;

/// The head of a task, as the compiler lays it out. Its private and shared variables follow.
#[repr(C)]
pub struct Task {
    shareds: *mut c_void,
    entry: TaskEntry,
    part: i32,
    /// This lies in the compiler's padding: [`Options`] in the low byte, the size in words above.
    record: u32,
    destructors: Option<TaskEntry>,
    /// The priority, which is ignored. While an undeferred task runs, its parent's state.
    parent_state: *mut TaskState,
}
static_assertions::assert_eq_size!(Task, [u8; 40]);
static_assertions::const_assert_eq!(offset_of!(Task, destructors), 24);

bitflags! {
    #[derive(Clone, Copy)]
    pub struct Options: u32 {
        const TIED = 1;
        const FINAL = 2;
        const HAS_DESTRUCTORS = 8;
        /// The rest are the runtime's. An untied task submits itself to go on to its next part.
        const RUNNING = 16;
        const DETACHED = 64;
        const RESUBMITTED = 128;
    }
}

const WORD_BYTES: usize = size_of::<usize>();

#[inline(always)]
pub fn initialize() {
    detached::initialize();
}

/// A task's allocation parameters. They are constants for the optimizer if read before the task
/// runs.
#[derive(Clone, Copy)]
struct TaskInfo {
    entry: TaskEntry,
    options: Options,
    bytes: usize,
}

#[inline(always)]
fn allocate_storage(bytes: usize) -> NonNull<u8> {
    #[inline(always)]
    fn allocate(bytes: usize) -> NonNull<u8> {
        // A task that may be deferred outlives those allocated after it.
        if detached::has_detached_tasks() {
            heap::allocate_or_abort(bytes)
        } else {
            stack::push(bytes)
        }
    }
    fn allocate_removable(bytes: usize) -> NonNull<u8> {
        annotations::allocates();
        allocate(bytes)
    }
    // Only without LTO is a task's entry inlined, so that its allocation can be eliminated.
    if WHOLE_PROGRAM.get() {
        allocate(bytes)
    } else {
        allocate_removable(bytes)
    }
}

/// A task that has been allocated and not yet freed, and that only the calling thread is using.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct TaskRef(NonNull<Task>);

impl TaskRef {
    /// The compiler fills in the variables, and then submits the task.
    #[inline(always)]
    pub fn allocate(
        options: Options,
        task_bytes: usize,
        shared_bytes: usize,
        entry: TaskEntry,
    ) -> Self {
        let task_bytes = task_bytes.next_multiple_of(WORD_BYTES);
        let words = (task_bytes + shared_bytes).div_ceil(WORD_BYTES);
        if words >= 1 << 24 {
            report::abort(c"a task's private variables take 128 MiB or more: share them instead");
        }
        let options = options & (Options::TIED | Options::FINAL | Options::HAS_DESTRUCTORS);
        let memory = allocate_storage(words * WORD_BYTES);
        let task = memory.cast::<Task>().as_ptr();
        // SAFETY: the block is newly allocated, and has capacity for the head and both sets of variables.
        unsafe {
            (*task).shareds = memory.add(task_bytes).as_ptr().cast();
            (*task).entry = entry;
            (*task).part = 0;
            (*task).record = (words as u32) << 8 | options.bits();
        }
        Self(memory.cast())
    }

    #[inline(always)]
    pub fn as_ptr(self) -> *mut Task {
        self.0.as_ptr()
    }

    #[inline(always)]
    fn get_record(self) -> u32 {
        // SAFETY: the task is live.
        unsafe { (*self.as_ptr()).record }
    }

    #[inline(always)]
    fn get_info(self) -> TaskInfo {
        TaskInfo {
            // SAFETY: the task is live.
            entry: unsafe { (*self.as_ptr()).entry },
            options: Options::from_bits_truncate(self.get_record()),
            bytes: (self.get_record() >> 8) as usize * WORD_BYTES,
        }
    }

    #[inline(always)]
    fn has_option(self, option: Options) -> bool {
        self.get_info().options.contains(option)
    }

    #[inline(always)]
    fn set_option(self, option: Options, is_on: bool) {
        let mut record = Options::from_bits_retain(self.get_record());
        record.set(option, is_on);
        // SAFETY: the task is live, and is this thread's.
        unsafe { (*self.as_ptr()).record = record.bits() };
    }

    /// Runs the task and frees it, unless it has to wait for `dependences`.
    #[inline(always)]
    pub fn submit(self, context: ThreadContext, dependences: &[detached::Dependence]) {
        if self.has_option(Options::RUNNING) {
            self.set_option(Options::RESUBMITTED, true);
        } else if detached::has_detached_tasks()
            && (self.has_option(Options::DETACHED) || !dependences.is_empty())
        {
            detached::submit(context, self, dependences);
        } else {
            self.run(self.get_info(), context, icv::get_task_flags().get_depth());
        }
    }

    /// Runs the task, which was created at `depth`, and frees it.
    #[inline(always)]
    fn run(self, info: TaskInfo, context: ThreadContext, depth: u8) {
        self.run_and_keep(info, context, depth);
        self.free(info);
    }

    #[inline(always)]
    fn run_and_keep(self, info: TaskInfo, context: ThreadContext, depth: u8) {
        let parent = self.begin(info, depth);
        self.finish(info, context, true, parent);
    }

    /// Makes this the thread's current task, and returns the state of the one that was.
    #[inline(always)]
    fn begin(self, TaskInfo { options, .. }: TaskInfo, depth: u8) -> TaskState {
        debug::trace(c"a task starts");
        let parent = TaskState::capture();
        icv::set_task_flags(
            parent
                .flags
                .for_child(depth, options.contains(Options::FINAL)),
        );
        if !options.contains(Options::TIED) {
            self.set_option(Options::RUNNING, true);
        }
        parent
    }

    /// Runs the parts that are left, and then the destructors.
    #[inline(always)]
    fn finish(self, info: TaskInfo, context: ThreadContext, mut has_part: bool, parent: TaskState) {
        annotations::inline_callbacks();
        while has_part {
            // SAFETY: the task is live, and the entry is the compiler's for it.
            unsafe { (info.entry)(context, self.as_ptr()) };
            has_part =
                !info.options.contains(Options::TIED) && self.has_option(Options::RESUBMITTED);
            if has_part {
                self.set_option(Options::RESUBMITTED, false);
            }
        }
        self.destroy(info, context);
        parent.install();
    }

    #[inline(always)]
    fn destroy(self, info: TaskInfo, context: ThreadContext) {
        // SAFETY: the compiler set the destructors if it said so.
        unsafe {
            if info.options.contains(Options::HAS_DESTRUCTORS)
                && let Some(destructors) = (*self.as_ptr()).destructors
            {
                destructors(context, self.as_ptr());
            }
        }
    }

    #[inline(always)]
    fn free(self, info: TaskInfo) {
        // SAFETY: the task is not used again. `pop` also frees a block that came from the heap.
        unsafe {
            if WHOLE_PROGRAM.get() {
                stack::pop(self.0.cast(), info.bytes);
            } else {
                stack::pop_globalized(self.0.cast(), info.bytes);
            }
        }
    }

    /// With `if(0)`, the generated code calls the task's entry itself, between this and
    /// [`Self::end_undeferred`]. The task stores the parent's state: only its flags, tagged by the
    /// low bit, or else a pointer to the whole state.
    #[inline(always)]
    pub fn begin_undeferred(self) {
        let parent = self.begin(self.get_info(), icv::get_task_flags().get_depth());
        // SAFETY: the task is live, and a pushed block has capacity for the state.
        unsafe {
            (*self.as_ptr()).parent_state = if parent.has_defaults() {
                core::ptr::without_provenance_mut(usize::from(parent.flags.bits()) << 1 | 1)
            } else {
                let saved = stack::push(size_of::<TaskState>()).cast::<TaskState>();
                saved.write(parent);
                saved.as_ptr()
            };
        }
    }

    #[inline(always)]
    pub fn end_undeferred(self, context: ThreadContext) {
        // SAFETY: `begin_undeferred` stored the tagged flags, or a block that holds the state.
        let parent = unsafe {
            let saved = (*self.as_ptr()).parent_state;
            if saved.addr() & 1 == 1 {
                TaskState::with_defaults(TaskFlags::from_bits_retain((saved.addr() >> 1) as u8))
            } else {
                let parent = saved.read();
                stack::pop(NonNull::new_unchecked(saved).cast(), size_of::<TaskState>());
                parent
            }
        };
        let has_part = self.has_option(Options::RESUBMITTED);
        self.set_option(Options::RESUBMITTED, false);
        if detached::has_detached_tasks() && self.has_option(Options::DETACHED) {
            detached::record_undeferred(self);
        }
        let info = self.get_info();
        self.finish(info, context, has_part, parent);
        self.free(info);
    }
}
