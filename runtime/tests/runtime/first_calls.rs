//! Stubs, the trampoline, engine stacks and checked calls.

use std::ffi::c_int;
use std::hint::black_box;
use std::os::unix::process::ExitStatusExt;
use std::sync::Barrier;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::{mem, panic, thread};

use hotlink_runtime::{Resume, checked_call};

use crate::arch::{self, constant};
use crate::harness::*;

#[link(name = "m")]
unsafe extern "C" {
    safe fn fegetround() -> c_int;
    safe fn fesetround(mode: c_int) -> c_int;
    safe fn feclearexcept(flags: c_int) -> c_int;
    safe fn feraiseexcept(flags: c_int) -> c_int;
    safe fn fetestexcept(flags: c_int) -> c_int;
}
const FE_TOWARDZERO: c_int = if cfg!(target_arch = "x86_64") { 0xc00 } else { 0xc0_0000 };
const FE_INVALID: c_int = 1;

#[test]
fn a_stub_follows_its_slot() {
    let runtime = lazy_runtime(return_token);
    let stubs: Vec<_> = (0..200).map(|token| runtime.new_stub(token).unwrap()).collect();
    let compiled = constant(1000).place(&runtime).address();
    for (token, stub) in stubs.into_iter().enumerate() {
        assert_eq!(call(stub.address()), token);
        assert_eq!(call(unsafe { *(stub.slot() as *const usize) }), token);
        unsafe { runtime.set_slot(stub, compiled) };
        assert_eq!(call(stub.address()), 1000);
        unsafe { runtime.reset_slot(stub) };
        assert_eq!(call(stub.address()), token);
        unsafe { runtime.free_stub(stub) };
        assert_eq!(runtime.new_stub(77), Ok(stub));
        assert_eq!(call(stub.address()), 77);
    }
}

#[test]
fn arguments_errno_and_floating_point_state_survive() {
    let runtime = lazy_runtime(|runtime, _| {
        assert_eq!(fegetround(), 0);
        assert_eq!(black_box(1.0_f64) / black_box(10.0), 0.1);
        let code = arch::only_return().place(runtime);
        unsafe { *libc::__errno_location() = libc::EINVAL };
        feclearexcept(-1);
        feraiseexcept(!FE_INVALID);
        arch::overwrite_registers();
        Resume::Jump(code.address())
    });
    let stub = runtime.new_stub(0).unwrap();
    let before = std::array::from_fn(|index| (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let mut after = before;
    fesetround(FE_TOWARDZERO);
    feclearexcept(-1);
    feraiseexcept(FE_INVALID);
    unsafe { *libc::__errno_location() = 1234 };
    arch::call_with_registers(stub.address(), &mut after);
    let state = (unsafe { *libc::__errno_location() }, fegetround(), fetestexcept(-1));
    fesetround(0);
    assert_eq!(state, (1234, FE_TOWARDZERO, FE_INVALID));
    assert_eq!(before, after);
}

#[test]
fn stack_arguments_are_where_the_caller_put_them() {
    type Words = [usize; 12];
    extern "C" fn sum(a: u128, b: u128, c: u128, d: u128, e: u128, words: &Words) -> u128 {
        a + 2 * b + 3 * c + 4 * d + 5 * e + words[11] as u128
    }
    let runtime = lazy_runtime(|_, _| Resume::Jump(address!(sum)));
    let lazy: extern "C" fn(u128, u128, u128, u128, u128, &Words) -> u128 =
        unsafe { mem::transmute(runtime.new_stub(0).unwrap().address()) };
    assert_eq!(lazy(1, 10, 100, 1000, 10_000, &[100_000; 12]), 154_321);
}

#[test]
fn first_calls_nest_and_need_little_of_the_callers_stack() {
    const STACK: usize = 16 << 10;
    static STUB: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn coroutine() {
        STUB.store(call(STUB.load(SeqCst)), SeqCst);
    }
    let runtime = lazy_runtime(|runtime, first| {
        black_box(&mut [0_u8; 1 << 20]);
        let below = first.token.checked_sub(1).map_or(0, |token| call(runtime.new_stub(token).unwrap().address()));
        Resume::Jump(constant(below as u32 + 1).place(runtime).address())
    });
    STUB.store(runtime.new_stub(19).unwrap().address(), SeqCst);
    let mut stack = vec![0xaa_u8; STACK];
    unsafe {
        let [mut caller, mut context]: [libc::ucontext_t; 2] = mem::zeroed();
        libc::getcontext(&mut context);
        context.uc_stack = libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: STACK };
        context.uc_link = &mut caller;
        libc::makecontext(&mut context, coroutine, 0);
        libc::swapcontext(&mut caller, &context);
    }
    assert_eq!(STUB.load(SeqCst), 20);
    assert!(stack[..STACK / 2].iter().all(|&byte| byte == 0xaa));
}

#[test]
fn threads_race_to_the_same_stubs() {
    let runtime = lazy_runtime(return_token);
    let stubs: Vec<_> = (0..200).map(|token| runtime.new_stub(token).unwrap()).collect();
    let start = Barrier::new(8);
    let race = || {
        start.wait();
        for (token, &stub) in stubs.iter().enumerate() {
            assert_eq!(call(stub.address()), token);
            unsafe { runtime.set_slot(stub, constant(token as u32).place(&runtime).address()) };
        }
    };
    thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(race))));
}

#[test]
fn a_signal_waits_for_the_handler_and_can_make_a_first_call() {
    static STUB: AtomicUsize = AtomicUsize::new(0);
    static RESULT: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn on_signal(_: c_int) {
        RESULT.store(call(STUB.load(SeqCst)), SeqCst);
    }
    let runtime = lazy_runtime(|runtime, call| {
        if call.token == 1 {
            unsafe { libc::raise(libc::SIGUSR1) };
            assert_eq!(RESULT.load(SeqCst), 0);
        }
        return_token(runtime, call)
    });
    STUB.store(runtime.new_stub(2).unwrap().address(), SeqCst);
    unsafe { libc::signal(libc::SIGUSR1, address!(on_signal)) };
    assert_eq!(call(runtime.new_stub(1).unwrap().address()), 1);
    assert_eq!(RESULT.load(SeqCst), 2);
}

#[test]
fn a_failure_escapes_to_the_innermost_checked_call() {
    let runtime = lazy_runtime(|runtime, call| match call.checked {
        true => Resume::Escape(Box::new(call.token)),
        false => return_token(runtime, call),
    });
    let (stub, caller) = (runtime.new_stub(9).unwrap().address(), arch::call_argument().place(&runtime).address());
    let fail = || call_with(caller, [stub, 0, 0]);
    let outer = unsafe {
        checked_call(|| {
            let inner = checked_call(fail).unwrap_err().downcast::<u64>().unwrap();
            // The engine's frames lie between, so this one is not checked.
            let hidden = runtime.on_engine_stack(fail).unwrap();
            (*inner, hidden)
        })
    };
    assert_eq!(outer.unwrap(), (9, 9));
    assert!(panic::catch_unwind(|| unsafe { checked_call(|| panic::resume_unwind(Box::new(()))) }).is_err());
    assert_eq!(fail(), 9);
}

#[test]
fn an_escape_with_nowhere_to_go_aborts() {
    let (status, stderr) = in_own_process(|| {
        let runtime = lazy_runtime(|_, _| Resume::Escape(Box::new(())));
        call(runtime.new_stub(0).unwrap().address());
    });
    assert_eq!(status.signal(), Some(libc::SIGABRT));
    assert!(stderr.starts_with("hotlink: a first call failed"), "{stderr}");
}

#[test]
fn a_panic_leaves_an_engine_stack() {
    let runtime = runtime();
    let work = || runtime.on_engine_stack(|| panic::resume_unwind(Box::new(5)));
    assert_eq!(panic::catch_unwind(panic::AssertUnwindSafe(work)).unwrap_err().downcast_ref(), Some(&5));
    assert_eq!(runtime.on_engine_stack(|| 6), Ok(6));
}
