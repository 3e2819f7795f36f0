//! Holds the contents of a large file without holding them in memory.
//!
//! Most of a module is never decoded, least of all its debug metadata. Mapping the file itself would let a build that
//! rewrites it change the running program, and one that truncates it crash that. So a nameless copy is mapped. The
//! kernel shares its blocks with the original where the file system can, and may write it out and drop it like any
//! other file.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use hotlink_read::Bytes;
use memmap2::{Mmap, UncheckedAdvice};
use rustix::fs::{Mode, OFlags};
use rustix::process::{Resource, getrlimit};

/// A smaller file is simply read.
const MIN_SIZE: u64 = 1 << 20;
/// How many definitions are decoded before the pages that they were on are given back.
const USES_PER_RELEASE: u32 = 8;

/// A copy of a file that nothing can change.
#[derive(Debug)]
pub struct Snapshot {
    map: Mmap,
    uses: AtomicU32,
}

struct Shared(Arc<Snapshot>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0.map
    }
}

impl Snapshot {
    /// What a file holds now, and the snapshot that those bytes are in, if one was worth making and could be made.
    pub fn read(path: &Path) -> io::Result<(Bytes, Option<Arc<Self>>)> {
        let mut file = File::open(path)?;
        let size = file.metadata().ok().filter(std::fs::Metadata::is_file).map_or(0, |metadata| metadata.len());
        // Writing beyond that limit raises a signal.
        if size >= MIN_SIZE && getrlimit(Resource::Fsize).current.is_none() {
            match Self::copy(&mut file).map(Arc::new) {
                Ok(snapshot) => return Ok((Bytes::new(Shared(Arc::clone(&snapshot))), Some(snapshot))),
                Err(_) => file.rewind()?,
            }
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok((bytes.into(), None))
    }

    fn copy(file: &mut File) -> io::Result<Self> {
        let flags = OFlags::TMPFILE | OFlags::EXCL | OFlags::RDWR | OFlags::CLOEXEC;
        let mut copy = File::from(rustix::fs::open(std::env::temp_dir(), flags, Mode::RUSR)?);
        io::copy(file, &mut copy)?;
        // SAFETY: the copy has no name and cannot be given one, and its only descriptor is closed here.
        Ok(Self { map: unsafe { Mmap::map(&copy)? }, uses: AtomicU32::new(0) })
    }

    /// Hears that a definition has been decoded. Few are decoded twice.
    pub(crate) fn note_use(&self) {
        if self.uses.fetch_add(1, Relaxed).is_multiple_of(USES_PER_RELEASE) {
            // SAFETY: the pages are read-only and come back from the copy as they were, so no reader sees a change.
            let _ = unsafe { self.map.unchecked_advise(UncheckedAdvice::DontNeed) };
        }
    }
}
