//! The map from addresses to functions, which serves both libgcc's unwinder and [`Runtime::locate`].
//!
//! Registering each function with libgcc makes every throw slower, and registering a growing table again cannot be
//! done safely while other threads unwind. So each chunk of code gets one table of blank FDEs, registered once and
//! never moved. libgcc keeps pointers to the FDEs in address order and reads them afresh at each search, so placing or
//! freeing a function is a few stores into one of them, with no lock and no call into libgcc.
//!
//! [`Runtime::locate`]: crate::Runtime::locate

mod fragment;
mod shared;
mod table;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub(crate) use fragment::{Unwind, fold_fragment};
pub(crate) use shared::SharedRules;
pub(crate) use table::FunctionTable;

use crate::Result;

/// A placed function, as [`Runtime::locate`](crate::Runtime::locate) finds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Located {
    /// Its first byte.
    pub start: usize,
    /// The length of its bytes, with the tables that are its own.
    pub len: usize,
    /// The token that it was placed with.
    pub token: u64,
}

/// The tables of all code chunks: a list that only grows, and so can be read without a lock.
#[derive(Default)]
pub(crate) struct FunctionMap {
    first: OnceLock<(Arc<FunctionTable>, Box<FunctionMap>)>,
}

impl FunctionMap {
    /// Makes a table in `pages` for the functions in `code`. Calls must not overlap.
    ///
    /// # Safety
    ///
    /// As for [`FunctionTable::register`].
    pub(crate) unsafe fn add_table(&self, code: Range<usize>, pages: Range<usize>) -> Result<Arc<FunctionTable>> {
        // SAFETY: passed on to the caller.
        let table = Arc::new(unsafe { FunctionTable::register(code, pages) }?);
        let mut last = self;
        while let Some((_, rest)) = last.first.get() {
            last = rest;
        }
        Ok(last.first.get_or_init(|| (table, Box::default())).0.clone())
    }

    pub(crate) fn table_of(&self, address: usize) -> Option<&FunctionTable> {
        let links = std::iter::successors(self.first.get(), |(_, rest)| rest.first.get());
        links.map(|(table, _)| &**table).find(|table| table.covers(address))
    }
}
