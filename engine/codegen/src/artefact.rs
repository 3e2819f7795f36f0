//! What compiling a function gives: machine code and its tables, with no address in them.

use std::borrow::Cow;

use cranelift_codegen::ir::TrapCode;
use hotlink_ir::{Align, GlobalId};

/// A compiled function that can be placed anywhere.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Artefact {
    /// The function's code, which starts at offset 0; the routines that it calls; its exception tables; and an
    /// `.eh_frame` fragment of one CIE, one FDE and a terminator. References among these are resolved.
    pub bytes: Vec<u8>,
    /// The alignment that `bytes` needs.
    pub align: Align,
    /// How many of `bytes` are code, routines included.
    pub code_len: u32,
    /// The offset of the `.eh_frame` fragment, which runs to the end of `bytes`. It is empty if there is none.
    pub eh_frame: u32,
    /// What the function refers to, each once.
    pub symbols: Vec<Symbol>,
    /// The places in `bytes` that the linker fills in. Instructions that work as a pair are listed in order.
    pub relocations: Vec<Relocation>,
    /// What is known about places in the code.
    pub sites: Sites,
}

impl Artefact {
    /// Whether its offsets and indices are in range, as they need not be in one that was read from a store.
    /// `has_state` tells whether it will be given any [`Symbol::State`].
    pub fn is_consistent(&self, has_state: bool) -> bool {
        let is_state = |index: u32| self.symbols.get(index as usize).map(|symbol| *symbol == Symbol::State);
        let is_known = |relocation: &Relocation| match relocation.target {
            Reference::Address(index) => is_state(index).is_some_and(|is_state| has_state || !is_state),
            Reference::Slot(index) | Reference::ThreadLocal(index) => is_state(index) == Some(false),
            Reference::TlsGetAddr | Reference::Own => true,
        };
        let is_within = |relocation: &Relocation| (relocation.offset as usize) < self.bytes.len();
        [1, self.code_len as usize, self.eh_frame as usize, self.bytes.len()].is_sorted()
            && self.relocations.iter().all(|relocation| is_known(relocation) && is_within(relocation))
    }

    /// Drops the symbols that no relocation refers to, as when only dead code did. The rest are renumbered.
    pub fn drop_unused_symbols(&mut self) {
        let (declared, kept) = (std::mem::take(&mut self.symbols), &mut self.symbols);
        let mut numbers = vec![None; declared.len()];
        for relocation in &mut self.relocations {
            if let Reference::Slot(index) | Reference::Address(index) | Reference::ThreadLocal(index) =
                &mut relocation.target
            {
                *index = *numbers[*index as usize].get_or_insert_with(|| {
                    kept.push(declared[*index as usize].clone());
                    kept.len() as u32 - 1
                });
            }
        }
    }
}

/// Something that an [`Artefact`] refers to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// A global of the function's own module.
    Global(GlobalId),
    /// What an imported body refers to, by its number in a table that the linker keeps.
    Foreign(u32),
    /// A function of libc, libm, libgcc or Hotlink's support code.
    Library(Cow<'static, str>),
    /// The writable memory that belongs to this code.
    State,
    /// A user external name of a CLIF function.
    User {
        /// Its namespace.
        namespace: u32,
        /// Its index in that namespace.
        index: u32,
    },
    /// A name that CLIF text writes as `%name`.
    Named(Box<str>),
}

/// A place in an [`Artefact`] that depends on where something else is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Its offset in [`Artefact::bytes`].
    pub offset: u32,
    /// Its ELF `r_type`, as in `object::elf`.
    pub kind: u32,
    /// What it refers to.
    pub target: Reference,
    /// The ELF addend. It is never an offset into the symbol, only the bias that x86-64 needs.
    pub addend: i64,
}

/// What a [`Relocation`] refers to. A number is an index into [`Artefact::symbols`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reference {
    /// The word that calls of the symbol go through, which serves as the GOT entry.
    Slot(u32),
    /// The symbol's address: through the GOT in code, which may be relaxed, and as 64 absolute bits in tables.
    Address(u32),
    /// A thread-local variable, in the general-dynamic model of x86-64 or the descriptor model of aarch64.
    ThreadLocal(u32),
    /// `__tls_get_addr`, as the target of a 32-bit relative call.
    TlsGetAddr,
    /// The first byte of the artefact itself.
    Own,
}

/// Facts about places in a function's code, each table sorted by offset. An empty table allocates nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sites {
    /// Where each run of code from one source line starts.
    pub lines: Box<[Line]>,
    /// The instructions that can trap.
    pub traps: Box<[Trap]>,
    /// The calls that have references for a garbage collector live across them.
    pub stack_maps: Box<[StackMap]>,
}

/// The start of a run of code from one source line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    /// The offset in the code.
    pub offset: u32,
    /// The line, or the bits of a CLIF source location; 0 if unknown.
    pub line: u32,
}

/// An instruction that can trap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trap {
    /// The offset in the code.
    pub offset: u32,
    /// Why it would.
    pub code: TrapCode,
}

/// The references that are live across one call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StackMap {
    /// The offset in the code of the call's return address.
    pub offset: u32,
    /// The distance from the stack pointer at the call up to the frame pointer.
    pub frame_size: u32,
    /// The type of each reference, and its offset from the stack pointer at the call.
    pub entries: Box<[(cranelift_codegen::ir::Type, u32)]>,
}

impl Sites {
    /// The source line of the code at `offset`.
    pub fn line(&self, offset: u32) -> Option<u32> {
        let run = self.lines.partition_point(|run| run.offset <= offset).checked_sub(1)?;
        Some(self.lines[run].line).filter(|&line| line != 0)
    }

    /// Why the instruction at `offset` would trap.
    pub fn trap(&self, offset: u32) -> Option<TrapCode> {
        self.traps.binary_search_by_key(&offset, |trap| trap.offset).ok().map(|found| self.traps[found].code)
    }

    /// The stack map of the call that returns to `offset`.
    pub fn stack_map(&self, offset: u32) -> Option<&StackMap> {
        self.stack_maps.binary_search_by_key(&offset, |map| map.offset).ok().map(|found| &self.stack_maps[found])
    }

    /// Whether all tables are empty.
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.traps.is_empty() && self.stack_maps.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn state_is_only_an_address_and_only_of_code_that_has_some() {
        let referring_to = |target| Artefact {
            bytes: vec![0; 8],
            align: Align::ONE,
            code_len: 8,
            eh_frame: 8,
            symbols: vec![Symbol::State],
            relocations: vec![Relocation { offset: 0, kind: 0, target, addend: 0 }],
            sites: Sites::default(),
        };
        assert!(referring_to(Reference::Address(0)).is_consistent(true));
        assert!(!referring_to(Reference::Address(0)).is_consistent(false));
        for target in [Reference::Address(1), Reference::Slot(0), Reference::ThreadLocal(0)] {
            assert!(!referring_to(target).is_consistent(true));
        }
    }
}
