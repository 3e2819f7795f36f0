//! Starts Hotlink, LLVM's tools and what they build.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Outcome;
use super::files::Files;
use super::ways::{Input, Way};
use crate::Architecture;

pub(super) const OPT: &str = "opt-22";
/// How much of a tool's messages is shown.
const SHOWN_CHARACTERS: usize = 300;

/// What is tested, and how its programs are started.
pub struct Tools {
    /// The words that start the `hotlink` command.
    pub hotlink: Vec<String>,
    /// The words that go in front of an executable that has been built, such as an emulator's.
    pub runner: Vec<String>,
    /// What the programs are for.
    pub architecture: Architecture,
    /// How long any one process may take.
    pub seconds: u32,
}

impl Tools {
    /// The names of Hotlink's passes.
    pub fn passes(&self) -> Result<Vec<String>, String> {
        let help = output("hotlink emit", self.limited(&self.hotlink).args(["emit", "--help"]))?;
        let list =
            help.split_once("--pass <").and_then(|(_, rest)| rest.split_once("[possible values: ")?.1.split_once(']'));
        Ok(list.ok_or("`hotlink emit --help` lists no passes")?.0.split(',').map(|name| name.trim().into()).collect())
    }

    pub(super) fn run(&self, files: &Files, way: &Way) -> Outcome {
        let prepared = |input| -> Result<Vec<_>, _> {
            files.modules.iter().map(|module| self.prepare(files, module, input)).collect()
        };
        let printed = match way {
            Way::Llvm => self.run_natively(files, std::slice::from_ref(&files.joined)),
            Way::LlvmOptimised => self.run_natively(files, &prepared(Input::Optimised)?),
            Way::Hotlink(setting) => self.run_hotlink(files, setting.words, &prepared(setting.input)?),
            Way::Built => self.build_and_run(files, &[]),
            Way::BuiltFast => self.build_and_run(files, &["--no-optimise"]),
            Way::Passes(names) => {
                let flags = names.iter().map(|name| format!("--pass={name}"));
                self.run_hotlink(files, "run --tier=fast", &[self.emit(files, &files.joined, flags)?])
            }
        };
        printed.map(|printed| printed.trim_end().into())
    }

    fn prepare(&self, files: &Files, module: &Path, input: Input) -> Result<PathBuf, String> {
        let (tool, flags): (_, &[_]) = match input {
            Input::Text => return Ok(module.into()),
            Input::Stored => return self.emit(files, module, ["--as=simplified".into()]),
            Input::Bitcode => ("llvm-as-22", &[]),
            Input::Optimised => (OPT, &["-O2"]),
        };
        let bitcode = beside(files, module, "bc");
        output(tool, self.limited(&[tool]).args(flags).arg("-o").args([&bitcode, module])).map(|_| bitcode)
    }

    fn emit(&self, files: &Files, module: &Path, flags: impl IntoIterator<Item = String>) -> Result<PathBuf, String> {
        let (mut command, emitted) = (self.limited(&self.hotlink), beside(files, module, "emitted.ll"));
        output("hotlink emit", command.arg("emit").args(flags).arg("-o").args([&emitted, module])).map(|_| emitted)
    }

    fn run_hotlink(&self, files: &Files, words: &str, modules: &[PathBuf]) -> Outcome {
        let mut command = self.limited(&self.hotlink);
        command.args(words.split(' ')).arg("--no-native-code").arg(files.path("driver.ll")).args(modules);
        output(&format!("hotlink {words}"), &mut command)
    }

    fn build_and_run(&self, files: &Files, flags: &[&str]) -> Outcome {
        let (mut command, executable) = (self.limited(&self.hotlink), files.path("built"));
        command.args(["build", "--no-native-code", "--partitions=2", "--cc=clang-22", "--link-arg=-fuse-ld=lld"]);
        let target = format!("--target={}-linux-gnu", self.architecture);
        command.args(flags).arg(format!("--link-arg={target}")).arg(target);
        output("hotlink build", command.arg("-o").args([&executable, &files.path("driver.ll")]).args(&files.modules))?;
        output("Hotlink's build", self.limited(&self.runner).arg(executable))
    }

    fn run_natively(&self, files: &Files, modules: &[PathBuf]) -> Outcome {
        let (mut clang, executable) = (self.limited(&["clang++-22"]), files.path("native"));
        // GlobalISel, which aarch64 uses by default, crashes on some vectors.
        clang.args(["-w", "-fPIC", "-fno-global-isel", "-fno-crash-diagnostics", "-fuse-ld=lld", "-latomic"]);
        if self.architecture == Architecture::Aarch64 {
            // Its FastISel extends a `signext` parameter to only 32 bits.
            clang.args(["-mllvm", "-fast-isel=false"]);
        }
        clang.arg(format!("--target={}-linux-gnu", self.architecture));
        output("clang", clang.arg("-o").args([&executable, &files.path("driver.ll")]).args(modules))?;
        output("LLVM's build", self.limited(&self.runner).arg(executable))
    }

    fn limited(&self, words: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new("timeout");
        command.args(["--foreground", "--signal=KILL"]).arg(self.seconds.to_string()).args(words);
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1").stdin(Stdio::null());
        command
    }
}

/// A temporary file for what is made of `module`.
fn beside(files: &Files, module: &Path, extension: &str) -> PathBuf {
    files.path(&module.file_name().unwrap_or_default().to_string_lossy()).with_extension(extension)
}

/// What a command prints. It must succeed in silence, since Hotlink says when it has had to compile something again.
fn output(name: &str, command: &mut Command) -> Outcome {
    let output = command.output().map_err(|error| format!("{name}: {error}"))?;
    if output.status.success() && output.stderr.is_empty() {
        return Ok(String::from_utf8_lossy(&output.stdout).into());
    }
    let messages: String = String::from_utf8_lossy(&output.stderr).chars().take(SHOWN_CHARACTERS).collect();
    Err(format!("{name}: {}: {}", output.status, messages.trim_end().replace('\n', " | ")))
}
