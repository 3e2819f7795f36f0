//! Functions that differ only in their symbols, and so share the work of compiling.

use std::fmt::Write;

use hotlink::{Engine, Options};

use crate::harness::run;

const COUNT: i32 = 64;

/// `twinN` adds the variable `baseN` to what `leafN` gives. Each leaf is different, and so is every third twin.
fn module() -> String {
    (0..COUNT).fold(String::new(), |mut text, n| {
        let operation = if n % 3 == 0 { "sub" } else { "add" };
        let _ = writeln!(
            text,
            "@base{n} = global i32 {n}000
            define i32 @leaf{n}() {{
              ret i32 {n}
            }}
            define i32 @twin{n}() {{
              %base = load i32, ptr @base{n}
              %leaf = call i32 @leaf{n}()
              %result = {operation} i32 %base, %leaf
              ret i32 %result
            }}"
        );
        text
    })
}

#[test]
fn a_twin_refers_to_its_own_symbols() {
    let engine = Engine::with_options(Options::new().worker_threads(0));
    engine.add_text("twins.ll", &module()).unwrap();
    for n in 0..COUNT {
        assert_eq!(run(&engine, &format!("twin{n}")), if n % 3 == 0 { 999 * n } else { 1001 * n });
    }
    assert_eq!(engine.statistics().twins_found, COUNT as u64 - 2);
}
