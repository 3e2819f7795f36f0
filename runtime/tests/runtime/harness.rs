//! What the tests share.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::sync::{Arc, Weak};
use std::{env, fs, mem, thread};

use hotlink_runtime::{Backing, Code, FirstCall, Function, Options, Relocation, Resume, Runtime, Target};

use crate::arch;

/// A function's bytes and relocations.
#[derive(Clone, Default)]
pub(crate) struct Blob {
    pub(crate) bytes: Vec<u8>,
    pub(crate) relocations: Vec<Relocation>,
    pub(crate) eh_frame: Option<usize>,
}

impl Blob {
    pub(crate) fn new(bytes: Vec<u8>) -> Blob {
        Blob { bytes, ..Blob::default() }
    }

    pub(crate) fn refer(mut self, offset: usize, kind: u32, target: Target, addend: i64) -> Blob {
        self.relocations.push(Relocation { offset: offset as u32, kind, target, addend });
        self
    }

    pub(crate) fn padded(mut self, len: usize) -> Blob {
        self.bytes.resize(len.max(self.bytes.len()), 0);
        self
    }

    pub(crate) fn function(&self, token: u64) -> Function<'_> {
        Function { bytes: &self.bytes, align: 16, relocations: &self.relocations, eh_frame: self.eh_frame, token }
    }

    pub(crate) fn place(&self, runtime: &Runtime) -> Code {
        runtime.place(&self.function(0)).unwrap()
    }

    pub(crate) fn run(&self, runtime: &Runtime) -> usize {
        call(self.place(runtime).address())
    }
}

pub(crate) fn call(address: usize) -> usize {
    call_with(address, [0; 3])
}

pub(crate) fn call_with(address: usize, [a, b, c]: [usize; 3]) -> usize {
    unsafe { mem::transmute::<usize, extern "C-unwind" fn(usize, usize, usize) -> usize>(address)(a, b, c) }
}

/// The address of a function.
macro_rules! address {
    ($function:expr) => {
        $function as *const () as usize
    };
}
pub(crate) use address;

/// A runtime that expects no first call.
pub(crate) fn runtime_with(options: Options) -> Runtime {
    Runtime::new(options, |call| panic!("unexpected {call:?}"))
}

pub(crate) fn runtime() -> Runtime {
    runtime_with(Options::default())
}

pub(crate) fn both_backings() -> [Runtime; 2] {
    [Backing::Shared, Backing::Private].map(|backing| runtime_with(Options { backing, ..Options::default() }))
}

/// A runtime whose handler can use it.
pub(crate) fn lazy_runtime(handler: impl Fn(&Runtime, FirstCall) -> Resume + Send + Sync + 'static) -> Arc<Runtime> {
    Arc::new_cyclic(|weak: &Weak<Runtime>| {
        let weak = weak.clone();
        Runtime::new(Options::default(), move |call| handler(&weak.upgrade().unwrap(), call))
    })
}

/// Compiles a function that returns its token.
pub(crate) fn return_token(runtime: &Runtime, call: FirstCall) -> Resume {
    Resume::Jump(arch::constant(call.token as u32).place(runtime).address())
}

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
    let arguments = [thread::current().name().unwrap(), "--exact", "--nocapture"].map(String::from);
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

pub(crate) fn bytes_at(address: usize, len: usize) -> Vec<u8> {
    unsafe { std::slice::from_raw_parts(address as *const u8, len) }.to_vec()
}
