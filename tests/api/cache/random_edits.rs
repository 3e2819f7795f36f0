//! Edits a random program again and again under one cache, and compares each run with one that has none.

use std::fmt::Write;

use fastrand::Rng;
use hotlink::{Options, Tier};

use super::{Memory, eager_tiers, run};

const MODULES: usize = 3;
const FUNCTIONS: usize = 6;
const VARIABLES: usize = 3;

/// What one module says about one name. A name that it has no local copy of means the one that prevails.
#[derive(Clone, Copy, PartialEq)]
enum Linkage {
    Declared,
    Internal,
    Weak,
    Strong,
}

#[derive(Clone, Copy)]
enum Statement {
    Arithmetic(&'static str, u8),
    Load(usize),
    Store(usize),
    Compare(usize, usize),
    Call(usize),
    CallThroughTable(usize),
}

#[derive(Clone)]
enum Body {
    Function(&'static str, [Statement; 3]),
    Variable(u8),
}

/// Names are numbered: first the functions, each of which calls only earlier ones, and then the variables.
struct Program {
    random: Rng,
    /// By name, and then by module.
    definitions: Vec<[(Linkage, Body); MODULES]>,
    /// The order in which the modules are added, which decides between weak definitions.
    order: [usize; MODULES],
}

impl Program {
    fn new(seed: u64) -> Self {
        let mut program = Self { random: Rng::with_seed(seed), definitions: Vec::new(), order: [0, 1, 2] };
        for name in 0..FUNCTIONS + VARIABLES {
            let copies = std::array::from_fn(|_| (Linkage::Declared, program.body(name)));
            program.definitions.push(copies);
            (0..MODULES).for_each(|module| program.relink(name, module));
        }
        program
    }

    fn body(&mut self, name: usize) -> Body {
        let attributes = ["", "", "", "noinline", "alwaysinline", "noinline optnone"];
        match name {
            ..FUNCTIONS => {
                Body::Function(self.random.choice(attributes).unwrap(), [name; 3].map(|it| self.statement(it)))
            }
            _ => Body::Variable(self.random.u8(..)),
        }
    }

    fn statement(&mut self, function: usize) -> Statement {
        let random = &mut self.random;
        let [variable, other] = [(); 2].map(|()| FUNCTIONS + random.usize(..VARIABLES));
        match random.u8(..8) {
            0..3 if function > 0 => Statement::Call(random.usize(..function)),
            3 if function > 0 => Statement::CallThroughTable(random.usize(..function)),
            4 => Statement::Load(variable),
            5 if !is_constant(variable) => Statement::Store(variable),
            6 => Statement::Compare(variable, other),
            _ => Statement::Arithmetic(random.choice(["add", "xor", "mul"]).unwrap(), random.u8(..) | 1),
        }
    }

    /// Changes a linkage, but leaves the name with a definition, and with at most one that is strong.
    fn relink(&mut self, name: usize, module: usize) {
        use Linkage::{Declared, Internal, Strong, Weak};
        let copies = &mut self.definitions[name];
        copies[module].0 = Declared;
        let has = |linkage| copies.iter().any(|copy| copy.0 == linkage);
        let choices = match (has(Strong), has(Weak)) {
            (true, _) => &[Declared, Declared, Internal, Weak][..],
            (false, true) => &[Declared, Internal, Weak, Strong],
            (false, false) => &[Weak, Strong],
        };
        copies[module].0 = *self.random.choice(choices).unwrap();
    }

    fn edit(&mut self) {
        let (name, module) = (self.random.usize(..self.definitions.len()), self.random.usize(..MODULES));
        let (place, statement) = (self.random.usize(..3), self.statement(name.min(FUNCTIONS - 1)));
        match (self.random.u8(..6), &mut self.definitions[name][module].1) {
            (0, _) => self.random.shuffle(&mut self.order),
            (1 | 2, _) => self.relink(name, module),
            (3 | 4, Body::Function(_, statements)) => statements[place] = statement,
            _ => self.definitions[name][module].1 = self.body(name),
        }
    }

    fn module(&self, module: usize) -> String {
        let mut text = if module == 0 { driver() } else { String::new() };
        for (name, copies) in self.definitions.iter().enumerate() {
            let (linkage, body) = &copies[module];
            let keyword = ["external", "internal", "weak", ""][*linkage as usize];
            let kind = if is_constant(name) { "constant" } else { "global" };
            text += &match (linkage, body) {
                (Linkage::Declared, Body::Variable(_)) => format!("@n{name} = external {kind} i64\n"),
                (_, Body::Variable(value)) => format!("@n{name} = {keyword} {kind} i64 {value}\n"),
                (Linkage::Declared, _) => format!("declare i64 @n{name}(i64)\n"),
                (_, Body::Function(attributes, statements)) => {
                    let body: String = statements.iter().enumerate().map(|(at, it)| it.text(at)).collect();
                    format!("define {keyword} i64 @n{name}(i64 %x0) {attributes} {{\n{body}ret i64 %x3\n}}\n")
                }
            };
            let table = if name % 2 == 0 { "constant" } else { "global" };
            writeln!(text, "@table{name} = private {table} ptr @n{name}").unwrap();
        }
        text
    }

    fn modules(&self) -> [String; MODULES] {
        self.order.map(|module| self.module(module))
    }
}

fn is_constant(name: usize) -> bool {
    name == FUNCTIONS
}

impl Statement {
    /// Computes `%x{at + 1}` from `%x{at}`.
    fn text(self, at: usize) -> String {
        let (x, t, next) = (format!("%x{at}"), format!("%t{at}"), format!("%x{}", at + 1));
        match self {
            Self::Arithmetic(op, operand) => format!("{next} = {op} i64 {x}, {operand}\n"),
            Self::Load(name) => format!("{t} = load i64, ptr @n{name}\n{next} = add i64 {x}, {t}\n"),
            Self::Store(name) => format!("store i64 {x}, ptr @n{name}\n{next} = add i64 {x}, 1\n"),
            Self::Compare(a, b) => format!("{t} = icmp eq ptr @n{a}, @n{b}\n{next} = select i1 {t}, i64 7, i64 {x}\n"),
            Self::Call(name) => format!("{next} = call i64 @n{name}(i64 {x})\n"),
            Self::CallThroughTable(name) => {
                format!("{t} = load ptr, ptr @table{name}\n{next} = call i64 {t}(i64 {x})\n")
            }
        }
    }
}

/// Calls the last two functions in a loop.
fn driver() -> String {
    let (last, other) = (FUNCTIONS - 1, FUNCTIONS - 2);
    format!(
        "define i64 @run(i64 %count) {{
        entry:
          br label %loop
        loop:
          %i = phi i64 [ 0, %entry ], [ %next_i, %loop ]
          %sum = phi i64 [ 0, %entry ], [ %next_sum, %loop ]
          %a = call i64 @n{last}(i64 %i)
          %b = call i64 @n{other}(i64 %sum)
          %both = add i64 %a, %b
          %next_sum = add i64 %both, %sum
          %next_i = add i64 %i, 1
          %more = icmp ult i64 %next_i, %count
          br i1 %more, label %loop, label %done
        done:
          ret i64 %next_sum
        }}\n"
    )
}

/// `SEEDS=1000` tries more.
#[test]
fn a_cache_never_changes_a_result() {
    let (mut cached, mut optimised) = (0, 0);
    for seed in 0..std::env::var("SEEDS").map_or(8, |count| count.parse().unwrap()) {
        let (mut program, store) = (Program::new(seed), Memory::default());
        let tier = if seed % 4 < 3 { Tier::Counting } else { Tier::Optimised };
        let configure = |options: Options| options.sealed(seed % 3 == 0).tier(tier).verify(false);
        for edit in 0..25 {
            let modules = program.modules();
            let (expected, run) =
                (run(eager_tiers().tier(Tier::Fast), &modules), run(configure(store.options()), &modules));
            assert_eq!(run.result, expected.result, "seed {seed}, edit {edit}:\n{}", modules.join("\n"));
            cached += run.statistics.functions_cached;
            optimised += run.statistics.functions_cached_optimised;
            program.edit();
        }
    }
    assert!(cached > optimised && optimised > 0);
}
