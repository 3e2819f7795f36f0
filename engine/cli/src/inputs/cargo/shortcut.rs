//! Rebuilds one edited crate without Cargo, and without the crates that depend on it.
//!
//! Cargo rebuilds those after any edit, but most edits [cannot change them](super::interface). Where that is not sure,
//! or rustc fails, Cargo builds as usual. It finds the sources newer than its last build, and so catches up.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::interface::{defined_macros, is_confined_to_bodies};
use super::invocation::Invocation;
use super::repeat::{Ending, Repeater};

/// What is known after a build of Cargo's that has succeeded.
pub(super) struct Shortcuts {
    crates: Vec<Crate>,
    /// Files and folders that build scripts and macros are made from, or that they read.
    for_host: Vec<PathBuf>,
    ending: Option<Ending>,
    /// Whether some crate is newer than those that depend on it.
    pub(super) has_left_out_crates: bool,
}

struct Crate {
    rustc: Repeater,
    sources: HashSet<PathBuf>,
    /// Its Rust sources as its dependants saw them. `None` for the program, which has no dependants.
    seen: Option<HashMap<PathBuf, String>>,
}

/// One name for each file, whatever `..` and links have led to it.
fn real(path: PathBuf) -> PathBuf {
    path.canonicalize().unwrap_or(path)
}

impl Crate {
    fn new(output: &Path) -> Option<Self> {
        let invocation = Invocation::of(output)?;
        let sources: HashSet<_> = invocation.sources().into_iter().map(real).collect();
        let texts = sources.iter().filter(|path| path.extension().is_some_and(|it| it == "rs"));
        let texts = texts.filter_map(|path| Some((path.clone(), std::fs::read_to_string(path).ok()?)));
        let seen = output.extension().is_some_and(|it| it == "rlib").then(|| texts.collect());
        Some(Self { rustc: Repeater::new(invocation), sources, seen })
    }

    fn hides_edit_of(&self, file: &Path) -> bool {
        let Some(seen) = &self.seen else { return true };
        // A file that is included may be a string, or a part of anything.
        let quoted = format!("{}\"", file.file_name().unwrap_or_default().display());
        let texts = seen.get(file).zip(std::fs::read_to_string(file).ok());
        let macros: Vec<_> = seen.values().flat_map(|text| defined_macros(text)).collect();
        texts.is_some_and(|(old, new)| is_confined_to_bodies(old, &new, &macros))
            && !seen.values().any(|it| it.contains(&quoted))
    }
}

impl Shortcuts {
    /// `outputs` are the executable and the rlibs of all crates that may be edited.
    pub(super) fn new(outputs: &[PathBuf], for_host: Vec<PathBuf>) -> Option<Self> {
        let crates = outputs.iter().map(|output| Crate::new(output)).collect::<Option<_>>()?;
        Some(Self {
            crates,
            for_host: for_host.into_iter().map(real).collect(),
            ending: None,
            has_left_out_crates: false,
        })
    }

    /// Gives the files that the crate has read, or `None` if Cargo must build.
    pub(super) fn take(&mut self, changed: Vec<PathBuf>) -> Option<Vec<PathBuf>> {
        let changed: Vec<_> = changed.into_iter().map(real).collect();
        let mut edited = self.crates.iter_mut().filter(|it| changed.iter().any(|file| it.sources.contains(file)));
        let (Some(edited), None) = (edited.next(), edited.next()) else { return None };
        let is_contained = |file: &PathBuf| {
            edited.sources.contains(file)
                && !file.ends_with("Cargo.toml")
                && !self.for_host.iter().any(|path| file.starts_with(path))
                && edited.hides_edit_of(file)
        };
        changed.iter().all(is_contained).then_some(())?;
        drop(self.ending.take().map(Ending::join));
        self.ending = Some(edited.rustc.run()?);
        self.has_left_out_crates |= edited.seen.is_some();
        let read = edited.rustc.invocation.sources();
        edited.sources.extend(read.iter().cloned().map(real));
        Some(read)
    }
}
