//! Static libraries, whose members load only when a name needs them.

use hotlink::ErrorKind;

use crate::harness::{Notes, calling, engine, refusal, returning, run, try_run, with_routines};

/// An archive in GNU's format. Each member is the one name that it defines, and its text.
fn archive(members: &[(&str, &str)]) -> Vec<u8> {
    let entry = |name: &str, data: &[u8]| {
        let header = format!("{name:<16}{0:<12}{0:<6}{0:<6}{0:<8}{1:<10}`\n", 0, data.len());
        [header.as_bytes(), data, &b"\n"[..data.len() % 2]].concat()
    };
    let entries: Vec<_> = members.iter().map(|(name, text)| entry(&format!("{name}.o/"), text.as_bytes())).collect();
    let names: String = members.iter().map(|(name, _)| format!("{name}\0")).collect();
    let mut offset = 8 + 60 + (4 + 4 * members.len() + names.len()).next_multiple_of(2);
    let mut table = (members.len() as u32).to_be_bytes().to_vec();
    for entry in &entries {
        table.extend((offset as u32).to_be_bytes());
        offset += entry.len();
    }
    table.extend(names.bytes());
    [b"!<arch>\n".to_vec(), entry("/", &table), entries.concat()].concat()
}

/// `outer` calls `inner`, and nothing calls `spare`. Each has a constructor and a destructor.
fn three_members() -> Vec<u8> {
    let member = |text: String, number| text + &with_routines(&[(0, number)], &[(0, number + 10)]);
    archive(&[
        ("inner", &member(returning("inner", 7), 1)),
        ("outer", &member(calling("outer", "inner"), 2)),
        ("spare", &member(returning("spare", 8), 3)),
    ])
}

#[test]
fn only_members_that_are_needed_load_whichever_is_added_first() {
    for archive_first in [false, true] {
        let (notes, engine) = (Notes::default(), engine(&[]));
        notes.attach(&engine);
        let mut files = [("main.ll", calling("start", "outer").into_bytes()), ("lib.a", three_members())];
        files.rotate_left(archive_first.into());
        for (name, bytes) in files {
            engine.add_bytes(name, bytes).unwrap();
        }
        assert_eq!((run(&engine, "start"), notes.take()), (7, vec![2, 1]));
        assert_eq!((run(&engine, "spare"), notes.take()), (8, vec![3]));
    }
}

#[test]
fn a_definition_or_a_weak_reference_loads_nothing() {
    let engine = engine(&[&returning("inner", 1), "declare extern_weak i32 @spare()"]);
    let notes = Notes::default();
    notes.attach(&engine);
    engine.add_bytes("lib.a", three_members()).unwrap();
    assert_eq!((run(&engine, "outer"), notes.take()), (1, vec![2]));
}

#[test]
fn a_member_comes_before_the_process() {
    let engine = engine(&[&calling("start", "getpid")]);
    engine.add_bytes("lib.a", archive(&[("getpid", &returning("getpid", -5))])).unwrap();
    assert_eq!(run(&engine, "start"), -5);
}

#[test]
fn removing_an_archive_removes_its_members() {
    let (notes, engine) = (Notes::default(), engine(&[&calling("start", "inner")]));
    notes.attach(&engine);
    let archive = engine.add_bytes("lib.a", three_members()).unwrap();
    run(&engine, "start");
    archive.remove().unwrap();
    assert_eq!((notes.take(), engine.contains("spare")), (vec![1, 11], Ok(false)));
    refusal(try_run(&engine, "start"), ErrorKind::Undefined);
}

#[test]
fn a_bad_member_fails_the_add_that_needs_it_and_nothing_else() {
    let engine = engine(&[]);
    let members = [("outer", &*calling("outer", "bad")), ("bad", "define oops"), ("good", &returning("good", 1))];
    engine.add_bytes("lib.a", archive(&members)).unwrap();
    let message = refusal(engine.add_text("main.ll", &calling("start", "outer")), ErrorKind::Invalid);
    assert!(message.starts_with("lib.a(bad.o):1:"), "{message}");
    assert_eq!((engine.contains("start"), run(&engine, "good")), (Ok(false), 1));
    engine.add_text("main.ll", &(calling("start", "outer") + &returning("bad", 2))).unwrap();
    assert_eq!(run(&engine, "start"), 2);
}
