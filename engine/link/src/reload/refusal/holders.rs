//! Looks for live state that may hold a type whose layout changes.
//!
//! That is a variable with storage, what it points to, and what a function that has run works on. The engine cannot see
//! the heap or the stacks, so it takes every such object to be there still.

use std::sync::Arc;

use hotlink_debuginfo::VariableId;
use hotlink_debuginfo::layout::Reach;
use hotlink_ir::debug::Root;
use hotlink_ir::{Constant, Function, GlobalId, Op};
use hotlink_read::layouts::{Layouts, Structure};
use rustc_hash::{FxHashMap, FxHashSet};

use super::closures::LAMBDA;
use super::escapes::confined_addresses;
use super::inventory::Edit;
use super::structures::parts;
use super::suspects::{Layout, Suspect, Suspects};
use super::variables::held_by_variable;
use crate::cache::always_inlined;
use crate::reload::change::Change;
use crate::reload::incompatible;
use crate::reload::matching::has_closure;
use crate::tables::{Definition, Past, Tables};
use crate::tools::source_frames::function_info;
use crate::{ItemKind, Linker, Result, Source, UnitId, demangle};

/// How much of a definition exists, in the order in which they make good reasons.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Life {
    Stored,
    HasRun,
    /// Code that has run, or the host, may have arguments ready for it.
    Callable,
}

/// The search in one unit.
struct Visit<'s, 'a> {
    suspects: &'s Suspects<'a>,
    unit: UnitId,
    source: &'s dyn Source,
    layouts: Layouts<'s>,
    structures: FxHashMap<u64, Structure>,
    /// What has been seen from variables and functions that stay, and from functions that are replaced.
    reach: [Reach; 2],
    inlined: FxHashSet<u32>,
}

impl Linker {
    pub(super) fn review_holders(&self, change: &Change, edits: &[Edit]) -> Result<()> {
        let Some(first) = edits.iter().find(|it| !it.described.is_empty() || !it.undescribed.is_empty()) else {
            return Ok(());
        };
        let suspects = Suspects::new(self, change, edits);
        let units = self.lock().living_units(change, edits);
        let mut visits: Vec<_> =
            units.iter().filter_map(|it| Some((Visit::new(&suspects, it.0, &*it.1)?, &it.2))).collect();
        for life in [Life::Stored, Life::HasRun, Life::Callable] {
            for (visit, items) in &mut visits {
                if let Some(cause) = items.iter().filter(|it| it.1 == life).find_map(|it| visit.objection(it.0, life)) {
                    let own = edits.iter().find(|edit| edit.old == visit.unit).unwrap_or(first);
                    return Err(incompatible(cause).in_file(change.comparison.source(own.new).label()));
                }
            }
        }
        Ok(())
    }
}

type Living = (UnitId, Arc<dyn Source>, Vec<(u32, Life)>);

impl Tables {
    /// The units near the edited ones, each with its definitions of which something exists.
    fn living_units(&self, change: &Change, edits: &[Edit]) -> Vec<Living> {
        let libraries: FxHashSet<_> = edits.iter().filter_map(|edit| Some(self.units.get(edit.old)?.library)).collect();
        let mut units: Vec<_> = libraries.into_iter().flat_map(|library| self.neighbours(library)).collect();
        let revived: FxHashSet<_> = change.pairs.iter().filter(|it| it.is_revival).map(|it| it.old).collect();
        units.extend(revived.iter().map(|at| at.unit).filter(|&unit| self.units.contains_key(unit)));
        units.sort_unstable();
        units.dedup();
        let life = |at: Definition| match &self.symbols[self.symbol_of(at)?] {
            symbol if symbol.place.is_data() => Some((at.index, Life::Stored)),
            _ if self.item(at).kind != ItemKind::Function => None,
            symbol if symbol.past.contains(Past::RUN) => Some((at.index, Life::HasRun)),
            symbol => symbol.stub.map(|_| (at.index, Life::Callable)),
        };
        let living = |unit: UnitId| {
            let indices = 0..self.units[unit].bindings.len() as u32;
            let counts = |&index: &u32| !self.units[unit].removed || revived.contains(&Definition { unit, index });
            let items: Vec<_> = indices.filter(counts).filter_map(|index| life(Definition { unit, index })).collect();
            (!items.is_empty()).then(|| (unit, Arc::clone(&self.units[unit].source), items))
        };
        units.into_iter().filter_map(living).collect()
    }
}

impl<'s, 'a> Visit<'s, 'a> {
    fn new(suspects: &'s Suspects<'a>, unit: UnitId, source: &'s dyn Source) -> Option<Self> {
        let layouts = suspects.linker.layouts(source)?;
        let is_suspect = |it: &Structure| !suspects.is_temporary(unit, it) && suspects.behind(it).next().is_some();
        let structures = layouts.structures().into_iter().filter(is_suspect);
        let (structures, reach, inlined) =
            (structures.map(|it| (it.number, it)).collect(), Default::default(), Default::default());
        Some(Self { suspects, unit, source, layouts, structures, reach, inlined })
    }

    /// Why an item forbids the change, if it does. Of several types, the innermost is likely to be the edited one.
    fn objection(&mut self, index: u32, life: Life) -> Option<String> {
        let (at, suspects) = (Definition { unit: self.unit, index }, self.suspects);
        let is_replaced = suspects.pairs.contains_key(&at) || suspects.change.leaving.contains(&at.unit);
        let held = if life == Life::Stored { self.in_variable(at) } else { self.in_function(at, life, is_replaced) };
        // What is made for a temporary lambda goes with it.
        let goes = life != Life::Stored
            && suspects.change.leaving.contains(&at.unit)
            && !suspects.change.temporaries.lock().is_empty();
        let held = held
            .into_iter()
            .filter(|it| !(goes && it.difference.owner.contains(LAMBDA) && has_closure(suspects.change, at)));
        let difference = held.min_by_key(|suspect| suspect.size)?.difference;
        let (name, label) = (demangle(&self.source.name(index)), self.source.label());
        Some(match life {
            _ if !is_replaced => format!("{difference}, and `{name}` in {label} is in use with the old layout"),
            Life::Stored => held_by_variable(difference, &name),
            Life::HasRun => {
                format!("{difference}, and `{name}` has run, so the heap or a stack may hold the old layout")
            }
            Life::Callable => format!("{difference}, and the callers of `{name}` may pass it the old layout"),
        })
    }

    fn in_variable(&mut self, at: Definition) -> Vec<&'s Suspect<'a>> {
        let (suspects, id) = (self.suspects, GlobalId::from_u32(at.index));
        let pair = suspects.pairs.get(&at);
        let is_constant = self.source.llvm().is_some_and(|it| it.module().globals[id].constant);
        // Rust's trait objects keep pointing to their tables. Nothing else that is constant is state.
        let is_state = !is_constant || self.source.name(at.index).starts_with(b"vtable.");
        let is_dropped = !is_constant && pair.is_none() && suspects.change.leaving.contains(&at.unit);
        if !is_state || is_dropped || pair.is_some_and(|pair| pair.renewal.is_some()) {
            return Vec::new();
        }
        let roots = self.layouts.variable_types(id);
        if roots.is_empty() && pair.is_none() {
            let types = &suspects.linker.pipeline.types;
            let parts =
                suspects.linker.variable_type(self.source, at.index).map(|ty| parts(ty, types)).unwrap_or_default();
            return self
                .structures
                .values()
                .filter(|it| parts.contains(&it.ty))
                .flat_map(|it| suspects.behind(it))
                .collect();
        }
        let view = suspects.linker.pipeline.type_store().view();
        let reached = roots.into_iter().flat_map(|root| self.reach[0].objects(&view, root)).collect();
        suspects.among(reached).into_iter().map(|(suspect, _)| suspect).collect()
    }

    /// Looks at a function, and at those that are always inlined in it.
    fn in_function(&mut self, at: Definition, life: Life, is_replaced: bool) -> Vec<&'s Suspect<'a>> {
        let (mut held, mut pending) = (Vec::new(), vec![at.index]);
        while let Some(index) = pending.pop() {
            let Some(function) = self.layouts.annotated(GlobalId::from_u32(index)) else { continue };
            held.extend(self.in_locals(&function, life, is_replaced));
            if life == Life::HasRun {
                held.extend(self.in_accesses(Definition { index, ..at }).into_iter().map(|suspect| (suspect, false)));
                let callees = always_inlined(&function.body).into_iter().flatten().map(GlobalId::as_u32);
                pending.extend(callees.filter(|&callee| self.inlined.insert(callee)));
            }
        }
        held.retain(|&(suspect, is_opaque)| !(suspect.is_excused && (is_replaced || is_opaque)));
        held.into_iter().map(|(suspect, _)| suspect).collect()
    }

    fn in_locals(&mut self, function: &Function, life: Life, is_replaced: bool) -> Vec<(&'s Suspect<'a>, bool)> {
        let Some(annotations) = &function.body.debug else { return Vec::new() };
        let Some(info) = function_info(function) else { return Vec::new() };
        let addresses = confined_addresses(&function.body);
        let is_confined = |it: &&hotlink_ir::debug::Binding| {
            it.is_address && it.steps.is_empty() && matches!(it.root, Root::Value(value) if addresses.contains(&value))
        };
        let confined: FxHashSet<u32> = annotations.bindings.iter().filter(is_confined).map(|it| it.variable).collect();
        let (view, reach) =
            (self.suspects.linker.pipeline.type_store().view(), &mut self.reach[usize::from(is_replaced)]);
        let signature = info.subprogram().ty.and_then(|ty| view.get(ty).ok());
        let passed = signature.iter().flat_map(|it| it.members.iter().map(|parameter| parameter.ty).chain([it.base]));
        let locals = (1..).map_while(|number| Some((info.variable(VariableId::from_bits(number)?)?.ty, number)));
        let locals = locals.filter(|_| life == Life::HasRun).map(|(ty, number)| (ty, confined.contains(&number)));
        let mut reached = Vec::new();
        for (ty, is_confined) in passed.map(|ty| (ty, false)).chain(locals) {
            let Some(ty) = ty.filter(|&ty| !view.is_number(ty)) else { continue };
            reached.extend(if is_confined { reach.pointees(&view, ty) } else { reach.objects(&view, ty) });
        }
        self.suspects.among(reached)
    }

    /// What a function works on in a variable is that variable's.
    fn in_accesses(&self, at: Definition) -> Vec<&'s Suspect<'a>> {
        let read = (!self.structures.is_empty()).then(|| self.layouts.accesses(GlobalId::from_u32(at.index)));
        let Some((Function { body, .. }, accesses)) = read.flatten() else { return Vec::new() };
        let is_global = |value| matches!(body.op(value), Op::Const(Constant::Address { .. }));
        let (confined, in_globals) = (confined_addresses(&body), super::escapes::derived(&body, is_global));
        let is_elsewhere = |address| !confined.contains(&address) && !in_globals.contains_key(&address);
        let numbers: FxHashSet<u64> =
            accesses.iter().filter(|it| is_elsewhere(it.address)).map(|it| it.structure).collect();
        let found =
            numbers.iter().filter_map(|number| self.structures.get(number)).flat_map(|it| self.suspects.behind(it));
        let is_meant = |suspect: &&Suspect<'_>| match suspect.layout {
            Layout::Plain(altered) => self.suspects.is_confirmed(at, altered),
            Layout::Described(_) => true,
        };
        found.filter(is_meant).collect()
    }
}
