//! Lowers `__builtin_setjmp` and `__builtin_longjmp` to the C library's `_setjmp` and `_longjmp`.
//!
//! Their buffer has five words, too few for a `jmp_buf`. So the `jmp_buf` is in the frame, which must still exist at
//! the jump anyway, and the word that would hold the address to resume at points to it.

use hotlink_ir::{Align, Flags, Function, Intrinsic, Needs, Op, Result, Rewritten, Type, rewrite};

use crate::Context;

/// Enough for glibc's and musl's `jmp_buf` on both architectures.
const JMP_BUF_SIZE: u64 = 320;
const RESUME_ADDRESS: i64 = 8;
const WORD: Align = Align::covering(8);

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<()> {
    rewrite(&mut function.body, context.types, |builder, value| {
        let Op::Intrinsic { id: id @ (Intrinsic::SjLjSetjmp | Intrinsic::SjLjLongjmp), args } = builder.body.op(value)
        else {
            return Ok(Rewritten::Keep);
        };
        let [buffer] = builder.body[args][..] else { return Ok(Rewritten::Keep) };
        let word = builder.offset(buffer, RESUME_ADDRESS);
        if id == Intrinsic::SjLjLongjmp {
            let args = [builder.load(Type::Ptr, word, WORD), builder.bits(Type::I32, 1)];
            builder.call_library("_longjmp", &args, Type::Void);
            return Ok(Rewritten::Remove);
        }
        let jmp_buf = builder.temporary(JMP_BUF_SIZE, Align::covering(16));
        builder.store(jmp_buf, word, WORD);
        let call = builder.call_library("_setjmp", &[jmp_buf], Type::I32);
        builder.body[call].flags |= Flags::RETURNS_TWICE;
        builder.body.needs |= Needs::RETURNS_TWICE;
        Ok(Rewritten::Replace(call))
    })
}
