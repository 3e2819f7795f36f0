//! Tells whether the files that a build read have changed since.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

/// A file as a build saw it.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) path: PathBuf,
    pub(crate) state: u64,
}

const MISSING: u64 = 0;
/// No file's state has this bit, so a stamp that has it is never current.
const UNCERTAIN: u64 = 1;

/// A time as the file system writes it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment(i64, i64);

impl Moment {
    /// No file that changes from now on gets an earlier time.
    pub(crate) fn now() -> Self {
        Self::read(libc::CLOCK_REALTIME_COARSE)
    }

    /// The step in which [`Self::now`] advances.
    pub(crate) fn tick() -> std::time::Duration {
        let mut step = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a local.
        unsafe { libc::clock_getres(libc::CLOCK_REALTIME_COARSE, &mut step) };
        std::time::Duration::new(step.tv_sec as u64, step.tv_nsec as u32)
    }

    fn read(clock: libc::clockid_t) -> Self {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is to a local.
        unsafe { libc::clock_gettime(clock, &mut time) };
        Self(time.tv_sec, time.tv_nsec)
    }
}

impl Stamp {
    /// A write sets a file's time before its bytes arrive, so this is the safer way for a file that is known beforehand.
    pub(crate) fn before_reading(path: PathBuf) -> Self {
        Self::since(Moment::now(), path)
    }

    /// Stamps a file that a build, begun at `start`, has read. If it changed meanwhile, nobody knows what the build saw.
    pub(crate) fn since(start: Moment, path: PathBuf) -> Self {
        let (state, changed) = inspect(&path);
        let is_uncertain = (start..=Moment::read(libc::CLOCK_REALTIME)).contains(&changed);
        Self { path, state: if is_uncertain { state | UNCERTAIN } else { state } }
    }

    pub(crate) fn is_certain(&self) -> bool {
        self.state & UNCERTAIN == 0
    }

    pub(crate) fn has_surely_changed(&self) -> bool {
        self.state & !UNCERTAIN != state(&self.path)
    }
}

/// A number that differs whenever the file does.
pub(crate) fn state(path: &Path) -> u64 {
    inspect(path).0
}

fn inspect(path: &Path) -> (u64, Moment) {
    let Ok(file) = path.metadata() else { return (MISSING, Moment(0, 0)) };
    let facts = [file.ino() as i64, file.size() as i64, file.ctime(), file.ctime_nsec()];
    (xxh3_64(facts.map(i64::to_le_bytes).as_flattened()) & !UNCERTAIN, Moment(file.ctime(), file.ctime_nsec()))
}

/// Looks at each file once, however many sources include it.
#[derive(Default)]
pub(crate) struct Survey(HashMap<PathBuf, u64>);

impl Survey {
    pub(crate) fn is_current(&mut self, stamp: &Stamp) -> bool {
        let known = self.0.get(&stamp.path).copied();
        stamp.state == known.unwrap_or_else(|| *self.0.entry(stamp.path.clone()).or_insert(state(&stamp.path)))
    }
}
