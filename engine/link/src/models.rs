//! Checks the linker's protocols under Shuttle, which decides who goes next at each use of the lock or of an epoch.
//!
//! The linker is the real one, and compiles and runs real code. Shuttle's threads are coroutines of one thread, and share
//! the runtime's record of the innermost checked call. So calls here are raw ones under a pin.

#![allow(clippy::undocumented_unsafe_blocks, reason = "each model runs only the JIT code that it spells out")]

mod claims;
mod code;
mod epochs;

use std::sync::Arc;

use shuttle::scheduler::{PctScheduler, RandomScheduler};

/// Runs `model` under schedules that switch at random, and under some that switch at only a few points, which finds what
/// needs one thread to get far ahead. `SCHEDULES=100` runs 100 times as many.
fn explore(schedules: usize, model: impl Fn() + Clone + Send + Sync + 'static) {
    let schedules = schedules * std::env::var("SCHEDULES").map_or(1, |factor| factor.parse().unwrap());
    let config = shuttle::Config::new;
    shuttle::Runner::new(RandomScheduler::new_from_seed(1, schedules / 3), config()).run(model.clone());
    shuttle::Runner::new(PctScheduler::new_from_seed(1, 3, schedules - schedules / 3), config()).run(model);
}

/// Runs `work` on some threads, which it tells apart by their numbers.
fn race(threads: usize, work: impl Fn(usize) + Send + Sync + 'static) {
    let work = Arc::new(work);
    let start = |number| {
        let work = Arc::clone(&work);
        shuttle::thread::spawn(move || work(number))
    };
    (0..threads).map(start).collect::<Vec<_>>().into_iter().for_each(|thread| thread.join().unwrap());
}
