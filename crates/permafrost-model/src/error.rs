//! The error that crosses the shared traits.

use std::error::Error as StdError;
use std::{fmt, io};

/// The result of a call through a shared trait.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a caller can do about an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The archive is damaged or cut short.
    Damaged,
    /// The file is no archive, or uses a version or feature that this release lacks.
    Unsupported,
    /// A key is missing, malformed or wrong.
    Key,
    /// The input table cannot be read.
    Input,
    /// The chosen format cannot hold a value exactly.
    Unfit,
    /// A stated limit on size or nesting is passed.
    Limit,
    /// What was read back differs from the source.
    Mismatch,
    /// The request itself is wrong: an unknown column, a bad filter, options that conflict.
    Usage,
    /// The output exists already.
    Exists,
    /// The archive is in a cold tier, and must be restored first.
    Cold,
    /// The reader of a pipe went away.
    ClosedPipe,
    /// The storage or the system failed.
    Io,
    /// The caller asked the operation to stop.
    Cancelled,
}

/// A crate's own typed error, with its [`ErrorKind`] and the place where it arose.
#[derive(Debug)]
pub struct Error {
    kind: ErrorKind,
    place: Option<String>,
    cause: Box<dyn StdError + Send + Sync>,
}

impl Error {
    /// Wraps `cause`, whose own message must say all that a user needs.
    pub fn new(kind: ErrorKind, cause: impl StdError + Send + Sync + 'static) -> Self {
        Self { kind, place: None, cause: Box::new(cause) }
    }

    /// Puts a wider place, such as `chunk 3` or a file's name, before the message.
    #[must_use]
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        self.place = Some(match self.place {
            Some(inner) => format!("{place}: {inner}"),
            None => place.to_string(),
        });
        self
    }

    /// The class of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The typed error inside, if it is a `T`.
    pub fn downcast_ref<T: StdError + 'static>(&self) -> Option<&T> {
        self.cause.downcast_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => write!(f, "{place}: {}", self.cause),
            None => self.cause.fmt(f),
        }
    }
}

impl StdError for Error {}

/// An [`Error`] that went through a `Read` or `Write` implementation comes out as it went in.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => Self::new(ErrorKind::ClosedPipe, error),
            _ => Self::new(ErrorKind::Io, error),
        })
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}
