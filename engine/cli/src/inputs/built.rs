//! What inputs have become: modules, and what else their projects link with.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hotlink::{Library, ModuleFile, Result};

use crate::arguments::Libraries;

/// Something that the engine can read.
#[derive(Clone)]
pub(crate) struct Module {
    /// It stays the same from one build to the next.
    pub(crate) name: String,
    pub(crate) contents: Contents,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Contents {
    /// With a number that differs if the file does. In a project that is followed, only archives are left in their files.
    File(PathBuf, u64),
    Bytes(Arc<Vec<u8>>),
}

impl Module {
    pub(crate) fn new(name: String, bytes: Vec<u8>) -> Self {
        Self { name, contents: Contents::Bytes(Arc::new(bytes)) }
    }

    pub(super) fn at(path: &Path, version: u64) -> Self {
        Self { name: path.to_string_lossy().into_owned(), contents: Contents::File(path.to_owned(), version) }
    }

    pub(crate) fn read(&self, library: &Library) -> Result<ModuleFile> {
        match &self.contents {
            Contents::File(path, _) => library.read_file(path),
            Contents::Bytes(bytes) => library.read_bytes(&self.name, bytes.as_slice()),
        }
    }
}

/// All that some inputs stand for.
#[derive(Default)]
pub(crate) struct Built {
    pub(crate) modules: Vec<Module>,
    /// The names of those that a project only uses: published crates, and the standard library.
    pub(super) dependencies: HashSet<String>,
    /// The shared libraries that a project's own build asks for.
    pub(crate) libraries: Libraries,
    /// Those of a link command that was meant for another linker. If one cannot be opened, its names stay undefined.
    pub(crate) likely_libraries: Vec<Libraries>,
    /// Symbols that are linked although nothing refers to them.
    pub(crate) roots: Vec<Vec<u8>>,
    /// The names that `--wrap` gives, here or in a link command.
    pub(crate) wrapped: Vec<String>,
}

impl Built {
    pub(crate) fn own_modules(&self) -> impl Iterator<Item = &Module> {
        self.modules.iter().filter(|module| !self.dependencies.contains(&module.name))
    }

    /// Does what must come before the modules are added.
    pub(crate) fn prepare(&self, library: &Library) {
        self.wrapped.iter().for_each(|name| library.wrap(name));
    }

    pub(crate) fn add_to(&self, library: &Library) -> Result<()> {
        self.prepare(library);
        self.modules.iter().try_for_each(|module| library.add(module.read(library)?).map(drop))?;
        self.link(library)
    }

    /// Does what is left once the modules are added.
    pub(crate) fn link(&self, library: &Library) -> Result<()> {
        self.libraries.link(library)?;
        self.likely_libraries.iter().for_each(|libraries| drop(libraries.link(library)));
        self.roots.iter().try_for_each(|name| library.contains(name).map(drop))
    }
}
