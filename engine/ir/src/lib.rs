//! Hotlink's LLVM-shaped intermediate representation.
