//! An embeddable JIT.
