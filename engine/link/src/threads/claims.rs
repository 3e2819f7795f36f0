//! Work that one thread does while the others that need it wait.
//!
//! A thread only ever waits for work that another has started. Callbacks can make those waits circular, which is
//! detected and reported instead of hanging. A circle through a lock of the system's cannot be seen, so a thread that has
//! [stalled](super::stalls) gets company at a task that may be done twice.

use std::time::{Duration, Instant};

use hotlink_runtime::{ForkGuard, defer_fork};

use super::stalls::{CpuClock, STALL, Watch};
use crate::linker::Locked;
use crate::tables::{Definition, Place, SymbolId, Tables};
pub(crate) use crate::threads::sync::ThreadId;
use crate::{LibraryId, Linker};

/// How long a `fork` is kept waiting by a thread that waits for the program's own code.
const FORK_DELAY: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Task {
    /// Giving a symbol's slot its target.
    Compile(SymbolId),
    /// Compiling a function that may be called soon.
    Guess(Definition),
    /// Running the callback of a lazy definition.
    Define(SymbolId),
    /// Running constructors. As with the dynamic loader's lock, no lookup overtakes them.
    Initialise,
    /// Optimising a symbol that has counting code. No call waits for this.
    Promote(SymbolId),
    /// Asking a library's generators for the name with this hash.
    Generate(LibraryId, u64),
    /// Loading members of a library's archives.
    LoadMembers(LibraryId),
    /// Getting or adding native code for what is at this address.
    Supply(usize),
    /// Adding a file of support code.
    AddSupport,
    /// Replacing definitions. Only other replacements wait for this.
    Reload,
}

impl Task {
    /// Whether it runs the program's code, which may fork or wait for a thread that does. Other tasks hold `fork` back,
    /// since a child would wait for ever for a claim of a thread that it does not have.
    fn lets_fork(self) -> bool {
        matches!(self, Self::Initialise | Self::Reload)
    }

    /// Whether several threads can do it at once. The first to finish counts.
    fn can_be_shared(self) -> bool {
        matches!(self, Self::Compile(_) | Self::Guess(_))
    }
}

/// There is about one entry for each thread that compiles, so lists beat maps.
#[derive(Default)]
pub(crate) struct Claims {
    owners: Vec<Owner>,
    waiters: Vec<(ThreadId, Task)>,
    /// The process in which a task that [lets a `fork` happen](Task::lets_fork) was last claimed.
    process: u32,
}

struct Owner {
    task: Task,
    thread: ThreadId,
    clock: CpuClock,
    /// Whether it compiles a symbol that has got a new meaning since it began.
    is_outdated: bool,
}

impl Owner {
    fn is_ours(&self) -> bool {
        self.thread == ThreadId::current()
    }
}

impl Claims {
    /// In a child, drops the claims of the threads that only its parent has.
    fn forget_other_processes(&mut self) {
        if std::mem::replace(&mut self.process, std::process::id()) != self.process {
            self.owners.retain(|owner| !owner.task.lets_fork() || owner.is_ours());
        }
    }

    /// The last to claim `task`. Any before it had stalled.
    fn owner(&self, task: Task) -> Option<&Owner> {
        self.owners.iter().rfind(|owner| owner.task == task)
    }

    pub(crate) fn is_claimed(&self, task: Task) -> bool {
        self.owner(task).is_some()
    }

    /// Tells any thread that is compiling `symbol` that its result is of no use.
    pub(crate) fn outdate(&mut self, symbol: SymbolId) {
        for owner in &mut self.owners {
            owner.is_outdated |= matches!(owner.task, Task::Compile(it) | Task::Promote(it) if it == symbol);
        }
    }

    /// Whether some call is waiting for the compiler.
    pub(crate) fn is_compiling(&self) -> bool {
        self.owners.iter().any(|owner| matches!(owner.task, Task::Compile(_)))
    }

    /// Whether this thread is in the middle of some task, so that others may come to wait for it.
    pub(crate) fn any_is_ours(&self) -> bool {
        self.owners.iter().any(|owner| owner.is_ours() && owner.task != Task::Reload)
    }

    /// `task`, the task that its owner waits for, and so on.
    fn chain(&self, task: Task) -> impl Iterator<Item = Task> {
        let awaited = |owner| self.waiters.iter().find(|&&(waiter, _)| waiter == owner).map(|&(_, task)| task);
        std::iter::successors(Some(task), move |&task| awaited(self.owner(task)?.thread)).take(self.waiters.len() + 1)
    }
}

impl Tables {
    /// Whether the result of this thread's `task` is of no use: the symbol has a new meaning, or another thread was first.
    pub(crate) fn is_outdated(&self, task: Task) -> bool {
        let is_placed = |id| self.symbols.get(id).is_some_and(|it| !matches!(it.place, Place::Nowhere));
        self.claims.owners.iter().any(|owner| owner.task == task && owner.is_outdated && owner.is_ours())
            || matches!(task, Task::Compile(symbol) if is_placed(symbol))
    }
}

/// The right to do a task, until it is dropped. The tables must not be locked then.
pub(crate) struct Claim<'a> {
    linker: &'a Linker,
    task: Task,
    _fork: Option<ForkGuard>,
}

impl Linker {
    /// Claims `task`, waiting for any thread that has it. Gives `None` if that would wait for this thread itself.
    pub(crate) fn claim(&self, tables: &mut Locked<'_>, task: Task) -> Option<Claim<'_>> {
        self.wait_for(tables, task).then(|| {
            let (thread, clock) = (ThreadId::current(), CpuClock::current());
            tables.claims.owners.push(Owner { task, thread, clock, is_outdated: false });
            Claim { linker: self, task, _fork: (!task.lets_fork()).then(defer_fork) }
        })
    }

    /// Waits until no thread has `task`, or it can be shared with one that has stalled. Gives `false` if that would wait
    /// for this thread itself.
    pub(crate) fn wait_for(&self, tables: &mut Locked<'_>, task: Task) -> bool {
        self.wait_unless(tables, task, &|_| false)
    }

    /// The same, but no longer than until there is something else to do.
    pub(crate) fn wait_unless(&self, tables: &mut Locked<'_>, task: Task, has_work: &dyn Fn(&Tables) -> bool) -> bool {
        let (thread, mut is_new, mut watch) = (ThreadId::current(), true, Watch::default());
        if task.lets_fork() {
            tables.claims.forget_other_processes();
        }
        while tables.claims.is_claimed(task) && !has_work(tables) {
            let claims = &tables.claims;
            if let Some(length) = claims.chain(task).position(|task| claims.owner(task).is_some_and(Owner::is_ours)) {
                // A thread that waits for constructors can do without, so it is the one to give way.
                if task == Task::Initialise || !claims.chain(task).take(length + 1).any(|it| it == Task::Initialise) {
                    return false;
                }
                // Only the wait that closes the circle wakes it, or the others could go on waking each other.
                if is_new {
                    self.released.notify_all();
                }
            }
            let last = claims.chain(task).filter_map(|task| claims.owner(task)).last();
            if task.can_be_shared() && last.is_some_and(|owner| watch.has_stalled(owner.clock)) {
                break;
            }
            is_new = false;
            tables.claims.waiters.push((thread, task));
            let patience = if task.lets_fork() { FORK_DELAY } else { STALL };
            self.released.wait_until(&mut tables.guard, Instant::now() + patience);
            tables.claims.waiters.retain(|&(waiter, _)| waiter != thread);
            if task.lets_fork() {
                tables.give_way_to_fork();
            }
        }
        true
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let mut tables = self.linker.lock();
        let owners = &mut tables.claims.owners;
        if let Some(ours) = owners.iter().rposition(|owner| owner.task == self.task && owner.is_ours()) {
            owners.remove(ours);
        }
        self.linker.released.notify_all();
    }
}
