//! LLVM text that is entered a definition at a time, as in a REPL.

mod call_types;

use std::sync::Arc;

use hotlink_ir::{GlobalKind, print};
use hotlink_link::{ItemKind, LlvmSource, Source, Step, UnitId};
use hotlink_read::text::{self, Displaced, Prelude};

use crate::file::symbols_of;
use crate::{Error, Library, ModuleHandle, Replacement, Result, Signature, SymbolInfo, SymbolKind, demangle};

/// A series of entries that reads as one module. Each can use the functions, variables, declarations, types, attribute
/// groups and metadata of earlier ones, and whatever else its library can find, without declaring them.
/// [`EntryProgress`](crate::EntryProgress) tells a prompt when an entry needs another line.
///
/// ```
/// # fn main() -> hotlink::Result<()> {
/// let engine = hotlink::Engine::with_options(hotlink::Options::new().reloadable(true));
/// let mut session = engine.session("prompt");
/// // SAFETY: the function only loads a constant and calls `abs`.
/// unsafe {
///     session.enter("@base = private constant i32 -40")?;
///     session.enter("define i32 @f() { %base = load i32, ptr @base  %r = call i32 @abs(i32 %base)  ret i32 %r }")?;
///     session.enter("@base = constant i32 -2")?;
///     assert_eq!(engine.call("f", &[])?, hotlink::Value::I32(2));
///     session.undo()?;
///     assert_eq!(engine.call("f", &[])?, hotlink::Value::I32(40));
/// }
/// # Ok(())
/// # }
/// ```
pub struct Session {
    library: Library,
    name: String,
    prelude: Prelude,
    prototypes: Box<Prototypes>,
    /// Those that can be taken back, the latest last.
    entries: Vec<Entry>,
}

type Prototypes = dyn Fn(&[u8]) -> Option<Signature> + Send + Sync;

struct Entry {
    unit: Option<UnitId>,
    /// Most entries only add a module.
    changes: Option<Box<Changes>>,
}

struct Changes {
    displaced: Displaced,
    values: Vec<ReplacedVariable>,
}

/// A variable that an entry has replaced.
struct ReplacedVariable {
    name: Vec<u8>,
    /// Whether all threads have the same.
    is_shared: bool,
    /// What it held, if it was in use.
    bytes: Option<Vec<u8>>,
}

impl Library {
    /// Starts a session that adds to this library. Messages call its entries `name`.
    pub fn session(&self, name: &str) -> Session {
        Session {
            library: self.clone(),
            name: name.to_owned(),
            prelude: Prelude::default(),
            prototypes: Box::new(|_| None),
            entries: Vec::new(),
        }
    }
}

impl Session {
    /// Tells it the types of functions that nothing defines or declares, such as libc's, so that it can check their calls.
    pub fn with_prototypes(self, prototypes: impl Fn(&[u8]) -> Option<Signature> + Send + Sync + 'static) -> Self {
        Self { prototypes: Box::new(prototypes), ..self }
    }

    /// Verifies one or more whole definitions and adds them, as a module if they define any symbol. `private` and
    /// `internal` ones become external. A call must have the type of its callee. An entry that fails changes nothing.
    ///
    /// In a [reloadable](crate::Options::reloadable) engine, a definition takes the place of the library's earlier one
    /// of its name, for all its users. A variable then starts from its new initial value.
    ///
    /// # Safety
    ///
    /// If it replaces anything, as for [`Replacement::commit`](crate::Replacement::commit).
    pub unsafe fn enter(&mut self, entry: impl AsRef<[u8]>) -> Result<Option<ModuleHandle>> {
        let completed = self.prelude.complete(entry.as_ref(), |name| self.declaration(name));
        let source = self.parse(&completed.text)?;
        let (defines_any, replaces_any) = self.verify(&source)?;
        let (source, linker) = (Arc::new(source), &self.library.linker);
        let (unit, values) = match (defines_any, replaces_any && linker.is_reloadable()) {
            (false, _) => (None, Vec::new()),
            (true, false) => (Some(linker.add(self.library.id, source)?), Vec::new()),
            // SAFETY: the caller's promise.
            (true, true) => unsafe { self.overlay(source) }?,
        };
        let displaced = self.prelude.accept(completed);
        let changes = (replaces_any || !displaced.is_empty()).then(|| Box::new(Changes { displaced, values }));
        self.entries.extend((unit.is_some() || changes.is_some()).then_some(Entry { unit, changes }));
        Ok(unit.map(|unit| self.library.handle(unit)))
    }

    /// Says whether the module defines anything, and whether the library does already.
    fn verify(&self, source: &LlvmSource) -> Result<(bool, bool)> {
        let (module, pipeline) = (source.module(), self.library.linker.pipeline());
        let (mut defines_any, mut replaces_any) = (false, false);
        for (id, global) in module.globals.iter().filter(|(_, global)| global.defined) {
            let replaces = self.library.linker.definition_of(self.library.id, module.name(id)).is_some();
            let check = |function: hotlink_ir::Function| {
                self.check_calls(source, &function.body)?;
                if replaces { Ok(()) } else { self.check_earlier_callers(source, id.as_u32()) }
            };
            let verified = match global.kind {
                GlobalKind::Function => pipeline.read(module, id).map_err(Error::from).and_then(check),
                _ => pipeline.read_initializer(module, id).map(drop).map_err(Error::from),
            };
            verified.map_err(|error| (source as &dyn Source).blame(id.as_u32(), error))?;
            defines_any = true;
            replaces_any |= replaces;
        }
        Ok((defines_any, replaces_any))
    }

    /// Puts `source` over the definitions of its names, and saves the values of the variables among those.
    unsafe fn overlay(&self, source: Arc<dyn Source>) -> Result<(Option<UnitId>, Vec<ReplacedVariable>)> {
        let new = symbols_of(&*source).map(|(_, symbol)| symbol);
        let mut values: Vec<ReplacedVariable> = new.filter_map(|symbol| self.value_replaced_by(symbol)).collect();
        let mut replacement = self.library.replacement().step(Step::Overlay(source));
        for ReplacedVariable { name, is_shared, bytes } in &mut values {
            let save = |old: &[u8], _: &mut [u8]| {
                *bytes = Some(old.to_vec());
                Ok(())
            };
            replacement = if *is_shared { replacement.migrate(&*name, save) } else { replacement.reset(&*name) };
        }
        // SAFETY: the caller's promise.
        let unit = unsafe { replacement.commit() }?.modules().first().map(|handle| handle.unit);
        Ok((unit, values))
    }

    fn value_replaced_by(&self, new: SymbolInfo) -> Option<ReplacedVariable> {
        let is_data = |kind| matches!(kind, SymbolKind::Variable | SymbolKind::ThreadLocal);
        let old = self.library.definition(&new.name).filter(|_| new.defined && !new.local)?.symbol;
        let is_shared = old.kind == SymbolKind::Variable && new.kind == old.kind;
        (is_data(old.kind) && is_data(new.kind)).then_some(ReplacedVariable { name: new.name, is_shared, bytes: None })
    }

    /// Takes back the last entry that succeeded, and gives the demangled names that it had defined or declared; `None` if
    /// no entry is left. What it replaced comes back: a variable with the value that it had then, and a thread-local
    /// with its initial one. If that is refused, nothing changes.
    ///
    /// # Safety
    ///
    /// As for [`Replacement::commit`](crate::Replacement::commit).
    pub unsafe fn undo(&mut self) -> Result<Option<Vec<String>>> {
        let Some(Entry { unit, changes }) = self.entries.last() else { return Ok(None) };
        let mut names: Vec<String> = changes.iter().flat_map(|changes| changes.displaced.names()).collect();
        // A later replacement may have retired the module already.
        if let Some((unit, source, _)) = unit.and_then(|unit| self.library.linker.latest_version(unit)) {
            let symbols = symbols_of(&*source).map(|(_, symbol)| symbol);
            names.extend(symbols.filter(|symbol| symbol.defined).map(|symbol| demangle(&symbol.name)));
            let values = changes.iter().flat_map(|changes| &changes.values);
            // SAFETY: the caller's promise.
            unsafe { self.remove(&self.library.handle(unit), &source, values) }?;
        }
        let changes = self.entries.pop().and_then(|entry| entry.changes);
        changes.into_iter().for_each(|changes| self.prelude.restore(changes.displaced));
        names.sort_unstable();
        names.dedup();
        Ok(Some(names))
    }

    unsafe fn remove<'a>(
        &self,
        module: &ModuleHandle,
        source: &Arc<dyn Source>,
        values: impl Iterator<Item = &'a ReplacedVariable>,
    ) -> Result<()> {
        let (linker, library) = (&self.library.linker, self.library.id);
        if !linker.is_reloadable() {
            return module.remove();
        }
        let prevails = |value: &&ReplacedVariable| {
            linker.definition_of(library, &value.name).is_some_and(|it| Arc::ptr_eq(&it.0, source))
        };
        let restore = |replacement: Replacement<'a>, value: &'a ReplacedVariable| match &value.bytes {
            None => replacement.reset(&value.name),
            Some(saved) => replacement.migrate(&value.name, |_, new| {
                new.iter_mut().zip(saved.iter()).for_each(|(byte, saved)| *byte = *saved);
                Ok(())
            }),
        };
        // SAFETY: the caller's promise.
        unsafe { values.filter(prevails).fold(self.library.replacement().remove(module), restore).commit() }.map(drop)
    }

    /// The names that entries have declared and not defined.
    pub fn declared_names(&self) -> impl Iterator<Item = &[u8]> {
        self.prelude.names(b'@')
    }

    /// The names of the types that entries have defined, without their `%`.
    pub fn type_names(&self) -> impl Iterator<Item = &[u8]> {
        self.prelude.names(b'%')
    }

    /// What one of those stands for, as it was entered.
    pub fn type_definition(&self, name: impl AsRef<[u8]>) -> Option<&[u8]> {
        self.prelude.type_definition(name.as_ref())
    }

    /// The signature that an entry has declared for a function that no entry defines, such as one of the process.
    pub fn declared_signature(&self, name: impl AsRef<[u8]>) -> Option<Signature> {
        let name = name.as_ref();
        let source = self.parse(&self.prelude.complete(self.prelude.declaration(name)?, |_| None).text).ok()?;
        let signature = source.signature(source.module().find(name)?.as_u32(), self.library.linker.pipeline());
        signature.ok()?.as_ref().map(Signature::of_ir)
    }

    fn parse(&self, module: &[u8]) -> Result<LlvmSource> {
        let pipeline = self.library.linker.pipeline();
        let module = pipeline.step("read index", || text::parse(module, &pipeline.types));
        let source = LlvmSource::new(&self.name, module.map_err(|error| Error::from(error).in_file(&self.name))?);
        source.require_target(pipeline).map(|()| source)
    }

    /// Declares `name`, if it means anything.
    fn declaration(&self, name: &[u8]) -> Option<String> {
        let (linker, pipeline) = (&self.library.linker, self.library.linker.pipeline());
        if name.starts_with(b"llvm.") || !self.library.contains(name).ok()? {
            return None;
        }
        let definition = linker.definition_of(self.library.id, name);
        Some(match definition.as_ref().map(|(source, index)| source.item(*index).kind) {
            Some(ItemKind::Variable) => print::variable_declaration(name, false),
            Some(ItemKind::ThreadLocal) => print::variable_declaration(name, true),
            _ => {
                let signature = definition.and_then(|(source, index)| source.signature(index, pipeline).ok()?);
                print::function_declaration(name, signature.as_ref(), &pipeline.types)
            }
        })
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Session").field("library", &self.library).field("name", &self.name).finish_non_exhaustive()
    }
}
