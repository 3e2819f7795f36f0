//! Translates a function of the simplified subset to CLIF, in one pass over the blocks that can run.
//!
//! Cranelift's time follows the number of instructions that it is given, so few are. Constants, addresses and
//! comparisons with zero are not emitted where the IR defines them, but folded into each use (see [`values`]).

mod arithmetic;
mod atomics;
mod branches;
mod calls;
mod casts;
mod cold_calls;
mod copies;
mod division;
mod entry;
mod frame;
mod imports;
mod intrinsics;
mod landing_pads;
mod memory;
mod passing;
mod switch;
mod tail_calls;
mod values;
mod variables;
mod variadic;
mod vectors;
mod words;

use std::sync::Arc;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self as clif, InstBuilder, SourceLoc};
use cranelift_entity::EntityRef;
use hotlink_ir::{
    Architecture, Block, Body, Error, Flags, Function, FunctionFlags, Limit, Op, Result, Types, Value, print, subset,
};
use smallvec::SmallVec;

use self::branches::Graph;
use self::frame::Frame;
use self::imports::Imports;
use self::values::{Address, Held};
use crate::Effort;
use crate::abi::{Abi, Plan};
use crate::assemble::Extras;

/// A large value is passed in thousands of pieces. CLIF values or instructions beyond this many for each of the body's
/// values count towards [`Limit::Expansion`].
const VALUES_PER_NODE: usize = 4;

/// A few CLIF values: the pieces or the words of one IR value.
type Values = SmallVec<[clif::Value; 4]>;

/// The tables of one translation, kept for their capacity.
#[derive(Default)]
pub(crate) struct Scratch {
    /// By IR value.
    held: Vec<Held>,
    /// What [`Held::Pieces`] points into.
    pieces: Vec<clif::Value>,
    /// By IR symbol: its latest address, and the stretch of code in which that may be used again.
    addresses: Vec<Option<(u32, clif::Value)>>,
    graph: Graph,
    imports: Imports,
}

/// What follows an instruction.
enum Flow {
    /// The next one in its block.
    Next,
    /// This block, which nothing else leads to, and which needs no CLIF block of its own.
    Into(Block),
    /// Nothing: the CLIF block is complete.
    End,
}

struct Translator<'a> {
    function: &'a Function,
    body: &'a Body,
    types: &'a Types,
    abi: Abi,
    effort: Effort,
    /// Where the function's own parameters and result travel.
    plan: Arc<Plan>,
    cursor: FuncCursor<'a>,
    extras: &'a mut Extras,
    scratch: &'a mut Scratch,
    frame: Frame,
    /// The CLIF block that instructions are added to.
    block: clif::Block,
    /// Numbers the stretches of code between block boundaries and calls.
    stretch: u32,
    /// Where the pointer that the result goes through, or that is the result, is kept.
    result_pointer: Option<Address>,
    /// Where a variadic function keeps its argument registers.
    register_save_area: Option<Address>,
    /// The first operand that could not be translated. Noting it here keeps reading an operand infallible.
    fault: Option<Error>,
}

/// Fills an empty `output` with the CLIF for `function`.
pub(crate) fn translate(
    (function, types): (&Function, &Types),
    architecture: Architecture,
    effort: Effort,
    output: &mut clif::Function,
    extras: &mut Extras,
    scratch: &mut Scratch,
) -> Result<()> {
    let body = &function.body;
    let abi = Abi::new(architecture, function.attributes.target_features.as_deref().unwrap_or_default());
    let plan = Arc::new(abi.plan(types, &types[function.signature])?);
    (extras.align, extras.is_translated) = (function.attributes.align.unwrap_or_default(), true);
    extras.is_strict = function.attributes.flags.contains(FunctionFlags::STRICT_FP);
    scratch.reset(body, effort);
    let (block, frame) = (output.dfg.make_block(), Frame::new(output));
    // Lines are stored relative to the first that is set. If that were an unknown one, all would be lost.
    output.params.ensure_base_srcloc(SourceLoc::new(0));
    let cursor = FuncCursor::new(output);
    let (stretch, result_pointer, register_save_area, fault) = Default::default();
    let translator = Translator {
        function,
        body,
        types,
        abi,
        effort,
        plan,
        cursor,
        extras,
        scratch,
        frame,
        block,
        stretch,
        result_pointer,
        register_save_area,
        fault,
    };
    translator.run()
}

impl Scratch {
    fn reset(&mut self, body: &Body, effort: Effort) {
        self.held.clear();
        self.held.resize(body.values().len(), Held::Nothing);
        self.pieces.clear();
        self.addresses.clear();
        self.addresses.resize(body.symbols().len(), None);
        self.graph.survey(body, effort);
        self.imports.clear();
    }
}

impl Translator<'_> {
    fn run(mut self) -> Result<()> {
        self.switch_to(self.block);
        self.enter()?;
        self.chain(Block::ENTRY)?;
        // A block is queued by a translated predecessor, so all that dominate it have been translated.
        while let Some((block, start)) = self.scratch.graph.queue.pop() {
            self.switch_to(start);
            self.chain(block)?;
        }
        if self.extras.returns_twice {
            self.frame.unshare(self.cursor.func);
        }
        self.frame.finish(self.cursor.func);
        self.anchor_variables();
        self.extras.preserves_vectors = self.needs_vectors_preserved();
        self.fault.map_or(Ok(()), Err)
    }

    /// Translates a block, and those that can share its CLIF block.
    fn chain(&mut self, mut block: Block) -> Result<()> {
        let (body, most_values) = (self.body, self.body.values_allowed() + VALUES_PER_NODE * self.body.values().len());
        loop {
            let mut rest = &body[block][..];
            block = loop {
                let Some((&value, following)) = rest.split_first() else {
                    return Err(Error::invalid("a block has no terminator"));
                };
                rest = following;
                if self.cursor.func.dfg.num_insts().max(self.cursor.func.dfg.num_values()) > most_values {
                    return Err(self.types.limits().exceeded(Limit::Expansion));
                }
                match self.instruction(block, value, rest)? {
                    Flow::Next => {}
                    Flow::Into(next) => break next,
                    Flow::End => return Ok(()),
                }
            };
        }
    }

    /// Translates one instruction of `block`, in which `rest` follows it.
    fn instruction(&mut self, block: Block, value: Value, rest: &[Value]) -> Result<Flow> {
        let (body, node) = (self.body, &self.body[value]);
        if !subset::is_native(body, value) {
            return Err(self.not_simplified(value));
        }
        self.cursor.set_srcloc(if node.line == 0 { SourceLoc::default() } else { SourceLoc::new(node.line) });
        self.frame.may_fault = node.flags.contains(Flags::TRAPS);
        let held = match node.op {
            Op::Phi { .. } => return Ok(Flow::Next),
            Op::Binary(op, a, b) => self.binary(op, a, b, node),
            Op::FNeg(a) => self.with(a, |this, a| this.ins().fneg(a)),
            Op::Cast(op, from) => self.cast(op, from, node.ty)?,
            Op::ICmp(predicate, a, b) => self.icmp(predicate, a, b),
            Op::FCmp(predicate, a, b) => self.fcmp(predicate, a, b),
            Op::Select { condition, then, otherwise } => self.select(condition, then, otherwise).into(),
            // Every value has definite bits, `undef` included.
            Op::Freeze(operand) => self.same_as(operand),
            Op::Offset { base, bytes } => self.offset(base, bytes),
            Op::Index { base, index, stride } => self.index(base, index, stride),
            Op::Alloca { size, align, .. } if block == Block::ENTRY => self.alloca(size, align)?,
            Op::Load { address, align, ordering } => self.load(node, address, align, ordering)?,
            Op::Store { address, value, ordering, .. } => self.store(node, address, value, ordering)?,
            Op::AtomicRmw { op, address, value, .. } => self.atomic_rmw(op, address, value)?,
            Op::CmpXchg { address, expected, new, .. } => self.compare_exchange(address, expected, new, node.ty)?,
            Op::Fence(ordering) => self.fence(ordering, node.flags),
            Op::ExtractValue { aggregate, path } => self.extract_value(aggregate, &body[path], node.ty)?,
            // Its pieces are gathered where it is used, which keeps a long chain of insertions linear.
            Op::InsertValue { .. } => Held::Nothing,
            Op::ExtractElement { vector, index } => self.extract_element(vector, index).into(),
            Op::InsertElement { vector, element, index } => self.insert_element(vector, element, index).into(),
            Op::Shuffle { first, second, mask } => self.shuffle(first, second, &body[mask]).into(),
            Op::Call(call) => return self.call(block, value, call, rest),
            Op::Intrinsic { id: hotlink_ir::Intrinsic::Trap, .. } | Op::Unreachable => return Ok(self.trap()),
            Op::Intrinsic { id: hotlink_ir::Intrinsic::UbsanTrap, args } => return self.lifted_trap(&body[args]),
            Op::Intrinsic { id, args } => self.intrinsic(id, &body[args], node)?,
            Op::NamedIntrinsic { name, args } => self.target_intrinsic(&body[name], &body[args], node.ty)?.into(),
            Op::Asm { text, args, .. } => self.machine_code(&body[text], &body[args], node.ty)?,
            Op::LandingPad { .. } => self.landing_pad(node.ty)?,
            Op::Ret(result) => return self.ret(result),
            Op::Resume(exception) => return self.resume(exception),
            Op::Br(_) | Op::CondBr { .. } | Op::Switch { .. } | Op::Invoke { .. } => return self.leave(block, value),
            _ => return Err(self.not_simplified(value)),
        };
        self.define(value, held);
        Ok(Flow::Next)
    }

    #[cold]
    fn not_simplified(&self, value: Value) -> Error {
        Error::unsupported(format_args!("`{}`", print::value(self.body, value, None, self.types).trim()))
    }

    #[inline]
    fn ins(&mut self) -> impl InstBuilder<'_> {
        self.cursor.ins()
    }

    #[inline]
    fn dfg(&mut self) -> &mut clif::DataFlowGraph {
        &mut self.cursor.func.stencil.dfg
    }

    #[inline]
    fn type_of(&self, value: clif::Value) -> clif::Type {
        self.cursor.func.dfg.value_type(value)
    }

    #[inline]
    fn define(&mut self, value: Value, held: Held) {
        self.scratch.held[value.index()] = held;
    }

    /// Goes on at the end of a CLIF block, which joins the layout if it is new.
    fn switch_to(&mut self, block: clif::Block) {
        let layout = &mut self.cursor.func.layout;
        if !layout.is_block_inserted(block) {
            layout.append_block(block);
        }
        self.cursor.goto_bottom(block);
        self.block = block;
        self.stretch += 1;
    }
}
