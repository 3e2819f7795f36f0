//! Starts the command and the compilers, for the architecture that the tests were built for.

use std::path::Path;
use std::process::{Command, Output};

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
