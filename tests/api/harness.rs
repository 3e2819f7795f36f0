//! What most tests need: an engine with some modules, a call, and a record of what JIT code did.

use std::fmt::Debug;
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use hotlink::{Engine, ErrorKind, Library, Options, Result, Tier};

/// An engine with these modules, named `0.ll`, `1.ll` and so on.
#[track_caller]
pub(crate) fn engine(modules: &[&str]) -> Engine {
    engine_with(Options::new(), modules)
}

#[track_caller]
pub(crate) fn engine_with(options: Options, modules: &[impl AsRef<str>]) -> Engine {
    let engine = Engine::with_options(options);
    for (number, text) in modules.iter().enumerate() {
        engine.add_text(&format!("{number}.ll"), text.as_ref()).unwrap();
    }
    engine
}

/// Optimises each function at its first call.
pub(crate) fn optimising() -> Options {
    Options::new().tier(Tier::Optimised).worker_threads(0)
}

/// Fails the test if the engine has to work around a fault. The engine would catch a panic.
pub(crate) fn without_notices(options: Options) -> Options {
    options.on_notice(|notice| {
        eprintln!("{notice}");
        std::process::abort()
    })
}

/// Gives a function that takes the notices so far.
pub(crate) fn with_notices(options: Options) -> (Options, impl Fn() -> Vec<String>) {
    let (sender, notices) = mpsc::channel();
    (options.on_notice(move |notice| drop(sender.send(notice.to_string()))), move || notices.try_iter().collect())
}

/// A process has one list of objects for debuggers, so the tests that fill it take turns.
pub(crate) fn debugger_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has clang or rustc compile `source` for this architecture. `command` is split at spaces.
#[track_caller]
pub(crate) fn compile(command: &str, source: impl AsRef<[u8]>) -> Vec<u8> {
    let (program, flags) = command.split_once(' ').unwrap();
    // rustc leaves its intermediate files in the current folder, under the crate's name.
    let folder = tempfile::tempdir().unwrap();
    let mut compiler = Command::new(program);
    compiler.current_dir(&folder);
    compiler.args(flags.split(' ')).arg(format!("--target={}-unknown-linux-gnu", std::env::consts::ARCH));
    let mut compiler = compiler.args(["-o", "-", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    compiler.stdin.take().unwrap().write_all(source.as_ref()).unwrap();
    let output = compiler.wait_with_output().unwrap();
    assert!(output.status.success(), "{command}");
    output.stdout
}

/// Calls an `i32 ()`.
pub(crate) fn try_run(library: &Library, name: &str) -> Result<i32> {
    unsafe { library.function::<fn() -> i32>(name)?.call() }
}

#[track_caller]
pub(crate) fn run(library: &Library, name: &str) -> i32 {
    try_run(library, name).unwrap()
}

/// Reads an `i32` variable.
#[track_caller]
pub(crate) fn read(library: &Library, name: &str) -> i32 {
    unsafe { *library.lookup(name).unwrap().address().cast() }
}

#[track_caller]
pub(crate) fn address(library: &Library, name: &str) -> usize {
    unsafe { library.lookup(name) }.unwrap().address().addr()
}

/// A module with one function, which returns `value`.
pub(crate) fn returning(name: &str, value: i32) -> String {
    format!("define i32 @{name}() {{ ret i32 {value} }}\n")
}

/// A module with one function, which returns what `callee` of another module does.
pub(crate) fn calling(name: &str, callee: &str) -> String {
    format!("declare i32 @{callee}()\ndefine i32 @{name}() {{\n  %r = call i32 @{callee}()\n  ret i32 %r\n}}\n")
}

/// Requires an error of this kind, and gives its message.
#[track_caller]
pub(crate) fn refusal<T: Debug>(result: Result<T>, kind: ErrorKind) -> String {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    error.to_string()
}

/// Makes a deadlock fail its test.
#[track_caller]
pub(crate) fn without_hanging(test: impl FnOnce() + Send + 'static) {
    let (sender, done) = mpsc::channel();
    std::thread::spawn(move || {
        test();
        sender.send(())
    });
    done.recv_timeout(Duration::from_secs(300)).expect("the test failed or hangs");
}

/// The numbers that JIT code has passed to `void @note(i32)`.
#[derive(Clone, Default)]
pub(crate) struct Notes(Arc<Mutex<Vec<i32>>>);

impl Notes {
    /// Defines `note`. The list is leaked, since destructors write to it whenever the engine ends.
    pub(crate) fn attach(&self, library: &Library) {
        extern "C-unwind" fn record(notes: *const Mutex<Vec<i32>>, number: i32) {
            unsafe { &*notes }.lock().unwrap().push(number);
        }
        library.define_function::<fn(*const Mutex<Vec<i32>>, i32)>("record", record).unwrap();
        library.define_address("notes", Arc::into_raw(Arc::clone(&self.0)).cast()).unwrap();
        let note = "
            @notes = external global i8
            declare void @record(ptr, i32)
            define void @note(i32 %number) {
              call void @record(ptr @notes, i32 %number)
              ret void
            }";
        library.add_text("note.ll", note).unwrap();
    }

    /// Those made since the last time.
    pub(crate) fn take(&self) -> Vec<i32> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// A module whose constructors and destructors, each a priority and a number, note their numbers.
pub(crate) fn with_routines(constructors: &[(u32, i32)], destructors: &[(u32, i32)]) -> String {
    let mut text = String::from("declare void @note(i32)\n");
    for (list, routines) in [("ctors", constructors), ("dtors", destructors)] {
        let mut entries = Vec::new();
        for (priority, number) in routines {
            text += &format!("define internal void @r{number}() {{ call void @note(i32 {number}) ret void }}\n");
            entries.push(format!("{{ i32, ptr, ptr }} {{ i32 {priority}, ptr @r{number}, ptr null }}"));
        }
        let (count, entries) = (entries.len(), entries.join(", "));
        text += &format!("@llvm.global_{list} = appending global [{count} x {{ i32, ptr, ptr }}] [{entries}]\n");
    }
    text
}
