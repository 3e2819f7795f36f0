//! `hotlink repl`: reads LLVM definitions and commands from stdin, and goes on after every error.

use std::ffi::c_int;
use std::io::{BufRead, IsTerminal, Write};

use hotlink::{Engine, Error, ErrorKind, Progress, Result, Session, Value, ValueType};

use crate::arguments::Repl;
use crate::{literals, report, run};

const INPUT: &str = "stdin";

const HELP: &str = "\
define i32 @f(i32 %x) {…}   add a definition, on one line or several
:call NAME ARG…             call a function and print its result
:help                       print this
:quit                       leave, as the end of input does
";

struct Prompt {
    engine: &'static Engine,
    session: Session,
    /// The lines of a definition that is not finished, and how many lines came before them.
    pending: Vec<u8>,
    lines_before: u32,
    progress: Progress,
}

pub(crate) fn repl(arguments: &Repl) -> Result<c_int> {
    let engine =
        run::lasting_engine(arguments.tiers.apply(hotlink::Options::new()), &arguments.cache, arguments.reports);
    arguments.building.build(&arguments.files, &hotlink::Triple::host())?.add_to(engine)?;
    arguments.libraries.link(engine)?;
    let session = engine.session(INPUT);
    let mut prompt = Prompt { engine, session, pending: Vec::new(), lines_before: 0, progress: Progress::default() };
    let (mut input, mut line) = (std::io::stdin().lock(), Vec::new());
    let interactive = input.is_terminal();
    for number in 0.. {
        if interactive {
            report::write(if prompt.pending.is_empty() { "hotlink> " } else { "     ... " });
        }
        line.clear();
        input.read_until(b'\n', &mut line).map_err(|error| Error::new(ErrorKind::Io, error).in_file(INPUT))?;
        let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        if line.is_empty() || matches!(text.trim_ascii(), b":quit" | b":q") {
            break;
        }
        prompt.read_line(text, number);
    }
    prompt.enter_pending();
    if interactive && line.is_empty() {
        report::write("\n");
    }
    Ok(0)
}

impl Prompt {
    fn read_line(&mut self, line: &[u8], number: u32) {
        let command = line.trim_ascii_start().strip_prefix(b":");
        // A missing brace must not swallow all that follows.
        if command.is_some() || Progress::starts_definition(line) {
            self.enter_pending();
        }
        if let Some(command) = command {
            return self.obey(&String::from_utf8_lossy(command)).unwrap_or_else(|error| report::error(&error));
        }
        if self.pending.is_empty() {
            self.lines_before = number;
        }
        self.pending.extend_from_slice(line);
        if !self.progress.is_unfinished(&self.pending) {
            self.enter_pending();
        }
    }

    fn enter_pending(&mut self) {
        if !self.pending.trim_ascii().is_empty()
            && let Err(error) = self.session.enter(&self.pending)
        {
            match error.position() {
                Some((line, column)) => {
                    report::error(&format_args!("{INPUT}:{}:{column}: {}", self.lines_before + line, error.cause()));
                }
                None => report::error(&error),
            }
        }
        self.pending.clear();
        self.progress = Progress::default();
    }

    fn obey(&self, command: &str) -> Result<()> {
        let mut words = command.split_whitespace().take_while(|word| !word.starts_with(';'));
        match (words.next().unwrap_or_default(), words.next()) {
            ("call", Some(name)) => match self.call(name.strip_prefix('@').unwrap_or(name), words.collect())? {
                Value::Void => Ok(()),
                result => print(&format!("{result}\n")),
            },
            ("call", None) => Err(mistake("`:call` needs the name of a function")),
            ("help", _) => print(HELP),
            (other, _) => Err(mistake(format_args!("there is no command `:{other}`; `:help` lists them"))),
        }
    }

    fn call(&self, name: &str, words: Vec<&str>) -> Result<Value> {
        // SAFETY: the user asked to run this code.
        let symbol = unsafe { self.engine.lookup(name) }?;
        let defined = symbol.signature()?;
        let signature = defined.clone().or_else(|| self.session.declared_signature(name.as_bytes()));
        let signature =
            signature.ok_or_else(|| mistake(format_args!("`{name}` has no known type; declare it first")))?;
        if words.len() < signature.params.len() || words.len() > signature.params.len() && !signature.variadic {
            let given = format!("{} argument{}", words.len(), if words.len() == 1 { "" } else { "s" });
            return Err(mistake(format_args!("`{name}` has the type `{signature}`, but is given {given}")));
        }
        let argument = |(index, word): (usize, &&str)| {
            let ty = signature.params.get(index).copied().unwrap_or_else(|| literals::natural_type(word));
            literals::parse(word, ty).ok_or_else(|| match ty {
                ValueType::Other => mistake(format_args!("`{name}` takes a value that only compiled code can pass")),
                _ => mistake(format_args!("`{word}` is not a value of the type `{ty}`, which `{name}` takes")),
            })
        };
        let arguments = words.iter().enumerate().map(argument).collect::<Result<Vec<_>>>()?;
        // SAFETY: as above. What the code has printed is flushed, so that it comes before the result or the error.
        unsafe {
            let result =
                if defined.is_some() { symbol.call(&arguments) } else { symbol.call_as(&signature, &arguments) };
            libc::fflush(std::ptr::null_mut());
            result
        }
    }
}

fn mistake(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Invalid, cause)
}

fn print(lines: &str) -> Result<()> {
    std::io::stdout().write_all(lines.as_bytes()).map_err(|error| Error::new(ErrorKind::Io, error).in_file("stdout"))
}
