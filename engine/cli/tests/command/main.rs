//! Tests of the `hotlink` command, as a user runs it.

mod programs;
mod random_vectors;
mod scalars;
mod signatures;
mod tools;
