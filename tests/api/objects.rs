//! Link-time optimisation to object files. An engine loads the objects to run them, so no linker is needed.

mod repeatable;
mod work_folder;

use std::collections::BTreeSet;

use hotlink::lto::{Keep, Lto, Objects, Resolution, Stage};
use hotlink::{Cpu, Engine, ErrorKind, Options, Result};
use object::read::elf::ElfFile64;
use object::{Architecture, Endianness, Object, ObjectSection, ObjectSymbol};

use crate::harness::{calling, refusal, returning, run};

fn link_with(options: Options, modules: &[&str]) -> Lto {
    let mut lto = Lto::new(options);
    for (number, text) in modules.iter().enumerate() {
        lto.add(lto.read_bytes(&format!("{number}.ll"), *text).unwrap()).unwrap();
    }
    lto
}

/// A link that keeps `entry`.
fn link(modules: &[&str]) -> Lto {
    let mut lto = link_with(Options::new(), modules);
    lto.keep("entry");
    lto
}

fn in_partitions(mut lto: Lto, count: usize) -> Result<Objects> {
    lto.set_partitions(count.try_into().unwrap());
    lto.compile()
}

fn parse(objects: &Objects) -> impl Iterator<Item = ElfFile64<'_, Endianness>> {
    objects.files.iter().map(|file| ElfFile64::parse(&*file.bytes).unwrap())
}

/// The names that the objects define, either for others or only for themselves.
fn defined(objects: &Objects, is_global: bool) -> Vec<String> {
    let mut names = BTreeSet::new();
    for file in parse(objects) {
        let symbols = file.symbols().filter(|it| !it.is_undefined() && it.kind() != object::SymbolKind::File);
        names.extend(symbols.filter(|it| it.is_global() == is_global).map(|it| it.name().unwrap().to_owned()));
    }
    names
        .into_iter()
        .filter(|name| !name.is_empty() && !name.starts_with(".L") && !name.contains(".hotlink."))
        .collect()
}

fn load(objects: &Objects) -> Engine {
    let engine = Engine::new();
    objects.files.iter().for_each(|file| drop(engine.add_bytes(&file.name, file.bytes.to_vec()).unwrap()));
    engine
}

const LIBRARY: &str = "
    @count = global i32 5
    @table = constant [2 x ptr] [ptr @up, ptr @down]
    @unused = global ptr @dead
    @mine = internal thread_local global i32 30
    @other_name = alias i32 (), ptr @up

    declare i32 @missing()
    define i32 @dead() { %r = call i32 @missing()  ret i32 %r }
    define i32 @tiny() { ret i32 1 }
    define i32 @up() noinline { %n = load i32, ptr @count  %m = add i32 %n, 1  store i32 %m, ptr @count  ret i32 %m }
    define hidden i32 @down() noinline { %n = load volatile i32, ptr @mine  ret i32 %n }
    define linkonce_odr i32 @inline_only() { ret i32 0 }";

const USER: &str = "
    @table = external constant [2 x ptr]
    @index = internal global i32 1
    declare i32 @tiny()
    declare i32 @other_name()

    define i32 @entry() {
      %a = call i32 @tiny()
      %b = call i32 @other_name()
      %index = load volatile i32, ptr @index
      %slot = getelementptr ptr, ptr @table, i32 %index
      %callee = load ptr, ptr %slot
      %c = call i32 %callee()
      %ab = add i32 %a, %b
      %sum = add i32 %ab, %c
      ret i32 %sum
    }";

#[test]
fn what_is_not_kept_is_internalised_or_dropped_in_any_number_of_partitions() {
    for count in [1, 2, 7] {
        let objects = in_partitions(link(&[USER, LIBRARY]), count).unwrap();
        assert_eq!(objects.files.len(), count);
        assert_eq!(defined(&objects, true), ["entry"]);
        assert_eq!(defined(&objects, false), ["count", "down", "index", "mine", "other_name", "table", "up"]);
        assert!(objects.undefined.iter().all(|name| name == b"__tls_get_addr"), "{:?}", objects.undefined);
        assert_eq!(objects.statistics.functions_compiled(), 3);
        assert_eq!(run(&load(&objects), "entry"), 37);
    }
}

#[test]
fn whole_classes_can_be_kept() {
    let kept = |class| {
        let mut lto = link_with(Options::new(), &[LIBRARY]);
        lto.keep_all(class);
        defined(&lto.compile().unwrap(), true).join(" ")
    };
    assert_eq!(kept(Keep::Named), "");
    assert_eq!(kept(Keep::Exported), "count dead other_name table tiny unused up");
    assert_eq!(kept(Keep::All), "count dead down other_name table tiny unused up");
}

#[test]
fn the_objects_of_two_links_do_not_clash() {
    let engine = Engine::new();
    for name in ["first", "second"] {
        let mut lto = link_with(Options::new(), &[&USER.replace("entry", name), LIBRARY]);
        lto.keep(name);
        for file in in_partitions(lto, 3).unwrap().files {
            engine.add_bytes(&file.name, file.bytes.to_vec()).unwrap();
        }
    }
    assert_eq!([run(&engine, "first"), run(&engine, "second")], [37, 37]);
}

fn weak(value: i32) -> String {
    returning("choice", value).replace("define", "define weak")
}

#[test]
fn the_caller_says_which_definition_prevails() {
    let build = |winner: usize| {
        let mut lto = link(&[&calling("entry", "choice")]);
        for number in 0..2 {
            let file = lto.read_bytes("weak.ll", weak(10 + number as i32)).unwrap();
            lto.add_resolved(file, |_| Resolution::new().prevails(number == winner)).unwrap();
        }
        lto.compile().unwrap()
    };
    assert_eq!([0, 1].map(|winner| run(&load(&build(winner)), "entry")), [10, 11]);
    assert_eq!(build(2).undefined, [b"choice"]);
}

#[test]
fn a_constructor_goes_with_the_variable_that_lost() {
    let module = "
        $guarded = comdat any
        @guarded = linkonce_odr global i32 0, comdat
        @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 9, ptr @init, ptr @guarded }]
        define internal void @init() comdat($guarded) { store i32 1, ptr @guarded  ret void }";
    for prevails in [false, true] {
        let mut lto = link(&[]);
        lto.add_resolved(lto.read_bytes("a.ll", module).unwrap(), |_| {
            Resolution::new().prevails(prevails).visible(true)
        })
        .unwrap();
        let objects = lto.compile().unwrap();
        assert_eq!(parse(&objects).any(|file| file.section_by_name(".init_array.00009").is_some()), prevails);
    }
}

#[test]
fn a_visible_weak_definition_can_still_be_overridden() {
    let mut lto = link(&[&calling("entry", "choice"), &weak(1)]);
    lto.keep("choice");
    let objects = lto.compile().unwrap();
    assert_eq!(run(&load(&objects), "entry"), 1);
    let engine = load(&objects);
    engine.add_text("strong.ll", &returning("choice", 2)).unwrap();
    assert_eq!(run(&engine, "entry"), 2);
}

#[test]
fn a_native_object_is_passed_on_and_keeps_what_it_names() {
    let native = link(&[&calling("entry", "callback")]).compile().unwrap().files.remove(0).bytes;
    let mut lto = link(&[&returning("callback", 4), &returning("unused", 5)]);
    let file = lto.read_bytes("some folder/a b.o", native.to_vec()).unwrap();
    refusal(
        lto.add_resolved(lto.read_bytes("a.o", native.to_vec()).unwrap(), |_| Resolution::default()),
        ErrorKind::Mismatch,
    );
    lto.add(file).unwrap();
    let objects = lto.compile().unwrap();
    assert_eq!(objects.files.iter().map(|file| &*file.name).collect::<Vec<_>>(), ["partition-0.o", "native-2-a_b.o"]);
    assert_eq!((&*objects.files[1].bytes, defined(&objects, true).join(" ")), (&*native, "callback entry".into()));
    assert_eq!(run(&load(&objects), "entry"), 4);
}

#[test]
fn used_symbols_and_the_members_of_sections_stay() {
    let module = r#"
        @marked = internal global i32 1, section ".marks"
        @named = global i32 2
        @listed = internal constant i32 3, section "entries"
        @forgotten = internal global i32 4, section ".marks"
        @llvm.used = appending global [1 x ptr] [ptr @marked], section "llvm.metadata"
        @llvm.compiler.used = appending global [1 x ptr] [ptr @named], section "llvm.metadata""#;
    let objects = in_partitions(link(&[module]), 2).unwrap();
    assert_eq!([true, false].map(|is_global| defined(&objects, is_global).join(" ")), ["named", "listed marked"]);
    let file = parse(&objects).next().unwrap();
    let flags = |name| file.section_by_name(name).unwrap().elf_section_header().sh_flags.get(Endianness::Little) as u32;
    use object::elf::{SHF_ALLOC, SHF_GNU_RETAIN, SHF_WRITE};
    assert_eq!([flags(".marks"), flags("entries")], [SHF_ALLOC | SHF_WRITE | SHF_GNU_RETAIN, SHF_ALLOC]);
}

#[test]
fn a_visible_common_variable_is_as_large_as_any_module_says() {
    let modules =
        ["@entry = common global i32 0, align 4", "@entry = common global [5 x i64] zeroinitializer, align 8"];
    let objects = link(&modules).compile().unwrap();
    let file = parse(&objects).next().unwrap();
    let symbol = file.symbol_by_name("entry").unwrap();
    assert_eq!((symbol.is_common(), symbol.size()), (true, 40));
}

#[test]
fn an_available_body_serves_only_if_nothing_else_is_known_to() {
    let module = "
        define available_externally i32 @helper() noinline { ret i32 8 }
        define i32 @entry() { %r = call i32 @helper()  ret i32 %r }";
    assert_eq!(run(&load(&link(&[module]).compile().unwrap()), "entry"), 8);
    let mut lto = link(&[module]);
    lto.keep("helper");
    assert_eq!(lto.compile().unwrap().undefined, [b"helper"]);
}

#[test]
fn either_architecture_gets_its_baseline_unless_more_is_asked_for() {
    let module = "
        declare double @llvm.floor.f64(double)
        define double @entry(double %x) { %r = call double @llvm.floor.f64(double %x)  ret double %r }";
    let build = |triple: &str, cpu: Option<Cpu>| {
        let options = cpu.into_iter().fold(Options::new().target(&triple.parse().unwrap()).unwrap(), Options::cpu);
        let mut lto = link_with(options, &[module]);
        lto.keep("entry");
        let objects = lto.compile().unwrap();
        let file = parse(&objects).next().unwrap();
        assert_ne!(file.section_by_name(".eh_frame").unwrap().size(), 0);
        (file.architecture(), objects.undefined.len())
    };
    assert_eq!(build("x86_64-unknown-linux-gnu", None), (Architecture::X86_64, 1));
    assert_eq!(build("x86_64-unknown-linux-gnu", Some(Cpu::X86_64V2)), (Architecture::X86_64, 0));
    assert_eq!(build("x86_64-unknown-linux-gnu", Some(Cpu::X86_64V3)), (Architecture::X86_64, 0));
    assert_eq!(build("aarch64-unknown-linux-gnu", None), (Architecture::Aarch64, 0));
}

#[test]
fn stages_show_the_way_of_each_function_and_change_no_byte() {
    let mut lto = link(&[USER, LIBRARY]);
    lto.set_stages(true);
    let objects = lto.compile().unwrap();
    let stages = &objects.files[0].stages;
    let calls_tiny =
        stages.iter().map(|(stage, text)| (*stage, text.contains("; 0.ll: entry"), text.contains("@tiny()")));
    let later = [Stage::Optimised, Stage::Simplified, Stage::Clif, Stage::Assembly].map(|stage| (stage, true, false));
    assert_eq!(calls_tiny.collect::<Vec<_>>(), [&[(Stage::Read, true, true)][..], &later].concat());
    assert_eq!(*objects.files[0].bytes, *link(&[USER, LIBRARY]).compile().unwrap().files[0].bytes);
}

#[test]
fn what_no_object_can_hold_is_refused_by_name() {
    let difference = "sub (i64 ptrtoint (ptr @a to i64), i64 ptrtoint (ptr @b to i64))";
    let cases = [
        (
            &*format!("@a = global i8 0\n@b = global i8 0\n@entry = global i64 {difference}"),
            ErrorKind::Unsupported,
            "`entry`",
        ),
        (
            "@entry = global { i8, [4000000000 x i8] } { i8 1, [4000000000 x i8] zeroinitializer }",
            ErrorKind::Limit,
            "too large",
        ),
        ("@entry = global i8 1, align 4294967296", ErrorKind::Limit, "aligned"),
        ("@entry = global i8 1, section \"a\\00b\"", ErrorKind::Unsupported, "cannot hold the name"),
        (
            "@entry = global i8 1, section \"s\"\n@t = thread_local global i8 1, section \"s\"",
            ErrorKind::Invalid,
            "thread-local",
        ),
        ("@entry = alias i8, ptr @b\n@b = alias i8, ptr @entry", ErrorKind::Invalid, "back to itself"),
        ("module asm \"label: nop\"", ErrorKind::Unsupported, "`module asm`"),
    ];
    for (module, kind, part) in cases {
        let message = refusal(link(&[module]).compile(), kind);
        assert!(message.starts_with("0.ll: ") && message.contains(part), "{message}");
    }
    refusal(in_partitions(link(&[]), 5000), ErrorKind::Limit);
}
