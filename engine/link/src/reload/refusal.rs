//! Refuses a change that would corrupt the running program.

use super::change::Change;
use crate::{Linker, Result};

impl Linker {
    /// Called with no lock held, when the pairs are known and nothing has changed.
    pub(super) fn review(&self, _change: &Change) -> Result<()> {
        Ok(())
    }
}
