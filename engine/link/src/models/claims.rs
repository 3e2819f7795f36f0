//! Claims alone, taken in orders that would deadlock if they were locks.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use super::{explore, race};
use crate::threads::claims::Task;
use crate::{Linker, Options};

/// Each thread takes one task and then the next thread's. Only for the task `refusable` may it be told to do without.
fn circle(tasks: [Task; 3], refusable: fn(Task) -> bool) {
    explore(600, move || {
        let (linker, is_taken) = (Linker::new(Options::default()), [const { AtomicBool::new(false) }; 3]);
        race(tasks.len(), move |thread| {
            let take = |index: usize| {
                let claim = linker.claim(&mut linker.lock(), tasks[index]);
                assert!(if claim.is_some() { !is_taken[index].swap(true, SeqCst) } else { refusable(tasks[index]) });
                claim.map(|claim| (index, claim))
            };
            for (index, claim) in [take(thread), take((thread + 1) % tasks.len())].into_iter().flatten() {
                is_taken[index].store(false, SeqCst);
                drop(claim);
            }
        });
    });
}

#[test]
fn a_task_has_one_owner_and_a_circle_of_waits_is_broken() {
    circle([Task::Supply(0), Task::Supply(1), Task::Reload], |_| true);
}

#[test]
fn it_is_the_wait_for_constructors_that_gives_way() {
    circle([Task::Supply(0), Task::Supply(1), Task::Initialise], |task| task == Task::Initialise);
}
