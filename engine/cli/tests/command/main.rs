//! Tests of the `hotlink` command, as a user runs it.

mod cache;
mod cfi;
mod programs;
mod random_vectors;
mod scalars;
#[path = "../../../passes/tests/passes/seeds.rs"]
mod seeds;
mod signatures;
mod tools;
