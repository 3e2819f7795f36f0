//! Variables of JIT code and of the host, reached as Cranelift's code reaches them.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use hotlink_runtime::{Error, Target, host_symbol};

use crate::arch;
use crate::harness::*;

#[test]
fn each_thread_starts_from_the_image() {
    let runtime = runtime();
    let image = Blob::new(vec![7; 9]).refer(0, arch::ABSOLUTE_64, Target::Address(0x100), 2);
    let layouts = [(9, 1), (24, 8), (100, 64), (2048, 2048), (5000, 16), (9, 1 << 17)];
    let variables: Vec<_> = (layouts.into_iter().cycle().take(300))
        .map(|(size, align)| {
            let variable = runtime.new_thread_local(size, align).unwrap();
            unsafe { runtime.set_thread_local_image(variable, &image.bytes, &image.relocations) }.unwrap();
            (variable, arch::thread_local_address(variable).place(&runtime).address(), size, align)
        })
        .collect();
    let use_all = || {
        let addresses: Vec<_> = variables.iter().map(|&(_, function, ..)| call(function)).collect();
        for (&(variable, function, size, align), address) in variables.iter().zip(addresses) {
            assert_eq!((call(function), unsafe { runtime.thread_local_address(variable) }), (address, Ok(address)));
            assert!(address.is_multiple_of(align));
            assert_eq!(bytes_at(address, size), Blob::new(vec![2, 1, 0, 0, 0, 0, 0, 0, 7]).padded(size).bytes);
            unsafe { (address as *mut u8).write_bytes(0xff, size) };
        }
    };
    use_all();
    for _ in 0..3 {
        thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(use_all))));
    }
}

#[test]
fn a_new_variable_never_sees_a_freed_one() {
    let runtime = runtime();
    for _ in 0..10 {
        let variable = runtime.new_thread_local(8, 8).unwrap();
        let address = arch::thread_local_address(variable).run(&runtime);
        assert_eq!(unsafe { (address as *mut u64).replace(5) }, 0);
        assert_eq!(
            unsafe { runtime.set_thread_local_image(variable, &[0; 9], &[]) },
            Err(Error::OutOfBounds { size: 8 })
        );
        unsafe { runtime.free_thread_local(variable) };
    }
}

#[test]
fn the_hosts_variables_are_shared() {
    thread_local!(static OURS: Cell<[u8; 3]> = const { Cell::new([0; 3]) });
    let runtime = runtime();
    let ours = || OURS.with(Cell::as_ptr).addr() + 1;
    let errno = || unsafe { libc::__errno_location() }.addr();
    let [ours_in_code, errno_in_code] = [ours(), host_symbol(b"errno").unwrap()].map(|address| {
        arch::thread_local_address(runtime.host_thread_local(address).unwrap()).place(&runtime).address()
    });
    let check = move || assert_eq!((call(ours_in_code), call(errno_in_code)), (ours(), errno()));
    check();
    thread::spawn(check).join().unwrap();
    assert_eq!(runtime.host_thread_local(host_symbol(b"environ").unwrap()), Err(Error::NotThreadLocal));
}

#[test]
fn a_variable_outlives_the_last_key_destructor() {
    static FUNCTION: AtomicUsize = AtomicUsize::new(0);
    static KEY: AtomicUsize = AtomicUsize::new(0);
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn count_and_ask_again(value: *mut c_void) {
        let counter = call(FUNCTION.load(SeqCst)) as *mut usize;
        unsafe {
            *counter += 1;
            COUNT.store(*counter, SeqCst);
            libc::pthread_setspecific(KEY.load(SeqCst) as _, value);
        }
        // Another thread comes and goes, and frees whatever it believes dead.
        let mut other = 0;
        unsafe {
            let start = std::mem::transmute::<usize, extern "C" fn(*mut c_void) -> *mut c_void>(FUNCTION.load(SeqCst));
            libc::pthread_create(&mut other, std::ptr::null(), start, value);
            libc::pthread_join(other, std::ptr::null_mut());
        }
    }
    let runtime = runtime();
    FUNCTION
        .store(arch::thread_local_address(runtime.new_thread_local(8, 8).unwrap()).place(&runtime).address(), SeqCst);
    let mut key = 0;
    unsafe { libc::pthread_key_create(&mut key, Some(count_and_ask_again)) };
    KEY.store(key as usize, SeqCst);
    thread::spawn(|| count_and_ask_again(std::ptr::dangling_mut())).join().unwrap();
    assert_eq!(COUNT.load(SeqCst), 5, "one call, and four rounds of destructors");
}

#[test]
fn ended_threads_give_their_variables_back() {
    passes_in_own_process(|| {
        const SIZE: usize = 256 << 20;
        let runtime = runtime();
        let function = arch::thread_local_address(runtime.new_thread_local(SIZE, 8).unwrap()).place(&runtime).address();
        let before = mapped_bytes();
        for _ in 0..100 {
            thread::spawn(move || call(function)).join().unwrap();
        }
        assert!(mapped_bytes() - before < 20 * SIZE);
    });
}

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

#[test]
fn what_a_signal_handler_may_do_does_not_allocate() {
    let runtime = runtime();
    let function = arch::thread_local_address(runtime.new_thread_local(8, 8).unwrap()).place(&runtime).address();
    let first_use = move || {
        let before = ALLOCATIONS.get();
        unsafe { *libc::__errno_location() = 1234 };
        assert!(call(function) != 0 && runtime.locate(function).is_some());
        assert_eq!((ALLOCATIONS.get(), unsafe { *libc::__errno_location() }), (before, 1234));
    };
    thread::spawn(first_use).join().unwrap();
}
