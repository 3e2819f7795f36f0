//! Tests of the `hotlink` command, as a user runs it.

mod programs;
mod scalars;
mod tools;
