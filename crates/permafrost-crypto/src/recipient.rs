//! X25519 key pairs, so that a job can write archives that it cannot read.

use std::fmt;
use std::str::FromStr;

use ring::digest::{SHA256, digest};
use x25519_dalek::{PublicKey, StaticSecret};
use zeroize::Zeroizing;

use crate::archive_key::derive;
use crate::{CryptoError, Key};

const RECIPIENT_PREFIX: &str = "pfr1-";
pub(crate) const IDENTITY_PREFIX: &str = "pfi1-";

/// A public key. Its text is `pfr1-` and 72 hexadecimal digits, of which the last 8 catch a slip in copying.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recipient(pub(crate) [u8; 32]);

/// The secret that reads what was written for its [`Recipient`]. Its text is `pfi1-` and 64 hexadecimal digits.
#[derive(Clone, Debug)]
pub struct Identity(Key);

impl Identity {
    /// Draws a new identity from the system's generator.
    pub fn generate() -> Result<Self, CryptoError> {
        Key::generate().map(Self)
    }

    /// Reads a key file's content, with any whitespace around it.
    pub fn from_text(text: &str) -> Result<Self, CryptoError> {
        Key::from_hex(text.trim().strip_prefix(IDENTITY_PREFIX).ok_or(CryptoError::MalformedKey)?).map(Self)
    }

    /// The form that a key file holds.
    pub fn to_text(&self) -> Zeroizing<String> {
        Zeroizing::new([IDENTITY_PREFIX, &self.0.to_hex()].concat())
    }

    /// The public half.
    pub fn recipient(&self) -> Recipient {
        Recipient(PublicKey::from(&self.secret()).to_bytes())
    }

    /// The key that this identity and the holder of `other` can both derive.
    pub(crate) fn agree(&self, other: &Recipient, salt: &[u8]) -> Result<Key, CryptoError> {
        let shared = self.secret().diffie_hellman(&PublicKey::from(other.0));
        // A point of small order would give a secret that everyone knows.
        let key = shared.was_contributory().then(|| derive(shared.as_bytes(), salt, "permafrost 2 recipient slot"));
        key.ok_or(CryptoError::MalformedRecipient)
    }

    fn secret(&self) -> StaticSecret {
        StaticSecret::from(*self.0.as_bytes())
    }
}

impl fmt::Display for Recipient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{RECIPIENT_PREFIX}{}{}", hex::encode(self.0), hex::encode(&digest(&SHA256, &self.0).as_ref()[..4]))
    }
}

impl FromStr for Recipient {
    type Err = CryptoError;

    fn from_str(text: &str) -> Result<Self, CryptoError> {
        let (text, mut recipient) = (text.trim(), Self([0; 32]));
        let digits = text.get(RECIPIENT_PREFIX.len()..RECIPIENT_PREFIX.len() + 64).unwrap_or_default();
        let parsed = hex::decode_to_slice(digits, &mut recipient.0).is_ok();
        let intact = parsed && recipient.to_string().eq_ignore_ascii_case(text);
        intact.then_some(recipient).ok_or(CryptoError::MalformedRecipient)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_public_key_matches_rfc_7748() {
        let secret = "pfi1-77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a";
        let identity = Identity::from_text(&format!("{secret}\n")).unwrap();
        assert_eq!(*identity.to_text(), secret);
        let public = "pfr1-8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a";
        assert!(identity.recipient().to_string().starts_with(public));
    }

    #[test]
    fn a_miscopied_recipient_is_refused() {
        let recipient = Identity(Key::from_bytes([7; 32])).recipient();
        let text = recipient.to_string();
        assert_eq!(text.parse::<Recipient>().unwrap(), recipient);
        for at in 0..text.len() {
            let mut slipped = text.clone();
            slipped.replace_range(at..=at, if &text[at..=at] == "0" { "1" } else { "0" });
            assert!(slipped.parse::<Recipient>().is_err() && text[..at].parse::<Recipient>().is_err());
        }
    }

    #[test]
    fn a_point_of_small_order_is_refused() {
        assert!(Identity::generate().unwrap().agree(&Recipient([0; 32]), b"").is_err());
    }
}
