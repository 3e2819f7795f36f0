//! Finds the constructors and destructors that a replacement brings, as against those that have had their turn.
//!
//! Clang lists one constructor for a C++ file, which calls an initialiser for each variable. So it is the variables
//! that tell which initialisers are new.

use hotlink_ir::{Function, GlobalId, Op, Symbol, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::change::{Change, Pair, Storage};
use super::{Renewal, incompatible};
use crate::compile::first_tier::instructions;
use crate::tables::Definition;
use crate::{ItemKind, Linker, Result, Routine, UnitId};

const OF_FILE: &[u8] = b"_GLOBAL__";
const OF_VARIABLE: &[u8] = b"__cxx_global_var_init";
const OF_THREAD: &[u8] = b"__tls_init";

struct Chooser<'a> {
    linker: &'a Linker,
    change: &'a Change,
    /// The new variables that have a value already.
    valued: FxHashSet<Definition>,
    /// The old definition that each new function continues.
    predecessors: FxHashMap<Definition, Definition>,
    /// The functions that old units have had their turn with, and whether as destructors.
    done: FxHashMap<UnitId, FxHashSet<(u32, bool)>>,
    /// The variables that are to be constructed.
    constructed: FxHashSet<Definition>,
}

impl Linker {
    pub(super) fn choose_routines(&self, change: &mut Change, renewals: &[(Box<[u8]>, Renewal<'_>)]) -> Result<()> {
        let is_reset = |pair: &Pair| pair.renewal.is_some_and(|it| matches!(renewals[it].1, Renewal::Reset));
        let valued = change.pairs.iter().filter(|it| it.storage.is_some() && !it.is_severed && !is_reset(it));
        let functions = change.pairs.iter().filter(|it| change.item(it.new).kind == ItemKind::Function);
        let mut chooser = Chooser {
            linker: self,
            change,
            valued: valued.map(|pair| pair.new).collect(),
            predecessors: functions.map(|pair| (pair.new, pair.old)).collect(),
            done: FxHashMap::default(),
            constructed: FxHashSet::default(),
        };
        let chosen: Vec<_> = change.arriving.iter().map(|it| chooser.choose(it.unit)).collect::<Result<_>>()?;
        chooser.check_thread_locals()?;
        let constructed = chooser.constructed;
        change.arriving.iter_mut().zip(chosen).for_each(|(arrival, routines)| arrival.routines = routines);
        // The old object's destructor is still to run.
        for pair in change.pairs.iter_mut().filter(|it| it.storage.is_some() && constructed.contains(&it.new)) {
            pair.storage = Some(Storage::Moved);
        }
        Ok(())
    }
}

impl Chooser<'_> {
    fn choose(&mut self, unit: UnitId) -> Result<Vec<Routine>> {
        let (change, mut due) = (self.change, Vec::new());
        let source = change.comparison.source(unit);
        let listed = if source.has_routines() { source.routines(&self.linker.pipeline)? } else { Vec::new() };
        for routine in listed {
            let at = Definition { unit, index: routine.function };
            let (name, has_run) = (source.name(at.index), self.has_run(at, routine.is_destructor)?);
            if routine.is_destructor || !(name.starts_with(OF_FILE) || name.starts_with(OF_VARIABLE)) {
                due.extend((!has_run).then_some(routine));
            } else {
                let functions = self.initialisers_due(at, has_run)?;
                due.extend(functions.into_iter().map(|it| Routine { function: it.index, ..routine }));
            }
        }
        Ok(due)
    }

    fn has_run(&mut self, new: Definition, is_destructor: bool) -> Result<bool> {
        let Some(&old) = self.predecessors.get(&new) else { return Ok(false) };
        if !self.done.contains_key(&old.unit) {
            let is_waiting = self.linker.lock().uninitialised.contains(&old.unit);
            let listed =
                if is_waiting { Vec::new() } else { self.change.source(old).routines(&self.linker.pipeline)? };
            self.done.insert(old.unit, listed.iter().map(|it| (it.function, it.is_destructor)).collect());
        }
        Ok(self.done[&old.unit].contains(&(old.index, is_destructor)))
    }

    fn body(&self, at: Definition) -> Result<Option<Function>> {
        let llvm = self.change.comparison.llvm(at.unit).filter(|_| self.change.item(at).defined);
        let body = llvm.map(|llvm| self.linker.pipeline.read(llvm.module(), GlobalId::from_u32(at.index)));
        body.transpose().map_err(|error| self.change.blame(at, error.into()))
    }

    /// The initialisers of single variables that a function calls.
    fn parts(&self, at: Definition, function: &Function) -> Vec<Definition> {
        let calls = instructions(function).filter_map(|value| function.body.op(value).call());
        let callees = calls.filter_map(|call| item_at(function, call.callee, at));
        callees.filter(|&callee| self.change.comparison.name(callee).starts_with(OF_VARIABLE)).collect()
    }

    /// The variables that a function stores to or constructs, in order; if it shows none, all that it names.
    fn written(&self, at: Definition, function: &Function) -> Vec<Definition> {
        let (body, comparison) = (&function.body, &self.change.comparison);
        let is_variable = |it: &Definition| {
            self.change.item(*it).defined && comparison.is_writable(*it) && !comparison.name(*it).starts_with(b"_ZG")
        };
        let target = |value| match body.op(value) {
            Op::Store { address, .. } => Some(address),
            Op::Intrinsic { args, .. } => body[args].first().copied(),
            op => body[op.call()?.args]
                .iter()
                .take(2)
                .copied()
                .find(|&it| item_at(function, it, at).is_some_and(|it| is_variable(&it))),
        };
        let targets = instructions(function).filter_map(|value| item_at(function, target(value)?, at));
        let written: Vec<_> = targets.filter(is_variable).collect();
        let named = || body.symbols().values().filter_map(|&symbol| item_of(symbol, at)).filter(is_variable).collect();
        if written.is_empty() { named() } else { written }
    }

    fn initialisers_due(&mut self, at: Definition, has_run: bool) -> Result<Vec<Definition>> {
        let Some(function) = self.body(at)? else { return Ok(Vec::from_iter((!has_run).then_some(at))) };
        let is_single = self.change.comparison.name(at).starts_with(OF_VARIABLE);
        let parts = if is_single { vec![at] } else { self.parts(at, &function) };
        let inlined = if is_single { Vec::new() } else { self.written(at, &function) };
        if parts.is_empty() || !inlined.is_empty() {
            return self.optimised_initialiser_due(at, &inlined, has_run);
        }
        let mut due = Vec::new();
        for part in parts {
            // What it reads comes before what it makes.
            let subject = self.body(part)?.and_then(|body| self.written(part, &body).pop());
            if subject.map_or(!has_run, |subject| !self.valued.contains(&subject)) {
                self.constructed.extend(subject);
                due.push(part);
            }
        }
        Ok(due)
    }

    /// An optimiser has merged the initialisers, so all of them run or none.
    fn optimised_initialiser_due(
        &mut self,
        at: Definition,
        written: &[Definition],
        has_run: bool,
    ) -> Result<Vec<Definition>> {
        let has_run = has_run || written.iter().any(|it| self.valued.contains(it));
        match written.iter().find(|it| !self.valued.contains(it)) {
            Some(&new) if has_run => {
                let cause =
                    "its initialiser is merged with others that have run; build the module without optimisation";
                Err(self.change.blame(new, incompatible(cause)))
            }
            _ => Ok(Vec::from_iter((!has_run).then_some(at))),
        }
    }

    /// A thread constructs all of a file's thread-locals at once, and so would never get to a new one.
    fn check_thread_locals(&self) -> Result<()> {
        let has_run = |it: &&Pair| it.is_live && *self.change.comparison.name(it.new) == *OF_THREAD;
        for &Pair { new: at, .. } in self.change.pairs.iter().filter(has_run) {
            for part in self.body(at)?.map(|body| self.parts(at, &body)).unwrap_or_default() {
                let subject = self.body(part)?.and_then(|body| self.written(part, &body).pop());
                if let Some(new) = subject.filter(|it| !self.valued.contains(it)) {
                    let cause = "it needs constructing, and threads have constructed their thread-locals already";
                    return Err(self.change.blame(new, incompatible(cause)));
                }
            }
        }
        Ok(())
    }
}

/// The item that an address in the function `user` points into.
fn item_at(function: &Function, address: Value, user: Definition) -> Option<Definition> {
    match function.body.op(address) {
        Op::Const(hotlink_ir::Constant::Address { symbol, .. }) => item_of(function.body[symbol], user),
        _ => None,
    }
}

fn item_of(symbol: Symbol, user: Definition) -> Option<Definition> {
    crate::import::record::Record::default().item(user, symbol)
}
