//! Inputs that are large in one direction. Work that grew with the square of their size would not end.

use hotlink_codegen::{Cpu, Effort, Options, Target};
use hotlink_ir::Architecture;

use crate::modules::Source;

fn code_len(text: &str) -> u32 {
    let target = Target::new(Architecture::HOST, Cpu::Baseline);
    Source::parse(text).compile(&target, Options::new(Effort::Fast)).remove(0).1.unwrap().artefact.code_len
}

#[test]
fn a_switch_has_many_cases() {
    // Dense runs and lone values alternate.
    let cases: String =
        (0..100_000u64).map(|n| format!("i64 {}, label %b{}\n", n + n / 5 * (n % 7) * (1 << 20), n % 3)).collect();
    code_len(&format!(
        "define i8 @f(i64 %x) {{ switch i64 %x, label %b0 [{cases}] b0: ret i8 0 b1: ret i8 1 b2: ret i8 2 }}"
    ));
}

#[test]
fn a_phi_has_many_predecessors() {
    const COUNT: usize = 20_000;
    let block = |n| format!("b{n}: %c{n} = load volatile i1, ptr null br i1 %c{n}, label %exit, label %b{}\n", n + 1);
    let blocks: String = (0..COUNT).map(block).collect();
    let inputs: Vec<_> = (0..=COUNT).map(|n| format!("[{n}, %b{n}]")).collect();
    code_len(&format!(
        "define i32 @f() {{ {blocks} b{COUNT}: br label %exit exit: %r = phi i32 {} ret i32 %r }}",
        inputs.join(",")
    ));
}

#[test]
fn a_large_byval_argument_takes_little_code() {
    let text = "declare void @g(ptr) define void @f(ptr %p) { call void @g(ptr byval([1000000 x i8]) %p) ret void }";
    assert!(code_len(text) < 256);
}
