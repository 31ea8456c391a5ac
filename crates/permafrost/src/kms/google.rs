//! Google Cloud KMS: the data key is drawn here, and goes through `encrypt` and `decrypt`.

use permafrost_crypto::Key;
use permafrost_model::Result;
use permafrost_store::cloud::Service;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::wire::{self, Client};
use super::{KeyService, KmsError, Refusal, is_word};

pub(super) struct Api {
    key: String,
    client: Client,
}

/// A key's location, ring and name. The project is left out, since it may go by its id or by its number.
fn within_project(key: &str) -> Option<[&str; 3]> {
    let ["projects", project, "locations", location, "keyRings", ring, "cryptoKeys", name] =
        key.splitn(9, '/').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    // An old project has its domain before a colon. No part can be `.` or `..`, which would change the path.
    let is_project = is_word(project, 300, "-.:") && !project.starts_with('.');
    Some([location, ring, name]).filter(|parts| is_project && parts.iter().all(|part| is_word(part, 63, "-_")))
}

impl Api {
    pub(super) fn parse(key: &str) -> Result<Self, KmsError> {
        within_project(key).ok_or(KmsError::MalformedGoogleKey)?;
        Ok(Self { key: key.into(), client: Client::default() })
    }

    fn call<T: DeserializeOwned>(&self, method: &str, request: &Value) -> Result<T> {
        let service = self.client.get(|| Service::google("cloudkms"))?;
        let (path, headers) = (format!("/v1/{}:{method}", self.key), [("content-type", "application/json")]);
        let response = service.post(&path, &headers, request.to_string().into_bytes())?;
        match response.status {
            200 => wire::parse(&response.body),
            status => Err(refusal(method, response.code(), status, &response.body).of(&response)),
        }
    }
}

impl KeyService for Api {
    const NAME: &str = "gcp-kms";

    fn key(&self) -> &str {
        &self.key
    }

    fn rules_out(&self, recorded: &str) -> bool {
        within_project(recorded).is_some_and(|theirs| Some(theirs) != within_project(&self.key))
    }

    fn generate(&self) -> Result<(Key, Vec<u8>, String)> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Answer {
            ciphertext: String,
            ciphertext_crc32c: String,
            verified_plaintext_crc32c: bool,
        }
        let key = Key::generate()?;
        let request = json!({ "plaintext": wire::encode(key.as_bytes()), "plaintextCrc32c": crc32c(key.as_bytes()) });
        let answer: Answer = self.call("encrypt", &request)?;
        let wrapped = wire::decode_wrapped(&answer.ciphertext)?;
        // A bit that flipped on the way there or back would lock the archive for good.
        if !answer.verified_plaintext_crc32c || answer.ciphertext_crc32c != crc32c(&wrapped) {
            return Err(KmsError::MalformedAnswer.into());
        }
        Ok((key, wrapped, self.key.clone()))
    }

    fn decrypt(&self, wrapped: &[u8]) -> Result<Key> {
        #[derive(Deserialize)]
        struct Answer {
            plaintext: String,
        }
        wire::decode_key(self.call::<Answer>("decrypt", &json!({ "ciphertext": wire::encode(wrapped) }))?.plaintext)
    }
}

fn refusal(method: &str, code: &str, status: u16, body: &[u8]) -> Refusal {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let message = body["error"]["message"].as_str().unwrap_or_default();
    match code {
        "INVALID_ARGUMENT" if method == "decrypt" => Refusal::OtherKey,
        "FAILED_PRECONDITION" if message.contains("purpose") => Refusal::UnfitKey,
        "FAILED_PRECONDITION" => Refusal::Disabled,
        "NOT_FOUND" => Refusal::NoSuchKey,
        "PERMISSION_DENIED" => Refusal::Denied("the role roles/cloudkms.cryptoKeyEncrypterDecrypter"),
        "UNAUTHENTICATED" => Refusal::Credentials,
        _ if status == 429 || status >= 500 => Refusal::Unavailable,
        _ => Refusal::Other,
    }
}

/// In decimal, as the API spells 64-bit integers. Bit by bit, so that no table is indexed by a key.
pub(super) fn crc32c(bytes: &[u8]) -> String {
    const POLYNOMIAL: u32 = 0x82F6_3B78;
    let shift = |crc: u32, _| (crc >> 1) ^ (POLYNOMIAL & (crc & 1).wrapping_neg());
    (!bytes.iter().fold(u32::MAX, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), shift))).to_string()
}
