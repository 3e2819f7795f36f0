//! Finds the frames that may outlast a replacement, and refuses to break what their old bodies rely on.
//!
//! A frame that is neither the outermost of a call nor in a loop soon ends, and does not count.

use std::sync::Arc;

use hotlink_ir::{Block, Body, Constant, FunctionFlags, GlobalId, Op, Symbol, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::escapes::derived;
use crate::names::cpp::overload_set;
use crate::reload::change::{Change, Pair, Storage, Verdict, items};
use crate::reload::comparison::Comparison;
use crate::reload::flow::{Flow, endless_blocks};
use crate::reload::incompatible;
use crate::reload::matching::has_closure;
use crate::tables::{Definition, Name, Past, Tables};
use crate::{ItemKind, Linker, Result, Source, UnitId, demangle};

/// How a function that may be running uses one of the definitions that were asked about.
pub(super) struct Use {
    /// The position of that definition.
    target: usize,
    pub(super) user: Definition,
    source: Arc<dyn Source>,
    pub(super) is_call: bool,
    is_outermost: bool,
    is_in_loop: bool,
    is_endless: bool,
}

/// A unit's items that stand for those definitions, and its functions that have run, each with whether it is exposed.
type Neighbour = (UnitId, FxHashMap<u32, usize>, Vec<(u32, bool)>);

impl Use {
    pub(super) fn name(&self) -> String {
        demangle(&self.source.name(self.user.index))
    }
}

impl Linker {
    /// The uses of `targets` by frames that may last.
    pub(super) fn lasting_uses(&self, change: &Change, targets: &[Definition]) -> Vec<Use> {
        if targets.is_empty() || !self.epochs.has_calls() {
            return Vec::new();
        }
        let (mut units, mut found) = (Comparison::default(), Vec::new());
        let neighbours = self.lock().running_near(change, targets, &mut units);
        for (unit, meant, functions) in neighbours {
            for (index, is_outermost) in functions {
                let (user, source) = (Definition { unit, index }, units.source(unit));
                let print = units.print(user, &self.pipeline);
                let is_user = print.is_some_and(|print| print.items.iter().any(|item| meant.contains_key(item)));
                let Some(body) = is_user.then(|| self.body(&**source, index)).flatten() else { continue };
                let (looping, endless) =
                    (FxHashSet::from_iter(Flow::of(&body).loops().flatten()), endless_blocks(&body));
                for (block, target, is_call) in sites(&body, &meant) {
                    let (is_in_loop, is_endless) = (looping.contains(&block), endless.contains(&block));
                    let it =
                        Use { target, user, source: source.clone(), is_call, is_outermost, is_in_loop, is_endless };
                    found.extend((is_outermost || is_in_loop).then_some(it));
                }
            }
        }
        found
    }

    /// An old body has no code after a call that was not to return, and no handler for one that was not to throw.
    pub(super) fn review_promises(&self, change: &Change) -> Result<()> {
        let flags = |at: Definition| {
            let module =
                change.comparison.llvm(at.unit).filter(|_| change.item(at).kind == ItemKind::Function)?.module();
            Some(module.declaration(&self.pipeline.types, GlobalId::from_u32(at.index)).ok()?.1.flags)
        };
        let lost = |pair: &Pair| Some(flags(pair.old)?.difference(flags(pair.new)?));
        let edited = change.pairs.iter().filter(|it| it.verdict != Verdict::Same && self.epochs.has_calls());
        let broken: Vec<_> = edited
            .filter_map(|pair| Some((pair, lost(pair)?)))
            .filter(|(_, lost)| lost.intersects(FunctionFlags::NO_RETURN | FunctionFlags::NO_UNWIND))
            .collect();
        let uses = self.lasting_uses(change, &broken.iter().map(|(pair, _)| pair.old).collect::<Vec<_>>());
        for it in uses.iter().filter(|it| it.is_call) {
            let (pair, lost) = broken[it.target];
            let (event, lack) = match lost.contains(FunctionFlags::NO_RETURN) {
                true => ("return", "has no code after the call"),
                false if self.needs_handler(change, it, pair.new) => ("throw", "has no handler for that"),
                false => continue,
            };
            let (callee, caller) = (demangle(&change.comparison.name(pair.old)), it.name());
            let cause = format_args!("`{callee}` may now {event}, but `{caller}` may be running, and {lack}");
            return Err(incompatible(cause).in_file(change.source(pair.new).label()));
        }
        Ok(())
    }

    /// Whether the caller's new version has a handler that its running one would miss. Any new call of `printf` makes a
    /// function one that may throw, so destructors count only in a loop, and where an outer frame could catch.
    fn needs_handler(&self, change: &Change, call: &Use, callee: Definition) -> bool {
        let Some(caller) = change.pairs.iter().find(|pair| pair.old == call.user).map(|pair| pair.new) else {
            return false;
        };
        let (source, name) = (&**change.source(caller), change.comparison.name(callee));
        let Some(body) = self.body(source, caller.index) else { return false };
        let is_callee = |it| matches!(body.symbol_at(it), Some(Symbol::Global(id)) if source.name(id.as_u32()) == name);
        let catches = |&it: &Value| matches!(body.op(it), Op::LandingPad { clauses } if !body[clauses].is_empty());
        let cleanups_count = call.is_in_loop && *source.name(caller.index) != *b"main";
        body.blocks().filter_map(|block| body.terminator(block)).any(|end| match body.op(end) {
            Op::Invoke { call, unwind, .. } => {
                is_callee(call.callee) && (cleanups_count || body[unwind].iter().any(catches))
            }
            _ => false,
        })
    }

    /// In C++ another signature makes another name, so the old function seems to be gone and the new one to be added.
    pub(super) fn review_overloads(&self, change: &Change) -> Result<()> {
        if change.dropped.is_empty() || change.fresh.is_empty() || !self.epochs.has_calls() {
            return Ok(());
        }
        let named = |&at: &Definition| {
            let is_function = change.item(at).kind == ItemKind::Function;
            Some((is_function.then(|| overload_set(&change.comparison.name(at)))??, at))
        };
        let fresh: FxHashMap<_, _> = change.fresh.iter().filter_map(named).collect();
        let has_temporaries = !change.temporaries.lock().is_empty();
        let dropped = change.dropped.iter().filter(|&&at| !(has_temporaries && has_closure(change, at)));
        let (old, new): (Vec<Definition>, Vec<Definition>) =
            dropped.filter_map(named).filter_map(|(name, at)| Some((at, *fresh.get(&name)?))).unzip();
        let Some(call) = self.lasting_uses(change, &old).into_iter().find(|it| it.is_call) else { return Ok(()) };
        let [before, after] = [&old, &new].map(|side| demangle(&change.comparison.name(side[call.target])));
        let cause = format_args!("`{before}` becomes `{after}`, but {}", still_calling(&call));
        Err(incompatible(cause).in_file(change.source(new[call.target]).label()))
    }

    /// A frame keeps the old copy of a constant that moves. That is harmless in a loop that soon ends, unless the frame
    /// can get the new length from elsewhere.
    pub(in crate::reload) fn review_moves(&self, change: &Change) -> Result<()> {
        let is_constant = |it: &&Pair| it.renewal.is_none() && !change.comparison.is_writable(it.old);
        let constants = |storage| change.pairs.iter().filter(move |it| it.storage == Some(storage)).filter(is_constant);
        let moved: Vec<_> = constants(Storage::Moved).filter(|it| !self.is_tied_to_code(change, it.old)).collect();
        let uses = self.lasting_uses(change, &moved.iter().map(|pair| pair.old).collect::<Vec<_>>());
        if uses.is_empty() {
            return Ok(());
        }
        let changed = change.pairs.iter().filter(|it| it.verdict == Verdict::Changed && it.storage.is_none());
        let calls = self.lasting_uses(change, &changed.map(|pair| pair.old).collect::<Vec<_>>());
        let callers: FxHashSet<_> = calls.iter().filter(|it| it.is_in_loop).map(|it| it.user).collect();
        let rewrites = constants(Storage::Rewritten).next().is_some();
        let is_harmed =
            |it: &&Use| rewrites || it.is_in_loop && (it.is_outermost || it.is_endless || callers.contains(&it.user));
        let Some(it) = uses.iter().find(is_harmed) else { return Ok(()) };
        let (pair, user) = (moved[it.target], it.name());
        let name = demangle(&change.comparison.name(pair.old));
        let cause = format_args!(
            "the constant `{name}` no longer fits its place, but `{user}` may be running, and would go on reading the old one"
        );
        Err(incompatible(cause).in_file(change.source(pair.new).label()))
    }
}

pub(super) fn still_calling(call: &Use) -> String {
    format!("`{}` may be running, and would go on calling the old one", call.name())
}

/// The blocks that use the address of one of `meant`, each with its position and whether that is to call it.
fn sites(body: &Body, meant: &FxHashMap<u32, usize>) -> Vec<(Block, usize, bool)> {
    let target = |value| match body.op(value) {
        Op::Const(Constant::Address { symbol, .. }) => match body.symbols()[symbol] {
            Symbol::Global(id) => meant.get(&id.as_u32()).copied(),
            _ => None,
        },
        _ => None,
    };
    let (addresses, mut found) = (derived(body, |value| target(value).is_some()), Vec::new());
    for (block, value) in body.blocks().flat_map(|block| body[block].iter().map(move |&value| (block, value))) {
        let callee = body.op(value).call().map(|call| call.callee);
        body.for_each_operand(value, |operand| {
            let position = addresses.get(&operand).and_then(|&address| target(address));
            found.extend(position.map(|position| (block, position, callee == Some(operand))));
        });
    }
    found.sort_unstable();
    found.dedup();
    found
}

impl Tables {
    fn running_near(&self, change: &Change, targets: &[Definition], units: &mut Comparison) -> Vec<Neighbour> {
        let mut meant = FxHashMap::<UnitId, FxHashMap<u32, usize>>::default();
        let mut by_name = FxHashMap::<Name, usize>::default();
        for (position, &at) in targets.iter().enumerate() {
            meant.entry(at.unit).or_default().insert(at.index, position);
            if change.item(at).is_exported() {
                by_name.insert(Name::from_slice(&change.comparison.name(at)), position);
            }
        }
        let mut found = Vec::new();
        for (id, unit) in self.units.iter().filter(|(_, unit)| !unit.removed) {
            let mut meant = meant.remove(&id).unwrap_or_default();
            let all = items(id, &*unit.source).take_while(|_| !by_name.is_empty());
            for (at, _) in all.filter(|(_, item)| !item.linkage.is_local()) {
                let is_meant = |&&it: &&usize| self.likely_binding(at) == self.symbol_of(targets[it]);
                let position = by_name.get(&*unit.source.name(at.index)).filter(is_meant);
                meant.extend(position.map(|&position| (at.index, position)));
            }
            let has_run = |index| {
                let past = self.past_of(Definition { unit: id, index });
                past.contains(Past::RUN).then_some((index, past.contains(Past::EXPOSED)))
            };
            if !meant.is_empty() {
                units.include(self, id);
                found.push((id, meant, (0..unit.bindings.len() as u32).filter_map(has_run).collect()));
            }
        }
        found
    }
}
