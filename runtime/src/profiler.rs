//! Tells `perf` of code, in its two formats: the map, which has only names, and the jitdump, which has the code and its
//! lines too.
//!
//! `perf` finds both by the number of the process, so all engines share them, and a forked child starts its own. They
//! are opened for each record: the program may close descriptors that it does not know, and reuse their numbers.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::arch;
use crate::fork::Lock;

const JITDUMP_MAGIC: u32 = 0x4a69_5444;
const JITDUMP_HEADER_SIZE: u32 = 40;
const RECORD_HEADER_SIZE: usize = 16;
const CODE_LOAD: u32 = 0;
const DEBUG_INFO: u32 = 2;

static MAP: Lock<Option<Log>> = Lock::new(None);
/// The jitdump in each folder.
static JITDUMPS: Lock<Vec<(PathBuf, Log)>> = Lock::new(Vec::new());

/// A function, as a profiler sees it.
#[derive(Clone, Copy, Debug)]
pub struct Profiled<'a> {
    /// Its name, with no control character.
    pub name: &'a str,
    /// Its code, where it runs.
    pub code: &'a [u8],
}

impl Profiled<'_> {
    /// Adds it to `/tmp/perf-PID.map`.
    pub fn add_to_perf_map(&self) -> io::Result<()> {
        let (mut map, process) = (MAP.lock(), std::process::id());
        let log = match &mut *map {
            Some(log) if log.process == process => log,
            parent => {
                let inherited = parent.as_ref().and_then(|parent| parent.read().ok()).unwrap_or_default();
                parent.insert(Log::create(format!("/tmp/perf-{process}.map").into(), &inherited)?)
            }
        };
        log.append(format!("{:x} {:x} {}\n", self.code.as_ptr().addr(), self.code.len(), self.name).as_bytes())
    }

    /// Adds it to `jit-PID.dump` in `folder`, with the offset, file and line at which each run of its code starts.
    pub fn add_to_jitdump(&self, folder: &Path, lines: &[(u32, PathBuf, u32)]) -> io::Result<()> {
        let (mut dumps, process) = (JITDUMPS.lock(), std::process::id());
        dumps.retain(|(_, log)| log.process == process);
        let position = dumps.iter().position(|(known, _)| known == folder).unwrap_or(dumps.len());
        if position == dumps.len() {
            dumps.push((folder.into(), start_jitdump(folder, process)?));
        }
        let log = &mut dumps[position].1;
        let mut records = self.lines_record(lines);
        records.extend(self.load_record(process, log.len));
        log.append(&records)
    }

    fn lines_record(&self, lines: &[(u32, PathBuf, u32)]) -> Vec<u8> {
        let Some((_, last_file, last_line)) = lines.last() else { return Vec::new() };
        // `perf` ends the table at its last row.
        let end = (self.code.len() as u32, last_file.clone(), *last_line);
        let start = self.code.as_ptr().addr() as u64;
        let mut body = [start, lines.len() as u64 + 1].map(u64::to_ne_bytes).concat();
        for (offset, file, line) in lines.iter().chain([&end]) {
            body.extend((start + u64::from(*offset)).to_ne_bytes());
            body.extend([*line, 0].map(u32::to_ne_bytes).as_flattened());
            body.extend(file.as_os_str().as_encoded_bytes().iter().filter(|&&byte| byte != 0).chain(&[0]));
        }
        record(DEBUG_INFO, &body)
    }

    /// No other record of the file may have the same `number`.
    fn load_record(&self, process: u32, number: u64) -> Vec<u8> {
        // SAFETY: has no preconditions.
        let thread = unsafe { libc::gettid() } as u32;
        let start = self.code.as_ptr().addr() as u64;
        let owner = [process, thread].map(u32::to_ne_bytes);
        let place = [start, start, self.code.len() as u64, number].map(u64::to_ne_bytes);
        record(CODE_LOAD, &[owner.as_flattened(), place.as_flattened(), self.name.as_bytes(), &[0], self.code].concat())
    }
}

fn record(kind: u32, body: &[u8]) -> Vec<u8> {
    let size = (RECORD_HEADER_SIZE + body.len()) as u32;
    [&kind.to_ne_bytes()[..], &size.to_ne_bytes(), &now().to_ne_bytes(), body].concat()
}

/// The time by the clock of `perf record -k mono`.
fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn start_jitdump(folder: &Path, process: u32) -> io::Result<Log> {
    let words = [JITDUMP_MAGIC, 1, JITDUMP_HEADER_SIZE, arch::ELF_MACHINE.into(), 0, process].map(u32::to_ne_bytes);
    let header = [words.as_flattened(), [now(), 0].map(u64::to_ne_bytes).as_flattened()].concat();
    let log = Log::create(std::path::absolute(folder.join(format!("jit-{process}.dump")))?, &header)?;
    // `perf` learns of the file by seeing it mapped as code. The mapping stays, for a `perf` that attaches later.
    let (file, protection) = (log.open()?, libc::PROT_READ | libc::PROT_EXEC);
    // SAFETY: the kernel chooses the address, and nothing reads it.
    let marker = unsafe { libc::mmap(std::ptr::null_mut(), 1, protection, libc::MAP_PRIVATE, file.as_raw_fd(), 0) };
    if marker == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(log) }
}

/// A file that only its owner can read, in a folder that others may be able to write to.
struct Log {
    path: PathBuf,
    /// Its device, inode and owner.
    identity: (u64, u64, u32),
    len: u64,
    process: u32,
}

impl Log {
    /// Replaces what an earlier process of the same number has left. A link there is removed, not followed.
    fn create(path: PathBuf, contents: &[u8]) -> io::Result<Self> {
        let _ = std::fs::remove_file(&path);
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)?;
        file.write_all(contents)?;
        Ok(Self { path, identity: identity(&file)?, len: contents.len() as u64, process: std::process::id() })
    }

    fn open(&self) -> io::Result<File> {
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let file = OpenOptions::new().read(true).append(true).custom_flags(flags).open(&self.path)?;
        if identity(&file)? == self.identity { Ok(file) } else { Err(io::Error::other("it has been replaced")) }
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.open()?.write_all(bytes)?;
        self.len += bytes.len() as u64;
        Ok(())
    }

    /// What had been written when this process last knew: a parent goes on writing after a fork.
    fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open()?.take(self.len).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

fn identity(file: &File) -> io::Result<(u64, u64, u32)> {
    file.metadata().map(|metadata| (metadata.dev(), metadata.ino(), metadata.uid()))
}
