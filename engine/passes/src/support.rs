//! Functions that lowered code calls and no system library has.
//!
//! They are LLVM text under `support/`. The linker parses a file when it first needs one of its names, and compiles
//! it like any other module, so support code is lazy, cacheable and the same on every host.

/// One file of support code.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct SupportCode {
    /// The file's name, for messages.
    pub file: &'static str,
    /// What the names that it exports start with. The longest match wins.
    pub prefix: &'static str,
    /// A module in LLVM's text, with no target lines. An engine must hold at most one copy: it may have state.
    pub text: &'static str,
}

/// Lists the files under `support/`, each with the part of its prefix that follows `__hotlink_`.
macro_rules! files {
    ($($file:literal: $prefix:literal,)*) => {
        &[$(SupportCode {
            file: $file,
            prefix: concat!("__hotlink_", $prefix),
            text: include_str!(concat!("support/", $file)),
        }),*]
    };
}

impl SupportCode {
    /// Every file.
    pub const ALL: &[Self] = files! {
        "coroutines.ll": "coroutine_",
        "inline_memory.ll": "inline_",
        "short_floats.ll": "short_",
        "side_stack.ll": "stack_",
        "type_checks.ll": "type_",
        "wide_integers.ll": "wide_",
    };
}

/// The support code that defines `name`, which need not come from a [`Symbol::Library`](hotlink_ir::Symbol::Library):
/// one file may declare and call what another defines.
pub fn support_code(name: &[u8]) -> Option<&'static SupportCode> {
    let candidates = SupportCode::ALL.iter().filter(|code| name.starts_with(code.prefix.as_bytes()));
    candidates.max_by_key(|code| code.prefix.len())
}
