//! The command for long runs, and for reducing what they find.

use std::fs::{self, Permissions};
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use clap::Parser;
use fastrand::Rng;
use hotlink_generator::check::{Finding, Tools, Way};
use hotlink_generator::{Architecture, Program};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Runs random programs in each of Hotlink's tiers and after its passes, and compares them with LLVM's build
#[derive(Parser)]
struct Arguments {
    /// The command to test, split at spaces outside quotes; it may start with an emulator
    #[arg(long, value_name = "WORDS", default_value = "target/release/hotlink")]
    hotlink: String,
    /// One seed, a range such as 100..200, or all from one on, such as `100..`
    #[arg(long, value_parser = parse_seeds, default_value = "0..")]
    seeds: Range<u64>,
    /// Start nothing more after this long
    #[arg(long, default_value_t = f64::INFINITY, hide_default_value = true)]
    minutes: f64,
    /// Try only this way; repeat it for several [default: every tier, and passes in turn]
    #[arg(long = "way", value_name = "WAY")]
    ways: Vec<Way>,
    /// The way that gives the expected results; `fast` saves most of the time
    #[arg(long, value_name = "WAY", default_value = "llvm")]
    reference: Way,
    /// How many passes are each tried alone on one program
    #[arg(long, value_name = "N", default_value_t = 3)]
    passes: usize,
    /// How many seeds make one program
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u64).range(1..))]
    batch: u64,
    /// How many programs are checked at once [default: as many as there are cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<usize>,
    /// Where the files of each difference are kept
    #[arg(long, value_name = "DIR", default_value = "target/differences")]
    keep: PathBuf,
    /// What the programs are for
    #[arg(long, default_value_t = Architecture::HOST)]
    target: Architecture,
    /// What starts executables for that target, such as `qemu-aarch64 -L /usr/aarch64-linux-gnu`
    #[arg(long, value_name = "WORDS", default_value = "", hide_default_value = true)]
    runner: String,
    /// How many seconds one process may take
    #[arg(long, value_name = "N", default_value_t = 120)]
    timeout: u32,
    /// Only print the cases of the seeds, as one module
    #[arg(long, requires = "seeds")]
    print: bool,
    /// Only tell, as llvm-reduce asks, whether this module shows a difference in the first of the ways
    #[arg(long, value_name = "FILE", requires = "ways")]
    judge: Option<PathBuf>,
}

fn parse_seeds(text: &str) -> Result<Range<u64>> {
    Ok(match text.split_once("..") {
        Some((start, "")) => start.parse()?..u64::MAX,
        Some((start, end)) => start.parse()?..end.parse()?,
        None => text.parse().map(|seed: u64| seed..seed.saturating_add(1))?,
    })
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(has_passed) => ExitCode::from(u8::from(!has_passed)),
        Err(error) => {
            eprintln!("hotlink-generator: {error}");
            ExitCode::from(2)
        }
    }
}

fn run(arguments: Arguments) -> Result<bool> {
    if arguments.print {
        if arguments.seeds.end == u64::MAX {
            return Err("--print needs a range that ends".into());
        }
        print!("{}", Program::new(arguments.seeds, arguments.target).joined());
        return Ok(true);
    }
    let split = |words| shlex::split(words).ok_or_else(|| format!("a quote is not closed in `{words}`"));
    let (hotlink, runner) = (split(&arguments.hotlink)?, split(&arguments.runner)?);
    let tools = Tools { hotlink, runner, architecture: arguments.target, seconds: arguments.timeout };
    if let Some(module) = &arguments.judge {
        return Ok(tools.shows_difference(module, &arguments.ways[0])?);
    }
    let (batches, cases, differences, doubts) = Default::default();
    Search { passes: tools.passes()?, tools, arguments, started: Instant::now(), batches, cases, differences, doubts }
        .run()
}

struct Search {
    arguments: Arguments,
    tools: Tools,
    passes: Vec<String>,
    started: Instant,
    batches: AtomicU64,
    cases: AtomicU64,
    differences: AtomicU64,
    doubts: AtomicU64,
}

impl Search {
    fn run(&self) -> Result<bool> {
        self.tools.try_out(&self.arguments.reference)?;
        let jobs = self.arguments.jobs.unwrap_or(std::thread::available_parallelism()?.get());
        std::thread::scope(|scope| {
            let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(|| self.work())).collect();
            workers.into_iter().try_for_each(|worker| worker.join().map_err(|_| "the generator panicked")?)
        })?;
        let [cases, differences, doubts] =
            [&self.cases, &self.differences, &self.doubts].map(|count| count.load(Relaxed));
        let (first, seconds) = (self.arguments.seeds.start, self.started.elapsed().as_secs());
        println!(
            "seeds {first}..{} in {seconds} s: {differences} with a difference, {doubts} that LLVM is unsure of",
            first + cases
        );
        Ok(differences == 0)
    }

    fn work(&self) -> Result<()> {
        let Arguments { seeds, minutes, batch: size, reference, .. } = &self.arguments;
        while self.started.elapsed() < Duration::try_from_secs_f64(minutes * 60.0).unwrap_or(Duration::MAX) {
            let batch = self.batches.fetch_add(1, Relaxed);
            let start = seeds.start.saturating_add(batch * size);
            let own = start..seeds.end.min(start.saturating_add(*size));
            if own.is_empty() {
                break;
            }
            let mut findings = self.tools.check(own.clone(), reference, &self.ways(start / size))?;
            findings.sort_by_key(|finding| (finding.seed, finding.blames_llvm));
            findings.chunk_by(|a, b| a.seed == b.seed).try_for_each(|of_seed| self.report(of_seed))?;
            self.cases.fetch_add(own.end - own.start, Relaxed);
        }
        Ok(())
    }

    /// Each program gets the next few passes alone, and some in a random order.
    fn ways(&self, batch: u64) -> Vec<Way> {
        let Arguments { ways, passes: count, reference, .. } = &self.arguments;
        if !ways.is_empty() {
            return ways.clone();
        }
        let (passes, mut rng) = (&self.passes, Rng::with_seed(batch));
        let alone = passes
            .iter()
            .cycle()
            .skip(batch as usize % passes.len() * count % passes.len())
            .take(passes.len().min(*count));
        let mixed = (0..12).map(|_| passes[rng.usize(..passes.len())].clone()).collect();
        let tiers = Way::tiers().filter(|way| way != reference && (reference.needs_tools() || !way.needs_tools()));
        tiers.chain(alone.map(|name| vec![name.clone()]).chain([mixed]).map(Way::Passes)).collect()
    }

    /// Shows the first finding of a seed in full.
    fn report(&self, findings: &[Finding]) -> Result<()> {
        let [first, others @ ..] = findings else { return Ok(()) };
        let mut lines = first.to_string();
        if first.blames_llvm {
            self.doubts.fetch_add(1, Relaxed);
        } else {
            self.differences.fetch_add(1, Relaxed);
            let ways: Vec<_> =
                others.iter().filter(|other| !other.blames_llvm).map(|other| other.way.to_string()).collect();
            lines.extend((!ways.is_empty()).then(|| format!("\n  also: {}", ways.join(" "))));
            let folder = self.tools.keep(first, &self.arguments.keep)?;
            self.write_reducer(&folder, &first.way)?;
            lines += &format!("\n  kept in {}", folder.display());
        }
        println!("{lines}");
        Ok(())
    }

    /// A script that makes `reduced.ll` of `joined.ll`.
    fn write_reducer(&self, folder: &Path, way: &Way) -> Result<()> {
        let Arguments { hotlink, target, runner, .. } = &self.arguments;
        let options = [
            format!("hotlink={hotlink}"),
            format!("way={way}"),
            format!("target={target}"),
            format!("runner={runner}"),
        ];
        let mut words = vec!["llvm-reduce-22".into(), format!("--test={}", std::env::current_exe()?.display())];
        words.extend(
            options.iter().map(String::as_str).chain(["timeout=10", "judge"]).map(|it| format!("--test-arg=--{it}")),
        );
        words.extend([
            format!("--output={}", folder.join("reduced.ll").display()),
            folder.join("joined.ll").display().to_string(),
        ]);
        let here = shlex::try_quote(&std::env::current_dir()?.to_string_lossy())?.into_owned();
        let (script, command) = (folder.join("reduce"), shlex::try_join(words.iter().map(String::as_str))?);
        fs::write(&script, format!("#!/bin/sh\ncd {here} && exec {command} \"$@\"\n"))?;
        Ok(fs::set_permissions(script, Permissions::from_mode(0o755))?)
    }
}
