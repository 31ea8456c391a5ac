//! Stopping an operation from another thread.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, ErrorKind};

thread_local! {
    static BOUND: OnceCell<Cancel> = const { OnceCell::new() };
}

/// A request to stop, which cannot be taken back. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

/// The operation was asked to stop, and committed nothing.
#[derive(Debug, thiserror::Error)]
#[error("the operation was cancelled")]
pub struct Cancelled;

impl From<Cancelled> for Error {
    fn from(error: Cancelled) -> Self {
        Self::new(ErrorKind::Cancelled, error)
    }
}

impl Cancel {
    /// Asks the operation to stop. It does so between two chunks.
    pub fn request(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    /// Fails once a stop has been requested, here or through the one that this thread is bound to.
    pub fn check(&self) -> Result<(), Cancelled> {
        if self.is_requested() { Err(Cancelled) } else { Self::check_thread() }
    }

    /// Whether a stop has been requested.
    pub fn is_requested(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// Makes all work on this thread obey it, for the thread's life. In a pool whose threads all start with this call,
    /// work also stops inside a slow chunk, and operations that take no `Cancel` stop too.
    pub fn bind_thread(&self) {
        BOUND.with(|bound| drop(bound.set(self.clone())));
    }

    /// The one that this thread is bound to, for threads that work on its behalf.
    pub fn of_thread() -> Option<Self> {
        BOUND.with(|bound| bound.get().cloned())
    }

    /// Fails once the `Cancel` that this thread is bound to, if any, has been requested.
    pub fn check_thread() -> Result<(), Cancelled> {
        if BOUND.with(|bound| bound.get().is_some_and(Self::is_requested)) { Err(Cancelled) } else { Ok(()) }
    }
}
