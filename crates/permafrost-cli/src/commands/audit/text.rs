//! An audit for people.

use indicatif::HumanCount;
use permafrost::audit::{Audit, date, first_rows, type_name};
use permafrost::{Place, Price, Quant, Result, Source, TableReader, retention};

use crate::terminal::{Terminal, count, ratio, retention_day, size, yearly};
use crate::view::{print_table, shorten};

const BAR_CELLS: usize = 20;

pub(super) fn print(
    place: &Place,
    audit: &Audit,
    lists_chunks: bool,
    price: Option<Price>,
    terminal: &Terminal,
) -> Result<()> {
    let summary = audit.archive.summary();
    let gain = summary.source_bytes.filter(|&bytes| bytes > 0);
    let gain = gain.map(|bytes| format!(", {} than its {} of sources", ratio(bytes, summary.bytes), size(bytes)));
    let mut facts = vec![
        ("format".to_owned(), summary.format.clone()),
        ("size".to_owned(), format!("{}{}", size(summary.bytes), gain.unwrap_or_default())),
        ("compression".to_owned(), summary.compression.clone()),
    ];
    let mut add = |name: &str, value: Option<String>| facts.extend(value.map(|value| (name.replace('_', " "), value)));
    add("cost", price.map(|price| yearly(audit.yearly_cost(price))));
    if let Some(labels) = &summary.labels {
        add("created", date(labels.created));
        add("keep until", audit.retention_end().and_then(date));
        let expired_files = audit.expired_files.filter(|&files| files > 0);
        let expired_files = expired_files.map(|files| format!("{}, which ls marks", count(files, "file")));
        add("expired", if audit.has_expired() { Some("all of it".to_owned()) } else { expired_files });
        add("comment", Some(labels.comment.clone()).filter(|comment| !comment.is_empty()));
        for erasure in &labels.erasures {
            let what = format!("{} and {}", count(erasure.rows, "row"), count(erasure.files, "file"));
            add("erased", date(erasure.time).map(|time| format!("{what}, on {time}")));
        }
        add("quant", (labels.quant != Quant::None).then(|| labels.quant.name().to_owned()));
    }
    add("encrypted", Some(if summary.key_slots.is_empty() { "no" } else { "yes" }.to_owned()));
    summary.key_slots.iter().enumerate().for_each(|(number, slot)| add(&format!("slot {number}"), Some(slot.clone())));
    add("partial", summary.partial.then(|| "yes, a salvage that lacks rows".to_owned()));
    summary.details.iter().for_each(|(name, value)| add(name, Some(value.clone())));
    add("tables", audit.tables.is_none().then(|| "hidden without the key".to_owned()));

    terminal.result(place)?;
    let width = facts.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    facts.iter().try_for_each(|(name, value)| terminal.result(format_args!(" {name:width$}  {value}")))?;
    for table in audit.tables.iter().flatten() {
        print_columns(table, summary.bytes, terminal)?;
        print_sources(table, audit, terminal)?;
        if lists_chunks {
            print_chunks(table, terminal)?;
        }
    }
    Ok(())
}

fn print_columns(reader: &TableReader, archive_bytes: u64, terminal: &Terminal) -> Result<()> {
    let table = reader.table();
    let grouping = if table.partitioned_by.is_empty() {
        String::new()
    } else {
        format!(", grouped by {}", table.partitioned_by.join(", "))
    };
    let name = format!("table {}", table.name);
    terminal.result("")?;
    terminal.result(format_args!(
        "{}: {}, {}{grouping}",
        name.trim_end(),
        count(table.rows, "row"),
        count(table.schema.fields().len() as u64, "column")
    ))?;
    let usage = reader.usage()?;
    let header: &[&str] = match usage.iter().any(|usage| usage.bytes.is_some()) {
        true => &["column", "type", "encoding", "bytes", "share", ""],
        false => &["column", "type", "encoding"],
    };
    let has_constant = usage.iter().any(|usage| usage.encoding.contains(" k * "));
    let rows = table.schema.fields().iter().zip(usage).map(|(field, usage)| {
        let loss = table.losses.iter().find(|loss| loss.column == *field.name());
        let loss = loss.map(|loss| format!(", rounded by up to {}", loss.max_error)).unwrap_or_default();
        let mut row = vec![field.name().clone(), shorten(&type_name(field)), shorten(&usage.encoding) + &loss];
        if let Some(bytes) = usage.bytes {
            let share = (bytes as f64 / archive_bytes as f64).min(1.0);
            row.extend([HumanCount(bytes).to_string(), format!("{:.1}%", share * 100.0), bar(share)]);
        }
        row
    });
    print_table(header, &[3, 4], rows)?;
    if has_constant { terminal.result(" k is a constant that each chunk fits to its values") } else { Ok(()) }
}

fn bar(share: f64) -> String {
    let eighths = (share * (BAR_CELLS * 8) as f64).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

fn print_sources(reader: &TableReader, audit: &Audit, terminal: &Terminal) -> Result<()> {
    let sources = &reader.table().sources;
    if sources.is_empty() {
        return Ok(());
    }
    let labels = audit.archive.summary().labels.as_ref().filter(|labels| labels.retention_days > 0);
    let rows = sources.iter().map(|source| {
        let [bytes, rows, other_lines] =
            [source.bytes, source.rows, source.other_lines].map(|number| HumanCount(number).to_string());
        let kept = match source {
            _ if source.is_listed() => "see ls",
            Source { exact: true, .. } => "bytes",
            _ => "values",
        };
        let kept = kept.to_owned() + if source.is_edited() { ", edited" } else { "" };
        let mut row = vec![source.name.clone(), source.format.clone(), kept, bytes, rows, other_lines];
        row.push(hex::encode(source.sha256));
        row.extend(labels.map(|labels| match source.is_listed() {
            true => "see ls".to_owned(),
            false => retention_day(retention::end(labels, source.stored), audit.time),
        }));
        row
    });
    terminal.result("")?;
    let mut header = vec!["source", "format", "kept", "bytes", "rows", "other lines", "sha256"];
    header.extend(labels.map(|_| "keep until"));
    print_table(&header, &[3, 4, 5], rows)
}

fn print_chunks(reader: &TableReader, terminal: &Terminal) -> Result<()> {
    let chunks = reader.chunks()?;
    let rows = (0..).zip(chunks.iter().zip(first_rows(chunks))).map(|(number, (chunk, first_row))| {
        let numbers = [number, first_row, chunk.rows, chunk.position.start, chunk.position.end - chunk.position.start];
        numbers.map(|number| HumanCount(number).to_string()).to_vec()
    });
    terminal.result("")?;
    print_table(&["chunk", "first row", "rows", "offset", "bytes"], &[0, 1, 2, 3, 4], rows)
}
