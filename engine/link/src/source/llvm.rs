//! An LLVM module as a [`Source`]. Its items are its globals.

use std::borrow::Cow;
use std::sync::Arc;

use hotlink_codegen::{self as codegen, Compiled};
use hotlink_debuginfo::Global;
use hotlink_ir::type_ids::TypeMember;
use hotlink_ir::{
    self as ir, Body, Builder, GlobalId, GlobalKind, Initializer, Linkage, Module, Signature, Summary, SymbolId, Value,
    Visibility, image,
};
use hotlink_read::{Bytes, debug};
use hotlink_runtime::defer_fork;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::aliases;
use crate::cache::Cached;
use crate::compile::first_tier;
use crate::native::Original;
use crate::symbols::sections::{DEFAULT_PRIORITY, RoutineSection};
use crate::tables::Name;
use crate::{Error, ErrorKind, Fixup, Forward, Item, ItemKind, Job, Pipeline, Result, Routine, Source, Tier, Variable};

/// A module that was read from bitcode or text.
#[derive(Debug)]
pub struct LlvmSource {
    label: Label,
    module: Module,
    cached: Option<Box<Cached>>,
    pub(crate) original: Option<Box<Original>>,
    learnt: Mutex<Option<Box<Learnt>>>,
    declares_is_constant: bool,
}

/// What has been needed so far, and is worth keeping.
#[derive(Debug, Default)]
struct Learnt {
    summaries: FxHashMap<GlobalId, Arc<Summary>>,
    alias_ends: aliases::Ends,
}

/// A short one takes no allocation, which counts when each module is one small function.
#[derive(Debug)]
struct Label(Name);

impl std::ops::Deref for Label {
    type Target = str;

    fn deref(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }
}

/// A variable that lists constructors or destructors.
#[derive(Clone, Copy)]
enum RoutineList {
    /// One of LLVM's own, with a priority in each entry.
    Appended {
        is_destructor: bool,
    },
    Section(RoutineSection),
}

impl LlvmSource {
    /// Wraps a module.
    pub fn new(label: &str, module: Module) -> Self {
        Self {
            declares_is_constant: first_tier::declares_is_constant(&module),
            label: Label(Name::from_slice(label.as_bytes())),
            module,
            cached: None,
            original: None,
            learnt: Mutex::default(),
        }
    }

    /// Lets the pipeline's cache, if it has one, keep the code of a module that was read from `file`.
    #[must_use]
    pub fn read_from(self, file: &[u8], pipeline: &Pipeline) -> Self {
        let hash = |_| pipeline.timer.time("cache: hash file", || Box::new(Cached::new(file)));
        Self { cached: pipeline.cache.as_ref().map(hash), ..self }
    }

    /// Lets the hook for native code, if there is one, be asked about a module that was read from `file`.
    #[must_use]
    pub fn keeping(self, file: &Bytes, pipeline: &Pipeline) -> Self {
        Self { original: pipeline.keeps_files.then(|| Original::new(file)), ..self }
    }

    pub(crate) fn cached(&self) -> Option<&Cached> {
        self.cached.as_deref()
    }

    /// The module.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The summary of a function: the module's own if it has one, and else what `compute` gives the first time.
    pub(crate) fn summary(&self, id: GlobalId, compute: impl FnOnce() -> Option<Summary>) -> Option<Arc<Summary>> {
        if let Some(known) = self.learnt.lock().as_ref().and_then(|known| known.summaries.get(&id)) {
            return Some(Arc::clone(known));
        }
        let summary = Arc::new(self.module.contents.summary(id).cloned().or_else(compute)?);
        self.learnt.lock().get_or_insert_default().summaries.insert(id, Arc::clone(&summary));
        Some(summary)
    }

    /// What an alias or an ifunc itself names.
    fn named_by(&self, index: u32, pipeline: &Pipeline) -> Result<aliases::Target> {
        let Initializer { body, root } = pipeline.read_initializer(&self.module, GlobalId::from_u32(index))?;
        let sum = image::evaluate(&body, root)?;
        match (item_of(&body, sum.plus), sum.minus) {
            (Some(item), None) => Ok((item, sum.addend)),
            _ => Err(Error::new(ErrorKind::Invalid, "an alias or an ifunc must name a global")),
        }
    }

    fn routine_list(&self, id: GlobalId) -> Option<RoutineList> {
        let global = &self.module.globals[id];
        if global.kind != GlobalKind::Variable || !global.defined {
            return None;
        }
        if global.linkage == Linkage::Appending {
            let name = self.module.name(id);
            let is_destructor = name == b"llvm.global_dtors";
            return (is_destructor || name == b"llvm.global_ctors").then_some(RoutineList::Appended { is_destructor });
        }
        RoutineSection::named(self.module.contents.section(id)?).map(RoutineList::Section)
    }

    fn listed_routines(&self, id: GlobalId, list: RoutineList, pipeline: &Pipeline) -> Result<Vec<Routine>> {
        let is_destructor = match list {
            RoutineList::Appended { is_destructor } => is_destructor,
            RoutineList::Section(list) => {
                let fixups = self.variable(id.as_u32(), pipeline)?.fixups.into_iter();
                return Ok(list.routines(fixups.filter_map(|fixup| fixup.plus).collect(), id.as_u32()).collect());
            }
        };
        let Initializer { mut body, root } = pipeline.read_initializer(&self.module, id)?;
        let ir::Op::Const(ir::Constant::Aggregate(entries)) = body.op(root) else { return Ok(Vec::new()) };
        let mut routines = Vec::new();
        let entries = body[entries].to_vec();
        for entry in entries {
            let mut builder = Builder::new(&mut body, &pipeline.types);
            let [priority, function, key] = [0, 1, 2].map(|field| builder.constant_member(entry, field));
            let priority = priority.and_then(|priority| body.bits(priority)).unwrap_or(DEFAULT_PRIORITY.into()) as u32;
            if let Some(function) = item_at(&body, function)? {
                routines.push(Routine { function, priority, is_destructor, key: item_at(&body, key)? });
            }
        }
        Ok(routines)
    }
}

/// The item that a constant points to; `None` for a null pointer.
fn item_at(body: &Body, pointer: Option<Value>) -> ir::Result<Option<u32>> {
    let sum = pointer.map(|pointer| image::evaluate(body, pointer)).transpose()?;
    Ok(item_of(body, sum.and_then(|sum| sum.plus)))
}

fn item_of(body: &Body, symbol: Option<SymbolId>) -> Option<u32> {
    match body[symbol?] {
        ir::Symbol::Global(id) | ir::Symbol::ThreadLocal(id) => Some(id.as_u32()),
        _ => None,
    }
}

impl Source for LlvmSource {
    fn label(&self) -> &str {
        &self.label
    }

    fn item_count(&self) -> u32 {
        self.module.globals.len() as u32
    }

    fn item(&self, index: u32) -> Item {
        let global = &self.module.globals[GlobalId::from_u32(index)];
        let kind = match global.kind {
            GlobalKind::Function => ItemKind::Function,
            GlobalKind::Variable if global.thread_local => ItemKind::ThreadLocal,
            GlobalKind::Variable => ItemKind::Variable,
            GlobalKind::Alias => ItemKind::Alias,
            GlobalKind::IFunc => ItemKind::IFunc,
        };
        let unnamed = global.name.len == 0 && global.defined;
        let linkage = if unnamed { Linkage::Private } else { global.linkage };
        Item { kind, linkage, defined: global.defined, hidden: global.visibility == Visibility::Hidden }
    }

    fn name(&self, index: u32) -> Cow<'_, [u8]> {
        Cow::Borrowed(self.module.name(GlobalId::from_u32(index)))
    }

    fn comdat(&self, index: u32) -> Option<&[u8]> {
        let comdat = self.module.comdats.get(self.module.globals[GlobalId::from_u32(index)].comdat?)?;
        comdat.deduplicate.then(|| self.module.text(comdat.name))
    }

    fn section(&self, index: u32) -> Option<&[u8]> {
        self.module.contents.section(GlobalId::from_u32(index))
    }

    fn alignment(&self, index: u32) -> Option<ir::Align> {
        self.module.globals[GlobalId::from_u32(index)].align
    }

    fn require_target(&self, pipeline: &Pipeline) -> Result<()> {
        let target = pipeline.target.architecture();
        let Some(other) = self.module.architecture.filter(|&other| other != target) else { return Ok(()) };
        let cause = format_args!("the module was built for {}, not for {}", other.triple(), target.triple());
        Err(Error::new(ErrorKind::Unsupported, cause).in_file(&self.label))
    }

    fn compile(&self, index: u32, job: &mut Job<'_>) -> Result<Compiled> {
        let (id, pipeline) = (GlobalId::from_u32(index), job.pipeline());
        if job.tier == Tier::Counting && self.declares_is_constant {
            let function = job.decoded.take().map_or_else(|| pipeline.read(&self.module, id), Ok)?;
            if first_tier::asks_what_is_constant(&function, &self.module, pipeline) {
                job.tier = Tier::Optimised;
            }
            job.decoded = Some(function);
        }
        let compiled = job.compile(&self.module, id)?;
        if let Some(fault) = debug::take_fault(&self.module) {
            job.linker.notify(&Error::from(fault).in_file(&self.label));
        }
        Ok(compiled)
    }

    fn index_of(&self, symbol: &codegen::Symbol) -> Option<u32> {
        match symbol {
            codegen::Symbol::Global(id) => Some(id.as_u32()),
            _ => None,
        }
    }

    fn signature(&self, index: u32, pipeline: &Pipeline) -> Result<Option<Signature>> {
        let declaration = || self.module.declaration(&pipeline.types, GlobalId::from_u32(index));
        let (signature, _) = pipeline.step("decode signature", declaration)?;
        Ok(Some(pipeline.types[signature].clone()))
    }

    fn variable(&self, index: u32, pipeline: &Pipeline) -> Result<Variable> {
        let (id, types) = (GlobalId::from_u32(index), &pipeline.types);
        let Initializer { body, root } = pipeline.read_initializer(&self.module, id)?;
        let (bytes, fixups) = image::write(&body, types, root)?;
        let fixups = fixups.into_iter().map(|image::Fixup { offset, size, sum }| Fixup {
            offset,
            size,
            plus: item_of(&body, sum.plus),
            minus: item_of(&body, sum.minus),
            addend: sum.addend,
        });
        let (global, ty) = (&self.module.globals[id], body.ty(root));
        let align = self.module.variable_align(types, id, ty);
        Ok(Variable { size: types.size_of(ty), align, writable: !global.constant, fixups: fixups.collect(), bytes })
    }

    fn forward(&self, index: u32, pipeline: &Pipeline) -> Result<Forward> {
        let (first, offset) = self.named_by(index, pipeline)?;
        if !aliases::is_link(&self.module, first) {
            return Ok(Forward::Item(first, offset));
        }
        let _fork = defer_fork();
        let known = |alias| self.learnt.lock().as_ref()?.alias_ends.get(alias);
        let step = |alias| known(alias).map_or_else(|| self.named_by(alias, pipeline), Ok);
        let (chain, end) = aliases::walk(&self.module, first, step)?;
        self.learnt.lock().get_or_insert_default().alias_ends.record(&chain, end);
        Ok(Forward::Item(end, chain.iter().fold(offset, |sum, &(_, step)| sum.wrapping_add(step))))
    }

    fn type_members(&self, index: u32, pipeline: &Pipeline) -> Result<Vec<TypeMember<'_>>> {
        let (module, id) = (&self.module, GlobalId::from_u32(index));
        Ok(pipeline.step("decode types", || module.contents.type_members(module, &pipeline.types, id))?)
    }

    fn describe_variable(&self, index: u32, pipeline: &Pipeline) -> Vec<Global> {
        pipeline.step("describe data", || debug::variables(&self.module, &pipeline.types, GlobalId::from_u32(index)))
    }

    fn with_locations(&self, index: u32, pipeline: &Pipeline) -> Option<ir::Function> {
        pipeline
            .step("decode lines", || debug::with_locations(&self.module, &pipeline.types, GlobalId::from_u32(index)))
    }

    fn has_routines(&self) -> bool {
        self.module.globals.keys().any(|id| self.routine_list(id).is_some())
    }

    fn routines(&self, pipeline: &Pipeline) -> Result<Vec<Routine>> {
        let mut routines = Vec::new();
        for id in self.module.globals.keys() {
            if let Some(list) = self.routine_list(id) {
                let listed = self.listed_routines(id, list, pipeline);
                routines.extend(listed.map_err(|error| error.in_symbol(self.module.name(id)).in_file(&self.label))?);
            }
        }
        Ok(routines)
    }
}
