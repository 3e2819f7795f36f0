//! Ctrl-\ as the answer to an offer to restart. The terminal turns it into `SIGQUIT`, so no input is read. It is borrowed
//! only from a program that the key would kill anyway.

use std::ffi::c_int;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

use super::detach::RESTART_SIGNAL;
use super::origin::{handler_of, terminal_settings};

const CONTROL_BACKSLASH: libc::cc_t = 0x1c;

static WATCHER: AtomicI32 = AtomicI32::new(0);
static PROGRAM: AtomicI32 = AtomicI32::new(0);

fn handler() -> libc::sighandler_t {
    pass_on as *const () as libc::sighandler_t
}

/// Tells whether the key now leads to `watcher`.
pub(super) fn borrow(watcher: libc::pid_t) -> bool {
    let sends_signal = |it: libc::termios| it.c_lflag & libc::ISIG != 0 && it.c_cc[libc::VQUIT] == CONTROL_BACKSLASH;
    let process = std::process::id() as libc::pid_t;
    // The key would also kill a script that started the command, or the rest of its pipeline.
    // SAFETY: this only asks.
    let has_terminal = unsafe { libc::tcgetpgrp(libc::STDOUT_FILENO) } == process;
    let is_free = [libc::SIG_DFL, handler()].contains(&handler_of(libc::SIGQUIT));
    let can = has_terminal && is_free && terminal_settings(libc::STDOUT_FILENO).is_some_and(sends_signal);
    if can {
        WATCHER.store(watcher, SeqCst);
        PROGRAM.store(process, SeqCst);
        // SAFETY: the handler is async-signal-safe.
        unsafe { libc::signal(libc::SIGQUIT, handler()) };
    }
    can
}

pub(super) fn give_back() {
    if handler_of(libc::SIGQUIT) == handler() {
        // SAFETY: that is the action which it had.
        unsafe { libc::signal(libc::SIGQUIT, libc::SIG_DFL) };
    }
}

extern "C" fn pass_on(signal: c_int) {
    // SAFETY: these are all async-signal-safe.
    unsafe {
        // A child of the program has inherited the handler.
        if libc::getpid() != PROGRAM.load(SeqCst) || libc::kill(WATCHER.load(SeqCst), RESTART_SIGNAL) != 0 {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}
