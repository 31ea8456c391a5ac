//! The secrets that a user supplied.

use std::fmt;
use std::sync::Arc;

use permafrost_model::Result;

use crate::jazmin::{ACCESS_PREFIX, KEY_PREFIX};
use crate::password::Cost;
use crate::recipient::IDENTITY_PREFIX;
use crate::{
    AccessKey, ArchiveKey, CryptoError, Envelope, Identity, Key, KeyProvider, Password, Recipient, Slot, UnlockToken,
};

/// What a reader may unlock an archive with, or a writer must lock one with.
#[derive(Clone, Default)]
pub struct Keyring {
    keys: Vec<Key>,
    services: Vec<Arc<dyn KeyProvider>>,
    passwords: Vec<Password>,
    identities: Vec<Identity>,
    recipients: Vec<Recipient>,
    access_keys: Vec<AccessKey>,
    tokens: Vec<UnlockToken>,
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

    /// Adds a password.
    pub fn add_password(&mut self, password: Password) {
        self.passwords.push(password);
    }

    /// Adds the secret half of a key pair. A writer locks for its recipient.
    pub fn add_identity(&mut self, identity: Identity) {
        self.identities.push(identity);
    }

    /// Adds a public key, which locks but cannot unlock.
    pub fn add_recipient(&mut self, recipient: Recipient) {
        self.recipients.push(recipient);
    }

    /// Adds the token that an online grant of a shared JAZMIN file needs.
    pub fn add_token(&mut self, token: UnlockToken) {
        self.tokens.push(token);
    }

    /// Adds what a key file holds: a [`Key`], an [`Identity`] or an [`AccessKey`].
    pub fn add_key_text(&mut self, text: &str) -> Result<(), CryptoError> {
        if text.trim().starts_with(IDENTITY_PREFIX) {
            self.add_identity(Identity::from_text(text)?);
        } else if text.trim().parse::<Recipient>().is_ok() {
            return Err(CryptoError::RecipientAsKey);
        } else if text.trim().starts_with(ACCESS_PREFIX) {
            self.access_keys.push(AccessKey::from_text(text)?);
        } else if text.trim().starts_with(KEY_PREFIX) {
            self.add_key(Key::from_jazmin_text(text)?);
        } else {
            self.add_key(Key::from_hex(text)?);
        }
        Ok(())
    }

    /// The local keys.
    pub fn keys(&self) -> &[Key] {
        &self.keys
    }

    /// The access keys.
    pub fn access_keys(&self) -> &[AccessKey] {
        &self.access_keys
    }

    /// The unlock tokens.
    pub fn tokens(&self) -> &[UnlockToken] {
        &self.tokens
    }

    /// The passwords.
    pub fn passwords(&self) -> &[Password] {
        &self.passwords
    }

    pub(crate) fn identities(&self) -> &[Identity] {
        &self.identities
    }

    /// Those of the identities, then those that were given.
    pub(crate) fn recipients(&self) -> impl Iterator<Item = Recipient> {
        self.identities.iter().map(Identity::recipient).chain(self.recipients.iter().copied())
    }

    /// The number of entries, of every kind.
    pub fn len(&self) -> usize {
        let locking = self.keys.len() + self.services.len() + self.passwords.len() + self.recipients.len();
        locking + self.identities.len() + self.access_keys.len() + self.tokens.len()
    }

    /// Whether nothing was supplied.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A keyring for each entry, as each would get a slot of its own. The tokens go with every access key.
    pub fn split(self) -> impl Iterator<Item = Self> {
        let Self { keys, services, passwords, identities, recipients, access_keys, tokens } = self;
        let none = Self::default;
        (keys.into_iter().map(Self::from))
            .chain(services.into_iter().map(move |service| Self { services: vec![service], ..none() }))
            .chain(passwords.into_iter().map(move |password| Self { passwords: vec![password], ..none() }))
            .chain(identities.into_iter().map(move |identity| Self { identities: vec![identity], ..none() }))
            .chain(recipients.into_iter().map(move |recipient| Self { recipients: vec![recipient], ..none() }))
            .chain(access_keys.into_iter().map(move |key| Self {
                access_keys: vec![key],
                tokens: tokens.clone(),
                ..none()
            }))
    }

    /// The local keys, then the services.
    pub fn providers(&self) -> impl Iterator<Item = &dyn KeyProvider> {
        let keys = self.keys.iter().map(|key| key as &dyn KeyProvider);
        keys.chain(self.services.iter().map(|service| service.as_ref() as &dyn KeyProvider))
    }

    /// The data key, from the first provider that owns the envelope.
    pub fn open_envelope(&self, envelope: &Envelope) -> Result<Key> {
        match self.find_owner(envelope)? {
            Some((key, _)) => Ok(key),
            None if self.is_empty() => Err(CryptoError::NoKey.into()),
            None => Err(CryptoError::WrongKey { needed: format!("the {envelope}") }.into()),
        }
    }

    /// The first provider that opens the envelope, and what it gave. One that fails does not bar the others.
    pub(crate) fn find_owner(&self, envelope: &Envelope) -> Result<Option<(Key, &dyn KeyProvider)>> {
        let mut failure = None;
        for provider in self.providers() {
            match provider.unwrap(envelope) {
                Ok(Some(key)) => return Ok(Some((key, provider))),
                Ok(None) => {}
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or(Ok(None), Err)
    }

    /// Wraps `key` for each entry: local keys, services, passwords, identities, then recipients.
    pub fn make_slots(&self, key: &ArchiveKey) -> Result<Vec<Slot>> {
        if !self.access_keys.is_empty() || !self.tokens.is_empty() {
            return Err(CryptoError::AccessKeyLocks.into());
        }
        (self.providers().map(|provider| Slot::for_provider(provider, key)))
            .chain(self.passwords.iter().map(|password| Slot::for_password(password, key)))
            .chain(self.recipients().map(|recipient| Slot::for_recipient(&recipient, key)))
            .collect()
    }

    /// The data key, from the first slot that an entry opens. A slot that fails does not bar the others.
    pub fn unlock(&self, slots: &[Slot]) -> Result<ArchiveKey> {
        if slots.len() > Slot::MAX_COUNT {
            return Err(CryptoError::TooManySlots.into());
        }
        let too_costly = !Cost::are_allowed(&slots.iter().filter_map(Slot::cost).collect::<Vec<_>>());
        let mut failure = (too_costly && !self.passwords.is_empty()).then(|| CryptoError::TooCostly.into());
        for slot in slots.iter().filter(|slot| !too_costly || slot.cost().is_none()) {
            match slot.open(self) {
                Ok(Some((key, _))) => return Ok(key),
                Ok(None) => {}
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        let needed = slots.iter().map(|slot| format!("the {slot}")).collect::<Vec<_>>().join(" or ");
        Err(failure.unwrap_or_else(|| CryptoError::WrongKey { needed }.into()))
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
