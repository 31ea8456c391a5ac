//! A cache of the last few things that were loaded.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use crate::Result;

/// Holds at most `capacity` values, so that memory does not grow with the archive.
pub struct Recent<K, V> {
    entries: Mutex<VecDeque<(K, V)>>,
    capacity: usize,
}

impl<K: PartialEq, V: Clone> Recent<K, V> {
    /// An empty cache.
    pub fn new(capacity: usize) -> Self {
        Self { entries: Mutex::default(), capacity }
    }

    /// `load` runs outside the lock, so two threads may both run it.
    pub fn get_or_load(&self, key: K, load: impl FnOnce() -> Result<V>) -> Result<V> {
        let entries = || self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = entries().iter().find(|(other, _)| *other == key) {
            return Ok(value.clone());
        }
        let value = load()?;
        let mut entries = entries();
        entries.push_front((key, value.clone()));
        entries.truncate(self.capacity);
        Ok(value)
    }
}
