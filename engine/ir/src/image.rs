//! A constant as it lies in memory: its bytes, and the places that depend on where symbols are.

use crate::{BinaryOp, Body, CastOp, Constant, Error, Limit, Op, Result, SymbolId, Type, Types, Value};

/// Evaluation recurses. Real constant expressions are a handful of operations.
const MAX_EXPRESSION_STEPS: u32 = 1000;
/// Members can be shared, so a short constant can have exponentially many. Each that is written, each step of an
/// expression and each fixup counts as this many bytes towards [`Limit::DataExpansion`].
const STEP_COST: u64 = 16;
const FIXUP_COST: u64 = 64;
/// How many bytes are free of that limit for each value that is spelled out.
const FREE_PER_VALUE: u64 = 1024;

/// A field that holds `plus - minus + addend`, and is left zero in the bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup {
    /// Where the field is.
    pub offset: u64,
    /// Its size in bytes, at most 8.
    pub size: u8,
    /// What it holds.
    pub sum: Sum,
}

/// The only arithmetic on addresses that a linker can do: `plus - minus + addend`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sum {
    /// The symbol whose address is added.
    pub plus: Option<SymbolId>,
    /// The symbol whose address is subtracted, in a relative constant.
    pub minus: Option<SymbolId>,
    /// The rest.
    pub addend: i64,
}

/// Whether a constant needs no bytes written, so that a large one can stay in untouched pages.
pub fn is_zero(body: &Body, constant: Value) -> bool {
    matches!(body[constant].op, Op::Const(Constant::Zero | Constant::Undef | Constant::Poison | Constant::Bits(0)))
}

/// How many bytes of a constant come before those that are plainly all zero.
fn extent(body: &Body, types: &Types, constant: Value) -> u64 {
    let ty = body.ty(constant);
    match (body.op(constant), ty) {
        _ if is_zero(body, constant) => 0,
        (Op::Const(Constant::Aggregate(members)), Type::Aggregate(_)) => {
            let last = body[members].iter().rposition(|&member| !is_zero(body, member));
            let start = |index: usize| types.member(ty, index as u64).map_or(0, |(_, start)| start);
            last.map_or(0, |index| start(index) + extent(body, types, body[members][index]))
        }
        _ => types.store_size(ty),
    }
}

/// The bytes of `constant` without the zeroes at its end, and the fields that are left to the linker.
pub fn write(body: &Body, types: &Types, constant: Value) -> Result<(Vec<u8>, Vec<Fixup>)> {
    let allowance = types.limits().get(Limit::DataExpansion) + FREE_PER_VALUE * body.size().in_values() as u64;
    let extent = extent(body, types, constant);
    if extent > allowance {
        return Err(types.limits().exceeded(Limit::DataExpansion));
    }
    let mut writer = Writer { body, types, bytes: vec![0; extent as usize], fixups: Vec::new(), allowance };
    writer.write(constant, 0)?;
    Ok((writer.bytes, writer.fixups))
}

/// Evaluates a constant of at most 64 bits as far as that is possible without addresses.
pub fn evaluate(body: &Body, constant: Value) -> Result<Sum> {
    Evaluator { body, steps: 0 }.sum(constant)
}

struct Writer<'a> {
    body: &'a Body,
    types: &'a Types,
    bytes: Vec<u8>,
    fixups: Vec<Fixup>,
    allowance: u64,
}

impl Writer<'_> {
    fn spend(&mut self, cost: u64) -> Result<()> {
        let left = self.allowance.checked_sub(cost);
        self.allowance = left.ok_or_else(|| self.types.limits().exceeded(Limit::DataExpansion))?;
        Ok(())
    }

    fn write(&mut self, constant: Value, offset: u64) -> Result<()> {
        self.spend(STEP_COST)?;
        let (body, ty) = (self.body, self.body.ty(constant));
        let size = self.types.store_size(ty) as usize;
        match body.op(constant) {
            _ if size == 0 || is_zero(body, constant) => {}
            Op::Const(Constant::Data(data)) => self.put(offset, size, body[data].iter().copied()),
            Op::Const(Constant::Bits(bits)) => self.put(offset, size, bits.to_le_bytes()),
            Op::Const(Constant::WideBits(words)) => {
                self.put(offset, size, body[words].iter().flat_map(|word| word.to_le_bytes()));
            }
            Op::Const(Constant::Aggregate(lanes)) if ty.lanes().is_some() => self.vector(&body[lanes], ty, offset)?,
            Op::Const(Constant::Aggregate(members)) => {
                for (index, &member) in (0..).zip(&body[members]) {
                    let start = self.types.member(ty, index).map_or(0, |(_, start)| start);
                    self.write(member, offset + start)?;
                }
            }
            _ => {
                let mut evaluator = Evaluator { body, steps: 0 };
                match evaluator.sum(constant)? {
                    Sum { plus: None, minus: None, addend } => self.put(offset, size, addend.to_le_bytes()),
                    sum => self.fixups.push(Fixup { offset, size: size as u8, sum }),
                }
                self.spend(FIXUP_COST + STEP_COST * u64::from(evaluator.steps))?;
            }
        }
        Ok(())
    }

    fn put(&mut self, offset: u64, size: usize, bytes: impl IntoIterator<Item = u8>) {
        self.bytes.iter_mut().skip(offset as usize).take(size).zip(bytes).for_each(|(place, byte)| *place = byte);
    }

    /// Lanes have no padding between them, so those of an odd width straddle bytes.
    fn vector(&mut self, lanes: &[Value], ty: Type, offset: u64) -> Result<()> {
        let width = u64::from(ty.scalar().bits());
        if width % 8 == 0 {
            return (0..).zip(lanes).try_for_each(|(index, &lane)| self.write(lane, offset + index * width / 8));
        }
        for (index, &lane) in (0..).zip(lanes) {
            let mut writer = Writer { bytes: vec![0; width.div_ceil(8) as usize], fixups: Vec::new(), ..*self };
            writer.spend(width)?;
            writer.write(lane, 0)?;
            let Writer { bytes: lane_bytes, fixups, allowance, .. } = writer;
            self.allowance = allowance;
            if !fixups.is_empty() {
                return Err(Error::unsupported("an address in a vector lane of odd width"));
            }
            for bit in 0..width {
                let place = offset * 8 + index * width + bit;
                self.bytes[place as usize / 8] |= (lane_bytes[bit as usize / 8] >> (bit % 8) & 1) << (place % 8);
            }
        }
        Ok(())
    }
}

struct Evaluator<'a> {
    body: &'a Body,
    steps: u32,
}

impl Evaluator<'_> {
    fn sum(&mut self, value: Value) -> Result<Sum> {
        self.steps += 1;
        if self.steps > MAX_EXPRESSION_STEPS {
            return Err(Error::limit(format_args!("a constant can have at most {MAX_EXPRESSION_STEPS} operations")));
        }
        let ty = self.body.ty(value);
        if ty.lanes().is_some() || !(1..=64).contains(&ty.bits()) {
            return Err(not_linkable());
        }
        let mut sum = match self.body.op(value) {
            Op::Const(Constant::Bits(bits)) => number(bits as i64),
            Op::Const(Constant::Undef | Constant::Poison) => number(0),
            Op::Const(Constant::BlockAddress { block, .. }) => number(Constant::block_label(block) as i64),
            Op::Const(Constant::Address { symbol, offset }) => Sum { plus: Some(symbol), minus: None, addend: offset },
            Op::Cast(CastOp::Trunc | CastOp::PtrToInt | CastOp::Bitcast, operand) => self.sum(operand)?,
            Op::Cast(CastOp::IntToPtr, operand) if self.body.ty(operand).bits() == 64 => self.sum(operand)?,
            Op::Cast(CastOp::IntToPtr | CastOp::ZExt, operand) => number(self.number(operand)?),
            Op::Cast(CastOp::SExt, operand) => number(self.signed(operand)?),
            Op::Offset { base, bytes } => add(self.sum(base)?, number(bytes))?,
            Op::Index { base, index, stride: 1 } if self.body.ty(index) == Type::I64 => {
                add(self.sum(base)?, self.sum(index)?)?
            }
            Op::Index { base, index, stride } => {
                add(self.sum(base)?, number(self.signed(index)?.wrapping_mul(stride as i64)))?
            }
            Op::Binary(op, a, b) => self.binary(op, a, b)?,
            _ => return Err(not_linkable()),
        };
        if (sum.plus, sum.minus) == (None, None) {
            sum.addend &= (u64::MAX >> (64 - ty.bits())) as i64;
        }
        Ok(sum)
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Result<Sum> {
        Ok(match op {
            BinaryOp::Add => add(self.sum(a)?, self.sum(b)?)?,
            BinaryOp::Sub => {
                let Sum { plus, minus, addend } = self.sum(b)?;
                add(self.sum(a)?, Sum { plus: minus, minus: plus, addend: addend.wrapping_neg() })?
            }
            BinaryOp::Mul => number(self.number(a)?.wrapping_mul(self.number(b)?)),
            BinaryOp::And => number(self.number(a)? & self.number(b)?),
            BinaryOp::Or => number(self.number(a)? | self.number(b)?),
            BinaryOp::Xor => number(self.number(a)? ^ self.number(b)?),
            BinaryOp::Shl => number(self.number(a)?.wrapping_shl(self.number(b)? as u32)),
            BinaryOp::LShr => number((self.number(a)? as u64).wrapping_shr(self.number(b)? as u32) as i64),
            BinaryOp::AShr => number(self.signed(a)?.wrapping_shr(self.number(b)? as u32)),
            BinaryOp::SDiv => number(self.signed(a)?.checked_div(self.signed(b)?).ok_or_else(not_linkable)?),
            _ => return Err(not_linkable()),
        })
    }

    /// A value that depends on no address, zero-extended.
    fn number(&mut self, value: Value) -> Result<i64> {
        match self.sum(value)? {
            Sum { plus: None, minus: None, addend } => Ok(addend),
            _ => Err(not_linkable()),
        }
    }

    fn signed(&mut self, value: Value) -> Result<i64> {
        let number = self.number(value)?;
        let unused = 64 - self.body.ty(value).bits();
        Ok(number << unused >> unused)
    }
}

fn number(addend: i64) -> Sum {
    Sum { addend, ..Sum::default() }
}

fn add(a: Sum, b: Sum) -> Result<Sum> {
    if a.plus.and(b.plus).is_some() || a.minus.and(b.minus).is_some() {
        return Err(not_linkable());
    }
    let (plus, minus, addend) = (a.plus.or(b.plus), a.minus.or(b.minus), a.addend.wrapping_add(b.addend));
    Ok(if plus == minus { number(addend) } else { Sum { plus, minus, addend } })
}

fn not_linkable() -> Error {
    Error::unsupported("an initialiser that is not a sum or a difference of addresses")
}
