//! A list of encoded types.
