//! The hot functions that wait for the top tier, and the threads that take them there, hottest first. While none is
//! urgent they make [guesses](crate::compile::guesses).
//!
//! A call waits for these threads only if one is compiling its very function. They start with the first work and end
//! when idle, so a program that ends with `pthread_exit` still does, and a short one never has any.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::Thread;
use std::time::{Duration, Instant};

use crate::Linker;
use crate::linker::Locked;
use crate::placement::placed::Cause;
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
    pub(crate) fn order(&self, order: Order) {
        if self.worker_limit() == 0 {
            return self.carry_out(order);
        }
        let mut tables = self.lock();
        tables.queue.orders.push_back(order);
        if !self.rouse_worker(tables) {
            while let Some(order) = { self.lock().next_order(0) } {
                self.carry_out(order);
            }
        }
    }

    /// Wakes or starts a thread, unless all that there may be are busy. Gives `false` if one could not start.
    pub(crate) fn rouse_worker(&self, mut tables: Locked<'_>) -> bool {
        if hotlink_runtime::is_vfork_child() {
            return false;
        }
        let queue = &mut tables.queue;
        if std::mem::replace(&mut queue.process, hotlink_runtime::process_id()) != queue.process {
            (queue.threads, queue.idle) = (0, Vec::new());
        }
        if let Some(thread) = queue.idle.pop() {
            drop(tables);
            thread.unpark();
        } else if queue.threads < self.worker_limit() {
            queue.threads += 1;
            drop(tables);
            if self.this.upgrade().is_none_or(|linker| self.spawn(move || linker.work()).is_err()) {
                self.lock().queue.threads -= 1;
                return false;
            }
        }
        true
    }

    fn work(&self) {
        let (this, mut busy_until) = (std::thread::current(), Instant::now());
        let (mut compiled_before, mut exploring_until) = (0, busy_until);
        loop {
            let mut tables = self.lock();
            tables.queue.idle.retain(|thread| thread.id() != this.id());
            let (compiled, now) = (self.pipeline.counters.functions_compiled_fast.get(), Instant::now());
            if std::mem::replace(&mut compiled_before, compiled) != compiled || tables.claims.is_compiling() {
                exploring_until = now + CALM;
            }
            let (is_exploring, is_stopping) = (now < exploring_until, self.workers.are_stopping());
            let order = if is_stopping { None } else { tables.next_order(if is_exploring { URGENT } else { 0 }) };
            let idle = match order {
                Some(order) => {
                    drop(tables);
                    self.carry_out(order);
                    None
                }
                None if is_exploring && !is_stopping => self.guess(tables),
                None => Some(tables),
            };
            let Some(mut tables) = idle else {
                busy_until = Instant::now();
                continue;
            };
            let has_orders = !tables.queue.orders.is_empty();
            if is_stopping || !has_orders && busy_until.elapsed() >= LINGER {
                tables.queue.threads -= 1;
                let _unused = (tables.queue.threads == 0).then(|| std::mem::take(&mut tables.guesses));
                return drop(tables);
            }
            tables.queue.idle.push(this.clone());
            drop(tables);
            std::thread::park_timeout(if has_orders { CALM } else { LINGER });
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
