//! The command line.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use clap::{Args, Parser, Subcommand, ValueEnum};
use hotlink::{CacheFolder, Form, Limit, Options, Thresholds, Tier, Triple};

use crate::native_code;

/// Runs LLVM bitcode and text, compiling each function when it is first called.
#[derive(Parser)]
#[command(name = "hotlink", version)]
pub(crate) struct CommandLine {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Link modules in memory and run their `main`
    Run(Run),
    /// Run a program, and reload it whenever one of its files is saved
    Watch(Watch),
    /// Optimise modules together into an executable, a shared library or objects that need no part of Hotlink
    Build(crate::build::Build),
    /// Read, verify, link and compile every body, and run nothing
    Check(Check),
    /// Print a function or a module at one stage of compilation
    Emit(Emit),
    /// Define, call, inspect and replace functions at a prompt, or from piped input
    Repl(Repl),
    /// Print the script that completes this command's arguments in a shell
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages, one for each command
    Manual {
        /// The folder to write them to, such as ~/.local/share/man/man1
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

#[derive(Args)]
pub(crate) struct Run {
    /// Bitcode, LLVM text, CLIF text, ELF objects, and archives of them; C and C++ sources;
    /// compile_commands.json; Cargo.toml
    #[arg(required = true, value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,
    /// Compile every function before `main` starts
    #[arg(long)]
    pub(crate) eager: bool,
    #[command(flatten)]
    pub(crate) building: Building,
    #[command(flatten)]
    pub(crate) libraries: Libraries,
    #[command(flatten)]
    pub(crate) tiers: Tiers,
    #[command(flatten)]
    pub(crate) cache: Cache,
    #[command(flatten)]
    pub(crate) tools: Tools,
    #[command(flatten)]
    pub(crate) reports: Reports,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARG")]
    pub(crate) arguments: Vec<OsString>,
}

#[derive(Args)]
pub(crate) struct Watch {
    /// Restart the program when a reload is refused, instead of offering to
    #[arg(long)]
    pub(crate) restart: bool,
    #[command(flatten)]
    pub(crate) run: Run,
}

#[derive(Args)]
pub(crate) struct Repl {
    /// Any files that `run` takes, to add first
    #[arg(value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) building: Building,
    #[command(flatten)]
    pub(crate) libraries: Libraries,
    #[command(flatten)]
    pub(crate) tiers: Tiers,
    #[command(flatten)]
    pub(crate) cache: Cache,
    #[command(flatten)]
    pub(crate) reports: Reports,
    #[command(flatten)]
    pub(crate) history: History,
}

#[derive(Args)]
pub(crate) struct History {
    /// Keep what is typed at a terminal in this file [default: ~/.local/state/hotlink/history]
    #[arg(long, value_name = "FILE")]
    pub(crate) history: Option<PathBuf>,
    /// Keep it only until the end
    #[arg(long, conflicts_with = "history")]
    pub(crate) no_history: bool,
}

#[derive(Args)]
pub(crate) struct Check {
    /// Any files that `run` takes
    #[arg(required = true, value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) building: Building,
    #[command(flatten)]
    pub(crate) target: Target,
    #[command(flatten)]
    pub(crate) reports: Reports,
}

#[derive(Args)]
pub(crate) struct Emit {
    /// Any files that `run` takes
    #[arg(required = true, value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,
    /// Print only this function, by its linker name or its demangled one
    #[arg(short, long, value_name = "NAME")]
    pub(crate) function: Option<String>,
    /// The stage to print
    #[arg(long = "as", value_enum, default_value = "read", value_name = "STAGE")]
    pub(crate) stage: Stage,
    /// Print the result of this pass alone, which may be a lowering or an optimisation; repeat it for several
    #[arg(long = "pass", value_name = "NAME", conflicts_with = "stage", value_parser = PossibleValuesParser::new(Form::pass_names()))]
    pub(crate) passes: Vec<String>,
    /// Write to this file instead of stdout
    #[arg(short, long, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) building: Building,
    #[command(flatten)]
    pub(crate) target: Target,
    #[command(flatten)]
    pub(crate) reports: Reports,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Stage {
    /// LLVM text, as it was read
    #[value(alias = "ir")]
    Read,
    /// LLVM text in the simplified subset
    Simplified,
    /// Cranelift's IR
    Clif,
    /// The instructions that Cranelift chose
    #[value(alias = "assembly")]
    Asm,
}

#[derive(Args, Clone)]
pub(crate) struct Building {
    /// Further flags for clang, split at spaces outside quotes; with a level such as -O2, LLVM optimises first
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true, value_parser = parse_words)]
    pub(crate) cflags: Vec<Words>,
    /// Compile this many sources at once [default: as many as there are cores]
    #[arg(short, long, value_name = "N")]
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Refuse assembly and other code that Hotlink cannot compile, rather than have clang compile it
    #[arg(long)]
    no_native_code: bool,
    /// Change a bound on input, such as `vector-lanes=65535`; an error names the one that was passed
    #[arg(long = "limit", value_name = "NAME=N", value_parser = parse_limit)]
    limits: Vec<(Limit, u64)>,
    #[command(flatten)]
    pub(crate) choice: Choice,
}

impl Building {
    /// `cache` is the folder of `--cache`.
    pub(crate) fn apply(&self, options: Options, cache: Option<&Path>) -> Options {
        let options = self.limits.iter().fold(options, |options, &(limit, value)| options.limit(limit, value));
        if self.no_native_code { options } else { options.native_code(native_code::hook(cache)) }
    }
}

fn parse_limit(text: &str) -> Result<(Limit, u64), String> {
    let (name, value) = text.split_once('=').unwrap_or((text, ""));
    let names = || Limit::ALL.iter().map(|limit| limit.name()).collect::<Vec<_>>().join(", ");
    let limit = Limit::ALL.iter().find(|limit| limit.name() == name);
    Ok((*limit.ok_or_else(|| format!("the limits are {}", names()))?, parse_size(value)?))
}

#[derive(Args, Clone)]
pub(crate) struct Choice {
    /// The program to take from a Cargo.toml, or from a compile_commands.json by its target or the source of its `main`
    #[arg(long, value_name = "NAME", help_heading = "Projects")]
    pub(crate) bin: Option<String>,
    /// Also link this target or source of a compile_commands.json, whether or not the program refers to it
    #[arg(long, value_name = "NAME", help_heading = "Projects")]
    pub(crate) with: Vec<String>,
    /// Send references to NAME to __wrap_NAME, and those to __real_NAME to NAME, as the linker's option does
    #[arg(long, value_name = "NAME", help_heading = "Projects")]
    pub(crate) wrap: Vec<String>,
    #[command(flatten)]
    pub(crate) cargo: CargoChoice,
}

#[derive(Args, Clone)]
pub(crate) struct CargoChoice {
    /// Take this example of a Cargo package
    #[arg(long, value_name = "NAME", conflicts_with = "bin", help_heading = "Projects")]
    pub(crate) example: Option<String>,
    /// Take this integration test of a Cargo package
    #[arg(long, value_name = "NAME", conflicts_with_all = ["bin", "example"], help_heading = "Projects")]
    pub(crate) test: Option<String>,
    /// Take the unit tests of a Cargo package's library, or of the program that --bin or --example names
    #[arg(long, conflicts_with = "test", help_heading = "Projects")]
    pub(crate) unit_tests: bool,
    /// Take the program from this package of a Cargo workspace
    #[arg(short, long, value_name = "NAME", help_heading = "Projects")]
    pub(crate) package: Option<String>,
    /// Turn on these Cargo features
    #[arg(short = 'F', long, value_name = "LIST", help_heading = "Projects")]
    pub(crate) features: Vec<String>,
    /// Turn on all Cargo features
    #[arg(long, help_heading = "Projects")]
    pub(crate) all_features: bool,
    /// Turn off Cargo's `default` feature
    #[arg(long, help_heading = "Projects")]
    pub(crate) no_default_features: bool,
    /// Use Cargo's `release` profile
    #[arg(long, conflicts_with = "profile", help_heading = "Projects")]
    pub(crate) release: bool,
    /// Use this Cargo profile
    #[arg(long, value_name = "NAME", help_heading = "Projects")]
    pub(crate) profile: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Words(pub(crate) Vec<String>);

fn parse_words(text: &str) -> Result<Words, &'static str> {
    shlex::split(text).map(Words).ok_or("a quote is not closed")
}

#[derive(Args, Clone, Default)]
pub(crate) struct Libraries {
    /// Link with libNAME.so, or with the archive libNAME.a; `:FILE` names the file itself
    #[arg(short = 'l', value_name = "NAME")]
    pub(crate) names: Vec<OsString>,
    /// Look for those libraries in this folder before the system's
    #[arg(short = 'L', value_name = "DIR")]
    pub(crate) folders: Vec<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Tiers {
    /// The tier that functions start in, unless they are optnone
    #[arg(long, value_enum, default_value = "counting")]
    tier: TierName,
    /// Optimise a function after this many calls
    #[arg(long, value_name = "N", default_value_t = Thresholds::default().calls)]
    hot_calls: u32,
    /// Optimise a loop, while it runs, after this many turns
    #[arg(long, value_name = "N", default_value_t = Thresholds::default().loop_turns)]
    hot_loops: u32,
    /// Threads that compile in the background; 0 for none [default: one fewer than there are cores]
    #[arg(long, value_name = "N")]
    workers: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum TierName {
    /// Compiled cheaply, and never again
    Fast,
    /// Compiled cheaply, and optimised when hot
    Counting,
    /// Optimised at once
    #[value(aliases = ["optimized", "top"])]
    Optimised,
}

impl Tiers {
    pub(crate) fn apply(&self, options: Options) -> Options {
        let thresholds = Thresholds { calls: self.hot_calls, loop_turns: self.hot_loops };
        let options = options.thresholds(thresholds).tier(match self.tier {
            TierName::Fast => Tier::Fast,
            TierName::Counting => Tier::Counting,
            TierName::Optimised => Tier::Optimised,
        });
        self.workers.into_iter().fold(options, Options::worker_threads)
    }
}

#[derive(Args)]
pub(crate) struct Cache {
    /// Keep compiled code in this folder, and compile only what it does not have
    #[arg(long = "cache", value_name = "DIR")]
    pub(crate) folder: Option<PathBuf>,
    /// The most that the folder may hold, in bytes or with K, M or G
    #[arg(long, value_name = "SIZE", requires = "folder", value_parser = parse_size, default_value = "1G")]
    cache_limit: u64,
}

impl Cache {
    pub(crate) fn apply(&self, options: Options) -> Options {
        self.folder.iter().map(|path| CacheFolder::new(path, self.cache_limit)).fold(options, Options::cache_store)
    }
}

#[derive(Args)]
pub(crate) struct Tools {
    /// Let gdb or lldb attach later; one that starts the command needs no flag
    #[arg(long)]
    debugger: bool,
    /// Name functions in /tmp/perf-PID.map, for `perf report`
    #[arg(long)]
    perf_map: bool,
    /// Write code and lines to DIR/jit-PID.dump, for `perf inject --jit` [default: .]
    #[arg(long, value_name = "DIR", num_args = 0..=1, require_equals = true, default_missing_value = ".")]
    jitdump: Option<PathBuf>,
}

impl Tools {
    pub(crate) fn apply(&self, options: Options) -> Options {
        let options = options.debugger(self.debugger || hotlink::is_debugger_listening()).perf_map(self.perf_map);
        self.jitdump.iter().fold(options, Options::jitdump)
    }
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    let scaled = |(unit, shift)| Some((text.strip_suffix(unit)?, shift));
    let (digits, shift) = [('K', 10), ('M', 20), ('G', 30)].into_iter().find_map(scaled).unwrap_or((text, 0));
    digits.parse::<u64>().ok().and_then(|count| count.checked_mul(1 << shift)).ok_or("expected a size such as 500M")
}

#[derive(Args)]
pub(crate) struct Target {
    /// Compile for x86-64 or aarch64 Linux [default: what the first file was built for]
    #[arg(long = "target", value_name = "TRIPLE", value_parser = parse_triple)]
    pub(crate) triple: Option<Triple>,
}

fn parse_triple(text: &str) -> Result<Triple, String> {
    text.parse::<Triple>().map_err(|error| error.to_string())
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Reports {
    /// At the end, print the time of each pass to stderr
    #[arg(long)]
    pub(crate) time_passes: bool,
    /// At the end, print counts, sizes and each function's tier to stderr
    #[arg(long)]
    pub(crate) stats: bool,
}
