//! Writes DWARF 5 for a batch of functions and variables. This is the only code that walks types.
//!
//! Each source unit in the batch becomes a compilation unit. A type is written once, in the first unit that needs
//! it, and only if something in the batch reaches it.

mod elf;
mod entries;
mod functions;
mod globals;
mod lines;
mod macros;
mod members;
mod names;
mod places;
mod section;
mod threads;
mod types;
mod unwind;

use hotlink_ir::{Architecture, Error, Result};

use self::entries::Entries;
pub use self::section::{Relocation, Section, Target};
pub use self::threads::{Cell, ThreadTable};
use crate::{CodeMap, FunctionInfo, Global, TypeRef, TypeStore};

/// How the symbol of a function's stub starts. Debuggers step through such code.
pub const STUB_PREFIX: &str = "stub:";

/// Where something is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    /// At a known address.
    Absolute(u64),
    /// At a symbol of an object file, by a number of the caller's choice, which comes back in a [`Relocation`].
    Symbol(u32),
}

/// A compiled function.
#[derive(Clone, Debug)]
pub struct PlacedFunction<'a> {
    /// The name of its symbol.
    pub symbol: &'a str,
    /// Where its code starts.
    pub address: Address,
    /// The length of its code.
    pub code_len: u32,
    /// Its description. Without one, it has only a symbol and unwind information.
    pub debug: Option<(&'a FunctionInfo, &'a CodeMap)>,
    /// Its `.eh_frame` fragment, of one CIE and one FDE for all of the code; or nothing.
    pub eh_frame: &'a [u8],
}

/// A variable with static or thread storage.
#[derive(Clone, Debug)]
pub struct PlacedVariable<'a> {
    /// The name of its symbol; empty if it has none.
    pub symbol: &'a str,
    /// Where it is.
    pub storage: Storage,
    /// Its size in bytes.
    pub size: u64,
    /// Its description. Without one, it has only a symbol.
    pub debug: Option<&'a Global>,
}

/// Where a [`PlacedVariable`] is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Storage {
    /// At one address.
    Static(Address),
    /// At an address in another object file, which has its symbol.
    Foreign(u64),
    /// In the thread-local block of the object file that has this symbol.
    ThreadLocal(u32),
    /// In a table that each thread has, as a thread-local that the engine allocates is.
    InThreadTable(ThreadTable),
    /// Nowhere.
    OptimisedOut,
}

/// What one object describes. Its callbacks run while the store is open, so they must not wait for one who adds to it.
#[derive(Clone)]
pub struct Batch<'a> {
    /// The processor that the code is for.
    pub architecture: Architecture,
    /// The functions, in any order.
    pub functions: &'a [PlacedFunction<'a>],
    /// The variables.
    pub variables: &'a [PlacedVariable<'a>],
    /// Finds a symbol whose address is a template's argument. If it is not found, the argument has no value.
    pub resolve: &'a dyn Fn(&str) -> Option<Address>,
    /// Whether the debugger has another object that defines this composite: see [`Object::defined`]. If so, and it
    /// is only pointed to, it is just declared, and the debugger finds it by name. This keeps an object small
    /// although its types reach half of the program. One whose name has two layouts in the store is never cut.
    pub is_defined_elsewhere: &'a dyn Fn(TypeRef) -> bool,
    /// Whether to write `.debug_names`, which pays only in a large object.
    pub name_index: bool,
}

impl<'a> Batch<'a> {
    /// A batch that stands alone, with a name index.
    pub fn new(
        architecture: Architecture,
        functions: &'a [PlacedFunction<'a>],
        variables: &'a [PlacedVariable<'a>],
    ) -> Self {
        let (resolve, is_defined_elsewhere) = (&|_: &str| None, &|_| false);
        Self { architecture, functions, variables, resolve, is_defined_elsewhere, name_index: true }
    }
}

/// An ELF file for a debugger. It holds no code: its sections only say where the code is.
#[derive(Clone, Debug)]
pub struct Object {
    /// The file.
    pub bytes: Vec<u8>,
    /// The composites that it defines, and that other objects may leave to it.
    pub defined: Vec<TypeRef>,
}

/// Writes an ELF file for a batch whose addresses are all known.
pub fn write_object(store: &TypeStore, batch: &Batch<'_>) -> Result<Object> {
    let (mut sections, defined) = describe(store, batch)?;
    sections.push(unwind::write(batch)?);
    sections.extend(batch.name_index.then_some(names::HIDDEN_FROM_GDB));
    Ok(Object { bytes: elf::write(batch, &sections)?, defined })
}

/// Writes the debug sections of an object file, which has its own code, symbols and `.eh_frame`.
pub fn write_sections(store: &TypeStore, batch: &Batch<'_>) -> Result<Vec<Section>> {
    describe(store, batch).map(|(sections, _)| sections)
}

fn describe(store: &TypeStore, batch: &Batch<'_>) -> Result<(Vec<Section>, Vec<TypeRef>)> {
    let view = store.view();
    let mut entries = Entries::new(&view, batch);
    // A function may be the scope of a variable or of a type, so all get their entries before any is filled in.
    let functions = entries.start_functions()?;
    batch.variables.iter().try_for_each(|variable| entries.add_global(variable))?;
    entries.add_bodies(functions)?;
    entries.add_stubs();
    entries.add_environments()?;
    let defined = entries.finish_types()?;
    Ok((entries.write()?, defined))
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::internal(format_args!("writing DWARF failed: {error}"))
}
