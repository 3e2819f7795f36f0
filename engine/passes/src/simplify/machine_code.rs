//! Runs raw machine instructions, for what Cranelift has no instruction for.
//!
//! This is the one form of inline assembly that the code generator accepts. The bytes act as the body of a leaf C
//! function without its `ret`, and the constraints say so, which lets LLVM compile the same IR.

use std::fmt::Write;

use hotlink_ir::{Architecture, Body, Builder, Op, Type, Value};

/// The part of a C calling convention that machine code relies on, as inline assembly names it.
struct Convention {
    words: Bank,
    vectors: Bank,
    /// What a function may change, apart from the registers of `words`.
    clobbers: &'static str,
}

/// The registers for arguments and a result of one kind.
struct Bank {
    arguments: &'static [&'static str],
    result: &'static str,
}

const X86_64: Convention = Convention {
    words: Bank { arguments: &["rdi", "rsi", "rdx", "rcx", "r8", "r9"], result: "rax" },
    vectors: Bank { arguments: &["xmm0", "xmm1", "xmm2"], result: "xmm0" },
    clobbers: "~{r10},~{r11},~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},\
        ~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15},~{st},~{st(1)},~{st(2)},~{st(3)},~{st(4)},~{st(5)},~{st(6)},\
        ~{st(7)},~{fpsr},~{flags},~{memory}",
};

const AARCH64: Convention = Convention {
    words: Bank { arguments: &["x0", "x1", "x2", "x3", "x4", "x5"], result: "x0" },
    vectors: Bank { arguments: &["v0", "v1", "v2"], result: "v0" },
    clobbers: "~{x6},~{x7},~{x8},~{x9},~{x10},~{x11},~{x12},~{x13},~{x14},~{x15},~{x16},~{x17},~{v0},~{v1},~{v2},~{v3},\
        ~{v4},~{v5},~{v6},~{v7},~{v16},~{v17},~{v18},~{v19},~{v20},~{v21},~{v22},~{v23},~{v24},~{v25},~{v26},~{v27},\
        ~{v28},~{v29},~{v30},~{v31},~{cc},~{memory}",
};

/// Appends a run of `bytes`, which must be position independent and leave the stack and `x30` alone.
///
/// The `args`, at most six integers or pointers, arrive in the C argument registers. `result` is [`Type::Void`], or
/// [`Type::I64`] for the value left in `rax` or `x0`. If it is a 128-bit vector, so are the at most three `args`.
pub(super) fn machine_code(
    builder: &mut Builder<'_>,
    architecture: Architecture,
    bytes: &[u8],
    args: &[Value],
    result: Type,
) -> Value {
    debug_assert!(args.len() <= 6 && matches!(result, Type::Void | Type::I64 | Type::Vector(_)));
    let convention = Convention::of(architecture);
    let text = builder.body.list(directive(bytes).into_bytes());
    let constraints = builder.body.list(convention.constraints(args.len(), result).into_bytes());
    let args = builder.body.list(args.iter().copied());
    builder.push(Op::Asm { text, constraints, args }, result)
}

/// Whether `value` is assembly in the form that [`machine_code`] makes.
pub(super) fn is_machine_code(body: &Body, architecture: Architecture, value: Value) -> bool {
    let Op::Asm { text, constraints, args } = body.op(value) else { return false };
    let expected = || Convention::of(architecture).constraints(args.len(), body.ty(value));
    body[text].starts_with(b".byte") && body[constraints] == *expected().as_bytes()
}

/// The bytes of a sequence of aarch64 instructions.
pub(super) fn aarch64_bytes(instructions: &[u32]) -> Vec<u8> {
    instructions.iter().flat_map(|instruction| instruction.to_le_bytes()).collect()
}

fn directive(bytes: &[u8]) -> String {
    let mut text = String::from(".byte");
    for (position, byte) in bytes.iter().enumerate() {
        let _ = write!(text, "{} {byte:#04x}", if position == 0 { "" } else { "," });
    }
    text
}

impl Convention {
    fn of(architecture: Architecture) -> &'static Self {
        match architecture {
            Architecture::X86_64 => &X86_64,
            Architecture::Aarch64 => &AARCH64,
        }
    }

    fn constraints(&self, arguments: usize, result: Type) -> String {
        let bank = if result.lanes().is_some() { &self.vectors } else { &self.words };
        let outputs = (result != Type::Void).then_some(("=", bank.result));
        let inputs = bank.arguments.iter().take(arguments).map(|&register| ("", register));
        let others = self.words.arguments.iter().copied().filter(|&register| register != self.words.result);
        let spare = (result == Type::Void || result.lanes().is_some()).then_some(self.words.result);
        let clobbered = spare.into_iter().chain(others).map(|register| ("~", register));
        let mut text = String::new();
        for (role, register) in outputs.into_iter().chain(inputs).chain(clobbered) {
            let _ = write!(text, "{role}{{{register}}},");
        }
        text + &self.clobbers.replace(&format!("~{{{}}},", bank.result), "")
    }
}
