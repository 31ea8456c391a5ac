//! Hands an iterator that works ahead to a caller who may take its items from anywhere.
//!
//! Work that is left running in the caller's own pool could deadlock: a thread that waits in the middle of that work
//! takes other jobs meanwhile, and might take the caller's job that waits for this very work.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver};
use std::{io, thread};

use permafrost_model::{Cancel, Result};

/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

type Items<T> = Box<dyn Iterator<Item = Result<T>> + Send>;

/// Takes `items` in a pool of their own, as large as the one from which the first is asked for.
pub(crate) fn relay<T: Send + 'static>(items: impl Iterator<Item = Result<T>> + Send + 'static) -> Items<T> {
    Box::new(std::iter::once(items).flat_map(|items| -> Items<T> {
        match start(items) {
            Ok(receiver) => {
                Box::new(receiver.into_iter().map(|item| item.unwrap_or_else(|payload| panic::resume_unwind(payload))))
            }
            Err(error) => Box::new(std::iter::once(Err(error))),
        }
    }))
}

fn start<T: Send + 'static>(
    mut items: impl Iterator<Item = T> + Send + 'static,
) -> Result<Receiver<thread::Result<T>>> {
    let cancel = Cancel::of_thread();
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(rayon::current_num_threads())
        .stack_size(STACK_BYTES)
        .start_handler(move |_| cancel.iter().for_each(Cancel::bind_thread))
        .build()
        .map_err(io::Error::other)?;
    let (sender, receiver) = mpsc::sync_channel(0);
    // The pool lives until this job and those that it began have ended.
    pool.spawn(move || {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| items.all(|item| sender.send(Ok(item)).is_ok())))
        {
            drop(sender.send(Err(payload)));
        }
    });
    Ok(receiver)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::ahead::Ahead;

    #[test]
    fn no_work_runs_in_the_pool_of_the_taker() {
        let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap());
        let takers = pool.clone();
        let work = move |n| Ok((n, takers.current_thread_index(), rayon::current_num_threads()));
        let mut items = relay(Ahead::new(0..20, 4, work));
        for n in 0..20 {
            assert_eq!(pool.install(|| items.next()).unwrap().unwrap(), (n, None, 3));
        }
        assert!(items.next().is_none());
    }
}
