//! Copies a file's content into the version that replaces it, without deleted rows and under fresh secrets.

use std::collections::BTreeSet;
use std::ops::Range;

use permafrost_crypto::Keyring;
use permafrost_model::{ArchiveReader, ChunkInfo, Level, Result, SettledTable, default_window, map_in_order};
use permafrost_store::Sink;
use rayon::prelude::*;

use super::piece::{CHUNK_ROWS, Piece, Rows, SortKey};
use super::shape::Shape;
use super::source::Input;
use super::widen::widened;
use super::{Layout, Options, Writer, page_form};
use crate::layout::catalog::Kind;
use crate::values::column::Column;
use crate::values::key::KeyForm;
use crate::{Codec, JazminError, Reader};

/// Small chunks are merged by reading them in batches of this many full chunks, or this many stored bytes.
const BATCH_CHUNKS: u64 = 16;
const BATCH_BYTES: u64 = 4 << 20;

/// Rows that join a table as it is rewritten, in their place if it is sorted and at its end otherwise.
pub struct Upsert<'a> {
    /// The rows, which are held in memory.
    pub rows: &'a dyn SettledTable,
    /// The columns by which a new row replaces the old ones with the same values. With none, all are inserted.
    ///
    /// It is an error to replace a row that has a value in a column which the new rows lack.
    pub key: &'a [String],
}

impl Writer {
    /// Starts the next version of `source`, with all that it has but its tables. The codec is its own by default.
    pub fn replacing(
        sink: Box<dyn Sink>,
        source: &Reader,
        keys: &Keyring,
        codec: Option<Codec>,
        level: Level,
    ) -> Result<Self> {
        source.check_writable(keys)?;
        let mut writer = Self::new(
            sink,
            Options {
                labels: source.summary().labels.clone().unwrap_or_default(),
                codec: codec.map_or_else(|| source.codec(), Ok)?,
                level,
                keys: keys.clone(),
                shared: source.is_shared(),
                pages: page_form(&source.contents()?.header),
                ..Options::default()
            },
        )?;
        writer.inherit(source, true).map(|()| writer)
    }

    /// Takes over another file's metadata, its grants if both have the same owner, and on request its embedded files.
    pub fn inherit(&mut self, source: &Reader, with_files: bool) -> Result<()> {
        source.contents()?.check_features()?;
        self.merge_metadata(&source.metadata()?)?;
        if with_files {
            source.package()?.map(|package| self.set_package(package)).transpose()?;
            self.copy_files(source)?;
        }
        if let (Ok(theirs), Ok(ours)) = (source.owner_key(), self.output.vault.owner())
            && theirs.as_bytes() == ours.key.as_bytes()
        {
            self.directory.grants = source.contents()?.owner_directory()?.grants;
        }
        Ok(())
    }

    /// Stores another file's table as the next, with its own column definitions. Returns the number of rows replaced.
    pub fn copy_table(
        &mut self,
        source: &Reader,
        table: usize,
        layout: &Layout,
        upsert: Option<Upsert<'_>>,
    ) -> Result<u64> {
        self.guard(|writer| {
            let (contents, stored) = (source.contents()?, source.contents()?.table(table)?);
            let mut columns = match &upsert {
                Some(upsert) => widened(&stored.columns, upsert.rows, default_window())?,
                None => stored.columns.clone(),
            };
            columns.iter_mut().zip(0..).for_each(|(column, position)| column.definition.position = position);
            let shape = Shape::new(columns, layout, &writer.output.vault)?;
            let mut merger = upsert.map(|upsert| Merger::new(&shape, upsert)).transpose()?.flatten();

            let (chunks, all) = (source.chunks(table)?, Vec::from_iter(0..shape.columns.len()));
            let read = |number: usize| {
                Ok(Rows { columns: contents.read_live(stored, number, &all)?, count: chunks[number].rows as usize })
            };
            let read_batch =
                |batch: Range<usize>| Rows::concat(&batch.into_par_iter().map(read).collect::<Result<Vec<_>>>()?);
            let number = writer.start_table(&contents.tables[table], &shape)?;
            let mut session = writer.tables[number].begin(&shape, &mut writer.output, 0)?;
            let compression = session.compression();
            let encode = |rows| Piece::encode(&shape, rows, compression);
            let batches = batches(chunks, layout).into_iter().map(|batch| match &mut merger {
                Some(merger) => merger.merge(read_batch(batch)?),
                None => read_batch(batch),
            });
            map_in_order(batches, default_window(), encode, |piece| session.add(piece))?;
            merger.as_ref().map(|merger| session.add(encode(merger.rest.clone())?)).transpose()?;
            session.finish(&mut writer.directory).map(|()| merger.map_or(0, |merger| merger.replaced))
        })
    }
}

fn batches(chunks: &[ChunkInfo], layout: &Layout) -> Vec<Range<usize>> {
    let most_rows = (layout.chunk_rows.unwrap_or(0).max(CHUNK_ROWS * BATCH_CHUNKS as usize)) as u64;
    let (mut batches, mut start, mut rows, mut bytes) = (Vec::new(), 0, 0, 0);
    for (number, chunk) in chunks.iter().enumerate() {
        (rows, bytes) = (rows + chunk.rows, bytes + chunk.position.end.saturating_sub(chunk.position.start));
        if rows >= most_rows || bytes >= BATCH_BYTES || number + 1 == chunks.len() {
            batches.push(start..number + 1);
            (start, rows, bytes) = (number + 1, 0, 0);
        }
    }
    batches
}

/// Takes the replaced rows out of each batch, and puts in the new ones that belong there.
struct Merger<'a> {
    shape: &'a Shape,
    key: Vec<usize>,
    new_keys: BTreeSet<SortKey<'static>>,
    /// The columns that the new rows do not have.
    lacking: Vec<usize>,
    /// The new rows that have no place yet, in the table's order.
    rest: Rows,
    replaced: u64,
}

impl<'a> Merger<'a> {
    /// `None` where there are no new rows.
    fn new(shape: &'a Shape, upsert: Upsert<'_>) -> Result<Option<Self>> {
        let key = upsert.key.iter().map(|name| shape.key_column(name)).collect::<Result<Vec<_>>>()?;
        let input = Input::appended(shape, upsert.rows)?;
        let lacking = input.lacking();
        if let Some(&column) = key.iter().find(|column| lacking.contains(column) && upsert.rows.chunk_count() > 0) {
            let problem = "is a key, but the new rows do not have it";
            return Err(JazminError::BadLayout { column: shape.name(column), problem }.into());
        }
        let parts = (0..upsert.rows.chunk_count()).map(|number| input.load(number)).collect::<Result<Vec<_>>>()?;
        if parts.is_empty() {
            return Ok(None);
        }
        let rest = sorted(shape, Rows::concat(&parts)?)?;
        let owned = |key: SortKey<'_>| key.into_iter().map(|cell| cell.map(KeyForm::into_owned)).collect();
        let new_keys: BTreeSet<_> = rest.keys(shape, &key).map(owned).filter(|_| !key.is_empty()).collect();
        if !key.is_empty() && new_keys.len() < rest.count {
            return Err(JazminError::RepeatedKey.into());
        }
        Ok(Some(Self { shape, key, new_keys, lacking, rest, replaced: 0 }))
    }

    fn merge(&mut self, old: Rows) -> Result<Rows> {
        let (shape, new_keys): (_, &BTreeSet<SortKey<'_>>) = (self.shape, &self.new_keys);
        let kept = old.take(
            old.keys(shape, &self.key).enumerate().filter(|(_, key)| !new_keys.contains(key)).map(|(row, _)| row),
        )?;
        let values = |rows: &Rows, column: usize| rows.count - rows.columns[column].null_count();
        if let Some(&column) = self.lacking.iter().find(|&&column| values(&kept, column) < values(&old, column)) {
            return Err(JazminError::Erasure(shape.name(column)).into());
        }
        self.replaced += (old.count - kept.count) as u64;
        let Some(last) = old.keys(shape, &shape.sorted_by).last() else { return Ok(kept) };
        let due = self.rest.keys(shape, &shape.sorted_by).take_while(|key| *key < last).count();
        let merged = Rows::concat(&[kept, self.rest.slice(0..due)])?;
        self.rest = self.rest.slice(due..self.rest.count);
        sorted(shape, merged)
    }
}

/// Equal rows keep their order.
fn sorted(shape: &Shape, rows: Rows) -> Result<Rows> {
    let mut order: Vec<_> = rows.keys(shape, &shape.sorted_by).zip(0..).collect();
    order.sort();
    rows.take(order.into_iter().map(|(_, row)| row))
}

impl Shape {
    fn key_column(&self, name: &String) -> Result<usize> {
        let is_key =
            |column: &Column| column.definition.name == *name && column.kind.is_ordered() && column.kind != Kind::Float;
        let problem = "must be in the table, and hold integers, decimals, text, times or booleans, to serve as a key";
        let unfit = |problem| JazminError::BadLayout { column: name.clone(), problem };
        let position = self.columns.iter().position(is_key).ok_or_else(|| unfit(problem))?;
        if self.columns[position].is_spelled() {
            return Err(unfit("is held as text, in which equal values may differ, so it cannot serve as a key").into());
        }
        Ok(position)
    }
}
