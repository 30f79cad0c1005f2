//! What the passes tell the host library about a kernel's parameters.
//!
//! A kernel's parameters are its launch environment, the compiler's parameters, and then one for each
//! word of an object that is passed by value, in the order of the objects and of their words.
//!
//! From LLVM 23 the launch environment is last instead. If there are words, the compiler's parameter for
//! it stays in its position, unused, and another follows them.

/// Follows a kernel's name in that of its table: [`TABLE_VERSION`], then each [`Parameter`] of the
/// compiler's. A kernel with a table also leaves its launch environment's counter at zero.
pub const TABLE_SUFFIX: &str = "_ompdevice_parameters";
pub const TABLE_VERSION: u8 = 1;

/// A writable byte in each image with tables, by which the host learns which image a device has.
pub const IMAGE_MARKER: &core::ffi::CStr = c"__ompdevice_image_marker";

pub const WORD_BYTES: usize = 8;
/// The furthest into an object that [`Parameter::word_mask`] reaches.
pub const MAX_BY_VALUE_BYTES: usize = u64::BITS as usize * WORD_BYTES;

/// What a kernel does with the object that a parameter points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Unknown = 0,
    /// It only reads the object, and does not keep the address.
    ReadOnly = 1,
    /// It makes a few plain accesses after its last loop, so the object may be in host memory.
    Result = 2,
    /// As `Result`, and the accesses are all stores.
    Output = 3,
    /// As `Result`, and the loads only need the initial value. One more parameter follows the object's
    /// words: unless it is zero, the kernel uses them instead of loading.
    Update = 4,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub access: Access,
    /// Bit `n` is set if word `n` of the object is passed by value. If any is, the kernel uses the
    /// pointer only to compare it with null, unless the access is [`Access::Update`].
    pub word_mask: u64,
}

impl Parameter {
    pub const ENCODED_BYTES: usize = 9;

    pub fn encode(self) -> [u8; Self::ENCODED_BYTES] {
        let mut bytes = [self.access as u8; Self::ENCODED_BYTES];
        bytes[1..].copy_from_slice(&self.word_mask.to_le_bytes());
        bytes
    }

    pub fn decode(bytes: &[u8; Self::ENCODED_BYTES]) -> Option<Self> {
        let [access, word_mask @ ..] = *bytes;
        let accesses = [
            Access::Unknown,
            Access::ReadOnly,
            Access::Result,
            Access::Output,
            Access::Update,
        ];
        Some(Self {
            access: *accesses.get(usize::from(access))?,
            word_mask: u64::from_le_bytes(word_mask),
        })
    }

    /// Returns the byte offsets of the words that are passed by value.
    pub fn list_word_offsets(self) -> impl Iterator<Item = usize> {
        (0..(u64::BITS - self.word_mask.leading_zeros()) as usize)
            .filter(move |index| self.word_mask >> index & 1 != 0)
            .map(|index| index * WORD_BYTES)
    }
}
