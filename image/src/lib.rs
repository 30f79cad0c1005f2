//! Reads what ptxas and the AMDGPU back end record in a device image. It knows nothing of OpenMP.

mod amdgpu;
mod cubin;
mod occupancy;

use anyhow::{Context, Result};
use object::read::elf::{ElfFile64, FileHeader};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, Pod, ReadRef};
use serde::Serialize;

pub use occupancy::Occupancy;

pub type Elf<'a> = ElfFile64<'a, Endianness>;

pub const TRUNCATED_IMAGE: &str = "the device image is truncated";

/// A kernel's resource usage.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Resources {
    /// For each thread. On AMD, the vector registers.
    pub registers: u32,
    /// For each team. From sm_90 on, a kernel that uses any is allocated 1024 more bytes.
    pub shared_bytes: u32,
    /// For each thread; `None` where recursion or indirect calls leave it unknown.
    pub stack_bytes: Option<u32>,
    /// The part of the stack that is known even then. On NVIDIA, that is the kernel's own frame.
    #[serde(skip)]
    pub fixed_stack_bytes: u32,
    /// On NVIDIA, the kernel's instructions that spill or refill a register. On AMD, the spilled
    /// vector registers.
    #[serde(skip)]
    pub spill_count: u32,
    /// The hardware barriers in use. AMD does not record them.
    pub barriers: Option<u32>,
}

pub fn is_cubin(elf: &Elf) -> bool {
    const EM_CUDA: u16 = 190;
    elf.elf_header().e_machine(elf.endian()) == EM_CUDA
}

/// Returns each kernel's name and resources.
pub fn read_kernels(elf: &Elf) -> Result<Vec<(String, Resources)>> {
    match is_cubin(elf) {
        true => cubin::read_kernels(elf),
        false => amdgpu::read_kernels(elf),
    }
}

/// Returns each function's name and frame size in bytes. Only a cubin records them.
pub fn read_frame_sizes(elf: &Elf) -> Result<Vec<(String, u32)>> {
    match is_cubin(elf) {
        true => cubin::read_frame_sizes(elf),
        false => Ok(Vec::new()),
    }
}

/// Reads the start of the initial value of the variable `symbol`, which is not all zeros.
pub fn read_variable<'a, T: Pod>(elf: &Elf<'a>, symbol: &impl ObjectSymbol<'a>) -> Result<T> {
    let section = elf.section_by_index(symbol.section_index().context(TRUNCATED_IMAGE)?)?;
    let offset = symbol.address().wrapping_sub(section.address());
    read_value(section.data()?, offset)
}

pub fn read_value<T: Pod>(bytes: &[u8], offset: u64) -> Result<T> {
    bytes.read_at(offset).ok().copied().context(TRUNCATED_IMAGE)
}
