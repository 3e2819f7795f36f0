//! Lifts a front end's CLIF to Hotlink's IR, where it can count, be optimised, inline and be inlined.
//!
//! CLIF defines what LLVM leaves undefined, so shift amounts are masked, divisions and conversions get explicit checks,
//! and an access that may fault is volatile and keeps its [trap code](hotlink_ir::Flags::TRAPS). Addresses stay
//! integers until they are used. Whatever has no exact counterpart gives `None`, and the function then stays CLIF.

mod arithmetic;
mod calls;
mod flow;
mod memory;
mod traps;
mod vectors;

use cranelift_codegen::ir::{self as clif, ExternalName, InstructionData, Opcode, types};
use cranelift_entity::SecondaryMap;
use hotlink_ir::{Align, Attributes, Block, Builder, CastOp, Function, FunctionFlags, Symbol, Type, Types, Value};

use self::flow::Edges;

/// What an external name stands for, if a lifted function can refer to it.
type Names<'a> = &'a dyn Fn(&ExternalName) -> Option<Symbol>;

/// The function in Hotlink's IR, if it means exactly the same there. The result is not yet verified.
pub fn lift(source: &clif::Function, types: &Types, names: Names<'_>) -> Option<Function> {
    if source.stack_limit.is_some() || !source.debug_tags.is_empty() {
        return None;
    }
    let signature = types.signature(calls::signature(&source.signature, types)?);
    // CLIF says nothing of what a function of the C library's name does.
    let attributes = Attributes { flags: FunctionFlags::NO_BUILTINS, ..Attributes::default() };
    let mut function = Function::new(types, signature, attributes, 2 * source.dfg.num_values());
    let builder = Builder::new(&mut function.body, types);
    let (values, slots, edges) = Default::default();
    Lifter { source, builder, names, values, slots, edges }.run(types[signature].result.ty)?;
    Some(function)
}

struct Lifter<'a> {
    source: &'a clif::Function,
    builder: Builder<'a>,
    names: Names<'a>,
    values: SecondaryMap<clif::Value, Option<Value>>,
    slots: SecondaryMap<clif::StackSlot, Option<Value>>,
    edges: Edges,
}

/// The type of a value: an integer, a `float`, a `double`, or 128 bits of those.
fn lift_type(ty: clif::Type) -> Option<Type> {
    let lane = match ty.lane_type() {
        types::F32 => Type::F32,
        types::F64 => Type::F64,
        lane if lane.is_int() && !ty.is_dynamic_vector() => Type::Int(lane.bits()),
        _ => return None,
    };
    match (ty.is_vector(), ty.bits()) {
        (false, 1..) => Some(lane),
        (true, 128) => Type::vector(lane, ty.lane_count().into()).ok(),
        _ => None,
    }
}

impl Lifter<'_> {
    fn run(mut self, result: Type) -> Option<()> {
        let (source, entry) = (self.source, self.source.layout.entry_block()?);
        let start = self.builder.body.add_block();
        self.builder.switch_to(start);
        for (index, &param) in source.dfg.block_params(entry).iter().enumerate() {
            self.values[param] = Some(Value::param(index));
        }
        for (slot, data) in &source.sized_stack_slots {
            // Cranelift aligns each slot to a word at least, and a front end may have come to rely on more.
            let align = Align::from_log2(data.align_shift.into()).ok()?.max(Align::covering(data.size.clamp(8, 16)));
            let alloca = hotlink_ir::Op::Alloca { size: data.size.into(), count: None, align };
            self.slots[slot] = data.key.is_none().then(|| self.builder.push(alloca, Type::Ptr));
        }
        // A block is queued by a lifted predecessor, so all that dominate it have been lifted.
        let mut next = Some((entry, Block::ENTRY));
        while let Some((block, start)) = next {
            self.builder.switch_to(start);
            source.layout.block_insts(block).try_for_each(|instruction| self.instruction(instruction, result))?;
            next = self.edges.queue.pop();
        }
        self.edges.fill_phis(self.builder.body);
        Some(())
    }

    /// `returned` is the type of the function's result.
    fn instruction(&mut self, instruction: clif::Inst, returned: Type) -> Option<()> {
        let (dfg, location) = (&self.source.dfg, self.source.srcloc(instruction));
        if dfg.user_stack_map_entries(instruction).is_some_and(|entries| !entries.is_empty()) {
            return None;
        }
        self.builder.line = if location.is_default() { 0 } else { location.bits() };
        let args = dfg.inst_args(instruction).iter().map(|&arg| self.value(arg));
        let (args, results) = (args.collect::<Option<smallvec::SmallVec<[_; 4]>>>()?, dfg.inst_results(instruction));
        let ty = results.first().map_or(Some(Type::Void), |&first| lift_type(dfg.value_type(first)))?;
        let data = dfg.insts[instruction];
        let value = match (data, &args[..]) {
            (InstructionData::NullAry { opcode: Opcode::Nop }, _) => return Some(()),
            (InstructionData::MultiAry { opcode: Opcode::Return, .. }, _) => self.ret(&args, returned),
            (InstructionData::Call { opcode: Opcode::Call, func_ref, .. }, _) => {
                let callee = self.callee(func_ref)?;
                self.call(callee, dfg.ext_funcs[func_ref].signature, &args)?
            }
            (InstructionData::CallIndirect { opcode: Opcode::CallIndirect, sig_ref, .. }, [callee, args @ ..]) => {
                let callee = self.pointer(*callee, 0)?;
                self.call(callee, sig_ref, args)?
            }
            _ if data.opcode().is_branch() => self.branch(data, &args)?,
            _ if let Some(flags) = data.memflags() => self.access(data, dfg.mem_flags[flags], &args, ty)?,
            _ if let Some(address) = self.address(data) => self.builder.cast(CastOp::PtrToInt, address, ty),
            _ if data.opcode().can_trap() => self.trapping(data, &args, ty)?,
            _ => self.operation(data, &args, ty)?,
        };
        self.define(results, value)
    }

    /// Several results come as the members of one value, in which a flag is an `i1`.
    fn define(&mut self, results: &[clif::Value], value: Value) -> Option<()> {
        for (index, &result) in (0..).zip(results) {
            let ty = lift_type(self.source.dfg.value_type(result))?;
            let member = if results.len() > 1 { self.builder.extract_value(value, &[index]).ok()? } else { value };
            let is_flag = self.builder.ty(member) == Type::I1;
            let member = if is_flag { self.builder.cast(CastOp::ZExt, member, ty) } else { member };
            self.values[result] = Some(member).filter(|&member| self.builder.ty(member) == ty);
        }
        Some(())
    }

    fn value(&self, value: clif::Value) -> Option<Value> {
        self.values[self.source.dfg.resolve_aliases(value)]
    }

    /// Several values as one.
    fn gather(&mut self, members: &[Value], ty: Type) -> Value {
        let empty = self.builder.poison(ty);
        (0..).zip(members).fold(empty, |whole, (index, &member)| self.builder.insert_value(whole, member, &[index]))
    }
}
