//! Compiles, on a spare core, the functions that a starting program is likely to call next.
//!
//! A first-tier compile is a pure function of the body, so a guess needs only to know which definition a name means now.
//! It binds no name, loads no archive member, calls no generator and places nothing, and an error is left for the call
//! to find again. So a program cannot tell a wrong guess from none.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::{Arc, Weak};

use hotlink_codegen::Compiled;
use hotlink_ir::Function;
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
const LEAST_CHANCE: f32 = 0.1;
/// A call that waits for its function makes a guess meanwhile, if one is this likely.
const CHANCE_WHILE_WAITING: f32 = 0.3;
/// What a guess about the callees of a guess is worth.
const DOUBT: f32 = 0.9;
/// A call that the program has had time to make, and has not made, becomes less likely: by this share for each function
/// that it has needed since.
const DECAY: f64 = 0.01;
/// Bounds the memory of wrong guesses while the threads never come to rest.
const MOST_GUESSES: usize = 1 << 14;

#[derive(Default)]
pub(crate) struct Guesses {
    /// Indices into `known`, by their rank. One that is listed twice is skipped the second time.
    waiting: BinaryHeap<(i64, Reverse<usize>)>,
    known: Vec<Guess>,
    numbers: FxHashMap<Definition, usize>,
}

struct Guess {
    definition: Definition,
    chance: f32,
    is_waiting: bool,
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
    /// Adds the evidence of one more caller. `age` is how many functions the program has needed so far.
    fn expect(&mut self, definition: Definition, chance: f32, age: u64) {
        let number = *self.numbers.entry(definition).or_insert_with(|| {
            self.known.push(Guess { definition, chance: 0.0, is_waiting: true, code: None });
            self.known.len() - 1
        });
        let guess = &mut self.known[number];
        guess.chance += (1.0 - guess.chance) * chance;
        if guess.is_waiting && guess.chance >= LEAST_CHANCE {
            let rank = f64::from(guess.chance.ln()) + DECAY * age as f64;
            self.waiting.push(((rank * 1e6) as i64, Reverse(number)));
        }
    }

    fn likeliest(&mut self, least: f32) -> Option<(Definition, f32)> {
        loop {
            let guess = &mut self.known[self.waiting.peek()?.1.0];
            if guess.is_waiting && guess.chance < least {
                return None;
            }
            self.waiting.pop();
            if std::mem::take(&mut guess.is_waiting) {
                return Some((guess.definition, guess.chance));
            }
        }
    }

    fn code_of(&mut self, definition: Definition) -> Option<&mut Option<Box<GuessedCode>>> {
        Some(&mut self.known[*self.numbers.get(&definition)?].code)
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
    /// Hears that `function` is about to be compiled for the first tier, and has this `chance` of being called.
    pub(crate) fn expect_callees(&self, caller: Definition, function: &Function, chance: f32) {
        let age = self.pipeline.counters.functions_compiled_fast.get();
        let is_pure = self.options.tier != Tier::Optimised && !self.options.debug_info;
        let repays_thread = age >= FIRST_CALLS || function.body.values().len() >= MANY_VALUES;
        if !is_pure || repays_thread && !self.has_spare_core() {
            return;
        }
        let callees = self.pipeline.timer.time("guess callees", || likely_callees(&function.body));
        let mut tables = self.lock();
        if tables.guesses.known.len() > MOST_GUESSES {
            tables.guesses = Guesses::default();
        }
        for (id, call) in callees {
            if let Some(callee) = tables.uncompiled(Definition { index: id.as_u32(), ..caller }) {
                tables.guesses.expect(callee, chance * call, age);
            }
        }
        if repays_thread && !tables.guesses.waiting.is_empty() {
            self.rouse_worker(tables);
        }
    }

    /// Compiles the likeliest function, or gives the tables back if none has at least this chance.
    pub(crate) fn guess<'a>(&'a self, mut tables: Locked<'a>, least: f32) -> Option<Locked<'a>> {
        let (definition, chance) = loop {
            match tables.guesses.likeliest(least) {
                Some((it, chance)) if tables.uncompiled(it) == Some(it) => break (it, chance),
                Some(_) => {}
                None => return Some(tables),
            }
        };
        let _claim = self.claim(&mut tables, Task::Guess(definition));
        let source = Arc::clone(tables.source(definition));
        drop(tables);
        let mut job = Job { root: Some(definition), chance: Some(chance * DOUBT), ..Job::new(self, self.options.tier) };
        let compiled = contain(ErrorKind::Internal, || source.compile(definition.index, &mut job)).ok()?;
        self.pipeline.counters.functions_guessed.add(1);
        let code =
            GuessedCode { source: Arc::downgrade(&source), compiled, tier: job.tier, state_words: job.state_words };
        *self.lock().guesses.code_of(definition)? = Some(Box::new(code));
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
        while tables.claims.is_claimed(task) {
            tables = match self.guess(tables, CHANCE_WHILE_WAITING) {
                None => self.lock(),
                Some(mut tables) => {
                    self.wait_for(&mut tables, task);
                    return tables.guesses.code_of(definition)?.take();
                }
            };
        }
        tables.guesses.code_of(definition)?.take()
    }
}
