//! A host that is built without the LLVM readers: CLIF runs and reaches the top tier, and LLVM text is refused.

use hotlink::{Engine, ErrorKind, Options, Tier};

const SUM: &str = "
    set opt_level=speed
    function %sum_below(i64) -> i64 {
    block0(v0: i64):
        v1 = iconst.i64 0
        jump block1(v1, v1)
    block1(v2: i64, v3: i64):
        v4 = iadd v3, v2
        v5 = iconst.i64 1
        v6 = iadd v2, v5
        v7 = icmp slt v6, v0
        brif v7, block1(v6, v4), block2
    block2:
        return v4
    }";

fn main() -> hotlink::Result<()> {
    let engine = Engine::with_options(Options::new().worker_threads(0));
    engine.add_text("sum.clif", SUM)?;
    for _ in 0..1000 {
        // SAFETY: it only adds.
        assert_eq!(unsafe { engine.function::<fn(i64) -> i64>("sum_below")?.call(100)? }, 4950);
    }
    assert_eq!(engine.explain().iter().map(|function| function.tier).collect::<Vec<_>>(), [Tier::Optimised]);
    let refusal = engine.add_text("one.ll", "@one = global i32 1").unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Unsupported);
    println!("{refusal}");
    Ok(())
}
