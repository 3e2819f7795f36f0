//! Runs LLVM's tools and the programs that they make.

use std::path::{Path, PathBuf};
use std::process::Command;

/// What a program did, as far as two builds of it must agree.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Outcome {
    pub(crate) status: i32,
    pub(crate) printed: String,
}

/// Runs a program, which must exit and write nothing to stderr.
pub(crate) fn run(command: &mut Command) -> Result<Outcome, String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    match output.status.code() {
        Some(status) if output.stderr.is_empty() => {
            Ok(Outcome { status, printed: String::from_utf8_lossy(&output.stdout).into() })
        }
        _ => Err(format!("{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr))),
    }
}

/// The files under `folder`, at any depth, that have one of the `extensions`.
pub(crate) fn files_under(folder: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in folder.read_dir().expect("the folder of inputs exists") {
        let path = entry.expect("the folder can be listed").path();
        if path.is_dir() {
            files.extend(files_under(&path, extensions));
        } else if extensions.iter().any(|&extension| path.extension() == Some(extension.as_ref())) {
            files.push(path);
        }
    }
    files.sort();
    files
}

/// Checks every file, and fails at the end with all that was wrong.
pub(crate) fn check_each(files: &[PathBuf], check: impl Fn(&Path) -> Result<(), String>) {
    assert!(!files.is_empty(), "there is nothing to check");
    let fault = |path: &PathBuf| check(path).err().map(|fault| format!("{}: {fault}", path.display()));
    let faults: Vec<String> = files.iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{} of {} files failed\n\n{}", faults.len(), files.len(), faults.join("\n\n"));
}
