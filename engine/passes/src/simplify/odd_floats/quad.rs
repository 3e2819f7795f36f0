//! `fp128`, by libgcc's software arithmetic, as in a native build.

use hotlink_ir::{BinaryOp, Builder, FloatKind, IntPredicate, Type, Value};

use super::{IntegerForm, Relation};

pub(super) fn arithmetic(builder: &mut Builder<'_>, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
    let name = match op {
        BinaryOp::FAdd => "__addtf3",
        BinaryOp::FSub => "__subtf3",
        BinaryOp::FMul => "__multf3",
        BinaryOp::FDiv => "__divtf3",
        _ => return None,
    };
    Some(builder.call_library(name, &[a, b], builder.ty(a)))
}

pub(super) fn compare(builder: &mut Builder<'_>, relation: Relation, a: Value, b: Value) -> Value {
    let mut test = |name, against_zero| {
        let outcome = builder.call_library(name, &[a, b], Type::I32);
        builder.icmp_with(against_zero, outcome, 0)
    };
    match relation {
        Relation::Equal => test("__eqtf2", IntPredicate::Eq),
        Relation::Greater => test("__gttf2", IntPredicate::Sgt),
        Relation::GreaterOrEqual => test("__getf2", IntPredicate::Sge),
        Relation::Ordered => test("__unordtf2", IntPredicate::Eq),
        Relation::Unequal => {
            let (ordered, unequal) = (test("__unordtf2", IntPredicate::Eq), test("__eqtf2", IntPredicate::Ne));
            builder.binary(BinaryOp::And, ordered, unequal)
        }
    }
}

pub(super) fn change_format(builder: &mut Builder<'_>, a: Value, from: FloatKind, to: FloatKind) -> Option<Value> {
    use FloatKind::{Double, Quad, Single, X87};
    let name = match (from, to) {
        (Single, Quad) => "__extendsftf2",
        (Double, Quad) => "__extenddftf2",
        (X87, Quad) => "__extendxftf2",
        (Quad, Single) => "__trunctfsf2",
        (Quad, Double) => "__trunctfdf2",
        (Quad, X87) => "__trunctfxf2",
        _ => return None,
    };
    Some(builder.call_library(name, &[a], Type::Float(to)))
}

pub(super) fn from_integer_function(form: IntegerForm) -> &'static str {
    match form {
        IntegerForm::Signed64 => "__floatditf",
        IntegerForm::Signed128 => "__floattitf",
        IntegerForm::Unsigned128 => "__floatuntitf",
    }
}

pub(super) fn to_integer_function(form: IntegerForm) -> &'static str {
    match form {
        IntegerForm::Signed64 => "__fixtfdi",
        IntegerForm::Signed128 => "__fixtfti",
        IntegerForm::Unsigned128 => "__fixunstfti",
    }
}
