//! Initialising, copying and destroying records, to any depth.

use crate::descriptor::{Attribute, Component, DerivedType, Descriptor, Genre};
use crate::error::Result;
use crate::memory::{Bytes, List};

/// Adjacent objects of one derived type.
#[derive(Clone, Copy)]
pub struct Records {
    pub data: Bytes,
    pub derived: &'static DerivedType,
}

impl Records {
    fn offsets(self) -> impl Iterator<Item = usize> {
        (0..self.data.len()).step_by(self.derived.size().max(1))
    }

    fn get(self, offset: usize) -> Bytes {
        self.data.slice(offset, self.derived.size())
    }

    /// Returns the records that a data component contains, or that an allocatable one owns.
    fn from_component(record: Bytes, component: &Component) -> Option<Self> {
        out_of_line!();
        match component.genre() {
            Genre::Data => {
                let derived = component.derived()?;
                Some(Self {
                    data: component.bytes(record),
                    derived,
                })
            }
            Genre::Pointer => None,
            Genre::Allocatable => {
                let owner = component.descriptor(record);
                let element = owner.is_allocated().then(|| owner.element_type())?;
                // A mapped descriptor still holds the host's address for its type. A type of the
                // declared size has the declared components.
                let declared = component
                    .derived()
                    .filter(|inner_value| inner_value.size() == element.len);
                Some(Self {
                    data: owner.data(),
                    derived: declared.or(element.derived)?,
                })
            }
        }
    }
}

/// Runs `step` on `first`, and on every task that a step adds, latest first.
fn run_worklist<T: Copy>(first: T, mut step: impl FnMut(T, &mut List<T>) -> Result) -> Result {
    let (mut next, mut pending) = (Some(first), List::new());
    while let Some(task) = next {
        step(task, &mut pending)?;
        next = pending.pop();
    }
    Ok(())
}

/// Applies default initialisation to uninitialized memory.
pub fn initialize(records: Records) -> Result {
    out_of_line!();
    run_worklist(records, |records, pending| {
        if !records.derived.needs_initialization() {
            return Ok(());
        }
        records
            .offsets()
            .try_for_each(|offset| initialize_one(records.get(offset), records.derived, pending))
    })
}

fn initialize_one(record: Bytes, derived: &DerivedType, pending: &mut List<Records>) -> Result {
    for component in derived.components() {
        let bytes = component.bytes(record);
        let establish = |attribute| {
            let rank = component.rank.into();
            component
                .descriptor(record)
                .establish(component.element_type(), rank, attribute)
        };
        match (component.genre(), component.initial_value(bytes.len())) {
            (Genre::Allocatable, _) => establish(Attribute::ALLOCATABLE),
            (_, Some(value)) => bytes.copy_from(value),
            (Genre::Pointer, None) => establish(Attribute::POINTER),
            (Genre::Data, None) => {
                if let Some(inner) = Records::from_component(record, component) {
                    pending.push(inner)?;
                }
            }
        }
    }
    for pointer in derived.procedure_pointers() {
        record
            .slice_from(pointer.offset)
            .write(pointer.initial_value);
    }
    Ok(())
}

/// Whether the language calls for final procedures here.
#[derive(Clone, Copy, PartialEq)]
pub enum Finalizers {
    Required,
    Skipped,
}

#[derive(Clone, Copy)]
enum DestroyTask {
    Components(Records),
    Block(Bytes),
}

/// Deallocates every allocatable component.
pub fn destroy(records: Records, finalizers: Finalizers) -> Result {
    out_of_line!();
    run_worklist(
        DestroyTask::Components(records),
        |task, pending| match task {
            DestroyTask::Block(block) => {
                // SAFETY: no descriptor refers to it any more, and its components have been
                // destroyed.
                unsafe { block.free() };
                Ok(())
            }
            DestroyTask::Components(records) if records.derived.is_trivial() => Ok(()),
            DestroyTask::Components(records) => {
                if finalizers == Finalizers::Required {
                    records.derived.reject_finalizer()?;
                }
                records.offsets().try_for_each(|offset| {
                    destroy_one(records.get(offset), records.derived, pending)
                })
            }
        },
    )
}

fn destroy_one(record: Bytes, derived: &DerivedType, pending: &mut List<DestroyTask>) -> Result {
    for component in derived.components() {
        let inner =
            Records::from_component(record, component).filter(|inner| !inner.derived.is_trivial());
        if component.genre() == Genre::Allocatable {
            let owner = component.descriptor(record);
            if inner.is_some() {
                pending.push(DestroyTask::Block(owner.data()))?;
                // SAFETY: a null base describes no data.
                unsafe { owner.update_header(|header| header.base = core::ptr::null_mut()) };
            } else {
                // SAFETY: an allocatable component is null or owns its data, and OpenMP forbids
                // deallocating a mapped one. No pending task refers to the data.
                unsafe { owner.free() };
            }
        }
        if let Some(inner) = inner {
            pending.push(DestroyTask::Components(inner))?;
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
pub struct CopyOptions {
    /// The target is uninitialized, so its components own nothing.
    pub is_uninitialized: bool,
    /// This is the user's assignment, which calls final procedures and defined assignments.
    pub is_user_assignment: bool,
}

impl CopyOptions {
    /// An internal copy, which calls no user procedures.
    pub const CLONE: Self = Self {
        is_uninitialized: true,
        is_user_assignment: false,
    };

    pub fn finalizers(self) -> Finalizers {
        if self.is_user_assignment {
            Finalizers::Required
        } else {
            Finalizers::Skipped
        }
    }
}

#[derive(Clone, Copy)]
struct CopyTask {
    to: Bytes,
    from: Records,
    options: CopyOptions,
}

/// Copies records and the data that their allocatable components own. If
/// `options.is_uninitialized`, `to` may be `from` itself, which turns a shallow copy into a deep
/// one.
pub fn copy(to: Bytes, from: Records, options: CopyOptions) -> Result {
    out_of_line!();
    run_worklist(CopyTask { to, from, options }, |task, pending| {
        let CopyTask { to, from, options } = task;
        if from.derived.is_trivial() {
            to.copy_from(from.data);
            return Ok(());
        }
        if options.is_user_assignment && !options.is_uninitialized {
            from.derived.reject_finalizer()?;
        }
        from.offsets().try_for_each(|offset| {
            let from = Records {
                data: from.get(offset),
                ..from
            };
            copy_one(
                CopyTask {
                    to: to.slice(offset, from.data.len()),
                    from,
                    options,
                },
                pending,
            )
        })
    })
}

fn copy_one(CopyTask { to, from, options }: CopyTask, pending: &mut List<CopyTask>) -> Result {
    // Copy all bytes, except the ranges of components that are handled separately.
    let mut done = 0;
    let mut skip = |start: usize, len: usize| {
        to.slice_from(done)
            .copy_from(from.data.slice(done, start - done));
        done = start + len;
    };
    for component in from.derived.components() {
        let inner = Records::from_component(from.data, component)
            .filter(|inner_value| !inner_value.derived.is_trivial());
        if let Some(inner) = inner.filter(|_| options.is_user_assignment) {
            inner.derived.reject_defined_assignment()?;
        }
        if component.genre() == Genre::Allocatable {
            skip(component.offset, size_of::<*mut u8>());
            let source = component.descriptor(from.data);
            let data = source.data();
            let (block, is_uninitialized) =
                prepare_component_storage(to, component, source, options)?;
            match inner {
                Some(from) => pending.push(CopyTask {
                    to: block,
                    from,
                    options: CopyOptions {
                        is_uninitialized,
                        ..options
                    },
                })?,
                None => block.copy_from(data),
            }
            to.slice_from(component.offset).write(block.start());
        } else if let Some(from) = inner {
            skip(component.offset, from.data.len());
            pending.push(CopyTask {
                to: to.slice(component.offset, from.data.len()),
                from,
                options,
            })?;
        }
    }
    skip(from.data.len(), 0);
    Ok(())
}

/// Returns the storage for a copy of `source` in an allocatable component of `record`, and whether
/// it is uninitialized. Storage of the right size is reused: it may be mapped from the host, in
/// which case the device must not free it.
fn prepare_component_storage(
    record: Bytes,
    component: &Component,
    source: Descriptor,
    options: CopyOptions,
) -> Result<(Bytes, bool)> {
    let target = component.descriptor(record);
    if !options.is_uninitialized && target.is_allocated() {
        let (old, new) = (target.element_type(), source.element_type());
        let is_declared = component
            .derived()
            .is_some_and(|inner_value| inner_value.size() == old.len);
        let same_layout = old.len == new.len && (is_declared || old.is_same_type(new));
        if source.is_allocated() && same_layout && target.count() == source.count() {
            return Ok((target.data(), false));
        }
        if let Some(inner) = Records::from_component(record, component) {
            destroy(inner, options.finalizers())?;
        }
        // SAFETY: an allocatable component owns its data, and OpenMP forbids reallocating a mapped
        // one. `assign_in_place` first copies a source that the target may own.
        unsafe { target.free() };
    }
    let block = if source.is_allocated() {
        Bytes::allocate(source.data().len())?
    } else {
        Bytes::EMPTY
    };
    Ok((block, true))
}

/// Allocates the components of an initialised record as those of `original` are allocated.
pub fn clone_allocations(clone: Bytes, original: Records) -> Result {
    run_worklist((clone, original), |(clone, original), pending| {
        for offset in original.offsets() {
            let (to, from) = (clone.slice_from(offset), original.get(offset));
            for component in original.derived.components() {
                let mut storage = component.bytes(to);
                let inner = Records::from_component(from, component);
                if component.genre() == Genre::Allocatable {
                    storage.copy_from(component.bytes(from));
                    let owner = component.descriptor(to);
                    if owner.is_allocated() {
                        owner.allocate()?;
                    }
                    storage = owner.data();
                    if let Some(inner) = inner {
                        initialize(Records {
                            data: storage,
                            ..inner
                        })?;
                    }
                }
                if let Some(inner) = inner.filter(|inner| !inner.derived.is_trivial()) {
                    pending.push((storage, inner))?;
                }
            }
        }
        Ok(())
    })
}
