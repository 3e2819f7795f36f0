//! Compiled code in memory, and the way from an address in it back to its function.

use std::fmt;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use cranelift_codegen::ir::TrapCode;
use hotlink_codegen::{Description, Sites, StackMap};
use hotlink_runtime::{Code, Data, Located, Runtime};

use crate::reload::MovedLines;
use crate::tables::{Definition, Name, SymbolId};
use crate::tiers::Warmth;
use crate::tiers::renewal::Renewal;
use crate::{Linker, Tier};

/// Why a function was compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// It was called, and had no code.
    FirstCall,
    /// The host asked for it to be prepared.
    Prepared,
    /// A debugger might step into it.
    Debugger,
    /// It was called often.
    HotCalls,
    /// One of its loops turned often.
    HotLoop,
    /// It was not: the cache had its code.
    Cached,
    /// Its optimised code relied on the symbol with this linker name, which got another meaning.
    Changed(Box<Vec<u8>>),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::FirstCall => "first call",
            Self::Prepared => "prepared",
            Self::Debugger => "debugger",
            Self::HotCalls => "hot calls",
            Self::HotLoop => "hot loop",
            Self::Cached => "cached",
            Self::Changed(name) => return write!(f, "`{}` changed", crate::demangle(name)),
        })
    }
}

/// One version of a function's code. It does not move, so that an address leads to it without a lock.
#[derive(Debug)]
pub(crate) struct PlacedFunction {
    pub(crate) name: Name,
    pub(crate) code: Option<Code>,
    pub(crate) sites: Option<Box<Sites>>,
    pub(crate) definition: Definition,
    /// The symbols that it refers to.
    pub(crate) uses: Box<[SymbolId]>,
    pub(crate) tier: Tier,
    pub(crate) cause: Cause,
    pub(crate) tiering: Option<Box<Tiering>>,
}

/// What only a function with state, debug information or several versions has. A host may keep a million without.
#[derive(Debug, Default)]
pub(crate) struct Tiering {
    /// For a continuation, the loop that it starts at.
    pub(crate) entry: Option<u32>,
    /// The writable memory that belongs to it.
    pub(crate) state: Option<Data>,
    pub(crate) warmth: Option<Box<Warmth>>,
    pub(crate) renewal: Option<Box<Renewal>>,
    pub(crate) description: Option<Box<Description>>,
    /// It is read and written with the tables locked.
    pub(crate) moved_lines: Option<Box<MovedLines>>,
    /// The function's other versions, in which frames may be running.
    pub(crate) next: Option<Box<PlacedFunction>>,
}

impl PlacedFunction {
    /// One that has no code yet.
    pub(crate) fn new(name: &[u8], definition: Definition, tier: Tier, cause: Cause) -> Self {
        let (name, uses) = (Name::from_slice(name), Box::default());
        Self { name, code: None, sites: None, definition, uses, tier, cause, tiering: None }
    }

    /// # Safety
    ///
    /// The code must not be reclaimed while the result is in use.
    pub(crate) unsafe fn of<'a>(code: Located) -> &'a Self {
        // SAFETY: the token of placed code is its `PlacedFunction`, which is freed after the code.
        unsafe { &*std::ptr::with_exposed_provenance(code.token as usize) }
    }

    pub(crate) fn tiering(&mut self) -> &mut Tiering {
        self.tiering.get_or_insert_default()
    }

    /// Its name for tools, which cannot show an empty one.
    pub(crate) fn shown_name(&self) -> &[u8] {
        if self.name.is_empty() { b"anonymous" } else { &self.name }
    }

    pub(crate) fn entry(&self) -> Option<u32> {
        self.tiering.as_ref()?.entry
    }

    pub(crate) fn state(&self) -> Option<Data> {
        self.tiering.as_ref()?.state
    }

    pub(crate) fn warmth(&self) -> Option<&Warmth> {
        self.tiering.as_ref()?.warmth.as_deref()
    }

    pub(crate) fn description(&self) -> Option<&Description> {
        self.tiering.as_ref()?.description.as_deref()
    }

    pub(crate) fn versions(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |version| version.tiering.as_ref()?.next.as_deref())
    }

    /// Where calls of this version go.
    pub(crate) fn way_in(&self) -> Option<usize> {
        Some(self.code?.address() + self.warmth().map_or(0, |warmth| warmth.counting_entry as usize))
    }

    pub(crate) fn counting(&self) -> Option<&Self> {
        self.versions().find(|version| version.warmth().is_some())
    }

    pub(crate) fn is_counted_by(&self, warmth: &Warmth) -> bool {
        self.versions().any(|version| version.warmth().is_some_and(|own| std::ptr::eq(own, warmth)))
    }

    /// The address of the continuation of a loop.
    pub(crate) fn continuation(&self, entry: u32) -> Option<usize> {
        self.versions().find(|version| version.entry() == Some(entry))?.code.map(Code::address)
    }

    /// The words of its state, which running code may be changing.
    pub(crate) fn state_words(&self) -> &[AtomicU32] {
        let Some(state) = self.state() else { return &[] };
        // SAFETY: the state is writable and aligned, and is freed together with this.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(state.address()), state.size() / 4) }
    }

    /// A copy of the first `words` of its state.
    pub(crate) fn read_state(&self, words: u32) -> Vec<u32> {
        self.state_words().iter().take(words as usize).map(|word| word.load(Relaxed)).collect()
    }

    /// Frees every version.
    ///
    /// # Safety
    ///
    /// None of them may be running, or run again.
    pub(crate) unsafe fn free(self: Box<Self>, runtime: &Runtime) {
        let mut next = Some(self);
        while let Some(mut version) = next {
            // SAFETY: a version owns its handles, and the caller vouches for the rest.
            unsafe {
                version.code.into_iter().for_each(|code| runtime.free_code(code));
                version.state().into_iter().for_each(|state| runtime.free_data(state));
            }
            next = version.tiering.take().and_then(|tiering| tiering.next);
        }
    }
}

/// What is known about an address in compiled code.
#[derive(Clone, Copy, Debug)]
pub struct Location<'a> {
    pub(crate) function: &'a PlacedFunction,
    start: usize,
    offset: u32,
}

impl<'a> Location<'a> {
    /// The linker name of the function; empty for an anonymous one.
    pub fn name(&self) -> &'a [u8] {
        &self.function.name
    }

    /// Where the function's code starts.
    pub fn start(&self) -> usize {
        self.start
    }

    /// How far into the function the address is.
    pub fn offset(&self) -> u32 {
        self.offset
    }

    /// The source line, or for CLIF the bits of the source location. For a return address, ask one byte earlier.
    pub fn line(&self) -> Option<u32> {
        self.function.sites.as_ref()?.line(self.offset)
    }

    /// The function's scopes, locations and variables, if it was compiled with debug information.
    pub fn description(&self) -> Option<&'a Description> {
        self.function.description()
    }

    /// Why the instruction there would trap.
    pub fn trap_code(&self) -> Option<TrapCode> {
        self.function.sites.as_ref()?.trap(self.offset)
    }

    /// The references that are live across the call that returns there.
    pub fn stack_map(&self) -> Option<&'a StackMap> {
        self.function.sites.as_ref()?.stack_map(self.offset)
    }
}

impl Linker {
    /// The function that holds `address`. Takes no lock and allocates nothing.
    ///
    /// # Safety
    ///
    /// That function must not be reclaimed while the result is in use.
    pub unsafe fn locate(&self, address: usize) -> Option<Location<'_>> {
        let found = self.runtime.locate(address)?;
        // SAFETY: the caller's promise.
        let function = unsafe { PlacedFunction::of(found) };
        Some(Location { function, start: found.start, offset: (address - found.start) as u32 })
    }
}
