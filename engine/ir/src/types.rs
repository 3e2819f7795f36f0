//! Types. Scalars and vectors describe themselves; arrays, structs and signatures are interned in [`Types`].

use std::hash::{BuildHasher, Hash};
use std::ops::Index;

use hashbrown::HashTable;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;

use crate::{Align, Error, Limits, Result, Signature, SignatureId};

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// No value.
    Void,
    /// An integer of this many bits, from 1 to [`Type::MAX_INT_BITS`].
    Int(u32),
    /// A floating-point number.
    Float(FloatKind),
    /// A 64-bit pointer in the default address space.
    Ptr,
    /// A vector of fixed length.
    Vector(VectorType),
    /// An array or a struct.
    Aggregate(AggregateId),
    /// A metadata argument of an intrinsic.
    Metadata,
    /// A token, as some intrinsics pass between them.
    Token,
}

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatKind {
    /// `half`
    Half,
    /// `bfloat`
    BFloat,
    /// `float`
    Single,
    /// `double`
    Double,
    /// `x86_fp80`
    X87,
    /// `fp128`
    Quad,
}

impl FloatKind {
    /// The width of the format, without padding.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Single => 32,
            Self::Double => 64,
            Self::X87 => 80,
            Self::Quad => 128,
        }
    }
}

/// The type of a vector's elements, packed so that [`Type`] fits in a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    /// An integer of this many bits.
    Int(u16),
    /// A floating-point number.
    Float(FloatKind),
    /// A pointer.
    Ptr,
}

impl From<Lane> for Type {
    fn from(lane: Lane) -> Self {
        match lane {
            Lane::Int(bits) => Self::Int(bits.into()),
            Lane::Float(kind) => Self::Float(kind),
            Lane::Ptr => Self::Ptr,
        }
    }
}

/// `<lanes x lane>`
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VectorType {
    /// The type of each element.
    pub lane: Lane,
    /// How many there are; at least one.
    pub lanes: u16,
}

#[expect(missing_docs, reason = "the constants name themselves")]
impl Type {
    pub const I1: Self = Self::Int(1);
    pub const I8: Self = Self::Int(8);
    pub const I16: Self = Self::Int(16);
    pub const I32: Self = Self::Int(32);
    pub const I64: Self = Self::Int(64);
    pub const I128: Self = Self::Int(128);
    pub const F32: Self = Self::Float(FloatKind::Single);
    pub const F64: Self = Self::Float(FloatKind::Double);
}

impl Type {
    /// The widest integer that LLVM allows.
    pub const MAX_INT_BITS: u32 = 1 << 23;

    /// An integer type, if `bits` is a valid width.
    pub fn int(bits: u64) -> Result<Self> {
        match u32::try_from(bits) {
            Ok(bits @ 1..=Self::MAX_INT_BITS) => Ok(Self::Int(bits)),
            _ => Err(Error::invalid(format_args!("an integer type cannot have {bits} bits"))),
        }
    }

    /// A vector type, if `element` is a scalar.
    pub fn vector(element: Self, lanes: u64) -> Result<Self> {
        let too_large = |_| Error::limit("a vector can have at most 65,535 elements of at most 65,535 bits");
        let lane = match element {
            _ if lanes == 0 => return Err(Error::invalid("a vector needs at least one element")),
            Self::Int(bits) => Lane::Int(u16::try_from(bits).map_err(too_large)?),
            Self::Float(kind) => Lane::Float(kind),
            Self::Ptr => Lane::Ptr,
            _ => return Err(Error::invalid("a vector's elements must be integers, floats or pointers")),
        };
        let vector = Self::Vector(VectorType { lane, lanes: u16::try_from(lanes).map_err(too_large)? });
        // Lowering reads some vectors as integers.
        if vector.bits() > Self::MAX_INT_BITS {
            return Err(Error::limit("a vector can be at most 1 MiB"));
        }
        Ok(vector)
    }

    /// The element type of a vector; any other type is its own.
    pub fn scalar(self) -> Self {
        match self {
            Self::Vector(vector) => vector.lane.into(),
            other => other,
        }
    }

    /// How many elements a vector has.
    pub fn lanes(self) -> Option<u32> {
        match self {
            Self::Vector(vector) => Some(vector.lanes.into()),
            _ => None,
        }
    }

    /// `lane`, or a vector of it if this type is a vector.
    #[must_use]
    pub fn with_lane(self, lane: Lane) -> Self {
        match self {
            Self::Vector(vector) => Self::Vector(VectorType { lane, ..vector }),
            _ => lane.into(),
        }
    }

    /// The width of a scalar or a vector, without padding; 0 for other types.
    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Float(kind) => kind.bits(),
            Self::Ptr => 64,
            Self::Vector(vector) => Self::from(vector.lane).bits() * u32::from(vector.lanes),
            Self::Void | Self::Aggregate(_) | Self::Metadata | Self::Token => 0,
        }
    }

    /// Whether values of this type can be in memory.
    pub fn is_sized(self) -> bool {
        !matches!(self, Self::Void | Self::Metadata | Self::Token)
    }
}

/// An array or struct type in [`Types`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AggregateId(u32);

/// What an aggregate is made of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// `[length x element]`
    Array {
        /// The type of each element.
        element: Type,
        /// How many there are.
        length: u64,
    },
    /// `{ fields }`, or `<{ fields }>` if packed.
    Struct {
        /// The types of the fields.
        fields: Box<[Type]>,
        /// Whether the fields follow each other without padding.
        packed: bool,
    },
}

/// An array or struct type, with its layout.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Aggregate {
    /// What it is made of.
    pub shape: Shape,
    /// The byte offset of each field of a struct.
    pub offsets: Box<[u64]>,
    /// Its size, with trailing padding.
    pub size: u64,
    /// Its alignment.
    pub align: Align,
    /// How many members a walk of it meets, at all depths, if that passes over those without a size. It saturates.
    pub members_in_all: u32,
    pub(crate) depth: u32,
    /// Its alignment before LLVM 18.
    pub(crate) old_align: Align,
    /// Whether it has other offsets or another size than its shape has today.
    pub(crate) is_old: bool,
}

/// The aggregate types and signatures of all the modules of one engine. Reading takes no lock.
#[derive(Debug, Default)]
pub struct Types {
    aggregates: Interner<Aggregate>,
    signatures: Interner<Signature>,
    limits: Limits,
}

impl Types {
    /// An empty table for an engine with these limits.
    pub fn with_limits(limits: Limits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// The engine's limits. They are kept here because every stage has the types.
    #[inline]
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The type `[length x element]`.
    pub fn array(&self, element: Type, length: u64) -> Result<Type> {
        self.aggregate(Shape::Array { element, length })
    }

    /// The type `{ fields }`, or `<{ fields }>` if `packed`.
    pub fn structure(&self, fields: &[Type], packed: bool) -> Result<Type> {
        self.aggregate(Shape::Struct { fields: fields.into(), packed })
    }

    fn aggregate(&self, shape: Shape) -> Result<Type> {
        Ok(self.intern(self.lay_out(shape)?))
    }

    pub(crate) fn intern(&self, aggregate: Aggregate) -> Type {
        Type::Aggregate(AggregateId(self.aggregates.intern(aggregate)))
    }

    /// The handle of a signature. Equal signatures have equal handles.
    pub fn signature(&self, signature: Signature) -> SignatureId {
        SignatureId(self.signatures.intern(signature))
    }
}

impl Index<AggregateId> for Types {
    type Output = Aggregate;

    fn index(&self, id: AggregateId) -> &Aggregate {
        &self.aggregates.items[id.0 as usize]
    }
}

impl Index<SignatureId> for Types {
    type Output = Signature;

    fn index(&self, id: SignatureId) -> &Signature {
        &self.signatures.items[id.0 as usize]
    }
}

#[derive(Debug)]
struct Interner<T> {
    items: boxcar::Vec<T>,
    indices: Mutex<HashTable<u32>>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { items: boxcar::Vec::new(), indices: Mutex::default() }
    }
}

impl<T: Hash + Eq> Interner<T> {
    fn intern(&self, item: T) -> u32 {
        let hash = FxBuildHasher.hash_one(&item);
        let stored = |index: &u32| &self.items[*index as usize];
        let mut indices = self.indices.lock();
        let entry = indices.entry(hash, |index| *stored(index) == item, |index| FxBuildHasher.hash_one(stored(index)));
        *entry.or_insert_with(|| self.items.push(item) as u32).get()
    }
}
