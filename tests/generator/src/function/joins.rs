//! Blocks with phis, whose entries are collected as the edges to them are written.

use super::{Place, Writer};
use crate::types::{Type, listed};

pub(super) struct Join {
    pub(super) label: String,
    phis: Vec<Phi>,
}

struct Phi {
    /// `None` for the address of a place.
    ty: Option<Type>,
    name: String,
    entries: Vec<String>,
    /// Which of the function's lines it is, once its block has started.
    line: usize,
}

impl Writer<'_, '_> {
    /// A block with up to `most` phis of values.
    pub(super) fn join(&mut self, most: usize) -> Join {
        let mut join = Join { label: self.name(), phis: Vec::new() };
        for _ in 0..self.below(most + 1) {
            let ty = if self.one_in(5) { crate::types::I1.into() } else { self.case.ty() };
            join.phis.push(Phi { ty: Some(ty), name: self.name(), entries: Vec::new(), line: 0 });
        }
        join
    }

    /// The same, perhaps with a phi of places too. All its edges must come from where the same places are alive.
    pub(super) fn join_with_place(&mut self, most: usize) -> Join {
        let mut join = self.join(most);
        if self.one_in(8) {
            join.phis.push(Phi { ty: None, name: self.name(), entries: Vec::new(), line: 0 });
        }
        join
    }

    /// Chooses what the phis get on the `count` edges that are about to leave this block for `join`.
    pub(super) fn prepare_edges(&mut self, join: &mut Join, count: usize) {
        for phi in &mut join.phis {
            self.depth = self.below(2);
            let value = match &phi.ty {
                None => self.some_address().pointer,
                Some(ty) if self.one_in(3) => self.case.constant(ty),
                Some(ty) => self.any_value(ty),
            };
            phi.entries.extend(vec![format!("[ {value}, {} ]", self.block); count]);
        }
    }

    pub(super) fn jump(&mut self, join: &mut Join) {
        self.prepare_edges(join, 1);
        effect!(self, "br label {}", join.label);
    }

    pub(super) fn enter(&mut self, join: &mut Join) {
        self.start(&join.label);
        for phi in &mut join.phis {
            phi.line = self.lines.len();
            self.lines.push(String::new());
            match phi.ty.clone() {
                Some(ty) => self.scope.values.push((ty, phi.name.clone())),
                None => self.scope.places.push(Place::passing(phi.name.clone(), Place::LEAST_SIZE)),
            }
        }
    }

    /// Puts some of the phis of the block that has just been entered into the hash.
    pub(super) fn observe_phis(&mut self, join: &Join) {
        for Phi { ty, name, .. } in &join.phis {
            if let Some(ty) = ty.as_ref().filter(|_| self.one_in(3)) {
                self.observe(ty, name);
            }
        }
    }

    /// Writes the phis, once the block has been entered and all its edges are there.
    pub(super) fn close(&mut self, join: Join) {
        for Phi { ty, name, entries, line } in join.phis {
            let ty = ty.map_or("ptr".into(), |ty| ty.to_string());
            self.lines[line] = format!("  {name} = phi {ty} {}", listed(entries));
        }
    }

    /// Goes on in a block all of whose edges are there.
    pub(super) fn continue_in(&mut self, mut join: Join) {
        self.enter(&mut join);
        self.observe_phis(&join);
        self.close(join);
    }
}
