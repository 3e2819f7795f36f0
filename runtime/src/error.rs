//! What can go wrong in the runtime. The linker adds the file and the symbol.

use std::io;

/// The result of a runtime operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a runtime operation failed. A failed operation keeps nothing that it allocated for the caller.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused a request.
    #[error("cannot {action}: {}", io::Error::from_raw_os_error(*errno))]
    System {
        /// What was being done.
        action: &'static str,
        /// The system's error number.
        errno: i32,
    },
    /// The reserved address range has no room left.
    #[error("the engine's address range has no room for {size} more bytes")]
    AddressSpaceFull {
        /// The size asked for.
        size: usize,
    },
    /// A size is too large for any process, or an alignment is not a power of two.
    #[error("cannot allocate {size} bytes aligned to {align}")]
    Layout {
        /// The size asked for.
        size: usize,
        /// The alignment asked for.
        align: usize,
    },
    /// An initial value does not lie within its variable.
    #[error("an initial value ends outside its variable of {size} bytes")]
    OutOfBounds {
        /// The variable's size.
        size: usize,
    },
    /// A relocation cannot be applied.
    #[error("the relocation of type {kind} at offset {offset} {fault}")]
    Relocation {
        /// Its ELF `r_type`.
        kind: u32,
        /// Where it applies.
        offset: u32,
        /// What is wrong with it.
        fault: RelocationFault,
    },
    /// A function's `.eh_frame` fragment is not of the form that [`Function`](crate::Function) describes.
    #[error("the unwind table is not one CIE and one FDE with 32-bit relative pointers")]
    UnwindTable,
    /// An address is not that of a thread-local variable of the host.
    #[error("the host's variable is not thread-local")]
    NotThreadLocal,
    /// The dynamic loader could not open a library. Holds its message.
    #[error("{0}")]
    Library(String),
}

/// What is wrong with a relocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RelocationFault {
    /// The type is unknown, or does not go with this target.
    #[error("is not supported for its target")]
    Unsupported,
    /// The field does not lie within the bytes.
    #[error("lies outside its section")]
    OutOfBounds,
    /// The value does not fit the field.
    #[error("cannot reach its target")]
    OutOfRange,
    /// The instruction would need a detour, and is of a form that has none.
    #[error("is in an instruction that cannot be redirected")]
    Instruction,
}

impl Error {
    /// The failure that `errno` describes.
    pub(crate) fn last_os_error(action: &'static str) -> Error {
        Error::System { action, errno: io::Error::last_os_error().raw_os_error().unwrap_or(0) }
    }
}

/// Ends the process, where generated code has asked for something and there is no caller to tell.
pub(crate) fn fatal(message: impl std::fmt::Display) -> ! {
    use io::Write;
    let _ = writeln!(io::stderr(), "hotlink: {message}");
    std::process::abort()
}
