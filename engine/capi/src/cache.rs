//! The cache of compiled code: in a folder, or in a store of the host's.

use std::ffi::c_void;
use std::io;

use api::{Bytes, CacheFolder, CacheStore, Digest};

use crate::boundary::{Context, Outcome, Owned, Release, Text, array, attempt, quietly, required};
use crate::engine::Engine;
use crate::options::{Options, set_valid};

pub(crate) type Buffer = Vec<u8>;
type CacheLoad = extern "C" fn(Context, *const u8, &mut Buffer) -> bool;
type CacheWrite = extern "C" fn(Context, *const u8, *const c_void, usize, bool) -> bool;

struct HostStore {
    load: CacheLoad,
    write: CacheWrite,
    owned: Owned,
}

fn result_of(succeeded: bool) -> io::Result<()> {
    succeeded.then_some(()).ok_or_else(|| io::Error::other("the host's store failed"))
}

impl HostStore {
    fn write(&self, key: Digest, bytes: &[u8], append: bool) -> io::Result<()> {
        result_of((self.write)(self.owned.context(), key.0.as_ptr(), bytes.as_ptr().cast(), bytes.len(), append))
    }
}

impl CacheStore for HostStore {
    fn load(&self, key: Digest) -> io::Result<Option<Bytes>> {
        let mut buffer = Buffer::new();
        result_of((self.load)(self.owned.context(), key.0.as_ptr(), &mut buffer))?;
        Ok((!buffer.is_empty()).then(|| buffer.into()))
    }

    fn append(&self, key: Digest, bytes: &[u8]) -> io::Result<()> {
        self.write(key, bytes, true)
    }

    fn replace(&self, key: Digest, bytes: &[u8]) -> io::Result<()> {
        self.write(key, bytes, false)
    }
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_cache(options: Option<&mut Options>, path: Text<'_>, limit: u64) -> Outcome {
    let limit = if limit == 0 { CacheFolder::DEFAULT_LIMIT } else { limit };
    set_valid(options, path.path().map(|path| CacheFolder::new(path, limit)), Options::cache_store)
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_options_set_cache_store(
    options: Option<&mut Options>,
    load: Option<CacheLoad>,
    write: Option<CacheWrite>,
    context: Context,
    release: Option<Release>,
) -> Outcome {
    let owned = Owned(context, release);
    let store = required(load.zip(write)).map(|(load, write)| HostStore { load, write, owned });
    set_valid(options, store, Options::cache_store)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hotlink_buffer_append(buffer: Option<&mut Buffer>, bytes: *const c_void, size: usize) -> Outcome {
    attempt(|| {
        // SAFETY: the header's contract.
        required(buffer)?.extend_from_slice(unsafe { array(bytes.cast(), size) }?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hotlink_engine_flush_cache(engine: &Engine) {
    quietly(|| {
        engine.engine.flush_cache();
        Some(())
    });
}
