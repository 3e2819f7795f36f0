//! Neither threads nor the cache change a byte.

use std::fmt::Write;

use hotlink::Options;
use hotlink::lto::{Keep, Objects};

use super::{in_partitions, link_with, load};
use crate::harness::run;

const FUNCTIONS: usize = 24;
const MODULES: usize = 3;

/// A function that adds to its argument some number of times, and then calls others.
#[derive(Clone)]
struct Body {
    additions: usize,
    constant: u32,
    callees: Vec<usize>,
    is_noinline: bool,
}

fn random_body(random: &mut fastrand::Rng) -> Body {
    Body {
        additions: [0, 1, 3, 30, 400][random.usize(..5)],
        constant: random.u32(..100),
        callees: (0..random.usize(1..3)).map(|_| random.usize(..FUNCTIONS)).collect(),
        is_noinline: random.usize(..8) == 0,
    }
}

/// The calls form cycles, in which what is inlined could depend on who asks first. Each lowers `%depth`.
fn modules(bodies: &[Body]) -> Vec<String> {
    let mut texts = vec![String::new(); MODULES];
    for (number, Body { additions, constant, callees, is_noinline }) in bodies.iter().enumerate() {
        for text in texts.iter_mut().enumerate().filter(|it| it.0 != number % MODULES).map(|it| it.1) {
            writeln!(text, "declare i32 @f{number}(i32)").unwrap();
        }
        let (text, attribute) = (&mut texts[number % MODULES], if *is_noinline { "noinline" } else { "" });
        writeln!(text, "define i32 @f{number}(i32 %depth) {attribute} {{\n%ends = icmp eq i32 %depth, 0").unwrap();
        writeln!(
            text,
            "br i1 %ends, label %end, label %more\nend:\nret i32 {constant}\nmore:\n%v0 = sub i32 %depth, 1"
        )
        .unwrap();
        (0..*additions).for_each(|step| writeln!(text, "%v{} = add i32 %v{step}, %depth", step + 1).unwrap());
        for (step, callee) in (*additions..).zip(callees) {
            writeln!(text, "%r{step} = call i32 @f{callee}(i32 %v0)\n%v{} = xor i32 %v{step}, %r{step}", step + 1)
                .unwrap();
        }
        writeln!(text, "ret i32 %v{}\n}}", additions + callees.len()).unwrap();
    }
    texts[0].push_str("define i32 @entry() {\n%r = call i32 @f0(i32 6)\nret i32 %r\n}");
    texts
}

fn value(bodies: &[Body], number: usize, depth: u32) -> u32 {
    let Body { additions, constant, callees, .. } = &bodies[number];
    let Some(lower) = depth.checked_sub(1) else { return *constant };
    callees.iter().fold(lower + *additions as u32 * depth, |sum, &callee| sum ^ value(bodies, callee, lower))
}

fn build(bodies: &[Body], options: Options) -> Objects {
    let texts = modules(bodies);
    let mut lto = link_with(options.verify(false), &texts.iter().map(String::as_str).collect::<Vec<_>>());
    lto.keep_all(Keep::All);
    in_partitions(lto, 2).unwrap()
}

fn are_same(a: &Objects, b: &Objects) -> bool {
    a.files.iter().map(|file| &*file.bytes).eq(b.files.iter().map(|file| &*file.bytes))
}

#[test]
fn a_relink_after_random_edits_gives_the_bytes_of_a_fresh_link() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(11));
    let cached = || Options::new().cache(folder.path().join("cache")).worker_threads(3);
    let mut bodies: Vec<_> = (0..FUNCTIONS).map(|_| random_body(&mut random)).collect();
    for edit in 0..4 {
        let relinked = build(&bodies, cached());
        assert!(are_same(&relinked, &build(&bodies, Options::new().worker_threads(0))), "edit {edit}");
        assert_eq!(relinked.statistics.functions_cached != 0, edit != 0);
        assert_eq!(run(&load(&relinked), "entry") as u32, value(&bodies, 0, 6));
        bodies[random.usize(..FUNCTIONS)] = random_body(&mut random);
    }
}

#[test]
fn a_caller_is_compiled_again_only_if_an_edit_could_change_what_it_inlines() {
    let folder = tempfile::tempdir().unwrap();
    let compiled = |additions, constant| {
        let caller = Body { additions: 0, constant: 1, callees: vec![1], is_noinline: true };
        let bodies = [caller, Body { additions, constant, callees: Vec::new(), is_noinline: false }];
        let objects = build(&bodies, Options::new().cache(folder.path().join("cache")));
        assert!(are_same(&objects, &build(&bodies, Options::new())));
        objects.statistics.functions_compiled()
    };
    assert_eq!([compiled(600, 1), compiled(600, 1), compiled(610, 2), compiled(1, 2), compiled(1, 3)], [3, 0, 1, 2, 2]);
}
