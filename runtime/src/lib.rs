//! The part of Hotlink that lives in the running process: code and data memory, relocation, first-call stubs,
//! thread-locals, unwinding, exit handlers, `fork`, and the hooks of debuggers and profilers.
//!
//! It knows nothing of symbols, IR or Cranelift. The linker hands a [`Runtime`] finished bytes and ELF relocations,
//! and is called back with a token of its own when a function is called for the first time. Addresses are plain
//! `usize`s and handles are `Copy`, so whatever changes or frees what a handle names is `unsafe`.
//! `docs/runtime.md` explains the mechanisms.

#[cfg(not(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!("Hotlink runs on x86-64 and aarch64 Linux with glibc");

#[cfg_attr(target_arch = "x86_64", path = "x86_64/mod.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
mod arch;
mod calls;
mod data;
mod debugger;
mod error;
mod exit;
mod fork;
mod functions;
mod host;
mod memory;
mod native;
mod profiler;
mod relocate;
mod runtime;
mod thread_state;
mod tls;
mod unwind;

pub use calls::{FirstCall, Resume, Shortcut, Stub, checked_call};
pub use data::{Access, Data};
pub use debugger::{DebugObject, is_debugger_listening, is_traced_by_lldb};
pub use error::{Error, RelocationFault, Result};
pub use exit::ExitHandlers;
pub use fork::{ForkGuard, defer_fork, is_vfork_child, process_id};
pub use functions::{CallCounter, Code, Function};
pub use host::{SharedLibrary, call_ifunc_resolver, host_symbol, is_host_thread_local};
pub use memory::{Backing, Usage};
pub use native::{NativeCode, Part, Purpose};
pub use profiler::Profiled;
pub use relocate::{Relocation, Target};
pub use runtime::{Options, Runtime};
pub use thread_state::is_fault;
pub use tls::{ThreadLocal, ThreadLocalRoute, tls_get_addr};
pub use unwind::Located;
