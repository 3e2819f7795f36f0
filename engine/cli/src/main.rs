//! The `hotlink` command: a thin layer over the API.
//!
//! It has a C `main`. Rust's own start-up would ignore `SIGPIPE` and install a handler for `SIGSEGV`, and a program
//! under `hotlink run` must find its signals as a native one does.

#![no_main]

mod arguments;
mod build;
mod crash;
mod errors;
mod fields;
mod help;
mod inputs;
mod inspect;
mod libraries;
mod names;
mod native_code;
mod repl;
mod report;
mod run;
mod stacks;
mod summary;
mod tables;
mod target;
mod toolchain;
mod user_folders;
mod watch;

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

use arguments::{Command, CommandLine};
use clap::Parser;

/// It may unwind: a program can end its first thread with `pthread_exit`, and an exception that nothing catches must
/// reach `std::terminate`.
///
/// # Safety
///
/// Only the C runtime calls this.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn main(argc: c_int, argv: *const *const c_char) -> c_int {
    // SAFETY: the C runtime passes `argc` strings, which live as long as the process.
    let words =
        (0..argc as usize).map(|index| OsStr::from_bytes(unsafe { CStr::from_ptr(*argv.add(index)) }.to_bytes()));
    std::panic::set_hook(Box::new(report::panic));
    if let Some(outcome) = inputs::stand_in(words.clone()) {
        return outcome.unwrap_or_else(|error| report::fail(&error));
    }
    let line = CommandLine::try_parse_from(words.clone()).unwrap_or_else(|error| report::usage(&error));
    let outcome = match line.command {
        Command::Run(arguments) => run::run(arguments),
        Command::Watch(arguments) => watch::watch(arguments, words.map(OsStr::to_owned).collect()),
        Command::Repl(arguments) => repl::repl(&arguments),
        Command::Completions { shell } => help::completions(shell),
        Command::Manual { folder } => help::manual(&folder),
        Command::Build(arguments) => build::build(&arguments),
        Command::Check(arguments) => inspect::check(&arguments),
        Command::Emit(arguments) => inspect::emit(&arguments),
    };
    outcome.unwrap_or_else(|error| report::fail(&error))
}
