//! Tests of the code generator, in one binary.

mod clif;
mod files;
mod growth;
mod modules;
mod native;
mod operations;
mod signatures;
