//! Where a library looks for the names that no module defines.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use hotlink_ir::Linkage;
use hotlink_passes::support_code;
use hotlink_runtime::{SharedLibrary, host_symbol};

use crate::error::contain;
use crate::substitutes::signals;
use crate::tables::{Definition, Library, hash};
use crate::threads::claims::Task;
use crate::{Error, ErrorKind, LibraryId, Linker, LlvmSource, Result};

/// What a C, C++ or Rust program links with by default beyond libc, and how the names in each begin.
const RUNTIME_LIBRARIES: [(&str, &[&str]); 4] = [
    ("libm.so.6", &[""]),
    ("libgcc_s.so.1", &["_"]),
    ("libatomic.so.1", &["__atomic_", "atomic_"]),
    ("libstdc++.so.6", &["_"]),
];

/// Answers for a name that nothing defines. It may call the linker.
pub type Generator = Box<dyn Fn(&[u8]) -> Result<Supplied> + Send + Sync>;

/// Says whether a name may be taken from the process.
pub type NameFilter = Box<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// The answer of a [`Generator`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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
    /// The process.
    Process(ProcessSymbols),
    /// A callback.
    Generator(Generator),
}

/// What the process exports, and the runtime libraries, each of which is opened when a name is first sought in it.
pub struct ProcessSymbols {
    filter: Option<NameFilter>,
    opened: [OnceLock<Option<SharedLibrary>>; RUNTIME_LIBRARIES.len()],
}

impl ProcessSymbols {
    fn allows(&self, name: &[u8]) -> Result<bool> {
        contain(ErrorKind::Callback, || Ok(self.filter.as_ref().is_none_or(|allows| allows(name))))
    }

    pub(crate) fn would_open_a_library(&self, name: &[u8]) -> bool {
        let mut libraries = RUNTIME_LIBRARIES.iter().zip(&self.opened);
        let last_asked = libraries.find(|((_, prefixes), opened)| {
            prefixes.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
                && opened.get().is_none_or(|library| library.as_ref().is_some_and(|it| it.symbol(name).is_some()))
        });
        last_asked.is_some_and(|(_, opened)| opened.get().is_none()) && host_symbol(name).is_none()
    }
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

    /// The symbols of the process and of the C and C++ runtime libraries, or those of them that `filter` allows.
    pub fn process(filter: Option<NameFilter>) -> Self {
        Self::Process(ProcessSymbols { filter, opened: Default::default() })
    }

    pub(crate) fn rank(&self) -> u8 {
        match self {
            Self::Shared(_) => 0,
            Self::Process(_) => 1,
            Self::Generator(_) => 2,
        }
    }
}

impl Library {
    /// Takes away the fallbacks that call the host. Shared libraries stay open, as handles may point into them.
    pub(crate) fn take_callbacks(&mut self) -> Vec<Arc<Fallback>> {
        let (callbacks, rest): (_, Vec<_>) = self.fallbacks.iter().cloned().partition(|fallback| {
            matches!(**fallback, Fallback::Generator(_) | Fallback::Process(ProcessSymbols { filter: Some(_), .. }))
        });
        self.fallbacks = rest.into();
        callbacks
    }
}

impl Linker {
    /// Asks one of `library`'s fallbacks for `name`.
    pub(crate) fn ask(&self, library: LibraryId, fallback: &Fallback, name: &[u8]) -> Result<Supplied> {
        let address = match fallback {
            Fallback::Shared(shared) => shared.symbol(name),
            Fallback::Process(process) => self.ask_process(process, name)?,
            Fallback::Generator(generator) => return self.generate(library, generator, name),
        };
        Ok(address.map_or(Supplied::Nothing, Supplied::Address))
    }

    fn ask_process(&self, process: &ProcessSymbols, name: &[u8]) -> Result<Option<usize>> {
        if !process.allows(name)? {
            return Ok(None);
        }
        let mut found = host_symbol(name);
        for ((file, prefixes), opened) in RUNTIME_LIBRARIES.iter().zip(&process.opened) {
            if found.is_none() && prefixes.iter().any(|prefix| name.starts_with(prefix.as_bytes())) {
                found = self.open_once(file, opened)?.and_then(|library| library.symbol(name));
            }
        }
        Ok(found)
    }

    /// A failure that may pass is not remembered.
    fn open_once<'a>(
        &self,
        file: &str,
        cell: &'a OnceLock<Option<SharedLibrary>>,
    ) -> Result<Option<&'a SharedLibrary>> {
        if let Some(known) = cell.get() {
            return Ok(known.as_ref());
        }
        self.pipeline.step("open libraries", || {
            // SAFETY: it is a part of the system's C and C++ runtime.
            let opened = unsafe { SharedLibrary::open_if_present(Path::new(file)) }?;
            Ok(cell.get_or_init(|| opened).as_ref())
        })
    }

    /// The copy of a C++ inline variable, a template's static member or the like that the process or a shared library
    /// exports. Natively the loader has them all use one copy. It cannot give them the module's, so the module uses theirs.
    pub(crate) fn hosts_copy(&self, variable: Definition) -> Result<Option<usize>> {
        let tables = self.lock();
        let unit = tables.unit(variable.unit)?;
        let item = unit.source.item(variable.index);
        if item.hidden || !matches!(item.linkage, Linkage::LinkOnceOdr | Linkage::WeakOdr) {
            return Ok(None);
        }
        let libraries = tables.search_order(unit.library).map(|library| tables.library(library));
        let fallbacks: Vec<_> = libraries.flat_map(|library| library.fallbacks.iter().cloned()).collect();
        let source = Arc::clone(&unit.source);
        drop(tables);
        let name = source.name(variable.index);
        for fallback in fallbacks {
            let found = match &*fallback {
                Fallback::Shared(shared) => shared.symbol(&name),
                Fallback::Process(process) => match host_symbol(&name) {
                    Some(address) => process.allows(&name)?.then_some(address),
                    None => None,
                },
                Fallback::Generator(_) => None,
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// Threads that need one name take turns, so that it is generated once.
    fn generate(&self, library: LibraryId, generator: &Generator, name: &[u8]) -> Result<Supplied> {
        let mut tables = self.lock();
        let claim = self.claim(&mut tables, Task::Generate(library, hash(name)));
        let defined = tables.defined_in(library, name, true).is_some();
        let imported = tables.imported(library, name).and_then(|symbol| tables.foreign_address(symbol));
        drop(tables);
        match (claim, imported) {
            _ if defined => Ok(Supplied::Defined),
            (_, Some(address)) => Ok(Supplied::Address(address)),
            (None, _) => Ok(Supplied::Nothing),
            (Some(_claim), _) => {
                let supplied = contain(ErrorKind::Callback, || generator(name))?;
                if let Supplied::Address(address) = supplied {
                    self.import(library, name, address)?;
                }
                Ok(supplied)
            }
        }
    }

    /// Adds the file of support code that defines `name`, if there is one.
    pub(crate) fn add_support_code(&self, name: &[u8]) -> Result<()> {
        let stand_ins = name.starts_with(signals::CODE.prefix.as_bytes()).then_some(&signals::CODE);
        let Some(code) = support_code(name).or(stand_ins) else { return Ok(()) };
        self.add_text_once(LibraryId::SUPPORT, code.file, code.text)
    }

    /// Adds a file of the engine's own LLVM text to `library`, unless that has it.
    pub(crate) fn add_text_once(&self, library: LibraryId, file: &str, text: &str) -> Result<()> {
        let _claim = self.claim(&mut self.lock(), Task::AddSupport);
        if self.sources(library).iter().any(|(_, source)| source.label() == file) {
            return Ok(());
        }
        let parse = || hotlink_read::text::parse(text.as_bytes(), &self.pipeline.types);
        let module = self.pipeline.step("read index", parse).map_err(|error| Error::from(error).in_file(file))?;
        let source = LlvmSource::new(file, module).read_from(text.as_bytes(), &self.pipeline);
        self.add_alone(library, Arc::new(source)).map(drop)
    }
}
