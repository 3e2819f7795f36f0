//! Prepares what a signal handler may call through a pointer.
//!
//! A pointer can only lead to a function whose address has been given out, and that has the types of the call. Those are
//! prepared when the handler is installed, or later as soon as they get an address. So as not to compile the whole program
//! that way, only functions that could be async-signal-safe count: what allocates is unsafe in a native build too.

use hotlink_ir::{Body, Constant, Op, Signature, Type, Types};
use rustc_hash::FxHashSet;

use crate::Linker;
use crate::tables::{Past, SymbolId};

/// A function that reaches more than this many by direct calls is not meant for a handler.
const MOST_CALLEES: usize = 64;
/// How many functions with fitting types are looked at for each handler.
const MOST_CANDIDATES: usize = 128;

const ALLOCATING: [&[u8]; 9] =
    [b"malloc", b"calloc", b"realloc", b"free", b"exit", b"_Znwm", b"_Znam", b"_ZdlPv", b"_ZdlPvm"];

/// The result and the parameters of a function, without their attributes.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Shape(Vec<Type>);

impl Shape {
    fn of(signature: &Signature) -> Self {
        let fixed = signature.params.iter().take(signature.fixed.map_or(usize::MAX, |fixed| fixed as usize));
        Self(std::iter::once(&signature.result).chain(fixed).map(|param| param.ty).collect())
    }
}

pub(super) fn indirect_calls(body: &Body, types: &Types) -> Vec<Shape> {
    let calls = body.blocks().flat_map(|block| &body[block]).filter_map(|&value| body[value].op.call());
    let indirect = calls.filter(|call| !matches!(body[call.callee].op, Op::Const(Constant::Address { .. })));
    indirect.map(|call| Shape::of(&types[call.signature])).collect()
}

#[derive(Default)]
pub(crate) struct Pointers {
    /// Those of the indirect calls that handlers make. Mostly there are none.
    shapes: Vec<Shape>,
    unexamined: Vec<SymbolId>,
    /// Those that have had one of the shapes.
    candidates: FxHashSet<SymbolId>,
}

impl Pointers {
    /// Hears that the address of a function is given out.
    pub(crate) fn note(&mut self, function: SymbolId) {
        if !self.shapes.is_empty() && self.candidates.len() < MOST_CANDIDATES {
            self.unexamined.push(function);
        }
    }
}

impl Linker {
    pub(super) fn follow_pointers_of(&self, handler: SymbolId) {
        if let Some(shapes) = self.indirect_calls_if_safe(handler).filter(|shapes| !shapes.is_empty()) {
            self.lock().signal_pointers.candidates.clear();
            self.expect_calls(shapes, true);
            self.prepare_what_handlers_may_point_to();
        }
    }

    /// Looks at the functions that have got an address since the last time. One that cannot be compiled reports that if
    /// it is ever called.
    pub(crate) fn prepare_what_handlers_may_point_to(&self) {
        while let Some(function) = { self.lock().signal_pointers.unexamined.pop() } {
            if self.is_new_candidate(function)
                && let Some(shapes) = self.indirect_calls_if_safe(function)
            {
                let _ = self.prepare_direct_callees(function);
                self.expect_calls(shapes, false);
            }
        }
    }

    /// Has every function with an address looked at, if there is a new shape or in any case.
    fn expect_calls(&self, shapes: Vec<Shape>, in_any_case: bool) {
        let tables = &mut *self.lock();
        let (pointers, mut is_due) = (&mut tables.signal_pointers, in_any_case);
        for shape in shapes {
            if !pointers.shapes.contains(&shape) {
                pointers.shapes.push(shape);
                is_due = true;
            }
        }
        if is_due {
            let exposed = tables.symbols.iter().filter(|(_, symbol)| symbol.past.contains(Past::EXPOSED));
            pointers.unexamined = exposed.map(|(id, _)| id).collect();
        }
    }

    fn is_new_candidate(&self, function: SymbolId) -> bool {
        let Ok(Some((definition, source))) = self.lock().definer(function) else { return false };
        let Ok(Some(signature)) = source.signature(definition.index, &self.pipeline) else { return false };
        let pointers = &mut self.lock().signal_pointers;
        pointers.shapes.contains(&Shape::of(&signature))
            && pointers.candidates.len() < MOST_CANDIDATES
            && pointers.candidates.insert(function)
    }

    /// The indirect calls of `root` and of all that it calls directly, unless it cannot be meant for a handler.
    fn indirect_calls_if_safe(&self, root: SymbolId) -> Option<Vec<Shape>> {
        let (mut pending, mut seen, mut shapes) = (vec![root], FxHashSet::default(), Vec::new());
        while let Some(symbol) = pending.pop() {
            if seen.len() > MOST_CALLEES || ALLOCATING.contains(&&*self.lock().symbols.get(symbol)?.name) {
                return None;
            }
            if seen.insert(symbol)
                && let Some(calls) = self.calls_of(self.follow(symbol).ok()?.symbol).ok()?
            {
                pending.extend(calls.direct);
                shapes.extend(calls.indirect);
            }
        }
        Some(shapes)
    }
}
