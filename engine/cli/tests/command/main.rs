//! Tests of the `hotlink` command, as a user runs it.

mod cache;
mod cfi;
mod programs;
mod random_vectors;
mod scalars;
mod signatures;
mod tools;
