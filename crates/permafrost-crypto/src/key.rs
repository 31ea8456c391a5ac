//! A 256-bit secret, and the ways to spell it.

use std::fmt;

use ring::rand::{SecureRandom, SystemRandom};
use zeroize::Zeroizing;

use crate::CryptoError;

/// A secret that is wiped when dropped and never printed.
#[derive(Clone)]
pub struct Key(Zeroizing<[u8; Key::BYTES]>);

impl Key {
    /// The length of every key.
    pub const BYTES: usize = 32;

    /// Takes the bytes as they are.
    pub fn from_bytes(bytes: [u8; Self::BYTES]) -> Self {
        Self(Zeroizing::new(bytes))
    }

    /// Draws a new key from the system's generator.
    pub fn generate() -> Result<Self, CryptoError> {
        let mut key = Self::from_bytes([0; Self::BYTES]);
        fill_random(key.0.as_mut())?;
        Ok(key)
    }

    /// Reads a key file's content: 64 hexadecimal digits, with any whitespace around them.
    pub fn from_hex(text: &str) -> Result<Self, CryptoError> {
        let mut key = Self::from_bytes([0; Self::BYTES]);
        hex::decode_to_slice(text.trim(), key.0.as_mut()).map_err(|_| CryptoError::MalformedKey)?;
        Ok(key)
    }

    /// Reads the value of `PERMAFROST_KEY`: 64 hexadecimal digits, `jzk1-` text, or 32 Latin-1 characters that are the bytes.
    pub fn from_variable(value: &str) -> Result<Self, CryptoError> {
        if value.chars().count() != Self::BYTES {
            if value.starts_with(crate::jazmin::KEY_PREFIX) {
                return Self::from_jazmin_text(value);
            }
            return Self::from_hex(value).map_err(|_| CryptoError::MalformedVariable);
        }
        let mut key = Self::from_bytes([0; Self::BYTES]);
        for (byte, character) in key.0.iter_mut().zip(value.chars()) {
            *byte = u8::try_from(character).map_err(|_| CryptoError::MalformedVariable)?;
        }
        Ok(key)
    }

    /// The form that a key file holds.
    pub fn to_hex(&self) -> Zeroizing<String> {
        Zeroizing::new(hex::encode(self.as_bytes()))
    }

    /// The secret itself.
    pub fn as_bytes(&self) -> &[u8; Self::BYTES] {
        &self.0
    }

    pub(crate) fn as_bytes_mut(&mut self) -> &mut [u8; Self::BYTES] {
        &mut self.0
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(..)")
    }
}

pub(crate) fn fill_random(bytes: &mut [u8]) -> Result<(), CryptoError> {
    SystemRandom::new().fill(bytes).map_err(|_| CryptoError::NoRandomness)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_variable_holds_digits_or_latin_1() {
        assert_eq!(Key::from_variable(&"é".repeat(32)).unwrap().as_bytes(), &[0xE9; 32]);
        assert_eq!(Key::from_variable(&"e9".repeat(32)).unwrap().as_bytes(), &[0xE9; 32]);
        for wrong in ["", "short", &"€".repeat(32), &"g".repeat(64)] {
            assert!(matches!(Key::from_variable(wrong), Err(CryptoError::MalformedVariable)));
        }
    }

    #[test]
    fn a_key_is_never_printed() {
        assert_eq!(format!("{:?}", Key::generate().unwrap()), "Key(..)");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_key_file_gives_back_its_key(bytes: [u8; 32]) {
            let digits = Key::from_bytes(bytes).to_hex();
            prop_assert_eq!(*Key::from_hex(&format!(" {}\r\n", *digits)).unwrap().as_bytes(), bytes);
            prop_assert!(Key::from_hex(&digits[2..]).is_err());
        }
    }
}
