//! Reads the summary that `-flto` puts after a module's bodies, so that a function can be judged without decoding it.

use hotlink_ir::{GlobalId, Result, Summary};
use rustc_hash::FxHashMap;

use super::codes::summary;
use super::record::{Fields, Record};
use super::stream::Reader;

/// The first version whose records count their read-only and write-only references. LLVM 14 writes 9.
const OLDEST_VERSION: u64 = 7;

/// The summaries of a unit's functions. `globals` are its first values.
pub(super) fn read(mut reader: Reader<'_>, globals: &[GlobalId]) -> Result<FxHashMap<GlobalId, Summary>> {
    let (mut summaries, mut record) = (FxHashMap::default(), Record::default());
    let is_wanted = |code| code == summary::VERSION || fields_per_call(code).is_some();
    while let Some(code) = reader.next_record_if(&mut record, is_wanted)? {
        if let Some(step) = fields_per_call(code) {
            summaries.extend(function(record.fields(), step, globals)?);
        } else if code == summary::VERSION && record.fields().next()? < OLDEST_VERSION {
            break;
        }
    }
    Ok(summaries)
}

/// For the record of a function, how many fields describe each callee.
fn fields_per_call(code: u64) -> Option<usize> {
    match code {
        summary::FUNCTION => Some(1),
        summary::FUNCTION_WITH_HOTNESS | summary::FUNCTION_WITH_FREQUENCIES => Some(2),
        _ => None,
    }
}

fn function(mut fields: Fields<'_>, step: usize, globals: &[GlobalId]) -> Result<Option<(GlobalId, Summary)>> {
    let [value, _linkage, instructions, _attributes, count, _read_only, _write_only] = fields.array()?;
    // Higher numbers stand for the targets that a profile saw, which are not in the module.
    let global = |value: &u64| globals.get(*value as usize).copied();
    let references = fields.take(count)?.0.iter().filter_map(global).collect();
    let callees = fields.0.iter().step_by(step).filter_map(global).collect();
    let instructions = u32::try_from(instructions).unwrap_or(u32::MAX);
    Ok(global(&value).map(|id| (id, Summary { instructions, callees, references })))
}
