//! Collects the frames of a crashed thread, and describes them.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use hotlink::{Engine, SourceFrame, demangle};

use super::arch;
use crate::report;

const MAX_FRAMES: usize = 128;

/// An address in the instruction that each frame is at. They are static so that they outlive a fault of the unwinder.
static FRAMES: [AtomicUsize; MAX_FRAMES] = [const { AtomicUsize::new(0) }; MAX_FRAMES];
static COUNT: AtomicUsize = AtomicUsize::new(0);

type Visitor = unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int;
const GO_ON: c_int = 0;
const STOP: c_int = 5;

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: Visitor, argument: *mut c_void) -> c_int;
    fn _Unwind_GetIPInfo(frame: *mut c_void, was_interrupted: *mut c_int) -> usize;
}

/// Collects the frames from the interrupted one outwards, without allocating.
///
/// # Safety
///
/// `registers` must be those that the kernel saved for the running handler, where the unwinder reads them too.
pub(super) unsafe fn capture(registers: *mut libc::mcontext_t, bad_address: Option<usize>) {
    // SAFETY: the caller's promise. If the stack is unreadable, the handler runs again.
    unsafe {
        let saved = arch::position(registers);
        // A call through a bad pointer leaves the unwinder nothing to go by, but its caller does.
        if bad_address == Some(saved.0) {
            arch::set_position(registers, arch::caller(registers));
        }
        _Unwind_Backtrace(visit, std::ptr::null_mut());
        arch::set_position(registers, saved);
    }
}

unsafe extern "C" fn visit(frame: *mut c_void, _: *mut c_void) -> c_int {
    let (count, mut was_interrupted) = (COUNT.load(SeqCst), 0);
    // SAFETY: the unwinder passed the frame.
    let address = unsafe { _Unwind_GetIPInfo(frame, &mut was_interrupted) };
    let Some(place) = FRAMES.get(count) else { return STOP };
    // The frames before the interrupted one are the handler's.
    if address != 0 && (count != 0 || was_interrupted != 0) {
        place.store(address - usize::from(was_interrupted == 0), SeqCst);
        COUNT.store(count + 1, SeqCst);
    }
    GO_ON
}

/// Prints what was collected, up to the program's outermost frame. Each line is written as soon as it is known.
pub(super) fn print(engine: &Engine) {
    let mut frames: Vec<usize> = FRAMES.iter().take(COUNT.load(SeqCst)).map(|frame| frame.load(SeqCst)).collect();
    let is_cut = frames.len() == MAX_FRAMES;
    // SAFETY: the command reclaims no code.
    let outermost = frames.iter().rposition(|&address| unsafe { engine.locate(address) }.is_some());
    frames.truncate(outermost.map_or(MAX_FRAMES, |last| last + 1));
    let mut number = 0;
    for same in frames.chunk_by(|a, b| a == b) {
        let lines = describe(engine, same[0]);
        lines.iter().zip(number..).for_each(|(line, number)| report::error(&format_args!("  #{number} {line}")));
        number += lines.len() * same.len();
        if same.len() > 1 {
            report::error(&format_args!("  ... and {} more like it", same.len() - 1));
        }
    }
    if is_cut {
        report::error(&"  ... the outer frames are left out");
    }
}

/// A line for the function at `address`, after one for each that is inlined there.
fn describe(engine: &Engine, address: usize) -> Vec<String> {
    // SAFETY: the command reclaims no code.
    let Some(location) = (unsafe { engine.locate(address) }) else { return vec![describe_native(address)] };
    let lines: Vec<_> = engine.source_frames(&location).iter().map(describe_source).collect();
    if lines.is_empty() { vec![demangle(location.name())] } else { lines }
}

fn describe_source(frame: &SourceFrame) -> String {
    let name = demangle(if frame.linkage_name.is_empty() { &frame.function } else { &frame.linkage_name }.as_bytes());
    match (&frame.file, frame.line) {
        (None, _) => name,
        (Some(file), 0) => format!("{name} at {}", file.name),
        (Some(file), line) => format!("{name} at {}:{line}", file.name),
    }
}

fn describe_native(address: usize) -> String {
    let mut info = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `dladdr` takes any address, and zeroes are a valid result.
    let info = unsafe {
        libc::dladdr(std::ptr::without_provenance(address), info.as_mut_ptr());
        info.assume_init()
    };
    // SAFETY: the names belong to a library that is loaded.
    let text = |name: *const c_char| (!name.is_null()).then(|| demangle(unsafe { CStr::from_ptr(name) }.to_bytes()));
    match (text(info.dli_sname), text(info.dli_fname)) {
        (Some(name), Some(file)) => format!("{name} in {file}"),
        (None, Some(file)) => format!("{:#x} in {file}", address - info.dli_fbase.addr()),
        (_, None) => format!("{address:#x}"),
    }
}
