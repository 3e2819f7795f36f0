//! Copies values from one body into another, which is what inlining is made of.

use crate::operands::Field;
use crate::{Block, Body, Constant, Element, List, Op, Value};

impl Body {
    /// The operation of `source`'s `value`, with lists and symbols of this body's, and the operands and blocks that
    /// `values` and `blocks` give for the original's.
    pub fn copy_op(
        &mut self,
        source: &Self,
        value: Value,
        values: impl Fn(Value) -> Value,
        blocks: impl Fn(Block) -> Block,
    ) -> Op {
        let mut op = source.op(value);
        op.value_fields(|field| self.copy_field(source, field, &values));
        op.successor_fields(|field| self.copy_field(source, field, &blocks));
        match &mut op {
            Op::Phi { blocks: incoming, .. } => self.copy_field(source, Field::Many(incoming), &blocks),
            Op::Const(Constant::Address { symbol, .. } | Constant::BlockAddress { function: symbol, .. }) => {
                *symbol = self.symbol(source[*symbol]);
            }
            Op::Const(Constant::WideBits(words)) => self.copy_list(source, words),
            Op::Const(Constant::Data(bytes) | Constant::Metadata(bytes)) | Op::NamedIntrinsic { name: bytes, .. } => {
                self.copy_list(source, bytes);
            }
            Op::ExtractValue { path: indices, .. }
            | Op::InsertValue { path: indices, .. }
            | Op::Shuffle { mask: indices, .. } => self.copy_list(source, indices),
            Op::Asm { text, constraints, .. } => {
                self.copy_list(source, text);
                self.copy_list(source, constraints);
            }
            _ => {}
        }
        op
    }

    /// A new node that is like `value`, is in no block, and has lists of operands of its own.
    pub fn duplicate(&mut self, value: Value) -> Value {
        let mut node = self[value];
        node.op.value_fields(|field| {
            if let Field::Many(list) = field {
                *list = self.list(self[*list].to_vec());
            }
        });
        self.add(node)
    }

    fn copy_field<T: Element>(&mut self, source: &Self, field: Field<'_, T>, map: impl Fn(T) -> T) {
        match field {
            Field::One(item) => *item = map(*item),
            Field::Many(list) => *list = self.list(source[*list].iter().map(|&item| map(item))),
        }
    }

    fn copy_list<T: Element>(&mut self, source: &Self, list: &mut List<T>) {
        self.copy_field(source, Field::Many(list), |item| item);
    }
}
