//! Asks for memory before a size that a file states is believed, since a failed allocation ends the process.

use crate::{Error, ErrorKind};

/// Less than this is not worth asking about.
const LEAST_CHECKED_BYTES: usize = 16 << 20;

/// A size that the system has no memory for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it claims {0} bytes, and there is not enough memory for that")]
pub struct NoRoom(pub usize);

impl From<NoRoom> for Error {
    fn from(error: NoRoom) -> Self {
        Self::new(ErrorKind::Limit, error)
    }
}

/// Fails unless there is now room for so many bytes and for one copy of them. It touches no memory.
pub fn check_room(bytes: usize) -> Result<(), NoRoom> {
    if bytes < LEAST_CHECKED_BYTES { Ok(()) } else { try_to_reserve(bytes) }
}

pub(crate) fn try_to_reserve(bytes: usize) -> Result<(), NoRoom> {
    let mut probe = Vec::<u8>::new();
    let outcome = probe.try_reserve_exact(bytes.saturating_mul(2));
    // The compiler may otherwise take an unused allocation to succeed.
    std::hint::black_box(&mut probe);
    outcome.map_err(|_| NoRoom(bytes))
}
