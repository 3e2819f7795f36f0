//! Cuts a coroutine's blocks where it begins, suspends and ends, and finds where each of its parts can run.

use cranelift_entity::SecondaryMap;
use hotlink_ir::coroutine::Part;
use hotlink_ir::{Block, Body, Builder, Error, Op, Result, Rewritten, Type, Types, Value, cfg, rewrite};
use rustc_hash::{FxHashMap, FxHashSet};

use super::operations::{Operation, flag};
use crate::edit::{instructions, lifetime_marker, split_normal_edges};

pub(super) type Blocks = SecondaryMap<Block, bool>;

/// What `llvm.coro.suspend` gives when it has suspended, and when it is resumed or destroyed.
const SUSPENDED: i64 = -1;
const RESUMED: i64 = 0;
const DESTROYED: i64 = 1;

/// A place where the coroutine can be suspended. Its position among the others is what the frame remembers.
pub(super) struct Suspension {
    /// The block that suspends. For now it seems to branch to both of the next two.
    pub(super) block: Block,
    /// Where an entry takes up the work.
    pub(super) wake: Block,
    /// What follows, whether the coroutine has just suspended or has woken.
    pub(super) next: Block,
    pub(super) is_final: bool,
}

#[derive(Default)]
pub(super) struct Outline {
    /// The reachable blocks, in reverse postorder.
    pub(super) order: Vec<Block>,
    pub(super) suspensions: Vec<Suspension>,
    /// The suspension that each `llvm.coro.save` prepares.
    pub(super) saves: FxHashMap<Value, usize>,
    /// The resumptions of other coroutines that only a suspension follows.
    pub(super) transfers: FxHashSet<Value>,
    pub(super) promise: Option<Value>,
    /// The block that ends with `llvm.coro.begin`.
    begin: Option<Block>,
    /// The blocks that end with an `llvm.coro.end` at which an entry returns.
    pub(super) ends: Blocks,
    /// What can run before the frame exists, and what can run after that. A return may be among both.
    pub(super) early: Blocks,
    pub(super) late: Blocks,
    /// What can run in an entry.
    pub(super) resumed: Blocks,
    /// What only the ramp runs after it has suspended, when the frame may be gone.
    pub(super) leaving: Blocks,
}

impl Outline {
    pub(super) fn new(body: &mut Body, types: &Types, part: Part<Value>) -> Result<Self> {
        let transfers = transfers(body);
        // A result that the frame keeps is stored there.
        split_normal_edges(body, |body, invoke| body.ty(invoke) != Type::Void);
        let mut outline = Self { transfers, ..Self::default() };
        let woken_as = if part == Part::Destroy { DESTROYED } else { RESUMED };
        rewrite(body, types, |builder, value| outline.cut(builder, value, woken_as))?;
        outline.promise = outline.promise.map(|promise| body.resolve(promise));
        outline.order = cfg::reverse_postorder(body);
        outline.find_regions(body);
        Ok(outline)
    }

    fn cut(&mut self, builder: &mut Builder<'_>, value: Value, woken_as: i64) -> Result<Rewritten> {
        let (Some((operation, args)), Some(block)) = (Operation::of(builder.body, value), builder.block) else {
            return Ok(Rewritten::Keep);
        };
        match operation {
            Operation::Id => {
                let promise = builder.body[args][1];
                self.promise = Some(promise).filter(|&it| !matches!(builder.body.op(it), Op::Const(_)));
                return Ok(Rewritten::Replace(builder.zero(Type::Token)));
            }
            Operation::Alloc => return Ok(Rewritten::Replace(builder.bits(Type::I1, 1))),
            Operation::Free => return Ok(Rewritten::Replace(builder.body[args][1])),
            Operation::Suspend => {
                let (save, is_final) = (builder.body[args][0], flag(builder.body, args));
                return self.suspend(builder, block, save, is_final, woken_as).map(Rewritten::Replace);
            }
            Operation::Begin if self.begin.replace(block).is_some() => {
                return Err(Error::invalid("a coroutine has more than one `llvm.coro.begin`"));
            }
            Operation::Begin => {}
            Operation::End if !flag(builder.body, args) => self.ends[block] = true,
            _ => return Ok(Rewritten::Keep),
        }
        let rest = builder.body.add_block();
        builder.place(value);
        builder.br(rest);
        builder.switch_to(rest);
        Ok(Rewritten::Remove)
    }

    fn suspend(
        &mut self,
        builder: &mut Builder<'_>,
        block: Block,
        mut save: Value,
        is_final: bool,
        woken_as: i64,
    ) -> Result<Value> {
        if !Operation::Save.is(builder.body, save) {
            let null = builder.zero(Type::Ptr);
            let (name, args) = (builder.body.list(*b"llvm.coro.save"), builder.body.list([null]));
            save = builder.push(Op::NamedIntrinsic { name, args }, Type::Token);
        }
        if self.saves.insert(save, self.suspensions.len()).is_some() {
            return Err(Error::unsupported("an `llvm.coro.save` for more than one suspension"));
        }
        let (wake, next) = (builder.body.add_block(), builder.body.add_block());
        self.suspensions.push(Suspension { block, wake, next, is_final });
        let never = builder.zero(Type::I1);
        builder.cond_br(never, wake, next);
        builder.switch_to(wake);
        builder.br(next);
        builder.switch_to(next);
        let (suspended, woken) = (builder.signed(Type::I8, SUSPENDED), builder.signed(Type::I8, woken_as));
        Ok(builder.phi(Type::I8, &[(suspended, block), (woken, wake)]))
    }

    fn find_regions(&mut self, body: &Body) {
        let all = |block, pending: &mut Vec<Block>| body.for_each_successor(block, |next| pending.push(next));
        self.early = flood([Block::ENTRY], |block, pending| {
            (Some(block) != self.begin).then(|| all(block, pending));
        });
        let mut after_begin = Vec::new();
        self.begin.into_iter().for_each(|begin| all(begin, &mut after_begin));
        self.late = flood(after_begin, all);
        self.resumed = flood(self.suspensions.iter().map(|it| it.wake), |block, pending| {
            self.for_each_successor_in_entry(body, block, |next| pending.push(next));
        });
        self.leaving = flood(self.suspensions.iter().map(|it| it.next), |block, pending| {
            match body.terminator(block).map(|last| body.op(last)) {
                // The clean-up that the ramp does when it unwinds is of the frame's own contents.
                Some(Op::Invoke { normal, .. }) => pending.push(normal),
                _ => all(block, pending),
            }
        });
        self.leaving.iter_mut().for_each(|(block, is_reached)| *is_reached &= !self.resumed[block]);
    }

    /// Where an entry can go from `block`. It may seem to wake, which does no harm: every wake is a start anyway.
    pub(super) fn for_each_successor_in_entry(&self, body: &Body, block: Block, mut visit: impl FnMut(Block)) {
        match branch_on_part(body, block) {
            _ if self.ends[block] => {}
            Some([_, in_entry]) => visit(in_entry),
            None => body.for_each_successor(block, visit),
        }
    }
}

/// If `block` ends by asking which part it is in: where it goes in the ramp, and where in an entry.
pub(super) fn branch_on_part(body: &Body, block: Block) -> Option<[Block; 2]> {
    let Op::CondBr { condition, then, otherwise } = body.op(body.terminator(block)?) else { return None };
    match Operation::of(body, condition).filter(|_| then != otherwise)?.0 {
        Operation::IsInRamp => Some([then, otherwise]),
        Operation::End => Some([otherwise, then]),
        _ => None,
    }
}

/// `starts`, and all the blocks that `follow` adds for one that has been reached.
fn flood(starts: impl IntoIterator<Item = Block>, follow: impl Fn(Block, &mut Vec<Block>)) -> Blocks {
    let (mut reached, mut pending) = (Blocks::new(), Vec::from_iter(starts));
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut reached[block], true) {
            follow(block, &mut pending);
        }
    }
    reached
}

fn transfers(body: &Body) -> FxHashSet<Value> {
    if !instructions(body).any(|value| Operation::Resume.is(body, value)) {
        return FxHashSet::default();
    }
    let (mut transfers, mut starts_by_suspending) = (FxHashSet::default(), Blocks::new());
    for block in cfg::reverse_postorder(body).into_iter().rev() {
        let mut suspends = false;
        for &value in body[block].iter().rev() {
            suspends = match (body.op(value), Operation::of(body, value)) {
                (Op::Br(next), _) => starts_by_suspending[next],
                (_, Some((Operation::Suspend, args))) => Operation::Save.is(body, body[args][0]),
                (Op::Call(_), Some((Operation::Resume, _))) => {
                    transfers.extend(suspends.then_some(value));
                    false
                }
                _ => suspends && lifetime_marker(body, value).is_some(),
            };
        }
        starts_by_suspending[block] = suspends;
    }
    transfers
}
