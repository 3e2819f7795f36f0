//! Lazy definitions and generators, whose callbacks may call the engine.

use std::sync::Arc;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

use hotlink::{Error, ErrorKind, Library, Result, Supplied, Value};

use crate::harness::{
    Notes, address, calling, engine, refusal, returning, run, try_run, with_routines, without_hanging,
};

fn add(library: &Library, text: &str) -> Result<()> {
    library.add_text("generated.ll", text).map(drop)
}

/// Defines `f` lazily, to return how often it has been generated.
fn counted(library: &Library) -> Arc<AtomicI32> {
    let count = Arc::new(AtomicI32::new(0));
    let shared = Arc::clone(&count);
    library.define_lazy("f", move |library| add(library, &returning("f", shared.fetch_add(1, SeqCst) + 1))).unwrap();
    count
}

#[test]
fn a_body_is_generated_at_the_first_call_and_keeps_the_address() {
    let engine = engine(&[&calling("caller", "f")]);
    let (count, before) = (counted(&engine), address(&engine, "f"));
    assert_eq!(count.load(SeqCst), 0);
    assert_eq!([run(&engine, "caller"), run(&engine, "f")], [1, 1]);
    assert_eq!(address(&engine, "f"), before);
}

#[test]
fn preparing_generates_and_a_definition_makes_it_needless() {
    let prepared = engine(&[&calling("caller", "f")]);
    let count = counted(&prepared);
    prepared.prepare(["caller"]).unwrap();
    assert_eq!(count.load(SeqCst), 1);

    let defined = engine(&[]);
    let count = counted(&defined);
    let module = defined.add_text("f.ll", &returning("f", 9)).unwrap();
    assert_eq!((run(&defined, "f"), count.load(SeqCst)), (9, 0));
    module.remove().unwrap();
    assert_eq!(run(&defined, "f"), 1);
}

#[test]
fn a_callback_may_answer_with_an_alias_or_a_host_function() {
    extern "C-unwind" fn two() -> i32 {
        2
    }
    let engine = engine(&[&returning("one", 1)]);
    engine.define_lazy("a", |library| library.alias("a", "one").map(drop)).unwrap();
    engine.define_lazy("b", |library| library.define_function::<fn() -> i32>("b", two).map(drop)).unwrap();
    assert_eq!(["a", "b"].map(|name| unsafe { engine.call(name, &[]) }), [Ok(Value::I32(1)), Ok(Value::I32(2))]);
}

#[test]
fn a_callback_may_run_other_lazy_functions_and_declare_more() {
    fn define_sum(library: &Library, n: i32) -> Result<()> {
        let generate = move |library: &Library| {
            let below = if n == 0 {
                0
            } else {
                define_sum(library, n - 1).and_then(|()| try_run(library, &format!("sum{}", n - 1)))?
            };
            add(library, &returning(&format!("sum{n}"), below + n))
        };
        library.define_lazy(format!("sum{n}"), generate).map(drop)
    }
    let engine = engine(&[]);
    define_sum(&engine, 20).unwrap();
    assert_eq!(run(&engine, "sum20"), 210);
}

#[test]
fn a_callback_may_call_and_prepare_what_it_has_just_defined() {
    without_hanging(|| {
        let engine = engine(&[]);
        let generate = |library: &Library| {
            let callers: Vec<_> = (0..64).map(|number| format!("caller{number}")).collect();
            callers.iter().try_for_each(|caller| add(library, &calling(caller, "f")))?;
            add(library, &returning("f", 3))?;
            library.prepare(callers.iter().map(String::as_str).chain(["f"]))?;
            try_run(library, "f").map(drop)
        };
        engine.define_lazy("f", generate).unwrap();
        assert_eq!(run(&engine, "f"), 3);
    });
}

#[test]
fn the_constructors_of_a_generated_module_run_before_its_function() {
    for dynamic in [false, true] {
        let (notes, engine) = (Notes::default(), engine(&[]));
        notes.attach(&engine);
        let text = with_routines(&[(0, 1)], &[]) + "define i32 @f() { call void @note(i32 2) ret i32 0 }";
        engine.define_lazy("f", move |library| add(library, &text)).unwrap();
        if dynamic { unsafe { engine.call("f", &[]) }.map(drop) } else { try_run(&engine, "f").map(drop) }.unwrap();
        assert_eq!(notes.take(), [1, 2]);
    }
}

#[test]
fn a_callback_that_fails_gives_an_error_and_is_tried_again() {
    let (engine, attempts) = (engine(&[]), AtomicI32::new(0));
    let generate = move |library: &Library| match attempts.fetch_add(1, SeqCst) {
        0 => Err(Error::callback("not today")),
        1 => std::panic::resume_unwind(Box::new("oops")),
        2 => Ok(()),
        3 => try_run(library, "f").map(drop),
        4 => add(library, &(returning("f", 0) + &returning("taken", 0))).or(Ok(())),
        _ => add(library, &returning("f", 1)),
    };
    engine.add_text("taken.ll", &returning("taken", 0)).unwrap();
    engine.define_lazy("f", generate).unwrap();
    for cause in
        ["not today", "panicked: oops", "without defining it", "needed to define itself", "without defining it"]
    {
        let message = refusal(try_run(&engine, "f"), ErrorKind::Callback);
        assert!(message.contains("`f`") && message.ends_with(cause), "{message}");
    }
    assert_eq!(run(&engine, "f"), 1);
}

#[test]
fn a_generator_is_asked_last_and_once_for_each_name() {
    static VALUE: i32 = 0;
    let (engine, asked) = (engine(&[&calling("caller", "number7")]), Arc::new(AtomicI32::new(0)));
    let count = Arc::clone(&asked);
    engine.add_generator(|_, _| Ok(Supplied::Nothing));
    engine.add_generator(move |library, name| {
        count.fetch_add(1, SeqCst);
        assert!(!library.contains(name)?);
        let name = str::from_utf8(name).unwrap();
        match name.strip_prefix("number") {
            Some(digits) => add(library, &returning(name, digits.parse().unwrap())).map(|()| Supplied::Defined),
            None => Ok(Supplied::Address((&raw const VALUE).addr())),
        }
    });
    for _ in 0..2 {
        assert_eq!([run(&engine, "caller"), run(&engine, "number8")], [7, 8]);
        assert_eq!(address(&engine, "value"), (&raw const VALUE).addr());
        address(&engine, "malloc");
    }
    assert_eq!(asked.load(SeqCst), 3);
}

#[test]
fn a_generator_that_fails_fails_only_its_name() {
    let engine = engine(&[&returning("fine", 1), &calling("caller", "missing")]);
    engine.add_generator(|_, _| Err(Error::callback("no such thing")));
    assert_eq!(refusal(try_run(&engine, "caller"), ErrorKind::Callback), "1.ll: in `caller`: no such thing");
    assert_eq!(run(&engine, "fine"), 1);
    engine.add_text("missing.ll", &returning("missing", 2)).unwrap();
    assert_eq!(run(&engine, "caller"), 2);
}
