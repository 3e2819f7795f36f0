//! The way from an address in compiled code to the source's functions, files and lines.
//!
//! Without debug information, code keeps only its lines. The rest is then found by decoding the function again, so
//! that nothing is paid before a crash. If it has that line in several places, it is also compiled again, which in the
//! first tiers gives the same code.

use std::path::Path;
use std::sync::Arc;

use hotlink_codegen::{Compiled, Description, Sites};
use hotlink_debuginfo::{File, FunctionInfo, LocationId};
use hotlink_ir::Function;
use hotlink_read::{Bytes, without_local_metadata};

use crate::reload::MovedLines;
use crate::tables::Definition;
use crate::{Job, Linker, Location, Options, Tier};

/// One frame of a backtrace, as the source sees it. Inlining gives an address several.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFrame {
    /// The function's name, without those of its scopes.
    pub function: Box<str>,
    /// Its mangled name; empty if it has none.
    pub linkage_name: Box<str>,
    /// The file, if it is known.
    pub file: Option<Arc<File>>,
    /// The line; 0 if it is not known.
    pub line: u32,
    /// The column; 0 if it is not known.
    pub column: u32,
}

impl Linker {
    /// What to keep of the file at `path`. If only [`Self::source_frames`] can want its debug metadata, much of that
    /// is left for it to read again.
    pub fn keep(&self, bytes: Vec<u8>, path: &Path) -> Bytes {
        let Options { debug_info, reloadable, .. } = self.options;
        if debug_info || reloadable || self.pipeline.cache.is_some() {
            return bytes.into();
        }
        self.pipeline.step("shed metadata", || without_local_metadata(bytes, path))
    }

    /// The frames at `location`, the innermost first; none if its module has no debug metadata. In optimised code
    /// without a description, frames that the line alone leaves in doubt are left out.
    pub fn source_frames(&self, location: &Location<'_>) -> Vec<SourceFrame> {
        match location.function.description() {
            Some(description) => {
                let (mut frames, moved) = (frames_in(description, location.offset()), self.moved_lines(location));
                // The lines of what the engine has inlined are another function's.
                let own = if location.function.tier == Tier::Optimised { 1 } else { frames.len() };
                frames.iter_mut().rev().take(own).for_each(|frame| frame.line = moved.now(frame.line));
                frames
            }
            None => self.on_engine_stack(|| Ok(self.recover_frames(location))).ok().flatten().unwrap_or_default(),
        }
    }

    fn moved_lines(&self, location: &Location<'_>) -> MovedLines {
        let _tables = self.lock();
        location.function.tiering.as_ref().and_then(|it| it.moved_lines.as_deref().cloned()).unwrap_or_default()
    }

    fn recover_frames(&self, location: &Location<'_>) -> Option<Vec<SourceFrame>> {
        let (moved, tables) = (self.moved_lines(location), self.lock());
        let Definition { unit, index, .. } = location.function.definition;
        let source = Arc::clone(&tables.units.get(unit)?.source);
        drop(tables);
        let mut decoded = source.with_locations(index, &self.pipeline)?;
        // Nothing is to be added to the code for a debugger's sake.
        decoded.body.debug.as_mut()?.is_optimised = true;
        let function = function_info(&decoded)?;
        let mut candidates = location.line().map(|line| frames_at_line(&function, moved.now(line))).unwrap_or_default();
        candidates.dedup();
        if candidates.len() > 1 && location.function.tier != Tier::Optimised {
            let mut job = Job::new(self, location.function.tier);
            job.decoded = Some(decoded);
            if let Ok(Compiled { artefact, debug: Some(description), .. }) = source.compile(index, &mut job)
                && location
                    .function
                    .sites
                    .as_ref()
                    .is_some_and(|placed| have_same_lines(placed, &moved, &artefact.sites))
            {
                return Some(frames_in(&description, location.offset()));
            }
        }
        Some(candidates.into_iter().reduce(agreed).unwrap_or_else(|| opening(&function)))
    }
}

/// What the source says of a function that was decoded with its annotations.
pub(crate) fn function_info(function: &Function) -> Option<Arc<FunctionInfo>> {
    Arc::clone(&function.body.debug.as_ref()?.frames.first()?.description).downcast().ok()
}

/// Only code with a description marks what belongs to no line.
fn have_same_lines(placed: &Sites, moved: &MovedLines, described: &Sites) -> bool {
    let mut lines: Vec<_> = described.lines.iter().copied().filter(|run| run.line != 0).collect();
    lines.dedup_by_key(|run| run.line);
    placed.lines.iter().map(|run| (run.offset, moved.now(run.line))).eq(lines.iter().map(|run| (run.offset, run.line)))
}

fn frames_in(Description { function, code }: &Description, offset: u32) -> Vec<SourceFrame> {
    code.location(offset).map_or_else(|| opening(function), |location| frames(function, location))
}

fn frames(function: &FunctionInfo, location: LocationId) -> Vec<SourceFrame> {
    let frames = function.frames(location).map(|(subprogram, file, location)| SourceFrame {
        function: subprogram.name.clone(),
        linkage_name: subprogram.linkage_name.clone(),
        file: Some(Arc::new(file.clone())),
        line: location.line,
        column: location.column,
    });
    frames.collect()
}

/// The frame of code that comes before any location.
fn opening(function: &FunctionInfo) -> Vec<SourceFrame> {
    let subprogram = function.subprogram();
    let (function, linkage_name) = (subprogram.name.clone(), subprogram.linkage_name.clone());
    vec![SourceFrame { function, linkage_name, file: Some(subprogram.file.clone()), line: subprogram.line, column: 0 }]
}

/// The frames of each location at `line`, without columns.
fn frames_at_line(function: &FunctionInfo, line: u32) -> Vec<Vec<SourceFrame>> {
    let all = (1..).map_while(|bits| LocationId::from_bits(bits).and_then(|id| Some((id, function.location(id)?))));
    let vague = |id| frames(function, id).into_iter().map(|frame| SourceFrame { column: 0, ..frame }).collect();
    all.filter(|(_, location)| location.line == line).map(|(id, _)| vague(id)).collect()
}

/// The inner frames that two candidates share, and what they agree on of the function's own.
fn agreed(mut frames: Vec<SourceFrame>, other: Vec<SourceFrame>) -> Vec<SourceFrame> {
    let Some((mut own, (other_own, other))) = frames.pop().zip(other.split_last()) else { return Vec::new() };
    frames.truncate(frames.iter().zip(other).take_while(|(a, b)| a == b).count());
    if own != *other_own {
        own.file.take_if(|file| other_own.file.as_ref() != Some(file));
        own.line = 0;
    }
    frames.push(own);
    frames
}
