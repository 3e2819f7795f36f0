//! Defines, finalises and calls small CLIF functions one at a time, on Hotlink and on cranelift-jit.
//!
//! `cargo bench -p hotlink --bench clif_definitions [-- COUNT]`. Each row is measured in a process of its own. Memory is
//! how much the resident set has grown since before the module was made.

use std::error::Error;
use std::process::Command;
use std::time::Instant;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{AbiParam, InstBuilder, types::I64};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{FuncId, Linkage, Module, default_libcall_names};

#[path = "support/memory.rs"]
mod memory;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const DEFAULT_COUNT: &str = "100000";
const ROUNDS: i64 = 10;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [side, verifier, count] = arguments.as_slice() {
        let (microseconds, bytes) = measure(side, verifier, count.parse()?)?;
        println!("{side:<14} {verifier:<9} {microseconds:>13.1} {bytes:>15}");
        return Ok(());
    }
    let count = arguments.first().map_or(DEFAULT_COUNT, String::as_str);
    println!("{:<14} {:<9} {:>13} {:>15}", "", "verifier", "µs/function", "bytes/function");
    for verifier in ["true", "false"] {
        for side in ["hotlink", "cranelift-jit"] {
            if !Command::new(std::env::current_exe()?).args([side, verifier, count]).status()?.success() {
                return Err(format!("{side} failed").into());
            }
        }
    }
    Ok(())
}

/// Gives the microseconds and the bytes that one function takes.
fn measure(side: &str, verifier: &str, count: u32) -> Result<(f64, u64)> {
    let (resident, start) = (memory::resident_bytes()?, Instant::now());
    macro_rules! run_on {
        ($($jit:ident)::+) => {{
            let builder = $($jit)::+::JITBuilder::with_flags(&[("enable_verifier", verifier)], default_libcall_names())?;
            let mut module = $($jit)::+::JITModule::new(builder);
            define_and_call(&mut module, count, |module, id| {
                module.finalize_definitions()?;
                Ok(module.get_finalized_function(id))
            })?;
            (start.elapsed(), memory::resident_bytes()? - resident)
        }};
    }
    let (time, bytes) = if side == "hotlink" { run_on!(hotlink::clif) } else { run_on!(cranelift_jit) };
    Ok((time.as_secs_f64() * 1e6 / f64::from(count), bytes / u64::from(count)))
}

fn define_and_call<M: Module>(
    module: &mut M,
    count: u32,
    finalise: impl Fn(&mut M, FuncId) -> Result<*const u8>,
) -> Result<()> {
    let (mut context, mut scratch) = (module.make_context(), FunctionBuilderContext::new());
    for seed in 0..i64::from(count) {
        module.clear_context(&mut context);
        context.func.signature.params.push(AbiParam::new(I64));
        context.func.signature.returns.push(AbiParam::new(I64));
        let id = module.declare_function(&format!("f{seed}"), Linkage::Export, &context.func.signature)?;
        let mut builder = FunctionBuilder::new(&mut context.func, &mut scratch);
        build_hash(&mut builder, seed);
        builder.finalize(module.target_config());
        module.define_function(id, &mut context)?;
        // SAFETY: the function has this type, and only computes.
        let hash = unsafe { std::mem::transmute::<*const u8, extern "C" fn(i64) -> i64>(finalise(module, id)?) };
        assert_eq!(hash(ROUNDS), (0..ROUNDS).fold(seed, |hash, round| hash.wrapping_mul(31) ^ round));
    }
    Ok(())
}

/// A loop that mixes the numbers below its argument into `seed`.
fn build_hash(builder: &mut FunctionBuilder<'_>, seed: i64) {
    let [entry, body, done] = [(); 3].map(|()| builder.create_block());
    let rounds = builder.append_block_param(entry, I64);
    let [round, hash] = [(); 2].map(|()| builder.append_block_param(body, I64));

    builder.switch_to_block(entry);
    let first = [0, seed].map(|value| builder.ins().iconst(I64, value).into());
    builder.ins().jump(body, &first);

    builder.switch_to_block(body);
    let scaled = builder.ins().imul_imm_s(hash, 31);
    let mixed = builder.ins().bxor(scaled, round);
    let next = builder.ins().iadd_imm_s(round, 1);
    let more = builder.ins().icmp(IntCC::SignedLessThan, next, rounds);
    builder.ins().brif(more, body, &[next.into(), mixed.into()], done, &[]);

    builder.switch_to_block(done);
    builder.ins().return_(&[mixed]);
    builder.seal_all_blocks();
}
