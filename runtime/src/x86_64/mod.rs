//! Everything that is particular to x86-64. The aarch64 module has the same items.

mod decode;
mod detours;
mod features;
mod relocations;
mod stubs;
mod switches;
mod thread_locals;

use std::ops::Range;

pub(crate) use decode::Walk;
pub(crate) use detours::{adapt, adapter, has_addend_in_cell, purpose};
pub(crate) use features::feature_symbol;
pub(crate) use libc::getauxval as auxiliary_value;
pub(crate) use relocations::*;
pub(crate) use stubs::*;
pub(crate) use switches::{DEFAULT_FLOAT_STATE, call_on_stack, call_with_landing, land, swap_float_state};
pub(crate) use thread_locals::{thread_pointer, thread_table, tls_resolver};

use crate::Result;

pub(crate) const ELF_MACHINE: u16 = object::elf::EM_X86_64;
/// What debuggers write for a breakpoint: `int3`.
pub(crate) const BREAKPOINT: &[u8] = &[0xcc];
pub(crate) const DWARF_STACK_POINTER: u8 = 7;
pub(crate) const DWARF_RETURN_ADDRESS: u8 = 16;

/// Makes new code safe to run on every core. Here the hardware keeps instruction caches coherent.
pub(crate) fn synchronise_code(_: Range<usize>) -> Result<()> {
    Ok(())
}
