//! Optimisation across modules: what is inlined and folded, and what happens when it changes.

mod dependencies;
mod inlining;

use hotlink::{Engine, Library, Options, Symbol, Thresholds};

use crate::harness::{engine_with, run, without_notices};

/// Optimises a function during its 32nd call, or the 32nd turn of a loop.
fn counting() -> Options {
    Options::new().thresholds(Thresholds { calls: 32, loop_turns: 32 }).worker_threads(0)
}

fn engine(options: Options, modules: &[&str]) -> Engine {
    engine_with(without_notices(options), modules)
}

fn symbol(library: &Library, name: &str) -> Symbol {
    // SAFETY: no module here has a constructor.
    unsafe { library.lookup(name) }.unwrap()
}

/// Calls an `i32 ()` until it is hot, and gives the last result.
#[track_caller]
fn warm_up(library: &Library, name: &str) -> i32 {
    (0..100).fold(0, |_, _| run(library, name))
}

fn inlined(library: &Library, name: &str) -> Vec<String> {
    symbol(library, name).explain().unwrap().inlined.into_iter().map(|name| String::from_utf8(name).unwrap()).collect()
}
