//! The types that a module names, and those that each function works on: what a reload must know, and decoding forgets.
//!
//! Nothing here runs unless it is asked for. Metadata or types that cannot be read are left out.

use std::any::Any;
use std::sync::Arc;

use hotlink_debuginfo::{TypeRef, TypeStore};
use hotlink_ir::{Contents, Function, GlobalId, Module, Result, Type, Types, Value};

use crate::bitcode::Bitcode;
use crate::coroutines::WithEntries;
use crate::debug::{self, Described, Describer};
use crate::text::Index;

/// A struct type that has a name in the module, such as `%struct.Player`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Structure {
    /// What tells it from the module's others.
    pub number: u64,
    /// Its name, without the `%`.
    pub name: String,
    /// Its fields.
    pub ty: Type,
}

/// An `alloca` of a [`Structure`] or of an array of them, or a `getelementptr` into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// The number of the structure.
    pub structure: u64,
    /// Where the object is.
    pub address: Value,
}

/// What [`Layouts`] asks of each reader.
pub(crate) trait Typed: Described {
    fn structures(&self, types: &Types) -> Vec<Structure>;

    fn accesses(&self, module: &Module, types: &Types, id: GlobalId) -> Result<(Function, Vec<Access>)>;

    /// The named types that the debug metadata defines.
    fn definitions(&self, module: &Module, types: &Types, describer: &Describer) -> Vec<TypeRef>;
}

/// The reader behind a module; `None` for one that was not read from a file.
pub(crate) fn typed(contents: &dyn Contents) -> Option<&dyn Typed> {
    let contents: &dyn Any = contents;
    let with_entries = || contents.downcast_ref::<WithEntries>().map(|module| module as &dyn Typed);
    let text = || contents.downcast_ref::<Index>().map(|text| text as &dyn Typed);
    contents.downcast_ref::<Bitcode>().map(|bitcode| bitcode as &dyn Typed).or_else(text).or_else(with_entries)
}

/// Reads the types of one module, whether or not its debug information is [enabled](debug::enable).
pub struct Layouts<'a> {
    module: &'a Module,
    types: &'a Types,
    reader: Option<&'a dyn Typed>,
    /// Used unless the module has one.
    describer: Describer,
}

impl<'a> Layouts<'a> {
    /// Reads nothing yet. Debug types go to `store`, which must be the module's own if it is enabled.
    pub fn new(module: &'a Module, types: &'a Types, store: &Arc<TypeStore>) -> Self {
        let reader = typed(&*module.contents);
        Self { module, types, reader, describer: Describer::new(Some(Arc::clone(store))) }
    }

    /// The module's named struct types, in the order of their numbers.
    pub fn structures(&self) -> Vec<Structure> {
        self.reader.map(|reader| reader.structures(self.types)).unwrap_or_default()
    }

    /// A function's body, with the places where it works on a structure.
    pub fn accesses(&self, id: GlobalId) -> Option<(Function, Vec<Access>)> {
        self.reader?.accesses(self.module, self.types, id).ok()
    }

    /// Every named structure, union, enumeration and typedef that the debug metadata defines.
    pub fn definitions(&self) -> Vec<TypeRef> {
        let describer = self.describer();
        let mut found = self.reader.map(|it| it.definitions(self.module, self.types, describer)).unwrap_or_default();
        found.extend(describer.attached_definitions());
        found
    }

    /// A function's body, annotated with its variables.
    pub fn annotated(&self, id: GlobalId) -> Option<Function> {
        self.reader?.annotated(self.module, self.types, id, self.describer()).ok()
    }

    /// The debug types of the source's variables that a global holds.
    pub fn variable_types(&self, id: GlobalId) -> Vec<TypeRef> {
        let reader = self.reader.filter(|reader| reader.describer().is_some());
        let variables = reader.and_then(|it| it.variables(self.module, self.types, id, self.describer()).ok());
        variables.into_iter().flatten().filter_map(|variable| variable.ty).collect()
    }

    fn describer(&self) -> &Describer {
        debug::enabled(self.module).unwrap_or(&self.describer)
    }
}
