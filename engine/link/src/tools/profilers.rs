//! Tells profilers of each function as it is placed.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use hotlink_codegen::Description;
use hotlink_debuginfo::File;
use hotlink_runtime::Profiled;

use crate::placement::placed::PlacedFunction;
use crate::{Error, ErrorKind, Linker, demangle};

impl Linker {
    /// Writes to the files that the options ask for. Gives the first failure of all, to be reported with no lock held.
    pub(crate) fn tell_profilers(&self, function: &PlacedFunction, code_len: u32) -> Option<Error> {
        let (perf_map, jitdump) = (self.options.perf_map, self.options.jitdump.as_deref());
        let start = function.code.filter(|_| perf_map || jitdump.is_some())?.address();
        // SAFETY: the code is placed and readable, and lives as long as `function`.
        let code = unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(start), code_len as usize) };
        let name = demangle(function.shown_name());
        let profiled = Profiled { name: &name, code };
        let map = perf_map.then(|| profiled.add_to_perf_map().err()).flatten();
        let lines = || function.description().map(lines).unwrap_or_default();
        let dump = jitdump.and_then(|folder| profiled.add_to_jitdump(folder, &lines()).err());
        let (file, cause) = map.map(|cause| ("the perf map", cause)).or(dump.map(|cause| ("the jitdump", cause)))?;
        let is_first = !self.has_profiling_failed.swap(true, Relaxed);
        is_first.then(|| Error::new(ErrorKind::Io, format_args!("{file} cannot be written: {cause}")))
    }
}

/// The offset, file and line of each run of code, by its innermost frame.
fn lines(Description { function, code }: &Description) -> Vec<(u32, PathBuf, u32)> {
    let path = |file: &File| Path::new(&*file.directory).join(&*file.name);
    let runs = code.runs.iter().filter_map(|run| {
        let (_, file, location) = function.frames(run.location?).next()?;
        (location.line != 0).then(|| (run.offset, path(file), location.line))
    });
    let subprogram = function.subprogram();
    let mut lines: Vec<_> = std::iter::once((0, path(&subprogram.file), subprogram.line)).chain(runs).collect();
    lines.dedup_by(|next, first| (&next.1, next.2) == (&first.1, first.2));
    lines
}
