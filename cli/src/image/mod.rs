//! Reads the device images inside an executable, and each kernel's resource usage.

use std::mem::offset_of;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs};

use anyhow::{Context, Result, bail};
use cpp_demangle::DemangleOptions;
use object::{Object, ObjectSection, ObjectSymbol, ReadRef};
use ompdevice_abi::kernel::{ENVIRONMENT_SUFFIX, ExecutionMode, KernelEnvironment};
use ompdevice_abi::notes::{self, KernelName, Note, NoteKind};
use ompdevice_image::{Elf, TRUNCATED_IMAGE, read_value, read_variable};
use serde::Serialize;

pub use ompdevice_image::Occupancy;
pub use ompdevice_image::Resources;

use crate::{Arch, Vendor};

/// The code for one GPU model.
pub struct Image {
    pub arch: Arch,
    /// A cubin or an AMD code object.
    pub bytes: Vec<u8>,
}

/// A kernel's execution mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Generic,
    Spmd,
    GenericSpmd,
    NoLoop,
    Bare,
}

impl Mode {
    /// Decodes the `execution_mode` of a kernel environment.
    fn from_bits(bits: u8) -> Result<Self> {
        const GENERIC_SPMD: ExecutionMode = ExecutionMode::GENERIC.union(ExecutionMode::SPMD);
        const SPMD_NO_LOOP: ExecutionMode = ExecutionMode::SPMD.union(ExecutionMode::NO_LOOP);
        Ok(match ExecutionMode::from_bits_retain(bits) {
            ExecutionMode::GENERIC => Self::Generic,
            ExecutionMode::SPMD => Self::Spmd,
            GENERIC_SPMD => Self::GenericSpmd,
            SPMD_NO_LOOP => Self::NoLoop,
            _ => bail!("unknown execution mode {bits}: was it built by another LLVM release?"),
        })
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Kernel {
    pub name: String,
    pub arch: Arch,
    pub mode: Mode,
    /// The team size of a large launch: the compiler's limit, or else the host's default.
    pub threads: u32,
    #[serde(flatten)]
    pub resources: Resources,
    /// See `ompdevice_abi::notes`.
    #[serde(skip)]
    notes: Arc<str>,
}

impl Kernel {
    /// Returns `None` for a GPU whose resource limits are unknown.
    pub fn compute_occupancy(&self) -> Option<Occupancy> {
        Occupancy::compute(self.arch.get_model(), self.threads, &self.resources)
    }

    /// Returns the function and line of the target region.
    pub fn get_source_location(&self) -> Option<(&str, u32)> {
        KernelName::parse(&self.name).map(|name| (name.function, name.line))
    }

    pub fn list_notes(&self, kind: NoteKind) -> impl Iterator<Item = Note<'_>> {
        Note::parse_all(&self.notes).filter(move |note| note.kind == kind)
    }
}

/// Returns the source's name of a C, C++ or Fortran function.
pub fn demangle(symbol: &str, options: &DemangleOptions) -> String {
    // flang puts a capital letter before each of the names, which are in lower case.
    if symbol.starts_with("_Q") {
        return symbol
            .rsplit(char::is_uppercase)
            .next()
            .unwrap_or(symbol)
            .to_owned();
    }
    // A C name such as `f` would otherwise be read as the mangled type `float`.
    let parsed = (cpp_demangle::Symbol::new(symbol).ok()).filter(|_| symbol.starts_with("_Z"));
    (parsed.and_then(|it| it.demangle_with_options(options).ok())).unwrap_or(symbol.to_owned())
}

/// Returns the kernels of all the images in an executable or a shared library.
pub fn read_kernels(executable: &Path) -> Result<Vec<Kernel>> {
    let mut all = Vec::new();
    for image in read_images(executable)? {
        let kernels = image.read_kernels();
        all.extend(kernels.with_context(|| format!("cannot read the {} image", image.arch))?);
    }
    Ok(all)
}

/// Returns the images in an executable or a shared library.
pub fn read_images(executable: &Path) -> Result<Vec<Image>> {
    let read = || {
        let bytes = fs::read(executable)?;
        let host = Elf::parse(&*bytes).context("not an ELF executable")?;
        let Some(section) = host.section_by_name(".llvm.offloading") else {
            return Ok(Vec::new());
        };
        parse_offload_binaries(section.data()?)
    };
    read().with_context(|| executable.display().to_string())
}

/// Returns the release of the libomptarget that an executable or a shared library links, if any.
pub fn read_llvm_release(executable: &Path) -> Option<String> {
    let bytes = fs::read(executable).ok()?;
    let names = Elf::parse(&*bytes)
        .ok()?
        .section_by_name(".dynstr")?
        .data()
        .ok()?;
    let version = (names.split(|&byte| byte == 0))
        .find_map(|name| str::from_utf8(name).ok()?.strip_prefix("libomptarget.so."))?;
    Some(version.split('.').next()?.to_owned())
}

/// Whether an executable declares `requires unified_shared_memory`. False for other files.
pub fn requires_unified_memory(executable: &Path) -> bool {
    // An `EntryTy` of `llvm/Frontend/Offloading/Utility.h`, and the values that libomptarget tests.
    const ENTRY_BYTES: usize = 56;
    const REQUIRES_FLAG: u64 = 0x10 << 32;
    const UNIFIED_SHARED_MEMORY: u64 = 8;
    let bytes = fs::read(executable).unwrap_or_default();
    let host = Elf::parse(&*bytes).ok();
    let entries = host.and_then(|host| host.section_by_name("llvm_offload_entries")?.data().ok());
    entries
        .unwrap_or_default()
        .chunks(ENTRY_BYTES)
        .any(|entry| {
            read_u64_array(entry, 0).is_ok_and(|[_, flags, _, _, _, data]| {
                flags & REQUIRES_FLAG != 0 && data & UNIFIED_SHARED_MEMORY != 0
            })
        })
}

/// Parses consecutive offload binaries, whose layout is defined in `llvm/Object/OffloadBinary.h`.
fn parse_offload_binaries(mut section: &[u8]) -> Result<Vec<Image>> {
    const MAGIC: [u8; 4] = [0x10, 0xFF, 0x10, 0xAD];
    let mut images = Vec::new();
    // The linker pads between binaries.
    while let Some(start) = section.windows(4).position(|bytes| bytes == MAGIC) {
        let binary = &section[start..];
        let [signature, size, entry] = read_u64_array(binary, 0)?;
        // The version follows the magic bytes. From version 2, each string also has a length.
        let string_entry_bytes = if signature >> 32 < 2 { 16 } else { 24 };
        let [_, strings, string_count, image, image_size] = read_u64_array(binary, entry)?;
        let read_string = |offset| binary.read_bytes_at_until(offset..size, 0).ok();
        for index in 0..string_count {
            let [key, value] =
                read_u64_array(binary, strings.saturating_add(string_entry_bytes * index))?;
            let value = read_string(value).and_then(|name| str::from_utf8(name).ok());
            // An image for the host itself has no GPU architecture.
            if let (Some(b"arch"), Some(Ok(arch))) = (read_string(key), value.map(str::parse)) {
                let bytes = binary.read_bytes_at(image, image_size).ok();
                let bytes = bytes.context(TRUNCATED_IMAGE)?.to_vec();
                images.push(Image { arch, bytes });
            }
        }
        section = (binary.get(MAGIC.len().max(size as usize)..)).context(TRUNCATED_IMAGE)?;
    }
    Ok(images)
}

fn read_u64_array<const N: usize>(bytes: &[u8], offset: u64) -> Result<[u64; N]> {
    Ok(read_value::<[[u8; 8]; N]>(bytes, offset)?.map(u64::from_le_bytes))
}

impl Image {
    pub fn read_kernels(&self) -> Result<Vec<Kernel>> {
        let elf = Elf::parse(&*self.bytes).context(
            "the image is not machine code: pass a linked program, built without -fopenmp-target-jit",
        )?;
        let default_threads = match self.arch.get_vendor() {
            Vendor::Nvidia => 128,
            Vendor::Amd => 256,
        };
        let symbols: std::collections::HashMap<_, _> = (elf.symbols())
            .filter_map(|symbol| Some((symbol.name().ok()?, symbol)))
            .collect();
        let mut kernels = Vec::new();
        for (name, resources) in ompdevice_image::read_kernels(&elf)? {
            let find_symbol = |suffix| symbols.get(format!("{name}{suffix}").as_str());
            let notes = find_symbol(notes::TABLE_SUFFIX).and_then(|symbol| {
                let section = elf.section_by_index(symbol.section_index()?).ok()?;
                section.data_range(symbol.address(), symbol.size()).ok()?
            });
            let (mode, limit) = match find_symbol(ENVIRONMENT_SUFFIX) {
                Some(symbol) => read_configuration(&elf, symbol)?,
                None => (Mode::Bare, None),
            };
            kernels.push(Kernel {
                name,
                arch: self.arch.clone(),
                mode,
                threads: limit.unwrap_or(default_threads),
                resources,
                notes: String::from_utf8_lossy(notes.unwrap_or_default()).into(),
            });
        }
        kernels.sort_by_cached_key(|kernel| {
            let location = kernel.get_source_location();
            location.map(|(function, line)| (function.to_owned(), line))
        });
        Ok(kernels)
    }
}

/// Returns the execution mode and the thread limit in the kernel environment `symbol`.
fn read_configuration<'a>(
    elf: &Elf<'a>,
    symbol: &impl ObjectSymbol<'a>,
) -> Result<(Mode, Option<u32>)> {
    let environment: [u8; size_of::<KernelEnvironment>()] = read_variable(elf, symbol)?;
    let mode = Mode::from_bits(environment[offset_of!(KernelEnvironment, execution_mode)])?;
    let max_threads = read_value(
        &environment,
        offset_of!(KernelEnvironment, max_threads) as u64,
    )?;
    let limit = u32::try_from(i32::from_le_bytes(max_threads)).ok();
    Ok((mode, limit.filter(|&threads| threads > 0)))
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Generic => "generic",
            Self::Spmd => "SPMD",
            Self::GenericSpmd => "generic-SPMD",
            Self::NoLoop => "no-loop",
            Self::Bare => "bare",
        })
    }
}
