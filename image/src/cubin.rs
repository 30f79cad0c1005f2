//! Reads kernels' resources from a cubin. The install test compares them with nvlink's report.

use std::collections::HashMap;

use anyhow::{Context, Result};
use object::{Object, ObjectSection, ObjectSymbol, SectionFlags};

use super::{Elf, Resources, TRUNCATED_IMAGE, read_value};

/// The bit of `st_other` that marks a kernel.
const ENTRY: u8 = 0x10;
/// Attributes in `.nv.info`, named as in `cuobjdump -elf`, without the prefix `EIATTR_`.
const FRAME_SIZE: u8 = 0x11;
const MIN_STACK_SIZE: u8 = 0x12;
const REGCOUNT: u8 = 0x2f;
const NUM_BARRIERS: u8 = 0x4c;
const ANNOTATIONS: u8 = 0x55;
/// The kind of annotation that is followed by the offset of a spill or a refill.
const SPILL_REFILL: [u8; 4] = 1_u32.to_le_bytes();

pub fn read_kernels(elf: &Elf) -> Result<Vec<(String, Resources)>> {
    let sections: HashMap<_, _> = (elf.sections())
        .filter_map(|section| Some((section.name().ok()?, section)))
        .collect();
    let find_section = |name: String| sections.get(name.as_str());
    let read_attributes =
        |name| find_section(name).map_or(Ok(Vec::new()), |s| parse_attributes(s.data()?));

    let symbol_attributes = read_symbol_attributes(elf)?;
    let mut kernels = Vec::new();
    for symbol in elf
        .symbols()
        .filter(|s| s.elf_symbol().st_other & ENTRY != 0)
    {
        let name = symbol.name()?;
        let get_attribute = |attribute| {
            symbol_attributes
                .get(&(attribute, symbol.index().0))
                .copied()
        };
        let Some(registers) = get_attribute(REGCOUNT) else {
            continue;
        };
        // Up to sm_90 the count is in the flags of the kernel's section, and later an attribute.
        let barriers_in_flags =
            match find_section(format!(".text.{name}")).map(ObjectSection::flags) {
                Some(SectionFlags::Elf { sh_flags }) => (sh_flags >> 20) as u8 & 0x7f,
                _ => 0,
            };
        let kernel_attributes = read_attributes(format!(".nv.info.{name}"))?;
        let barriers = kernel_attributes
            .iter()
            .find(|(attribute, _)| *attribute == NUM_BARRIERS);
        let barriers = barriers.and_then(|(_, value)| value.first().copied());
        let spills = (kernel_attributes.iter().filter(|it| it.0 == ANNOTATIONS))
            .flat_map(|(_, value)| value.chunks(8))
            .filter(|annotation| annotation.starts_with(&SPILL_REFILL));
        let shared = find_section(format!(".nv.shared.{name}"));
        let resources = Resources {
            registers,
            shared_bytes: shared.map_or(0, |section| section.size() as u32),
            stack_bytes: get_attribute(MIN_STACK_SIZE).filter(|&bytes| bytes != u32::MAX),
            fixed_stack_bytes: get_attribute(FRAME_SIZE).unwrap_or(0),
            spill_count: spills.count() as u32,
            barriers: Some(barriers.unwrap_or(barriers_in_flags).into()),
        };
        kernels.push((name.to_owned(), resources));
    }
    Ok(kernels)
}

pub fn read_frame_sizes(elf: &Elf) -> Result<Vec<(String, u32)>> {
    let attributes = read_symbol_attributes(elf)?;
    let frame_sizes = elf.symbols().filter_map(|symbol| {
        let bytes = *attributes.get(&(FRAME_SIZE, symbol.index().0))?;
        Some((symbol.name().ok()?.to_owned(), bytes))
    });
    Ok(frame_sizes.collect())
}

/// Returns the whole image's attributes, by attribute and symbol index.
fn read_symbol_attributes(elf: &Elf) -> Result<HashMap<(u8, usize), u32>> {
    let section = elf.section_by_name(".nv.info");
    let records = parse_attributes(section.map_or(Ok(&[][..]), |it| it.data())?)?;
    let attributes = records.into_iter().filter_map(|(attribute, value)| {
        let pair = read_value::<[[u8; 4]; 2]>(value, 0).ok()?;
        let [symbol, value] = pair.map(u32::from_le_bytes);
        Some(((attribute, symbol as usize), value))
    });
    Ok(attributes.collect())
}

/// Splits an info section. A record is a format, an attribute and two bytes, which are the value
/// itself, or in one format the size of a value that follows.
fn parse_attributes(mut bytes: &[u8]) -> Result<Vec<(u8, &[u8])>> {
    const SIZED: u8 = 4;
    let mut records = Vec::new();
    while let [format, attribute, low, high, rest @ ..] = bytes {
        let (value, rest) = match *format {
            SIZED => {
                let split = rest.split_at_checked(u16::from_le_bytes([*low, *high]).into());
                split.context(TRUNCATED_IMAGE)?
            }
            _ => (&bytes[2..4], rest),
        };
        records.push((*attribute, value));
        bytes = rest;
    }
    Ok(records)
}
