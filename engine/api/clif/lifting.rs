//! Hands the linker a CLIF function in the engine's own IR, which is what tiers and inlining work on.

use std::borrow::Cow;

use cranelift_codegen::ir::{self as clif, ExternalName};
use hotlink_codegen::{self as codegen, Target};
use hotlink_ir::{self as ir, GlobalId};
use hotlink_link::{ItemKind, Pipeline, Source};

/// The functions that return twice, without leading underscores. Their callers count on stack slots staying in memory.
const RETURN_TWICE: [&str; 5] = ["setjmp", "sigsetjmp", "savectx", "vfork", "getcontext"];

/// Whether a front end's flags and processor features allow its code to mix with the engine's.
pub(super) fn suits(target: &Target, pipeline: &Pipeline) -> bool {
    target.has_settings_of(&pipeline.target)
}

/// Does [`Source::lift`] for a `function` of `source`. `settle` readies each symbol for [`Source::index_of`].
pub(super) fn lift(
    source: &dyn Source,
    function: &clif::Function,
    instructions: usize,
    pipeline: &Pipeline,
    settle: impl Fn(&mut codegen::Symbol) -> Option<()>,
) -> Option<ir::Function> {
    if function.dfg.num_insts() > instructions {
        return None;
    }
    let names = |name: &ExternalName| {
        let mut symbol = codegen::Symbol::of_clif(function, name).ok()?;
        settle(&mut symbol)?;
        match (source.index_of(&symbol), symbol, name) {
            (Some(item), ..) => symbol_of(source, item),
            (None, codegen::Symbol::Library(Cow::Borrowed(name)), ExternalName::LibCall(_)) => {
                Some(ir::Symbol::Library(name))
            }
            _ => None,
        }
    };
    let lifted = pipeline.step("lift", || codegen::lift(function, &pipeline.types, &names))?;
    pipeline.step("verify", || ir::verify(&lifted, &pipeline.types)).is_ok().then_some(lifted)
}

fn symbol_of(source: &dyn Source, item: u32) -> Option<ir::Symbol> {
    let (id, name) = (GlobalId::from_u32(item), source.name(item));
    match source.item(item).kind {
        _ if RETURN_TWICE.contains(&str::from_utf8(&name).ok()?.trim_start_matches('_')) => None,
        ItemKind::ThreadLocal => Some(ir::Symbol::ThreadLocal(id)),
        _ => Some(ir::Symbol::Global(id)),
    }
}
