//! Builds and runs a program in many ways, and compares what each prints with what LLVM's build does.
//!
//! LLVM has faults of its own with such programs. A case that it cannot build is compared among the other ways. And
//! a result is not a difference if LLVM gives it too once it has optimised the case.

mod files;
mod tools;
mod ways;

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use self::files::Files;
pub use self::tools::Tools;
pub use self::ways::Way;
use crate::Program;

/// What a run printed, or how it failed.
type Outcome = Result<String, String>;

/// What a case did in one way, and should not have.
pub struct Finding {
    /// The case.
    pub seed: u64,
    /// How it was built and run.
    pub way: Way,
    /// Whether LLVM is at fault: it failed, or its builds disagree. Otherwise this is a difference.
    pub blames_llvm: bool,
    description: String,
    /// The seed alone, or all of its program if it takes those.
    seeds: Range<u64>,
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.blames_llvm { "LLVM is unsure" } else { "DIFFERENCE" };
        write!(f, "seed {}, {}: {verdict}: {}", self.seed, self.way, self.description)
    }
}

impl Tools {
    /// Compares the `ways` with `reference`, on one program of all the seeds.
    pub fn check(&self, seeds: Range<u64>, reference: &Way, ways: &[Way]) -> io::Result<Vec<Finding>> {
        let (files, mut findings) = (self.files(seeds.clone())?, Vec::new());
        let mut expected = self.outcomes(&files, seeds.clone(), reference)?;
        for (&seed, outcome) in expected.iter_mut().filter(|(_, outcome)| outcome.is_err()) {
            let (way, description) = (reference.clone(), shown(outcome).into());
            findings.push(Finding { seed, blames_llvm: way.is_llvm(), way, description, seeds: seed..seed + 1 });
            *outcome = self.run(&self.files(seed..seed + 1)?, ways.first().unwrap_or(reference));
        }
        for way in ways {
            for (seed, actual) in self.outcomes(&files, seeds.clone(), way)? {
                if actual.is_err() || actual != expected[&seed] {
                    findings.push(self.judge(seed, &seeds, way, [&expected[&seed], &actual], reference.is_llvm())?);
                }
            }
        }
        Ok(findings)
    }

    /// Fails if not even a program without cases runs in this way, as when a tool is missing.
    pub fn try_out(&self, way: &Way) -> io::Result<()> {
        self.run(&self.files(0..0)?, way).map(drop).map_err(io::Error::other)
    }

    fn files(&self, seeds: Range<u64>) -> io::Result<Files> {
        Files::of(&Program::new(seeds, self.architecture))
    }

    /// The line of each seed. A program that fails is halved until the seeds at fault are alone.
    fn outcomes(&self, files: &Files, seeds: Range<u64>, way: &Way) -> io::Result<BTreeMap<u64, Outcome>> {
        let count = seeds.end - seeds.start;
        let failure = match self.run(files, way) {
            Ok(printed) if printed.lines().count() as u64 == count => {
                return Ok(seeds.zip(printed.lines().map(|line| Ok(line.into()))).collect());
            }
            Ok(printed) => format!("it printed {printed:?}"),
            Err(failure) => failure,
        };
        let (middle, mut outcomes) = (seeds.start + count / 2, BTreeMap::new());
        for half in [seeds.start..middle, middle..seeds.end].into_iter().filter(|_| count > 1) {
            outcomes.extend(self.outcomes(&self.files(half.clone())?, half, way)?);
        }
        if outcomes.values().all(Result::is_ok) {
            outcomes.insert(seeds.start, Err(failure));
        }
        Ok(outcomes)
    }

    fn judge(
        &self,
        seed: u64,
        all: &Range<u64>,
        way: &Way,
        outcomes: [&Outcome; 2],
        has_llvm: bool,
    ) -> io::Result<Finding> {
        let ([expected, actual], alone) = (outcomes, self.files(seed..seed + 1)?);
        // What `opt` makes of a case also depends on the cases beside it.
        let llvm_prints = |files: &Files, line: &str| {
            self.run(files, &Way::LlvmOptimised).is_ok_and(|printed| printed.lines().any(|it| it == line))
        };
        let blames_llvm = match actual {
            Ok(line) => has_llvm && (llvm_prints(&alone, line) || llvm_prints(&self.files(all.clone())?, line)),
            Err(failure) => failure.starts_with(tools::OPT),
        };
        let shows_alone = blames_llvm || self.run(&alone, way).ok() == actual.clone().ok();
        let description = match actual {
            Ok(actual) => format!("expected {}, found {actual}", shown(expected)),
            Err(failure) => failure.clone(),
        };
        let seeds = if shows_alone { seed..seed + 1 } else { all.clone() };
        Ok(Finding { seed, way: way.clone(), blames_llvm, description, seeds })
    }

    /// Writes the modules of a finding into a folder of its own under `root`, and gives that.
    pub fn keep(&self, finding: &Finding, root: &Path) -> io::Result<PathBuf> {
        let folder = root.join(finding.seed.to_string());
        files::write_program(&Program::new(finding.seeds.clone(), self.architecture), &folder)?;
        Ok(folder)
    }

    /// Whether a module that is linked with the driver goes wrong in this way. Reducing a module easily makes its
    /// behaviour undefined, so both of LLVM's builds have to agree on it.
    pub fn shows_difference(&self, module: &Path, way: &Way) -> io::Result<bool> {
        let files = Files::of_module(module)?;
        let (actual, expected) = (self.run(&files, way), self.run(&files, &Way::Llvm));
        Ok(expected.is_ok() && actual != expected && self.run(&files, &Way::LlvmOptimised) == expected)
    }
}

fn shown(outcome: &Outcome) -> &str {
    outcome.as_ref().unwrap_or_else(|failure| failure)
}
