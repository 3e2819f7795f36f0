//! Edits of C and C++ as clang compiles them.

use hotlink::{ErrorKind, ModuleFile, Reloaded, Result};

use super::{NOTHING, Program, counting, names};
use crate::harness::{self, Notes, refusal, run};

fn compile(program: &Program, flags: &str, source: &str) -> ModuleFile {
    program.read_bytes("edited", harness::compile(&format!("clang-22 -c -emit-llvm -g -O1 {flags}"), source)).unwrap()
}

fn try_edit(program: &Program, flags: &str, source: &str) -> Result<Reloaded> {
    unsafe { program.replacement().module(&program.modules[0], compile(program, flags, source)).commit() }
}

const C: &str = "-xc -Xclang -disable-llvm-passes";
const CPP: &str = "-xc++ -Xclang -disable-llvm-passes";

const OBJECTS: &str = r#"
    extern "C" void note(int);
    struct Noisy { int n; Noisy(int n) : n(n) { note(n); } ~Noisy() { note(-n); } };
    struct Shape { virtual int sides() { return 0; } };
    struct Square : Shape { /* override */ };
    /* first */
    Noisy one(1);
    static Noisy pair[] = {2, 3};
    static Shape *shape = new Square;
    extern "C" int sides() { static Noisy local(4); return shape->sides() + local.n++ + one.n + pair[1].n; }"#;

#[test]
#[ignore = "needs clang-22"]
fn cpp_objects_are_made_and_destroyed_once() {
    let (program, notes) = (Program::with(counting(), &[NOTHING]), Notes::default());
    notes.attach(&program);
    try_edit(&program, CPP, OBJECTS).unwrap();
    assert_eq!(((0..20).fold(0, |_, _| run(&program, "sides")), notes.take()), (27, vec![1, 2, 3, 4]));

    let edited = OBJECTS.replace("/* first */", "Noisy more[] = {5, 6, 7}; int sum = more[0].n + 3; Noisy last(sum);");
    let edited = edited.replace("/* override */", "int sides() override { return 400; }");
    try_edit(&program, CPP, &edited).unwrap();
    program.sweep();
    assert_eq!((run(&program, "sides"), notes.take()), (428, vec![5, 6, 7, 8]));

    let again = program.replacement().module(&program.modules[0], compile(&program, CPP, &edited));
    unsafe { again.reset("sides::local").commit() }.unwrap();
    assert_eq!((run(&program, "sides"), notes.take()), (408, vec![4]));
    drop(program);
    assert_eq!(notes.take(), [-5, -8, -7, -6, -5, -25, -3, -2, -1]);
}

#[test]
#[ignore = "needs clang-22"]
fn a_new_object_is_refused_if_its_initialiser_is_merged_with_others() {
    let (program, notes) = (Program::new(&[NOTHING]), Notes::default());
    notes.attach(&program);
    try_edit(&program, "-xc++", OBJECTS).unwrap();
    try_edit(&program, "-xc++", &OBJECTS.replace("return 0", "return 1")).unwrap();
    assert_eq!(notes.take(), [1, 2, 3]);
    let edited = OBJECTS.replace("/* first */", "Noisy more(5);");
    assert!(refusal(try_edit(&program, "-xc++", &edited), ErrorKind::Incompatible).contains("`more`"));
}

#[test]
#[ignore = "needs clang-22"]
fn a_function_that_only_moves_keeps_its_code_and_gets_its_new_lines() {
    let source = r#"
        __attribute__((noinline)) static void *here(void) { return __builtin_return_address(0); }
        void *where(void) { char *it = here(); return it - 1; }
        int letter(void) { static int n; return "abc"[n++]; }"#;
    let program = Program::new(&[NOTHING]);
    try_edit(&program, C, source).unwrap();
    let line = || unsafe {
        let address = program.function::<fn() -> *const u8>("where").unwrap().call().unwrap().addr();
        program.source_frames(&program.locate(address).unwrap())[0].line
    };
    assert_eq!((line(), run(&program, "letter")), (3, 97));
    for (lines, letter) in [(2, 98), (5, 99)] {
        let compiled = program.statistics().functions_compiled();
        let edited = format!("const char *added(void) {{ return \"first\"; }}{}{source}", "\n".repeat(lines));
        assert_eq!(names(try_edit(&program, C, &edited).unwrap().changed()), "");
        program.sweep();
        assert_eq!(run(&program, "letter"), letter);
        assert_eq!(program.statistics().functions_compiled(), compiled);
        assert_eq!(line(), 3 + lines as u32);
    }
}
