//! How a value of any type is held as a flat list of CLIF values, its pieces.
//!
//! An aggregate is the pieces of its leaves, in order. A leaf of a register type is one piece. Any other leaf is its
//! bits in 64-bit words, low word first, and the bits beyond its width are unspecified.

use cranelift_codegen::ir::{self as clif, types};
use hotlink_ir::subset::{self, Class};
use hotlink_ir::{Error, FloatKind, Lane, Result, Shape, Type, Types};

/// The size of the largest value that can be loaded, stored or passed whole.
const MAX_VALUE_SIZE: u64 = 1 << 16;
/// Members that are empty, or only wrap another, add nothing to that size.
const MAX_MEMBERS: u32 = 1 << 18;

/// A member of a value that is not itself an aggregate.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leaf {
    pub(crate) ty: Type,
    /// Its offset in memory.
    pub(crate) offset: u32,
    /// The index of its first piece.
    pub(crate) piece: u32,
}

impl Leaf {
    /// The indices of its pieces.
    pub(crate) fn pieces(self) -> std::ops::Range<usize> {
        self.piece as usize..(self.piece + leaf_piece_count(self.ty)) as usize
    }
}

/// The CLIF type that holds a register type. For any other type, it is that of a word.
#[inline]
pub(crate) fn clif_type(ty: Type) -> clif::Type {
    match ty {
        Type::Int(1 | 8) => types::I8,
        Type::Int(16) => types::I16,
        Type::Int(32) => types::I32,
        Type::Int(128) => types::I128,
        Type::F32 => types::F32,
        Type::F64 => types::F64,
        Type::Vector(vector) if Class::of(ty) != Class::Boundary => match (vector.lane, vector.lanes) {
            (Lane::Float(FloatKind::Single), _) => types::F32X4,
            (Lane::Float(_), _) => types::F64X2,
            (_, 16) => types::I8X16,
            (_, 8) => types::I16X8,
            (_, 4) => types::I32X4,
            _ => types::I64X2,
        },
        _ => types::I64,
    }
}

fn leaf_piece_count(ty: Type) -> u32 {
    if subset::is_register(ty) { 1 } else { ty.bits().div_ceil(64) }
}

/// Refuses a type too large to take apart. That bounds the work of everything else here.
pub(crate) fn check_size(types: &Types, ty: Type) -> Result<()> {
    if types.store_size(ty) > MAX_VALUE_SIZE {
        return Err(Error::limit("a value that is loaded, stored or passed whole can be at most 64 KiB"));
    }
    if matches!(ty, Type::Aggregate(id) if types[id].members_in_all > MAX_MEMBERS) {
        return Err(Error::limit("a value that is loaded, stored or passed whole can have at most 262,144 members"));
    }
    Ok(())
}

/// Visits the leaves of a type in order, and gives the number of its pieces.
pub(crate) fn for_each_leaf(types: &Types, ty: Type, mut visit: impl FnMut(Leaf)) -> Result<u32> {
    check_size(types, ty)?;
    let mut piece = 0;
    walk(types, ty, 0, &mut |ty, offset| {
        visit(Leaf { ty, offset, piece });
        piece += leaf_piece_count(ty);
    });
    Ok(piece)
}

fn walk(types: &Types, ty: Type, offset: u32, visit: &mut impl FnMut(Type, u32)) {
    match ty {
        _ if types.store_size(ty) == 0 => {}
        Type::Aggregate(_) => {
            for (member, at) in (0..).map_while(|index| types.member(ty, index)) {
                walk(types, member, offset + at as u32, visit);
            }
        }
        _ => visit(ty, offset),
    }
}

/// How many pieces a type has.
pub(crate) fn piece_count(types: &Types, ty: Type) -> Result<u32> {
    for_each_leaf(types, ty, |_| {})
}

/// The index of the first piece of the member that `path` leads to.
pub(crate) fn first_piece(types: &Types, mut ty: Type, path: &[u32]) -> Result<usize> {
    check_size(types, ty)?;
    let missing = || Error::invalid("an instruction names a member that does not exist");
    let mut first = 0;
    for &index in path {
        let (Type::Aggregate(id), Some((member, _))) = (ty, types.member(ty, index.into())) else {
            return Err(missing());
        };
        first += match &types[id].shape {
            Shape::Array { .. } => index * piece_count(types, member)?,
            Shape::Struct { fields, .. } => {
                fields[..index as usize].iter().map(|&field| piece_count(types, field)).sum::<Result<u32>>()?
            }
        };
        ty = member;
    }
    Ok(first as usize)
}
