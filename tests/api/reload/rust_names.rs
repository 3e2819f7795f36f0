//! Rust's definitions whose hashes an insertion changes, or hands to others.

use hotlink::ErrorKind;

use super::{Program, counter};
use crate::harness::{refusal, returning, run};

const CLOSURE: &str = "3app5setup28_$u7b$$u7b$closure$u7d$$u7d$";
const SHIM: &str = "4core3ops8function6FnOnce9call_once";

fn name(path: &str, hash: usize) -> String {
    format!("\"_ZN{path}17h{hash:016x}E\"")
}

/// A module of closures that return `values`, one of their shims, and one that lists those. Hashes count from `first`.
fn closures(first: usize, values: &[i32]) -> [String; 3] {
    let (mut modules, mut entries) = <([String; 3], Vec<_>)>::default();
    for (hash, &value) in (first..).zip(values) {
        let (closure, shim) = (name(CLOSURE, hash), name(SHIM, hash));
        modules[0] += &returning(&closure, value);
        modules[1] +=
            &format!("declare i32 @{closure}() define i32 @{shim}() {{ %v = call i32 @{closure}() ret i32 %v }}\n");
        modules[2] += &format!("declare i32 @{shim}()\n");
        entries.push(format!("ptr @{shim}"));
    }
    modules[2] += &format!("@table = private constant [{} x ptr] [{}]\n", values.len(), entries.join(", "));
    modules[2] += &format!("define ptr @{}() {{ ret ptr @table }}", name("3app5setup", 0));
    modules
}

fn stored<const N: usize>(values: [i32; N]) -> (Program, impl Fn() -> [i32; N]) {
    let program = Program::new(&closures(0, &values).each_ref().map(String::as_str));
    let setup = name("3app5setup", 0);
    let table = unsafe { program.function::<fn() -> *const u8>(setup.trim_matches('"')).unwrap().call() }.unwrap();
    let pointers = unsafe { table.cast::<[extern "C" fn() -> i32; N]>().read() };
    (program, move || pointers.map(|it| it()))
}

fn replace(program: &Program, texts: &[String]) -> hotlink::Result<()> {
    let steps = program.modules.iter().zip(texts);
    let replacement = steps.fold(program.replacement(), |all, (module, text)| all.module(module, program.file(text)));
    unsafe { replacement.commit() }.map(drop).inspect(|()| program.sweep())
}

#[test]
fn stored_closures_keep_their_bodies_and_follow_edits() {
    for is_compiled in [false, true] {
        let (program, call) = stored([1, 2]);
        assert!(!is_compiled || call() == [1, 2]);
        replace(&program, &closures(0, &[9, 1, 2])).unwrap();
        assert_eq!(call(), [1, 2]);
        replace(&program, &closures(0, &[9, 10, 2])).unwrap();
        assert_eq!(call(), [10, 2]);
        replace(&program, &closures(0, &[2, 9, 10])).unwrap();
        replace(&program, &closures(100, &[2, 9, 10])).unwrap();
        replace(&program, &closures(100, &[20, 9, 11])).unwrap();
        assert_eq!(call(), [11, 20]);
    }
}

#[test]
fn a_removed_closure_keeps_its_body_when_others_take_its_name() {
    let (program, call) = stored([1, 2]);
    for values in [&[2][..], &[7, 2], &[7, 3]] {
        replace(&program, &closures(0, values)).unwrap();
    }
    assert_eq!(call(), [1, 3]);
}

#[test]
fn stored_closures_in_doubt_are_refused() {
    let (program, call) = stored([1, 2]);
    let message = refusal(replace(&program, &closures(0, &[9, 10, 2])), ErrorKind::Incompatible);
    assert!(message.contains("cannot be told from the other closures"), "{message}");
    let message = refusal(replace(&program, &closures(0, &[2, 1])[..1]), ErrorKind::Incompatible);
    assert!(message.contains("changes places"), "{message}");
    assert_eq!(call(), [1, 2]);
}

#[test]
fn statics_of_one_name_are_told_apart_by_their_users_or_refused() {
    let version = |users: &[usize], first: usize| -> String {
        let one = |(hash, &user): (usize, &usize)| {
            let (variable, function) = (name("3app1N", hash), name(&format!("3app2f{user}"), 0));
            format!("@{variable} = internal thread_local global i32 0\n{}", counter(&function, &variable, 1))
        };
        (first..).zip(users).map(one).collect()
    };
    let program = Program::new(&[&version(&[1, 2], 0)]);
    let count = |user| run(&program, name(&format!("3app2f{user}"), 0).trim_matches('"'));
    assert_eq!([1, 1, 2].map(count), [1, 2, 1]);
    program.reload(0, &version(&[1, 2], 100));
    assert_eq!([1, 2].map(count), [3, 2]);
    program.reload(0, &version(&[3, 1, 2], 100));
    assert_eq!([1, 2, 3].map(count), [4, 3, 1]);
    let message = refusal(program.try_reload(0, &version(&[4, 5, 1, 2], 100)), ErrorKind::Incompatible);
    assert!(message.contains("cannot be told from the other static variables"), "{message}");
}
