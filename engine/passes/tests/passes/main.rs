//! Tests of the passes, in one binary.

mod files;
mod growth;
mod scalars;
mod stored;
mod tools;
