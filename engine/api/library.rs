//! Libraries, and all the ways to give a name a meaning in one.

use std::ffi::c_void;
use std::path::Path;
use std::sync::{Arc, Weak};

use hotlink_link::{Fallback, HostDefinition, HostSource, LibraryId, Linker, Roots, UnitId};

use crate::{Error, ErrorKind, FunctionType, ModuleFile, Preparation, Result, Signature, Supplied};

/// A namespace of symbols in an [`Engine`](crate::Engine). Clones are the same library.
///
/// A name is sought among the definitions of this library and then of those in its
/// [search order](Self::set_search_order). If none has it, each of them in turn tries its archives, its shared
/// libraries, the process and its generators.
///
/// Whatever fails here changes nothing.
///
/// ```
/// # fn main() -> hotlink::Result<()> {
/// let engine = hotlink::Engine::new();
/// engine.add_text("host.ll", "define i32 @version() { ret i32 3 }")?;
///
/// // A plugin sees the main library, which does not see the plugin.
/// let plugin = engine.new_library("plugin")?;
/// plugin.set_search_order(&[engine.main()])?;
/// plugin.add_text("plugin.ll", "
///     declare i32 @version()
///     define i32 @start() {
///       %version = call i32 @version()
///       ret i32 %version
///     }")?;
/// // SAFETY: both functions only return a number.
/// assert_eq!(unsafe { plugin.function::<fn() -> i32>("start")?.call()? }, 3);
/// assert!(!engine.contains("start")?);
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Library {
    pub(crate) linker: Arc<Linker>,
    pub(crate) id: LibraryId,
}

/// A module or a definition in a [`Library`]. Dropping the handle leaves that in place.
#[derive(Clone)]
pub struct ModuleHandle {
    pub(crate) linker: Weak<Linker>,
    pub(crate) unit: UnitId,
}

impl Library {
    /// Its name.
    pub fn name(&self) -> String {
        self.linker.library_name(self.id)
    }

    /// Sets the libraries that are searched after this one. They do not show it their `hidden` symbols, and their own
    /// search orders do not count. Names that are resolved already keep their meaning.
    pub fn set_search_order(&self, libraries: &[&Library]) -> Result<()> {
        let order = libraries.iter().map(|library| self.sibling(library)).collect::<Result<_>>()?;
        self.linker.set_search_order(self.id, order);
        Ok(())
    }

    /// Does what a native linker's `--wrap` does. In this library's modules, references to `name` that the module itself
    /// does not define mean `__wrap_NAME`, and those to `__real_NAME` mean `name`. Call it before adding them: references
    /// that are resolved already keep their meaning.
    pub fn wrap(&self, name: impl AsRef<[u8]>) {
        self.linker.wrap(self.id, name.as_ref());
    }

    fn sibling(&self, other: &Library) -> Result<LibraryId> {
        self.require_own(&other.linker).map(|()| other.id)
    }

    pub(crate) fn require_own(&self, linker: &Arc<Linker>) -> Result<()> {
        let foreign = || Error::new(ErrorKind::Mismatch, "a library or a module of another engine cannot be used");
        Arc::ptr_eq(&self.linker, linker).then_some(()).ok_or_else(foreign)
    }

    /// Adds a file: bitcode, LLVM or CLIF text, an ELF object, or an archive. Its content tells which.
    pub fn add_file(&self, path: impl AsRef<Path>) -> Result<ModuleHandle> {
        self.add(self.read_file(path)?)
    }

    /// Adds what such a file would hold. Messages call it `name`.
    pub fn add_bytes(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Result<ModuleHandle> {
        self.add(self.read_bytes(name, bytes)?)
    }

    /// Adds a module in text. Messages call it `name`.
    pub fn add_text(&self, name: &str, text: &str) -> Result<ModuleHandle> {
        self.add_bytes(name, text)
    }

    /// Adds a file that has been read already.
    pub fn add(&self, file: ModuleFile) -> Result<ModuleHandle> {
        file.add_to(self).map(|unit| self.handle(unit))
    }

    pub(crate) fn handle(&self, unit: UnitId) -> ModuleHandle {
        ModuleHandle { linker: Arc::downgrade(&self.linker), unit }
    }

    /// Defines `name` as a function of the host's. Typed lookups are checked against its type.
    ///
    /// ```
    /// extern "C-unwind" fn double(x: i32) -> i32 {
    ///     x * 2
    /// }
    /// # fn main() -> hotlink::Result<()> {
    /// let engine = hotlink::Engine::new();
    /// engine.define_function::<fn(i32) -> i32>("double", double)?;
    /// # Ok(())
    /// # }
    /// ```
    pub fn define_function<F: FunctionType>(&self, name: impl AsRef<[u8]>, function: F::Raw) -> Result<ModuleHandle> {
        self.define(name.as_ref(), HostDefinition::Address(F::address(function)), Some(F::signature().to_ir()))
    }

    /// The same for a function whose type is known only at run time.
    pub fn define_function_at(
        &self,
        name: impl AsRef<[u8]>,
        address: *const c_void,
        signature: &Signature,
    ) -> Result<ModuleHandle> {
        self.define(name.as_ref(), HostDefinition::Address(address.expose_provenance()), Some(signature.to_ir()))
    }

    /// Defines `name` as the host's function or data at `address`, whatever its type.
    pub fn define_address(&self, name: impl AsRef<[u8]>, address: *const c_void) -> Result<ModuleHandle> {
        self.define(name.as_ref(), HostDefinition::Address(address.expose_provenance()), None)
    }

    /// Defines `name` as another name for `target`, which need not be defined yet.
    pub fn alias(&self, name: impl AsRef<[u8]>, target: impl AsRef<[u8]>) -> Result<ModuleHandle> {
        self.reexport(name, self, target)
    }

    /// Defines `name` as whatever `target` means in the library `from`.
    pub fn reexport(&self, name: impl AsRef<[u8]>, from: &Library, target: impl AsRef<[u8]>) -> Result<ModuleHandle> {
        self.define(name.as_ref(), HostDefinition::Alias(self.sibling(from)?, target.as_ref().into()), None)
    }

    /// Declares a function whose body does not exist yet. It has an address at once, and on its first call `generate`
    /// must define it in the library that it is given, in any way. If that fails, the next call tries again.
    ///
    /// `generate` runs once even if threads race, may use the engine freely, and runs on a large stack of the engine's
    /// with asynchronous signals blocked.
    pub fn define_lazy(
        &self,
        name: impl AsRef<[u8]>,
        generate: impl Fn(&Library) -> Result<()> + Send + Sync + 'static,
    ) -> Result<ModuleHandle> {
        let library = self.downgrade();
        self.define(name.as_ref(), HostDefinition::Lazy(Box::new(move || generate(&library()?))), None)
    }

    fn define(
        &self,
        name: &[u8],
        what: HostDefinition,
        signature: Option<hotlink_ir::Signature>,
    ) -> Result<ModuleHandle> {
        if name.is_empty() {
            return Err(Error::new(ErrorKind::Invalid, "a symbol needs a name"));
        }
        let source = HostSource { name: name.into(), definition: what, signature: signature.map(Box::new) };
        self.linker.add(self.id, Arc::new(source)).map(|unit| self.handle(unit))
    }

    /// Has `generator` asked for each name that nothing else defines, when code that refers to the name is compiled, and
    /// again when it is called or looked up. It may use the engine freely.
    pub fn add_generator(&self, generator: impl Fn(&Library, &[u8]) -> Result<Supplied> + Send + Sync + 'static) {
        let library = self.downgrade();
        self.linker.add_fallback(self.id, Fallback::Generator(Box::new(move |name| generator(&library()?, name))));
    }

    /// A callback that held its library would keep the engine's memory for ever.
    pub(crate) fn downgrade(&self) -> impl Fn() -> Result<Library> + Send + Sync + use<> {
        let (linker, id) = (Arc::downgrade(&self.linker), self.id);
        move || linker.upgrade().map(|linker| Library { linker, id }).ok_or_else(Error::shut_down)
    }

    /// Lets this library use the symbols that the process exports, and those of libm, libgcc_s, libstdc++ and
    /// libatomic, which are opened when a name needs them.
    pub fn link_process(&self) {
        self.linker.add_fallback(self.id, Fallback::process(None));
    }

    /// Lets this library use only those of the symbols of [`Self::link_process`] for which `allows` is true.
    pub fn link_process_where(&self, allows: impl Fn(&[u8]) -> bool + Send + Sync + 'static) {
        self.linker.add_fallback(self.id, Fallback::process(Some(Box::new(allows))));
    }

    /// Opens a shared library, as `dlopen` finds it, and lets this library alone use its symbols.
    ///
    /// # Safety
    ///
    /// This runs the shared library's constructors, and the end of the engine may unload it.
    pub unsafe fn link_shared(&self, path: impl AsRef<Path>) -> Result<()> {
        // SAFETY: the caller's promise.
        self.linker.add_fallback(self.id, unsafe { Fallback::shared(path.as_ref()) }?);
        Ok(())
    }

    /// Whether this library holds C++ code and replaces `operator new` or `malloc`. The shared C++ runtime would not see
    /// that, so add `libstdc++.a` before anything runs. Without it, what might mix two allocators is refused.
    pub fn needs_static_cxx_runtime(&self) -> bool {
        self.linker.needs_static_cxx_runtime(self.id)
    }

    /// Compiles these symbols and all that they reach, so that calling them never stops for the compiler. No function is
    /// compiled twice, whatever other threads do. Functions that nothing defines are passed over, and an ifunc's
    /// resolver still runs at its first call.
    pub fn prepare(&self, names: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<()> {
        self.linker.prepare(&self.roots(names))
    }

    /// The same on another thread. Calls go on meanwhile, and compile what they need themselves.
    pub fn prepare_in_background(&self, names: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<Preparation> {
        self.linker.prepare_in_background(self.roots(names))
    }

    /// Compiles every function of this library.
    pub fn prepare_all(&self) -> Result<()> {
        self.linker.prepare(&Roots::Library(self.id))
    }

    fn roots(&self, names: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Roots {
        Roots::Names(self.id, names.into_iter().map(|name| name.as_ref().into()).collect())
    }
}

impl ModuleHandle {
    /// Runs the module's destructors and exit handlers, and takes its definitions away. Other code that calls one of its
    /// functions then reaches a later definition of that name, or fails as for any undefined function. Its memory stays
    /// until [`Engine::reclaim`](crate::Engine::reclaim).
    ///
    /// It is refused, with [`ErrorKind::InUse`], while another module holds the address of one of its variables. If a
    /// destructor fails, that error is returned, but the module is removed all the same.
    pub fn remove(&self) -> Result<()> {
        self.linker.upgrade().ok_or_else(Error::shut_down)?.remove(self.unit)
    }
}

impl std::fmt::Debug for Library {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Library").field(&self.name()).finish()
    }
}

impl std::fmt::Debug for ModuleHandle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("ModuleHandle").field(&self.unit).finish()
    }
}
