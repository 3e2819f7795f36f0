//! Turns `goto *table[index]`, where the table is constant, into a `switch` on the index.
//!
//! That saves a load on each dispatch. And indices are dense where labels are not, so the jump table is much smaller.

use cranelift_entity::SecondaryMap;
use hotlink_ir::{Block, Body, CastOp, Constant, GlobalId, GlobalKind, Linkage, Op, Symbol, Type, Value};

use crate::Context;

/// If all `addresses` come from one constant table and only to be branched to, makes them the indices instead, and
/// gives the sorted `targets` by index. `uses` counts the branches too.
pub(super) fn branch_on_index(
    body: &mut Body,
    context: &Context<'_>,
    uses: &SecondaryMap<Value, u32>,
    mut addresses: Vec<Value>,
    targets: &[Block],
) -> Option<Vec<(u64, Block)>> {
    let (mut table, mut loads) = (None, Vec::new());
    // Each value has one use, so the phis form a tree.
    while let Some(address) = addresses.pop() {
        match body.op(address) {
            _ if uses[address] != 1 => return None,
            Op::Phi { values, .. } => addresses.extend(&body[values]),
            _ => {
                let (read, index) = table_read(body, address)?;
                if *table.get_or_insert(read) != read {
                    return None;
                }
                loads.push((address, index));
            }
        }
    }
    let mut cases = labels(context, table?)?;
    cases.retain(|(_, label)| targets.binary_search(label).is_ok());
    for (load, index) in loads {
        body.set_op(load, Op::Cast(CastOp::IntToPtr, index));
    }
    Some(cases)
}

/// The variable and the index, if `value` loads an element of an array of pointers.
fn table_read(body: &Body, value: Value) -> Option<(GlobalId, Value)> {
    let Op::Load { address, ordering: None, .. } = body.op(value) else { return None };
    let Op::Index { base, index, stride: 8 } = body.op(address) else { return None };
    let Symbol::Global(table) = body.symbol_at(base)? else { return None };
    (body[value].flags.is_empty() && body.ty(index) == Type::I64).then_some((table, index))
}

/// The blocks that `table` lists, by index, if it is sure to list nothing else but nulls.
fn labels(context: &Context<'_>, table: GlobalId) -> Option<Vec<(u64, Block)>> {
    let global = &context.module.globals[table];
    let is_final = global.constant && global.defined && !matches!(global.linkage, Linkage::Weak | Linkage::LinkOnce);
    if global.kind != GlobalKind::Variable || !is_final {
        return None;
    }
    let initializer = context.module.initializer(context.types, table).ok()?;
    let Op::Const(Constant::Aggregate(entries)) = initializer.body.op(initializer.root) else { return None };
    let mut labels = Vec::with_capacity(entries.len());
    for (index, &entry) in (0..).zip(&initializer.body[entries]) {
        match (initializer.body.op(entry), initializer.body.ty(entry)) {
            (Op::Const(Constant::BlockAddress { block, .. }), _) => labels.push((index, block)),
            (Op::Const(Constant::Bits(0)), Type::Ptr) => {}
            _ => return None,
        }
    }
    Some(labels)
}
