//! Where a cache keeps its bytes.

use std::io;

use hotlink_ir::Digest;
use hotlink_read::Bytes;

/// Byte strings under keys, about one for each module. Implement it to share compiled code between machines.
///
/// The engine checksums what it writes. So a store may lose, truncate or garble anything, and may forget any key to stay
/// small: that costs only a compile, as does any error. But a checksum is no signature. **Whoever can write to a store
/// can run code in every process that reads it.**
///
/// The methods are called on any thread, also from within a first call, and must not use the engine.
pub trait CacheStore: Send + Sync + 'static {
    /// Called once by each engine, before anything else. After an error it gives a notice and goes on with no cache.
    fn open(&self) -> io::Result<()> {
        Ok(())
    }

    /// All that is under `key`.
    fn load(&self, key: Digest) -> io::Result<Option<Bytes>>;

    /// Adds to the end of what is under `key`, which may be nothing yet. The bytes of two calls should not interleave.
    /// It is called for each compiled function, so a remote store should collect the bytes and send them later.
    fn append(&self, key: Digest, bytes: &[u8]) -> io::Result<()>;

    /// Replaces what is under `key`, to repair it or to shrink it.
    fn replace(&self, key: Digest, bytes: &[u8]) -> io::Result<()>;
}
