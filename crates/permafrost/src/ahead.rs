//! An iterator whose items are made in parallel, ahead of whoever takes them.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;

use rayon::{ThreadPool, Yield};

/// Maps items in order, with at most `window` in flight. Once it is dropped, no further work begins.
///
/// All its items must be taken by one job, so it leaves this crate only through a [`relay`](crate::relay).
pub(crate) struct Ahead<I: Iterator, O> {
    items: std::iter::Fuse<I>,
    window: usize,
    /// `None` for the pool of the thread that takes the items.
    pool: Option<ThreadPool>,
    work: Arc<dyn Fn(I::Item) -> O + Send + Sync>,
    is_stopped: Arc<AtomicBool>,
    pending: VecDeque<Receiver<thread::Result<O>>>,
}

impl<I: Iterator<Item: Send + 'static>, O: Send + 'static> Ahead<I, O> {
    pub(crate) fn new(items: I, window: usize, work: impl Fn(I::Item) -> O + Send + Sync + 'static) -> Self {
        let (is_stopped, pending) = Default::default();
        Self { items: items.fuse(), window: window.max(1), pool: None, work: Arc::new(work), is_stopped, pending }
    }

    /// Gives each item in flight a thread of its own, for work that mostly waits.
    pub(crate) fn on_own_threads(mut self) -> Self {
        self.pool = rayon::ThreadPoolBuilder::new().num_threads(self.window).build().ok();
        self
    }

    /// Waits for the work that has begun, and begins no more.
    pub(crate) fn stop(&mut self) {
        self.is_stopped.store(true, Ordering::Relaxed);
        self.pending.drain(..).for_each(|receiver| drop(receive(&receiver)));
    }

    fn begin(&mut self, item: I::Item) {
        let (sender, receiver) = mpsc::sync_channel(1);
        let (work, is_stopped) = (self.work.clone(), self.is_stopped.clone());
        let job = move || {
            if !is_stopped.load(Ordering::Relaxed) {
                // A panic belongs to the taker; in a detached job it would abort the process.
                drop(sender.send(panic::catch_unwind(AssertUnwindSafe(|| work(item)))));
            }
        };
        match &self.pool {
            Some(pool) => pool.spawn_fifo(job),
            None => rayon::spawn_fifo(job),
        }
        self.pending.push_back(receiver);
    }
}

impl<I: Iterator<Item: Send + 'static>, O: Send + 'static> Iterator for Ahead<I, O> {
    type Item = O;

    fn next(&mut self) -> Option<O> {
        while self.pending.len() < self.window
            && let Some(item) = self.items.next()
        {
            self.begin(item);
        }
        Some(receive(&self.pending.pop_front()?)?.unwrap_or_else(|payload| panic::resume_unwind(payload)))
    }
}

impl<I: Iterator, O> Drop for Ahead<I, O> {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }
}

/// A taker that is one of a pool's threads runs its jobs meanwhile, since there may be no other thread to.
fn receive<T>(receiver: &Receiver<T>) -> Option<T> {
    let mut attempt = receiver.try_recv();
    while matches!(attempt, Err(TryRecvError::Empty)) && rayon::yield_now() == Some(Yield::Executed) {
        attempt = receiver.try_recv();
    }
    attempt.or_else(|_| receiver.recv()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pool_of_one_thread_finishes_in_order() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let doubled: Vec<u32> = pool.install(|| Ahead::new(0..50, 4, |n| n * 2).collect());
        assert_eq!(doubled, (0..100).step_by(2).collect::<Vec<_>>());
    }

    #[test]
    fn no_more_than_the_window_is_taken_ahead() {
        let mut items = 0..100;
        assert_eq!(Ahead::new(&mut items, 4, |n| n).on_own_threads().nth(2), Some(2));
        assert_eq!(items.next(), Some(6));
    }
}
