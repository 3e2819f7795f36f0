//! The command as Cargo starts it, under two other names: around rustc, to ask for bitcode, and as rustc's [linker].

use std::ffi::{OsStr, OsString, c_int};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use hotlink::{Error, Result};

use super::{invocation, linker};
use crate::errors::io_error;

pub(super) const WRAPPER: &str = "hotlink-rustc";
/// The variable that names the user's own wrapper, unless it is empty.
pub(super) const NEXT_WRAPPER: &str = "HOTLINK_RUSTC_WRAPPER";
/// Its ending makes rustc speak to it as to `ld`.
const LINKER: &str = "hotlink-ld";

/// Objects become bitcode that no pass has touched. These come last, so they overrule the profile.
const FLAGS: [&str; 5] =
    ["-Clinker-plugin-lto", "-Cno-prepopulate-passes", "-Cembed-bitcode=yes", "-Clto=off", "-Csplit-debuginfo=off"];
/// For the crates that may be edited. Units that are never merged keep their names, and reloads are checked by types.
const INCREMENTAL_FLAGS: [&str; 2] = ["-Ccodegen-units=16384", "-Cdebuginfo=2"];

/// Gives this command both names in `folder`.
pub(super) fn install(folder: &Path) -> std::io::Result<()> {
    let command = std::env::current_exe()?;
    std::fs::create_dir_all(folder)?;
    for link in [WRAPPER, LINKER].map(|name| folder.join(name)) {
        if link.read_link().ok().as_ref() != Some(&command) {
            let made = tempfile::Builder::new().make_in(folder, |path| std::os::unix::fs::symlink(&command, path))?;
            made.persist(link)?;
        }
    }
    Ok(())
}

/// Plays the part that `argv[0]` names, if it names one.
pub(crate) fn stand_in<'a>(mut words: impl Iterator<Item = &'a OsStr>) -> Option<Result<c_int>> {
    let own_path = Path::new(words.next()?);
    match own_path.file_name()?.to_str()? {
        WRAPPER => Some(Err(wrap(own_path, words.next()?, &words.collect::<Vec<_>>()))),
        LINKER => Some(linker::link(words).map(|()| 0)),
        _ => None,
    }
}

/// Becomes rustc. Build scripts and procedural macros are compiled without `--target`, and stay native.
fn wrap(own_path: &Path, rustc: &OsStr, arguments: &[&OsStr]) -> Error {
    let has = |start: &str| arguments.iter().any(|word| word.as_bytes().starts_with(start.as_bytes()));
    let next = std::env::var_os(NEXT_WRAPPER).filter(|wrapper| !wrapper.is_empty());
    let mut command = Command::new(next.as_deref().unwrap_or(rustc));
    command.args(next.is_some().then_some(rustc)).args(arguments);
    // Without `--json` it is not Cargo that asks, but a build script that tries something.
    if has("--target") && has("--json") {
        command
            .args(FLAGS)
            .arg(OsString::from_iter(["-Clinker=".as_ref(), own_path.with_file_name(LINKER).as_os_str()]));
        if has("incremental=")
            && let Err(error) = invocation::record(command.args(INCREMENTAL_FLAGS))
        {
            return io_error(error, own_path.with_file_name(""));
        }
    }
    io_error(command.exec(), command.get_program())
}
