//! Each limit refuses what is past it, and under the defaults a small module cannot ask for much.

use hotlink::{Engine, ErrorKind, Limit, Options, Result, Tier};

use crate::harness::{address, engine, refusal, returning, run};

fn check(options: Options, text: &str) -> Result<()> {
    Engine::with_options(options.tier(Tier::Fast).verify(false)).read_bytes("m.ll", text)?.check()
}

#[track_caller]
fn require_refusal(options: Options, text: &str, limit: Limit) {
    let message = refusal(check(options, text), ErrorKind::Limit);
    assert!(message.starts_with("m.ll") && message.contains(&format!("the limit `{}`", limit.name())), "{message}");
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

fn dividing(ty: &str) -> String {
    format!(
        "define void @f(ptr %at) {{
           %a = load {ty}, ptr %at
           %b = sdiv {ty} %a, %a
           store {ty} %b, ptr %at
           ret void
         }}"
    )
}

#[test]
fn each_limit_can_be_lowered_and_raised() {
    let two = returning("f", 1) + &returning("g", 2);
    let gap = "@g = global { [100000 x i8], i8 } { [100000 x i8] zeroinitializer, i8 1 }";
    let cases = [
        (Limit::FileBytes, two.len() as u64 - 1, two.len() as u64, two.clone()),
        (Limit::Symbols, 1, 2, two),
        (Limit::Nesting, 2, 3, "@g = global [1 x [1 x { i8 }]] zeroinitializer".into()),
        (Limit::Nesting, 1, 2, "%a = type { i8 }\n%b = type { %a }\n@g = global %b undef".into()),
        (Limit::IntegerBits, 199, 200, dividing("i200")),
        (Limit::IntegerBits, 1 << 22, u64::MAX, "@g = global i8388607 1".into()),
        (Limit::VectorLanes, 7, 8, dividing("<8 x i8>")),
        (Limit::FunctionSize, 4, 5, dividing("i8")),
        (Limit::Expansion, 100, 5000, dividing("<256 x i8>")),
        (Limit::DataExpansion, 50_000, 100_001, gap.into()),
    ];
    for &limit in Limit::ALL {
        assert!(cases.iter().any(|case| case.0 == limit), "{limit:?}");
    }
    for (limit, too_low, enough, text) in cases {
        require_refusal(Options::new().limit(limit, too_low), &text, limit);
        check(Options::new().limit(limit, enough), &text).unwrap();
    }
}

#[test]
fn bitcode_is_held_to_them_too() {
    let bitcode = include_bytes!("../../engine/read/tests/read/samples/lines.bc");
    for limit in [Limit::FileBytes, Limit::Symbols, Limit::IntegerBits, Limit::FunctionSize] {
        let options = Options::new().limit(limit, 0).target(&"x86_64-linux-gnu".parse().unwrap()).unwrap();
        let outcome = Engine::with_options(options).read_bytes("m.bc", bitcode).and_then(|file| file.check());
        assert!(refusal(outcome, ErrorKind::Limit).contains(limit.name()));
    }
}

#[test]
fn huge_types_and_values_are_refused_by_default() {
    let hole = "@g = global { [4000000000 x i8], i8 } { [4000000000 x i8] zeroinitializer, i8 1 }";
    let splats = format!("define void @f() {{ {} }}", "store <9999 x i8> splat (i8 1), ptr null\n".repeat(50));
    let parameters = format!("define void @f({}i8) {{ ret void }}", "[65536 x i8], ".repeat(200));
    for (text, limit) in [
        ("@g = global i8388607 -1", Limit::IntegerBits),
        (&dividing("<4000000000 x i8>"), Limit::VectorLanes),
        (hole, Limit::DataExpansion),
        (&splats, Limit::Expansion),
        (&parameters, Limit::Expansion),
    ] {
        require_refusal(Options::new(), text, limit);
    }
}

#[test]
fn a_small_value_cannot_have_countless_members() {
    let text = format!("define void @f([60000 x {{ {} i8 }}] %value) {{ ret void }}", "{}, ".repeat(3000));
    assert!(refusal(check(Options::new(), &text), ErrorKind::Limit).contains("262,144 members"));
}

#[test]
fn every_stage_counts_towards_the_expansion() {
    let walks = lines(20, |_| "call ptr @llvm.frameaddress.p0(i32 1024)".into());
    let calls = lines(20, |_| "call void @g(i65535 %x)".into());
    let cases = lines(100, |case| format!("i32 {case}, label %join"));
    let inputs = vec!["[undef, %0]"; 101].join(", ");
    for text in [
        format!("define void @f() {{ switch i32 0, label %join [{cases}] join: phi <256 x i7> {inputs} ret void }}"),
        dividing("<128 x i200>"),
        format!("declare ptr @llvm.frameaddress.p0(i32) define void @f() {{ {walks} ret void }}"),
        format!("declare void @g(i65535) define void @f(ptr %at) {{ %x = load i65535, ptr %at {calls} ret void }}"),
    ] {
        require_refusal(Options::new().limit(Limit::Expansion, 2000), &text, Limit::Expansion);
    }
}

#[test]
fn inlining_that_would_multiply_a_large_constant_leaves_calls() {
    let twice = |level| format!("call void @level{level}()\n").repeat(2);
    let levels =
        lines(16, |level| format!("define void @level{level}() alwaysinline {{ {} ret void }}", twice(level + 1)));
    let last = "define void @level16() alwaysinline { %sum = add i131072 -1, -1  ret void }";
    check(Options::new().limit(Limit::Expansion, 10_000), &(levels + last)).unwrap();
}

#[test]
fn another_data_layout_is_refused() {
    let text = "target datalayout = \"e-p:32:32-i64:64\"\n@g = global ptr null";
    let message = refusal(check(Options::new(), text), ErrorKind::Unsupported);
    assert!(message.starts_with("m.ll:1:21: ") && message.ends_with("it has \"p:32:32\""), "{message}");
    let foreign = format!("{text}\ntarget triple = \"i686-linux-gnu\"");
    assert!(refusal(check(Options::new(), &foreign), ErrorKind::Unsupported).contains("i686"));
}

/// An aarch64 branch reaches 128 MiB. Alignment spreads these further than that, in a few pages of memory.
#[test]
fn code_can_be_further_apart_than_a_branch_reaches() {
    const COUNT: usize = 5;
    let link = |i: usize| {
        format!(
            "define i32 @f{i}() noinline align 67108864 {{
               %first = call i32 @one()
               %rest = call i32 @f{}()
               %sum = add i32 %first, %rest
               ret i32 %sum
             }}",
            i + 1
        )
    };
    let one = "
        @lowest = global i64 -1
        @highest = global i64 0
        declare ptr @llvm.returnaddress(i32)
        define i32 @one() noinline {
          %caller = call ptr @llvm.returnaddress(i32 0)
          %address = ptrtoint ptr %caller to i64
          atomicrmw umin ptr @lowest, i64 %address monotonic
          atomicrmw umax ptr @highest, i64 %address monotonic
          ret i32 1
        }";
    let text = [&lines(COUNT, link), &returning(&format!("f{COUNT}"), 0), one].concat();
    for tier in [Tier::Counting, Tier::Optimised] {
        let engine = Engine::with_options(Options::new().tier(tier));
        engine.add_text("far.ll", &text).unwrap();
        assert_eq!(run(&engine, "f0"), COUNT as i32);
        let [lowest, highest] = ["lowest", "highest"].map(|name| unsafe { *(address(&engine, name) as *const u64) });
        assert!(highest - lowest > 128 << 20);
    }
}

/// To follow each alias to the end by itself would take minutes.
#[test]
fn a_long_chain_of_aliases_is_followed_once() {
    const COUNT: usize = 5000;
    let chain = lines(COUNT, |i| format!("@a{i} = alias i8, getelementptr (i8, ptr @a{}, i64 1)", i + 1));
    let engine = engine(&[&format!("{chain} @a{COUNT} = global [{COUNT} x i8] zeroinitializer")]);
    let end = address(&engine, &format!("a{COUNT}"));
    for number in (COUNT / 2..COUNT).chain(0..COUNT / 2) {
        assert_eq!(address(&engine, &format!("a{number}")), end + COUNT - number);
    }
}

#[test]
fn a_ring_of_aliases_is_found_by_a_check() {
    let ring = "@a = alias i8, ptr @b\n@b = alias i8, ptr @a";
    assert!(refusal(check(Options::new(), ring), ErrorKind::Invalid).contains("leads back to itself"));
}

#[test]
fn a_long_run_of_zeroes_in_a_variable_keeps_what_follows_it() {
    let engine = engine(&["@g = global { i32, [300000 x i32], i32 } { i32 1, [300000 x i32] zeroinitializer, i32 2 }"]);
    let words = unsafe { std::slice::from_raw_parts(address(&engine, "g") as *const i32, 300_002) };
    assert_eq!((words[0], words[300_001], words.iter().sum()), (1, 2, 3));
}
