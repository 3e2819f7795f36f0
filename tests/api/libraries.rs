//! Named libraries, their search order, visibility and re-exports.

use hotlink::{Engine, ErrorKind, Library};

use crate::harness::{address, calling, engine, read, refusal, returning, run, try_run};

fn library(engine: &Engine, name: &str, text: &str) -> Library {
    let library = engine.new_library(name).unwrap();
    library.add_text(name, text).unwrap();
    library
}

#[test]
fn libraries_are_found_by_their_unique_names() {
    let engine = engine(&[]);
    library(&engine, "plugin", &returning("f", 1));
    assert_eq!(run(&engine.library("plugin").unwrap(), "f"), 1);
    assert_eq!(engine.library("main").unwrap().name(), engine.main().name());
    assert!(engine.library("other").is_none() && engine.library("").is_none());
    refusal(engine.new_library("plugin"), ErrorKind::Duplicate);
}

#[test]
fn wrapping_redirects_only_undefined_references() {
    let engine = engine(&[]);
    engine.wrap("f");
    let own_call = "define i32 @inside() {\n  %result = call i32 @f()\n  ret i32 %result\n}\n";
    let modules =
        [returning("f", 1) + own_call, returning("__wrap_f", 2), calling("outside", "f"), calling("real", "__real_f")];
    modules.iter().for_each(|text| drop(engine.add_text("module", text).unwrap()));
    assert_eq!(["f", "inside", "outside", "real"].map(|name| run(&engine, name)), [1, 1, 2, 1]);
    let other = library(&engine, "other", &calling("apart", "f"));
    other.set_search_order(&[&engine]).unwrap();
    assert_eq!(run(&other, "apart"), 1);
}

#[test]
fn a_new_library_sees_nothing_else() {
    let engine = engine(&[&returning("f", 1)]);
    let empty = engine.new_library("empty").unwrap();
    assert_eq!([empty.contains("f"), empty.contains("malloc")], [Ok(false), Ok(false)]);
    empty.set_search_order(&[&engine]).unwrap();
    assert_eq!([empty.contains("f"), empty.contains("malloc")], [Ok(true), Ok(true)]);
}

#[test]
fn a_name_is_sought_in_the_library_itself_and_then_in_order() {
    let engine = engine(&[&returning("own", 0), &calling("caller", "both")]);
    let first = library(&engine, "first", &(returning("own", 1) + &returning("both", 1)));
    let second = library(&engine, "second", &(returning("both", 2) + &returning("last", 2) + &returning("rand", 2)));
    engine.set_search_order(&[&first, &second]).unwrap();
    assert_eq!(["own", "caller", "last", "rand"].map(|name| run(&engine, name)), [0, 1, 2, 2]);
    assert_eq!(address(&engine, "last"), address(&second, "last"));
}

#[test]
fn search_orders_are_not_transitive_and_may_form_cycles() {
    let engine = engine(&[&calling("start", "middle"), &returning("back", 4)]);
    let middle = library(&engine, "middle", &calling("middle", "far"));
    let far = library(&engine, "far", &calling("far", "back"));
    for (library, next) in [(engine.main(), &middle), (&middle, &far), (&far, engine.main())] {
        library.set_search_order(&[next]).unwrap();
    }
    assert_eq!((run(&engine, "start"), engine.contains("far")), (4, Ok(false)));
}

#[test]
fn hidden_symbols_stay_in_their_library() {
    let engine = engine(&[&calling("outsider", "secret")]);
    let plugin =
        library(&engine, "plugin", "define hidden i32 @secret() { ret i32 1 }\n@open = protected global i32 2");
    plugin.add_text("insider.ll", &calling("insider", "secret")).unwrap();
    engine.set_search_order(&[&plugin]).unwrap();
    assert_eq!([run(&engine, "insider"), read(&engine, "open")], [1, 2]);
    refusal(try_run(&engine, "outsider"), ErrorKind::Undefined);
}

#[test]
fn a_missing_function_can_come_from_a_library_that_is_made_later() {
    let engine = engine(&[&calling("caller", "late")]);
    refusal(try_run(&engine, "caller"), ErrorKind::Undefined);
    engine.set_search_order(&[&library(&engine, "late", &returning("late", 3))]).unwrap();
    assert_eq!(run(&engine, "caller"), 3);
}

#[test]
fn a_reexport_shows_one_name_of_another_library() {
    let engine = engine(&[&calling("caller", "outer")]);
    let plugin = library(&engine, "plugin", &(returning("inner", 5) + "@data = global i32 6"));
    engine.reexport("outer", &plugin, "inner").unwrap();
    engine.reexport("data", &plugin, "data").unwrap();
    assert_eq!([run(&engine, "caller"), read(&engine, "data")], [5, 6]);
    assert_eq!((address(&engine, "outer"), engine.contains("inner")), (address(&plugin, "inner"), Ok(false)));
}

#[test]
fn an_alias_may_come_before_its_target_but_not_lead_to_itself() {
    let engine = engine(&[]);
    engine.alias("a", "b").unwrap();
    refusal(try_run(&engine, "a"), ErrorKind::Undefined);
    let back = engine.alias("b", "a").unwrap();
    refusal(try_run(&engine, "a"), ErrorKind::Invalid);
    back.remove().unwrap();
    engine.add_text("b.ll", &returning("b", 1)).unwrap();
    assert_eq!(run(&engine, "a"), 1);
}

#[test]
fn an_alias_of_a_missing_function_fails_only_when_it_is_called() {
    let engine = engine(&["
        declare i32 @other()
        define i32 @pick(i1 %call) {
          br i1 %call, label %yes, label %no
        yes:
          %r = call i32 @other()
          ret i32 %r
        no:
          ret i32 0
        }"]);
    engine.alias("other", "target").unwrap();
    let pick = unsafe { engine.function::<fn(bool) -> i32>("pick") }.unwrap();
    assert_eq!(unsafe { pick.call(false) }, Ok(0));
    refusal(unsafe { pick.call(true) }, ErrorKind::Undefined);
    engine.add_text("target.ll", &returning("target", 1)).unwrap();
    assert_eq!(unsafe { pick.call(true) }, Ok(1));
}

#[test]
fn what_belongs_to_another_engine_is_refused() {
    let (ours, theirs) = (engine(&[]), engine(&[]));
    refusal(ours.set_search_order(&[&theirs]), ErrorKind::Mismatch);
    refusal(ours.reexport("f", &theirs, "f"), ErrorKind::Mismatch);
    refusal(ours.add(theirs.read_bytes("f.ll", returning("f", 1)).unwrap()), ErrorKind::Mismatch);
}
