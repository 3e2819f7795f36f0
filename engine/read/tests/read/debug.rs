//! Debug metadata. `BLESS=1` rewrites the listings that samples are compared with.

mod listing;

use std::fmt::Write;
use std::sync::Arc;

use hotlink_debuginfo::{FunctionInfo, TypeStore};
use hotlink_ir::{GlobalKind, Module, Types};
use hotlink_read::debug;

use crate::samples::{decode_all, open, path, sample};
use crate::toolchains::run;

fn enabled(bytes: Vec<u8>, types: &Types, store: &Arc<TypeStore>) -> Module {
    let module = open(bytes, types).unwrap();
    debug::enable(&module, store);
    module
}

/// Converts all of a module's functions and variables.
fn convert_all(module: &Module, types: &Types) {
    for (id, global) in module.globals.iter().filter(|(_, global)| global.defined) {
        match global.kind {
            GlobalKind::Function => drop(module.function(types, id)),
            _ => drop(debug::variables(module, types, id)),
        }
    }
}

/// The listing of each global whose name is `wanted`, and of all the types that they reach.
fn list(bytes: Vec<u8>, wanted: impl Fn(&str) -> bool) -> String {
    let (types, store) = Default::default();
    let module = enabled(bytes, &types, &store);
    let listing = listing::of(&module, &types, &store, wanted);
    assert_eq!(debug::take_fault(&module).map(|fault| fault.to_string()), None);
    listing
}

fn assert_same_lines(name: &str, first: &str, second: &str) {
    first.lines().zip(second.lines()).for_each(|(first, second)| assert_eq!(first, second, "{name}"));
    assert_eq!(first.len(), second.len(), "{name}");
}

#[test]
fn samples_are_described_as_listed() {
    for (input, expected) in [
        ("described.bc", "described.txt"),
        ("described.ll", "described.txt"),
        ("described14.bc", "described.txt"),
        ("described_rust.bc", "described_rust.txt"),
        ("claims.ll", "claims.txt"),
    ] {
        let listing =
            list(sample(input), |name| !name.starts_with("_Z") || name.contains("counterE") && name.len() < 30);
        if std::env::var_os("BLESS").is_some() && !matches!(input, "described.ll" | "described14.bc") {
            std::fs::write(path(expected), &listing).unwrap();
        }
        assert_same_lines(input, &listing, &String::from_utf8(sample(expected)).unwrap());
    }
}

#[test]
fn a_function_costs_only_the_types_that_it_reaches() {
    let (types, store) = Default::default();
    let module = enabled(sample("described.bc"), &types, &store);
    assert_eq!(store.count(), 0);
    module.function(&types, module.find(b"_ZN4Base4sizeEv").unwrap()).unwrap();
    let some = store.count();
    convert_all(&module, &types);
    let all = store.count();
    assert!(0 < some && some < all, "{some} of {all}");
    convert_all(&enabled(sample("described.ll"), &types, &store), &types);
    assert_eq!(store.count(), all);
}

#[test]
fn lines_are_found_without_the_option() {
    for name in ["described.bc", "described.ll"] {
        let types = Types::default();
        let module = open(sample(name), &types).unwrap();
        let id = module.find(b"measure").unwrap();
        let annotations = debug::with_locations(&module, &types, id).unwrap().body.debug.unwrap();
        let function: &FunctionInfo = annotations.frames[0].description.downcast_ref().unwrap();
        assert_eq!((&*function.subprogram().file.name, function.subprogram().line), ("described.cpp", 36));
        assert!(module.function(&types, id).unwrap().body.debug.is_none());
    }
}

#[test]
fn broken_metadata_is_told_once_and_leaves_the_lines() {
    let text = String::from_utf8(sample("claims.ll")).unwrap();
    for (good, bad) in [
        ("!4 = distinct !DILexicalBlock(scope: !3", "!4 = distinct !DILexicalBlock(scope: !4"),
        ("unit: !0", "unit: !1"),
        ("unit: !0", "unit: !999"),
    ] {
        let (types, store) = Default::default();
        let module = enabled(text.replace(good, bad).into(), &types, &store);
        let body = module.function(&types, module.find(b"f").unwrap()).unwrap().body;
        assert!(body.debug.is_none() && body.values().any(|value| body[value].line == 3), "{bad}");
        assert!(debug::take_fault(&module).is_some() && debug::take_fault(&module).is_none(), "{bad}");
    }
}

#[test]
fn long_chains_need_no_stack() {
    const LENGTH: usize = 20_000;
    let mut text = String::from_utf8(sample("claims.ll")).unwrap();
    text = text.replace("!DILexicalBlock(scope: !3", "!DILexicalBlock(scope: !100").replace("type: !2)", "type: !101)");
    for number in (100..100 + 2 * LENGTH).step_by(2) {
        let is_last = number == 98 + 2 * LENGTH;
        let (scope, base) = if is_last { (3, 2) } else { (number + 2, number + 3) };
        writeln!(text, "!{number} = distinct !DILexicalBlock(scope: !{scope}, file: !1)").unwrap();
        writeln!(text, "!{} = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !{base})", number + 1).unwrap();
    }
    let (types, store) = Default::default();
    let module = enabled(text.into(), &types, &store);
    convert_all(&module, &types);
    assert!(debug::take_fault(&module).is_none() && store.count() > LENGTH);
}

#[test]
fn damage_never_fails_what_reads_without_debug_information() {
    let mut random = fastrand::Rng::with_seed(6);
    for name in ["described.bc", "described14.bc", "described_rust.bc", "described.ll"] {
        let original = sample(name);
        for round in 0..300 {
            let mut bytes = original.clone();
            for _ in 0..random.usize(1..4) {
                let byte = &mut bytes[random.usize(..original.len())];
                *byte ^= 1 << random.u8(..if name.ends_with(".ll") { 3 } else { 8 });
            }
            let (types, store) = Default::default();
            let Ok(module) = open(bytes, &types) else { continue };
            let plain = decode_all(&module, &types).is_ok();
            debug::enable(&module, &store);
            assert_eq!(decode_all(&module, &types).is_ok(), plain, "{name}, round {round}");
            convert_all(&module, &types);
        }
    }
}

fn check_bitcode_against_text(clang: &str) {
    for options in ["-O0 -fdebug-macro described.cpp", "-O2 described.cpp", "-O2 features.c", "-O0 features.cpp"] {
        let command = format!("{clang} -g {options} -emit-llvm -o -");
        let [bitcode, text] = ["-c", "-S"].map(|form| list(run(&format!("{command} {form}")), |_| true));
        assert_same_lines(&command, &bitcode, &text);
    }
}

#[test]
#[ignore = "needs clang-14"]
fn clang_14() {
    check_bitcode_against_text("clang-14");
}

#[test]
#[ignore = "needs clang-22"]
fn clang_22() {
    check_bitcode_against_text("clang-22");
}

/// Which of the shared classes a generated module uses is up to its number, and so are two types of its own.
fn generated_source(modules: std::ops::Range<usize>) -> String {
    const CLASSES: usize = 60;
    let mut source = String::from(
        "namespace shared {
        template <class T> struct Vector { T *first, *last; T &at(long i) { return first[i]; } template <class U> void add(U) {} };
        template <class K, class V> struct Map { struct Node { K key; V value; Node *left, *right; } *root; };
        struct Object { virtual int id() { return 0; } struct Class0 *any; };\n",
    );
    for class in 0..CLASSES {
        let next = (class * 7 + 1) % CLASSES;
        let fields = format!("struct Class{next} *next; Vector<Class{class}> items; Map<int, Class{class} *> index;");
        let more =
            format!("enum Kind {{ a, b{class} }} kind; unsigned bits : 3; int id() override {{ return {class}; }}");
        writeln!(source, "struct Class{class} : Object {{ {fields} {more} }};").unwrap();
    }
    source += "}\n";
    for module in modules {
        let [a, b] = [module % CLASSES, module * 13 % CLASSES];
        writeln!(source, "struct Own{module} {{ shared::Class{a} a; shared::Vector<Own{module}> more; }};").unwrap();
        let body = format!("Own{module} own; shared::Class{b} b; b.items.add({module}l); return b.items.at(0).id();");
        writeln!(source, "int run{module}() {{ {body} }}").unwrap();
    }
    source
}

/// One module that has all the functions of the 200 holds exactly their distinct types.
#[test]
#[ignore = "needs clang-22"]
fn modules_that_share_headers_share_their_types() {
    const MODULES: usize = 200;
    let folder = tempfile::tempdir().unwrap();
    let store_size = |sources: Vec<String>| {
        let (types, store, file) = (Types::default(), Arc::default(), folder.path().join("module.cpp"));
        for source in sources {
            std::fs::write(&file, source).unwrap();
            let bitcode = run(&format!("clang-22 -g -fstandalone-debug -c -emit-llvm {} -o -", file.display()));
            convert_all(&enabled(bitcode, &types, &store), &types);
        }
        println!("{} types in {} bytes", store.count(), store.size_in_bytes());
        store.size_in_bytes()
    };
    let distinct = store_size(vec![generated_source(0..MODULES)]);
    let merged = store_size((0..MODULES).map(|module| generated_source(module..module + 1)).collect());
    assert!(merged * 10 <= distinct * 11, "{merged} bytes for {distinct}");
}
