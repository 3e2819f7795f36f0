//! Runs rustc again with as little waiting as can be.
//!
//! It takes a tenth of a small rebuild to start and to end. So the next one is started ahead, and waits for its arguments
//! on stdin, and a run counts as done once it has announced its output.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::thread::JoinHandle;

use serde_json::Value;

use super::invocation::Invocation;

pub(super) struct Repeater {
    pub(super) invocation: Invocation,
    waiting: Option<Child>,
}

/// A run that only has to tidy up. It holds Cargo's lock until it has.
pub(super) type Ending = JoinHandle<()>;

impl Repeater {
    pub(super) fn new(invocation: Invocation) -> Self {
        Self { invocation, waiting: None }
    }

    /// Gives `None` if rustc fails, or if a Cargo is at work in its folder.
    pub(super) fn run(&mut self) -> Option<Ending> {
        let lock = self.invocation.lock()?;
        let (program, arguments) = self.invocation.words.split_first()?;
        let lines = as_lines(arguments).filter(|_| Path::new(program).ends_with("rustc"));
        let mut rustc = match self.waiting.take() {
            Some(waiting) => waiting,
            None if lines.is_some() => self.start(&[FROM_STDIN.into()])?,
            None => self.start(arguments)?,
        };
        let _ = rustc.stdin.take()?.write_all(lines.as_deref().unwrap_or_default().as_bytes());
        let mut reports = BufReader::new(rustc.stderr.take()?).split(b'\n').map_while(Result::ok);
        let is_done = reports.any(|line| serde_json::from_slice::<Value>(&line).is_ok_and(|it| it["emit"] == "link"));
        let end = move || {
            reports.for_each(drop);
            drop((rustc.wait(), lock));
        };
        if !is_done {
            end();
            return None;
        }
        self.waiting = lines.and_then(|_| self.start(&[FROM_STDIN.into()]));
        std::thread::Builder::new().spawn(end).ok()
    }

    fn start(&self, arguments: &[OsString]) -> Option<Child> {
        let mut command = self.invocation.command()?;
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().ok()
    }
}

impl Drop for Repeater {
    /// Without arguments it ends at once.
    fn drop(&mut self) {
        self.waiting.iter_mut().for_each(|rustc| drop(rustc.wait()));
    }
}

const FROM_STDIN: &str = "@/dev/stdin";

/// The arguments as rustc reads them from a file, if they can be written so.
fn as_lines(arguments: &[OsString]) -> Option<String> {
    let line = |word: &OsString| {
        Some(format!("{}\n", word.to_str().filter(|it| !it.contains(['\n', '\r']) && !it.starts_with('@'))?))
    };
    arguments.iter().map(line).collect()
}
