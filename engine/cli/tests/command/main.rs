//! Tests of the `hotlink` command, as a user runs it.

mod allocators;
mod bad_input;
mod build;
mod cache;
mod cargo;
mod cfi;
mod compile_commands;
mod coroutines;
mod debugging;
mod front_ends;
mod help;
mod inspect;
mod native;
mod old_layout;
mod programs;
mod random_programs;
mod repl;
mod run;
mod scalars;
#[path = "../../../passes/tests/passes/seeds.rs"]
mod seeds;
mod shortcut;
mod signatures;
mod sources;
mod tools;
mod watch;
