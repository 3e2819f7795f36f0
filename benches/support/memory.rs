//! How much memory the process takes.

use super::Result;

pub(crate) fn resident_bytes() -> Result<u64> {
    let pages: u64 =
        std::fs::read_to_string("/proc/self/statm")?.split(' ').nth(1).ok_or("no resident size")?.parse()?;
    // SAFETY: this only reads a constant of the system.
    Ok(pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64)
}
