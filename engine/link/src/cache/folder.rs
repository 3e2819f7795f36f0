//! The usual store: a private folder of bounded size, with a file for each key.
//!
//! Processes share it without locks. A file only ever grows by one `write` at its end, or is replaced by `rename`. None
//! stays open between calls, since the program may close or reuse any descriptor.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use hotlink_ir::Digest;
use hotlink_read::Bytes;
use rustix::process::{Resource, geteuid, getrlimit};

use super::CacheStore;

/// The file that estimates the size of the others, so that they are seldom listed.
const LEDGER: &str = "hotlink-cache-size";
/// A process enters at most this much in the ledger ahead of writing it.
const MAX_ADVANCE: u64 = 1 << 20;
/// What a file is taken to waste of the disk.
const FILE_OVERHEAD: u64 = 2048;
/// Mapping a smaller file takes longer than reading it.
const MIN_MAPPED: u64 = 64 << 10;

/// A folder as a [`CacheStore`]. When it outgrows its limit, the files that were used least recently are deleted.
#[derive(Debug)]
pub struct CacheFolder {
    path: PathBuf,
    limit: u64,
    user: u32,
    /// Bytes that are in the ledger but not written yet.
    advance: AtomicU64,
}

impl CacheFolder {
    /// The size that a folder may have unless the host says otherwise: 1 GiB.
    pub const DEFAULT_LIMIT: u64 = 1 << 30;

    /// The folder at `path`, which is made when it is first used, and may hold `limit` bytes.
    pub fn new(path: impl AsRef<Path>, limit: u64) -> Self {
        // The program may change its directory.
        let path = std::path::absolute(&path).unwrap_or_else(|_| path.as_ref().to_owned());
        Self { path, limit, user: geteuid().as_raw(), advance: AtomicU64::new(0) }
    }

    fn path_of(&self, key: Digest) -> PathBuf {
        self.path.join(format!("{key}.pack"))
    }

    fn require_private(&self, path: &Path, metadata: &Metadata) -> io::Result<()> {
        let fault = match metadata.mode() & 0o022 {
            _ if metadata.uid() != self.user => "another user owns",
            0 => return Ok(()),
            _ => "other users can write to",
        };
        Err(io::Error::new(ErrorKind::PermissionDenied, format!("{fault} {}", path.display())))
    }

    /// Each file is checked, as the path may no longer lead to the folder that was. Gives its length too.
    fn open_file(&self, path: &Path, options: &mut OpenOptions) -> io::Result<(File, u64)> {
        let file = options.mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
        let metadata = file.metadata()?;
        if let Err(refusal) = self.require_private(path, &metadata) {
            // Make way for a file that can be trusted.
            return self.open().and_then(|()| fs::remove_file(path)).and(Err(refusal));
        }
        metadata.is_file().then_some((file, metadata.len())).ok_or_else(|| ErrorKind::InvalidData.into())
    }

    /// Makes sure that `bytes` more fit under the limit.
    fn reserve(&self, bytes: u64) -> io::Result<()> {
        if self.advance.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes)).is_ok() {
            return Ok(());
        }
        let advance = (self.limit / 64).min(MAX_ADVANCE);
        let wanted = bytes + advance;
        let (ledger, _) =
            self.open_file(&self.path.join(LEDGER), File::options().read(true).write(true).create(true))?;
        let mut entry = [0; 8];
        let estimate = ledger.read_exact_at(&mut entry, 0).map_or(u64::MAX, |()| u64::from_le_bytes(entry));
        // Two processes may overwrite each other's entries. The advances that go unused make up for that.
        let size = match estimate.saturating_add(wanted) {
            size if size <= self.limit => size,
            _ => self.evict((self.limit - self.limit / 8).saturating_sub(wanted))? + wanted,
        };
        ledger.write_all_at(&size.to_le_bytes(), 0)?;
        self.advance.store(advance, Relaxed);
        Ok(())
    }

    /// Deletes the least recently used files until at most `target` bytes are left, and gives how many are.
    fn evict(&self, target: u64) -> io::Result<u64> {
        let describe = |entry: fs::DirEntry| {
            let metadata = is_ours(entry.file_name().to_str()?).then(|| entry.metadata().ok())??;
            Some((metadata.modified().ok()?, metadata.len() + FILE_OVERHEAD, entry.path()))
        };
        let mut files: Vec<_> = fs::read_dir(&self.path)?.flatten().filter_map(describe).collect();
        files.sort_unstable();
        let mut size = files.iter().map(|(_, bytes, _)| bytes).sum();
        for (_, bytes, path) in files {
            if size > target && !fs::remove_file(path).is_err_and(|error| error.kind() != ErrorKind::NotFound) {
                size -= bytes;
            }
        }
        Ok(size)
    }

    /// Adds `bytes` to the file at `path`.
    fn extend(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let (mut file, length) = self.open_file(path, File::options().append(true).create(true))?;
        // Passing the process's limit would raise `SIGXFSZ`. Half of it leaves room for what others append meanwhile.
        let largest =
            getrlimit(Resource::Fsize).current.map_or(u64::MAX, |limit| limit / 2).min(self.limit - self.limit / 4);
        let reserved = match length + bytes.len() as u64 + FILE_OVERHEAD {
            size if size > largest => Err(ErrorKind::FileTooLarge.into()),
            size => self.reserve(if length == 0 { size } else { bytes.len() as u64 }),
        };
        let written = reserved.and_then(|()| file.write_all(bytes));
        if written.is_err() && length == 0 {
            let _ = fs::remove_file(path);
        }
        written
    }
}

/// Whether a file's name is that of a pack or of its replacement. Nothing else is ever deleted.
fn is_ours(name: &str) -> bool {
    let key = name.strip_suffix(".pack").and_then(|stem| stem.split('-').next()).unwrap_or_default();
    key.len() == 2 * size_of::<Digest>() && key.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl CacheStore for CacheFolder {
    fn open(&self) -> io::Result<()> {
        let make =
            |_| DirBuilder::new().recursive(true).mode(0o700).create(&self.path).and_then(|()| self.path.metadata());
        match self.path.metadata().or_else(make) {
            Ok(metadata) if metadata.is_dir() => self.require_private(&self.path, &metadata),
            Ok(_) => Err(io::Error::new(ErrorKind::NotADirectory, format!("{} is no folder", self.path.display()))),
            // A full or read-only disk is not worth a message.
            Err(_) => Ok(()),
        }
    }

    fn load(&self, key: Digest) -> io::Result<Option<Bytes>> {
        let (mut file, length) = match self.open_file(&self.path_of(key), File::options().read(true)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let _ = file.set_modified(SystemTime::now());
        if length >= MIN_MAPPED {
            // SAFETY: only this user can write to the file, and no engine changes or removes bytes that are in one.
            return Ok(Some(Bytes::new(unsafe { memmap2::MmapOptions::new().len(length as usize).map(&file)? })));
        }
        let mut bytes = vec![0; length as usize];
        file.read_exact(&mut bytes)?;
        Ok(Some(bytes.into()))
    }

    fn append(&self, key: Digest, bytes: &[u8]) -> io::Result<()> {
        self.extend(&self.path_of(key), bytes)
    }

    fn replace(&self, key: Digest, bytes: &[u8]) -> io::Result<()> {
        let new = self.path.join(format!("{key}-{}.pack", rustix::thread::gettid().as_raw_nonzero()));
        // A process that was killed here may have had the same number.
        let _ = fs::remove_file(&new);
        self.extend(&new, bytes)?;
        fs::rename(&new, self.path_of(key)).inspect_err(|_| _ = fs::remove_file(&new))
    }
}
