//! Turns work that hands out its results into an iterator that is asked for them.

use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use permafrost_model::{Cancel, Cancelled, Result, thread_pool};

/// Where there are no threads, nothing can be relayed, and a reader does each piece of work when it needs it.
pub(crate) const HAS_THREADS: bool = !cfg!(target_family = "wasm");

/// Runs `produce` on a thread of its own once the first item is asked for, until the iterator is dropped.
///
/// Its work must not stay in the pool of a caller that takes each item in a job of its own. A thread that waits in the
/// middle of that work takes other jobs meanwhile, and might take the one that waits for this very work.
pub(crate) fn relay<T: Send + 'static>(
    produce: impl FnOnce(&mut dyn FnMut(T) -> Result<()>) -> Result<()> + Send + 'static,
) -> impl Iterator<Item = Result<T>> + Send {
    std::iter::once(produce).flat_map(|produce| {
        let callers_threads = rayon::current_thread_index().map(|_| rayon::current_num_threads());
        let cancel = Cancel::of_thread();
        let (sender, receiver) = mpsc::sync_channel(0);
        let run = move || produce(&mut |item| Ok(sender.send(item).map_err(|_| Cancelled)?));
        let producer = thread::Builder::new().spawn(move || match callers_threads {
            Some(threads) => thread_pool(threads, cancel)?.install(run),
            None => run(),
        });
        let failure =
            std::iter::once(producer).filter_map(|producer| producer.map_err(Into::into).and_then(join).err());
        receiver.into_iter().map(Ok).chain(failure.map(Err))
    })
}

/// Waits for a thread, whose panic becomes the caller's.
pub(crate) fn join<T>(thread: JoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use permafrost_model::map_in_order;

    use super::*;

    #[test]
    fn no_work_runs_in_the_pool_of_the_taker() {
        let pool = Arc::new(thread_pool(3, None).unwrap());
        let takers = pool.clone();
        let work = move |n| Ok((n, takers.current_thread_index(), rayon::current_num_threads()));
        let mut items = relay(|send| map_in_order((0..20).map(Ok), 4, work, send));
        for n in 0..20 {
            assert_eq!(pool.install(|| items.next()).unwrap().unwrap(), (n, None, 3));
        }
        assert!(items.next().is_none());
    }
}
