//! Runs the compiles of a build side by side, with a progress bar on a terminal.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Settings;
use super::clang::Unit;

/// A build that is over sooner shows no bar.
const UNNOTICED: Duration = Duration::from_millis(200);

pub(super) fn each(units: Vec<&mut Unit>, settings: &Settings, work: impl Fn(&mut Unit) + Sync) {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    // lldb may never come back from a process in which several threads start programs.
    let most = if hotlink::is_debugger_listening() { 1 } else { units.len() };
    let threads = settings.jobs.map_or_else(cores, usize::from).min(most);
    let total = units.len();
    let bar = if settings.shows_progress && total > 1 { progress_bar(total) } else { ProgressBar::hidden() };
    let (queue, start) = (Mutex::new(units.into_iter().enumerate()), Instant::now());
    let next = || queue.lock().ok()?.next();
    let drain = || {
        while let Some((index, unit)) = next() {
            if start.elapsed() > UNNOTICED {
                bar.update(|state| state.set_pos(state.pos().max(index as u64 + 1)));
                bar.set_message(unit.name.clone());
            }
            work(unit);
        }
    };
    std::thread::scope(|scope| {
        // If the system refuses a thread, the others do its share.
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, drain).ok();
        let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
        drain();
        // The end of a scope does not wait until its threads are gone, and the program must start with one.
        helpers.into_iter().for_each(|helper| drop(helper.join()));
    });
}

fn progress_bar(total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("hotlink: compiling [{bar:30}] {pos}/{len} {wide_msg}");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
    ProgressBar::new(total as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}
