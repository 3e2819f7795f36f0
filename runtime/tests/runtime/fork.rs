//! Both sides of a fork going on.

use std::io::{Read, Write};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use hotlink_runtime::{Access, defer_fork};

use crate::arch::constant;
use crate::harness::*;

#[test]
fn neither_side_sees_what_the_other_writes() {
    passes_in_own_process(|| {
        for (runtime, child_writes) in
            [true, false].into_iter().flat_map(|side| both_backings().map(|runtime| (runtime, side)))
        {
            let (old, data) = (constant(1).place(&runtime), runtime.new_data(1, 1, Access::ReadOnly).unwrap());
            let kept = constant(9).place(&runtime);
            let (reader, writer) = std::io::pipe().unwrap();
            let side = |writes: bool| {
                if writes {
                    unsafe { runtime.free_code(old) };
                    assert_eq!(constant(2).place(&runtime), old);
                    unsafe { runtime.write_data(data, 0, &[1], &[]) }.unwrap();
                    (&writer).write_all(b"!").unwrap();
                } else {
                    (&reader).read_exact(&mut [0]).unwrap();
                }
                assert_eq!(
                    (call(old.address()), bytes_at(data.address(), 1)[0]),
                    (1 + usize::from(writes), writes.into())
                );
                assert_eq!((constant(3).run(&runtime), call(kept.address())), (3, 9));
            };
            let wait = fork(|| side(child_writes));
            side(!child_writes);
            assert!(wait().success());
        }
    });
}

#[test]
fn the_child_inherits_no_held_lock() {
    passes_in_own_process(|| {
        let (runtime, linker_lock, done) = (lazy_runtime(return_token), Mutex::new(()), AtomicBool::new(false));
        let compile = |token| {
            let _fork = defer_fork();
            let _held = linker_lock.lock().unwrap();
            assert_eq!(call(runtime.new_stub(token).unwrap().address()), token as usize);
        };
        thread::scope(|scope| {
            for token in 0..3 {
                let (compile, done) = (&compile, &done);
                scope.spawn(move || {
                    while !done.load(Relaxed) {
                        compile(token)
                    }
                });
            }
            let survived = (0..20).all(|round| {
                let _own_guard = (round % 2 == 0).then(defer_fork);
                fork(|| compile(round))().success()
            });
            done.store(true, Relaxed);
            assert!(survived);
        });
    });
}
