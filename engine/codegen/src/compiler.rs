//! Drives one function through translation, Cranelift and assembly, and catches Cranelift when it fails.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::Duration;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{CodegenError, CodegenResult, CompiledCode, Context, ir as clif};
use hotlink_ir::{Error, ErrorKind, Function, Result, Types};

use crate::adopt::adopt;
use crate::assemble::{Extras, assemble};
use crate::describe::{Description, describe_code};
use crate::timing::{Stopwatch, is_profiler_alive};
use crate::translate::{Scratch, translate};
use crate::{Artefact, Effort, Target};

/// The stack of the thread that compiles in place of one that is ending.
const HELPER_STACK_SIZE: usize = 8 << 20;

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
    /// What a debugger needs, if the function came with debug information.
    pub debug: Option<Box<Description>>,
}

impl From<Artefact> for Compiled {
    /// Code that was not compiled just now.
    fn from(artefact: Artefact) -> Self {
        Self { artefact, retry: None, times: Vec::new(), listing: None, debug: None }
    }
}

/// A function as text.
///
/// For the symbol with index N in [`Artefact::symbols`], `u0:N` is its address and `u1:N` is its slot. `u2:N` is a
/// routine that follows the function's code.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The CLIF that Cranelift was given.
    pub clif: String,
    /// The instructions that it chose.
    pub assembly: String,
}

/// The contexts and arenas that compiling reuses. Keep one for each thread that compiles; it serves any target.
pub struct Compiler {
    context: Context,
    registers: regalloc2::Ctx,
    extras: Extras,
    scratch: Scratch,
}

impl Default for Compiler {
    fn default() -> Self {
        let (registers, extras, scratch) = Default::default();
        Self { context: Context::new(), registers, extras, scratch }
    }
}

#[derive(Clone, Copy)]
enum Input<'a> {
    Ir(&'a Function, &'a Types),
    Clif(&'a clif::Function),
}

impl Compiler {
    /// Compiles a verified function that is in the [simplified subset](hotlink_ir::subset).
    pub fn compile(
        &mut self,
        target: &Target,
        function: &Function,
        types: &Types,
        options: Options,
    ) -> Result<Compiled> {
        self.compile_input(target, Input::Ir(function, types), options)
    }

    /// Compiles a function from a Cranelift front end. Unless [`Options::verify`] is set, it is trusted to be valid.
    pub fn compile_clif(&mut self, target: &Target, function: &clif::Function, options: Options) -> Result<Compiled> {
        self.compile_input(target, Input::Clif(function), options)
    }

    /// Trades contexts with a front end, which then has Cranelift's results for the function that was compiled last.
    pub fn swap_context(&mut self, context: &mut Context) {
        std::mem::swap(&mut self.context, context);
    }

    fn compile_input(&mut self, target: &Target, input: Input<'_>, options: Options) -> Result<Compiled> {
        if is_profiler_alive() {
            return self.compile_here(target, input, options);
        }
        thread::scope(|scope| {
            let helper = thread::Builder::new().stack_size(HELPER_STACK_SIZE);
            let helper = helper.spawn_scoped(scope, || self.compile_here(target, input, options));
            let helper = helper.map_err(|error| Error::limit(format_args!("no thread can be started: {error}")))?;
            helper.join().unwrap_or_else(|panic| Err(describe_panic(&*panic)))
        })
    }

    fn compile_here(&mut self, target: &Target, input: Input<'_>, options: Options) -> Result<Compiled> {
        let stopwatch = Stopwatch::new(options.time);
        let mut attempt = |effort| {
            let options = Options { effort, ..options };
            catch_unwind(AssertUnwindSafe(|| self.attempt(target, input, options, &stopwatch))).unwrap_or_else(
                |panic| {
                    *self = Self::default();
                    Err(describe_panic(&*panic))
                },
            )
        };
        let (compiled, retry) = match attempt(options.effort) {
            Err(cause) if cause.kind() == ErrorKind::Internal => {
                // Only the optimiser and the register allocator differ, so the second attempt avoids the suspect.
                let fallback = if options.effort == Effort::Plain { Effort::Fast } else { Effort::Plain };
                (attempt(fallback)?, Some(cause))
            }
            outcome => (outcome?, None),
        };
        Ok(Compiled { retry, times: stopwatch.finish(), ..compiled })
    }

    fn attempt(
        &mut self,
        target: &Target,
        input: Input<'_>,
        options: Options,
        stopwatch: &Stopwatch,
    ) -> Result<Compiled> {
        let Self { context, registers, extras, scratch } = self;
        stopwatch.time("translate", || {
            context.clear();
            extras.clear();
            match input {
                Input::Ir(function, types) => translate(
                    (function, types),
                    target.architecture(),
                    options.effort,
                    &mut context.func,
                    extras,
                    scratch,
                ),
                Input::Clif(function) => adopt(function, &mut context.func, &mut extras.names),
            }
        })?;
        // The optimiser would merge values across `setjmp`, and keep them in spill slots that are then reused. It
        // would also fold floating-point arithmetic, and move it across a change of the rounding mode.
        let effort =
            if extras.returns_twice || extras.is_strict { options.effort.min(Effort::Plain) } else { options.effort };
        let isa = stopwatch.time("cranelift: set up", || target.isa(effort, options.verify))?;
        let clif = options.listing.then(|| context.func.display().to_string());
        context.set_disasm(options.listing);
        let lowered;
        let compiled = if effort <= Effort::Plain && matches!(input, Input::Ir(..)) {
            lowered = lower_as_it_is(context, &**isa, registers).map_err(|error| describe(error, input))?;
            &lowered
        } else {
            context.compile(&**isa, &mut ControlPlane::default()).map_err(|error| describe(error.inner, input))?;
            context.compiled_code().ok_or_else(|| Error::internal("Cranelift gave no code"))?
        };
        let mut artefact =
            stopwatch.time("assemble", || assemble(target.architecture(), &context.func, compiled, extras))?;
        let listing = clif.map(|clif| Listing { clif, assembly: compiled.vcode.clone().unwrap_or_default() });
        let annotations = if let Input::Ir(function, _) = input { function.body.debug.as_ref() } else { None };
        let debug = annotations.and_then(|it| describe_code(it, &extras.anchors, compiled, &mut artefact.sites));
        Ok(Compiled { artefact, retry: None, times: Vec::new(), listing, debug })
    }
}

/// Compiles without Cranelift's clean-ups, which find nothing in what the translator makes: no alias, no block that
/// cannot be reached, and hardly a needless block parameter.
fn lower_as_it_is(
    context: &mut Context,
    isa: &dyn TargetIsa,
    registers: &mut regalloc2::Ctx,
) -> CodegenResult<CompiledCode> {
    context.verify_if(isa)?;
    context.flowgraph();
    let Context { func, domtree, want_disasm, .. } = context;
    let code = isa.compile_function(func, domtree, registers, *want_disasm, &mut ControlPlane::default())?;
    Ok(code.apply_params(&func.params))
}

fn describe(error: CodegenError, input: Input<'_>) -> Error {
    match error {
        CodegenError::Verifier(errors) => {
            let kind = if matches!(input, Input::Clif(_)) { ErrorKind::Invalid } else { ErrorKind::Internal };
            let first = errors.0.first().map(ToString::to_string).unwrap_or_default();
            Error::new(kind, format_args!("Cranelift's verifier rejects the function: {first}"))
        }
        CodegenError::ImplLimitExceeded | CodegenError::CodeTooLarge => {
            Error::limit("the function is larger than Cranelift allows")
        }
        error => Error::internal(format_args!("Cranelift failed: {error}")),
    }
}

fn describe_panic(panic: &(dyn Any + Send)) -> Error {
    let owned = || panic.downcast_ref::<String>().map(String::as_str);
    let message = panic.downcast_ref::<&str>().copied().or_else(owned).unwrap_or("no message");
    Error::internal(format_args!("the code generator panicked: {message}"))
}
