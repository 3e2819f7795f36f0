//! Inlines the calls of `alwaysinline` functions, also into `optnone` ones.
//!
//! Callees are decoded once and have their own such calls inlined first. A call that cannot be inlined, or that is
//! recursive or past a limit, stays a call, which is always right: the linker can compile any body that a module has.

use std::rc::Rc;

use hotlink_ir::{
    Body, Flags, Function, Global, GlobalId, GlobalKind, Linkage, Needs, Result, Symbol, Value, coroutine, verify,
};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::edit::instructions;
use crate::inline::{Callee, Plan};

/// Preparing a callee recurses.
const MAX_DEPTH: u32 = 48;

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<()> {
    // Functions that each call the next twice grow exponentially. The other half is for lowering what is inlined.
    let budget = function.body.values_allowed() / 2;
    Inliner { context, callees: FxHashMap::default(), budget }.inline_into(function, 0)
}

/// Whether the calls of a global that ask for it are inlined in every tier.
pub fn is_always_inlined(global: &Global, is_reloadable: bool) -> bool {
    let is_replaceable = match global.linkage {
        Linkage::Weak | Linkage::LinkOnce => true,
        Linkage::Internal | Linkage::Private | Linkage::AvailableExternally => false,
        _ => is_reloadable,
    };
    global.kind == GlobalKind::Function && global.defined && !is_replaceable
}

struct Inliner<'a> {
    context: &'a Context<'a>,
    /// `None` for a function that cannot be inlined, or is being prepared.
    callees: FxHashMap<GlobalId, Option<Rc<Callee>>>,
    budget: usize,
}

impl Inliner<'_> {
    fn inline_into(&mut self, caller: &mut Function, depth: u32) -> Result<()> {
        let (mut plan, mut room) = (Plan::new(caller), caller.body.values_allowed() / 2);
        for site in instructions(&caller.body) {
            if let Some(id) = requested_callee(&caller.body, site)
                && let Some(callee) = self.callee(id, depth)?
                && callee.size() <= self.budget.min(room)
                && plan.add(&caller.body, self.context.types, site, &callee)
            {
                self.budget -= callee.size();
                room -= callee.size();
            }
        }
        plan.apply(caller, self.context.types)
    }

    fn callee(&mut self, id: GlobalId, depth: u32) -> Result<Option<Rc<Callee>>> {
        if let Some(known) = self.callees.get(&id) {
            return Ok(known.clone());
        }
        self.callees.insert(id, None);
        let Some(mut function) = self.decode(id) else { return Ok(None) };
        let uses_handles = function.body.needs.contains(Needs::COROUTINES);
        if coroutine::part(&function.body).is_some()
            || uses_handles && super::coroutines::lower(&mut function, self.context).is_err()
        {
            return Ok(None);
        }
        if depth < MAX_DEPTH && function.body.needs.contains(Needs::ALWAYS_INLINE) {
            self.inline_into(&mut function, depth + 1)?;
        }
        let callee = Callee::new(function, self.context.types).map(Rc::new);
        self.callees.insert(id, callee.clone());
        Ok(callee)
    }

    /// The body that a call of `id` is sure to reach. A faulty one is reported, under its own name, if it is called.
    fn decode(&self, id: GlobalId) -> Option<Function> {
        let Context { module, types, .. } = *self.context;
        if !is_always_inlined(module.globals.get(id)?, self.context.is_reloadable) {
            return None;
        }
        let function = module.function(types, id).ok()?;
        verify(&function, types).ok()?;
        Some(function)
    }
}

fn requested_callee(body: &Body, site: Value) -> Option<GlobalId> {
    if body[site].flags & (Flags::ALWAYS_INLINE | Flags::NO_INLINE) != Flags::ALWAYS_INLINE {
        return None;
    }
    match body.symbol_at(body.op(site).call()?.callee)? {
        Symbol::Global(id) => Some(id),
        _ => None,
    }
}
