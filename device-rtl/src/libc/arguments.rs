//! Reads the arguments of a variadic function.

use crate::arch::{Backend, Target};

/// The address of the next argument in a variadic argument buffer.
pub struct Arguments(pub *const u8);

impl Arguments {
    /// # Safety
    /// The caller passed a `T` next.
    pub unsafe fn next<T>(&mut self) -> T {
        let align = if Target::PACKS_VARIADIC_ARGUMENTS {
            4
        } else {
            size_of::<T>()
        };
        let argument = self.0.map_addr(|address| address.next_multiple_of(align));
        self.0 = argument.wrapping_add(size_of::<T>());
        // SAFETY: the next argument is a `T`, and every argument is at least 4-byte aligned.
        unsafe { argument.cast::<Packed<T>>().read().0 }
    }
}

#[repr(C, packed(4))]
struct Packed<T>(T);
