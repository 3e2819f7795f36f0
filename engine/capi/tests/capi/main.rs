//! Tests of libhotlink, through the C compiler that Rust links with.

mod hosts;
mod stability;
mod tools;
