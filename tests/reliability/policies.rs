//! Systems that never let memory be writable and executable, or become executable later.

use hotlink::{Backing, Engine, ErrorKind, Options, Thresholds, Tier};
use libc::{PROT_EXEC, PROT_WRITE};

use crate::harness::{engine, refusal, returning, run, try_run};
use crate::plugin::{plugin, reload};
use crate::process::{fork, passes_in_own_process};
use crate::system::{Answer, Request, intercept};

/// Compiles in both tiers, reloads, and goes on in a child.
fn works_as_usual() {
    let thresholds = Thresholds { calls: 4, ..Thresholds::default() };
    let engine = Engine::with_options(Options::new().reloadable(true).worker_threads(0).thresholds(thresholds));
    let module = engine.add_text("plugin.ll", &plugin(1)).unwrap();
    assert_eq!([(); 8].map(|()| run(&engine, "run")), [1; 8]);
    assert_eq!(unsafe { engine.lookup("run") }.unwrap().explain().unwrap().tier, Tier::Optimised);
    let child = fork(|| {
        reload(&engine, &module, 2).unwrap();
        assert_eq!(run(&engine, "run"), 2);
    });
    assert!(child().success());
    assert_eq!([run(&engine, "register"), run(&engine, "run")], [0, 1]);
}

/// The policy is applied on the way to the kernel, so this needs no kernel that has one.
#[test]
fn no_mapping_is_writable_and_executable_or_becomes_executable() {
    passes_in_own_process(|| {
        intercept(|request| match request {
            Request::Map(wanted) if wanted & (PROT_WRITE | PROT_EXEC) == PROT_WRITE | PROT_EXEC => {
                std::process::abort()
            }
            Request::Protect(wanted) if wanted & PROT_EXEC != 0 => Answer::Refuse(libc::EACCES),
            _ => Answer::Grant,
        });
        works_as_usual();
        let private = Engine::with_options(Options::new().backing(Backing::Private));
        private.add_text("f.ll", &returning("f", 1)).unwrap();
        assert!(refusal(try_run(&private, "f"), ErrorKind::System).contains("cannot protect memory"));
    });
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_kernel_may_refuse_to_let_memory_become_executable() {
    passes_in_own_process(|| {
        let refuse = libc::PR_MDWE_REFUSE_EXEC_GAIN as usize;
        // Kernels before 6.3 do not have the policy.
        if unsafe { libc::prctl(libc::PR_SET_MDWE, refuse, 0usize, 0usize, 0usize) } == 0 {
            assert!(!can_map_writable_code());
            works_as_usual();
        }
    });
}

/// What systemd's `MemoryDenyWriteExecute` does where it has only seccomp.
#[cfg(target_arch = "x86_64")]
#[test]
fn a_seccomp_filter_may_do_the_same() {
    use crate::process::{Denial, install_filter};
    let rules =
        [(libc::SYS_mmap, PROT_WRITE | PROT_EXEC), (libc::SYS_mprotect, PROT_EXEC), (libc::SYS_memfd_create, 0)];
    passes_in_own_process(|| {
        install_filter(&rules.map(|(call, bits)| Denial { call, argument: 2, mask: bits, value: bits }));
        assert!(!can_map_writable_code());
        works_as_usual();
    });
}

#[cfg(target_arch = "x86_64")]
fn can_map_writable_code() -> bool {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    unsafe { libc::mmap(std::ptr::null_mut(), 4096, PROT_WRITE | PROT_EXEC, flags, -1, 0) != libc::MAP_FAILED }
}

/// No emulator shows the lack of this. But the kernel refuses the barrier until the process has registered for it.
#[test]
fn other_cores_are_told_of_new_code_where_they_must_be() {
    passes_in_own_process(|| {
        let barrier = libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE;
        let is_registered = || unsafe { libc::syscall(libc::SYS_membarrier, barrier, 0, 0) } == 0;
        assert!(!is_registered());
        std::thread::spawn(|| run(&engine(&[&returning("f", 1)]), "f")).join().unwrap();
        assert_eq!(is_registered(), cfg!(target_arch = "aarch64"));
    });
}
