//! Compiles one C, C++ or assembly source, and remembers which files that read.

use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use hotlink::{Error, ErrorKind, Result};

use super::dependency_file::prerequisites;
use super::stamps::{Moment, Stamp, Survey};
use super::{Module, Settings, missing_headers};
use crate::errors::{io_error, mistake};
use crate::toolchain;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    C,
    Cpp,
    Assembly,
}

impl Language {
    pub(super) fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "c" | "i" => Some(Self::C),
            "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CPP" | "ii" => Some(Self::Cpp),
            "s" | "S" => Some(Self::Assembly),
            _ => None,
        }
    }
}

/// A source, and what its last compile gave.
pub(super) struct Unit {
    pub(super) name: String,
    /// Relative to `folder`, where the compiler runs.
    pub(super) source: PathBuf,
    pub(super) folder: PathBuf,
    pub(super) flags: Vec<OsString>,
    /// Those of them that were written for another compiler, perhaps.
    recorded: Range<usize>,
    /// How many earlier units of its project have the same source.
    pub(super) repeat: u64,
    pub(super) outcome: Option<Result<Module>>,
    pub(super) stamps: Vec<Stamp>,
    /// What the compiler printed.
    pub(super) messages: String,
}

impl Unit {
    /// `recorded` are the flags of the project's own build, if it has one.
    pub(super) fn new(
        name: String,
        source: &Path,
        folder: &Path,
        recorded: Vec<OsString>,
        settings: &Settings,
    ) -> Self {
        let language = Language::of(source).unwrap_or(Language::C);
        let mut flags = vec![toolchain::target_flag(&settings.target).into()];
        let has_level = optimisation_level(&recorded).is_some_and(|level| level != "-O0");
        flags.extend(recorded);
        let recorded = 1..flags.len();
        if language != Language::Assembly {
            flags.extend(["-g", "-emit-llvm"].map(OsString::from));
            // At `-O0` clang marks all functions `noinline`. A level in `--cflags` hands optimisation back to it.
            flags.extend((!has_level).then(|| "-O2".into()));
            if optimisation_level(&settings.cflags).is_none() {
                flags.extend(["-Xclang", "-disable-llvm-passes"].map(OsString::from));
            }
        }
        flags.extend(settings.cflags.iter().filter(|flag| suits(flag, language)).cloned());
        let (source, folder) = (source.to_owned(), folder.to_owned());
        Self {
            name,
            source,
            folder,
            flags,
            recorded,
            repeat: 0,
            outcome: None,
            stamps: Vec::new(),
            messages: String::new(),
        }
    }

    pub(super) fn is_current(&self, survey: &mut Survey) -> bool {
        matches!(self.outcome, Some(Ok(_))) && self.stamps.iter().all(|stamp| survey.is_current(stamp))
    }

    pub(super) fn module(&self) -> Result<Module> {
        let never_compiled = || Err(Error::new(ErrorKind::Internal, "it was not compiled").in_file(&self.name));
        self.outcome.clone().unwrap_or_else(never_compiled)
    }

    pub(super) fn compile(&mut self, clang: &Path) {
        let source = Stamp::before_reading(self.folder.join(&self.source));
        let (start, mut read) = (Moment::now(), Vec::new());
        let outcome = self.run(clang, &mut read);
        let mut read: Vec<_> = read.iter().map(|path| self.folder.join(path)).collect();
        if outcome.is_err() {
            // The compiler may have stopped before it came to them.
            read.extend(self.stamps.drain(..).map(|stamp| stamp.path));
        }
        read.sort();
        read.dedup();
        self.stamps = read.into_iter().map(|path| Stamp::since(start, path)).chain([source]).collect();
        self.outcome = Some(outcome.map(|bytes| Module::new(self.name.clone(), bytes)));
    }

    fn run(&mut self, clang: &Path, read: &mut Vec<PathBuf>) -> Result<Vec<u8>> {
        self.messages.clear();
        self.folder.join(&self.source).metadata().map_err(|error| io_error(error, &self.name))?;
        let rules = tempfile::NamedTempFile::new().map_err(|error| io_error(error, std::env::temp_dir()))?;
        let mut output = toolchain::run(&mut self.command(clang, rules.path(), &[]))?;
        let unknown = self.unknown_flags(&String::from_utf8_lossy(&output.stderr));
        if !unknown.is_empty() {
            output = toolchain::run(&mut self.command(clang, rules.path(), &unknown))?;
        }
        read.extend(prerequisites(&std::fs::read(rules.path()).unwrap_or_default()));
        self.messages = String::from_utf8_lossy(&output.stderr).into_owned();
        if output.status.success() {
            return Ok(output.stdout);
        }
        if self.messages.contains("file not found") {
            let mut lister = Command::new(clang);
            lister
                .current_dir(Path::new(".").join(&self.folder))
                .args(self.flags.iter().filter(|it| !unknown.contains(it)));
            let listed =
                toolchain::run(lister.args(["-MM", "-MG", "-MT", "module"]).arg(toolchain::operand(&self.source)))?;
            read.extend(missing_headers::places(prerequisites(&listed.stdout), &self.flags, &self.folder));
        }
        let compiler = clang.file_name().unwrap_or_default().display();
        let cause = match output.status.code() {
            Some(_) => format!("{compiler} could not compile it; fix the errors above"),
            None => format!("{compiler} ended with {}", output.status),
        };
        Err(mistake(cause).in_file(&self.name))
    }

    fn command(&self, clang: &Path, rules: &Path, omitted: &[OsString]) -> Command {
        let mut command = Command::new(clang);
        command.current_dir(Path::new(".").join(&self.folder));
        command.args(self.flags.iter().filter(|flag| !omitted.contains(flag)));
        command.args(std::io::stderr().is_terminal().then_some("-fcolor-diagnostics"));
        command.args(["-Qunused-arguments", "-c", "-o", "-", "-MD", "-MT", "module", "-MF"]).arg(rules);
        command.arg(toolchain::operand(&self.source));
        command
    }

    /// The recorded flags that clang says it does not have. Those of `--cflags` stay errors.
    fn unknown_flags(&self, messages: &str) -> Vec<OsString> {
        let complaints = messages.lines().filter(|line| line.contains("unknown argument"));
        let named: Vec<_> = complaints.filter_map(|line| line.split('\'').nth(1)).collect();
        self.flags[self.recorded.clone()].iter().filter(|flag| named.iter().any(|name| flag == name)).cloned().collect()
    }
}

fn optimisation_level(flags: &[OsString]) -> Option<&OsString> {
    flags.iter().rfind(|flag| flag.as_encoded_bytes().starts_with(b"-O"))
}

/// One `--cflags` serves C and C++ sources, and clang refuses the other language's standard.
fn suits(flag: &OsStr, language: Language) -> bool {
    let standard = flag.to_str().and_then(|flag| flag.strip_prefix("-std="));
    standard.is_none_or(|standard| standard.contains("++") == (language == Language::Cpp))
}
