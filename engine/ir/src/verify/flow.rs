//! The rules that depend on where an instruction is: blocks, edges, phis, dominance and exception handling.

use cranelift_entity::EntityRef;

use super::{Check, Facts, Interval, Origin, Verifier, calls, fault, require};
use crate::dominators::{DominatorTree, Predecessors};
use crate::{Block, Body, Constant, Flags, Function, List, Node, Op, Shape, Signature, Type, Types, Value};

/// The position of all that the entry does not reach. Any instruction can be used there.
const UNREACHABLE: u32 = u32::MAX - 1;

pub(super) fn check(function: &Function, types: &Types) -> Check {
    let (body, signature) = (&function.body, &types[function.signature]);
    let mut values = Verifier::new(body, types);
    values.header(function, signature)?;
    let predecessors = Predecessors::new(body);
    require(predecessors[Block::ENTRY].is_empty(), "the entry block cannot be branched to")?;
    let tree = DominatorTree::new(body, &predecessors);
    let mut flow = Flow {
        values,
        signature,
        has_personality: function.personality.is_some(),
        dominated: number_blocks(body, &tree),
        tree,
        predecessors: &predecessors,
        edges: Vec::new(),
        entrances: Vec::new(),
    };
    body.blocks().try_for_each(|block| flow.place_instructions(block).map_err(|fault| fault.in_block(block)))?;
    body.blocks().try_for_each(|block| flow.block(block).map_err(|fault| fault.in_block(block)))
}

/// The positions of each block and of all that it dominates. A block has one for each instruction, and then one where
/// the phis of its successors use their values.
fn number_blocks(body: &Body, tree: &DominatorTree) -> Vec<Interval> {
    let mut dominated = vec![Interval { start: UNREACHABLE, len: 0 }; body.blocks().len()];
    let mut start = 0;
    for &block in tree.subtree(Block::ENTRY) {
        dominated[block.index()] = Interval { start, len: body[block].len() as u32 + 1 };
        start += dominated[block.index()].len;
    }
    for &block in tree.subtree(Block::ENTRY).iter().rev() {
        if let Some(parent) = tree.immediate_dominator(block) {
            dominated[parent.index()].len += dominated[block.index()].len;
        }
    }
    dominated
}

impl Verifier<'_> {
    fn header(&mut self, function: &Function, signature: &Signature) -> Check {
        calls::signature(signature)?;
        require(self.body.blocks().len() > 0, "a function must have a block")?;
        let count = signature.params.len();
        require(signature.fixed.is_none_or(|fixed| fixed as usize == count), "a parameter follows `...`")?;
        require(self.facts.len() >= count, "a parameter has no value")?;
        for (value, param) in self.body.values().zip(&signature.params) {
            let is_own = matches!(self.body[value].op, Op::Param(index) if index == value.as_u32());
            require(is_own && self.ty(value) == param.ty, "a parameter does not match the function's type")?;
            self.facts[value.index()] = Facts { origin: Origin::Computed, usable: Interval::EVERYWHERE };
        }
        let Some(personality) = function.personality else { return Ok(()) };
        self.constant(personality, 0)?;
        require(self.ty(personality) == Type::Ptr, "a personality must be a pointer")
    }
}

/// What a phi has said of the edges from one block.
#[derive(Clone, Copy, Default)]
struct Edges {
    unlisted: u32,
    value: Option<Value>,
}

struct Flow<'a> {
    values: Verifier<'a>,
    signature: &'a Signature,
    has_personality: bool,
    predecessors: &'a Predecessors,
    tree: DominatorTree,
    /// By block: see [`number_blocks`].
    dominated: Vec<Interval>,
    /// By block; made for the first phi.
    edges: Vec<Edges>,
    /// By block, how many edges come from outside what it dominates; made for the first invoke.
    entrances: Vec<u32>,
}

impl Flow<'_> {
    /// Notes where the result of each instruction can be used.
    fn place_instructions(&mut self, block: Block) -> Check {
        let body = self.values.body;
        let &last = body[block].last().ok_or_else(|| fault("a block is empty"))?;
        require(body[last].op.is_terminator(), "a block must end with a terminator").map_err(|fault| fault.at(last))?;
        let mut usable = self.dominated[block.index()];
        for &value in &body[block] {
            usable = Interval { start: usable.start.saturating_add(1), len: usable.len.saturating_sub(1) };
            let facts = Facts { origin: Origin::Computed, usable };
            if !matches!(std::mem::replace(&mut self.values.facts[value.index()], facts).origin, Origin::Unknown) {
                return Err(fault("this is in a block twice, or is not an instruction").at(value));
            }
        }
        if let Op::Invoke { normal, .. } = body[last].op {
            self.values.facts[last.index()].usable = self.beyond_edge(block, normal);
        }
        Ok(())
    }

    /// The positions to which every path takes the edge from `from` to `to`.
    fn beyond_edge(&mut self, from: Block, to: Block) -> Interval {
        if self.entrances.is_empty() {
            let count =
                |to| self.predecessors[to].iter().filter(|&&from| !self.tree.dominates(to, from)).count() as u32;
            self.entrances = self.values.body.blocks().map(count).collect();
        }
        let is_only_entrance = self.entrances[to.index()] == 1 && !self.tree.dominates(to, from);
        if is_only_entrance { self.dominated[to.index()] } else { Interval::NOWHERE }
    }

    /// Makes the instruction at `index` in `block` the one that uses operands.
    #[inline]
    fn go_to(&mut self, block: Block, index: usize) {
        self.values.position = self.dominated[block.index()].start.saturating_add(index as u32).min(UNREACHABLE);
    }

    fn block(&mut self, block: Block) -> Check {
        let body = self.values.body;
        let phis = body.phis(block);
        phis.iter().try_for_each(|&phi| self.phi(phi, block).map_err(|fault| fault.at(phi)))?;
        for (index, &value) in body[block].iter().enumerate().skip(phis.len()) {
            self.go_to(block, index);
            self.instruction(value, block, index).map_err(|fault| fault.at(value))?;
            if self.values.in_doubt.get() {
                self.operands(value).map_err(|fault| fault.at(value))?;
            }
        }
        Ok(())
    }

    #[inline]
    fn instruction(&mut self, value: Value, block: Block, index: usize) -> Check {
        let body = self.values.body;
        let (node, next) = (&body[value], body[block].get(index + 1).copied());
        match node.op {
            _ if next.is_none() => self.terminator(node),
            Op::LandingPad { clauses } => {
                self.operands(value)?;
                self.landing_pad(value, clauses, block, index == body.phis(block).len())
            }
            Op::Call(call) if node.flags.contains(Flags::MUST_TAIL) => {
                self.values.call(call, node.ty)?;
                self.values.must_tail(value, call, self.signature, next)
            }
            _ => self.values.operation(node),
        }
    }

    fn operands(&mut self, value: Value) -> Check {
        let mut result = Ok(());
        self.values.body.for_each_operand(value, |operand| {
            if result.is_ok() {
                result = self.operand(operand);
            }
        });
        self.values.in_doubt.set(false);
        result
    }

    /// Checks that `operand` can be used at the current position.
    #[inline]
    fn operand(&mut self, operand: Value) -> Check {
        let (Facts { origin, usable }, position) = (self.values.facts[operand.index()], self.values.position);
        match origin {
            _ if usable.contains(position) => Ok(()),
            Origin::Computed => require(position == UNREACHABLE, "an operand is not defined on every path to its use"),
            _ => self.values.constant(operand, 0).map(drop),
        }
    }

    fn phi(&mut self, phi: Value, block: Block) -> Check {
        const ENTRIES: &str = "a phi must have one entry for each edge into its block";
        let (body, predecessors) = (self.values.body, &self.predecessors[block]);
        let Op::Phi { values, blocks } = body.op(phi) else { return Ok(()) };
        require(body.ty(phi).is_sized(), "a phi must have a type with a size")?;
        require(values.len() == predecessors.len() && blocks.len() == predecessors.len(), ENTRIES)?;
        self.edges.resize(body.blocks().len(), Edges::default());
        for from in predecessors {
            let edges = &mut self.edges[from.index()];
            *edges = Edges { unlisted: edges.unlisted + 1, value: None };
        }
        for (&value, &from) in body[values].iter().zip(&body[blocks]) {
            require(body.ty(value) == body.ty(phi), "a phi's entries must have its type")?;
            let is_result_of_edge = body.terminator(from) == Some(value)
                && matches!(body[value].op, Op::Invoke { normal, .. } if normal == block);
            if !is_result_of_edge {
                self.go_to(from, body[from].len());
                self.operand(value)?;
            }
            let edges = &mut self.edges[from.index()];
            edges.unlisted = edges.unlisted.checked_sub(1).ok_or_else(|| fault(ENTRIES))?;
            let agrees = edges.value.replace(value).is_none_or(|other| self.may_be_equal(value, other));
            require(agrees, "a phi has different values for two edges from one block")?;
        }
        Ok(())
    }

    /// Equal constants need not be one value. Those that have parts get the benefit of the doubt.
    fn may_be_equal(&self, a: Value, b: Value) -> bool {
        let body = self.values.body;
        match (body.op(a), body.op(b)) {
            (Op::Const(Constant::Bits(a)), Op::Const(Constant::Bits(b))) => a == b,
            (
                Op::Const(Constant::Address { symbol, offset }),
                Op::Const(Constant::Address { symbol: other, offset: by }),
            ) => (symbol, offset) == (other, by),
            _ => a == b || self.values.is_constant(a) && self.values.is_constant(b),
        }
    }

    /// Searches for the end of the phis, since many invokes can share a pad that has many.
    fn is_pad(&self, block: Block) -> bool {
        let body = self.values.body;
        let first = body[block].partition_point(|&value| matches!(body[value].op, Op::Phi { .. }));
        body[block].get(first).is_some_and(|&first| matches!(body[first].op, Op::LandingPad { .. }))
    }

    fn landing_pad(&self, pad: Value, clauses: List<Value>, block: Block, is_first: bool) -> Check {
        let (body, types) = (self.values.body, self.values.types);
        require(self.has_personality, "a function with a `landingpad` needs a personality")?;
        require(is_first && block != Block::ENTRY, "a `landingpad` must come first after the phis of an unwind block")?;
        require(body.ty(pad).is_sized(), "a `landingpad` must have a result")?;
        require(
            !clauses.is_empty() || body[pad].flags.contains(Flags::CLEANUP),
            "a `landingpad` needs `cleanup` or a clause",
        )?;
        let is_clause = |&clause: &Value| match body.ty(clause) {
            _ if !self.values.is_constant(clause) => false,
            Type::Aggregate(id) => matches!(types[id].shape, Shape::Array { element: Type::Ptr, .. }),
            ty => ty == Type::Ptr,
        };
        require(body[clauses].iter().all(is_clause), "a clause must be a constant pointer, or an array of them")?;
        let unwinds = |&from: &Block| {
            let terminator = body.terminator(from).map(|terminator| body.op(terminator));
            matches!(terminator, Some(Op::Invoke { normal, .. }) if normal != block)
        };
        require(
            self.predecessors[block].iter().all(unwinds),
            "only an `invoke` that unwinds can lead to a `landingpad`",
        )
    }

    fn terminator(&self, node: &Node) -> Check {
        let values = &self.values;
        require(node.ty == Type::Void || matches!(node.op, Op::Invoke { .. }), "a branch has no result")?;
        match node.op {
            Op::Invoke { call, unwind, .. } => {
                require(self.is_pad(unwind), "an `invoke` must unwind to a `landingpad`")?;
                values.call(call, node.ty)
            }
            Op::Ret(value) => {
                let returned = value.map(|value| values.ty(value));
                let expected = Some(self.signature.result.ty).filter(|&ty| ty != Type::Void);
                require(returned == expected, "what is returned must have the function's result type")
            }
            Op::CondBr { condition, .. } => require(values.ty(condition) == Type::I1, "a condition must be `i1`"),
            Op::Switch { value, cases, targets, .. } => {
                require(cases.len() == targets.len(), "each case needs one target")?;
                self.cases(values.ty(value), &values.body[cases])
            }
            Op::IndirectBr { address, .. } => require(values.ty(address) == Type::Ptr, "an address must be a pointer"),
            Op::Resume(exception) => {
                require(values.ty(exception).is_sized(), "`resume` needs a value")?;
                require(self.has_personality, "a function with `resume` needs a personality")
            }
            _ => Ok(()),
        }
    }

    fn cases(&self, ty: Type, cases: &[Value]) -> Check {
        let body = self.values.body;
        require(matches!(ty, Type::Int(_)), "a `switch` needs an integer")?;
        let is_case = |&case: &Value| self.values.ty(case) == ty && self.values.is_literal(case);
        require(cases.iter().all(is_case), "a case must be a number of the type that is switched on")?;
        let words = |&case: &Value| match &body[case].op {
            Op::Const(Constant::Bits(bits)) => std::slice::from_ref(bits),
            &Op::Const(Constant::WideBits(words)) => &body[words],
            _ => &[],
        };
        let mut sorted: Vec<&[u64]> = cases.iter().map(words).collect();
        sorted.sort_unstable();
        require(sorted.windows(2).all(|pair| pair[0] != pair[1]), "two cases have the same value")
    }
}
