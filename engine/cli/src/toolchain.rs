//! Finds the installed compiler, and runs tools. Arguments reach a tool as they are, never through a shell.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use hotlink::{Error, ErrorKind, Result, Triple};

/// `clang`, or else the newest `clang-N` on `PATH`.
pub(crate) fn find_clang() -> Result<PathBuf> {
    let cause = "there is no `clang` or `clang-N` on PATH; install clang 14 or newer";
    find("clang").or_else(newest_clang).ok_or_else(|| Error::new(ErrorKind::Io, cause))
}

/// The program that a shell would start for `name`.
pub(crate) fn find(name: impl AsRef<Path>) -> Option<PathBuf> {
    search_path().into_iter().map(|folder| folder.join(&name)).find(|path| is_program(path))
}

fn newest_clang() -> Option<PathBuf> {
    let files = search_path().into_iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let version = |name: &OsStr| name.to_str()?.strip_prefix("clang-")?.parse::<u32>().ok();
    let versions = files.filter_map(|file| Some((version(&file.file_name())?, file.path())));
    // Of two with one version, the first on PATH wins.
    versions.filter(|(_, path)| is_program(path)).min_by_key(|(version, _)| !version).map(|(_, path)| path)
}

fn search_path() -> Vec<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    std::env::split_paths(&folders).filter_map(|folder| std::path::absolute(Path::new(".").join(folder)).ok()).collect()
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// What makes clang compile for `target`.
pub(crate) fn target_flag(target: &Triple) -> String {
    format!("--target={}-linux-gnu", target.architecture)
}

/// A path that no tool takes for an option or a response file.
pub(crate) fn operand(path: &Path) -> PathBuf {
    let is_special = matches!(path.as_os_str().as_encoded_bytes(), [b'-' | b'@', ..]);
    if is_special { Path::new(".").join(path) } else { path.to_owned() }
}

/// Runs a tool to its end, whatever its status. It gets no stdin, which belongs to the program.
pub(crate) fn run(command: &mut Command) -> Result<Output> {
    command.stdin(Stdio::null()).output().map_err(|error| {
        Error::new(ErrorKind::Io, format_args!("cannot start `{}`: {error}", command.get_program().display()))
    })
}
