//! Tests of the readers, through the public interface.

mod bitcode;
mod crafted;
mod files;
mod samples;
mod text;
mod toolchains;
