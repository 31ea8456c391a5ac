//! Format 2's data key, and the keys that are derived from it.

use ring::hkdf::{HKDF_SHA256, Salt};
use ring::hmac;

use crate::key::fill_random;
use crate::{Cipher, CryptoError, Key};

pub(crate) const SALT_LEN: usize = 16;

/// The random key of one archive. It never encrypts anything itself.
#[derive(Clone, Debug)]
pub struct ArchiveKey(pub(crate) Key);

/// Seals one frame's payload and blocks, under a key that no other frame has.
pub struct FrameCipher {
    salt: [u8; SALT_LEN],
    role: u8,
    cipher: Cipher,
}

impl ArchiveKey {
    /// Draws a new key from the system's generator.
    pub fn generate() -> Result<Self, CryptoError> {
        Key::generate().map(Self)
    }

    /// The tag that authenticates a header, and so commits the archive to this one key.
    pub fn sign(&self, header: &[u8]) -> [u8; 32] {
        let tag = hmac::sign(&self.header_key(), header);
        std::array::from_fn(|index| tag.as_ref()[index])
    }

    /// Checks what [`sign`](Self::sign) made.
    pub fn verify(&self, header: &[u8], tag: &[u8]) -> Result<(), CryptoError> {
        hmac::verify(&self.header_key(), header, tag).map_err(|_| CryptoError::Forged)
    }

    fn header_key(&self) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, derive(self.0.as_bytes(), &[], "permafrost 2 header").as_bytes())
    }

    /// Starts a frame. Its key comes from a random salt, so a retried append never uses one again.
    pub fn new_frame(&self, role: u8) -> Result<FrameCipher, CryptoError> {
        Ok(self.frame(new_salt()?, role))
    }

    /// Opens what [`FrameCipher::seal_payload`] made, and gives the cipher for the frame's blocks.
    pub fn open_frame(&self, role: u8, sealed: &[u8]) -> Result<(FrameCipher, Vec<u8>), CryptoError> {
        let (salt, sealed) = sealed.split_first_chunk().ok_or(CryptoError::Forged)?;
        let frame = self.frame(*salt, role);
        let payload = frame.open(0, sealed)?;
        Ok((frame, payload))
    }

    fn frame(&self, salt: [u8; SALT_LEN], role: u8) -> FrameCipher {
        FrameCipher { salt, role, cipher: Cipher::new(&derive(self.0.as_bytes(), &salt, "permafrost 2 frame")) }
    }
}

impl FrameCipher {
    /// The salt, then the sealed payload.
    pub fn seal_payload(&self, payload: &[u8]) -> Result<Vec<u8>, CryptoError> {
        Ok([&self.salt[..], &self.cipher.seal(payload, &self.context(0))?].concat())
    }

    /// Seals a block so that it opens only at this position in this frame.
    pub fn seal_block(&self, index: usize, block: &[u8]) -> Result<Vec<u8>, CryptoError> {
        self.cipher.seal(block, &self.context(index + 1))
    }

    /// Opens what [`seal_block`](Self::seal_block) made.
    pub fn open_block(&self, index: usize, sealed: &[u8]) -> Result<Vec<u8>, CryptoError> {
        self.open(index + 1, sealed)
    }

    fn open(&self, piece: usize, sealed: &[u8]) -> Result<Vec<u8>, CryptoError> {
        self.cipher.open(sealed, &self.context(piece)).map_err(|_| CryptoError::Forged)
    }

    fn context(&self, piece: usize) -> Vec<u8> {
        [&[self.role][..], &(piece as u64).to_le_bytes()].concat()
    }
}

pub(crate) fn new_salt() -> Result<[u8; SALT_LEN], CryptoError> {
    let mut salt = [0; SALT_LEN];
    fill_random(&mut salt).map(|()| salt)
}

/// HKDF-SHA-256.
pub(crate) fn derive(secret: &[u8], salt: &[u8], label: &str) -> Key {
    let mut key = Key::from_bytes([0; Key::BYTES]);
    let (extracted, label) = (Salt::new(HKDF_SHA256, salt).extract(secret), [label.as_bytes()]);
    let filled = extracted.expand(&label, HKDF_SHA256).and_then(|output| output.fill(key.as_bytes_mut()));
    filled.expect("a key is as long as one digest");
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_opens_only_in_its_own_archive_frame_role_and_position() {
        let (key, other_key) = (ArchiveKey::generate().unwrap(), ArchiveKey::generate().unwrap());
        let frame = key.new_frame(b'C').unwrap();
        let (payload, block) = (frame.seal_payload(b"head").unwrap(), frame.seal_block(3, b"ice").unwrap());
        let (opened, head) = key.open_frame(b'C', &payload).unwrap();
        assert_eq!((head, opened.open_block(3, &block).unwrap()), (b"head".to_vec(), b"ice".to_vec()));

        assert!(opened.open_block(2, &block).is_err());
        assert!(key.new_frame(b'C').unwrap().open_block(3, &block).is_err());
        assert!(key.open_frame(b'R', &payload).is_err());
        assert!(other_key.open_frame(b'C', &payload).is_err());
    }

    #[test]
    fn derivation_matches_test_case_3_of_rfc_5869() {
        let expected = "8da4e775a563c18f715f802a063c5a31b8a11f5c5ee1879ec3454e5f3c738d2d";
        assert_eq!(*derive(&[0x0b; 22], &[], "").to_hex(), expected);
    }
}
