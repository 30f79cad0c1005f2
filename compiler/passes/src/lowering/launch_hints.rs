//! Tells the host library what it needs in order to choose the size of a kernel's launch.

use ompdevice_abi::Vendor;
use ompdevice_abi::kernel::ConfigurationField;
use ompdevice_abi::launch::{self, KernelTraits, LaunchHints, TeamMapping};
use ompdevice_abi::symbols::{self, LoopEntry};
use ompdevice_ir::{Call, Function};

use super::constructs::get_program_callee;
use super::pointer_uses::is_memory_copy;
use crate::kernel::Kernel;
use crate::natural_loop::Loop;

/// Fewer teams have fewer totals to reduce. A short loop's registers fit a block of this size.
const REDUCTION_BLOCK_SIZE: u32 = 512;

/// With the code that starts the loop and reduces.
const MAX_SHORT_INSTRUCTIONS: usize = 250;

pub fn describe_kernel(
    kernel: Kernel,
    vendor: Vendor,
    teams: TeamMapping,
    mut flags: KernelTraits,
) {
    if teams == TeamMapping::Blocks && flags.is_empty() {
        return;
    }
    let functions = find_program_functions(kernel.function);
    flags.set(
        KernelTraits::SHORT_ITERATIONS,
        has_short_iterations(&functions),
    );
    if kernel.get_field(ConfigurationField::ReductionRecordSize) != 0
        || functions.iter().copied().any(has_costly_setup)
    {
        flags |= KernelTraits::COSTLY_BLOCKS;
    }
    // An explicit limit of this value still holds, because the host passes it too.
    if flags.contains(KernelTraits::SHORT_ITERATIONS | KernelTraits::COSTLY_BLOCKS)
        && matches!(teams, TeamMapping::CombinedLoop | TeamMapping::Threads)
        && kernel.get_field(ConfigurationField::MaxTeams) == 0
        && kernel.get_field(ConfigurationField::MaxThreads) == vendor.default_block_size() as i32
    {
        kernel.set_max_threads(REDUCTION_BLOCK_SIZE);
    }
    let max_threads = u16::try_from(kernel.get_field(ConfigurationField::MaxThreads)).unwrap_or(0);
    let hints = LaunchHints {
        teams,
        flags,
        max_threads,
    };
    let name = kernel.function.name() + launch::HINTS_SUFFIX;
    kernel
        .function
        .module()
        .add_exported_variable(&name, &hints.encode());
}

/// Stops early, as the first few functions hold the loops and their setup.
fn find_program_functions(kernel: Function) -> Vec<Function> {
    const MAX_FUNCTIONS: usize = 16;
    let mut functions = vec![kernel];
    for position in 0..MAX_FUNCTIONS {
        let Some(function) = functions.get(position) else {
            break;
        };
        for callee in function.calls().into_iter().filter_map(get_program_callee) {
            if !functions.contains(&callee) {
                functions.push(callee);
            }
        }
    }
    functions
}

fn divides_loop(function: Function) -> bool {
    let mut names = function.calls().into_iter().map(Call::callee_name);
    names.any(|name| LoopEntry::parse(&name).is_some() || name == symbols::BEGIN_CYCLIC_LOOP)
}

/// Whether `functions` are short, and have no loop but those that divide iterations.
fn has_short_iterations(functions: &[Function]) -> bool {
    let has_inner_loop = |&function: &Function| {
        let allowed_count = if divides_loop(function) {
            Loop::find_outermost(function).len()
        } else {
            0
        };
        Loop::find_all(function).len() > allowed_count
    };
    functions
        .iter()
        .map(|it| it.instructions().len())
        .sum::<usize>()
        <= MAX_SHORT_INSTRUCTIONS
        && !functions.iter().any(has_inner_loop)
}

/// Whether each thread copies an array before its loop, as for `firstprivate`.
fn has_costly_setup(function: Function) -> bool {
    const MAX_CHEAP_BYTES: i64 = 128;
    let is_large_copy = |call: &Call| {
        is_memory_copy(*call)
            && call.arguments()[2]
                .as_integer()
                .is_none_or(|it| it > MAX_CHEAP_BYTES)
    };
    let copies = Vec::from_iter(function.calls().into_iter().filter(is_large_copy));
    !copies.is_empty() && (function.has_attribute("kernel") || divides_loop(function)) && {
        let loops = Loop::find_outermost(function);
        copies
            .iter()
            .any(|copy| !loops.iter().any(|it| it.contains(copy.block())))
    }
}
