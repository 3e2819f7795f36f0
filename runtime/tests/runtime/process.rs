//! Tests that need a process to themselves. The engine's reliability tests use this file too.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::{env, fs, thread};

/// Runs the calling test in a process of its own, for tests that fork, exit, or look at the whole process.
/// Returns how that process ended and what it wrote to stderr.
pub(crate) fn in_own_process(test: impl FnOnce()) -> (ExitStatus, String) {
    const MARK: &str = "HOTLINK_TEST_ALONE";
    if env::var_os(MARK).is_some() {
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
        test();
        std::process::exit(0);
    }
    let runner =
        env::var("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER").ok().filter(|_| cfg!(target_arch = "aarch64"));
    let mut words: Vec<_> = runner.iter().flat_map(|runner| runner.split_whitespace()).map(Into::into).collect();
    words.push(env::current_exe().unwrap());
    let arguments =
        [thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"].map(String::from);
    let output = Command::new(&words[0]).args(&words[1..]).args(arguments).env(MARK, "1").output().unwrap();
    (output.status, String::from_utf8_lossy(&output.stderr).into_owned())
}

pub(crate) fn passes_in_own_process(test: impl FnOnce()) {
    let (status, stderr) = in_own_process(test);
    assert!(status.success(), "{status}: {stderr}");
}

/// Forks, and returns a way to wait for the child, which runs `work`.
pub(crate) fn fork(work: impl FnOnce()) -> impl FnOnce() -> ExitStatus {
    let child = unsafe { libc::fork() };
    if child == 0 {
        let failed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).is_err();
        unsafe { libc::_exit(failed.into()) };
    }
    move || {
        let mut status = 0;
        assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
        ExitStatus::from_raw(status)
    }
}

/// The range and the permissions of each mapping of the process.
pub(crate) fn mappings() -> Vec<(std::ops::Range<usize>, String)> {
    let parse = |line: &str| {
        let fields: Vec<_> =
            line.split(['-', ' ']).take(2).map(|hex| usize::from_str_radix(hex, 16).unwrap()).collect();
        (fields[0]..fields[1], line.split(' ').nth(1).unwrap().to_owned())
    };
    fs::read_to_string("/proc/self/maps").unwrap().lines().map(parse).collect()
}

pub(crate) fn mapped_bytes() -> usize {
    mappings().iter().map(|(range, _)| range.len()).sum()
}

/// A system call that a seccomp filter refuses if the low half of an argument, masked, has a value.
#[cfg(target_arch = "x86_64")]
pub(crate) struct Denial {
    pub(crate) call: i64,
    pub(crate) argument: u32,
    pub(crate) mask: i32,
    pub(crate) value: i32,
}

/// Puts this thread, and those that it starts, under a seccomp filter. QEMU has none for its guest.
#[cfg(target_arch = "x86_64")]
pub(crate) fn install_filter(denials: &[Denial]) {
    use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let deny = |&Denial { call, argument, mask, value }: &Denial| {
        [
            step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
            step(BPF_JMP | BPF_JEQ, call as u32, 4),
            step(BPF_LD | BPF_W | BPF_ABS, 16 + 8 * argument, 0),
            step(BPF_ALU | BPF_AND, mask as u32, 0),
            step(BPF_JMP | BPF_JEQ, value as u32, 1),
            step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0),
        ]
    };
    let mut filter: Vec<_> = denials.iter().flat_map(deny).chain([step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0)]).collect();
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize) }, 0);
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as usize, &program) }, 0);
}
