//! The secrets that a user supplied.

use std::fmt;
use std::sync::Arc;

use permafrost_model::Result;

use crate::{CryptoError, Envelope, Key, KeyProvider};

/// What a reader may unlock an archive with, or a writer must lock one with.
#[derive(Clone, Default)]
pub struct Keyring {
    keys: Vec<Key>,
    services: Vec<Arc<dyn KeyProvider>>,
}

impl Keyring {
    /// Adds a local key.
    pub fn add_key(&mut self, key: Key) {
        self.keys.push(key);
    }

    /// Adds a key service.
    pub fn add_provider(&mut self, provider: Arc<dyn KeyProvider>) {
        self.services.push(provider);
    }

    /// The number of entries, of every kind.
    pub fn len(&self) -> usize {
        self.keys.len() + self.services.len()
    }

    /// Whether nothing was supplied.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The local keys, then the services.
    pub fn providers(&self) -> impl Iterator<Item = &dyn KeyProvider> {
        let keys = self.keys.iter().map(|key| key as &dyn KeyProvider);
        keys.chain(self.services.iter().map(|service| service.as_ref() as &dyn KeyProvider))
    }

    /// The data key, from the first provider that owns the envelope.
    pub fn open_envelope(&self, envelope: &Envelope) -> Result<Key> {
        match self.providers().find_map(|provider| provider.unwrap(envelope).transpose()) {
            Some(outcome) => outcome,
            None if self.is_empty() => Err(CryptoError::NoKey.into()),
            None => Err(CryptoError::WrongKey { needed: format!("the {envelope}") }.into()),
        }
    }
}

impl From<Key> for Keyring {
    fn from(key: Key) -> Self {
        Self { keys: vec![key], ..Self::default() }
    }
}

impl fmt::Debug for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keyring").field("len", &self.len()).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_envelope_opens_with_its_own_key_alone() {
        let envelope = Key::from_bytes([0; 32]).make_data_key().unwrap().envelope;
        let mut keys = Keyring::from(Key::from_bytes([1; 32]));
        let error = keys.open_envelope(&envelope).unwrap_err();
        assert_eq!(error.to_string(), "the key is wrong; this archive needs the local key 66687aadf862bd77");
        keys.add_key(Key::from_bytes([0; 32]));
        assert_eq!(keys.open_envelope(&envelope).unwrap().as_bytes(), &[0; 32]);
    }
}
