//! Cargo packages. Cargo starts the command as rustc's wrapper, which an emulated one cannot be.

#![cfg(target_arch = "x86_64")]

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::tools::{Folder, expect_failure, feed, printed, text};
use crate::watch::Session;

const LOGIC: &str = r#"
use std::sync::atomic::{AtomicU32, Ordering};

static STEPS: AtomicU32 = AtomicU32::new(0);

pub fn step() -> String {
    format!("one {}", STEPS.fetch_add(1, Ordering::Relaxed))
}
"#;
const GAME: &str = r#"
fn show(step: String) {
    println!("{step}");
}

fn main() {
    std::io::stdin().lines().for_each(|_| show(logic::step()));
}
"#;

fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"1.0.0\"\nedition = \"2024\"\n{rest}")
}

fn workspace() -> Folder {
    Folder::with(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"game\", \"logic\"]\nresolver = \"3\"\n[profile.release]\nlto = true"),
        ("game/Cargo.toml", &manifest("game", "[dependencies]\nlogic.path = \"../logic\"\n[features]\nloud = []")),
        ("game/src/main.rs", GAME),
        ("logic/Cargo.toml", &manifest("logic", "")),
        ("logic/src/lib.rs", LOGIC),
    ])
}

/// The settings of the build that runs these tests are not meant for theirs.
fn hotlink(folder: &Folder, words: &str) -> Command {
    let mut command = folder.hotlink(words);
    command.env_remove("CARGO_TARGET_DIR").env_remove("CARGO_BUILD_TARGET");
    command
}

#[test]
#[ignore = "slow: runs Cargo"]
fn programs_examples_features_and_profiles_are_chosen_as_in_cargo() {
    let folder = workspace();
    let run = |options| hotlink(&folder, &format!("run Cargo.toml {options}"));
    assert_eq!(text(&feed(&mut run(""), b"\n\n").stdout), "one 0\none 1\n");
    assert_eq!(
        Vec::from_iter(folder.path().join("target").read_dir().unwrap().map(|it| it.unwrap().file_name())),
        ["hotlink"]
    );

    let emitted = printed(&mut hotlink(&folder, "emit Cargo.toml -f logic::step"));
    assert!(emitted.contains("define "), "{emitted}");
    printed(&mut hotlink(&folder, "check Cargo.toml"));
    printed(&mut hotlink(&folder, "build Cargo.toml --no-optimise --no-debug-info -o built"));
    assert_eq!(text(&feed(&mut Command::new(folder.path().join("built")), b"\n").stdout), "one 0\n");

    let settings = r#"fn main() { println!("{} {} {:?}", cfg!(feature = "loud"), cfg!(debug_assertions), std::env::args().nth(1)) }"#;
    folder.write("game/src/bin/settings.rs", settings);
    folder.write("logic/examples/first.rs", r#"fn main() { println!("{}", logic::step()) }"#);
    expect_failure(&mut run(""), &["Cargo.toml: ", "`--bin`", "game, settings"]);
    expect_failure(&mut run("-p logic"), &["`--example`", "first"]);
    assert_eq!(printed(&mut run("--bin settings -F loud -- a")), "true true Some(\"a\")\n");
    assert_eq!(printed(&mut run("--bin settings --release")), "false false None\n");
    assert_eq!(printed(&mut run("--example first")), "one 0\n");
}

#[test]
#[ignore = "slow: runs Cargo"]
fn unit_and_integration_tests_run_in_their_harness() {
    let folder = workspace();
    let run = |options| hotlink(&folder, &format!("run Cargo.toml {options}"));
    folder.write("logic/src/lib.rs", &format!("{LOGIC} #[test] #[should_panic] fn in_library() {{ panic!() }}"));
    folder.write("game/src/main.rs", &format!("{GAME} #[test] fn in_program() {{}}"));
    folder.write("game/tests/outside.rs", r#"#[test] fn good() { logic::step(); } #[test] fn bad() { panic!() }"#);
    assert!(printed(&mut run("--unit-tests -p logic")).contains("test in_library - should panic ... ok"));
    assert!(printed(&mut run("--unit-tests -p game")).contains("test in_program ... ok"));
    assert!(printed(&mut run("--test outside -- good")).contains("1 passed; 0 failed"));
    let failed = feed(&mut run("--test outside"), b"");
    assert!(failed.status.code() == Some(101) && text(&failed.stdout).contains("1 passed; 1 failed"), "{failed:?}");
    expect_failure(&mut run("--unit-tests"), &["`-p`", "game", "logic"]);
    assert!(expect_failure(&mut run("--test absent"), &["Cargo could not build it"]).contains("`absent`"));
}

const BUILD_SCRIPT: &str = r#"
use std::process::Command;

fn main() {
    let out = std::env::var("OUT_DIR").unwrap();
    let object = format!("{out}/triple.o");
    assert!(Command::new("cc").args(["-c", "-fPIC", "triple.c", "-o", &object]).status().unwrap().success());
    assert!(Command::new("ar").args(["rcs", &format!("{out}/libtriple.a"), &object]).status().unwrap().success());
    println!("cargo::rustc-link-search={out}\ncargo::rustc-link-lib=static=triple\ncargo::rerun-if-changed=triple.c");
}
"#;
const UNREFERENCED: &str = r#"
extern "C" fn greet() {
    println!("before main");
}

#[used]
#[unsafe(link_section = ".init_array")]
static GREET: extern "C" fn() = greet;
"#;
const MACROS: &str = r#"
#[proc_macro]
pub fn seven(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
    "7".parse().unwrap()
}
"#;
const USER: &str = r#"
use published as _;

fn main() {
    let panicked = std::thread::spawn(|| panic!("in a thread")).join().is_err();
    println!("{} {panicked} {}", triple_sys::triple(macros::seven!()), cfg!(from_rustflags));
    panic!("in main");
}
"#;

#[test]
#[ignore = "slow: runs Cargo and cc"]
fn dependencies_of_every_kind_work_as_in_a_native_build() {
    let dependencies = "[dependencies]\ntriple-sys.path = \"sys\"\nmacros.path = \"macros\"\npublished = \"1\"";
    let configuration = "build.rustflags = [\"--cfg=from_rustflags\"]
        source.crates-io.replace-with = \"vendor\"
        source.vendor.directory = \"vendor\"";
    let folder = Folder::with(&[
        ("a b/Cargo.toml", &manifest("user", dependencies)),
        ("a b/.cargo/config.toml", configuration),
        ("a b/src/main.rs", USER),
        ("a b/sys/Cargo.toml", &manifest("triple-sys", "")),
        ("a b/sys/build.rs", BUILD_SCRIPT),
        ("a b/sys/triple.c", "int triple(int x) { return 3 * x; }"),
        ("a b/sys/src/lib.rs", "unsafe extern \"C\" { pub safe fn triple(x: i32) -> i32; }"),
        ("a b/macros/Cargo.toml", &manifest("macros", "[lib]\nproc-macro = true")),
        ("a b/macros/src/lib.rs", MACROS),
        ("a b/vendor/published/Cargo.toml", &manifest("published", "")),
        ("a b/vendor/published/.cargo-checksum.json", r#"{"files": {}}"#),
        ("a b/vendor/published/src/lib.rs", UNREFERENCED),
    ]);
    let output = hotlink(&folder, "run").arg("a b/Cargo.toml").env_remove("RUSTFLAGS").output().unwrap();
    let messages = text(&output.stderr);
    assert_eq!(
        (output.status.code(), &*text(&output.stdout)),
        (Some(101), "before main\n21 true true\n"),
        "{messages}"
    );
    assert!(messages.contains("in a thread") && messages.contains("in main"), "{messages}");
}

#[test]
#[ignore = "slow: runs Cargo"]
fn an_edit_in_any_crate_reloads() {
    let folder = workspace();
    let mut session = Session::start(&mut hotlink(&folder, "watch Cargo.toml"));
    assert_eq!(session.ask(), "one 0");
    folder.write("logic/src/lib.rs", &LOGIC.replace("one", "two"));
    session.expect(&["reloaded logic/src/lib.rs ", "logic::step"]);
    assert_eq!(session.ask(), "two 1");

    folder.write(
        "game/src/main.rs",
        &format!("mod style;{}", GAME.replace(r#""{step}""#, r#""{}", style::loud(&step)"#)),
    );
    session.expect_later(&["E0583"]);
    session.expect_later(&["not reloaded"]);
    assert_eq!(session.ask(), "two 2");
    folder.write("game/src/style.rs", "pub fn loud(text: &str) -> String { text.to_uppercase() }");
    session.expect(&["reloaded ", "game::show"]);
    assert_eq!(session.ask(), "TWO 3");

    // The static is now used from another codegen unit, and no longer from its own.
    let moved = "pub use inner::step;\nmod inner { use super::*;\npub fn step";
    folder.write("logic/src/lib.rs", &(LOGIC.replace("pub fn step", moved) + "}"));
    session.expect(&["reloaded "]);
    assert_eq!(session.ask(), "ONE 4");
}

/// Notes the name of each crate that it compiles.
const NOTING_WRAPPER: &str = "#!/bin/sh\n[ \"$2\" = --crate-name ] && echo \"$3\" >> \"$0.log\"\nexec \"$@\"\n";
const SHARED: &str = r##"
pub const CONSTANT: u32 = 10;
pub const fn computed() -> u32 { 20 }
#[inline]
pub fn inlined() -> u32 { 30 }
pub fn generic<T>() -> u32 { 40 }
pub fn opaque() -> impl Fn() -> u32 { #[inline] || 50 }
pub struct Plain<'a>(pub &'a str);
impl<'a> Plain<'a> {
    /// Brackets { in comments and literals do not count.
    pub fn get(&self) -> u32 { let _ = ('}', "\"}", r#"}"}"#, env!("CARGO_PKG_NAME")); /* /* } */ } */ 60 }
}
pub fn instance() -> u32 { generic::<u8>() }
"##;
const SHARING: &str = r#"
use logic::*;

fn show() {
    let all = [CONSTANT, const { computed() }, inlined(), generic::<u16>(), opaque()(), Plain("").get(), generic::<u8>()];
    println!("{all:?} first");
}

fn main() {
    std::io::stdin().lines().for_each(|_| show());
}
"#;

#[test]
#[ignore = "slow: runs Cargo"]
fn only_the_crates_that_an_edit_can_change_are_rebuilt_through_the_users_wrapper() {
    let folder = workspace();
    folder.write(".cargo/config.toml", "build.rustc-wrapper = 'tools/wrapper'");
    folder.write("tools/wrapper", NOTING_WRAPPER);
    std::fs::set_permissions(folder.path().join("tools/wrapper"), Permissions::from_mode(0o755)).unwrap();
    folder.write("game/src/main.rs", SHARING);
    folder.write("logic/src/lib.rs", SHARED);
    let mut session = Session::start(hotlink(&folder, "watch Cargo.toml").env_remove("RUSTC_WRAPPER"));
    let (mut expected, log) = (session.ask(), folder.path().join("tools/wrapper.log"));
    assert_eq!(expected, "[10, 20, 30, 40, 50, 60, 40] first");
    for (file, old, new, compiled) in [
        ("logic/src/lib.rs", "60", "61", "logic\n"),
        ("game/src/main.rs", "first", "second", "game\n"),
        ("logic/src/lib.rs", "10", "11", "logic\ngame\n"),
        ("logic/src/lib.rs", "20", "21", "logic\ngame\n"),
        ("logic/src/lib.rs", "30", "31", "logic\ngame\n"),
        ("logic/src/lib.rs", "40", "41", "logic\ngame\n"),
        ("logic/src/lib.rs", "50", "51", "logic\ngame\n"),
        // The program uses the library's instance, which goes.
        ("logic/src/lib.rs", "{ generic::<u8>() }", "{ 0 }", "logic\nlogic\ngame\n"),
    ] {
        std::fs::remove_file(&log).unwrap();
        folder.write(file, &std::fs::read_to_string(folder.path().join(file)).unwrap().replace(old, new));
        session.expect(&["reloaded "]);
        expected = expected.replace(old, new);
        assert_eq!((session.ask(), &*std::fs::read_to_string(&log).unwrap()), (expected.clone(), compiled), "{old}");
    }
}

#[test]
#[ignore = "slow: runs Cargo"]
fn a_source_that_a_build_script_reads_runs_it_again() {
    let script = r#"fn main() {
        println!("cargo::rerun-if-changed=src/main.rs\ncargo::rustc-env=SIZE={}", std::fs::read("src/main.rs").unwrap().len())
    }"#;
    let source = r#"fn show() { println!(env!("SIZE")) } fn main() { std::io::stdin().lines().for_each(|_| show()) }"#;
    let folder = Folder::with(&[("Cargo.toml", &manifest("game", "")), ("build.rs", script), ("src/main.rs", source)]);
    let mut session = Session::start(&mut hotlink(&folder, "watch Cargo.toml"));
    assert_eq!(session.ask(), source.len().to_string());
    folder.write("src/main.rs", &format!("{source}\n"));
    session.expect(&["reloaded "]);
    assert_eq!(session.ask(), (source.len() + 1).to_string());
}

const COUNTED: &str = r#"
use std::{cell::Cell, sync::OnceLock};
macro_rules! cached { ($text:expr) => {{ static V: OnceLock<String> = OnceLock::new(); V.get_or_init(|| $text.into()) }} }
macro_rules! count { () => {{ thread_local!(static N: Cell<usize> = Cell::new(0)); N.replace(N.get() + 1) }} }
// impl
trait Size { fn size(&self) -> usize; }
struct Of<X>(X);
impl<X> Size for Of<X> { fn size(&self) -> usize { 100 + size_of::<X>() } }
struct App(Vec<Box<dyn Fn(usize) -> usize>>, [Box<dyn Size>; 2]);
impl App {
    fn new() -> Self {
        let mut all: Vec<Box<dyn Fn(usize) -> usize>> = Vec::new();
        // closure
        all.push(Box::new(|n| n + 10));
        all.push(Box::new(|n| n + 20));
        Self(all, [Box::new(Of(0u8)), Box::new(Of(0u32))])
    }
    fn show(&self) {
        // local
        let n = count!();
        println!("{} {} {} {} {}", name(), self.0[0](n), self.0[1](n), self.1[0].size(), self.1[1].size());
    }
}
fn name() -> &'static str {
    // static
    cached!("old")
}
fn main() {
    let app = App::new();
    std::io::stdin().lines().for_each(|_| app.show());
}
"#;

#[test]
#[ignore = "slow: runs Cargo"]
fn insertions_leave_closures_instances_and_statics_their_identities() {
    let folder = Folder::with(&[("Cargo.toml", &manifest("game", "")), ("src/main.rs", COUNTED)]);
    let (mut session, mut source) = (Session::start(&mut hotlink(&folder, "watch Cargo.toml")), COUNTED.to_owned());
    assert_eq!(session.ask(), "old 10 20 101 104");
    for (old, new, outcome, answer) in [
        ("// closure", "all.push(Box::new(|n| n + 90));", "reloaded", "old 11 21 101 104"),
        ("// impl", "impl App {}", "reloaded", "old 12 22 101 104"),
        ("n + 10", "n + 30", "reloaded", "old 33 23 101 104"),
        ("100 +", "200 +", "reloaded", "old 34 24 201 204"),
        ("// static", "cached!(\"new\");", "refused", "old 35 25 201 204"),
        ("cached!(\"new\");", "", "reloaded", "old 36 26 201 204"),
        ("// local", "count!();", "refused", "old 37 27 201 204"),
    ] {
        source = source.replace(old, new);
        folder.write("src/main.rs", &source);
        session.expect_later(&[outcome]);
        assert_eq!(session.ask(), answer);
    }
}

const STATEFUL: &str = r#"
#[derive(Default)]
struct State { steps: u32 }

fn step(state: &mut State) {
    state.steps += 1;
    println!("{}", state.steps);
}

fn main() {
    let mut state = State::default();
    std::io::stdin().lines().for_each(|_| step(&mut state));
}
"#;

#[test]
#[ignore = "slow: runs Cargo"]
fn a_new_field_in_live_state_is_refused() {
    let folder = Folder::with(&[("Cargo.toml", &manifest("game", "")), ("src/main.rs", STATEFUL)]);
    let mut session = Session::start(&mut hotlink(&folder, "watch Cargo.toml --release"));
    assert_eq!(session.ask(), "1");
    folder.write("src/main.rs", &STATEFUL.replace("{ steps", "{ _name: String, steps"));
    session.expect(&["refused", "State"]);
    assert_eq!(session.ask(), "2");
}

#[test]
#[ignore = "slow: runs Cargo"]
fn failures_name_their_cause() {
    let folder = workspace();
    let run = |options| hotlink(&folder, &format!("run {options}"));
    expect_failure(run("Cargo.toml").env("PATH", ""), &["Cargo.toml: ", "no `cargo`", "install"]);
    expect_failure(&mut run("nowhere/Cargo.toml"), &["nowhere/Cargo.toml: ", "No such file"]);
    expect_failure(&mut run("logic/Cargo.toml"), &["logic/Cargo.toml: ", "no program"]);
    folder.write("logic/src/lib.rs", "pub fn step() -> String { 1 }");
    assert!(expect_failure(&mut run("Cargo.toml"), &["Cargo could not build"]).contains("mismatched types"));
    folder.write("Cargo.toml", "[workspace");
    assert!(expect_failure(&mut run("Cargo.toml"), &["Cargo could not read"]).contains("Cargo.toml:1"));
}
