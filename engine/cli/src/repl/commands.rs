//! The commands, apart from calling and loading.

use std::fmt::Write;
use std::time::{Duration, Instant};

use hotlink::{Definition, Form, Result, demangle};

use super::Prompt;
use super::words::Word;
use crate::errors::mistake;
use crate::names::is_named_in_source;
use crate::report::{self, print};

/// What completion offers after a command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    None,
    Symbol,
    Files,
}

pub(super) struct Command {
    pub(super) name: &'static str,
    pub(super) operand: Operand,
    usage: &'static str,
    purpose: &'static str,
    run: fn(&mut Prompt, &[Word]) -> Result<()>,
}

macro_rules! commands {
    ($($name:literal $usage:literal, $operand:ident, $purpose:literal, $run:expr;)*) => {
        &[$(Command { name: $name, operand: Operand::$operand, usage: $usage, purpose: $purpose, run: $run }),*]
    };
}

pub(super) const COMMANDS: &[Command] = commands! {
    "call" "[TYPE] NAME ARG…", Symbol, "call a function with integers, floats and \"strings\"", |prompt, words| prompt.call(words).map(drop);
    "time" "NAME ARG…", Symbol, "the same, and say how long it took; also before a command, or alone for all", Prompt::time;
    "undo" "", None, "take back the last definition", |prompt, _| prompt.undo();
    "load" "FILE…", Files, "add any files that `hotlink run` takes", Prompt::load;
    "reload" "[FILE…]", Files, "read those files again, or all; variables keep their values", Prompt::reload;
    "symbols" "[TEXT]", Symbol, "list what is defined, or what has TEXT in its name", Prompt::symbols;
    "type" "NAME", Symbol, "print the type of a symbol, or what a %type stands for", Prompt::print_type;
    "ir" "NAME", Symbol, "print a definition as LLVM text", |prompt, words| prompt.emit(words, Form::Read);
    "clif" "NAME", Symbol, "print a function as Cranelift gets it", |prompt, words| prompt.emit(words, Form::Clif);
    "asm" "NAME", Symbol, "print a function's machine instructions", |prompt, words| prompt.emit(words, Form::Assembly);
    "help" "", None, "print this", |_, _| help();
    "quit" "", None, "leave, as the end of input does", Prompt::quit;
};

impl Command {
    /// The only one whose name starts with `start`.
    pub(super) fn named(start: &str) -> Option<&'static Self> {
        let mut fitting = COMMANDS.iter().filter(|command| command.name.starts_with(start));
        fitting.next().filter(|_| fitting.next().is_none())
    }
}

fn name_of(words: &[Word]) -> Option<&'static str> {
    Some(Command::named(words.first()?.bare()?)?.name)
}

/// Whether a command only steers the prompt, and is not worth timing.
pub(super) fn is_about_prompt(words: &[Word]) -> bool {
    matches!(name_of(words), Some("time" | "help" | "quit"))
}

fn help() -> Result<()> {
    let mut text = format!("{:<27} add or replace a definition, on one line or several\n", "define i32 @f(i32 %x) {…}");
    for Command { name, usage, purpose, .. } in COMMANDS {
        let _ = writeln!(text, "{:<27} {purpose}", format!(":{name} {usage}"));
    }
    print(&text)
}

impl Prompt {
    pub(super) fn obey(&mut self, words: &[Word]) -> Result<()> {
        let Some((name, operands)) = words.split_first() else { return Err(mistake("`:help` lists the commands")) };
        let command = name.bare().and_then(Command::named);
        let command =
            command.ok_or_else(|| mistake(format_args!("there is no command `:{name}`; `:help` lists them")))?;
        if command.operand == Operand::None && !operands.is_empty() {
            return Err(mistake(format_args!("`:{}` takes no argument", command.name)));
        }
        (command.run)(self, operands)
    }

    fn quit(&mut self, _: &[Word]) -> Result<()> {
        self.has_ended = true;
        Ok(())
    }

    fn undo(&mut self) -> Result<()> {
        // SAFETY: the user asked to run this code, and none of it runs on this thread now.
        let undone = unsafe { self.session.undo() };
        self.note_code_ran();
        let names = undone?.ok_or_else(|| mistake("there is no definition to take back"))?;
        self.remark(format_args!(
            "took back {}",
            report::some_of(names.iter().map(|name| format!("`{name}`")).collect())
        ));
        Ok(())
    }

    fn time(&mut self, words: &[Word]) -> Result<()> {
        let Some((first, rest)) = words.split_first() else {
            self.times_all = !self.times_all;
            self.remark(if self.times_all {
                "every entry is timed; `:time` ends that"
            } else {
                "entries are no longer timed"
            });
            return Ok(());
        };
        match first.bytes.strip_prefix(b":").filter(|_| !first.is_quoted) {
            Some(name) => self.time_command(&[&[Word { bytes: name.to_vec(), is_quoted: false }], rest].concat()),
            None => self.timed(|prompt| prompt.call(words)),
        }
    }

    /// Of a call, only the call itself counts.
    pub(super) fn time_command(&mut self, words: &[Word]) -> Result<()> {
        match name_of(words) {
            Some("call") => self.timed(|prompt| prompt.call(&words[1..])),
            Some("time") => Err(mistake("`:time` cannot time itself")),
            _ => self.timed_whole(|prompt| prompt.obey(words)),
        }
    }

    pub(super) fn timed_whole(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let start = Instant::now();
        self.timed(|prompt| work(prompt).map(|()| start.elapsed()))
    }

    fn timed(&mut self, work: impl FnOnce(&mut Self) -> Result<Duration>) -> Result<()> {
        let before = self.engine.statistics().functions_compiled();
        let time = work(self)?;
        report::error(&match self.engine.statistics().functions_compiled() - before {
            0 => format!("took {time:.1?}"),
            1 => format!("took {time:.1?}, and compiled 1 function"),
            count => format!("took {time:.1?}, and compiled {count} functions"),
        });
        Ok(())
    }

    fn symbols(&mut self, words: &[Word]) -> Result<()> {
        let parts: Vec<_> = words.iter().map(|word| String::from_utf8_lossy(word.name())).collect();
        let named =
            self.engine.definitions().into_iter().filter(is_named_in_source).map(|it| (demangle(&it.symbol.name), it));
        let mut listed: Vec<_> = named.filter(|(name, _)| parts.iter().all(|part| name.contains(&**part))).collect();
        listed.sort_by(|a, b| (&a.0, a.1.module()).cmp(&(&b.0, b.1.module())));
        let row = |(name, definition): &(String, Definition)| {
            let ty = definition.type_text().ok().flatten().unwrap_or_else(|| "?".to_owned());
            let local = if definition.symbol.local { ", local" } else { "" };
            format!("{name:<24} {ty:<32} {}{local}\n", definition.module())
        };
        print(&listed.iter().map(row).collect::<String>())
    }

    fn print_type(&mut self, words: &[Word]) -> Result<()> {
        let name = one_name(words)?;
        let text = match (name.bytes.strip_prefix(b"%"), self.definition(name.name())?) {
            (Some(ty), _) => {
                let text = self.session.type_definition(ty).map(|text| String::from_utf8_lossy(text).into_owned());
                Some(text.ok_or_else(|| mistake(format_args!("no entry defines the type `{name}`")))?)
            }
            (_, Some(definition)) => definition.type_text()?,
            (_, None) => self.declared_signature(name.name()).map(|signature| signature.to_string()),
        };
        match text {
            Some(text) => print(&format!("{text}\n")),
            None if self.engine.contains(name.name())? => Err(mistake(format_args!("`{name}` has no known type"))),
            None => Err(undefined(name)),
        }
    }

    fn emit(&mut self, words: &[Word], form: Form<'_>) -> Result<()> {
        let name = one_name(words)?;
        match self.definition(name.name())? {
            Some(definition) => print(&format!("{}\n", definition.emit(form)?.trim_end())),
            None if self.engine.contains(name.name())? => {
                Err(mistake(format_args!("`{name}` comes from a shared library, so it cannot be printed")))
            }
            None => Err(undefined(name)),
        }
    }
}

fn one_name(words: &[Word]) -> Result<&Word> {
    match words {
        [name] => Ok(name),
        _ => Err(mistake("this command takes one name; put quotes around one that has spaces")),
    }
}

fn undefined(name: &Word) -> hotlink::Error {
    mistake(format_args!("no module or library defines `{name}`"))
}
