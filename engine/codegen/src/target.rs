//! The processor to compile for, and Cranelift's settings for each level of effort.

use std::fmt;
use std::sync::OnceLock;

use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable, Flags, OptLevel, RegallocAlgorithm};
use hotlink_ir::{Architecture, Error, Function, Op, Result};

/// How hard Cranelift works on a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effort {
    /// No optimiser, and the single-pass register allocator. It suits `optnone` functions.
    Fast,
    /// No optimiser, and the backtracking register allocator.
    Plain,
    /// Cranelift's optimiser without its hoisting, and the backtracking register allocator. Hoisting takes no account of
    /// how seldom a block runs or how few registers are left, so in a large loop it only adds spills.
    Unhoisted,
    /// All of Cranelift's optimiser, and the backtracking register allocator.
    Optimised,
}

impl Effort {
    /// The effort that gives the fastest code for a function. A large one, or one that dispatches among many cases as an
    /// interpreter does, has no registers to spare for what is hoisted.
    pub fn best_for(function: &Function) -> Self {
        const MANY_INSTRUCTIONS: usize = 2000;
        const MANY_CASES: usize = 16;
        /// The backtracking allocator takes time by the square of the inputs of a phi.
        const MOST_PHI_INPUTS: usize = 8192;
        let body = &function.body;
        let is_huge_phi = |&phi| matches!(body.op(phi), Op::Phi { values, .. } if values.len() > MOST_PHI_INPUTS);
        if body.blocks().filter_map(|block| body[block].first()).any(is_huge_phi) {
            return Self::Fast;
        }
        let dispatches = |last| matches!(body.op(last), Op::Switch { cases, .. } if cases.len() >= MANY_CASES);
        let is_large = body.blocks().map(|block| body[block].len()).sum::<usize>() >= MANY_INSTRUCTIONS;
        if is_large || body.blocks().filter_map(|block| body.terminator(block)).any(dispatches) {
            Self::Unhoisted
        } else {
            Self::Optimised
        }
    }

    /// The effort that a front end's flags ask for.
    pub fn of(flags: &Flags) -> Self {
        match (flags.opt_level(), flags.regalloc_algorithm()) {
            (OptLevel::None, RegallocAlgorithm::SinglePass) => Self::Fast,
            (OptLevel::None, _) => Self::Plain,
            _ => Self::Optimised,
        }
    }
}

/// Which instructions generated code may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cpu {
    /// All that this processor has. For another architecture, it means the baseline.
    Host,
    /// Only those that every processor of the architecture has. On x86-64 that includes SSSE3, without which
    /// Cranelift cannot shuffle.
    Baseline,
    /// Those of x86-64-v2, which adds SSE4.2 and `popcnt`. For another architecture, it means the baseline.
    X86_64V2,
    /// Those of x86-64-v3, which adds AVX2, BMI2 and FMA. For another architecture, it means the baseline.
    X86_64V3,
}

/// The code model, which the linker and the unwind tables rely on.
const CODE_MODEL: &[(&str, &str)] = &[
    ("is_pic", "true"),
    ("use_colocated_libcalls", "false"),
    ("tls_model", "elf_gd"),
    ("preserve_frame_pointers", "true"),
    ("unwind_info", "true"),
    ("enable_probestack", "true"),
    ("probestack_strategy", "inline"),
    ("enable_llvm_abi_extensions", "true"),
    ("enable_multi_ret_implicit_sret", "true"),
];

/// A processor to compile for. Creating one costs nothing: Cranelift's back ends are set up on first use.
pub struct Target {
    architecture: Architecture,
    cpu: Cpu,
    /// By effort, and then without and with the verifier.
    isas: [[OnceLock<Result<OwnedTargetIsa>>; 2]; 4],
    features: OnceLock<Result<isa::Builder>>,
    /// A front end's flags, which hold where the code model and the effort say nothing.
    flags: Option<Flags>,
}

impl Target {
    /// A target for Linux on `architecture`.
    pub fn new(architecture: Architecture, cpu: Cpu) -> Self {
        let cpu = if cpu == Cpu::Host && architecture != Architecture::HOST { Cpu::Baseline } else { cpu };
        Self { architecture, cpu, isas: Default::default(), features: OnceLock::new(), flags: None }
    }

    /// The same processor with a front end's flags.
    #[must_use]
    pub fn with_flags(&self, flags: &Flags) -> Self {
        Self { flags: Some(flags.clone()), ..Self::new(self.architecture, self.cpu) }
    }

    /// The host, with the flags and the features of a front end's back end. If that is for another machine, compiling
    /// fails.
    pub fn like(isa: &dyn TargetIsa) -> Self {
        let features = match Architecture::of(isa.triple()) {
            Ok(Architecture::HOST) => Ok(isa::Builder::from_target_isa(isa)),
            _ => Err(Error::unsupported(format_args!("running code for {}", isa.triple()))),
        };
        let flags = Some(isa.flags().clone());
        Self { features: features.into(), flags, ..Self::new(Architecture::HOST, Cpu::Host) }
    }

    /// Its architecture.
    pub fn architecture(&self) -> Architecture {
        self.architecture
    }

    /// Cranelift's back end at one level of effort, with or without its verifier.
    pub fn isa(&self, effort: Effort, verify: bool) -> Result<&OwnedTargetIsa> {
        let isa = self.isas[effort as usize][usize::from(verify)].get_or_init(|| self.build_isa(effort, verify));
        isa.as_ref().map_err(Error::clone)
    }

    /// Whether both have the same features and flags, apart from those that the code model and the effort decide.
    pub fn has_settings_of(&self, other: &Self) -> bool {
        let settings = |target: &Self| {
            let isa = target.isa(Effort::Fast, false).ok()?;
            Some(isa.flags().iter().chain(isa.isa_flags()).map(|flag| flag.value_string()).collect::<Vec<_>>())
        };
        settings(self).is_some_and(|own| Some(own) == settings(other))
    }

    fn build_isa(&self, effort: Effort, verify: bool) -> Result<OwnedTargetIsa> {
        let chosen = [
            ("opt_level", if effort > Effort::Plain { "speed" } else { "none" }),
            ("enable_licm", if effort == Effort::Unhoisted { "false" } else { "true" }),
            ("regalloc_algorithm", if effort == Effort::Fast { "single_pass" } else { "backtracking" }),
            ("enable_verifier", if verify { "true" } else { "false" }),
        ];
        let mut flags = settings::builder();
        for given in self.flags.iter().flat_map(Flags::iter) {
            flags.set(given.name, &given.value_string()).map_err(Error::internal)?;
        }
        for (name, value) in CODE_MODEL.iter().chain(&chosen) {
            flags.set(name, value).map_err(Error::internal)?;
        }
        let features = self.features.get_or_init(|| self.detect_features()).as_ref().map_err(Error::clone)?;
        features.finish(Flags::new(flags)).map_err(Error::internal)
    }

    fn detect_features(&self) -> Result<isa::Builder> {
        let mut builder = isa::lookup_by_name(self.architecture.triple()).map_err(Error::internal)?;
        if self.cpu == Cpu::Host {
            cranelift_native::infer_native_flags(&mut builder).map_err(Error::internal)?;
        } else if self.architecture == Architecture::X86_64 {
            let features: &[_] = match self.cpu {
                Cpu::X86_64V2 => &["x86-64-v2"],
                Cpu::X86_64V3 => &["x86-64-v3", "has_avx"],
                Cpu::Host | Cpu::Baseline => &["has_sse3", "has_ssse3"],
            };
            features.iter().try_for_each(|feature| builder.enable(feature)).map_err(Error::internal)?;
        }
        Ok(builder)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Target").field("architecture", &self.architecture).field("cpu", &self.cpu).finish()
    }
}
