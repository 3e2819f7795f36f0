//! Adds the entries of each unsplit [coroutine](hotlink_ir::coroutine) to a module's index.

use hotlink_debuginfo as debuginfo;
use hotlink_ir::coroutine::{self, Part};
use hotlink_ir::type_ids::TypeMember;
use hotlink_ir::{
    Attributes, Contents, Error, Function, FunctionFlags, Global, GlobalId, GlobalKind, Initializer, Linkage, Module,
    Result, Signature, SignatureId, Span, Summary, Type, Types, Visibility,
};

use crate::debug::{Described, Describer};
use crate::layouts::{self, Access, Structure, Typed};

const SUFFIXES: [&[u8]; 2] = [b".resume", b".destroy"];

/// A reader's contents, and after its globals two more for each coroutine.
pub(crate) struct WithEntries {
    inner: Box<dyn Contents>,
    /// In ascending order.
    coroutines: Vec<GlobalId>,
    first_entry: u32,
    /// The entries' names, whose spans count on from the end of the reader's strings.
    names: Vec<u8>,
}

/// Costs a module without coroutines only a look at the names that it declares.
pub(crate) fn complete_bitcode(module: Module, types: &Types) -> Result<Module> {
    let is_intrinsic = |global: &Global| !global.defined && module.text(global.name).starts_with(b"llvm.coro.id");
    if module.globals.values().any(is_intrinsic) { add_entries(module, types) } else { Ok(module) }
}

/// Text need not declare intrinsics. The word that is sought is in both spellings of the attribute.
pub(crate) fn complete_text(module: Module, source: &[u8], types: &Types) -> Result<Module> {
    if memchr::memmem::find(source, b"presplit").is_some() { add_entries(module, types) } else { Ok(module) }
}

fn add_entries(mut module: Module, types: &Types) -> Result<Module> {
    let is_coroutine = |&id: &GlobalId| {
        let Global { kind, defined, .. } = module.globals[id];
        let is_marked = |(_, attributes): (_, Attributes)| attributes.flags.contains(FunctionFlags::COROUTINE);
        kind == GlobalKind::Function && defined && module.declaration(types, id).is_ok_and(is_marked)
    };
    let coroutines: Vec<GlobalId> = module.globals.keys().filter(is_coroutine).collect();
    let (first_entry, mut names) = (module.globals.len() as u32, Vec::new());
    for (&id, suffix) in coroutines.iter().flat_map(|id| SUFFIXES.map(|suffix| (id, suffix))) {
        let (start, name) = (module.contents.strings().len() + names.len(), [module.name(id), suffix].concat());
        u32::try_from(start + name.len()).map_err(|_| Error::limit("the names in a file can take at most 4 GiB"))?;
        module.globals.push(Global {
            name: Span { start: start as u32, len: name.len() as u32 },
            linkage: Linkage::Internal,
            visibility: Visibility::Default,
            comdat: None,
            ..module.globals[id]
        });
        names.extend(name);
    }
    Ok(Module { contents: Box::new(WithEntries { inner: module.contents, coroutines, first_entry, names }), ..module })
}

impl WithEntries {
    /// The global that the reader has for `id`.
    fn original(&self, id: GlobalId) -> GlobalId {
        self.coroutine_of(id).unwrap_or(id)
    }

    fn part(&self, id: GlobalId) -> Option<Part<GlobalId>> {
        if let Some(number) = id.as_u32().checked_sub(self.first_entry) {
            return Some(if number % 2 == 0 { Part::Resume } else { Part::Destroy });
        }
        let resume = self.first_entry + 2 * self.coroutines.binary_search(&id).ok()? as u32;
        Some(Part::Ramp([resume, resume + 1].map(GlobalId::from_u32)))
    }

    fn marked(&self, types: &Types, id: GlobalId, read: impl Fn(GlobalId) -> Result<Function>) -> Result<Function> {
        let mut function = read(self.original(id))?;
        self.part(id).into_iter().for_each(|part| coroutine::mark(&mut function, types, part));
        Ok(function)
    }

    fn reader(&self) -> Result<&dyn Typed> {
        layouts::typed(&*self.inner).ok_or_else(|| Error::internal("the module has no reader"))
    }
}

impl Contents for WithEntries {
    fn strings(&self) -> &[u8] {
        self.inner.strings()
    }

    fn text(&self, span: Span) -> &[u8] {
        match (span.start as usize).checked_sub(self.strings().len()) {
            Some(start) => self.names.get(start..start + span.len as usize).unwrap_or_default(),
            None => self.inner.text(span),
        }
    }

    fn coroutine_of(&self, id: GlobalId) -> Option<GlobalId> {
        self.coroutines.get(id.as_u32().checked_sub(self.first_entry)? as usize / 2).copied()
    }

    fn declaration(&self, module: &Module, types: &Types, id: GlobalId) -> Result<(SignatureId, Attributes)> {
        let (signature, mut attributes) = self.inner.declaration(module, types, self.original(id))?;
        if self.coroutine_of(id).is_none() {
            return Ok((signature, attributes));
        }
        attributes.flags -= FunctionFlags::ONLY_OF_RAMP;
        Ok((types.signature(Signature::plain([Type::Ptr], Type::Void)), attributes))
    }

    fn function(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Function> {
        // One of the hints decides where a coroutine's variables are.
        match self.part(id) {
            Some(_) => self.function_with_hints(module, types, id),
            None => self.inner.function(module, types, id),
        }
    }

    fn function_with_hints(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Function> {
        self.marked(types, id, |id| self.inner.function_with_hints(module, types, id))
    }

    fn initializer(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Initializer> {
        self.inner.initializer(module, types, self.original(id))
    }

    fn variable_type(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Option<Type>> {
        self.inner.variable_type(module, types, self.original(id))
    }

    fn type_members(&self, module: &Module, types: &Types, id: GlobalId) -> Result<Vec<TypeMember<'_>>> {
        if self.coroutine_of(id).is_some() { Ok(Vec::new()) } else { self.inner.type_members(module, types, id) }
    }

    fn summary(&self, id: GlobalId) -> Option<&Summary> {
        self.inner.summary(self.original(id))
    }

    fn section(&self, id: GlobalId) -> Option<&[u8]> {
        self.inner.section(self.original(id))
    }

    fn assembly(&self) -> &[u8] {
        self.inner.assembly()
    }
}

impl Described for WithEntries {
    fn describer(&self) -> Option<&std::sync::OnceLock<Box<Describer>>> {
        self.reader().ok()?.describer()
    }

    fn annotated(&self, module: &Module, types: &Types, id: GlobalId, describer: &Describer) -> Result<Function> {
        self.marked(types, id, |id| self.reader()?.annotated(module, types, id, describer))
    }

    fn variables(
        &self,
        module: &Module,
        types: &Types,
        id: GlobalId,
        describer: &Describer,
    ) -> Result<Vec<debuginfo::Global>> {
        self.reader()?.variables(module, types, self.original(id), describer)
    }
}

impl Typed for WithEntries {
    fn structures(&self, types: &Types) -> Vec<Structure> {
        self.reader().map(|reader| reader.structures(types)).unwrap_or_default()
    }

    fn accesses(&self, module: &Module, types: &Types, id: GlobalId) -> Result<(Function, Vec<Access>)> {
        self.reader()?.accesses(module, types, self.original(id))
    }

    fn definitions(&self, module: &Module, types: &Types, describer: &Describer) -> Vec<debuginfo::TypeRef> {
        self.reader().map(|reader| reader.definitions(module, types, describer)).unwrap_or_default()
    }
}
