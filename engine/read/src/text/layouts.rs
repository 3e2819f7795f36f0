//! Lists a module's named struct types, and the types that its debug metadata defines.

use hotlink_debuginfo::TypeRef;
use hotlink_ir::{Body, Function, GlobalId, Module, Result, Type, Types, Value};

use super::debug::id_at;
use super::index::{Index, Scope};
use super::lexer::Name;
use super::parser::Parser;
use super::tokens::{Text, Tokens};
use super::types::Written;
use crate::debug::Describer;
use crate::debug::graph::Kind;
use crate::layouts::{Access, Structure, Typed};

/// What a parser notes while accesses are wanted.
#[derive(Default)]
pub(super) struct Accesses {
    /// The named type that was read last.
    pub(super) last_named: Option<usize>,
    found: Vec<Access>,
}

impl Typed for Index {
    fn structures(&self, _: &Types) -> Vec<Structure> {
        let Some(tables) = &self.tables else { return Vec::new() };
        let structure = |(name, &index): (&Name<'_>, &usize)| match (name, &tables.named_types[index]) {
            (Name::Text(name), &Some(Written::Value(ty @ Type::Aggregate(_)))) => {
                Some(Structure { number: index as u64, name: String::from_utf8_lossy(name).into_owned(), ty })
            }
            _ => None,
        };
        let mut found: Vec<_> = tables.type_names.iter().filter_map(structure).collect();
        found.sort_unstable_by_key(|structure| structure.number);
        found
    }

    fn accesses(&self, module: &Module, types: &Types, id: GlobalId) -> Result<(Function, Vec<Access>)> {
        self.read(module, types, id, |parser| {
            parser.accesses = Some(Box::default());
            let function = parser.function()?;
            let mut found = parser.accesses.take().unwrap_or_default().found;
            found.iter_mut().for_each(|access| access.address = function.body.resolve(access.address));
            Ok((function, found))
        })
    }

    fn definitions(&self, module: &Module, types: &Types, describer: &Describer) -> Vec<TypeRef> {
        let Some(tables) = self.tables.as_deref().filter(|tables| !tables.metadata.is_empty()) else {
            return Vec::new();
        };
        let text = Text::new(&self.strings);
        let tokens_at = |start| Tokens::new(&text, start..self.strings.len());
        let is_type = |&start: &usize| {
            let mut tokens = tokens_at(start);
            tokens.eat_word("distinct");
            matches!(Kind::named(tokens.token.text), Some(Kind::CompositeType | Kind::DerivedType))
        };
        let mut candidates: Vec<_> = tables.metadata.starts().filter(is_type).map(id_at).collect();
        candidates.sort_unstable();
        let scope = Scope { globals: &module.globals, entries: &self.entries, strings: &self.strings, tables };
        let mut body = Body::default();
        let parser = Parser::new(tokens_at(self.strings.len()), scope, &mut body, types);
        describer.definitions(&parser.nodes(), &candidates)
    }
}

impl Parser<'_> {
    /// The type of an `alloca` or a `getelementptr`, and the named type in it if accesses are wanted.
    #[inline]
    pub(super) fn accessed_type(&mut self) -> Result<(Type, Option<usize>)> {
        self.accesses.iter_mut().for_each(|accesses| accesses.last_named = None);
        let ty = self.ty()?;
        Ok((ty, self.accesses.as_ref().and_then(|accesses| accesses.last_named).filter(|_| ty != Type::Ptr)))
    }

    /// Notes that an instruction works on an object of a named type. A constant has no address of the body's.
    #[inline]
    pub(super) fn note_access(&mut self, named: Option<usize>, address: Value) {
        if let (Some(named), Some(accesses), Some(_)) = (named, &mut self.accesses, self.builder.block) {
            accesses.found.push(Access { structure: named as u64, address });
        }
    }
}
