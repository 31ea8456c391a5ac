//! What both services' calls share: JSON that holds keys in Base64, and a client that is made on first use.

use std::sync::OnceLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use permafrost_crypto::Key;
use permafrost_model::Result;
use permafrost_store::cloud::Service;
use serde::de::DeserializeOwned;
use zeroize::Zeroizing;

use super::{KmsError, MAX_WRAPPED_BYTES};

/// Keeps credentials and connections from call to call. Another slot may open an archive without any.
#[derive(Default)]
pub(super) struct Client(OnceLock<Service>);

impl Client {
    pub(super) fn get(&self, make: impl FnOnce() -> Result<Service>) -> Result<&Service> {
        match self.0.get() {
            Some(service) => Ok(service),
            None => make().map(|service| self.0.get_or_init(|| service)),
        }
    }
}

/// The parser's own error is dropped, since it may quote a key.
pub(super) fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    Ok(serde_json::from_slice(body).map_err(|_| KmsError::MalformedAnswer)?)
}

pub(super) fn encode(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

pub(super) fn decode_key(text: String) -> Result<Key> {
    let bytes = Zeroizing::new(BASE64_STANDARD.decode(Zeroizing::new(text).as_bytes()).unwrap_or_default());
    Ok(Key::from_bytes(bytes.as_slice().try_into().map_err(|_| KmsError::MalformedAnswer)?))
}

/// Refuses what could not be sent back, before an archive comes to depend on it.
pub(super) fn decode_wrapped(text: &str) -> Result<Vec<u8>> {
    let wrapped = BASE64_STANDARD.decode(text).ok().filter(|bytes| (1..=MAX_WRAPPED_BYTES).contains(&bytes.len()));
    Ok(wrapped.ok_or(KmsError::MalformedAnswer)?)
}
