//! Reads LLVM bitcode, text and archives into Hotlink's IR.
