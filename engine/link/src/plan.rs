//! Gives addresses to all that some code or a lookup refers to.
//!
//! A function needs only a stub. A variable needs its initial value, which holds the addresses of further things, in
//! cycles too. So a [`Plan`] first decodes every variable that is reached and not yet placed, with no lock held, and
//! then places them all at once under the lock. No thread sees a variable half made, and a failure leaves none behind.

use std::sync::Arc;

use hotlink_debuginfo::Global;
use hotlink_ir::{CallConv, Linkage};
use hotlink_runtime::{Access, Data, Stub, ThreadLocal};
use rustc_hash::FxHashSet;
use slotmap::Key;

use crate::native::PlannedSection;
use crate::resolve::{Resolved, undefined_in};
use crate::tables::{Definition, Origin, Past, Place, Symbol, SymbolId, Tables};
use crate::{Error, ErrorKind, Fixup, ItemKind, Linker, Result, Variable, demangle};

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

struct PlannedVariable {
    symbol: SymbolId,
    definition: Definition,
    variable: Variable,
    /// What a debugger is told of it.
    globals: Vec<Global>,
    /// `plus` and `minus` of each fixup.
    targets: Vec<[Option<Use>; 2]>,
    /// Its contents, if it is a section of a native object.
    section: Option<Box<PlannedSection>>,
    /// The address of the host's copy, if that is used in its place.
    shared: Option<usize>,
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
        let source = Arc::clone(&self.linker.lock().unit(definition.unit)?.source);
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

impl Tables {
    /// Keeps the unit that defines `symbol` for as long as `user`'s, unless the symbol can outlive its definition.
    pub(crate) fn tie(&mut self, user: Definition, id: SymbolId) {
        let symbol = &self.symbols[id];
        let Some(owner) = symbol.definition().filter(|owner| owner.unit != user.unit) else { return };
        if symbol.name.is_empty() || self.item(owner).kind.is_data() {
            self.need(user.unit, owner.unit);
        }
    }

    /// The address of a symbol that lives outside the engine.
    pub(crate) fn foreign_address(&self, symbol: SymbolId) -> Option<usize> {
        match self.symbols[symbol].origin {
            Origin::Imported(address) => Some(address),
            Origin::Defined(definition) => match self.item(definition).kind {
                ItemKind::Host(address) => Some(address),
                _ => None,
            },
            Origin::Undefined => None,
        }
    }

    pub(crate) fn mismatch(&self, symbol: SymbolId, problem: &str) -> Error {
        Error::new(ErrorKind::Mismatch, format_args!("`{}` {problem}", demangle(&self.name_of(symbol))))
    }
}

impl Linker {
    /// A common symbol is as large and as aligned as any unit says.
    pub(crate) fn read_variable(&self, symbol: SymbolId, definition: Definition) -> Result<Variable> {
        let tables = self.lock();
        let source = Arc::clone(&tables.unit(definition.unit)?.source);
        let is_common = |definition: &Definition| tables.item(*definition).linkage == Linkage::Common;
        let others = tables.shadowed.get(&symbol).filter(|_| is_common(&definition)).into_iter().flatten();
        let commons: Vec<_> =
            others.copied().filter(is_common).map(|other| (Arc::clone(tables.source(other)), other.index)).collect();
        drop(tables);
        let read = |source: &dyn crate::Source, index| {
            source.variable(index, &self.pipeline).map_err(|error| source.blame(index, error))
        };
        let mut variable = read(&*source, definition.index)?;
        for (source, index) in commons {
            let other = read(&*source, index)?;
            (variable.size, variable.align) = (variable.size.max(other.size), variable.align.max(other.align));
        }
        Ok(variable)
    }

    fn allocate(&self, tables: &mut Tables, planned: &mut PlannedVariable) -> Result<()> {
        if planned.section.as_ref().is_some_and(|section| section.is_code()) {
            return Ok(());
        }
        let Variable { size, align, writable, .. } = planned.variable;
        let (size, align) = (size as usize, align.bytes() as usize);
        tables.symbols[planned.symbol].place = if tables.item(planned.definition).kind == ItemKind::ThreadLocal {
            let own = || self.runtime.new_thread_local(size, align);
            Place::ThreadLocal(Box::new(planned.shared.map_or_else(own, |it| self.runtime.host_thread_local(it))?))
        } else if let Some(address) = planned.shared {
            Place::Data(Box::new(Data::foreign(address, size)))
        } else if let Some(&room) = tables.sections.reserved.get(&planned.definition) {
            Place::Data(Box::new(room))
        } else {
            let access = if writable { Access::Writable } else { Access::ReadOnly };
            Place::Data(Box::new(self.runtime.new_data(size, align, access)?))
        };
        Ok(())
    }

    fn allocate_code(&self, tables: &mut Tables, planned: &mut PlannedVariable) -> Result<()> {
        planned.section.as_mut().map_or(Ok(()), |section| section.allocate_code(self, tables, planned.symbol))
    }

    fn initialise_variable(&self, tables: &mut Tables, planned: &mut PlannedVariable) -> Result<()> {
        if let Some(section) = &mut planned.section {
            return section.write(self, tables, planned.symbol);
        } else if planned.shared.is_some() {
            return Ok(());
        }
        let Variable { bytes, fixups, .. } = &mut planned.variable;
        for (fixup, &targets) in fixups.iter().zip(&planned.targets) {
            self.apply_fixup(tables, fixup, targets, bytes)?;
        }
        match &tables.symbols[planned.symbol].place {
            Place::Data(data) => {
                // It is all zeroes so far, and pages that are left alone take no memory.
                const STRETCH: usize = 1 << 16;
                let stretches = (0..).step_by(STRETCH).zip(bytes.chunks(STRETCH));
                for (offset, stretch) in stretches.filter(|(_, stretch)| stretch.iter().any(|&byte| byte != 0)) {
                    // SAFETY: the variable is new, and nothing can run that knows its address.
                    unsafe { self.runtime.write_data(**data, offset, stretch, &[])? };
                }
            }
            // SAFETY: as above.
            Place::ThreadLocal(variable) => unsafe { self.runtime.set_thread_local_image(**variable, bytes, &[])? },
            _ => {}
        }
        Ok(())
    }

    /// Fills in one field of a variable's bytes. A committed plan covers `targets`.
    pub(crate) fn apply_fixup(
        &self,
        tables: &mut Tables,
        fixup: &Fixup,
        targets: [Option<Use>; 2],
        bytes: &mut [u8],
    ) -> Result<()> {
        let value = self.evaluate(tables, fixup, targets)?.to_le_bytes();
        fixup.field(bytes)?.iter_mut().zip(value).for_each(|(place, byte)| *place = byte);
        Ok(())
    }

    fn evaluate(&self, tables: &mut Tables, fixup: &Fixup, [plus, minus]: [Option<Use>; 2]) -> Result<i64> {
        let mut address = |used: Option<Use>| used.map_or(Ok(0), |used| self.address_of(tables, used));
        let (target, rest) = (address(plus)? as i64, fixup.addend.wrapping_sub(address(minus)? as i64));
        let fits = |value: i64| fixup.size >= 8 || matches!(value >> (fixup.size.max(1) * 8 - 1), 0 | -1);
        let mut value = target.wrapping_add(rest);
        // A relative table cannot reach the host, but a stub can stand in for a function there.
        if let Some(far) = plus.filter(|_| !fits(value) && minus.is_some())
            && far.is_function
        {
            value = (self.stub_of(tables, far.target)?.address() as i64).wrapping_add(rest);
        }
        if !fits(value) {
            let cause = format_args!("an address does not fit the {} bytes that it is given", fixup.size);
            return Err(Error::new(ErrorKind::Unsupported, cause));
        }
        Ok(value)
    }

    /// The address of something that a committed plan covers.
    pub(crate) fn address_of(
        &self,
        tables: &mut Tables,
        Use { target, weak, code, is_function, .. }: Use,
    ) -> Result<usize> {
        let target = code.unwrap_or(target);
        let symbol = &tables.symbols[target.symbol];
        let base = match (tables.foreign_address(target.symbol), &symbol.place) {
            (Some(address), _) => address,
            (_, Place::Data(data)) => data.address(),
            (_, Place::ThreadLocal(_)) => return Err(tables.mismatch(target.symbol, "is thread-local, unlike its use")),
            _ if weak && symbol.origin == Origin::Undefined => {
                tables.symbols[target.symbol].past |= Past::NULL;
                0
            }
            _ => {
                let pointer = if is_function { Past::POINTED_TO } else { Past::empty() };
                tables.symbols[target.symbol].past |= Past::EXPOSED | pointer;
                tables.signal_pointers.note(target.symbol);
                self.stub_of(tables, Resolved { offset: 0, ..target })?.address()
            }
        };
        Ok(base.wrapping_add_signed(target.offset as isize))
    }

    /// The stub and slot through which a function is called.
    pub(crate) fn stub_of(&self, tables: &mut Tables, target: Resolved) -> Result<Stub> {
        let (id, foreign) = (target.symbol, tables.foreign_address(target.symbol));
        if target.offset != 0 || tables.symbols[id].place.is_data() {
            return Err(tables.mismatch(id, "is called, but is no function"));
        }
        let stub = match &tables.symbols[id] {
            &Symbol { stub: Some(stub), .. } => stub,
            symbol => {
                let align = symbol.definition().and_then(|it| tables.source(it).alignment(it.index));
                self.runtime.new_aligned_stub(id.data().as_ffi(), align.map_or(1, |align| align.bytes() as usize))?
            }
        };
        let symbol = &mut tables.symbols[id];
        symbol.stub = Some(stub);
        if let (Some(address), Place::Nowhere) = (foreign, &symbol.place) {
            // SAFETY: the stub is live.
            unsafe { self.runtime.set_slot(stub, address) };
            symbol.place = Place::Foreign(address);
        }
        Ok(stub)
    }

    /// The descriptor of a thread-local that a committed plan covers.
    pub(crate) fn thread_local_of(&self, tables: &mut Tables, target: Resolved) -> Result<ThreadLocal> {
        let id = target.symbol;
        let whole = match (&tables.symbols[id].place, tables.foreign_address(id)) {
            (Place::ThreadLocal(variable), _) => Ok(**variable),
            (Place::Nowhere, Some(address)) => {
                let variable = self.runtime.host_thread_local(address).map_err(|error| match error {
                    hotlink_runtime::Error::NotThreadLocal => {
                        tables.mismatch(id, "is used as a thread-local, but is none")
                    }
                    error => error.into(),
                })?;
                tables.symbols[id].place = Place::ThreadLocal(Box::new(variable));
                Ok(variable)
            }
            _ => Err(tables.mismatch(id, "is used as a thread-local, but is none")),
        };
        Ok(self.runtime.thread_local_part(whole?, target.offset)?)
    }
}
