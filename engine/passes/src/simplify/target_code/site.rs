//! One call of a named intrinsic, as its expansion sees it.

use hotlink_ir::{Align, Architecture, Builder, CastOp, Error, Intrinsic, Result, Type, Value};
use smallvec::SmallVec;

use crate::simplify::lanes::{merge_lanes, select_lanes};
use crate::simplify::machine_code::machine_code;
use crate::simplify::values::structure;

pub(super) type Values = SmallVec<[Value; 4]>;

/// Builds what stands for a call, and gives its result, or any value if it has none.
pub(super) type Expansion = fn(&mut Site<'_, '_>) -> Result<Value>;

/// Expansions, each with the names that it serves.
pub(super) type Table = &'static [(&'static [&'static str], Expansion)];

pub(super) fn look_up(tables: &[Table], name: &str) -> Option<Expansion> {
    tables.iter().copied().flatten().find(|(names, _)| names.contains(&name)).map(|&(_, expansion)| expansion)
}

pub(super) struct Site<'a, 'b> {
    pub(super) builder: &'a mut Builder<'b>,
    /// The full name.
    pub(super) name: &'a str,
    pub(super) args: Values,
    /// The type of the result.
    pub(super) ty: Type,
}

impl<'a> Site<'a, '_> {
    /// The name without `llvm.` and without type suffixes.
    pub(super) fn stem(&self) -> &'a str {
        Intrinsic::stem(self.name.as_bytes()).unwrap_or_default()
    }

    /// The arguments, if there are `N`.
    pub(super) fn args<const N: usize>(&self) -> Result<[Value; N]> {
        self.args[..].try_into().map_err(|_| self.mismatch())
    }

    /// The value of an argument that must be a constant.
    pub(super) fn immediate(&self, arg: Value) -> Result<u64> {
        self.builder.body.bits(arg).ok_or_else(|| self.mismatch())
    }

    /// The struct that is the result.
    pub(super) fn structure(&mut self, members: &[Value]) -> Value {
        structure(self.builder, self.ty, members)
    }

    /// Runs machine code that takes the `N` arguments, and gives the result, as a C function would.
    pub(super) fn run<const N: usize>(&mut self, architecture: Architecture, code: &[u8]) -> Result<Value> {
        let args = self.args::<N>()?;
        if !args.iter().all(|&arg| matches!(self.builder.ty(arg), Type::Ptr | Type::Int(8 | 16 | 32 | 64))) {
            return Err(self.mismatch());
        }
        if self.ty == Type::Void {
            return Ok(machine_code(self.builder, architecture, code, &args, Type::Void));
        }
        let result = machine_code(self.builder, architecture, code, &args, Type::I64);
        Ok(self.builder.resize(result, self.ty, false))
    }

    /// For an intrinsic whose effect no program can observe.
    pub(super) fn nothing(&mut self) -> Result<Value> {
        Ok(self.builder.poison(Type::I8))
    }

    /// The error for arguments or a result that the intrinsic cannot have.
    pub(super) fn mismatch(&self) -> Error {
        Error::unsupported(format_args!("the intrinsic `{}` with these types and arguments", self.name))
    }
}

fn fits_vector_register(ty: Type) -> bool {
    matches!(ty.bits(), 16 | 32 | 64 | 128) && ty.scalar() != Type::Ptr
}

/// Runs machine code whose inputs arrive in the first vector registers, and whose result is in the first.
/// A narrower value lies in the low bits, below zeros.
pub(super) fn run_on_vectors(
    builder: &mut Builder<'_>,
    architecture: Architecture,
    code: &[u8],
    inputs: &[Value],
    result: Type,
) -> Result<Value> {
    if inputs.len() > 3 || !inputs.iter().map(|&input| builder.ty(input)).chain([result]).all(fits_vector_register) {
        return Err(oversized());
    }
    let bytes = Type::vector(Type::I8, 16)?;
    let widen = |&input: &Value| {
        let count = builder.ty(input).bits() / 8;
        let narrow = Type::vector(Type::I8, count.into())?;
        let (input, zero) = (builder.cast(CastOp::Bitcast, input, narrow), builder.zero(narrow));
        if narrow == bytes { Ok(input) } else { merge_lanes(builder, input, zero, (0..16).map(|at| at.min(count))) }
    };
    let inputs = inputs.iter().map(widen).collect::<Result<Values>>()?;
    let mut output = machine_code(builder, architecture, code, &inputs, bytes);
    if result.bits() < bytes.bits() {
        output = select_lanes(builder, output, 0..result.bits() / 8)?;
    }
    Ok(builder.cast(CastOp::Bitcast, output, result))
}

fn oversized() -> Error {
    Error::invalid("an operand of a target's instruction does not fit a register")
}

/// The distance between the operands of [`run_on_slots`].
pub(super) const SLOT: u8 = 16;

/// Runs machine code whose one argument points to a row of slots, which hold the inputs before and the outputs after.
pub(super) fn run_on_slots(
    builder: &mut Builder<'_>,
    architecture: Architecture,
    code: &[u8],
    inputs: &[Value],
    outputs: &[Type],
) -> Result<Values> {
    let fits = |ty: Type| (1..=u32::from(SLOT) * 8).contains(&ty.bits());
    if !inputs.iter().all(|&input| fits(builder.ty(input))) || !outputs.iter().copied().all(fits) {
        return Err(oversized());
    }
    let align = Align::covering(SLOT.into());
    let slots = builder.temporary(inputs.len().max(outputs.len()) as u64 * u64::from(SLOT), align);
    let offsets = (0..).step_by(SLOT.into());
    for (offset, &input) in offsets.clone().zip(inputs) {
        let slot = builder.offset(slots, offset);
        builder.store(input, slot, align);
    }
    machine_code(builder, architecture, code, &[slots], Type::Void);
    let load = |(offset, &ty)| {
        let slot = builder.offset(slots, offset);
        builder.load(ty, slot, align)
    };
    Ok(offsets.zip(outputs).map(load).collect())
}
