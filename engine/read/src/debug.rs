//! Turns LLVM's debug metadata into Hotlink's descriptions and types, as far as one function or variable reaches.
//!
//! Each reader shows its metadata as a `graph` of nodes, and notes in a `survey` what it meets in a body. From there on
//! the work is shared: `functions` makes scopes and locations, `variables` finds where variables are, `declarations`
//! makes units, subprograms and globals, and `types` and `members` fill the store. Nothing recurses.
//!
//! Metadata that cannot be read is left out, and is never an error of the module: see [`take_fault`].

mod converter;
mod declarations;
mod definitions;
mod functions;
pub(crate) mod graph;
pub(crate) mod keywords;
mod members;
pub(crate) mod survey;
mod tracking;
mod types;
mod variables;

use std::sync::{Arc, OnceLock};

use hotlink_debuginfo::{Global, TypeMap, TypeStore};
use hotlink_ir::{Error, Function, GlobalId, Module, Result, Types};

pub(crate) use converter::Describer;

/// How each reader gives access to its module's debug metadata.
pub(crate) trait Described {
    /// Where the module keeps what [`enable`] gives it; `None` if it has no metadata.
    fn describer(&self) -> Option<&OnceLock<Box<Describer>>>;

    /// A body, with the annotations that `describer` makes for it.
    fn annotated(&self, module: &Module, types: &Types, id: GlobalId, describer: &Describer) -> Result<Function>;

    /// The source's variables that a global holds.
    fn variables(&self, module: &Module, types: &Types, id: GlobalId, describer: &Describer) -> Result<Vec<Global>>;
}

fn reader(module: &Module) -> Option<&dyn Described> {
    crate::layouts::typed(&*module.contents).map(|reader| reader as &dyn Described)
}

pub(crate) fn enabled(module: &Module) -> Option<&Describer> {
    Some(reader(module)?.describer()?.get()?)
}

/// From now on, the module's bodies come with [annotations](hotlink_ir::debug), whose types go to `store`. It reads
/// nothing yet.
pub fn enable(module: &Module, store: &Arc<TypeStore>) {
    if let Some(describer) = reader(module).and_then(Described::describer) {
        describer.get_or_init(|| Box::new(Describer::new(Some(Arc::clone(store)))));
    }
}

/// Gives an [enabled](enable) module the types that its metadata refers to by the identifier `hotlink.type.N`.
pub fn attach_types(module: &Module, types: &TypeMap) {
    enabled(module).inspect(|describer| describer.attach(types.clone()));
}

/// The source's variables that a global holds; none unless the module is [enabled](enable).
pub fn variables(module: &Module, types: &Types, id: GlobalId) -> Vec<Global> {
    let Some((reader, describer)) = reader(module).zip(enabled(module)) else { return Vec::new() };
    reader.variables(module, types, id, describer).map_err(|fault| describer.note(fault)).unwrap_or_default()
}

/// A body with its scopes and locations, but no variables or types. The module need not be enabled.
pub fn with_locations(module: &Module, types: &Types, id: GlobalId) -> Option<Function> {
    reader(module)?.annotated(module, types, id, &Describer::new(None)).ok()
}

/// Why some of an enabled module's debug metadata has been left out. Only the first fault is told, and only once.
pub fn take_fault(module: &Module) -> Option<Error> {
    enabled(module)?.take_fault()
}
