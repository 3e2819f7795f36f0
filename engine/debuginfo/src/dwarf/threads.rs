//! Writes the place of a thread-local that is in a table of the engine's, and not in a module's block.

use gimli::Register;
use gimli::constants::*;
use gimli::write::Expression;

/// x86-64's `fs.base`.
pub(super) const THREAD_POINTER: Register = gimli::X86_64::FS_BASE;

/// How to find a thread's instance of a variable: a cell points to a table, which starts with the number of its
/// entries, and whose entry has the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadTable {
    /// Where the thread's cell is.
    pub cell: Cell,
    /// The number of the entry.
    pub index: u64,
    /// Where in the table the entry is.
    pub entry_offset: u64,
    /// The address of what to show if the cell or the entry is null, or the table is too short.
    pub initial: u64,
    /// The address of a word that is zero.
    pub zero: u64,
}

/// A place that each thread has its own of. No way to say this suits both debuggers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    /// At a distance from the first module's thread-local block. gdb takes that for the block of an object that the
    /// dynamic loader does not know.
    FromFirstBlock(i64),
    /// At a distance from x86-64's thread pointer, which only lldb has a DWARF number for.
    FromThread(i64),
}

pub(super) fn write_thread_table(expression: &mut Expression, table: &ThreadTable) {
    match table.cell {
        Cell::FromFirstBlock(distance) => {
            expression.op_constu(0);
            expression.op(DW_OP_form_tls_address);
            expression.op_consts(distance);
            expression.op(DW_OP_plus);
        }
        Cell::FromThread(distance) => expression.op_breg(THREAD_POINTER, distance),
    }
    expression.op_deref();
    replace_null(expression, table.zero);
    [DW_OP_dup, DW_OP_deref].into_iter().for_each(|operation| expression.op(operation));
    expression.op_constu(table.index);
    [DW_OP_gt, DW_OP_swap].into_iter().for_each(|operation| expression.op(operation));
    // The entry's address, times whether the table has it.
    expression.op_plus_uconst(table.entry_offset);
    expression.op(DW_OP_mul);
    replace_null(expression, table.zero);
    expression.op_deref();
    replace_null(expression, table.initial);
}

/// This takes no branch, since gdb 13 aborts where two paths of an expression meet.
fn replace_null(expression: &mut Expression, replacement: u64) {
    [DW_OP_dup, DW_OP_lit0, DW_OP_eq].into_iter().for_each(|operation| expression.op(operation));
    expression.op_constu(replacement);
    [DW_OP_mul, DW_OP_plus].into_iter().for_each(|operation| expression.op(operation));
}
