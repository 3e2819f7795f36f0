//! What a text module keeps once it has been read, and how it answers requests from that.
//!
//! A prompt adds modules of one function by the hundred thousand, so such a module holds little but its text.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

use cranelift_entity::{EntityRef, PrimaryMap};
use hashbrown::HashTable;
use hotlink_ir::type_ids::TypeMember;
use hotlink_ir::{
    Attributes, Block, Body, ComdatId, Contents, Error, Function, FunctionFlags, Global, GlobalId, GlobalKind,
    Initializer, Module, Result, SignatureId, Span, Type, Types,
};
use parking_lot::Mutex;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::lexer::Name;
use super::metadata::Metadata;
use super::parser::Parser;
use super::tokens::{Text, Tokens};
use super::type_members;
use super::types::Written;
use crate::debug::{Described, Describer};

/// Up to this many globals are searched one by one, which saves their table.
const FEW_GLOBALS: usize = 8;

/// What is kept for each global, besides its [`Global`].
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    /// Where its text starts in [`Index::strings`]. It ends where the next one's starts.
    pub(super) start: u32,
    /// What a call needs to know of a function.
    pub(super) declared: Option<(SignatureId, FunctionFlags)>,
}

/// What a definition can refer to, and what only some modules have.
#[derive(Default)]
pub(super) struct Tables {
    pub(super) global_names: HashTable<GlobalId>,
    pub(super) global_numbers: FxHashMap<u32, GlobalId>,
    pub(super) comdats: FxHashMap<Box<[u8]>, ComdatId>,
    pub(super) type_names: FxHashMap<Name<'static>, usize>,
    /// `None` until resolved.
    pub(super) named_types: Vec<Option<Written>>,
    pub(super) attribute_groups: FxHashMap<u32, Attributes>,
    pub(super) metadata: Metadata,
    /// The blocks of each function that a `blockaddress` names.
    pub(super) labels: FxHashMap<GlobalId, FxHashMap<Name<'static>, Block>>,
    pub(super) sections: FxHashMap<GlobalId, Box<[u8]>>,
    pub(super) assembly: Vec<u8>,
    pub(super) rules: crate::data_layout::Rules,
    /// Why a global cannot be run.
    pub(super) refusals: FxHashMap<GlobalId, Error>,
}

impl Tables {
    pub(super) fn is_empty(&self) -> bool {
        self.global_names.is_empty()
            && self.global_numbers.is_empty()
            && self.comdats.is_empty()
            && self.named_types.is_empty()
            && self.attribute_groups.is_empty()
            && self.metadata.is_empty()
            && self.labels.is_empty()
            && self.sections.is_empty()
            && self.assembly.is_empty()
            && self.rules == Default::default()
            && self.refusals.is_empty()
    }

    /// Makes the last of `globals`, whose names are in `strings`, findable.
    pub(super) fn index_last_global(&mut self, globals: &PrimaryMap<GlobalId, Global>, strings: &[u8]) {
        let first = match globals.len() {
            ..=FEW_GLOBALS => return,
            count if count == FEW_GLOBALS + 1 => 0,
            count => count - 1,
        };
        let hash = |&id: &GlobalId| FxBuildHasher.hash_one(spanned(strings, globals[id].name));
        for id in (first..globals.len()).map(GlobalId::new).filter(|&id| globals[id].name.len > 0) {
            self.global_names.insert_unique(hash(&id), id, hash);
        }
    }
}

fn spanned(strings: &[u8], span: Span) -> &[u8] {
    &strings[span.start as usize..][..span.len as usize]
}

/// All that is outside the definition being read.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) globals: &'a PrimaryMap<GlobalId, Global>,
    pub(super) entries: &'a [Entry],
    pub(super) strings: &'a [u8],
    pub(super) tables: &'a Tables,
}

impl<'a> Scope<'a> {
    pub(super) fn name(&self, id: GlobalId) -> &'a [u8] {
        spanned(self.strings, self.globals[id].name)
    }

    pub(super) fn global(&self, name: &Name<'_>) -> Option<GlobalId> {
        let name: &[u8] = match name {
            Name::Number(number) => return self.tables.global_numbers.get(number).copied(),
            Name::Text(name) if name.is_empty() => return None,
            Name::Text(name) => name,
        };
        let has_name = |&id: &GlobalId| spanned(self.strings, self.globals[id].name) == name;
        // The entries of coroutines, which come last, are not in the text.
        if self.entries.len() <= FEW_GLOBALS {
            return self.globals.keys().take(self.entries.len()).find(has_name);
        }
        self.tables.global_names.find(FxBuildHasher.hash_one(name), has_name).copied()
    }
}

pub(crate) struct Index {
    /// The names, and then the compacted text of the metadata and of each global.
    pub(super) strings: Box<[u8]>,
    pub(super) entries: Box<[Entry]>,
    pub(super) tables: Option<Box<Tables>>,
    /// The module's only function as `parse` read it, until it is asked for.
    pub(super) only_function: Mutex<Option<Box<Function>>>,
}

impl Index {
    fn range_of(&self, id: GlobalId) -> Range<usize> {
        let end = self.entries.get(id.index() + 1).map_or(self.strings.len(), |next| next.start as usize);
        self.entries[id.index()].start as usize..end
    }

    fn enabled(&self) -> Option<&Describer> {
        Some(self.describer()?.get()?)
    }

    pub(super) fn body(
        &self,
        module: &Module,
        types: &Types,
        id: GlobalId,
        hints: bool,
        describer: Option<&Describer>,
    ) -> Result<Function> {
        require_body(module, id)?;
        if let Some(kept) = self.only_function.lock().take().filter(|_| !hints && describer.is_none()) {
            return Ok(*kept);
        }
        self.read(module, types, id, |parser| {
            parser.hints = hints;
            parser.survey = describer.map(|_| Box::default());
            let mut function = parser.function()?;
            describer.into_iter().for_each(|describer| parser.annotate(describer, &mut function.body));
            Ok(function)
        })
    }

    /// Reads a global's text again.
    pub(super) fn read<T>(
        &self,
        module: &Module,
        types: &Types,
        id: GlobalId,
        read: impl FnOnce(&mut Parser<'_>) -> Result<T>,
    ) -> Result<T> {
        let empty = Tables::default();
        let tables = self.tables.as_deref().unwrap_or(&empty);
        let scope = Scope { globals: &module.globals, entries: &self.entries, strings: &self.strings, tables };
        let text = Text::new(&self.strings);
        let result = read(&mut Parser::new(Tokens::new(&text, self.range_of(id)), scope, &mut Body::default(), types));
        // The first reading failed in the same way, and knew the position in the file.
        result.map_err(|error| tables.refusals.get(&id).cloned().unwrap_or(error))
    }
}

fn require(holds: bool, module: &Module, id: GlobalId, what: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid(format_args!("`{}` is not {what}", module.display_name(id)))) }
}

fn require_body(module: &Module, id: GlobalId) -> Result<()> {
    let global = &module.globals[id];
    require(global.kind == GlobalKind::Function && global.defined, module, id, "a defined function")
}

impl Contents for Index {
    fn strings(&self) -> &[u8] {
        &self.strings
    }

    fn declaration(&self, module: &Module, types: &Types, id: GlobalId) -> Result<(SignatureId, Attributes)> {
        let kind = module.globals[id].kind;
        require(matches!(kind, GlobalKind::Function | GlobalKind::IFunc), module, id, "a function")?;
        self.read(module, types, id, |parser| match kind {
            GlobalKind::Function => parser.function_header().map(|header| (header.signature, header.attributes)),
            _ => Ok((parser.ifunc_signature()?, Attributes::default())),
        })
    }

    fn function(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Function> {
        self.body(module, types, id, false, self.enabled())
    }

    fn function_with_hints(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Function> {
        self.body(module, types, id, true, self.enabled())
    }

    fn initializer(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Initializer> {
        self.read(module, types, id, |parser| {
            let root = match module.globals[id].kind {
                GlobalKind::Function => None,
                _ => parser.data_definition()?.0,
            };
            let root =
                root.ok_or_else(|| Error::invalid(format_args!("`{}` has no value", module.display_name(id))))?;
            Ok(Initializer { body: std::mem::take(parser.builder.body), root })
        })
    }

    fn variable_type(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Option<Type>> {
        require(module.globals[id].kind == GlobalKind::Variable, module, id, "a variable")?;
        self.read(module, types, id, |parser| parser.variable_type())
    }

    fn type_members(&self, _: &Module, _: &Types, id: GlobalId) -> Result<Vec<TypeMember<'_>>> {
        static NONE: LazyLock<Metadata> = LazyLock::new(Metadata::default);
        let metadata = self.tables.as_ref().map_or(&*NONE, |tables| &tables.metadata);
        Ok(type_members::read(Tokens::new(&Text::new(&self.strings), self.range_of(id)), metadata))
    }

    fn section(&self, id: GlobalId) -> Option<&[u8]> {
        Some(self.tables.as_ref()?.sections.get(&id)?)
    }

    fn assembly(&self) -> &[u8] {
        self.tables.as_ref().map_or(&[], |tables| &tables.assembly)
    }
}
