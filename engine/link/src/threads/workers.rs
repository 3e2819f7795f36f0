//! The engine's threads. They never run the program's signal handlers, and shutdown waits for them.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::{self, JoinHandle};

use hotlink_runtime::defer_fork;
use parking_lot::Mutex;

use crate::error::contain;
use crate::{Error, ErrorKind, Linker, Result};

/// With less waiting than this, starting a thread costs more than it saves.
const JOBS_PER_THREAD: usize = 8;

#[derive(Default)]
pub(crate) struct Workers {
    /// Each with the process that it runs in: a `fork` child has the handles but not the threads.
    threads: Mutex<Vec<(u32, JoinHandle<()>)>>,
    stopping: AtomicBool,
    spare_cores: OnceLock<usize>,
}

impl Workers {
    pub(crate) fn are_stopping(&self) -> bool {
        self.stopping.load(Relaxed)
    }

    fn spare_cores(&self) -> usize {
        *self.spare_cores.get_or_init(|| thread::available_parallelism().map_or(1, NonZeroUsize::get) - 1)
    }
}

impl Linker {
    /// How many threads may compile besides the one that asks. By default that leaves one core to the program.
    pub(crate) fn worker_limit(&self) -> usize {
        self.options.worker_threads.unwrap_or_else(|| self.workers.spare_cores().max(1))
    }

    /// Whether a thread could do work that may be in vain without slowing the program.
    pub(crate) fn has_spare_core(&self) -> bool {
        self.options.worker_threads.unwrap_or_else(|| self.workers.spare_cores()) > 0
    }

    fn thread_builder(&self) -> thread::Builder {
        thread::Builder::new().name("hotlink".into()).stack_size(self.options.runtime.stack_size)
    }

    /// Starts a thread. It inherits the blocked signals of an engine stack.
    pub(crate) fn spawn(&self, work: impl FnOnce() + Send + 'static) -> Result<()> {
        let spawn = || self.thread_builder().spawn(work).map_err(|error| Error::new(ErrorKind::System, error));
        let thread = self.on_engine_stack(spawn)?;
        let _fork = defer_fork();
        let mut threads = self.workers.threads.lock();
        threads.retain(|(process, thread)| *process != std::process::id() || !thread.is_finished());
        threads.push((std::process::id(), thread));
        Ok(())
    }

    /// Has each thread finish the function that it is compiling, and waits for them.
    pub(crate) fn stop_workers(&self) {
        self.workers.stopping.store(true, Relaxed);
        self.lock().queue.wake_all();
        let threads = (defer_fork(), std::mem::take(&mut *self.workers.threads.lock())).1;
        for (process, thread) in threads {
            if process != std::process::id() {
                std::mem::forget(thread);
            } else if thread.thread().id() != thread::current().id() {
                let _ = thread.join();
            }
        }
    }

    /// Runs `work` on an engine stack, and on as many as `helpers` further threads. One that cannot start leaves its
    /// share to the others.
    pub(crate) fn on_threads(&self, helpers: usize, work: &(dyn Fn() + Sync)) -> Result<()> {
        Ok(self.runtime.on_engine_stack(|| {
            thread::scope(|scope| {
                let threads: Vec<_> =
                    (0..helpers).flat_map(|_| self.thread_builder().spawn_scoped(scope, work)).collect();
                work();
                // The scope itself would not wait until they are gone.
                threads.into_iter().for_each(|thread| drop(thread.join()));
            });
        })?)
    }

    /// Does `work` for each job, on engine stacks, and gives the results in order or the error of the earliest job.
    pub(crate) fn in_parallel<J: Sync, R: Send>(
        &self,
        jobs: &[J],
        work: impl Fn(&J) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let results: Vec<_> = jobs.iter().map(|_| Mutex::new(None)).collect();
        self.for_each_number(jobs.len(), &|it| work(&jobs[it]).map(|result| *results[it].lock() = Some(result)))?;
        Ok(results.into_iter().filter_map(Mutex::into_inner).collect())
    }

    fn for_each_number(&self, count: usize, work: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
        let helpers = match count / JOBS_PER_THREAD {
            0 => 0,
            // A helper could come to wait for this thread's claim, while this thread waits for the helper.
            _ if self.lock().claims.any_is_ours() => 0,
            wanted => wanted.min(self.worker_limit()),
        };
        let (next, failures) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        self.on_threads(helpers, &|| {
            while let Some(number) = Some(next.fetch_add(1, Relaxed)).filter(|&number| number < count) {
                let outcome = match self.workers.are_stopping() {
                    true => Err(Error::shut_down()),
                    false => contain(ErrorKind::Internal, || work(number)),
                };
                if let Err(error) = outcome {
                    // No further job starts.
                    next.store(count, Relaxed);
                    failures.lock().push((number, error));
                }
            }
        })?;
        failures.into_inner().into_iter().min_by_key(|&(number, _)| number).map_or(Ok(()), |(_, error)| Err(error))
    }
}
