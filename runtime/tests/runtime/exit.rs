//! A module's exit, thread-exit and fork handlers. Each handler writes its argument to stderr.

use std::ffi::{c_int, c_void};
use std::sync::{Barrier, mpsc};
use std::thread;

use hotlink_runtime::ExitHandlers;

use crate::harness::*;

unsafe extern "C" {
    fn quick_exit(status: c_int) -> !;
    fn __cxa_thread_atexit_impl(destructor: extern "C" fn(usize), object: usize, dso: usize) -> c_int;
}

extern "C" fn say(letter: usize) {
    unsafe { libc::write(2, (&raw const letter).cast::<c_void>(), 1) };
}

extern "C" fn says<const LETTER: char>() {
    say(LETTER as usize);
}

extern "C" fn say_status(status: c_int, zero: usize) {
    say(zero + status as usize);
}

fn register(module: &ExitHandlers, name: &str, handler: usize, letter: char) {
    assert!(ExitHandlers::defines(name.as_bytes()));
    assert_eq!(call_with(module.address(name.as_bytes()).unwrap(), [handler, letter as usize, 0]) as c_int, 0);
}

fn modules<const N: usize>() -> [ExitHandlers; N] {
    let runtime = runtime();
    [(); N].map(|()| runtime.new_exit_handlers().unwrap())
}

#[test]
fn handlers_run_in_native_order_among_the_hosts() {
    let (status, said) = in_own_process(|| {
        let [first, second] = modules();
        register(&first, "__cxa_thread_atexit", address!(say), 'c');
        unsafe { __cxa_thread_atexit_impl(say, 'b' as usize, address!(say)) };
        register(&second, "__cxa_thread_atexit_impl", address!(say), 'a');
        register(&first, "on_exit", address!(say_status), '0');
        first.at_exit(|| say('g' as usize)).unwrap();
        register(&second, "atexit", address!(says::<'f'>), ' ');
        unsafe { libc::atexit(says::<'e'>) };
        register(&first, "__cxa_atexit", address!(say), 'd');
        unsafe { libc::exit(3) };
    });
    assert_eq!((status.code(), &*said), (Some(3), "abcdefg3"));
}

fn register_every_kind(module: &ExitHandlers) {
    register(module, "atexit", address!(says::<'c'>), ' ');
    register(module, "__cxa_thread_atexit", address!(say), 'a');
    register(module, "__cxa_atexit", address!(say), 'b');
    register(module, "at_quick_exit", address!(says::<'q'>), ' ');
    call_with(module.address(b"pthread_atfork").unwrap(), [address!(says::<'f'>), 0, 0]);
}

#[test]
fn finalising_runs_handlers_once_and_dropping_discards_them() {
    let (_, said) = in_own_process(|| {
        let [finalised, dropped, kept] = modules();
        assert_ne!(finalised.address(b"__dso_handle"), kept.address(b"__dso_handle"));
        [&finalised, &dropped, &kept].into_iter().for_each(register_every_kind);
        unsafe { ExitHandlers::finalise(&[&finalised]) };
        drop(dropped);
        says::<'|'>();
        fork(|| unsafe { quick_exit(0) })();
        says::<'|'>();
        unsafe { libc::exit(0) };
    });
    assert_eq!(said, "abc|fq|abc");
}

#[test]
fn another_threads_destructors_go_with_their_module() {
    let (_, said) = in_own_process(|| {
        let ([dropped, kept], dropping) = (modules(), Barrier::new(2));
        let (sender, receiver) = mpsc::channel();
        thread::scope(|scope| {
            let (kept, dropping) = (&kept, &dropping);
            let worker = scope.spawn(move || {
                register(kept, "__cxa_thread_atexit", address!(say), 'b');
                register(&dropped, "__cxa_thread_atexit", address!(say), 'x');
                sender.send(dropped).unwrap();
                dropping.wait();
                register(kept, "__cxa_thread_atexit", address!(say), 'a');
            });
            drop(receiver.recv());
            dropping.wait();
            worker.join().unwrap();
        });
    });
    assert_eq!(said, "ab");
}
