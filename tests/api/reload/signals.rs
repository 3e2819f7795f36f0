//! Signal handlers that are replaced.

use std::sync::{Arc, Mutex};

use hotlink::{Options, Supplied};

use super::Program;
use crate::harness::{read, run};

/// `SIGRTMIN + 7`, which nothing else here uses.
const SIGNAL: i32 = 41;

fn version(callee: &str) -> String {
    format!(
        "@seen = global i32 0
         declare ptr @signal(i32, ptr)
         define i32 @install() {{ call ptr @signal(i32 {SIGNAL}, ptr @handler)  ret i32 0 }}
         define void @handler(i32 %signal) {{
           call ptr @signal(i32 {SIGNAL}, ptr @handler)
           %value = call i32 @value()
           store i32 %value, ptr @seen
           ret void
         }}
         {callee}"
    )
}

/// A thread that a callback starts has the signals blocked that the engine blocks.
fn take_signal() {
    unsafe {
        libc::pthread_sigmask(libc::SIG_SETMASK, &std::mem::zeroed(), std::ptr::null_mut());
        libc::raise(SIGNAL);
    }
}

/// The generator is asked for a name while the new handler is being prepared, and has another thread take a signal then.
#[test]
fn a_signal_during_a_replacement_runs_old_code_or_new_and_compiles_nothing() {
    static NUMBER: i32 = 2;
    let program = Program::with(Options::new().worker_threads(0), &[&version("define i32 @value() { ret i32 1 }")]);
    run(&program, "install");
    let (seen, observed) = (crate::harness::address(&program, "seen"), Arc::new(Mutex::new(Vec::new())));
    let log = Arc::clone(&observed);
    program.add_generator(move |_, name| {
        if name != b"number" {
            return Ok(Supplied::Nothing);
        }
        std::thread::spawn(take_signal).join().unwrap();
        log.lock().unwrap().push(unsafe { (seen as *const i32).read_volatile() });
        Ok(Supplied::Address(&raw const NUMBER as usize))
    });
    let new = "@number = external global i32
               define i32 @value() { %value = call i32 @added()  ret i32 %value }
               define i32 @added() noinline { %value = load i32, ptr @number  ret i32 %value }";
    program.reload(0, &version(new));
    program.sweep();
    assert_eq!(*observed.lock().unwrap(), [1]);
    let compiled = program.statistics().functions_compiled();
    take_signal();
    assert_eq!((read(&program, "seen"), program.statistics().functions_compiled()), (2, compiled));
}
