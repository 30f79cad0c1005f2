//! Reports the fault when host code accesses device memory.

use std::{
    ffi::{c_int, c_void},
    io::{Cursor, Write},
    mem, ptr,
    sync::OnceLock,
};

use crate::{ErrorKind, memory::DEVICE_WINDOW};

static PREVIOUS_ACTION: OnceLock<libc::sigaction> = OnceLock::new();

pub fn install_fault_handler() {
    PREVIOUS_ACTION.get_or_init(|| {
        // SAFETY: zero is valid for every field, and the handler has the type of `SA_SIGINFO`.
        unsafe {
            let [mut action, mut previous]: [libc::sigaction; 2] = mem::zeroed();
            action.sa_sigaction = handle_fault as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(libc::SIGSEGV, &action, &mut previous);
            previous
        }
    });
}

/// Makes only async-signal-safe calls.
extern "C" fn handle_fault(signal: c_int, info: &libc::siginfo_t, _context: *mut c_void) {
    // SAFETY: the kernel sets this field for a memory fault, and any bits are a valid address.
    let address = unsafe { info.si_addr() } as u64;
    if !DEVICE_WINDOW.contains(&address) {
        // SAFETY: `sigaction` returned this action. The signal is delivered to it on return.
        unsafe {
            libc::sigaction(signal, PREVIOUS_ACTION.wait(), ptr::null_mut());
            // A memory fault recurs by itself, with its own address. A signal that was sent does not.
            if info.si_code <= 0 {
                libc::raise(signal);
            }
        }
        return;
    }
    let mut message = Cursor::new([0; 256]);
    let _ = writeln!(
        message,
        "ompdevice-sim: {}: the host accessed device memory at {address:#x}: copy the data to the host first",
        ErrorKind::Bounds
    );
    let (start, length) = (message.get_ref().as_ptr(), message.position() as usize);
    // SAFETY: the buffer has `length` bytes.
    unsafe {
        libc::write(libc::STDERR_FILENO, start.cast(), length);
        libc::_exit(1)
    }
}
