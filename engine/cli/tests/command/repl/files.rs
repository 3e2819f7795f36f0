//! `:load` and `:reload`, with files that change between the commands.

use std::io::{BufRead, BufReader, Lines, PipeReader, Write};
use std::process::{Child, Command, Stdio};

use crate::tools::{Folder, succeed};

/// A REPL whose stdout and stderr are one pipe.
struct Conversation {
    folder: Folder,
    repl: Child,
    output: Lines<BufReader<PipeReader>>,
}

impl Conversation {
    fn new(files: &[(&str, &str)], arguments: &str) -> Self {
        let (folder, (reader, writer)) = (Folder::with(files), std::io::pipe().unwrap());
        let mut command = folder.hotlink(&format!("repl {arguments}"));
        let repl = command.stdin(Stdio::piped()).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        Self { folder, repl, output: BufReader::new(reader).lines() }
    }

    fn ask(&mut self, entries: &str) -> String {
        const END: &str = "918273645";
        writeln!(self.repl.stdin.as_ref().unwrap(), "{entries}\n:call abs {END}").unwrap();
        let lines = std::iter::repeat_with(|| self.output.next().expect("the REPL has ended").unwrap());
        lines.take_while(|line| line != END).collect::<Vec<_>>().join("\n")
    }

    fn save(&self, name: &str, text: &str) {
        std::fs::write(self.folder.path().join(name), text).unwrap();
    }
}

fn counter(step: i32) -> String {
    format!(
        "@count = internal global i32 0
         define i32 @step() {{ ret i32 {step} }}
         define i32 @next() {{
           %step = call i32 @step()
           %old = atomicrmw add ptr @count, i32 %step monotonic
           %new = add i32 %old, %step
           ret i32 %new
         }}"
    )
}

#[test]
fn a_reload_keeps_the_state_and_a_failed_one_the_code() {
    let mut repl = Conversation::new(&[("counter.ll", &counter(1))], "counter.ll");
    assert_eq!(repl.ask(":call next"), "1");
    repl.save("counter.ll", &counter(10));
    assert_eq!(repl.ask(":reload\n:call next"), "11");
    repl.save("counter.ll", "define i32 @next(");
    assert!(repl.ask(":reload counter.ll").starts_with("hotlink: counter.ll:1:"));
    assert_eq!(repl.ask(":call next"), "21");
    repl.save("counter.ll", &counter(100));
    assert_eq!(repl.ask(":load ./counter.ll\n:call next\n:type count"), "121\nglobal i32");
}

#[test]
fn entries_and_files_replace_each_other() {
    let mut repl =
        Conversation::new(&[("a file.ll", &counter(1)), ("b.ll", "define i32 @step() { ret i32 1000 }")], "");
    assert_eq!(repl.ask("define i32 @step() { ret i32 7 }\n:load \"a file.ll\"\n:call next"), "1");
    assert_eq!(repl.ask("define i32 @step() { ret i32 20 }\n:call next\n:undo\n:call next"), "21\n22");
    assert_eq!(repl.ask("define i32 @step() { ret i32 20 }\n:reload a\\ file.ll\n:call next"), "23");
    assert_eq!(repl.ask(":undo\n:undo\n:call next"), "24");
    assert_eq!(repl.ask(":load b.ll\n:call next\n:reload b.ll\n:call next"), "1024\n2024");
    assert_eq!(repl.ask(":reload \"a file.ll\""), "hotlink: a file.ll: `step` is already defined by b.ll");
}

#[test]
fn what_a_file_keeps_is_pointed_out() {
    let file = counter(1).replace("define i32 @step", "define internal i32 @step");
    let mut repl = Conversation::new(&[("a.ll", &file)], "a.ll");
    let answer = repl.ask("define i32 @step() { ret i32 20 }\n:call next");
    assert!(
        answer.starts_with("hotlink: `step` is a separate definition: a.ll goes on") && answer.ends_with("\n1"),
        "{answer}"
    );
    repl.save("a.ll", &file.replace("global i32", "global i64"));
    assert!(repl.ask(":reload").ends_with("is in use; that needs a new session"));
}

#[test]
fn a_file_that_cannot_be_loaded_changes_nothing() {
    let mut repl = Conversation::new(&[("good.ll", &counter(1)), ("bad.ll", "define")], "");
    assert!(repl.ask(":load good.ll missing.ll").starts_with("hotlink: missing.ll: "));
    assert!(repl.ask(":load good.ll bad.ll").starts_with("hotlink: bad.ll:1:"));
    assert_eq!(repl.ask(":symbols"), "");
}

#[test]
fn clif_files_are_called_and_printed() {
    let clif = "function %seven() -> i32 {\nblock0:\n  v0 = iconst.i32 7\n  return v0\n}";
    let mut repl = Conversation::new(&[("seven.clif", clif)], "");
    assert_eq!(repl.ask(":load seven.clif\n:call seven\n:type seven"), "7\ni32 ()");
    assert!(repl.ask(":clif seven").contains("iconst.i32 7"));
    repl.save("seven.clif", &clif.replace(" 7", " 8"));
    assert_eq!(repl.ask(":reload\n:call seven"), "8");
}

#[test]
#[ignore = "needs clang"]
fn sources_are_called_by_their_own_names() {
    let c = "#include \"size.h\"\nint ffsl(long);\nstatic int index(void) { return SIZE; }\nint use(long x) { return index() + ffsl(x); }";
    let cpp = "namespace shape { int area(int a) { return a * a; } int area(int a, int b) { return a * b; } int sides() { return 4; } }";
    let mut repl = Conversation::new(&[("a.c", c), ("size.h", "#define SIZE 3"), ("b.cpp", cpp)], "");
    repl.ask(":load a.c b.cpp");
    assert_eq!(repl.ask(":call index\n:call shape::sides\n:call \"shape::area(int, int)\" 2 3"), "3\n4\n6");
    assert!(repl.ask(":call shape::area 2").contains("could be `shape::area(int)` in b.cpp, `shape::area(int, int)`"));
    repl.save("size.h", "#define SIZE 30");
    repl.ask(":reload");
    assert_eq!(repl.ask(":call index\n:call use 2"), "30\n32");
}

#[test]
#[ignore = "needs llvm-22"]
fn an_archive_that_has_changed_is_exchanged() {
    let mut repl = Conversation::new(&[], "");
    for step in [1, 5] {
        repl.save("counter.ll", &counter(step));
        succeed(Command::new("llvm-as-22").current_dir(repl.folder.path()).arg("counter.ll"));
        succeed(Command::new("llvm-ar-22").current_dir(repl.folder.path()).args(["rcs", "counter.a", "counter.bc"]));
        assert_eq!(repl.ask(":load counter.a\n:call next\n:reload\n:call next"), format!("{step}\n{}", 2 * step));
    }
}

#[test]
#[ignore = "needs clang"]
fn a_suspended_coroutine_finishes_in_its_old_body() {
    let source = |body: &str| {
        format!(
            "#include \"types.h\"
             static Generator<long> numbers() {{ {body} }}
             static Generator<long> *running[2];
             void start(int which) {{ running[which] = new Generator<long>(numbers()); }}
             long next(int which) {{ return running[which]->next() ? running[which]->value() : -1; }}
             void stop(int which) {{ delete running[which]; }}"
        )
    };
    let old = source("Noisy old(\"old\"); for (long i = 1;; i++) co_yield i;");
    let files = [("a.cpp", old.as_str()), ("types.h", include_str!("../coroutines/types.h"))];
    let mut repl = Conversation::new(&files, "--cflags=-std=c++20 a.cpp");
    assert_eq!(repl.ask(":call start 0\n:call next 0"), "+old 1");
    repl.save(
        "a.cpp",
        &source("long all[] = {70, 80}; co_await std::suspend_never{}; for (long it : all) co_yield it;"),
    );
    assert_eq!(repl.ask(":reload\n:call start 1\n:call next 1\n:call next 0\n:call next 1"), "70\n2\n80");
    assert_eq!(repl.ask(":call stop 0\n:call next 1"), "-old -1");
}
