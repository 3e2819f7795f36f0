//! A small language with a REPL. A function stays an AST until its first call, and can be redefined at any time.
//!
//! `cargo run --example calculator` plays a session, and `cargo run --example calculator -- -` reads yours.

mod compile;
mod parse;

use std::error::Error;

use hotlink::clif::module::{Module, default_libcall_names};
use hotlink::clif::{JITBuilder, JITModule};
use hotlink::{Engine, Options};

use crate::parse::{Expression, Line};

/// Each line, and what it prints.
const SESSION: &[(&str, &str)] = &[
    ("fn fib(n) = if n < 2 then n else fib(n - 1) + fib(n - 2)", ""),
    ("fib(20)", "6765"),
    ("fn price(net) = net + tax(net)", ""),
    ("price(100)", "error: `price` calls `tax`, which no module or library defines"),
    ("fn tax(net) = net / 5", ""),
    ("price(100)", "120"),
    ("fn tax(net) = net / 4", ""),
    ("price(100)", "125"),
    ("fn never_compiled() = nonsense", ""),
    ("sqrt(3 * 3 + 4 * 4)", "5"),
];

struct Calculator {
    module: JITModule,
    engine: Engine,
}

impl Calculator {
    fn new() -> Result<Self, Box<dyn Error>> {
        extern "C-unwind" fn sqrt(x: f64) -> f64 {
            x.sqrt()
        }
        let engine = Engine::with_options(Options::new().process_symbols(false));
        engine.define_function::<fn(f64) -> f64>("sqrt", sqrt)?;
        Ok(Self { module: JITModule::in_library(JITBuilder::new(default_libcall_names())?, &engine)?, engine })
    }

    fn answer(&mut self, line: &str) -> String {
        let outcome = parse::line(line).map_err(Into::into).and_then(|line| match line {
            Line::Definition { name, params, body } => self.define(&name, params, body).map(|()| String::new()),
            Line::Expression(expression) => self.evaluate(&expression).map(|value| value.to_string()),
        });
        outcome.unwrap_or_else(|error| match error.downcast_ref::<hotlink::Error>() {
            Some(error) => format!("error: {}", error.cause()),
            None => format!("error: {error}"),
        })
    }

    fn define(&mut self, name: &str, params: Vec<String>, body: Expression) -> Result<(), Box<dyn Error>> {
        let id = compile::declare(&mut self.module, name, params.len())?;
        self.module.prepare_for_function_redefine(id)?;
        self.module
            .define_function_lazily(id, move |module, context| compile::body(module, context, &params, &body))?;
        Ok(self.module.finalize_definitions()?)
    }

    fn evaluate(&mut self, expression: &Expression) -> Result<f64, Box<dyn Error>> {
        let id = compile::declare(&mut self.module, "the expression", 0)?;
        let mut context = self.module.make_context();
        context.func.signature = compile::signature(&self.module, 0);
        compile::body(&mut self.module, &mut context, &[], expression)?;
        self.module.prepare_for_function_redefine(id)?;
        self.module.define_function(id, &mut context)?;
        self.module.finalize_definitions()?;
        // SAFETY: the language can only compute, and between lines none of its code is running.
        unsafe {
            self.engine.reclaim();
            Ok(self.module.function::<fn() -> f64>(id)?.call()?)
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut calculator = Calculator::new()?;
    let show = |answer: &str| answer.lines().for_each(|line| println!("{line}"));
    if std::env::args().nth(1).is_some() {
        for line in std::io::stdin().lines() {
            show(&calculator.answer(&line?));
        }
        return Ok(());
    }
    for (line, expected) in SESSION {
        println!("> {line}");
        let answer = calculator.answer(line);
        show(&answer);
        assert_eq!(answer, *expected);
    }
    Ok(())
}
