//! Reads LLVM's text form.

use hotlink_ir::{Error, Module, Result, Types};

/// Parses a module.
pub fn parse(_: &[u8], _: &Types) -> Result<Module> {
    Err(Error::unsupported("text"))
}
