//! Makes a piece of each definition that the roots lead to.
//!
//! Threads only read the [`Program`]. What adds a unit, such as support code, waits for the end of a round, and is then
//! done in the order of the output.

use std::sync::Arc;

use hotlink_ir::Linkage;
use rustc_hash::{FxHashMap, FxHashSet};

use super::piece::{Form, Piece, Target};
use super::program::Program;
use crate::import::is_interposable;
use crate::tables::Definition;
use crate::{Error, ErrorKind, Forward, ItemKind, NativeSource, Result};

pub(super) type Pieces = FxHashMap<Definition, Piece>;

impl Program<'_> {
    pub(super) fn gather(&mut self) -> Result<Pieces> {
        let (mut pieces, mut seen) = (Pieces::default(), FxHashSet::default());
        loop {
            let roots: Vec<_> = self.pending.drain(..).filter(|&root| seen.insert(root)).collect();
            if roots.is_empty() {
                self.list_type_members(&mut pieces)?;
                return Ok(pieces);
            }
            let build = |at: Definition| self.build(at).map_err(|error| self.source(at).blame(at.index, error));
            let follow = |piece: &Piece, jobs: &mut Vec<_>| jobs.extend(piece.items().filter(|&it| seen.insert(it)));
            let mut round = self.linker.work_through(roots, usize::MAX, build, follow)?;
            round.sort_by_cached_key(|&(at, _)| self.order(at));
            for (at, piece) in round {
                pieces.insert(at, self.complete(at, piece?)?);
            }
        }
    }

    fn complete(&mut self, at: Definition, mut piece: Piece) -> Result<Piece> {
        if let Form::Supplied(object, index) = piece.form {
            let unit = self.linker.add_supplement(at.unit, &object)?;
            self.admit(unit, object as Arc<_>)?;
            self.pending.push(Definition { unit, index });
            return Ok(Piece { form: Form::Label(0), targets: vec![Target::Item(Definition { unit, index })] });
        }
        for target in &mut piece.targets {
            if let Target::Library(name) = target {
                *target = self.resolve_library(name)?;
                if let &mut Target::Item(support) = target {
                    self.pending.push(support);
                }
            }
        }
        Ok(piece)
    }

    fn build(&self, at: Definition) -> Result<Piece> {
        let source = self.source(at);
        let item = source.item(at.index);
        if !item.defined || item.linkage == Linkage::Appending {
            return Err(Error::new(ErrorKind::Undefined, "it is used, but has no definition to link with"));
        }
        let target_of = |index| self.target(Definition { index, ..at }).clone();
        if let Some(section) = NativeSource::of(source).and_then(|native| native.piece(at.index, target_of).transpose())
        {
            return section;
        }
        match item.kind {
            ItemKind::Function => self.function(at),
            ItemKind::Variable | ItemKind::ThreadLocal => self.variable(at),
            ItemKind::Alias | ItemKind::Native | ItemKind::IFunc => self.label(at, item.kind),
            ItemKind::Host(address) => Ok(Piece { form: Form::Absolute(address as u64), targets: Vec::new() }),
            ItemKind::Lazy => Err(crate::source::wrong_kind("definition")),
        }
    }

    /// An alias names a place in its own module, unless the link has an equivalent of that.
    fn label(&self, at: Definition, kind: ItemKind) -> Result<Piece> {
        let source = self.source(at);
        let Forward::Item(index, offset) = source.forward(at.index, &self.linker.pipeline)? else {
            return Err(crate::source::wrong_kind("alias"));
        };
        let own = Definition { index, ..at };
        let base = match *self.target(own) {
            Target::Item(prevailing) if !is_interposable(source.item(index).linkage) => prevailing,
            _ => own,
        };
        let form = match (kind, offset) {
            (ItemKind::IFunc, 0) => Form::IFunc,
            (ItemKind::IFunc, _) => {
                return Err(Error::new(ErrorKind::Invalid, "the resolver of an ifunc must be a function"));
            }
            _ => Form::Label(offset),
        };
        Ok(Piece { form, targets: vec![Target::Item(base)] })
    }
}
