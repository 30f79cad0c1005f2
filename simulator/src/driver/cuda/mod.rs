//! The subset of the CUDA driver API that libomptarget resolves.

mod device;
mod memory;
mod module;
mod stream;

use std::ffi::{CStr, c_char};

use super::OutParameter;

/// `CUresult`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
struct Status(u32);

impl Status {
    const SUCCESS: Status = Status(0);
    const INVALID_VALUE: Status = Status(1);
    const OUT_OF_MEMORY: Status = Status(2);
    const NO_DEVICE: Status = Status(100);
    const INVALID_DEVICE: Status = Status(101);
    const INVALID_HANDLE: Status = Status(400);
    const NOT_FOUND: Status = Status(500);
    const NOT_READY: Status = Status(600);
    const NOT_SUPPORTED: Status = Status(801);

    fn from_completion(done: bool) -> Status {
        if done {
            Status::SUCCESS
        } else {
            Status::NOT_READY
        }
    }

    fn get_description(self) -> Option<&'static CStr> {
        Some(match self {
            Status::SUCCESS => c"no error",
            Status::INVALID_VALUE => c"invalid argument",
            Status::OUT_OF_MEMORY => {
                c"out of memory (OMPDEVICE_SIM_MEMORY sets the simulated device's size, in MiB)"
            }
            Status::NO_DEVICE => c"no CUDA-capable device is detected",
            Status::INVALID_DEVICE => c"invalid device ordinal",
            Status::INVALID_HANDLE => c"invalid resource handle",
            Status::NOT_FOUND => c"named symbol not found",
            Status::NOT_READY => c"device not ready",
            Status::NOT_SUPPORTED => c"the simulator does not support this operation",
            _ => return None,
        })
    }
}

fn write_output<T>(out: OutParameter<T>, value: T) -> Status {
    out.write(value);
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(status: Status, text: OutParameter<*const c_char>) -> Status {
    status
        .get_description()
        .map_or(Status::INVALID_VALUE, |found| {
            write_output(text, found.as_ptr())
        })
}
