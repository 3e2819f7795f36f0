//! What a type is: one record with a list of members, whose kinds say which fields have a meaning.
//!
//! One shape for all kinds lets storing, hashing and copying be written once. A field that does not apply stays at
//! its default: an empty string, zero or `None`.

use std::num::NonZeroU32;

/// A type in a [`TypeStore`](crate::TypeStore). Equal references are the same type, for as long as the store lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeRef(NonZeroU32);

/// A type in one [`TypesBuilder`](crate::TypesBuilder), and in the [`Blob`](crate::Blob) that it makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId(NonZeroU32);

/// Gives a handle that counts from 1 its conversions.
macro_rules! handle {
    ($($name:ident),*) => {$(
        impl $name {
            /// The handle as a number, which is never 0.
            pub fn to_bits(self) -> u32 {
                self.0.get()
            }

            /// The handle that has this number, unless it is 0. Whatever is given the handle checks it.
            pub fn from_bits(bits: u32) -> Option<Self> {
                std::num::NonZeroU32::new(bits).map(Self)
            }

            pub(crate) fn at(index: usize) -> Self {
                Self(std::num::NonZeroU32::MIN.saturating_add(u32::try_from(index).unwrap_or(u32::MAX)))
            }

            pub(crate) fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }
    )*};
}
pub(crate) use handle;
handle!(TypeRef, TypeId);

/// Declares an enum whose numbers are part of the stored format and of the C interface.
macro_rules! numbered {
    ($(#[$doc:meta])* $name:ident { $($(#[$case_doc:meta])* $case:ident = $number:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name { $($(#[$case_doc])* $case = $number,)* }

        impl $name {
            /// The case that `as u32` turns into `number`.
            pub fn from_number(number: u32) -> Option<Self> {
                match number {
                    $($number => Some(Self::$case),)*
                    _ => None,
                }
            }
        }
    };
}
pub(crate) use numbered;

numbered! {
    /// What a [`Type`] is. A missing `base` is `void`.
    Kind {
        /// A number, a character or a truth value, with an `encoding`.
        Base = 1,
        /// A type that has only a name, such as `decltype(nullptr)`.
        Unspecified = 2,
        /// A pointer to `base`.
        Pointer = 3,
        /// An lvalue reference to `base`.
        Reference = 4,
        /// An rvalue reference to `base`.
        RvalueReference = 5,
        /// A pointer to a member of the class `holder` that has the type `base`.
        MemberPointer = 6,
        /// `const base`.
        Const = 7,
        /// `volatile base`.
        Volatile = 8,
        /// `base restrict`.
        Restrict = 9,
        /// `_Atomic base`.
        Atomic = 10,
        /// Another name for `base`.
        Typedef = 11,
        /// An array of `base`, with a [`MemberKind::Dimension`] for each index.
        Array = 12,
        /// A SIMD vector of `base`, with one [`MemberKind::Dimension`].
        Vector = 13,
        /// An enumeration that is stored as a `base`, with [`MemberKind::Enumerator`]s.
        Enum = 14,
        /// The type of a function that returns `base`, with [`MemberKind::Parameter`]s.
        Function = 15,
        /// A structure. `holder` is the class that has its table of virtual functions.
        Struct = 16,
        /// As [`Kind::Struct`], with members that are private by default.
        Class = 17,
        /// A union.
        Union = 18,
        /// A namespace or a Rust module, as a `scope`. An anonymous one has no name.
        Namespace = 19,
        /// A function of the type `base`, as the `scope` of its local types or as what is imported. Its
        /// `unique_name` is its linkage name.
        Subprogram = 20,
        /// A global variable of the type `base`, as what is imported. Its `unique_name` is its linkage name.
        Variable = 21,
        /// The macros and imports of a [`Unit`](crate::Unit) or a [`Subprogram`](crate::Subprogram), as members.
        Environment = 22,
    }
}

numbered! {
    /// What a [`Member`] is.
    MemberKind {
        /// A data member at `offset_bits`. A [`Flags::BIT_FIELD`] has `size_bits`.
        Field = 1,
        /// A static data member, with its `value` if it is a constant.
        Static = 2,
        /// A member function, whose `ty` is a [`Kind::Function`]. The `value` of a virtual one is its slot.
        Method = 3,
        /// A base class at `offset_bits`. For a [`Flags::VIRTUAL`] one, `value` is how many bytes before the address
        /// point of the virtual table its offset is stored.
        Inheritance = 4,
        /// The field that says which [`MemberKind::Variant`] is present.
        Discriminant = 5,
        /// A field that is present when the discriminant is `value`; without one, when no other variant is.
        Variant = 6,
        /// A named `value` of an enumeration.
        Enumerator = 7,
        /// An index of an array. `value` is the number of elements, if known.
        Dimension = 8,
        /// A parameter of a function type. `this` is [`Flags::ARTIFICIAL`].
        Parameter = 9,
        /// A template's argument that is the type `ty`.
        TemplateType = 10,
        /// A template's argument that is a `value` of the type `ty`.
        TemplateValue = 11,
        /// A template's argument that is a template, whose name is the [`Value::Text`].
        TemplateTemplate = 12,
        /// A pack, of the template arguments after it that are [`Flags::IN_PACK`].
        TemplatePack = 13,
        /// A class `ty` that is a friend.
        Friend = 14,
        /// A type `ty` that is declared inside this one, and is to be written whenever this one is.
        Nested = 15,
        /// `#define`. The name includes the parameters, and the [`Value::Text`] is the replacement.
        Define = 16,
        /// `#undef`.
        Undefine = 17,
        /// The start of the file of `position`, which is included at the line of `position`.
        Include = 18,
        /// The end of the innermost included file.
        EndInclude = 19,
        /// `using namespace ty`.
        ImportAll = 20,
        /// `using ty`, or with a name, an alias of it.
        Import = 21,
    }
}

numbered! {
    /// How the bits of a [`Kind::Base`] are read.
    Encoding {
        /// True or false.
        Boolean = 1,
        /// Two's complement.
        Signed = 2,
        /// A natural number.
        Unsigned = 3,
        /// A signed narrow character.
        SignedChar = 4,
        /// An unsigned narrow character.
        UnsignedChar = 5,
        /// A Unicode code unit or scalar value.
        Unicode = 6,
        /// Binary floating point.
        Float = 7,
        /// Two of [`Encoding::Float`].
        ComplexFloat = 8,
        /// Two integers.
        ComplexInteger = 9,
        /// Decimal floating point.
        DecimalFloat = 10,
        /// An address.
        Address = 11,
    }
}

bitflags::bitflags! {
    /// Properties of types, members, functions and variables.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        /// The type is only declared.
        const DECLARATION = 1;
        /// The compiler made it up.
        const ARTIFICIAL = 1 << 1;
        /// Public access.
        const PUBLIC = 1 << 2;
        /// Protected access.
        const PROTECTED = 1 << 3;
        /// Private access.
        const PRIVATE = 1 << 4;
        /// The field is a bit field.
        const BIT_FIELD = 1 << 5;
        /// A function or a function type has a prototype.
        const PROTOTYPED = 1 << 6;
        /// A function, a variable or a static member is visible outside its unit.
        const EXTERNAL = 1 << 7;
        /// A virtual method or base class.
        const VIRTUAL = 1 << 8;
        /// A virtual method that is pure.
        const PURE = 1 << 9;
        /// A class is passed as C would pass it.
        const PASS_BY_VALUE = 1 << 10;
        /// A class is passed through a hidden pointer.
        const PASS_BY_REFERENCE = 1 << 11;
        /// A function type ends in `...`.
        const VARIADIC = 1 << 12;
        /// An `enum class`.
        const SCOPED = 1 << 13;
        /// The members of an inline namespace or an anonymous union are visible around it.
        const EXPORTS_MEMBERS = 1 << 14;
        /// An `explicit` method.
        const EXPLICIT = 1 << 15;
        /// A method or a function type that is qualified by `&`.
        const LVALUE_THIS = 1 << 16;
        /// A method or a function type that is qualified by `&&`.
        const RVALUE_THIS = 1 << 17;
        /// A function never returns.
        const NO_RETURN = 1 << 18;
        /// A deleted method.
        const DELETED = 1 << 19;
        /// A template's argument is the default one.
        const DEFAULT = 1 << 20;
        /// A template's argument belongs to the pack before it.
        const IN_PACK = 1 << 21;
        /// The parameter is `this` or `self`.
        const OBJECT_POINTER = 1 << 22;
        /// The function is where the program starts, as its author sees it.
        const MAIN = 1 << 23;
    }
}

/// Where something is declared. It is no part of a type's identity, so moving a type does not change it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position<'a> {
    /// What `file` is relative to, unless that is absolute.
    pub directory: &'a str,
    /// The file's path.
    pub file: &'a str,
    /// The line, from 1.
    pub line: u32,
}

/// A constant. `S` is how it holds a string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Value<S> {
    /// There is none.
    #[default]
    None,
    /// A signed integer.
    Signed(i128),
    /// An unsigned integer, or the bits of a floating-point number.
    Unsigned(u128),
    /// Text.
    Text(S),
    /// The address of the symbol with this linkage name: a relocation, which is resolved when DWARF is written.
    Address(S),
    /// What the local variable of this name holds, as the length of a variable-length array.
    Variable(S),
}

impl<S> Value<S> {
    /// The same value, with its string converted.
    pub fn map<'a, T>(&'a self, convert: impl FnOnce(&'a S) -> T) -> Value<T> {
        match self {
            Self::None => Value::None,
            Self::Signed(number) => Value::Signed(*number),
            Self::Unsigned(number) => Value::Unsigned(*number),
            Self::Text(text) => Value::Text(convert(text)),
            Self::Address(symbol) => Value::Address(convert(symbol)),
            Self::Variable(name) => Value::Variable(convert(name)),
        }
    }
}

/// A type, or a scope that types are in. `R` is how it refers to others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Type<'a, R = TypeId> {
    /// What it is.
    pub kind: Kind,
    /// Its name, without those of its scopes.
    pub name: &'a str,
    /// The name that identifies a structure, class, union or enumeration under the one-definition rule.
    pub unique_name: &'a str,
    /// The namespace, type or function that it is declared in.
    pub scope: Option<R>,
    /// The type that it is made from.
    pub base: Option<R>,
    /// The class of a member pointer, or the one that has a class's table of virtual functions.
    pub holder: Option<R>,
    /// Its size.
    pub size_bits: u64,
    /// Its alignment in bytes, if the source asks for one.
    pub align: u32,
    /// How a base type is read.
    pub encoding: Option<Encoding>,
    /// Its properties.
    pub flags: Flags,
    /// Where it is declared.
    pub position: Position<'a>,
    /// Its parts, in order.
    pub members: Vec<Member<'a, R>>,
}

/// A part of a [`Type`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member<'a, R = TypeId> {
    /// What it is.
    pub kind: MemberKind,
    /// Its name.
    pub name: &'a str,
    /// The symbol of a method.
    pub linkage_name: &'a str,
    /// Its type, or what it imports.
    pub ty: Option<R>,
    /// The namespace that an import is in.
    pub scope: Option<R>,
    /// Its distance from the start of the type.
    pub offset_bits: u64,
    /// The width of a bit field.
    pub size_bits: u64,
    /// Its alignment in bytes, if the source asks for one.
    pub align: u32,
    /// The constant that its kind describes.
    pub value: Value<&'a str>,
    /// Its properties.
    pub flags: Flags,
    /// Where it is declared.
    pub position: Position<'a>,
}

impl Kind {
    /// Whether it is a structure, a class or a union.
    pub fn is_composite(self) -> bool {
        matches!(self, Self::Struct | Self::Class | Self::Union)
    }
}

impl<'a, R> Type<'a, R> {
    /// A type with every other field at its default.
    pub fn new(kind: Kind, name: &'a str) -> Self {
        Self {
            kind,
            name,
            unique_name: "",
            scope: None,
            base: None,
            holder: None,
            size_bits: 0,
            align: 0,
            encoding: None,
            flags: Flags::empty(),
            position: Position::default(),
            members: Vec::new(),
        }
    }

    /// A base type of `bytes` bytes.
    pub fn base(name: &'a str, encoding: Encoding, bytes: u32) -> Self {
        Self { encoding: Some(encoding), size_bits: u64::from(bytes) * 8, ..Self::new(Kind::Base, name) }
    }

    /// A pointer to `base`, a reference to it, or `base` with a qualifier.
    pub fn derived(kind: Kind, base: Option<R>) -> Self {
        Self { base, ..Self::new(kind, "") }
    }

    /// An array of `count` elements.
    pub fn array(element: R, count: u64) -> Self {
        let dimension = Member { value: Value::Unsigned(count.into()), ..Member::new(MemberKind::Dimension, "", None) };
        Self { members: vec![dimension], ..Self::derived(Kind::Array, Some(element)) }
    }

    /// A structure of `bytes` bytes.
    pub fn structure(name: &'a str, bytes: u32, members: Vec<Member<'a, R>>) -> Self {
        Self { size_bits: u64::from(bytes) * 8, members, ..Self::new(Kind::Struct, name) }
    }

    /// The type of a function.
    pub fn function(result: Option<R>, parameters: impl IntoIterator<Item = R>) -> Self {
        let members = parameters.into_iter().map(|ty| Member::new(MemberKind::Parameter, "", Some(ty))).collect();
        Self { members, flags: Flags::PROTOTYPED, ..Self::derived(Kind::Function, result) }
    }
}

impl<'a, R> Member<'a, R> {
    /// A member with every other field at its default.
    pub fn new(kind: MemberKind, name: &'a str, ty: Option<R>) -> Self {
        Self {
            kind,
            name,
            linkage_name: "",
            ty,
            scope: None,
            offset_bits: 0,
            size_bits: 0,
            align: 0,
            value: Value::None,
            flags: Flags::empty(),
            position: Position::default(),
        }
    }

    /// A data member that is `offset` bytes into its type.
    pub fn field(name: &'a str, ty: R, offset: u32) -> Self {
        Self { offset_bits: u64::from(offset) * 8, ..Self::new(MemberKind::Field, name, Some(ty)) }
    }
}
