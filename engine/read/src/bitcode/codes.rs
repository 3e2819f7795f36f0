//! The numbers of blocks, records and attributes in the bitcode of LLVM 14 to 22. `LAST` is the highest known.

/// Kinds of blocks.
pub(super) mod block {
    pub(crate) const INFO: u64 = 0;
    pub(crate) const MODULE: u64 = 8;
    pub(crate) const ATTRIBUTE_LISTS: u64 = 9;
    pub(crate) const ATTRIBUTE_GROUPS: u64 = 10;
    pub(crate) const CONSTANTS: u64 = 11;
    pub(crate) const FUNCTION: u64 = 12;
    pub(crate) const IDENTIFICATION: u64 = 13;
    pub(crate) const VALUE_SYMBOLS: u64 = 14;
    pub(crate) const METADATA: u64 = 15;
    pub(crate) const METADATA_ATTACHMENTS: u64 = 16;
    pub(crate) const TYPES: u64 = 17;
    pub(crate) const THIN_SUMMARY: u64 = 20;
    pub(crate) const BUNDLE_TAGS: u64 = 21;
    pub(crate) const STRINGS: u64 = 23;
    pub(crate) const FULL_SUMMARY: u64 = 24;
    pub(crate) const LAST: u64 = 26;
}

/// Records of a module block.
pub(super) mod module {
    pub(crate) const VERSION: u64 = 1;
    pub(crate) const TRIPLE: u64 = 2;
    pub(crate) const DATA_LAYOUT: u64 = 3;
    pub(crate) const ASM: u64 = 4;
    pub(crate) const SECTION_NAME: u64 = 5;
    pub(crate) const VARIABLE: u64 = 7;
    pub(crate) const FUNCTION: u64 = 8;
    pub(crate) const GC_NAME: u64 = 11;
    pub(crate) const COMDAT: u64 = 12;
    pub(crate) const VALUE_SYMBOLS_OFFSET: u64 = 13;
    pub(crate) const ALIAS: u64 = 14;
    pub(crate) const SOURCE_FILENAME: u64 = 16;
    pub(crate) const HASH: u64 = 17;
    pub(crate) const IFUNC: u64 = 18;
}

/// Records of a summary block.
pub(super) mod summary {
    pub(crate) const FUNCTION: u64 = 1;
    pub(crate) const FUNCTION_WITH_HOTNESS: u64 = 2;
    pub(crate) const VERSION: u64 = 10;
    pub(crate) const FUNCTION_WITH_FREQUENCIES: u64 = 19;
}

/// Records of the type table.
pub(super) mod ty {
    pub(crate) const COUNT: u64 = 1;
    pub(crate) const VOID: u64 = 2;
    pub(crate) const FLOAT: u64 = 3;
    pub(crate) const DOUBLE: u64 = 4;
    pub(crate) const LABEL: u64 = 5;
    pub(crate) const OPAQUE: u64 = 6;
    pub(crate) const INTEGER: u64 = 7;
    pub(crate) const TYPED_POINTER: u64 = 8;
    pub(crate) const HALF: u64 = 10;
    pub(crate) const ARRAY: u64 = 11;
    pub(crate) const VECTOR: u64 = 12;
    pub(crate) const X86_FP80: u64 = 13;
    pub(crate) const FP128: u64 = 14;
    pub(crate) const PPC_FP128: u64 = 15;
    pub(crate) const METADATA: u64 = 16;
    pub(crate) const X86_MMX: u64 = 17;
    pub(crate) const LITERAL_STRUCT: u64 = 18;
    pub(crate) const NAME: u64 = 19;
    pub(crate) const NAMED_STRUCT: u64 = 20;
    pub(crate) const FUNCTION: u64 = 21;
    pub(crate) const TOKEN: u64 = 22;
    pub(crate) const BFLOAT: u64 = 23;
    pub(crate) const X86_AMX: u64 = 24;
    pub(crate) const POINTER: u64 = 25;
    pub(crate) const TARGET: u64 = 26;
}

/// Kinds of attributes.
pub(super) mod attribute {
    pub(crate) const ALIGN: u64 = 1;
    pub(crate) const ALWAYS_INLINE: u64 = 2;
    pub(crate) const BY_VAL: u64 = 3;
    pub(crate) const INLINE_HINT: u64 = 4;
    pub(crate) const MIN_SIZE: u64 = 6;
    pub(crate) const NAKED: u64 = 7;
    pub(crate) const NEST: u64 = 8;
    pub(crate) const NO_ALIAS: u64 = 9;
    pub(crate) const NO_BUILTIN: u64 = 10;
    pub(crate) const NO_INLINE: u64 = 14;
    pub(crate) const NO_RETURN: u64 = 17;
    pub(crate) const NO_UNWIND: u64 = 18;
    pub(crate) const OPT_SIZE: u64 = 19;
    pub(crate) const READ_NONE: u64 = 20;
    pub(crate) const READ_ONLY: u64 = 21;
    pub(crate) const RETURNS_TWICE: u64 = 23;
    pub(crate) const SIGN_EXT: u64 = 24;
    pub(crate) const ALIGN_STACK: u64 = 25;
    pub(crate) const STRUCT_RET: u64 = 29;
    pub(crate) const ZERO_EXT: u64 = 34;
    pub(crate) const COLD: u64 = 36;
    pub(crate) const OPT_NONE: u64 = 37;
    pub(crate) const IN_ALLOCA: u64 = 38;
    pub(crate) const SWIFT_SELF: u64 = 46;
    pub(crate) const SWIFT_ERROR: u64 = 47;
    pub(crate) const STRICT_FP: u64 = 54;
    pub(crate) const PREALLOCATED: u64 = 65;
    pub(crate) const SWIFT_ASYNC: u64 = 75;
    pub(crate) const ELEMENT_TYPE: u64 = 77;
    pub(crate) const PRESPLIT_COROUTINE: u64 = 83;
    pub(crate) const MEMORY: u64 = 86;
    pub(crate) const LAST: u64 = 105;
}

/// Records of a constants block.
pub(super) mod constant {
    pub(crate) const SET_TYPE: u64 = 1;
    pub(crate) const NULL: u64 = 2;
    pub(crate) const UNDEF: u64 = 3;
    pub(crate) const INTEGER: u64 = 4;
    pub(crate) const WIDE_INTEGER: u64 = 5;
    pub(crate) const FLOAT: u64 = 6;
    pub(crate) const AGGREGATE: u64 = 7;
    pub(crate) const STRING: u64 = 8;
    pub(crate) const C_STRING: u64 = 9;
    pub(crate) const BINARY: u64 = 10;
    pub(crate) const CAST: u64 = 11;
    pub(crate) const PLAIN_GEP: u64 = 12;
    pub(crate) const SELECT: u64 = 13;
    pub(crate) const EXTRACT_ELEMENT: u64 = 14;
    pub(crate) const INSERT_ELEMENT: u64 = 15;
    pub(crate) const SHUFFLE: u64 = 16;
    pub(crate) const COMPARE: u64 = 17;
    pub(crate) const RESIZING_SHUFFLE: u64 = 19;
    pub(crate) const INBOUNDS_GEP: u64 = 20;
    pub(crate) const BLOCK_ADDRESS: u64 = 21;
    pub(crate) const DATA: u64 = 22;
    pub(crate) const INRANGE_INDEX_GEP: u64 = 24;
    pub(crate) const UNARY: u64 = 25;
    pub(crate) const POISON: u64 = 26;
    pub(crate) const DSO_LOCAL_EQUIVALENT: u64 = 27;
    pub(crate) const NO_CFI: u64 = 29;
    pub(crate) const INLINE_ASM: u64 = 30;
    pub(crate) const INRANGE_GEP: u64 = 31;
    pub(crate) const GEP: u64 = 32;
    pub(crate) const PTRAUTH: u64 = 33;
    pub(crate) const PTRAUTH2: u64 = 34;
}

/// Records of a function block.
pub(super) mod instruction {
    pub(crate) const DECLARE_BLOCKS: u64 = 1;
    pub(crate) const BINARY: u64 = 2;
    pub(crate) const CAST: u64 = 3;
    pub(crate) const EXTRACT_ELEMENT: u64 = 6;
    pub(crate) const INSERT_ELEMENT: u64 = 7;
    pub(crate) const SHUFFLE: u64 = 8;
    pub(crate) const RET: u64 = 10;
    pub(crate) const BR: u64 = 11;
    pub(crate) const SWITCH: u64 = 12;
    pub(crate) const INVOKE: u64 = 13;
    pub(crate) const UNREACHABLE: u64 = 15;
    pub(crate) const PHI: u64 = 16;
    pub(crate) const ALLOCA: u64 = 19;
    pub(crate) const LOAD: u64 = 20;
    pub(crate) const VA_ARG: u64 = 23;
    pub(crate) const EXTRACT_VALUE: u64 = 26;
    pub(crate) const INSERT_VALUE: u64 = 27;
    pub(crate) const COMPARE: u64 = 28;
    pub(crate) const SELECT: u64 = 29;
    pub(crate) const INDIRECT_BR: u64 = 31;
    pub(crate) const SAME_LOCATION: u64 = 33;
    pub(crate) const CALL: u64 = 34;
    pub(crate) const LOCATION: u64 = 35;
    pub(crate) const FENCE: u64 = 36;
    pub(crate) const RESUME: u64 = 39;
    pub(crate) const ATOMIC_LOAD: u64 = 41;
    pub(crate) const GEP: u64 = 43;
    pub(crate) const STORE: u64 = 44;
    pub(crate) const ATOMIC_STORE: u64 = 45;
    pub(crate) const CMPXCHG: u64 = 46;
    pub(crate) const LANDING_PAD: u64 = 47;
    pub(crate) const CLEANUP_RET: u64 = 48;
    pub(crate) const CATCH_SWITCH: u64 = 52;
    pub(crate) const OPERAND_BUNDLE: u64 = 55;
    pub(crate) const UNARY: u64 = 56;
    pub(crate) const CALL_BR: u64 = 57;
    pub(crate) const FREEZE: u64 = 58;
    pub(crate) const ATOMIC_RMW: u64 = 59;
    pub(crate) const BLOCK_ADDRESS_USERS: u64 = 60;
    pub(crate) const DEBUG_VALUE: u64 = 61;
    pub(crate) const DEBUG_DECLARE: u64 = 62;
    pub(crate) const DEBUG_SIMPLE_VALUE: u64 = 64;
    pub(crate) const DEBUG_LABEL: u64 = 65;
    pub(crate) const LAST_DEBUG_RECORD: u64 = 66;
}

/// Records of a metadata block.
pub(super) mod metadata {
    pub(crate) const VALUE: u64 = 2;
    pub(crate) const NODE: u64 = 3;
    pub(crate) const NAME: u64 = 4;
    pub(crate) const DISTINCT_NODE: u64 = 5;
    pub(crate) const KIND: u64 = 6;
    pub(crate) const NAMED_NODE: u64 = 10;
    pub(crate) const ATTACHMENT: u64 = 11;
    pub(crate) const EXPRESSION: u64 = 29;
    pub(crate) const STRINGS: u64 = 35;
    pub(crate) const GLOBAL_ATTACHMENT: u64 = 36;
    pub(crate) const INDEX_OFFSET: u64 = 38;
    pub(crate) const INDEX: u64 = 39;
    pub(crate) const LAST: u64 = 49;
}

/// Kinds of attachment whose numbers LLVM fixes.
pub(super) mod attachment {
    pub(crate) const DEBUG: u64 = 0;
    pub(crate) const PROFILE: u64 = 2;
    pub(crate) const INVARIANT_LOAD: u64 = 6;
    pub(crate) const TYPE: u64 = 19;
    pub(crate) const KCFI_TYPE: u64 = 36;
    pub(crate) const OUTSIDE_FRAME: u64 = 39;

    /// The first version that fixes this number. An earlier one gives it to whatever a front end names.
    pub(crate) fn fixed_since(kind: u64) -> u32 {
        match kind {
            KCFI_TYPE => 16,
            OUTSIDE_FRAME => 18,
            _ => 0,
        }
    }
}
