//! The engine: its libraries, its life, and what it knows about all of them together.

use std::ffi::{c_char, c_int};
use std::ops::Deref;

use hotlink_link::{Arguments, LibraryId, Linker, contain};

use crate::debug::TypeStore;
use crate::options::Report;
use crate::{ErrorKind, Explanation, Library, Location, Options, Pin, Result, SourceFrame, Statistics, SuppliedCode};

/// A JIT. Many can live in one process, and none sees another's symbols.
///
/// It dereferences to its main [`Library`], which is all that most hosts need. Dropping it [shuts it
/// down](Self::shut_down).
///
/// ```
/// # fn main() -> hotlink::Result<()> {
/// let engine = hotlink::Engine::new();
/// engine.add_text("numbers.ll", "
///     define i32 @one() { ret i32 1 }
///     define i32 @two() { ret i32 2 }")?;
/// // SAFETY: the function only returns a number.
/// assert_eq!(unsafe { engine.call("two", &[])? }, hotlink::Value::I32(2));
///
/// // What was never called has not been compiled.
/// assert_eq!(engine.shut_down()?.functions_compiled(), 1);
/// # Ok(())
/// # }
/// ```
pub struct Engine {
    main: Library,
    report: Option<Report>,
}

impl Engine {
    /// An engine with the default [`Options`]. It maps no memory and starts no thread until it needs to.
    pub fn new() -> Self {
        Self::with_options(Options::new())
    }

    /// An engine with these options.
    pub fn with_options(options: Options) -> Self {
        let main = Library { linker: Linker::new(options.linker), id: LibraryId::MAIN };
        if options.process_symbols {
            main.link_process();
        }
        Self { main, report: options.report }
    }

    /// The library that every engine starts with, named `main`.
    pub fn main(&self) -> &Library {
        &self.main
    }

    /// Makes an empty library. It sees nothing else, not even the process, until it is told to.
    pub fn new_library(&self, name: &str) -> Result<Library> {
        Ok(self.library_of(self.linker.new_library(name)?))
    }

    /// The library with this name.
    pub fn library(&self, name: &str) -> Option<Library> {
        self.linker.library_named(name).map(|id| self.library_of(id))
    }

    fn library_of(&self, id: LibraryId) -> Library {
        Library { id, ..self.main.clone() }
    }

    /// Runs the constructors of the modules added since the last time, in the order of their priorities. Every lookup
    /// does this first, so a host needs it only to have them run at a moment of its own choosing.
    ///
    /// # Safety
    ///
    /// This runs JIT code.
    pub unsafe fn run_constructors(&self) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.linker.initialise() }
    }

    /// Sets the `argc` and `argv` that constructors get, as glibc's do. By default there are no arguments.
    ///
    /// # Safety
    ///
    /// `argv` must hold `argc` strings and a null pointer, and stay valid for as long as the program may use it.
    pub unsafe fn set_arguments(&self, argc: c_int, argv: *const *const c_char) {
        // SAFETY: the caller's promise.
        unsafe { self.linker.set_arguments(Arguments { count: argc, vector: argv.expose_provenance() }) }
    }

    /// The function, line, trap code and stack map at an address in compiled code. It takes no lock and allocates
    /// nothing, so a signal handler or a garbage collector may call it.
    ///
    /// # Safety
    ///
    /// That code must not be [reclaimed](Self::reclaim) while the result is in use. Code that is on a stack never is.
    pub unsafe fn locate(&self, address: usize) -> Option<Location<'_>> {
        // SAFETY: the caller's promise.
        unsafe { self.linker.locate(address) }
    }

    /// The source's functions, files and lines at `location`, the innermost inlined one first; none if its module has
    /// no debug metadata. Unlike [`Self::locate`], it locks and allocates.
    pub fn source_frames(&self, location: &Location<'_>) -> Vec<SourceFrame> {
        self.linker.source_frames(location)
    }

    /// Keeps [`Self::reclaim`] from freeing anything that is in use now, until the pin is dropped. Checked calls do this
    /// by themselves; hold one around raw calls. It also tells a reload that frames may be running.
    pub fn pin(&self) -> Pin<'_> {
        self.linker.pin()
    }

    /// Frees the code and data of removed modules and replaced functions, except for what a checked call or a
    /// [`Pin`] that began earlier may still reach. That is left for a later time.
    ///
    /// # Safety
    ///
    /// Nothing else may use them again: no raw call that is still running, no suspended coroutine or `jmp_buf`, and no
    /// pointer that the host or the program has kept.
    pub unsafe fn reclaim(&self) {
        // SAFETY: the caller's promise.
        unsafe { self.linker.reclaim() }
    }

    /// The debug types of all its modules, each once. Those of LLVM's metadata come in as functions are compiled, and
    /// only with [`Options::debug_info`].
    pub fn type_store(&self) -> &TypeStore {
        self.linker.pipeline().type_store()
    }

    /// What the engine has done so far.
    pub fn statistics(&self) -> Statistics {
        self.linker.statistics()
    }

    /// For each function that has code: its tier, why it was compiled, and what was inlined into it.
    pub fn explain(&self) -> Vec<Explanation> {
        self.linker.explain()
    }

    /// What the [hook](Options::native_code) has supplied so far, by module and name.
    pub fn supplied_code(&self) -> Vec<SuppliedCode> {
        self.linker.supplied_code()
    }

    /// Stops the engine's threads, runs all destructors and exit handlers, delivers the
    /// [report](Options::on_shutdown), and gives the final statistics or the first destructor's error.
    ///
    /// Handles that outlive the engine stay safe to use, and give errors. Its memory goes with the last of them.
    pub fn shut_down(mut self) -> Result<Statistics> {
        self.end()
    }

    /// Optimises the functions that are hot but have no optimised code yet, so that the [cache](Options::cache) has that
    /// for the next run. It starts no compile after a second. Shutting down does the same, so only a host that never
    /// shuts down needs this: all other code is in the cache as soon as it is compiled.
    pub fn flush_cache(&self) {
        self.linker.flush_cache();
    }

    fn end(&mut self) -> Result<Statistics> {
        let mut outcome = self.linker.shut_down();
        let statistics = self.statistics();
        if let Some(report) = self.report.take() {
            let deliver = || {
                report(&statistics);
                Ok(())
            };
            outcome = outcome.and(contain(ErrorKind::Callback, deliver));
        }
        outcome.map(|()| statistics)
    }
}

impl Default for Engine {
    fn default() -> Self {
        Self::new()
    }
}

impl Deref for Engine {
    type Target = Library;

    fn deref(&self) -> &Library {
        &self.main
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if let Err(error) = self.end() {
            self.linker.notify(&error);
        }
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Engine").finish_non_exhaustive()
    }
}
