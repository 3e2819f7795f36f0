//! Replacing modules and definitions in a program that runs.

mod compiled;
mod definitions;
mod frames;
mod identities;
mod modules;
mod random_edits;
mod refused_layouts;
mod refused_signatures;
mod refused_sources;
mod renewal;
mod rust_names;
mod signals;
mod state;

use hotlink::{Engine, ModuleFile, ModuleHandle, Options, Reloaded, Result, Thresholds};

use crate::harness::{optimising, without_notices};

const NOTHING: &str = "source_filename = \"nothing\"";

/// Optimises a function during its 8th call, or the 8th turn of a loop.
fn counting() -> Options {
    Options::new().thresholds(Thresholds { calls: 8, loop_turns: 8 }).worker_threads(0)
}

/// A reloadable engine and its modules, which are named `0.ll`, `1.ll` and so on. A notice fails the test.
struct Program {
    engine: Engine,
    modules: Vec<ModuleHandle>,
}

impl Program {
    #[track_caller]
    fn new(modules: &[&str]) -> Self {
        Self::with(Options::new(), modules)
    }

    #[track_caller]
    fn with(options: Options, modules: &[&str]) -> Self {
        let engine = Engine::with_options(without_notices(options.reloadable(true)));
        let add = |(number, text): (usize, &&str)| engine.add_text(&format!("{number}.ll"), text).unwrap();
        Self { modules: modules.iter().enumerate().map(add).collect(), engine }
    }

    #[track_caller]
    fn file(&self, text: &str) -> ModuleFile {
        self.read_bytes("new.ll", text).unwrap()
    }

    fn try_reload(&self, module: usize, text: &str) -> Result<Reloaded> {
        let file = self.read_bytes(&format!("{module}.ll"), text)?;
        unsafe { self.replacement().module(&self.modules[module], file).commit() }
    }

    #[track_caller]
    fn reload(&self, module: usize, text: &str) -> Reloaded {
        self.try_reload(module, text).unwrap()
    }

    #[track_caller]
    fn redefine(&self, text: &str) -> Reloaded {
        unsafe { self.replacement().definitions(self.file(text)).commit() }.unwrap()
    }

    fn sweep(&self) {
        unsafe { self.reclaim() }
    }
}

impl std::ops::Deref for Program {
    type Target = Engine;

    fn deref(&self) -> &Engine {
        &self.engine
    }
}

fn names(list: Vec<Vec<u8>>) -> String {
    list.into_iter().map(|name| String::from_utf8(name).unwrap()).collect::<Vec<_>>().join(" ")
}

/// A function that counts its calls in `variable`, by `step`, and returns the count.
fn counter(name: &str, variable: &str, step: i32) -> String {
    format!(
        "define i32 @{name}() {{
           %old = load i32, ptr @{variable}
           %new = add i32 %old, {step}
           store i32 %new, ptr @{variable}
           ret i32 %new
         }}\n"
    )
}
