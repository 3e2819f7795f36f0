//! Reads the bitcode of LLVM 14 to 22, a piece at a time.
//!
//! | When | What is read | Where |
//! |---|---|---|
//! | a large file has been read | where its functions' metadata is, to free that | `shed` |
//! | a file is opened | its symbols, and where each body is | `container`, `unit`, `symbols` |
//! | anything is first decoded | where each type and constant is; the attributes | `types`, `constants`, `attributes` |
//! | a body or an initialiser is decoded | it, and the types and constants that it uses | `function`, `values` |
//! | a callee is first judged | the summary that `-flto` writes | `summaries` |
//! | a metadata argument or a branch weight is first wanted | where each item of metadata is | `metadata` |
//! | debug information is wanted | the nodes that a function or a variable reaches | `debug` |
//! | a type test needs a global's types | its attachments | `type_members` |
//! | a reload compares types | the names of structs, and every debug type | `layouts` |
//!
//! Everything else is skipped by its length. `stream`, `record`, `abbreviations` and
//! `bits` hold the container format, and `codes` and `operators` the numbers that LLVM gives to things.

mod abbreviations;
mod attributes;
mod bits;
mod codes;
mod constants;
mod container;
mod debug;
mod function;
mod layouts;
mod metadata;
mod operators;
mod record;
pub(crate) mod shed;
mod stream;
mod summaries;
mod symbols;
mod type_members;
mod types;
mod unit;
mod values;

use std::fmt::Display;
use std::sync::OnceLock;

use hotlink_ir::type_ids::TypeMember;
use hotlink_ir::{
    Attributes, Contents, Error, Function, GlobalId, GlobalKind, Initializer, Module, Result, SignatureId, Summary,
    Type, Types,
};

use crate::Bytes;
use crate::debug::Describer;
use function::Extras;
use symbols::{Details, Symbols};
use unit::{Tables, Unit};
use values::Values;

/// Reads the index of a bitcode file. Several modules in one file, as in a split LTO unit, become one.
pub(crate) fn open(bytes: Bytes) -> Result<Module> {
    crate::require_reader(cfg!(feature = "bitcode"), "bitcode")?;
    let bytes = container::unwrap(bytes)?;
    let (mut symbols, mut units, mut assembly) = (Symbols::default(), Vec::new(), Vec::new());
    for part in container::parts(&bytes)? {
        let unit = Unit::read(&bytes, &part, units.len() as u32, &mut symbols, &mut assembly);
        units.push(unit.map_err(|error| part.producer.explain(error))?);
    }
    let architecture = units.iter().find_map(|unit| unit.architecture);
    if units.iter().any(|unit| unit.architecture.is_some() && unit.architecture != architecture) {
        return Err(Error::invalid("the file holds modules for different targets"));
    }
    if units.len() > 1 {
        let renumbered = symbols.merge_namesakes(&bytes)?;
        units.iter_mut().flat_map(|unit| &mut unit.globals).for_each(|id| *id = renumbered[*id]);
    }
    let Symbols { globals, details, comdats } = symbols;
    let contents =
        Box::new(Bitcode { bytes, units, details, assembly, hash: OnceLock::new(), describer: OnceLock::new() });
    Ok(Module { architecture, globals, comdats, contents })
}

pub(crate) struct Bitcode {
    bytes: Bytes,
    units: Vec<Unit>,
    details: cranelift_entity::PrimaryMap<GlobalId, Details>,
    assembly: Vec<u8>,
    /// What tells its local type identifiers from those of other files.
    hash: OnceLock<u64>,
    describer: OnceLock<Box<Describer>>,
}

/// All that decoding a global needs: the file, and the tables of the unit that the global is in.
#[derive(Clone, Copy)]
struct Scope<'a> {
    file: &'a Bitcode,
    data: &'a [u8],
    module: &'a Module,
    types: &'a Types,
    unit: &'a Unit,
    tables: &'a Tables,
}

impl Bitcode {
    fn body(&self, module: &Module, types: &Types, id: GlobalId, hints: bool) -> Result<Function> {
        let extras = Extras { hints, describer: self.describer.get().map(Box::as_ref), mentions: None };
        self.decode(module, types, id, |scope, details| function::read(scope, id, details, extras))
    }

    fn decode<T>(
        &self,
        module: &Module,
        types: &Types,
        id: GlobalId,
        decode: impl FnOnce(Scope<'_>, &Details) -> Result<T>,
    ) -> Result<T> {
        let (data, details) = (&*self.bytes, &self.details[id]);
        let unit = &self.units[details.unit as usize];
        let scope = unit.tables(data).map(|tables| Scope { file: self, data, module, types, unit, tables });
        scope.and_then(|scope| decode(scope, details)).map_err(|error| unit.producer.explain(error))
    }
}

impl<'a> Scope<'a> {
    fn unit_of(&self, id: GlobalId) -> &'a Unit {
        &self.file.units[self.file.details[id].unit as usize]
    }

    #[inline]
    fn ty(&self, id: u64) -> Result<Type> {
        self.tables.types.get(self.types, id)
    }

    /// The type that a `getelementptr` steps over.
    #[inline]
    fn element(&self, id: u64) -> Result<Type> {
        self.unit.rules.element(self.types, self.ty(id)?)
    }

    fn declaration(&self, id: GlobalId, details: &Details) -> Result<(SignatureId, Attributes)> {
        let list = self.tables.attributes.list(details.attributes.into())?;
        let signature = self.signature(details.ty.into(), list, details.convention, &[])?;
        Ok((signature, Attributes { align: self.module.globals[id].align, ..list.function.clone() }))
    }
}

impl Contents for Bitcode {
    fn strings(&self) -> &[u8] {
        &self.bytes
    }

    fn declaration(&self, module: &Module, types: &Types, id: GlobalId) -> Result<(SignatureId, Attributes)> {
        self.decode(module, types, id, |scope, details| scope.declaration(id, details))
    }

    fn function(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Function> {
        self.body(module, types, id, false)
    }

    fn function_with_hints(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Function> {
        self.body(module, types, id, true)
    }

    fn initializer(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Initializer> {
        self.decode(module, types, id, |scope, details| {
            details.check_supported()?;
            let kind = module.globals[id].kind;
            let constant = details.constant().filter(|_| kind != GlobalKind::Function);
            let constant = constant.ok_or_else(|| Error::invalid("the global has no initialiser"))?;
            let mut body = hotlink_ir::Body::default();
            let root = Values::new(scope, &mut body, 0).get(constant)?;
            let expected = if kind == GlobalKind::Variable { scope.ty(details.ty.into())? } else { Type::Ptr };
            if body.ty(root) != expected {
                return Err(damaged("an initialiser does not have the type of its global"));
            }
            Ok(Initializer { body, root })
        })
    }

    fn variable_type(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Option<Type>> {
        self.decode(module, types, id, |scope, details| {
            let ty = details.ty.into();
            if scope.tables.types.is_opaque(ty) { Ok(None) } else { scope.ty(ty).map(Some) }
        })
    }

    fn type_members(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Vec<TypeMember<'_>>> {
        self.decode(module, types, id, |scope, _| type_members::read(scope, &self.bytes, id))
    }

    fn summary(&self, id: GlobalId) -> Option<&Summary> {
        self.units[self.details[id].unit as usize].summaries(&self.bytes).get(&id)
    }

    fn section(&self, id: GlobalId) -> Option<&[u8]> {
        let details = &self.details[id];
        let sections = &self.units[details.unit as usize].sections;
        sections.get((details.section as usize).checked_sub(1)?).map(Vec::as_slice)
    }

    fn assembly(&self) -> &[u8] {
        &self.assembly
    }
}

#[cold]
fn damaged(cause: impl Display) -> Error {
    Error::invalid(format_args!("the bitcode is damaged: {cause}"))
}

/// A number that LLVM 14 to 22 give no meaning.
#[cold]
fn unknown(what: &str, number: u64) -> Error {
    Error::invalid(format_args!("the bitcode holds an unknown {what}, number {number}"))
}

/// The entry of `table` that a file's `number` selects.
#[inline]
fn look_up<T: Copy>(table: &[T], number: u64, what: &str) -> Result<T> {
    table.get(number as usize).copied().ok_or_else(|| unknown(what, number))
}
