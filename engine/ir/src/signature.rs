//! Function types, together with the attributes that decide how arguments travel.

use smallvec::SmallVec;

use crate::{Align, Type};

/// A [`Signature`] in [`Types`](crate::Types).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SignatureId(pub(crate) u32);

/// All that a caller and a callee must agree on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The parameters. At a variadic call, the extra arguments are listed too.
    pub params: SmallVec<[Param; 4]>,
    /// The result; [`Type::Void`] if there is none.
    pub result: Param,
    /// For a variadic function, how many of `params` come before the `...`.
    pub fixed: Option<u32>,
    /// The calling convention.
    pub convention: CallConv,
}

impl Signature {
    /// A C function with no attributes on its parameters.
    pub fn plain(params: impl IntoIterator<Item = Type>, result: Type) -> Self {
        let params = params.into_iter().map(Param::from).collect();
        Self { params, result: result.into(), fixed: None, convention: CallConv::C }
    }
}

/// A parameter or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    /// The type of the value.
    pub ty: Type,
    /// How it travels.
    pub passing: Passing,
    /// `alignstack`: the alignment that it gets if it goes on the stack.
    pub stack_align: Option<Align>,
}

impl From<Type> for Param {
    fn from(ty: Type) -> Self {
        Self { ty, passing: Passing::Plain, stack_align: None }
    }
}

/// The attribute of a parameter that changes how it is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Passing {
    /// As its type says.
    Plain,
    /// `zeroext`
    ZeroExtended,
    /// `signext`
    SignExtended,
    /// `byval`: the callee gets its own copy, on the stack, of what the pointer points to.
    ByValue {
        /// The size of the copy.
        size: u32,
        /// Its alignment.
        align: Align,
    },
    /// `sret`: the pointer says where the result goes.
    StructReturn,
    /// `nest`: the static chain.
    Nest,
}

/// A calling convention, by LLVM's number for it. Whether it can be compiled is the code generator's decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallConv(pub u16);

impl CallConv {
    /// `ccc`
    pub const C: Self = Self(0);
    /// `fastcc`
    pub const FAST: Self = Self(8);
    /// `coldcc`
    pub const COLD: Self = Self(9);
    /// `preserve_mostcc`
    pub const PRESERVE_MOST: Self = Self(14);
    /// `preserve_allcc`
    pub const PRESERVE_ALL: Self = Self(15);
    /// `cxx_fast_tlscc`
    pub const CXX_FAST_TLS: Self = Self(17);
    /// `tailcc`
    pub const TAIL: Self = Self(18);
    /// `preserve_nonecc`
    pub const PRESERVE_NONE: Self = Self(21);
    /// `x86_64_sysvcc`
    pub const SYSV64: Self = Self(78);
    /// `win64cc`
    pub const WIN64: Self = Self(79);

    /// The conventions that have a keyword in LLVM's text; the others are written `cc N`.
    pub const KEYWORDS: &[(Self, &str)] = &[
        (Self::C, "ccc"),
        (Self::FAST, "fastcc"),
        (Self::COLD, "coldcc"),
        (Self(10), "ghccc"),
        (Self(13), "anyregcc"),
        (Self::PRESERVE_MOST, "preserve_mostcc"),
        (Self::PRESERVE_ALL, "preserve_allcc"),
        (Self(16), "swiftcc"),
        (Self::CXX_FAST_TLS, "cxx_fast_tlscc"),
        (Self::TAIL, "tailcc"),
        (Self(20), "swifttailcc"),
        (Self::PRESERVE_NONE, "preserve_nonecc"),
        (Self::SYSV64, "x86_64_sysvcc"),
        (Self::WIN64, "win64cc"),
        (Self(80), "x86_vectorcallcc"),
        (Self(92), "x86_regcallcc"),
        (Self(97), "aarch64_vector_pcs"),
    ];
}
