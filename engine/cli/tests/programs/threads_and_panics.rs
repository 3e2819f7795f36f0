//! Threads, thread-locals and collections, and panics that pass through native frames and end threads.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::ffi::{c_int, c_void};
use std::sync::{Arc, Mutex, mpsc};
use std::{panic, thread};

type Compare = extern "C-unwind" fn(*const c_void, *const c_void) -> c_int;

unsafe extern "C-unwind" {
    fn qsort(base: *mut c_void, count: usize, size: usize, compare: Compare);
}

struct Guard(&'static str);

impl Drop for Guard {
    fn drop(&mut self) {
        println!("drop {}, panicking: {}", self.0, thread::panicking());
    }
}

thread_local! {
    static LOCAL: RefCell<Guard> = RefCell::new(Guard("untouched"));
}

fn count_words() {
    let (sender, receiver) = mpsc::channel();
    for line in ["the quick brown fox", "jumps over the lazy dog", "the end"] {
        let sender = sender.clone();
        thread::spawn(move || line.split(' ').for_each(|word| sender.send(word.to_uppercase()).unwrap()));
    }
    drop(sender);
    let mut counts = HashMap::new();
    for word in receiver {
        *counts.entry(word).or_insert(0u128) += 1 << 70;
    }
    println!("{:?} {:.3}", BTreeMap::from_iter(counts), 2f64.sqrt());
}

fn panic_through_native_frames() {
    extern "C-unwind" fn refuse(_: *const c_void, _: *const c_void) -> c_int {
        let _guard = Guard("comparison");
        panic::panic_any(7)
    }
    let result = panic::catch_unwind(|| {
        let (_guard, mut bytes) = (Guard("sort"), [2u8, 1]);
        // SAFETY: the count and the size are those of the array.
        unsafe { qsort(bytes.as_mut_ptr().cast(), bytes.len(), 1, refuse) };
    });
    println!("{:?}", result.unwrap_err().downcast_ref::<i32>());
}

fn panic_in_a_thread() {
    let numbers = Arc::new(Mutex::new(vec![1, 2, 3]));
    let shared = numbers.clone();
    let result = thread::spawn(move || {
        LOCAL.with_borrow_mut(|local| local.0 = "thread-local");
        let numbers = shared.lock().unwrap();
        numbers[numbers.len()]
    });
    println!("{:?} {}", result.join().unwrap_err().downcast_ref::<String>(), numbers.is_poisoned());
}

fn main() {
    panic::set_hook(Box::new(|info| println!("panic at line {}", info.location().map_or(0, |at| at.line()))));
    count_words();
    panic_through_native_frames();
    panic_in_a_thread();
}
