//! The debug metadata of a module. Neither reader converts it yet, so nothing is described.

use std::sync::Arc;

use hotlink_debuginfo::{FunctionInfo, Global, TypeStore};
use hotlink_ir::{Error, GlobalId, Module, Types};

/// From now on, the module's bodies come with debug information, whose types go to `store`.
pub fn enable(_module: &Module, _store: &Arc<TypeStore>) {}

/// The source's variables that a global holds.
pub fn variables(_module: &Module, _id: GlobalId) -> Vec<Global> {
    Vec::new()
}

/// The scopes and locations of a function.
pub fn lines(_module: &Module, _types: &Types, _id: GlobalId) -> Option<Arc<FunctionInfo>> {
    None
}

/// Why some of the debug metadata could not be read.
pub fn take_fault(_module: &Module) -> Option<Error> {
    None
}
