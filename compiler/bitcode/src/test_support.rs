//! Runs a step of the build on IR text.

use ompdevice_abi::Vendor;
use ompdevice_ir::{Context, Module};

/// Parses `text` as an AMDGPU module, applies `step`, and returns the verified result as text.
pub fn transform(text: &str, step: impl FnOnce(Module)) -> String {
    let context = Context::default();
    let text = format!("target triple = \"{}\"\n{text}", Vendor::Amd.triple());
    let module = context.parse_text(&text).unwrap();
    step(*module);
    module.verify().unwrap();
    module.to_string()
}

#[track_caller]
pub fn assert_contains(actual: &str, expected: &str) {
    assert!(actual.contains(expected), "no `{expected}` in:\n{actual}");
}
