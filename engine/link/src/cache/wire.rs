//! The bytes that values are stored as. Only one build ever reads what it wrote, so the format has no versions.

use hotlink_ir::Digest;

/// A value that can be stored.
pub(super) trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>);

    /// Takes a value off the front of `input`.
    fn take(input: &mut &[u8]) -> Option<Self>;

    fn put_all(values: &[Self], out: &mut Vec<u8>) {
        values.iter().for_each(|value| value.put(out));
    }

    fn take_all(count: usize, input: &mut &[u8]) -> Option<Vec<Self>> {
        let mut values = Vec::with_capacity(count.min(input.len()));
        for _ in 0..count {
            values.push(Self::take(input)?);
        }
        Some(values)
    }

    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.put(&mut bytes);
        bytes
    }

    fn from_bytes(mut bytes: &[u8]) -> Option<Self> {
        Self::take(&mut bytes).filter(|_| bytes.is_empty())
    }
}

/// Stores a struct as all of its fields.
macro_rules! wire_struct {
    ($name:ty { $($field:ident),* $(,)? }) => {
        impl $crate::cache::wire::Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                let Self { $($field),* } = self;
                $($field.put(out);)*
            }

            #[inline]
            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: $crate::cache::wire::Wire::take(input)?),* })
            }
        }
    };
}

/// Stores an enum as the number of its variant, and then that variant's fields.
macro_rules! wire_enum {
    ($name:ty { $($tag:literal => $variant:ident $(($($field:ident),*))?),* $(,)? }) => {
        impl $crate::cache::wire::Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                match self {
                    $(Self::$variant $(($($field),*))? => {
                        out.push($tag);
                        $($($field.put(out);)*)?
                    })*
                }
            }

            #[inline]
            fn take(input: &mut &[u8]) -> Option<Self> {
                match input.split_off_first()? {
                    $($tag => {
                        $($(let $field = $crate::cache::wire::Wire::take(input)?;)*)?
                        Some(Self::$variant $(($($field),*))?)
                    })*
                    _ => None,
                }
            }
        }
    };
}

/// Stores a value as another that it converts to and from.
macro_rules! wire_as {
    ($name:ty, $stored:ty, $to:expr, $from:expr) => {
        impl $crate::cache::wire::Wire for $name {
            fn put(&self, out: &mut Vec<u8>) {
                <$stored>::put(&$to(*self), out);
            }

            #[inline]
            fn take(input: &mut &[u8]) -> Option<Self> {
                <$stored>::take(input).and_then($from)
            }
        }
    };
}

pub(super) use {wire_as, wire_enum, wire_struct};

impl Wire for u8 {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        input.split_off_first().copied()
    }

    fn put_all(values: &[Self], out: &mut Vec<u8>) {
        out.extend_from_slice(values);
    }

    fn take_all(count: usize, input: &mut &[u8]) -> Option<Vec<Self>> {
        input.split_off(..count).map(<[u8]>::to_vec)
    }
}

/// LEB128.
impl Wire for u64 {
    fn put(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    #[inline]
    fn take(input: &mut &[u8]) -> Option<Self> {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = *input.split_off_first()?;
            number |= u64::from(byte & 0x7f).checked_shl(shift)?;
            if byte < 0x80 {
                return Some(number);
            }
            shift += 7;
        }
    }
}

wire_as!(u32, u64, u64::from, |wide| u32::try_from(wide).ok());
wire_as!(i64, u64, |n: i64| ((n << 1) ^ (n >> 63)) as u64, |n| Some((n >> 1) as i64 ^ -((n & 1) as i64)));

impl Wire for Digest {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.0);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        input.split_off(..size_of::<Self>())?.try_into().ok().map(Self)
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u64).put(out);
        T::put_all(self, out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        T::take_all(u64::take(input)? as usize, input)
    }
}
