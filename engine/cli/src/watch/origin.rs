//! The process as it began, so that a restart can begin the same way.

use std::ffi::{OsString, c_int};
use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::ptr::{null, null_mut};

const STREAMS: [c_int; 3] = [libc::STDIN_FILENO, libc::STDOUT_FILENO, libc::STDERR_FILENO];

pub(super) struct Origin {
    command: PathBuf,
    words: Vec<OsString>,
    folder: PathBuf,
    environment: Vec<(OsString, OsString)>,
    /// Of each stream: its flags, such as `O_NONBLOCK`, and its settings if it is a terminal.
    streams: [(c_int, Option<libc::termios>); 3],
    ignored_signals: Vec<c_int>,
    blocked_signals: libc::sigset_t,
}

impl Origin {
    pub(super) fn capture(words: Vec<OsString>) -> std::io::Result<Self> {
        let mut blocked = MaybeUninit::zeroed();
        // SAFETY: both calls only ask, and zeroes are a valid set.
        let (streams, blocked_signals) = unsafe {
            libc::pthread_sigmask(libc::SIG_BLOCK, null(), blocked.as_mut_ptr());
            (STREAMS.map(|it| (libc::fcntl(it, libc::F_GETFL), terminal_settings(it))), blocked.assume_init())
        };
        Ok(Self {
            command: std::env::current_exe()?,
            words,
            folder: std::env::current_dir()?,
            environment: std::env::vars_os().collect(),
            streams,
            ignored_signals: ignored_signals().collect(),
            blocked_signals,
        })
    }

    /// Starts the command anew in this process, and returns only if that fails. `exec` ends the program as a kill would,
    /// and what it would carry over is put back first.
    pub(super) fn restart(&self) -> std::io::Error {
        let mut command = Command::new(&self.command);
        command.args(self.words.iter().skip(1)).current_dir(&self.folder);
        command.env_clear().envs(self.environment.iter().cloned());
        let (streams, ignored, blocked) = (self.streams, self.ignored_signals.clone(), self.blocked_signals);
        // SAFETY: there is no fork, so the closure may do anything.
        unsafe {
            command.pre_exec(move || {
                restore_streams(streams);
                restore_signals(&ignored, &blocked);
                Ok(())
            })
        };
        command.exec()
    }
}

fn restore_streams(streams: [(c_int, Option<libc::termios>); 3]) {
    for (stream, (flags, settings)) in STREAMS.into_iter().zip(streams) {
        // SAFETY: the values came from the same calls' counterparts.
        unsafe {
            libc::fcntl(stream, libc::F_SETFL, flags);
            settings.map(|settings| libc::tcsetattr(stream, libc::TCSANOW, &settings));
        }
    }
}

fn restore_signals(ignored: &[c_int], blocked: &libc::sigset_t) {
    // SAFETY: zeroes stop a timer, and no handler is installed.
    unsafe {
        for timer in [libc::ITIMER_REAL, libc::ITIMER_VIRTUAL, libc::ITIMER_PROF] {
            libc::setitimer(timer, &std::mem::zeroed(), null_mut());
        }
        ignored_signals().for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
        ignored.iter().for_each(|&signal| _ = libc::signal(signal, libc::SIG_IGN));
        libc::pthread_sigmask(libc::SIG_SETMASK, blocked, null_mut());
    }
}

fn ignored_signals() -> impl Iterator<Item = c_int> {
    (1..=libc::SIGRTMAX()).filter(|&signal| handler_of(signal) == libc::SIG_IGN)
}

pub(super) fn handler_of(signal: c_int) -> libc::sighandler_t {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: this only asks, and zeroes are the default action.
    unsafe {
        libc::sigaction(signal, null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction
    }
}

pub(super) fn terminal_settings(stream: c_int) -> Option<libc::termios> {
    let mut settings = MaybeUninit::zeroed();
    // SAFETY: the pointer is to a local, for which zeroes are valid.
    unsafe { (libc::tcgetattr(stream, settings.as_mut_ptr()) == 0).then(|| settings.assume_init()) }
}
