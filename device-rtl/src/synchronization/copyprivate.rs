//! `copyprivate`: one thread's variables go to the rest of its team.
//!
//! The passes put them where the team can read them. Otherwise they may be on that thread's private
//! stack, and the runtime does not receive their sizes. So the compiler's callback first copies them
//! to an image of the stack in global memory, where each keeps its offset from the lowest.

use core::cell::UnsafeCell;
use core::ffi::c_void;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::arch::atomic::{AtomicU32, Scope, spin_until};
use crate::arch::{Backend, Target};
use crate::mapping;
use crate::mapping::shared::Shared;
use crate::shared;
use crate::synchronization::team::Team;

/// Assigns each variable of `source` to its partner in `target`; both are lists of addresses.
pub type CopyCallback = unsafe extern "C" fn(target: *mut *mut c_void, source: *mut *mut c_void);

/// The largest private stack on either vendor.
const STACK_BYTES: usize = 512 << 10;
const ALIGNMENT: usize = 256;

/// All zeros while unlocked: the closest approximation of a constructed object, for a C++
/// assignment.
#[repr(C, align(256))]
struct StackImage {
    stack: UnsafeCell<[u128; (STACK_BYTES + ALIGNMENT) / 16]>,
    list: UnsafeCell<[*mut c_void; 1024]>,
    is_locked: AtomicU32,
}

// SAFETY: only the team that has set `is_locked` touches the rest.
unsafe impl Sync for StackImage {}

/// A team waits here only for one that is running, and will finish.
// SAFETY: zero is valid for every field.
static STACK_IMAGES: [StackImage; 4] = unsafe { core::mem::zeroed() };

shared! {
    /// The source writes both before a barrier.
    static SOURCE_LIST: Shared<*mut *mut c_void>;
    static USED_STACK_IMAGE: Shared<bool>;
}

/// Every thread of the team calls, and one of them is the source.
///
/// # Safety
/// `copy` is the compiler's callback for `list`, which names `count` variables.
pub unsafe fn broadcast(
    team: Team,
    list: *mut *mut c_void,
    count: usize,
    copy: CopyCallback,
    is_source: bool,
) {
    if team.size == 1 {
        return;
    }
    let image = &STACK_IMAGES[mapping::get_team_id() as usize % STACK_IMAGES.len()];
    let staged_list = image.list.get().cast::<*mut c_void>();
    let is_private = |variable: &*mut c_void| Target::is_private(variable.cast());
    // SAFETY: the list has `count` addresses.
    let variables = unsafe { core::slice::from_raw_parts(list, count) };
    let needs_image =
        is_source && (Target::is_private(list.cast()) || variables.iter().any(is_private));
    if needs_image {
        spin_until(|| {
            image.is_locked.load(Relaxed, Scope::Device) == 0
                && image.is_locked.swap(1, Acquire, Scope::Device) == 0
        });
        // SAFETY: this team now owns the image.
        let staged_addresses = unsafe { &mut *image.list.get() };
        let lowest = (variables.iter().copied().filter(is_private))
            .map(|variable| variable.addr() & !(ALIGNMENT - 1))
            .min();
        for (staged_address, variable) in staged_addresses[..count].iter_mut().zip(variables) {
            *staged_address = match lowest {
                Some(lowest) if is_private(variable) => image
                    .stack
                    .get()
                    .wrapping_byte_add(variable.addr() - lowest)
                    .cast(),
                _ => *variable,
            };
        }
        if lowest.is_some() {
            // SAFETY: each staged address has capacity for its variable, or is the variable itself.
            unsafe { copy(staged_list, list) };
        }
        SOURCE_LIST.set(staged_list);
        USED_STACK_IMAGE.set(lowest.is_some());
    } else if is_source {
        SOURCE_LIST.set(list);
        USED_STACK_IMAGE.set(false);
    }
    team.barrier();
    // SAFETY: the source stored them before the barrier.
    let (sources, must_clear) = unsafe { (SOURCE_LIST.get(), USED_STACK_IMAGE.get()) };
    if !is_source {
        // SAFETY: the source changes neither the list nor its variables until the barrier below.
        unsafe { copy(list, sources) };
    }
    team.barrier();
    if must_clear {
        for index in
            (team.thread_num as usize..(STACK_BYTES + ALIGNMENT) / 16).step_by(team.size as usize)
        {
            // SAFETY: the index is in range, and is this thread's alone.
            unsafe { image.stack.get().cast::<u128>().add(index).write(0) };
        }
        team.barrier();
    }
    if needs_image {
        image.is_locked.store(0, Release, Scope::Device);
    }
}
