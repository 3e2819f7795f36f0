//! Random operations on vectors of many shapes, against LLVM. `SEEDS=1000..9000` picks other cases than the usual ones.

#[path = "../../../passes/tests/passes/random_vectors/generator/mod.rs"]
mod generator;

use crate::tools::{clang, hotlink, program, succeed, text};

#[test]
#[ignore = "needs clang-22"]
fn every_case_gives_the_native_result() {
    let folder = tempfile::tempdir().unwrap();
    let (module, native) = (folder.path().join("cases.ll"), folder.path().join("native"));
    let source = generator::program(1000);
    std::fs::write(&module, &source).unwrap();
    // GlobalISel, which aarch64 uses by default, crashes on some of the shapes.
    succeed(clang(&module).args(["-fno-global-isel", "-o"]).args([&native, &module]).arg("-lm"));
    let expected = text(&succeed(&mut program(&native)).stdout);
    for attributes in ["", "noinline optnone "] {
        std::fs::write(&module, source.replace("ptr %out) {", &format!("ptr %out) {attributes}{{"))).unwrap();
        let output = succeed(hotlink().arg("run").arg(&module));
        assert_eq!(text(&output.stderr), "");
        generator::compare(&expected, &text(&output.stdout));
    }
}
