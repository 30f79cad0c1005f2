//! Objects whose words are arguments of the kernel.

use ompdevice_abi::maps::MapType;
use ompdevice_abi::parameters::{MAX_BY_VALUE_BYTES, Parameter, WORD_BYTES};

use super::object::Object;
use super::plan::Plan;
use crate::omptarget::{self, MapEntry};

/// The kernel has no other way to get the object, so this has to handle every kind of entry.
pub fn pass(plan: &mut Plan, object: &Object, parameter: Parameter) {
    let entry = object.entry;
    let length = (parameter.list_word_offsets().last()).map_or(0, |offset| offset + WORD_BYTES);
    let mut bytes = [0; MAX_BY_VALUE_BYTES];
    let bytes = &mut bytes[..length];
    let mut pointers = object.pointers.clone();
    // The kernel only compares this with null.
    let placeholder = MapEntry::from_argument(entry.base);

    if plan.is_temporary(object) && !entry.has(MapType::LITERAL) && entry.size > 0 {
        for part in object.list_parts(MapType::TO) {
            copy_part(bytes, object, part);
        }
        plan.remove_object(object, placeholder);
    } else if object.find_descriptor_data().is_some() {
        copy_part(bytes, object, 0..entry.size);
        if let Some(wait) = plan.find_current_descriptor(object) {
            plan.remove_object(object, placeholder);
            plan.entries.push(wait);
        }
    } else {
        read_device_copy(plan, object, bytes);
        // The launch itself attaches a lambda's captures.
        pointers.retain(|it| it.entry.has(MapType::LITERAL));
    }

    for offset in parameter.list_word_offsets() {
        let pointer = pointers
            .iter()
            .find(|it| it.entry.base == entry.base + offset);
        let word = *bytes[offset..]
            .first_chunk()
            .expect("the length covers each word");
        plan.entries.push(match pointer {
            Some(pointer) => pointer.create_lookup(MapType::TARGET_PARAM),
            None => MapEntry::from_argument(usize::from_ne_bytes(word)),
        });
    }
}

/// Passes the initial words of a result, which are valid only if there is an `object`.
pub fn pass_initial_words(plan: &mut Plan, object: Option<&Object>, parameter: Parameter) {
    let mut bytes = [0; MAX_BY_VALUE_BYTES];
    if let Some(object) = object {
        copy_part(&mut bytes, object, 0..object.entry.size);
    }
    let (all_words, _) = bytes.as_chunks();
    let get_word = |offset: usize| usize::from_ne_bytes(all_words[offset / WORD_BYTES]);
    let words = parameter.list_word_offsets().map(get_word);
    let arguments = words.chain([object.is_some().into()]);
    plan.entries.extend(arguments.map(MapEntry::from_argument));
}

/// `bytes` starts at the object's base, and `part` is relative to its range.
fn copy_part(bytes: &mut [u8], object: &Object, part: std::ops::Range<usize>) {
    let (start, base) = (object.range.start, object.entry.base);
    let addresses = (start + part.start).max(base)..(start + part.end).min(base + bytes.len());
    if !addresses.is_empty() {
        let source = &object.get_host_bytes()[addresses.start - start..addresses.end - start];
        bytes[addresses.start - base..addresses.end - base].copy_from_slice(source);
    }
}

/// This is slow, and rare: the passes choose objects that are private or are descriptors.
fn read_device_copy(plan: &mut Plan, object: &Object, bytes: &mut [u8]) {
    let (entry, device) = (object.entry, plan.device.number);
    if entry.has(MapType::LITERAL) {
        if entry.base != 0 {
            // SAFETY: the program has passed a device address, which the kernel would read.
            unsafe { omptarget::copy_from_device(bytes, entry.base, device) };
        }
        return;
    }
    // Under unified memory, the kernel would read the host's bytes.
    copy_part(bytes, object, 0..entry.size);
    if entry.has(MapType::PRIVATE) {
        return;
    }
    plan.map_early();
    // Only some members may be present, so this copies each run of bytes that is.
    let find_source = |offset| {
        Some((
            offset,
            omptarget::find_device_address(entry.base + offset, device)?,
        ))
    };
    let sources = Vec::from_iter((0..bytes.len()).filter_map(find_source));
    for run in sources.chunk_by(|left, right| (left.0 + 1, left.1 + 1) == *right) {
        let (offset, source) = run[0];
        // SAFETY: the launch holds a reference to the range.
        unsafe { omptarget::copy_from_device(&mut bytes[offset..][..run.len()], source, device) };
    }
}
