//! Starts the command and the compilers, for the architecture that the tests were built for.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

pub(crate) const ARCHITECTURE: &str = std::env::consts::ARCH;

/// A command for a program of this architecture, which may need an emulator.
pub(crate) fn program(path: impl AsRef<Path>) -> Command {
    let runner = std::env::var(format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_RUNNER", ARCHITECTURE.to_uppercase()));
    let mut words = runner.iter().flat_map(|runner| runner.split_whitespace()).map(Path::new).chain([path.as_ref()]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

pub(crate) fn hotlink() -> Command {
    program(env!("CARGO_BIN_EXE_hotlink"))
}

/// clang 22 for a C or C++ source.
pub(crate) fn clang(source: &Path) -> Command {
    let mut command =
        Command::new(if source.extension().is_some_and(|it| it == "cpp") { "clang++-22" } else { "clang-22" });
    command.arg(format!("--target={ARCHITECTURE}-linux-gnu")).args(["-fPIC", "-w"]);
    command
}

/// Runs a tool that must succeed.
#[track_caller]
pub(crate) fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, text(&output.stderr));
    output
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Runs a command to its end with `input`, which must fit in a pipe, as its stdin.
pub(crate) fn feed(command: &mut Command, input: &[u8]) -> Output {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.wait_with_output().unwrap()
}

/// A temporary folder to run the command in.
pub(crate) struct Folder(tempfile::TempDir);

impl Folder {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        folder
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn hotlink(&self, words: &str) -> Command {
        let mut command = hotlink();
        command.current_dir(self.path()).args(words.split_whitespace());
        command
    }
}
