//! Starts the watcher's process where the program cannot see it, and ends it with the program.

use std::fs::File;
use std::io::{BufReader, Error, Result};
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{Receiver, channel};

use super::messages::Reply;

pub(super) const RESTART_SIGNAL: libc::c_int = libc::SIGUSR1;

/// Runs `work` in a process that is nobody's child here, and gives this one's end of a socket to it. There must be no
/// other thread yet.
pub(super) fn spawn(work: impl FnOnce(UnixStream)) -> Result<UnixStream> {
    let (ours, theirs) = UnixStream::pair()?;
    // SAFETY: with one thread, a child may do anything. Both children end with `_exit`.
    unsafe {
        match libc::fork() {
            -1 => Err(Error::last_os_error()),
            0 => {
                drop(ours);
                if libc::setsid() != -1 && libc::fork() == 0 {
                    leave_the_program_alone();
                    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(theirs)));
                    end();
                }
                libc::_exit(0)
            }
            child => {
                libc::waitpid(child, std::ptr::null_mut(), 0);
                Ok(ours)
            }
        }
    }
}

/// Of the program's streams it keeps only stderr, and it survives if that is closed.
fn leave_the_program_alone() {
    let nothing = File::options().read(true).write(true).open("/dev/null");
    // SAFETY: nothing in this process uses those streams or has a handler.
    unsafe {
        if let Ok(nothing) = &nothing {
            libc::dup2(nothing.as_raw_fd(), libc::STDIN_FILENO);
            libc::dup2(nothing.as_raw_fd(), libc::STDOUT_FILENO);
        }
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::pthread_sigmask(libc::SIG_SETMASK, &restart_signal(), std::ptr::null_mut());
    }
}

fn restart_signal() -> libc::sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises it.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), RESTART_SIGNAL);
        set.assume_init()
    }
}

pub(super) fn on_restart_signal(react: impl Fn() + Send + 'static) -> Result<()> {
    let wait = move || {
        // SAFETY: the pointers are to temporaries that outlive the call.
        while unsafe { libc::sigwait(&restart_signal(), &mut 0) } == 0 {
            react();
        }
    };
    std::thread::Builder::new().spawn(wait).map(drop)
}

/// The program's replies. Its end of the socket closes when it ends or restarts, and then so does this process, at once.
pub(super) fn replies(socket: &UnixStream, last_words: fn()) -> Result<Receiver<Reply>> {
    let (mut input, (sender, replies)) = (BufReader::new(socket.try_clone()?), channel());
    std::thread::Builder::new().spawn(move || {
        while Reply::receive(&mut input).is_ok_and(|reply| sender.send(reply).is_ok()) {}
        last_words();
        end()
    })?;
    Ok(replies)
}

/// Its process group holds only itself and its compilers.
fn end() -> ! {
    // SAFETY: these have no preconditions.
    unsafe {
        libc::kill(0, libc::SIGTERM);
        libc::_exit(0)
    }
}
