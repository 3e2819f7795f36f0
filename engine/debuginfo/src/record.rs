//! The bytes of one type.
