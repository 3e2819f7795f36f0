//! The cache: what it saves, and that it never gives code for another program.

mod edits;
mod folder;
mod random_edits;

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use hotlink::{Bytes, CacheStore, Cause, Cpu, Digest, Engine, Options, Statistics, Thresholds, Tier};

use crate::harness::{engine_with, without_notices};

const PROGRAM: &[&str] = &[include_str!("cache/main.ll"), include_str!("cache/library.ll")];
const RESULT: i64 = 15_355;

/// A store of the host's. Its clones share their bytes.
#[derive(Clone, Default)]
struct Memory(Arc<Mutex<HashMap<Digest, Vec<u8>>>>);

impl CacheStore for Memory {
    fn load(&self, key: Digest) -> io::Result<Option<Bytes>> {
        Ok(self.0.lock().unwrap().get(&key).cloned().map(Bytes::from))
    }

    fn append(&self, key: Digest, bytes: &[u8]) -> io::Result<()> {
        self.0.lock().unwrap().entry(key).or_default().extend(bytes);
        Ok(())
    }

    fn replace(&self, key: Digest, bytes: &[u8]) -> io::Result<()> {
        self.0.lock().unwrap().insert(key, bytes.into());
        Ok(())
    }
}

impl Memory {
    fn options(&self) -> Options {
        eager_tiers().cache_store(self.clone())
    }
}

/// Functions get hot soon, and are optimised at once.
fn eager_tiers() -> Options {
    Options::new().worker_threads(0).thresholds(Thresholds { calls: 16, loop_turns: 32 })
}

struct Run {
    result: i64,
    /// The functions that have code from elsewhere than the cache, sorted.
    compiled: Vec<String>,
    statistics: Statistics,
}

fn call(engine: &Engine) -> hotlink::Result<i64> {
    // SAFETY: the programs here only compute.
    unsafe { engine.function::<fn(i64) -> i64>("run")?.call(100) }
}

fn run(options: Options, modules: &[impl AsRef<str>]) -> Run {
    let engine = engine_with(options, modules);
    let result = call(&engine).unwrap();
    let compiled = engine.explain().into_iter().filter(|function| function.cause != Cause::Cached);
    let mut compiled: Vec<_> = compiled.map(|function| String::from_utf8(function.name).unwrap()).collect();
    compiled.sort();
    Run { result, compiled, statistics: engine.shut_down().unwrap() }
}

#[test]
fn a_warm_start_decodes_and_compiles_nothing() {
    for tier in [Tier::Fast, Tier::Counting, Tier::Optimised] {
        let store = Memory::default();
        let [cold, warm] = [(); 2].map(|()| run(store.options().tier(tier), PROGRAM));
        assert_eq!([cold.result, warm.result], [RESULT; 2]);
        assert_eq!(cold.statistics.functions_cached, 0);
        let Statistics { functions_decoded, cache_bytes_written, .. } = warm.statistics;
        assert_eq!([warm.statistics.functions_compiled(), functions_decoded, cache_bytes_written], [0; 3], "{tier:?}");
    }
}

#[test]
fn hot_functions_start_optimised() {
    let store = Memory::default();
    run(store.options(), PROGRAM);
    let engine = engine_with(store.options(), PROGRAM);
    // SAFETY: it only computes.
    let function = unsafe { engine.function::<fn(i64) -> i64>("run").inspect(|run| _ = run.call(1)) }.unwrap();
    let explanation = function.symbol().explain().unwrap();
    assert_eq!((explanation.tier, explanation.cause), (Tier::Optimised, Cause::Cached));
    assert!(explanation.inlined.contains(&b"scale".to_vec()));
    function.symbol().pin_tier(Tier::Counting).unwrap();
    // SAFETY: it only computes.
    unsafe { function.call(1) }.unwrap();
    assert_eq!(function.symbol().explain().unwrap().tier, Tier::Counting);
}

#[test]
fn cached_code_goes_stale_like_any_other() {
    let store = Memory::default();
    let weak = [PROGRAM[0].to_owned(), PROGRAM[1].replace("define i64 @scale", "define weak i64 @scale")];
    run(store.options(), &weak);
    let engine = engine_with(store.options(), &weak);
    assert_eq!((call(&engine).unwrap(), engine.statistics().functions_compiled()), (RESULT, 0));
    engine.add_text("strong.ll", "define i64 @scale(i64 %x) { ret i64 0 }").unwrap();
    assert_eq!(call(&engine).unwrap(), 505);
}

#[test]
fn other_options_are_a_miss() {
    let changes: [fn(Options) -> Options; 4] = [
        |options| options.sealed(true),
        |options| options.cpu(Cpu::Baseline),
        |options| options.thresholds(Thresholds { calls: 64, loop_turns: 32 }),
        |options| options.tier(Tier::Fast),
    ];
    for change in changes {
        let store = Memory::default();
        run(store.options(), PROGRAM);
        let changed = run(change(store.options()), PROGRAM);
        assert_eq!((changed.result, changed.statistics.functions_cached), (RESULT, 0));
    }
}

#[test]
fn damage_is_a_miss_and_is_repaired() {
    let intact = Memory::default();
    run(intact.options(), PROGRAM);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let mut packs: Vec<_> = intact.0.lock().unwrap().clone().into_iter().collect();
        packs.sort();
        let other = packs[random.usize(..packs.len())].1.clone();
        let victim = random.usize(..packs.len());
        let bytes = &mut packs[victim].1;
        let place = if random.bool() { random.usize(..bytes.len()) } else { random.usize(..48) };
        match random.u8(..5) {
            0 => bytes[place] ^= 1 << random.u8(..8),
            1 => bytes.truncate(place),
            2 => bytes[place..].fill(0),
            3 => drop(bytes.drain(place / 2..place)),
            _ => *bytes = other,
        }
        let store = Memory(Arc::new(Mutex::new(packs.into_iter().collect())));
        let [damaged, repaired] = [(); 2].map(|()| run(store.options(), PROGRAM));
        assert_eq!([damaged.result, repaired.result], [RESULT; 2]);
        assert_eq!(repaired.statistics.functions_compiled(), 0);
    }
}

#[test]
fn a_store_that_fails_costs_only_time() {
    struct Broken;

    impl CacheStore for Broken {
        fn load(&self, _: Digest) -> io::Result<Option<Bytes>> {
            Err(io::ErrorKind::TimedOut.into())
        }

        fn append(&self, _: Digest, _: &[u8]) -> io::Result<()> {
            Err(io::ErrorKind::StorageFull.into())
        }

        fn replace(&self, _: Digest, _: &[u8]) -> io::Result<()> {
            Err(io::ErrorKind::ReadOnlyFilesystem.into())
        }
    }

    let run = run(without_notices(eager_tiers().cache_store(Broken)), PROGRAM);
    assert_eq!((run.result, run.statistics.cache_bytes_written), (RESULT, 0));
    assert_ne!(run.statistics.cache_failures, 0);
}
