//! Reads LLVM bitcode.

use hotlink_ir::{Error, Module, Result};

use crate::Bytes;

pub(crate) fn open(_: Bytes) -> Result<Module> {
    Err(Error::unsupported("bitcode"))
}
