//! A module on its own as a [`Program`], for a function that is looked at and not linked.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use hotlink_ir::{Function, GlobalId, GlobalKind, Linkage, Result, Summary, Symbol, verify};
use rustc_hash::FxHashMap;

use super::{Candidate, Import, Program, Target, inline_calls};
use crate::Context;

/// How many callees are looked at for one function. It also bounds the recursion.
const MAX_CALLEES: usize = 32;

/// Like [`inline_calls`], with the functions of the context's module that no other module can override.
pub fn inline_within_module(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let program = OwnModule { context, candidates: RefCell::default(), left: Cell::new(MAX_CALLEES) };
    inline_calls(function, context, &program, &[])
}

struct OwnModule<'a> {
    context: &'a Context<'a>,
    /// `None` for a function that cannot be inlined, or is being prepared.
    candidates: RefCell<FxHashMap<GlobalId, Option<Arc<Candidate>>>>,
    left: Cell<usize>,
}

impl OwnModule<'_> {
    fn prepare(&self, id: GlobalId) -> Option<Candidate> {
        let Context { module, types, .. } = *self.context;
        let global = module.globals.get(id)?;
        let is_replaceable = matches!(global.linkage, Linkage::Weak | Linkage::LinkOnce);
        if global.kind != GlobalKind::Function || !global.defined || is_replaceable {
            return None;
        }
        self.left.set(self.left.get().checked_sub(1)?);
        let function = module.function(types, id).ok().filter(|function| verify(function, types).is_ok())?;
        let is_recursive = Summary::of(&function).callees.contains(&id);
        let is_possible = Candidate::allows(&function.attributes) && Candidate::is_frameless(&function);
        (is_possible && !is_recursive).then(|| Candidate::new(function, self.context, self, &[]).ok())?
    }
}

impl Program for OwnModule<'_> {
    fn candidate(&self, target: Target, _: usize) -> Option<Arc<Candidate>> {
        let Target::Named(Symbol::Global(id)) = target else { return None };
        if let Some(known) = self.candidates.borrow().get(&id) {
            return known.clone();
        }
        self.candidates.borrow_mut().insert(id, None);
        let candidate = self.prepare(id).map(Arc::new);
        self.candidates.borrow_mut().insert(id, candidate.clone());
        candidate
    }

    fn import(&self, target: Target) -> Option<Import> {
        let Target::Named(symbol) = target else { return None };
        Some(Import { function: self.candidate(target, 0)?.function().clone(), symbol, is_replaceable: false })
    }
}
