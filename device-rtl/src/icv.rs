//! The internal control variables that each task has its own copy of.
//!
//! A thread holds those of its current task. Whoever starts a task or a region saves them on the
//! call stack, so they nest to any depth. Until a task changes one, it takes no memory.

use core::ptr::null_mut;

use bitflags::bitflags;

use crate::arch::MAX_THREADS;
use crate::arch::environment::ASSUME_NO_THREAD_STATE;
use crate::mapping;
use crate::mapping::shared::{PerThread, Shared, SingleInitShared};
use crate::mapping::state::{self, Features, RegionState};
use crate::rpc::report;
use crate::shared;

shared! {
    /// Each thread sets its own on entry, and around each task and region.
    static TASK: PerThread<TaskFlags>;
    static SETTINGS_TABLE: Shared<[Settings; MAX_THREADS]>;
    static SETTINGS_IN_USE: SingleInitShared<*mut Settings>;
    static ALLOCATOR_TABLE: Shared<[usize; MAX_THREADS]>;
    static ALLOCATOR_IN_USE: SingleInitShared<*mut usize>;
}

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct TaskFlags: u8 {
        /// The saturating nesting depth of explicit tasks, including this one.
        const DEPTH = 0xF;
        const FINAL = 1 << 4;
        const IN_DOACROSS_LOOP = 1 << 5;
        const OWN_SETTINGS = 1 << 6;
        const OWN_ALLOCATOR = 1 << 7;
    }
}

impl TaskFlags {
    const OWN_VALUES: Self = Self::OWN_SETTINGS.union(Self::OWN_ALLOCATOR);

    #[inline(always)]
    pub fn get_depth(self) -> u8 {
        (self & Self::DEPTH).bits()
    }

    #[inline(always)]
    pub fn is_explicit(self) -> bool {
        self.get_depth() > 0
    }

    /// The flags of a task created at `depth`, and run by the thread whose flags these are.
    #[inline(always)]
    pub fn for_child(self, depth: u8, is_final: bool) -> Self {
        let depth = Self::from_bits_retain((depth + 1).min(Self::DEPTH.bits()));
        let inherited = self & (Self::OWN_VALUES | Self::FINAL);
        inherited | depth | if is_final { Self::FINAL } else { Self::empty() }
    }
}

/// The features that change a thread's [`TaskFlags`].
const TASK_FLAG_USERS: Features = Features::TASKS
    .union(Features::DOACROSS)
    .union(Features::ICV_SETTERS);

#[inline(always)]
pub fn get_task_flags() -> TaskFlags {
    if state::may_use(TASK_FLAG_USERS) {
        TASK.get()
    } else {
        TaskFlags::empty()
    }
}

#[inline(always)]
pub fn set_task_flags(flags: TaskFlags) {
    if state::may_use(TASK_FLAG_USERS) {
        TASK.set(flags);
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct Settings {
    /// Zero for a static schedule with one range for each thread.
    pub schedule_chunk: i32,
    /// Zero for as many as there are.
    pub max_threads: u16,
    /// An `omp_sched_t` without its modifier.
    schedule_kind: u8,
    pub flags: SettingFlags,
}

bitflags! {
    #[derive(Clone, Copy)]
    pub struct SettingFlags: u8 {
        const DYNAMIC = 1;
        const NO_ACTIVE_LEVELS = 2;
        const MONOTONIC = 4;
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u32)]
pub enum ScheduleKind {
    /// Static, with one range for each thread.
    Blocked,
    /// Static, with a chunk size.
    RoundRobin,
    Dynamic,
    Guided,
}

// The values of `omp_sched_t`.
const STATIC: u8 = 1;
const DYNAMIC: u8 = 2;
const GUIDED: u8 = 3;
const MONOTONIC: u32 = 1 << 31;

impl Settings {
    /// `schedule(static, 1)` keeps a warp's memory accesses together.
    pub const DEFAULT: Self = Self {
        schedule_chunk: 1,
        max_threads: 0,
        schedule_kind: STATIC,
        flags: SettingFlags::empty(),
    };

    #[inline(always)]
    pub fn set_schedule(&mut self, omp_kind: u32, chunk: i32) {
        self.schedule_kind = omp_kind as u8;
        self.flags
            .set(SettingFlags::MONOTONIC, omp_kind & MONOTONIC != 0);
        self.schedule_chunk = chunk.max((self.schedule_kind != STATIC).into());
    }

    #[inline(always)]
    pub fn get_omp_schedule_kind(self) -> u32 {
        u32::from(self.schedule_kind)
            | if self.flags.contains(SettingFlags::MONOTONIC) {
                MONOTONIC
            } else {
                0
            }
    }

    /// What `schedule(runtime)` means.
    #[inline(always)]
    pub fn get_schedule_kind(self) -> ScheduleKind {
        match self.schedule_kind {
            STATIC if self.schedule_chunk == 0 => ScheduleKind::Blocked,
            DYNAMIC => ScheduleKind::Dynamic,
            GUIDED => ScheduleKind::Guided,
            _ => ScheduleKind::RoundRobin,
        }
    }

    #[inline(always)]
    pub fn get_thread_count(self) -> Option<u32> {
        (self.max_threads != 0).then_some(self.max_threads.into())
    }

    #[inline(always)]
    pub fn allows_active_region(self) -> bool {
        !self.flags.contains(SettingFlags::NO_ACTIVE_LEVELS)
    }
}

/// A variable with a value for each thread's current task. Only a setter names the table; the
/// rest reach it through `in_use`, so a kernel without a setter does not hold it.
struct TaskLocal<T: 'static> {
    default: T,
    flag: TaskFlags,
    table: &'static Shared<[T; MAX_THREADS]>,
    in_use: &'static SingleInitShared<*mut T>,
}

const SETTINGS: TaskLocal<Settings> = TaskLocal {
    default: Settings::DEFAULT,
    flag: TaskFlags::OWN_SETTINGS,
    table: &SETTINGS_TABLE,
    in_use: &SETTINGS_IN_USE,
};

const ALLOCATOR: TaskLocal<usize> = TaskLocal {
    // `omp_default_mem_alloc`
    default: 1,
    flag: TaskFlags::OWN_ALLOCATOR,
    table: &ALLOCATOR_TABLE,
    in_use: &ALLOCATOR_IN_USE,
};

impl<T: Copy> TaskLocal<T> {
    /// The thread's element, if `flags` say that its task has a value of its own.
    #[inline(always)]
    fn find_slot(self, flags: impl FnOnce() -> TaskFlags) -> Option<*mut T> {
        if !state::may_use(Features::ICV_SETTERS) {
            return None;
        }
        let table = self.in_use.get();
        (!table.is_null() && flags().contains(self.flag))
            .then(|| table.wrapping_add(mapping::get_thread_id() as usize))
    }

    #[inline(always)]
    fn get(self) -> T {
        let default = self.default;
        // SAFETY: the element is this thread's, and was written when its flag was set.
        self.find_slot(get_task_flags)
            .map_or(default, |slot| unsafe { slot.read() })
    }

    #[inline(always)]
    fn set(self, value: T) {
        if ASSUME_NO_THREAD_STATE.get() != 0 && state::get_region_state() != RegionState::OUTSIDE {
            report::abort(c"a thread changed an ICV inside a parallel region: build without -fopenmp-assume-no-thread-state");
        }
        self.in_use.set_out_of_line(self.table.as_ptr().cast());
        let flags = get_task_flags() | self.flag;
        set_task_flags(flags);
        self.install(flags, value);
    }

    #[inline(always)]
    fn install(self, flags: TaskFlags, value: T) {
        if flags.contains(self.flag)
            && let Some(slot) = self.find_slot(|| flags)
        {
            // SAFETY: the element is this thread's.
            unsafe { slot.write(value) };
        }
    }
}

#[inline(always)]
pub fn initialize() {
    set_task_flags(TaskFlags::empty());
    if state::may_use(Features::ICV_SETTERS) {
        SETTINGS_IN_USE.initialize(null_mut());
        ALLOCATOR_IN_USE.initialize(null_mut());
    }
}

#[inline(always)]
pub fn get_settings() -> Settings {
    SETTINGS.get()
}

#[inline(always)]
pub fn update_settings(update: impl FnOnce(&mut Settings)) {
    let mut settings = get_settings();
    update(&mut settings);
    SETTINGS.set(settings);
}

/// The handle that `omp_null_allocator` stands for.
#[inline(always)]
pub fn get_default_allocator() -> usize {
    ALLOCATOR.get()
}

#[inline(always)]
pub fn set_default_allocator(handle: usize) {
    ALLOCATOR.set(handle);
}

/// The tables that a thread knows to be in use, which it passes to the threads that inherit its
/// values. OpenMPOpt assumes that a [`SingleInitShared::set_out_of_line`] reaches only its own
/// thread.
#[derive(Clone, Copy)]
pub struct Tables(*mut Settings, *mut usize);

impl Tables {
    #[inline(always)]
    pub fn capture() -> Self {
        Self(SETTINGS_IN_USE.get(), ALLOCATOR_IN_USE.get())
    }

    #[inline(always)]
    pub fn adopt(self) {
        if !self.0.is_null() {
            SETTINGS_IN_USE.set_out_of_line(self.0);
        }
        if !self.1.is_null() {
            ALLOCATOR_IN_USE.set_out_of_line(self.1);
        }
    }
}

/// The state of a thread's current task.
#[derive(Clone, Copy)]
pub struct TaskState {
    pub flags: TaskFlags,
    settings: Settings,
    allocator: usize,
}

impl TaskState {
    pub const INITIAL: Self = Self::with_defaults(TaskFlags::empty());

    #[inline(always)]
    pub const fn with_defaults(flags: TaskFlags) -> Self {
        Self {
            flags,
            settings: SETTINGS.default,
            allocator: ALLOCATOR.default,
        }
    }

    #[inline(always)]
    pub fn capture() -> Self {
        Self {
            flags: get_task_flags(),
            settings: get_settings(),
            allocator: get_default_allocator(),
        }
    }

    /// Whether all the variables have their default values, so that `flags` is the whole state.
    #[inline(always)]
    pub fn has_defaults(&self) -> bool {
        !self.flags.intersects(TaskFlags::OWN_VALUES)
    }

    /// What the implicit tasks of a region inherit.
    #[inline(always)]
    pub fn for_implicit_task(self) -> Self {
        Self {
            flags: self.flags & TaskFlags::OWN_VALUES,
            ..self
        }
    }

    #[inline(always)]
    pub fn install(self) {
        set_task_flags(self.flags);
        SETTINGS.install(self.flags, self.settings);
        ALLOCATOR.install(self.flags, self.allocator);
    }
}
