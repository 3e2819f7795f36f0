//! Follows an alias of an alias to its end within one module, as an assembler does. Each link is followed once.

use hotlink_ir::{GlobalId, GlobalKind, Linkage, Module};
use rustc_hash::FxHashMap;

use crate::{Error, ErrorKind, Result};

/// An item, and an offset from it.
pub(super) type Target = (u32, i64);

/// Where the aliases that other aliases name come to.
#[derive(Debug, Default)]
pub(super) struct Ends(FxHashMap<u32, Target>);

/// Whether an item is an alias whose target its own module decides.
pub(super) fn is_link(module: &Module, item: u32) -> bool {
    let global = &module.globals[GlobalId::from_u32(item)];
    global.kind == GlobalKind::Alias && global.linkage != Linkage::AvailableExternally
}

impl Ends {
    pub(super) fn get(&self, item: u32) -> Option<Target> {
        self.0.get(&item).copied()
    }

    /// Notes that each alias of `chain`, which is given with its offset from the next, leads to the item `end`.
    pub(super) fn record(&mut self, chain: &[Target], end: u32) {
        chain.iter().rev().fold(0i64, |rest, &(alias, step)| {
            let offset = rest.wrapping_add(step);
            self.0.insert(alias, (end, offset));
            offset
        });
    }
}

/// Takes `step` from the item `first` until it is at no link. Gives each link with its step's offset, and the end.
pub(super) fn walk(module: &Module, first: u32, step: impl Fn(u32) -> Result<Target>) -> Result<(Vec<Target>, u32)> {
    let (mut chain, mut item) = (Vec::new(), first);
    while is_link(module, item) {
        if chain.len() > module.globals.len() {
            return Err(Error::new(ErrorKind::Invalid, "the alias leads back to itself"));
        }
        let (next, offset) = step(item)?;
        chain.push((item, offset));
        item = next;
    }
    Ok((chain, item))
}
