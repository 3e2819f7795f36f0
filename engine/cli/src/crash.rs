//! Prints a backtrace when the program crashes, and then lets it die of the same signal.
//!
//! The handler stands in for the default action, and is [disguised](dispositions) as that. Finding names and lines is
//! not async-signal-safe, and the process is damaged. So a second fault or a timer cuts the report short, and the
//! process dies of the first signal all the same.

#[cfg_attr(target_arch = "x86_64", path = "crash/x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "crash/aarch64.rs")]
mod arch;
mod backtrace;
mod dispositions;

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32};

use hotlink::Engine;

use crate::report;

const SIGNALS: [(c_int, &str); 6] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGTRAP, "SIGTRAP"),
    (libc::SIGABRT, "SIGABRT"),
];
/// The engine holds back `SIGALRM` while it works, but no signal that could be a fault.
const TIMER_SIGNAL: c_int = libc::SIGSYS;
const PATIENCE: libc::timespec = libc::timespec { tv_sec: 10, tv_nsec: 0 };
const SIGNAL_STACK_SIZE: usize = 256 << 10;
const REPORT_STACK_SIZE: usize = 16 << 20;

static ENGINE: OnceLock<&Engine> = OnceLock::new();
/// The thread that crashed first, and its signal.
static THREAD: AtomicI32 = AtomicI32::new(0);
static SIGNAL: AtomicI32 = AtomicI32::new(0);
static HAS_BEGUN_TO_PRINT: AtomicBool = AtomicBool::new(false);

/// Reports crashes from now on, and also an overflow of this thread's stack. Under a debugger it leaves them to that.
pub(crate) fn watch(engine: &'static Engine) {
    static mut SIGNAL_STACK: [u8; SIGNAL_STACK_SIZE] = [0; SIGNAL_STACK_SIZE];
    if hotlink::is_debugger_listening() {
        return;
    }
    ENGINE.get_or_init(|| engine);
    let stack = libc::stack_t { ss_sp: (&raw mut SIGNAL_STACK).cast(), ss_flags: 0, ss_size: SIGNAL_STACK_SIZE };
    // SAFETY: nothing else uses that memory.
    unsafe { libc::sigaltstack(&stack, null_mut()) };
    SIGNALS.iter().for_each(|&(signal, _)| dispositions::replace_default(signal));
}

fn is_watched(signal: c_int) -> bool {
    ENGINE.get().is_some() && SIGNALS.iter().any(|&(watched, _)| watched == signal)
}

/// # Safety
///
/// Only the kernel calls this.
unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel's pointers are valid, and the rest are plain system calls.
    unsafe {
        let thread = libc::gettid();
        match THREAD.compare_exchange(0, thread, SeqCst, SeqCst) {
            Ok(_) => SIGNAL.store(signal, SeqCst),
            Err(first) if first == thread => {
                print_once();
                give_up(signal);
            }
            Err(_) => loop {
                libc::pause();
            },
        }
        start_timer();
        let registers = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext;
        backtrace::capture(registers, matches!(signal, libc::SIGSEGV | libc::SIGBUS).then(|| (*info).si_addr().addr()));
        print_once();
        // The signal arrives when the handler has returned, so a core file shows the crash itself.
        raise_fatally(libc::SIG_BLOCK);
    }
}

fn start_timer() {
    dispositions::set(TIMER_SIGNAL, give_up as *const () as usize);
    // SAFETY: zeroes are a valid event, and the pointers are to locals.
    unsafe {
        let (mut event, mut timer) = (std::mem::zeroed::<libc::sigevent>(), null_mut());
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, TIMER_SIGNAL);
        if libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut timer) == 0 {
            libc::timer_settime(timer, 0, &libc::itimerspec { it_interval: PATIENCE, it_value: PATIENCE }, null_mut());
        }
    }
}

extern "C" fn give_up(_: c_int) {
    raise_fatally(libc::SIG_UNBLOCK);
}

fn raise_fatally(masking: c_int) {
    let (signal, mut set) = (SIGNAL.load(SeqCst), MaybeUninit::uninit());
    dispositions::set(signal, libc::SIG_DFL);
    // SAFETY: `sigemptyset` initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), signal);
        libc::pthread_sigmask(masking, set.as_ptr(), null_mut());
        libc::raise(signal);
    }
}

/// Prints on a new stack: this one may be a small one of the program's.
fn print_once() {
    static mut CONTEXTS: MaybeUninit<[libc::ucontext_t; 2]> = MaybeUninit::uninit();
    if HAS_BEGUN_TO_PRINT.swap(true, SeqCst) {
        return;
    }
    let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: this runs once, so the contexts are its own. `getcontext` initialises one, and `swapcontext` the other.
    unsafe {
        let here = (&raw mut CONTEXTS).cast::<libc::ucontext_t>();
        let (there, stack) = (here.add(1), libc::mmap(null_mut(), REPORT_STACK_SIZE, protection, flags, -1, 0));
        if stack != libc::MAP_FAILED && libc::getcontext(there) == 0 {
            (*there).uc_stack = libc::stack_t { ss_sp: stack, ss_flags: 0, ss_size: REPORT_STACK_SIZE };
            (*there).uc_link = here;
            libc::makecontext(there, print, 0);
            libc::swapcontext(here, there);
        }
    }
}

extern "C" fn print() {
    let name = SIGNALS.iter().find(|(signal, _)| *signal == SIGNAL.load(SeqCst)).map_or("a signal", |(_, name)| name);
    report::error(&format_args!("the program died of {name}"));
    ENGINE.get().into_iter().for_each(|engine| backtrace::print(engine));
}
