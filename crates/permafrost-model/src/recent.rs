//! A cache of the last few things that were loaded.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use crate::Result;

/// Locked while its value is loaded.
type Slot<V> = Arc<Mutex<Option<V>>>;

/// Holds at most `capacity` values, so that memory does not grow with the archive.
pub struct Recent<K, V> {
    entries: Mutex<VecDeque<(K, Slot<V>)>>,
    capacity: usize,
}

impl<K: PartialEq, V: Clone> Recent<K, V> {
    /// An empty cache.
    pub fn new(capacity: usize) -> Self {
        Self { entries: Mutex::default(), capacity }
    }

    /// Threads that want the same value wait for one `load`, since each may be a request.
    pub fn get_or_load(&self, key: K, load: impl FnOnce() -> Result<V>) -> Result<V> {
        let slot = self.slot(key);
        let mut value = slot.lock().unwrap_or_else(PoisonError::into_inner);
        match &*value {
            Some(value) => Ok(value.clone()),
            None => Ok(value.insert(load()?).clone()),
        }
    }

    fn slot(&self, key: K) -> Slot<V> {
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, slot)) = entries.iter().find(|(other, _)| *other == key) {
            return slot.clone();
        }
        let slot = Slot::default();
        entries.push_front((key, slot.clone()));
        entries.truncate(self.capacity);
        slot
    }
}
