//! Tells a thread that is blocked from one that is only slow.
//!
//! A shared library's constructor runs under the dynamic loader's lock, and may call JIT code. A thread that is compiling
//! that code needs the same lock: to look up a name, in a callback, or just to use a thread-local that has a destructor.
//! Nothing says who holds it. But a thread that waits for it uses no processor time.

use std::time::{Duration, Instant};

/// A thread that has not run for this long has stalled. A mistake costs only a second compile.
pub(super) const STALL: Duration = Duration::from_millis(500);

/// Counts the processor time of one thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct CpuClock(libc::clockid_t);

impl CpuClock {
    /// That of this thread. It takes no system call.
    pub(super) fn current() -> Self {
        // If the call fails, the thread never seems to stall.
        let mut clock = libc::CLOCK_MONOTONIC;
        // SAFETY: this thread is alive, and `clock` can be written.
        unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
        Self(clock)
    }

    /// Zero if the thread is gone.
    fn read(self) -> Duration {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` can be written, and a clock that no longer exists is only an error.
        unsafe { libc::clock_gettime(self.0, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
}

/// Looks at a clock once in each [`STALL`], and so never during a short wait.
#[derive(Default)]
pub(super) struct Watch {
    since: Option<Instant>,
    seen: Option<(CpuClock, Duration)>,
}

impl Watch {
    pub(super) fn has_stalled(&mut self, clock: CpuClock) -> bool {
        if self.since.get_or_insert_with(Instant::now).elapsed() < STALL {
            return false;
        }
        let reading = (clock, clock.read());
        self.since = Some(Instant::now());
        self.seen.replace(reading) == Some(reading)
    }
}
