//! Starts the command and the compilers, for the architecture that the tests were built for.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};

pub(crate) const ARCHITECTURE: &str = std::env::consts::ARCH;

/// The emulator that programs of this architecture need, if any, with its arguments.
pub(crate) fn runner() -> Vec<String> {
    let runner = std::env::var(format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_RUNNER", ARCHITECTURE.to_uppercase()));
    runner.iter().flat_map(|runner| runner.split_whitespace()).map(Into::into).collect()
}

/// A command for a program of this architecture.
pub(crate) fn program(path: impl AsRef<Path>) -> Command {
    let runner = runner();
    let mut words = runner.iter().map(Path::new).chain([path.as_ref()]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

pub(crate) fn hotlink() -> Command {
    let mut command = program(env!("CARGO_BIN_EXE_hotlink"));
    command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    command
}

/// The driver that links for this architecture. Under an emulator, `cc` is that of another.
pub(crate) fn linker() -> String {
    std::env::var(format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_LINKER", ARCHITECTURE.to_uppercase()))
        .unwrap_or("cc".into())
}

/// `hotlink build`, for a result that is linked.
pub(crate) fn build() -> Command {
    let mut command = hotlink();
    command.arg("build").args((linker() != "cc").then(|| format!("--cc={}", linker())));
    command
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

/// What a command that must succeed prints.
#[track_caller]
pub(crate) fn printed(command: &mut Command) -> String {
    text(&succeed(command).stdout)
}

/// Runs the command on bad input. Its last line must have all of `parts`.
#[track_caller]
pub(crate) fn expect_failure(command: &mut Command, parts: &[&str]) -> String {
    let output = command.output().unwrap();
    let messages = text(&output.stderr);
    let last = messages.lines().last().unwrap_or_default();
    assert_eq!((output.status.code(), text(&output.stdout)), (Some(1), String::new()), "{command:?}: {messages}");
    assert!(last.starts_with("hotlink: ") && parts.iter().all(|part| last.contains(part)), "{command:?}: {messages}");
    messages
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
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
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
