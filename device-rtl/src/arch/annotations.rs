//! Function properties that Rust cannot express. An annotation is a call in the function's body,
//! which the bitcode build applies and removes. One in an `#[inline(always)]` function applies to
//! the function's callers.

macro_rules! annotations {
    ($($(#[$doc:meta])* $name:ident = $symbol:literal;)*) => {
        #[cfg(gpu)]
        unsafe extern "C" {
            $($(#[$doc])* #[link_name = $symbol] pub safe fn $name();)*
        }
        $(#[cfg(not(gpu))] $(#[$doc])* pub fn $name() {})*
    };
}

annotations! {
    /// Inline this export wherever it is called.
    inline_always = "mark.inline_always";
    /// Never inline this function. For AMD, rustc drops `#[inline(never)]`.
    out_of_line = "mark.out_of_line";
    /// Keep calls to this export until OpenMPOpt has seen them. It then allows inlining.
    inline_after_openmp_opt = "mark.inline_after_openmp_opt";
    /// Once inlining is allowed, ignore the size threshold. Unlike `inline_always`, this considers
    /// only the code that remains with a call's constant arguments.
    inline_at_any_size = "mark.inline_at_any_size";
    /// Follows a call of such a function, or its caller would be inlined at any size too.
    end_inline_at_any_size = "mark.end_inline_at_any_size";
    /// Inline the functions that this one calls through pointers, once they are known.
    inline_callbacks = "mark.inline_callbacks";
    /// Hide from OpenMPOpt what this export's pointers point to. It can otherwise miss that a store
    /// in one call reaches a load in the next, or leave an atomic on the stack in a dead branch.
    freeze_pointer_parameters = "mark.freeze_pointer_parameters";
    /// Keep this function out of line, and let the optimizer treat it as `malloc`: its result has
    /// no alias, and a block that is never read need not be allocated.
    allocates = "mark.allocates";
    /// The same for the `free` that takes such a block as its first parameter.
    frees = "mark.frees";
    /// Do not unroll this function's own loops: that would cost more registers than it saves time.
    keep_loops_rolled = "mark.keep_loops_rolled";
    /// Tell OpenMPOpt that this function is an aligned barrier.
    aligned_barrier = "mark.aligned_barrier";
    /// A no-op instruction that the optimizer must assume accesses any memory.
    opaque_effect = "mark.opaque_effect";
    /// A no-op instruction that OpenMPOpt treats as an aligned barrier.
    emit_dummy_aligned_barrier = "mark.dummy_aligned_barrier";
    /// A no-op that OpenMPOpt treats as unaligned synchronization, so that it infers nothing from a
    /// dummy barrier about the code beyond this instruction.
    emit_dummy_divergence = "mark.dummy_divergence";
    /// This function has a C name for OpenMPOpt's sake, but is not exported.
    internal = "mark.internal";
    /// Put this export in the archive member that every kernel links: OpenMPOpt adds calls to it
    /// after the linker has chosen its members.
    in_kernel_member = "mark.member.kernel";
    /// Linking this export sets `__ompdevice_links_locks`.
    in_locks_member = "mark.member.locks";
    /// Linking this export sets `__ompdevice_links_ordered`.
    in_ordered_member = "mark.member.ordered";
    /// Put this export in one member with those that the passes call in its place.
    in_parallel_member = "mark.member.parallel";
    in_reduction_member = "mark.member.reduction";
    /// Make the atomic loads and stores in this function, and in all that it calls, unordered.
    unordered = "mark.scope.unordered";
    /// Like `unordered`, and let the optimizer assume that no barrier changes the memory that this
    /// function accesses.
    thread_private_slot = "mark.scope.own";
    /// Inline this function, and let the optimizer assume that its calls and stores change no
    /// thread-private slot.
    preserves_thread_private_slots = "mark.leaves_own_memory";
    /// Give the atomics in this function, and in all that it calls, the warp's scope.
    warp_scope = "mark.scope.warp";
    /// The same with the team's scope.
    team_scope = "mark.scope.team";
    /// The same with the device's scope.
    device_scope = "mark.scope.device";
}
