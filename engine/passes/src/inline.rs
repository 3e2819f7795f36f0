//! The mechanics of inlining: which calls can be inlined, and how. Which ones should be is the caller's decision.
//!
//! A [`Plan`] collects the calls of one function and then inlines them in one walk, so the cost is the size of the
//! result however many calls there are. Calls in the inlined bodies are left as they are.

pub(crate) mod landing_pads;
mod site;

use std::rc::Rc;

use hotlink_ir::{
    Body, Builder, Call, Flags, Function, FunctionFlags, Intrinsic, Needs, Op, Passing, Result, Rewritten, Signature,
    Symbol, Type, Types, Value, cfg, rewrite,
};
use rustc_hash::FxHashMap;

use crate::edit::instructions;
use crate::unwinding::exception_type;

/// A verified function whose body can stand in for a call. Its symbols mean what they mean in its callers.
pub(crate) struct Callee {
    function: Function,
    handling: Handling,
    has_dynamic_allocas: bool,
}

impl Callee {
    /// `None` if the function depends on having a frame or an address of its own.
    pub(crate) fn new(mut function: Function, types: &Types) -> Option<Self> {
        cfg::keep_reachable(&mut function.body);
        let body = &function.body;
        let variadic = types[function.signature].fixed.is_some();
        let reads_variadic_arguments = |value: Value| {
            matches!(body[value].op, Op::Intrinsic { id: Intrinsic::VaStart, .. })
                || body[value].flags.contains(Flags::MUST_TAIL)
        };
        if function.attributes.flags.intersects(FunctionFlags::NAKED | FunctionFlags::COROUTINE)
            || body.needs.intersects(Needs::INDIRECT_BRANCHES | Needs::RETURNS_TWICE | Needs::BUILTIN_SETJMP)
            || (variadic && instructions(body).any(reads_variadic_arguments))
        {
            return None;
        }
        let has_dynamic_allocas = body.needs.contains(Needs::DYNAMIC_ALLOCAS);
        Some(Self { handling: Handling::of(&function)?, has_dynamic_allocas, function })
    }

    /// How many values inlining it adds to a function.
    pub(crate) fn size(&self) -> usize {
        self.function.body.size().in_values()
    }
}

/// How a function handles exceptions, which all the code in one function must agree on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Handling {
    /// It neither catches nor resumes.
    None,
    /// Its personality, and the type that its landing pads give.
    With(Symbol, Type),
}

impl Handling {
    /// `None` if the personality is not a plain symbol.
    fn of(function: &Function) -> Option<Self> {
        let (Some(personality), Some(exception)) = (function.personality, exception_type(&function.body)) else {
            return Some(Self::None);
        };
        Some(Self::With(function.body.symbol_at(personality)?, exception))
    }

    fn merge(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::None, either) | (either, Self::None) => Some(either),
            _ => (self == other).then_some(self),
        }
    }
}

/// The calls of one function that are to be inlined.
pub(crate) struct Plan {
    sites: FxHashMap<Value, Rc<Callee>>,
    handling: Option<Handling>,
}

impl Plan {
    /// A plan that inlines nothing into `caller` yet.
    pub(crate) fn new(caller: &Function) -> Self {
        Self { sites: FxHashMap::default(), handling: Handling::of(caller) }
    }

    /// Adds `site`, a `call` or an `invoke` of `callee` in the caller's `body`. False if it cannot be inlined.
    pub(crate) fn add(&mut self, body: &Body, types: &Types, site: Value, callee: &Rc<Callee>) -> bool {
        let Some(Call { signature, .. }) = body.op(site).call() else { return false };
        let own = &types[callee.function.signature];
        // A tail call that the callee makes in turn would outlive a copy, and could not have its result converted.
        let copies = own.params.iter().any(|param| matches!(param.passing, Passing::ByValue { .. }));
        let hinders_tail_call =
            body[site].flags.contains(Flags::MUST_TAIL) && (copies || own.result.ty != body.ty(site));
        let handling = self.handling.and_then(|handling| handling.merge(callee.handling));
        if handling.is_none() || hinders_tail_call || !agree(&types[signature], own) {
            return false;
        }
        self.handling = handling;
        self.sites.insert(site, Rc::clone(callee));
        true
    }

    /// Inlines the calls.
    pub(crate) fn apply(self, caller: &mut Function, types: &Types) -> Result<()> {
        if self.sites.is_empty() {
            return Ok(());
        }
        let body = &mut caller.body;
        landing_pads::make_private(body, |invoke| self.sites.contains_key(&invoke));
        let mut heats = FxHashMap::default();
        for (block, heat) in body.blocks().filter_map(|block| Some((block, body.heat(block)?))) {
            heats.extend(body[block].iter().filter(|site| self.sites.contains_key(site)).map(|&site| (site, heat)));
        }
        rewrite(body, types, |builder, value| match self.sites.get(&value) {
            Some(callee) => site::inline(builder, value, callee, heats.get(&value).copied()),
            None => Ok(Rewritten::Keep),
        })?;
        cfg::keep_reachable(body);
        if let Some(Handling::With(personality, _)) = self.handling {
            caller.personality = Some(Builder::new(body, types).address(personality));
        }
        Ok(())
    }
}

/// Whether a call passes what the callee takes. Old C can call a function with another prototype than its own.
pub(crate) fn agree(call: &Signature, callee: &Signature) -> bool {
    let named = call.fixed.map_or(call.params.len(), |fixed| fixed as usize);
    // CLIF passes a pointer as an integer.
    let same = |a: Type, b: Type| a == b || matches!((a, b), (Type::Ptr, Type::I64) | (Type::I64, Type::Ptr));
    same(call.result.ty, callee.result.ty)
        && call.fixed == callee.fixed
        && named == callee.params.len()
        && call.params.iter().zip(&callee.params).all(|(given, taken)| same(given.ty, taken.ty))
}
