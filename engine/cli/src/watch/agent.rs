//! The two threads that `watch` keeps in the program's process. Neither takes any of its signals.
//!
//! One talks to the watcher. It has a table of files to itself, so the program can neither close its socket nor hand it
//! to a child, and a restart finds the files that the command began with. The other reloads. It shares the program's
//! table, because it runs the constructors of new variables.

use std::io::{BufReader, BufWriter};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use hotlink::Result;

use super::messages::{Edit, Reply, Request};
use super::origin::Origin;
use super::reloading::Loaded;
use super::{cannot_watch, quit_key};

const STACK_SIZE: usize = 16 << 20;
const THREAD_COUNT: usize = 2;

pub(super) struct Agent {
    edits: Receiver<Edit>,
    replies: Sender<Reply>,
}

impl Agent {
    /// Starts the thread that talks to the watcher.
    pub(super) fn start(socket: UnixStream, origin: Origin) -> Result<Self> {
        let ((to_reloader, edits), (replies, from_reloader)) = (channel(), channel());
        let (descriptor, (tell, told)) = (socket.as_raw_fd(), channel());
        spawn("hotlink-watch", move || {
            let _ = tell.send(take_own_files());
            let reload = |edit| to_reloader.send(edit).ok().and_then(|()| from_reloader.recv().ok());
            let _ = converse(&socket, &origin, reload);
            quit_key::give_back();
            // If the table is shared, the program may have closed the socket and used its number again.
            std::mem::forget(socket);
        })?;
        if told.recv() == Ok(true) {
            // SAFETY: this table's copy of the socket has no other owner.
            drop(unsafe { OwnedFd::from_raw_fd(descriptor) });
        }
        Ok(Self { edits, replies })
    }

    /// Starts the thread that reloads. The result must stay on the stack beneath the program's `main`.
    pub(super) fn serve(self, mut loaded: Loaded) -> Result<Presence> {
        let reload = move || self.edits.iter().for_each(|edit| _ = self.replies.send(loaded.reload(edit)));
        spawn("hotlink-reload", reload).map(|()| Presence)
    }
}

/// A program that ends its first thread with `pthread_exit` lasts as long as its other threads, and the agent's must
/// not count.
pub(super) struct Presence;

impl Presence {
    /// `main` has returned, so the process ends as usual.
    pub(super) fn end(self) {
        std::mem::forget(self);
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let _ = spawn("hotlink-exit", || {
            // The first thread stays listed, and this is one more.
            while std::fs::read_dir("/proc/self/task").is_ok_and(|threads| threads.count() > THREAD_COUNT + 2) {
                std::thread::sleep(Duration::from_millis(20));
            }
            std::process::exit(0)
        });
    }
}

/// A thread begins with the signal mask of the one that starts it.
fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    let (mut blocked, mut old) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is initialised by the first call that is given it.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP] {
            libc::sigdelset(blocked.as_mut_ptr(), fault);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, blocked.as_ptr(), old.as_mut_ptr());
        let thread = std::thread::Builder::new().name(name.into()).stack_size(STACK_SIZE).spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, old.as_ptr(), std::ptr::null_mut());
        thread.map(drop).map_err(cannot_watch)
    }
}

/// Gives this thread a copy of the table of files, and tells whether it could. Containers often forbid `unshare`, and
/// older kernels lack `close_range`.
fn take_own_files() -> bool {
    // SAFETY: no file has so high a number, so nothing is closed.
    unsafe {
        libc::unshare(libc::CLONE_FILES | libc::CLONE_FS) == 0
            || libc::syscall(libc::SYS_close_range, u32::MAX, u32::MAX, libc::CLOSE_RANGE_UNSHARE) == 0
    }
}

fn converse(socket: &UnixStream, origin: &Origin, reload: impl Fn(Edit) -> Option<Reply>) -> std::io::Result<()> {
    let (mut input, mut output) = (BufReader::new(socket), BufWriter::new(socket));
    loop {
        let reply = match Request::receive(&mut input)? {
            Request::Reload(edit) => reload(edit).ok_or(std::io::ErrorKind::BrokenPipe)?,
            Request::Offer(Some(watcher)) if quit_key::borrow(watcher) => Reply::Done(String::new()),
            Request::Offer(_) => {
                quit_key::give_back();
                Reply::Refused(String::new())
            }
            Request::Restart => Reply::Failed(format!("cannot restart: {}", origin.restart())),
        };
        reply.send(&mut output)?;
    }
}
