//! Passwords, and the Argon2id work that turns one into a key.

use std::fmt;

use argon2::{Algorithm, Argon2, Params, Version};
use zeroize::Zeroizing;

use crate::{CryptoError, Key};

/// A secret that a person chose. It is wiped when dropped and never printed.
#[derive(Clone)]
pub struct Password(Zeroizing<Vec<u8>>);

/// What one guess at a password costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cost {
    pub memory_kib: u32,
    pub passes: u32,
    pub lanes: u32,
}

impl Cost {
    /// The second recommendation of RFC 9106.
    pub const DEFAULT: Self = Self { memory_kib: 64 << 10, passes: 3, lanes: 4 };
    /// The most memory that an archive may demand.
    const MAX_MEMORY_KIB: u32 = 1 << 20;
    /// The most kibibytes times passes that all of an archive's slots may demand: 85 slots of the default cost.
    const MAX_WORK: u64 = 16 << 20;

    /// Whether an archive may demand all these.
    pub fn are_allowed(costs: &[Self]) -> bool {
        let work = costs.iter().map(|cost| u64::from(cost.memory_kib) * u64::from(cost.passes));
        costs.iter().all(|cost| cost.memory_kib <= Self::MAX_MEMORY_KIB)
            && work.fold(0, u64::saturating_add) <= Self::MAX_WORK
    }
}

impl Password {
    /// Takes the bytes as they are, less one line end, so that a file and a prompt give the same password.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Result<Self, CryptoError> {
        let mut bytes = Zeroizing::new(bytes.into());
        if bytes.pop_if(|last| *last == b'\n').is_some() {
            bytes.pop_if(|last| *last == b'\r');
        }
        if bytes.is_empty() { Err(CryptoError::EmptyPassword) } else { Ok(Self(bytes)) }
    }

    /// The password itself.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn stretch(&self, salt: &[u8], cost: Cost) -> Result<Key, CryptoError> {
        if !Cost::are_allowed(&[cost]) {
            return Err(CryptoError::TooCostly);
        }
        let params =
            Params::new(cost.memory_kib, cost.passes, cost.lanes, None).map_err(|_| CryptoError::MalformedSlot)?;
        let mut key = Key::from_bytes([0; Key::BYTES]);
        let argon2 = Argon2::new(Algorithm::Argon2id, Version::V0x13, params);
        argon2.hash_password_into(&self.0, salt, key.as_bytes_mut()).map_err(|_| CryptoError::TooCostly)?;
        Ok(key)
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Password(..)")
    }
}
