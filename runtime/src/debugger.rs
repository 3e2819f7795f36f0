//! gdb's JIT interface, which lldb follows too: a list of object files in memory, and a function that the debugger
//! has a breakpoint on.
//!
//! Debuggers find both by name, so there is one list for all engines. The dynamic loader may bind the names to those
//! of another JIT, so nothing here assumes that the other entries are Hotlink's.

use std::ptr::{NonNull, null_mut};

use crate::arch;
use crate::fork::Lock;

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut Entry,
    first: *mut Entry,
}

const NO_ACTION: u32 = 0;
const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[unsafe(export_name = "__jit_debug_descriptor")]
static mut DESCRIPTOR: Descriptor =
    Descriptor { version: 1, action: NO_ACTION, relevant: null_mut(), first: null_mut() };

static LIST: Lock<()> = Lock::new(());

#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
extern "C" fn stop_for_debugger() {
    // SAFETY: it is empty. It tells the compiler that the descriptor is read here, as it is by the debugger.
    unsafe { std::arch::asm!("/* {} */", in(reg) &raw mut DESCRIPTOR, options(nostack, preserves_flags)) };
}

/// The function as the dynamic loader has bound it, which is the one that goes with the descriptor.
fn bound_stop() -> extern "C" fn() {
    std::hint::black_box(stop_for_debugger)
}

/// Whether a debugger is waiting to hear of JIT code. It looks for the debugger's breakpoint, so it takes no system
/// call and is not misled by other tracers. An emulator's debugger needs no breakpoint in memory, and is not seen.
pub fn is_debugger_listening() -> bool {
    let code = bound_stop() as *const u8;
    // SAFETY: code is readable, and no function is shorter than a breakpoint.
    (0..).zip(arch::BREAKPOINT).all(|(offset, &byte)| unsafe { code.add(offset).read_volatile() } == byte)
}

/// Whether the process's tracer is lldb, whose DWARF differs from gdb's where thread-locals are concerned.
pub fn is_traced_by_lldb() -> bool {
    let tracer = || {
        let status = String::from_utf8_lossy(&std::fs::read("/proc/self/status").ok()?).into_owned();
        let process = status.lines().find_map(|line| line.strip_prefix("TracerPid:"))?.trim();
        std::fs::read(format!("/proc/{process}/comm")).ok()
    };
    tracer().is_some_and(|name| name.starts_with(b"lldb"))
}

/// An ELF file that debuggers know of until this is dropped.
#[derive(Debug)]
pub struct DebugObject {
    entry: NonNull<Entry>,
    _bytes: Vec<u8>,
}

// SAFETY: the entry is touched only under the list's lock.
unsafe impl Send for DebugObject {}

impl DebugObject {
    /// Adds the file to the list. On return, a debugger has set its pending breakpoints in the code that it describes.
    pub fn register(bytes: Vec<u8>) -> Self {
        let _list = LIST.lock();
        // SAFETY: the lock is held, and the entries of the list are live.
        unsafe {
            let (next, object, size) = (DESCRIPTOR.first, bytes.as_ptr(), bytes.len() as u64);
            let entry = NonNull::from(Box::leak(Box::new(Entry { next, previous: null_mut(), object, size })));
            if let Some(next) = next.as_mut() {
                next.previous = entry.as_ptr();
            }
            DESCRIPTOR.first = entry.as_ptr();
            report(REGISTER, entry.as_ptr());
            Self { entry, _bytes: bytes }
        }
    }
}

impl Drop for DebugObject {
    fn drop(&mut self) {
        let _list = LIST.lock();
        // SAFETY: the lock is held, the entries of the list are live, and this one came from a box.
        unsafe {
            let Entry { next, previous, .. } = *self.entry.as_ptr();
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => DESCRIPTOR.first = next,
            }
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            report(UNREGISTER, self.entry.as_ptr());
            drop(Box::from_raw(self.entry.as_ptr()));
        }
    }
}

/// # Safety
///
/// The list must be locked.
unsafe fn report(action: u32, entry: *mut Entry) {
    // SAFETY: the caller's promise.
    unsafe {
        (DESCRIPTOR.action, DESCRIPTOR.relevant) = (action, entry);
        bound_stop()();
        (DESCRIPTOR.action, DESCRIPTOR.relevant) = (NO_ACTION, null_mut());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first byte of each object, in the order in which a debugger that attaches finds them.
    fn listed() -> Vec<u8> {
        // SAFETY: no other test changes the list, and no object is empty.
        unsafe {
            let entries = std::iter::successors(DESCRIPTOR.first.as_ref(), |entry| entry.next.as_ref());
            entries.map(|entry| *entry.object).collect()
        }
    }

    #[test]
    fn objects_leave_the_list_in_any_order() {
        let [a, b, c, d] = [1, 2, 3, 4].map(|byte| DebugObject::register(vec![byte]));
        for (object, left) in [(b, &[4, 3, 1][..]), (d, &[3, 1]), (a, &[3]), (c, &[])] {
            drop(object);
            assert_eq!(listed(), left);
        }
    }
}
