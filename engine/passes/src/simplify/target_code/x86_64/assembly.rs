//! The x86-64 instructions that inline assembly may hold, in AT&T's syntax or Intel's.

use hotlink_ir::{Align, Architecture, IntPredicate, Intrinsic, Type, Value};
use smallvec::SmallVec;

use super::features::{hide_features, hide_state};
use super::instruction::{self, RAX, RCX, RDX, RSI, execute};
use super::operands::{A, B, C, D, X87, general, immediate, operand, predicate, register, st};
use super::system::{CLFLUSH, LDMXCSR, LFENCE, MFENCE, PAUSE, RDTSC, RDTSCP, SFENCE, STMXCSR, XGETBV};
use crate::simplify::machine_code::machine_code;
use crate::simplify::target_code::assembly::{Language, Machine, Operand, Register, Statement, SystemCall, number};

pub(crate) const LANGUAGE: Language = Language {
    comment: Some("#"),
    prefixes: &["rep", "repe", "repz", "lock"],
    classes: &[("a", A), ("A", A), ("b", B), ("c", C), ("d", D), ("t", st(0)), ("u", st(1))],
    register,
    reserved: &["rsp", "rbp"],
    follow,
    follow_jump: super::jumps::follow,
};

const SYSTEM_CALL: SystemCall = SystemCall {
    architecture: Architecture::X86_64,
    inputs: [A, general(7), general(6), D, general(10), general(8), general(9)],
    output: A,
    code: &[
        0x48, 0x8b, 0x07, 0x48, 0x8b, 0x77, 0x10, 0x48, 0x8b, 0x57, 0x18, // mov to rax, rsi and rdx
        0x4c, 0x8b, 0x57, 0x20, 0x4c, 0x8b, 0x47, 0x28, 0x4c, 0x8b, 0x4f, 0x30, // to r10, r8 and r9
        0x48, 0x8b, 0x7f, 0x08, 0x0f, 0x05, // to rdi; syscall
    ],
    tied_to_the_stack: &[15, 56, 58, 435], // rt_sigreturn, clone, vfork, clone3
};

const CPUID: &[u8] = &[0x0f, 0xa2];
/// `mul rcx` and `div rcx`.
const MULTIPLY: &[u8] = &[0x48, 0xf7, 0xe1];
const DIVIDE: &[u8] = &[0x48, 0xf7, 0xf1];

/// Instructions whose effect no program can observe.
const IDLE: &[&str] = &[
    "nop",
    "nopl",
    "nopw",
    "nopq",
    "cld",
    "endbr64",
    "emms",
    "vzeroupper",
    "prefetch",
    "prefetchw",
    "prefetchnta",
    "prefetcht0",
    "prefetcht1",
    "prefetcht2",
];

type Registers = &'static [Register];

/// Instructions without operands: their names, their encoding, and the registers that they read and write.
const IMPLICIT: &[(&[&str], &[u8], Registers, Registers)] = &[
    (&["pause", "rep_nop", "repe_nop", "repz_nop"], PAUSE, &[], &[]),
    (&["lfence"], LFENCE, &[], &[]),
    (&["mfence"], MFENCE, &[], &[]),
    (&["sfence"], SFENCE, &[], &[]),
    (&["ud2", "ud2a"], &[0x0f, 0x0b], &[], &[]),
    (&["int3"], &[0xcc], &[], &[]),
    (&["hlt"], &[0xf4], &[], &[]),
    (&["wait", "fwait"], &[0x9b], &[], &[]),
    (&["fnclex"], &[0xdb, 0xe2], &[], &[]),
    (&["fclex"], &[0x9b, 0xdb, 0xe2], &[], &[]),
    (&["fninit"], &[0xdb, 0xe3], &[], &[]),
    (&["finit"], &[0x9b, 0xdb, 0xe3], &[], &[]),
    (&["cpuid"], CPUID, &[A, C], &[A, B, C, D]),
    (&["xgetbv"], XGETBV, &[C], &[A, D]),
    (&["rdtsc"], RDTSC, &[], &[A, D]),
    (&["rdtscp"], RDTSCP, &[], &[A, C, D]),
];

/// Instructions with one operand in memory, encoded for the memory at `rdi`.
const ON_MEMORY: &[(&[&str], &[u8])] = &[
    (&["ldmxcsr", "vldmxcsr"], LDMXCSR),
    (&["stmxcsr", "vstmxcsr"], STMXCSR),
    (&["clflush", "clflushopt", "clwb"], CLFLUSH),
    (&["fldenv"], &[0xd9, 0x27]),
    (&["fldcw"], &[0xd9, 0x2f]),
    (&["fnstenv"], &[0xd9, 0x37]),
    (&["fstenv"], &[0x9b, 0xd9, 0x37]),
    (&["fnstcw"], &[0xd9, 0x3f]),
    (&["fstcw"], &[0x9b, 0xd9, 0x3f]),
    (&["fnstsw"], &[0xdd, 0x3f]),
    (&["fstsw"], &[0x9b, 0xdd, 0x3f]),
];

/// Instructions on the top of the x87 stack: the byte after `0xd9`, and how many numbers they take and leave.
const ON_STACK: &[(&str, u8, u8, u8)] = &[
    ("fchs", 0xe0, 1, 1),
    ("fabs", 0xe1, 1, 1),
    ("fld1", 0xe8, 0, 1),
    ("fldl2t", 0xe9, 0, 1),
    ("fldl2e", 0xea, 0, 1),
    ("fldpi", 0xeb, 0, 1),
    ("fldlg2", 0xec, 0, 1),
    ("fldln2", 0xed, 0, 1),
    ("fldz", 0xee, 0, 1),
    ("f2xm1", 0xf0, 1, 1),
    ("fyl2x", 0xf1, 2, 1),
    ("fpatan", 0xf3, 2, 1),
    ("fxtract", 0xf4, 1, 2),
    ("fprem1", 0xf5, 2, 2),
    ("fprem", 0xf8, 2, 2),
    ("fyl2xp1", 0xf9, 2, 1),
    ("fsqrt", 0xfa, 1, 1),
    ("frndint", 0xfc, 1, 1),
    ("fscale", 0xfd, 2, 2),
    ("fsin", 0xfe, 1, 1),
    ("fcos", 0xff, 1, 1),
    ("fxch", 0xc9, 2, 2),
];

fn follow(machine: &mut Machine<'_, '_>, statement: &Statement<'_>) -> Option<()> {
    let mut operands = statement.operands.clone();
    if statement.is_intel && statement.mnemonic != ".byte" {
        operands.reverse();
    }
    // Any other statement may change the flags.
    if !statement.mnemonic.starts_with("cmov") {
        machine.comparison = None;
    }
    match (statement.mnemonic, &operands[..]) {
        (mnemonic, _) if IDLE.contains(&mnemonic) => Some(()),
        (".byte", bytes) => {
            let bytes: Vec<_> = bytes.iter().map(|byte| u8::try_from(number(byte)?).ok()).collect::<Option<_>>()?;
            if bytes == [0x90] { Some(()) } else { implicit(machine, |_, encoding| encoding == bytes) }
        }
        ("syscall", []) => SYSTEM_CALL.follow(machine),
        ("int", [vector]) if immediate(vector) == Some(3) => implicit(machine, |names, _| names == ["int3"]),
        (mnemonic, []) => match ON_STACK.iter().find(|(name, ..)| *name == mnemonic) {
            Some(&(_, opcode, takes, leaves)) => on_stack(machine, opcode, takes, leaves),
            None => implicit(machine, |names, _| names.contains(&mnemonic)),
        },
        // A locked operation that changes nothing, on the stack, is the usual cheap fence.
        ("lock_add" | "lock_addl" | "lock_addq" | "lock_or" | "lock_orl" | "lock_orq", [amount, place])
            if immediate(amount) == Some(0) && (place.ends_with("(%rsp)") || place.ends_with("[rsp]")) =>
        {
            implicit(machine, |names, _| names == ["mfence"])
        }
        (mnemonic, [only]) => operand(machine, only).and_then(|only| unary(machine, mnemonic, only)),
        (mnemonic, [source, destination]) => {
            operand(machine, destination).and_then(|destination| binary(machine, mnemonic, source, destination))
        }
        _ => None,
    }
}

fn implicit(machine: &mut Machine<'_, '_>, is_wanted: impl Fn(&[&str], &[u8]) -> bool) -> Option<()> {
    let &(_, encoding, reads, writes) = IMPLICIT.iter().find(|(names, encoding, ..)| is_wanted(names, encoding))?;
    if writes.is_empty() {
        machine_code(machine.builder, Architecture::X86_64, encoding, &[], Type::Void);
        return Some(());
    }
    // `rbx` belongs to the caller, so `rsi` stands in for it: mov rsi, rbx; ...; xchg rsi, rbx
    let code = [&[0x48, 0x89, 0xde], encoding, &[0x48, 0x87, 0xf3]].concat();
    let real = |register| match register {
        A => RAX,
        C => RCX,
        D => RDX,
        _ => RSI,
    };
    let inputs = reads.iter().map(|&register| Some((real(register), machine.get(register, Type::I32)?)));
    let inputs: SmallVec<[_; 4]> = inputs.collect::<Option<_>>()?;
    let outputs: SmallVec<[_; 4]> = writes.iter().map(|&register| (real(register), Type::I32)).collect();
    let mut results = execute(machine.builder, &code, &inputs, &outputs).ok()?;
    match (encoding, &inputs[..]) {
        (CPUID, &[(_, leaf), (_, subleaf)]) => hide_features(machine.builder, [leaf, subleaf], &mut results),
        (XGETBV, _) => hide_state(machine.builder, &mut results),
        _ => {}
    }
    writes.iter().zip(results).for_each(|(&register, result)| machine.set(register, result));
    Some(())
}

fn on_stack(machine: &mut Machine<'_, '_>, opcode: u8, takes: u8, leaves: u8) -> Option<()> {
    let inputs = (0..takes).rev().map(|depth| Some((instruction::Register::X87, machine.get(st(depth), X87)?)));
    let inputs: SmallVec<[_; 2]> = inputs.collect::<Option<_>>()?;
    let outputs = &[(instruction::Register::X87, X87); 2][..leaves.into()];
    let results = execute(machine.builder, &[0xd9, opcode], &inputs, outputs).ok()?;
    let below: Vec<_> = (0..8 - takes.max(leaves)).map(|depth| (st(leaves + depth), st(takes + depth))).collect();
    machine.copy(&below, None)?;
    (0..).zip(results).for_each(|(depth, result)| machine.set(st(depth), result));
    Some(())
}

/// Multiplies into `rdx:rax`, or divides that. `reads` are those of `rax` and `rdx` that it takes.
fn on_two_words(machine: &mut Machine<'_, '_>, code: &[u8], operand: Register, reads: Registers) -> Option<()> {
    let inputs = [(&operand, RCX)].into_iter().chain(reads.iter().zip([RAX, RDX]));
    let inputs: SmallVec<[_; 3]> =
        inputs.map(|(&register, real)| Some((real, machine.get(register, Type::I64)?))).collect::<Option<_>>()?;
    let words = execute(machine.builder, code, &inputs, &[(RAX, Type::I64), (RDX, Type::I64)]).ok()?;
    [A, D].into_iter().zip(words).for_each(|(register, word)| machine.set(register, word));
    Some(())
}

fn unary(machine: &mut Machine<'_, '_>, mnemonic: &str, operand: Operand) -> Option<()> {
    let encoding = ON_MEMORY.iter().find(|(names, _)| names.contains(&mnemonic)).map(|&(_, encoding)| encoding);
    let run = |machine: &mut Machine<'_, '_>, address: Value| {
        Some(machine_code(machine.builder, Architecture::X86_64, encoding?, &[address], Type::Void))
    };
    match (mnemonic, operand) {
        (_, Operand::Memory(address)) => run(machine, address).map(drop),
        ("push" | "pushq", Operand::Register(register, 64)) => machine.push(register),
        ("pop" | "popq", Operand::Register(register, 64)) => machine.pop(register),
        ("mul" | "mulq", Operand::Register(factor, 64)) => on_two_words(machine, MULTIPLY, factor, &[A]),
        ("div" | "divq", Operand::Register(divisor, 64)) => on_two_words(machine, DIVIDE, divisor, &[A, D]),
        ("fnstsw" | "fstsw", Operand::Register(register, 16)) => {
            let slot = machine.builder.temporary(2, Align::covering(2));
            run(machine, slot)?;
            let status = machine.builder.load(Type::I16, slot, Align::covering(2));
            machine.set_low_bits(register, status);
            Some(())
        }
        ("bswap" | "bswapl" | "bswapq", Operand::Register(register, bits @ (32 | 64))) => {
            let value = machine.get(register, Type::Int(bits))?;
            let swapped = machine.builder.intrinsic(Intrinsic::BSwap, &[value], Type::Int(bits));
            machine.set(register, swapped);
            Some(())
        }
        _ => None,
    }
}

/// Moves, rotations and comparisons of whole registers, and the usual way to clear one.
fn binary(machine: &mut Machine<'_, '_>, mnemonic: &str, source: &str, destination: Operand) -> Option<()> {
    let Operand::Register(to, bits @ (32 | 64)) = destination else { return None };
    // The `l` of `rol` is no size.
    let sized = mnemonic.strip_suffix(if bits == 32 { 'l' } else { 'q' });
    let stem = sized.filter(|_| mnemonic != "rol").unwrap_or(mnemonic);
    let constant = match (stem, operand(machine, source)) {
        ("mov", Some(Operand::Register(from, _))) => return machine.copy(&[(to, from)], Some(bits)),
        ("xchg", Some(Operand::Register(from, _))) => return machine.copy(&[(to, from), (from, to)], Some(bits)),
        ("cmp", Some(Operand::Register(from, _))) => {
            machine.comparison = Some((machine.get(to, Type::Int(bits))?, machine.get(from, Type::Int(bits))?));
            return Some(());
        }
        (_, Some(Operand::Register(from, _))) if mnemonic.starts_with("cmov") => {
            // The `l` of `cmovl` is no size.
            let predicate = [mnemonic, stem].into_iter().find_map(|name| predicate(name.strip_prefix("cmov")?))?;
            return conditional_move(machine, predicate, from, to, Type::Int(bits));
        }
        ("rol", None) => return machine.rotate(Intrinsic::FShl, [to; 2], bits, immediate(source)?),
        ("ror", None) => return machine.rotate(Intrinsic::FShr, [to; 2], bits, immediate(source)?),
        ("xor", Some(same)) if same == destination => 0,
        ("mov", None) => number(source.strip_prefix("$$")?)?,
        _ => return None,
    };
    let constant = machine.builder.bits(Type::Int(bits), constant);
    machine.set(to, constant);
    Some(())
}

fn conditional_move(
    machine: &mut Machine<'_, '_>,
    predicate: IntPredicate,
    from: Register,
    to: Register,
    ty: Type,
) -> Option<()> {
    let (left, right) = machine.comparison?;
    let (moved, kept) = (machine.get(from, ty)?, machine.get(to, ty)?);
    let holds = machine.builder.icmp(predicate, left, right);
    let chosen = machine.builder.select(holds, moved, kept);
    machine.set(to, chosen);
    Some(())
}
