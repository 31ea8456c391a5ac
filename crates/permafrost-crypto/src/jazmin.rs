//! The text forms of JAZMIN's secrets: a prefix, then the bytes and a checksum in base64url.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::digest::{SHA256, digest};
use zeroize::Zeroizing;

use crate::{CryptoError, Key};

pub(crate) const KEY_PREFIX: &str = "jzk1-";
pub(crate) const ACCESS_PREFIX: &str = "jza1-";
const TOKEN_PREFIX: &str = "jzu1-";
const CHECKSUM_BYTES: usize = 4;

/// Opens the part of a shared JAZMIN file that its owner granted.
#[derive(Clone, Debug)]
pub struct AccessKey {
    /// What the holder's key slot is sealed with.
    pub secret: Key,
    /// The fingerprint of the owner's signing key.
    pub owner: [u8; 8],
}

/// The second half of an online grant's secret, which the owner hands out apart from the access key.
#[derive(Clone, Debug)]
pub struct UnlockToken(pub Key);

impl Key {
    /// Reads the `jzk1-` form.
    pub fn from_jazmin_text(text: &str) -> Result<Self, CryptoError> {
        decode(KEY_PREFIX, text).map(|(key, [])| key)
    }

    /// The `jzk1-` form.
    pub fn to_jazmin_text(&self) -> Zeroizing<String> {
        encode(KEY_PREFIX, self, &[])
    }
}

impl AccessKey {
    /// Reads the `jza1-` form.
    pub fn from_text(text: &str) -> Result<Self, CryptoError> {
        decode(ACCESS_PREFIX, text).map(|(secret, owner)| Self { secret, owner })
    }

    /// The `jza1-` form.
    pub fn to_text(&self) -> Zeroizing<String> {
        encode(ACCESS_PREFIX, &self.secret, &self.owner)
    }
}

impl UnlockToken {
    /// Reads the `jzu1-` form.
    pub fn from_text(text: &str) -> Result<Self, CryptoError> {
        decode(TOKEN_PREFIX, text).map(|(share, [])| Self(share))
    }

    /// The `jzu1-` form.
    pub fn to_text(&self) -> Zeroizing<String> {
        encode(TOKEN_PREFIX, &self.0, &[])
    }
}

fn encode(prefix: &str, key: &Key, extra: &[u8]) -> Zeroizing<String> {
    let body = Zeroizing::new([key.as_bytes(), extra].concat());
    let bytes = Zeroizing::new([&body, &digest(&SHA256, &body).as_ref()[..CHECKSUM_BYTES]].concat());
    let mut text = Zeroizing::new(String::with_capacity(prefix.len() + 2 * bytes.len()));
    text.push_str(prefix);
    BASE64_URL_SAFE_NO_PAD.encode_string(&bytes, &mut text);
    text
}

fn decode<const EXTRA: usize>(prefix: &'static str, text: &str) -> Result<(Key, [u8; EXTRA]), CryptoError> {
    let parts = || {
        let bytes = Zeroizing::new(BASE64_URL_SAFE_NO_PAD.decode(text.trim().strip_prefix(prefix)?).ok()?);
        let (body, checksum) = bytes.split_last_chunk::<CHECKSUM_BYTES>()?;
        let (key, extra) = body.split_first_chunk()?;
        digest(&SHA256, body).as_ref().starts_with(checksum).then_some((Key::from_bytes(*key), extra.try_into().ok()?))
    };
    parts().ok_or(CryptoError::MalformedJazminKey { prefix })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_reads_back_and_a_typing_error_shows() {
        let text = "jzk1-Y0JxWNsozlX9bnqOwpWJxrdIIOtlq3LRdWd6Wf3Ei1tQW-sH";
        assert_eq!(*Key::from_jazmin_text(&format!("{text}\n")).unwrap().to_jazmin_text(), text);
        assert!(Key::from_jazmin_text(&text.replace("Y0J", "Y1J")).is_err());
        assert!(AccessKey::from_text(&text.replace("jzk", "jza")).is_err());
    }
}
