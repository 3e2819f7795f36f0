//! What an engine knows: about an address, about each function, and in numbers.

use std::ffi::{CString, c_char, c_void};

use crate::boundary::{Context, Out, Outcome, attempt, c_string, encode, free, give, quietly, required};
use crate::calls::Symbol;
use crate::engine::Engine;
use crate::options::{TIERS, Tier};

type StackMap = api::StackMap;
type Counter = u32;
type ExplanationVisitor = extern "C" fn(Context, &Explanation);

const COUNTERS: [fn(&api::Statistics) -> u64; 20] = [
    |now| now.modules_added,
    |now| now.functions_defined,
    |now| now.functions_decoded,
    api::Statistics::functions_compiled,
    |now| now.functions_compiled_fast,
    |now| now.functions_compiled_optimised,
    |now| now.retries,
    |now| now.variables_initialised,
    |now| now.symbols_imported,
    |now| now.code_bytes,
    |now| now.data_bytes,
    |now| now.functions_cached,
    |now| now.functions_cached_optimised,
    |now| now.cache_bytes_written,
    |now| now.cache_failures,
    |now| now.functions_guessed,
    |now| now.functions_guessed_right,
    |now| now.functions_supplied,
    |now| now.native_sections_placed,
    |now| now.twins_found,
];

#[repr(C)]
struct Location {
    name: *const c_char,
    name_length: usize,
    start: *const c_void,
    line: u32,
    trap_code: u8,
    stack_map: *const StackMap,
}

#[repr(C)]
struct Explanation {
    name: *const c_char,
    module: *const c_char,
    tier: Tier,
    cause: *const c_char,
    continuations: usize,
    inlined: *const *const c_char,
    inlined_count: usize,
}

pub(crate) struct Statistics {
    statistics: api::Statistics,
    pass_names: Vec<CString>,
}

impl From<api::Statistics> for Statistics {
    fn from(statistics: api::Statistics) -> Self {
        Self { pass_names: statistics.passes.iter().map(|pass| c_string(pass.name)).collect(), statistics }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_engine_locate(
    engine: &Engine,
    address: *const c_void,
    location: Out<'_, Location>,
) -> bool {
    // SAFETY: the header's contract.
    let Some(found) = (unsafe { engine.engine.locate(address.addr()) }) else { return false };
    let answer = Location {
        name: found.name().as_ptr().cast(),
        name_length: found.name().len(),
        start: std::ptr::with_exposed_provenance(found.start()),
        line: found.line().unwrap_or(0),
        trap_code: found.trap_code().map_or(0, |code| code.as_raw().get()),
        stack_map: found.stack_map().map_or(std::ptr::null(), std::ptr::from_ref),
    };
    give(location, answer);
    true
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_stack_map_frame_size(map: &StackMap) -> u32 {
    map.frame_size
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_stack_map_entry(map: &StackMap, index: usize, offset: Out<'_, u32>, size: Out<'_, u32>) -> bool {
    let Some(&(ty, place)) = map.entries.get(index) else { return false };
    give(offset, place);
    give(size, ty.bytes());
    true
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_engine_statistics(engine: &Engine) -> Option<Box<Statistics>> {
    quietly(|| Some(Box::new(engine.engine.statistics().into())))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_statistics_count(statistics: &Statistics, counter: Counter) -> u64 {
    COUNTERS.get(counter as usize).map_or(0, |count| count(&statistics.statistics))
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_statistics_pass(
    statistics: &Statistics,
    index: usize,
    runs: Out<'_, u64>,
    nanoseconds: Out<'_, u64>,
) -> *const c_char {
    let Some((pass, name)) = statistics.statistics.passes.iter().zip(&statistics.pass_names).nth(index) else {
        return std::ptr::null();
    };
    give(runs, pass.runs);
    give(nanoseconds, pass.time.as_nanos() as u64);
    name.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_statistics_free(statistics: Option<Box<Statistics>>) {
    free(statistics);
}

fn lend(explained: impl IntoIterator<Item = api::Explanation>, visitor: ExplanationVisitor, context: Context) {
    for function in explained {
        let texts = [c_string(function.name), c_string(function.module), c_string(function.cause.to_string())];
        let callees: Vec<_> = function.inlined.iter().map(c_string).collect();
        let pointers: Vec<_> = callees.iter().map(|callee| callee.as_ptr()).collect();
        let [name, module, cause] = texts.each_ref().map(|text| text.as_ptr());
        let (tier, continuations) = (encode(&TIERS, function.tier), function.continuations);
        let (inlined, inlined_count) = (pointers.as_ptr(), pointers.len());
        visitor(context, &Explanation { name, module, tier, cause, continuations, inlined, inlined_count });
    }
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_engine_explain(
    engine: Option<&Engine>,
    visitor: Option<ExplanationVisitor>,
    context: Context,
) -> Outcome {
    attempt(|| {
        lend(required(engine)?.engine.explain(), required(visitor)?, context);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_symbol_explain(
    symbol: Option<&Symbol>,
    visitor: Option<ExplanationVisitor>,
    context: Context,
) -> Outcome {
    attempt(|| {
        lend(required(symbol)?.symbol.explain(), required(visitor)?, context);
        Ok(())
    })
}
