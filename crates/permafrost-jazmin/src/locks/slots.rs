//! Key slots: each key's secrets, sealed for it alone, in pages that are sorted by key id.

use std::collections::BTreeMap;

use permafrost_crypto::{Cipher, Key};
use permafrost_model::Result;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::{DOMAIN, derive, short_digest};
use crate::error::{Malformed, Parsed};
use crate::layout::catalog::Reference;
use crate::layout::frame::Preamble;
use crate::layout::json::{self, Base64};
use crate::layout::wire::Cursor;

const PAGE_BYTES: usize = 16 << 10;
const TABLE_ENTRY_BYTES: usize = 16;
/// Set in the length of a slot that needs an unlock token.
const ONLINE: u32 = 1 << 31;

pub type SlotId = [u8; 8];

pub fn slot_id(secret: &Key) -> SlotId {
    short_digest(&Zeroizing::new([DOMAIN, b"slot-id", secret.as_bytes()].concat()))
}

/// What an access key's slot holds. Partitions and file groups are named by their ids.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Bundle {
    pub header: Base64,
    #[serde(default)]
    pub partitions: BTreeMap<String, Base64>,
    #[serde(default)]
    pub partition_names: BTreeMap<String, String>,
    #[serde(default)]
    pub columns: BTreeMap<String, Base64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub files: BTreeMap<String, Base64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub online: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub submission: Option<Base64>,
}

/// What the owner's slot holds.
#[derive(Serialize, Deserialize)]
pub struct OwnerBundle {
    pub header: Base64,
    pub owner: Base64,
}

pub struct Slot {
    pub id: SlotId,
    pub is_online: bool,
    sealed: Vec<u8>,
}

impl Slot {
    pub fn seal(preamble: &Preamble, secret: &Key, share: Option<&Key>, bundle: &impl Serialize) -> Result<Self> {
        let (id, text) = (slot_id(secret), Zeroizing::new(json::print(bundle)));
        let sealed = cipher(preamble, secret, share).seal(text.as_bytes(), &[&preamble.file_id[..], &id].concat())?;
        Ok(Self { id, is_online: share.is_some(), sealed })
    }

    /// The bundle's JSON, or `None` for the wrong secrets.
    pub fn open(&self, preamble: &Preamble, secret: &Key, share: Option<&Key>) -> Option<Zeroizing<Vec<u8>>> {
        let context = [&preamble.file_id[..], &self.id].concat();
        cipher(preamble, secret, share).open(&self.sealed, &context).ok().map(Zeroizing::new)
    }

    /// Looks for a slot in a page's payload.
    pub fn find(page: &[u8], id: SlotId) -> Parsed<Option<Self>> {
        let mut cursor = Cursor(page);
        let count = cursor.u32()? as usize;
        let (table, _) = cursor.take(count.saturating_mul(TABLE_ENTRY_BYTES))?.as_chunks::<TABLE_ENTRY_BYTES>();
        let Ok(at) = table.binary_search_by(|entry| entry[..id.len()].cmp(&id)) else { return Ok(None) };
        let mut entry = Cursor(&table[at][id.len()..]);
        let (offset, length) = (entry.u32()?, entry.u32()?);
        cursor.take(offset as usize)?;
        Ok(Some(Self { id, is_online: length & ONLINE != 0, sealed: cursor.take((length & !ONLINE) as usize)?.into() }))
    }
}

fn cipher(preamble: &Preamble, secret: &Key, share: Option<&Key>) -> Cipher {
    Cipher::new(&derive(&std::iter::once(secret).chain(share).collect::<Vec<_>>(), &preamble.salt, "slot"))
}

/// The payload of each page, with its first id.
pub fn pages(mut slots: Vec<Slot>) -> Vec<(SlotId, Vec<u8>)> {
    slots.sort_unstable_by_key(|slot| slot.id);
    let (mut pages, mut rest) = (Vec::new(), &slots[..]);
    while let Some(first) = rest.first() {
        let mut size = 0;
        let fills_page = |slot: &Slot| {
            size += TABLE_ENTRY_BYTES + slot.sealed.len();
            size >= PAGE_BYTES
        };
        let (page, later) = rest.split_at(rest.iter().position(fills_page).map_or(rest.len(), |last| last + 1));
        let (mut table, mut sealed) = ((page.len() as u32).to_le_bytes().to_vec(), Vec::new());
        for slot in page {
            let length = slot.sealed.len() as u32 | if slot.is_online { ONLINE } else { 0 };
            table.extend([&slot.id[..], &(sealed.len() as u32).to_le_bytes(), &length.to_le_bytes()].concat());
            sealed.extend_from_slice(&slot.sealed);
        }
        pages.push((first.id, [table, sealed].concat()));
        rest = later;
    }
    pages
}

/// The payload of the list of pages.
pub fn list_to_bytes(pages: &[(SlotId, Reference)]) -> Vec<u8> {
    let mut bytes = (pages.len() as u32).to_le_bytes().to_vec();
    for (id, page) in pages {
        bytes.extend([&id[..], &page.offset.to_le_bytes(), &page.length.to_le_bytes(), &page.digest].concat());
    }
    bytes
}

pub fn parse_list(bytes: &[u8]) -> Parsed<Vec<(SlotId, Reference)>> {
    let mut cursor = Cursor(bytes);
    let count = cursor.u32()?;
    let page = |_| -> Result<_, Malformed> {
        let (id, offset, length) = (cursor.array()?, cursor.u64()?, cursor.u32()?);
        Ok((id, Reference { offset, length, digest: cursor.take(32)?.into() }))
    };
    (0..count).map(page).collect()
}
