//! `hotlink repl`: reads LLVM definitions and commands from stdin, and goes on after every error.

mod calls;
mod commands;
mod completion;
mod entries;
mod exceptions;
mod files;
mod literals;
mod lookup;
mod prototypes;
mod terminal;
mod words;

use std::ffi::c_int;
use std::fmt::Display;
use std::io::{BufRead, IsTerminal};

use hotlink::{Engine, Error, Options, Result, Session};

use self::entries::{Entries, Entry};
use self::files::{Files, OnDuplicate};
use crate::arguments::Repl;
use crate::errors::{io_error, refuse_utf16};
use crate::{crash, libraries, report, run, stacks, summary};

const INPUT: &str = "stdin";

struct Prompt {
    engine: &'static Engine,
    session: Session,
    files: Files,
    is_interactive: bool,
    times_all: bool,
    has_run_code: bool,
    has_ended: bool,
}

pub(crate) fn repl(arguments: &Repl) -> Result<c_int> {
    let Repl { building, tiers, cache, reports, .. } = arguments;
    let engine = run::lasting_engine(Options::new().reloadable(true), building, tiers, cache, *reports);
    let mut files = Files::new(engine, building.clone());
    files.load(&arguments.files, OnDuplicate::Refuse)?;
    arguments.libraries.link(engine)?;
    libraries::link_cxx_runtime(engine)?;
    stacks::enlarge();
    crash::watch(engine);
    let (session, is_interactive) =
        (engine.session(INPUT).with_prototypes(prototypes::find), std::io::stdin().is_terminal());
    let prompt =
        Prompt { engine, session, files, is_interactive, times_all: false, has_run_code: false, has_ended: false };
    if is_interactive { terminal::converse(prompt, &arguments.history) } else { follow_script(prompt) }.map(|()| 0)
}

fn follow_script(mut prompt: Prompt) -> Result<()> {
    let (mut input, mut line, mut entries) = (std::io::stdin().lock(), Vec::new(), Entries::default());
    while !prompt.has_ended {
        line.clear();
        if input.read_until(b'\n', &mut line).map_err(|error| io_error(error, INPUT))? == 0 {
            break;
        }
        refuse_utf16(&line).map_err(|error| error.in_file(INPUT))?;
        // A carriage return alone ends a line too.
        for line in line.chunk_by(|&byte, &next| byte != b'\r' || next == b'\n') {
            entries.push(line, |entry| prompt.take(entry));
        }
    }
    entries.finish(|entry| prompt.take(entry));
    Ok(())
}

impl Prompt {
    fn take(&mut self, entry: Entry<'_>) {
        let outcome = match entry {
            _ if self.has_ended => Ok(()),
            Entry::Command(line) => words::split(line).and_then(|words| {
                let is_timed = self.times_all && !commands::is_about_prompt(&words);
                if is_timed { self.time_command(&words) } else { self.obey(&words) }
            }),
            Entry::Definition(text, lines_before) if self.times_all && !text.trim_ascii_start().starts_with(b";") => {
                self.timed_whole(|prompt| prompt.define(text, lines_before))
            }
            Entry::Definition(text, lines_before) => self.define(text, lines_before),
        };
        outcome.unwrap_or_else(|error| report::error(&summary::refusal(&error, "; that needs a new session")));
    }

    fn define(&mut self, text: &[u8], lines_before: u32) -> Result<()> {
        // SAFETY: the user asked to run this code, and none of it runs on this thread now.
        let entered = unsafe { self.session.enter(text) };
        entered.map(|module| module.iter().for_each(|it| self.files.point_out_namesakes(it))).map_err(|error| {
            match error.position() {
                Some((line, column)) => Error::new(
                    error.kind(),
                    format_args!("{INPUT}:{}:{column}: {}", lines_before.saturating_add(line), error.cause()),
                ),
                None => error,
            }
        })
    }

    /// Flushes what the code has printed, so that it comes before a result or an error.
    fn note_code_ran(&mut self) {
        self.has_run_code = true;
        report::flush_program();
    }

    /// Tells a person what has happened. A script gets only results and errors.
    fn remark(&self, message: impl Display) {
        if self.is_interactive {
            report::error(&message);
        }
    }
}
