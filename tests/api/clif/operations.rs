//! Each instruction that is lifted must give, at each tier, the bits that it gives on cranelift-jit.

use fastrand::Rng;

use super::*;

const ROUNDS: usize = 200;
const WORDS: &str = "i8 i16 i32 i64";
const INTEGERS: &str = "i8 i16 i32 i64 i128";
const LANES: &str = "i8x16 i16x8 i32x4 i64x2";
const FLOATS: &str = "f32 f64";
const FLOAT_LANES: &str = "f32x4 f64x2";

/// The types of `v1`, `v2` and `v3`, the words for `OP`, and lines that give `v9`. `v0` points to the operands.
const CASES: &[(&[&str], &str, &str)] = &[
    (&[INTEGERS, LANES], "iadd isub band bor bxor", "v9 = OP v1, v2"),
    (&[INTEGERS, "i16x8 i32x4 i64x2"], "imul", "v9 = OP v1, v2"),
    (&[INTEGERS, LANES], "ineg bnot", "v9 = OP v1"),
    (&[WORDS, LANES], "smin smax umin umax", "v9 = OP v1, v2"),
    (&[WORDS, LANES], "iabs", "v9 = OP v1"),
    (&[WORDS], "umulhi smulhi", "v9 = OP v1, v2"),
    (&[INTEGERS], "clz ctz popcnt bitrev bmask.i32", "v9 = OP v1"),
    (&["i16 i32 i64 i128"], "bswap ireduce.i8", "v9 = OP v1"),
    (&["i8 i16 i32"], "uextend.i64 sextend.i64 sextend.i128", "v9 = OP v1"),
    (&[INTEGERS, LANES], "ishl ushr sshr", "v4 = load.i32 v0+16; v9 = OP v1, v4"),
    (&[INTEGERS], "rotl rotr", "v4 = load.i8 v0+16; v9 = OP v1, v4"),
    (&[INTEGERS], "ishl ushr sshr rotl", "v4 = iconst.i64 203; v9 = OP v1, v4"),
    (&[WORDS], "udiv urem srem", "v4 = iconst.T 1; v5 = bor v2, v4; v9 = OP v1, v5"),
    (&[WORDS], "sdiv", "v4 = iconst.T 1; v5 = bor v2, v4; v6 = bor v1, v4; v9 = OP v6, v5"),
    (&[WORDS], "udiv urem sdiv srem", "v4 = iconst.T -7; v9 = OP v1, v4"),
    (&[WORDS], "udiv srem", "v4 = iconst.T -1; v9 = OP v1, v4"),
    (&[WORDS], "uadd sadd usub ssub umul smul", "v9, v4 = OP_overflow v1, v2; store v4, v0"),
    (&["i8x16 i16x8"], "uadd sadd usub ssub", "v9 = OP_sat v1, v2"),
    (&["i8 i64 i128 i32x4"], "eq ne ult ule ugt uge slt sle sgt sge", "v9 = icmp OP v1, v2"),
    (&[INTEGERS, FLOATS, "i32x4"], "select", "v4 = load.i16 v0+32; v9 = OP v4, v1, v2"),
    (&[WORDS, LANES], "bitselect", "v9 = OP v1, v2, v3"),
    (&["i128"], "isplit", "v4, v5 = OP v1; v9 = iconcat v5, v4"),
    (&[FLOATS, FLOAT_LANES], "fadd fsub fmul fdiv fmin fmax band bxor", "v9 = OP v1, v2"),
    (&[FLOATS, FLOAT_LANES], "sqrt fneg fabs ceil floor trunc nearest", "v9 = OP v1"),
    (&[FLOATS], "fcopysign", "v9 = OP v1, v2"),
    (&[FLOATS], "fma", "v9 = OP v1, v2, v3"),
    (&[FLOATS, "f32x4"], "eq ne lt le gt ge ord uno", "v9 = fcmp OP v1, v2"),
    #[cfg(target_arch = "x86_64")]
    (&[FLOATS], "one ueq ult ule ugt uge", "v9 = fcmp OP v1, v2"),
    (&[FLOATS], "sint_sat.i32 sint_sat.i64 uint_sat.i32 uint_sat.i64", "v9 = fcvt_to_OP v1"),
    (&["f32x4"], "sint uint", "v9 = fcvt_to_OP_sat.i32x4 v1"),
    (&[WORDS], "sint.f32 sint.f64 uint.f32 uint.f64", "v9 = fcvt_from_OP v1"),
    (&["i32x4"], "sint uint", "v9 = fcvt_from_OP.f32x4 v1"),
    (&["f32"], "fpromote.f64 bitcast.i32 splat.f32x4", "v9 = OP v1"),
    (&["f64"], "fdemote.f32", "v9 = OP v1"),
    (&[LANES], "vany_true vall_true vhigh_bits.i32", "v9 = OP v1"),
    (&["i8x16 i16x8 i32x4"], "swiden_low swiden_high uwiden_low uwiden_high", "v9 = OP v1"),
    (&[LANES, FLOAT_LANES], "0 1", "v4 = extractlane v2, 1; v9 = insertlane v1, v4, OP"),
    (&[LANES], "0x0102030405060708f9fafbfcfdfeff00", "v4 = vconst.T OP; v9 = iadd v1, v4"),
    (&["i8x16"], "0x001f021d041b061908170a150c130e11", "v9 = shuffle v1, v2, OP"),
    (&["i64"], "uload8 sload8 uload16 sload16", "v9 = OP.T v0+3"),
    (&["i64"], "uload32 sload32", "v9 = OP v0+3"),
    (&["i64"], "istore8 istore16 istore32", "OP v2, v0+1; v9 = load.T v0"),
    (&["i32 i64"], "add sub and nand or xor xchg umin umax smin smax", "v9 = atomic_rmw.T OP v0, v2"),
    (&["i64"], "v1 v3", "v9 = atomic_cas v0, OP, v2"),
    (&[WORDS], "fence", "atomic_store v2, v0; OP; v9 = atomic_load.T v0"),
];

/// Three operands and a result.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(16))]
struct Memory([u128; 4]);

fn function(ty: &str, lines: &str) -> String {
    let lines = lines.replace(".T", &format!(".{ty}")).replace(';', "\n");
    format!(
        "function %f(i64) -> i64 {{
        block0(v0: i64):
            v1 = load.{ty} v0
            v2 = load.{ty} v0+16
            v3 = load.{ty} v0+32
            {lines}
            store v9, v0+48
            return v0
        }}"
    )
}

/// Each lane is as likely to be at an edge as anywhere.
fn operand(random: &mut Rng, ty: ir::Type) -> u128 {
    let width = ty.lane_bits();
    let (ones, sign) = (u128::MAX >> (128 - width), 1 << (width - 1));
    let floats = [0.0, -0.0, 0.5, -1.5, 2.5, 2147483648.0, -4294967296.0, 1e19, f64::INFINITY, f64::NAN];
    let mut lane = || match random.choice(floats).unwrap() {
        _ if random.bool() => random.u128(..) & ones,
        float if ty.lane_type() == ir::types::F32 => (float as f32).to_bits().into(),
        float if ty.lane_type() == ir::types::F64 => float.to_bits().into(),
        _ => random.choice([0, 1, ones, sign, sign - 1, width.into()]).unwrap(),
    };
    (0..128 / width).fold(0, |bits, index| bits | lane() << (index * width))
}

/// CLIF does not say which NaN comes of arithmetic.
fn run(address: *const u8, mut memory: Memory, result: ir::Type) -> Memory {
    call_raw(address, (&raw mut memory).expose_provenance() as i64);
    let width = result.lane_bits();
    for start in (0..result.bits()).step_by(width as usize).filter(|_| result.lane_type().is_float()) {
        let lane = memory.0[3] >> start;
        if if width == 32 { f32::from_bits(lane as u32).is_nan() } else { f64::from_bits(lane as u64).is_nan() } {
            memory.0[3] |= u128::MAX >> (128 - width) << start;
        }
    }
    memory
}

fn check(text: &str, random: &mut Rng) {
    let type_of = |number| parse(text).dfg.value_type(ir::Value::from_u32(number));
    let (operands, result) = (type_of(1), type_of(9));
    let mut peer = cranelift_jit::JITModule::new(cranelift_jit::JITBuilder::new(default_libcall_names()).unwrap());
    let id = define_as(&mut peer, Linkage::Export, text);
    peer.finalize_definitions().unwrap();
    // With the defaults, functions this small would not be counted.
    let counted = hotlink::Thresholds { calls: 1024, ..Default::default() };
    let engine = Engine::with_options(Options::new().thresholds(counted).verify(true));
    let mut module = tiered_module(&engine);
    add(&mut module, text);
    for tier in [Tier::Counting, Tier::Optimised] {
        // SAFETY: there are no constructors.
        unsafe { module.lookup(id) }.unwrap().pin_tier(tier).unwrap();
        for _ in 0..ROUNDS {
            let memory = Memory([(); 4].map(|()| operand(random, operands)));
            let expected = run(peer.get_finalized_function(id), memory, result);
            assert_eq!(run(module.get_finalized_function(id), memory, result), expected, "{text}\n{memory:x?}");
        }
        assert_eq!(explain(&engine, "f").tier, tier, "{text}");
    }
    // SAFETY: nothing of it is running.
    unsafe { peer.free_memory() };
}

#[test]
fn lifted_instructions_give_the_same_bits() {
    let mut random = Rng::with_seed(0);
    for &(types, words, lines) in CASES {
        for ty in types.iter().flat_map(|types| types.split(' ')) {
            words.split(' ').for_each(|word| check(&function(ty, &lines.replace("OP", word)), &mut random));
        }
    }
}
