//! Which definition a name means: linkage, comdats, aliases and ifuncs.

use hotlink::ErrorKind;

use crate::harness::{address, calling, engine, read, refusal, returning, run, try_run};

/// The linkage of an earlier and of a later definition, and which of them prevails; `None` for a duplicate.
const CONTESTS: &[(&str, &str, Option<i32>)] = &[
    ("", "", None),
    ("", "weak", Some(1)),
    ("weak", "", Some(2)),
    ("weak", "weak", Some(1)),
    ("weak_odr", "linkonce_odr", Some(1)),
    ("linkonce", "", Some(2)),
    ("linkonce_odr", "weak_odr", Some(1)),
    ("available_externally", "", Some(2)),
    ("available_externally", "linkonce_odr", Some(2)),
    ("", "available_externally", Some(1)),
    ("internal", "", Some(2)),
    ("", "private", Some(1)),
    ("hidden", "protected", None),
];

#[test]
fn the_stronger_or_the_earlier_definition_prevails() {
    let function = |linkage, value| format!("define {linkage} i32 @x() {{ ret i32 {value} }}");
    let variable = |linkage, value| format!("@x = {linkage} global i32 {value}");
    for &(earlier, later, winner) in CONTESTS {
        let (functions, variables) = (engine(&[&function(earlier, 1)]), engine(&[&variable(earlier, 1)]));
        let called = functions.add_text("later.ll", &function(later, 2)).map(|_| run(&functions, "x"));
        let loaded = variables.add_text("later.ll", &variable(later, 2)).map(|_| read(&variables, "x"));
        for found in [called, loaded] {
            match winner {
                Some(winner) => assert_eq!(found, Ok(winner), "{earlier:?} then {later:?}"),
                None => assert_eq!(refusal(found, ErrorKind::Duplicate), "later.ll: `x` is already defined by 0.ll"),
            }
        }
    }
}

#[test]
fn local_names_stay_in_their_module() {
    let module = |name, value| {
        format!(
            "@value = private global i32 {value}
            define internal i32 @helper() {{
              %value = load i32, ptr @value
              ret i32 %value
            }}
            define i32 @{name}() {{
              %r = call i32 @helper()
              ret i32 %r
            }}"
        )
    };
    let engine = engine(&[&module("a", 1), &module("b", 2), &calling("outsider", "helper")]);
    assert_eq!([run(&engine, "a"), run(&engine, "b")], [1, 2]);
    assert!(!engine.contains("helper").unwrap() && !engine.contains("value").unwrap());
    refusal(try_run(&engine, "outsider"), ErrorKind::Undefined);
}

const WEAK_AND_ITS_CALLER: &str = "
    define weak i32 @f() { ret i32 1 }
    define i32 @caller() {
      %r = call i32 @f()
      ret i32 %r
    }";

#[test]
fn a_weak_function_is_overridden_after_it_has_run_and_keeps_its_address() {
    let engine = engine(&[WEAK_AND_ITS_CALLER]);
    let before = address(&engine, "f");
    assert_eq!(run(&engine, "caller"), 1);
    let strong = engine.add_text("strong.ll", &returning("f", 2)).unwrap();
    assert_eq!((run(&engine, "caller"), address(&engine, "f")), (2, before));
    strong.remove().unwrap();
    assert_eq!((run(&engine, "caller"), address(&engine, "f")), (1, before));
}

#[test]
fn a_weak_variable_in_use_cannot_be_overridden() {
    let engine = engine(&["@x = weak global i32 1"]);
    assert_eq!(read(&engine, "x"), 1);
    refusal(engine.add_text("strong.ll", "@x = global i32 2"), ErrorKind::InUse);
    engine.add_text("weak.ll", "@x = weak global i32 3").unwrap();
    assert_eq!(read(&engine, "x"), 1);
}

#[test]
fn common_variables_merge_into_the_largest() {
    let engine = engine(&[
        "@x = weak global i32 7",
        "@x = common global i8 0",
        "@x = common global [9000 x i8] zeroinitializer, align 256",
    ]);
    assert_eq!((read(&engine, "x"), address(&engine, "x") % 256), (0, 0));
    assert!(engine.statistics().data_bytes >= 9000);
    engine.add_text("smaller.ll", "@x = common global i64 0").unwrap();
    refusal(engine.add_text("larger.ll", "@x = common global [9001 x i8] zeroinitializer"), ErrorKind::InUse);
}

#[test]
fn an_initialised_variable_overrides_a_common_one() {
    assert_eq!(read(&engine(&["@x = common global i32 0", "@x = global i32 5", "@x = common global i32 0"]), "x"), 5);
}

#[test]
fn a_weak_reference_is_null_unless_something_defines_it() {
    let prober = "
        @variable = extern_weak global i32
        declare extern_weak i32 @function()
        @stored = global ptr @function
        define i32 @present() {
          %stored = load ptr, ptr @stored
          %a = icmp ne ptr @variable, null
          %b = icmp ne ptr @function, null
          %c = icmp ne ptr %stored, null
          %x = select i1 %a, i32 100, i32 0
          %y = select i1 %b, i32 10, i32 0
          %z = zext i1 %c to i32
          %xy = add i32 %x, %y
          %xyz = add i32 %xy, %z
          ret i32 %xyz
        }";
    assert_eq!(run(&engine(&[prober]), "present"), 0);
    assert_eq!(run(&engine(&[prober, "@variable = global i32 0"]), "present"), 100);
    assert_eq!(run(&engine(&[prober, &returning("function", 0)]), "present"), 11);
}

#[test]
fn an_available_externally_body_serves_if_there_is_no_other() {
    let module = WEAK_AND_ITS_CALLER.replace("weak", "available_externally");
    let alone = engine(&[&module]);
    assert_eq!(run(&alone, "caller"), 1);
    assert!(!alone.contains("f").unwrap());
    let module = module.replace("@f() {", "@f() noinline {");
    assert_eq!(run(&engine(&[&module, &returning("f", 2)]), "caller"), 2);
}

#[test]
fn one_copy_of_a_comdat_is_kept_whole() {
    let module = |name, start| {
        format!(
            "$next = comdat any
            @count = global i32 {start}, comdat($next)
            define i32 @next() comdat {{
              %old = atomicrmw add ptr @count, i32 1 monotonic
              ret i32 %old
            }}
            define i32 @{name}() {{
              %r = call i32 @next()
              ret i32 %r
            }}"
        )
    };
    let engine = engine(&[&module("a", 10), &module("b", 20)]);
    assert_eq!([run(&engine, "b"), run(&engine, "a"), read(&engine, "count")], [10, 11, 12]);
}

#[test]
fn a_nodeduplicate_comdat_does_not_merge() {
    let module = "$x = comdat nodeduplicate\n@x = global i32 0, comdat";
    refusal(engine(&[module]).add_text("again.ll", module), ErrorKind::Duplicate);
}

#[test]
fn an_alias_has_the_address_of_its_target() {
    let aliases = "
        @pair = internal global [2 x i32] [i32 3, i32 4]
        @first = alias i32, ptr @pair
        @second = alias i32, getelementptr (i32, ptr @first, i64 1)
        define i32 @f() { ret i32 5 }
        @g = alias i32 (), ptr @f
        @h = alias i32 (), ptr @g";
    let engine = engine(&[aliases, &calling("caller", "h")]);
    assert_eq!([read(&engine, "first"), read(&engine, "second"), run(&engine, "caller")], [3, 4, 5]);
    assert_eq!(address(&engine, "h"), address(&engine, "f"));
}

#[test]
fn overriding_a_weak_alias_or_its_target_leaves_the_other() {
    let module = "
        define weak i32 @target() { ret i32 1 }
        @other = weak alias i32 (), ptr @target";
    let new_alias = engine(&[module, &returning("other", 2)]);
    assert_eq!([run(&new_alias, "target"), run(&new_alias, "other")], [1, 2]);
    let new_target = engine(&[module, &returning("target", 2)]);
    assert_eq!([run(&new_target, "target"), run(&new_target, "other")], [2, 1]);
}

#[test]
fn the_resolver_of_an_ifunc_runs_once() {
    let module = "
        @runs = global i32 0
        define internal i32 @chosen() { ret i32 9 }
        define internal ptr @resolver() {
          %old = atomicrmw add ptr @runs, i32 1 monotonic
          ret ptr @chosen
        }
        @f = ifunc i32 (), ptr @resolver";
    let engine = engine(&[module, &calling("caller", "f")]);
    engine.prepare(["caller"]).unwrap();
    assert_eq!(read(&engine, "runs"), 0);
    assert_eq!([run(&engine, "caller"), run(&engine, "f"), read(&engine, "runs")], [9, 9, 1]);
}
