//! The owner's ECDSA P-256 signature, which covers a shared file through the digests in its header.

use p256::elliptic_curve::Curve;
use p256::elliptic_curve::bigint::{NonZero, U256, U384};
use p256::elliptic_curve::sec1::ToSec1Point;
use p256::{NistP256, SecretKey};
use permafrost_crypto::{CryptoError, Key};
use permafrost_model::Result;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED, ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, UnparsedPublicKey};

use super::{DOMAIN, expand, short_digest};
use crate::error::{Malformed, Parsed};

const POINT_BYTES: usize = 65;

/// The signing key that an owner key stands for.
pub struct Signer {
    secret: SecretKey,
    pub public: Vec<u8>,
}

/// What is signed.
pub struct Statement<'a> {
    pub file_id: &'a [u8],
    pub key_slots_digest: &'a [u8],
    pub header_digest: &'a [u8],
}

impl Signer {
    pub fn new(owner: &Key) -> Self {
        let wide = U384::from_be_slice(&expand::<48>(&[owner], &[], "owner-signing"));
        let modulus = NonZero::new(NistP256::ORDER.get() - U256::ONE).expect("the order exceeds one");
        let scalar = wide.rem(&modulus) + U256::ONE;
        let secret = SecretKey::from_slice(scalar.to_be_bytes().as_ref()).expect("the scalar lies below the order");
        Self { public: secret.public_key().to_sec1_point(false).as_bytes().into(), secret }
    }

    /// The payload of the signature section.
    pub fn sign(&self, statement: &Statement<'_>) -> Result<Vec<u8>> {
        let (random, algorithm) = (SystemRandom::new(), &ECDSA_P256_SHA256_FIXED_SIGNING);
        let pair =
            EcdsaKeyPair::from_private_key_and_public_key(algorithm, &self.secret.to_bytes(), &self.public, &random);
        let signature = pair.ok().and_then(|pair| pair.sign(&random, &statement.to_bytes()).ok());
        Ok([&self.public, signature.ok_or(CryptoError::NoRandomness)?.as_ref()].concat())
    }
}

impl Statement<'_> {
    /// Checks a signature section's payload, and returns the public key that made it.
    pub fn verify<'p>(&self, payload: &'p [u8]) -> Parsed<&'p [u8]> {
        let forged = Malformed("the owner's signature does not hold");
        let (public, signature) = payload.split_at_checked(POINT_BYTES).ok_or(forged)?;
        let verdict = UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, public).verify(&self.to_bytes(), signature);
        verdict.map(|()| public).map_err(|_| forged)
    }

    fn to_bytes(&self) -> Vec<u8> {
        [DOMAIN, b"signature", self.file_id, self.key_slots_digest, self.header_digest].concat()
    }
}

/// What an access key knows of its owner.
pub fn fingerprint(public: &[u8]) -> [u8; 8] {
    short_digest(public)
}
