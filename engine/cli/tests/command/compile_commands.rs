//! Projects that come as a `compile_commands.json`.

use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use crate::tools::{Folder, build, clang, expect_failure, printed, program, succeed};
use crate::watch::{Session, Terminal};

const RUN: &str = "run build/compile_commands.json";
const FILES: &[(&str, &str)] = &[
    (
        "include/word.h",
        "const char *word(void); int puts(const char *), getchar(void), fflush(void *);\n#define END \".\"",
    ),
    ("word.c", "#include <word.h>\nconst char *word(void) { return WORD END; }"),
    ("noisy.c", "#include <word.h>\n__attribute__((constructor)) static void greet(void) { puts(\"noisy\"); }"),
    ("game.c", "#include <word.h>\nint main(void) { do puts(word()), fflush(0); while (getchar() > 0); }"),
    ("tool.cpp", "extern \"C\" int puts(const char *);\nint main() { puts(\"tool\"); }"),
    ("other_word.c", "const char *word(void) { return \"other\"; }"),
    ("broken.c", "int main(void) { return nothing; }"),
];

/// An entry as a build with GCC has it. Its flags would do harm in a shell, and some are unknown to clang.
fn entry(source: &str, object: &str) -> Value {
    let flags = r#"-I../include "-DWORD=\"$(touch made); a b\"" -Werror -Wlogical-op -fconserve-stack -MD -MF deps.d"#;
    let command = format!("ccache /usr/bin/cc {flags} -o {object} -c ../{source}");
    json!({ "directory": ".", "file": format!("../{source}"), "command": command })
}

const WORD: &str = "$(touch made); a b.\n";

fn project(entries: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(FILES);
    describe(&folder, entries);
    folder
}

fn describe(folder: &Folder, entries: &[(&str, &str)]) {
    let entries = Value::from_iter(entries.iter().map(|(source, object)| entry(source, object)));
    folder.write("build/compile_commands.json", &format!("\u{feff}{entries}\r\n"));
}

#[test]
#[ignore = "needs clang"]
fn the_only_program_of_a_makefile_has_every_source() {
    let folder = project(&[("game.c", "game.o"), ("word.c", "word.o"), ("word.c", "word.lo"), ("noisy.c", "noisy.o")]);
    assert_eq!(printed(&mut folder.hotlink(RUN)), format!("noisy\n{WORD}"));
    let mut files: Vec<_> = folder.path().join("build").read_dir().unwrap().map(|it| it.unwrap().file_name()).collect();
    files.sort();
    assert_eq!(files, [".hotlink", "compile_commands.json"]);
}

#[test]
#[ignore = "needs clang"]
fn a_target_takes_from_libraries_what_it_needs() {
    for pattern in ["CMakeFiles/TARGET.dir/sub/a.o", "src/TARGET.p/a.o"] {
        let [play, core, edit] = ["play", "core", "edit"].map(|target| pattern.replace("TARGET", target));
        let sources =
            [("game.c", &play), ("word.c", &core), ("noisy.c", &core), ("tool.cpp", &edit), ("other_word.c", &edit)];
        let folder = project(&sources.map(|(source, object)| (source, object.as_str())));
        let run = |options| folder.hotlink(&format!("{RUN} {options}"));
        expect_failure(&mut run(""), &["compile_commands.json: ", "`--bin`", "edit, play"]);
        expect_failure(&mut run("--bin core2"), &["`core2`", "edit, play"]);
        assert_eq!(printed(&mut run("--bin play")), WORD);
        assert_eq!(printed(&mut run("--bin tool.cpp")), "tool\n");
        assert_eq!(printed(&mut run("--bin play --with noisy.c")), format!("noisy\n{WORD}"));
    }
}

#[test]
#[ignore = "needs clang"]
fn a_program_or_a_library_is_built_ahead_of_time() {
    let [play, core] = ["play", "core"].map(|target| format!("CMakeFiles/{target}.dir/a.o"));
    let folder = project(&[("game.c", &play), ("word.c", &core)]);
    let build = |words: &str| {
        succeed(build().current_dir(folder.path()).arg("build/compile_commands.json").args(words.split(' ')));
    };
    let exports = || {
        let bytes = std::fs::read(folder.path().join("library.so")).unwrap();
        let exports = object::Object::exports(&object::File::parse(&*bytes).unwrap()).unwrap();
        Vec::from_iter(exports.iter().map(|symbol| crate::tools::text(symbol.name())))
    };
    build("-o game");
    assert_eq!(printed(&mut program(folder.path().join("game"))), WORD);
    build("--shared --bin core -o library.so");
    assert_eq!(exports(), ["word"]);

    describe(&folder, &[("other_word.c", "a.o"), ("other_word.c", "a.lo")]);
    build("--shared -o library.so");
    assert_eq!(exports(), ["word"]);
    succeed(&mut folder.hotlink("check build/compile_commands.json"));
    expect_failure(&mut folder.hotlink(RUN), &["none of its sources defines `main`"]);
}

#[test]
#[ignore = "needs clang-22"]
fn outside_libraries_come_from_the_link_command() {
    let object = "CMakeFiles/play.dir/a.o";
    let folder = project(&[("game.c", object)]);
    let (source, library) = (folder.path().join("other_word.c"), folder.path().join("libword.so"));
    succeed(clang(&source).args(["-shared", "-o"]).args([&library, &source]));
    let ninja =
        format!("build {object}: C_COMPILER a.c\n\nbuild play: C_LINKER {object}\n  LINK_ARGS = -lm {library:?}\n");
    folder.write("build/build.ninja", &ninja);
    assert_eq!(printed(&mut folder.hotlink(RUN)), "other\n");
    folder.write("build/build.ninja", "");
    folder.write("build/CMakeFiles/play.dir/link.txt", &format!("cc {object} -o play libown.a -L.. -lword -lm\n"));
    assert_eq!(printed(&mut folder.hotlink(RUN)), "other\n");
}

#[test]
#[ignore = "needs clang"]
fn references_are_wrapped_as_the_link_command_says() {
    let [game, mock, word] = ["play", "mocks", "core"].map(|target| format!("CMakeFiles/{target}.dir/a.o"));
    let folder = project(&[("game.c", &game), ("mock.c", &mock), ("other_word.c", &word)]);
    folder
        .write("mock.c", "const char *__real_word(void);\nconst char *__wrap_word(void) { return __real_word() + 2; }");
    assert_eq!(printed(&mut folder.hotlink(RUN)), "other\n");
    assert_eq!(printed(&mut folder.hotlink(&format!("{RUN} --wrap word"))), "her\n");
    for flags in ["-Wl,--wrap=word", "-Wl,-z,now,--wrap,absent,-wrap,word", "-Xlinker --wrap -Xlinker word"] {
        folder.write("build/build.ninja", &format!("build play: C_LINKER {game}\n  LINK_FLAGS = {flags}\n"));
        assert_eq!(printed(&mut folder.hotlink(RUN)), "her\n", "{flags}");
    }
}

#[test]
#[ignore = "needs clang"]
fn a_choice_between_two_definitions_is_the_user_s() {
    let folder = project(&[("game.c", "a.o"), ("tool.cpp", "b.o"), ("word.c", "c.o"), ("other_word.c", "d.o")]);
    let run = |options| folder.hotlink(&format!("{RUN} {options}"));
    expect_failure(&mut run("--bin game"), &["`word`", "word.c, other_word.c", "`--with`"]);
    assert_eq!(printed(&mut run("--bin game --with other_word.c")), "other\n");
}

#[test]
#[ignore = "needs clang"]
fn a_broken_source_stops_only_what_may_need_it() {
    let folder = project(&[("game.c", "a.o"), ("word.c", "b.o"), ("broken.c", "c.o")]);
    let run = |options| folder.hotlink(&format!("{RUN} {options}"));
    assert_eq!(printed(&mut run("--bin game")), WORD);
    for options in ["", "--bin broken"] {
        assert!(expect_failure(&mut run(options), &["broken.c: ", "could not compile"]).contains("'nothing'"));
    }
    folder.write("word.c", "syntax error");
    expect_failure(&mut run("--bin game"), &["word.c: ", "could not compile"]);
}

#[test]
#[ignore = "needs clang"]
fn a_second_run_compiles_only_what_has_changed() {
    let folder = project(&[("tool.cpp", "a.o"), ("game.c", "b.o"), ("word.c", "c.o")]);
    let kept = || folder.path().join("build/.hotlink").read_dir().unwrap().map(|file| file.unwrap().path());
    let written =
        || Vec::from_iter(kept().map(|path| path.metadata().unwrap()).map(|it| (it.ctime(), it.ctime_nsec())));
    let run = |options| printed(&mut folder.hotlink(&format!("{RUN} --bin game {options}")));
    // A file that was written in the same tick of the clock as its build began counts as changed.
    assert_eq!([run(""), run("")], [WORD; 2]);
    let before = written();
    folder.write("include/word.h", &FILES[0].1.replace('.', "!"));
    assert_eq!(run(""), WORD.replace('.', "!"));
    assert_eq!(written().iter().filter(|time| !before.contains(time)).count(), 2);
    assert_eq!(run(r#"--cflags=-DWORD=\"b\""#), "b!\n");
    kept().for_each(|path| std::fs::write(path, "damaged").unwrap());
    assert_eq!(run(""), WORD.replace('.', "!"));
}

#[test]
#[ignore = "needs clang"]
fn a_long_build_shows_a_bar_on_a_terminal() {
    let folder = project(&[("game.c", "a.o"), ("word.c", "b.o"), ("noisy.c", "c.o")]);
    // The compiler waits for this header until the test supplies it.
    let header = folder.path().join("slow.h");
    succeed(std::process::Command::new("mkfifo").arg(&header));
    folder.write("game.c", "#include \"slow.h\"\nint main(void) {}");
    let mut terminal = Terminal::start(folder.hotlink(&format!("{RUN} -j1")).env("TERM", "xterm"));
    let supply = std::fs::File::options().write(true).open(header).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(250));
    drop(supply);
    terminal.expect("2/3");
    terminal.expect("noisy\r\n");
}

#[test]
#[ignore = "needs clang"]
fn watch_follows_sources_headers_and_the_commands() {
    let folder = project(&[("game.c", "a.o"), ("word.c", "b.o")]);
    let mut session = Session::start(&mut folder.hotlink("watch build/compile_commands.json"));
    assert_eq!(session.line(), WORD.trim_end());
    folder.write("include/word.h", &FILES[0].1.replace('.', "!"));
    session.expect(&["reloaded include/word.h ", "`word`"]);
    assert!(session.ask().ends_with('!'));

    folder.write("word.c", "const char *added(void);\nconst char *word(void) { return added(); }");
    session.expect_later(&["`added`"]);
    folder.write("added.c", "const char *added(void) { return \"new\"; }");
    describe(&folder, &[("game.c", "a.o"), ("word.c", "b.o"), ("added.c", "c.o")]);
    session.expect_later(&["reloaded ", "added `added`"]);
    assert_eq!(session.ask(), "new");
}

#[test]
fn a_bad_file_gets_a_message() {
    let cases = [
        ("[{", "line 1"),
        ("{}", "not a list"),
        (r#"[{"file": "a.c"}]"#, "entry 1: it has no \"directory\""),
        (r#"[{"directory": ".", "file": "a.c"}]"#, "neither"),
        (r#"[{"directory": ".", "file": "a.c", "arguments": []}]"#, "empty"),
        (r#"[{"directory": ".", "file": "a.c", "command": "cc 'a.c"}]"#, "quote"),
    ];
    for (text, cause) in cases {
        let folder = Folder::with(&[("build/compile_commands.json", text)]);
        expect_failure(&mut folder.hotlink(RUN), &["build/compile_commands.json: ", cause]);
    }
    let folder = Folder::with(&[("build/notes", "")]);
    expect_failure(&mut folder.hotlink(RUN), &["build/compile_commands.json: ", "No such file"]);
    std::fs::write(folder.path().join("build/compile_commands.json"), b"\xff\xfe[\0]\0").unwrap();
    expect_failure(&mut folder.hotlink(RUN), &["build/compile_commands.json: ", "UTF-16"]);
}
