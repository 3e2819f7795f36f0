//! `hotlink check` and `hotlink emit`, for both targets.

use crate::tools::{Folder, expect_failure, succeed, text};

const LIBRARY: &str = r#"
@missing_variable = external global i24
declare void @abort()
define i24 @_Z3oddv() {
  %value = load i24, ptr @missing_variable
  %r = udiv i24 %value, 3
  call void @abort()
  ret i24 %r
}
@constructor = constant ptr @abort, section ".init_array"
"#;

#[test]
fn check_needs_no_main_and_no_definitions_and_runs_nothing() {
    let folder = Folder::with(&[("library.ll", LIBRARY)]);
    for target in ["", "--target x86_64-unknown-linux-gnu", "--target aarch64-linux-gnu"] {
        let output = succeed(&mut folder.hotlink(&format!("check library.ll {target}")));
        assert_eq!((output.stdout, output.stderr), (vec![], vec![]));
    }
}

#[test]
fn emit_prints_each_stage() {
    let folder = Folder::with(&[("library.ll", LIBRARY)]);
    let emit = |options: &str| text(&succeed(&mut folder.hotlink(&format!("emit library.ll {options}"))).stdout);
    assert!(emit("-f odd()").contains("udiv i24"));
    for lowered in [emit("-f _Z3oddv --as simplified"), emit("-f odd() --pass odd-integers")] {
        assert!(lowered.contains("define") && !lowered.contains("udiv i24"), "{lowered}");
    }
    assert!(emit("-f odd() --as clif").contains("block0"));
    assert!(emit("--as asm --target x86_64-linux-gnu").contains("%rbp"));
    assert!(emit("--as asm --target aarch64-linux-gnu").contains("fp, lr"));
    assert_eq!(emit("--as simplified -o stored.ll"), "");
    succeed(&mut folder.hotlink("check stored.ll"));
}

#[test]
fn emit_does_not_overwrite_its_input() {
    let folder = Folder::with(&[("library.ll", LIBRARY)]);
    expect_failure(&mut folder.hotlink("emit library.ll --as asm -o ./library.ll"), &["would replace an input"]);
    assert_eq!(std::fs::read_to_string(folder.path().join("library.ll")).unwrap(), LIBRARY);
}

#[test]
fn the_target_is_the_one_that_the_module_names() {
    for (triple, register) in [("x86_64-pc-linux-gnu", "%rbp"), ("aarch64-unknown-linux-gnu", "fp, lr")] {
        let module =
            format!("target triple = \"{triple}\"\ndeclare void @g()\ndefine i32 @f() {{ call void @g() ret i32 0 }}");
        let folder = Folder::with(&[("m.ll", &module)]);
        succeed(&mut folder.hotlink("check m.ll"));
        assert!(text(&succeed(&mut folder.hotlink("emit m.ll --as asm")).stdout).contains(register));
    }
}
