//! Writes one function, as statements that nest.
//!
//! Whatever LLVM leaves open is kept from the hash: shift counts and indices are reduced, divisors are safe, poison is
//! never selected, memory is written before it is read, and a NaN is replaced before its bits can show.

use std::fmt::Write;

use self::calls::Signature;
pub(crate) use self::calls::{Callee, write_helper};
use self::exceptions::Handler;
pub(crate) use self::memory::Place;
use crate::case::{Case, Feature, Home};
use crate::types::{I64, Type};

/// Appends an instruction, and gives the name of its result.
macro_rules! emit {
    ($writer:ident, $($text:tt)*) => {{
        let text = format!($($text)*);
        $writer.instruction(text)
    }};
}

/// Appends an instruction that has no result.
macro_rules! effect {
    ($writer:ident, $($text:tt)*) => {{
        let text = format!($($text)*);
        $writer.line(text)
    }};
}

mod aggregates;
mod atomics;
mod calls;
mod exceptions;
mod floats;
mod flow;
mod integers;
mod joins;
mod memory;
mod undefined;
mod values;
mod vectors;

/// About how many instructions one loop or call may run.
const MAX_COST: usize = 100_000;

/// What dominates the point that is being written.
#[derive(Clone, Default)]
struct Scope {
    values: Vec<(Type, String)>,
    /// Bytes, which are accessed as any type.
    places: Vec<Place>,
    /// Addresses that are accessed as this type and its members only, so that they may hold padding and NaNs.
    variables: Vec<(Type, String)>,
    /// The `i64` counters of the enclosing loops, each with the number that it stays below.
    counters: Vec<(String, usize)>,
    /// Instructions that can be repeated, as their type and text.
    expressions: Vec<(Type, String)>,
}

struct Writer<'a, 'b> {
    case: &'a mut Case<'b>,
    /// The function itself, with the cost of what has been written.
    own: Callee,
    allocas: String,
    lines: Vec<String>,
    names: usize,
    block: String,
    scope: Scope,
    /// Where a pointer to a lasting place is kept, if the function has that.
    holder: Option<String>,
    handler: Option<Handler>,
    /// How many more operations may nest.
    depth: usize,
    /// How many more statements may be written.
    statements: usize,
    /// How often the point that is being written may be reached in one call.
    turns: usize,
}

/// Writes the function that the driver calls, and gives its name.
pub(crate) fn write_root(case: &mut Case<'_>) -> String {
    let (own, is_large) =
        (Callee::new(case, Home { module: 0, is_internal: false }, Signature::root()), case.one_in(24));
    let mut writer = Writer::new(case, own);
    if is_large {
        writer.interpreter();
    }
    writer.statements = writer.case.rng.usize(6..30);
    writer.body();
    writer.finish().name
}

impl<'a, 'b> Writer<'a, 'b> {
    fn new(case: &'a mut Case<'b>, own: Callee) -> Self {
        let (allocas, lines, scope) = Default::default();
        let (block, holder, handler) = ("%entry".into(), None, None);
        let mut writer = Self {
            case,
            own,
            allocas,
            lines,
            names: 0,
            block,
            scope,
            holder,
            handler,
            depth: 0,
            statements: 0,
            turns: 1,
        };
        writer.allocas += "  %sum = alloca i64\n";
        effect!(writer, "store i64 0, ptr %sum");
        writer.take_parameters();
        writer.set_up_memory();
        writer
    }

    fn body(&mut self) {
        while self.statements > 0 {
            self.statement();
        }
        self.leave();
    }

    /// Adds the function to its module.
    fn finish(self) -> Callee {
        let mut body = format!("entry:\n{}", self.allocas);
        self.lines.iter().for_each(|line| _ = writeln!(body, "{line}"));
        self.own.define(self.case, &body);
        self.own
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    fn line(&mut self, text: String) {
        self.own.cost += self.turns;
        self.lines.push(format!("  {text}"));
    }

    fn instruction(&mut self, text: String) -> String {
        let name = self.name();
        self.line(format!("{name} = {text}"));
        name
    }

    fn start(&mut self, block: &str) {
        self.lines.push(format!("{}:", &block[1..]));
        self.block = block.into();
    }

    /// An `alloca` in the entry block.
    fn slot(&mut self, operands: String) -> String {
        let name = self.name();
        _ = writeln!(self.allocas, "  {name} = alloca {operands}");
        name
    }

    fn has(&self, feature: Feature) -> bool {
        self.case.has(feature)
    }

    fn one_in(&mut self, times: usize) -> bool {
        self.case.one_in(times)
    }

    fn below(&mut self, limit: usize) -> usize {
        self.case.rng.usize(..limit)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.case.pick(choices)
    }

    /// Whether something that costs this much may run here.
    fn affords(&self, cost: usize) -> bool {
        cost * self.turns <= MAX_COST
    }

    /// Up to `most` statements.
    fn some_statements(&mut self, most: usize) {
        (0..self.below(most + 1)).for_each(|_| self.statement());
    }

    fn statement(&mut self) {
        let Some(left) = self.statements.checked_sub(1) else { return };
        (self.statements, self.depth) = (left, self.case.rng.usize(1..=3));
        match self.below(40) {
            0..=2 => self.graph(),
            3 | 4 => self.counted_loop(),
            5 => self.early_exit(),
            6 | 7 if self.has(Feature::Exceptions) => self.try_statement(),
            8 if self.has(Feature::Exceptions) => self.maybe_throw(),
            9..=14 => self.call(),
            15..=23 => self.memory_statement(),
            24..=27 => self.variable_statement(),
            28 | 29 if self.has(Feature::Atomics) => self.atomic(),
            30 | 31 if self.has(Feature::Poison) => self.undefined_statement(),
            _ => {
                let ty = self.case.ty();
                let value = self.any_value(&ty);
                self.observe(&ty, &value);
            }
        }
    }

    /// Hands the driver what the function has summed up, and returns.
    fn leave(&mut self) {
        for _ in 0..self.below(3) {
            self.observe_memory();
        }
        let sum = emit!(self, "load {I64}, ptr %sum");
        effect!(self, "call void @mix(i64 {sum})");
        self.depth = 1;
        self.ret();
    }
}
