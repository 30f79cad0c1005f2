//! Finds the program's code that runs a directive, which has no location without debug information.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::{env, path, ptr};

use parking_lot::Mutex;

/// Enough for the frames of this library and of libomptarget.
const MAX_FRAME_COUNT: usize = 16;

/// The start of glibc's `struct link_map`.
#[repr(C)]
struct LinkMap {
    load_offset: usize,
    /// Empty for the executable.
    name: *const c_char,
}

/// Returns the path of the object that contains `address`, and the address in that file's terms.
pub fn find_object(address: *const c_void) -> Option<(String, u64)> {
    const RTLD_DL_LINKMAP: c_int = 2;
    let (mut info, mut map) = (MaybeUninit::uninit(), ptr::null_mut());
    // SAFETY: both results are writable. On success the map and its name live as long as the object.
    let (load_offset, name) = unsafe {
        libc::dladdr1(address, info.as_mut_ptr(), &mut map, RTLD_DL_LINKMAP);
        let map = map.cast::<LinkMap>().as_ref()?;
        (map.load_offset, CStr::from_ptr(map.name).to_string_lossy())
    };
    static PATHS: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let mut paths = PATHS.lock();
    let path = paths.entry(name.into_owned()).or_insert_with_key(|name| {
        let path = match name.is_empty() {
            true => env::current_exe(),
            false => path::absolute(name),
        };
        path.unwrap_or_default().to_string_lossy().into_owned()
    });
    Some((path.clone(), (address.addr() - load_offset) as u64))
}

/// Like [`find_object`], for the innermost return address outside this library and libomptarget.
pub fn find_caller() -> Option<(String, u64)> {
    let mut frames = [ptr::null_mut(); MAX_FRAME_COUNT];
    // SAFETY: the array has that capacity.
    let count = unsafe { libc::backtrace(frames.as_mut_ptr(), MAX_FRAME_COUNT as c_int) };
    let mut objects = (frames[..count as usize].iter()).filter_map(|&frame| find_object(frame));
    let (own_path, _) = objects.next()?;
    objects.find(|(path, _)| *path != own_path && !path.contains("/libomptarget.so"))
}
