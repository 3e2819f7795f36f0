//! Lowers `llvm.type.test`, `llvm.type.checked.load` and their relatives to a search of the [type table](type_table).
//!
//! The answer depends on modules that may not exist yet, so it is never folded. A test whose result is only assumed,
//! as `-fwhole-program-vtables` makes them, is dropped.

use cranelift_entity::SecondaryMap;
use hotlink_ir::{
    Align, BinaryOp, Body, Builder, CastOp, Constant, Error, Flags, Function, IntPredicate, Intrinsic, Op, Ordering,
    Result, Rewritten, Symbol, Type, Value, rewrite,
};

use super::values::structure;
use crate::edit::{instructions, phi_op};
use crate::{Context, type_table};

const WORD: Align = Align::covering(8);

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let heeded = heeded_answers(&mut function.body);
    rewrite(&mut function.body, context.types, |builder, value| {
        let Op::Intrinsic { id, args } = builder.body.op(value) else { return Ok(Rewritten::Keep) };
        let answer = |builder: &mut Builder<'_>, pointer, ty| {
            if heeded[value] { test(builder, pointer, ty) } else { Ok(builder.bits(Type::I1, 1)) }
        };
        Ok(Rewritten::Replace(match (id, &builder.body[args]) {
            (Intrinsic::TypeTest | Intrinsic::PublicTypeTest, &[pointer, ty]) => answer(builder, pointer, ty)?,
            (Intrinsic::TypeCheckedLoad | Intrinsic::TypeCheckedLoadRelative, &[table, offset, ty]) => {
                let is_member = answer(builder, table, ty)?;
                let is_relative = id == Intrinsic::TypeCheckedLoadRelative;
                let entry = load_entry(builder, table, offset, heeded[value].then_some(is_member), is_relative);
                structure(builder, builder.ty(value), &[entry, is_member])
            }
            _ => return Ok(Rewritten::Keep),
        }))
    })
}

/// Marks the tests and checked loads whose answer something other than `llvm.assume` uses.
fn heeded_answers(body: &mut Body) -> SecondaryMap<Value, bool> {
    body.resolve_aliases();
    let (mut heeded, mut extracted) = (SecondaryMap::new(), Vec::new());
    for value in instructions(body) {
        match body.op(value) {
            Op::Intrinsic { id: Intrinsic::Assume, .. } => {}
            Op::ExtractValue { aggregate, path } if matches!(body.op(aggregate), Op::Intrinsic { .. }) => {
                extracted.extend((body[path] == [1]).then_some((value, aggregate)));
            }
            _ => body.for_each_operand(value, |operand| heeded[operand] = true),
        }
    }
    for (answer, pair) in extracted {
        heeded[pair] |= heeded[answer];
    }
    heeded
}

/// A table that fails its test may be no memory at all, and the program must live to see that it failed.
fn load_entry(
    builder: &mut Builder<'_>,
    table: Value,
    offset: Value,
    is_member: Option<Value>,
    is_relative: bool,
) -> Value {
    let mut address = builder.index(table, offset, 1);
    if let Some(is_member) = is_member {
        let harmless = builder.address(Symbol::Library(type_table::ROOT));
        address = builder.select(is_member, address, harmless);
    }
    if !is_relative {
        return builder.load(Type::Ptr, address, WORD);
    }
    let distance = builder.load(Type::I32, address, Align::covering(4));
    builder.index(table, distance, 1)
}

fn test(builder: &mut Builder<'_>, pointer: Value, ty: Value) -> Result<Value> {
    let key = match builder.body.op(ty) {
        Op::Const(Constant::Metadata(id)) if !id.is_empty() => type_table::key(&builder.body[id]),
        _ => return Err(Error::unsupported("a type identifier that is neither a string nor `distinct !{}`")),
    };
    let address = builder.cast(CastOp::PtrToInt, pointer, Type::I64);
    let fingerprint = builder.binary_with(BinaryOp::Xor, address, key as i64);
    let home = home_slot(builder, fingerprint);
    Ok(search(builder, home, fingerprint))
}

fn home_slot(builder: &mut Builder<'_>, fingerprint: Value) -> Value {
    let root = builder.address(Symbol::Library(type_table::ROOT));
    let table = builder.push(Op::Load { address: root, align: WORD, ordering: Some(Ordering::Acquire) }, Type::Ptr);
    let multiplier = builder.load(Type::I64, table, WORD);
    let second = builder.offset(table, 8);
    let shift = builder.load(Type::I64, second, WORD);
    let product = builder.binary(BinaryOp::Mul, fingerprint, multiplier);
    let index = builder.binary(BinaryOp::LShr, product, shift);
    let slot = builder.index(table, index, 8);
    builder.offset(slot, type_table::HEADER_WORDS as i64 * 8)
}

fn holds(builder: &mut Builder<'_>, slot: Value, fingerprint: Value) -> Value {
    let found = builder.push(Op::Load { address: slot, align: WORD, ordering: Some(Ordering::Monotonic) }, Type::I64);
    builder.icmp(IntPredicate::Eq, found, fingerprint)
}

/// Looks at `home` in line, and at the rest of its window in a cold loop.
fn search(builder: &mut Builder<'_>, home: Value, fingerprint: Value) -> Value {
    let [first, rest, done] = [(); 3].map(|()| builder.body.add_block());
    builder.body.mark_cold(rest);
    builder.br(first);
    builder.switch_to(first);
    let is_home = holds(builder, home, fingerprint);
    builder.push_with(Op::CondBr { condition: is_home, then: done, otherwise: rest }, Type::Void, Flags::LIKELY);

    builder.switch_to(rest);
    let last = builder.bits(Type::I64, type_table::WINDOW as u64 - 1);
    let distance = builder.phi(Type::I64, &[]);
    let slot = builder.index(home, distance, 8);
    let is_found = holds(builder, slot, fingerprint);
    let is_last = builder.icmp(IntPredicate::Eq, distance, last);
    let is_over = builder.binary(BinaryOp::Or, is_found, is_last);
    let (one, next) = (builder.bits(Type::I64, 1), builder.binary_with(BinaryOp::Add, distance, 1));
    let incoming = phi_op(builder.body, &[(one, first), (next, rest)]);
    builder.body.set_op(distance, incoming);
    builder.cond_br(is_over, done, rest);

    builder.switch_to(done);
    let yes = builder.bits(Type::I1, 1);
    builder.phi(Type::I1, &[(yes, first), (is_found, rest)])
}
