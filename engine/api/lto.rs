//! Link-time optimisation to object files, which need no part of Hotlink to run.
//!
//! An [`Lto`] takes modules and gives [`Objects`] in memory. A [`WorkFolder`] writes those for the system's linker, and
//! removes them again.
//!
//! ```
//! use hotlink::lto::{Lto, WorkFolder};
//!
//! # fn main() -> hotlink::Result<()> {
//! let mut lto = Lto::new(hotlink::Options::new());
//! lto.add(lto.read_bytes("answer.ll", "define i32 @answer() { ret i32 42 }")?)?;
//! lto.keep("answer");
//! let objects = lto.compile()?;
//!
//! let folder = WorkFolder::temporary()?;
//! let paths = folder.write_objects(&objects)?;
//! assert!(paths[0].ends_with("partition-0.o"));
//! # Ok(())
//! # }
//! ```

mod work_folder;

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

pub use hotlink_link::{Keep, ObjectFile, Objects, Stage, wrapped_name};
use hotlink_link::{LibraryId, ObjectLink, Output};

pub use self::work_folder::WorkFolder;
use crate::file::symbols_of;
use crate::{Cpu, Error, ErrorKind, Library, ModuleFile, Options, Result, SymbolInfo};

/// Optimises modules together, and compiles them to ELF objects.
///
/// Whatever is not [kept](Self::keep) is internalised, and dropped if nothing live refers to it. The same inputs and
/// options give the same bytes, on any host, with any number of threads, and with or without a cache.
///
/// A linker that has other files too makes the decisions itself:
///
/// ```
/// use hotlink::lto::{Lto, Resolution};
///
/// # fn main() -> hotlink::Result<()> {
/// let mut lto = Lto::new(hotlink::Options::new());
/// let file = lto.read_bytes("main.ll", "
///     define weak i32 @level() { ret i32 1 }
///     define i32 @main() {
///       %level = call i32 @level()
///       ret i32 %level
///     }")?;
/// // A native object has a strong `level`, and calls `main`.
/// lto.add_resolved(file, |symbol| Resolution::new().prevails(symbol.name != b"level").visible(true))?;
/// assert_eq!(lto.compile()?.undefined, [b"level"]);
/// # Ok(())
/// # }
/// ```
pub struct Lto {
    link: ObjectLink,
    main: Library,
    output: Output,
}

/// What a linker has decided about one symbol of one module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Resolution {
    prevails: bool,
    visible: bool,
}

impl Resolution {
    /// That of a symbol which neither prevails nor is visible.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether this definition is the one that counts. It means nothing for a symbol that the module does not define.
    pub fn prevails(self, prevails: bool) -> Self {
        Self { prevails, ..self }
    }

    /// Whether anything outside the modules uses or defines the name, as for [`Lto::keep`].
    pub fn visible(self, visible: bool) -> Self {
        Self { visible, ..self }
    }
}

impl Lto {
    /// An empty link. The options that count are the target, the processor, the cache, debug information, the hook for
    /// native code, worker threads, `verify`, `time_passes` and notices. [`Tier::Fast`](crate::Tier::Fast) turns
    /// optimisation off.
    ///
    /// The code is for [`Cpu::Baseline`] unless [`Options::cpu`] says otherwise.
    pub fn new(options: Options) -> Self {
        let cpu = if options.is_cpu_chosen { options.linker.cpu } else { Cpu::Baseline };
        let link = ObjectLink::new(hotlink_link::Options { cpu, ..options.linker });
        let main = Library { linker: Arc::clone(link.linker()), id: LibraryId::MAIN };
        Self { link, main, output: Output::default() }
    }

    /// Reads the index of any file that [`Library::add_file`] takes. [`ModuleFile::symbols`] lists its symbols.
    pub fn read_file(&self, path: impl AsRef<Path>) -> Result<ModuleFile> {
        self.main.read_file(path)
    }

    /// The same for what such a file would hold. Messages call it `name`.
    pub fn read_bytes(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Result<ModuleFile> {
        self.main.read_bytes(name, bytes)
    }

    /// Adds a file, whose symbols are resolved by a linker's usual rules. A native object is passed on as it is, and
    /// whatever it names is kept. An archive gives the members that are needed.
    pub fn add(&mut self, file: ModuleFile) -> Result<()> {
        self.main.add(file).map(drop)
    }

    /// Adds a module, and asks `resolve` about each of its symbols that is not local. A definition that does not prevail
    /// is left out, whether the one that does is in another module or in a file that Hotlink never sees.
    pub fn add_resolved(&mut self, file: ModuleFile, mut resolve: impl FnMut(&SymbolInfo) -> Resolution) -> Result<()> {
        let cause = "only the symbols of a module can be resolved, not of native code or an archive";
        let source = file.only_module().ok_or_else(|| Error::new(ErrorKind::Mismatch, cause))?;
        let symbols = symbols_of(&*source).filter(|(_, symbol)| !symbol.local);
        let resolved: Vec<_> = symbols.map(|(index, symbol)| (index, resolve(&symbol), symbol)).collect();
        let unit = file.add_to(&self.main)?;
        for (index, Resolution { prevails, visible }, symbol) in resolved {
            if symbol.defined && !prevails {
                self.link.give_way(unit, index)?;
            }
            if visible {
                self.link.keep(&symbol.name);
            }
        }
        Ok(())
    }

    /// Does what [`Library::wrap`] does, before any file is added. The final link must be given `--wrap=NAME` too.
    pub fn wrap(&mut self, name: impl AsRef<[u8]>) {
        self.main.wrap(name);
    }

    /// Says that something outside the modules uses or defines `name`. If a module defines it, that definition stays
    /// visible under its name. A weak one may then be overridden in the final link, and is never inlined.
    pub fn keep(&mut self, name: impl AsRef<[u8]>) {
        self.link.keep(name.as_ref());
    }

    /// Keeps `name`, and takes the member that defines it from the archives added so far. Gives whether it is defined.
    pub fn require(&mut self, name: impl AsRef<[u8]>) -> Result<bool> {
        self.link.require(name.as_ref())
    }

    /// Keeps a whole class of definitions. An inline function that nothing needs is still dropped.
    pub fn keep_all(&mut self, class: Keep) {
        self.link.keep_all(class);
    }

    /// Shares the compiled code among this many objects, up to 1,024; by default there is one. All threads compile
    /// however few there are.
    pub fn set_partitions(&mut self, count: NonZeroUsize) {
        self.output.partitions = count;
    }

    /// Whether to fill in [`ObjectFile::stages`]. No code comes from the cache then. Off by default.
    pub fn set_stages(&mut self, enabled: bool) {
        self.output.stages = enabled;
    }

    /// Compiles all that is live, and writes no file. A name that nothing defines is left to the final link.
    pub fn compile(self) -> Result<Objects> {
        self.link.finish(self.output)
    }
}

impl std::fmt::Debug for Lto {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Lto").finish_non_exhaustive()
    }
}
