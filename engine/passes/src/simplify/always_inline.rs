//! Inlines the calls of `alwaysinline` functions, also into `optnone` ones.
//!
//! Callees are decoded once and have their own such calls inlined first. A call that cannot be inlined, or that is
//! recursive or past a limit, stays a call, which is always right: the linker can compile any body that a module has.

use std::rc::Rc;

use hotlink_ir::{
    Body, Flags, Function, GlobalId, GlobalKind, Intrinsic, Linkage, Needs, Op, Result, Symbol, Type, Value, coroutine,
    verify,
};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::edit::instructions;
use crate::inline::{Callee, Plan};
use crate::inlining::Candidate;

/// Preparing a callee recurses.
const MAX_DEPTH: u32 = 48;

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<()> {
    // Functions that each call the next twice grow exponentially. The other half is for lowering what is inlined.
    let budget = function.body.values_allowed() / 2;
    Inliner { context, callees: FxHashMap::default(), budget }.inline_into(function, 0)
}

/// Whether the calls of a global that ask for it are inlined in every tier.
pub fn is_always_inlined(context: &Context<'_>, id: GlobalId) -> bool {
    let mut inliner = Inliner { context, callees: FxHashMap::default(), budget: Body::default().values_allowed() / 2 };
    prevails(context, id) && (!may_be_edited(context, id) || inliner.callee(id, 0).is_ok_and(|it| it.is_some()))
}

/// Whether a call of `id` reaches the module's own definition for as long as the module stays.
fn prevails(context: &Context<'_>, id: GlobalId) -> bool {
    context.module.globals.get(id).is_some_and(|global| {
        let is_replaceable = match global.linkage {
            Linkage::Weak | Linkage::LinkOnce => true,
            Linkage::Internal | Linkage::Private | Linkage::AvailableExternally => false,
            _ => context.is_reloadable,
        };
        global.kind == GlobalKind::Function && global.defined && !is_replaceable
    })
}

/// Whether it is a local function of a program that can be reloaded, which a running frame should not keep. Reserved
/// names are the compiler's headers'. rustc inlines such functions itself, so nothing would be gained there.
fn may_be_edited(context: &Context<'_>, id: GlobalId) -> bool {
    if !context.is_reloadable || !context.module.globals[id].linkage.is_local() {
        return false;
    }
    let name = context.module.name(id);
    let Some(mangled) = name.strip_prefix(b"_Z") else { return !name.starts_with(b"_") };
    let is_rust = name.len().checked_sub(20).is_some_and(|hash| name[hash..].starts_with(b"17h"));
    let first = mangled.iter().find(|letter| !matches!(letter, b'N' | b'K' | b'L' | b'0'..=b'9'));
    let is_anonymous = mangled.windows(10).any(|window| window == b"_GLOBAL__N");
    !is_rust && (first != Some(&b'_') || is_anonymous)
}

/// Whether a function means the same when it is called. Some need their caller's constants, registers or frame.
fn can_be_called(function: &Function) -> bool {
    let body = &function.body;
    let is_tied = |value: Value| {
        matches!(body.ty(value), Type::Vector(_))
            || matches!(body[value].op, Op::Asm { .. } | Op::NamedIntrinsic { .. })
            || matches!(body[value].op, Op::Intrinsic { id: Intrinsic::IsConstant | Intrinsic::ObjectSize, .. })
    };
    Candidate::is_frameless(function) && !body.values().any(is_tied)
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
        if may_be_edited(self.context, id) && can_be_called(&function) {
            return Ok(None);
        }
        let callee = Callee::new(function, self.context.types).map(Rc::new);
        self.callees.insert(id, callee.clone());
        Ok(callee)
    }

    /// The body that a call of `id` is sure to reach. A faulty one is reported, under its own name, if it is called.
    fn decode(&self, id: GlobalId) -> Option<Function> {
        let Context { module, types, .. } = *self.context;
        if !prevails(self.context, id) {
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
