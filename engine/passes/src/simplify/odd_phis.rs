//! Replaces the phis of types that no register holds, so that later lowering meets only straight-line code.
//!
//! Each incoming value is converted at the end of its predecessor, and the result is converted back after the phis.

use hotlink_ir::{Block, Body, Builder, CastOp, Flags, Op, Type, Types, Value, cfg};
use rustc_hash::FxHashMap;

/// How a value crosses the edges into a block.
#[derive(Clone, Copy)]
pub(super) enum Route {
    /// As its bits, in a phi of this type.
    Bitcast(Type),
    /// Zero-extended, in a phi of this type.
    Extend(Type),
    /// In a stack slot.
    Memory,
}

/// Replaces each phi whose type has a route.
pub(super) fn reroute(body: &mut Body, types: &Types, route_of: impl Fn(Type) -> Option<Route>) {
    let mut builder = Builder::new(body, types);
    for block in builder.body.blocks() {
        let routed = |&phi: &Value| Some((phi, route_of(builder.ty(phi))?));
        let phis: Vec<_> = builder.body.phis(block).iter().filter_map(routed).collect();
        if phis.is_empty() {
            continue;
        }
        split_invoke_edges(&mut builder, block, &phis);
        let carriers: Vec<_> = phis.iter().map(|&(phi, route)| send(&mut builder, phi, route)).collect();

        let mut rest = std::mem::take(&mut builder.body[block]);
        rest.retain(|&value| {
            !matches!(builder.body.op(value), Op::Phi { .. }) || route_of(builder.ty(value)).is_none()
        });
        let leads = |&&value: &&Value| matches!(builder.body.op(value), Op::Phi { .. } | Op::LandingPad { .. });
        let leading = rest.iter().take_while(leads).count();
        let new_phis = carriers.iter().copied().filter(|&carrier| matches!(builder.body.op(carrier), Op::Phi { .. }));
        builder.body[block] = new_phis.chain(rest.drain(..leading)).collect();
        builder.switch_to(block);
        for (&(phi, route), carrier) in phis.iter().zip(carriers) {
            let received = receive(&mut builder, carrier, route, phi);
            builder.body.replace(phi, received);
        }
        builder.body[block].append(&mut rest);
    }
    body.place_temporaries();
    body.resolve_aliases();
}

/// The result of an `invoke` exists only on its edge, so the conversion needs a block there.
fn split_invoke_edges(builder: &mut Builder<'_>, block: Block, phis: &[(Value, Route)]) {
    let mut edges = FxHashMap::default();
    for &(phi, _) in phis {
        for (value, from) in incoming(builder.body, phi) {
            if builder.body.terminator(from) == Some(value) && !edges.contains_key(&from) {
                let edge = builder.body.add_block();
                builder.body.map_successors(value, |target| if target == block { edge } else { target });
                builder.switch_to(edge);
                builder.br(block);
                edges.insert(from, edge);
            }
        }
    }
    if !edges.is_empty() {
        cfg::edit_incoming(builder.body, block, |from| Some(edges.get(&from).copied().unwrap_or(from)));
    }
}

fn incoming(body: &Body, phi: Value) -> Vec<(Value, Block)> {
    let Op::Phi { values, blocks } = body.op(phi) else { return Vec::new() };
    body[values].iter().copied().zip(body[blocks].iter().copied()).collect()
}

/// Converts the incoming values, and gives the stack slot or the new phi, which is not yet in its block.
fn send(builder: &mut Builder<'_>, phi: Value, route: Route) -> Value {
    let (ty, entries) = (builder.ty(phi), incoming(builder.body, phi));
    let (op, carrier) = match route {
        Route::Bitcast(carrier) => (CastOp::Bitcast, carrier),
        Route::Extend(carrier) => (CastOp::ZExt, carrier),
        Route::Memory => {
            let align = builder.types.align_of(ty);
            let slot = builder.temporary(builder.types.size_of(ty), align);
            on_each_edge(builder, &entries, |builder, value| builder.store(value, slot, align));
            return slot;
        }
    };
    let converted = on_each_edge(builder, &entries, |builder, value| builder.cast(op, value, carrier));
    let values = builder.body.list(converted);
    let blocks = builder.body.list(entries.iter().map(|&(_, from)| from));
    builder.body.add_leaf(Op::Phi { values, blocks }, carrier)
}

/// Builds before the terminator of each predecessor: once, even if it has several edges.
fn on_each_edge(
    builder: &mut Builder<'_>,
    entries: &[(Value, Block)],
    build: impl Fn(&mut Builder<'_>, Value) -> Value,
) -> Vec<Value> {
    let mut built = FxHashMap::default();
    let mut at_end = |value, from: Block| {
        let terminator = builder.body[from].pop();
        builder.line = terminator.map_or(0, |terminator| builder.body[terminator].line);
        builder.switch_to(from);
        let result = build(builder, value);
        builder.body[from].extend(terminator);
        result
    };
    entries.iter().map(|&(value, from)| *built.entry(from).or_insert_with(|| at_end(value, from))).collect()
}

fn receive(builder: &mut Builder<'_>, carrier: Value, route: Route, phi: Value) -> Value {
    let ty = builder.ty(phi);
    builder.line = builder.body[phi].line;
    match route {
        Route::Bitcast(_) => builder.cast(CastOp::Bitcast, carrier, ty),
        Route::Extend(_) => builder.push_with(Op::Cast(CastOp::Trunc, carrier), ty, Flags::NO_UNSIGNED_WRAP),
        Route::Memory => builder.load(ty, carrier, builder.types.align_of(ty)),
    }
}
