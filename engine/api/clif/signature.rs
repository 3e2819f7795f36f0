//! A CLIF signature in LLVM's terms, which typed and checked calls are judged by.

use cranelift_codegen::ir::{self as clif, AbiParam, ArgumentExtension, ArgumentPurpose, types};
use cranelift_codegen::isa;
use hotlink_ir::{CallConv, Param, Passing, Signature, Type};

const SCALARS: [(clif::Type, Type); 7] = [
    (types::I8, Type::I8),
    (types::I16, Type::I16),
    (types::I32, Type::I32),
    (types::I64, Type::I64),
    (types::I128, Type::I128),
    (types::F32, Type::F32),
    (types::F64, Type::F64),
];

/// Stands for whatever the host cannot pass as a scalar.
const NO_SCALAR: Type = Type::Token;

pub(super) fn translate(signature: &clif::Signature) -> Signature {
    let result = match signature.returns.as_slice() {
        [] => Type::Void.into(),
        [only] => param(only),
        _ => NO_SCALAR.into(),
    };
    let convention = match signature.call_conv {
        isa::CallConv::SystemV | isa::CallConv::Fast => CallConv::C,
        isa::CallConv::WindowsFastcall => CallConv::WIN64,
        isa::CallConv::PreserveAll => CallConv::PRESERVE_ALL,
        // The rest have no counterpart. What matters is that C cannot call them.
        _ => CallConv::TAIL,
    };
    Signature { params: signature.params.iter().map(param).collect(), result, fixed: None, convention }
}

fn param(param: &AbiParam) -> Param {
    let is_plain = matches!(param.purpose, ArgumentPurpose::Normal | ArgumentPurpose::VMContext);
    let ty = SCALARS.iter().find(|row| is_plain && row.0 == param.value_type).map_or(NO_SCALAR, |row| row.1);
    let passing = match param.extension {
        ArgumentExtension::None => Passing::Plain,
        ArgumentExtension::Uext => Passing::ZeroExtended,
        ArgumentExtension::Sext => Passing::SignExtended,
    };
    Param { passing, ..ty.into() }
}
