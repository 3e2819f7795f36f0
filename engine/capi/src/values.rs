//! Scalars and signatures, as C lays them out.

use std::ffi::c_void;

use api::ValueType::{self, *};
use api::{ErrorKind, Result};

use crate::boundary::{array, decode, encode};

type Type = u32;

const TYPES: [ValueType; 11] = [Void, Bool, I8, I16, I32, I64, I128, F32, F64, Pointer, Other];

#[repr(C)]
pub(crate) struct Signature {
    result: Type,
    params: *const Type,
    param_count: usize,
    variadic: bool,
    special: bool,
}

#[derive(Default)]
#[repr(C)]
pub(crate) struct Value {
    r#type: Type,
    integer: i64,
    high: i64,
    real: f64,
    pointer: *mut c_void,
}

/// A signature with its parameters.
pub(crate) struct OwnedSignature {
    pub(crate) signature: Signature,
    params: Vec<Type>,
}

impl OwnedSignature {
    pub(crate) fn new(from: &api::Signature) -> Box<Self> {
        let params: Vec<_> = from.params.iter().map(|&param| encode(&TYPES, param)).collect();
        let (result, variadic, special) = (encode(&TYPES, from.result), from.variadic, !from.native);
        let signature = Signature { result, params: params.as_ptr(), param_count: params.len(), variadic, special };
        Box::new(Self { signature, params })
    }

    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let rest = |it: &Signature| (it.result, it.variadic, it.special);
        self.params == other.params && rest(&self.signature) == rest(&other.signature)
    }
}

impl Signature {
    pub(crate) fn read(&self) -> Result<api::Signature> {
        let ty = |&number: &Type| decode(&TYPES, number, "hotlink_type");
        // SAFETY: the header's contract, or else the `OwnedSignature` that this is part of has them.
        let params = unsafe { array(self.params, self.param_count) }?.iter().map(ty).collect::<Result<Vec<_>>>()?;
        let mut signature = api::Signature::new(params, ty(&self.result)?);
        (signature.variadic, signature.native) = (self.variadic, !self.special);
        Ok(signature)
    }
}

impl Value {
    pub(crate) fn read(&self) -> Result<api::Value> {
        Ok(match decode(&TYPES, self.r#type, "hotlink_type")? {
            Bool => api::Value::Bool(self.integer != 0),
            I8 => api::Value::I8(self.integer as i8),
            I16 => api::Value::I16(self.integer as i16),
            I32 => api::Value::I32(self.integer as i32),
            I64 => api::Value::I64(self.integer),
            I128 => api::Value::I128(i128::from(self.high) << 64 | i128::from(self.integer as u64)),
            F32 => api::Value::F32(self.real as f32),
            F64 => api::Value::F64(self.real),
            Pointer => api::Value::Pointer(self.pointer),
            _ => return Err(api::Error::new(ErrorKind::Invalid, "an argument must be a scalar")),
        })
    }
}

impl From<api::Value> for Value {
    fn from(value: api::Value) -> Self {
        let blank = Self { r#type: encode(&TYPES, value.ty()), ..Self::default() };
        let integer = |wide: i128| Self { integer: wide as i64, high: (wide >> 64) as i64, ..blank };
        match value {
            api::Value::Bool(value) => integer(value.into()),
            api::Value::I8(value) => integer(value.into()),
            api::Value::I16(value) => integer(value.into()),
            api::Value::I32(value) => integer(value.into()),
            api::Value::I64(value) => integer(value.into()),
            api::Value::I128(value) => integer(value),
            api::Value::F32(real) => Self { real: real.into(), ..blank },
            api::Value::F64(real) => Self { real, ..blank },
            api::Value::Pointer(pointer) => Self { pointer, ..blank },
            _ => blank,
        }
    }
}
