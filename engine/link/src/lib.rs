//! Hotlink's lazy in-memory linker.
