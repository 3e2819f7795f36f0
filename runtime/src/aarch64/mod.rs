//! Everything that is particular to aarch64. The x86-64 module has the same items.

mod coherence;
mod detours;
mod features;
mod relocations;
mod stubs;
mod switches;

pub(crate) use coherence::synchronise_code;
pub(crate) use detours::{adapt, adapter, has_addend_in_cell, purpose};
pub(crate) use features::{auxiliary_value, feature_symbol};
pub(crate) use relocations::*;
pub(crate) use stubs::*;
pub(crate) use switches::{
    DEFAULT_FLOAT_STATE, call_on_stack, call_with_landing, land, swap_float_state, thread_pointer, thread_table,
    tls_resolver,
};

pub(crate) const ELF_MACHINE: u16 = object::elf::EM_AARCH64;
/// What debuggers write for a breakpoint: `brk #0`.
pub(crate) const BREAKPOINT: &[u8] = &0xd420_0000_u32.to_le_bytes();
pub(crate) const DWARF_STACK_POINTER: u8 = 31;
pub(crate) const DWARF_RETURN_ADDRESS: u8 = 30;
