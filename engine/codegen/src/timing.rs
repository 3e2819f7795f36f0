//! Times the steps of one compilation, Cranelift's passes included.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use cranelift_codegen::timing::{self, Pass, Profiler};

/// Whether Cranelift can run on this thread. Every pass reads its profiler from a thread-local, which is gone once the
/// thread has run its destructors, as it has when `exit` calls its handlers.
pub(crate) fn is_profiler_alive() -> bool {
    struct Sentinel;
    impl Drop for Sentinel {
        fn drop(&mut self) {}
    }
    thread_local! {
        // It is made after the profiler, so it is destroyed before it.
        static SENTINEL: Sentinel = {
            drop(Stopwatch::new(false));
            Sentinel
        };
    }
    std::panic::catch_unwind(|| SENTINEL.try_with(|_| ()).is_ok()).unwrap_or(false)
}

/// Replaces this thread's Cranelift profiler for as long as it lives. When it is off, that also spares the clock
/// readings and allocations of Cranelift's default profiler.
pub(crate) struct Stopwatch {
    ledger: Option<Rc<RefCell<Ledger>>>,
    replaced: Option<Box<dyn Profiler>>,
}

impl Stopwatch {
    pub(crate) fn new(on: bool) -> Self {
        let ledger = on.then(|| Rc::new(RefCell::new(Ledger { times: vec![], open: vec![], since: Instant::now() })));
        let profiler: Box<dyn Profiler> = match &ledger {
            Some(ledger) => Box::new(Recorder(Rc::clone(ledger))),
            None => Box::new(Silent),
        };
        Self { ledger, replaced: Some(timing::set_thread_profiler(profiler)) }
    }

    /// Charges the time that `work` takes to `name`, less that of the steps inside it.
    pub(crate) fn time<R>(&self, name: &'static str, work: impl FnOnce() -> R) -> R {
        let _step = self.ledger.as_ref().map(|ledger| Step::start(ledger, name));
        work()
    }

    pub(crate) fn finish(self) -> Vec<(&'static str, Duration)> {
        self.ledger.as_ref().map(|ledger| std::mem::take(&mut ledger.borrow_mut().times)).unwrap_or_default()
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        self.replaced.take().map(timing::set_thread_profiler);
    }
}

struct Ledger {
    times: Vec<(&'static str, Duration)>,
    /// The steps under way, outermost first, as indices into `times`.
    open: Vec<usize>,
    since: Instant,
}

impl Ledger {
    /// Charges the time since the last event to the innermost step.
    fn settle(&mut self) {
        let since = std::mem::replace(&mut self.since, Instant::now());
        if let Some(&step) = self.open.last() {
            self.times[step].1 += self.since - since;
        }
    }
}

/// A step, which ends when this is dropped.
struct Step(Rc<RefCell<Ledger>>);

impl Step {
    fn start(shared: &Rc<RefCell<Ledger>>, name: &'static str) -> Self {
        let mut ledger = shared.borrow_mut();
        ledger.settle();
        let index = ledger.times.iter().position(|&(known, _)| known == name).unwrap_or_else(|| {
            ledger.times.push((name, Duration::ZERO));
            ledger.times.len() - 1
        });
        ledger.open.push(index);
        Self(Rc::clone(shared))
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        let mut ledger = self.0.borrow_mut();
        ledger.settle();
        ledger.open.pop();
    }
}

struct Recorder(Rc<RefCell<Ledger>>);

impl Profiler for Recorder {
    fn start_pass(&self, pass: Pass) -> Box<dyn Any> {
        let name = match pass {
            Pass::verifier => "cranelift: verify",
            Pass::flowgraph | Pass::domtree | Pass::loop_analysis => "cranelift: analyse control flow",
            Pass::unreachable_code | Pass::remove_constant_phis => "cranelift: clean up",
            Pass::egraph => "cranelift: optimise",
            Pass::vcode_lower => "cranelift: select instructions",
            Pass::regalloc => "cranelift: allocate registers",
            Pass::vcode_emit | Pass::vcode_emit_finish => "cranelift: emit",
            _ => "cranelift: other",
        };
        Box::new(Step::start(&self.0, name))
    }
}

struct Silent;

impl Profiler for Silent {
    fn start_pass(&self, _: Pass) -> Box<dyn Any> {
        Box::new(())
    }
}
