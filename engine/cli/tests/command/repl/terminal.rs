//! Types at the REPL through a pseudo-terminal.

use crate::tools::Folder;
use crate::watch::session::Terminal;

/// The editor turns bracketed paste on when it starts to read an entry, and off when it has one.
const READING: &str = "\x1b[?2004h";
const HAS_READ: &str = "\x1b[?2004l";
const UP: &str = "\x1b[A";
const LEFT: &str = "\x1b[D";

struct Prompt(Terminal);

impl Prompt {
    fn new(folder: &Folder, arguments: &str) -> Self {
        let mut command = folder.hotlink(&format!("repl {arguments}"));
        let mut terminal =
            Terminal::start(command.env("TERM", "xterm").env("XDG_STATE_HOME", folder.path().join("state")));
        terminal.expect(READING);
        Self(terminal)
    }

    /// Presses `keys` and Enter, and gives what the entry prints.
    fn enter(&mut self, keys: &str) -> String {
        self.0.press(&format!("{keys}\r"));
        self.answer()
    }

    fn answer(&mut self) -> String {
        self.0.expect(HAS_READ);
        self.0.expect(READING).trim().replace("\r\n", "\n")
    }

    fn leave(mut self) {
        self.0.press("\x04");
        self.0.expect(HAS_READ);
        assert!(self.0.finish().success());
    }
}

const ADD: &str = "define i32 @addition(i32 %left, i32 %right) {\r%sum = add i32 %left, %right\rret i32 %sum\r}";

#[test]
fn a_line_is_edited() {
    let folder = Folder::with(&[]);
    let mut terminal = Prompt::new(&folder, "--no-history");
    assert_eq!(terminal.enter(ADD), "");
    assert_eq!(terminal.enter(&format!("call addition 1 27\x7f{LEFT}{LEFT}0\x01:")), "12");
    terminal.leave();
    assert!(!folder.path().join("state").exists());
}

#[test]
fn a_recalled_definition_is_changed_and_taken_back() {
    let folder = Folder::with(&[]);
    let mut terminal = Prompt::new(&folder, "--no-history");
    assert_eq!(terminal.enter("define i32 @f() {\rret i32 1\r}"), "");
    assert_eq!(terminal.enter(&format!("{UP}{LEFT}{LEFT}5")), "");
    assert_eq!(terminal.enter(":call f"), "15");
    assert_eq!(terminal.enter(":undo"), "hotlink: took back `f`");
    assert_eq!(terminal.enter(&format!("{UP}{UP}")), "1");
    terminal.0.press("define i32 @f() {\r\x03");
    assert_eq!(terminal.answer(), "");
    assert_eq!(
        terminal.enter("define i32 @f() {\rret i32 %x }"),
        "hotlink: stdin:2:9: `%x` is not defined in this function"
    );
    terminal.leave();
}

#[test]
fn what_is_pasted_or_typed_ahead_is_not_lost() {
    let folder = Folder::with(&[]);
    let mut terminal = Prompt::new(&folder, "--no-history");
    assert_eq!(terminal.enter(&format!("\x1b[200~{ADD}\r:call addition 1 2\r:call addition 3 4\x1b[201~")), "3\n7");
    terminal.0.press(":call abs -5\r:call abs -6\r");
    assert_eq!([terminal.answer(), terminal.answer()], ["5", "6"]);
    terminal.leave();
}

#[test]
fn history_outlives_the_process() {
    let folder = Folder::with(&[]);
    let mut terminal = Prompt::new(&folder, "");
    terminal.enter(ADD);
    terminal.enter(":call addition 20 22");
    terminal.leave();
    assert!(folder.path().join("state/hotlink/history").is_file());
    let mut terminal = Prompt::new(&folder, "");
    assert_eq!(terminal.enter("\x12%sum\x05"), "");
    assert_eq!(terminal.enter("\x12:call\x05"), "42");
    terminal.leave();
}

#[test]
fn commands_names_and_files_are_completed() {
    let folder = Folder::with(&[("two words.ll", "define i32 @from_file() { ret i32 9 }")]);
    let mut terminal = Prompt::new(&folder, "--no-history");
    terminal.enter(ADD);
    assert_eq!(terminal.enter(":ca\taddi\t1 2"), "3");
    assert_eq!(terminal.enter(":call strle\t\"four\""), "4");
    assert_eq!(terminal.enter(":lo\ttw\t"), "");
    assert_eq!(terminal.enter("def\t i32 @f(i32 %number) { %r = call i32 @addi\t(i32 %nu\t, i32 1) ret i32 %r }"), "");
    assert_eq!(terminal.enter(":time :call f 1").split_once("\nhotlink: took ").unwrap().0, "2");
    terminal.0.press(":call fr\t\t");
    let listed = terminal.0.expect("from_file");
    assert!(listed.contains("free"), "{listed:?}");
    assert_eq!(terminal.enter("o\t"), "9");
    terminal.leave();
}
