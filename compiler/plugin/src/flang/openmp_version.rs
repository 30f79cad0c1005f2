//! flang 22's default is OpenMP 3.1, which lacks most clauses of `target`. For any later version it
//! prints a warning, which no option disables, before it loads a plugin.
//!
//! So our flags name no version, and this enters flang's front end again with one.

use std::ffi::{CStr, CString, OsString, c_char, c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use super::imports::{find_function, redirect_import, restore_import};

const VERSION_OPTION: &str = "-fopenmp-version=";
const DEFAULT_VERSION: u32 = 52;

/// `fc1_main(ArrayRef<const char *> arguments, const char *program)`.
const FRONT_END_MAIN: &CStr = c"_Z8fc1_mainN4llvm8ArrayRefIPKcEES2_";
type FrontEndMain = unsafe extern "C" fn(*const *const c_char, usize, *const c_char) -> c_int;

/// `bool clang::DiagnosticsEngine::EmitDiagnostic(const DiagnosticBuilder &, bool)`.
const EMIT_DIAGNOSTIC: &CStr =
    c"_ZN5clang17DiagnosticsEngine14EmitDiagnosticERKNS_17DiagnosticBuilderEb";

/// Unless `arguments` name a version, the first call runs the compilation and ends the process. The
/// front end then loads the plugin again, and that call returns.
pub fn set_default_version(arguments: &[OsString]) -> Result<()> {
    static IS_REENTERED: AtomicBool = AtomicBool::new(false);
    let arguments = arguments.iter().map(|it| it.as_encoded_bytes());
    if arguments
        .clone()
        .any(|it| it.starts_with(VERSION_OPTION.as_bytes()))
    {
        return Ok(());
    }
    if IS_REENTERED.swap(true, Ordering::Relaxed) {
        // SAFETY: flang has started no thread.
        return unsafe { restore_import(EMIT_DIAGNOSTIC) };
    }
    let version = format!("{VERSION_OPTION}{DEFAULT_VERSION}");
    let strings = arguments.chain([version.as_bytes()]).map(CString::new);
    let strings = strings.collect::<Result<Vec<_>, _>>()?;
    let pointers = Vec::from_iter(strings.iter().map(|it| it.as_ptr()));
    // The front end takes the arguments after `-fc1`.
    let (program, rest) = (pointers[0], &pointers[2..]);
    // SAFETY: the types are those of flang 22, which has started no thread and has so far only
    // parsed its arguments. It has printed all the other diagnostics about them.
    let status = unsafe {
        redirect_import(EMIT_DIAGNOSTIC, drop_diagnostic as *const c_void)?;
        find_function::<FrontEndMain>(libc::RTLD_DEFAULT, FRONT_END_MAIN)?(
            rest.as_ptr(),
            rest.len(),
            program,
        )
    };
    std::process::exit(status)
}

extern "C" fn drop_diagnostic(
    _engine: *mut c_void,
    _diagnostic: *const c_void,
    _is_forced: bool,
) -> bool {
    false
}
