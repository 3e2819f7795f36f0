//! Where a function's locations and variables are in its machine code. Offsets count from the start of the code.

use std::ops::Range;

use crate::function::{LocationId, VariableId};

/// What compiling adds to a [`FunctionInfo`](crate::FunctionInfo). It holds no address.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CodeMap {
    /// The runs of code, in order. What comes before the first belongs to the line where the body opens.
    pub runs: Vec<Run>,
    /// Where a breakpoint on the function goes: the frame is set up, and the parameters are in their homes.
    pub prologue_end: u32,
    /// Where variables are, in any order. A variable is optimised out wherever it has no home.
    pub homes: Vec<Home>,
}

impl CodeMap {
    /// The location of the code at `offset`.
    pub fn location(&self, offset: u32) -> Option<LocationId> {
        self.runs[self.runs.partition_point(|run| run.offset <= offset).checked_sub(1)?].location
    }
}

/// The start of a run of code from one location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// Its offset.
    pub offset: u32,
    /// Its location. Code without one continues the run before it; for "no line", give a location with line 0.
    pub location: Option<LocationId>,
}

/// Where a variable, or a piece of it, is during some of the code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Home {
    /// The variable.
    pub variable: VariableId,
    /// The code for which this holds; `None` for all of it.
    pub code: Option<Range<u32>>,
    /// The part of the variable; `None` for all of it. Of homes that overlap, the one that starts last counts.
    pub piece: Option<Piece>,
    /// Where it is.
    pub place: Place,
}

/// Some of the bits of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The first.
    pub offset_bits: u32,
    /// How many.
    pub size_bits: u32,
}

/// Where a value is. The frame base is the frame pointer, `rbp` or `x29`. Registers have their DWARF numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// In memory, at this offset from the frame base.
    Frame(i64),
    /// In memory, behind a pointer that is in the frame.
    Behind {
        /// The pointer's offset from the frame base.
        pointer: i64,
        /// What is added to the pointer.
        offset: i64,
    },
    /// In a register.
    Register(u16),
    /// Nowhere, but its bits are these.
    Constant(u128),
    /// In memory, at the address that the operations leave on the stack.
    At(Box<[Operation]>),
    /// Nowhere, but it is the value that the operations leave on the stack.
    Computed(Box<[Operation]>),
}

/// A step of a stack machine on 64-bit words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// Pushes the frame base plus an offset.
    Frame(i64),
    /// Pushes a register's contents.
    Register(u16),
    /// Pushes a number.
    Constant(u64),
    /// Replaces an address by the unsigned number of this many bytes, 1 to 8, that is stored there.
    Load(u8),
    /// Adds the top two.
    Add,
    /// Subtracts the top from the one below.
    Subtract,
    /// Multiplies the top two.
    Multiply,
    /// Divides the one below by the top, as signed numbers.
    Divide,
    /// The bits that are in both of the top two.
    And,
    /// The bits that are in either.
    Or,
    /// The bits that are in just one.
    Xor,
    /// Shifts the one below left by the top.
    ShiftLeft,
    /// Shifts it right, bringing in zeros.
    ShiftRight,
    /// Shifts it right, keeping the sign.
    ShiftRightSigned,
}
