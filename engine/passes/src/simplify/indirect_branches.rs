//! Turns `blockaddress` into a number and `indirectbr` into a `switch` on that number.
//!
//! Branches with the same targets share one `switch`, so an interpreter that dispatches at the end of each handler
//! gets one jump table. Branches with different targets do not, since new paths could break dominance.

mod label_table;

use cranelift_entity::SecondaryMap;
use hotlink_ir::{Block, Body, Builder, CastOp, Constant, Function, Op, Result, Type, Value, cfg};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::edit::{count_uses, phi_entries, phi_op};

/// Each attempt decodes a table, and an interpreter needs only one.
const MAX_TABLES: usize = 8;

/// The `indirectbr` instructions that have one set of targets.
struct Group {
    /// Sorted, and each listed once.
    targets: Vec<Block>,
    /// The blocks that end in one, each with the address that it branches to.
    sources: Vec<(Value, Block)>,
    /// The block that ends in the `switch`.
    dispatch: Block,
    /// The number that leads to each target.
    cases: Vec<(u64, Block)>,
}

/// For a block that ended in an `indirectbr`: its group, and its position among that group's sources.
type Memberships = SecondaryMap<Block, Option<(usize, usize)>>;

pub(super) fn lower(function: &mut Function, context: &Context<'_>) -> Result<()> {
    let body = &mut function.body;
    let order = cfg::reverse_postorder(body);
    cfg::clear_unreachable(body, &order);
    let uses = count_uses(body);
    let (mut groups, memberships) = take_branches(body);
    for group in groups.iter_mut().take(MAX_TABLES) {
        let addresses = group.sources.iter().map(|&(address, _)| address).collect();
        if let Some(cases) = label_table::branch_on_index(body, context, &uses, addresses, &group.targets) {
            group.cases = cases;
        }
    }
    let mut builder = Builder::new(body, context.types);
    redirect_phis(&mut builder, &groups, &memberships);
    for group in &groups {
        let address = merge_sources(&mut builder, group);
        build_switch(&mut builder, address, &group.cases);
    }
    // A table need not list every target.
    let order = cfg::reverse_postorder(body);
    cfg::clear_unreachable(body, &order);
    number_labels(body);
    Ok(())
}

/// Replaces each `blockaddress` by its number.
pub(super) fn number_labels(body: &mut Body) {
    for value in body.values() {
        if let Op::Const(Constant::BlockAddress { block, .. }) = body.op(value) {
            body.set_op(value, Op::Const(Constant::Bits(Constant::block_label(block))));
        }
    }
}

/// Removes every `indirectbr` from its block.
fn take_branches(body: &mut Body) -> (Vec<Group>, Memberships) {
    let (mut groups, mut memberships) = (Vec::<Group>::new(), Memberships::new());
    let mut by_targets = FxHashMap::default();
    for block in body.blocks() {
        let Some(Op::IndirectBr { address, targets }) = body.terminator(block).map(|last| body.op(last)) else {
            continue;
        };
        body[block].pop();
        let mut targets = body[targets].to_vec();
        targets.sort_unstable();
        targets.dedup();
        let index = *by_targets.entry(targets).or_insert_with_key(|targets| {
            let cases = targets.iter().map(|&target| (Constant::block_label(target), target)).collect();
            groups.push(Group { targets: targets.clone(), sources: Vec::new(), dispatch: block, cases });
            groups.len() - 1
        });
        let group = &mut groups[index];
        if group.sources.len() == 1 {
            group.dispatch = body.add_block();
        }
        memberships[block] = Some((index, group.sources.len()));
        group.sources.push((address, block));
    }
    (groups, memberships)
}

/// Leads a group's sources to its dispatch block, leaves the builder there, and gives the address.
fn merge_sources(builder: &mut Builder<'_>, group: &Group) -> Value {
    if let [(address, _)] = group.sources[..] {
        builder.switch_to(group.dispatch);
        return address;
    }
    for &(_, source) in &group.sources {
        builder.switch_to(source);
        builder.br(group.dispatch);
    }
    builder.switch_to(group.dispatch);
    builder.phi(Type::Ptr, &group.sources)
}

/// Makes the phis of the targets take from the dispatch blocks what they took from the sources.
fn redirect_phis(builder: &mut Builder<'_>, groups: &[Group], memberships: &Memberships) {
    let mut edges = FxHashMap::<(usize, Block), usize>::default();
    for (index, group) in groups.iter().enumerate() {
        group.cases.iter().for_each(|&(_, target)| *edges.entry((index, target)).or_default() += 1);
    }
    let mut targets: Vec<Block> = groups.iter().flat_map(|group| group.targets.iter().copied()).collect();
    targets.sort_unstable();
    targets.dedup();
    // An interpreter's state reaches every handler through equal phis, which become one.
    let mut merged = FxHashMap::default();
    for target in targets {
        for phi in builder.body.phis(target).to_vec() {
            let (mut entries, mut indirect): (Vec<_>, Vec<_>) =
                phi_entries(builder.body, phi).into_iter().partition(|&(_, from)| memberships[from].is_none());
            indirect.sort_unstable_by_key(|&(_, from)| memberships[from]);
            indirect.dedup_by_key(|&mut (_, from)| from);
            let group_of = |entry: &(Value, Block)| memberships[entry.1].map_or(0, |(group, _)| group);
            for incoming in indirect.chunk_by(|a, b| group_of(a) == group_of(b)) {
                let (index, first) = (group_of(&incoming[0]), incoming[0].0);
                builder.switch_to(groups[index].dispatch);
                let value = match incoming.iter().all(|&(value, _)| value == first) {
                    true => first,
                    false => *merged.entry(incoming.to_vec()).or_insert_with(|| builder.phi(builder.ty(phi), incoming)),
                };
                let count = edges.get(&(index, target)).copied().unwrap_or(0);
                entries.extend(std::iter::repeat_n((value, groups[index].dispatch), count));
            }
            builder.body[phi].op = phi_op(builder.body, &entries);
        }
    }
}

fn build_switch(builder: &mut Builder<'_>, address: Value, cases: &[(u64, Block)]) {
    let value = builder.cast(CastOp::PtrToInt, address, Type::I64);
    let labels: Vec<Value> = cases.iter().map(|&(label, _)| builder.bits(Type::I64, label)).collect();
    let targets = builder.body.list(cases.iter().map(|&(_, target)| target));
    let (cases, default) = (builder.body.list(labels), builder.body.add_block());
    builder.push(Op::Switch { value, default, cases, targets }, Type::Void);
    builder.switch_to(default);
    builder.push(Op::Unreachable, Type::Void);
}
