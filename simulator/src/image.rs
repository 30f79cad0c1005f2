//! Extracts the IR that is embedded in a device image, and the stack sizes of its machine code.

use anyhow::{Context, Result, ensure};
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol,
    elf::{FileHeader64, SectionHeader64},
    read::elf::FileHeader,
};
use ompdevice_image::Elf;
use rustc_hash::FxHashMap;

use crate::Program;

const EMBEDDING_HINT: &str =
    "build the program with the flags that `ompdevice flags` prints for the simulator";

/// The bytes of the ELF file at `start`, for a driver call that is given no size.
///
/// # Safety
/// `start` is a whole 64-bit ELF file, as a linker writes it, that lives for `'a`.
pub unsafe fn get_elf_bytes<'a>(start: *const u8) -> Result<&'a [u8]> {
    // SAFETY: every length passed here is one that the file's own header states.
    let get_prefix = |length| unsafe { std::slice::from_raw_parts(start, length) };
    let header =
        FileHeader64::<LittleEndian>::parse(get_prefix(size_of::<FileHeader64<LittleEndian>>()))
            .context("the device image is not an ELF file")?;
    let endian = LittleEndian;
    let table = usize::from(header.e_shnum(endian)) * size_of::<SectionHeader64<LittleEndian>>();
    let segments = usize::from(header.e_phnum(endian)) * usize::from(header.e_phentsize(endian));
    // NVIDIA's linker puts these two tables after all the sections.
    Ok(get_prefix(
        (header.e_shoff(endian) as usize + table).max(header.e_phoff(endian) as usize + segments),
    ))
}

pub struct Image<'a>(Elf<'a>);

impl<'a> Image<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Image<'a>> {
        Ok(Image(
            Elf::parse(bytes).context("the device image is not an ELF file")?,
        ))
    }

    /// Returns the bitcode of the LTO module, and of each translation unit compiled without LTO.
    pub fn extract_modules(&self) -> Result<Vec<&'a [u8]>> {
        let mut modules = Vec::new();
        if let Some(section) = self.0.section_by_name(".llvmbc") {
            modules.push(section.data()?);
        }
        for symbol in self.0.symbols() {
            let name = symbol.name()?;
            if name.starts_with("__ompdevice_ir_") || name.starts_with("llvm_$_embedded_$_module") {
                let section = self
                    .0
                    .section_by_index(symbol.section_index().context("the IR has no section")?)?;
                modules.extend(section.data_range(symbol.address(), symbol.size())?);
            }
        }
        modules.retain(|bitcode| !bitcode.is_empty());
        ensure!(
            !modules.is_empty(),
            "the device image contains no embedded IR: {EMBEDDING_HINT}"
        );
        Ok(modules)
    }

    /// Replaces the stack sizes that `program` derived from the IR with those of the machine code.
    pub fn apply_stack_sizes(&self, program: &mut Program) -> Result<()> {
        let frame_sizes = FxHashMap::from_iter(ompdevice_image::read_frame_sizes(&self.0)?);
        for function in &mut program.functions {
            if let Some(&bytes) = frame_sizes.get(&function.name) {
                function.hardware_frame_size = bytes;
            }
        }
        for (name, resources) in ompdevice_image::read_kernels(&self.0)? {
            if let Some(signature) = program.kernels.get_mut(&name) {
                signature.has_dynamic_stack = resources.stack_bytes.is_none();
                signature.fixed_stack_bytes =
                    resources.stack_bytes.unwrap_or(resources.fixed_stack_bytes);
            }
        }
        Ok(())
    }

    /// Returns the symbols that the NVPTX back end adds for the host to store the constructor and
    /// destructor arrays in. They are not in the IR.
    pub fn list_constructor_tables(&self) -> impl Iterator<Item = &'a str> {
        let names = self.0.symbols().filter_map(|symbol| symbol.name().ok());
        names.filter(|name| name.starts_with("__init_array_") || name.starts_with("__fini_array_"))
    }
}

pub fn describe_missing_symbol(name: &str) -> String {
    format!(
        "`{name}` is not defined in the device image's IR: {EMBEDDING_HINT}, in every translation unit and at the link"
    )
}
