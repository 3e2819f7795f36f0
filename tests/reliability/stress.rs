//! Sixteen threads add, look up, call, replace, remove and reclaim, and one of them shuts the engine down.
//!
//! Each thread owns a module, whose function gives the module's version. Everyone calls it by way of a function that gets
//! hot and inlines it. A call must give a version that was current at some moment of the call.

use std::sync::RwLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};

use hotlink::{Engine, ErrorKind, Library, ModuleHandle, Options, Result, Thresholds};

use crate::harness::{calling, returning, without_hanging};

const THREADS: usize = 16;
const STEPS: usize = 40;

#[derive(Default)]
struct Versions {
    /// No older one may be seen any more.
    settled: AtomicI32,
    /// No newer one exists.
    begun: AtomicI32,
    /// Odd while the module may be missing. It only grows.
    absences: AtomicI32,
}

struct World {
    engine: RwLock<Option<Engine>>,
    library: Library,
    is_ending: AtomicBool,
    modules: [Versions; THREADS],
}

impl World {
    fn call(&self, owner: usize, through_caller: bool) -> Result<()> {
        let (versions, name) = (&self.modules[owner], if through_caller { "caller" } else { "version" });
        let absences = versions.absences.load(SeqCst);
        let calls = || {
            let function = unsafe { self.library.function::<fn() -> i32>(format!("{name}{owner}")) }?;
            (0..6).try_for_each(|_| {
                let (oldest, seen) = (versions.settled.load(SeqCst), unsafe { function.call() }?);
                assert!((oldest..=versions.begun.load(SeqCst)).contains(&seen), "{seen} after {oldest}");
                Ok(())
            })
        };
        calls().or_else(|error: hotlink::Error| {
            let was_missing = absences % 2 == 1 || versions.absences.load(SeqCst) != absences;
            let is_expected = was_missing && matches!(error.kind(), ErrorKind::Undefined | ErrorKind::Removed);
            if is_expected { Ok(()) } else { Err(error) }
        })
    }

    /// Adds the owner's module, or replaces it.
    fn advance(&self, owner: usize, module: &mut Option<ModuleHandle>) -> Result<()> {
        let versions = &self.modules[owner];
        let version = versions.begun.fetch_add(1, SeqCst) + 1;
        let file = self.library.read_bytes("own.ll", returning(&format!("version{owner}"), version))?;
        match module {
            Some(module) => drop(unsafe { self.library.replacement().module(module, file).commit() }?),
            None => {
                *module = Some(self.library.add(file)?);
                versions.absences.fetch_add(1, SeqCst);
            }
        }
        versions.settled.store(version, SeqCst);
        Ok(())
    }

    fn work(&self, owner: usize, mut random: fastrand::Rng, shuts_down: bool) {
        let mut module = None;
        for step in 0..STEPS {
            let outcome = match random.u8(..16) {
                _ if shuts_down && step == STEPS * 3 / 4 => {
                    self.is_ending.store(true, SeqCst);
                    let engine = self.engine.write().unwrap().take();
                    engine.unwrap().shut_down().map(drop)
                }
                0..3 => self.advance(owner, &mut module),
                _ if step == 0 => self.advance(owner, &mut module),
                3 => module.take().map_or(Ok(()), |module| {
                    self.modules[owner].absences.fetch_add(1, SeqCst);
                    module.remove()
                }),
                4 | 5 => {
                    self.engine.read().unwrap().iter().for_each(|engine| unsafe { engine.reclaim() });
                    Ok(())
                }
                _ => self.call(random.usize(..THREADS), random.u8(..4) != 0),
            };
            if let Err(error) = outcome {
                let is_expected = matches!(error.kind(), ErrorKind::Removed | ErrorKind::Undefined);
                return assert!(is_expected && self.is_ending.load(SeqCst), "{error}");
            }
            std::thread::yield_now();
        }
    }
}

fn run(seed: u64) {
    eprintln!("seed {seed}");
    let mut random = fastrand::Rng::with_seed(seed);
    let options = Options::new().reloadable(true).verify(false).worker_threads(random.usize(..3));
    let options = options.thresholds(Thresholds { calls: 4, ..Thresholds::default() }).on_notice(|notice| {
        eprintln!("{notice}");
        std::process::abort()
    });
    let engine = Engine::with_options(options);
    let callers = (0..THREADS).map(|owner| calling(&format!("caller{owner}"), &format!("version{owner}")));
    engine.add_text("callers.ll", &callers.collect::<String>()).unwrap();
    let modules = std::array::from_fn(|_| Versions { absences: 1.into(), ..Versions::default() });
    let world =
        &World { library: engine.main().clone(), engine: Some(engine).into(), is_ending: false.into(), modules };
    let last = random.usize(..THREADS);
    std::thread::scope(|scope| {
        for owner in 0..THREADS {
            let random = random.fork();
            scope.spawn(move || world.work(owner, random, owner == last));
        }
    });
}

/// `SEEDS=1000` runs that many. A seed fixes what each thread does, and the system interleaves them.
#[test]
fn sixteen_threads_do_everything_at_once() {
    for seed in 0..crate::setting("SEEDS", 3) {
        without_hanging(move || run(seed));
    }
}
