//! Makes a simplified function fit for a debugger, which can find only what is in the frame.
//!
//! A variable that is found through any other value, such as a hidden result pointer, a variable-length array or what
//! LLVM has put in a register, gets a copy of that value in the frame. A line that would have no code, such as `break;`,
//! gets some to stop at.

use cranelift_entity::EntityRef;
use hotlink_ir::debug::{Binding, Root, Step};
use hotlink_ir::{
    Align, Block, Body, Builder, Constant, Flags, Function, FunctionFlags, Op, Passing, Signature, Type, Types, Value,
    subset,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::edit::{before_terminator, params};

const WORD: Align = Align::covering(8);

/// Does nothing to a function without debug information. Afterwards, each binding starts from a constant, a static
/// alloca or a `byval` parameter.
pub fn prepare_for_debugger(function: &mut Function, types: &Types) {
    let Some(mut debug) = function.body.debug.take() else { return };
    let is_optimised = debug.is_optimised;
    let body = &function.body;
    let defined = params(body).chain(body.blocks().flat_map(|block| body[block].iter().copied())).collect();
    let builder = Builder::new(&mut function.body, types);
    let mut copies = Copies { builder, signature: &types[function.signature], defined, slots: FxHashMap::default() };
    // The optimiser moves instructions, so their locations no longer tell which records have been passed.
    debug.bindings.retain(|binding| !is_optimised || binding.locations.is_none());
    debug.bindings.retain_mut(|binding| copies.anchor(binding, is_optimised));
    let mut builder = copies.store();
    let keeps_lines = function.attributes.flags.contains(FunctionFlags::OPT_NONE)
        || debug.bindings.iter().any(|binding| binding.is_address);
    if keeps_lines && !is_optimised {
        mark_jumps(&mut builder);
    }
    function.body.place_temporaries();
    function.body.debug = Some(debug);
}

struct Copies<'a> {
    builder: Builder<'a>,
    signature: &'a Signature,
    /// The parameters, and the instructions that are in a block.
    defined: FxHashSet<Value>,
    /// Where each value is copied to.
    slots: FxHashMap<Value, Value>,
}

impl<'a> Copies<'a> {
    /// Makes a binding start in the frame. False if the variable has to be shown as optimised out.
    fn anchor(&mut self, binding: &mut Binding, is_optimised: bool) -> bool {
        let Root::Value(value) = binding.root else { return true };
        let body = &*self.builder.body;
        let (mut value, mut offset) = (body.resolve(value), 0i64);
        while let Op::Offset { base, bytes } = body.op(value) {
            (value, offset) = (body.resolve(base), offset.wrapping_add(bytes));
        }
        binding.steps.insert_many(0, (offset != 0).then_some(Step::Add(offset)));
        let null = matches!((body.op(value), body.ty(value)), (Op::Const(Constant::Zero), Type::Ptr)).then_some(0);
        if let Some(bits) = body.bits(value).or(null).filter(|_| !binding.is_address) {
            binding.root = Root::Constant(bits);
            return true;
        }
        let node = body[value];
        // The optimiser moves and removes whatever else a variable could be read from.
        if is_optimised && (binding.is_address || !matches!(node.op, Op::Param(_))) {
            return false;
        }
        let is_in_frame = match node.op {
            Op::Alloca { count: None, .. } => true,
            Op::Param(index) => matches!(self.signature.params[index as usize].passing, Passing::ByValue { .. }),
            _ => false,
        };
        if !is_in_frame {
            let size = self.builder.types.store_size(node.ty);
            let ends_code = node.op.is_terminator() || node.flags.contains(Flags::MUST_TAIL);
            if !subset::is_register(node.ty) || size > WORD.bytes() || ends_code || !self.defined.contains(&value) {
                return false;
            }
            value = *self.slots.entry(value).or_insert_with(|| self.builder.temporary(WORD.bytes(), WORD));
            binding.steps.insert(0, Step::Load(size as u8));
        }
        binding.root = Root::Value(value);
        true
    }

    /// Copies each value as soon as it is defined.
    fn store(self) -> Builder<'a> {
        let Self { mut builder, slots, .. } = self;
        let mut defined: Vec<Value> = params(builder.body).collect();
        for block in builder.body.blocks().filter(|_| !slots.is_empty()) {
            builder.switch_to(block);
            for value in std::mem::take(&mut builder.body[block]) {
                if !matches!(builder.body.op(value), Op::Phi { .. } | Op::LandingPad { .. }) {
                    for (value, &slot) in defined.drain(..).filter_map(|value| Some((value, slots.get(&value)?))) {
                        builder.line = builder.body[value].line;
                        builder.store(value, slot, WORD);
                    }
                }
                builder.place(value);
                defined.push(value);
            }
            defined.clear();
        }
        builder
    }
}

/// Puts a store before each jump that a native compiler would emit, since Cranelift removes most of them.
fn mark_jumps(builder: &mut Builder<'_>) {
    let mut slot = None;
    for block in builder.body.blocks() {
        let Some(line) = line_of_jump(builder.body, block) else { continue };
        let slot = *slot.get_or_insert_with(|| builder.temporary(WORD.bytes(), WORD));
        before_terminator(builder, block, |builder| {
            builder.line = line;
            let zero = builder.zero(Type::I32);
            builder.store(zero, slot, WORD);
        });
    }
}

fn line_of_jump(body: &Body, block: Block) -> Option<u32> {
    let (&last, others) = body[block].split_last()?;
    let Op::Br(target) = body.op(last) else { return None };
    let line = body[last].line;
    let falls_through = target.index() == block.index() + 1;
    (line != 0 && others.last().is_none_or(|&before| !falls_through && body[before].line != line)).then_some(line)
}
