//! Metadata as both readers show it: items that are decoded one at a time, and nodes whose fields have names.

use std::borrow::Cow;
use std::num::NonZeroU64;

use hotlink_ir::{Body, Constant, GlobalId, Op, Result, Symbol, Type, Value};

/// Names an item throughout its module. What the number means is up to the reader.
pub(crate) type Id = NonZeroU64;

/// The metadata that one global can reach.
pub(crate) trait Graph<'a> {
    fn item(&self, id: Id) -> Result<Item<'a>>;

    /// The value that a record gives by its number, with no item between.
    fn value(&self, number: u32) -> Result<Item<'a>> {
        Ok(Item::Local(number))
    }

    /// The size of the file, which bounds the work that is spent on it.
    fn size(&self) -> usize;

    /// The name that a global links by.
    fn name(&self, id: GlobalId) -> &'a [u8];
}

pub(crate) enum Item<'a> {
    Text(Cow<'a, [u8]>),
    /// A scalar constant: its bits, and how many there are.
    Bits(u128, u32),
    Global(GlobalId),
    /// A parameter or an instruction, by a number that only the reader understands.
    Local(u32),
    Tuple(Vec<Option<Id>>),
    Expression(Vec<u64>),
    Node(Node),
    Other,
}

impl Item<'_> {
    pub(crate) fn of_constant(body: &Body, value: Value) -> Self {
        let ty = body.ty(value);
        match body.op(value) {
            _ if !matches!(ty, Type::Ptr | Type::Int(..=128) | Type::Float(_)) => Self::Other,
            Op::Const(Constant::Bits(bits)) => Self::Bits(bits.into(), ty.bits()),
            Op::Const(Constant::Zero) => Self::Bits(0, ty.bits()),
            Op::Const(Constant::WideBits(words)) => {
                Self::Bits(body[words].iter().rfold(0, |high, &low| high << 64 | u128::from(low)), ty.bits())
            }
            _ => match body.symbol_at(value) {
                Some(Symbol::Global(id)) => Self::Global(id),
                _ => Self::Other,
            },
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Operand {
    /// Negative numbers are in two's complement.
    Number(u128),
    Item(Id),
}

pub(crate) struct Node {
    pub(crate) kind: Kind,
    /// A field that is not here is zero or null.
    pub(crate) fields: Vec<(Field, Operand)>,
}

impl Node {
    pub(crate) fn get(&self, field: Field) -> Option<Operand> {
        self.fields.iter().find(|&&(name, _)| name == field).map(|&(_, operand)| operand)
    }

    pub(crate) fn id(&self, field: Field) -> Option<Id> {
        if let Operand::Item(id) = self.get(field)? { Some(id) } else { None }
    }

    pub(crate) fn number(&self, field: Field) -> u64 {
        if let Some(Operand::Number(number)) = self.get(field) { number as u64 } else { 0 }
    }

    pub(crate) fn has(&self, field: Field, flag: u64) -> bool {
        self.number(field) & flag != 0
    }
}

macro_rules! fields {
    (numbers: $($number:ident = $($number_name:literal)|+),*; references: $($other:ident = $($name:literal)|+),*;) => {
        /// A field of a node. Those that play one part in different kinds of node are one here.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Field { Unused, $($number,)* $($other,)* }

        impl Field {
            /// The field that the text calls `name`.
            pub(crate) fn named(name: &[u8]) -> Self {
                match name {
                    $($($number_name)|+ => Self::$number,)*
                    $($($name)|+ => Self::$other,)*
                    _ => Self::Unused,
                }
            }

            /// Whether bitcode holds the number of an item here, whatever its version.
            pub(crate) fn is_reference(self) -> bool {
                matches!(self, $(Self::$other)|*)
            }
        }
    };
}

fields! {
    numbers: Tag = b"tag", Line = b"line", Column = b"column", ScopeLine = b"scopeLine", Size = b"size",
        Align = b"align", Offset = b"offset", Encoding = b"encoding", Flags = b"flags", SubprogramFlags = b"spFlags",
        VirtualIndex = b"virtualIndex", Argument = b"arg", Language = b"language" | b"sourceLanguageName",
        IsLocal = b"isLocal", IsDefault = b"defaulted", IsUnsigned = b"isUnsigned", Exports = b"exportSymbols";
    references: Name = b"name" | b"filename", LinkageName = b"linkageName" | b"identifier", Directory = b"directory",
        File = b"file", Scope = b"scope", InlinedAt = b"inlinedAt", Type = b"type" | b"baseType",
        Value = b"value" | b"extraData" | b"count" | b"entity" | b"var", Expression = b"expr",
        Elements = b"elements" | b"types" | b"nodes" | b"retainedNodes" | b"retainedTypes",
        Holder = b"vtableHolder", TemplateParameters = b"templateParams", Discriminator = b"discriminator",
        Unit = b"unit", Declaration = b"declaration", Producer = b"producer", Enums = b"enums", Imports = b"imports",
        Macros = b"macros";
}

macro_rules! kinds {
    ($($kind:ident = $name:literal, $code:literal: $($field:ident)*;)*) => {
        /// The kinds of node that matter.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Kind { $($kind,)* }

        impl Kind {
            /// The kind that the text calls `name`.
            pub(crate) fn named(name: &[u8]) -> Option<Self> {
                match name {
                    $($name => Some(Self::$kind),)*
                    _ => None,
                }
            }

            /// The kind of a record of bitcode, and the fields that follow its first.
            pub(crate) fn of_record(code: u64) -> Option<(Self, &'static [Field])> {
                match code {
                    $($code => Some((Self::$kind, &[$(Field::$field),*])),)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    Location = b"DILocation", 7: Line Column Scope InlinedAt;
    Subrange = b"DISubrange", 13: Value;
    Enumerator = b"DIEnumerator", 14: Unused Name;
    BasicType = b"DIBasicType", 15: Tag Name Size Align Encoding;
    File = b"DIFile", 16: Name Directory;
    DerivedType = b"DIDerivedType", 17: Tag Name File Line Scope Type Size Align Offset Flags Value;
    CompositeType = b"DICompositeType", 18: Tag Name File Line Scope Type Size Align Offset Flags Elements Unused
        Holder TemplateParameters LinkageName Discriminator;
    SubroutineType = b"DISubroutineType", 19: Flags Elements;
    Unit = b"DICompileUnit", 20: Language File Producer Unused Unused Unused Unused Unused Enums Elements Unused Unused
        Imports Unused Macros;
    Subprogram = b"DISubprogram", 21: Scope Name LinkageName File Line Type ScopeLine Unused SubprogramFlags
        VirtualIndex Flags Unit TemplateParameters Declaration Elements;
    Block = b"DILexicalBlock", 22: Scope File;
    BlockFile = b"DILexicalBlockFile", 23: Scope File;
    Namespace = b"DINamespace", 24: Scope Name;
    TemplateType = b"DITemplateTypeParameter", 25: Name Type IsDefault;
    TemplateValue = b"DITemplateValueParameter", 26: Tag Name Type IsDefault Value;
    GlobalVariable = b"DIGlobalVariable", 27: Scope Name LinkageName File Line Type IsLocal Unused Declaration;
    LocalVariable = b"DILocalVariable", 28: Scope Name File Line Type Argument Flags;
    Import = b"DIImportedEntity", 31: Tag Scope Value Line Name File;
    Macro = b"DIMacro", 33: Tag Line Name Value;
    MacroFile = b"DIMacroFile", 34: Tag Line File Elements;
    GlobalExpression = b"DIGlobalVariableExpression", 37: Value Expression;
}
