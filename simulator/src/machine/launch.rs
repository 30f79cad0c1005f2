//! Validates one launch, and sets up its arguments and its order among the other launches.

use super::{
    Kernel, LaunchGeometry, LaunchRecord, Simulator, context::LaunchContext, count::LaunchCounters,
    scheduler,
};
use crate::{
    Config, MemoryLocation,
    check::LaunchOrder,
    error::{ErrorKind, Result, SimulationError},
    memory::{AllocationKind, GlobalMemory, LaneViews, Stacks},
};

const DISPATCH_PACKET_BYTES: usize = 64;

pub fn run_launch(
    simulator: &Simulator,
    kernel: &Kernel,
    geometry: LaunchGeometry,
    arguments: &[u8],
) -> Result {
    let config = &simulator.config;
    validate_launch(config, kernel, geometry)?;
    let (arguments, dispatch_packet) =
        allocate_arguments(&mut simulator.memory.write(), kernel, geometry, arguments)?;
    let mut history = simulator.history.lock();
    let teams = history.team_count..history.team_count + geometry.get_team_count();
    history.team_count = teams.end;
    history.launch_count += 1;
    let running = history
        .recent_launches
        .iter()
        .filter(|launch| launch.is_running);
    let order = LaunchOrder {
        first_team: teams.start,
        epoch: history
            .recent_launches
            .first()
            .map_or(teams.start, |oldest| oldest.teams.start),
        overlapped: running.map(|launch| launch.teams.clone()).collect(),
    };
    let launch_index = history.recent_launches.len();
    history.recent_launches.push(LaunchRecord {
        kernel: kernel.clone(),
        teams,
        is_running: true,
    });

    let number = history.launch_count;
    drop(history);

    let create_context = |worker: u64| LaunchContext {
        config,
        kernel,
        geometry,
        warp_size: config.gpu.warp_size,
        is_lockstep: !config.gpu.is_nvidia(),
        number,
        arguments,
        dispatch_packet,
        order: order.clone(),
        random: fastrand::Rng::with_seed(config.seed.rotate_left(32) ^ number ^ worker << 48),
        launch_counters: config.counts.is_some().then(LaunchCounters::default),
        frame_pool: Vec::new(),
        views: [LaneViews::EMPTY; _],
        generation: 0,
        addresses: [0; _],
    };
    let mut context = create_context(0);
    let result = match config.skip_kernels {
        true => Ok(()),
        false => scheduler::run_teams(simulator, &mut context, &create_context),
    };

    let mut history = simulator.history.lock();
    history.recent_launches[launch_index].is_running = false;
    if !history
        .recent_launches
        .iter()
        .any(|launch| launch.is_running)
    {
        history.recent_launches.clear();
        history.release_clocks.clear();
    }
    drop(history);
    simulator
        .memory
        .write()
        .free_without_quarantine(arguments)?;
    result.map_err(|error| {
        let advice = match config.is_parallel() {
            true => "--check or --seed makes the schedule repeatable".to_owned(),
            false => format!("replay with --seed {}", config.seed),
        };
        error.add_note(format!("kernel {}\n{advice}", kernel.name))
    })?;
    if let (Some(launch_counters), Some(file)) = (context.launch_counters.take(), &config.counts) {
        launch_counters.append_to(file, kernel, &config.gpu, geometry)?;
    }
    Ok(())
}

fn validate_launch(config: &Config, kernel: &Kernel, geometry: LaunchGeometry) -> Result {
    const MAX_TEAMS: u64 = 1 << 32;
    let LaunchGeometry {
        grid,
        block,
        dynamic_shared_bytes,
        stack_bytes,
    } = geometry;
    let shared = kernel.signature.static_lds_bytes + u64::from(dynamic_shared_bytes);
    let max_shared_bytes = config.gpu.get_max_shared_bytes();
    let stack = kernel.program.functions[kernel.signature.function].frame_size;
    let violation = if !(1..=kernel.signature.max_threads).contains(&geometry.get_thread_count()) {
        format!(
            "teams of {block:?} threads, but its team size must be from 1 to {}",
            kernel.signature.max_threads
        )
    } else if !(1..=MAX_TEAMS).contains(&geometry.get_team_count()) {
        format!("a grid of {grid:?} teams, but the team count must be from 1 to {MAX_TEAMS}")
    } else if shared > max_shared_bytes.into() {
        format!(
            "{shared} bytes of shared memory, but {} has {max_shared_bytes}",
            config.gpu.name
        )
    } else if u64::from(stack) > Stacks::LIMIT {
        format!(
            "{stack} bytes of stack for each thread, but the limit is {}",
            Stacks::LIMIT
        )
    } else if let Some(bytes) = stack_bytes.filter(|&it| it < kernel.signature.fixed_stack_bytes) {
        format!(
            "{bytes} bytes of stack for each thread, but it needs at least {}: raise LIBOMPTARGET_STACK_SIZE",
            kernel.signature.fixed_stack_bytes
        )
    } else {
        return Ok(());
    };
    Err(SimulationError::new(
        ErrorKind::Usage,
        format!("{} is launched with {violation}", kernel.name),
    ))
}

/// Returns the address of the arguments, and of the HSA dispatch packet after them.
fn allocate_arguments(
    memory: &mut GlobalMemory,
    kernel: &Kernel,
    geometry: LaunchGeometry,
    arguments: &[u8],
) -> Result<(u64, u64)> {
    let LaunchGeometry {
        grid,
        block,
        dynamic_shared_bytes,
        ..
    } = geometry;
    let packet_offset = arguments.len().next_multiple_of(DISPATCH_PACKET_BYTES);
    let mut bytes = arguments.to_vec();
    bytes.resize(packet_offset, 0);
    let u16_fields = [0, 0, block[0], block[1], block[2], 0].map(|half| half as u16);
    let [x, y, z] = [0, 1, 2].map(|axis| grid[axis].wrapping_mul(block[axis]));
    bytes.extend(u16_fields.into_iter().flat_map(u16::to_le_bytes));
    bytes.extend(
        [
            x,
            y,
            z,
            0,
            kernel.signature.static_lds_bytes as u32 + dynamic_shared_bytes,
        ]
        .into_iter()
        .flat_map(u32::to_le_bytes),
    );
    bytes.resize(packet_offset + DISPATCH_PACKET_BYTES, 0);

    let allocation_kind = AllocationKind::Variable {
        name: "the kernel's arguments".into(),
        align: 64,
        is_undefined: false,
        is_read_only: true,
    };
    let address = memory.allocate(
        bytes.len() as u64,
        MemoryLocation::Device(kernel.device),
        allocation_kind,
    );
    let address = address.ok_or_else(|| {
        SimulationError::new(
            ErrorKind::Usage,
            "out of device memory: cannot allocate the kernel's arguments",
        )
    })?;
    // SAFETY: the source is `bytes`, which is live and has that length.
    unsafe { memory.copy(address, bytes.as_ptr() as u64, bytes.len() as u64) }?;
    Ok((address, address + packet_offset as u64))
}
