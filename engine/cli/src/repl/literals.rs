//! The arguments of `:call`.

use hotlink::{Value, ValueType};

use super::words::Word;

/// Whether a word stands for the address of a symbol.
pub(super) fn is_address(word: &Word) -> bool {
    !word.is_quoted && word.bytes.starts_with(b"@")
}

/// Whether a word can only be a function's name, and no argument.
pub(super) fn is_name(word: &Word) -> bool {
    let is_value = |text| ValueType::named(text).is_some() || parse(word, natural_type(word)).is_some();
    !is_address(word) && word.bare().is_some_and(|text| !is_value(text))
}

/// Reads a value of the type `ty`. As in LLVM, an integer may be written as signed or as unsigned.
pub(super) fn parse(word: &Word, ty: ValueType) -> Option<Value> {
    if word.is_quoted {
        // The function may write to its string, or keep it.
        return (ty == ValueType::Pointer)
            .then(|| Value::Pointer([&word.bytes[..], b"\0"].concat().leak().as_mut_ptr().cast()));
    }
    let word = word.bare()?;
    // A number that is too large for its type would turn into an infinity.
    let fits = |is_infinite: bool| !is_infinite || !word.contains(|character: char| character.is_ascii_digit());
    Some(match (ty, word) {
        (ValueType::Bool, "true" | "false") => Value::Bool(word == "true"),
        (ValueType::Bool, _) => Value::Bool(integer(word, 1)? != 0),
        (ValueType::I8, _) => Value::I8(integer(word, 8)? as i8),
        (ValueType::I16, _) => Value::I16(integer(word, 16)? as i16),
        (ValueType::I32, _) => Value::I32(integer(word, 32)? as i32),
        (ValueType::I64, _) => Value::I64(integer(word, 64)? as i64),
        (ValueType::I128, _) => Value::I128(integer(word, 128)? as i128),
        (ValueType::F32, _) => Value::F32(word.parse().ok().filter(|it: &f32| fits(it.is_infinite()))?),
        (ValueType::F64, _) => Value::F64(word.parse().ok().filter(|it: &f64| fits(it.is_infinite()))?),
        (ValueType::Pointer, "null") => Value::Pointer(std::ptr::null_mut()),
        (ValueType::Pointer, _) => Value::Pointer(std::ptr::with_exposed_provenance_mut(integer(word, 64)? as usize)),
        _ => return None,
    })
}

/// The type of an argument that no parameter stands for.
pub(super) fn natural_type(word: &Word) -> ValueType {
    match word.bare().filter(|_| !is_address(word)) {
        None | Some("null") => ValueType::Pointer,
        Some("true" | "false") => ValueType::Bool,
        Some(text) if integer(text, 128).is_some() => ValueType::I64,
        Some(_) => ValueType::F64,
    }
}

/// A decimal or hexadecimal integer that fits in `bits`, in two's complement.
fn integer(word: &str, bits: u32) -> Option<u128> {
    let digits = word.strip_prefix('-').unwrap_or(word);
    let magnitude =
        digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u128::from_str_radix(hex, 16)).ok()?;
    match word.starts_with('-') {
        true => (magnitude <= 1 << (bits - 1)).then(|| magnitude.wrapping_neg()),
        false => (magnitude <= u128::MAX >> (128 - bits)).then_some(magnitude),
    }
}
