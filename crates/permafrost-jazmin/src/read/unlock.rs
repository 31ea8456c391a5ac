//! From the keys that a user gave to a file's secrets and its header.

use permafrost_crypto::{CryptoError, Key, Keyring};
use permafrost_model::Result;
use permafrost_store::Object;

use super::Version;
use crate::JazminError;
use crate::error::{Malformed, ensure};
use crate::layout::catalog::{self, Header, Salts};
use crate::layout::envelope::{Codec, Envelope};
use crate::layout::frame::Preamble;
use crate::layout::json;
use crate::layout::section::SectionId;
use crate::locks::grant::check_expiry;
use crate::locks::signature::{Signer, Statement, fingerprint};
use crate::locks::slots::{OwnerBundle, Slot, parse_list, slot_id};
use crate::locks::vault::{Owner, Secrets, Vault, stretch, wrong_key};
use crate::locks::{now_ms, sha256};

const SALT_BYTES: usize = 32;

pub fn unlock(
    object: &dyn Object,
    version: &Version,
    header: &[u8],
    key_slots: &[u8],
    keys: &Keyring,
) -> Result<(Vault, Header)> {
    let preamble = &version.preamble;
    let open = |secrets| -> Result<(Vault, Header)> {
        let vault = Vault { preamble: preamble.clone(), secrets };
        let payload = vault.open(&SectionId::header(), header).map_err(|error| error.at("the header"))?;
        Ok((vault, catalog::decode(&payload)?))
    };
    if !preamble.has(Preamble::ENCRYPTED) {
        return open(Secrets::Plain);
    }
    if preamble.has(Preamble::SHARED) {
        let (vault, header) = open(KeySlots::read(object, version, header, key_slots)?.unlock(keys)?)?;
        if let Secrets::Holder(bundle) = &vault.secrets {
            check_expiry(bundle, header.created_ms.max(header.modified_ms), now_ms())?;
        }
        return Ok((vault, header));
    }
    let masters: Vec<Key> = match preamble.has(Preamble::PASSWORD) {
        true => keys.passwords().iter().map(|password| stretch(password, preamble)).collect::<Result<_>>()?,
        false => keys.keys().to_vec(),
    };
    for master in masters {
        let (vault, header) = match open(Secrets::Master(master.clone(), Salts::default())) {
            Err(error) if matches!(error.downcast_ref(), Some(CryptoError::NotAuthentic)) => continue,
            outcome => outcome?,
        };
        let salts = header.salts.clone().unwrap_or_default();
        ensure(salts.data.len() == SALT_BYTES && salts.index.len() == SALT_BYTES, "the header lacks its keyring")?;
        return Ok((Vault { secrets: Secrets::Master(master, salts), ..vault }, header));
    }
    Err(wrong_key(preamble).into())
}

/// The key slots of a shared file whose signature holds.
struct KeySlots<'a> {
    object: &'a dyn Object,
    preamble: &'a Preamble,
    signer: Vec<u8>,
    list: Vec<u8>,
}

impl<'a> KeySlots<'a> {
    fn read(object: &'a dyn Object, version: &'a Version, header: &[u8], list: &[u8]) -> Result<Self> {
        let Version { preamble, trailer, .. } = version;
        let signature = object.read(trailer.signature.range())?;
        let statement =
            Statement { file_id: &preamble.file_id, key_slots_digest: &sha256(list), header_digest: &sha256(header) };
        Ok(Self {
            object,
            preamble,
            signer: statement.verify(as_stored(&signature)?)?.into(),
            list: as_stored(list)?.into(),
        })
    }

    fn unlock(&self, keys: &Keyring) -> Result<Secrets> {
        if let Some(key) = keys.keys().iter().find(|key| Signer::new(key).public == self.signer) {
            let bundle = self.slot(key)?.and_then(|slot| slot.open(self.preamble, key, None));
            let OwnerBundle { header, owner } = json::parse(&bundle.ok_or(Malformed("the owner has no key slot"))?)?;
            return Ok(Secrets::Owner(Owner { key: key.clone(), header: header.0, root: owner.0 }));
        }
        if keys.keys().is_empty() && keys.access_keys().is_empty() {
            return Err(wrong_key(self.preamble).into());
        }
        let mut refusal = JazminError::OtherOwner;
        for key in keys.access_keys().iter().filter(|key| key.owner == fingerprint(&self.signer)) {
            let (bundle, reason) = match self.slot(&key.secret)? {
                None => (None, JazminError::NotGranted),
                Some(slot) if !slot.is_online => (slot.open(self.preamble, &key.secret, None), JazminError::NotGranted),
                Some(_) if keys.tokens().is_empty() => (None, JazminError::TokenNeeded),
                Some(slot) => {
                    let bundle =
                        keys.tokens().iter().find_map(|token| slot.open(self.preamble, &key.secret, Some(&token.0)));
                    (bundle, JazminError::WrongToken)
                }
            };
            match bundle {
                Some(bundle) => return Ok(Secrets::Holder(json::parse(&bundle)?)),
                None => refusal = reason,
            }
        }
        Err(refusal.into())
    }

    fn slot(&self, secret: &Key) -> Result<Option<Slot>> {
        let (id, pages) = (slot_id(secret), parse_list(&self.list)?);
        let Some((_, page)) = pages.iter().rfind(|(first, _)| *first <= id) else { return Ok(None) };
        let section = self.object.read(page.range())?;
        ensure(page.digest == sha256(&section), "a page of key slots is not the one that the owner signed")?;
        Ok(Slot::find(as_stored(&section)?, id)?)
    }
}

/// The payload of a section that may be neither compressed nor encrypted.
fn as_stored(section: &[u8]) -> Result<&[u8]> {
    let (envelope, payload) = Envelope::parse(section)?;
    let is_stored =
        envelope.codec == Codec::None && !envelope.is_encrypted && envelope.raw_length as usize == payload.len();
    ensure(is_stored, "key slots or the signature are compressed or encrypted")?;
    Ok(payload)
}
