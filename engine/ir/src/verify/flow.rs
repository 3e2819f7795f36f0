//! The rules that depend on where an instruction is: blocks, edges, phis, dominance and exception handling.

use cranelift_entity::EntityRef;

use super::{Check, Origin, Verifier, calls, fault, require};
use crate::dominators::{DominatorTree, Predecessors};
use crate::{Block, Constant, Flags, Function, List, Op, Shape, Signature, Type, Types, Value};

/// The position at which a phi uses a value: after the terminator of the block that it comes from.
const END: u32 = u32::MAX;

const DOMINANCE: &str = "an operand is not defined on every path to its use";

pub(super) fn check(function: &Function, types: &Types) -> Check {
    let (body, signature) = (&function.body, &types[function.signature]);
    let mut values = Verifier::new(body, types);
    values.header(function, signature)?;
    body.blocks().try_for_each(|block| values.place_instructions(block).map_err(|fault| fault.in_block(block)))?;

    let predecessors = Predecessors::new(body);
    require(predecessors[Block::ENTRY].is_empty(), "the entry block cannot be branched to")?;
    let mut flow = Flow {
        values,
        signature,
        has_personality: function.personality.is_some(),
        tree: DominatorTree::new(body, &predecessors),
        predecessors: &predecessors,
        edges: Vec::new(),
        entrances: Vec::new(),
    };
    body.blocks().try_for_each(|block| flow.block(block).map_err(|fault| fault.in_block(block)))
}

impl Verifier<'_> {
    fn header(&mut self, function: &Function, signature: &Signature) -> Check {
        calls::signature(signature)?;
        require(self.body.blocks().len() > 0, "a function must have a block")?;
        require(
            signature.fixed.is_none_or(|fixed| fixed as usize == signature.params.len()),
            "a parameter follows `...`",
        )?;
        require(self.origins.len() >= signature.params.len(), "a parameter has no value")?;
        for (value, param) in self.body.values().zip(&signature.params) {
            let is_own = matches!(self.body[value].op, Op::Param(index) if index == value.as_u32());
            require(is_own && self.ty(value) == param.ty, "a parameter does not match the function's type")?;
            self.origins[value.index()] = Origin::Param;
        }
        let Some(personality) = function.personality else { return Ok(()) };
        self.constant(personality, 0)?;
        require(self.ty(personality) == Type::Ptr, "a personality must be a pointer")
    }

    fn place_instructions(&mut self, block: Block) -> Check {
        let instructions = &self.body[block];
        require(!instructions.is_empty(), "a block is empty")?;
        for (position, &value) in (0..).zip(instructions) {
            let before = std::mem::replace(&mut self.origins[value.index()], Origin::Instruction(block, position));
            if !matches!(before, Origin::Unknown) {
                return Err(fault("an instruction is in two places").at(value));
            }
            if self.body[value].op.is_terminator() != (position as usize + 1 == instructions.len()) {
                return Err(fault("a block must end with a terminator, and have no other").at(value));
            }
        }
        Ok(())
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
    /// By block; made for the first phi.
    edges: Vec<Edges>,
    /// By block, how many edges come from outside what it dominates; made for the first use of an invoke's result.
    entrances: Vec<u32>,
}

impl Flow<'_> {
    fn block(&mut self, block: Block) -> Check {
        let body = self.values.body;
        let phis = body.phis(block);
        phis.iter().try_for_each(|&phi| self.phi(phi, block).map_err(|fault| fault.at(phi)))?;
        for (position, &value) in body[block].iter().enumerate().skip(phis.len()) {
            self.instruction(value, block, position, position == phis.len()).map_err(|fault| fault.at(value))?;
        }
        Ok(())
    }

    #[inline]
    fn instruction(&mut self, value: Value, block: Block, position: usize, is_first: bool) -> Check {
        let body = self.values.body;
        let node = &body[value];
        require(!matches!(node.op, Op::Phi { .. }), "phis must come first in their block")?;
        let mut operands = Ok(());
        body.for_each_operand(value, |operand| {
            if operands.is_ok() {
                operands = self.operand(operand, block, position as u32);
            }
        });
        operands?;
        match node.op {
            Op::LandingPad { clauses } => self.landing_pad(value, clauses, block, is_first),
            Op::Call(call) if node.flags.contains(Flags::MUST_TAIL) => {
                self.values.call(call, node.ty)?;
                self.values.must_tail(value, call, self.signature, body[block].get(position + 1).copied())
            }
            Op::Invoke { call, unwind, .. } => {
                require(self.is_pad(unwind), "an `invoke` must unwind to a `landingpad`")?;
                self.values.call(call, node.ty)
            }
            op if op.is_terminator() => {
                require(node.ty == Type::Void, "a branch has no result").and(self.terminator(op))
            }
            _ => self.values.operation(node),
        }
    }

    /// Checks that `operand` is available just before `position` in `block`.
    #[inline]
    fn operand(&mut self, operand: Value, block: Block, position: u32) -> Check {
        match self.values.origin(operand) {
            Origin::Param | Origin::Constant(_) => Ok(()),
            Origin::Instruction(home, defined) => {
                let is_available = match self.values.body[operand].op {
                    _ if home == block && defined < position && position != END => true,
                    Op::Invoke { normal, .. } => self.edge_dominates(home, normal, block),
                    _ if home == block => defined < position,
                    _ => self.tree.dominates(home, block),
                };
                require(is_available || !self.tree.is_reachable(block), DOMINANCE)
            }
            Origin::Unknown | Origin::Visiting => self.values.constant(operand, 0).map(drop),
        }
    }

    /// Whether every path to `block` takes the edge from `from` to `to`.
    fn edge_dominates(&mut self, from: Block, to: Block, block: Block) -> bool {
        if self.entrances.is_empty() {
            let count =
                |to| self.predecessors[to].iter().filter(|&&from| !self.tree.dominates(to, from)).count() as u32;
            self.entrances = self.values.body.blocks().map(count).collect();
        }
        self.entrances[to.index()] == 1 && !self.tree.dominates(to, from) && self.tree.dominates(to, block)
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
                self.operand(value, from, END)?;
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

    fn terminator(&self, op: Op) -> Check {
        let values = &self.values;
        match op {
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
        let is_case = |&case: &Value| body.ty(case) == ty && self.values.is_literal(case);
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
