//! Sees to it that a build leaves nothing behind, however it ends short of `SIGKILL`.
//!
//! A signal handler only wakes a thread. That ends the programs which the build has started, removes the files, and then
//! lets the signal end the process.

use std::ffi::c_int;
use std::io::Read;
use std::os::fd::IntoRawFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hotlink::lto::{Objects, WorkFolder};
use hotlink::{Error, ErrorKind, Result};

use crate::report;

const SIGNALS: [c_int; 6] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGPIPE, libc::SIGXFSZ];

/// The signal that has come, and the pipe by which the handler says so.
static RECEIVED: AtomicI32 = AtomicI32::new(0);
static ALARM: AtomicI32 = AtomicI32::new(-1);

pub(super) struct Leftovers {
    work: WorkFolder,
    /// Where compilers and the linker put their temporary files.
    pub(super) scratch: PathBuf,
    is_kept: bool,
    /// Those of [`Self::folder_at`].
    others: Mutex<Vec<Arc<WorkFolder>>>,
}

impl Leftovers {
    /// The process must have no other thread yet.
    pub(super) fn new(folder: Option<&Path>, is_kept: bool) -> Result<&'static Self> {
        let system = |error| Error::new(ErrorKind::System, error);
        let (mut alarm, writer) = std::io::pipe().map_err(system)?;
        ALARM.store(writer.into_raw_fd(), SeqCst);
        SIGNALS.into_iter().for_each(catch);
        let work = folder.map_or_else(WorkFolder::temporary, WorkFolder::at)?;
        let scratch = work.scratch()?;
        // SAFETY: no other thread exists.
        unsafe { std::env::set_var("TMPDIR", &scratch) };
        let this: &Self = Box::leak(Box::new(Self { work, scratch, is_kept, others: Mutex::default() }));
        let watch = move || alarm.read_exact(&mut [0]).map(|()| this.settle());
        std::thread::Builder::new().spawn(watch).map_err(system).inspect_err(|_| this.settle())?;
        Ok(this)
    }

    /// Those that are not kept go in the scratch folder: in the work folder itself one could have the output's name,
    /// and take the output with it when it is removed.
    pub(super) fn write_objects(&self, objects: &Objects) -> Result<Vec<PathBuf>> {
        if self.is_kept {
            self.work.write_objects(objects)
        } else {
            self.folder_at(&self.scratch)?.write_objects(objects)
        }
    }

    /// A further folder whose files go at the end.
    pub(super) fn folder_at(&self, path: &Path) -> Result<Arc<WorkFolder>> {
        let mut others = self.hold();
        let folder = Arc::new(WorkFolder::at(path)?);
        others.push(Arc::clone(&folder));
        Ok(folder)
    }

    /// No signal ends the process while the result lives.
    pub(super) fn hold(&self) -> MutexGuard<'_, Vec<Arc<WorkFolder>>> {
        self.others.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Removes or releases the files. If a signal has come, it then ends the process.
    pub(super) fn settle(&self) {
        let mut others = self.hold();
        let signal = RECEIVED.load(SeqCst);
        if signal != 0 {
            end_descendants();
        }
        others.drain(..).rev().for_each(|folder| folder.clean());
        if self.is_kept && self.work.files().iter().any(|path| path.is_file()) {
            self.work.release();
            report::error(&format_args!("the intermediate files are in {}", self.work.path().display()));
        }
        self.work.clean();
        if signal != 0 {
            // SAFETY: neither has preconditions.
            unsafe {
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
        }
    }
}

/// A signal that the caller has chosen to ignore, as `nohup` does, stays ignored.
fn catch(signal: c_int) {
    // SAFETY: the handler is async-signal-safe.
    unsafe {
        if libc::signal(signal, handle as *const () as libc::sighandler_t) == libc::SIG_IGN {
            libc::signal(signal, libc::SIG_IGN);
        }
    }
}

extern "C" fn handle(signal: c_int) {
    if RECEIVED.compare_exchange(0, signal, SeqCst, SeqCst).is_ok() {
        // SAFETY: the pipe is open and empty, so this succeeds at once and leaves `errno` alone.
        unsafe { libc::write(ALARM.load(SeqCst), b"!".as_ptr().cast(), 1) };
    }
}

/// A terminal sends Ctrl-C to them all, but `kill` reaches only this process. Those that the engine's threads have
/// started block other signals, and all their files are removed for them.
fn end_descendants() {
    let mut family = vec![std::process::id() as libc::pid_t];
    let mut next = 0;
    while let Some(parent) = family.get(next) {
        let threads = std::fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
        for children in threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok()) {
            family.extend(children.split_whitespace().filter_map(|child| child.parse::<libc::pid_t>().ok()));
        }
        next += 1;
    }
    for &descendant in &family[1..] {
        // SAFETY: has no preconditions.
        unsafe { libc::kill(descendant, libc::SIGKILL) };
    }
}
