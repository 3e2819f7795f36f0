//! Compiles a function, links what it refers to, and puts the code where calls will reach it.

use hotlink_codegen::{self as codegen, Artefact, Compiled, Reference};
use hotlink_passes::tiers::WORDS_WITH_EXITS;
use hotlink_runtime::{self as runtime, Access, Target};

use crate::error::contain;
use crate::import::record::Record;
use crate::placement::placed::{Cause, PlacedFunction};
use crate::placement::plan::{Plan, Use};
use crate::symbols::resolve::{Resolved, undefined};
use crate::tables::{Definition, Past, Place, SymbolId, Tables};
use crate::threads::claims::Task;
use crate::tiers::Warmth;
use crate::tiers::renewal::{self, Renewal};
use crate::{Error, ErrorKind, Job, LibraryId, Linker, Result, Source, Tier, demangle};

impl Linker {
    /// The caller has claimed the symbol. If that gets another meaning meanwhile, the code is dropped.
    pub(crate) fn compile_and_place(
        &self,
        symbol: SymbolId,
        definition: Definition,
        source: &dyn Source,
        mut job: Job<'_>,
        cause: Cause,
    ) -> Result<()> {
        let task = if job.is_first() { Task::Compile(symbol) } else { Task::Promote(symbol) };
        job.root = Some(definition);
        let mut compiled = contain(ErrorKind::Internal, || self.compile_or_load(symbol, definition, source, &mut job))?;
        compiled.retry.iter().for_each(|cause| self.report_retry(source, definition.index, cause));
        let mut function = self.unplaced(symbol, definition, source, &mut compiled, &job, cause);
        let (artefact, timer) = (&compiled.artefact, &self.pipeline.timer);
        let (uses, mut tables) = loop {
            let mut plan = Plan::new(self);
            let uses = self.plan_uses(&mut plan, definition, source, &job.record, artefact);
            let mut tables = self.lock();
            if tables.is_outdated(task) || !job.record.holds(&tables) || tables.gate.is_closed() {
                return Ok(());
            }
            let uses = uses?;
            if timer.time("place data", || plan.commit(&mut tables))? {
                break (uses, tables);
            }
        };
        function.uses = uses.iter().flatten().map(|used| used.target.symbol).collect();
        let stub = self.stub_of(&mut tables, Resolved { symbol, offset: 0 })?;
        let place = || self.place(&mut tables, &mut function, stub, artefact, &uses, job.state_words);
        let code = match timer.time("place code", place) {
            Ok(code) => code,
            Err(error) => {
                // SAFETY: nothing has seen it.
                unsafe { function.free(&self.runtime) };
                return Err(error);
            }
        };
        source.placed(definition.index);
        tables.rely_on(symbol, definition, &job.record);
        if let Some(cause) = tables.dependencies.take_cause(symbol)
            && !(self.options.reloadable && function.cause == Cause::Prepared)
        {
            function.cause = cause;
        }
        let fault = self.tell_profilers(&function, artefact.code_len);
        self.debugger.iter().for_each(|it| it.add_function(symbol, stub, &function, artefact));
        if tables.publish(symbol, function) && self.debugger.is_none() {
            // SAFETY: the stub is live, since its symbol is.
            unsafe { self.runtime.set_slot(stub, code) };
        }
        drop(tables);
        fault.inspect(|fault| self.notify(fault));
        Ok(())
    }

    /// What is kept about the result of `job`. It takes the sites and the description, and has no memory yet.
    fn unplaced(
        &self,
        symbol: SymbolId,
        definition: Definition,
        source: &dyn Source,
        Compiled { artefact, debug, .. }: &mut Compiled,
        job: &Job<'_>,
        cause: Cause,
    ) -> Box<PlacedFunction> {
        let (name, cause) = (source.name(definition.index), if job.is_cached { Cause::Cached } else { cause });
        tracing::debug!(function = %demangle(&name), tier = ?job.tier, %cause, bytes = artefact.bytes.len(), "compiled");
        let mut function = Box::new(PlacedFunction::new(&name, definition, job.tier, cause));
        function.sites = Some(std::mem::take(&mut artefact.sites)).filter(|sites| !sites.is_empty()).map(Box::new);
        if debug.is_some() {
            function.tiering().description = debug.take();
        }
        if job.entry.is_some() {
            function.tiering().entry = job.entry;
        }
        if job.tier == Tier::Counting {
            function.tiering().warmth = Some(Box::new(Warmth::new(self.this.clone(), symbol, self.options.thresholds)));
        } else if job.tier == Tier::Optimised && job.state_words == WORDS_WITH_EXITS {
            function.tiering().renewal = Some(Box::new(Renewal::new(self, &job.counts)));
        }
        function
    }

    /// Tells the host that Cranelift compiled a function only at a second attempt.
    pub(crate) fn report_retry(&self, source: &dyn Source, index: u32, cause: &hotlink_ir::Error) {
        let cause = format_args!("compiled again at the plainest setting, because {cause}");
        self.notify(&source.blame(index, Error::new(ErrorKind::Internal, cause)));
    }

    /// Completes `plan` with all that the code refers to or has folded. Gives the meaning of each of its symbols.
    fn plan_uses(
        &self,
        plan: &mut Plan,
        user: Definition,
        source: &dyn Source,
        record: &Record,
        artefact: &Artefact,
    ) -> Result<Vec<Option<Use>>> {
        let uses = artefact.symbols.iter().map(|used| self.plan_use(plan, user, source, record, used));
        let mut uses = self.pipeline.timer.time("resolve", || uses.collect::<Result<Vec<_>>>())?;
        plan.take_addresses(user, artefact, &mut uses)?;
        self.use_folded(plan, user, record)?;
        plan.complete().map(|()| uses)
    }

    /// What the artefact means by `used`; `None` for its own state.
    fn plan_use(
        &self,
        plan: &mut Plan,
        user: Definition,
        source: &dyn Source,
        record: &Record,
        used: &codegen::Symbol,
    ) -> Result<Option<Use>> {
        match (used, source.index_of(used)) {
            (_, Some(index)) => plan.use_item(user, index).map(Some),
            (&codegen::Symbol::Foreign(number), None) => record.use_reference(plan, user, number).map(Some),
            (codegen::Symbol::State, None) => Ok(None),
            (codegen::Symbol::Library(name), None) => {
                let symbol = self.search(LibraryId::SUPPORT, name.as_bytes())?;
                plan.use_symbol(symbol.ok_or_else(|| undefined(name.as_bytes()))?).map(Some)
            }
            _ => Err(Error::new(ErrorKind::Invalid, format_args!("it refers to {used:?}, which is not declared"))),
        }
    }

    /// Gives `function` its state and its code, and gives the address at which calls enter that.
    fn place(
        &self,
        tables: &mut Tables,
        function: &mut PlacedFunction,
        stub: runtime::Stub,
        artefact: &Artefact,
        uses: &[Option<Use>],
        state_words: u32,
    ) -> Result<usize> {
        if state_words != 0 {
            let state = *function.tiering().state.insert(self.runtime.new_data(
                state_words as usize * 4,
                8,
                Access::Writable,
            )?);
            let warmth = function.warmth().map(|it| (0, std::ptr::from_ref(it).expose_provenance()));
            let renewal = function.renewal().map(|it| std::ptr::from_ref(it).expose_provenance());
            if let Some((offset, pointer)) = warmth.or(renewal.map(|it| (renewal::POINTER_OFFSET, it))) {
                // SAFETY: the state is new.
                unsafe { self.runtime.write_data(state, offset, &pointer.to_ne_bytes(), &[])? };
            }
        }
        let mut relocations = Vec::with_capacity(artefact.relocations.len());
        for &codegen::Relocation { offset, kind, target, addend } in &artefact.relocations {
            let target = self.target_of(tables, target, uses, function)?;
            relocations.push(runtime::Relocation { offset, kind, target, addend });
        }
        let placed = runtime::Function {
            bytes: &artefact.bytes,
            align: artefact.align.bytes() as usize,
            relocations: &relocations,
            eh_frame: Some(artefact.eh_frame as usize).filter(|&start| start < artefact.bytes.len()),
            token: std::ptr::from_ref(function).expose_provenance() as u64,
        };
        let (code, entry) = self.runtime.place_with_counter(&placed, self.call_counter(function, stub))?;
        if entry != 0 {
            function.tiering().warmth.iter_mut().for_each(|warmth| warmth.counting_entry = entry);
        }
        Ok(function.code.insert(code).address() + entry as usize)
    }

    fn target_of(
        &self,
        tables: &mut Tables,
        reference: Reference,
        uses: &[Option<Use>],
        function: &PlacedFunction,
    ) -> Result<Target> {
        let dangling = || Error::new(ErrorKind::Internal, "a relocation refers to nothing");
        let used = |index: u32| uses.get(index as usize).copied().flatten().ok_or_else(dangling);
        Ok(match reference {
            Reference::Slot(index) => match used(index)? {
                // The program knows that it calls a variable, and so has put machine code there.
                data if !data.is_function && tables.symbols[data.target.symbol].place.is_data() => {
                    Target::Address(self.address_of(tables, data)?)
                }
                function => Target::Slot(self.stub_of(tables, function.target)?.slot()),
            },
            Reference::Address(index) => Target::Address(match uses.get(index as usize) {
                Some(None) => function.state().ok_or_else(dangling)?.address(),
                _ => self.address_of(tables, used(index)?)?,
            }),
            Reference::ThreadLocal(index) => Target::ThreadLocal(self.thread_local_for(tables, used(index)?)?),
            Reference::Own => Target::Own,
            Reference::TlsGetAddr => Target::Address(runtime::tls_get_addr()),
        })
    }
}

impl Tables {
    /// Adds a version to a symbol's code. Gives whether calls should now reach it: a continuation is not called so.
    fn publish(&mut self, symbol: SymbolId, mut function: Box<PlacedFunction>) -> bool {
        self.symbols[symbol].past |= Past::RUN;
        let place = &mut self.symbols[symbol].place;
        match place {
            Place::Code(current) if function.entry().is_some() => {
                function.tiering().next = current.tiering().next.take();
                current.tiering().next = Some(function);
                false
            }
            _ => {
                if let Place::Code(earlier) = std::mem::take(place) {
                    function.tiering().next = Some(earlier);
                }
                *place = Place::Code(function);
                true
            }
        }
    }
}
