//! Reads kernels' resources from the metadata note of an AMD code object.

use anyhow::{Result, bail};
use object::read::elf::SectionHeader;
use serde::Deserialize;

use super::{Elf, Resources};

const NT_AMDGPU_METADATA: u32 = 32;

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<KernelMetadata>,
}

#[derive(Deserialize)]
struct KernelMetadata {
    #[serde(rename = ".name")]
    name: String,
    #[serde(rename = ".vgpr_count")]
    registers: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    shared_bytes: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    stack_bytes: u32,
    #[serde(rename = ".uses_dynamic_stack", default)]
    dynamic_stack: bool,
    #[serde(rename = ".vgpr_spill_count", default)]
    spill_count: u32,
}

pub fn read_kernels(elf: &Elf) -> Result<Vec<(String, Resources)>> {
    for section in elf.elf_section_table().iter() {
        for note in section
            .notes(elf.endian(), elf.data())?
            .into_iter()
            .flatten()
        {
            let note = note?;
            if note.name() == b"AMDGPU" && note.n_type(elf.endian()) == NT_AMDGPU_METADATA {
                let metadata: Metadata = rmp_serde::from_slice(note.desc())?;
                return Ok(metadata
                    .kernels
                    .into_iter()
                    .map(KernelMetadata::into_named_resources)
                    .collect());
            }
        }
    }
    bail!("the code object has no NT_AMDGPU_METADATA note")
}

impl KernelMetadata {
    fn into_named_resources(self) -> (String, Resources) {
        let resources = Resources {
            registers: self.registers,
            shared_bytes: self.shared_bytes,
            stack_bytes: (!self.dynamic_stack).then_some(self.stack_bytes),
            fixed_stack_bytes: self.stack_bytes,
            spill_count: self.spill_count,
            barriers: None,
        };
        (self.name, resources)
    }
}
