//! Scalar types, and bit patterns of them that lie where arithmetic goes wrong.

use std::fmt;

use fastrand::Rng;

/// A type that can be a lane of a vector.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scalar {
    /// An integer of this many bits.
    Int(usize),
    /// A float.
    Float(Format),
    /// A pointer that is only computed with. It never holds an address, so its bits are the same in every run.
    Ptr,
}

/// A format of floats.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Format {
    /// Its number of bits.
    pub width: usize,
    name: &'static str,
    suffix: &'static str,
    exponent_bits: usize,
}

/// `half`
pub const HALF: Format = Format { width: 16, name: "half", suffix: "f16", exponent_bits: 5 };
/// `bfloat`
pub const BFLOAT: Format = Format { width: 16, name: "bfloat", suffix: "bf16", exponent_bits: 8 };
/// `float`
pub const FLOAT: Format = Format { width: 32, name: "float", suffix: "f32", exponent_bits: 8 };
/// `double`
pub const DOUBLE: Format = Format { width: 64, name: "double", suffix: "f64", exponent_bits: 11 };
/// `x86_fp80`
pub const X87: Format = Format { width: 80, name: "x86_fp80", suffix: "f80", exponent_bits: 15 };
/// `fp128`
pub const QUAD: Format = Format { width: 128, name: "fp128", suffix: "f128", exponent_bits: 15 };

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(width) => write!(f, "i{width}"),
            Self::Float(format) => f.write_str(format.name),
            Self::Ptr => f.write_str("ptr"),
        }
    }
}

impl Scalar {
    /// Its number of bits.
    pub fn width(self) -> usize {
        match self {
            Self::Int(width) => width,
            Self::Float(format) => format.width,
            Self::Ptr => 64,
        }
    }

    /// How the name of an intrinsic spells it.
    pub fn suffix(self) -> String {
        match self {
            Self::Int(_) => self.to_string(),
            Self::Float(format) => format.suffix.to_owned(),
            Self::Ptr => "p0".to_owned(),
        }
    }

    /// The bits of a value, lowest first. The first few indices give the values that every test needs.
    pub fn pattern(self, index: usize, rng: &mut Rng) -> Vec<bool> {
        match self {
            Self::Int(_) | Self::Ptr => integer(self.width(), index, rng),
            Self::Float(format) => float(format, index, rng),
        }
    }

    /// How LLVM's text spells the value with these bytes in memory.
    pub fn literal(self, bytes: &[u8]) -> String {
        let hex = |bytes: &[u8]| bytes.iter().rev().map(|byte| format!("{byte:02X}")).collect::<String>();
        match (self, bytes) {
            (Self::Int(_), _) => format!("u0x{}", hex(bytes)),
            (Self::Ptr, _) => format!("inttoptr (i64 u0x{} to ptr)", hex(bytes)),
            (Self::Float(HALF), _) => format!("0xH{}", hex(bytes)),
            (Self::Float(BFLOAT), _) => format!("0xR{}", hex(bytes)),
            (Self::Float(FLOAT), &[a, b, c, d]) => {
                format!("0x{:016X}", f64::from(f32::from_le_bytes([a, b, c, d])).to_bits())
            }
            (Self::Float(X87), _) => format!("0xK{}", hex(bytes)),
            (Self::Float(QUAD), _) => format!("0xL{}{}", hex(&bytes[..8]), hex(&bytes[8..])),
            (Self::Float(_), _) => format!("0x{}", hex(bytes)),
        }
    }
}

/// The bytes of a pattern in memory.
pub fn bytes(bits: &[bool]) -> Vec<u8> {
    bits.chunks(8).map(|byte| byte.iter().rev().fold(0, |byte, &bit| byte << 1 | u8::from(bit))).collect()
}

fn integer(width: usize, index: usize, rng: &mut Rng) -> Vec<bool> {
    let from = |bit: &dyn Fn(usize) -> bool| (0..width).map(bit).collect();
    match index {
        0 => from(&|_| false),
        1 => from(&|_| true),
        2 => from(&|bit| bit == 0),
        3 => from(&|bit| bit == width - 1),
        4 => from(&|bit| bit != width - 1),
        _ => {
            let (length, above) = (if rng.bool() { width } else { rng.usize(..=width) }, rng.u8(..4) == 0);
            let mut bits = runs(length, rng);
            bits.resize(width, above);
            bits
        }
    }
}

/// Noise, long runs of equal bits, or a few ones: what makes carries travel far and puts roundings on a tie.
fn runs(length: usize, rng: &mut Rng) -> Vec<bool> {
    let mut bits = vec![false; length];
    match rng.u8(..4) {
        _ if length == 0 => {}
        0 => bits.fill_with(|| rng.bool()),
        1 => (0..rng.u8(1..6)).for_each(|_| bits[..rng.usize(..=length)].iter_mut().for_each(|bit| *bit ^= true)),
        2 => (0..rng.u8(1..4)).for_each(|_| bits[rng.usize(..length)] = true),
        _ => {
            let precision = [8, 11, 24, 53, 64, 113][rng.usize(..6)];
            let just_above = if rng.bool() { length } else { 1 };
            for from_top in [1, precision + 1, just_above, if rng.bool() { precision } else { 1 }] {
                bits[length.saturating_sub(from_top)] = true;
            }
        }
    }
    bits
}

fn float(format: Format, index: usize, rng: &mut Rng) -> Vec<bool> {
    let length = format.width - 1 - format.exponent_bits - usize::from(format == X87);
    let (top, bias) = ((1i32 << format.exponent_bits) - 1, (1 << (format.exponent_bits - 1)) - 1);
    let only = |set: usize| (0..length).map(|bit| bit == set).collect();
    let (exponent, mut bits): (i32, Vec<bool>) = match index {
        0 | 1 => (0, vec![false; length]),
        2 | 3 => (top, vec![false; length]),
        4 => (top, only(length - 1)),
        5 => (top, only(0)),
        6 => (bias, vec![false; length]),
        7 => (0, only(0)),
        8 => (top - 1, vec![true; length]),
        _ => {
            // The limits of the integer types and of the shorter formats.
            let landmarks = [0, 0, 0, 0, 7, 15, 31, 52, 63, 127, 200, -14, -24, -126, -133, -bias, bias];
            let exponent = bias + landmarks[rng.usize(..landmarks.len())] + rng.i32(-2..=2);
            let mut significand = runs(length + 1, rng);
            significand.pop();
            (if (0..top).contains(&exponent) { exponent } else { rng.i32(0..top) }, significand)
        }
    };
    bits.extend((format == X87).then_some(exponent != 0));
    bits.extend((0..format.exponent_bits).map(|bit| exponent >> bit & 1 != 0));
    bits.push(if index < 4 { index % 2 == 1 } else { rng.bool() });
    bits
}
