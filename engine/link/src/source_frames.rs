//! The way from an address in compiled code to the source's functions, files and lines.
//!
//! Without debug information, code keeps only its lines. The rest is then found by decoding the function again, so
//! that nothing is paid before a crash.

use std::sync::Arc;

use hotlink_debuginfo::{File, FunctionInfo, LocationId};

use crate::{Linker, Location};

/// One frame of a backtrace, as the source sees it. Inlining gives an address several.
#[derive(Clone, Debug, PartialEq, Eq)]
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
    /// The frames at `location`, the innermost first; none if its module has no debug metadata. Where the line alone
    /// leaves doubt, as when a function is inlined twice, the doubtful frames are left out.
    pub fn source_frames(&self, location: &Location<'_>) -> Vec<SourceFrame> {
        if let Some(description) = location.function.description() {
            let found = description.code.location(location.offset());
            return found.map_or_else(|| opening(&description.function), |id| frames(&description.function, id));
        }
        let definition = location.function.definition;
        let source = self.lock().units.get(definition.unit).map(|unit| Arc::clone(&unit.source));
        let Some(function) = source.and_then(|source| source.describe_lines(definition.index, &self.pipeline)) else {
            return Vec::new();
        };
        location.line().and_then(|line| frames_at_line(&function, line)).unwrap_or_else(|| opening(&function))
    }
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

/// What all the locations at `line` agree on.
fn frames_at_line(function: &FunctionInfo, line: u32) -> Option<Vec<SourceFrame>> {
    let all = (1..).map_while(|bits| LocationId::from_bits(bits).and_then(|id| Some((id, function.location(id)?))));
    let mut candidates = all.filter(|(_, location)| location.line == line).map(|(id, _)| frames(function, id));
    let mut agreed = candidates.next()?;
    for other in candidates {
        let (mut outermost, other_outermost) = (agreed.pop()?, other.last()?);
        let is_same =
            |a: &SourceFrame, b: &SourceFrame| (&a.function, &a.file, a.line) == (&b.function, &b.file, b.line);
        agreed.truncate(agreed.iter().zip(&other).take_while(|(a, b)| is_same(a, b)).count());
        for (frame, other) in agreed.iter_mut().zip(&other).chain([(&mut outermost, other_outermost)]) {
            frame.file.take_if(|file| other.file.as_ref() != Some(file));
            frame.line = if frame.line == other.line { frame.line } else { 0 };
            frame.column = if (frame.line, frame.column) == (other.line, other.column) { frame.column } else { 0 };
        }
        agreed.push(outermost);
    }
    Some(agreed)
}
