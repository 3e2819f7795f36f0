//! Replaces the phis of types that no register holds, so that later lowering meets only straight-line code.
//!
//! Each incoming value is converted at the end of its predecessor, and the result is converted back after the phis.

use hotlink_ir::{Body, Builder, CastOp, Flags, Op, Type, Types, Value};

use crate::edit;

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
    if !body.blocks().any(|block| body.phis(block).iter().any(|&phi| route_of(body.ty(phi)).is_some())) {
        return;
    }
    edit::split_normal_edges(body, |body, invoke| route_of(body.ty(invoke)).is_some());
    let mut builder = Builder::new(body, types);
    for block in builder.body.blocks() {
        let routed = |&phi: &Value| Some((phi, route_of(builder.ty(phi))?));
        let phis: Vec<_> = builder.body.phis(block).iter().filter_map(routed).collect();
        if phis.is_empty() {
            continue;
        }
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

/// Converts the incoming values, and gives the stack slot or the new phi, which is not yet in its block.
fn send(builder: &mut Builder<'_>, phi: Value, route: Route) -> Value {
    let ty = builder.ty(phi);
    builder.line = builder.body[phi].line;
    let (op, carrier) = match route {
        Route::Bitcast(carrier) => (CastOp::Bitcast, carrier),
        Route::Extend(carrier) => (CastOp::ZExt, carrier),
        Route::Memory => {
            let align = builder.types.align_of(ty);
            let slot = builder.temporary(builder.types.size_of(ty), align);
            edit::map_incoming(builder, &[phi], |builder, value, _| builder.store(value, slot, align));
            return slot;
        }
    };
    edit::map_incoming(builder, &[phi], |builder, value, _| builder.cast(op, value, carrier));
    builder.body.add_leaf(builder.body.op(phi), carrier)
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
