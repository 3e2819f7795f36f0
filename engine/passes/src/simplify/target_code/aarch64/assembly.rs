//! The aarch64 instructions that inline assembly may hold.

use hotlink_ir::{Architecture, BinaryOp, Intrinsic, Type};

use super::system::{CLREX, DMB, DSB, FPCR, FPSR, ISB, MRS, MSR, barrier, breakpoint, hint, system_register};
use crate::simplify::machine_code::machine_code;
use crate::simplify::target_code::assembly::{Language, Machine, Operand, Register, Statement, SystemCall, number};

pub(crate) const LANGUAGE: Language = Language {
    comment: None,
    prefixes: &[],
    classes: &[],
    register,
    reserved: &["sp", "x18", "x29", "x30"],
    follow,
    follow_jump: super::jumps::follow,
};

const SYSTEM_CALL: SystemCall = SystemCall {
    architecture: Architecture::Aarch64,
    inputs: [x(8), x(0), x(1), x(2), x(3), x(4), x(5)],
    output: x(0),
    code: &[
        0x08, 0x00, 0x40, 0xf9, 0x01, 0x08, 0x41, 0xa9, 0x03, 0x10, 0x42, 0xa9, // ldr x8; ldp x1, x2; ldp x3, x4
        0x05, 0x18, 0x40, 0xf9, 0x00, 0x04, 0x40, 0xf9, 0x01, 0x00, 0x00, 0xd4, // ldr x5; ldr x0; svc #0
    ],
    tied_to_the_stack: &[139, 220, 435], // rt_sigreturn, clone, clone3
};

const fn x(number: u8) -> Register {
    Register::Named("x", number)
}

const HINTS: &[(&str, u64)] = &[("yield", 1), ("wfe", 2), ("wfi", 3), ("sev", 4), ("sevl", 5), ("csdb", 20)];

const BARRIER_OPTIONS: &[(&str, u64)] = &[
    ("oshld", 1),
    ("oshst", 2),
    ("osh", 3),
    ("nshld", 5),
    ("nshst", 6),
    ("nsh", 7),
    ("ishld", 9),
    ("ishst", 10),
    ("ish", 11),
    ("ld", 13),
    ("st", 14),
    ("sy", 15),
];

/// The system registers that a program may read, or that Linux lets it.
const SYSTEM_REGISTERS: &[(&str, u32)] = &[
    ("fpcr", FPCR),
    ("fpsr", FPSR),
    ("tpidr_el0", system_register(3, 13, 0, 2)),
    ("tpidrro_el0", system_register(3, 13, 0, 3)),
    ("cntfrq_el0", system_register(3, 14, 0, 0)),
    ("cntpct_el0", system_register(3, 14, 0, 1)),
    ("cntvct_el0", system_register(3, 14, 0, 2)),
    ("ctr_el0", system_register(3, 0, 0, 1)),
    ("dczid_el0", system_register(3, 0, 0, 7)),
    ("midr_el1", system_register(0, 0, 0, 0)),
    ("mpidr_el1", system_register(0, 0, 0, 5)),
    ("revidr_el1", system_register(0, 0, 0, 6)),
    ("id_aa64pfr0_el1", system_register(0, 0, 4, 0)),
    ("id_aa64pfr1_el1", system_register(0, 0, 4, 1)),
    ("id_aa64zfr0_el1", system_register(0, 0, 4, 4)),
    ("id_aa64isar0_el1", system_register(0, 0, 6, 0)),
    ("id_aa64isar1_el1", system_register(0, 0, 6, 1)),
    ("id_aa64isar2_el1", system_register(0, 0, 6, 2)),
    ("id_aa64mmfr0_el1", system_register(0, 0, 7, 0)),
    ("id_aa64mmfr1_el1", system_register(0, 0, 7, 1)),
    ("id_aa64mmfr2_el1", system_register(0, 0, 7, 2)),
];

/// The fields that tell of extensions whose intrinsics are not compiled. They read as zero.
const HIDDEN_FIELDS: &[(&str, i64)] = &[
    ("id_aa64pfr0_el1", 0xf << 32),            // SVE
    ("id_aa64pfr1_el1", 0xf << 8 | 0xf << 24), // MTE, SME
    ("id_aa64zfr0_el1", -1),                   // the parts of SVE
    ("id_aa64isar1_el1", 0xf << 60),           // LS64
    ("id_aa64isar2_el1", 0xf << 56),           // LUT
];

/// The arrangement of each operand, and the encoding with the result in `v0` and the sources from `v0` on.
type VectorForm = (&'static [&'static str], u32);

/// What checksum libraries write as assembly, because some compilers lack the intrinsics or waste moves on them.
const ON_VECTORS: &[(&str, VectorForm)] = &[
    ("pmull", (&["1q", "1d", "1d"], 0x0ee1_e000)),
    ("pmull2", (&["1q", "2d", "2d"], 0x4ee1_e000)),
    ("eor3", (&["16b"; 4], 0xce01_0800)),
];

pub(super) fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|&&(listed, _)| listed == name).map(|&(_, found)| found)
}

fn register(name: &str) -> Option<(Register, u32)> {
    let name = find(&[("sp", "x31"), ("fp", "x29"), ("lr", "x30")], name).unwrap_or(name);
    let (kind, number) = name.split_at_checked(1)?;
    Some((x(number.parse().ok()?), modifier_bits(kind)?))
}

fn modifier_bits(modifier: &str) -> Option<u32> {
    find(&[("x", 64), ("w", 32)], modifier)
}

pub(super) fn immediate(text: &str) -> Option<u64> {
    number(text.strip_prefix('#').unwrap_or(text))
}

fn follow(machine: &mut Machine<'_, '_>, statement: &Statement<'_>) -> Option<()> {
    let option = |text| find(BARRIER_OPTIONS, text).or_else(|| immediate(text));
    let word = match (statement.mnemonic, &statement.operands[..]) {
        ("nop" | "bti" | "prfm", _) => return Some(()),
        ("svc", [text]) if immediate(text) == Some(0) => return SYSTEM_CALL.follow(machine),
        ("mrs", [to, name]) => {
            let (to, word) = (general(machine, to)?.0, MRS | find(SYSTEM_REGISTERS, name)?);
            let value = machine_code(machine.builder, Architecture::Aarch64, &word.to_le_bytes(), &[], Type::I64);
            let hide = |fields: i64| machine.builder.binary_with(BinaryOp::And, value, !fields);
            let value = find(HIDDEN_FIELDS, name).map_or(value, hide);
            machine.set(to, value);
            return Some(());
        }
        ("msr", [name @ ("fpcr" | "fpsr"), from]) => {
            let value = machine.get(general(machine, from)?.0, Type::I64)?;
            let word = MSR | find(SYSTEM_REGISTERS, name)?;
            machine_code(machine.builder, Architecture::Aarch64, &word.to_le_bytes(), &[value], Type::Void);
            return Some(());
        }
        ("rbit", [to, from]) => {
            let ((to, bits), (from, _)) = (general(machine, to)?, general(machine, from)?);
            let value = machine.get(from, Type::Int(bits))?;
            let reversed = machine.builder.intrinsic(Intrinsic::BitReverse, &[value], Type::Int(bits));
            machine.set(to, reversed);
            return Some(());
        }
        (name, operands) if let Some(form) = find(ON_VECTORS, name) => return on_vectors(machine, form, operands),
        ("ror", [to, from, count]) => {
            let ((to, bits), (from, _)) = (general(machine, to)?, general(machine, from)?);
            return machine.rotate(Intrinsic::FShr, [to, from], bits, immediate(count)?);
        }
        ("mov", [to, from]) | ("orr", [to, from, _]) if statement.operands.last() == Some(from) => {
            let ((to, bits), (from, _)) = (general(machine, to)?, general(machine, from)?);
            return machine.copy(&[(to, from)], Some(bits));
        }
        ("isb", []) => barrier(ISB, option("sy")?)?,
        ("isb", [text]) => barrier(ISB, option(text)?)?,
        ("dmb", [text]) => barrier(DMB, option(text)?)?,
        ("dsb", [text]) => barrier(DSB, option(text)?)?,
        ("clrex", []) => CLREX,
        ("hint", [text]) => hint(immediate(text)?)?,
        ("brk", [text]) => breakpoint(immediate(text)?)?,
        ("udf", [text]) => u16::try_from(immediate(text)?).ok()?.into(),
        (name, []) => hint(find(HINTS, name)?)?,
        _ => return None,
    };
    machine_code(machine.builder, Architecture::Aarch64, &word.to_le_bytes(), &[], Type::Void);
    Some(())
}

fn on_vectors(machine: &mut Machine<'_, '_>, (arrangements, word): VectorForm, operands: &[&str]) -> Option<()> {
    let register = |(text, &wanted): (&&str, _)| {
        let (name, _) = text.rsplit_once('.').filter(|&(_, arrangement)| arrangement == wanted)?;
        if let Operand::Register(register, _) = machine.operand(name, |_| None)? { Some(register) } else { None }
    };
    let registers: Vec<_> = operands.iter().zip(arrangements).map(register).collect::<Option<_>>()?;
    let (&to, sources) = registers.split_first().filter(|_| operands.len() == arrangements.len())?;
    let bytes = Type::vector(Type::I8, 16).ok()?;
    let sources: Vec<_> = sources.iter().map(|&source| machine.get(source, bytes)).collect::<Option<_>>()?;
    let result = machine_code(machine.builder, Architecture::Aarch64, &word.to_le_bytes(), &sources, bytes);
    machine.set(to, result);
    Some(())
}

/// A general register, and how many of its bits are meant.
pub(super) fn general(machine: &Machine<'_, '_>, text: &str) -> Option<(Register, u32)> {
    match machine.operand(text, modifier_bits)? {
        Operand::Register(register, ..=32) if text.contains('w') => Some((register, 32)),
        Operand::Register(register, ..=64) => Some((register, 64)),
        _ => None,
    }
}
