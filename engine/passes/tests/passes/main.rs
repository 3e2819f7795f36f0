//! Tests of the passes, in one binary.

mod files;
mod growth;
mod stored;
mod tools;
