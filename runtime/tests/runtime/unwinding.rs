//! libgcc's unwinder passing through placed functions.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{panic, ptr, thread};

use hotlink_runtime::{Error, Resume, Target};

use crate::arch;
use crate::harness::*;

unsafe extern "C" {
    fn _Unwind_GetLanguageSpecificData(context: *mut c_void) -> *const u32;
    fn _Unwind_GetRegionStart(context: *mut c_void) -> usize;
    fn _Unwind_Find_FDE(pc: usize, bases: &mut [usize; 3]) -> usize;
}

thread_local! {
    /// The start and the LSDA of the last placed frame that an exception passed.
    static PASSED: Cell<(usize, u32)> = const { Cell::new((0, 0)) };
}

/// Whether a thread's exit has passed a placed frame.
static FORCED: AtomicBool = AtomicBool::new(false);

extern "C" fn personality(_version: c_int, actions: c_int, _class: u64, _: *mut c_void, context: *mut c_void) -> c_int {
    const FORCE_UNWIND: c_int = 8;
    const CONTINUE_UNWIND: c_int = 8;
    FORCED.fetch_or(actions & FORCE_UNWIND != 0, Relaxed);
    PASSED.set(unsafe { (_Unwind_GetRegionStart(context), *_Unwind_GetLanguageSpecificData(context)) });
    CONTINUE_UNWIND
}

fn record(parts: &[&[u8]]) -> Vec<u8> {
    let mut body = parts.concat();
    body.resize(body.len().next_multiple_of(4), 0);
    [&(body.len() as u32).to_le_bytes()[..], &body].concat()
}

/// A function that calls its argument, with `lsda` as its LSDA and tables from byte 36 on.
fn caller(lsda: u32) -> Blob {
    let mut blob = arch::call_argument().padded(32);
    blob.bytes.extend(lsda.to_le_bytes());
    let cie = blob.bytes.len();
    let augmentation: &[u8] = &[11, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x1b, 0x1b];
    blob.bytes.extend(record(&[
        &[0; 4],
        b"\x01zPLR\0",
        &[1, 0x78, arch::RETURN_ADDRESS],
        augmentation,
        arch::FRAME_AT_ENTRY,
    ]));
    let fde = blob.bytes.len() as i32;
    let [to_cie, to_code, code_len, to_lsda] =
        [fde + 4 - cie as i32, -(fde + 8), 32, 32 - (fde + 17)].map(i32::to_le_bytes);
    blob.bytes.extend(record(&[&to_cie, &to_code, &code_len, &[4], &to_lsda, arch::FRAME_OF_CALLER]));
    blob.bytes.extend([0; 4]);
    blob.eh_frame = Some(cie);
    blob.refer(cie + 19, arch::ABSOLUTE_64, Target::Address(address!(personality)), 0)
}

extern "C-unwind" fn throw() {
    panic::resume_unwind(Box::new(()));
}

fn assert_unwinds(function: usize, lsda: u32) {
    assert!(panic::catch_unwind(|| call_with(function, [address!(throw), 0, 0])).is_err());
    assert_eq!(PASSED.take(), (function, lsda));
}

#[test]
fn an_exception_finds_the_personality_and_the_lsda() {
    for runtime in both_backings() {
        for lsda in 1..20 {
            let code = caller(lsda).place(&runtime);
            assert_unwinds(code.address(), lsda);
            if lsda % 2 == 0 {
                unsafe { runtime.free_code(code) };
            }
        }
    }
}

#[test]
fn an_exception_passes_through_a_first_call() {
    let runtime = lazy_runtime(|_, _| Resume::Jump(address!(throw)));
    let (function, stub) = (caller(1).place(&runtime).address(), runtime.new_stub(0).unwrap().address());
    assert!(panic::catch_unwind(|| call_with(function, [stub, 0, 0])).is_err());
    assert_eq!(PASSED.take(), (function, 1));
}

#[test]
fn exceptions_pass_while_neighbours_come_and_go() {
    let (runtime, done) = (runtime(), AtomicBool::new(false));
    let churn = |seed| {
        let (mut random, mut live) = (fastrand::Rng::with_seed(seed), Vec::new());
        for lsda in 0..4000 {
            live.push((caller(lsda).padded(random.usize(..600)).place(&runtime), lsda));
            let (code, lsda) = live[random.usize(..live.len())];
            assert_unwinds(code.address(), lsda);
            if random.u8(..3) == 0 {
                unsafe { runtime.free_code(live.swap_remove(random.usize(..live.len())).0) };
            }
        }
        done.store(true, Relaxed);
    };
    let first = caller(7).place(&runtime).address();
    thread::scope(|scope| {
        scope.spawn(|| churn(1));
        scope.spawn(|| churn(2));
        while !done.load(Relaxed) {
            assert_unwinds(first, 7);
        }
    });
}

#[test]
fn a_backtrace_crosses_placed_code_and_the_engine_stack() {
    fn trace() -> Vec<usize> {
        let mut frames = [ptr::null_mut(); 200];
        let depth = unsafe { libc::backtrace(frames.as_mut_ptr(), 200) };
        frames[..depth as usize].iter().map(|frame| frame.addr()).collect()
    }
    let runtime = lazy_runtime(|runtime, _| {
        let frames = trace();
        let placed = frames.iter().position(|&pc| runtime.locate(pc).is_some()).unwrap();
        Resume::Jump(arch::constant((frames.len() - placed) as u32).place(runtime).address())
    });
    let stub = runtime.new_stub(0).unwrap().address();
    assert!(call_with(caller(0).place(&runtime).address(), [stub, 0, 0]) > trace().len() - 1);
    // With no table, the trace ends there.
    assert!(call_with(arch::call_argument().place(&runtime).address(), [stub, 0, 0]) <= 2);
}

#[test]
fn pthread_exit_passes_through_placed_code() {
    let runtime = runtime();
    let inner = caller(0).place(&runtime).address();
    // The thread's function calls its argument, which leaves the thread.
    extern "C-unwind" fn leave() {
        unsafe extern "C-unwind" {
            fn pthread_exit(value: *mut c_void) -> !;
        }
        unsafe { pthread_exit(ptr::without_provenance_mut(42)) }
    }
    let (mut thread, mut result) = (0, ptr::null_mut());
    unsafe {
        let start = std::mem::transmute::<usize, extern "C" fn(*mut c_void) -> *mut c_void>(inner);
        assert_eq!(libc::pthread_create(&mut thread, ptr::null(), start, leave as *mut c_void), 0);
        libc::pthread_join(thread, &mut result);
    }
    assert_eq!((result.addr(), FORCED.load(Relaxed)), (42, true));
}

#[test]
fn freeing_and_dropping_remove_unwind_entries() {
    let is_known = |pc| unsafe { _Unwind_Find_FDE(pc, &mut [0; 3]) } != 0;
    passes_in_own_process(|| {
        let runtime = runtime();
        let [freed, kept] = [0, 1].map(|lsda| caller(lsda).place(&runtime));
        unsafe { runtime.free_code(freed) };
        assert!(!is_known(freed.address()) && is_known(kept.address()));
        drop(runtime);
        assert!(!is_known(kept.address()));
    });
}

#[test]
fn a_damaged_table_is_an_error_and_never_a_panic() {
    let (runtime, whole) = (runtime(), caller(0));
    for len in 0..whole.bytes.len() {
        let cut = Blob { bytes: whole.bytes[..len].to_vec(), relocations: Vec::new(), ..whole.clone() };
        assert_eq!(runtime.place(&cut.function(0)), Err(Error::UnwindTable));
        for byte in [0, 0x7f, 0xff] {
            let mut damaged = whole.clone();
            damaged.bytes[len] = byte;
            assert!(matches!(runtime.place(&damaged.function(0)), Ok(_) | Err(Error::UnwindTable)));
        }
    }
}
