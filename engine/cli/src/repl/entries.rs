//! Groups lines into entries: a command, or a definition on one line or several.

use hotlink::EntryProgress;

pub(super) enum Entry<'a> {
    /// What follows the colon.
    Command(&'a [u8]),
    /// With the number of the lines that came before it.
    Definition(&'a [u8], u32),
}

#[derive(Default)]
pub(super) struct Entries {
    /// The lines of a definition that is not finished.
    pending: Vec<u8>,
    progress: EntryProgress,
    lines_before: u32,
    lines: u32,
}

impl Entries {
    /// Takes a line with its end, and gives each entry that this completes.
    pub(super) fn push(&mut self, line: &[u8], mut take: impl FnMut(Entry<'_>)) {
        // Files that are piped in one after another may each start with one.
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let command = line.trim_ascii_start().strip_prefix(b":");
        // A missing brace must not swallow all that follows.
        if command.is_some() || EntryProgress::starts_definition(line) {
            self.finish(&mut take);
        }
        if self.pending.is_empty() {
            self.lines_before = self.lines;
        }
        self.lines = self.lines.saturating_add(1);
        if let Some(command) = command {
            return take(Entry::Command(command));
        }
        self.pending.extend_from_slice(line);
        if !self.progress.is_unfinished(&self.pending) {
            self.finish(take);
        }
    }

    /// Gives the last definition, finished or not.
    pub(super) fn finish(&mut self, take: impl FnOnce(Entry<'_>)) {
        if !self.pending.trim_ascii().is_empty() {
            take(Entry::Definition(&self.pending, self.lines_before));
        }
        self.pending.clear();
        self.progress = EntryProgress::default();
    }

    pub(super) fn is_unfinished(&self) -> bool {
        !self.pending.is_empty()
    }
}
