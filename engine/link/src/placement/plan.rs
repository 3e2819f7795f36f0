//! Gives addresses to all that some code or a lookup refers to.
//!
//! A function needs only a stub. A variable needs its initial value, which holds the addresses of further things, in
//! cycles too. So a [`Plan`] first decodes every variable that is reached and not yet placed, with no lock held, and
//! then places them all at once under the lock. No thread sees a variable half made, and a failure leaves none behind.

use std::sync::Arc;

use hotlink_ir::{CallConv, Linkage};
use rustc_hash::FxHashSet;

use super::variables::PlannedVariable;
use crate::linker::Locked;
use crate::symbols::resolve::{Resolved, undefined_in};
use crate::tables::{Definition, Origin, Place, SymbolId, Tables};
use crate::{Error, ErrorKind, ItemKind, Linker, Result, Variable, demangle};

/// What an item of some unit refers to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    pub(crate) target: Resolved,
    /// Whether the address is null while nothing defines it.
    pub(crate) weak: bool,
    /// Whether its user declares it as a function.
    pub(crate) is_function: bool,
    /// Whether it is a function of a native object.
    pub(crate) is_native: bool,
    /// Where that is, once its [address is taken](Plan::take_address).
    pub(crate) code: Option<Resolved>,
}

pub(crate) struct Plan<'a> {
    pub(crate) linker: &'a Linker,
    /// Whether it fails rather than run a generator or load anything.
    is_quiet: bool,
    seen: FxHashSet<SymbolId>,
    undecoded: Vec<(SymbolId, Definition)>,
    decoded: Vec<PlannedVariable>,
    /// What each symbol meant when it was looked at.
    assumed: Vec<(SymbolId, Origin)>,
    /// How many of those were looked at while types were being kept.
    watched: usize,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(linker: &'a Linker) -> Self {
        Self {
            linker,
            is_quiet: false,
            seen: FxHashSet::default(),
            undecoded: Vec::new(),
            decoded: Vec::new(),
            assumed: Vec::new(),
            watched: 0,
        }
    }

    /// A plan that fails rather than run a generator or load anything.
    pub(crate) fn quiet(linker: &'a Linker) -> Self {
        Self { is_quiet: true, ..Self::new(linker) }
    }

    /// Notes that `user` refers to the item `index` of its own unit.
    pub(crate) fn use_item(&mut self, user: Definition, index: u32) -> Result<Use> {
        if self.is_quiet && !self.linker.binds_quietly(Definition { index, ..user }) {
            return Err(Error::new(ErrorKind::Undefined, "a name has not been sought yet"));
        }
        let bound = self.linker.bind(user.unit, index)?;
        let target = self.linker.follow(bound)?;
        let mut tables = self.linker.lock();
        let source = &tables.unit(user.unit)?.source;
        let item = source.item(index);
        let weak = item.linkage == Linkage::ExternWeak;
        if tables.symbol(target.symbol)?.origin == Origin::Undefined && item.kind.is_data() && !weak {
            return Err(undefined_in(&source.name(user.index), "uses", &source.name(index)).in_file(source.label()));
        }
        if target.symbol != bound {
            tables.hold(user.unit, target.symbol);
        }
        tables.tie(user, target.symbol);
        self.note(&mut tables, target.symbol, (target.offset == 0).then_some(Definition { index, ..user }));
        self.note_section(&mut tables, user, target.symbol);
        let is_function = item.kind == ItemKind::Function;
        let definition = tables.symbols[target.symbol].definition();
        let is_native = definition.is_some_and(|it| tables.item(it).kind == ItemKind::Native);
        if is_function && (is_native || tables.foreign_address(target.symbol).is_some()) {
            let source = Arc::clone(&tables.units[user.unit].source);
            drop(tables);
            self.require_native_convention(&*source, index)?;
        }
        Ok(Use { target, weak, is_function, is_native, code: None })
    }

    /// These conventions are compiled as C's. JIT functions agree on that among themselves, but native ones do not.
    fn require_native_convention(&self, source: &dyn crate::Source, index: u32) -> Result<()> {
        let convention = source.signature(index, &self.linker.pipeline).ok().flatten().map(|it| it.convention);
        if matches!(convention, Some(CallConv::TAIL | CallConv::PRESERVE_NONE)) {
            let name = demangle(&source.name(index));
            let cause =
                format_args!("`{name}` is native code with `tailcc` or `preserve_nonecc`, which is not supported");
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        Ok(())
    }

    /// Notes a symbol that no item stands for.
    pub(crate) fn use_symbol(&mut self, symbol: SymbolId) -> Result<Use> {
        let target = self.linker.follow(symbol)?;
        let mut tables = self.linker.lock();
        tables.symbol(target.symbol)?;
        self.note(&mut tables, target.symbol, None);
        Ok(Use { target, weak: false, is_function: false, is_native: false, code: None })
    }

    fn note(&mut self, tables: &mut Tables, id: SymbolId, item: Option<Definition>) {
        self.watched += usize::from(tables.watch_types(id, item));
        let symbol = &tables.symbols[id];
        self.assumed.push((id, symbol.origin));
        if let (Some(definition), Place::Nowhere) = (symbol.definition(), &symbol.place)
            && tables.item(definition).kind.is_data()
            && self.seen.insert(id)
        {
            self.undecoded.push((id, definition));
        }
    }

    /// Whoever uses a bound of a section uses all its variables.
    fn note_section(&mut self, tables: &mut Tables, user: Definition, bound: SymbolId) {
        let Some(members) = tables.sections.bounds.get(&bound).cloned() else { return };
        for &(member, _) in &*members {
            if tables.symbols.contains_key(member) {
                tables.hold(user.unit, member);
                tables.tie(user, member);
                self.note(tables, member, None);
            }
        }
    }

    /// Decodes the variables that have been noted, and all that they reach.
    pub(crate) fn complete(&mut self) -> Result<()> {
        while let Some((symbol, definition)) = self.undecoded.pop() {
            let variable = self.decode(symbol, definition)?;
            let targets = self.use_fixups(definition, &variable)?;
            let (globals, section) = (self.linker.describe_variable(definition), self.section(definition)?);
            let shared =
                if variable.writable && section.is_none() { self.linker.hosts_copy(definition)? } else { None };
            self.decoded.push(PlannedVariable { symbol, definition, variable, globals, targets, section, shared });
        }
        if self.watched != 0 {
            self.linker.read_stale_types();
        }
        Ok(())
    }

    /// Notes `plus` and `minus` of each fixup of a variable.
    pub(crate) fn use_fixups(&mut self, definition: Definition, variable: &Variable) -> Result<Vec<[Option<Use>; 2]>> {
        let mut targets = Vec::with_capacity(variable.fixups.len());
        for fixup in &variable.fixups {
            let mut resolve = |item: Option<u32>| item.map(|index| self.use_item(definition, index)).transpose();
            targets.push([resolve(fixup.plus)?, resolve(fixup.minus)?]);
        }
        targets.iter_mut().flatten().flatten().try_for_each(|used| self.take_address(definition, used))?;
        Ok(targets)
    }

    fn decode(&self, symbol: SymbolId, definition: Definition) -> Result<Variable> {
        let source = self.linker.source_of(definition.unit)?;
        self.linker.reserve_in_section(&*source, (symbol, definition))?;
        self.linker.read_variable(symbol, definition)
    }

    /// Places the variables. Gives `false`, having done nothing, if a symbol has changed meaning meanwhile.
    pub(crate) fn commit(mut self, tables: &mut Tables) -> Result<bool> {
        let holds = |&(id, origin): &(SymbolId, Origin)| tables.symbols.get(id).is_some_and(|now| now.origin == origin);
        let lacks_types = tables.type_members.as_ref().is_some_and(|members| {
            self.watched != self.assumed.len() || !self.assumed.iter().all(|&(id, _)| members.knows(id))
        });
        if lacks_types || !self.assumed.iter().all(holds) {
            return Ok(false);
        }
        self.decoded.retain(|planned| !tables.symbols[planned.symbol].place.is_data());
        let linker = self.linker;
        let mut each = |step: fn(&Linker, &mut Tables, &mut PlannedVariable) -> Result<()>| {
            self.decoded.iter_mut().try_for_each(|planned| {
                let definition = planned.definition;
                step(linker, tables, planned).map_err(|error| tables.source(definition).blame(definition.index, error))
            })
        };
        let steps = [Linker::allocate, Linker::allocate_code, Linker::initialise_variable];
        if let Err(error) = steps.into_iter().try_for_each(&mut each) {
            for planned in &self.decoded {
                let place = std::mem::take(&mut tables.symbols[planned.symbol].place);
                // SAFETY: only variables that are freed here too have seen its address.
                unsafe { linker.free_place(tables, place) };
            }
            return Err(error);
        }
        for PlannedVariable { definition, .. } in &self.decoded {
            tables.source(*definition).placed(definition.index);
            tables.sections.reserved.remove(definition);
        }
        linker.pipeline.counters.variables_initialised.add(self.decoded.len());
        self.assumed[..self.watched].iter().try_for_each(|&(id, _)| linker.enter_member(tables, id))?;
        if let Some(debugger) = &linker.debugger {
            self.decoded
                .into_iter()
                .for_each(|planned| debugger.add_variable(&linker.runtime, tables, planned.symbol, planned.globals));
            debugger.note_reached(self.assumed.iter().map(|&(id, _)| id));
        }
        Ok(true)
    }
}

impl Linker {
    /// Places all that `note` uses, and starts again if a symbol changes meaning meanwhile. The tables are still locked.
    pub(crate) fn with_plan<T>(&self, note: impl Fn(&mut Plan<'_>) -> Result<T>) -> Result<(T, Locked<'_>)> {
        loop {
            let mut plan = Plan::new(self);
            let noted = note(&mut plan)?;
            plan.complete()?;
            let mut tables = self.lock();
            if plan.commit(&mut tables)? {
                return Ok((noted, tables));
            }
        }
    }
}

impl Tables {
    /// Keeps the unit that defines `symbol` for as long as `user`'s, unless the symbol can outlive its definition.
    pub(crate) fn tie(&mut self, user: Definition, id: SymbolId) {
        let symbol = &self.symbols[id];
        let Some(owner) = symbol.definition().filter(|owner| owner.unit != user.unit) else { return };
        if symbol.name.is_empty() || self.item(owner).kind.is_data() {
            self.need(user.unit, owner.unit);
        }
    }
}
