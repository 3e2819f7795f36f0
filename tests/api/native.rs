//! Native objects as a host sees them, and the hook that supplies native code.

use std::sync::{Arc, Mutex};

use hotlink::{Engine, Error, ErrorKind, Options, SymbolKind};

use crate::harness::{calling, compile, read, refusal, returning, run, try_run, with_notices};

const CLANG: &str = "clang-22 -c -w -ffunction-sections -fdata-sections";

fn object(source: &str) -> Vec<u8> {
    compile(&format!("{CLANG} -xc"), source)
}

/// Returns `value` plus a local variable that counts its calls, and holds assembly that the engine does not follow.
fn with_assembly(value: i32) -> String {
    format!(
        r#"@calls = internal global i32 0
        define i32 @f() {{
          call void asm "1: nop", ""()
          %old = atomicrmw add ptr @calls, i32 1 seq_cst
          %sum = add i32 %old, {value}
          ret i32 %sum
        }}
        define i32 @count() {{
          %calls = load i32, ptr @calls
          ret i32 %calls
        }}"#
    )
}

#[test]
#[ignore = "needs clang-22"]
fn only_the_sections_that_are_reached_are_placed() {
    let engine = Engine::new();
    let source =
        "int n = 6; extern int nowhere; int g(void); int f() { return n++ + g(); } int h() { return nowhere; }";
    let file = engine.read_bytes("a.o", object(source)).unwrap();
    let symbols = file.symbols().unwrap();
    let described = |name: &[u8]| symbols.iter().find(|it| it.name == name).map(|it| (it.kind, it.defined));
    assert_eq!(described(b"n"), Some((SymbolKind::Variable, true)));
    assert_eq!([b"f", b"g"].map(|name| described(name)), [true, false].map(|it| Some((SymbolKind::Function, it))));
    engine.add(file).unwrap();
    engine.add_text("g.ll", &returning("g", 10)).unwrap();
    assert_eq!(engine.statistics().native_sections_placed, 0);
    assert_eq!((run(&engine, "f"), read(&engine, "n")), (16, 7));
    assert_eq!(engine.statistics().native_sections_placed, 2);
    assert!(refusal(try_run(&engine, "h"), ErrorKind::Undefined).contains("`h` uses `nowhere`"));
}

#[test]
#[ignore = "needs clang-22"]
fn an_object_can_be_removed_and_its_memory_is_used_again() {
    let engine = Engine::new();
    engine.add_text("caller.ll", &calling("caller", "f")).unwrap();
    let text = "__thread int a, b = 3; static int g() { return a + b; } int f() { return g(); }";
    let (bytes, mut sizes) = (object(&format!("#pragma clang section text=\".text.all\"\n{text}")), Vec::new());
    for _ in 0..3 {
        let handle = engine.add_bytes("a.o", bytes.clone()).unwrap();
        assert_eq!(run(&engine, "caller"), 3);
        handle.remove().unwrap();
        refusal(try_run(&engine, "caller"), ErrorKind::Undefined);
        unsafe { engine.reclaim() };
        sizes.push((engine.statistics().code_bytes, engine.statistics().data_bytes));
    }
    assert_eq!(sizes[0], sizes[2]);
}

#[test]
#[ignore = "needs clang-22"]
fn what_native_code_holds_the_address_of_stays() {
    let engine = Engine::with_options(Options::new().reloadable(true));
    let table =
        |len| engine.read_bytes("table.ll", format!("@table = constant [{len} x i32] zeroinitializer")).unwrap();
    let handle = engine.add(table(1)).unwrap();
    let source = "extern int table[]; __attribute__((weak)) int n = 4; int f() { return table[0] + n; }";
    engine.add_bytes("a.o", object(source)).unwrap();
    assert_eq!(run(&engine, "f"), 4);
    refusal(engine.add_text("n.ll", "@n = global i32 5"), ErrorKind::InUse);
    let moved = unsafe { engine.replacement().module(&handle, table(2)).commit() };
    assert!(refusal(moved, ErrorKind::Incompatible).contains("the native code of a.o holds its address"));
    let patch = engine.read_bytes("f.ll", returning("f", 1)).unwrap();
    let replaced = unsafe { engine.replacement().definitions(patch).commit() };
    assert!(
        refusal(replaced, ErrorKind::Incompatible).contains("a.o: what a native object defines cannot be replaced")
    );
}

#[test]
#[ignore = "needs clang-22"]
fn a_damaged_object_is_an_error_at_worst() {
    let source = "__thread int t; extern int optind; int v[2] = {1}; int *p = v; int f() { return t + optind + *p; }";
    let (whole, mut random, mut refused) = (object(source), fastrand::Rng::with_seed(8), 0);
    for _ in 0..1500 {
        let (engine, mut bytes) = (Engine::with_options(Options::new().worker_threads(0)), whole.clone());
        for _ in 0..random.usize(1..4) {
            bytes[random.usize(4..whole.len())] = [0, 1, 0xff, random.u8(..)][random.usize(..4)];
        }
        let link = || {
            let file = engine.read_bytes("a.o", bytes)?;
            file.symbols().and(file.check())?;
            engine.add(file).and_then(|_| engine.prepare_all())
        };
        refused += link().err().inspect(|error| assert_ne!(error.kind(), ErrorKind::Internal, "{error}")).iter().len();
    }
    assert!(refused > 100);
}

#[test]
#[ignore = "needs clang-22"]
fn the_hook_supplies_a_function_for_each_version_of_its_module() {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&asked);
    let engine = Engine::with_options(Options::new().reloadable(true).native_code(move |request| {
        log.lock().unwrap().push(request.function.unwrap().to_vec());
        Ok(compile(&format!("{CLANG} -xir"), request.ir))
    }));
    let handle = engine.add_text("f.ll", &with_assembly(10)).unwrap();
    assert_eq!([run(&engine, "f"), run(&engine, "f"), run(&engine, "count")], [10, 11, 2]);
    for (value, expected) in [(10, 12), (20, 23)] {
        let next = engine.read_bytes("f.ll", with_assembly(value)).unwrap();
        unsafe { engine.replacement().module(&handle, next).commit().map(|_| engine.reclaim()) }.unwrap();
        assert_eq!(run(&engine, "f"), expected);
    }
    assert_eq!(*asked.lock().unwrap(), [b"f"; 3]);
    assert_eq!(engine.supplied_code()[0].function.as_deref(), Some(&b"f"[..]));
    handle.remove().unwrap();
    unsafe { engine.reclaim() };
    refusal(try_run(&engine, "f"), ErrorKind::Undefined);
}

#[test]
fn the_out_of_line_atomics_of_aarch64_are_supplied() {
    let text = r#"@cell = global i32 6, align 16
        declare i32 @__aarch64_ldadd4_relax(i32, ptr)
        declare i16 @__aarch64_ldclr2_acq_rel(i16, ptr)
        declare i8 @__aarch64_cas1_acq(i8, i8, ptr)
        define i32 @f() {
          %old = call i32 @__aarch64_ldadd4_relax(i32 1, ptr @cell)
          call i16 @__aarch64_ldclr2_acq_rel(i16 2, ptr @cell)
          call i8 @__aarch64_cas1_acq(i8 5, i8 9, ptr @cell)
          call i8 @__aarch64_cas1_acq(i8 5, i8 11, ptr @cell)
          ret i32 %old
        }"#;
    let engine = crate::harness::engine(&[text]);
    assert_eq!((run(&engine, "f"), read(&engine, "cell")), (6, 9));
}

#[test]
fn a_hook_that_fails_leaves_the_rest_of_the_module_running() {
    let (options, notices) = with_notices(Options::new().native_code(|_| Err(Error::callback("no assembler"))));
    let engine = Engine::with_options(options);
    engine.add_text("f.ll", &format!("module asm \"g: ret\"\n{}", with_assembly(1))).unwrap();
    engine.add_text("inert.ll", "module asm \".globl something\"").unwrap();
    assert_eq!(notices(), ["f.ll: its `module asm` is left out: no assembler"]);
    let message = refusal(try_run(&engine, "f"), ErrorKind::Unsupported);
    assert!(
        message.contains("1: nop") && message.ends_with("nor is there native code for it: no assembler"),
        "{message}"
    );
    assert_eq!(run(&engine, "count"), 0);
}
