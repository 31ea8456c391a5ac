//! What Permafrost records beyond JAZMIN's own fields. Other readers see it as ordinary metadata and attributes.

use std::collections::BTreeMap;

use permafrost_model::{Labels, Quant};
use serde::{Deserialize, Serialize};

use super::json::Members;

/// The member of a file's metadata, or of a column's attributes, that holds the notes.
pub const NOTES: &str = "permafrost";

pub type Metadata = BTreeMap<String, String>;

/// Notes in the file's metadata.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FileNotes {
    #[serde(skip_serializing_if = "is_default")]
    pub comment: String,
    #[serde(skip_serializing_if = "is_default")]
    pub retention_days: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub quant: String,
    /// The [`stamp`] of the version whose values are known to fit the Arrow fields in the columns' notes. Another writer
    /// keeps those notes without heeding them, and its versions have another stamp.
    #[serde(skip_serializing_if = "is_default")]
    pub typed: String,
    /// The Arrow schema metadata of each table that has some.
    #[serde(skip_serializing_if = "is_default")]
    pub schemas: BTreeMap<String, Metadata>,
}

/// Tells one version of a file from all others.
pub fn stamp(file_id: &[u8], appends: u32) -> String {
    format!("{}/{appends}", hex::encode(file_id))
}

impl FileNotes {
    pub fn labels(&self, created_ms: i64) -> Labels {
        let quant = [Quant::High, Quant::Medium, Quant::Low].into_iter().find(|quant| quant.name() == self.quant);
        let (comment, retention_days) = (self.comment.clone(), self.retention_days);
        let created = created_ms.div_euclid(1000);
        Labels { created, comment, retention_days, quant: quant.unwrap_or_default(), erasures: Vec::new() }
    }

    pub fn set_labels(&mut self, labels: &Labels) {
        (self.comment, self.retention_days) = (labels.comment.clone(), labels.retention_days);
        self.quant = if labels.quant == Quant::None { String::new() } else { labels.quant.name().into() };
    }
}

/// Notes in a column's attributes: how its Arrow field differs from the one that its JAZMIN type implies.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ColumnNotes {
    /// The name, where it is empty or repeats.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// The type, as Arrow prints it.
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub data_type: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub metadata: Metadata,
    /// Or else the whole field, as an Arrow IPC schema in base64.
    #[serde(skip_serializing_if = "is_default")]
    pub field: Option<String>,
    /// How far the values were rounded on request.
    #[serde(skip_serializing_if = "is_default")]
    pub max_error: Option<f64>,
}

/// Puts notes among the members, unless they say nothing.
pub fn attach<T: Default + PartialEq + Serialize>(members: &mut Members, notes: &T) {
    if !is_default(notes) {
        members.set(NOTES, notes);
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
