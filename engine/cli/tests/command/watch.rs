//! `hotlink watch`, while files are saved as editors save them.

pub(crate) mod session;

use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::Duration;

pub(crate) use self::session::{Session, Terminal};
use crate::tools::{Folder, expect_failure};

const COUNTER: &str = include_str!("watch/counter.ll");
const WATCH: &str = "watch counter.ll code/value.ll";
const VALUE: &str = "code/value.ll";
/// The tests of the other architecture are emulated, and there a program cannot `exec` itself.
const CAN_RESTART: bool = cfg!(target_arch = "x86_64");

fn value(number: usize) -> String {
    format!(
        "@state = global i32 0\ndefine i32 @value() {{\n  store volatile i32 1, ptr @state\n  ret i32 {number}\n}}\n"
    )
}

/// The same with a variable that cannot take the old one's place.
fn incompatible(number: usize) -> String {
    value(number).replace("global i32 0", "global [4 x double] zeroinitializer")
}

fn counter(options: &str) -> (Folder, Session) {
    let folder = Folder::with(&[("counter.ll", COUNTER), (VALUE, &value(0))]);
    let mut session = Session::start(&mut folder.hotlink(&format!("{WATCH} {options}")));
    assert_eq!(session.ask(), "0 0");
    (folder, session)
}

fn pause() {
    std::thread::sleep(Duration::from_millis(80));
}

fn send(process: u32, signal: libc::c_int) {
    // SAFETY: the process is one that this test started.
    assert_eq!(unsafe { libc::kill(process as libc::pid_t, signal) }, 0);
}

/// Runs the command that an offer to restart names.
fn accept(offer: &str) {
    send(offer.rsplit_once("kill -USR1 ").unwrap().1.trim_end_matches('`').parse().unwrap(), libc::SIGUSR1);
}

const WAYS_TO_SAVE: [fn(&Path, &str); 6] = [
    |path, text| fs::write(path, text).unwrap(),
    |path, text| {
        fs::write(path.with_extension("tmp"), text).unwrap();
        fs::rename(path.with_extension("tmp"), path).unwrap();
    },
    |path, text| {
        fs::rename(path, path.with_extension("ll~")).unwrap();
        pause();
        fs::write(path, text).unwrap();
        fs::remove_file(path.with_extension("ll~")).unwrap();
    },
    |path, text| {
        let mut file = fs::File::create(path).unwrap();
        for line in text.split_inclusive('\n') {
            pause();
            file.write_all(line.as_bytes()).unwrap();
        }
    },
    |path, text| {
        fs::remove_file(path).unwrap();
        pause();
        fs::write(path, text.replace('\n', "\r\n")).unwrap();
    },
    |path, text| {
        let (folder, new) = (path.parent().unwrap(), path.parent().unwrap().with_extension("new"));
        fs::create_dir(&new).unwrap();
        fs::write(new.join(path.file_name().unwrap()), text).unwrap();
        fs::remove_dir_all(folder).unwrap();
        fs::rename(new, folder).unwrap();
    },
];

#[test]
fn each_way_to_save_gives_one_reload() {
    let (folder, mut session) = counter("");
    for (number, save) in (1..).zip(WAYS_TO_SAVE.iter().chain(&WAYS_TO_SAVE[..1])) {
        save(&folder.path().join(VALUE), &value(number));
        session.expect(&["hotlink: reloaded code/value.ll in ", " ms", "changed `value`"]);
        assert_eq!(session.ask(), format!("{number} {number}"));
    }
    assert_eq!(session.finish().code(), Some(7));
}

#[test]
fn a_burst_ends_with_its_last_version() {
    let (folder, mut session) = counter("");
    (1..=50).for_each(|number| WAYS_TO_SAVE[number % 2](&folder.path().join(VALUE), &value(number)));
    loop {
        session.expect(&["reloaded"]);
        if session.ask().starts_with("50 ") {
            break;
        }
    }
}

#[test]
fn a_link_is_followed_to_its_file() {
    let folder = Folder::with(&[("counter.ll", COUNTER), (VALUE, &value(0))]);
    std::os::unix::fs::symlink(VALUE, folder.path().join("link.ll")).unwrap();
    let mut session = Session::start(&mut folder.hotlink("watch counter.ll link.ll"));
    assert_eq!(session.ask(), "0 0");
    WAYS_TO_SAVE[1](&folder.path().join(VALUE), &value(1));
    session.expect(&["reloaded link.ll"]);
    assert_eq!(session.ask(), "1 1");
}

#[test]
fn the_program_outlives_every_mistake() {
    let (folder, mut session) = counter("");
    let mistakes = [
        ("define i32 @value() {\n  ret i32 %nothing\n}", "value.ll:2:11"),
        ("@state = global i32 0", "`value`"),
        ("declare i32 @typo()\ndefine i32 @value() {\n  %r = call i32 @typo()\n  ret i32 %r\n}", "`typo`"),
    ];
    for (count, (text, cause)) in (1..).zip(mistakes) {
        folder.write(VALUE, text);
        session.expect(&[cause]);
        session.expect(&["the old code keeps running"]);
        assert_eq!(session.ask(), format!("0 {count}"));
    }
    folder.write(VALUE, &value(0));
    session.expect(&["up to date"]);
    send(session.id(), libc::SIGTERM);
    assert_eq!(session.finish().signal(), Some(libc::SIGTERM));
}

#[test]
fn an_edit_that_cannot_show_says_so_and_offers_a_restart() {
    let (folder, mut session) = counter("");
    folder.write(VALUE, &value(0).replace("global i32 0", "global i32 5"));
    session.expect(&["reloaded", ": `state` keeps its value"]);
    session.expect(&["to restart"]);
    folder.write("counter.ll", &COUNTER.replace("i32 1 monotonic", "i32 2 monotonic"));
    session.expect(&["changed `main`; a running call of `main` keeps its old body"]);
    let offer = session.expect(&["to restart"]);
    assert_eq!([session.ask(), session.ask()], ["0 1", "0 2"]);
    if CAN_RESTART {
        accept(&offer);
        session.expect(&["restarted"]);
        assert_eq!([session.ask(), session.ask()], ["0 0", "0 2"]);
    }
}

#[test]
fn a_refusal_offers_a_restart_and_leaves_stdin_alone() {
    let (folder, mut session) = counter("");
    folder.write(VALUE, &incompatible(1));
    assert!(!session.expect(&["refused", "`state`"]).contains("migrate"));
    let offer = session.expect(&["to restart"]);
    assert_eq!([session.ask(), session.ask()], ["0 1", "0 2"]);
    if !CAN_RESTART {
        return;
    }
    accept(&offer);
    session.expect(&["restarted"]);
    assert_eq!(session.ask(), "1 0");
    folder.write(VALUE, &incompatible(2));
    session.expect(&["reloaded"]);
    assert_eq!(session.ask(), "2 1");
}

#[test]
#[cfg(target_arch = "x86_64")] // See `CAN_RESTART`.
fn a_restart_can_be_agreed_to_beforehand() {
    let (folder, mut session) = counter("--restart");
    folder.write(VALUE, &incompatible(1));
    session.expect(&["refused"]);
    session.expect_later(&["restarted"]);
    assert_eq!(session.ask(), "1 0");
}

#[test]
#[cfg(target_arch = "x86_64")] // See `CAN_RESTART`.
fn the_quit_key_restarts_only_while_that_is_offered() {
    let folder = Folder::with(&[("counter.ll", COUNTER), (VALUE, &value(0))]);
    let mut terminal = Terminal::start(&mut folder.hotlink(WATCH));
    terminal.press("\n");
    terminal.expect("0 0");
    folder.write(VALUE, &incompatible(1));
    terminal.expect(r"press Ctrl-\");
    terminal.press("\x1c");
    terminal.expect("restarted");
    terminal.press("\n");
    terminal.expect("1 0");
    folder.write(VALUE, &value(2));
    terminal.expect(r"press Ctrl-\");
    folder.write(VALUE, &incompatible(3));
    terminal.expect("reloaded");
    terminal.press("\x1c");
    assert_eq!(terminal.finish().signal(), Some(libc::SIGQUIT));
}

#[test]
#[cfg(target_arch = "x86_64")] // The emulator has threads of its own.
fn the_process_ends_with_the_program_s_last_thread() {
    let program =
        "declare void @pthread_exit(ptr)\ndefine i32 @main() {\n call void @pthread_exit(ptr null)\n ret i32 1\n}";
    let folder = Folder::with(&[("main.ll", program)]);
    assert_eq!(Session::start(&mut folder.hotlink("watch main.ll")).finish().code(), Some(0));
}

#[test]
fn a_program_that_cannot_start_is_an_error() {
    let folder = Folder::with(&[(VALUE, &value(0))]);
    expect_failure(&mut folder.hotlink(WATCH), &["counter.ll: ", "No such file"]);
    expect_failure(&mut folder.hotlink("watch code/value.ll"), &["`main`"]);
}

#[test]
#[ignore = "needs clang"]
fn headers_are_followed_as_they_come_and_go() {
    let source = |header| format!("#include \"{header}\"\nint value(void) {{ return NUMBER; }}");
    let folder =
        Folder::with(&[("counter.ll", COUNTER), ("value.c", &source("a b/$#.h")), ("a b/$#.h", "#define NUMBER 0")]);
    let mut session = Session::start(&mut folder.hotlink("watch counter.ll value.c"));
    assert_eq!(session.ask(), "0 0");
    folder.write("a b/$#.h", "#define NUMBER 1");
    session.expect(&["reloaded a b/$#.h ", "changed `value`"]);
    assert_eq!(session.ask(), "1 1");

    folder.write("value.c", &source("new/new.h"));
    session.expect(&["value.c:1:10: fatal error"]);
    session.expect_later(&["not reloaded"]);
    assert_eq!(session.ask(), "1 2");
    folder.write("new/new.h", "#define NUMBER 2");
    session.expect(&["reloaded"]);
    folder.write("new/new.h", "#define NUMBER 3");
    session.expect(&["reloaded new/new.h"]);
    assert_eq!(session.ask(), "3 3");
}

#[test]
#[ignore = "needs clang"]
fn a_missing_header_is_awaited_wherever_it_may_come() {
    let source = |header| format!("#include {header}\nint value(void) {{ return NUMBER; }}");
    let files = [
        ("counter.ll", COUNTER),
        ("src/value.c", "int value(void) { return 0; }"),
        ("include/x/x", ""),
        ("src/y/y", ""),
    ];
    let folder = Folder::with(&files);
    let mut session = Session::start(&mut folder.hotlink("watch counter.ll src/value.c --cflags=-Iinclude"));
    assert_eq!(session.ask(), "0 0");
    for (number, header, path) in [(1, "<x/first>", "include/x/first"), (2, "\"y/second.h\"", "src/y/second.h")] {
        folder.write("src/value.c", &source(header));
        session.expect_later(&["not reloaded"]);
        folder.write(path, &format!("#define NUMBER {number}"));
        session.expect(&["reloaded ", path]);
        assert_eq!(session.ask(), format!("{number} {number}"));
    }
}

#[test]
#[ignore = "needs clang"]
fn a_reload_names_only_what_the_user_wrote() {
    let source = |body| {
        format!(
            "namespace std {{ template <class T> T same(T x) {{ return x; }} }}
             struct Box {{ int get(void (*)(int)) const noexcept {{ return {body}; }} }};
             extern \"C\" int value() {{ return Box().get(nullptr); }}"
        )
    };
    let folder = Folder::with(&[("counter.ll", COUNTER), ("value.cpp", &source("0"))]);
    let mut session = Session::start(&mut folder.hotlink("watch counter.ll value.cpp"));
    assert_eq!(session.ask(), "0 0");
    folder.write("value.cpp", &source(r#"*std::same("A")"#));
    let line = session.expect(&["reloaded value.cpp"]);
    assert!(line.ends_with(": changed `Box::get`; added 1 of the standard library"), "{line}");
    assert_eq!(session.ask(), "65 1");
}

#[test]
#[ignore = "needs clang"]
fn an_assembly_source_needs_a_restart() {
    let source = |number| format!(".data\n.globl number\nnumber: .long {number}\n");
    let reader = "extern int number; int value(void) { return number; }";
    let folder = Folder::with(&[("counter.ll", COUNTER), ("value.c", reader), ("number.S", &source(1))]);
    let mut session = Session::start(&mut folder.hotlink("watch counter.ll value.c number.S"));
    assert_eq!(session.ask(), "1 0");
    folder.write("number.S", &source(2));
    session.expect(&["refused", "number.S"]);
    session.expect(&["to restart"]);
    assert_eq!(session.ask(), "1 1");
}

#[test]
#[ignore = "needs clang"]
fn the_program_owns_its_process() {
    let source =
        |field, number| format!("struct S {{ {field} int a; }} s; int value(void) {{ s.a++; return {number}; }}");
    let folder = Folder::with(&[("owner.c", include_str!("watch/owner.c")), ("value.c", &source("", 1))]);
    let mut session = Session::start(&mut folder.hotlink("watch owner.c value.c --cflags=-w"));
    assert_eq!(session.ask(), "value 1 1, pristine 1, no child 1, children 1");
    folder.write("value.c", &source("", 2));
    session.expect(&["reloaded"]);
    assert_eq!(session.ask(), "value 2 2, pristine 1, no child 1, children 2");
    if !CAN_RESTART {
        return;
    }
    folder.write("value.c", &source("long first;", 3));
    accept(&session.expect_later(&["to restart"]));
    session.expect_later(&["restarted"]);
    assert_eq!(session.ask(), "value 3 3, pristine 1, no child 1, children 1");
    assert_eq!(session.finish().code(), Some(3));
}

#[test]
#[ignore = "needs clang"]
fn the_example_game_is_edited_while_it_runs() {
    let (example, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/bricks"), Folder::with(&[]));
    let edit = |name, old, new| folder.write(name, &fs::read_to_string(example.join(name)).unwrap().replace(old, new));
    ["main.c", "game.c", "game.h"].into_iter().for_each(|name| edit(name, "", ""));
    let mut terminal = Terminal::start(&mut folder.hotlink("watch main.c game.c"));
    terminal.expect("score");
    edit("game.c", "score %d", "points %d");
    terminal.expect("points");
    edit("game.h", "int score;", "long level; int score;");
    terminal.expect(r"press Ctrl-\");
    if CAN_RESTART {
        terminal.press("\x1c");
        terminal.expect("restarted");
        terminal.expect("points");
    }
    terminal.press("q");
    assert!(terminal.finish().success());
}
