//! Key slots: an archive's data key, wrapped once for each party that may read it.

use std::fmt;

use permafrost_model::Result;
use zeroize::Zeroizing;

use crate::archive_key::{SALT_LEN, derive, new_salt};
use crate::password::Cost;
use crate::{ArchiveKey, Cipher, CryptoError, Envelope, Identity, Key, KeyProvider, Keyring, Password, Recipient};

const PROVIDER: u8 = 1;
const PASSWORD: u8 = 2;
const RECIPIENT: u8 = 3;
const SEALED_LEN: usize = Key::BYTES + Cipher::OVERHEAD;
const PROVIDER_LABEL: &str = "permafrost 2 provider slot";

/// One way to unlock a format 2 archive. It displays as a description that holds no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    /// The kind, its fields, and the data key sealed with all of those as context.
    bytes: Vec<u8>,
    kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Kind {
    Provider {
        salt: [u8; SALT_LEN],
        envelope: Envelope,
    },
    Password {
        salt: [u8; SALT_LEN],
        cost: Cost,
    },
    Recipient {
        recipient: Recipient,
        ephemeral: Recipient,
    },
    /// From a later release. The other slots still work.
    Unknown,
}

impl Slot {
    /// No archive has more, which bounds the work of trying them.
    pub const MAX_COUNT: usize = 64;

    /// Reads a stored slot. One that this release cannot read is kept, and opens nothing.
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self { kind: Kind::parse(&bytes).unwrap_or(Kind::Unknown), bytes }
    }

    /// The slot as stored.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn for_provider(provider: &dyn KeyProvider, key: &ArchiveKey) -> Result<Self> {
        let (salt, made) = (new_salt()?, provider.make_data_key()?);
        let mut fields = [&[PROVIDER][..], &salt].concat();
        let Envelope { provider, key_id, wrapped } = &made.envelope;
        for field in [provider.as_bytes(), key_id.as_bytes(), wrapped] {
            fields.extend(u16::try_from(field.len()).map_err(|_| CryptoError::MalformedSlot)?.to_le_bytes());
            fields.extend(field);
        }
        Self::seal(fields, &derive(made.key.as_bytes(), &salt, PROVIDER_LABEL), key)
    }

    pub(crate) fn for_password(password: &Password, key: &ArchiveKey) -> Result<Self> {
        let (salt, cost) = (new_salt()?, Cost::DEFAULT);
        let mut fields = [&[PASSWORD][..], &salt].concat();
        fields.extend([cost.memory_kib, cost.passes, cost.lanes].into_iter().flat_map(u32::to_le_bytes));
        Self::seal(fields, &password.stretch(&salt, cost)?, key)
    }

    pub(crate) fn for_recipient(recipient: &Recipient, key: &ArchiveKey) -> Result<Self> {
        let ephemeral = Identity::generate()?;
        let public_keys = [recipient.0, ephemeral.recipient().0].concat();
        Self::seal([&[RECIPIENT][..], &public_keys].concat(), &ephemeral.agree(recipient, &public_keys)?, key)
    }

    fn seal(mut fields: Vec<u8>, wrapping: &Key, key: &ArchiveKey) -> Result<Self> {
        fields.extend(Cipher::new(wrapping).seal(key.0.as_bytes(), &fields)?);
        Ok(Self::from_bytes(fields))
    }

    fn unseal(&self, wrapping: &Key) -> Option<ArchiveKey> {
        let (fields, sealed) = self.bytes.split_last_chunk::<SEALED_LEN>()?;
        let plain = Zeroizing::new(Cipher::new(wrapping).open(sealed, fields).ok()?);
        Some(ArchiveKey(Key::from_bytes(plain.as_slice().try_into().ok()?)))
    }

    /// The cost of trying a password on it.
    pub(crate) fn cost(&self) -> Option<Cost> {
        if let Kind::Password { cost, .. } = self.kind { Some(cost) } else { None }
    }

    /// The data key and the entry of `keys` that gave it; `None` where the slot is another's.
    pub(crate) fn open<'a>(&self, keys: &'a Keyring) -> Result<Option<(ArchiveKey, Owner<'a>)>> {
        match &self.kind {
            Kind::Provider { salt, envelope } => {
                if let Some((unwrapped, provider)) = keys.find_owner(envelope)? {
                    let key = self.unseal(&derive(unwrapped.as_bytes(), salt, PROVIDER_LABEL));
                    return Ok(Some((key.ok_or(CryptoError::Forged)?, Owner::Provider(provider))));
                }
            }
            Kind::Password { salt, cost } => {
                for password in keys.passwords() {
                    if let Some(key) = self.unseal(&password.stretch(salt, *cost)?) {
                        return Ok(Some((key, Owner::Password(password))));
                    }
                }
            }
            Kind::Recipient { recipient, ephemeral } => {
                if let Some(identity) = keys.identities().iter().find(|identity| identity.recipient() == *recipient) {
                    let wrapping = identity.agree(ephemeral, &[recipient.0, ephemeral.0].concat());
                    let key = wrapping.ok().and_then(|wrapping| self.unseal(&wrapping));
                    return Ok(Some((key.ok_or(CryptoError::Forged)?, Owner::Recipient(*recipient))));
                }
            }
            Kind::Unknown => {}
        }
        Ok(None)
    }

    /// Whether it is for one of `keys`, be that a secret or a recipient.
    pub fn is_for(&self, keys: &Keyring) -> Result<bool> {
        match self.kind {
            Kind::Recipient { recipient, .. } => Ok(keys.recipients().any(|other| other == recipient)),
            _ => Ok(self.open(keys)?.is_some()),
        }
    }

    /// A slot for the same party that holds `key` instead. Only a recipient's can be made without its secret.
    pub fn rewrap(&self, keys: &Keyring, key: &ArchiveKey) -> Result<Self> {
        let owner = match self.kind {
            Kind::Recipient { recipient, .. } => Owner::Recipient(recipient),
            _ => self.open(keys)?.ok_or_else(|| CryptoError::CannotRewrap { slot: self.to_string() })?.1,
        };
        match owner {
            Owner::Provider(provider) => Self::for_provider(provider, key),
            Owner::Password(password) => Self::for_password(password, key),
            Owner::Recipient(recipient) => Self::for_recipient(&recipient, key),
        }
    }
}

/// The party that a slot is for.
pub(crate) enum Owner<'a> {
    Provider(&'a dyn KeyProvider),
    Password(&'a Password),
    Recipient(Recipient),
}

impl Kind {
    fn parse(bytes: &[u8]) -> Option<Self> {
        fn array<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
            rest.split_off(..N)?.try_into().ok()
        }
        fn counted(rest: &mut &[u8]) -> Option<Vec<u8>> {
            let length = usize::from(u16::from_le_bytes(array(rest)?));
            rest.split_off(..length).map(<[u8]>::to_vec)
        }
        let text = |rest: &mut &[u8]| String::from_utf8(counted(rest)?).ok();
        let number = |rest: &mut &[u8]| array(rest).map(u32::from_le_bytes);
        let rest = &mut &*bytes;
        let kind = match *rest.split_off_first()? {
            PROVIDER => Self::Provider {
                salt: array(rest)?,
                envelope: Envelope { provider: text(rest)?, key_id: text(rest)?, wrapped: counted(rest)? },
            },
            PASSWORD => Self::Password {
                salt: array(rest)?,
                cost: Cost { memory_kib: number(rest)?, passes: number(rest)?, lanes: number(rest)? },
            },
            RECIPIENT => Self::Recipient { recipient: Recipient(array(rest)?), ephemeral: Recipient(array(rest)?) },
            _ => return None,
        };
        (rest.len() == SEALED_LEN).then_some(kind)
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Provider { envelope, .. } => envelope.fmt(f),
            Kind::Password { .. } => f.write_str("password"),
            Kind::Recipient { recipient, .. } => write!(f, "recipient {recipient}"),
            Kind::Unknown => f.write_str("key of a kind that this release lacks"),
        }
    }
}

#[cfg(test)]
mod tests {
    use permafrost_model::ErrorKind;
    use proptest::prelude::*;

    use super::*;

    fn password(text: &str) -> Keyring {
        let mut keys = Keyring::default();
        keys.add_password(Password::new(text).unwrap());
        keys
    }

    #[test]
    fn a_password_opens_its_slot_with_or_without_a_line_end() {
        let key = ArchiveKey::generate().unwrap();
        let slots = password("correct horse\r\n").make_slots(&key).unwrap();
        assert_eq!(password("correct horse").unlock(&slots).unwrap().sign(b""), key.sign(b""));
        let error = password("wrong horse").unlock(&slots).unwrap_err();
        assert_eq!(error.to_string(), "the key is wrong; this archive needs the password");
        assert!(Password::new("\n").is_err());
    }

    #[test]
    fn a_slot_cannot_demand_unbounded_work() {
        let demanding = |memory_kib: u32, passes: u32| {
            let cost = [memory_kib, passes, 1].map(u32::to_le_bytes).concat();
            Slot::from_bytes([&[PASSWORD][..], &[0; SALT_LEN], &cost, &[0; SEALED_LEN]].concat())
        };
        for slots in [vec![demanding(2 << 20, 1)], vec![demanding(64, u32::MAX)], vec![demanding(1 << 20, 1); 17]] {
            assert_eq!(password("any").unlock(&slots).unwrap_err().kind(), ErrorKind::Limit);
        }
        let (endless, key) = (demanding(64, u32::MAX), ArchiveKey::generate().unwrap());
        assert_eq!(endless.is_for(&password("any")).unwrap_err().kind(), ErrorKind::Limit);
        assert_eq!(endless.rewrap(&password("any"), &key).unwrap_err().kind(), ErrorKind::Limit);
    }

    #[test]
    fn a_recipient_can_write_but_only_its_identity_can_read() {
        let (identity, key) = (Identity::generate().unwrap(), ArchiveKey::generate().unwrap());
        let (mut writer, mut reader) = (Keyring::default(), Keyring::default());
        writer.add_recipient(identity.recipient());
        reader.add_key_text(&identity.to_text()).unwrap();
        let slots = writer.make_slots(&key).unwrap();
        assert_eq!(writer.unlock(&slots).unwrap_err().kind(), ErrorKind::Key);
        assert_eq!(reader.unlock(&slots).unwrap().sign(b""), key.sign(b""));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_altered_slot_opens_nothing(at: prop::sample::Index, bit in 0..8_u8) {
            let keys = Keyring::from(Key::from_bytes([7; 32]));
            let mut bytes = keys.make_slots(&ArchiveKey::generate().unwrap()).unwrap().remove(0).bytes;
            let at = at.index(bytes.len());
            prop_assert!(keys.unlock(&[Slot::from_bytes(bytes[..at].to_vec())]).is_err());
            bytes[at] ^= 1_u8 << bit;
            prop_assert!(keys.unlock(&[Slot::from_bytes(bytes)]).is_err());
        }
    }
}
