//! What a library defines now, to be listed and printed.

use std::any::Any;
use std::sync::Arc;

use hotlink_ir::{GlobalId, GlobalKind, print};
use hotlink_link::{LlvmSource, Source, UnitId};

use crate::clif::TextSource;
use crate::file::{describe, symbols_of};
use crate::{Error, ErrorKind, Form, Library, ModuleHandle, Result, Signature, Symbol, SymbolInfo, SymbolKind, emit};

/// A function, a variable or an alias that prevails in its library, or is local to a module there. It goes on
/// describing the same definition after that has been replaced.
#[derive(Clone)]
pub struct Definition {
    /// Its name and its kind.
    pub symbol: SymbolInfo,
    library: Library,
    source: Arc<dyn Source>,
    index: u32,
    /// Only a local definition needs it.
    unit: Option<UnitId>,
}

impl Library {
    /// What this library itself defines by the linker name `name`. Nothing is compiled, and no archive is searched.
    pub fn definition(&self, name: impl AsRef<[u8]>) -> Option<Definition> {
        let (source, index) = self.linker.definition_of(self.id, name.as_ref())?;
        let symbol = describe(source.item(index), name.as_ref())?;
        Some(Definition { symbol, library: self.clone(), source, index, unit: None })
    }

    /// All that this library defines, in no particular order. An archive counts with the members that have been needed.
    pub fn definitions(&self) -> Vec<Definition> {
        self.linker.sources(self.id).iter().flat_map(|(unit, source)| self.definitions_in(*unit, source)).collect()
    }

    fn definitions_in(&self, unit: UnitId, source: &Arc<dyn Source>) -> impl Iterator<Item = Definition> {
        symbols_of(&**source).filter(|(_, symbol)| symbol.defined).filter_map(move |(index, symbol)| {
            let prevails =
                || self.linker.definition_of(self.id, &symbol.name).is_some_and(|it| Arc::ptr_eq(&it.0, source));
            let unit = symbol.local.then_some(unit);
            (symbol.local || prevails()).then(|| Definition {
                symbol,
                library: self.clone(),
                source: Arc::clone(source),
                index,
                unit,
            })
        })
    }
}

impl ModuleHandle {
    fn latest(&self) -> Option<(UnitId, Arc<dyn Source>, Library)> {
        let linker = self.linker.upgrade()?;
        let (unit, source, id) = linker.latest_version(self.unit)?;
        Some((unit, source, Library { linker, id }))
    }

    /// The part of [`Library::definitions`] that is this module's; none for an archive.
    pub fn definitions(&self) -> Vec<Definition> {
        self.latest().map(|(unit, source, library)| library.definitions_in(unit, &source).collect()).unwrap_or_default()
    }

    /// The signature with which this module declares a function that it does not define.
    pub fn declared_signature(&self, name: impl AsRef<[u8]>) -> Option<Signature> {
        let (name, (_, source, library)) = (name.as_ref(), self.latest()?);
        let index = (0..source.item_count()).find(|&index| *source.name(index) == *name)?;
        describe(source.item(index), name).filter(|symbol| !symbol.defined && symbol.kind == SymbolKind::Function)?;
        source.signature(index, library.linker.pipeline()).ok()?.as_ref().map(Signature::of_ir)
    }
}

impl Definition {
    /// What messages call its module.
    pub fn module(&self) -> &str {
        self.source.label()
    }

    fn llvm(&self) -> Option<(&LlvmSource, GlobalId)> {
        (&*self.source as &dyn Any).downcast_ref().map(|source| (source, GlobalId::from_u32(self.index)))
    }

    /// Its type as LLVM's text has it, such as `i32 (ptr, ...)` or `constant [4 x i8]`; `None` if it states none.
    pub fn type_text(&self) -> Result<Option<String>> {
        let (pipeline, blame) = (self.library.linker.pipeline(), |error| self.source.blame(self.index, error));
        if self.symbol.kind == SymbolKind::Function {
            let signature = self.source.signature(self.index, pipeline).map_err(blame)?;
            return Ok(signature.map(|signature| print::signature(&signature, &pipeline.types)));
        }
        let Some((module, id)) = self.llvm().map(|(source, id)| (source.module(), id)) else { return Ok(None) };
        let global = module.globals[id];
        if global.kind != GlobalKind::Variable {
            return Ok(None);
        }
        let ty = pipeline.step("decode data", || module.variable_type(&pipeline.types, id));
        let (sharing, kind) = (
            if global.thread_local { "thread_local " } else { "" },
            if global.constant { "constant" } else { "global" },
        );
        Ok(ty.map_err(|error| blame(error.into()))?.map(|ty| format!("{sharing}{kind} {}", pipeline.types.display(ty))))
    }

    /// Prints it as [`ModuleFile::emit_function`](crate::ModuleFile::emit_function) does, which compiles it on its own.
    /// Anything but a function has only [`Form::Read`].
    pub fn emit(&self, form: Form<'_>) -> Result<String> {
        let (linker, pipeline) = (&self.library.linker, self.library.linker.pipeline());
        let refuse = |cause| self.source.blame(self.index, Error::new(ErrorKind::Mismatch, cause));
        match (self.llvm(), (&*self.source as &dyn Any).downcast_ref::<TextSource>()) {
            (Some((source, id)), _) if source.module().globals[id].kind == GlobalKind::Function => {
                linker.on_engine_stack(|| emit::function_text(source, id, form, linker))
            }
            (Some((source, id)), _) if form == Form::Read => {
                let initializer = pipeline.read_initializer(source.module(), id);
                let initializer = initializer.map_err(|error| self.source.blame(self.index, error))?;
                Ok(print::data(initializer, id, source.module(), &pipeline.types))
            }
            (Some(_), _) => Err(refuse("it is not a function, so it has no code")),
            (None, Some(clif)) => {
                clif.print(self.index, form, pipeline).map_err(|it| self.source.blame(self.index, it))
            }
            (None, None) => Err(refuse("it does not come from LLVM's IR or from a CLIF file, so it cannot be printed")),
        }
    }

    /// Does what [`Library::lookup`] does, also for a local definition.
    ///
    /// # Safety
    ///
    /// As for that.
    pub unsafe fn lookup(&self) -> Result<Symbol> {
        // SAFETY: the caller's promise.
        let Some(unit) = self.unit else { return unsafe { self.library.lookup(&self.symbol.name) } };
        let held = self.library.linker.lookup_item(unit, self.index)?;
        // SAFETY: the caller's promise.
        unsafe { Symbol::initialised(held) }
    }
}

impl std::fmt::Debug for Definition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Definition").field("symbol", &self.symbol).field("module", &self.module()).finish()
    }
}
