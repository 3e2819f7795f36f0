//! Decides where each argument and result of a signature travels, exactly as LLVM's back ends do.
//!
//! Cranelift is only ever told "these integer registers, these vector registers, these stack words", so none of its
//! own rules matter. A [`Plan`] that needs more than that is not *plain*, and a [routine](crate::routines) moves the
//! registers to or from an *image* in memory.

mod aarch64;
mod win64;
mod x86_64;

use cranelift_codegen::ir::{self as clif, types};
use hotlink_ir::subset::Class;
use hotlink_ir::{Architecture, CallConv, Error, Limit, Param, Passing, Result, Signature, Type, Types};
use smallvec::SmallVec;

use crate::pieces::{Leaf, clif_type, for_each_leaf};

/// The most bytes of stack arguments that a call can have.
const MAX_STACK_SIZE: u64 = 1 << 27;
/// The units of a signature beyond these few count towards [`Limit::Expansion`], each as several values.
const FREE_UNITS: usize = 1024;
const VALUES_PER_UNIT: u64 = 4;
/// The most bytes of stack arguments that Cranelift is given one word at a time.
const MAX_PLAIN_STACK_SIZE: u32 = 256;
/// The least stack that a `tailcc` call takes. Its callee may then jump to a function with more arguments.
const TAIL_CALL_ROOM: u32 = 128;
/// An image starts with room for the address of an indirect call's target.
pub(crate) const IMAGE_HEADER: u32 = 16;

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
    fn run(start: u32, width: u32) -> Self {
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
    fn seat(&mut self, unit: usize, register: Register, seat: Seat) {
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
    fn reserve(&mut self, size: u32, align: u64) -> Result<u32> {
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
    fn spill(&mut self, unit: usize, align: u32) -> Result<()> {
        let offset = self.reserve(self.params.units[unit].size.next_multiple_of(8), align.max(8).into())?;
        self.params.units[unit].place = Place::Stack(offset);
        Ok(())
    }
}

/// The native calling conventions, as one function sees them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Abi {
    pub(crate) architecture: Architecture,
    /// The width in bits of the widest vector registers that the function was built to use.
    vector_bits: u32,
}

impl Abi {
    /// The conventions of a function with these `"target-features"`.
    pub(crate) fn new(architecture: Architecture, features: &str) -> Self {
        let vector_bits = if architecture == Architecture::X86_64 { x86_64::vector_bits(features) } else { 128 };
        Self { architecture, vector_bits }
    }

    /// The integer registers that carry arguments, by seat.
    pub(crate) fn int_arguments(self) -> &'static [u8] {
        match self.architecture {
            Architecture::X86_64 => x86_64::INT_ARGUMENTS,
            Architecture::Aarch64 => aarch64::INT_ARGUMENTS,
        }
    }

    /// How many vector registers carry arguments.
    pub(crate) const VECTOR_ARGUMENTS: u8 = 8;

    /// Assigns registers and stack slots to a signature.
    pub(crate) fn plan(mut self, types: &Types, signature: &Signature) -> Result<Plan> {
        if (signature.convention, self.architecture) == (CallConv::WIN64, Architecture::X86_64) {
            return win64::plan(self, types, signature);
        }
        let is_private = check_convention(signature.convention)?;
        if is_private {
            self.vector_bits = 128;
        }
        let mut plan = Plan::default();
        self.split(types, &mut plan.results, 0, signature.result)?;
        let fits = match self.architecture {
            Architecture::X86_64 => x86_64::assign_results(&mut plan.results),
            Architecture::Aarch64 => aarch64::assign_results(&mut plan.results),
        };
        if !fits || is_private && plan.results.is_special {
            (plan.results, plan.is_demoted) = (Transfer::default(), true);
            let pointer = Param { passing: Passing::StructReturn, ..Type::Ptr.into() };
            self.assign(types, &mut plan, signature, signature.params.len() as u32, pointer)?;
        }
        for (index, &param) in (0..).zip(&signature.params) {
            self.assign(types, &mut plan, signature, index, param)?;
        }
        match self.architecture {
            Architecture::X86_64 => x86_64::finish(&mut plan, signature, self.vector_bits),
            Architecture::Aarch64 => aarch64::finish(&mut plan, signature),
        }
        if signature.convention == CallConv::TAIL {
            plan.spare_stack = TAIL_CALL_ROOM.saturating_sub(plan.stack_size);
            plan.stack_size += plan.spare_stack;
        }
        Ok(plan)
    }

    fn assign(self, types: &Types, plan: &mut Plan, signature: &Signature, value: u32, param: Param) -> Result<()> {
        if let Passing::ByValue { size, align } = param.passing {
            let align = param.stack_align.unwrap_or(align);
            let slot = size.clamp(8, MAX_STACK_SIZE as u32 + 1).next_multiple_of(8);
            let offset = plan.reserve(slot, align.bytes().max(8))?;
            plan.copies.push(StackCopy { value, offset, size });
            return Ok(());
        }
        let first = plan.params.units.len();
        self.split(types, &mut plan.params, value, param)?;
        types
            .limits()
            .check(Limit::Expansion, VALUES_PER_UNIT * plan.params.units.len().saturating_sub(FREE_UNITS) as u64)?;
        match self.architecture {
            Architecture::X86_64 => x86_64::assign_param(plan, first, param, signature.fixed.is_some()),
            Architecture::Aarch64 => aarch64::assign_param(types, plan, first, param),
        }
    }

    /// Appends the units of one parameter or result, not yet placed.
    fn split(self, types: &Types, transfer: &mut Transfer, value: u32, param: Param) -> Result<()> {
        for_each_leaf(types, param.ty, |leaf| {
            let mut add = |bits, bank, size| {
                let (passing, place) = (param.passing, Place::Stack(0));
                transfer.units.push(Unit { value, leaf, bits, bank, size, passing, place });
            };
            let registers = leaf.ty.lanes().and_then(|lanes| self.vector_registers(leaf.ty.scalar(), lanes));
            let (total, width) = (leaf.ty.bits(), leaf.ty.scalar().bits());
            match registers {
                Some(VectorRegisters { pitch, bits }) => {
                    let step = bits / pitch * width;
                    for start in (0..total).step_by(step as usize) {
                        let run = step.min(total - start);
                        let spread = Bits { start, width, lanes: run / width, pitch };
                        add(if pitch == width { Bits::run(start, run) } else { spread }, Bank::Vector, bits / 8);
                    }
                }
                None if leaf.ty.lanes().is_some() && !width.is_power_of_two() => split_words(0, total, &mut add),
                None => (0..total).step_by(width as usize).for_each(|start| split_scalar(leaf.ty, start, &mut add)),
            }
        })?;
        Ok(())
    }

    /// How a vector lies in vector registers; `None` if it is passed element by element.
    fn vector_registers(self, lane: Type, lanes: u32) -> Option<VectorRegisters> {
        if !lane.bits().is_power_of_two() || lane.bits() > 64 {
            return None;
        }
        match self.architecture {
            Architecture::X86_64 => x86_64::vector_registers(lane, lanes, self.vector_bits),
            Architecture::Aarch64 => aarch64::vector_registers(lane, lanes),
        }
    }
}

/// Registers of `bits` each, in which a vector's lanes are `pitch` bits apart.
struct VectorRegisters {
    pitch: u32,
    bits: u32,
}

fn split_scalar(ty: Type, start: u32, add: &mut impl FnMut(Bits, Bank, u32)) {
    match (ty.scalar(), ty.scalar().bits()) {
        (Type::Float(_), 80) => add(Bits::run(start, 80), Bank::X87, 16),
        (Type::Float(_), width) => add(Bits::run(start, width), Bank::Float, width / 8),
        (_, width) => split_words(start, width, add),
    }
}

fn split_words(start: u32, width: u32, add: &mut impl FnMut(Bits, Bank, u32)) {
    (0..width).step_by(64).for_each(|at| add(Bits::run(start + at, (width - at).min(64)), Bank::Int, 8));
}

/// Refuses the conventions that cannot be compiled, and says whether this one is private: native code never sees it,
/// so it only has to agree with itself.
fn check_convention(convention: CallConv) -> Result<bool> {
    match convention {
        CallConv::C | CallConv::SYSV64 | CallConv::PRESERVE_MOST | CallConv::PRESERVE_ALL => Ok(false),
        CallConv::FAST | CallConv::COLD | CallConv::TAIL | CallConv::CXX_FAST_TLS | CallConv::PRESERVE_NONE => Ok(true),
        _ => Err(match CallConv::KEYWORDS.iter().find(|(known, _)| *known == convention) {
            Some((_, keyword)) => Error::unsupported(format_args!("the calling convention `{keyword}`")),
            None => Error::unsupported(format_args!("the calling convention `cc {}`", convention.0)),
        }),
    }
}

/// Notes the registers that `preserve_mostcc` and `preserve_allcc` make the callee keep, less those of its result.
fn preserve(plan: &mut Plan, convention: CallConv, ints: &[u8], vectors: std::ops::Range<u8>, vector_size: u32) {
    let vectors = match convention {
        CallConv::PRESERVE_MOST => 0..0,
        CallConv::PRESERVE_ALL => vectors,
        _ => return,
    };
    let ints = ints.iter().map(|&number| (Register::Int(number), 8));
    let all = ints.chain(vectors.map(|number| (Register::Vector(number), vector_size)));
    plan.preserved = all.filter(|&(kept, _)| plan.results.registers().all(|(result, ..)| result != kept)).collect();
}
