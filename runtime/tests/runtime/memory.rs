//! Placing, reusing and protecting code and data.

use std::collections::HashSet;
use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use hotlink_runtime::{Access, Error, Function, Located, Options, Usage};

use crate::arch::{self, constant};
use crate::harness::*;

#[test]
fn code_is_packed_and_never_writable() {
    for runtime in both_backings() {
        let functions: Vec<_> = (0..100).map(|value| constant(value).place(&runtime).address()).collect();
        assert_eq!(functions[99] - functions[0], 99 * 16);
        assert!(functions.iter().map(|&function| call(function)).eq(0..100));
        let (_, permissions) = mappings().into_iter().find(|(range, _)| range.contains(&functions[0])).unwrap();
        assert!(permissions.starts_with("r-x"), "{permissions}");
    }
}

#[test]
fn reused_memory_runs_the_new_code() {
    for runtime in both_backings() {
        let mut addresses = HashSet::new();
        for value in 0..200 {
            let code = constant(value).place(&runtime);
            assert_eq!(call(code.address()), value as usize);
            addresses.insert(code.address());
            unsafe { runtime.free_code(code) };
        }
        assert_eq!(addresses.len(), 1);
        assert_eq!(runtime.usage(), Usage::default());
    }
}

#[test]
fn code_keeps_running_while_its_page_is_written() {
    for runtime in both_backings() {
        let (running, done) = (constant(7).place(&runtime).address(), AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    assert_eq!(call(running), 7)
                }
            });
            (0..200).for_each(|value| assert_eq!(constant(value).run(&runtime), value as usize));
            done.store(true, Relaxed);
        });
    }
}

#[test]
fn random_data_is_zeroed_aligned_and_disjoint() {
    let mut random = fastrand::Rng::with_seed(1);
    for runtime in both_backings() {
        let mut live = Vec::new();
        for step in 0..1500 {
            let (size_bits, align) = (random.u32(..19), 1 << random.u32(..18).saturating_sub(random.u32(..12)));
            let (size, access) = (random.usize(..1 << size_bits), [Access::Writable, Access::ReadOnly][step % 2]);
            let data = runtime.new_data(size, align, access).unwrap();
            assert!(data.address().is_multiple_of(align) && runtime.is_near(data.address()));
            assert!(bytes_at(data.address(), size) == vec![0; size]);
            let contents = vec![random.u8(1..); size];
            unsafe { runtime.write_data(data, 0, &contents, &[]) }.unwrap();
            live.push((data, contents));
            while !live.is_empty() && (random.u8(..100) < 48 || step % 500 == 499) {
                let (data, contents) = live.swap_remove(random.usize(..live.len()));
                assert!(bytes_at(data.address(), data.size()) == contents);
                unsafe { runtime.free_data(data) };
            }
        }
        assert_eq!(runtime.usage(), Usage::default());
    }
}

#[test]
fn random_functions_run_and_are_located() {
    let (runtime, mut random, mut live) = (runtime(), fastrand::Rng::with_seed(2), Vec::new());
    for token in 0..6000 {
        let size_bits = if token % 1000 == 0 { 21 } else { random.u32(..14) };
        let blob = constant(token).padded(random.usize(..1 << size_bits));
        let align = if token % 50 == 0 { 1 << random.u32(..17) } else { 1 };
        let code = runtime.place(&Function { align, ..blob.function(token.into()) }).unwrap();
        assert!(code.address().is_multiple_of(align.max(16)));
        live.push((code, Located { start: code.address(), len: blob.bytes.len(), token: token.into() }));
        while !live.is_empty() && (random.u8(..100) < 30 || token % 2000 == 1999) {
            let (code, located) = live.swap_remove(random.usize(..live.len()));
            assert_eq!(call(code.address()) as u64, located.token);
            assert_eq!(runtime.locate(located.start), Some(located));
            assert_eq!(runtime.locate(located.start + located.len - 1), Some(located));
            assert_ne!(runtime.locate(located.start + located.len), Some(located));
            unsafe { runtime.free_code(code) };
            assert_eq!(runtime.locate(located.start), None);
        }
    }
    assert_eq!(runtime.locate(runtime.new_stub(0).unwrap().address()), None);
    assert_eq!(runtime.locate(address!(call)), None);
}

#[test]
fn a_write_to_a_constant_faults() {
    passes_in_own_process(|| {
        for runtime in both_backings() {
            let data = runtime.new_data(1, 1, Access::ReadOnly).unwrap();
            unsafe { runtime.write_data(data, 0, &[1], &[]) }.unwrap();
            let wait = fork(|| unsafe { (data.address() as *mut u8).write_volatile(2) });
            assert_eq!(wait().signal(), Some(libc::SIGSEGV));
        }
    });
}

#[test]
fn huge_data_leaves_room_for_code() {
    let runtime = runtime();
    for access in [Access::Writable, Access::ReadOnly, Access::Writable] {
        let data = runtime.new_data(1 << 30, 1 << 21, access).unwrap();
        assert!(!runtime.is_near(data.address()) && data.address().is_multiple_of(1 << 21));
        unsafe { runtime.write_data(data, data.size() - 1, &[9], &[]) }.unwrap();
        assert_eq!(bytes_at(data.address() + data.size() - 2, 2), [0, 9]);
    }
    assert_eq!(constant(1).run(&runtime), 1);
}

#[test]
fn impossible_requests_are_errors() {
    let runtime = runtime();
    for (size, align) in [(1, 0), (1, 3), (usize::MAX, 1), (1, 1 << 63), (1 << 62, 8)] {
        assert_eq!(runtime.new_data(size, align, Access::Writable), Err(Error::Layout { size, align }));
        assert_eq!(runtime.new_thread_local(size, align), Err(Error::Layout { size, align }));
    }
    assert!(matches!(runtime.new_data(1 << 56, 8, Access::ReadOnly), Err(Error::System { .. })));
    let data = runtime.new_data(4, 4, Access::Writable).unwrap();
    for offset in [3, 5, usize::MAX] {
        assert_eq!(unsafe { runtime.write_data(data, offset, &[0; 2], &[]) }, Err(Error::OutOfBounds { size: 4 }));
    }
}

#[test]
fn a_full_address_range_is_an_error_until_something_is_freed() {
    let runtime = runtime_with(Options { address_space: 4 << 20, ..Options::default() });
    let blob = constant(3).padded(4096);
    let placed: Vec<_> = std::iter::from_fn(|| runtime.place(&blob.function(0)).ok()).collect();
    assert!(placed.len() > 700, "{}", placed.len());
    assert!(matches!(runtime.place(&blob.function(0)), Err(Error::AddressSpaceFull { .. })));
    placed.into_iter().for_each(|code| unsafe { runtime.free_code(code) });
    assert_eq!(constant(4).padded(100_000).run(&runtime), 4);
}

#[test]
fn cycles_and_dropped_runtimes_leave_nothing_mapped() {
    let cycle = |runtime: &hotlink_runtime::Runtime| unsafe {
        let (stub, variable) = (runtime.new_stub(0).unwrap(), runtime.new_thread_local(10_000, 8).unwrap());
        let (code, data) =
            (arch::thread_local_address(variable).place(runtime), runtime.new_data(99, 8, Access::ReadOnly));
        runtime.set_slot(stub, code.address());
        runtime.on_engine_stack(|| call(stub.address())).unwrap();
        drop(runtime.new_exit_handlers());
        (stub, variable, code, data.unwrap())
    };
    passes_in_own_process(|| {
        let kept = runtime();
        let round = || {
            for _ in 0..20 {
                cycle(&runtime());
            }
            for (stub, variable, code, data) in (0..2000).map(|_| cycle(&kept)) {
                unsafe {
                    kept.free_stub(stub);
                    kept.free_code(code);
                    kept.free_data(data);
                    kept.free_thread_local(variable);
                }
            }
            (mapped_bytes(), kept.usage())
        };
        assert_eq!(round(), round());
    });
}

/// QEMU applies neither policy to its guest.
#[cfg(target_arch = "x86_64")]
#[test]
fn code_runs_with_little_address_space_and_with_write_execute_denied() {
    passes_in_own_process(|| {
        let limit = (mapped_bytes() + (300 << 20)) as u64;
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: limit, rlim_max: limit }) }, 0);
        // Kernels before 6.3 do not have the policy.
        unsafe { libc::prctl(libc::PR_SET_MDWE, libc::PR_MDWE_REFUSE_EXEC_GAIN as usize, 0usize, 0usize, 0usize) };
        let runtime = lazy_runtime(return_token);
        assert_eq!(call(runtime.new_stub(5).unwrap().address()), 5);
    });
}

#[cfg(target_arch = "x86_64")]
#[test]
fn private_pages_stand_in_when_a_second_view_is_denied() {
    passes_in_own_process(|| {
        // Refuses `mremap` with an old size of zero, as Valgrind does.
        crate::process::install_filter(&[crate::process::Denial {
            call: libc::SYS_mremap,
            argument: 1,
            mask: -1,
            value: 0,
        }]);
        let runtime = runtime();
        let function = constant(5).place(&runtime).address();
        assert_eq!(call(function), 5);
        assert!(mappings().iter().any(|(range, permissions)| range.contains(&function) && permissions == "r-xp"));
    });
}
