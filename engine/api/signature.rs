//! Signatures as the host sees them: scalars only.

use std::fmt;

use hotlink_ir::{self as ir, CallConv, Param, Passing, Type};

/// The type of a parameter or a result. As in LLVM, integers have no sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ValueType {
    /// No result.
    Void,
    /// `i1`
    Bool,
    /// `i8`
    I8,
    /// `i16`
    I16,
    /// `i32`
    I32,
    /// `i64`
    I64,
    /// `i128`
    I128,
    /// `float`
    F32,
    /// `double`
    F64,
    /// `ptr`
    Pointer,
    /// Anything else, such as a struct or a vector. Only a raw call can pass it.
    Other,
}

const TYPES: [(ValueType, Type, &str); 10] = [
    (ValueType::Void, Type::Void, "void"),
    (ValueType::Bool, Type::I1, "i1"),
    (ValueType::I8, Type::I8, "i8"),
    (ValueType::I16, Type::I16, "i16"),
    (ValueType::I32, Type::I32, "i32"),
    (ValueType::I64, Type::I64, "i64"),
    (ValueType::I128, Type::I128, "i128"),
    (ValueType::F32, Type::F32, "float"),
    (ValueType::F64, Type::F64, "double"),
    (ValueType::Pointer, Type::Ptr, "ptr"),
];

impl ValueType {
    /// The scalar type that LLVM's text spells so, such as `i32` or `ptr`.
    pub fn named(word: &str) -> Option<Self> {
        TYPES.iter().find(|row| row.2 == word).map(|row| row.0)
    }

    fn of_ir(param: &Param) -> Self {
        let in_own_register = matches!(param.passing, Passing::Plain | Passing::ZeroExtended | Passing::SignExtended);
        TYPES.iter().find(|(_, ty, _)| in_own_register && *ty == param.ty).map_or(Self::Other, |row| row.0)
    }

    fn to_ir(self) -> Type {
        TYPES.iter().find(|row| row.0 == self).map_or(Type::Token, |row| row.1)
    }

    /// Whether a value of this type can stand for one of `other`. CLIF has no pointers or booleans, only integers.
    pub(crate) fn is_compatible_with(self, other: Self) -> bool {
        let machine = |ty| match ty {
            Self::Pointer => Self::I64,
            Self::Bool => Self::I8,
            other => other,
        };
        self != Self::Other && machine(self) == machine(other)
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(TYPES.iter().find(|row| row.0 == *self).map_or("<no scalar>", |row| row.2))
    }
}

/// The parameters and the result of a function. It prints as LLVM's function types do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Signature {
    /// The parameters, without the `...`.
    pub params: Vec<ValueType>,
    /// The result.
    pub result: ValueType,
    /// Whether it takes further arguments.
    pub variadic: bool,
    /// Whether it has the platform's C calling convention. If not, only JIT code can call it.
    pub native: bool,
}

impl Signature {
    /// A C function that is not variadic.
    pub fn new(params: impl Into<Vec<ValueType>>, result: ValueType) -> Self {
        Self { params: params.into(), result, variadic: false, native: true }
    }

    pub(crate) fn of_ir(signature: &ir::Signature) -> Self {
        Self {
            params: signature.params.iter().map(ValueType::of_ir).collect(),
            result: ValueType::of_ir(&signature.result),
            variadic: signature.fixed.is_some(),
            native: matches!(signature.convention, CallConv::C | CallConv::FAST | CallConv::COLD | CallConv::SYSV64),
        }
    }

    pub(crate) fn to_ir(&self) -> ir::Signature {
        let plain = ir::Signature::plain(self.params.iter().map(|param| param.to_ir()), self.result.to_ir());
        ir::Signature { fixed: self.variadic.then_some(self.params.len() as u32), ..plain }
    }

    /// Whether a function of this signature can be called as one of `other`.
    pub(crate) fn is_compatible_with(&self, other: &Self) -> bool {
        (self.variadic, self.native, self.params.len()) == (other.variadic, other.native, other.params.len())
            && self.result.is_compatible_with(other.result)
            && self.params.iter().zip(&other.params).all(|(ours, theirs)| ours.is_compatible_with(*theirs))
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let params = self.params.iter().map(ValueType::to_string).chain(self.variadic.then(|| "...".to_owned()));
        let convention = if self.native { "" } else { " in a special calling convention" };
        write!(f, "{} ({}){convention}", self.result, params.collect::<Vec<_>>().join(", "))
    }
}
