//! What the linker needs to know about anything that it links, whatever language that is written in.

mod aliases;
pub(crate) mod host;
pub(crate) mod llvm;

use std::any::Any;
use std::borrow::Cow;

use hotlink_codegen::{self as codegen, Compiled};
use hotlink_debuginfo::Global;
use hotlink_ir::type_ids::TypeMember;
use hotlink_ir::{Align, Function, Linkage, Signature};

use crate::{Error, ErrorKind, Job, LibraryId, LlvmSource, Pipeline, Result, UnitId};

/// The contents of a unit, as items numbered from 0. A source may gain items, but never renumbers them.
///
/// The methods up to [`Self::revision`] are called with the linker's lock held, so they must be quick and must not call the linker.
/// The others are called only for items of the matching kind, and with no lock held.
pub trait Source: Any + Send + Sync {
    /// What messages call it: usually a file's name.
    fn label(&self) -> &str;

    /// How many items it has now.
    fn item_count(&self) -> u32;

    /// Describes an item.
    fn item(&self, index: u32) -> Item;

    /// The name that an item links by; it may be empty for a local one.
    fn name(&self, index: u32) -> Cow<'_, [u8]>;

    /// The group that an item is kept or discarded with.
    fn comdat(&self, _index: u32) -> Option<&[u8]> {
        None
    }

    /// The section that an item asks to be in.
    fn section(&self, _index: u32) -> Option<&[u8]> {
        None
    }

    /// What the address of a function must be a multiple of. The program may keep flags in the low bits.
    fn alignment(&self, _index: u32) -> Option<Align> {
        None
    }

    /// Hears that an item's present definition is in memory. It is compiled again only if it is overridden and later
    /// prevails once more, and of a variable only the fixups matter from now on.
    fn placed(&self, _index: u32) {}

    /// Whether a function that has been placed can be compiled once more.
    fn can_recompile(&self, _index: u32) -> bool {
        true
    }

    /// For a function that the source can define anew, a number that changes each time it does.
    fn revision(&self, _index: u32) -> Option<u64> {
        None
    }

    /// The verified body of a function that is not LLVM's, if the IR can say exactly what it does and it has at most
    /// `instructions`. Its globals are the source's items.
    fn lift(&self, _index: u32, _instructions: usize, _pipeline: &Pipeline) -> Option<Function> {
        None
    }

    /// The whole of a variable that is not LLVM's, if it never changes and has at most `size` bytes.
    fn constant(&self, _index: u32, _size: u64) -> Option<Variable> {
        None
    }

    /// Refuses it if it was built for another architecture than the pipeline's.
    fn require_target(&self, _pipeline: &Pipeline) -> Result<()> {
        Ok(())
    }

    /// Compiles a function.
    fn compile(&self, _index: u32, _job: &mut Job<'_>) -> Result<Compiled> {
        Err(wrong_kind("function"))
    }

    /// The item that an artefact from [`Self::compile`] means by `symbol`.
    fn index_of(&self, _symbol: &codegen::Symbol) -> Option<u32> {
        None
    }

    /// The signature of a function, if it is known.
    fn signature(&self, _index: u32, _pipeline: &Pipeline) -> Result<Option<Signature>> {
        Ok(None)
    }

    /// The initial state of a variable.
    fn variable(&self, _index: u32, _pipeline: &Pipeline) -> Result<Variable> {
        Err(wrong_kind("variable"))
    }

    /// What an alias stands for, the resolver of an ifunc, or the section and offset of native code.
    fn forward(&self, _index: u32, _pipeline: &Pipeline) -> Result<Forward> {
        Err(wrong_kind("alias"))
    }

    /// The types that it gives an item of any kind, defined or not, for control-flow integrity.
    fn type_members(&self, _index: u32, _pipeline: &Pipeline) -> Result<Vec<TypeMember<'_>>> {
        Ok(Vec::new())
    }

    /// The source's variables that are stored in a variable or a thread-local, if debug information is wanted.
    fn describe_variable(&self, _index: u32, _pipeline: &Pipeline) -> Vec<Global> {
        Vec::new()
    }

    /// A function with its scopes and locations, whether or not debug information is wanted.
    fn with_locations(&self, _index: u32, _pipeline: &Pipeline) -> Option<hotlink_ir::Function> {
        None
    }

    /// Has a lazy item's name defined, through the linker.
    fn generate(&self, _index: u32) -> Result<()> {
        Err(wrong_kind("lazy definition"))
    }

    /// Whether [`Self::routines`] may give any.
    fn has_routines(&self) -> bool {
        false
    }

    /// Its constructors and destructors, in the order in which they are listed.
    fn routines(&self, _pipeline: &Pipeline) -> Result<Vec<Routine>> {
        Ok(Vec::new())
    }
}

pub(crate) fn wrong_kind(kind: &str) -> Error {
    Error::new(ErrorKind::Internal, format_args!("the item is no {kind}"))
}

impl dyn Source {
    /// Each item with its number.
    pub(crate) fn items(&self) -> impl Iterator<Item = (u32, Item)> {
        (0..self.item_count()).map(|index| (index, self.item(index)))
    }

    /// The numbers of the items that are `wanted`.
    pub(crate) fn indices(&self, wanted: impl Fn(Item) -> bool) -> impl Iterator<Item = u32> {
        (0..self.item_count()).filter(move |&index| wanted(self.item(index)))
    }

    /// Itself, if it is an LLVM module.
    pub(crate) fn llvm(&self) -> Option<&LlvmSource> {
        (self as &dyn Any).downcast_ref()
    }

    /// Says that `error` is about one of this source's items.
    pub fn blame(&self, index: u32, error: impl Into<Error>) -> Error {
        error.into().in_symbol(&self.name(index)).in_file(self.label())
    }
}

/// A definition or a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Item {
    /// What it is.
    pub kind: ItemKind,
    /// How it combines with others of its name.
    pub linkage: Linkage,
    /// Whether the source has its contents.
    pub defined: bool,
    /// Whether other libraries are kept from seeing it.
    pub hidden: bool,
}

impl Item {
    /// Whether it is a definition that other units can link to.
    pub fn is_exported(self) -> bool {
        self.defined
            && !self.linkage.is_local()
            && !matches!(self.linkage, Linkage::AvailableExternally | Linkage::Appending)
    }

    /// Whether it is a definition that a native build would emit.
    pub(crate) fn is_emitted(self) -> bool {
        self.is_exported() || self.defined && self.linkage.is_local()
    }
}

/// What an [`Item`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ItemKind {
    /// Code.
    Function,
    /// Data.
    Variable,
    /// Data of which each thread has its own.
    ThreadLocal,
    /// Code in a native object, which [`Source::forward`] says the place of.
    Native,
    /// Another name for something.
    Alias,
    /// A function that a resolver picks.
    IFunc,
    /// A function that the host defines when it is first called.
    Lazy,
    /// Something of the host's, at this address.
    Host(usize),
}

impl ItemKind {
    pub(crate) fn is_data(self) -> bool {
        matches!(self, Self::Variable | Self::ThreadLocal)
    }
}

/// The initial state of a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its size.
    pub size: u64,
    /// Its alignment.
    pub align: Align,
    /// Whether the program may write to it.
    pub writable: bool,
    /// Its first bytes, which include all fixups. The rest are zero.
    pub bytes: Vec<u8>,
    /// The fields that hold addresses.
    pub fixups: Vec<Fixup>,
}

/// A field of a [`Variable`] that holds `plus - minus + addend`, where `plus` and `minus` are the addresses of items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup {
    /// Where the field is.
    pub offset: u64,
    /// Its size in bytes, at most 8.
    pub size: u8,
    /// The item whose address is added.
    pub plus: Option<u32>,
    /// The item whose address is subtracted.
    pub minus: Option<u32>,
    /// The rest.
    pub addend: i64,
}

impl Fixup {
    /// Its part of its variable's bytes.
    pub(crate) fn field<'a>(&self, bytes: &'a mut [u8]) -> Result<&'a mut [u8]> {
        let field = bytes.get_mut(self.offset as usize..).and_then(|rest| rest.get_mut(..self.size.into()));
        field.ok_or_else(|| Error::new(ErrorKind::Invalid, "an address lies outside its variable"))
    }
}

/// What an alias stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Forward {
    /// An item of the same source, plus a byte offset.
    Item(u32, i64),
    /// An item of another unit.
    Foreign(UnitId, u32),
    /// Whatever a name means in a library.
    Name(LibraryId, Box<[u8]>),
}

/// A constructor or a destructor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Routine {
    /// The function.
    pub function: u32,
    /// Constructors run from the lowest priority up, and destructors from the highest down.
    pub priority: u32,
    /// Whether it runs at the end.
    pub is_destructor: bool,
    /// An item without which it does not run: if another unit's copy of that prevails, that unit initialises it.
    pub key: Option<u32>,
}
