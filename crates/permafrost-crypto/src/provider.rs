//! Where an archive's data key comes from: a local key, or a service that wraps one.

use std::fmt;

use permafrost_model::Result;
use ring::digest::{SHA256, digest};

use crate::Key;

/// A holder of a long-lived key.
pub trait KeyProvider: Send + Sync {
    /// The kind of provider, as archives record it: `local`, `aws-kms`, `gcp-kms`.
    fn name(&self) -> &str;

    /// Tells this provider's key from others of its kind. It is no secret.
    fn key_id(&self) -> String;

    /// The key for a new archive, with what the archive must record to get it again.
    fn make_data_key(&self) -> Result<DataKey>;

    /// Gets the key again. `None` says that the envelope is another's; an error, that it is ours but does not open.
    fn unwrap(&self, envelope: &Envelope) -> Result<Option<Key>>;
}

/// The key that encrypts an archive, and its public form.
#[derive(Debug)]
pub struct DataKey {
    /// Never stored.
    pub key: Key,
    /// Stored in the clear.
    pub envelope: Envelope,
}

/// What an archive records about its key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Envelope {
    /// The [`KeyProvider::name`].
    pub provider: String,
    /// The [`KeyProvider::key_id`], or the key's full name in its service. Format 1.3 always records the former.
    pub key_id: String,
    /// The data key as the provider wrapped it.
    pub wrapped: Vec<u8>,
}

impl fmt::Display for Envelope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} key {}", self.provider.escape_debug(), self.key_id.escape_debug())
    }
}

/// As format 1.3 has it: a local key is itself the data key, and nothing is wrapped.
impl KeyProvider for Key {
    fn name(&self) -> &str {
        "local"
    }

    fn key_id(&self) -> String {
        hex::encode(&digest(&SHA256, self.as_bytes()).as_ref()[..8])
    }

    fn make_data_key(&self) -> Result<DataKey> {
        let envelope = Envelope { provider: self.name().into(), key_id: self.key_id(), wrapped: Vec::new() };
        Ok(DataKey { key: self.clone(), envelope })
    }

    fn unwrap(&self, envelope: &Envelope) -> Result<Option<Key>> {
        Ok((envelope.provider == self.name() && envelope.key_id == self.key_id()).then(|| self.clone()))
    }
}
