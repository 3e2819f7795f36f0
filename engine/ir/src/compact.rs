//! Rebuilds a function without the values and blocks that passes have left behind.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::{Block, Body, Function, Needs, Node, Op, Value, cfg};

impl Function {
    /// Drops all that is not in use, and numbers the rest afresh, so that a copy costs no more than it must. Blocks
    /// keep their numbers if `blockaddress` may depend on them.
    pub fn compact(&mut self) {
        let mut order = cfg::keep_reachable(&mut self.body);
        let old = &self.body;
        if old.needs.contains(Needs::INDIRECT_BRANCHES) {
            order = old.blocks().collect();
        }
        let params = old.values().take_while(|&value| matches!(old[value].op, Op::Param(_)));
        let instructions = order.iter().flat_map(|&block| &old[block]).copied();
        let (kept, numbers) = with_operands(old, params.chain(instructions).chain(self.personality).collect());

        let mut body = Body::with_capacity(kept.len());
        let mut blocks = vec![Block::ENTRY; old.blocks().len()];
        let renamed = |value: Value| numbers[value].unwrap_or(value);
        for &block in &order {
            let new = body.add_block();
            blocks[block.index()] = new;
            body[new] = old[block].iter().map(|&value| renamed(value)).collect();
            body.usage[new] = old.usage[block];
        }
        for value in kept {
            let op = body.copy_op(old, value, renamed, |block| blocks[block.index()]);
            body.add(Node { op, ..old[value] });
        }
        // A lowering that has run would be asked for again by the nodes that it leaves.
        body.needs = old.needs;
        body.allowance = old.allowance;
        body.debug = old.debug.clone();
        body.debug.iter_mut().for_each(|debug| debug.map_values(|value| numbers[old.resolve(value)]));
        self.personality = self.personality.map(renamed);
        self.body = body;
    }
}

/// `values`, which are distinct, followed by the constants that they use; and the position of each in that list.
fn with_operands(body: &Body, mut values: Vec<Value>) -> (Vec<Value>, SecondaryMap<Value, Option<Value>>) {
    let mut numbers = SecondaryMap::with_capacity(body.values().len());
    values.iter().enumerate().for_each(|(number, &value)| numbers[value] = Some(Value::new(number)));
    let mut next = 0;
    while let Some(&user) = values.get(next) {
        body.for_each_operand(user, |operand| {
            if numbers[operand].is_none() {
                numbers[operand] = Some(Value::new(values.len()));
                values.push(operand);
            }
        });
        next += 1;
    }
    (values, numbers)
}
