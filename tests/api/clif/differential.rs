//! Generated programs must do on Hotlink what they do on cranelift-jit.
//!
//! A program has functions of random signatures and conventions, which call earlier ones directly, by address and
//! through tables in data, call the host, loop, switch, and work on shared memory.

use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Switch, Variable};
use fastrand::Rng;
use hotlink::clif::codegen::ir::condcodes::IntCC;
use hotlink::clif::codegen::ir::types::{F32, F64, I8, I16, I32, I64};
use hotlink::clif::codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Opcode, StackSlotData, StackSlotKind, Value};

use super::*;

const SEEDS: u64 = 120;
const FUNCTIONS: usize = 6;
const MEMORY_SIZE: usize = 64;
const TYPES: [ir::Type; 6] = [I8, I16, I32, I64, F32, F64];
const OPERATIONS: [Opcode; 9] = {
    use Opcode::*;
    [Iadd, Isub, Imul, Bxor, Bor, Rotl, Sshr, Umin, Umulhi]
};
const FLAGS: [&[(&str, &str)]; 3] = [&[], &[("opt_level", "speed")], &[("regalloc_algorithm", "single_pass")]];

struct Callee {
    id: FuncId,
    signature: ir::Signature,
    /// Data that holds its address.
    cell: DataId,
}

/// Defines a program, and gives its entry and its memory. `finalise` is called at random moments.
fn generate<M: Module>(module: &mut M, seed: u64, finalise: fn(&mut M)) -> (FuncId, DataId) {
    let mut random = Rng::with_seed(seed);
    let memory = module.declare_data("memory", Linkage::Export, true, false).unwrap();
    let mut description = DataDescription::new();
    description.define((0..MEMORY_SIZE).map(|_| random.u8(..)).collect());
    module.define_data(memory, &description).unwrap();
    let host = declare(module, "host", Linkage::Import);
    let plain = module.declarations().get_function_decl(host).signature.clone();
    let mut callees = vec![callee(module, host, plain.clone())];
    for number in 1..=FUNCTIONS {
        let mut context = module.make_context();
        context.func.signature = if number == FUNCTIONS { plain.clone() } else { signature(&mut random) };
        let signature = context.func.signature.clone();
        let id = match random.choice([None, Some(Linkage::Local), Some(Linkage::Preemptible), Some(Linkage::Export)]) {
            Some(Some(linkage)) => module.declare_function(&format!("f{number}"), linkage, &signature),
            _ => module.declare_anonymous_function(&signature),
        };
        let (id, mut scratch) = (id.unwrap(), FunctionBuilderContext::new());
        let builder = FunctionBuilder::new(&mut context.func, &mut scratch);
        Body { module, builder, random: &mut random, callees: &callees, memory, variables: Vec::new() }.build();
        module.define_function(id, &mut context).unwrap();
        callees.push(callee(module, id, signature));
        if number == FUNCTIONS || random.bool() {
            finalise(module);
        }
    }
    (callees[FUNCTIONS].id, memory)
}

fn signature(random: &mut Rng) -> ir::Signature {
    // `Tail` keeps a function and its callers from being lifted.
    let call_conv = random.choice([CallConv::SystemV, CallConv::SystemV, CallConv::Fast, CallConv::Tail]).unwrap();
    let mut types = |most| (0..random.usize(1..=most)).map(|_| AbiParam::new(random.choice(TYPES).unwrap())).collect();
    ir::Signature { params: types(20), returns: types(2), call_conv }
}

fn callee(module: &mut dyn Module, id: FuncId, signature: ir::Signature) -> Callee {
    let (cell, mut description) = (module.declare_anonymous_data(false, false).unwrap(), DataDescription::new());
    description.define_zeroinit(8);
    description.set_align(8);
    let reference = module.declare_func_in_data(id, &mut description);
    description.write_function_addr(0, reference);
    module.define_data(cell, &description).unwrap();
    Callee { id, signature, cell }
}

/// A function being generated. Its state is some `i64` variables.
struct Body<'a> {
    module: &'a mut dyn Module,
    builder: FunctionBuilder<'a>,
    random: &'a mut Rng,
    callees: &'a [Callee],
    memory: DataId,
    variables: Vec<Variable>,
}

impl Body<'_> {
    fn build(mut self) {
        let entry = self.builder.create_block();
        self.builder.append_block_params_for_function_params(entry);
        self.builder.switch_to_block(entry);
        for _ in 0..self.random.usize(2..16) {
            let (variable, start) =
                (self.builder.declare_var(I64), self.builder.ins().iconst(I64, self.random.i64(..)));
            self.builder.def_var(variable, start);
            self.variables.push(variable);
        }
        self.builder.block_params(entry).to_vec().into_iter().for_each(|param| self.absorb(param));
        self.statements(2);
        let mut sum = self.value(I64);
        for &variable in &self.variables {
            let value = self.builder.use_var(variable);
            sum = self.builder.ins().iadd(sum, value);
        }
        let returns = self.builder.func.signature.returns.clone();
        let results: Vec<_> = returns.iter().map(|result| self.convert(sum, result.value_type)).collect();
        self.builder.ins().return_(&results);
        self.builder.seal_all_blocks();
        self.builder.finalize(self.module.target_config());
    }

    fn value(&mut self, ty: ir::Type) -> Value {
        let word = self.builder.use_var(*self.random.choice(&self.variables).unwrap());
        self.convert(word, ty)
    }

    fn convert(&mut self, word: Value, ty: ir::Type) -> Value {
        match ty {
            I64 => word,
            F32 | F64 => self.builder.ins().fcvt_from_sint(ty, word),
            _ => self.builder.ins().ireduce(ty, word),
        }
    }

    /// Mixes a value into one of the variables.
    fn absorb(&mut self, value: Value) {
        let word = match self.builder.func.dfg.value_type(value) {
            I64 => value,
            F32 | F64 => self.builder.ins().fcvt_to_sint_sat(I64, value),
            _ => self.builder.ins().sextend(I64, value),
        };
        let variable = *self.random.choice(&self.variables).unwrap();
        let old = self.builder.use_var(variable);
        let scaled = self.builder.ins().imul_imm_s(old, 31);
        let mixed = self.builder.ins().iadd(scaled, word);
        self.builder.def_var(variable, mixed);
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.random.u32(2..5) {
            match self.random.u8(..if depth == 0 { 4 } else { 7 }) {
                0 => self.arithmetic(),
                1 => self.rounding(),
                2 | 3 => self.access(),
                4 => self.call(),
                5 => self.repeat(depth - 1),
                _ => self.switch(depth - 1),
            }
        }
    }

    fn arithmetic(&mut self) {
        let (ty, opcode) = (TYPES[self.random.usize(..4)], self.random.choice(OPERATIONS).unwrap());
        let (left, right) = (self.value(ty), self.value(ty));
        let (instruction, graph) = self.builder.ins().Binary(opcode, ty, left, right);
        let result = graph.first_result(instruction);
        self.absorb(result);
    }

    fn rounding(&mut self) {
        let (dividend, divisor) = (self.value(F64), self.builder.ins().f64const(1e15));
        let quotient = self.builder.ins().fdiv(dividend, divisor);
        let rounded = self.builder.ins().floor(quotient);
        self.absorb(rounded);
    }

    fn address_of(&mut self, data: DataId) -> Value {
        let global = self.module.declare_data_in_func(data, self.builder.func);
        self.builder.ins().symbol_value(I64, global)
    }

    /// Stores to the shared memory or to a stack slot, which may be large enough to be probed, and loads from there.
    fn access(&mut self) {
        let (address, offsets) = if self.random.bool() {
            (self.address_of(self.memory), [(); 2].map(|()| self.random.i32(0..=MEMORY_SIZE as i32 - 8)))
        } else {
            let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, 8 << self.random.u8(..12), 3);
            let slot = self.builder.create_sized_stack_slot(slot);
            (self.builder.ins().stack_addr(I64, slot, 0), [0; 2])
        };
        let stored = self.value(I64);
        self.builder.ins().store(MemFlagsData::new(), stored, address, offsets[0]);
        let loaded = self.builder.ins().load(TYPES[self.random.usize(..4)], MemFlagsData::new(), address, offsets[1]);
        self.absorb(loaded);
    }

    fn call(&mut self) {
        let Callee { id, signature, cell } = self.random.choice(self.callees).unwrap();
        let arguments: Vec<_> = signature.params.iter().map(|param| self.value(param.value_type)).collect();
        let function = self.module.declare_func_in_func(*id, self.builder.func);
        let signature = self.builder.import_signature(signature.clone());
        let (by_name, cell) = (self.builder.ins().func_addr(I64, function), self.address_of(*cell));
        let from_data = self.builder.ins().load(I64, MemFlagsData::trusted(), cell, 0);
        let call = match self.random.choice([None, Some(by_name), Some(from_data)]).flatten() {
            Some(address) => self.builder.ins().call_indirect(signature, address, &arguments),
            None => self.builder.ins().call(function, &arguments),
        };
        let mut results = self.builder.inst_results(call).to_vec();
        results.push(self.builder.ins().icmp(IntCC::Equal, by_name, from_data));
        results.into_iter().for_each(|result| self.absorb(result));
    }

    fn repeat(&mut self, depth: u32) {
        let [body, done] = [(); 2].map(|()| self.builder.create_block());
        let (left, rounds) = (self.builder.append_block_param(body, I64), self.random.i64(1..4));
        let rounds = self.builder.ins().iconst(I64, rounds);
        self.builder.ins().jump(body, &[rounds.into()]);
        self.builder.switch_to_block(body);
        self.statements(depth);
        let left = self.builder.ins().iadd_imm_s(left, -1);
        self.builder.ins().brif(left, body, &[left.into()], done, &[]);
        self.builder.switch_to_block(done);
    }

    fn switch(&mut self, depth: u32) {
        let (cases, done) = ([(); 3].map(|()| self.builder.create_block()), self.builder.create_block());
        let (mut switch, value) = (Switch::new(), self.value(I32));
        (0..).zip(cases).for_each(|(index, case)| switch.set_entry(index, case));
        let selector = self.builder.ins().band_imm_u(value, 3);
        switch.emit(&mut self.builder, selector, done);
        for case in cases {
            self.builder.switch_to_block(case);
            self.statements(depth);
            self.builder.ins().jump(done, &[]);
        }
        self.builder.switch_to_block(done);
    }
}

/// The results of some calls of the program, and its memory afterwards.
macro_rules! outcome {
    ($($jit:ident)::+, $seed:expr, $new:expr $(, $finally:expr)?) => {{
        let flags = FLAGS[$seed as usize % FLAGS.len()];
        let mut builder = $($jit)::+::JITBuilder::with_flags(flags, default_libcall_names()).unwrap();
        builder.symbol("host", negate as *const u8);
        let mut module = $new(builder);
        let (entry, memory) = generate(&mut module, $seed, |module| module.finalize_definitions().unwrap());
        let results = [0, 1, -77, i64::MAX].map(|argument| call_raw(module.get_finalized_function(entry), argument));
        let (address, size) = module.get_finalized_data(memory);
        $($finally;)?
        // SAFETY: that is the data, and it is copied before it is freed.
        unsafe {
            let memory = std::slice::from_raw_parts(address, size).to_vec();
            module.free_memory();
            (results, memory)
        }
    }};
}

#[test]
fn generated_programs_do_as_on_cranelift_jit() {
    for seed in 0..SEEDS {
        let expected = outcome!(cranelift_jit, seed, cranelift_jit::JITModule::new);
        assert_eq!(outcome!(hotlink::clif, seed, JITModule::new), expected, "seed {seed}");
    }
}

#[test]
fn generated_programs_do_the_same_at_every_tier() {
    let (mut inlined, mut continuations) = (0, 0);
    for seed in 0..SEEDS {
        let expected = outcome!(cranelift_jit, seed, cranelift_jit::JITModule::new);
        for tier in [Tier::Fast, Tier::Counting, Tier::Optimised] {
            let engine = engine_at(tier);
            let new = |mut builder: JITBuilder| {
                builder.tiers(true);
                JITModule::in_library(builder, &engine).unwrap()
            };
            let mut tally = |function: Explanation| {
                inlined += function.inlined.len();
                continuations += function.continuations;
            };
            let outcome = outcome!(hotlink::clif, seed, new, engine.explain().into_iter().for_each(&mut tally));
            assert_eq!(outcome, expected, "seed {seed} at {tier:?}");
        }
    }
    assert!(inlined > 0 && continuations > 0, "{inlined} functions were inlined, and {continuations} loops left");
}
