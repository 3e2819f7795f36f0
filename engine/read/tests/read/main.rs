//! Tests of the readers, through the public interface.

mod bitcode;
mod crafted;
mod debug;
mod files;
mod layouts;
mod samples;
mod shedding;
mod text;
mod toolchains;
