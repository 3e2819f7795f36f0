//! Reuses the code of a small function for those that differ from it only in their symbols and lines.
//!
//! Templates and generics are instantiated for many types that are all just a pointer to the code generator, so half of
//! the functions that unoptimised C++ or Rust calls have such a twin.

use std::sync::Arc;

use cranelift_entity::packed_option::ReservedValue;
use hotlink_ir::content::Fingerprint;
use hotlink_ir::{Digest, Function, GlobalId, Types};

use crate::{Artefact, Symbol};

/// Larger functions seldom have a twin.
const MAX_VALUES: usize = 96;

/// All that decides a simplified function's code, for one target and effort.
#[derive(Debug)]
pub struct Shape(Fingerprint);

/// Code, and what its symbols and lines were in the function that it was made for.
#[derive(Clone, Debug)]
pub struct Twin(Arc<(Shape, Artefact)>);

impl Shape {
    /// `None` if the function is not worth comparing, or needs a description of its own for a debugger.
    pub fn of(function: &Function, types: &Types) -> Option<Self> {
        let is_candidate = function.body.values().len() <= MAX_VALUES && function.body.debug.is_none();
        is_candidate.then(|| Self(Fingerprint::of_function(function, GlobalId::reserved_value(), types)))
    }

    /// What twins have in common.
    pub fn digest(&self) -> Digest {
        self.0.digest
    }

    /// Keeps what the function was compiled to.
    pub fn with_code(self, artefact: &Artefact) -> Twin {
        Twin(Arc::new((self, artefact.clone())))
    }
}

impl Twin {
    /// The code for another function with the same [digest](Shape::digest).
    pub fn adapt(&self, Shape(other): &Shape) -> Option<Artefact> {
        let (Shape(own), artefact) = &*self.0;
        let mut artefact = artefact.clone();
        for symbol in &mut artefact.symbols {
            if let Symbol::Global(id) = symbol {
                *id = counterpart(*id, &own.globals, &other.globals)?;
            }
        }
        for run in artefact.sites.lines.iter_mut().filter(|run| run.line != 0) {
            run.line = counterpart(run.line, &own.lines, &other.lines)?;
        }
        Some(artefact)
    }
}

fn counterpart<T: Copy + PartialEq>(item: T, own: &[T], other: &[T]) -> Option<T> {
    other.get(own.iter().position(|&it| it == item)?).copied()
}
