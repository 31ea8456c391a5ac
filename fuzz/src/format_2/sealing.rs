//! Encrypts what is assembled under a key that the target has, so that mutations get past the seals.

use std::sync::LazyLock;

use permafrost_crypto::{ArchiveKey, FrameCipher, Keyring};
use permafrost_format::v2::{FrameKind, Header, Lock};

use crate::operations::FORMAT_2_KEYS;

static DATA_KEY: LazyLock<ArchiveKey> = LazyLock::new(|| ArchiveKey::generate().unwrap());

/// A key file's slot and a recipient's.
pub static SLOTS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let mut keys = Keyring::default();
    FORMAT_2_KEYS.iter().for_each(|key| keys.add_key_text(key).unwrap());
    keys.make_slots(&DATA_KEY).unwrap().iter().map(|slot| slot.as_bytes().to_vec()).collect()
});

#[derive(Clone, Copy, PartialEq)]
pub enum Sealing {
    Plain,
    Encrypted,
}

impl Sealing {
    /// The input's own slots come first, so that the reader tries them before one that opens.
    pub fn header<'a>(self, slots: impl Iterator<Item = &'a [u8]>) -> Header {
        if self == Self::Plain {
            return Header::default();
        }
        let slots = slots.map(Vec::from).chain(SLOTS.first().cloned()).collect();
        let mut header = Header { lock: Some(Lock { slots, ..Lock::default() }), ..Header::default() };
        let tag = DATA_KEY.sign(&header.signed_bytes());
        header.lock.iter_mut().for_each(|lock| lock.tag = tag);
        header
    }

    pub fn cipher(self, kind: FrameKind) -> Option<FrameCipher> {
        (self == Self::Encrypted).then(|| DATA_KEY.new_frame(kind as u8).unwrap())
    }
}
