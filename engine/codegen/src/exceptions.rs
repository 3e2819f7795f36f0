//! The table that a personality routine reads to find a landing pad: GCC's language-specific data area.
//!
//! The personalities of C, C++ and Rust all read this one format. Each `try_call` carries the number of its landing
//! pad's first action as its exception tag, so Cranelift's list of call sites is all that the table still needs.

use cranelift_codegen::{FinalizedMachCallSite, FinalizedMachExceptionHandler};
use gimli::constants::{DW_EH_PE_absptr, DW_EH_PE_omit, DW_EH_PE_uleb128};
use gimli::leb128::write::Leb128;
use rustc_hash::FxHashMap;

use crate::blob::Blob;

/// The index of a type's symbol; `None` catches everything.
pub(crate) type TypeInfo = Option<u32>;

/// The selector of a clause that runs for every exception without stopping it.
pub(crate) const CLEANUP: i32 = 0;

/// What a function's landing pads ask for.
#[derive(Default)]
pub(crate) struct ExceptionTable {
    /// The index of the personality routine's symbol, once the function has a landing pad.
    pub(crate) personality: Option<u32>,
    types: Vec<TypeInfo>,
    selectors: FxHashMap<TypeInfo, i32>,
    filters: Blob,
    actions: Blob,
}

impl ExceptionTable {
    /// The selector that a landing pad receives when it catches this type.
    pub(crate) fn catch(&mut self, info: TypeInfo) -> i32 {
        *self.selectors.entry(info).or_insert_with(|| {
            self.types.push(info);
            self.types.len() as i32
        })
    }

    /// The selector of a clause that stops all exceptions but those of these types.
    pub(crate) fn filter(&mut self, allowed: &[TypeInfo]) -> i32 {
        let selector = -1 - self.filters.here() as i32;
        for &info in allowed {
            let index = self.catch(info);
            self.filters.put_unsigned(index as u32);
        }
        self.filters.put_unsigned(0);
        selector
    }

    /// The number of an action that tries these selectors in order.
    pub(crate) fn action(&mut self, selectors: &[i32]) -> u32 {
        if matches!(selectors, [] | [CLEANUP]) {
            return 0;
        }
        let action = self.actions.here() + 1;
        for (position, &selector) in selectors.iter().enumerate() {
            self.actions.put_signed(selector);
            self.actions.put_signed((position + 1 < selectors.len()).into());
        }
        action
    }

    /// Writes the table for `code_len` bytes of code, in which Cranelift's starts at `start`.
    pub(crate) fn write<'a>(
        &self,
        blob: &mut Blob,
        pointer_kind: u32,
        calls: impl Iterator<Item = FinalizedMachCallSite<'a>>,
        (start, code_len): (u32, u32),
    ) {
        let sites = call_site_table(calls, start, code_len);
        let sites_len = Leb128::unsigned(sites.len() as u64);
        blob.put(&[DW_EH_PE_omit.0, DW_EH_PE_absptr.0]);
        let to_types_end = 1 + sites_len.bytes().len() + sites.len() + self.actions.bytes.len() + 8 * self.types.len();
        blob.put_unsigned(to_types_end as u32);
        blob.put(&[DW_EH_PE_uleb128.0]);
        blob.put(sites_len.bytes());
        blob.put(&sites);
        blob.put(&self.actions.bytes);
        self.types.iter().rev().for_each(|&info| blob.put_pointer(pointer_kind, info));
        blob.put(&self.filters.bytes);
    }
}

/// A personality ends the process for an address that no row covers, so rows without a landing pad fill the gaps.
fn call_site_table<'a>(calls: impl Iterator<Item = FinalizedMachCallSite<'a>>, start: u32, code_len: u32) -> Vec<u8> {
    let (mut table, mut covered) = (Blob::default(), 0);
    let mut cover = |end: u32, pad: u32, action: u32| {
        if end > covered {
            [covered, end - covered, pad, action].into_iter().for_each(|field| table.put_unsigned(field));
            covered = end;
        }
    };
    for call in calls {
        if let [FinalizedMachExceptionHandler::Tag(action, pad)] = *call.exception_handlers {
            cover(start + call.ret_addr - 1, 0, 0);
            cover(start + call.ret_addr, start + pad, action.as_u32());
        }
    }
    cover(code_len, 0, 0);
    table.bytes
}
