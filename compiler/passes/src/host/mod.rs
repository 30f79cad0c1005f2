//! The passes that serve the host's side of a launch.

mod accesses;
mod by_value;
mod descriptors;
mod flat_mappers;
mod initial_values;
mod parameters;
mod private_copies;

pub use descriptors::annotate_component_descriptors;
pub use flat_mappers::remove_flat_mappers;
pub use parameters::describe_parameters;
pub use private_copies::annotate_private_copies;
