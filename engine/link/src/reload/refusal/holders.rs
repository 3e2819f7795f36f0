//! Looks for live state that may hold a type whose layout changes.
//!
//! That is a variable with storage, what it points to, and what a function that has run works on. The engine cannot see
//! the heap or the stacks, so it takes every such object to be there still.

use std::sync::Arc;

use hotlink_debuginfo::layout::{Difference, Reach};
use hotlink_debuginfo::{Flags, FunctionInfo, TypeRef, VariableId};
use hotlink_ir::debug::Root;
use hotlink_ir::{Constant, Function, GlobalId, Op, Type};
use hotlink_read::layouts::{Layouts, Structure};
use rustc_hash::{FxHashMap, FxHashSet};

use super::closures::LAMBDA;
use super::escapes::confined_addresses;
use super::inventory::{CLOSURE, Edit};
use super::structures::{Altered, parts, plain_name, stem, surplus};
use super::variables::held_by_variable;
use crate::cache::always_inlined;
use crate::reload::change::{Change, Pair};
use crate::reload::incompatible;
use crate::reload::matching::has_closure;
use crate::tables::{Definition, Past, Tables};
use crate::{ItemKind, Linker, Result, Source, UnitId, demangle};

/// How much of a definition exists, in the order in which they make good reasons.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Life {
    Stored,
    HasRun,
    /// Code that has run, or the host, may have arguments ready for it.
    Callable,
}

/// A changed type, as debug information or the IR knows it.
#[derive(Clone, Copy)]
enum Layout<'a> {
    Described(TypeRef),
    Plain(&'a Altered),
}

struct Suspect<'a> {
    layout: Layout<'a>,
    difference: &'a Difference,
    size: u64,
    /// Whether the host renews a variable that leads to it, and so answers for the objects of replaced functions.
    is_excused: bool,
}

struct Search<'a> {
    linker: &'a Linker,
    change: &'a Change,
    pairs: FxHashMap<Definition, &'a Pair>,
    /// By their plain names.
    suspects: FxHashMap<String, Vec<Suspect<'a>>>,
    /// The numbers of the structs that temporary lambdas work on.
    of_temporaries: FxHashSet<(UnitId, u64)>,
}

/// The search in one unit.
struct Visit<'s, 'a> {
    search: &'s Search<'a>,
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
        let pairs = change.pairs.iter().map(|pair| (pair.old, pair)).collect();
        let accessed = |at: Definition| {
            let (_, accesses) = self.layouts(&**change.source(at))?.accesses(GlobalId::from_u32(at.index))?;
            Some(accesses.into_iter().map(move |access| (at.unit, access.structure)))
        };
        let of_temporaries = change.temporaries.lock().iter().copied().filter_map(accessed).flatten().collect();
        let mut search = Search { linker: self, change, pairs, suspects: FxHashMap::default(), of_temporaries };
        edits.iter().for_each(|edit| search.suspect(edit));
        search.excuse_renewed();
        let units = self.lock().living_units(change, edits);
        let mut visits: Vec<_> =
            units.iter().filter_map(|it| Some((Visit::new(&search, it.0, &*it.1)?, &it.2))).collect();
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

impl<'a> Search<'a> {
    fn suspect(&mut self, edit: &'a Edit) {
        let pipeline = &self.linker.pipeline;
        let view = pipeline.type_store().view();
        let described = edit.described.iter().filter_map(|it| {
            let ty = view.outline(it.old).ok()?;
            Some((ty.name, Layout::Described(it.old), &it.difference, view.size_of(it.old)))
        });
        let plain = edit.undescribed.iter().map(|(position, difference)| {
            let it = &edit.altered[*position];
            (&*it.stem, Layout::Plain(it), difference, pipeline.types.size_of(it.old))
        });
        for (name, layout, difference, size) in described.chain(plain) {
            let suspect = Suspect { layout, difference, size, is_excused: false };
            self.suspects.entry(plain_name(name).to_owned()).or_default().push(suspect);
        }
    }

    fn excuse_renewed(&mut self) {
        let (linker, change, mut reach) = (self.linker, self.change, Reach::default());
        let (mut described, mut plain) = (Vec::new(), FxHashSet::default());
        for at in change.pairs.iter().filter(|pair| pair.renewal.is_some()).map(|pair| pair.old) {
            let roots = linker.layouts(&**change.source(at)).map(|it| it.variable_types(GlobalId::from_u32(at.index)));
            let view = linker.pipeline.type_store().view();
            described.extend(roots.into_iter().flatten().flat_map(|root| reach.objects(&view, root)));
            plain.extend(self.parts_of(at));
        }
        // The IR does not say what a pointer points to, so only the last pointer that is renewed takes all with it.
        let is_kept =
            |it: &&Pair| it.storage.is_some() && it.renewal.is_none() && change.comparison.is_writable(it.old);
        let has_pointer = |pair: &Pair| self.parts_of(pair.old).contains(&Type::Ptr);
        let is_all = plain.contains(&Type::Ptr) && !change.pairs.iter().filter(is_kept).any(has_pointer);
        let view = linker.pipeline.type_store().view();
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for (ty, outline) in described.into_iter().filter_map(|ty| Some((ty, view.outline(ty).ok()?))) {
            by_name.entry(plain_name(outline.name)).or_default().push(ty);
        }
        for (name, suspects) in &mut self.suspects {
            let namesakes = by_name.get(&**name).map_or(&[][..], Vec::as_slice);
            for suspect in suspects {
                suspect.is_excused = match suspect.layout {
                    Layout::Described(old) => namesakes.iter().any(|&ty| view.is_same_type(old, ty)),
                    Layout::Plain(it) => is_all || plain.contains(&it.old) || !namesakes.is_empty(),
                };
            }
        }
    }

    fn parts_of(&self, at: Definition) -> FxHashSet<Type> {
        let ty = self.linker.variable_type(&**self.change.source(at), at.index);
        ty.map(|ty| parts(ty, &self.linker.pipeline.types)).unwrap_or_default()
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Suspect<'a>> + use<'_, 'a> {
        self.suspects.get(plain_name(name)).into_iter().flatten()
    }

    /// The suspects among some debug types, each with whether the type is only declared there.
    fn among(&self, types: Vec<TypeRef>) -> Vec<(&Suspect<'a>, bool)> {
        let (view, mut found) = (self.linker.pipeline.type_store().view(), Vec::new());
        for (ty, outline) in types.into_iter().filter_map(|ty| Some((ty, view.outline(ty).ok()?))) {
            let is_it = |suspect: &&Suspect<'_>| match suspect.layout {
                Layout::Described(old) => view.is_same_type(old, ty),
                Layout::Plain(it) => it.is_unique && !outline.name.contains('<'),
            };
            let is_opaque = outline.flags.contains(Flags::DECLARATION);
            found.extend(self.named(outline.name).filter(is_it).map(|suspect| (suspect, is_opaque)));
        }
        found
    }

    /// The suspects that a struct of the IR is. It does not say which instance of a template it is.
    fn behind(&self, structure: &Structure) -> impl Iterator<Item = &Suspect<'a>> {
        let pipeline = &self.linker.pipeline;
        self.named(&structure.name).filter(move |suspect| match suspect.layout {
            Layout::Described(old) => {
                suspect.size == pipeline.types.size_of(structure.ty)
                    && !pipeline.type_store().view().qualified_name(old).contains('<')
            }
            Layout::Plain(it) => it.old == structure.ty && it.stem == stem(&structure.name),
        })
    }

    fn is_temporary(&self, unit: UnitId, structure: &Structure) -> bool {
        self.of_temporaries.contains(&(unit, structure.number)) && stem(&structure.name) == CLOSURE
    }

    /// Whether a struct that shares its name has changed for a function: its new version works on another in its place.
    fn is_confirmed(&self, at: Definition, altered: &Altered) -> bool {
        let namesakes = |at: Definition| {
            let source = &**self.change.source(at);
            let (_, accesses) = self.linker.layouts(source)?.accesses(GlobalId::from_u32(at.index))?;
            let numbers: FxHashSet<u64> = accesses.iter().map(|access| access.structure).collect();
            let inventory = self.linker.inventory(at.unit, source);
            let accessed = inventory
                .structures
                .iter()
                .filter(|it| numbers.contains(&it.number) && !self.is_temporary(at.unit, it));
            Some(accessed.filter(|it| stem(&it.name) == altered.stem).map(|it| it.ty).collect::<Vec<_>>())
        };
        let is_exchanged = |pair: &&Pair| {
            let (old, new) = (namesakes(pair.old)?, namesakes(pair.new)?);
            Some(surplus(&old, &new).contains(&altered.old) && !surplus(&new, &old).is_empty())
        };
        altered.is_unique || self.pairs.get(&at).and_then(is_exchanged).unwrap_or(false)
    }
}

impl<'s, 'a> Visit<'s, 'a> {
    fn new(search: &'s Search<'a>, unit: UnitId, source: &'s dyn Source) -> Option<Self> {
        let layouts = search.linker.layouts(source)?;
        let is_suspect = |it: &Structure| !search.is_temporary(unit, it) && search.behind(it).next().is_some();
        let structures = layouts.structures().into_iter().filter(is_suspect);
        let (structures, reach, inlined) =
            (structures.map(|it| (it.number, it)).collect(), Default::default(), Default::default());
        Some(Self { search, unit, source, layouts, structures, reach, inlined })
    }

    /// Why an item forbids the change, if it does. Of several types, the innermost is likely to be the edited one.
    fn objection(&mut self, index: u32, life: Life) -> Option<String> {
        let (at, search) = (Definition { unit: self.unit, index }, self.search);
        let is_replaced = search.pairs.contains_key(&at) || search.change.leaving.contains(&at.unit);
        let held = if life == Life::Stored { self.in_variable(at) } else { self.in_function(at, life, is_replaced) };
        // What is made for a temporary lambda goes with it.
        let goes = life != Life::Stored
            && search.change.leaving.contains(&at.unit)
            && !search.change.temporaries.lock().is_empty();
        let held = held
            .into_iter()
            .filter(|it| !(goes && it.difference.owner.contains(LAMBDA) && has_closure(search.change, at)));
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
        let (search, id) = (self.search, GlobalId::from_u32(at.index));
        let pair = search.pairs.get(&at);
        let is_constant = super::llvm(self.source).is_some_and(|it| it.module().globals[id].constant);
        // Rust's trait objects keep pointing to their tables. Nothing else that is constant is state.
        let is_state = !is_constant || self.source.name(at.index).starts_with(b"vtable.");
        let is_dropped = !is_constant && pair.is_none() && search.change.leaving.contains(&at.unit);
        if !is_state || is_dropped || pair.is_some_and(|pair| pair.renewal.is_some()) {
            return Vec::new();
        }
        let roots = self.layouts.variable_types(id);
        if roots.is_empty() && pair.is_none() {
            let types = &search.linker.pipeline.types;
            let parts =
                search.linker.variable_type(self.source, at.index).map(|ty| parts(ty, types)).unwrap_or_default();
            return self
                .structures
                .values()
                .filter(|it| parts.contains(&it.ty))
                .flat_map(|it| search.behind(it))
                .collect();
        }
        let view = search.linker.pipeline.type_store().view();
        let reached = roots.into_iter().flat_map(|root| self.reach[0].objects(&view, root)).collect();
        search.among(reached).into_iter().map(|(suspect, _)| suspect).collect()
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
        let description = annotations.frames.first().map(|frame| &*frame.description as &dyn Any);
        let Some(info) = description.and_then(|it| it.downcast_ref::<FunctionInfo>()) else { return Vec::new() };
        let addresses = confined_addresses(&function.body);
        let is_confined = |it: &&hotlink_ir::debug::Binding| {
            it.is_address && it.steps.is_empty() && matches!(it.root, Root::Value(value) if addresses.contains(&value))
        };
        let confined: FxHashSet<u32> = annotations.bindings.iter().filter(is_confined).map(|it| it.variable).collect();
        let (view, reach) =
            (self.search.linker.pipeline.type_store().view(), &mut self.reach[usize::from(is_replaced)]);
        let signature = info.subprogram().ty.and_then(|ty| view.get(ty).ok());
        let passed = signature.iter().flat_map(|it| it.members.iter().map(|parameter| parameter.ty).chain([it.base]));
        let locals = (1..).map_while(|number| Some((info.variable(VariableId::from_bits(number)?)?.ty, number)));
        let locals = locals.filter(|_| life == Life::HasRun).map(|(ty, number)| (ty, confined.contains(&number)));
        let mut reached = Vec::new();
        for (ty, is_confined) in passed.map(|ty| (ty, false)).chain(locals) {
            let Some(ty) = ty.filter(|&ty| !view.is_number(ty)) else { continue };
            reached.extend(if is_confined { reach.pointees(&view, ty) } else { reach.objects(&view, ty) });
        }
        self.search.among(reached)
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
        let suspects =
            numbers.iter().filter_map(|number| self.structures.get(number)).flat_map(|it| self.search.behind(it));
        let is_meant = |suspect: &&Suspect<'_>| match suspect.layout {
            Layout::Plain(altered) => self.search.is_confirmed(at, altered),
            Layout::Described(_) => true,
        };
        suspects.filter(is_meant).collect()
    }
}
