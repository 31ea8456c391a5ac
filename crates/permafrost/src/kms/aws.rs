//! AWS KMS: `GenerateDataKey` and `Decrypt`. There is no encryption context, since format 1.3 has none.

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

/// The parts of a key's id, an alias, or the ARN of either.
struct Name<'a> {
    region: Option<&'a str>,
    /// `None` for an alias.
    id: Option<&'a str>,
}

impl<'a> Name<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (region, resource) = match text.splitn(6, ':').collect::<Vec<_>>()[..] {
            ["arn", partition, "kms", region, account, resource] => {
                let is_valid = [partition, region, account].iter().all(|part| is_word(part, 32, "-"));
                (Some(is_valid.then_some(region)?), resource)
            }
            _ => (None, text),
        };
        if let Some(alias) = resource.strip_prefix("alias/") {
            return is_word(alias, 250, ":/_-").then_some(Self { region, id: None });
        }
        let id = if region.is_some() { resource.strip_prefix("key/")? } else { resource };
        // A UUID, or `mrk-` and 32 digits. The length also keeps a local key, given by mistake, from being sent.
        (id.len() == 36 && is_word(id, 36, "-")).then_some(Self { region, id: Some(id) })
    }
}

impl Api {
    pub(super) fn parse(key: &str) -> Result<Self, KmsError> {
        Name::parse(key).ok_or(KmsError::MalformedAwsKey)?;
        Ok(Self { key: key.into(), client: Client::default() })
    }

    fn call<T: DeserializeOwned>(&self, action: &str, request: &Value) -> Result<T> {
        let service = self.client.get(|| Service::aws("kms", Name::parse(&self.key).and_then(|name| name.region)))?;
        let target = format!("TrentService.{action}");
        let headers = [("content-type", "application/x-amz-json-1.1"), ("x-amz-target", &target)];
        let response = service.post("/", &headers, request.to_string().into_bytes())?;
        match response.status {
            200 => wire::parse(&response.body),
            status => Err(refusal(response.code(), status, &response.body).of(&response)),
        }
    }
}

impl KeyService for Api {
    const NAME: &str = "aws-kms";

    fn key(&self) -> &str {
        &self.key
    }

    /// Regions are not compared, since a multi-Region key has one id in all of them.
    fn rules_out(&self, recorded: &str) -> bool {
        let ids = [&self.key, recorded].map(|name| Name::parse(name)?.id);
        matches!(ids, [Some(ours), Some(theirs)] if ours != theirs)
    }

    fn generate(&self) -> Result<(Key, Vec<u8>, String)> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Answer {
            plaintext: String,
            ciphertext_blob: String,
            key_id: String,
        }
        let answer: Answer = self.call("GenerateDataKey", &json!({ "KeyId": self.key, "KeySpec": "AES_256" }))?;
        // The key's ARN still finds it once an alias has moved on.
        let name = Some(answer.key_id).filter(|arn| Name::parse(arn).is_some()).unwrap_or_else(|| self.key.clone());
        Ok((wire::decode_key(answer.plaintext)?, wire::decode_wrapped(&answer.ciphertext_blob)?, name))
    }

    fn decrypt(&self, wrapped: &[u8]) -> Result<Key> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Answer {
            plaintext: String,
        }
        // Without `KeyId`, the service would use whichever key the archive's bytes name.
        let request = json!({ "KeyId": self.key, "CiphertextBlob": wire::encode(wrapped) });
        wire::decode_key(self.call::<Answer>("Decrypt", &request)?.plaintext)
    }
}

fn refusal(code: &str, status: u16, body: &[u8]) -> Refusal {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let message = body["message"].as_str().or(body["Message"].as_str()).unwrap_or_default();
    match code {
        "IncorrectKeyException" | "InvalidCiphertextException" => Refusal::OtherKey,
        // What a key of another region or account gets.
        "AccessDeniedException" if message.starts_with("The ciphertext refers to") => Refusal::OtherKey,
        "AccessDeniedException" => Refusal::Denied("kms:GenerateDataKey to write and kms:Decrypt to read"),
        "NotFoundException" => Refusal::NoSuchKey,
        "DisabledException" | "KMSInvalidStateException" => Refusal::Disabled,
        "InvalidKeyUsageException" => Refusal::UnfitKey,
        "UnrecognizedClientException" | "InvalidSignatureException" | "ExpiredTokenException" => Refusal::Credentials,
        "ThrottlingException" => Refusal::Unavailable,
        _ if status == 429 || status >= 500 => Refusal::Unavailable,
        _ => Refusal::Other,
    }
}
