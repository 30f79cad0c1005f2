//! Rewrites a launch's list of maps, so that its small objects need no allocation and no copy.
//!
//! | The kernel | The object |
//! |---|---|
//! | Has parameters for its words | Is passed by value |
//! | Only reads it | Is found by its content in a cache on the device |
//! | Accesses it after its last loop | Is in pinned host memory, and its initial value may be passed by value |
//!
//! An object that is present keeps its entries and its device copy. The exception is a Fortran
//! descriptor, whose entries would only copy what the device already has.

mod by_value;
mod lookups;
mod object;
mod plan;
mod read_only;
mod result;

use ompdevice_abi::maps::MapType;
use ompdevice_abi::parameters::{Access, Parameter};

pub use self::lookups::resolve_lookups;
use self::object::Object;
pub use self::plan::Plan;
use crate::claims::Claim;
use crate::device::Device;
use crate::omptarget::MapEntry;

/// libomptarget packs private objects of up to 1 KiB into one copy, and alignment may add to the size.
const MAX_OBJECT_BYTES: usize = 1024 - 16;

/// # Safety
/// `entries` are the compiler's for a kernel with `parameters`, and are valid while the result lives.
pub unsafe fn plan_launch<'a>(
    device: &'a Device,
    claim: &Claim,
    entries: &'a [MapEntry],
    parameters: &[Parameter],
) -> Plan<'a> {
    let mut plan = Plan::new(device, entries);
    let argument_count = entries
        .iter()
        .filter(|it| it.has(MapType::TARGET_PARAM))
        .count();
    if argument_count != parameters.len() {
        assert!(
            parameters.iter().all(|it| it.word_mask == 0),
            "a kernel has {} parameters but {argument_count} arguments: compile its source alike for the host and the device",
            parameters.len()
        );
        return plan;
    }
    let mut parameters = parameters.iter().copied();
    for (index, entry) in entries.iter().enumerate() {
        let parameter = entry
            .has(MapType::TARGET_PARAM)
            .then(|| parameters.next())
            .flatten();
        // SAFETY: the caller guarantees this.
        let create_object = || unsafe { Object::new(entries, index, device.number) };
        let is_small = (1..=MAX_OBJECT_BYTES).contains(&entry.size)
            && !entry.has(MapType::LITERAL | MapType::MEMBER_OF)
            && !entry.has_pointer();
        match parameter {
            Some(parameter) if parameter.access == Access::Update => {
                let object = (is_small.then(create_object))
                    .filter(|it| it.is_initialized() && result::pass(&mut plan, it, claim));
                by_value::pass_initial_words(&mut plan, object.as_ref(), parameter)
            }
            Some(parameter) if parameter.word_mask != 0 => {
                by_value::pass(&mut plan, &create_object(), parameter)
            }
            _ if !is_small => {}
            Some(Parameter {
                access: Access::Unknown,
                ..
            }) => {}
            Some(Parameter { access, .. }) => match (access, create_object()) {
                (Access::ReadOnly, object) if object.is_initialized() => {
                    read_only::pass(&mut plan, &object)
                }
                (_, object) if access == Access::Output || object.is_initialized() => {
                    result::pass(&mut plan, &object, claim);
                }
                _ => {}
            },
            // This may be the descriptor of a `declare target` variable.
            None if entry.has(MapType::TO | MapType::FROM) => {}
            None => {
                let object = create_object();
                if let Some(wait) = plan.find_current_descriptor(&object) {
                    plan.remove_object(&object, wait);
                }
            }
        }
    }
    plan
}
