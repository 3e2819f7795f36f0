//! Each thread's table of variables, and the list of all tables.
//!
//! A thread has one table for all engines, so that finding a variable takes two loads. No destructor is sure to run
//! last, so a thread does not free its own variables. It only says that it is exiting, and another frees them once
//! the kernel no longer knows it.

use std::alloc::Layout;
use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::{io, iter, ptr, slice};

use super::pool::Pool;
use super::{Base, Descriptor, Source};
use crate::fork::Lock;
use crate::thread_state::Uninterrupted;
use crate::{Error, Result, arch};

/// The head of a table. `capacity` entries follow it.
#[repr(C)]
pub(crate) struct Table {
    pub(crate) capacity: usize,
    size: usize,
    /// The table that this one replaced. A look-up that a signal handler interrupted may still be reading it.
    outgrown: *mut Table,
    thread: *mut Thread,
}

/// The resolvers rely on its being 16 bytes long, with the address first.
#[repr(C)]
struct Entry {
    /// Zero until the thread uses the variable, and for one whose address is null.
    address: AtomicUsize,
    /// The size of the block, or zero if it is not the entry's own.
    size: AtomicUsize,
}

/// What [`THREAD_KEY`] holds, from a thread's first use of a variable until it starts to exit.
#[repr(C)]
struct Thread {
    /// First, for x86-64's resolver.
    table: *mut Table,
    next: *mut Thread,
    size: usize,
    /// The process and thread ids, once it is exiting.
    exiting: Option<(libc::pid_t, libc::pid_t)>,
}

struct Threads {
    first: *mut Thread,
    exiting: usize,
    pool: Pool,
}

// SAFETY: the pointers are to blocks of the pool, which any thread may use under the lock.
unsafe impl Send for Threads {}

struct Indices {
    next: usize,
    free: Vec<usize>,
}

/// Signal handlers take this lock, so it is held only with signals blocked, and never over a call to `malloc`.
static THREADS: Lock<Threads> = Lock::new(Threads { first: ptr::null_mut(), exiting: 0, pool: Pool::EMPTY });
static INDICES: Lock<Indices> = Lock::new(Indices { next: 0, free: Vec::new() });

/// Its destructor tells us that a thread is exiting. libc refuses to set or get [`NO_KEY`].
pub(crate) static THREAD_KEY: AtomicU32 = AtomicU32::new(NO_KEY);
const NO_KEY: libc::pthread_key_t = libc::pthread_key_t::MAX;

/// Threads may outlive this library, and the key's destructor with it.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_UNLOAD: extern "C" fn() = {
    extern "C" fn delete_key() {
        // SAFETY: the key is ours or is refused, and all that goes with it is the news of threads that exit.
        unsafe { libc::pthread_key_delete(THREAD_KEY.swap(NO_KEY, Relaxed)) };
    }
    delete_key
};

fn with_threads<R>(work: impl FnOnce(&mut Threads) -> R) -> R {
    let _quiet = Uninterrupted::new();
    work(&mut THREADS.lock())
}

/// # Safety
///
/// `table` must be null, or a table that outlives `'a`.
unsafe fn entries<'a>(table: *const Table) -> &'a [Entry] {
    // SAFETY: a table is followed by its entries.
    if table.is_null() { &[] } else { unsafe { slice::from_raw_parts(table.add(1).cast(), (*table).capacity) } }
}

/// Where in a table the address of a variable is.
pub(super) fn entry_offset(index: usize) -> usize {
    size_of::<Table>() + index * size_of::<Entry>()
}

/// The calling thread's instance of a variable, if it has one.
#[inline]
pub(super) fn look_up(index: usize) -> Option<usize> {
    // SAFETY: the cell is this thread's, and its table lasts as long as the thread.
    let entry = unsafe { entries(*arch::thread_table()) }.get(index)?;
    Some(entry.address.load(Relaxed)).filter(|&address| address != 0)
}

/// Gives the calling thread its instance of a variable.
pub(super) fn instantiate(descriptor: &Descriptor) -> Result<usize> {
    let borrowed = match descriptor.source {
        Source::Host(ref variable) => variable.address(),
        // SAFETY: a part is freed with its whole.
        Source::Part(Base::Variable(whole), offset) => unsafe { whole.address() }?.wrapping_add_signed(offset as isize),
        Source::Part(Base::ThreadPointer, offset) => arch::thread_pointer().wrapping_add_signed(offset as isize),
        Source::Part(Base::Null, offset) => offset as usize,
        Source::Image { .. } => 0,
    };
    with_threads(|threads| {
        // A signal handler may have been here since the caller looked.
        if let Some(address) = look_up(descriptor.index) {
            return Ok(address);
        }
        let entry = threads.own_entry(descriptor.index)?;
        let (address, size) = match &descriptor.source {
            Source::Host(_) | Source::Part(..) => (borrowed, 0),
            Source::Image { layout, image } => threads.pool.allocate(*layout).inspect(|&(block, _)| {
                // SAFETY: the block is new, and an image is no longer than its variable.
                unsafe { ptr::copy_nonoverlapping(image.as_ptr(), block as *mut u8, image.len()) }
            })?,
        };
        entry.size.store(size, Relaxed);
        entry.address.store(address, Relaxed);
        Ok(address)
    })
}

/// An index for which no thread has an instance.
pub(super) fn new_index() -> Result<usize> {
    let mut indices = INDICES.lock();
    if let Some(index) = indices.free.pop() {
        return Ok(index);
    }
    if indices.next == 0 {
        let mut key = 0;
        // SAFETY: `key` is a local, and the destructor takes what `add_thread` stores.
        match unsafe { libc::pthread_key_create(&mut key, Some(note_exit)) } {
            0 => THREAD_KEY.store(key, Relaxed),
            errno => return Err(Error::System { action: "create a thread key", errno }),
        }
    }
    indices.next += 1;
    Ok(indices.next - 1)
}

/// Frees every thread's instance, which must be dead, and then the index.
pub(super) fn free_index(index: usize) {
    with_threads(|threads| {
        threads.reap();
        // SAFETY: under the lock, the listed threads and their tables stay.
        unsafe {
            for thread in iter::successors(threads.first.as_ref(), |thread| thread.next.as_ref()) {
                if let Some(entry) = entries(thread.table).get(index) {
                    threads.clear(entry);
                }
            }
        }
    });
    INDICES.lock().free.push(index);
}

unsafe extern "C" fn note_exit(thread: *mut c_void) {
    with_threads(|threads| {
        threads.reap();
        // SAFETY: the record is the calling thread's, and stays until it is gone.
        unsafe { (*thread.cast::<Thread>()).exiting = Some((libc::getpid(), libc::gettid())) };
        threads.exiting += 1;
    });
}

/// Whether a thread has ended. One of another process may have become the main thread of this one, by forking.
fn is_gone((process, thread): (libc::pid_t, libc::pid_t)) -> bool {
    // SAFETY: signal zero only asks whether the thread exists.
    let failed = unsafe { process == libc::getpid() && libc::syscall(libc::SYS_tgkill, process, thread, 0) != 0 };
    failed && io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
}

impl Threads {
    /// The calling thread's entry for `index`, in a new or larger table if need be.
    fn own_entry<'a>(&mut self, index: usize) -> Result<&'a Entry> {
        // SAFETY: the cell and its tables are this thread's, and last as long as it does. A new block is zeroed, which
        // makes its entries empty, and is large enough for a head and more entries than the old table has.
        unsafe {
            let old = *arch::thread_table();
            if index >= entries(old).len() {
                let wanted = entry_offset(index + 1);
                let (block, size) =
                    self.pool.allocate(crate::memory::layout(wanted.next_power_of_two().max(256), 16)?)?;
                let thread = old.as_ref().map_or_else(|| self.add_thread(), |old| Ok(old.thread));
                let thread = thread.inspect_err(|_| self.pool.free(block, size))?;
                let (new, capacity) = (block as *mut Table, (size - size_of::<Table>()) / size_of::<Entry>());
                new.write(Table { capacity, size, outgrown: old, thread });
                ptr::copy_nonoverlapping(entries(old).as_ptr(), new.add(1).cast(), entries(old).len());
                (*thread).table = new;
                *arch::thread_table() = new;
            }
            Ok(&entries(*arch::thread_table())[index])
        }
    }

    fn add_thread(&mut self) -> Result<*mut Thread> {
        self.reap();
        let (block, size) = self.pool.allocate(Layout::new::<Thread>())?;
        let thread = block as *mut Thread;
        // SAFETY: the block is new, and the key is ours or is refused.
        unsafe {
            thread.write(Thread { next: self.first, size, table: ptr::null_mut(), exiting: None });
            libc::pthread_setspecific(THREAD_KEY.load(Relaxed), thread.cast());
        }
        self.first = thread;
        Ok(thread)
    }

    /// Frees what belonged to threads that have ended.
    fn reap(&mut self) {
        let mut unseen = self.exiting;
        let mut previous: Option<*mut Thread> = None;
        let mut current = self.first;
        // SAFETY: the list is ours under the lock, and a thread that is gone uses nothing.
        unsafe {
            while unseen > 0 && !current.is_null() {
                let Thread { next, exiting, .. } = *current;
                unseen -= usize::from(exiting.is_some());
                if exiting.is_some_and(is_gone) {
                    *previous.map_or(&mut self.first, |previous| &mut (*previous).next) = next;
                    self.free_thread(current);
                } else {
                    previous = Some(current);
                }
                current = next;
            }
        }
    }

    /// The thread must be gone, and out of the list.
    unsafe fn free_thread(&mut self, thread: *mut Thread) {
        // SAFETY: all these blocks came from the pool with these sizes, and nothing else refers to them.
        unsafe {
            let mut table = (*thread).table;
            entries(table).iter().for_each(|entry| self.clear(entry));
            while let Some(&Table { size, outgrown, .. }) = table.as_ref() {
                self.pool.free(table as usize, size);
                table = outgrown;
            }
            self.pool.free(thread as usize, (*thread).size);
        }
        self.exiting -= 1;
    }

    /// The entry's instance must be dead.
    unsafe fn clear(&mut self, entry: &Entry) {
        let (address, size) = (entry.address.swap(0, Relaxed), entry.size.swap(0, Relaxed));
        if size != 0 {
            // SAFETY: `instantiate` took the block from the pool.
            unsafe { self.pool.free(address, size) };
        }
    }
}
