//! What can be known of a function without keeping its body.

use cranelift_entity::EntityRef;

use crate::{Constant, Function, GlobalId, Op, Symbol, Value};

/// The size of a function and what it mentions. Its attributes are in its [declaration](crate::Module::declaration).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// About how many instructions it has.
    pub instructions: u32,
    /// The globals that it calls, each once.
    pub callees: Box<[GlobalId]>,
    /// The globals that it uses in any other way, each once.
    pub references: Box<[GlobalId]>,
}

impl Summary {
    /// Summarises a function.
    pub fn of(function: &Function) -> Self {
        let (mut callees, mut references) = (Vec::new(), Vec::new());
        function.for_each_symbol(|symbol, is_called| {
            if let Symbol::Global(id) | Symbol::ThreadLocal(id) = symbol {
                if is_called { &mut callees } else { &mut references }.push(id);
            }
        });
        let instructions = function.body.blocks().map(|block| function.body[block].len() as u32).sum();
        Self { instructions, callees: callees.into(), references: references.into() }
    }
}

impl Function {
    /// Calls `visit` once with each symbol that is called directly and `true`, and once with each that is used in
    /// another way and `false`. Unlike [`Body::symbols`](crate::Body::symbols), it leaves out those no longer in use.
    pub fn for_each_symbol(&self, mut visit: impl FnMut(Symbol, bool)) {
        let body = &self.body;
        let mut seen = vec![false; body.values().len()];
        let mut visited = vec![[false; 2]; body.symbols().len()];
        let mut pending: Vec<Value> = body.blocks().flat_map(|block| &body[block]).copied().collect();
        pending.extend(self.personality);
        pending.iter().for_each(|value| seen[value.index()] = true);
        let mut note = |value: Value, is_called: bool| match body[value].op {
            Op::Const(Constant::Address { symbol, .. } | Constant::BlockAddress { function: symbol, .. }) => {
                if !std::mem::replace(&mut visited[symbol.index()][usize::from(is_called)], true) {
                    visit(body[symbol], is_called);
                }
                true
            }
            _ => false,
        };
        while let Some(value) = pending.pop() {
            note(value, false);
            // A callee is its call's first operand.
            let mut is_callee = body[value].op.call().is_some();
            body.for_each_operand(value, |operand| {
                if !note(operand, std::mem::take(&mut is_callee))
                    && !std::mem::replace(&mut seen[operand.index()], true)
                {
                    pending.push(operand);
                }
            });
        }
    }
}
