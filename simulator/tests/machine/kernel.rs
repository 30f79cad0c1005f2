//! Builds a kernel from a few lines of IR that serve both vendors, and runs it.
//!
//! A body can use these names:
//!
//! | Name | Meaning |
//! |---|---|
//! | `%p` | A buffer of [`BUFFER_WORDS`] zeroed `i32`s in global memory |
//! | `%flag` | Its last word |
//! | `%thread_word` | Its word `%tid` |
//! | `%tid`, `%team` | The thread's and the team's numbers |
//! | `TEAM`, `DEVICE` | The vendor's `syncscope`s |
//! | `BARRIER` | The hardware's barrier |
//! | `SYNC` | That barrier with the fences that it needs |

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use ompdevice_sim::{
    Config, ErrorKind, Gpu, Kernel, LaunchGeometry, MemoryLocation, SimulationError, Simulator,
};

pub const NVIDIA: &str = "sm_90";
pub const WAVE64: &str = "gfx90a";
pub const WAVE32: &str = "gfx1100";
pub const ALL_ARCHS: [&str; 3] = [NVIDIA, WAVE64, WAVE32];
pub const BUFFER_WORDS: usize = 256;

/// Odd seeds also release NVIDIA's reconvergence points early.
const SEEDS: std::ops::Range<u64> = 0..4;

const NVIDIA_NAMES: [(&str, &str); 8] = [
    ("SYNC", "BARRIER"),
    (
        "BARRIER",
        "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)",
    ),
    ("TEAM", r#"syncscope("block")"#),
    ("DEVICE", r#"syncscope("device")"#),
    ("$thread", "@llvm.nvvm.read.ptx.sreg.tid.x"),
    ("$team", "@llvm.nvvm.read.ptx.sreg.ctaid.x"),
    ("$kernel", "ptx_kernel"),
    ("$triple", "nvptx64-nvidia-cuda"),
];

const AMD_NAMES: [(&str, &str); 8] = [
    ("SYNC", "fence TEAM release\nBARRIER\nfence TEAM acquire"),
    ("BARRIER", "call void @llvm.amdgcn.s.barrier()"),
    ("TEAM", r#"syncscope("workgroup")"#),
    ("DEVICE", r#"syncscope("agent")"#),
    ("$thread", "@llvm.amdgcn.workitem.id.x"),
    ("$team", "@llvm.amdgcn.workgroup.id.x"),
    ("$kernel", "amdgpu_kernel"),
    ("$triple", "amdgcn-amd-amdhsa"),
];

/// The parts of AMD's data layout that differ from LLVM's default.
const AMD_LAYOUT: &str = r#"target datalayout = "e-p3:32:32-p5:32:32-i64:64-A5-G1""#;

pub struct KernelTest {
    pub config: Config,
    pub geometry: LaunchGeometry,
    body: String,
    globals: String,
}

impl KernelTest {
    pub fn new(arch: &str, teams: u32, threads: u32, body: impl Into<String>) -> KernelTest {
        let config = Config {
            check: true,
            deadlock_timeout: Duration::ZERO,
            ..Config::new(Gpu::from_name(arch).unwrap())
        };
        let geometry = LaunchGeometry {
            grid: [teams, 1, 1],
            block: [threads, 1, 1],
            dynamic_shared_bytes: 0,
            stack_bytes: None,
        };
        KernelTest {
            config,
            geometry,
            body: body.into(),
            globals: String::new(),
        }
    }

    /// Adds variables and functions to the module.
    pub fn with_globals(mut self, globals: &str) -> KernelTest {
        self.globals += globals;
        self
    }

    pub fn with_config(mut self, change: impl FnOnce(&mut Config)) -> KernelTest {
        change(&mut self.config);
        self
    }

    fn emit_module(&self) -> String {
        let (layout, names) = match self.config.gpu.is_nvidia() {
            true => ("", NVIDIA_NAMES),
            false => (AMD_LAYOUT, AMD_NAMES),
        };
        let KernelTest { body, globals, .. } = self;
        let text = format!(
            r#"{layout}
            target triple = "$triple"
            attributes #0 = {{ nounwind }}
            {globals}
            define $kernel void @kernel(ptr %p) #0 {{
            entry:
              %tid = call i32 $thread()
              %team = call i32 $team()
              %thread_word = getelementptr i32, ptr %p, i32 %tid
              %flag = getelementptr i32, ptr %p, i32 {}
              {body}
              ret void
            }}"#,
            BUFFER_WORDS - 1
        );
        names.iter().fold(text, |text, (name, replacement)| {
            text.replace(name, replacement)
        })
    }

    /// Returns the contents of the buffer after the launch.
    pub fn run(&self, seed: u64) -> Result<[u32; BUFFER_WORDS], Box<SimulationError>> {
        let simulator = Simulator::new(Config {
            seed,
            ..self.config.clone()
        });
        let program = simulator.load_modules(&[self.emit_module().as_bytes()], 0)?;
        let kernel = Kernel::from_name(&Arc::new(program), "kernel", 0).unwrap();
        let mut words = [0u32; BUFFER_WORDS];
        let bytes = size_of_val(&words) as u64;
        let buffer = simulator
            .allocate(bytes, MemoryLocation::Device(0))
            .unwrap();
        simulator.fill(buffer, &[0], bytes)?;
        simulator.launch(&kernel, self.geometry, &buffer.to_le_bytes())?;
        // SAFETY: `words` has that many bytes.
        unsafe { simulator.copy(words.as_mut_ptr() as u64, buffer, bytes) }?;
        Ok(words)
    }

    /// Asserts that, under every seed, the launch succeeds and the buffer begins with `expected`.
    #[track_caller]
    pub fn assert_output(&self, expected: &[u32]) {
        for seed in SEEDS {
            let arch = &self.config.gpu.name;
            match self.run(seed) {
                Ok(words) => assert_eq!(&words[..expected.len()], expected, "{arch}, seed {seed}"),
                Err(error) => panic!("{arch}: {error}"),
            }
        }
    }

    /// Asserts that, under every seed, the launch fails with `kind` and a report that contains all
    /// `substrings`.
    #[track_caller]
    pub fn assert_error(&self, kind: ErrorKind, substrings: &[&str]) {
        for seed in SEEDS {
            let arch = &self.config.gpu.name;
            let Err(error) = self.run(seed) else {
                panic!("{arch}, seed {seed}: no {kind} was reported");
            };
            assert_eq!(error.kind, kind, "{arch}: {error}");
            for substring in substrings.iter().chain([&&*format!("--seed {seed}")]) {
                assert!(
                    error.report.contains(substring),
                    "{arch}: no `{substring}` in {error}"
                );
            }
        }
    }
}

fn create_label() -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    format!("block{}", COUNT.fetch_add(1, Relaxed))
}

/// Runs `body` where `comparison`, such as `eq i32 %tid, 0`, holds.
pub fn emit_if(comparison: &str, body: &str) -> String {
    let name = create_label();
    format!(
        "%{name}.test = icmp {comparison}
        br i1 %{name}.test, label %{name}, label %{name}.end
        {name}:
        {body}
        br label %{name}.end
        {name}.end:
        "
    )
}

/// Runs `body` in one thread of each team.
pub fn emit_in_thread(thread: u32, body: &str) -> String {
    emit_if(&format!("eq i32 %tid, {thread}"), body)
}

pub fn emit_in_team(team: u32, body: &str) -> String {
    emit_if(&format!("eq i32 %team, {team}"), body)
}

/// Repeats `instruction`, which returns an `i32`, until it returns `expected`.
pub fn emit_loop_until(instruction: &str, expected: &str) -> String {
    let name = create_label();
    format!(
        "br label %{name}
        {name}:
        %{name}.value = {instruction}
        %{name}.test = icmp eq i32 %{name}.value, {expected}
        br i1 %{name}.test, label %{name}.end, label %{name}
        {name}.end:
        "
    )
}

/// Adds 1 to the `i32` at `pointer`, by a plain load and store.
pub fn emit_increment(pointer: &str) -> String {
    let name = create_label();
    format!(
        "%{name}.old = load i32, {pointer}
        %{name}.new = add i32 %{name}.old, 1
        store i32 %{name}.new, {pointer}
        "
    )
}

pub const LOAD_FLAG: &str = "load atomic i32, ptr %flag DEVICE acquire, align 4";
pub const STORE_FLAG: &str = "store atomic i32 1, ptr %flag DEVICE release, align 4\n";

/// Runs `body` under a spin lock at `%flag`.
pub fn emit_locked(body: &str) -> String {
    emit_loop_until("atomicrmw xchg ptr %flag, i32 1 DEVICE monotonic", "0")
        + "fence DEVICE acquire\n"
        + body
        + "store atomic i32 0, ptr %flag DEVICE release, align 4\n"
}
