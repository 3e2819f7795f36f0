//! The numbers that DWARF and LLVM give to tags, operations and flags, and the words that the text has for them.

use hotlink_debuginfo::Language;

macro_rules! keywords {
    ($($(#[$doc:meta])* $group:ident = $prefix:literal { $($name:ident = $word:literal $number:literal,)* })*) => {
        $($(#[$doc])* pub(super) mod $group { $(pub(crate) const $name: u64 = $number;)* })*

        fn listed(word: &str) -> Option<u64> {
            $(match word.strip_prefix($prefix) {
                $(Some($word) => return Some($group::$name),)*
                _ => {}
            })*
            None
        }
    };
}

keywords! {
    /// DWARF's tags.
    tag = "DW_TAG_" {
        ARRAY_TYPE = "array_type" 0x1, CLASS_TYPE = "class_type" 0x2, ENUMERATION_TYPE = "enumeration_type" 0x4,
        IMPORTED_DECLARATION = "imported_declaration" 0x8, MEMBER = "member" 0xd, POINTER_TYPE = "pointer_type" 0xf,
        REFERENCE_TYPE = "reference_type" 0x10, STRUCTURE_TYPE = "structure_type" 0x13, TYPEDEF = "typedef" 0x16,
        UNION_TYPE = "union_type" 0x17, INHERITANCE = "inheritance" 0x1c,
        PTR_TO_MEMBER_TYPE = "ptr_to_member_type" 0x1f, CONST_TYPE = "const_type" 0x26, FRIEND = "friend" 0x2a,
        VARIANT_PART = "variant_part" 0x33, VARIABLE = "variable" 0x34, VOLATILE_TYPE = "volatile_type" 0x35,
        RESTRICT_TYPE = "restrict_type" 0x37, IMPORTED_MODULE = "imported_module" 0x3a,
        UNSPECIFIED_TYPE = "unspecified_type" 0x3b, RVALUE_REFERENCE_TYPE = "rvalue_reference_type" 0x42,
        TEMPLATE_ALIAS = "template_alias" 0x43, ATOMIC_TYPE = "atomic_type" 0x47,
        GNU_TEMPLATE_TEMPLATE_PARAM = "GNU_template_template_param" 0x4106,
        GNU_TEMPLATE_PARAMETER_PACK = "GNU_template_parameter_pack" 0x4107,
    }
    /// How a base type is read.
    encoding = "DW_ATE_" {
        ADDRESS = "address" 0x1, BOOLEAN = "boolean" 0x2, COMPLEX_FLOAT = "complex_float" 0x3, FLOAT = "float" 0x4,
        SIGNED = "signed" 0x5, SIGNED_CHAR = "signed_char" 0x6, UNSIGNED = "unsigned" 0x7,
        UNSIGNED_CHAR = "unsigned_char" 0x8, DECIMAL_FLOAT = "decimal_float" 0xf, UTF = "UTF" 0x10,
        LO_USER = "lo_user" 0x80,
    }
    /// The operations of expressions.
    op = "DW_OP_" {
        DEREF = "deref" 0x6, CONSTU = "constu" 0x10, CONSTS = "consts" 0x11, MINUS = "minus" 0x1c, PLUS = "plus" 0x22,
        PLUS_UCONST = "plus_uconst" 0x23, STACK_VALUE = "stack_value" 0x9f, LLVM_FRAGMENT = "LLVM_fragment" 0x1000,
    }
    /// What a macro's node does.
    macinfo = "DW_MACINFO_" {
        UNDEF = "undef" 0x2,
    }
    /// LLVM's flags for any node.
    flag = "DIFlag" {
        PRIVATE = "Private" 0x1, PROTECTED = "Protected" 0x2, PUBLIC = "Public" 0x3, FWD_DECL = "FwdDecl" 0x4,
        VIRTUAL = "Virtual" 0x20, ARTIFICIAL = "Artificial" 0x40, EXPLICIT = "Explicit" 0x80,
        PROTOTYPED = "Prototyped" 0x100, OBJECT_POINTER = "ObjectPointer" 0x400, VECTOR = "Vector" 0x800,
        STATIC_MEMBER = "StaticMember" 0x1000, LVALUE_REFERENCE = "LValueReference" 0x2000,
        RVALUE_REFERENCE = "RValueReference" 0x4000, EXPORT_SYMBOLS = "ExportSymbols" 0x8000,
        BIT_FIELD = "BitField" 0x80000, NO_RETURN = "NoReturn" 0x100000,
        TYPE_PASS_BY_VALUE = "TypePassByValue" 0x400000, TYPE_PASS_BY_REFERENCE = "TypePassByReference" 0x800000,
        ENUM_CLASS = "EnumClass" 0x1000000,
    }
    /// LLVM's flags for subprograms.
    subprogram = "DISPFlag" {
        VIRTUAL = "Virtual" 0x1, PURE_VIRTUAL = "PureVirtual" 0x2, LOCAL_TO_UNIT = "LocalToUnit" 0x4,
        MAIN_SUBPROGRAM = "MainSubprogram" 0x100, DELETED = "Deleted" 0x200,
    }
}

const CPP: u64 = 4;
const RUST: u64 = 0x1c;
/// Marks a language that has a version apart from its name. C++ and Rust have the same numbers either way.
const VERSIONED: u64 = 1 << 63;

/// The number that a word of the text stands for; 0 if it is of no interest, which is no tag and no operation.
pub(crate) fn number(word: &str) -> u64 {
    match word.strip_prefix("DW_LANG_").or_else(|| word.strip_prefix("DW_LNAME_")) {
        Some("Rust") => RUST,
        Some(name) if name.contains("C_plus_plus") => CPP,
        _ => listed(word).unwrap_or(u64::from(word == "true")),
    }
}

pub(super) fn language(number: u64) -> Language {
    match (number & !VERSIONED, number) {
        (RUST, _) => Language::Rust,
        // Objective-C++, and the revisions from C++03 to C++20.
        (CPP, _) | (_, 0x11 | 0x19 | 0x1a | 0x21 | 0x2a | 0x2b) => Language::Cpp,
        _ => Language::C,
    }
}
