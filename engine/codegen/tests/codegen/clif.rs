//! Functions from a Cranelift front end, and the safety net.

use cranelift_codegen::ir::{Function, TrapCode, types};
use hotlink_codegen::{Compiled, Compiler, Cpu, Effort, Options, Reference, Symbol, Target};
use hotlink_ir::{Architecture, ErrorKind, Result};

use crate::modules::{ARCHITECTURES, verified};

fn parse(text: &str) -> Function {
    cranelift_reader::parse_functions(text).unwrap().remove(0)
}

fn compile(text: &str, architecture: Architecture, options: Options) -> Result<Compiled> {
    Compiler::default().compile_clif(&Target::new(architecture, Cpu::Baseline), &parse(text), options)
}

#[test]
fn calls_and_addresses_are_told_apart_and_nothing_is_near() {
    let text = "
        function %f() -> i64, i64, i64 system_v {
            gv0 = symbol colocated %table
            gv1 = symbol tls %counter
            fn0 = colocated u3:4() system_v
            fn1 = %Memcpy() system_v
        block0:
            call fn0()
            call fn1()
            v0 = func_addr.i64 fn0
            v1 = symbol_value.i64 gv0
            v2 = tls_value.i64 gv1
            return v0, v1, v2
        }";
    for architecture in ARCHITECTURES {
        let artefact = compile(text, architecture, verified(Effort::Plain)).unwrap().artefact;
        let index = |symbol| artefact.symbols.iter().position(|it| *it == symbol).unwrap() as u32;
        let mut references: Vec<_> = artefact.relocations.iter().map(|relocation| relocation.target).collect();
        references.retain(|&reference| reference != Reference::TlsGetAddr);
        references.dedup();
        let user = index(Symbol::User { namespace: 3, index: 4 });
        let expected = [
            Reference::Slot(user),
            Reference::Slot(index(Symbol::Library("memcpy".into()))),
            Reference::Address(user),
            Reference::Address(index(Symbol::Named("table".into()))),
            Reference::ThreadLocal(index(Symbol::Named("counter".into()))),
        ];
        assert_eq!(references, expected);
    }
}

#[test]
fn lines_traps_and_stack_maps_are_found_by_offset() {
    let text = "
        function %f(i64) system_v {
            ss0 = explicit_slot 8
            fn0 = %collect() system_v
        block0(v0: i64):
            @0010 v1 = stack_addr.i64 ss0
            @0010 store notrap v0, v1
            @0020 call fn0(), stack_map=[i64 @ ss0+0]
            @0030 trap user7
        }";
    for architecture in ARCHITECTURES {
        let sites = compile(text, architecture, verified(Effort::Optimised)).unwrap().artefact.sites;
        let (call, trap) = (sites.stack_maps[0].offset, sites.traps[0].offset);
        assert_eq!(*sites.stack_map(call).unwrap().entries, [(types::I64, 0)]);
        assert_eq!(sites.trap(trap), TrapCode::user(7));
        assert_eq!([0, call - 1, trap].map(|offset| sites.line(offset)), [None, Some(0x20), Some(0x30)]);
    }
}

#[test]
fn a_failure_of_the_optimiser_is_retried_and_reported() {
    let text = "
        function %minimum(i128, i128) -> i128 system_v {
        block0(v0: i128, v1: i128):
            v2 = icmp slt v0, v1
            v3 = select v2, v0, v1
            return v3
        }";
    let retry = compile(text, Architecture::X86_64, verified(Effort::Optimised)).unwrap().retry.unwrap();
    assert!(retry.message().contains("smin"), "{retry}");
}

#[test]
fn a_panic_is_an_error_and_leaves_the_compiler_usable() {
    let (mut compiler, target) = (Compiler::default(), Target::new(Architecture::Aarch64, Cpu::Baseline));
    let mut compile = |text| compiler.compile_clif(&target, &parse(text), verified(Effort::Fast));
    let error = compile("function %f(i64 sarg(8)) system_v {\n block0(v0: i64):\n return\n }").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Internal);
    assert!(error.message().contains("StructArgument"), "{error}");
    compile("function %f() system_v {\n block0:\n return\n }").unwrap();
}

#[test]
fn invalid_clif_is_the_front_ends_fault() {
    let text = "function %f(i32) -> i64 system_v {\n block0(v0: i32):\n return v0\n }";
    assert_eq!(compile(text, Architecture::X86_64, verified(Effort::Fast)).unwrap_err().kind(), ErrorKind::Invalid);
}

#[test]
fn times_and_listings_come_only_when_asked_for() {
    let (text, plain) = ("function %f() system_v {\n block0:\n return\n }", Options::new(Effort::Optimised));
    let quiet = compile(text, Architecture::X86_64, plain).unwrap();
    assert!(quiet.times.is_empty() && quiet.listing.is_none());
    let full = compile(text, Architecture::X86_64, Options { time: true, listing: true, ..plain }).unwrap();
    assert!(full.times.iter().any(|&(step, _)| step == "cranelift: allocate registers"));
    assert!(full.listing.unwrap().assembly.contains("ret"));
    assert_eq!(full.artefact, quiet.artefact);
}

/// Rust destroys a thread's locals, Cranelift's among them, before it is done running the thread's code.
#[test]
fn a_thread_can_compile_while_it_ends() {
    struct CompilesLast(Function, std::sync::mpsc::Sender<bool>);
    impl Drop for CompilesLast {
        fn drop(&mut self) {
            self.1.send(compiles(&self.0)).unwrap();
        }
    }
    fn compiles(function: &Function) -> bool {
        let target = Target::new(Architecture::HOST, Cpu::Baseline);
        Compiler::default().compile_clif(&target, function, verified(Effort::Fast)).is_ok()
    }
    thread_local!(static LAST: std::cell::OnceCell<CompilesLast> = const { std::cell::OnceCell::new() });
    let (sender, receiver) = std::sync::mpsc::channel();
    let guard = CompilesLast(parse("function %f() system_v {\n block0:\n return\n }"), sender);
    let thread = std::thread::spawn(|| LAST.with(|last| compiles(&last.get_or_init(|| guard).0)));
    assert!(thread.join().unwrap() && receiver.recv().unwrap());
}
