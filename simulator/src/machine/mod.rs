//! The simulated devices, and their interface to the emulated drivers.

mod access;
mod address;
mod atomic;
mod call;
mod collective;
mod context;
mod count;
mod driver_function;
mod frame;
mod instrument;
mod interpreter;
mod launch;
mod load_store;
mod report;
mod scheduler;
mod special_register;
mod team;
mod undefined_bits;
mod warp;

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{
            AtomicU64,
            Ordering::{Acquire, Relaxed, Release},
        },
    },
};

use parking_lot::{Mutex, MutexGuard, RwLock, RwLockReadGuard};

use crate::{
    Config, MemoryLocation, Program,
    check::ReleaseClocks,
    error::Result,
    image::Image,
    ir::Module,
    lower::lower,
    memory::{AllocationKind, GlobalMemory, Word},
    program::Signature,
};

#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    pub program: Arc<Program>,
    pub signature: Signature,
    pub device: u32,
}

impl Kernel {
    pub fn from_name(program: &Arc<Program>, name: &str, device: u32) -> Option<Kernel> {
        let signature = program.kernels.get(name)?.clone();
        Some(Kernel {
            name: name.into(),
            program: program.clone(),
            signature,
            device,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct LaunchGeometry {
    /// In teams.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
    /// Each thread's stack on the GPU. `None` if the code generator has made it large enough.
    pub stack_bytes: Option<u32>,
}

impl LaunchGeometry {
    fn get_team_count(&self) -> u64 {
        self.grid
            .into_iter()
            .map(u64::from)
            .fold(1, u64::saturating_mul)
    }

    fn get_thread_count(&self) -> u32 {
        self.block.into_iter().fold(1, u32::saturating_mul)
    }
}

/// Returns the coordinate along `axis` of the linear `index` in a grid or block of `sizes`.
fn get_coordinate(index: u64, sizes: [u32; 3], axis: usize) -> u64 {
    sizes[..axis]
        .iter()
        .fold(index, |index, &size| index / u64::from(size))
        % u64::from(sizes[axis])
}

/// The state of the launches that only one host thread at a time may use.
#[derive(Default)]
struct LaunchHistory {
    release_clocks: ReleaseClocks,
    /// The launches since the devices were last idle.
    recent_launches: Vec<LaunchRecord>,
    launch_count: u64,
    team_count: u64,
}

/// A worker's access to the state that all launches share, for one scheduling round.
struct GlobalState<'a> {
    memory: RwLockReadGuard<'a, GlobalMemory>,
    /// Held unless teams run in parallel, so that the rounds of all launches exclude each other.
    history: Option<MutexGuard<'a, LaunchHistory>>,
    /// Copies of the simulator's counters, so that workers do not contend for them.
    progress: u64,
    nanoseconds: u64,
}

impl GlobalState<'_> {
    /// Runs `change` while no worker is accessing memory.
    fn change_memory<T>(&mut self, change: impl FnOnce(&mut GlobalMemory) -> T) -> T {
        let lock = RwLockReadGuard::rwlock(&self.memory);
        RwLockReadGuard::unlocked(&mut self.memory, || change(&mut lock.write()))
    }
}

struct LaunchRecord {
    kernel: Kernel,
    teams: Range<u64>,
    is_running: bool,
}

pub struct Simulator {
    config: Config,
    /// A worker holds this for reading during a round. It is locked after `history`.
    memory: RwLock<GlobalMemory>,
    history: Mutex<LaunchHistory>,
    /// Counts the events that could end a wait: memory changes and thread exits.
    progress: AtomicU64,
    nanoseconds: AtomicU64,
}

impl Simulator {
    pub fn new(config: Config) -> Simulator {
        Simulator {
            memory: RwLock::new(GlobalMemory::new(&config)),
            history: Mutex::default(),
            progress: AtomicU64::new(0),
            nanoseconds: AtomicU64::new(0),
            config,
        }
    }

    /// Runs one scheduling round, and then yields the locks to the host and to other launches.
    fn with_global_state<'a, T>(&'a self, run_round: impl FnOnce(&mut GlobalState<'a>) -> T) -> T {
        let history = (!self.config.is_parallel()).then(|| self.history.lock());
        let memory = self.memory.read();
        let initial_progress = self.progress.load(Acquire);
        let mut global_state = GlobalState {
            memory,
            history,
            progress: initial_progress,
            nanoseconds: self.nanoseconds.load(Relaxed),
        };
        let result = run_round(&mut global_state);
        self.progress
            .fetch_add(global_state.progress - initial_progress, Release);
        self.nanoseconds
            .fetch_max(global_state.nanoseconds, Relaxed);
        RwLockReadGuard::unlock_fair(global_state.memory);
        if let Some(history) = global_state.history {
            MutexGuard::unlock_fair(history);
        }
        result
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn allocate(&self, bytes: u64, location: MemoryLocation) -> Option<u64> {
        self.memory
            .write()
            .allocate(bytes, location, AllocationKind::Buffer)
    }

    pub fn free(&self, address: u64) -> Result {
        self.memory.write().free(address)
    }

    /// Allows kernels to access memory that the host allocated.
    ///
    /// # Safety
    /// The range is valid for reads and writes until it is passed to [`Simulator::free`].
    pub unsafe fn register_host_memory(&self, address: u64, bytes: u64) {
        // SAFETY: the caller guarantees the same precondition.
        unsafe { self.memory.write().register_host_memory(address, bytes) }
    }

    pub fn find_allocation(&self, address: u64) -> Option<(Range<u64>, MemoryLocation)> {
        self.memory.read().find_allocation(address)
    }

    pub fn get_available_bytes(&self, device: u32) -> u64 {
        self.memory.read().get_available_bytes(device)
    }

    /// The size of the heap behind NVIDIA's `malloc`.
    pub fn get_driver_heap_limit(&self) -> u64 {
        self.memory.read().driver_heap_limit
    }

    pub fn set_driver_heap_limit(&self, bytes: u64) {
        self.memory.write().driver_heap_limit = bytes;
    }

    /// # Safety
    /// If `to` or `from` is not in a simulated allocation, it is host memory valid for `bytes`
    /// bytes.
    pub unsafe fn copy(&self, to: u64, from: u64, bytes: u64) -> Result {
        if bytes == 0 {
            return Ok(());
        }
        let mut memory = self.memory.write();
        self.progress.fetch_add(1, Release);
        // SAFETY: the caller guarantees the same precondition.
        unsafe { memory.copy(to, from, bytes) }
    }

    pub fn fill(&self, to: u64, pattern: &[u8], count: u64) -> Result {
        let bytes = count.saturating_mul(pattern.len() as u64);
        let memory = self.memory.write();
        self.progress.fetch_add(1, Release);
        let device = match memory.find_allocation(to) {
            Some((_, MemoryLocation::Device(device))) => device,
            _ => 0,
        };
        let view = memory.locate_access(to, bytes, Some(device))?;
        for (address, &byte) in (to..to + bytes).zip(pattern.iter().cycle()) {
            view.write(address, 1, Word::from_value(byte.into()));
        }
        Ok(())
    }

    /// Loads a device image: an ELF file with IR inside.
    pub fn load(&self, image: &[u8], device: u32) -> Result<Arc<Program>> {
        let image = Image::parse(image)?;
        let mut program = self.load_modules(&image.extract_modules()?, device)?;
        image.apply_stack_sizes(&mut program)?;
        for name in image.list_constructor_tables() {
            if program.find_variable(name).is_none() {
                let allocation_kind = AllocationKind::Variable {
                    name: name.into(),
                    align: 8,
                    is_undefined: false,
                    is_read_only: false,
                };
                let address = self.memory.write().allocate(
                    8,
                    MemoryLocation::Device(device),
                    allocation_kind,
                );
                program
                    .variables
                    .extend(address.map(|address| (name.into(), address..address + 8)));
            }
        }
        Ok(Arc::new(program))
    }

    /// Links and loads modules of IR, as bitcode or text.
    pub fn load_modules(&self, modules: &[&[u8]], device: u32) -> Result<Program> {
        let module = Module::link(modules)?;
        Ok(lower(
            module,
            &self.config.gpu,
            &mut self.memory.write(),
            device,
        )?)
    }

    /// Runs `kernel` to completion. Launches from several threads are interleaved.
    pub fn launch(&self, kernel: &Kernel, geometry: LaunchGeometry, arguments: &[u8]) -> Result {
        launch::run_launch(self, kernel, geometry, arguments)
    }
}
