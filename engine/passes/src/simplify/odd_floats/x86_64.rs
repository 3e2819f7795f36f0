//! `x86_fp80`, on the x87 unit itself, so that its control word and its exception flags act as in a native build.
//!
//! The unit reads and writes only memory. Each operation stores its operands in two stack slots, which `rdi` and `rsi`
//! point to, runs a few instructions that leave the unit's own stack empty, and finds the result in the first slot.

use hotlink_ir::{Align, Architecture, BinaryOp, Builder, CastOp, FloatKind, Type, Value};

use super::{IntegerForm, Relation};
use crate::simplify::machine_code::machine_code;

type Code = &'static [u8];

const PUSH_FIRST: Code = &[0xdb, 0x2f]; // fld tbyte [rdi]
const PUSH_SECOND: Code = &[0xdb, 0x2e]; // fld tbyte [rsi]
const PUSH_FLOAT: Code = &[0xd9, 0x07]; // fld dword [rdi]
const PUSH_DOUBLE: Code = &[0xdd, 0x07]; // fld qword [rdi]
const PUSH_INTEGER: Code = &[0xdf, 0x2f]; // fild qword [rdi]

const POP: Code = &[0xdb, 0x3f]; // fstp tbyte [rdi]
const POP_FLOAT: Code = &[0xd9, 0x1f]; // fstp dword [rdi]
const POP_DOUBLE: Code = &[0xdd, 0x1f]; // fstp qword [rdi]
const POP_INTEGER: Code = &[0xdf, 0x3f]; // fistp qword [rdi]

const ADD: Code = &[0xde, 0xc1]; // faddp
const SUBTRACT: Code = &[0xde, 0xe9]; // fsubp
const MULTIPLY: Code = &[0xde, 0xc9]; // fmulp
const DIVIDE: Code = &[0xde, 0xf9]; // fdivp

const COMPARE: Code = &[
    0x31, 0xc0, // xor eax, eax
    0xdf, 0xe9, // fucomip st, st(1)
    0xdd, 0xd8, // fstp st(0)
];

const ROUND_TOWARD_ZERO: Code = &[
    0xd9, 0x3e, // fnstcw [rsi]
    0x0f, 0xb7, 0x06, // movzx eax, word [rsi]
    0x80, 0xcc, 0x0c, // or ah, 0x0c
    0x66, 0x89, 0x46, 0x02, // mov [rsi + 2], ax
    0xd9, 0x6e, 0x02, // fldcw [rsi + 2]
];
const RESTORE_ROUNDING: Code = &[0xd9, 0x2e]; // fldcw [rsi]

const EXTENDED: Type = Type::Float(FloatKind::X87);
const SLOT_SIZE: u32 = 16;
const SLOT_ALIGN: Align = Align::covering(SLOT_SIZE);

/// The stack slots that all operations of one function share.
#[derive(Default)]
pub(super) struct X87 {
    slots: Option<[Value; 2]>,
}

impl X87 {
    pub(super) fn arithmetic(&mut self, builder: &mut Builder<'_>, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let operation = match op {
            BinaryOp::FAdd => ADD,
            BinaryOp::FSub => SUBTRACT,
            BinaryOp::FMul => MULTIPLY,
            BinaryOp::FDiv => DIVIDE,
            _ => return None,
        };
        Some(self.compute(builder, &[PUSH_FIRST, PUSH_SECOND, operation, POP], &[a, b], EXTENDED))
    }

    pub(super) fn compare(&mut self, builder: &mut Builder<'_>, relation: Relation, a: Value, b: Value) -> Value {
        // A NaN sets the zero, carry and parity flags.
        let test: Code = match relation {
            Relation::Equal => &[0x0f, 0x94, 0xc0, 0x0f, 0x9b, 0xc1, 0x20, 0xc8], // sete al; setnp cl; and al, cl
            Relation::Unequal => &[0x0f, 0x95, 0xc0],                             // setne al
            Relation::Greater => &[0x0f, 0x97, 0xc0],                             // seta al
            Relation::GreaterOrEqual => &[0x0f, 0x93, 0xc0],                      // setae al
            Relation::Ordered => &[0x0f, 0x9b, 0xc0],                             // setnp al
        };
        let slots = self.spill(builder, &[a, b]);
        let code = [PUSH_SECOND, PUSH_FIRST, COMPARE, test].concat();
        let holds = machine_code(builder, Architecture::X86_64, &code, &slots, Type::I64);
        builder.cast(CastOp::Trunc, holds, Type::I1)
    }

    /// To or from `float` or `double`.
    pub(super) fn convert(&mut self, builder: &mut Builder<'_>, a: Value, to: Type) -> Option<Value> {
        let code = match (builder.ty(a), to) {
            (Type::F32, EXTENDED) => [PUSH_FLOAT, POP],
            (Type::F64, EXTENDED) => [PUSH_DOUBLE, POP],
            (EXTENDED, Type::F32) => [PUSH_FIRST, POP_FLOAT],
            (EXTENDED, Type::F64) => [PUSH_FIRST, POP_DOUBLE],
            _ => return None,
        };
        Some(self.compute(builder, &code, &[a], to))
    }

    /// From a signed `i64`.
    pub(super) fn load_integer(&mut self, builder: &mut Builder<'_>, integer: Value) -> Value {
        self.compute(builder, &[PUSH_INTEGER, POP], &[integer], EXTENDED)
    }

    /// To a signed `i64`.
    pub(super) fn truncate(&mut self, builder: &mut Builder<'_>, a: Value) -> Value {
        self.compute(builder, &[PUSH_FIRST, ROUND_TOWARD_ZERO, POP_INTEGER, RESTORE_ROUNDING], &[a], Type::I64)
    }

    /// A `bitcast` between types of 80 bits, none of which a register holds.
    pub(super) fn reinterpret(&mut self, builder: &mut Builder<'_>, a: Value, to: Type) -> Value {
        let [first, _] = self.spill(builder, &[a]);
        builder.load(to, first, SLOT_ALIGN)
    }

    fn compute(&mut self, builder: &mut Builder<'_>, code: &[Code], operands: &[Value], result: Type) -> Value {
        let slots = self.spill(builder, operands);
        machine_code(builder, Architecture::X86_64, &code.concat(), &slots, Type::Void);
        builder.load(result, slots[0], SLOT_ALIGN)
    }

    fn spill(&mut self, builder: &mut Builder<'_>, operands: &[Value]) -> [Value; 2] {
        let slots =
            *self.slots.get_or_insert_with(|| [(); 2].map(|()| builder.temporary(SLOT_SIZE.into(), SLOT_ALIGN)));
        for (&operand, slot) in operands.iter().zip(slots) {
            builder.store(operand, slot, SLOT_ALIGN);
        }
        slots
    }
}

/// libgcc's function for a conversion from an integer, unless the unit has an instruction for it.
pub(super) fn from_integer_function(form: IntegerForm) -> Option<&'static str> {
    match form {
        IntegerForm::Signed64 => None,
        IntegerForm::Signed128 => Some("__floattixf"),
        IntegerForm::Unsigned128 => Some("__floatuntixf"),
    }
}

/// libgcc's function for a conversion to an integer, unless the unit has an instruction for it.
pub(super) fn to_integer_function(form: IntegerForm) -> Option<&'static str> {
    match form {
        IntegerForm::Signed64 => None,
        IntegerForm::Signed128 => Some("__fixxfti"),
        IntegerForm::Unsigned128 => Some("__fixunsxfti"),
    }
}
