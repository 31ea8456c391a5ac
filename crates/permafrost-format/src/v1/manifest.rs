//! The manifest: a JSON object that says how each column is encoded, in the columns' order.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::LayoutError;

/// The Python library never decodes a column whose name starts like this.
pub const RESERVED_PREFIX: &str = "__";

const COLUMN_CODECS: &str = "__col_codecs__";
const PRIMARY_KEY: &str = "__pk__";

/// The columns, and what the reserved keys say.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Manifest {
    /// In the table's order.
    pub columns: Vec<ColumnEntry>,
    /// The codec id of each column that is compressed alone.
    pub column_codecs: BTreeMap<String, u8>,
    /// The names of the columns that identify a row. Advisory.
    pub primary_key: Vec<String>,
}

/// One column. The Python library ignores the last three fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ColumnEntry {
    /// The column's name.
    pub name: String,
    /// A pandas type. Advisory.
    pub dtype: String,
    /// The predictor's name.
    pub predictor: String,
    /// What `lag1_zigzag` multiplies by; 1 where absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale: Option<u64>,
    /// The values of `category_u8`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub categories: Vec<String>,
    /// The keys of `json_schema_v2`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub key_dict: Vec<String>,
    /// The width of a float predictor. Advisory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precision_bits: Option<u8>,
    /// How far rounding moved a value. [`f64::MAX`] stands for an error that has no bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_abs_error: Option<f64>,
    /// Whether the column reads back as its field in the header's schema.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub typed: bool,
    /// The name, in the chunks, of the bitmap that marks this column's nulls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validity: Option<String>,
    /// Its place among the columns by which the rows were grouped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partition_rank: Option<usize>,
}

impl Manifest {
    /// Reads the JSON as Python writes it.
    pub fn parse(json: &[u8]) -> Result<Self, LayoutError> {
        let malformed = |fault| LayoutError::malformed("manifest", fault);
        let entries: Map<String, Value> = serde_json::from_slice(&with_finite_numbers(json)).map_err(malformed)?;
        let mut manifest = Self::default();
        for (name, entry) in entries {
            // The Python library stores a user's `__x` like any column, and only skips it when reading.
            if !name.starts_with(RESERVED_PREFIX) || entry["predictor"].is_string() {
                manifest.columns.push(ColumnEntry { name, ..serde_json::from_value(entry).map_err(malformed)? });
            } else if name == COLUMN_CODECS {
                manifest.column_codecs = serde_json::from_value(entry).map_err(malformed)?;
            } else if name == PRIMARY_KEY {
                manifest.primary_key = serde_json::from_value(entry).unwrap_or_default();
            }
        }
        Ok(manifest)
    }

    /// Strict JSON. Reserved keys are left out when empty: in a file without rows, Python takes them for columns.
    pub fn to_json(&self) -> Vec<u8> {
        let mut entries: Map<_, _> = self.columns.iter().map(|entry| (entry.name.clone(), json!(entry))).collect();
        if !self.column_codecs.is_empty() {
            entries.insert(COLUMN_CODECS.into(), json!(self.column_codecs));
        }
        if !self.primary_key.is_empty() {
            entries.insert(PRIMARY_KEY.into(), json!(self.primary_key));
        }
        Value::Object(entries).to_string().into_bytes()
    }
}

/// Puts the largest float in the place of Python's bare `NaN` and `Infinity`.
fn with_finite_numbers(mut json: &[u8]) -> Vec<u8> {
    let (mut strict, mut in_string) = (Vec::with_capacity(json.len()), false);
    while let [byte, rest @ ..] = json {
        if !in_string && let Some(rest) = json.strip_prefix(b"NaN").or(json.strip_prefix(b"Infinity")) {
            strict.extend(format!("{:e}", f64::MAX).bytes());
            json = rest;
            continue;
        }
        in_string ^= *byte == b'"';
        let (copied, rest) = json.split_at(if *byte == b'\\' && !rest.is_empty() { 2 } else { 1 });
        strict.extend_from_slice(copied);
        json = rest;
    }
    strict
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn python_manifests_parse_in_order() {
        let json = br#"{"z": {"name": "z", "predictor": "float16_quantized", "max_abs_error": NaN, "other": -Infinity},
            "__x": {"name": "__x", "predictor": "category_u8", "categories": ["NaN", "\"Infinity\\"]},
            "__pk__": ["z"], "__schema__": {"version": 1}, "__col_codecs__": {"predictor": 2}}"#;
        let Manifest { columns, column_codecs, primary_key } = Manifest::parse(json).unwrap();
        assert_eq!(columns.iter().map(|column| &column.name).collect::<Vec<_>>(), ["z", "__x"]);
        assert_eq!(columns[0].max_abs_error, Some(f64::MAX));
        assert_eq!(columns[1].categories, ["NaN", "\"Infinity\\"]);
        assert_eq!((column_codecs["predictor"], primary_key), (2, vec!["z".to_owned()]));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_reads_back(name in ".{0,9}", categories in prop::collection::vec(r#"(NaN|["\\\x00é]){0,5}"#, 0..4)) {
            let column = ColumnEntry { name, categories, typed: true, ..ColumnEntry::default() };
            let manifest = Manifest { columns: vec![column], primary_key: vec!["a".into()], ..Manifest::default() };
            prop_assert_eq!(Manifest::parse(&manifest.to_json()).unwrap(), manifest);
        }

        #[test]
        fn what_is_no_object_is_refused(json in r#"(NaN|Infinity|["\\\[\]:,1 ]){0,12}"#) {
            prop_assert!(Manifest::parse(json.as_bytes()).is_err());
        }
    }
}
