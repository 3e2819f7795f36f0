//! The command line of `build`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use hotlink::{Cpu, Result, Triple};

use crate::arguments::{Building, Cache, Libraries, Reports, Target};
use crate::errors::mistake;

#[derive(Args)]
pub(crate) struct Build {
    /// Any files that `run` takes
    #[arg(required = true, value_name = "FILE")]
    pub(super) files: Vec<PathBuf>,
    /// The file to write; with --objects, a folder, unless its name ends in .o
    #[arg(short, long, value_name = "OUT")]
    pub(super) output: PathBuf,
    /// Write a shared library
    #[arg(long, conflicts_with = "objects")]
    pub(super) shared: bool,
    /// Write objects, and do not link them
    #[arg(short = 'c', long)]
    pub(super) objects: bool,
    /// Keep this symbol visible; a shared library or objects then keep no others
    #[arg(long = "export", value_name = "NAME")]
    pub(super) exports: Vec<OsString>,
    /// Export every symbol from an executable, for libraries that it opens
    #[arg(long, conflicts_with_all = ["exports", "objects"])]
    pub(super) export_all: bool,
    /// Share the code among this many objects; all cores compile however few there are
    #[arg(long, value_name = "N", default_value = "1")]
    pub(super) partitions: NonZeroUsize,
    #[command(flatten)]
    pub(super) target: Target,
    /// The instructions that the code may use
    #[arg(long, value_enum, default_value = "baseline")]
    pub(super) cpu: Processor,
    /// Compile each function as it is, as if it were optnone
    #[arg(long, alias = "no-optimize")]
    pub(super) no_optimise: bool,
    /// Write no DWARF, even for modules that have debug metadata
    #[arg(long)]
    pub(super) no_debug_info: bool,
    /// Put intermediate files in this folder [default: a new temporary one]
    #[arg(long, value_name = "DIR")]
    pub(super) work_dir: Option<PathBuf>,
    /// Keep the intermediate files, with each stage of each partition
    #[arg(long)]
    pub(super) keep: bool,
    /// Link through this compiler driver [default: cc, or for another target its gcc or clang]
    #[arg(long, value_name = "PROGRAM", conflicts_with = "objects")]
    pub(super) cc: Option<PathBuf>,
    /// Give this argument to the driver, as in --link-arg=-fuse-ld=lld
    #[arg(long = "link-arg", value_name = "ARG", allow_hyphen_values = true, conflicts_with = "objects")]
    pub(super) link_arguments: Vec<OsString>,
    #[command(flatten)]
    pub(super) libraries: Libraries,
    #[command(flatten)]
    pub(super) cache: Cache,
    #[command(flatten)]
    pub(super) reports: Reports,
    #[command(flatten)]
    pub(super) building: Building,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Processor {
    /// Any aarch64, or any x86-64 with SSSE3
    Baseline,
    /// With SSE4.2 and popcnt
    #[value(name = "x86-64-v2")]
    V2,
    /// With AVX2, BMI2 and FMA too
    #[value(name = "x86-64-v3")]
    V3,
    /// All that this machine has
    #[value(alias = "native")]
    Host,
}

impl Processor {
    pub(super) fn require_suits(self, target: &Triple) -> Result<()> {
        let architecture = match self {
            Self::Baseline => return Ok(()),
            Self::V2 | Self::V3 => "x86_64".to_owned(),
            Self::Host => Triple::host().architecture.to_string(),
        };
        if target.architecture.to_string() != architecture {
            return Err(mistake(format_args!("that `--cpu` is for {architecture}, not for {}", target.architecture)));
        }
        Ok(())
    }
}

impl From<Processor> for Cpu {
    fn from(processor: Processor) -> Self {
        match processor {
            Processor::Baseline => Self::Baseline,
            Processor::V2 => Self::X86_64V2,
            Processor::V3 => Self::X86_64V3,
            Processor::Host => Self::Host,
        }
    }
}
