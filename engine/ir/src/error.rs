//! What can be wrong with a piece of IR. The linker adds the file and the function.

use std::fmt;

/// The result of reading, checking, transforming or compiling IR.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The input is damaged, or breaks LLVM's rules.
    Invalid,
    /// The input is valid, but uses something that Hotlink cannot run.
    Unsupported,
    /// The input is valid, but larger or deeper than Hotlink allows.
    Limit,
    /// Hotlink or Cranelift is at fault.
    Internal,
}

/// A place in a text file, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The line.
    pub line: u32,
    /// The column, in characters.
    pub column: u32,
}

/// Why IR was refused. It is one word wide, because the readers return a `Result` for every field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    position: Option<Position>,
}

#[doc(hidden)] // To a host, `hotlink::debug::Error` is opaque.
impl Error {
    /// An error of any kind.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), position: None }))
    }

    /// Damaged or ill-formed input.
    pub fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    /// Valid input that cannot be run. `construct` is a noun phrase, such as "a scalable vector".
    pub fn unsupported(construct: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unsupported, format_args!("{construct} is not supported"))
    }

    /// Input past a limit.
    pub fn limit(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    /// A fault of the compiler.
    pub fn internal(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Internal, message)
    }

    /// Says where in a text file the error is, unless that is known already.
    #[must_use]
    pub fn at(mut self, position: Position) -> Self {
        self.0.position.get_or_insert(position);
        self
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without the position.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where in a text file the error is.
    pub fn position(&self) -> Option<Position> {
        self.0.position
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Position { line, column }) = self.0.position {
            write!(f, "{line}:{column}: ")?;
        }
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}
