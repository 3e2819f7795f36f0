//! `-l` and `-L`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use hotlink::{Error, ErrorKind, Library, Result, Triple};

use crate::arguments::Libraries;
use crate::toolchain;

/// Libraries that the engine reaches by itself. Their `.so` files are linker scripts or missing, so `dlopen` fails.
pub(crate) const BUILT_IN: [&str; 10] = ["c", "m", "dl", "rt", "util", "pthread", "gcc", "gcc_s", "stdc++", "atomic"];

impl Libraries {
    pub(crate) fn link(&self, library: &Library) -> Result<()> {
        self.names.iter().try_for_each(|name| self.link_one(library, name))
    }

    fn link_one(&self, library: &Library, name: &OsStr) -> Result<()> {
        let is_built_in = BUILT_IN.iter().any(|built_in| name == *built_in);
        let path = match find_in(&self.folders, name) {
            Some(path) if path.extension() == Some(OsStr::new("a")) => return library.add_file(path).map(drop),
            Some(path) => Path::new(".").join(path),
            None if is_built_in => return Ok(()),
            None => PathBuf::from(&file_names(name)[0]),
        };
        // SAFETY: the user asked for this library.
        let linked = unsafe { library.link_shared(path) };
        linked.or_else(|error| if is_built_in { Ok(()) } else { Err(error) }).map_err(|error| {
            Error::new(ErrorKind::Io, format_args!("-l{}: {error}; -L names a folder to search", name.display()))
        })
    }
}

/// The files that `-l NAME` may mean, the preferred one first.
fn file_names(name: &OsStr) -> Vec<OsString> {
    match name.as_bytes().strip_prefix(b":") {
        Some(file) => vec![OsStr::from_bytes(file).to_owned()],
        None => [".so", ".a"].map(|end| OsString::from_iter([OsStr::new("lib"), name, OsStr::new(end)])).into(),
    }
}

/// The file for `-l NAME` in the first of `folders` that has one.
pub(crate) fn find_in(folders: &[PathBuf], name: &OsStr) -> Option<PathBuf> {
    let file_names = file_names(name);
    folders.iter().find_map(|folder| file_names.iter().map(|file| folder.join(file)).find(|path| path.is_file()))
}

/// Adds the compiler's `libstdc++.a` to a program that replaces the allocator. If there is none, the engine refuses
/// whatever needs it.
pub(crate) fn link_cxx_runtime(library: &Library) -> Result<()> {
    if !library.needs_static_cxx_runtime() {
        return Ok(());
    }
    let ask = |compiler: &mut Command| {
        let answer = toolchain::run(compiler.arg("-print-file-name=libstdc++.a")).ok()?.stdout;
        Some(PathBuf::from(OsStr::from_bytes(answer.trim_ascii_end()))).filter(|path| path.is_absolute())
    };
    let clang = || ask(Command::new(toolchain::find_clang().ok()?).arg(toolchain::target_flag(&Triple::host())));
    let archive = clang().or_else(|| ask(&mut Command::new(toolchain::find("g++")?)));
    archive.map_or(Ok(()), |archive| library.add_file(archive).map(drop))
}
