//! Writes the rows of the line table.

use std::ops::Range;
use std::sync::LazyLock;

use super::STUB_PREFIX;
use super::entries::Entries;
use super::functions::Function;
use crate::{File, Language, Location, ScopeId, Unit};

/// Some code from one location.
pub(super) struct Stretch {
    pub(super) code: Range<u32>,
    pub(super) location: Location,
}

/// Divides all of a function's code, whatever its map holds. The first stretch is the prologue, and may be empty.
pub(super) fn stretches(Function { info, map, code_len, .. }: Function<'_>) -> Vec<Stretch> {
    let opening = Location { scope: ScopeId::ROOT, line: info.subprogram().body_line, column: 0 };
    let (mut stretches, mut open) = (Vec::new(), Stretch { code: 0..code_len, location: opening });
    for run in map.runs.iter().filter(|run| run.offset < code_len) {
        let Some(location) = run.location.and_then(|id| info.location(id)) else { continue };
        let start = run.offset.max(map.prologue_end.min(code_len - 1)).max(open.code.start);
        if stretches.is_empty() || (start > open.code.start && location != open.location) {
            stretches.push(Stretch { code: open.code.start..start, location: open.location });
            open.code.start = start;
        }
        open.location = location;
    }
    stretches.push(open);
    stretches
}

/// The unit that stubs are in.
static STUBS: LazyLock<Unit> = LazyLock::new(|| Unit::new(File::new("", "<stubs>"), Language::C, "Hotlink"));

impl<'a> Entries<'a> {
    /// lldb steps out of code that has no line table, and of a function that is all line 0. It steps through line 0
    /// otherwise, so a stub gets that for all but its last byte.
    pub(super) fn add_stubs(&mut self) {
        let functions = self.batch.functions;
        if functions.iter().all(|function| function.debug.is_none()) {
            return;
        }
        for stub in functions.iter().filter(|it| it.code_len > 1 && it.symbol.starts_with(STUB_PREFIX)) {
            let unit = self.unit(&STUBS);
            unit.code.push((stub.address, stub.code_len));
            let unit = unit.root.unit;
            let file = self.file(unit, STUBS.file.at(0));
            let lines = &mut self.dwarf.units.get_mut(unit).line_program;
            lines.begin_sequence(Some(stub.address.plus(0)));
            (lines.row().file, lines.row().line) = (file, 0);
            lines.generate_row();
            lines.end_sequence((stub.code_len - 1).into());
        }
    }

    pub(super) fn add_lines(&mut self, function: Function<'a>, stretches: &[Stretch]) {
        let unit = function.entry.unit;
        self.dwarf.units.get_mut(unit).line_program.begin_sequence(Some(function.address.plus(0)));
        let body = stretches.iter().skip(1).find(|stretch| stretch.location.line != 0).map(|body| body.code.start);
        let mut last_line = None;
        for Stretch { code, location } in stretches.iter().filter(|stretch| !stretch.code.is_empty()) {
            let file = self.file(unit, function.info.scopes[location.scope.index()].file.at(location.line));
            let lines = &mut self.dwarf.units.get_mut(unit).line_program;
            let row = lines.row();
            (row.address_offset, row.file) = (code.start.into(), file);
            (row.line, row.column) = (location.line.into(), location.column.into());
            row.prologue_end = body == Some(code.start);
            // Debuggers stop at statements, and should do so once a line.
            let line = Some((file, location.line));
            row.is_statement =
                location.line != 0 && (std::mem::replace(&mut last_line, line) != line || row.prologue_end);
            lines.generate_row();
        }
        self.dwarf.units.get_mut(unit).line_program.end_sequence(function.code_len.into());
    }
}
