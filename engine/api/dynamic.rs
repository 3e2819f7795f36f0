//! Calls whose types are known only at run time, as in a REPL.
//!
//! Both ABIs fill integer and float registers independently, and put the scalars that are left over on the stack in
//! order, a word each. So one variadic call that fills every register and some stack words serves every signature.

use std::ffi::c_void;
use std::fmt;

use hotlink_ir::Passing;

use crate::{Result, Signature, Symbol, ValueType};

const INTEGER_REGISTERS: usize = if cfg!(target_arch = "aarch64") { 8 } else { 6 };
const FLOAT_REGISTERS: usize = 8;
const STACK_WORDS: usize = 24;

/// A scalar with its type. It prints bare, integers in signed decimal.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// The result of a function that has none.
    Void,
    /// `i1`
    Bool(bool),
    /// `i8`
    I8(i8),
    /// `i16`
    I16(i16),
    /// `i32`
    I32(i32),
    /// `i64`
    I64(i64),
    /// `i128`
    I128(i128),
    /// `float`
    F32(f32),
    /// `double`
    F64(f64),
    /// `ptr`
    Pointer(*mut c_void),
}

impl Value {
    /// Its type.
    pub fn ty(self) -> ValueType {
        match self {
            Self::Void => ValueType::Void,
            Self::Bool(_) => ValueType::Bool,
            Self::I8(_) => ValueType::I8,
            Self::I16(_) => ValueType::I16,
            Self::I32(_) => ValueType::I32,
            Self::I64(_) => ValueType::I64,
            Self::I128(_) => ValueType::I128,
            Self::F32(_) => ValueType::F32,
            Self::F64(_) => ValueType::F64,
            Self::Pointer(_) => ValueType::Pointer,
        }
    }

    fn from_bits(ty: ValueType, bits: u128) -> Self {
        match ty {
            ValueType::Void | ValueType::Other => Self::Void,
            ValueType::Bool => Self::Bool(bits & 1 != 0),
            ValueType::I8 => Self::I8(bits as i8),
            ValueType::I16 => Self::I16(bits as i16),
            ValueType::I32 => Self::I32(bits as i32),
            ValueType::I64 => Self::I64(bits as i64),
            ValueType::I128 => Self::I128(bits as i128),
            ValueType::F32 => Self::F32(f32::from_bits(bits as u32)),
            ValueType::F64 => Self::F64(f64::from_bits(bits as u64)),
            ValueType::Pointer => Self::Pointer(std::ptr::with_exposed_provenance_mut(bits as usize)),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Void => Ok(()),
            Self::Bool(value) => u8::from(value).fmt(f),
            Self::I8(value) => value.fmt(f),
            Self::I16(value) => value.fmt(f),
            Self::I32(value) => value.fmt(f),
            Self::I64(value) => value.fmt(f),
            Self::I128(value) => value.fmt(f),
            Self::F32(value) => value.fmt(f),
            Self::F64(value) => value.fmt(f),
            Self::Pointer(value) => write!(f, "{value:p}"),
        }
    }
}

/// Arguments, sorted by where they go.
#[derive(Default)]
struct Frame {
    integers: Vec<u64>,
    floats: Vec<u64>,
    stack: Vec<u64>,
}

impl Frame {
    fn push(&mut self, value: Value, unsigned: bool) {
        let (bits, is_float) = match value {
            Value::Void => return,
            Value::I128(value) => return self.push_pair([value as u64, (value >> 64) as u64]),
            Value::Bool(value) => (value.into(), false),
            Value::I8(value) if unsigned => ((value as u8).into(), false),
            Value::I16(value) if unsigned => ((value as u16).into(), false),
            Value::I8(value) => (value as u64, false),
            Value::I16(value) => (value as u64, false),
            Value::I32(value) => (value as u64, false),
            Value::I64(value) => (value as u64, false),
            Value::Pointer(value) => (value.expose_provenance() as u64, false),
            Value::F32(value) => (value.to_bits().into(), true),
            Value::F64(value) => (value.to_bits(), true),
        };
        let (registers, count) =
            if is_float { (&mut self.floats, FLOAT_REGISTERS) } else { (&mut self.integers, INTEGER_REGISTERS) };
        if registers.len() < count { registers.push(bits) } else { self.stack.push(bits) }
    }

    /// A pair is never split, is aligned on the stack, and on aarch64 starts at an even register.
    fn push_pair(&mut self, words: [u64; 2]) {
        let align = |words: &mut Vec<u64>| words.resize(words.len().next_multiple_of(2), 0);
        if cfg!(target_arch = "aarch64") {
            align(&mut self.integers);
        }
        if self.integers.len() + 2 <= INTEGER_REGISTERS {
            self.integers.extend(words);
        } else {
            align(&mut self.stack);
            self.stack.extend(words);
        }
    }

    /// # Safety
    ///
    /// `address` must be a C function that takes these arguments and returns `R`, or a part of it.
    unsafe fn call<R>(w: &[u64; 32], f: &[f64; FLOAT_REGISTERS], address: usize) -> R {
        // SAFETY: the caller's promise. A C function ignores arguments beyond its own.
        unsafe {
            std::mem::transmute::<usize, unsafe extern "C-unwind" fn(u64, ...) -> R>(address)(
                w[0], f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8],
                w[9], w[10], w[11], w[12], w[13], w[14], w[15], w[16], w[17], w[18], w[19], w[20], w[21], w[22], w[23],
                w[24], w[25], w[26], w[27], w[28], w[29], w[30], w[31],
            )
        }
    }
}

impl Symbol {
    /// Makes a checked call with arguments that must match the signature of the symbol's definition. A lazy symbol is
    /// generated first.
    ///
    /// # Safety
    ///
    /// As for [`Function::call`](crate::Function::call).
    pub unsafe fn call(&self, arguments: &[Value]) -> Result<Value> {
        // SAFETY: the caller's promise.
        unsafe { self.held.generate()? };
        let defined = self.held.signature()?;
        let defined = defined.ok_or_else(|| self.mismatch("has no known signature, so the caller must give one"))?;
        let is_unsigned =
            |index: usize| defined.params.get(index).is_some_and(|it| it.passing == Passing::ZeroExtended);
        // SAFETY: the caller's promise.
        unsafe { self.call_with(&Signature::of_ir(&defined), arguments, is_unsigned) }
    }

    /// The same for a symbol that states no signature, such as one of the process. Narrow integers are sign-extended.
    ///
    /// # Safety
    ///
    /// As for [`Function::call`](crate::Function::call), and the function must have this signature.
    pub unsafe fn call_as(&self, signature: &Signature, arguments: &[Value]) -> Result<Value> {
        // SAFETY: the caller's promise.
        unsafe { self.call_with(signature, arguments, |_| false) }
    }

    unsafe fn call_with(&self, ty: &Signature, arguments: &[Value], unsigned: impl Fn(usize) -> bool) -> Result<Value> {
        if !ty.native || ty.result == ValueType::Other || ty.params.contains(&ValueType::Other) {
            return Err(self.mismatch(format_args!("has the type `{ty}`, which only compiled code can call")));
        }
        let count_fits = arguments.len() == ty.params.len() || ty.variadic && arguments.len() > ty.params.len();
        if !count_fits || !ty.params.iter().zip(arguments).all(|(param, value)| param.is_compatible_with(value.ty())) {
            let given = arguments.iter().map(|value| value.ty().to_string()).collect::<Vec<_>>().join(", ");
            return Err(self.mismatch(format_args!("has the type `{ty}`, but is given ({given})")));
        }
        let mut frame = Frame::default();
        for (index, &value) in arguments.iter().enumerate() {
            match value {
                Value::F32(single) if index >= ty.params.len() => frame.push(Value::F64(single.into()), false),
                _ => frame.push(value, unsigned(index)),
            }
        }
        if frame.stack.len() > STACK_WORDS {
            return Err(self.mismatch(format_args!("is given more than {STACK_WORDS} arguments beyond the registers")));
        }
        frame.integers.resize(INTEGER_REGISTERS, 0);
        frame.integers.append(&mut frame.stack);
        let words = std::array::from_fn(|index| frame.integers.get(index).copied().unwrap_or(0));
        let floats = std::array::from_fn(|index| f64::from_bits(frame.floats.get(index).copied().unwrap_or(0)));
        let (linker, address) = (self.held.linker(), self.held.address());
        // SAFETY: the arguments match the signature, and the caller vouches for the rest.
        let bits = unsafe {
            linker.call_checked(|| match ty.result {
                ValueType::F32 | ValueType::F64 => Frame::call::<f64>(&words, &floats, address).to_bits().into(),
                _ => Frame::call::<u128>(&words, &floats, address),
            })?
        };
        Ok(Value::from_bits(ty.result, bits))
    }
}
