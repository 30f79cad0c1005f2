//! The constant tables that flang emits for each derived type, as its module
//! `__fortran_type_info` lays them out.

use core::marker::PhantomData;

use super::{Descriptor, ElementType, Header};
use crate::error::{Result, ensure};
use crate::memory::Bytes;

/// A Fortran pointer to contiguous `T`s, which is a descriptor with `WORDS` words after its header.
#[repr(C)]
struct Table<T, const WORDS: usize> {
    header: Header,
    rest: [u64; WORDS],
    item: PhantomData<T>,
}

impl<T, const WORDS: usize> Table<T, WORDS> {
    fn items(&self) -> &'static [T] {
        // SAFETY: this is a descriptor, and it is only read.
        let data = unsafe { Descriptor::from_address((&raw const *self).cast_mut().cast()) }.data();
        if data.len() == 0 {
            return &[];
        }
        // SAFETY: it points at a constant array of `T`.
        unsafe { core::slice::from_raw_parts(data.start().cast(), data.len() / size_of::<T>()) }
    }
}

#[repr(C)]
pub struct DerivedType {
    _bindings: Table<(), 5>,
    _name: Table<u8, 0>,
    size: usize,
    _uninstantiated: Table<(), 2>,
    _parameters: [Table<(), 3>; 2],
    components: Table<Component, 5>,
    procedure_pointers: Table<ProcedurePointer, 5>,
    _special_bindings: Table<(), 5>,
    /// Bit `n` is set if the type has the special binding numbered `n`.
    specials: u32,
    has_parent: bool,
    no_initialization: bool,
    no_destruction: bool,
    _no_finalization: bool,
    no_defined_assignment: bool,
}
static_assertions::assert_eq_size!(DerivedType, [u8; 440]);

#[repr(C)]
pub struct Component {
    _name: Table<u8, 0>,
    genre: u8,
    category: u8,
    kind: u8,
    pub rank: u8,
    pub offset: usize,
    character_length: Parameter,
    derived: Table<DerivedType, 2>,
    _length_parameters: Table<(), 5>,
    /// The lower and upper bound of each dimension.
    bounds: Table<[Parameter; 2], 8>,
    initial_value: *mut u8,
}
static_assertions::assert_eq_size!(Component, [u8; 256]);

#[repr(C)]
pub struct ProcedurePointer {
    _name: Table<u8, 0>,
    pub offset: usize,
    pub initial_value: usize,
}

#[repr(C)]
struct Parameter {
    _genre: u8,
    /// 0 when it is deferred.
    value: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Genre {
    Data,
    Pointer,
    Allocatable,
}

impl DerivedType {
    pub fn size(&self) -> usize {
        self.size
    }

    /// In the order of their offsets. The first is the parent type, if there is one.
    pub fn components(&self) -> &'static [Component] {
        self.components.items()
    }

    pub fn procedure_pointers(&self) -> &'static [ProcedurePointer] {
        self.procedure_pointers.items()
    }

    pub fn parent(&self) -> Option<&'static Self> {
        self.components()
            .first()
            .filter(|_| self.has_parent)?
            .derived()
    }

    pub fn is(&self, other: &Self) -> bool {
        core::ptr::eq(self, other)
    }

    pub fn needs_initialization(&self) -> bool {
        !self.no_initialization
    }

    /// Whether copying and freeing its bytes is all that it needs.
    pub fn is_trivial(&self) -> bool {
        self.no_destruction && self.no_defined_assignment
    }

    /// Whether an object may own another of a derived type, and so one of its own type.
    pub fn may_own_records(&self) -> bool {
        let is_derived = |component: &Component| component.category == 6;
        !self.is_trivial() && self.components().iter().any(is_derived)
    }

    // Calling these procedures would take an indirect call, which every assignment would pay for.

    pub fn reject_defined_assignment(&self) -> Result {
        ensure!(
            self.specials & 0b110 == 0,
            "a component's defined assignment is not supported on the device"
        );
        Ok(())
    }

    pub fn reject_defined_output(&self) -> Result {
        ensure!(
            self.specials & 1 << 5 == 0,
            "defined output is not supported on the device"
        );
        Ok(())
    }

    pub fn reject_finalizer(&self) -> Result {
        ensure!(
            self.specials >> 7 == 0,
            "a FINAL procedure is not supported on the device"
        );
        Ok(())
    }
}

impl Component {
    pub fn genre(&self) -> Genre {
        match self.genre {
            1 => Genre::Data,
            2 => Genre::Pointer,
            _ => Genre::Allocatable,
        }
    }

    /// The declared type, if it is a derived one.
    pub fn derived(&self) -> Option<&'static DerivedType> {
        self.derived.items().first()
    }

    pub fn element_type(&self) -> ElementType {
        let length = self.character_length.value.max(0) as usize;
        let intrinsic =
            || ElementType::from_category(self.category.into(), self.kind.into(), length);
        self.derived()
            .map_or_else(intrinsic, ElementType::from_derived)
    }

    /// The number of elements in a data component.
    pub fn count(&self) -> usize {
        let extent = |[lower, upper]: &[Parameter; 2]| (upper.value - lower.value + 1).max(0);
        self.bounds.items().iter().map(extent).product::<i64>() as usize
    }

    /// The component's part of a record.
    pub fn bytes(&self, record: Bytes) -> Bytes {
        out_of_line!();
        let size = match self.genre() {
            Genre::Data => self.count() * self.element_type().len,
            _ => Descriptor::compute_size(self.rank.into(), self.category == 6),
        };
        record.slice(self.offset, size)
    }

    /// The descriptor of a pointer or allocatable component.
    pub fn descriptor(&self, record: Bytes) -> Descriptor {
        assert!(self.genre() != Genre::Data);
        // SAFETY: such a component is a descriptor.
        unsafe { Descriptor::from_address(record.slice_from(self.offset).start()) }
    }

    /// The default value, which is as long as the component.
    pub fn initial_value(&self, len: usize) -> Option<Bytes> {
        // SAFETY: flang emits the image, and it is only read.
        (!self.initial_value.is_null()).then(|| unsafe { Bytes::new(self.initial_value, len) })
    }
}
