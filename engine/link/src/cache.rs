//! Keeps compiled code from one process to the next.
//!
//! Each module's file has a [pack](pack) in a [store](CacheStore). It holds the [content](content) of each definition
//! that was needed, so that an unchanged file is not decoded, and [entries](entry) of code under the hash of that
//! content. A file that was edited has a new pack, and takes over what is still right from those of its
//! [relatives](catalogue). Optimised code also has [evidence](evidence) of what it assumed about other symbols.
//!
//! Whatever goes wrong in here is a miss.

mod build_id;
mod catalogue;
mod content;
mod entry;
mod evidence;
mod folder;
mod module;
mod pack;
mod store;
mod wire;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use hotlink_codegen::{Compiled, Effort};
use hotlink_ir::Digest;
use hotlink_runtime::defer_fork;

pub(crate) use content::always_inlined;
pub use folder::CacheFolder;
pub(crate) use module::Cached;
pub use store::CacheStore;

use crate::error::contain;
use crate::placement::placed::{Cause, PlacedFunction};
use crate::tables::{Definition, SymbolId};
use crate::{Error, ErrorKind, Job, Linker, Options, Result, Source, Tier};
use catalogue::Catalogue;
use content::Content;
use module::Shelf;

/// After this long, [`Linker::flush_cache`] leaves the remaining hot functions to the next run.
const FLUSH_TIME: Duration = Duration::from_secs(1);

/// A linker's cache, which touches its store only when the first function is needed.
pub(crate) struct Cache {
    store: Arc<dyn CacheStore>,
    /// The hash of all that code depends on besides the program; `None` if the store cannot be used.
    environment: OnceLock<Option<Digest>>,
    catalogue: Catalogue,
    process: u32,
}

impl Cache {
    pub(crate) fn new(store: Arc<dyn CacheStore>) -> Self {
        Self { store, environment: OnceLock::new(), catalogue: Catalogue::default(), process: std::process::id() }
    }
}

/// A cache that is in use.
#[derive(Clone, Copy)]
struct Session<'a> {
    linker: &'a Linker,
    cache: &'a Cache,
    environment: Digest,
}

/// Which of a function's codes is meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Variant {
    /// What a compile at this tier gives with no profile.
    Unprofiled(Tier),
    /// What the function, or with a number one of its loops, got when it was hot.
    Hot(Option<u32>),
}

impl Variant {
    fn key(self, content: &Content, name: &[u8]) -> Digest {
        // Bodies that differ only in their callees share a hash, but should not compete for the place of optimised code.
        let name = if matches!(self, Self::Unprofiled(Tier::Fast | Tier::Counting)) { b"" } else { name };
        Digest::of(&(content.digest, self, name))
    }
}

impl Linker {
    /// Has `source` compile a function, unless the cache has its code.
    pub(crate) fn compile_or_load(
        &self,
        symbol: SymbolId,
        root: Definition,
        source: &dyn Source,
        job: &mut Job<'_>,
    ) -> Result<Compiled> {
        let Some(shelf) = self.session().filter(|_| !job.is_renewal).and_then(|session| session.shelf(source)) else {
            return self.compile_or_adopt(root, source, job);
        };
        let Some(content) = shelf.content_for_job(root.index, &mut job.decoded) else {
            return self.compile_or_adopt(root, source, job);
        };
        let variant = if job.is_first() { Variant::Unprofiled(job.tier) } else { Variant::Hot(job.entry) };
        let name = source.name(root.index);
        let key = variant.key(&content, &name);
        let hot = (job.tier == Tier::Counting && self.may_start_hot(symbol, root)).then_some(Variant::Hot(None));
        let keys = [hot.map(|hot| hot.key(&content, &name)), Some(key)];
        let timer = &self.pipeline.timer;
        let outcome =
            match shelf.find(&keys, |bytes| timer.time("cache: load", || shelf.load(root, &content, bytes, job))) {
                Some(artefact) => Ok(artefact.into()),
                None => self.compile_or_adopt(root, source, job).inspect(|compiled| {
                    timer.time("cache: store", || shelf.store(key, root, &content, &compiled.artefact, job));
                }),
            };
        timer.time("cache: write", || shelf.write());
        outcome
    }

    /// A host that pins the counting tier wants it, and code that keeps going stale should not come back.
    fn may_start_hot(&self, symbol: SymbolId, root: Definition) -> bool {
        let tables = self.lock();
        tables.symbols.get(symbol).is_some_and(|symbol| symbol.pinned.is_none()) && !tables.is_invalidated_often(root)
    }

    /// Optimises each function that has become hot and has no optimised code yet, so that the next run starts with that.
    /// It does nothing without a cache, or in a `fork` child.
    pub fn flush_cache(&self) {
        if self.pipeline.cache.as_ref().is_none_or(|cache| cache.process != std::process::id()) {
            return;
        }
        let tables = self.lock();
        let reports = |symbol| {
            let code = tables.code(symbol).filter(|code| code.tier == Tier::Counting);
            Some((code.and_then(PlacedFunction::warmth)?.reports.load(Relaxed), symbol))
        };
        let mut hot: Vec<_> = tables.symbols.keys().filter_map(reports).filter(|&(reports, _)| reports > 0).collect();
        drop(tables);
        if hot.is_empty() {
            return;
        }
        hot.sort_unstable_by(|a, b| b.cmp(a));
        let start = Instant::now();
        // A function that cannot be optimised has its counting code in the cache.
        let _ = self.in_parallel(&hot, |&(_, symbol)| {
            let _pin = self.epochs.pin();
            Ok((start.elapsed() < FLUSH_TIME).then(|| self.promote(symbol, None, Cause::HotCalls)))
        });
    }

    fn session(&self) -> Option<Session<'_>> {
        let cache = self.pipeline.cache.as_ref()?;
        let mut refusal = None;
        let open = || self.open_cache(cache).map_err(|error| refusal = Some(error)).ok();
        let environment = match cache.environment.get() {
            Some(known) => *known,
            None => self.pipeline.step("cache: open", || *cache.environment.get_or_init(open)),
        };
        refusal.inspect(|error| self.notify(error));
        Some(Session { linker: self, cache, environment: environment? })
    }

    fn open_cache(&self, cache: &Cache) -> Result<Digest> {
        let refuse =
            |cause: &dyn std::fmt::Display| Error::new(ErrorKind::Io, format_args!("no cache is used: {cause}"));
        contain(ErrorKind::Callback, || cache.store.open().map_err(|error| refuse(&error)))?;
        let build = build_id::current().ok_or_else(|| refuse(&"this build of Hotlink cannot be told from others"))?;
        // Every option is named, so that a new one does not compile until someone has decided whether it changes code.
        let Options {
            architecture,
            cpu,
            verify,
            thresholds,
            sealed,
            reloadable,
            limits,
            ahead_of_time,
            debug_info,
            debugger: _,
            perf_map: _,
            jitdump: _,
            tier: _,
            time_passes: _,
            worker_threads: _,
            runtime: _,
            cache: _,
            on_failure: _,
            on_notice: _,
            native_code: _,
        } = &self.options;
        let features = self.pipeline.target.isa(Effort::Fast, *verify)?.isa_flags_hash_key();
        let purpose = (sealed, reloadable, ahead_of_time, debug_info);
        Ok(Digest::of(&(build, architecture, cpu, features, verify, thresholds, purpose, limits)))
    }
}

impl<'a> Session<'a> {
    /// What the cache has for a source, if that is an LLVM module from a file.
    fn shelf<'s>(self, source: &'s dyn Source) -> Option<Shelf<'s>>
    where
        'a: 's,
    {
        Shelf::of(self, source.llvm()?)
    }

    /// Uses the store. A failure costs only time, so it is counted and no more.
    fn with_store<R>(self, access: impl FnOnce(&dyn CacheStore) -> std::io::Result<R>) -> Option<R> {
        // A child should inherit neither a lock of the store's nor a file that it has open.
        let _fork = defer_fork();
        let access = || access(&*self.cache.store).map_err(|error| Error::new(ErrorKind::Io, error));
        let outcome = contain(ErrorKind::Callback, access).inspect_err(|error| {
            tracing::debug!(%error, "the cache's store failed");
            self.linker.pipeline.counters.cache_failures.add(1);
        });
        outcome.ok()
    }
}
