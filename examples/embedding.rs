//! A host with LLVM text: it lends the program a function and a variable, generates one body on its first call, and
//! survives a call of something that is missing.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use hotlink::{Engine, Result};

const PROGRAM: &str = "
    @offset = external global i64
    declare void @show(i64)
    declare i64 @power5(i64)
    declare i64 @finish(i64)

    define i64 @evaluate(i64 %x) {
      %power = call i64 @power5(i64 %x)
      call void @show(i64 %power)
      %offset = load i64, ptr @offset
      %sum = add i64 %power, %offset
      %result = call i64 @finish(i64 %sum)
      ret i64 %result
    }";

static OFFSET: AtomicI64 = AtomicI64::new(10);

extern "C-unwind" fn show(value: i64) {
    println!("the program shows {value}");
}

/// A front end in miniature.
fn power_function(exponent: u32) -> String {
    let products: String = (1..=exponent).map(|n| format!("%p{n} = mul i64 %p{}, %x\n", n - 1)).collect();
    format!("define i64 @power{exponent}(i64 %x) {{\n%p0 = add i64 0, 1\n{products}ret i64 %p{exponent}\n}}")
}

fn main() -> Result<()> {
    let engine = Engine::new();
    engine.add_text("program.ll", PROGRAM)?;
    engine.define_function::<fn(i64)>("show", show)?;
    engine.define_address("offset", OFFSET.as_ptr().cast())?;
    engine.define_lazy("power5", |library| {
        println!("generating power5");
        library.add_text("power5.ll", &power_function(5)).map(drop)
    })?;

    // SAFETY: the program is ours. It has no constructors, and only computes and calls `show`.
    let evaluate = unsafe { engine.function::<fn(i64) -> i64>("evaluate")? };
    // SAFETY: as above.
    let evaluate = |x| unsafe { evaluate.call(x) };

    // Nothing defines `finish` yet. The call fails when it gets there, and the engine goes on.
    println!("{}", evaluate(2).unwrap_err());
    let identity = engine.add_text("identity.ll", "define i64 @finish(i64 %x) { ret i64 %x }")?;
    assert_eq!(evaluate(2)?, 42);

    // Compiled code reaches whatever defines the name now.
    identity.remove()?;
    engine.add_text("negate.ll", "define i64 @finish(i64 %x) { %r = sub i64 0, %x  ret i64 %r }")?;
    OFFSET.store(0, Relaxed);
    assert_eq!(evaluate(3)?, -243);

    println!("{} functions were compiled", engine.shut_down()?.functions_compiled());
    Ok(())
}
