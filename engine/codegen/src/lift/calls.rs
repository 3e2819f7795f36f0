//! Signatures, calls and returns, where Cranelift and LLVM put every value in the same place.

use cranelift_codegen::ir::{self as clif, AbiParam, ArgumentExtension, ArgumentPurpose};
use cranelift_codegen::isa::CallConv;
use hotlink_ir::{Flags, Op, Param, Passing, Signature, Type, Types, Value};

use super::{Lifter, lift_type};

/// How many floats and vectors travel in registers, on both targets.
const VECTOR_REGISTERS: usize = 8;

pub(super) fn signature(signature: &clif::Signature, types: &Types) -> Option<Signature> {
    let in_vector_registers = signature.params.iter().filter(|param| !param.value_type.is_int());
    if !matches!(signature.call_conv, CallConv::SystemV | CallConv::Fast)
        || in_vector_registers.skip(VECTOR_REGISTERS).any(|param| param.value_type.is_vector())
    {
        return None;
    }
    let member = |it| param(it).filter(|it| it.passing == Passing::Plain && it.ty.lanes().is_none()).map(|it| it.ty);
    let result = match signature.returns.as_slice() {
        [] => Type::Void.into(),
        [only] => param(only)?,
        [first, second] => types.structure(&[member(first)?, member(second)?], false).ok()?.into(),
        _ => return None,
    };
    let params = signature.params.iter().map(param).collect::<Option<_>>()?;
    Some(Signature { params, result, fixed: None, convention: hotlink_ir::CallConv::C })
}

fn param(param: &AbiParam) -> Option<Param> {
    let is_plain = matches!(param.purpose, ArgumentPurpose::Normal | ArgumentPurpose::VMContext);
    let ty = lift_type(param.value_type).filter(|&ty| is_plain && ty != Type::I128)?;
    let passing = match (param.extension, ty) {
        (ArgumentExtension::None, _) | (_, Type::I64) => Passing::Plain,
        (ArgumentExtension::Uext, _) => Passing::ZeroExtended,
        (ArgumentExtension::Sext, _) => Passing::SignExtended,
    };
    Some(Param { passing, ..ty.into() })
}

impl Lifter<'_> {
    pub(super) fn callee(&mut self, function: clif::FuncRef) -> Option<Value> {
        let data = Some(&self.source.dfg.ext_funcs[function]).filter(|data| !data.patchable)?;
        let symbol = (self.names)(&data.name).filter(|symbol| !symbol.is_thread_local())?;
        Some(self.builder.address(symbol))
    }

    pub(super) fn call(&mut self, callee: Value, taken: clif::SigRef, args: &[Value]) -> Option<Value> {
        let types = self.builder.types;
        let signature = types.signature(signature(&self.source.dfg.signatures[taken], types)?);
        Some(self.builder.call(callee, signature, args, Flags::empty()))
    }

    pub(super) fn ret(&mut self, results: &[Value], ty: Type) -> Value {
        let result = if results.len() > 1 { Some(self.gather(results, ty)) } else { results.first().copied() };
        self.builder.push(Op::Ret(result), Type::Void)
    }
}
