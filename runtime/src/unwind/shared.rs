//! One copy of the unwind rules that many functions have in common.
//!
//! Most functions differ only in the registers that they save, and the rules of a small one are as long as its code.

use std::collections::BTreeMap;

use super::Unwind;
use super::fragment::fold_detached;
use crate::memory::{Kind, Memory};
use crate::{Function, Result};

/// Longer fragments seldom recur.
const MAX_LEN: usize = 96;
/// The copies are never freed, so there must not be many.
const MAX_COPIES: usize = 256;

/// The address of each folded fragment's copy.
#[derive(Default)]
pub(crate) struct SharedRules(BTreeMap<Box<[u8]>, usize>);

impl SharedRules {
    /// The copy that can stand in for the fragment at the end of `function`, which is made if there is room.
    pub(crate) fn find(&mut self, function: &Function, memory: &mut Memory) -> Result<Option<Unwind>> {
        let mut buffer = [0; MAX_LEN];
        let Some(rules) = detach(function, &mut buffer) else { return Ok(None) };
        let cie = match self.0.get(rules) {
            Some(&copy) => copy,
            None if self.0.len() == MAX_COPIES => return Ok(None),
            None => {
                let copy = memory.allocate(Kind::Writable, rules.len(), 8)?.start;
                // SAFETY: the block is new, writable and that long.
                unsafe { std::ptr::copy_nonoverlapping(rules.as_ptr(), copy as *mut u8, rules.len()) };
                *self.0.entry(rules.into()).or_insert(copy)
            }
        };
        Ok(Some(Unwind { cie, lsda: None }))
    }
}

/// The folded fragment of a function, if it is short, ends the function's bytes, and means the same anywhere.
fn detach<'a>(function: &Function, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let is_beyond_relocations = |&offset: &usize| function.relocations.iter().all(|it| (it.offset as usize) < offset);
    let offset = function.eh_frame.filter(is_beyond_relocations)?;
    let fragment = function.bytes.get(offset..)?;
    let rules = buffer.get_mut(..fragment.len())?;
    rules.copy_from_slice(fragment);
    let folded = fold_detached(rules, offset).map(|()| &*rules)?;
    // The CIE's length field, the CIE and the terminator must be all.
    (u32::from_le_bytes(*folded.first_chunk()?) as usize + 8 == folded.len()).then_some(folded)
}
