//! The keys for an operation, and how much their presence means.

use permafrost_crypto::{Key, Keyring};
use permafrost_model::{Error, Result};

const VARIABLE: &str = "PERMAFROST_KEY";

/// Keys that open archives and lock new ones. The default is none.
#[derive(Clone, Debug, Default)]
pub struct Keys {
    pub(crate) ring: Keyring,
    /// A key from the environment is not aimed at one archive, so a plain archive is no surprise.
    pub(crate) is_ambient: bool,
}

impl Keys {
    /// The key in `PERMAFROST_KEY`, if that is set and not empty. It leaves plain archives readable.
    pub fn from_environment() -> Result<Self> {
        let Some(value) = std::env::var_os(VARIABLE).filter(|value| !value.is_empty()) else {
            return Ok(Self::default());
        };
        let key = Key::from_variable(&value.to_string_lossy()).map_err(|error| Error::from(error).at(VARIABLE))?;
        Ok(Self { ring: key.into(), is_ambient: true })
    }

    /// These keys, or that of the environment if there are none.
    pub fn or_environment(ring: Keyring) -> Result<Self> {
        if ring.is_empty() { Self::from_environment() } else { Ok(ring.into()) }
    }

    /// The keys to give to an operation that insists on an encrypted archive where it gets any.
    pub(crate) fn for_archive(&self, is_encrypted: bool) -> Keyring {
        if self.is_ambient && !is_encrypted { Keyring::default() } else { self.ring.clone() }
    }
}

/// With these, a plain archive is an error, so that a forgery cannot pass for the encrypted one.
impl From<Keyring> for Keys {
    fn from(ring: Keyring) -> Self {
        Self { ring, is_ambient: false }
    }
}
