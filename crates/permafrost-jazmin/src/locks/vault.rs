//! Seals and opens sections, each under a key of its own.

use std::num::NonZeroU32;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use permafrost_crypto::{Cipher, CryptoError, Key, Keyring, Password};
use permafrost_model::Result;
use ring::{hmac, pbkdf2};

use super::derive;
use super::slots::Bundle;
use crate::JazminError;
use crate::error::{Malformed, ensure};
use crate::layout::EVERYONE;
use crate::layout::catalog::Salts;
use crate::layout::envelope::{Envelope, Packed, unpack};
use crate::layout::frame::Preamble;
use crate::layout::json::Base64;
use crate::layout::section::{Lock, SectionId};

const DEFAULT_ITERATIONS: u32 = 600_000;
const ALLOWED_ITERATIONS: std::ops::RangeInclusive<u32> = 1_000..=10_000_000;
const PARTITION_ID_BYTES: usize = 12;

/// A file's identity, and what one reader or writer knows of its secrets.
#[derive(Clone)]
pub struct Vault {
    pub preamble: Preamble,
    pub secrets: Secrets,
}

#[derive(Clone)]
pub enum Secrets {
    Plain,
    /// A key or a password. The salts are known once the header is open.
    Master(Key, Salts),
    Owner(Owner),
    /// What an access key was granted.
    Holder(Box<Bundle>),
}

/// Everything in a shared file derives from these.
#[derive(Clone)]
pub struct Owner {
    pub key: Key,
    pub header: Key,
    pub root: Key,
}

impl Vault {
    /// Draws the identity and secrets of a new file.
    pub fn create(keys: &Keyring, shared: bool) -> Result<Self> {
        let random = || Key::generate().map(|key| *key.as_bytes());
        let mut preamble = Preamble::default();
        preamble.file_id.copy_from_slice(&random()?[..16]);
        if keys.is_empty() && !shared {
            return Ok(Self { preamble, secrets: Secrets::Plain });
        }
        (preamble.flags, preamble.salt) = (Preamble::ENCRYPTED, random()?);
        let salts = Salts { data: random()?.into(), index: random()?.into(), files: random()?.into() };
        let secrets = match (keys.len(), keys.keys(), keys.passwords()) {
            (1, [key], _) if shared => {
                preamble.flags |= Preamble::SHARED;
                Secrets::Owner(Owner { key: key.clone(), header: Key::generate()?, root: Key::generate()? })
            }
            (1, [key], _) => Secrets::Master(key.clone(), salts),
            (1, _, [password]) if !shared => {
                preamble.flags |= Preamble::PASSWORD;
                preamble.iterations = DEFAULT_ITERATIONS;
                Secrets::Master(stretch(password, &preamble)?, salts)
            }
            _ => return Err(JazminError::NotOneKey.into()),
        };
        Ok(Self { preamble, secrets })
    }

    pub fn is_shared(&self) -> bool {
        self.preamble.has(Preamble::SHARED)
    }

    pub fn owner(&self) -> Result<&Owner> {
        match &self.secrets {
            Secrets::Owner(owner) => Ok(owner),
            Secrets::Holder(_) => Err(JazminError::NotOwner.into()),
            Secrets::Plain | Secrets::Master(..) => Err(JazminError::NotShared.into()),
        }
    }

    /// The id of a partition or file group. Only the owner of a shared file can tell it from the name.
    pub fn id_of(&self, name: &str) -> Vec<u8> {
        let Secrets::Owner(owner) = &self.secrets else { return Vec::new() };
        let key = derive(&[&owner.root], &self.preamble.salt, "partition-id");
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), name.as_bytes()).as_ref()[..PARTITION_ID_BYTES]
            .into()
    }

    /// The secret of a partition, a column group or a file group of a shared file, if it is known.
    pub fn secret(&self, lock: &Lock) -> Option<Key> {
        let granted = |secret: Option<&Base64>| secret.map(|secret| secret.0.clone());
        match (&self.secrets, lock) {
            (Secrets::Owner(owner), _) => {
                let label = match lock {
                    Lock::Header | Lock::Catalog => return Some(owner.header.clone()),
                    Lock::Owner => return Some(owner.root.clone()),
                    Lock::Partition(id) => format!("partition/{id}"),
                    Lock::Columns(group) => format!("column-group/{group}"),
                    Lock::Files(id) => format!("file-group/{id}"),
                    _ => return None,
                };
                Some(derive(&[&owner.root], &self.preamble.salt, &label))
            }
            (Secrets::Holder(bundle), Lock::Header | Lock::Catalog) => Some(bundle.header.0.clone()),
            (Secrets::Holder(bundle), Lock::Partition(id)) => granted(bundle.partitions.get(id)),
            (Secrets::Holder(bundle), Lock::Columns(group)) => granted(bundle.columns.get(group)),
            (Secrets::Holder(bundle), Lock::Files(id)) => granted(bundle.files.get(id)),
            _ => None,
        }
    }

    /// Whether this is more than an access key, or one that was granted the secret.
    pub fn sees(&self, lock: &Lock) -> bool {
        !matches!(self.secrets, Secrets::Holder(_)) || self.secret(lock).is_some()
    }

    /// `None` for a section that is not encrypted.
    fn cipher(&self, id: &SectionId) -> Result<Option<Cipher>> {
        let (salt, secret) = (&self.preamble.salt[..], |lock| self.secret(lock).ok_or(JazminError::NotGranted));
        let key = match (&self.secrets, &id.lock) {
            (Secrets::Plain, _) | (_, Lock::Open) => return Ok(None),
            (_, Lock::Content(key)) => {
                derive(&[key.as_ref().ok_or(Malformed("an embedded file lacks its key"))?], salt, &id.name)
            }
            (Secrets::Master(key, _), Lock::Header) => derive(&[key], salt, &id.name),
            (Secrets::Master(key, salts), Lock::Owner) => derive(&[key], &salts.index, &id.name),
            (Secrets::Master(key, salts), Lock::Files(_)) => derive(&[key], &salts.files, &id.name),
            (Secrets::Master(key, salts), _) => derive(&[key], &salts.data, &id.name),
            (_, Lock::Cells { partition, group }) => {
                let (partition, group) = (Lock::Partition(partition.clone()), Lock::Columns(group.clone()));
                let [partition, group] =
                    [&partition, &group].map(|lock| self.secret(lock).ok_or(JazminError::NotGranted));
                derive(&[&partition?, &group?], salt, &id.name)
            }
            (_, lock) => derive(&[&secret(lock)?], salt, &id.name),
        };
        Ok(Some(Cipher::new(&key)))
    }

    fn context(&self, envelope: &Envelope, id: &SectionId) -> Vec<u8> {
        [&self.preamble.file_id[..], &envelope.head(), id.name.as_bytes()].concat()
    }

    /// The whole section, which has been opened again as a check.
    pub fn seal(&self, id: &SectionId, packed: &Packed) -> Result<Vec<u8>> {
        let cipher = self.cipher(id)?;
        let envelope = Envelope { codec: packed.codec, is_encrypted: cipher.is_some(), raw_length: packed.raw_length };
        let Some(cipher) = cipher else { return envelope.wrap(&packed.bytes) };
        let context = self.context(&envelope, id);
        let sealed = cipher.seal(&packed.bytes, &context)?;
        if cipher.open(&sealed, &context)? != packed.bytes {
            return Err(JazminError::Mismatch.into());
        }
        envelope.wrap(&sealed)
    }

    /// The raw payload of a whole section.
    pub fn open(&self, id: &SectionId, section: &[u8]) -> Result<Vec<u8>> {
        let (cipher, (envelope, payload)) = (self.cipher(id)?, Envelope::parse(section)?);
        ensure(envelope.is_encrypted == cipher.is_some(), "a section is not encrypted as the file is")?;
        let opened = cipher.map(|cipher| cipher.open(payload, &self.context(&envelope, id))).transpose()?;
        unpack(opened.as_deref().unwrap_or(payload), envelope.codec, envelope.raw_length)
    }
}

/// An id as it stands in section names and key slots.
pub fn id_text(id: &[u8]) -> String {
    if id.is_empty() { EVERYONE.into() } else { BASE64_URL_SAFE_NO_PAD.encode(id) }
}

pub fn stretch(password: &Password, preamble: &Preamble) -> Result<Key> {
    let iterations = NonZeroU32::new(preamble.iterations).filter(|count| ALLOWED_ITERATIONS.contains(&count.get()));
    let iterations = iterations.ok_or(JazminError::Iterations(preamble.iterations))?;
    let mut bytes = zeroize::Zeroizing::new([0; Key::BYTES]);
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, iterations, &preamble.salt, password.as_bytes(), bytes.as_mut());
    Ok(Key::from_bytes(*bytes))
}

/// How a file is locked, for people to read.
pub fn describe(preamble: &Preamble) -> Option<&'static str> {
    let ways = [
        (Preamble::SHARED, "owner key or an access key"),
        (Preamble::PASSWORD, "password"),
        (Preamble::ENCRYPTED, "key file"),
    ];
    ways.into_iter().find(|(flag, _)| preamble.has(*flag)).map(|(_, way)| way)
}

pub fn wrong_key(preamble: &Preamble) -> CryptoError {
    CryptoError::WrongKey { needed: format!("its own {}", describe(preamble).unwrap_or_default()) }
}
