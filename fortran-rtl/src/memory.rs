//! Raw memory with a known length, and a growable list on the device's heap.

use core::ffi::c_void;
use core::marker::PhantomData;

use core::ptr::null_mut;

use ompdevice_common::complex::Complex;

use crate::error::{OUT_OF_MEMORY, Result};

unsafe extern "C" {
    safe fn malloc(size: usize) -> *mut c_void;
    fn free(block: *mut c_void);
}

/// # Safety
/// Every bit pattern is a valid value of the type.
pub unsafe trait PlainData: Copy {}

macro_rules! implement_plain_data {
    ($($type:ty),*) => {$(
        // SAFETY: the type consists of integers or floating-point values.
        unsafe impl PlainData for $type {}
    )*};
}
implement_plain_data!(i8, i16, i32, i64, u8, u16, u32, f32, f64, Complex<f64>);

// SAFETY: an array has no bits other than those of its elements.
unsafe impl<T: PlainData> PlainData for [T; 2] {}

/// Like `&mut [u8]`, but free to overlap others, as Fortran's operands do.
#[derive(Clone, Copy)]
pub struct Bytes {
    start: *mut u8,
    len: usize,
}

impl Bytes {
    pub const EMPTY: Self = Self {
        start: null_mut(),
        len: 0,
    };

    /// # Safety
    /// The range stays valid while the result is in use, and is aligned for what it holds.
    pub unsafe fn new(start: *mut u8, len: usize) -> Self {
        Self { start, len }
    }

    /// Never null, even when empty: a null address means "not allocated".
    pub fn allocate(len: usize) -> Result<Self> {
        let start = malloc(len.max(1)).cast::<u8>();
        if start.is_null() {
            Err(OUT_OF_MEMORY)
        } else {
            Ok(Self { start, len })
        }
    }

    /// # Safety
    /// The block is null or came from `malloc`, and is not used again.
    pub unsafe fn free(self) {
        // SAFETY: the caller transfers ownership of a block from `malloc`.
        unsafe { free(self.start.cast()) }
    }

    pub fn start(self) -> *mut u8 {
        self.start
    }

    pub fn len(self) -> usize {
        self.len
    }

    pub fn slice_from(self, offset: usize) -> Self {
        assert!(offset <= self.len);
        Self {
            start: self.start.wrapping_add(offset),
            len: self.len - offset,
        }
    }

    pub fn slice(self, offset: usize, len: usize) -> Self {
        let tail = self.slice_from(offset);
        assert!(len <= tail.len);
        Self { len, ..tail }
    }

    pub fn read<T: PlainData>(self) -> T {
        // SAFETY: every bit pattern is a valid `T`.
        unsafe { self.read_unchecked() }
    }

    /// # Safety
    /// The bytes contain a valid `T`.
    pub unsafe fn read_unchecked<T: Copy>(self) -> T {
        // SAFETY: `slice` checks the length, and `new` requires the alignment.
        unsafe { self.slice(0, size_of::<T>()).start.cast::<T>().read() }
    }

    pub fn write<T>(self, value: T) {
        // SAFETY: `slice` checks the length, and `new` requires the alignment.
        unsafe { self.slice(0, size_of::<T>()).start.cast::<T>().write(value) }
    }

    /// Reads an integer, logical or character as wide as these bytes.
    pub fn read_integer(self) -> i64 {
        match self.len {
            1 => self.read::<i8>().into(),
            2 => self.read::<i16>().into(),
            4 => self.read::<i32>().into(),
            _ => self.read(),
        }
    }

    /// Writes the low bits of `value`.
    pub fn write_integer(self, value: i64) {
        match self.len {
            1 => self.write(value as i8),
            2 => self.write(value as i16),
            4 => self.write(value as i32),
            8 => self.write(value),
            _ => self.write([value, value >> 63]),
        }
    }

    /// Stores `value` in each element of `width` bytes.
    pub fn fill(self, width: usize, value: i64) {
        let mut rest = self;
        while rest.len >= width {
            rest.slice(0, width).write_integer(value);
            rest = rest.slice_from(width);
        }
    }

    /// Copies the length of the shorter range. The ranges may overlap.
    pub fn copy_from(self, source: Self) {
        let len = self.len.min(source.len);
        // SAFETY: both ranges hold `len` bytes.
        unsafe { move_bytes(self.start, source.start, len) }
    }
}

/// # Safety
/// `to` and `from` are valid for `len` bytes.
unsafe fn move_bytes(to: *mut u8, from: *const u8, len: usize) {
    out_of_line!();
    // SAFETY: the caller guarantees that both ranges are valid.
    unsafe { ompdevice_common::memory::copy(to, from, len) }
}

/// Iterates over `0..count` in either direction, as overlapping copies and backward searches need.
pub fn iterate_indices(count: usize, is_reversed: bool) -> impl Iterator<Item = usize> {
    (0..count).map(move |index| {
        if is_reversed {
            count - 1 - index
        } else {
            index
        }
    })
}

/// A vector that reports a full heap as an error. It allocates nothing until the first push.
pub struct List<T> {
    block: Bytes,
    len: usize,
    item: PhantomData<T>,
}

impl<T: Copy> List<T> {
    pub const fn new() -> Self {
        Self {
            block: Bytes::EMPTY,
            len: 0,
            item: PhantomData,
        }
    }

    pub fn push(&mut self, item: T) -> Result {
        let used = self.len * size_of::<T>();
        if used == self.block.len {
            let larger = Bytes::allocate((2 * used).max(128 / size_of::<T>() * size_of::<T>()))?;
            larger.copy_from(self.block);
            // SAFETY: the old block is this list's own, and is replaced.
            unsafe { core::mem::replace(&mut self.block, larger).free() };
        }
        self.block.slice_from(used).write(item);
        self.len += 1;
        Ok(())
    }

    pub fn get(&self, index: usize) -> Option<T> {
        // SAFETY: `push` wrote a `T` at each index below `len`.
        (index < self.len).then(|| unsafe {
            self.block
                .slice_from(index * size_of::<T>())
                .read_unchecked()
        })
    }

    pub fn pop(&mut self) -> Option<T> {
        let last = self.get(self.len.checked_sub(1)?);
        self.len -= 1;
        last
    }

    pub fn bytes(&self) -> Bytes {
        self.block.slice(0, self.len * size_of::<T>())
    }
}

impl<T> Drop for List<T> {
    fn drop(&mut self) {
        // SAFETY: the block is this list's own.
        unsafe { self.block.free() }
    }
}

/// State on the heap that flang carries from one entry point to the next.
#[repr(transparent)]
pub struct Handle<T>(*mut T);

impl<T> Handle<T> {
    pub fn new(state: T) -> Result<Self> {
        let block = Bytes::allocate(size_of::<T>())?;
        block.write(state);
        Ok(Self(block.start.cast()))
    }

    pub fn get(&mut self) -> &mut T {
        // SAFETY: only the thread that made the handle has it, and it has not been finished.
        unsafe { &mut *self.0 }
    }

    pub fn finish(self) -> T {
        // SAFETY: `new` made the block, and the handle is consumed.
        unsafe {
            let state = self.0.read();
            free(self.0.cast());
            state
        }
    }
}
