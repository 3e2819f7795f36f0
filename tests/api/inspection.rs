//! What a host can learn: a file's symbols, the meaning of an address, and statistics.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use hotlink::{Engine, ErrorKind, Form, Options, SymbolKind, Triple};

use crate::harness::{calling, engine, refusal, returning, run, try_run};

#[test]
fn symbols_are_listed_without_adding_the_module() {
    let text = "
        @counter = hidden thread_local global i32 0
        @optional = extern_weak global i32
        define internal void @helper() { ret void }
        @other = weak alias void (), ptr @helper
        declare void @needed()
        declare void @llvm.trap()";
    let engine = engine(&[]);
    let symbols = engine.read_bytes("listed.ll", text).unwrap().symbols().unwrap();
    let listed: Vec<_> =
        symbols.iter().map(|it| (&*it.name, it.kind, [it.defined, it.local, it.weak, it.hidden])).collect();
    let expected: [(&[u8], _, _); _] = [
        (b"counter", SymbolKind::ThreadLocal, [true, false, false, true]),
        (b"optional", SymbolKind::Variable, [false, false, true, false]),
        (b"helper", SymbolKind::Function, [true, true, false, false]),
        (b"other", SymbolKind::Alias, [true, false, true, false]),
        (b"needed", SymbolKind::Function, [false; 4]),
    ];
    assert_eq!((&*listed, engine.contains("counter")), (&expected[..], Ok(false)));
}

#[test]
fn an_engine_for_either_target_checks_and_prints_but_only_the_hosts_runs() {
    for name in ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"] {
        let triple: Triple = name.parse().unwrap();
        let engine = Engine::with_options(Options::new().target(&triple).unwrap());
        let file = engine.read_bytes("f.ll", format!("target triple = \"{name}\"\n{}", returning("f", 1))).unwrap();
        assert_eq!((file.target(), file.check()), (Some(triple.clone()), Ok(())));
        assert!(file.emit_function("f", Form::Assembly).unwrap().unwrap().contains("ret"));
        engine.add(file).unwrap();
        assert_eq!(try_run(&engine, "f").is_ok(), triple.architecture == Triple::host().architecture);
    }
    refusal(Options::new().target(&"riscv64gc-unknown-linux-gnu".parse().unwrap()), ErrorKind::Unsupported);
}

#[test]
fn a_return_address_leads_to_its_function_and_line() {
    static RETURN_ADDRESS: AtomicUsize = AtomicUsize::new(0);
    let engine = engine(&[r#"
        @seen = external global ptr
        declare ptr @llvm.returnaddress(i32)
        define void @inner() noinline optnone {
          %address = call ptr @llvm.returnaddress(i32 0)
          store ptr %address, ptr @seen
          ret void
        }
        define i32 @outer() !dbg !0 {
          call void @inner(), !dbg !1
          ret i32 0, !dbg !2
        }
        !0 = distinct !DISubprogram(name: "outer", line: 40)
        !1 = !DILocation(line: 41, scope: !0)
        !2 = !DILocation(line: 42, scope: !0)"#]);
    engine.define_address("seen", RETURN_ADDRESS.as_ptr().cast()).unwrap();
    run(&engine, "outer");
    let address = RETURN_ADDRESS.load(SeqCst) - 1;
    let found = unsafe { engine.locate(address) }.unwrap();
    assert_eq!((found.name(), found.line(), found.trap_code()), (&b"outer"[..], Some(41), None));
    assert_eq!(found.start() + found.offset() as usize, address);
    for elsewhere in [0, usize::MAX, RETURN_ADDRESS.as_ptr().addr()] {
        assert!(unsafe { engine.locate(elsewhere) }.is_none());
    }
    assert!(unsafe { Engine::new().locate(address).is_none() });
}

#[test]
fn statistics_show_that_only_what_is_called_is_compiled() {
    let unoptimised = calling("caller", "getpid").replace("() {", "() noinline optnone {");
    let engine = engine(&[&unoptimised, &returning("unused", 0)]);
    run(&engine, "caller");
    let now = engine.statistics();
    assert_eq!([now.modules_added, now.functions_defined, now.symbols_imported], [2, 2, 1]);
    assert_eq!([now.functions_decoded, now.functions_compiled_fast, now.functions_compiled()], [1, 1, 1]);
    assert!(now.code_bytes > 0 && now.passes.is_empty());
}

#[test]
fn pass_times_include_cranelifts_and_can_be_read_at_any_moment() {
    let engine = Engine::with_options(Options::new().time_passes(true));
    let runs = |part: &str| -> u64 {
        engine.statistics().passes.iter().filter(|pass| pass.name.to_lowercase().contains(part)).map(|it| it.runs).sum()
    };
    engine.add_text("f.ll", &returning("f", 1)).unwrap();
    assert_eq!([runs("read index"), runs("allocate registers")], [1, 0]);
    run(&engine, "f");
    assert_eq!(runs("allocate registers"), 1);
}
