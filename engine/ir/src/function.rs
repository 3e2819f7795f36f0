//! The two things that a module decodes on demand: functions and initialisers.

use std::sync::Arc;

use crate::{Align, Body, Flags, Op, SignatureId, Types, Value};

/// A function's definition.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its parameters, result and calling convention.
    pub signature: SignatureId,
    /// How it asks to be compiled.
    pub attributes: Attributes,
    /// The constant address of the routine that interprets its landing pads.
    pub personality: Option<Value>,
    /// Its code. The first values are the parameters: see [`Value::param`].
    pub body: Body,
}

impl Function {
    /// A function with parameters but no blocks yet, and room for about `values` values.
    pub fn new(types: &Types, signature: SignatureId, attributes: Attributes, values: usize) -> Self {
        let mut body = Body::with_capacity(values);
        for (index, param) in (0..).zip(&types[signature].params) {
            body.add_leaf(Op::Param(index), param.ty);
        }
        Self { signature, attributes, personality: None, body }
    }
}

/// The settings that a function carries, so that modules built differently keep their meaning when they link.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    /// The attributes that are present or absent.
    pub flags: FunctionFlags,
    /// The alignment of its address.
    pub align: Option<Align>,
    /// `"target-features"`, such as `+avx2,+fma`.
    pub target_features: Option<Arc<str>>,
}

bitflags::bitflags! {
    /// The function attributes that Hotlink acts on.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FunctionFlags: u32 {
        /// `optnone`
        const OPT_NONE = 1 << 0;
        /// `optsize`
        const OPT_SIZE = 1 << 1;
        /// `minsize`
        const MIN_SIZE = 1 << 2;
        /// `noinline`
        const NO_INLINE = 1 << 3;
        /// `alwaysinline`
        const ALWAYS_INLINE = 1 << 4;
        /// `inlinehint`
        const INLINE_HINT = 1 << 5;
        /// `nobuiltin`
        const NO_BUILTIN = 1 << 6;
        /// `"no-builtins"`
        const NO_BUILTINS = 1 << 7;
        /// `nounwind`
        const NO_UNWIND = 1 << 8;
        /// `noreturn`
        const NO_RETURN = 1 << 9;
        /// `returns_twice`
        const RETURNS_TWICE = 1 << 10;
        /// `cold`
        const COLD = 1 << 11;
        /// `naked`
        const NAKED = 1 << 12;
        /// `strictfp`
        const STRICT_FP = 1 << 13;
        /// `presplitcoroutine`
        const COROUTINE = 1 << 14;
        /// `memory(read)`, or any other `memory` that writes nothing.
        const READ_ONLY = 1 << 15;
    }
}

impl FunctionFlags {
    /// What a coroutine's attributes say about calling it, but not about resuming or destroying it.
    pub const ONLY_OF_RAMP: Self =
        Self::COROUTINE.union(Self::NO_RETURN).union(Self::ALWAYS_INLINE).union(Self::READ_ONLY);

    /// Each flag as LLVM's text spells it, quotes included.
    pub const KEYWORDS: &[(Self, &str)] = &[
        (Self::OPT_NONE, "optnone"),
        (Self::OPT_SIZE, "optsize"),
        (Self::MIN_SIZE, "minsize"),
        (Self::NO_INLINE, "noinline"),
        (Self::ALWAYS_INLINE, "alwaysinline"),
        (Self::INLINE_HINT, "inlinehint"),
        (Self::NO_BUILTIN, "nobuiltin"),
        (Self::NO_BUILTINS, "\"no-builtins\""),
        (Self::NO_UNWIND, "nounwind"),
        (Self::NO_RETURN, "noreturn"),
        (Self::RETURNS_TWICE, "returns_twice"),
        (Self::COLD, "cold"),
        (Self::NAKED, "naked"),
        (Self::STRICT_FP, "strictfp"),
        (Self::COROUTINE, "presplitcoroutine"),
        (Self::READ_ONLY, "memory(read)"),
    ];

    /// The flags that also apply to a call, and what they are called there.
    const AT_CALLS: &[(Self, Flags)] = &[
        (Self::NO_UNWIND, Flags::NO_UNWIND),
        (Self::NO_RETURN, Flags::NO_RETURN),
        (Self::RETURNS_TWICE, Flags::RETURNS_TWICE),
        (Self::ALWAYS_INLINE, Flags::ALWAYS_INLINE),
        (Self::NO_INLINE, Flags::NO_INLINE),
        (Self::NO_BUILTIN, Flags::NO_BUILTIN),
        (Self::COLD, Flags::COLD),
        (Self::READ_ONLY, Flags::READ_ONLY),
    ];

    /// What these attributes, on a call or on its callee, say about the call.
    pub fn at_call(self) -> Flags {
        Self::AT_CALLS.iter().filter(|(flag, _)| self.contains(*flag)).map(|&(_, at_call)| at_call).collect()
    }
}

/// A constant with all that it is made of: a variable's initial value, an alias's target or an ifunc's resolver.
#[derive(Clone, Debug)]
pub struct Initializer {
    /// The constants and constant expressions. It has no blocks.
    pub body: Body,
    /// The whole value.
    pub root: Value,
}
