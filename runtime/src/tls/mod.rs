//! Thread-local variables: those that JIT code defines, and the host's that it refers to.
//!
//! Each has a descriptor with an index, and each thread has a table of addresses by index. Generated code passes the
//! descriptor to a function that looks in the table, and fills the entry in on the thread's first use.

mod pool;
mod route;
mod threads;

use std::alloc::Layout;
use std::collections::{BTreeMap, BTreeSet};
use std::ptr;

pub use route::ThreadLocalRoute;
#[cfg(target_arch = "x86_64")]
pub(crate) use threads::THREAD_KEY;
pub(crate) use threads::Table;

use crate::error::fatal;
use crate::host::TlsIndex;
use crate::memory::{self, Block, Kind};
use crate::relocate::Plan;
use crate::thread_state::keeping_errno;
use crate::{Error, Relocation, Result, Runtime, arch};

/// A thread-local variable, for [`Target::ThreadLocal`](crate::Target::ThreadLocal).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadLocal(Block);

impl ThreadLocal {
    pub(crate) fn descriptor(self) -> usize {
        self.0.start
    }

    /// The calling thread's instance of a live variable.
    unsafe fn address(self) -> Result<usize> {
        // SAFETY: the descriptor is live.
        let descriptor = unsafe { &*(self.descriptor() as *const Descriptor) };
        threads::look_up(descriptor.index).map_or_else(|| threads::instantiate(descriptor), Ok)
    }
}

/// What relocations point to.
#[repr(C)]
pub(crate) struct Descriptor {
    /// The function that the TLSDESC sequence calls.
    resolver: usize,
    pub(crate) index: usize,
    source: Source,
}

/// Where a thread's instance comes from.
enum Source {
    /// A new block, which starts with `image` and goes on with zeroes.
    Image {
        layout: Layout,
        image: Vec<u8>,
    },
    Host(TlsIndex),
    /// An offset from something else.
    Part(Base, i64),
}

/// What the offset of a [`Source::Part`] counts from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Base {
    Variable(ThreadLocal),
    ThreadPointer,
    Null,
}

/// The address that code must call in place of `__tls_get_addr`.
pub fn tls_get_addr() -> usize {
    address_in_this_thread as *const () as usize
}

/// Generated code's way to a variable. It has no way to report a failure.
pub(crate) extern "C" fn address_in_this_thread(descriptor: &Descriptor) -> usize {
    #[cold]
    fn first_use(descriptor: &Descriptor) -> usize {
        keeping_errno(|| threads::instantiate(descriptor))
            .unwrap_or_else(|error| fatal(format_args!("no memory for a thread-local variable: {error}")))
    }
    threads::look_up(descriptor.index).unwrap_or_else(|| first_use(descriptor))
}

/// A runtime's live variables, which it frees when dropped.
#[derive(Default)]
pub(crate) struct ThreadLocals {
    live: BTreeSet<ThreadLocal>,
    /// Those that are a [`Source::Part`].
    parts: BTreeMap<(Base, i64), ThreadLocal>,
}

impl Drop for ThreadLocals {
    fn drop(&mut self) {
        // SAFETY: the runtime is going, and its memory is still there.
        self.live.iter().for_each(|&variable| unsafe { destroy(variable) });
    }
}

/// Frees every thread's instance of a live variable, which nothing may use any more.
unsafe fn destroy(variable: ThreadLocal) {
    // SAFETY: the block holds a descriptor, which is not read again.
    let descriptor = unsafe { ptr::read(variable.descriptor() as *const Descriptor) };
    threads::free_index(descriptor.index);
}

impl Runtime {
    /// Defines a variable, which is zeroed unless it is given an image. A thread gets its instance on first use, and
    /// keeps it until after its last destructor has run.
    pub fn new_thread_local(&self, size: usize, align: usize) -> Result<ThreadLocal> {
        self.add_descriptor(Source::Image { layout: memory::layout(size, align)?, image: Vec::new() })
    }

    /// Refers to the host's variable that has this address in the calling thread, as
    /// [`host_symbol`](crate::host_symbol) gives it.
    pub fn host_thread_local(&self, address: usize) -> Result<ThreadLocal> {
        self.add_descriptor(Source::Host(TlsIndex::of(address).ok_or(Error::NotThreadLocal)?))
    }

    /// Refers to the bytes of a live variable from `offset` on. The result is freed with that variable.
    pub fn thread_local_part(&self, whole: ThreadLocal, offset: i64) -> Result<ThreadLocal> {
        if offset == 0 { Ok(whole) } else { self.part(Base::Variable(whole), offset) }
    }

    /// A variable whose address is each thread's thread pointer. It is never freed.
    pub fn thread_pointer(&self) -> Result<ThreadLocal> {
        self.part(Base::ThreadPointer, 0)
    }

    /// A variable whose address is null, for a weak reference to one that nothing defines. It is never freed.
    pub fn missing_thread_local(&self) -> Result<ThreadLocal> {
        self.part(Base::Null, 0)
    }

    fn part(&self, base: Base, offset: i64) -> Result<ThreadLocal> {
        if let Some(known) = self.with_state(|state| Ok(state.thread_locals.parts.get(&(base, offset)).copied()))? {
            return Ok(known);
        }
        let part = self.add_descriptor(Source::Part(base, offset))?;
        self.with_state(|state| Ok(*state.thread_locals.parts.entry((base, offset)).or_insert(part)))
    }

    fn add_descriptor(&self, source: Source) -> Result<ThreadLocal> {
        self.with_state(|state| {
            let block = state.memory.allocate(Kind::Writable, size_of::<Descriptor>(), align_of::<Descriptor>())?;
            let index = threads::new_index().inspect_err(|_| state.memory.free(block))?;
            // SAFETY: the block is new, and has a descriptor's layout.
            unsafe {
                (block.start as *mut Descriptor).write(Descriptor { resolver: arch::tls_resolver(), index, source })
            };
            state.thread_locals.live.insert(ThreadLocal(block));
            Ok(ThreadLocal(block))
        })
    }

    /// Sets the bytes that each instance starts with. Only absolute relocations make sense in them.
    ///
    /// # Safety
    ///
    /// `variable` must be live, come from [`Self::new_thread_local`], and not be in use yet.
    pub unsafe fn set_thread_local_image(
        &self,
        variable: ThreadLocal,
        bytes: &[u8],
        relocations: &[Relocation],
    ) -> Result<()> {
        // SAFETY: the descriptor is live, and no thread is reading it.
        let source = unsafe { &mut (*(variable.descriptor() as *mut Descriptor)).source };
        let Source::Image { layout, image } = source else { return Err(Error::OutOfBounds { size: 0 }) };
        if bytes.len() > layout.size() {
            return Err(Error::OutOfBounds { size: layout.size() });
        }
        let mut relocated = vec![0; bytes.len()];
        Plan::for_data(bytes, relocations).write(0, &mut relocated)?;
        *image = relocated;
        Ok(())
    }

    /// The address of the calling thread's instance.
    ///
    /// # Safety
    ///
    /// `variable` must be live.
    pub unsafe fn thread_local_address(&self, variable: ThreadLocal) -> Result<usize> {
        // SAFETY: passed on to the caller.
        unsafe { variable.address() }
    }

    /// Frees a variable, with every thread's instance if it is not the host's.
    ///
    /// # Safety
    ///
    /// `variable` must be live, and never be used again.
    pub unsafe fn free_thread_local(&self, variable: ThreadLocal) {
        self.with_existing_state(|state| {
            let mut dead = vec![variable];
            while let Some(variable) = dead.pop() {
                let parts = (Base::Variable(variable), i64::MIN)..=(Base::Variable(variable), i64::MAX);
                dead.extend(state.thread_locals.parts.extract_if(parts, |_, _| true).map(|(_, part)| part));
                state.thread_locals.live.remove(&variable);
                // SAFETY: passed on to the caller.
                unsafe { destroy(variable) };
                state.memory.free(variable.0);
            }
        });
    }
}
