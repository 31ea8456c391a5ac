//! Items that wait for a pool's threads, each of which keeps to items of its own for as long as there are any.
//!
//! Left to itself, a thread of rayon's helps with another's item before it takes a new one, and begins a new one in the
//! middle of its own. Then many items are half done at once, none is in the cache, and the oldest ends last.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::ScopeFifo;

thread_local! {
    static IS_ENGAGED: Cell<bool> = const { Cell::new(false) };
}

/// While it lasts, its thread has work to come back to, and takes other items only one at a time.
pub(crate) struct Engaged {
    was_engaged: bool,
}

impl Engaged {
    pub(crate) fn begin() -> Self {
        Self { was_engaged: IS_ENGAGED.replace(true) }
    }
}

impl Drop for Engaged {
    fn drop(&mut self) {
        IS_ENGAGED.set(self.was_engaged);
    }
}

type Item<'scope> = Box<dyn FnOnce() + Send + 'scope>;

#[derive(Default)]
pub(crate) struct Backlog<'scope>(Mutex<Waiting<'scope>>);

#[derive(Default)]
struct Waiting<'scope> {
    items: VecDeque<Item<'scope>>,
    /// The jobs that have yet to start. There is one for each item at least, so none is left behind.
    jobs: usize,
}

impl<'scope> Backlog<'scope> {
    pub(crate) fn add(self: &Arc<Self>, item: Item<'scope>, scope: &ScopeFifo<'scope>) {
        let mut waiting = self.waiting();
        waiting.items.push_back(item);
        if waiting.jobs < waiting.items.len() {
            self.spawn(waiting, scope);
        }
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting<'scope>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn spawn(self: &Arc<Self>, mut waiting: MutexGuard<'_, Waiting<'scope>>, scope: &ScopeFifo<'scope>) {
        waiting.jobs += 1;
        drop(waiting);
        let backlog = self.clone();
        scope.spawn_fifo(move |scope| backlog.run(scope));
    }

    fn run(self: &Arc<Self>, scope: &ScopeFifo<'scope>) {
        let engaged = Engaged::begin();
        let mut waiting = self.waiting();
        waiting.jobs -= 1;
        let mut next = waiting.items.pop_front();
        match waiting.items.is_empty() {
            true => drop(waiting),
            // A thread that comes to help finds this job before any part of the item.
            false => self.spawn(waiting, scope),
        }
        while let Some(item) = next {
            item();
            next = if engaged.was_engaged { None } else { self.waiting().items.pop_front() };
        }
    }
}
