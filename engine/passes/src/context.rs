//! All that a pass can know beyond the function in its hands.

use std::time::{Duration, Instant};

use hotlink_ir::{Architecture, Module, Types};

use crate::symbols::{Symbols, Unknown};

/// Told the name of each pass that ran, and how long it took.
pub type PassTimer<'a> = &'a dyn Fn(&'static str, Duration);

/// The surroundings of the function that is being transformed.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The engine's types.
    pub types: &'a Types,
    /// The processor that the code will run on.
    pub architecture: Architecture,
    /// The module that defines the function.
    pub module: &'a Module,
    /// What is known of the symbols that the function refers to.
    pub symbols: &'a dyn Symbols,
    /// Whether an exported function can be replaced without its module, and so must not be inlined unrecorded.
    pub is_reloadable: bool,
    /// Without one, the clock is never read.
    pub timer: Option<PassTimer<'a>>,
}

impl<'a> Context<'a> {
    /// A context that times nothing, and knows nothing of other symbols.
    pub fn new(types: &'a Types, architecture: Architecture, module: &'a Module) -> Self {
        Self { types, architecture, module, symbols: &Unknown, is_reloadable: false, timer: None }
    }

    /// Runs `work`, and tells the timer how long that took.
    pub(crate) fn time<R>(&self, name: &'static str, work: impl FnOnce() -> R) -> R {
        let timing = self.timer.map(|timer| (timer, Instant::now()));
        let result = work();
        if let Some((timer, start)) = timing {
            timer(name, start.elapsed());
        }
        result
    }
}
