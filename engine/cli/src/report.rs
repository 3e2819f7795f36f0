//! How the command speaks: results go to stdout, and all else to stderr, where its own lines start with `hotlink:`.

use std::fmt::Display;
use std::io::Write;
use std::panic::PanicHookInfo;

use hotlink::Result;

use crate::errors::io_error;

const FAILURE: i32 = 1;
const USAGE: i32 = 2;

pub(crate) fn print(output: &(impl AsRef<[u8]> + ?Sized)) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    stdout.write_all(output.as_ref()).and_then(|()| stdout.flush()).map_err(|error| io_error(error, "stdout"))
}

/// Sends on what the program has printed, so that it comes before the command's next words.
pub(crate) fn flush_program() {
    // SAFETY: a null stream means all of them.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

/// Unlike `eprint!`, this does not panic when the program has closed stderr.
pub(crate) fn write(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub(crate) fn error(message: &dyn Display) {
    let lines = message.to_string();
    write(&lines.lines().filter(|line| !line.is_empty()).map(|line| format!("hotlink: {line}\n")).collect::<String>());
}

/// A list that fits in a line of a message.
pub(crate) fn some_of(items: Vec<String>) -> String {
    const MOST: usize = 4;
    match items.split_at_checked(MOST) {
        Some((first, rest @ [_, _, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

/// Ends the process. What the program has printed is flushed, but its exit handlers do not run: it may be anywhere.
pub(crate) fn fail(message: &dyn Display) -> ! {
    flush_program();
    error(message);
    // SAFETY: has no preconditions.
    unsafe { libc::_exit(FAILURE) }
}

pub(crate) fn usage(problem: &clap::Error) -> ! {
    if !problem.use_stderr() || problem.kind() == clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        problem.exit();
    }
    error(&problem.to_string().trim_start_matches("error: "));
    std::process::exit(USAGE)
}

/// The engine catches a panic and reports its message, so only the place is left to say.
pub(crate) fn panic(info: &PanicHookInfo<'_>) {
    error(&format_args!("internal error: {}", info.to_string().replace('\n', " ")));
}
