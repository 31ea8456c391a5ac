//! Many archives for people: a row for each, and their totals.

use indicatif::HumanCount;
use permafrost::audit::{Audit, Totals};
use permafrost::{Place, Price, Result};

use crate::terminal::{Terminal, count, day, list_counts, money, ratio, retention_day, size, yearly};
use crate::view::print_table;

const HEADER: [&str; 7] = ["archive", "format", "rows", "bytes", "ratio", "encrypted", "keep until"];
const UNKNOWN: &str = "?";

pub(super) fn row(place: &Place, audit: &Audit, price: Option<Price>) -> Vec<String> {
    let summary = audit.archive.summary();
    let source_bytes = summary.source_bytes.filter(|&bytes| bytes > 0);
    let kept_until = |_| {
        let end = retention_day(audit.retention_end(), audit.time);
        match audit.expired_files.filter(|&files| files > 0 && !audit.has_expired()) {
            Some(files) => format!("{end}, {} EXPIRED", count(files, "file")),
            None => end,
        }
    };
    let mut row = vec![
        place.to_string(),
        summary.format.clone() + if summary.partial { ", partial" } else { "" },
        audit.rows().map_or(UNKNOWN.into(), |rows| HumanCount(rows).to_string()),
        HumanCount(summary.bytes).to_string(),
        source_bytes.map_or(UNKNOWN.into(), |bytes| format!("{:.1}x", bytes as f64 / summary.bytes as f64)),
        if summary.key_slots.is_empty() { "no" } else { "yes" }.into(),
        summary.labels.as_ref().map_or(UNKNOWN.into(), kept_until),
    ];
    let cost = price.map(|price| audit.yearly_cost(price));
    row.extend(cost.into_iter().flat_map(|own| [money(own.cost), own.saving.map_or(UNKNOWN.into(), money)]));
    row
}

pub(super) fn print(rows: Vec<Vec<String>>, totals: &Totals, price: Option<Price>, terminal: &Terminal) -> Result<()> {
    if !rows.is_empty() {
        let header = [&HEADER[..], if price.is_some() { &["yearly cost", "saving"] } else { &[] }].concat();
        print_table(&header, &[2, 3, 4, 7, 8], rows)?;
        terminal.result("")?;
    }
    let gain = (totals.compared_bytes > 0).then(|| ratio(totals.source_bytes, totals.compared_bytes));
    let sums = [count(totals.archives, "archive"), count(totals.rows, "row"), size(totals.bytes).to_string()];
    let counts = list_counts([
        (totals.encrypted, "encrypted"),
        (totals.hidden, "with rows hidden"),
        (totals.partial, "partial"),
        (totals.expired, "expired"),
        (totals.unreadable, "more unreadable"),
    ]);
    let first_end = totals.retention_ends.map(|(first, _)| format!("the first retention ends on {}", day(first)));
    let expired = (totals.expired_files > 0).then(|| format!("{} expired", count(totals.expired_files, "file")));
    let retention = first_end.into_iter().chain(expired);
    let parts = [sums.into_iter().chain(gain).collect::<Vec<_>>().join(", "), counts].into_iter().chain(retention);
    let parts = parts.chain(price.map(|price| yearly(totals.yearly_cost(price))));
    terminal.result(format_args!("total: {}", parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")))
}
