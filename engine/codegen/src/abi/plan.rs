//! What the ABI has decided for one signature: the units that its values are cut into, and the place of each.

use cranelift_codegen::ir::{self as clif, types};
use hotlink_ir::subset::Class;
use hotlink_ir::{Error, Passing, Result, Type};
use smallvec::SmallVec;

use crate::pieces::{Leaf, clif_type};

/// The most bytes of stack arguments that a call can have.
pub(super) const MAX_STACK_SIZE: u64 = 1 << 27;
/// The most bytes of stack arguments that Cranelift is given one word at a time.
const MAX_PLAIN_STACK_SIZE: u32 = 256;
/// An image starts with room for the address of an indirect call's target.
const IMAGE_HEADER: u32 = 16;

/// A machine register, by its hardware number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Register {
    Int(u8),
    Vector(u8),
    /// The top of x86's floating-point stack.
    X87,
}

/// How Cranelift is asked for a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Seat {
    /// As the integer with this index.
    Int(u8),
    /// As the float or vector with this index.
    Vector(u8),
    /// As a `StructReturn` parameter.
    ResultPointer,
    /// It cannot be.
    Unreachable,
}

/// Where a [`Unit`] travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// In a register, which has this offset in an image.
    Register { register: Register, seat: Seat, image: u32 },
    /// At this offset among the stack arguments.
    Stack(u32),
}

/// The kind of register that a [`Unit`] wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bank {
    Int,
    Float,
    Vector,
    X87,
}

/// The bits of a leaf that one register holds: `lanes` runs of `width` bits from `start` on, set `pitch` bits apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bits {
    pub(crate) start: u32,
    pub(crate) width: u32,
    pub(crate) lanes: u32,
    pub(crate) pitch: u32,
}

impl Bits {
    pub(super) fn run(start: u32, width: u32) -> Self {
        Self { start, width, lanes: 1, pitch: width }
    }
}

/// What one register, or one stack slot, holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unit {
    /// The index of the parameter. That of the pointer to a demoted result is one past the last.
    pub(crate) value: u32,
    pub(crate) leaf: Leaf,
    pub(crate) bits: Bits,
    pub(crate) bank: Bank,
    /// Its size in bytes, as a register.
    pub(crate) size: u32,
    pub(crate) passing: Passing,
    pub(crate) place: Place,
}

impl Unit {
    /// Whether it is a leaf's one piece as it stands, rather than words of bits.
    #[inline]
    pub(crate) fn is_whole(&self) -> bool {
        matches!(Class::of(self.leaf.ty), Class::Scalar | Class::Vector) && self.leaf.ty != Type::I128
    }

    /// Whether the sender extends it and, if so, whether by its sign.
    pub(crate) fn extension(&self) -> Option<bool> {
        let is_narrow = self.bits.width < if self.is_whole() { 32 } else { 64 };
        match self.passing {
            Passing::ZeroExtended | Passing::SignExtended if is_narrow && matches!(self.leaf.ty, Type::Int(_)) => {
                Some(self.passing == Passing::SignExtended)
            }
            _ => None,
        }
    }

    /// The type that the receiver reads its register as.
    pub(crate) fn received_type(&self) -> clif::Type {
        match self.bank {
            _ if self.is_whole() => clif_type(self.leaf.ty),
            Bank::Int => types::I64,
            _ if self.size <= 8 => types::F64,
            _ => types::I64X2,
        }
    }

    /// The type that the sender writes its register as.
    pub(crate) fn sent_type(&self) -> clif::Type {
        if self.is_whole() && self.extension().is_some() { types::I32 } else { self.received_type() }
    }
}

/// A `byval` argument's copy among the stack arguments.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StackCopy {
    pub(crate) value: u32,
    pub(crate) offset: u32,
    pub(crate) size: u32,
}

/// The arguments or the results of a call.
#[derive(Debug, Default)]
pub(crate) struct Transfer {
    pub(crate) units: SmallVec<[Unit; 6]>,
    /// How many integer seats are taken or skipped.
    pub(crate) ints: u8,
    /// How many vector registers are taken or skipped.
    pub(crate) vectors: u8,
    /// The size of an image of its registers, without the header.
    image: u32,
    /// Whether a unit is in a register that Cranelift cannot reach.
    pub(crate) is_special: bool,
}

impl Transfer {
    /// Puts a unit in a register.
    pub(super) fn seat(&mut self, unit: usize, register: Register, seat: Seat) {
        let unit = &mut self.units[unit];
        let seat = if unit.size > 16 { Seat::Unreachable } else { seat };
        unit.place = Place::Register { register, seat, image: IMAGE_HEADER + self.image };
        self.image += unit.size.next_multiple_of(16);
        self.is_special |= seat == Seat::Unreachable;
    }

    /// Where an image of its registers ends.
    pub(crate) fn image_end(&self) -> u32 {
        IMAGE_HEADER + self.image
    }

    /// Each register that it uses, with its size and its offset in an image.
    pub(crate) fn registers(&self) -> impl DoubleEndedIterator<Item = (Register, u32, u32)> {
        self.units.iter().filter_map(|unit| match unit.place {
            Place::Register { register, image, .. } => Some((register, unit.size, image)),
            Place::Stack(_) => None,
        })
    }
}

/// Where everything in one signature travels.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub(crate) params: Transfer,
    pub(crate) results: Transfer,
    pub(crate) copies: Vec<StackCopy>,
    /// The size of the stack arguments: a multiple of 8.
    pub(crate) stack_size: u32,
    /// How much of that is only room for the arguments of the callee's tail calls.
    pub(crate) spare_stack: u32,
    /// The largest alignment among them.
    pub(crate) stack_align: u32,
    /// Whether the result goes to memory, through a pointer that the signature does not list.
    pub(crate) is_demoted: bool,
    /// The parameter that the callee must also return.
    pub(crate) returned_pointer: Option<u32>,
    /// What the caller puts in `al`.
    pub(crate) vector_count: Option<u8>,
    /// The registers that the callee keeps although C would not, with their sizes.
    pub(crate) preserved: Vec<(Register, u32)>,
}

impl Plan {
    /// Whether Cranelift can make such a call by itself, apart from setting `al`.
    pub(crate) fn is_plain_call(&self) -> bool {
        let is_packed = |unit: &Unit| matches!(unit.place, Place::Stack(offset) if offset % 8 != 0);
        !self.params.is_special
            && !self.results.is_special
            && (self.stack_size == 0
                || self.stack_size <= MAX_PLAIN_STACK_SIZE
                    && self.stack_align <= 16
                    && !self.params.units.iter().any(is_packed))
    }

    /// Whether a definition needs a routine in front of it.
    pub(crate) fn needs_entry_routine(&self) -> bool {
        self.params.is_special || !self.preserved.is_empty()
    }

    /// The bytes of stack arguments that a routine copies: whole multiples of their alignment.
    pub(crate) fn padded_stack_size(&self) -> u32 {
        self.stack_size.next_multiple_of(self.stack_align.max(16))
    }

    /// Takes `size` bytes of the stack, and gives their offset.
    pub(super) fn reserve(&mut self, size: u32, align: u64) -> Result<u32> {
        let offset = u64::from(self.stack_size).next_multiple_of(align);
        let end = offset + u64::from(size);
        if end.max(align) > MAX_STACK_SIZE {
            return Err(Error::limit("the arguments of a call can take at most 128 MiB"));
        }
        self.stack_size = end as u32;
        self.stack_align = self.stack_align.max(align as u32);
        Ok(offset as u32)
    }

    /// Puts a unit on the stack, in a slot of its own.
    pub(super) fn spill(&mut self, unit: usize, align: u32) -> Result<()> {
        let offset = self.reserve(self.params.units[unit].size.next_multiple_of(8), align.max(8).into())?;
        self.params.units[unit].place = Place::Stack(offset);
        Ok(())
    }
}
