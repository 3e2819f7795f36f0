//! One definition as it goes into an object file, before it is known which.

use std::borrow::Cow;
use std::sync::Arc;

use hotlink_codegen::Description;
use hotlink_debuginfo::Global;
use hotlink_ir::{Align, Architecture};
use object::elf;

use super::Stage;
use crate::NativeSource;
use crate::tables::{Definition, Name};

/// A definition, and all that it keeps alive.
pub(crate) struct Piece {
    pub(crate) form: Form,
    pub(crate) targets: Vec<Target>,
}

pub(crate) enum Form {
    Stored(Box<Stored>),
    /// A name for an offset from the first target.
    Label(i64),
    /// A function that the first target picks.
    IFunc,
    Absolute(u64),
    /// An item of an object from the hook for native code. It becomes a label once that object has been added.
    Supplied(Arc<NativeSource>, u32),
}

/// What a piece refers to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Target {
    Item(Definition),
    /// A name that the final link resolves, by its position in [`Program::outside`](super::program::Program::outside).
    Outside(u32),
    /// A function that generated code needs. It becomes one of the others.
    Library(Cow<'static, str>),
}

/// Code or data.
#[derive(Default)]
pub(crate) struct Stored {
    pub(crate) class: Class,
    /// The section that it asks for.
    pub(crate) section: Option<Name>,
    /// Its first bytes. The rest are zero.
    pub(crate) bytes: Vec<u8>,
    pub(crate) size: u64,
    pub(crate) align: Align,
    /// Its exception tables.
    pub(crate) tables: Vec<u8>,
    /// Its records for `.eh_frame`, without a terminator.
    pub(crate) frames: Vec<u8>,
    pub(crate) links: Vec<Link>,
    pub(crate) description: Option<Box<Description>>,
    pub(crate) globals: Vec<Global>,
    pub(crate) stages: Vec<(Stage, String)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Code,
    #[default]
    Constant,
    Variable,
    ThreadLocal,
}

/// One of the runs of bytes in a [`Stored`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Body,
    Tables,
    Frames,
}

/// A relocation.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub(crate) part: Part,
    pub(crate) offset: u64,
    pub(crate) kind: u32,
    pub(crate) to: To,
    pub(crate) addend: i64,
}

/// What a [`Link`] leads to. A number is a position in [`Piece::targets`].
#[derive(Clone, Copy)]
pub(crate) enum To {
    /// The target, or whatever overrides it in the end.
    Symbol(u32),
    /// The target at a fixed distance: this link's own definition, or a jump to a function that is elsewhere.
    Near(u32),
    /// A word that holds the target's address.
    Cell(u32),
    Own(Part),
}

impl Piece {
    pub(crate) fn new(stored: Stored, targets: Vec<Target>) -> Self {
        Self { form: Form::Stored(Box::new(stored)), targets }
    }

    pub(crate) fn stored(&self) -> Option<&Stored> {
        if let Form::Stored(stored) = &self.form { Some(stored) } else { None }
    }

    /// The definitions that it keeps alive.
    pub(crate) fn items(&self) -> impl Iterator<Item = Definition> {
        self.targets.iter().filter_map(|target| if let &Target::Item(item) = target { Some(item) } else { None })
    }
}

/// The relocation for a field of `size` bytes that holds an address, or a distance from itself.
pub(crate) fn data_relocation(architecture: Architecture, size: u8, is_relative: bool) -> Option<u32> {
    let [absolute, relative] = match (architecture, size) {
        (Architecture::X86_64, 2) => [elf::R_X86_64_16, elf::R_X86_64_PC16],
        (Architecture::X86_64, 4) => [elf::R_X86_64_32, elf::R_X86_64_PC32],
        (Architecture::X86_64, 8) => [elf::R_X86_64_64, elf::R_X86_64_PC64],
        (Architecture::Aarch64, 2) => [elf::R_AARCH64_ABS16, elf::R_AARCH64_PREL16],
        (Architecture::Aarch64, 4) => [elf::R_AARCH64_ABS32, elf::R_AARCH64_PREL32],
        (Architecture::Aarch64, 8) => [elf::R_AARCH64_ABS64, elf::R_AARCH64_PREL64],
        _ => return None,
    };
    Some(if is_relative { relative } else { absolute })
}

/// The relocation for a pointer.
pub(crate) fn pointer(architecture: Architecture) -> u32 {
    data_relocation(architecture, 8, false).unwrap_or_default()
}
