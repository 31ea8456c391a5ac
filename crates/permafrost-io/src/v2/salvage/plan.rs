//! Decides which chunks a salvage keeps, which tables they make, and which rows are lost.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::SystemTime;

use arrow_schema::{DataType, Schema, SchemaRef};
use permafrost_format::v2::{Catalog, ChunkEntry, Log, LostRows, TableEntry};
use permafrost_model::{Result, Source, Table, locate_columns, widen};

use super::scan::{FoundChunk, FoundFrame};
use super::wreck::Wreck;
use crate::v2::ArchiveError;
use crate::v2::error::unless_damaged;
use crate::v2::listing::Frames;

/// The archive that a salvage will write.
pub struct Plan {
    /// The surviving catalog or a blank one, with the lost rows.
    pub catalog: Catalog,
    pub tables: Vec<(Table, Vec<Kept>)>,
}

/// A chunk to copy.
pub struct Kept {
    pub head: FoundFrame,
    pub source: usize,
    pub schema: SchemaRef,
}

/// What a catalog, as far as it can be read, says of a table.
#[derive(Default)]
struct Known {
    table: Option<Table>,
    chunks: Option<Vec<ChunkEntry>>,
}

impl Plan {
    pub fn of(wreck: &Wreck) -> Result<Self> {
        let (mut catalog, known, is_final) = newest_catalog(wreck)?;
        // Without any catalog the retention is lost too, and no date matters.
        let unknown_date = (!known.is_empty()).then(now);
        let mut known: BTreeMap<usize, Known> = known.into_iter().enumerate().collect();
        for chunk in wreck.chunks.iter().filter(|chunk| wreck.is_own(chunk.fingerprint()) && !is_final) {
            known.entry(chunk.table).or_default();
        }
        let mut tables: Vec<(Table, Vec<Kept>)> = Vec::new();
        let mut readable = HashSet::new();
        let lost_before = std::mem::take(&mut catalog.lost);
        for (index, (old_index, known)) in known.into_iter().enumerate() {
            let is_complete = is_final && known.chunks.is_some();
            let mut chunks = choose(wreck, old_index, known.chunks.as_deref().unwrap_or_default(), is_complete);
            // A chunk that borrows rows from a lost one is lost too.
            chunks.retain(|chunk| {
                let is_readable = chunk.lenders.iter().all(|lender| readable.contains(&lender.fingerprint));
                readable.extend(is_readable.then(|| chunk.fingerprint()));
                is_readable
            });
            let listed = known.chunks.as_deref().filter(|_| is_complete);
            let earlier: Vec<_> = lost_before.iter().filter(|lost| lost.table == old_index).collect();
            catalog.lost.extend(join_losses(index, &earlier, &lost_rows(index, &chunks, listed)));
            let names = catalog.tables.iter().map(|entry| &entry.name);
            let table = known.table.unwrap_or_else(|| blank_table(catalog.tables.get(old_index), old_index, names));
            tables.push(rebuild(table, &chunks, known.chunks.as_deref(), unknown_date));
        }
        let is_whole = is_final && catalog.lost.is_empty() && !wreck.was_partial;
        if !is_whole && tables.iter().all(|(_, chunks)| chunks.is_empty()) {
            return Err(ArchiveError::NothingLeft.into());
        }
        Ok(Self { catalog, tables })
    }
}

/// The newest catalog that can be read and is this archive's own, and whether it is that of the committed version.
fn newest_catalog(wreck: &Wreck) -> Result<(Catalog, Vec<Known>, bool)> {
    for FoundFrame { content, frame, .. } in &wreck.catalogs {
        let frames = Frames { content, sealer: &wreck.locking.sealer };
        let Some(catalog) = unless_damaged(frames.catalog(*frame))? else { continue };
        let read = |entry: &TableEntry| {
            Ok(Known { table: read_table(wreck, entry)?, chunks: wreck.read(|frames| frames.records(&entry.chunks))? })
        };
        let known = catalog.tables.iter().map(read).collect::<Result<Vec<_>>>()?;
        let mut listed = known.iter().flat_map(|known| known.chunks.iter().flatten());
        let is_trailers = wreck.final_catalog == Some(frame.fingerprint);
        if is_trailers || listed.any(|entry| wreck.is_own(entry.head.fingerprint)) {
            return Ok((catalog, known, is_trailers || wreck.never_appended));
        }
    }
    Ok(Default::default())
}

/// A table whose sources survive, with or without their dates.
fn read_table(wreck: &Wreck, entry: &TableEntry) -> Result<Option<Table>> {
    if let Some(table) = wreck.read(|frames| frames.table(entry))? {
        return Ok(Some(table));
    }
    let undated = TableEntry { source_dates: Log::default(), ..entry.clone() };
    let mut table = wreck.read(|frames| frames.table(&undated))?;
    let stored = Some(now());
    table.iter_mut().flat_map(|table| &mut table.sources).for_each(|source| source.stored = stored);
    Ok(table)
}

/// Stands in for a source's lost date, as the only one by which its retention cannot end too soon.
fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs() as i64)
}

/// The intact chunks that are `listed`, then any later ones that are the archive's own. No row comes twice.
fn choose<'a>(wreck: &'a Wreck, table: usize, listed: &[ChunkEntry], is_complete: bool) -> Vec<&'a FoundChunk> {
    let intact = || wreck.chunks.iter().filter(|chunk| chunk.intact && chunk.table == table);
    let mut unused: HashMap<_, _> = intact().map(|chunk| (chunk.fingerprint(), chunk)).collect();
    let mut chosen: Vec<_> = listed.iter().filter_map(|entry| unused.remove(&entry.head.fingerprint)).collect();
    let mut next_row = listed.iter().map(|entry| entry.rows).fold(0, u64::saturating_add);
    for chunk in intact().filter(|chunk| wreck.is_own(chunk.fingerprint()) && !is_complete) {
        if chunk.first_row >= next_row && unused.remove(&chunk.fingerprint()).is_some() {
            next_row = chunk.first_row.saturating_add(chunk.rows);
            chosen.push(chunk);
        }
    }
    chosen
}

/// The gaps among the kept `chunks`. Only the `complete` list shows where the table ends, or a lost chunk without rows.
fn lost_rows(table: usize, chunks: &[&FoundChunk], complete: Option<&[ChunkEntry]>) -> Vec<LostRows> {
    let (mut lost, mut next_row) = (Vec::<LostRows>::new(), 0_u64);
    let mut lose = |start: u64, end: Option<u64>| match lost.last_mut() {
        Some(last) if last.end == Some(start) => last.end = end,
        _ => lost.push(LostRows { table, start, end }),
    };
    if let Some(listed) = complete {
        let kept: HashSet<_> = chunks.iter().map(|chunk| chunk.fingerprint()).collect();
        for entry in listed {
            let start = next_row;
            next_row = start.saturating_add(entry.rows);
            if !kept.contains(&entry.head.fingerprint) {
                lose(start, Some(next_row));
            }
        }
    } else {
        for chunk in chunks {
            if chunk.first_row > next_row {
                lose(next_row, Some(chunk.first_row));
            }
            next_row = chunk.first_row.saturating_add(chunk.rows);
        }
        lose(next_row, None);
    }
    lost
}

/// All that a table has lost, in the original's row numbers. `later` counts only the rows that `earlier` left.
fn join_losses(table: usize, earlier: &[&LostRows], later: &[LostRows]) -> Vec<LostRows> {
    let original = |row: u64| {
        earlier.iter().fold(row, |row, lost| match lost.end {
            Some(end) if lost.start <= row => row.saturating_add(end.saturating_sub(lost.start)),
            _ => row,
        })
    };
    let later = later.iter().map(|lost| (original(lost.start), lost.end.map(original)));
    let mut ranges: Vec<_> = earlier.iter().map(|lost| (lost.start, lost.end)).chain(later).collect();
    ranges.sort_unstable();
    let mut joined: Vec<LostRows> = Vec::new();
    for (start, end) in ranges {
        match joined.last_mut() {
            Some(last) if last.end.is_none_or(|last_end| start <= last_end) => {
                last.end = last.end.zip(end).map(|(a, b)| a.max(b));
            }
            _ => joined.push(LostRows { table, start, end }),
        }
    }
    joined
}

/// A table of which at most the catalog's own `entry` is left, without its sources.
fn blank_table<'a>(entry: Option<&TableEntry>, index: usize, names: impl Iterator<Item = &'a String>) -> Table {
    let (taken, mut made_up): (HashSet<_>, _) = (names.collect(), format!("table_{index}"));
    while taken.contains(&made_up) {
        made_up.push('_');
    }
    let entry = entry.cloned().unwrap_or(TableEntry { name: made_up, ..TableEntry::default() });
    Table {
        schema: crate::v2::schema::decode(&entry.schema).unwrap_or_else(|_| Schema::empty().into()),
        name: entry.name,
        rows: 0,
        sources: Vec::new(),
        losses: entry.losses,
        partitioned_by: entry.partitioned_by,
    }
}

/// Fits `table` to the `chunks` that are left of it. Without the list of its chunks, no source is known to be whole.
fn rebuild(
    mut table: Table,
    chunks: &[&FoundChunk],
    listed: Option<&[ChunkEntry]>,
    unknown_date: Option<i64>,
) -> (Table, Vec<Kept>) {
    let (is_listed, listed) = (listed.is_some(), listed.unwrap_or_default());
    let kept: HashSet<_> = chunks.iter().map(|chunk| chunk.fingerprint()).collect();
    let harmed = listed.iter().filter(|entry| !kept.contains(&entry.head.fingerprint));
    let harmed: HashSet<_> = harmed.map(|entry| entry.source).collect();
    for (index, source) in table.sources.iter_mut().enumerate() {
        source.exact &= is_listed && !harmed.contains(&index);
        source.rows = 0;
    }

    let listed: HashSet<_> = listed.iter().map(|entry| entry.head.fingerprint).collect();
    let mut sources: HashMap<usize, usize> = (0..table.sources.len()).zip(0..).collect();
    let (mut plan, mut merged) = (Vec::new(), HashSet::new());
    table.rows = 0;
    for chunk in chunks {
        let source = *sources.entry(chunk.source).or_insert_with(|| {
            table.sources.push(unknown_source(chunk.source, unknown_date));
            table.sources.len() - 1
        });
        table.sources[source].rows = table.sources[source].rows.saturating_add(chunk.rows);
        table.rows = table.rows.saturating_add(chunk.rows);
        if !listed.contains(&chunk.fingerprint()) && merged.insert(Arc::as_ptr(&chunk.schema)) {
            table.schema = merge(&table.schema, &chunk.schema);
        }
        plan.push(Kept { head: chunk.head.clone(), source, schema: chunk.schema.clone() });
    }
    (table, plan)
}

fn unknown_source(index: usize, stored: Option<i64>) -> Source {
    Source { name: format!("source_{index}"), stored, ..Source::default() }
}

/// A schema that holds the columns of both. Any column may be missing from some chunk, so all are nullable.
fn merge(table: &Schema, chunk: &Schema) -> SchemaRef {
    let mut fields: Vec<_> = table.fields().iter().map(|field| field.as_ref().clone()).collect();
    for (field, position) in chunk.fields().iter().zip(locate_columns(chunk, table)) {
        match position.map(|position| &mut fields[position]) {
            Some(known) if known.data_type().is_null() => known.clone_from(field),
            Some(known) => known.set_data_type(widen(known.data_type(), field.data_type()).unwrap_or(DataType::Utf8)),
            None => fields.push(field.as_ref().clone()),
        }
    }
    let metadata = if table.fields().is_empty() { chunk.metadata() } else { table.metadata() };
    let fields: Vec<_> = fields.into_iter().map(|field| field.with_nullable(true)).collect();
    Arc::new(Schema::new(fields).with_metadata(metadata.clone()))
}
