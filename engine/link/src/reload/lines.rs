//! Keeps backtraces true when an edit above a function moves its lines, and its code stays.

use rustc_hash::FxHashMap;

/// For each line that a function had when it was compiled, where that is now. Empty if none has moved.
#[derive(Clone, Debug, Default)]
pub(crate) struct MovedLines(FxHashMap<u32, u32>);

impl MovedLines {
    /// Notes that each of `before` is now the line at the same position of `after`.
    pub(super) fn follow(&mut self, before: &[u32], after: &[u32]) {
        let moves: FxHashMap<u32, u32> = before.iter().copied().zip(after.iter().copied()).collect();
        if self.0.is_empty() {
            self.0 = moves;
        } else {
            self.0.values_mut().for_each(|line| *line = moves.get(line).copied().unwrap_or(*line));
        }
    }

    pub(crate) fn now(&self, line: u32) -> u32 {
        self.0.get(&line).copied().unwrap_or(line)
    }
}
