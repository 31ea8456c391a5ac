//! Parallel work with results in order and bounded memory.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, TryRecvError};

use rayon::{ScopeFifo, ThreadPool, ThreadPoolBuilder, Yield};

use crate::backlog::{Backlog, Engaged};
use crate::{Cancel, Error, ErrorKind, Result};

/// As much as a main thread has, on which filters and schemas are otherwise parsed.
const STACK_BYTES: usize = 8 << 20;

/// Enough items in flight to keep every thread busy while the oldest is consumed.
pub fn default_window() -> usize {
    rayon::current_num_threads() + 1
}

/// Runs `work` on each item in rayon's pool, at most `window` at once, and hands the results to `consume` in order.
///
/// `items` and `consume` run on the calling thread. All that precedes the first error is consumed, and nothing after.
pub fn map_in_order<I: Send, O: Send>(
    items: impl IntoIterator<Item = Result<I>>,
    window: usize,
    work: impl Fn(I) -> Result<O> + Sync,
    consume: impl FnMut(O) -> Result<()>,
) -> Result<()> {
    map_in_order_within(items, || window, work, consume)
}

/// [`map_in_order`] with a window that is asked for before each item.
pub fn map_in_order_within<I: Send, O: Send>(
    items: impl IntoIterator<Item = Result<I>>,
    window: impl Fn() -> usize,
    work: impl Fn(I) -> Result<O> + Sync,
    consume: impl FnMut(O) -> Result<()>,
) -> Result<()> {
    rayon::in_place_scope_fifo(|scope| drive(scope, items, window, &work, consume))
}

/// [`map_in_order`] for work that mostly waits, as for a server. Each item in flight gets a thread of its own.
pub fn map_in_order_waiting<I: Send, O: Send>(
    items: impl IntoIterator<Item = Result<I>>,
    window: usize,
    work: impl Fn(I) -> Result<O> + Sync,
    consume: impl FnMut(O) -> Result<()>,
) -> Result<()> {
    let pool = thread_pool(window.max(1), Cancel::of_thread())?;
    pool.in_place_scope_fifo(|scope| drive(scope, items, || window, &work, consume))
}

/// A pool whose threads obey `cancel`. With 0 `threads`, it has one for each core.
pub fn thread_pool(threads: usize, cancel: Option<Cancel>) -> Result<ThreadPool> {
    let builder = ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(STACK_BYTES)
        .thread_name(|index| format!("permafrost-{index}"))
        .start_handler(move |_| cancel.iter().for_each(Cancel::bind_thread));
    builder.build().map_err(|error| Error::new(ErrorKind::Io, error))
}

fn drive<'scope, I: Send + 'scope, O: Send + 'scope>(
    scope: &ScopeFifo<'scope>,
    items: impl IntoIterator<Item = Result<I>>,
    window: impl Fn() -> usize,
    work: &'scope (impl Fn(I) -> Result<O> + Sync),
    mut consume: impl FnMut(O) -> Result<()>,
) -> Result<()> {
    let mut items = items.into_iter().fuse();
    let mut jobs = Jobs::new(scope);
    let mut has_failed = false;
    loop {
        while !has_failed
            && jobs.count() < window().max(1)
            && let Some(item) = items.next()
        {
            has_failed = item.is_err();
            jobs.start(move || item.and_then(work));
        }
        match jobs.wait() {
            Some(output) => consume(output?)?,
            None => return Ok(()),
        }
    }
}

/// Work in flight, whose results are taken in the order in which it was started.
pub struct Jobs<'a, 'scope, T> {
    scope: &'a ScopeFifo<'scope>,
    backlog: Arc<Backlog<'scope>>,
    pending: VecDeque<Receiver<Result<T>>>,
}

impl<'a, 'scope, T: Send + 'scope> Jobs<'a, 'scope, T> {
    /// None so far.
    pub fn new(scope: &'a ScopeFifo<'scope>) -> Self {
        Self { scope, backlog: Arc::default(), pending: VecDeque::new() }
    }

    /// The number of results that have not been taken.
    pub fn count(&self) -> usize {
        self.pending.len()
    }

    /// Hands `work` to the pool.
    pub fn start(&mut self, work: impl FnOnce() -> Result<T> + Send + 'scope) {
        let (sender, receiver) = mpsc::sync_channel(1);
        let work = move || {
            Cancel::check_thread()?;
            work()
        };
        // The receiver is gone only after an earlier error, which is the one to report.
        self.backlog.add(Box::new(move || drop(sender.send(work()))), self.scope);
        self.pending.push_back(receiver);
    }

    /// The oldest result, unless none is left. A worker that panicked sends nothing, and the scope raises its panic.
    pub fn wait(&mut self) -> Option<Result<T>> {
        self.pending.pop_front().and_then(wait)
    }

    /// The oldest result, if it is there already.
    pub fn finished(&mut self) -> Option<Result<T>> {
        let result = self.pending.front()?.try_recv().ok()?;
        self.pending.pop_front();
        Some(result)
    }
}

/// A caller that is itself one of the pool's threads must help, or a pool of one would never finish.
fn wait<T>(receiver: Receiver<T>) -> Option<T> {
    let _engaged = Engaged::begin();
    loop {
        match receiver.try_recv() {
            Err(TryRecvError::Empty) if rayon::yield_now() == Some(Yield::Executed) => {}
            Err(_) => return receiver.recv().ok(),
            Ok(value) => return Some(value),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    fn doubled_until(failing: u32) -> (Vec<u32>, bool) {
        let mut seen = Vec::new();
        let double = |n| if n == failing { Err(io::Error::other("no").into()) } else { Ok(n * 2) };
        let outcome = map_in_order((0..50).map(Ok), 4, double, |n| {
            seen.push(n);
            Ok(())
        });
        (seen, outcome.is_ok())
    }

    #[test]
    fn only_what_precedes_an_error_is_consumed() {
        assert_eq!(doubled_until(3), (vec![0, 2, 4], false));
    }

    #[test]
    fn work_may_itself_be_parallel_in_a_pool_of_any_size() {
        let sum_below = |limit: u32| {
            let mut sum = 0;
            let halves = |n: u32| Ok(rayon::join(|| n / 2, || n - n / 2));
            let add = |(one, other)| {
                sum += one + other;
                Ok(())
            };
            map_in_order((0..limit).map(Ok), 3, halves, add).map(|()| sum)
        };
        for threads in [1, 2, 5] {
            let mut sums = Vec::new();
            let keep = |sum| {
                sums.push(sum);
                Ok(())
            };
            thread_pool(threads, None).unwrap().install(|| map_in_order((1..60).map(Ok), 7, sum_below, keep)).unwrap();
            assert_eq!(sums, Vec::from_iter((1..60).map(|limit| limit * (limit - 1) / 2)));
        }
    }

    #[test]
    fn a_pool_of_one_thread_finishes_in_order() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        assert_eq!(pool.install(|| doubled_until(99)), ((0..100).step_by(2).collect(), true));
    }
}
