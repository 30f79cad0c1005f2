//! Storage whose size flang cannot compute in advance: array constructors, and the values that
//! `forall` and `where` save.

use core::mem::MaybeUninit;

use crate::assign::copy_elements;
use crate::derived::{self, CopyOptions, Finalizers};
use crate::descriptor::{Descriptor, Dimension};
use crate::elements::Elements;
use crate::error::{Result, SourceFile, UnwrapOrAbort, error};
use crate::memory::{Bytes, Handle, List};

/// Lives in 80 bytes of the caller's stack.
struct Constructor {
    array: Descriptor,
    len: usize,
    capacity: usize,
    takes_length_from_value: bool,
    file: SourceFile,
    line: i32,
}
static_assertions::const_assert!(size_of::<Constructor>() <= 80);

impl Constructor {
    /// Appends `count` uninitialized elements, and returns them.
    fn extend(&mut self, count: usize) -> Result<Elements> {
        let (array, first) = (self.array, self.len);
        let element = array.element_type();
        self.len += count;
        // flang sets the final extent at the start if it knows it.
        let extent = self.len.max(array.extent(0));
        if extent > self.capacity || !array.is_allocated() {
            self.capacity = extent.max(2 * self.capacity);
            let larger = Bytes::allocate(self.capacity * element.len)?;
            larger.copy_from(array.data());
            // SAFETY: the constructor owns its heap buffer, whose contents are now in `larger`.
            unsafe { array.free() };
            // SAFETY: `larger` has `self.capacity` elements, which is at least `extent`.
            unsafe { array.update_header(|header| header.base = larger.start()) };
        }
        let stride = element.len as isize;
        array.set_dimension(
            0,
            Dimension {
                lower: 1,
                extent: extent as i64,
                stride,
            },
        );
        Ok(Elements::from_block(
            array.data().slice_from(first * element.len),
            element,
            count,
        ))
    }

    fn push(&mut self, values: Descriptor) -> Result {
        let values = Elements::from_descriptor(values);
        if core::mem::take(&mut self.takes_length_from_value) {
            // SAFETY: flang leaves the array unallocated if its length comes from the first value,
            // so `extend` allocates with the new length.
            unsafe {
                self.array
                    .update_header(|header| header.element_len = values.element.len)
            };
        }
        copy_elements(&self.extend(values.count)?, &values, CopyOptions::CLONE)
    }
}

type Stack = Handle<List<Descriptor>>;

fn push_descriptor(stack: &mut Stack, original: Descriptor) -> Result<Descriptor> {
    // SAFETY: the block is as large as the descriptor that is then copied into it.
    let copy =
        unsafe { Descriptor::from_address(Bytes::allocate(original.bytes().len())?.start()) };
    copy.copy_from(original);
    stack.get().push(copy).map(|()| copy)
}

fn push_value(stack: &mut Stack, value: Descriptor) -> Result {
    let copy = push_descriptor(stack, value)?;
    copy.allocate()?;
    copy_elements(
        &Elements::from_descriptor(copy),
        &Elements::from_descriptor(value),
        CopyOptions::CLONE,
    )
}

fn fetch_saved_descriptor(mut stack: Stack, index: u64, result: Descriptor) {
    let saved = stack
        .get()
        .get(index as usize)
        .ok_or(error!("no such saved value"));
    result.copy_from(saved.unwrap_or_abort(SourceFile::NONE, 0))
}

fn destroy_stack(stack: Stack, release: impl Fn(Descriptor)) {
    let mut saved = stack.finish();
    while let Some(descriptor) = saved.pop() {
        release(descriptor);
        // SAFETY: `push_descriptor` allocated it, and the stack is gone.
        unsafe { descriptor.bytes().free() };
    }
}

export_entry_points! {
    fn _FortranAInitArrayConstructorVector(state: &mut MaybeUninit<Constructor>, array: Descriptor, takes_length_from_value: bool, file: SourceFile, line: i32) {
        let capacity = if array.is_allocated() { array.count() } else { 0 };
        state.write(Constructor { array, len: 0, capacity, takes_length_from_value, file, line });
    }

    fn _FortranAPushArrayConstructorValue(state: &mut Constructor, values: Descriptor) {
        state.push(values).unwrap_or_abort(state.file, state.line)
    }

    fn _FortranAPushArrayConstructorSimpleScalar(state: &mut Constructor, value: *mut u8) {
        let element = state.extend(1).unwrap_or_abort(state.file, state.line).get(0);
        // SAFETY: the value has the array's type.
        element.copy_from(unsafe { Bytes::new(value, element.len()) })
    }

    fn _FortranACreateValueStack(file: SourceFile, line: i32) -> Stack {
        Handle::new(List::new()).unwrap_or_abort(file, line)
    }

    fn _FortranACreateDescriptorStack(file: SourceFile, line: i32) -> Stack {
        Handle::new(List::new()).unwrap_or_abort(file, line)
    }

    fn _FortranAPushValue(mut stack: Stack, value: Descriptor) {
        push_value(&mut stack, value).unwrap_or_abort(SourceFile::NONE, 0)
    }

    fn _FortranAPushDescriptor(mut stack: Stack, descriptor: Descriptor) {
        push_descriptor(&mut stack, descriptor).unwrap_or_abort(SourceFile::NONE, 0);
    }

    fn _FortranAValueAt(stack: Stack, index: u64, result: Descriptor) {
        fetch_saved_descriptor(stack, index, result)
    }

    fn _FortranADescriptorAt(stack: Stack, index: u64, result: Descriptor) {
        fetch_saved_descriptor(stack, index, result)
    }

    fn _FortranADestroyValueStack(stack: Stack) {
        destroy_stack(stack, |value| {
            derived::destroy_all(value, Finalizers::Skipped).unwrap_or_abort(SourceFile::NONE, 0);
            // SAFETY: `push_value` allocated the data, and flang destroys the stack after its last
            // use of a saved value.
            unsafe { value.free() }
        })
    }

    fn _FortranADestroyDescriptorStack(stack: Stack) {
        destroy_stack(stack, |_| ())
    }
}
