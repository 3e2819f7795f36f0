//! Sizes, alignments and offsets. x86-64 and aarch64 Linux agree on all of them, so there is one data layout,
//! apart from the structs of [`old`] modules.

mod old;

use crate::{Aggregate, Architecture, Error, Limit, Result, Shape, Type, Types};

/// Keeps offsets within `i64`, with room to add two of them.
const MAX_SIZE: u64 = 1 << 61;

/// An alignment: a power of two, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(u8);

impl Align {
    /// No alignment.
    pub const ONE: Self = Self(0);

    /// The alignment `2^log2`, up to LLVM's largest.
    pub fn from_log2(log2: u64) -> Result<Self> {
        match log2 {
            0..=32 => Ok(Self(log2 as u8)),
            _ => Err(Error::invalid("an alignment can be at most 4 GiB")),
        }
    }

    /// The alignment of this many bytes, if that is a power of two.
    pub fn from_bytes(bytes: u64) -> Result<Self> {
        if !bytes.is_power_of_two() {
            return Err(Error::invalid(format_args!("the alignment {bytes} is not a power of two")));
        }
        Self::from_log2(bytes.trailing_zeros().into())
    }

    /// The smallest alignment that is at least `size`.
    pub const fn covering(size: u32) -> Self {
        Self((size as u64).next_power_of_two().trailing_zeros() as u8)
    }

    /// The alignment in bytes.
    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    /// Its base-2 logarithm.
    pub const fn log2(self) -> u8 {
        self.0
    }

    /// What is known of an address `offset` bytes after one with this alignment.
    #[must_use]
    pub fn at_offset(self, offset: u64) -> Self {
        Self(self.0.min(offset.trailing_zeros() as u8))
    }
}

impl Types {
    /// The bytes that a load or a store of `ty` touches.
    pub fn store_size(&self, ty: Type) -> u64 {
        match ty {
            Type::Aggregate(id) => self[id].size,
            _ => ty.bits().div_ceil(8).into(),
        }
    }

    /// The distance between elements of an array of `ty`.
    pub fn size_of(&self, ty: Type) -> u64 {
        self.store_size(ty).next_multiple_of(self.align_of(ty).bytes())
    }

    /// The alignment that the ABI gives `ty`.
    pub fn align_of(&self, ty: Type) -> Align {
        match ty {
            Type::Aggregate(id) => self[id].align,
            Type::Vector(_) => Align::covering(ty.bits().div_ceil(8)),
            _ => Align::covering(ty.bits().div_ceil(8).min(16)),
        }
    }

    /// The alignment that LLVM gives a variable that states none. Its optimiser relies on that.
    pub(crate) fn preferred_align_of(&self, ty: Type, architecture: Architecture) -> Align {
        let least = match ty {
            _ if self.size_of(ty) > 16 => 16,
            Type::Aggregate(id) => match self[id].shape {
                Shape::Array { element, .. } => return self.preferred_align_of(element, architecture),
                Shape::Struct { .. } => 8,
            },
            Type::Int(2..) if architecture == Architecture::Aarch64 => 4,
            _ => 1,
        };
        self.align_of(ty).max(Align::covering(least))
    }

    /// How many members an aggregate has; 0 for other types.
    pub fn member_count(&self, ty: Type) -> u64 {
        let Type::Aggregate(id) = ty else { return 0 };
        match &self[id].shape {
            Shape::Array { length, .. } => *length,
            Shape::Struct { fields, .. } => fields.len() as u64,
        }
    }

    /// The type and byte offset of an aggregate's member.
    pub fn member(&self, ty: Type, index: u64) -> Option<(Type, u64)> {
        let Type::Aggregate(id) = ty else { return None };
        match &self[id].shape {
            &Shape::Array { element, length } => (index < length).then(|| (element, index * self.size_of(element))),
            Shape::Struct { fields, .. } => Some((*fields.get(index as usize)?, self[id].offsets[index as usize])),
        }
    }

    /// The type and byte offset of the member that `extractvalue` reaches by `path`.
    pub fn nested_member(&self, ty: Type, path: &[u32]) -> Option<(Type, u64)> {
        path.iter().try_fold((ty, 0), |(outer, start), &index| {
            self.member(outer, index.into()).map(|(inner, offset)| (inner, start + offset))
        })
    }

    pub(crate) fn lay_out(&self, shape: Shape) -> Result<Aggregate> {
        self.lay_out_with(shape, |member| (self.size_of(member), self.align_of(member)))
    }

    /// `extent` gives the size and the alignment of a member.
    fn lay_out_with(&self, shape: Shape, extent: impl Fn(Type) -> (u64, Align)) -> Result<Aggregate> {
        let (members, repeats, packed) = match &shape {
            Shape::Array { element, length } => (std::slice::from_ref(element), *length, false),
            Shape::Struct { fields, packed } => (&fields[..], 1, *packed),
        };
        let bounded = |size: Option<u64>| {
            size.filter(|&size| size <= MAX_SIZE).ok_or_else(|| Error::limit("a type is larger than any memory"))
        };
        let (mut size, mut align, mut old_align, mut depth) = (0u64, Align::ONE, Align::ONE, 1);
        let mut members_in_all = members.len() as u64;
        let mut offsets = Vec::with_capacity(members.len());
        for &member in members {
            if !member.is_sized() {
                return Err(Error::invalid("an array or struct holds a type that has no size"));
            }
            let (member_size, member_align) = extent(member);
            let member_align = if packed { Align::ONE } else { member_align };
            let offset = size.next_multiple_of(member_align.bytes());
            offsets.push(offset);
            size = bounded(offset.checked_add(member_size))?;
            align = align.max(member_align);
            old_align = old_align.max(member_align.min(self.old_align_of(member)));
            if let Type::Aggregate(id) = member {
                depth = depth.max(self[id].depth + 1);
                members_in_all += u64::from(self[id].members_in_all);
            }
        }
        // Code that walks a type recurses, so its depth is bounded here, once.
        self.limits().check(Limit::Nesting, depth.into())?;
        let size = bounded(size.next_multiple_of(align.bytes()).checked_mul(repeats))?;
        let members_in_all = members_in_all.saturating_mul(if size == 0 { 0 } else { repeats });
        let members_in_all = members_in_all.try_into().unwrap_or(u32::MAX);
        Ok(Aggregate { shape, offsets: offsets.into(), size, align, members_in_all, depth, old_align, is_old: false })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::FloatKind;

    #[test]
    fn layouts_match_the_platform_abi() -> Result<()> {
        let types = Types::default();
        let padded = types.structure(&[Type::I8, Type::I128, Type::I16], false)?;
        let cases = [
            (Type::I1, 1, 1),
            (Type::Int(24), 4, 4),
            (Type::Int(129), 32, 16),
            (Type::Float(FloatKind::X87), 16, 16),
            (Type::vector(Type::F32, 3)?, 16, 16),
            (Type::vector(Type::I1, 9)?, 2, 2),
            (Type::vector(Type::F64, 4)?, 32, 32),
            (padded, 48, 16),
            (types.structure(&[Type::I8, Type::I64], true)?, 9, 1),
            (types.array(padded, 0)?, 0, 16),
        ];
        for (ty, size, align) in cases {
            assert_eq!((types.size_of(ty), types.align_of(ty).bytes()), (size, align), "{ty:?}");
        }
        assert_eq!(types.nested_member(types.array(padded, 3)?, &[2, 2]), Some((Type::I16, 128)));
        Ok(())
    }

    #[test]
    fn huge_and_deep_types_are_refused() {
        let types = Types::default();
        assert!(types.array(Type::I64, u64::MAX / 4).is_err());
        assert!((0..=types.limits().get(Limit::Nesting)).try_fold(Type::I8, |inner, _| types.array(inner, 1)).is_err());
    }
}
