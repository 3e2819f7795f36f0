//! Errors as the host sees them: what failed, and in which file and function.

use std::fmt;

use hotlink_ir as ir;

use crate::demangle;

/// The result of anything that an engine does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The sort of an [`Error`], for a host that reacts to some of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file or a shared library could not be opened.
    Io,
    /// The input is damaged, or breaks the rules of its format.
    Invalid,
    /// The input is valid, but uses something that Hotlink cannot run.
    Unsupported,
    /// The input is larger or deeper than Hotlink allows.
    Limit,
    /// Nothing defines a name that is needed.
    Undefined,
    /// A name is defined twice.
    Duplicate,
    /// A variable cannot be removed or overridden, because other code holds its address.
    InUse,
    /// A symbol is not of the kind or the signature that the host asked for.
    Mismatch,
    /// A replacement was refused, because it would corrupt the running program.
    Incompatible,
    /// A callback of the host's failed or panicked.
    Callback,
    /// The module was removed, or the engine shut down.
    Removed,
    /// The system refused memory or a thread.
    System,
    /// Hotlink or Cranelift is at fault.
    Internal,
}

/// Why something failed. It prints as one line that names the file, the function and the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    cause: String,
    file: Option<String>,
    position: Option<ir::Position>,
    symbol: Option<String>,
}

impl Error {
    /// An error with no file or symbol yet.
    #[cold]
    pub fn new(kind: ErrorKind, cause: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, cause: cause.to_string(), file: None, position: None, symbol: None }))
    }

    /// An error for a callback to return.
    pub fn callback(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Callback, cause)
    }

    /// Names the file, unless one is named already.
    #[must_use]
    pub fn in_file(mut self, file: &str) -> Self {
        self.0.file.get_or_insert_with(|| file.to_owned());
        self
    }

    /// Names the function or variable, by its linker name, unless the error already says where it is.
    #[must_use]
    pub fn in_symbol(mut self, name: &[u8]) -> Self {
        if self.0.file.is_none() && !name.is_empty() {
            self.0.symbol.get_or_insert_with(|| demangle(name));
        }
        self
    }

    /// Goes on with the cause.
    #[must_use]
    pub(crate) fn adding(mut self, more: impl fmt::Display) -> Self {
        self.0.cause = format!("{}; {more}", self.0.cause);
        self
    }

    /// What sort of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The name of the module at fault.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line and column in a text module, counted from 1.
    pub fn position(&self) -> Option<(u32, u32)> {
        self.0.position.map(|position| (position.line, position.column))
    }

    /// The cause alone, without the file, the position and the function.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// The error of a handle that has outlived its engine.
    #[doc(hidden)]
    pub fn shut_down() -> Self {
        Self::new(ErrorKind::Removed, "the engine has shut down")
    }

    pub(crate) fn removed() -> Self {
        Self::new(ErrorKind::Removed, "the module has been removed")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { cause, file, position, symbol, .. } = &*self.0;
        match (file, position) {
            (Some(file), Some(at)) => write!(f, "{file}:{}:{}: ", at.line, at.column)?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some(at)) => write!(f, "{}:{}: ", at.line, at.column)?,
            (None, None) => {}
        }
        if let Some(symbol) = symbol {
            write!(f, "in `{symbol}`: ")?;
        }
        f.write_str(cause)
    }
}

impl std::error::Error for Error {}

impl From<ir::Error> for Error {
    fn from(error: ir::Error) -> Self {
        let kind = match error.kind() {
            ir::ErrorKind::Invalid => ErrorKind::Invalid,
            ir::ErrorKind::Unsupported => ErrorKind::Unsupported,
            ir::ErrorKind::Limit => ErrorKind::Limit,
            ir::ErrorKind::Internal => ErrorKind::Internal,
        };
        let mut converted = Self::new(kind, error.message());
        converted.0.position = error.position();
        converted
    }
}

#[doc(hidden)]
impl From<hotlink_runtime::Error> for Error {
    fn from(error: hotlink_runtime::Error) -> Self {
        Self::new(ErrorKind::System, error)
    }
}

/// Runs `work`, and turns a panic into an error of `kind`, so that it poisons nothing and crosses no JIT frame.
pub fn contain<T>(kind: ErrorKind, work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        let culprit = match kind {
            ErrorKind::Callback => "a callback",
            ErrorKind::Internal => "the compiler",
            _ => "Cranelift",
        };
        Err(Error::new(kind, format_args!("{culprit} panicked: {}", message.unwrap_or("no message"))))
    })
}
