//! Builds the library, and starts the C compiler and its programs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub(crate) fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn cargo_setting(name: &str) -> Option<String> {
    std::env::var(format!("CARGO_TARGET_{}_UNKNOWN_LINUX_GNU_{name}", std::env::consts::ARCH.to_uppercase())).ok()
}

/// The folder with `libhotlink.so` and `libhotlink.a`. Cargo builds neither for a test by itself.
pub(crate) static LIBRARIES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned();
    let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    let mut cargo = Command::new(env!("CARGO"));
    // This selection has the features of `cargo test --workspace`. Another would build the whole engine again.
    cargo.args(["build", "--offline", "--workspace", "--lib", "--test=capi"]);
    cargo.args(["--profile", &name(&folder).replace("debug", "dev")]);
    let mut target_folder = folder.parent().unwrap();
    if name(target_folder).ends_with("-linux-gnu") {
        cargo.args(["--target", &name(target_folder)]);
        target_folder = target_folder.parent().unwrap();
    }
    succeed(cargo.arg("--target-dir").arg(target_folder));
    folder
});

pub(crate) fn c_compiler() -> Command {
    let mut command = Command::new(cargo_setting("LINKER").unwrap_or("cc".into()));
    command.args(["-std=c11", "-Wall", "-Wextra", "-Werror", "-I"]).arg(in_repository("include"));
    command
}

/// A command for a program of this architecture, which may need an emulator.
pub(crate) fn program(path: &Path) -> Command {
    let mut command = Command::new("env");
    command.args(cargo_setting("RUNNER").unwrap_or_default().split_whitespace()).arg(path);
    command
}

/// Gives its stdout.
#[track_caller]
pub(crate) fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
