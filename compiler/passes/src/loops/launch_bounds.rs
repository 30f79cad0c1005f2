//! Given a small bound on a block's size, ptxas often spends enough registers to lower the occupancy.
//! This drops the bound, as most CUDA kernels have none.

use ompdevice_abi::attributes;
use ompdevice_ir::Module;

/// A block of this size can launch with any number of registers.
const MAX_UNBOUNDED_THREADS: u32 = 256;

pub fn remove_launch_bounds(module: Module) {
    const BOUND: &str = "nvvm.maxntid";
    for kernel in module.defined_functions() {
        let bound = kernel
            .get_attribute(BOUND)
            .and_then(|it| it.parse::<u32>().ok());
        // The program's own request for resident blocks needs the bound.
        if kernel.has_attribute(attributes::DISTRIBUTES_ITERATIONS)
            && !kernel.has_attribute("nvvm.minctasm")
            && bound.is_some_and(|it| it <= MAX_UNBOUNDED_THREADS)
        {
            kernel.remove_attribute(BOUND);
        }
    }
}
