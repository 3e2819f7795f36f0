//! Tests of the passes, in one binary.

mod files;
mod growth;
mod random_vectors;
mod stored;
mod tools;
