//! Compiles Hotlink's simplified IR through Cranelift.
