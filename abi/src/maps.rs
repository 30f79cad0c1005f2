//! The map types that the compilers pass to libomptarget.

use bitflags::bitflags;

bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    #[repr(transparent)]
    pub struct MapType: u64 {
        const TO = 0x1;
        const FROM = 0x2;
        const ALWAYS = 0x4;
        const DELETE = 0x8;
        /// The base is the address of a pointer, which is attached to the mapped range.
        const POINTER_AND_OBJECT = 0x10;
        /// The entry is one of the kernel's arguments.
        const TARGET_PARAM = 0x20;
        /// The base is replaced with its device address.
        const RETURN_PARAM = 0x40;
        const PRIVATE = 0x80;
        /// The base is a value, and nothing is mapped.
        const LITERAL = 0x100;
        const IMPLICIT = 0x200;
        const CLOSE = 0x400;
        const PRESENT = 0x1000;
        const HOLD = 0x2000;
        /// The base and the size are a pointer's, which is attached to the mapped `begin`.
        const ATTACH = 0x4000;
        /// `begin` points to a description of the dimensions, in an update.
        const NON_CONTIGUOUS = 1 << 44;
        /// One more than the index of the entry of the enclosing structure.
        const MEMBER_OF = 0xffff << 48;
    }
}

impl MapType {
    const PARENT_SHIFT: u32 = Self::MEMBER_OF.bits().trailing_zeros();

    pub fn get_parent(self) -> Option<usize> {
        ((self.bits() >> Self::PARENT_SHIFT) as usize).checked_sub(1)
    }

    pub fn with_parent(self, index: usize) -> Self {
        let field = Self::from_bits_retain((index as u64 + 1) << Self::PARENT_SHIFT);
        (self - Self::MEMBER_OF) | field
    }
}
