//! A shared library's constructor holds the dynamic loader's lock while it calls JIT code.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;
use std::sync::{Barrier, LazyLock};
use std::thread;
use std::time::Duration;

use hotlink::{Engine, Function};

use crate::harness::{calling, engine, returning, run};
use crate::process::passes_in_own_process;

/// Opens a library whose constructor is `constructor`.
fn open_library(constructor: extern "C" fn()) {
    let folder = tempfile::tempdir().unwrap();
    let source = format!("__attribute__((constructor)) void start(void) {{ ((void (*)(void)){constructor:p})(); }}");
    std::fs::write(folder.path().join("library.c"), source).unwrap();
    let mut clang = Command::new("clang-22");
    clang.arg(format!("--target={}-linux-gnu", std::env::consts::ARCH)).current_dir(folder.path());
    assert!(clang.args(["-shared", "-nostdlib", "library.c", "-olibrary.so"]).status().unwrap().success());
    let path = CString::new(folder.path().join("library.so").as_os_str().as_bytes()).unwrap();
    assert!(!unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) }.is_null());
}

#[test]
#[ignore = "needs clang-22"]
fn a_constructor_may_call_what_another_thread_is_compiling() {
    /// One compiles, and needs the loader for `getpid`. The other waits for it, as it never has before.
    const RIVALS: usize = 2;
    static ENGINE: LazyLock<Engine> = LazyLock::new(|| engine(&[&calling("process", "getpid")]));
    static PROCESS: LazyLock<Function<fn() -> i32>> = LazyLock::new(|| unsafe { ENGINE.function("process") }.unwrap());
    static WARM: Barrier = Barrier::new(2);
    static START: Barrier = Barrier::new(RIVALS + 1);
    fn call() {
        assert_eq!(unsafe { PROCESS.call() }, Ok(std::process::id() as i32));
    }
    extern "C" fn constructor() {
        let decoded = ENGINE.statistics().functions_decoded;
        START.wait();
        while ENGINE.statistics().functions_decoded == decoded {
            thread::yield_now();
        }
        thread::sleep(Duration::from_millis(100));
        call();
    }
    passes_in_own_process(|| {
        // A deadlock ends the process.
        unsafe { libc::alarm(120) };
        LazyLock::force(&PROCESS);
        thread::scope(|scope| {
            for name in (0..RIVALS).map(|number| format!("warm{number}")) {
                ENGINE.add_text("warm.ll", &returning(&name, 1)).unwrap();
                scope.spawn(move || {
                    run(&ENGINE, &name);
                    WARM.wait();
                    START.wait();
                    call();
                });
                WARM.wait();
            }
            open_library(constructor);
        });
        assert_eq!(ENGINE.explain().len(), RIVALS + 1);
    });
}
