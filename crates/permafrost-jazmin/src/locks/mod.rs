//! Keys: how each section's is derived, and how a shared file hands them out and is signed.

pub mod grant;
pub mod signature;
pub mod slots;
pub mod vault;

use permafrost_crypto::Key;
use ring::digest::SHA256;
use ring::hkdf;

/// Starts every label, so that no other use of a key can yield the same bytes.
const DOMAIN: &[u8] = b"JAZMIN/1/";

pub fn sha256(bytes: &[u8]) -> [u8; 32] {
    ring::digest::digest(&SHA256, bytes).as_ref().try_into().expect("SHA-256 has 32 bytes")
}

/// The first eight bytes of a SHA-256.
fn short_digest(bytes: &[u8]) -> [u8; 8] {
    *sha256(bytes).first_chunk().expect("SHA-256 has 32 bytes")
}

/// HKDF-SHA256 over the secrets, one after the other.
fn expand<const N: usize>(secrets: &[&Key], salt: &[u8], label: &str) -> [u8; N] {
    struct Length(usize);
    impl hkdf::KeyType for Length {
        fn len(&self) -> usize {
            self.0
        }
    }
    let material = zeroize::Zeroizing::new(secrets.iter().map(|key| &key.as_bytes()[..]).collect::<Vec<_>>().concat());
    let (extracted, mut bytes) = (hkdf::Salt::new(hkdf::HKDF_SHA256, salt).extract(&material), [0; N]);
    let filled = extracted.expand(&[DOMAIN, label.as_bytes()], Length(N)).and_then(|output| output.fill(&mut bytes));
    filled.expect("HKDF yields up to 8,160 bytes");
    bytes
}

fn derive(secrets: &[&Key], salt: &[u8], label: &str) -> Key {
    Key::from_bytes(expand(secrets, salt, label))
}

/// Milliseconds since 1970.
pub fn now_ms() -> i64 {
    let elapsed = web_time::UNIX_EPOCH.elapsed().unwrap_or_default();
    elapsed.as_millis().try_into().unwrap_or(i64::MAX)
}
