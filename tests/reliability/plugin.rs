//! A module that uses most of the runtime, in numbered versions.

use hotlink::{Engine, ModuleHandle, Result};

pub(crate) fn plugin(version: i32) -> String {
    include_str!("plugin.ll").replace("VERSION", &version.to_string())
}

pub(crate) fn reload(engine: &Engine, module: &ModuleHandle, version: i32) -> Result<()> {
    unsafe { engine.replacement().module(module, engine.read_bytes("plugin.ll", plugin(version))?).commit() }.map(drop)
}
