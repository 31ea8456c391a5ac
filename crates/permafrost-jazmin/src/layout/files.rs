//! The list of embedded files.

use serde::{Deserialize, Serialize};

use super::catalog::Reference;
use super::json::Base64;

const MAX_PATH_UNITS: usize = 1024;

#[derive(Default, Serialize, Deserialize)]
pub struct FileDirectory {
    pub files: Vec<FileEntry>,
    pub contents: Vec<Content>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FileEntry {
    pub path: String,
    #[serde(rename = "type", default)]
    pub media_type: String,
    pub content: u32,
    /// A shared file's directories leave them out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
}

/// Bytes that one or more paths name.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Content {
    pub id: u32,
    pub size: u64,
    pub sha256: String,
    pub block_size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<Base64>,
    pub blocks: Vec<ContentBlock>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ContentBlock {
    pub offset: u64,
    pub length: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<Base64>,
}

impl ContentBlock {
    pub fn new(Reference { offset, length, digest }: Reference) -> Self {
        let digest = digest.try_into().ok().map(|bytes| Base64(permafrost_crypto::Key::from_bytes(bytes)));
        Self { offset, length, digest }
    }

    pub fn reference(&self) -> Reference {
        let digest = self.digest.as_ref().map(|digest| digest.0.as_bytes().to_vec()).unwrap_or_default();
        Reference { offset: self.offset, length: self.length, digest }
    }
}

/// Whether the format allows this path.
pub fn is_valid_path(path: &str) -> bool {
    path.encode_utf16().count() <= MAX_PATH_UNITS
        && !path.contains(['\\', '\0'])
        && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}
