//! The registers and operands of one piece of inline assembly, as values of the program.

use hotlink_ir::{Align, BinaryOp, Builder, CastOp, Intrinsic, Type, Value};
use rustc_hash::FxHashMap;

use super::Language;
use super::constraints::{Constraint, Location};
use crate::simplify::target_code::site::Values;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Register {
    /// One that the target's [`Language`] knows: a name for its kind, and its number.
    Named(&'static str, u8),
    /// The one that the operand with this number was given.
    Chosen(usize),
}

impl Register {
    /// A wide integer would go on into the next register, which the template may name too.
    fn can_hold(self, ty: Type) -> bool {
        ty.is_sized() && !matches!((self, ty), (Self::Named(..), Type::Int(65..)))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operand {
    /// This many bits of a register.
    Register(Register, u32),
    /// The memory at this address.
    Memory(Value),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    Known(Value),
    /// Whatever this register held before. It can be moved away and back, but not used.
    Initial(Register),
}

pub(crate) struct Machine<'a, 'b> {
    pub(crate) builder: &'a mut Builder<'b>,
    language: &'a Language,
    operands: Vec<Operand>,
    /// The registers that make up the result.
    outputs: Vec<(Register, Type)>,
    registers: FxHashMap<Register, Contents>,
    /// What has been pushed and not yet popped.
    stack: Vec<Contents>,
    /// The two values whose comparison the flags hold.
    pub(crate) comparison: Option<(Value, Value)>,
    /// Whether a jump to a label may have left the assembly.
    pub(crate) has_jumped: bool,
}

impl<'a, 'b> Machine<'a, 'b> {
    /// Puts each input in its place. `None` if the constraints do not match the call.
    pub(super) fn new(
        builder: &'a mut Builder<'b>,
        language: &'a Language,
        constraints: &[Constraint<'_>],
        args: &[Value],
        result: Type,
    ) -> Option<Self> {
        let mut machine = Self {
            builder,
            language,
            operands: Vec::new(),
            outputs: Vec::new(),
            registers: FxHashMap::default(),
            stack: Vec::new(),
            comparison: None,
            has_jumped: false,
        };
        let direct = constraints.iter().filter(|operand| operand.is_output && !operand.is_indirect).count();
        let types = machine.builder.types;
        let mut results =
            (0..).map_while(|index| if direct == 1 { Some(result) } else { Some(types.member(result, index)?.0) });
        let mut args = args.iter().copied();
        // A register has one name for all its widths, but those that the target does not list are told apart by text.
        let mut others = FxHashMap::default();
        for (number, constraint) in constraints.iter().enumerate() {
            let register = match constraint.location {
                Location::Named(name) => (language.register)(name)
                    .map_or_else(|| Register::Chosen(*others.entry(name).or_insert(number)), |(register, _)| register),
                Location::Classes(class)
                    if let Some(&(_, only)) = language.classes.iter().find(|row| row.0 == class) =>
                {
                    only
                }
                _ => Register::Chosen(number),
            };
            let operand = match *constraint {
                Constraint { is_indirect: true, .. } => {
                    Operand::Memory(args.next().filter(|&arg| machine.builder.ty(arg) == Type::Ptr)?)
                }
                Constraint { is_output: true, .. } => {
                    let ty = results.next().filter(|&ty| register.can_hold(ty))?;
                    machine.outputs.push((register, ty));
                    Operand::Register(register, ty.bits())
                }
                _ => machine.input(&constraint.location, register, args.next()?)?,
            };
            machine.operands.push(operand);
        }
        let expected =
            if let Type::Aggregate(_) = result { types.member_count(result) } else { u64::from(result != Type::Void) };
        (args.next().is_none() && (direct == 1 || direct as u64 == expected)).then_some(machine)
    }

    fn input(&mut self, location: &Location<'_>, own: Register, value: Value) -> Option<Operand> {
        let ty = Some(self.builder.ty(value)).filter(|&ty| own.can_hold(ty))?;
        let operand = match *location {
            Location::Tied(output) => *self.operands.get(output)?,
            // An immediate has no width of its own: it is written into the text as a signed number.
            _ if let Some(number) = self.builder.body.signed(value)
                && location.takes_signed_immediate()
                && ty != Type::I1 =>
            {
                let word = self.builder.signed(Type::I64, number);
                self.set(own, word);
                return Some(Operand::Register(own, 64));
            }
            Location::Classes("m" | "o" | "Q") => {
                let types = self.builder.types;
                Operand::Memory(self.builder.temporary(types.size_of(ty), types.align_of(ty)))
            }
            _ => Operand::Register(own, ty.bits()),
        };
        match operand {
            Operand::Register(register, _) => self.set(register, value),
            Operand::Memory(address) => drop(self.builder.store(value, address, Align::ONE)),
        }
        Some(operand)
    }

    /// The values of the outputs that are not in memory. Only an empty template may leave one unset: otherwise, the
    /// output is likely a register that an instruction wrote under another name.
    pub(super) fn results(mut self, is_empty: bool) -> Option<Values> {
        let is_unset = |(register, _): &(Register, Type)| !self.registers.contains_key(register);
        if !self.stack.is_empty() || !is_empty && self.outputs.iter().any(is_unset) {
            return None;
        }
        std::mem::take(&mut self.outputs).into_iter().map(|(register, ty)| self.get(register, ty)).collect()
    }

    /// What `$1`, `${1:q}` or a register's name stands for. `width` gives the meaning of a modifier.
    pub(crate) fn operand(&self, text: &str, width: fn(&str) -> Option<u32>) -> Option<Operand> {
        let Some(reference) = text.strip_prefix('$') else {
            return (self.language.register)(text).map(|(register, bits)| Operand::Register(register, bits));
        };
        let reference = reference.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(reference);
        let (number, modifier) =
            reference.split_once(':').map_or((reference, None), |(number, rest)| (number, Some(rest)));
        match (*self.operands.get(number.parse::<usize>().ok()?)?, modifier) {
            (operand, None) => Some(operand),
            (Operand::Register(register, _), Some(modifier)) => Some(Operand::Register(register, width(modifier)?)),
            (Operand::Memory(_), Some(_)) => None,
        }
    }

    pub(crate) fn set(&mut self, register: Register, value: Value) {
        self.registers.insert(register, Contents::Known(value));
    }

    /// Sets as many of a register's low bits as the integer `value` has, and keeps the others.
    pub(crate) fn set_low_bits(&mut self, register: Register, value: Value) {
        let mut word = self.builder.resize(value, Type::I64, false);
        if let Contents::Known(old) = self.contents(register)
            && let Some(old) = convert(self.builder, old, Type::I64)
        {
            let kept = self.builder.binary_with(BinaryOp::And, old, -1 << self.builder.ty(value).bits());
            word = self.builder.binary(BinaryOp::Or, kept, word);
        }
        self.set(register, word);
    }

    /// A register's value as a `ty`. If nothing has set it, any value will do.
    pub(crate) fn get(&mut self, register: Register, ty: Type) -> Option<Value> {
        match self.contents(register) {
            Contents::Known(value) => convert(self.builder, value, ty),
            Contents::Initial(_) if self.is_reserved(register) => None,
            Contents::Initial(origin) => (origin == register).then(|| self.builder.zero(ty)),
        }
    }

    /// Makes each of the first registers hold what the second of its pair held, or only that many of its `bits`.
    pub(crate) fn copy(&mut self, moves: &[(Register, Register)], bits: Option<u32>) -> Option<()> {
        let sources: Vec<_> = moves.iter().map(|&(_, from)| self.contents(from)).collect();
        for (&(to, _), contents) in moves.iter().zip(sources) {
            let contents = match (contents, bits) {
                _ if self.is_reserved(to) => return None,
                (Contents::Known(value), Some(bits)) => Contents::Known(convert(self.builder, value, Type::Int(bits))?),
                _ => contents,
            };
            self.registers.insert(to, contents);
        }
        Some(())
    }

    /// The number in a register, if that is known while compiling.
    pub(crate) fn constant(&self, register: Register) -> Option<u64> {
        if let Contents::Known(value) = self.contents(register) { self.builder.body.bits(value) } else { None }
    }

    /// Rotates a register of `bits`, to the left with `fshl` and to the right with `fshr`.
    pub(crate) fn rotate(&mut self, id: Intrinsic, [to, from]: [Register; 2], bits: u32, count: u64) -> Option<()> {
        let ty = Type::Int(bits);
        let (value, count) = (self.get(from, ty)?, self.builder.bits(ty, count));
        let rotated = self.builder.intrinsic(id, &[value, value, count], ty);
        (!self.is_reserved(to)).then(|| self.set(to, rotated))
    }

    pub(crate) fn push(&mut self, register: Register) -> Option<()> {
        (!self.is_reserved(register)).then(|| self.stack.push(self.contents(register)))
    }

    pub(crate) fn pop(&mut self, register: Register) -> Option<()> {
        let contents = self.stack.pop().filter(|_| !self.is_reserved(register))?;
        self.registers.insert(register, contents);
        Some(())
    }

    fn contents(&self, register: Register) -> Contents {
        self.registers.get(&register).copied().unwrap_or(Contents::Initial(register))
    }

    fn is_reserved(&self, register: Register) -> bool {
        self.language
            .reserved
            .iter()
            .any(|name| (self.language.register)(name).is_some_and(|(named, _)| named == register))
    }
}

/// What a register that was given `value` holds for one who reads it as a `to`.
fn convert(builder: &mut Builder<'_>, value: Value, to: Type) -> Option<Value> {
    use hotlink_ir::FloatKind::X87;
    let from = builder.ty(value);
    let is_plain = |ty: Type| ty.bits() > 0 && (ty == Type::Ptr || ty.scalar() != Type::Ptr);
    match (from, to) {
        _ if from == to => Some(value),
        // An x87 register holds numbers, not bits.
        (Type::Float(X87), Type::F32 | Type::F64) => Some(builder.cast(CastOp::FpTrunc, value, to)),
        (Type::F32 | Type::F64, Type::Float(X87)) => Some(builder.cast(CastOp::FpExt, value, to)),
        _ if is_plain(from) && is_plain(to) => {
            let bits = builder.cast(
                if from == Type::Ptr { CastOp::PtrToInt } else { CastOp::Bitcast },
                value,
                Type::Int(from.bits()),
            );
            let bits = builder.resize(bits, Type::Int(to.bits()), false);
            Some(builder.cast(if to == Type::Ptr { CastOp::IntToPtr } else { CastOp::Bitcast }, bits, to))
        }
        _ => None,
    }
}
