//! The encodings of the floating-point formats, for lowerings that work on their bits.

use hotlink_ir::{Builder, CastOp, FloatKind, Lane, Value};

/// A binary format: from the top, a sign bit, a biased exponent and a significand.
#[derive(Clone, Copy)]
pub(super) struct Format {
    /// The width of the whole encoding.
    pub(super) width: u32,
    /// The number of significant bits, the leading one included.
    pub(super) precision: u32,
    /// The position of the exponent's lowest bit. Only x87 stores the leading one below it.
    pub(super) exponent_shift: u32,
}

impl Format {
    pub(super) const fn new(kind: FloatKind) -> Self {
        let (precision, exponent_shift) = match kind {
            FloatKind::Half => (11, 10),
            FloatKind::BFloat => (8, 7),
            FloatKind::Single => (24, 23),
            FloatKind::Double => (53, 52),
            FloatKind::X87 => (64, 64),
            FloatKind::Quad => (113, 112),
        };
        Self { width: kind.bits(), precision, exponent_shift }
    }

    /// The exponent field of 1.0, which is also the largest exponent of a finite number.
    pub(super) const fn bias(self) -> u32 {
        (1 << (self.width - self.exponent_shift - 2)) - 1
    }

    pub(super) const fn sign_bit(self) -> u128 {
        1 << (self.width - 1)
    }

    /// The bit that is set in a quiet NaN and clear in a signalling one.
    pub(super) const fn quiet_bit(self) -> u128 {
        1 << (self.precision - 2)
    }

    /// The leading bit of the significand if the format stores it, and otherwise 0.
    pub(super) const fn stored_leading_bit(self) -> u128 {
        if self.exponent_shift == self.precision { 1 << (self.precision - 1) } else { 0 }
    }

    pub(super) fn infinity(self) -> u128 {
        self.power_of_two(u32::MAX)
    }

    /// The encoding of `2^exponent`, or of infinity if that is too large.
    pub(super) fn power_of_two(self, exponent: u32) -> u128 {
        let field = self.bias() + exponent.min(self.bias() + 1);
        u128::from(field) << self.exponent_shift | self.stored_leading_bit()
    }

    /// The encoding of a float as an integer, lane by lane for a vector.
    pub(super) fn encode(self, builder: &mut Builder<'_>, float: Value) -> Value {
        let ty = builder.ty(float).with_lane(Lane::Int(self.width as u16));
        builder.cast(CastOp::Bitcast, float, ty)
    }
}
