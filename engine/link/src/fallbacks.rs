//! Where a library looks for the names that no module defines.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use hotlink_passes::support_code;
use hotlink_runtime::{SharedLibrary, host_symbol};

use crate::claims::Task;
use crate::error::contain;
use crate::tables::hash;
use crate::{Error, ErrorKind, LibraryId, Linker, LlvmSource, Result};

/// Answers for a name that nothing defines. It may call the linker.
pub type Generator = Box<dyn Fn(&[u8]) -> Result<Supplied> + Send + Sync>;

/// Says whether a name may be taken from the process.
pub type NameFilter = Box<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// The answer of a [`Generator`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supplied {
    /// The name is not one of its own.
    Nothing,
    /// It has added a definition of the name.
    Defined,
    /// The name means the host's function or data at this address.
    Address(usize),
}

/// A place to look for a name. A library tries them by kind, in the order of these variants.
pub enum Fallback {
    /// A shared library that is open.
    Shared(SharedLibrary),
    /// The symbols that the process exports, or those of them that a filter allows.
    Process(Option<NameFilter>),
    /// A shared library that is opened when a name is first sought in it. If it cannot be, it has no names.
    OnDemand(PathBuf, OnceLock<Option<SharedLibrary>>),
    /// A callback.
    Generator(Generator),
}

impl Fallback {
    /// Opens a shared library.
    ///
    /// # Safety
    ///
    /// This runs the library's constructors.
    pub unsafe fn shared(path: &Path) -> Result<Self> {
        // SAFETY: the caller's promise.
        let library = unsafe { SharedLibrary::open(path) };
        library.map(Self::Shared).map_err(|error| Error::new(ErrorKind::Io, error))
    }

    /// A shared library to open if it is needed.
    ///
    /// # Safety
    ///
    /// Its constructors run then.
    pub unsafe fn on_demand(path: impl Into<PathBuf>) -> Self {
        Self::OnDemand(path.into(), OnceLock::new())
    }

    pub(crate) fn rank(&self) -> u8 {
        match self {
            Self::Shared(_) => 0,
            Self::Process(_) => 1,
            Self::OnDemand(..) => 2,
            Self::Generator(_) => 3,
        }
    }
}

/// The fallbacks of the support library.
pub(crate) fn for_support() -> Arc<[Arc<Fallback>]> {
    // SAFETY: these are parts of the system's C runtime.
    let on_demand = |name| unsafe { Fallback::on_demand(name) };
    [Fallback::Process(None), on_demand("libm.so.6"), on_demand("libgcc_s.so.1"), on_demand("libatomic.so.1")]
        .map(Arc::new)
        .into()
}

impl Linker {
    /// Asks one of `library`'s fallbacks for `name`.
    pub(crate) fn ask(&self, library: LibraryId, fallback: &Fallback, name: &[u8]) -> Result<Supplied> {
        let address = match fallback {
            Fallback::Shared(shared) => shared.symbol(name),
            Fallback::Process(Some(allows)) if !contain(ErrorKind::Callback, || Ok(allows(name)))? => None,
            Fallback::Process(_) => host_symbol(name),
            Fallback::OnDemand(path, opened) => {
                // SAFETY: whoever made the fallback vouched for the library.
                let open = || self.pipeline.step("open libraries", || unsafe { SharedLibrary::open(path) }.ok());
                opened.get_or_init(open).as_ref().and_then(|shared| shared.symbol(name))
            }
            Fallback::Generator(generator) => return self.generate(library, generator, name),
        };
        Ok(address.map_or(Supplied::Nothing, Supplied::Address))
    }

    /// Threads that need one name take turns, so that it is generated once.
    fn generate(&self, library: LibraryId, generator: &Generator, name: &[u8]) -> Result<Supplied> {
        let mut tables = self.lock();
        let claim = self.claim(&mut tables, Task::Generate(library, hash(name)));
        let defined = tables.defined_in(library, name, true).is_some();
        drop(tables);
        match claim {
            _ if defined => Ok(Supplied::Defined),
            Some(_claim) => contain(ErrorKind::Callback, || generator(name)),
            None => Ok(Supplied::Nothing),
        }
    }

    /// Adds the file of support code that defines `name`, if there is one.
    pub(crate) fn add_support_code(&self, name: &[u8]) -> Result<()> {
        let Some(code) = support_code(name) else { return Ok(()) };
        let _claim = self.claim(&mut self.lock(), Task::AddSupport);
        if self.sources(LibraryId::SUPPORT).iter().any(|(_, source)| source.label() == code.file) {
            return Ok(());
        }
        let parse = || hotlink_read::text::parse(code.text.as_bytes(), &self.pipeline.types);
        let module = self.pipeline.step("read index", parse).map_err(|error| Error::from(error).in_file(code.file))?;
        self.add_alone(LibraryId::SUPPORT, Arc::new(LlvmSource::new(code.file, module))).map(drop)
    }
}
