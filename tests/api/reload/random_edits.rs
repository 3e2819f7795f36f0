//! Edits random programs, reloads them, and compares every call with a fresh engine that has the final modules.

use fastrand::Rng;
use hotlink::{Engine, ErrorKind, Library, Options, Thresholds, Tier};

use super::{NOTHING, Program, counting, optimising};
use crate::harness::run;

const MODULES: usize = 3;
const THINGS: usize = 16;
const EDITS: usize = 12;

/// A definition, named after its position. It refers only to earlier ones.
#[derive(Clone)]
struct Thing {
    module: usize,
    /// Whether it is `internal` while no other module refers to it.
    is_shy: bool,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    Variable,
    Constant(Vec<i32>),
    /// A constant that holds the address of a function.
    Table(usize),
    Function(Vec<Step>),
}

#[derive(Clone, Copy)]
enum Step {
    Add(i32),
    Use(usize),
    /// Adds the first byte of a string literal.
    Letter(u8),
}

#[derive(Clone)]
struct Model(Vec<Thing>);

impl Model {
    fn random(rng: &mut Rng) -> Self {
        let mut model = Self(Vec::new());
        for position in 0..THINGS {
            let kind = match position % 8 {
                1 => Kind::Variable,
                2 => Kind::Constant(Vec::new()),
                5 => Kind::Table(0),
                _ => Kind::Function(Vec::new()),
            };
            model.0.push(Thing { module: rng.usize(..MODULES), is_shy: rng.bool(), kind });
            model.rewrite(position, rng);
        }
        model
    }

    fn rewrite(&mut self, position: usize, rng: &mut Rng) {
        let step = |rng: &mut Rng| match rng.u8(..5) {
            0 => Step::Letter(rng.u8(b'a'..b'e')),
            choice if choice == 1 || position == 0 => Step::Add(rng.i32(0..100)),
            _ => Step::Use(rng.usize(..position)),
        };
        self.0[position].kind = match self.0[position].kind {
            Kind::Variable => Kind::Variable,
            Kind::Constant(_) => Kind::Constant((0..rng.usize(1..3)).map(|_| rng.i32(0..100)).collect()),
            Kind::Table(_) => {
                Kind::Table(rng.choice(self.functions().filter(|&it| it < position).collect::<Vec<_>>()).unwrap())
            }
            Kind::Function(_) => Kind::Function((0..rng.usize(1..4)).map(|_| step(rng)).collect()),
        };
    }

    /// A local variable that moved would rightly be another.
    fn edit(&mut self, rng: &mut Rng) {
        let position = rng.usize(..THINGS);
        let (thing, choice) = (&mut self.0[position], rng.u8(..4));
        match choice {
            0 if !(thing.is_shy && matches!(thing.kind, Kind::Variable)) => thing.module = rng.usize(..MODULES),
            1 if !matches!(thing.kind, Kind::Variable) => thing.is_shy = !thing.is_shy,
            _ => self.rewrite(position, rng),
        }
    }

    fn functions(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(|&it| matches!(self.0[it].kind, Kind::Function(_)))
    }

    fn uses(&self, user: usize) -> Vec<usize> {
        match &self.0[user].kind {
            Kind::Table(target) => vec![*target],
            Kind::Function(steps) => {
                steps.iter().filter_map(|it| if let Step::Use(it) = it { Some(*it) } else { None }).collect()
            }
            _ => Vec::new(),
        }
    }

    fn is_local(&self, it: usize) -> bool {
        self.0[it].is_shy
            && (0..THINGS).all(|user| self.0[user].module == self.0[it].module || !self.uses(user).contains(&it))
    }

    fn module(&self, module: usize, values: &[i32]) -> String {
        self.text(&(0..THINGS).filter(|&it| self.0[it].module == module).collect::<Vec<_>>(), values)
    }

    /// Defines `own`, with variables that start at `values`.
    fn text(&self, own: &[usize], values: &[i32]) -> String {
        let (mut text, mut strings) = (format!("{NOTHING}\n"), Vec::new());
        for (it, value) in values.iter().enumerate() {
            let linkage = if self.is_local(it) { "internal" } else { "" };
            text += &match &self.0[it].kind {
                _ if !own.contains(&it) && !own.iter().any(|&user| self.uses(user).contains(&it)) => continue,
                Kind::Function(_) if !own.contains(&it) => format!("declare i32 @t{it}()\n"),
                _ if !own.contains(&it) => format!("@t{it} = external global i8\n"),
                Kind::Variable => format!(
                    "@t{it} = {linkage} global i32 {value}\ndefine i32 @get{it}() {{ %r = load i32, ptr @t{it}  ret i32 %r }}\n"
                ),
                Kind::Constant(numbers) => {
                    let numbers: Vec<_> = numbers.iter().map(|number| format!("i32 {number}")).collect();
                    format!("@t{it} = {linkage} constant [{} x i32] [{}]\n", numbers.len(), numbers.join(", "))
                }
                Kind::Table(target) => format!("@t{it} = {linkage} constant ptr @t{target}\n"),
                Kind::Function(steps) => {
                    format!("define {linkage} i32 @t{it}() {{\n{}}}\n", self.body(steps, &mut strings))
                }
            };
        }
        let string = |(number, letter): (usize, &u8)| {
            format!("@.str.{number} = private constant [4 x i8] c\"{}..\\00\"\n", *letter as char)
        };
        text + &strings.iter().enumerate().map(string).collect::<String>()
    }

    fn body(&self, steps: &[Step], strings: &mut Vec<u8>) -> String {
        let mut text = String::from("%s0 = add i32 0, 1\n");
        for (n, &step) in steps.iter().enumerate() {
            text += &match step {
                Step::Add(number) => format!("%v{n} = add i32 0, {number}"),
                Step::Letter(letter) => {
                    strings.push(letter);
                    format!("%v{n} = load volatile i32, ptr @.str.{}", strings.len() - 1)
                }
                Step::Use(it) => match self.0[it].kind {
                    Kind::Variable => format!(
                        "%o{n} = load i32, ptr @t{it}  %v{n} = add i32 %o{n}, %s{n}  store i32 %v{n}, ptr @t{it}"
                    ),
                    Kind::Constant(_) => format!("%v{n} = load i32, ptr @t{it}"),
                    Kind::Table(_) => format!("%f{n} = load ptr, ptr @t{it}  %v{n} = call i32 %f{n}()"),
                    Kind::Function(_) => format!("%v{n} = call i32 @t{it}()"),
                },
            };
            text += &format!("\n%m{n} = mul i32 %s{n}, 31  %s{} = add i32 %m{n}, %v{n}\n", n + 1);
        }
        text + &format!("ret i32 %s{}\n", steps.len())
    }

    fn values(&self, library: &Library) -> Vec<i32> {
        let value =
            |it: usize| if matches!(self.0[it].kind, Kind::Variable) { run(library, &format!("get{it}")) } else { 0 };
        (0..THINGS).map(value).collect()
    }

    /// Calls some functions in both engines, and gives the values that the variables should have then.
    fn compare(&self, program: &Program, values: &[i32], rng: &mut Rng, context: &str) -> Vec<i32> {
        let fresh = Engine::with_options(Options::new().tier(Tier::Fast).verify(false));
        (0..MODULES).for_each(|module| drop(fresh.add_text("fresh.ll", &self.module(module, values)).unwrap()));
        for it in self.functions().filter(|&it| !self.is_local(it)) {
            for _ in 0..[0, 1, 1, 10][rng.usize(..4)] {
                assert_eq!(run(program, &format!("t{it}")), run(&fresh, &format!("t{it}")), "t{it}, {context}");
            }
        }
        self.values(&fresh)
    }
}

fn check(seed: u64, options: Options) {
    let (mut rng, zeros) = (Rng::with_seed(seed), [0; THINGS]);
    let (mut model, mut values) = (Model::random(&mut rng), zeros.to_vec());
    let mut loaded: Vec<_> = (0..MODULES).map(|module| model.module(module, &zeros)).collect();
    let program = Program::with(options.verify(false), &loaded.iter().map(String::as_str).collect::<Vec<_>>());
    for round in 0..EDITS {
        values = model.compare(&program, &values, &mut rng, &format!("seed {seed}, round {round}"));
        let (before, alone) = (model.clone(), rng.choice(model.functions().collect::<Vec<_>>()).unwrap());
        model.rewrite(alone, &mut rng);
        let is_exported = |it: usize| !before.is_local(it) && !model.is_local(it);
        if rng.bool() && is_exported(alone) && model.uses(alone).into_iter().all(is_exported) {
            program.redefine(&model.text(&[alone], &zeros));
            loaded[model.0[alone].module].clear();
            continue;
        }
        (0..rng.usize(..4)).for_each(|_| model.edit(&mut rng));
        let (texts, mut replacement): (Vec<_>, _) =
            ((0..MODULES).map(|it| model.module(it, &zeros)).collect(), program.replacement());
        for module in (0..MODULES).filter(|&it| texts[it] != loaded[it]) {
            replacement = replacement.module(&program.modules[module], program.file(&texts[module]));
        }
        if rng.u8(..8) == 0 {
            let clash = program.file("define i32 @get1() { ret i32 0 }");
            assert_eq!(unsafe { replacement.add(clash).commit() }.unwrap_err().kind(), ErrorKind::Duplicate);
            model = before;
            continue;
        }
        unsafe { replacement.require_definitions().commit() }
            .unwrap_or_else(|error| panic!("seed {seed}, round {round}: {error}"));
        loaded = texts;
        rng.bool().then(|| program.sweep());
    }
    assert_eq!(model.values(&program), values, "seed {seed}");
}

/// `SEEDS=1000` tries more.
fn seeds(first: u64) -> std::ops::Range<u64> {
    first..first + std::env::var("SEEDS").map_or(3, |count| count.parse().unwrap())
}

#[test]
fn with_tiers() {
    seeds(0).for_each(|seed| check(seed, counting()));
}

#[test]
fn optimised_at_once() {
    seeds(1 << 20).for_each(|seed| check(seed, optimising()));
}

#[test]
fn with_compiles_in_the_background() {
    seeds(2 << 20).for_each(|seed| check(seed, Options::new().thresholds(Thresholds { calls: 2, loop_turns: 2 })));
}

#[test]
fn with_a_cache() {
    let folder = tempfile::tempdir().unwrap();
    seeds(3 << 20)
        .take(1)
        .chain(seeds(3 << 20))
        .for_each(|seed| check(seed, counting().cache(folder.path().join("cache"))));
}
