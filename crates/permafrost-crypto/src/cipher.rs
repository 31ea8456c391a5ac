//! AES-256-GCM with a random nonce: `nonce (12) | ciphertext | tag (16)`.

use ring::aead::{AES_256_GCM, Aad, LessSafeKey, MAX_TAG_LEN, NONCE_LEN, Nonce, UnboundKey};

use crate::key::fill_random;
use crate::{CryptoError, Key};

/// A key that is ready to seal and open, from any thread.
#[derive(Clone)]
pub struct Cipher(LessSafeKey);

impl Cipher {
    /// The bytes that sealing adds.
    pub const OVERHEAD: usize = NONCE_LEN + MAX_TAG_LEN;

    /// Expands the key.
    pub fn new(key: &Key) -> Self {
        Self(LessSafeKey::new(UnboundKey::new(&AES_256_GCM, key.as_bytes()).expect("every key has 256 bits")))
    }

    /// Encrypts `plain` so that it opens only with the same `context`, which is not stored.
    pub fn seal(&self, plain: &[u8], context: &[u8]) -> Result<Vec<u8>, CryptoError> {
        let mut nonce = [0; NONCE_LEN];
        fill_random(&mut nonce)?;
        let mut sealed = Vec::with_capacity(plain.len() + Self::OVERHEAD);
        sealed.extend_from_slice(&nonce);
        sealed.extend_from_slice(plain);
        let nonce = Nonce::assume_unique_for_key(nonce);
        let tag = self.0.seal_in_place_separate_tag(nonce, Aad::from(context), &mut sealed[NONCE_LEN..]);
        sealed.extend_from_slice(tag.map_err(|_| CryptoError::TooLong { bytes: plain.len() })?.as_ref());
        Ok(sealed)
    }

    /// Checks and decrypts what [`seal`](Self::seal) made.
    pub fn open(&self, sealed: &[u8], context: &[u8]) -> Result<Vec<u8>, CryptoError> {
        let (nonce, rest) = sealed.split_first_chunk().ok_or(CryptoError::NotAuthentic)?;
        let mut plain = rest.to_vec();
        let opened = self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(context), &mut plain);
        let length = opened.map_err(|_| CryptoError::NotAuthentic)?.len();
        plain.truncate(length);
        Ok(plain)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn test_case_14_of_the_gcm_specification_opens() {
        let sealed = "000000000000000000000000cea7403d4d606b6e074ec5d3baf39d18d0d1c8a799996bf0265b98b5d48ab919";
        let cipher = Cipher::new(&Key::from_bytes([0; 32]));
        assert_eq!(cipher.open(&hex::decode(sealed).unwrap(), b"").unwrap(), [0; 16]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn only_the_very_bytes_open(plain: Vec<u8>, at: prop::sample::Index) {
            let cipher = Cipher::new(&Key::from_bytes([7; 32]));
            let mut sealed = cipher.seal(&plain, b"here").unwrap();
            prop_assert_ne!(&sealed, &cipher.seal(&plain, b"here").unwrap());
            prop_assert_eq!(sealed.len(), plain.len() + Cipher::OVERHEAD);
            prop_assert_eq!(cipher.open(&sealed, b"here").unwrap(), plain);
            let at = at.index(sealed.len());
            prop_assert!(cipher.open(&sealed[..at], b"here").is_err());
            sealed[at] ^= 1;
            prop_assert!(cipher.open(&sealed, b"here").is_err());
        }
    }
}
