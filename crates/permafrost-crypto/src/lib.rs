//! Keys, sealing and key slots for Permafrost archives. This crate knows no table, layout or network.
//!
//! A [`Keyring`] holds what the user supplied. It yields the [`Key`] of an archive, and a [`Cipher`] uses that.
//! Format 2 keeps its [`ArchiveKey`] in [`Slot`]s, one for each entry of the writer's keyring.
//!
//! ```
//! use permafrost_crypto::{Cipher, Key};
//!
//! let key = Key::generate()?;
//! let sealed = Cipher::new(&key).seal(b"cold", b"chunk 0")?;
//! let cipher = Cipher::new(&Key::from_hex(&key.to_hex())?);
//! assert_eq!(cipher.open(&sealed, b"chunk 0")?, b"cold");
//! assert!(cipher.open(&sealed, b"chunk 1").is_err());
//! # Ok::<(), permafrost_crypto::CryptoError>(())
//! ```

mod archive_key;
mod cipher;
mod error;
mod jazmin;
mod key;
mod keyring;
mod password;
mod provider;
mod recipient;
mod slot;

pub use archive_key::{ArchiveKey, FrameCipher};
pub use cipher::Cipher;
pub use error::CryptoError;
pub use jazmin::{AccessKey, UnlockToken};
pub use key::Key;
pub use keyring::Keyring;
pub use password::Password;
pub use provider::{DataKey, Envelope, KeyProvider};
pub use recipient::{Identity, Recipient};
pub use slot::Slot;
