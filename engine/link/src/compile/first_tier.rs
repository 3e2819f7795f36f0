//! The two kinds of function that skip the counting tier.

use hotlink_ir::{Function, FunctionFlags, GlobalId, Intrinsic, Module, Op, Symbol, Value};

use crate::Pipeline;

/// Whether counters would be larger than the function, and the top tier would find nothing to inline, promote or fold.
pub(crate) fn is_tiny(function: &Function) -> bool {
    const MOST_INSTRUCTIONS: usize = 16;
    let mut ops = instructions(function).map(|value| function.body.op(value));
    let is_simple = |op: Op| op.call().is_none() && !matches!(op, Op::Alloca { .. });
    let mut is_tiny = ops.by_ref().take(MOST_INSTRUCTIONS).all(is_simple) && ops.next().is_none();
    if is_tiny {
        function.for_each_symbol(|_, _| is_tiny = false);
    }
    is_tiny
}

/// Whether a module can hold a `__builtin_constant_p` that no optimiser has answered yet.
pub(crate) fn declares_is_constant(module: &Module) -> bool {
    let mut declared = module.globals.iter().filter(|(_, global)| !global.defined);
    declared.any(|(id, _)| module.name(id).starts_with(b"llvm.is.constant"))
}

/// Whether a function asks `__builtin_constant_p`, itself or by passing a constant to an `inline` function that does.
/// Only optimised code gives the answer that the native build would.
pub(crate) fn asks_what_is_constant(function: &Function, module: &Module, pipeline: &Pipeline) -> bool {
    let body = &function.body;
    let is_inline = |id: GlobalId| {
        let declaration = module.declaration(&pipeline.types, id);
        module.globals[id].defined && declaration.is_ok_and(|(_, it)| it.flags.contains(FunctionFlags::INLINE_HINT))
    };
    let calls = instructions(function).filter_map(|value| body.op(value).call());
    let with_constants = calls.filter(|call| body[call.args].iter().any(|&arg| matches!(body[arg].op, Op::Const(_))));
    let mut callees: Vec<GlobalId> = with_constants
        .filter_map(|call| match body.symbol_at(call.callee)? {
            Symbol::Global(id) => Some(id),
            _ => None,
        })
        .collect();
    callees.sort_unstable();
    callees.dedup();
    asks(function) || callees.into_iter().any(|id| is_inline(id) && pipeline.read(module, id).is_ok_and(|it| asks(&it)))
}

fn asks(function: &Function) -> bool {
    instructions(function)
        .any(|value| matches!(function.body[value].op, Op::Intrinsic { id: Intrinsic::IsConstant, .. }))
}

pub(crate) fn instructions(function: &Function) -> impl Iterator<Item = Value> {
    function.body.blocks().flat_map(|block| &function.body[block]).copied()
}
