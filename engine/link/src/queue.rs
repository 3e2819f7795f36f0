//! The hot functions that wait for the top tier, and the threads that take them there, hottest first.
//!
//! Nothing ever waits for these threads. They start with the first order and end when idle, so a program that ends with
//! `pthread_exit` still does, and a short one never has any.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::Thread;
use std::time::{Duration, Instant};

use crate::Linker;
use crate::placed::Cause;
use crate::tables::{SymbolId, Tables};

/// How long a thread waits for more work before it ends.
const LINGER: Duration = Duration::from_millis(100);
/// While a program still makes first calls, it has not shown how it uses a function, and a short run would not repay the
/// work. So an order waits until there has been none for this long, unless its function has reported [`URGENT`] times.
const CALM: Duration = Duration::from_millis(1);
const URGENT: u32 = 16;
/// The hottest of this many oldest orders is next, which keeps choosing cheap however many there are.
const CANDIDATES: usize = 512;

/// A function, or with `entry` the continuation of one of its loops, to optimise.
pub(crate) struct Order {
    pub(crate) symbol: SymbolId,
    pub(crate) entry: Option<u32>,
    pub(crate) cause: Cause,
}

#[derive(Default)]
pub(crate) struct Queue {
    orders: VecDeque<Order>,
    /// The process that the threads run in: a `fork` child has none of them.
    process: u32,
    threads: usize,
    /// They park instead of waiting on a condition variable, whose queue would not survive a `fork`.
    idle: Vec<Thread>,
}

impl Queue {
    pub(crate) fn wake_all(&mut self) {
        self.idle.drain(..).for_each(|thread| thread.unpark());
    }
}

impl Linker {
    /// Has an order carried out in the background or, without worker threads, now.
    pub(crate) fn order(self: &Arc<Self>, order: Order) {
        let limit = self.worker_limit();
        if limit == 0 {
            return self.carry_out(order);
        }
        let mut tables = self.lock();
        let queue = &mut tables.queue;
        if std::mem::replace(&mut queue.process, std::process::id()) != queue.process {
            (queue.threads, queue.idle) = (0, Vec::new());
        }
        queue.orders.push_back(order);
        if let Some(thread) = queue.idle.pop() {
            thread.unpark();
        } else if queue.threads < limit {
            queue.threads += 1;
            drop(tables);
            let linker = Arc::clone(self);
            if self.spawn(move || linker.work()).is_err() {
                self.lock().queue.threads -= 1;
                while let Some(order) = { self.lock().next_order(0) } {
                    self.carry_out(order);
                }
            }
        }
    }

    fn work(&self) {
        let (this, mut busy_until, mut compiled_before) = (std::thread::current(), Instant::now(), 0);
        loop {
            let mut tables = self.lock();
            tables.queue.idle.retain(|thread| thread.id() != this.id());
            let compiled = self.pipeline.counters.functions_compiled_fast.get();
            let is_exploring =
                std::mem::replace(&mut compiled_before, compiled) != compiled || tables.claims.is_compiling();
            let least = if is_exploring { URGENT } else { 0 };
            let order = if self.workers.are_stopping() { None } else { tables.next_order(least) };
            if let Some(order) = order {
                drop(tables);
                self.carry_out(order);
                busy_until = Instant::now();
            } else if !self.workers.are_stopping() && !tables.queue.orders.is_empty() {
                drop(tables);
                std::thread::park_timeout(CALM);
            } else if self.workers.are_stopping() || busy_until.elapsed() >= LINGER {
                tables.queue.threads -= 1;
                return;
            } else {
                tables.queue.idle.push(this.clone());
                drop(tables);
                std::thread::park_timeout(LINGER);
            }
        }
    }
}

impl Tables {
    /// The hottest order, if its function has reported at least `least` times.
    fn next_order(&mut self, least: u32) -> Option<Order> {
        let reports = |order: &Order| {
            let warmth = self.code(order.symbol).and_then(|code| code.counting()?.warmth());
            warmth.map_or(u32::MAX, |warmth| warmth.reports.load(Relaxed))
        };
        let candidates = self.queue.orders.iter().take(CANDIDATES).enumerate().rev();
        let (hottest, _) = candidates.max_by_key(|(_, order)| reports(order)).filter(|(_, it)| reports(it) >= least)?;
        self.queue.orders.remove(hottest)
    }
}
