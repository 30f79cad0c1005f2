//! The subset of the HSA runtime API, with AMD's extensions, that libomptarget resolves.

mod agent;
mod dispatch;
mod executable;
mod memory;
mod signal;

use std::ffi::{CStr, c_char};

use super::{OutParameter, UserData, is_simulated_vendor};
use crate::Vendor;

/// `hsa_status_t`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
struct Status(u32);

impl Status {
    const SUCCESS: Status = Status(0);
    const ERROR: Status = Status(0x1000);
    const INVALID_ARGUMENT: Status = Status(0x1001);
    const INVALID_AGENT: Status = Status(0x1004);
    const OUT_OF_RESOURCES: Status = Status(0x1008);
    const INVALID_SYMBOL_NAME: Status = Status(0x1013);

    fn get_description(self) -> Option<&'static CStr> {
        Some(match self {
            Status::SUCCESS => c"success",
            Status::ERROR => c"the simulator does not support this operation",
            Status::INVALID_ARGUMENT => c"invalid argument",
            Status::INVALID_AGENT => c"invalid agent",
            Status::OUT_OF_RESOURCES => {
                c"out of memory (OMPDEVICE_SIM_MEMORY sets the simulated device's size, in MiB)"
            }
            Status::INVALID_SYMBOL_NAME => c"no symbol has that name",
            _ => return None,
        })
    }
}

fn write_output<T>(out: OutParameter<T>, value: T) -> Status {
    out.write(value);
    Status::SUCCESS
}

/// The result of a `get_info` call, whose type depends on the attribute.
enum InfoValue {
    Bool(bool),
    U16(u16),
    U32(u32),
    U64(u64),
    Bytes(Vec<u8>),
}

impl InfoValue {
    fn from_string(text: &str) -> InfoValue {
        InfoValue::Bytes(text.bytes().chain([0]).collect())
    }
}

/// # Safety
/// `to` is valid for writes of the type that hsa.h specifies for the queried attribute.
unsafe fn write_info(to: *mut u8, info: Option<InfoValue>) -> Status {
    let bytes = match info {
        Some(InfoValue::Bool(flag)) => vec![flag.into()],
        Some(InfoValue::U16(value)) => value.to_ne_bytes().into(),
        Some(InfoValue::U32(value)) => value.to_ne_bytes().into(),
        Some(InfoValue::U64(value)) => value.to_ne_bytes().into(),
        Some(InfoValue::Bytes(bytes)) => bytes,
        None => return Status::INVALID_ARGUMENT,
    };
    // SAFETY: the caller guarantees this.
    unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    Status::SUCCESS
}

type Visitor<T> = extern "C" fn(T, UserData) -> Status;

/// Calls `visitor` on each item, and returns the first status other than `SUCCESS`.
fn visit_items<T>(
    items: impl IntoIterator<Item = T>,
    visitor: Visitor<T>,
    data: UserData,
) -> Status {
    let mut statuses = items.into_iter().map(|item| visitor(item, data));
    statuses
        .find(|&status| status != Status::SUCCESS)
        .unwrap_or(Status::SUCCESS)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_init() -> Status {
    // What AMD's runtime returns on a machine without its GPUs.
    if is_simulated_vendor(Vendor::Amd) {
        Status::SUCCESS
    } else {
        Status::OUT_OF_RESOURCES
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_shut_down() -> Status {
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_status_string(status: Status, text: OutParameter<*const c_char>) -> Status {
    status
        .get_description()
        .map_or(Status::INVALID_ARGUMENT, |found| {
            write_output(text, found.as_ptr())
        })
}

/// # Safety
/// As for `write_info`.
#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_system_get_info(attribute: u32, value: *mut u8) -> Status {
    let info = match attribute {
        0 | 1 => Some(InfoValue::U16(1)), // VERSION_MAJOR and VERSION_MINOR
        3 => Some(InfoValue::U64(1_000_000_000)), // TIMESTAMP_FREQUENCY
        _ => None,
    };
    // SAFETY: the caller guarantees this.
    unsafe { write_info(value, info) }
}

/// The handler is for memory faults, which the simulator reports itself and in more detail.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_register_system_event_handler(_handler: UserData, _data: UserData) -> Status {
    Status::SUCCESS
}

/// No dispatch is timed.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_profiling_set_profiler_enabled(_queue: UserData, _enable: i32) -> Status {
    Status::SUCCESS
}

define_unsupported_exports! {
    Status::ERROR => hsa_amd_profiling_get_dispatch_time hsa_amd_vmem_address_reserve
        hsa_amd_vmem_address_free hsa_amd_vmem_handle_create hsa_amd_vmem_handle_release
        hsa_amd_vmem_map hsa_amd_vmem_unmap hsa_amd_vmem_set_access
}
