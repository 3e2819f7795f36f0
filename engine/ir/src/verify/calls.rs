//! Signatures, and the calls that must agree with them.

use super::{Check, Verifier, require};
use crate::{Call, CallConv, Constant, Op, Param, Passing, Signature, Type, Value, constraints};

/// `swifttailcc`, which like `tailcc` lets the prototypes of a `musttail` call differ.
const SWIFT_TAIL: CallConv = CallConv(20);

pub(super) fn signature(signature: &Signature) -> Check {
    let result = signature.result;
    require(result.ty.is_sized() || result.ty == Type::Void, "only an intrinsic can return a token or metadata")?;
    let is_extension = matches!(result.passing, Passing::ZeroExtended | Passing::SignExtended);
    require(
        result.passing == Passing::Plain || is_extension && suits(&result),
        "an attribute does not suit the result",
    )?;
    for (index, param) in signature.params.iter().enumerate() {
        require(param.ty.is_sized(), "only an intrinsic can take a token or metadata")?;
        require(suits(param), "an attribute does not suit its parameter's type")?;
        require(
            param.passing != Passing::StructReturn || index < 2,
            "`sret` must be on the first or second parameter",
        )?;
    }
    require(signature.fixed.is_none_or(|fixed| fixed as usize <= signature.params.len()), "arguments are missing")
}

fn suits(param: &Param) -> bool {
    match param.passing {
        Passing::Plain => true,
        Passing::ZeroExtended | Passing::SignExtended => matches!(param.ty.scalar(), Type::Int(_)),
        Passing::ByValue { .. } | Passing::StructReturn | Passing::Nest => param.ty == Type::Ptr,
    }
}

impl Verifier<'_> {
    pub(super) fn call(&self, call: Call, result: Type) -> Check {
        let (stated, args) = (&self.types[call.signature], &self.body[call.args]);
        signature(stated)?;
        require(self.ty(call.callee) == Type::Ptr, "what is called must be a pointer")?;
        let agree = args.iter().map(|&arg| self.ty(arg)).eq(stated.params.iter().map(|param| param.ty));
        require(agree, "the arguments do not match the call's type")?;
        require(result == stated.result.ty, "the result does not match the call's type")
    }

    pub(super) fn asm(&self, constraints: &[u8], args: &[Value], result: Type) -> Check {
        let expected = constraints::arguments(constraints);
        let suits =
            |(&arg, is_indirect): (&Value, bool)| self.ty(arg) == Type::Ptr || !is_indirect && self.ty(arg).is_sized();
        let agree = expected.clone().count() == args.len() && args.iter().zip(expected).all(suits);
        require(agree, "the arguments do not match the constraints")?;
        let agrees = match constraints::results(constraints) {
            0 => result == Type::Void,
            1 => result.is_sized(),
            count => self.types.member_count(result) == count as u64,
        };
        require(agrees, "the result does not match the constraints")
    }

    /// A `musttail` call in a function of type `caller`, and the instruction after it.
    pub(super) fn must_tail(&self, value: Value, call: Call, caller: &Signature, next: Option<Value>) -> Check {
        let returns_it = match next.map(|next| self.body.op(next)) {
            Some(Op::Ret(None)) => true,
            Some(Op::Ret(Some(returned))) => {
                returned == value || matches!(self.body[returned].op, Op::Const(Constant::Undef | Constant::Poison))
            }
            _ => false,
        };
        require(returns_it, "a `musttail` call must be followed by a `ret` of its result")?;
        let callee = &self.types[call.signature];
        let alike = callee.convention == caller.convention
            && callee.result.ty == caller.result.ty
            && callee.fixed.is_some() == caller.fixed.is_some();
        require(alike, "a `musttail` call must have its caller's result type and calling convention")?;
        // How a narrow integer is extended may differ.
        let place = |param: &Param| match param.passing {
            Passing::ZeroExtended | Passing::SignExtended | Passing::Nest => {
                Param { passing: Passing::Plain, ..*param }
            }
            _ => *param,
        };
        let fixed = callee.params.iter().take(callee.fixed.map_or(usize::MAX, |fixed| fixed as usize));
        let is_free = matches!(caller.convention, CallConv::TAIL | SWIFT_TAIL);
        require(
            is_free || fixed.map(place).eq(caller.params.iter().map(place)),
            "a `musttail` call must have its caller's parameters",
        )
    }
}
