//! Optimisation across modules: what is inlined and folded, and what happens when it changes.

mod dependencies;
mod inlining;

use hotlink::{Engine, Library, Options, Symbol, Thresholds, Tier};

/// Optimises each function at its first call.
fn optimising() -> Options {
    Options::new().tier(Tier::Optimised).worker_threads(0)
}

/// Optimises a function during its 32nd call, or the 32nd turn of a loop.
fn counting() -> Options {
    Options::new().thresholds(Thresholds { calls: 32, loop_turns: 32 }).worker_threads(0)
}

/// An engine that fails the test if it has to work around a fault.
fn engine(options: Options, modules: &[&str]) -> Engine {
    let engine = Engine::with_options(options.on_notice(|notice| {
        eprintln!("{notice}");
        std::process::abort()
    }));
    for (number, text) in modules.iter().enumerate() {
        engine.main().add_text(&format!("{number}.ll"), text).unwrap();
    }
    engine
}

fn symbol(library: &Library, name: &str) -> Symbol {
    // SAFETY: no module here has a constructor.
    unsafe { library.lookup(name) }.unwrap()
}

/// Calls an `i32 ()`.
#[track_caller]
fn run(library: &Library, name: &str) -> i32 {
    // SAFETY: the modules here are sound.
    unsafe { library.function::<fn() -> i32>(name).unwrap().call() }.unwrap()
}

/// Calls an `i32 ()` until it is hot, and gives the last result.
#[track_caller]
fn warm_up(library: &Library, name: &str) -> i32 {
    (0..100).fold(0, |_, _| run(library, name))
}

fn inlined(library: &Library, name: &str) -> Vec<String> {
    symbol(library, name).explain().unwrap().inlined.into_iter().map(|name| String::from_utf8(name).unwrap()).collect()
}

fn returning(name: &str, value: i32) -> String {
    format!("define i32 @{name}() {{ ret i32 {value} }}\n")
}

/// `name` returns what `callee`, of another module, does.
fn calling(name: &str, callee: &str) -> String {
    format!("declare i32 @{callee}()\ndefine i32 @{name}() {{\n  %r = call i32 @{callee}()\n  ret i32 %r\n}}\n")
}
