//! What the tests share.

use std::mem;
use std::sync::{Arc, Weak};

use hotlink_runtime::{Backing, Code, FirstCall, Function, Options, Relocation, Resume, Runtime, Target};

use crate::arch;
pub(crate) use crate::process::{fork, in_own_process, mapped_bytes, mappings, passes_in_own_process};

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

pub(crate) fn bytes_at(address: usize, len: usize) -> Vec<u8> {
    unsafe { std::slice::from_raw_parts(address as *const u8, len) }.to_vec()
}
