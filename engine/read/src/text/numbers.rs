//! Turns integer and floating-point literals into bits.

use hotlink_ir::{Error, FloatKind, Result};
use num_bigint::{BigInt, Sign};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

use super::lexer::{Kind, Token};

/// Converting digits takes quadratic time. This many are enough for 65,536 bits.
const MAX_DIGITS: usize = 20_000;

/// The value of the usual sort of integer literal, which fits a machine word, in two's complement.
#[inline]
pub(super) fn small_integer(token: &Token<'_>) -> Option<i64> {
    let (negative, digits) = match (token.kind, token.text) {
        (Kind::Integer, [b'-', digits @ ..]) => (true, digits),
        (Kind::Integer, digits) => (false, digits),
        _ => return None,
    };
    let magnitude = i64::try_from(Token { text: digits, ..*token }.number()?).ok()?;
    Some(if negative { -magnitude } else { magnitude })
}

/// The words of any integer literal, extended to at least `width` bits; `None` if the token is not one.
pub(super) fn wide_integer(token: &Token<'_>, width: u32) -> Result<Option<Vec<u64>>> {
    let (digits, radix, signed_hex) = match (token.kind, token.text) {
        (Kind::Integer, digits) => (digits, 10, false),
        (Kind::Word, [sign @ (b'u' | b's'), b'0', b'x', digits @ ..]) => (digits, 16, *sign == b's'),
        _ => return Ok(None),
    };
    if digits.len() > MAX_DIGITS {
        return Err(too_long());
    }
    let Some(mut number) = BigInt::parse_bytes(digits, radix) else { return Ok(None) };
    if signed_hex && number.sign() == Sign::Plus {
        // LLVM takes the highest bit that is set as the sign.
        number -= BigInt::from(1) << number.bits();
    }
    if number.sign() == Sign::Minus {
        number += BigInt::from(1) << number.bits().max(width.into());
    }
    Ok(Some(number.to_u64_digits().1))
}

/// The bits of a floating-point literal; `None` if the token is not one that this format can hold.
pub(super) fn float(token: &Token<'_>, kind: FloatKind) -> Result<Option<u128>> {
    if token.text.len() > MAX_DIGITS {
        return Err(too_long());
    }
    Ok(str::from_utf8(token.text).ok().and_then(|text| match token.kind {
        Kind::Decimal => decimal(text, kind),
        Kind::Hex => hexadecimal(text.strip_prefix("0x")?, kind),
        _ => None,
    }))
}

fn too_long() -> Error {
    Error::limit(format_args!("a number can have at most {MAX_DIGITS} digits"))
}

/// Rounds to the nearest value. LLVM accepts only decimals that need no rounding beyond that to `double`.
fn decimal(text: &str, kind: FloatKind) -> Option<u128> {
    fn parse<F: Float>(text: &str) -> Option<u128> {
        Some(F::from_str_r(text, rustc_apfloat::Round::NearestTiesToEven).ok()?.value.to_bits())
    }
    match kind {
        FloatKind::Single => Some(text.parse::<f32>().ok()?.to_bits().into()),
        FloatKind::Double => Some(text.parse::<f64>().ok()?.to_bits().into()),
        FloatKind::Half => parse::<Half>(text),
        FloatKind::BFloat => parse::<BFloat>(text),
        FloatKind::X87 => parse::<X87DoubleExtended>(text),
        FloatKind::Quad => parse::<Quad>(text),
    }
}

fn hexadecimal(text: &str, kind: FloatKind) -> Option<u128> {
    let bits = |digits| u128::from_str_radix(digits, 16).ok().filter(|bits| 128 - bits.leading_zeros() <= kind.bits());
    match (text.split_at_checked(1)?, kind) {
        (("H", digits), FloatKind::Half) | (("R", digits), FloatKind::BFloat) => bits(digits),
        (("K", digits), FloatKind::X87) if digits.len() == 20 => bits(digits),
        // The low half is written first.
        (("L", digits), FloatKind::Quad) if digits.len() == 32 => Some(bits(digits)?.rotate_left(64)),
        _ => {
            let double = u64::from_str_radix(text, 16).ok()?;
            match kind {
                FloatKind::Double => Some(double.into()),
                FloatKind::Single => narrow::<Single>(double),
                FloatKind::Half => narrow::<Half>(double),
                FloatKind::BFloat => narrow::<BFloat>(double),
                FloatKind::X87 | FloatKind::Quad => None,
            }
        }
    }
}

/// A narrower float that is written as the `double` of the same value.
fn narrow<F: Float>(bits: u64) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    let double = Double::from_bits(bits.into());
    let mut inexact = false;
    let narrowed: F = double.convert(&mut inexact).value;
    // Converting makes a signalling NaN quiet, which a literal must not.
    let quiet_bit = u128::from(double.is_signaling()) << (F::PRECISION - 2);
    (!inexact).then(|| narrowed.to_bits() & !quiet_bit)
}
