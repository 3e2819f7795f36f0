//! Asks the host for native code where the engine has none: for a function that it cannot compile, and for `module asm`.

use std::sync::{Arc, OnceLock};

use hotlink_ir::{CallConv, GlobalId, GlobalKind, Module};
use hotlink_read::Bytes;
use hotlink_read::native::Object;
use parking_lot::Mutex;

use super::NativeSource;
use crate::error::contain;
use crate::tables::{Definition, SymbolId};
use crate::threads::claims::Task;
use crate::{Error, ErrorKind, Linker, LlvmSource, Result, Source, UnitId};

/// Gives the bytes of an ELF object for a [`NativeRequest`].
pub type NativeHook = Box<dyn Fn(&NativeRequest<'_>) -> Result<Vec<u8>> + Send + Sync>;

/// A part of an LLVM module that the engine cannot compile.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct NativeRequest<'a> {
    /// The name of the module.
    pub module: &'a str,
    /// The whole module, as the bitcode or the text that it was read from.
    pub ir: &'a [u8],
    /// The module's `module asm` text.
    pub assembly: &'a [u8],
    /// The linker name of the function that is wanted, or `None` if it is the assembly.
    pub function: Option<&'a [u8]>,
    /// What the engine lacks.
    pub cause: &'a str,
    /// The triple that the code is for.
    pub target: &'a str,
}

/// A part of a module whose code the host has supplied.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct SuppliedCode {
    /// The name of the module.
    pub module: String,
    /// The linker name of the function, or `None` for the module's assembly.
    pub function: Option<Vec<u8>>,
    /// What the engine lacks.
    pub cause: String,
}

/// What a module keeps if there is a hook.
#[derive(Debug)]
pub(crate) struct Original {
    file: Bytes,
    objects: Mutex<Vec<Arc<NativeSource>>>,
    /// Whether its functions can be split between the engine and another compiler.
    sharing: OnceLock<Result<()>>,
}

impl Original {
    pub(crate) fn new(file: &Bytes) -> Box<Self> {
        Box::new(Self { file: file.clone(), objects: Mutex::default(), sharing: OnceLock::new() })
    }
}

/// Lines that start so define nothing, and compilers and headers emit them by themselves.
const INERT: [&str; 12] = [
    ".globl",
    ".global",
    ".weak ",
    ".weak\t",
    ".hidden",
    ".symver",
    ".ident",
    ".text",
    ".previous",
    ".section .note",
    "#",
    "//",
];

pub(crate) fn has_assembly(module: &Module) -> bool {
    let mut statements = module.contents.assembly().split(|byte| b"\n;".contains(byte)).map(<[u8]>::trim_ascii);
    statements.any(|it| !it.is_empty() && !INERT.iter().any(|start| it.starts_with(start.as_bytes())))
}

/// LLVM would lay out the frame of an unsplit coroutine in another way than the engine does for its other parts.
fn refuse_coroutine(module: &Module, function: GlobalId) -> Result<()> {
    // The entries that resume and destroy coroutines come last.
    let mut coroutines = module.globals.keys().rev().map_while(|id| module.contents.coroutine_of(id));
    if module.contents.coroutine_of(function).is_some() || coroutines.any(|id| id == function) {
        return Err(Error::new(ErrorKind::Unsupported, "it is a coroutine; move that code to a function of its own"));
    }
    Ok(())
}

/// A module that the hook can be asked about.
fn with_original(source: &dyn Source) -> Option<(&LlvmSource, &Original)> {
    let module = source.llvm()?;
    Some((module, module.original.as_deref()?))
}

impl Linker {
    /// All the code that the hook has supplied, by module and name.
    pub fn supplied_code(&self) -> Vec<SuppliedCode> {
        self.lock().supplied_code.iter().cloned().collect()
    }

    /// Points the slot of `symbol` at code from the hook, if that can make up for `error`.
    pub(crate) fn supply_function(
        &self,
        symbol: SymbolId,
        at: Definition,
        source: &dyn Source,
        error: Error,
    ) -> Result<()> {
        let (object, entry) = self.object_for_function(source, at.index, error)?;
        let unit = self.add_supplement(at.unit, &object)?;
        self.place_native(symbol, Definition { unit, index: entry }, &*object)
    }

    /// The object and its item that can make up for `error` in a function.
    pub(crate) fn object_for_function(
        &self,
        source: &dyn Source,
        index: u32,
        error: Error,
    ) -> Result<(Arc<NativeSource>, u32)> {
        let Some((module, original)) = with_original(source).filter(|_| error.kind() == ErrorKind::Unsupported) else {
            return Err(error);
        };
        let supply = || {
            refuse_coroutine(module.module(), GlobalId::from_u32(index))?;
            original.sharing.get_or_init(|| self.require_shared_conventions(module.module())).clone()?;
            let object = self.object_for(module, original, Some(index), error.cause())?;
            let entry = object.entry_for(index).ok_or_else(|| Error::callback("the object does not define it"))?;
            Ok((object, entry))
        };
        supply()
            .map_err(|failure: Error| error.clone().adding(format_args!("nor is there native code for it: {failure}")))
    }

    /// Gives the symbols of a unit's `module asm` their definitions. If there are none to be had, that is a notice, as
    /// the program may not need them.
    pub(crate) fn supply_assembly(&self, unit: UnitId, source: &dyn Source) -> Result<()> {
        match self.object_for_assembly(source) {
            Ok(Some(object)) => self.add_supplement(unit, &object).map(drop),
            outcome => {
                outcome.err().inspect(|error| self.notify(error));
                Ok(())
            }
        }
    }

    pub(crate) fn object_for_assembly(&self, source: &dyn Source) -> Result<Option<Arc<NativeSource>>> {
        let Some((module, original)) = with_original(source).filter(|(it, _)| has_assembly(it.module())) else {
            return Ok(None);
        };
        self.object_for(module, original, None, "`module asm`").map(Some).map_err(|failure| {
            Error::new(ErrorKind::Unsupported, format_args!("its `module asm` is left out: {failure}"))
                .in_file(source.label())
        })
    }

    /// The engine compiles these as C's, and LLVM does not.
    fn require_shared_conventions(&self, module: &Module) -> Result<()> {
        let types = &self.pipeline.types;
        let differs = |id| {
            let convention = module.declaration(types, id).map(|(signature, _)| types[signature].convention);
            matches!(convention, Ok(CallConv::TAIL | CallConv::PRESERVE_NONE | CallConv::COLD | CallConv::CXX_FAST_TLS))
        };
        let mut functions = module.globals.iter().filter(|(_, global)| global.kind == GlobalKind::Function);
        let cause = match self.pipeline.step("decode signature", || functions.find(|&(id, _)| differs(id))) {
            Some((id, _)) => {
                format!("`{}` has a calling convention that native code cannot share", module.display_name(id))
            }
            None if module
                .globals
                .values()
                .any(|it| it.name.len == 0 && it.kind == GlobalKind::Variable && !it.constant) =>
            {
                "the module has a variable without a name, which native code cannot share".into()
            }
            None => return Ok(()),
        };
        Err(Error::new(ErrorKind::Unsupported, cause))
    }

    /// An earlier object of the module if that will do, and else the hook's.
    fn object_for(
        &self,
        source: &LlvmSource,
        original: &Original,
        function: Option<u32>,
        cause: &str,
    ) -> Result<Arc<NativeSource>> {
        let claim = self.claim(&mut self.lock(), Task::Supply(std::ptr::from_ref(original).addr()));
        let _claim = claim.ok_or_else(|| Error::callback("the hook needs the code that it is asked for"))?;
        let will_do = |object: &&Arc<NativeSource>| function.is_none_or(|index| object.entry_for(index).is_some());
        let (known, name) = (original.objects.lock().iter().find(will_do).cloned(), function.map(|it| source.name(it)));
        let object = match known {
            Some(object) => object,
            None => self.ask_hook(source, original, name.as_deref(), cause)?,
        };
        if will_do(&&object) {
            let supplied =
                SuppliedCode { module: source.label().into(), function: name.map(Into::into), cause: cause.into() };
            let is_new = self.lock().supplied_code.insert(supplied);
            self.pipeline.counters.functions_supplied.add(usize::from(is_new && function.is_some()));
        }
        Ok(object)
    }

    fn ask_hook(
        &self,
        source: &LlvmSource,
        original: &Original,
        function: Option<&[u8]>,
        cause: &str,
    ) -> Result<Arc<NativeSource>> {
        let (module, ir) = (source.module(), hotlink_read::ir_in(&original.file)?);
        let (assembly, target) = (module.contents.assembly(), self.options.architecture.triple());
        let request = NativeRequest { module: source.label(), ir: &ir, assembly, function, cause, target };
        let hook = self.options.native_code.as_ref().ok_or_else(|| Error::callback("there is no hook"))?;
        let bytes = self.pipeline.timer.time("native code hook", || contain(ErrorKind::Callback, || hook(&request)))?;
        let object = NativeSource::supplementing(source.label(), Object::read(bytes.into())?, module, &self.pipeline)?;
        object.require_target(&self.pipeline)?;
        let object = Arc::new(object);
        original.objects.lock().push(Arc::clone(&object));
        Ok(object)
    }

    /// Makes an object a unit that goes when its module does.
    pub(crate) fn add_supplement(&self, module: UnitId, object: &Arc<NativeSource>) -> Result<UnitId> {
        let supplement = object.supplement.as_ref().ok_or_else(|| crate::source::wrong_kind("supplement"))?;
        let _claim = self.claim(&mut self.lock(), Task::Supply(Arc::as_ptr(object).addr()));
        if let Some(&(_, unit)) = supplement.units.get() {
            return Ok(unit);
        }
        let library = self.lock().unit(module)?.library;
        let unit = self.add_alone_with(library, object.clone(), |tables, unit| {
            tables.unit(module)?;
            tables.units[module].ties().supplements.push(unit);
            tables.need(module, unit);
            supplement.units.get_or_init(|| (module, unit));
            Ok(())
        })?;
        for &(declared, defined) in &supplement.locals {
            let (symbol, mut tables) = (self.bind(unit, defined)?, self.lock());
            tables.unit(module).and(tables.symbol(symbol))?;
            tables.bind(module, declared, symbol);
        }
        Ok(unit)
    }
}

impl NativeSource {
    fn entry_for(&self, function: u32) -> Option<u32> {
        self.supplement.as_ref()?.functions.get(&function).copied()
    }
}
