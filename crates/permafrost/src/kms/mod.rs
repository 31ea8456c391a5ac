//! Envelope keys: a key service wraps each archive's data key, and its own key never leaves it.
//!
//! ```
//! let mut keys = permafrost::Keyring::default();
//! keys.add_provider(permafrost::kms::provider("aws-kms://arn:aws:kms:eu-north-1:111122223333:alias/archives")?);
//! # Ok::<(), permafrost::Error>(())
//! ```
//!
//! The URI and the environment alone choose the host, the region and the key that are called. An archive supplies the
//! wrapped bytes and nothing else.

mod aws;
mod error;
mod google;
#[cfg(test)]
mod tests;
mod wire;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use error::{KmsError, Refusal};
use permafrost_crypto::{DataKey, Envelope, Key, KeyProvider};
use permafrost_model::{Error, Result};
use sha2::{Digest, Sha256};

/// The longest ciphertext that AWS takes. Google's, for a key of 32 bytes, is far shorter.
const MAX_WRAPPED_BYTES: usize = 6144;
/// Bounds the memory of a process that opens archives for ever.
const MAX_REMEMBERED: usize = 1 << 14;

/// The provider for a key of AWS KMS or Google Cloud KMS. Nothing is called until an archive needs it.
///
/// - `aws-kms://KEY`, where `KEY` is a key's id, `alias/NAME`, or the ARN of either. An ARN also gives the region.
/// - `gcp-kms://projects/P/locations/L/keyRings/R/cryptoKeys/K`.
///
/// An ARN or a `projects/…` name needs no scheme.
pub fn provider(uri: &str) -> Result<Arc<dyn KeyProvider>> {
    Ok(match uri.split_once("://") {
        Some((aws::Api::NAME, key)) => Arc::new(Provider::new(aws::Api::parse(key)?)),
        Some((google::Api::NAME, key)) => Arc::new(Provider::new(google::Api::parse(key)?)),
        None if uri.starts_with("arn:") => Arc::new(Provider::new(aws::Api::parse(uri)?)),
        None if uri.starts_with("projects/") => Arc::new(Provider::new(google::Api::parse(uri)?)),
        _ => return Err(KmsError::UnknownService.into()),
    })
}

/// One key of one service.
trait KeyService: Send + Sync {
    /// The URI's scheme, and the provider's name in archives.
    const NAME: &str;

    /// The key, as the user named it.
    fn key(&self) -> &str;

    /// Whether an archive's name for its key shows, without a call, that it is not this one.
    fn rules_out(&self, recorded: &str) -> bool;

    /// A new data key, its wrapped form, and the full name of the key that wrapped it.
    fn generate(&self) -> Result<(Key, Vec<u8>, String)>;

    fn decrypt(&self, wrapped: &[u8]) -> Result<Key>;
}

struct Provider<S> {
    service: S,
    /// By wrapped form. Many operations open an archive more than once, and each call costs time and money.
    remembered: Mutex<HashMap<Vec<u8>, Key>>,
}

impl<S: KeyService> Provider<S> {
    fn new(service: S) -> Self {
        Self { service, remembered: Mutex::default() }
    }

    fn remembered(&self) -> MutexGuard<'_, HashMap<Vec<u8>, Key>> {
        self.remembered.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn at_key(&self, error: Error) -> Error {
        error.at(format_args!("{}://{}", S::NAME, self.service.key()))
    }
}

impl<S: KeyService> KeyProvider for Provider<S> {
    fn name(&self) -> &str {
        S::NAME
    }

    /// As format 1.3 has it: a digest of the name, so an alias and its key differ.
    fn key_id(&self) -> String {
        hex::encode(&Sha256::digest(self.service.key())[..8])
    }

    fn make_data_key(&self) -> Result<DataKey> {
        let (key, wrapped, key_id) = self.service.generate().map_err(|error| self.at_key(error))?;
        Ok(DataKey { key, envelope: Envelope { provider: S::NAME.into(), key_id, wrapped } })
    }

    fn unwrap(&self, envelope: &Envelope) -> Result<Option<Key>> {
        let Envelope { provider, key_id, wrapped } = envelope;
        if provider != S::NAME || !(1..=MAX_WRAPPED_BYTES).contains(&wrapped.len()) || self.service.rules_out(key_id) {
            return Ok(None);
        }
        if let Some(key) = self.remembered().get(wrapped) {
            return Ok(Some(key.clone()));
        }
        // One key has many names, so only the service can say that an envelope is another key's.
        let names_this_key = *key_id == self.key_id() || key_id == self.service.key();
        let is_for_another = |error: &Error| {
            matches!(error.downcast_ref(), Some(KmsError::Refused { refusal: Refusal::OtherKey, .. }))
                && !names_this_key
        };
        let key = match self.service.decrypt(wrapped) {
            Ok(key) => key,
            Err(error) if is_for_another(&error) => return Ok(None),
            Err(error) => return Err(self.at_key(error)),
        };
        let mut remembered = self.remembered();
        if remembered.len() >= MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(wrapped.clone(), key.clone());
        Ok(Some(key))
    }
}

/// Whether `text` has from 1 to `longest` characters, each an ASCII letter or digit or one of `others`.
fn is_word(text: &str, longest: usize, others: &str) -> bool {
    (1..=longest).contains(&text.len())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || others.contains(letter))
}
