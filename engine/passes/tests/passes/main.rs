//! Tests of the passes, in one binary.

mod files;
mod growth;
mod random_programs;
mod seeds;
mod stored;
mod symbols;
mod tools;
