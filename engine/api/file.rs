//! A file that has been read but not added, and what can be learnt from it.

use std::any::Any;
use std::path::Path;
use std::sync::Arc;

use hotlink_ir::{Architecture, Linkage};
use hotlink_link::{Item, ItemKind, Linker, LlvmSource, NativeSource, Source, UnitId, open_member};
use hotlink_read::{Archive, Bytes, Input};
use target_lexicon::Triple;

use crate::clif::TextSource;
use crate::debug::{Blob, FunctionInfo, SlotHome, TypeMap};
use crate::{Error, ErrorKind, Library, Limit, Result};

/// The index of a module or an archive. It can be listed, checked and printed without being
/// [added](Library::add) to a library of the engine that read it.
///
/// ```
/// # fn main() -> hotlink::Result<()> {
/// let engine = hotlink::Engine::new();
/// let file = engine.read_bytes("answer.ll", "define i32 @answer() { ret i32 42 }")?;
/// assert_eq!(file.symbols()?[0].name, b"answer");
/// file.check()?;
/// assert!(file.emit(hotlink::Form::Clif)?.contains("iconst"));
/// engine.add(file)?;
/// # Ok(())
/// # }
/// ```
pub struct ModuleFile {
    pub(crate) linker: Arc<Linker>,
    contents: Contents,
}

enum Contents {
    Module(Arc<LlvmSource>),
    Native(Arc<NativeSource>),
    Archive(String, Archive),
    Clif(Arc<TextSource>),
}

/// A name that a module defines or refers to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SymbolInfo {
    /// The name that it links by. See [`demangle`](crate::demangle).
    pub name: Vec<u8>,
    /// What it is.
    pub kind: SymbolKind,
    /// Whether the module defines it.
    pub defined: bool,
    /// Whether only the module itself can refer to it.
    pub local: bool,
    /// Whether another definition may override it or, if it is not defined, whether it may be missing.
    pub weak: bool,
    /// Whether other libraries are kept from seeing it.
    pub hidden: bool,
}

/// What a [`SymbolInfo`] names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SymbolKind {
    /// Code.
    Function,
    /// Data.
    Variable,
    /// Data of which each thread has its own.
    ThreadLocal,
    /// Another name for one of those.
    Alias,
}

impl Library {
    /// Reads the index of a file that [`Self::add_file`] would take, and adds nothing.
    pub fn read_file(&self, path: impl AsRef<Path>) -> Result<ModuleFile> {
        let (path, name) = (path.as_ref(), path.as_ref().to_string_lossy());
        let within = |size| self.linker.pipeline().types.limits().check(Limit::FileBytes, size);
        within(path.metadata().map_or(0, |it| it.len())).map_err(|error| Error::from(error).in_file(&name))?;
        let bytes = self.linker.pipeline().step("read file", || std::fs::read(path));
        let bytes = bytes.map_err(|error| Error::new(ErrorKind::Io, error).in_file(&name))?;
        self.read(&name, self.linker.keep(bytes, path), Some(path))
    }

    /// The same for what such a file would hold. Messages call it `name`.
    pub fn read_bytes(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Result<ModuleFile> {
        self.read(name, Bytes::from(bytes.into()), None)
    }

    fn read(&self, name: &str, bytes: Bytes, path: Option<&Path>) -> Result<ModuleFile> {
        if TextSource::recognises(&bytes) {
            let contents = Contents::Clif(Arc::new(TextSource::read(name, &bytes, self.linker.pipeline())?));
            return Ok(ModuleFile { linker: Arc::clone(&self.linker), contents });
        }
        let pipeline = self.linker.pipeline();
        let contents = match self.linker.open(name, bytes.clone(), path)? {
            Input::Module(module) => Contents::Module(Arc::new(
                LlvmSource::new(name, module).read_from(&bytes, pipeline).keeping(&bytes, pipeline),
            )),
            Input::Native(object) => Contents::Native(Arc::new(NativeSource::new(name, object)?)),
            Input::Archive(archive) => Contents::Archive(name.to_owned(), archive),
        };
        Ok(ModuleFile { linker: Arc::clone(&self.linker), contents })
    }
}

impl ModuleFile {
    /// The target that it was built for, if it says.
    pub fn target(&self) -> Option<Triple> {
        let architecture = self.sources().find_map(|source| {
            let source: Arc<dyn Any> = source.ok()?;
            let native = source.downcast_ref().map(NativeSource::architecture);
            native.or_else(|| source.downcast_ref::<LlvmSource>()?.module().architecture)
        });
        architecture.map(Architecture::triple)?.parse().ok()
    }

    /// Whether it is an archive, whose members are added as they are needed.
    pub fn is_archive(&self) -> bool {
        matches!(self.contents, Contents::Archive(..))
    }

    /// Its symbols, defined and undefined; for an archive, those of each member.
    pub fn symbols(&self) -> Result<Vec<SymbolInfo>> {
        let mut symbols = Vec::new();
        for source in self.sources() {
            symbols.extend(symbols_of(&*source?).map(|(_, symbol)| symbol));
        }
        Ok(symbols)
    }

    /// Decodes, verifies and compiles every body, and gives the first error. Names need not be defined, nothing is kept,
    /// and nothing runs.
    pub fn check(&self) -> Result<()> {
        self.sources().try_for_each(|source| {
            let source = source?;
            source.require_target(self.linker.pipeline())?;
            self.linker.check(&*source)
        })
    }

    /// Merges a blob into the engine's store, and makes it the one that an LLVM module's metadata refers into. Type `N`
    /// of the blob, whatever its kind, is written as
    ///
    /// ```text
    /// !DICompositeType(tag: DW_TAG_structure_type, flags: DIFlagFwdDecl, identifier: "hotlink.type.N")
    /// ```
    pub fn attach_types(&mut self, blob: &Blob) -> Result<TypeMap> {
        if let Contents::Archive(name, _) = &self.contents {
            return Err(Error::new(ErrorKind::Mismatch, "types cannot be attached to an archive").in_file(name));
        }
        let types = self.linker.pipeline().with_type_store(|store| store.merge(blob))?;
        if let Contents::Module(module) = &self.contents {
            hotlink_read::debug::attach_types(module.module(), &types);
        }
        Ok(types)
    }

    /// Does for the function `name` of a CLIF file what
    /// [`JITModule::describe_function`](crate::clif::JITModule::describe_function) does. Its instructions give their
    /// locations in hexadecimal, as in `@0001`.
    pub fn describe_function(&mut self, name: &str, function: FunctionInfo, homes: &[SlotHome]) -> Result<()> {
        let clif = if let Contents::Clif(clif) = &mut self.contents { Arc::get_mut(clif) } else { None };
        let clif = clif.ok_or_else(|| Error::new(ErrorKind::Mismatch, "only a CLIF function can be described"))?;
        clif.describe(name, function, homes, self.linker.pipeline())
    }

    pub(crate) fn clif(&self) -> Option<&TextSource> {
        match &self.contents {
            Contents::Clif(clif) => Some(clif),
            _ => None,
        }
    }

    /// The file's source, if it is one LLVM or CLIF module.
    pub(crate) fn only_module(&self) -> Option<Arc<dyn Source>> {
        matches!(self.contents, Contents::Module(_) | Contents::Clif(_)).then(|| self.sources().next()?.ok())?
    }

    /// Those of [`Self::sources`] that are LLVM modules.
    pub(crate) fn modules(&self) -> impl Iterator<Item = Result<Arc<LlvmSource>>> {
        let llvm = |source: Arc<dyn Source>| (source as Arc<dyn Any + Send + Sync>).downcast().ok();
        self.sources().filter_map(move |source| source.map(llvm).transpose())
    }

    /// The file's one source, or each member of the archive that defines something.
    fn sources(&self) -> Box<dyn Iterator<Item = Result<Arc<dyn Source>>> + '_> {
        let only = |source: Arc<dyn Source>| Box::new(std::iter::once(Ok(source)));
        match &self.contents {
            Contents::Module(module) => only(module.clone()),
            Contents::Native(object) => only(object.clone()),
            Contents::Clif(clif) => only(clif.clone()),
            Contents::Archive(name, archive) => {
                let mut members: Vec<usize> = archive.symbols().map(|(_, member)| member).collect();
                members.dedup();
                let open = |member| open_member(name, archive, member, self.linker.pipeline());
                Box::new(members.into_iter().map(open))
            }
        }
    }

    /// The module, for a replacement.
    pub(crate) fn into_source(self) -> Result<Arc<dyn Source>> {
        match self.contents {
            Contents::Module(module) => module.require_target(self.linker.pipeline()).map(|()| module as _),
            Contents::Clif(clif) => Ok(clif),
            Contents::Native(object) => {
                let cause = "a native object cannot be part of a replacement; add it by itself, or start again";
                Err(Error::new(ErrorKind::Unsupported, cause).in_file(object.label()))
            }
            Contents::Archive(name, _) => {
                Err(Error::new(ErrorKind::Unsupported, "an archive cannot be part of a replacement").in_file(&name))
            }
        }
    }

    pub(crate) fn add_to(self, library: &Library) -> Result<UnitId> {
        library.require_own(&self.linker)?;
        match self.contents {
            Contents::Module(module) => {
                module.require_target(self.linker.pipeline())?;
                self.linker.add(library.id, module)
            }
            Contents::Native(object) => {
                object.require_target(self.linker.pipeline())?;
                self.linker.add(library.id, object)
            }
            Contents::Clif(clif) => self.linker.add(library.id, clif),
            Contents::Archive(name, archive) => self.linker.add_archive(library.id, &name, archive),
        }
    }
}

/// The items of `source` that have names, with their numbers.
pub(crate) fn symbols_of(source: &dyn Source) -> impl Iterator<Item = (u32, SymbolInfo)> {
    let items: Vec<_> = match (source as &dyn Any).downcast_ref::<NativeSource>() {
        Some(native) => native.named_items().collect(),
        None => (0..source.item_count()).map(|index| (index, source.item(index))).collect(),
    };
    items.into_iter().filter_map(|(index, item)| Some((index, describe(item, &source.name(index))?)))
}

pub(crate) fn describe(item: Item, name: &[u8]) -> Option<SymbolInfo> {
    let kind = match item.kind {
        ItemKind::Variable => SymbolKind::Variable,
        ItemKind::ThreadLocal => SymbolKind::ThreadLocal,
        ItemKind::Alias => SymbolKind::Alias,
        ItemKind::Function | ItemKind::Native | ItemKind::IFunc | ItemKind::Lazy | ItemKind::Host(_) => {
            SymbolKind::Function
        }
    };
    let local = item.linkage.is_local();
    (!name.is_empty() && !name.starts_with(b"llvm.")).then(|| SymbolInfo {
        name: name.to_vec(),
        kind,
        defined: item.defined && item.linkage != Linkage::AvailableExternally,
        local,
        weak: !local && !matches!(item.linkage, Linkage::External | Linkage::AvailableExternally),
        hidden: item.hidden,
    })
}

impl std::fmt::Debug for ModuleFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ModuleFile").finish_non_exhaustive()
    }
}
