//! The prompt on a terminal: line editing, history and completion.

use std::io::IsTerminal;
use std::path::PathBuf;

use hotlink::{Error, ErrorKind, Result};
use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Behavior, CompletionType, Config, Context, Editor, Helper};

use super::Prompt;
use super::completion::{self, Completion};
use super::entries::Entries;
use crate::arguments::History;
use crate::report::{self, print};
use crate::user_folders;

const PROMPT: &str = "hotlink> ";
const HISTORY_SIZE: usize = 1000;

type LineEditor = Editor<Assistant, FileHistory>;

pub(super) fn converse(prompt: Prompt, history: &History) -> Result<()> {
    let mut editor = LineEditor::with_config(settings().map_err(failure)?).map_err(failure)?;
    editor.set_helper(Some(Assistant { prompt, files: FilenameCompleter::new() }));
    let mut history = history.path().filter(|path| !path.exists() || keeps_history(editor.load_history(path), path));
    loop {
        let text = match editor.readline(PROMPT) {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                report::error(&"the terminal sent something that is not UTF-8");
                continue;
            }
            Err(error) => return Err(failure(error)),
        };
        // It is saved first, because the code that it runs may end the process.
        if editor.add_history_entry(text.trim_end()).map_err(failure)? {
            history.take_if(|path| !keeps_history(save_history(&mut editor, path), path));
        }
        let Some(Assistant { prompt, .. }) = editor.helper_mut() else { return Ok(()) };
        let mut entries = Entries::default();
        text.split_inclusive('\n').for_each(|line| entries.push(line.as_bytes(), |entry| prompt.take(entry)));
        entries.finish(|entry| prompt.take(entry));
        if prompt.has_ended {
            return Ok(());
        }
        if std::mem::take(&mut prompt.has_run_code) {
            leave_partial_line(&mut editor)?;
        }
    }
}

fn settings() -> rustyline::Result<Config> {
    // The prompt goes to the terminal also when the results go to a file.
    let behavior = if std::io::stdout().is_terminal() { Behavior::Stdio } else { Behavior::PreferTerm };
    let builder = Config::builder().max_history_size(HISTORY_SIZE)?;
    Ok(builder.behavior(behavior).completion_type(CompletionType::List).build())
}

fn failure(error: ReadlineError) -> Error {
    Error::new(ErrorKind::Io, error).in_file("the terminal")
}

/// The prompt would erase what the code has printed after its last line end. A row of spaces wraps only in that case.
fn leave_partial_line(editor: &mut LineEditor) -> Result<()> {
    match editor.dimensions().filter(|_| std::io::stdout().is_terminal()) {
        Some((columns, _)) => print(&format!("{}\r", " ".repeat(columns.into()))),
        None => Ok(()),
    }
}

impl History {
    fn path(&self) -> Option<PathBuf> {
        let default = || Some(user_folders::state()?.join("history"));
        // Saving changes a file's permissions, which a device must keep.
        self.history.clone().or_else(default).filter(|path| !self.no_history && (path.is_file() || !path.exists()))
    }
}

fn save_history(editor: &mut LineEditor, path: &std::path::Path) -> rustyline::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    editor.append_history(path)
}

/// A history file that fails is given up, with one message.
fn keeps_history(outcome: rustyline::Result<()>, path: &std::path::Path) -> bool {
    outcome
        .inspect_err(|error| report::error(&format_args!("{}: {error}; history is not kept", path.display())))
        .is_ok()
}

/// What the editor consults while a line is typed.
struct Assistant {
    prompt: Prompt,
    files: FilenameCompleter,
}

impl Helper for Assistant {}

impl Highlighter for Assistant {}

impl Hinter for Assistant {
    type Hint = String;
}

/// A definition is edited as a whole, and is one item of the history.
impl Validator for Assistant {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        let mut entries = Entries::default();
        context.input().split_inclusive('\n').for_each(|line| entries.push(line.as_bytes(), |_| {}));
        Ok(if entries.is_unfinished() { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

impl Completer for Assistant {
    type Candidate = Pair;

    fn complete(&self, text: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<Pair>)> {
        match completion::complete(&self.prompt, &text[..cursor]) {
            Completion::File => self.files.complete_path(text, cursor),
            Completion::Words { typed, candidates } => {
                let end = if candidates.len() == 1 && text[..cursor].trim_start().starts_with(':') { " " } else { "" };
                let pair = |word: String| Pair { replacement: format!("{word}{end}"), display: word };
                Ok((cursor - typed, candidates.into_iter().map(pair).collect()))
            }
        }
    }
}
