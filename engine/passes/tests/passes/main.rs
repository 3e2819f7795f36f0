//! Tests of the passes, in one binary.

mod files;
mod growth;
mod random_flow;
mod random_vectors;
mod seeds;
mod stored;
mod symbols;
mod tools;
