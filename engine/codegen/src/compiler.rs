//! Drives one function through translation, Cranelift and assembly, and catches Cranelift when it fails.

use std::time::Duration;

use cranelift_codegen::ir as clif;
use hotlink_ir::{Error, Function, Result, Types};

use crate::{Artefact, Effort, Target};

/// How to compile one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// How hard Cranelift works.
    pub effort: Effort,
    /// Whether Cranelift's verifier runs, which nearly triples the time.
    pub verify: bool,
    /// Whether to fill in [`Compiled::times`].
    pub time: bool,
    /// Whether to fill in [`Compiled::listing`].
    pub listing: bool,
}

impl Options {
    /// Compiles at `effort`, and does nothing else.
    pub const fn new(effort: Effort) -> Self {
        Self { effort, verify: false, time: false, listing: false }
    }
}

/// A compiled function, and how that went.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The code and its tables.
    pub artefact: Artefact,
    /// Why Cranelift failed at the effort that was asked for, if the artefact comes from a second attempt.
    pub retry: Option<Error>,
    /// The time that each step took, without that of the steps inside it.
    pub times: Vec<(&'static str, Duration)>,
    /// The function as text.
    pub listing: Option<Listing>,
}

/// A function as text. Both forms refer to the symbol with index N in [`Artefact::symbols`] as `u0:N`.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The CLIF that Cranelift was given.
    pub clif: String,
    /// The instructions that it chose.
    pub assembly: String,
}

/// The contexts and arenas that compiling reuses. Keep one for each thread that compiles; it serves any target.
#[derive(Default)]
pub struct Compiler {}

impl Compiler {
    /// Compiles a verified function that is in the [simplified subset](hotlink_ir::subset).
    pub fn compile(&mut self, _: &Target, _: &Function, _: &Types, _: Options) -> Result<Compiled> {
        Err(Error::unsupported("compiling"))
    }

    /// Compiles a function from a Cranelift front end.
    pub fn compile_clif(&mut self, _: &Target, _: &clif::Function, _: Options) -> Result<Compiled> {
        Err(Error::unsupported("compiling"))
    }
}
