//! What an archive says about itself, without a row being read.

use arrow_schema::{DataType, Field};
use chrono::{DateTime, SecondsFormat};
use permafrost_model::{ChunkInfo, Erasure, ErrorKind, Result};
use serde_json::{Map, Value, json};

use crate::{Archive, FileKind, Price, TableReader, YearlyCost, retention};

/// An archive, with as much of it as its keys show.
pub struct Audit {
    /// The archive itself, whose summary can be had without a key.
    pub archive: Archive,
    /// `None` where they are encrypted and there is no key.
    pub tables: Option<Vec<TableReader>>,
    /// When the audit was made, which decides what has expired.
    pub time: i64,
    /// How many of its files and links have expired. `None` where they cannot be listed.
    pub expired_files: Option<u64>,
}

impl Audit {
    /// Looks into an open archive.
    pub fn of(archive: Archive) -> Result<Self> {
        let tables = match archive.tables() {
            Err(error) if error.kind() == ErrorKind::Key && archive.summary().locked => None,
            tables => Some(tables?),
        };
        let time = retention::now()?;
        // A damaged list of files should not hide all the rest.
        let expired_files = count_expired(&archive, time);
        Ok(Self { archive, tables, time, expired_files })
    }

    /// The rows of all its tables.
    pub fn rows(&self) -> Option<u64> {
        Some(self.tables.as_ref()?.iter().fold(0, |rows: u64, table| rows.saturating_add(table.table().rows)))
    }

    /// When the retention of its newest source ends, in seconds since 1970. `None` if it is kept for ever, or hidden.
    pub fn retention_end(&self) -> Option<i64> {
        let labels = self.archive.summary().labels.as_ref()?;
        // The list of files has a source too, with the date of its newest.
        let sources = self.archive.reader().tables().unwrap_or_default().iter().flat_map(|table| &table.sources);
        retention::end(labels, sources.map(|source| source.stored.unwrap_or(labels.created)).max())
    }

    /// What it costs in a year.
    pub fn yearly_cost(&self, price: Price) -> YearlyCost {
        let summary = self.archive.summary();
        price.of_archive(summary.bytes, summary.source_bytes.filter(|&bytes| bytes > 0))
    }

    /// Whether all that it holds has expired.
    pub fn has_expired(&self) -> bool {
        retention::has_expired(self.retention_end(), self.time)
    }

    /// What `audit --json` prints.
    pub fn to_json(&self, lists_chunks: bool, price: Option<Price>) -> Result<Value> {
        let summary = self.archive.summary();
        let labels = summary.labels.as_ref();
        let describe = |tables: &[TableReader]| {
            tables.iter().map(|table| table_json(table, lists_chunks, self.time)).collect::<Result<Vec<_>>>()
        };
        let mut line = json!({
            "archive": self.archive.place().map(ToString::to_string),
            "format": summary.format,
            "bytes": summary.bytes,
            "source_bytes": summary.source_bytes,
            "ratio": summary.source_bytes.map(|bytes| bytes as f64 / summary.bytes as f64),
            "rows": self.rows(),
            "compression": summary.compression,
            "created": labels.and_then(|labels| date(labels.created)),
            "comment": labels.map(|labels| &labels.comment),
            "retention_days": labels.map(|labels| labels.retention_days),
            "retention_end": self.retention_end().and_then(date),
            "expired": labels.map(|_| self.has_expired()),
            "expired_files": self.expired_files,
            "erasures": labels.map(|labels| Value::from_iter(labels.erasures.iter().map(erasure_json))),
            "quant": labels.map(|labels| labels.quant.name()),
            "encrypted": self.archive.is_encrypted(),
            "key_slots": summary.key_slots,
            "partial": summary.partial,
            "details": summary.details.iter().map(|(name, value)| (name.clone(), json!(value))).collect::<Map<_, _>>(),
            "tables": self.tables.as_deref().map(describe).transpose()?,
        });
        price.into_iter().for_each(|price| self.yearly_cost(price).add_to(&mut line));
        Ok(line)
    }
}

fn erasure_json(erasure: &Erasure) -> Value {
    json!({ "time": date(erasure.time), "rows": erasure.rows, "files": erasure.files })
}

fn count_expired(archive: &Archive, time: i64) -> Option<u64> {
    if archive.summary().labels.as_ref()?.retention_days == 0 {
        return Some(0);
    }
    let files = archive.files().ok()?;
    Some(files.filter(|file| file.kind != FileKind::Folder && file.has_expired(time)).count() as u64)
}

/// The sums of many audits.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// The archives that were read.
    pub archives: u64,
    /// Those that could not be, and count nowhere else.
    pub unreadable: u64,
    /// Those that are encrypted.
    pub encrypted: u64,
    /// Those whose rows are hidden for want of a key.
    pub hidden: u64,
    /// Those that are salvages and lack rows.
    pub partial: u64,
    /// The rows that are not hidden.
    pub rows: u64,
    /// The archives' lengths.
    pub bytes: u64,
    /// The lengths of what was frozen, where they are known.
    pub source_bytes: u64,
    /// The lengths of the archives that `source_bytes` covers.
    pub compared_bytes: u64,
    /// The earliest and the latest end of retention, among the archives that have one.
    pub retention_ends: Option<(i64, i64)>,
    /// The archives that are kept for ever.
    pub kept_for_ever: u64,
    /// The archives that have expired as a whole.
    pub expired: u64,
    /// The files and links that have expired, in any archive.
    pub expired_files: u64,
}

impl Totals {
    /// Counts one more archive.
    pub fn add(&mut self, audit: &Audit) {
        let summary = audit.archive.summary();
        let source_bytes = summary.source_bytes.filter(|&bytes| bytes > 0);
        self.archives += 1;
        self.encrypted += u64::from(audit.archive.is_encrypted());
        self.hidden += u64::from(audit.tables.is_none());
        self.partial += u64::from(summary.partial);
        self.expired += u64::from(audit.has_expired());
        self.expired_files += audit.expired_files.unwrap_or(0);
        self.rows = self.rows.saturating_add(audit.rows().unwrap_or(0));
        self.bytes = self.bytes.saturating_add(summary.bytes);
        self.source_bytes = self.source_bytes.saturating_add(source_bytes.unwrap_or(0));
        self.compared_bytes = self.compared_bytes.saturating_add(source_bytes.map_or(0, |_| summary.bytes));
        match summary.labels.as_ref().map(|_| audit.retention_end()) {
            Some(Some(end)) => {
                let (first, last) = self.retention_ends.unwrap_or((end, end));
                self.retention_ends = Some((first.min(end), last.max(end)));
            }
            Some(None) => self.kept_for_ever += 1,
            None => {}
        }
    }

    /// What they cost in a year. The saving is that of the archives whose sources' length is known.
    pub fn yearly_cost(&self, price: Price) -> YearlyCost {
        let compared = price.of_archive(self.compared_bytes, (self.compared_bytes > 0).then_some(self.source_bytes));
        YearlyCost { cost: price.yearly(self.bytes), ..compared }
    }

    /// The last line of `audit --json` for many archives.
    pub fn to_json(&self, price: Option<Price>) -> Value {
        let is_compared = self.compared_bytes > 0;
        let mut total = json!({
            "archives": self.archives,
            "unreadable": self.unreadable,
            "encrypted": self.encrypted,
            "hidden": self.hidden,
            "partial": self.partial,
            "rows": self.rows,
            "bytes": self.bytes,
            "source_bytes": is_compared.then_some(self.source_bytes),
            "ratio": is_compared.then(|| self.source_bytes as f64 / self.compared_bytes as f64),
            "first_retention_end": self.retention_ends.and_then(|(first, _)| date(first)),
            "last_retention_end": self.retention_ends.and_then(|(_, last)| date(last)),
            "kept_for_ever": self.kept_for_ever,
            "expired": self.expired,
            "expired_files": self.expired_files,
        });
        price.into_iter().for_each(|price| self.yearly_cost(price).add_to(&mut total));
        json!({ "total": total })
    }
}

fn table_json(reader: &TableReader, lists_chunks: bool, now: i64) -> Result<Value> {
    let table = reader.table();
    let columns = table.schema.fields().iter().zip(reader.usage()?).map(|(field, usage)| {
        let loss = table.losses.iter().find(|loss| loss.column == *field.name());
        json!({
            "name": field.name(),
            "type": type_name(field),
            "encoding": usage.encoding,
            "bytes": usage.bytes,
            "max_error": loss.map(|loss| loss.max_error),
        })
    });
    let labels = reader.archive.summary().labels.clone().unwrap_or_default();
    let sources = table.sources.iter().map(|source| {
        let retention_end = retention::end(&labels, source.stored);
        json!({
            "name": source.name,
            "format": source.format,
            "bytes": source.bytes,
            "sha256": hex::encode(source.sha256),
            "rows": source.rows,
            "other_lines": source.other_lines,
            "exact": source.exact,
            "edited": source.is_edited(),
            "listed": source.is_listed(),
            "stored": date(source.stored.unwrap_or(labels.created)),
            "retention_end": retention_end.and_then(date),
            "expired": retention::has_expired(retention_end, now),
        })
    });
    let mut description = json!({
        "name": table.name,
        "rows": table.rows,
        "partitioned_by": table.partitioned_by,
        "columns": columns.collect::<Value>(),
        "sources": sources.collect::<Value>(),
    });
    if lists_chunks {
        let chunks = reader.chunks()?;
        let chunks = chunks.iter().zip(first_rows(chunks)).map(|(chunk, first_row)| {
            let offset = chunk.position.start;
            let bytes = chunk.position.end - offset;
            json!({ "first_row": first_row, "rows": chunk.rows, "source": chunk.source, "offset": offset, "bytes": bytes })
        });
        description["chunks"] = chunks.collect();
    }
    Ok(description)
}

/// Seconds since 1970 in ISO 8601, in UTC.
pub fn date(seconds: i64) -> Option<String> {
    Some(DateTime::from_timestamp(seconds, 0)?.to_rfc3339_opts(SecondsFormat::Secs, true))
}

/// Each chunk's first row.
pub fn first_rows(chunks: &[ChunkInfo]) -> impl Iterator<Item = u64> {
    chunks.iter().scan(0_u64, |next, chunk| Some(std::mem::replace(next, next.saturating_add(chunk.rows))))
}

/// Arrow's name for a type, without the metadata of nested fields.
pub fn type_name(field: &Field) -> String {
    match (field.extension_type_name(), field.data_type()) {
        (Some(extension), _) => extension.to_owned(),
        (None, DataType::List(item)) => format!("List({})", type_name(item)),
        (None, DataType::Struct(fields)) => {
            let fields: Vec<_> = fields.iter().map(|field| format!("{}: {}", field.name(), type_name(field))).collect();
            format!("Struct({})", fields.join(", "))
        }
        (None, other) => other.to_string(),
    }
}
