//! An audit for programs.

use std::io::{self, Write};

use permafrost::{Result, TableReader};
use serde_json::{Map, Value, json};

use super::{Subject, date, first_rows, retention_end, type_name};

pub(super) fn print(subject: &Subject<'_>) -> Result<()> {
    let (summary, tables) = (subject.archive.summary(), subject.tables.as_deref());
    let labels = summary.labels.as_ref();
    let describe = |tables: &[TableReader]| {
        tables.iter().map(|table| table_json(table, subject.lists_chunks)).collect::<Result<Vec<_>>>()
    };
    let audit = json!({
        "archive": subject.place.to_string(),
        "format": summary.format,
        "bytes": summary.bytes,
        "source_bytes": summary.source_bytes,
        "ratio": summary.source_bytes.map(|bytes| bytes as f64 / summary.bytes as f64),
        "rows": tables.map(|tables| tables.iter().fold(0_u64, |rows, table| rows.saturating_add(table.table().rows))),
        "compression": summary.compression,
        "created": labels.and_then(|labels| date(labels.created)),
        "comment": labels.map(|labels| &labels.comment),
        "retention_days": labels.map(|labels| labels.retention_days),
        "retention_end": labels.and_then(retention_end),
        "quant": labels.map(|labels| labels.quant.name()),
        "encrypted": !summary.key_slots.is_empty(),
        "key_slots": summary.key_slots,
        "partial": summary.partial,
        "details": summary.details.iter().map(|(name, value)| (name.clone(), json!(value))).collect::<Map<_, _>>(),
        "tables": tables.map(describe).transpose()?,
    });
    Ok(writeln!(io::stdout(), "{audit}")?)
}

fn table_json(reader: &TableReader, lists_chunks: bool) -> Result<Value> {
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
    let sources = table.sources.iter().map(|source| {
        json!({
            "name": source.name,
            "format": source.format,
            "bytes": source.bytes,
            "sha256": hex::encode(source.sha256),
            "rows": source.rows,
            "other_lines": source.other_lines,
            "exact": source.exact,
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
            let (offset, bytes) = (chunk.position.start, chunk.position.end - chunk.position.start);
            json!({ "first_row": first_row, "rows": chunk.rows, "source": chunk.source, "offset": offset, "bytes": bytes })
        });
        description["chunks"] = chunks.collect();
    }
    Ok(description)
}
