//! Compiles, on a spare core, the functions that a starting program is likely to call next.
//!
//! A first-tier compile is a pure function of the body, so a guess needs only to know which definition a name means now.
//! It binds no name, loads no archive member, calls no generator and places nothing, and an error is left for the call
//! to find again. So a program cannot tell a wrong guess from none.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::{Arc, Weak};

use hotlink_codegen::Compiled;
use hotlink_ir::{Function, GlobalId};
use hotlink_passes::tiers::likely_callees;
use rustc_hash::FxHashMap;

use crate::error::contain;
use crate::linker::Locked;
use crate::tables::{Definition, Place, SymbolId, Tables};
use crate::threads::claims::Task;
use crate::{ErrorKind, ItemKind, Job, Linker, Result, Source, Tier};

/// A program that has needed fewer functions than this may need no more, and would not repay a thread.
const FIRST_CALLS: u64 = 8;
/// But a function this large takes longer to compile than a thread takes to start.
const MANY_VALUES: usize = 256;
/// Less likely functions are left alone.
const LEAST_CHANCE: f32 = 0.03;
/// What a guess about the callees of a guess is worth.
const DOUBT: f32 = 0.9;
/// Bounds the memory of wrong guesses while the threads never come to rest.
const MOST_GUESSES: usize = 1 << 14;

#[derive(Default)]
pub(crate) struct Guesses {
    /// Indices into `known`, by the bits of their chance. One that is listed twice is skipped the second time.
    waiting: BinaryHeap<(u32, Reverse<usize>)>,
    known: Vec<Guess>,
    numbers: FxHashMap<Definition, usize>,
}

struct Guess {
    definition: Definition,
    chance: f32,
    is_waiting: bool,
    is_called: bool,
    /// What it may call, which becomes likelier if it is called itself.
    callees: Vec<(Definition, f32)>,
    code: Option<Box<GuessedCode>>,
}

/// The result of a [`Job`].
struct GuessedCode {
    source: Weak<dyn Source>,
    compiled: Compiled,
    tier: Tier,
    state_words: u32,
}

impl Guesses {
    /// Adds the evidence of one more caller.
    fn expect(&mut self, definition: Definition, chance: f32) {
        let number = *self.numbers.entry(definition).or_insert_with(|| {
            let (chance, is_called, callees, code) = Default::default();
            self.known.push(Guess { definition, chance, is_waiting: true, is_called, callees, code });
            self.known.len() - 1
        });
        let guess = &mut self.known[number];
        guess.chance += (1.0 - guess.chance) * chance;
        if guess.is_waiting && guess.chance >= LEAST_CHANCE {
            self.waiting.push((guess.chance.to_bits(), Reverse(number)));
        }
    }

    /// Takes note of what a function may call. Unless that is only a guess so far, it is about to run.
    fn expect_from(&mut self, caller: Definition, is_guess: bool, callees: Vec<(Definition, f32)>) {
        let unconfirmed = self.about(caller).filter(|guess| is_guess && !guess.is_called).map(|guess| {
            guess.callees.clone_from(&callees);
            guess.chance * DOUBT
        });
        callees.into_iter().for_each(|(callee, call)| self.expect(callee, call * unconfirmed.unwrap_or(1.0)));
    }

    /// Hears that a function is called.
    fn confirm(&mut self, definition: Definition) {
        let Some(guess) = self.about(definition) else { return };
        guess.is_called = true;
        std::mem::take(&mut guess.callees).into_iter().for_each(|(callee, call)| self.expect(callee, call));
    }

    fn likeliest(&mut self) -> Option<Definition> {
        loop {
            let guess = &mut self.known[self.waiting.pop()?.1.0];
            if std::mem::take(&mut guess.is_waiting) {
                return Some(guess.definition);
            }
        }
    }

    fn about(&mut self, definition: Definition) -> Option<&mut Guess> {
        Some(&mut self.known[*self.numbers.get(&definition)?])
    }

    fn are_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }
}

impl Tables {
    /// The function that calling an item would now have compiled, unless that has begun or is no matter for a guess.
    fn uncompiled(&self, item: Definition) -> Option<Definition> {
        let unit = self.units.get(item.unit).filter(|unit| !unit.removed)?;
        let is_unneeded_local = unit.binding(item.index).is_none() && self.item(item).linkage.is_local();
        let symbol = if is_unneeded_local { None } else { Some(self.likely_binding(item)?) };
        let definition = symbol.map_or(Some(item), |symbol| self.untouched(symbol))?;
        let is_function = self.item(definition).kind == ItemKind::Function;
        (is_function && self.source(definition).llvm().is_some()).then_some(definition)
    }

    fn untouched(&self, id: SymbolId) -> Option<Definition> {
        let symbol = &self.symbols[id];
        let is_untouched = matches!(symbol.place, Place::Nowhere) && symbol.pinned.is_none();
        symbol.definition().filter(|_| is_untouched && !self.claims.is_claimed(Task::Compile(id)))
    }
}

impl Linker {
    /// Hears that `function` is about to be compiled for the first tier.
    pub(crate) fn expect_callees(&self, caller: Definition, function: &Function, is_guess: bool) {
        let first_calls = self.pipeline.counters.functions_compiled_fast.get();
        let is_pure = self.options.tier != Tier::Optimised && !self.options.debug_info;
        let repays_thread = first_calls >= FIRST_CALLS || function.body.values().len() >= MANY_VALUES;
        if !is_pure || repays_thread && !self.has_spare_core() {
            return;
        }
        let callees = self.pipeline.timer.time("guess callees", || likely_callees(&function.body));
        if callees.is_empty() {
            return;
        }
        let mut tables = self.lock();
        if tables.guesses.known.len() > MOST_GUESSES {
            tables.guesses = Guesses::default();
        }
        let uncompiled = |id: GlobalId| tables.uncompiled(Definition { index: id.as_u32(), ..caller });
        let callees = callees.into_iter().filter_map(|(id, call)| Some((uncompiled(id)?, call))).collect();
        tables.guesses.expect_from(caller, is_guess, callees);
        if repays_thread && tables.guesses.are_waiting() {
            // A call that waits for this function can make those guesses meanwhile.
            self.released.notify_all();
            self.rouse_worker(tables);
        }
    }

    /// Compiles the likeliest function, or gives the tables back if there is none.
    pub(crate) fn guess<'a>(&'a self, mut tables: Locked<'a>) -> Option<Locked<'a>> {
        let definition = loop {
            match tables.guesses.likeliest() {
                Some(it) if tables.uncompiled(it) == Some(it) => break it,
                Some(_) => {}
                None => return Some(tables),
            }
        };
        let _claim = self.claim(&mut tables, Task::Guess(definition));
        let source = Arc::clone(tables.source(definition));
        drop(tables);
        let mut job = Job { root: Some(definition), is_guess: true, ..Job::new(self, self.options.tier) };
        let compiled = contain(ErrorKind::Internal, || source.compile(definition.index, &mut job)).ok()?;
        self.pipeline.counters.functions_guessed.add(1);
        let code =
            GuessedCode { source: Arc::downgrade(&source), compiled, tier: job.tier, state_words: job.state_words };
        self.lock().guesses.about(definition)?.code = Some(Box::new(code));
        None
    }

    /// Has `source` compile a function, unless a guess has done that job or is doing it.
    pub(crate) fn compile_or_adopt(
        &self,
        root: Definition,
        source: &dyn Source,
        job: &mut Job<'_>,
    ) -> Result<Compiled> {
        let is_first_tier = job.tier == self.options.tier && job.counts.is_empty();
        let guessed = is_first_tier.then(|| self.take_guess(root)).flatten();
        let Some(code) = guessed.filter(|code| std::ptr::addr_eq(code.source.as_ptr(), source)) else {
            return source.compile(root.index, job);
        };
        (job.tier, job.state_words) = (code.tier, code.state_words);
        self.pipeline.counters.functions_guessed_right.add(1);
        self.pipeline.count(&code.compiled, code.tier != Tier::Optimised);
        Ok(code.compiled)
    }

    fn take_guess(&self, definition: Definition) -> Option<Box<GuessedCode>> {
        let (mut tables, task) = (self.lock(), Task::Guess(definition));
        tables.guesses.confirm(definition);
        while tables.claims.is_claimed(task) {
            tables = self.guess(tables).unwrap_or_else(|| self.lock());
            self.wait_unless(&mut tables, task, &|tables| tables.guesses.are_waiting());
            if !tables.guesses.are_waiting() {
                break;
            }
        }
        tables.guesses.about(definition)?.code.take()
    }
}
