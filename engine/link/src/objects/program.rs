//! What every item means, once all inputs are there.
//!
//! The optimiser asks the linker's tables, as it does in the JIT. So each item is bound at the start, and whatever the
//! final link may still decide is bound to a symbol that looks like the host's.

use std::collections::BTreeSet;
use std::sync::Arc;

use hotlink_ir::{GlobalId, Linkage, Module, Visibility};
use hotlink_passes::{support_code, type_table::ROOT};
use rustc_hash::{FxHashMap, FxHashSet};

use super::gather::Pieces;
use super::piece::Target;
use super::{Keep, ObjectLink, Output, type_table};
use crate::import::is_interposable;
use crate::native::has_assembly;
use crate::substitutes::rust_allocator;
use crate::tables::{Definition, Name, Origin, SymbolId};
use crate::{
    Error, ErrorKind, Forward, Item, ItemKind, LibraryId, Linker, LlvmSource, NativeSource, Result, Routine, Source,
    UnitId,
};

/// The origin of a name that no input defines.
pub(super) const IN_LIBRARY: Origin = Origin::Imported(1);
/// That of one which native code defines, or may override.
const OPAQUE: Origin = Origin::Imported(2);

pub(super) struct Program<'a> {
    pub(super) link: &'a ObjectLink,
    pub(super) linker: &'a Linker,
    pub(super) output: Output,
    /// The units of the main library, as the caller added them.
    pub(super) inputs: Vec<(UnitId, Arc<dyn Source>)>,
    /// The units whose code goes into the partitions.
    members: FxHashMap<UnitId, Member>,
    pub(super) outside: Vec<Outside>,
    outside_numbers: FxHashMap<Name, u32>,
    /// The names that native objects use or define.
    native_names: FxHashSet<Name>,
    /// The names that some item declares to be hidden.
    hidden_names: FxHashSet<Name>,
    /// The definitions that keep their names, if they are live.
    pub(super) public: FxHashSet<Definition>,
    /// The definitions that must be there, and that no section may drop.
    pub(super) used: FxHashSet<Definition>,
    /// Constructors and destructors, each with its function.
    pub(super) routines: Vec<(Routine, Target)>,
    /// What is live and has not been gathered yet.
    pub(super) pending: Vec<Definition>,
}

struct Member {
    rank: usize,
    source: Arc<dyn Source>,
    targets: Vec<Target>,
}

/// A name that the final link resolves.
pub(super) struct Outside {
    pub(super) name: Name,
    /// Whether every reference allows it to be missing.
    pub(super) is_weak: bool,
    pub(super) is_thread_local: bool,
    /// Whether a module declares it as a function. A native object does not say.
    pub(super) is_function: bool,
    symbol: SymbolId,
}

impl<'a> Program<'a> {
    pub(super) fn new(link: &'a ObjectLink, output: Output) -> Result<Self> {
        let linker = &*link.linker;
        complete_rust(linker)?;
        let mut program = Self {
            link,
            linker,
            output,
            inputs: linker.sources(LibraryId::MAIN),
            members: FxHashMap::default(),
            outside: Vec::new(),
            outside_numbers: FxHashMap::default(),
            native_names: FxHashSet::default(),
            hidden_names: FxHashSet::default(),
            public: FxHashSet::default(),
            used: FxHashSet::default(),
            routines: Vec::new(),
            pending: Vec::new(),
        };
        let mut inputs = program.inputs.clone();
        // An object from the hook refers to the items of its module.
        inputs.sort_by_key(|(_, source)| NativeSource::of(&**source).is_some());
        inputs.iter().try_for_each(|(unit, source)| program.survey(*unit, source))?;
        let ours = inputs.iter().filter(|(_, source)| !is_passed_on(&**source));
        ours.clone().try_for_each(|(unit, source)| program.choose_public(*unit, &**source))?;
        ours.clone().try_for_each(|(unit, source)| program.admit(*unit, Arc::clone(source)))?;
        Ok(program)
    }

    fn survey(&mut self, unit: UnitId, source: &Arc<dyn Source>) -> Result<()> {
        let is_native = is_passed_on(&**source);
        for (index, item) in source.items().filter(|(_, item)| !item.linkage.is_local()) {
            let name = || Name::from_slice(&self.linker.lock().name_meant(LibraryId::MAIN, &**source, index));
            self.native_names.extend(is_native.then(name));
            self.hidden_names.extend(item.hidden.then(name));
        }
        let is_supplied = self.linker.lock().unit(unit)?.ties.as_ref().is_some_and(|it| !it.supplements.is_empty());
        if module_of(&**source).is_some_and(has_assembly) && !is_supplied {
            let cause = "it has `module asm`, and there is no native code for that";
            return Err(Error::new(ErrorKind::Unsupported, cause).in_file(source.label()));
        }
        Ok(())
    }

    fn choose_public(&mut self, unit: UnitId, source: &dyn Source) -> Result<()> {
        for (index, item) in source.items().filter(|(_, item)| item.is_exported()) {
            let (definition, name) = (Definition { unit, index }, source.name(index));
            let is_named = self.is_known_outside(&name);
            let is_of_class = match self.link.keeps {
                Keep::Named => false,
                Keep::Exported => !self.is_hidden(&name),
                Keep::All => true,
            };
            if (is_named || is_of_class) && self.prevailing(LibraryId::MAIN, &name) == Some(definition) {
                self.public.insert(definition);
                // Whoever else needs an inline function has a copy of it.
                let is_optional = matches!(item.linkage, Linkage::LinkOnce | Linkage::LinkOnceOdr);
                self.pending.extend((is_named || !is_optional).then_some(definition));
            }
        }
        Ok(())
    }

    /// Binds the items of a unit whose code goes into the partitions, and notes what of it is live.
    pub(super) fn admit(&mut self, unit: UnitId, source: Arc<dyn Source>) -> Result<()> {
        if self.members.contains_key(&unit) {
            return Ok(());
        }
        let rank = self.members.len();
        self.members.insert(unit, Member { rank, source: Arc::clone(&source), targets: Vec::new() });
        // Binding hides who has prevailed.
        let roots = self.roots_of(unit, &*source)?;
        let targets = source.items().map(|(index, item)| self.bind(Definition { unit, index }, &*source, item));
        let targets = targets.collect::<Result<_>>()?;
        self.members.insert(unit, Member { rank, source, targets });
        self.add_roots(unit, roots);
        Ok(())
    }

    fn bind(&mut self, at: Definition, source: &dyn Source, item: Item) -> Result<Target> {
        let linker = self.linker;
        if item.linkage.is_local() {
            // An object from the hook has such an alias for each thing of its module.
            if item.kind == ItemKind::Alias
                && NativeSource::of(source).is_some()
                && let Forward::Foreign(unit, index) = source.forward(at.index, &linker.pipeline)?
            {
                return Ok(self.target(Definition { unit, index }).clone());
            }
            return linker.bind(at.unit, at.index).map(|_| Target::Item(at));
        }
        let tables = linker.lock();
        let owner = tables.unit(at.unit)?;
        let (library, bound) = (owner.library, owner.binding(at.index).map(|symbol| &tables.symbols[symbol]));
        // `module asm` may define what its module declares, without exporting it.
        if let Some(local) = bound.filter(|symbol| symbol.name.is_empty()).and_then(|symbol| symbol.definition()) {
            return Ok(Target::Item(local));
        }
        let name = tables.name_meant(library, source, at.index);
        drop(tables);
        let is_untyped = item.kind == ItemKind::Function && NativeSource::of(source).is_some();
        let reference = if is_untyped { Item { kind: ItemKind::Native, ..item } } else { item };
        let (target, symbol) = self.resolve(library, &name, reference)?;
        linker.lock().bind(at.unit, at.index, symbol);
        Ok(target)
    }

    /// What a name means in an object file, and the symbol that the optimiser takes it for.
    fn resolve(&mut self, library: LibraryId, name: &[u8], reference: Item) -> Result<(Target, SymbolId)> {
        if library == LibraryId::SUPPORT {
            self.add_support(name)?;
        }
        let default = || self.prevailing(library, &rust_allocator::default_for(name)?);
        let winner = self.prevailing(library, name).or_else(default);
        let tables = self.linker.lock();
        let ours = winner.filter(|&it| !is_passed_on(&**tables.source(it)));
        let is_final = |&it: &Definition| !(self.public.contains(&it) && is_interposable(tables.item(it).linkage));
        let symbol = ours.filter(is_final).and_then(|it| tables.named(library, &tables.source(it).name(it.index)));
        drop(tables);
        if let Some((definition, symbol)) = ours.zip(symbol) {
            return Ok((Target::Item(definition), symbol));
        }
        let number = self.note_outside(name, reference, if winner.is_some() { OPAQUE } else { IN_LIBRARY });
        Ok((ours.map_or(Target::Outside(number), Target::Item), self.outside[number as usize].symbol))
    }

    /// What a function that generated code calls by itself means.
    pub(super) fn resolve_library(&mut self, name: &str) -> Result<Target> {
        let item = Item { kind: ItemKind::Function, linkage: Linkage::External, defined: false, hidden: false };
        self.resolve(LibraryId::SUPPORT, name.as_bytes(), item).map(|(target, _)| target)
    }

    fn add_support(&mut self, name: &[u8]) -> Result<()> {
        let Some(code) = support_code(name).or((name == ROOT.as_bytes()).then_some(&type_table::CODE)) else {
            return Ok(());
        };
        self.linker.add_text_once(LibraryId::SUPPORT, code.file, code.text)?;
        self.linker.sources(LibraryId::SUPPORT).into_iter().try_for_each(|(unit, source)| self.admit(unit, source))
    }

    fn note_outside(&mut self, name: &[u8], reference: Item, origin: Origin) -> u32 {
        let number = self.outside_numbers.get(name).copied().unwrap_or_else(|| {
            let (name, symbol) = (Name::from_slice(name), self.linker.lock().anonymous(LibraryId::MAIN, origin));
            self.outside_numbers.insert(name.clone(), self.outside.len() as u32);
            self.outside.push(Outside { name, is_weak: true, is_thread_local: false, is_function: false, symbol });
            self.outside.len() as u32 - 1
        });
        let outside = &mut self.outside[number as usize];
        outside.is_weak &= reference.linkage == Linkage::ExternWeak;
        outside.is_thread_local |= reference.kind == ItemKind::ThreadLocal;
        outside.is_function |= reference.kind == ItemKind::Function;
        number
    }

    /// The definition of `name` that is emitted or passed on. Of common variables that is one of a module's if possible,
    /// so that the final link learns its size.
    pub(super) fn prevailing(&self, library: LibraryId, name: &[u8]) -> Option<Definition> {
        let tables = self.linker.lock();
        let symbol = tables.named(library, name)?;
        let winner = tables.symbols[symbol].definition()?;
        let is_common = |it: &Definition| tables.item(*it).linkage == Linkage::Common;
        let losers = tables.shadowed.get(&symbol).filter(|_| is_common(&winner)).into_iter().flatten();
        let mut commons = std::iter::once(&winner).chain(losers).copied().filter(is_common);
        Some(commons.find(|&it| !is_passed_on(&**tables.source(it))).unwrap_or(winner))
    }

    pub(super) fn is_known_outside(&self, name: &[u8]) -> bool {
        self.link.kept.contains(name) || self.native_names.contains(name)
    }

    pub(super) fn is_hidden(&self, name: &[u8]) -> bool {
        self.hidden_names.contains(name)
    }

    pub(super) fn visibility(&self, at: Definition) -> Visibility {
        let source = self.source(at);
        let own =
            module_of(source).map_or(Visibility::Default, |it| it.globals[GlobalId::from_u32(at.index)].visibility);
        if self.is_hidden(&source.name(at.index)) { Visibility::Hidden } else { own }
    }

    pub(super) fn source(&self, at: Definition) -> &dyn Source {
        &*self.members[&at.unit].source
    }

    pub(super) fn target(&self, at: Definition) -> &Target {
        &self.members[&at.unit].targets[at.index as usize]
    }

    /// Where a definition comes in the output.
    pub(super) fn order(&self, at: Definition) -> (usize, u32) {
        (self.members[&at.unit].rank, at.index)
    }

    /// Each item of each member, in order.
    pub(super) fn all_items(&self) -> Vec<Definition> {
        let of_member =
            |(&unit, it): (&UnitId, &Member)| (0..it.source.item_count()).map(move |index| Definition { unit, index });
        let mut all: Vec<_> = self.members.iter().flat_map(of_member).collect();
        all.sort_unstable_by_key(|&it| self.order(it));
        all
    }

    /// The names that the pieces and the native objects need, and none of them defines.
    pub(super) fn undefined(&self, pieces: &Pieces) -> Vec<Vec<u8>> {
        let targets = pieces.values().flat_map(|piece| &piece.targets).chain(self.routines.iter().map(|it| &it.1));
        let numbers = targets.filter_map(|it| if let &Target::Outside(number) = it { Some(number) } else { None });
        let names = numbers.collect::<FxHashSet<_>>().into_iter().map(|number| &self.outside[number as usize].name);
        let missing = names.chain(&self.native_names).filter(|name| self.prevailing(LibraryId::MAIN, name).is_none());
        missing.map(|name| name.to_vec()).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

pub(super) fn module_of(source: &dyn Source) -> Option<&Module> {
    source.llvm().map(LlvmSource::module)
}

/// Whether it is an object that goes to the final link as it is.
fn is_passed_on(source: &dyn Source) -> bool {
    NativeSource::of(source).is_some_and(|native| native.module().is_none())
}

/// Adds what rustc's allocator shim would, if a module needs that and none has it.
fn complete_rust(linker: &Linker) -> Result<()> {
    for (_, source) in linker.sources(LibraryId::MAIN) {
        for name in source.items().filter(|(_, item)| !item.defined).map(|(index, _)| source.name(index)) {
            let is_missing = || linker.lock().defined(LibraryId::MAIN, &name).is_none();
            let is_plain = || name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
            if let Some(default) = rust_allocator::default_for(&name).filter(|_| is_missing()) {
                linker.search(LibraryId::MAIN, &default)?;
            } else if name.ends_with(rust_allocator::MARKER.as_bytes()) && is_plain() && is_missing() {
                let text = format!("define hidden void @{}() {{\nret void\n}}", name.escape_ascii());
                linker.add_text_once(LibraryId::MAIN, "allocator shim", &text)?;
            }
        }
    }
    Ok(())
}
