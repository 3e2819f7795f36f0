//! A trap has its code and its source location at every tier, also where it was inlined. Each runs in a child process.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use hotlink::clif::codegen::ir::TrapCode;

use super::*;

const LOCATION: u32 = 0x77;
const OWN: TrapCode = TrapCode::unwrap_user(9);
const ZERO: TrapCode = TrapCode::INTEGER_DIVISION_BY_ZERO;
const OVERFLOW: TrapCode = TrapCode::INTEGER_OVERFLOW;
const FAULT: TrapCode = TrapCode::HEAP_OUT_OF_BOUNDS;

/// Stands for the address of some writable bytes.
const VALID: i64 = 1 << 40;

const fn bits(float: f64) -> i64 {
    float.to_bits() as i64
}

/// Lines whose results go unused, an argument that is only just harmless, and one on which the last line traps.
const CASES: &[(&str, i64, i64, TrapCode)] = &[
    ("trapz v0, user9", 1, 0, OWN),
    ("trapnz v0, user9", 0, 1 << 32, OWN),
    ("brif v0, block1, block2; block2:; return v0; block1:; trap user9; block3:", 0, 1, OWN),
    (
        "brif v0, block1, block4; block4:; return v0; block1:; v1 = popcnt v0; v2 = icmp eq v0, v1; \
         brif v2, block2, block3; block2:; @0002 trap user9; block3:; trap user9; block5:",
        0,
        2,
        OWN,
    ),
    ("v1 = uadd_overflow_trap v0, v0, user9", i64::MAX, i64::MIN, OWN),
    ("v1 = udiv v0, v0", 1, 0, ZERO),
    ("v1 = srem v0, v0", -1, 0, ZERO),
    ("v1 = iconst.i64 -1; v2 = sdiv v0, v1", i64::MIN + 1, i64::MIN, OVERFLOW),
    ("v1 = ireduce.i8 v0; v2 = iconst.i8 -128; v3 = sdiv v2, v1", -2, -1, OVERFLOW),
    ("v1 = bitcast.f64 v0; v2 = fcvt_to_sint.i32 v1", 0, bits(f64::NAN), TrapCode::BAD_CONVERSION_TO_INTEGER),
    ("v1 = bitcast.f64 v0; v2 = fcvt_to_sint.i32 v1", bits(-2147483648.9), bits(-2147483649.0), OVERFLOW),
    ("v1 = bitcast.f64 v0; v2 = fcvt_to_sint.i32 v1", bits(2147483647.9), bits(2147483648.0), OVERFLOW),
    ("v1 = bitcast.f64 v0; v2 = fcvt_to_sint.i64 v1", bits(i64::MIN as f64), bits(i64::MIN as f64) + 1, OVERFLOW),
    ("v1 = bitcast.f64 v0; v2 = fcvt_to_uint.i64 v1", bits(-0.9), bits(-1.0), OVERFLOW),
    ("v1 = fcvt_from_sint.f32 v0; v2 = fcvt_to_uint.i32 v1", 0xffff_ff00, 1 << 32, OVERFLOW),
    ("v1 = load.i32 v0+4", VALID, 0, FAULT),
    ("v1 = load.i128 v0", VALID, 0, FAULT),
    ("v1 = load.f32x4 v0", VALID, 0, FAULT),
    ("istore8 v0, v0", VALID, 0, FAULT),
    ("v1 = atomic_cas v0, v0, v0", VALID, 0, FAULT),
    ("v1 = atomic_rmw.i64 add v0, v0", VALID, 0, FAULT),
];

static EXPECTED: OnceLock<(Engine, TrapCode)> = OnceLock::new();

extern "C" fn judge(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes a context, and the code that trapped is not freed.
    unsafe {
        let machine = &(*context.cast::<libc::ucontext_t>()).uc_mcontext;
        #[cfg(target_arch = "x86_64")]
        let address = machine.gregs[libc::REG_RIP as usize];
        #[cfg(target_arch = "aarch64")]
        let address = machine.pc;
        let (engine, code) = EXPECTED.get().unwrap();
        let found = engine.locate(address as usize);
        let has_code = found.is_some_and(|it| it.trap_code() == Some(*code));
        let has_location = found.is_some_and(|it| it.line() == Some(LOCATION));
        libc::_exit(c_int::from(!has_code) + 2 * c_int::from(!has_location));
    }
}

/// Whether the call traps as it should. Gives the child's status if not.
fn traps(engine: Engine, address: *const u8, argument: i64, code: TrapCode) -> Result<(), c_int> {
    // SAFETY: the child only runs code that is compiled, and then exits.
    unsafe {
        let (child, mut status) = (libc::fork(), 0);
        if child == 0 {
            EXPECTED.get_or_init(|| (engine, code));
            let action = libc::sigaction {
                sa_sigaction: judge as *const () as usize,
                sa_flags: libc::SA_SIGINFO,
                ..std::mem::zeroed()
            };
            for signal in [libc::SIGILL, libc::SIGSEGV, libc::SIGFPE] {
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
            call_raw(address, argument);
            libc::_exit(4);
        }
        libc::waitpid(child, &mut status, 0);
        if status == 0 { Ok(()) } else { Err(status) }
    }
}

#[test]
fn a_trap_keeps_its_code_and_its_location() {
    let mut memory = [0u128; 2];
    // With the defaults, functions this small would not be counted.
    let counted = hotlink::Thresholds { calls: 1024, ..Default::default() };
    for (number, &(lines, harmless, harmful, code)) in CASES.iter().enumerate() {
        let mut lines: Vec<_> = lines.split("; ").map(str::to_owned).collect();
        lines.iter_mut().rfind(|line| !line.ends_with(':')).unwrap().insert_str(0, &format!("@{LOCATION:04x} "));
        let text = format!("function %f(i64) -> i64 {{\nblock0(v0: i64):\n{}\n@0001 return v0\n}}", lines.join("\n"));
        for (tier, name) in [(Tier::Counting, "f"), (Tier::Optimised, "f"), (Tier::Optimised, "caller")] {
            let engine = Engine::with_options(
                Options::new().tier(tier).thresholds(counted).verify(true).debug_info(number % 2 == 1),
            );
            let mut module = tiered_module(&engine);
            let ids = [add(&mut module, &text), add(&mut module, &calls("caller", "u0:0"))];
            let address = module.get_finalized_function(ids[usize::from(name == "caller")]);
            call_raw(
                address,
                if harmless == VALID { memory.as_mut_ptr().expose_provenance() as i64 } else { harmless },
            );
            assert_eq!(explain(&engine, name).tier, tier, "{text}");
            assert_eq!(inlined(&engine, name).is_empty(), name == "f", "{text}");
            assert_eq!(traps(engine, address, harmful, code), Ok(()), "{name} at {tier:?} in {text}");
        }
    }
}
