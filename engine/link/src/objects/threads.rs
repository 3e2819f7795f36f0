//! Does work that gives rise to more work, on all of a linker's threads.

use parking_lot::{Condvar, Mutex};

use crate::error::contain;
use crate::{ErrorKind, Linker, Result};

struct Queue<J, R> {
    waiting: Vec<J>,
    running: usize,
    done: Vec<(J, Result<R>)>,
}

impl Linker {
    /// Does `work` for each of `jobs`, and for each that `follow` adds when it sees a result. The results come in any order.
    pub(super) fn work_through<J: Copy + Send, R: Send>(
        &self,
        jobs: Vec<J>,
        most_threads: usize,
        work: impl Fn(J) -> Result<R> + Sync,
        follow: impl FnMut(&R, &mut Vec<J>) + Send,
    ) -> Result<Vec<(J, Result<R>)>> {
        let (state, changed) =
            (Mutex::new((Queue { waiting: jobs, running: 0, done: Vec::new() }, follow)), Condvar::new());
        let drain = || {
            let mut guard = state.lock();
            while guard.0.running != 0 || !guard.0.waiting.is_empty() {
                let Some(job) = guard.0.waiting.pop() else {
                    changed.wait(&mut guard);
                    continue;
                };
                guard.0.running += 1;
                drop(guard);
                let outcome = contain(ErrorKind::Internal, || work(job));
                guard = state.lock();
                let (queue, follow) = &mut *guard;
                outcome.iter().for_each(|result| follow(result, &mut queue.waiting));
                queue.done.push((job, outcome));
                queue.running -= 1;
                changed.notify_all();
            }
        };
        self.on_threads(self.worker_limit().min(most_threads - 1), &drain)?;
        Ok(state.into_inner().0.done)
    }

    /// Does `work` for each number below `count`, which is not 0. Gives the results in order, or the first error.
    pub(super) fn each_on_a_thread<R: Send>(
        &self,
        count: usize,
        work: impl Fn(usize) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let mut done = self.work_through((0..count).collect(), count, work, |_, _| ())?;
        done.sort_unstable_by_key(|&(number, _)| number);
        done.into_iter().map(|(_, outcome)| outcome).collect()
    }
}
