//! The list of files as rows of a table.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{
    Array, ArrayRef, BinaryArray, FixedSizeBinaryArray, Int64Array, ListArray, RecordBatch, StructArray,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{ArrowError, DataType, Field, Fields};
use permafrost_model::Result;
use permafrost_store::{Attributes, Modified};

use super::{Entry, Extent, Kind, Method, Packing, Role, RowSpan, SourceId};
use crate::v2::ArchiveError;

const FILE: i64 = 0;
const FOLDER: i64 = 1;
const LINK: i64 = 2;
const VALUES: i64 = 3;
const PACKED: [(i64, Method); 3] = [(4, Method::Rebuild), (5, Method::Gzip), (6, Method::Zstd)];
/// Added to the kind of a file that is edited.
const EDITED: i64 = 8;
const DIGEST_BYTES: i32 = 32;

pub(super) fn fields() -> Vec<Field> {
    let runs = DataType::List(run_field());
    let columns = [
        ("path", DataType::Binary),
        ("kind", DataType::Int64),
        ("mode", DataType::Int64),
        ("seconds", DataType::Int64),
        ("nanoseconds", DataType::Int64),
        ("stored", DataType::Int64),
        ("bytes", DataType::Int64),
        ("sha256", DataType::FixedSizeBinary(DIGEST_BYTES)),
        ("content", runs.clone()),
        ("rows", runs.clone()),
        ("target", DataType::Binary),
        ("recipe", runs),
        ("content_sha256", DataType::FixedSizeBinary(DIGEST_BYTES)),
    ];
    columns.map(|(name, data_type)| Field::new(name, data_type, true)).into()
}

fn run_fields() -> Fields {
    ["table", "source", "start", "length"].into_iter().map(|name| Field::new(name, DataType::Int64, true)).collect()
}

fn run_field() -> Arc<Field> {
    Field::new("item", DataType::Struct(run_fields()), true).into()
}

/// Entries as one chunk of the list.
pub fn to_batch(entries: &[Entry]) -> Result<RecordBatch> {
    Ok(build(entries).map_err(ArchiveError::Columns)?)
}

fn build(entries: &[Entry]) -> Result<RecordBatch, ArrowError> {
    let numbers = |of: fn(&Entry) -> Option<i64>| Arc::new(Int64Array::from_iter(entries.iter().map(of))) as ArrayRef;
    let texts = |of: fn(&Entry) -> Option<&[u8]>| Arc::new(BinaryArray::from_iter(entries.iter().map(of))) as ArrayRef;
    let digests = |of: fn(&Entry) -> Option<[u8; 32]>| {
        let digests = FixedSizeBinaryArray::try_from_sparse_iter_with_size(entries.iter().map(of), DIGEST_BYTES);
        digests.map(|digests| Arc::new(digests) as ArrayRef)
    };
    let as_extent = |span: &RowSpan| Extent { source: Some(span.source), start: span.first_row, length: span.rows };
    let recipe = |entry: &Entry| entry.packing().map_or(Vec::new(), |packing| packing.recipe.to_vec());
    let columns = vec![
        texts(|entry| Some(&entry.path)),
        numbers(|entry| Some(kind_code(&entry.kind)? + if entry.is_edited { EDITED } else { 0 })),
        numbers(|entry| entry.attributes.mode.map(Into::into)),
        numbers(|entry| Some(entry.attributes.modified?.seconds)),
        numbers(|entry| Some(entry.attributes.modified?.nanoseconds.into())),
        numbers(|entry| Some(entry.stored)),
        numbers(|entry| Some(entry.bytes as i64)),
        digests(|entry| entry.is_file().then_some(entry.sha256))?,
        run_lists(entries.iter().map(|entry| entry.content.to_vec()))?,
        run_lists(entries.iter().map(|entry| entry.rows.iter().map(as_extent).collect()))?,
        texts(|entry| if let Kind::Link(target) = &entry.kind { Some(target) } else { None }),
        run_lists(entries.iter().map(recipe))?,
        digests(|entry| Some(entry.packing()?.content_sha256))?,
    ];
    RecordBatch::try_new(Role::List.schema(), columns)
}

fn kind_code(kind: &Kind) -> Option<i64> {
    Some(match kind {
        Kind::File => FILE,
        Kind::Folder => FOLDER,
        Kind::Link(_) => LINK,
        Kind::Values => VALUES,
        Kind::Packed(packing) => PACKED.iter().find(|(_, method)| *method == packing.method)?.0,
    })
}

/// How far the runs of one column have reached in each source. Most runs go on from there, and have no start.
#[derive(Default)]
struct Reach(HashMap<Option<SourceId>, u64>);

impl Reach {
    fn of(&mut self, source: Option<SourceId>) -> &mut u64 {
        self.0.entry(source).or_default()
    }

    fn extend(&mut self, run: &Extent) {
        let reach = self.of(run.source);
        *reach = run.end().max(*reach);
    }
}

fn run_lists(lists: impl Iterator<Item = Vec<Extent>>) -> Result<ArrayRef, ArrowError> {
    let mut reach = Reach::default();
    let mut lengths = Vec::new();
    let mut columns: [Vec<Option<i64>>; 4] = Default::default();
    for list in lists {
        lengths.push(list.len());
        for run in list {
            let table = run.source.map(|id| id.table.into());
            let source = run.source.map(|id| id.source.into());
            let start = (run.start != *reach.of(run.source)).then_some(run.start as i64);
            reach.extend(&run);
            let cells = [table, source, start, Some(run.length as i64)];
            columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
        }
    }
    let columns = columns.map(|cells| Arc::new(Int64Array::from(cells)) as ArrayRef);
    let runs = StructArray::try_new(run_fields(), columns.into(), None)?;
    Ok(Arc::new(ListArray::try_new(run_field(), OffsetBuffer::from_lengths(lengths), Arc::new(runs), None)?))
}

/// The entries in one chunk of the list.
pub fn from_batch(batch: &RecordBatch) -> Result<Vec<Entry>> {
    Ok(parse(batch).ok_or(ArchiveError::Inconsistent { what: "its list of files is not as it should be" })?)
}

fn parse(batch: &RecordBatch) -> Option<Vec<Entry>> {
    if batch.schema_ref().fields() != Role::List.schema().fields() {
        return None;
    }
    let [path, kind, mode, seconds, nanoseconds, stored, bytes, sha256, content, rows, target, recipe, content_sha256] =
        batch.columns()
    else {
        return None;
    };
    let [mut content, mut rows, mut recipe] = [content, rows, recipe].map(|lists| (lists, Reach::default()));
    let entry = |row: usize| {
        let text = |column: &ArrayRef| column.is_valid(row).then(|| column.as_binary::<i32>().value(row).into());
        let digest = |column: &ArrayRef| column.as_fixed_size_binary().value(row).try_into().ok();
        let recipe = runs_at(recipe.0, row, &mut recipe.1)?;
        let code = number_at(kind, row)?;
        let kind = match code & !EDITED {
            FILE => Kind::File,
            FOLDER => Kind::Folder,
            LINK => Kind::Link(text(target)?),
            VALUES => Kind::Values,
            code => {
                let (_, method) = *PACKED.iter().find(|(own, _)| *own == code)?;
                Kind::Packed(Packing { method, recipe, content_sha256: digest(content_sha256)? }.into())
            }
        };
        let modified = match number_at(seconds, row) {
            Some(seconds) => Some(Modified { seconds, nanoseconds: number_at(nanoseconds, row)?.try_into().ok()? }),
            None => None,
        };
        let as_span = |run: &Extent| Some(RowSpan { source: run.source?, first_row: run.start, rows: run.length });
        Some(Entry {
            path: text(path)?,
            kind,
            attributes: Attributes { mode: number_at(mode, row).map(|mode| mode as u32), modified },
            stored: number_at(stored, row)?,
            bytes: number_at(bytes, row)?.try_into().ok()?,
            sha256: if sha256.is_valid(row) { digest(sha256)? } else { [0; 32] },
            content: runs_at(content.0, row, &mut content.1)?,
            rows: runs_at(rows.0, row, &mut rows.1)?.iter().map(as_span).collect::<Option<_>>()?,
            is_edited: code & EDITED != 0,
        })
    };
    (0..batch.num_rows()).map(entry).collect()
}

fn number_at(column: &ArrayRef, row: usize) -> Option<i64> {
    column.is_valid(row).then(|| column.as_primitive::<Int64Type>().value(row))
}

fn runs_at(lists: &ArrayRef, row: usize, reach: &mut Reach) -> Option<Box<[Extent]>> {
    let lists = lists.as_list::<i32>();
    let [table, source, start, length] = lists.values().as_struct().columns() else { return None };
    let run = |at: usize| {
        let source = match number_at(table, at) {
            Some(table) => {
                Some(SourceId { table: table.try_into().ok()?, source: number_at(source, at)?.try_into().ok()? })
            }
            None => None,
        };
        let start = number_at(start, at).map_or(Some(*reach.of(source)), |start| start.try_into().ok())?;
        let run = Extent { source, start, length: number_at(length, at)?.try_into().ok()? };
        reach.extend(&run);
        start.checked_add(run.length).map(|_| run)
    };
    (lists.offsets()[row] as usize..lists.offsets()[row + 1] as usize).map(run).collect()
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::option;
    use proptest::prelude::*;

    use super::*;

    fn extents() -> impl Strategy<Value = Box<[Extent]>> {
        let source = option::of((0..2_u32, 0..2_u32).prop_map(|(table, source)| SourceId { table, source }));
        let extent = (source, 0..4_u64, 0..4_u64).prop_map(|(source, start, length)| Extent { source, start, length });
        vec(extent, 0..3).prop_map(Into::into)
    }

    fn entry() -> impl Strategy<Value = Entry> {
        let name = || vec(any::<u8>(), 0..4).prop_map(Box::<[u8]>::from);
        let packed = (0..3_usize, extents(), any::<[u8; 32]>()).prop_map(|(method, recipe, content_sha256)| {
            Kind::Packed(Packing { method: PACKED[method].1, recipe, content_sha256 }.into())
        });
        let kind =
            prop_oneof![Just(Kind::File), Just(Kind::Folder), Just(Kind::Values), name().prop_map(Kind::Link), packed];
        let modified = any::<(i64, u32)>().prop_map(|(seconds, nanoseconds)| Modified { seconds, nanoseconds });
        let attributes = (option::of(0..0o7777_u32), option::of(modified));
        (name(), kind, attributes, any::<(i64, u32)>(), extents(), extents()).prop_map(
            |(path, kind, (mode, modified), (stored, bytes), content, rows)| {
                let span = |run: &Extent| Some(RowSpan { source: run.source?, first_row: run.start, rows: run.length });
                let rows = rows.iter().filter_map(span).collect();
                let attributes = Attributes { mode, modified };
                let is_edited = bytes % 2 == 0;
                let entry = Entry {
                    path,
                    kind,
                    attributes,
                    stored,
                    bytes: bytes.into(),
                    sha256: [0; 32],
                    content,
                    rows,
                    is_edited,
                };
                Entry { sha256: [entry.is_file().into(); 32], ..entry }
            },
        )
    }

    proptest! {
        #![proptest_config(permafrost_model::arbitrary::seeded(200))]

        #[test]
        fn any_entries_come_back(entries in vec(entry(), 0..6)) {
            prop_assert_eq!(from_batch(&to_batch(&entries).unwrap()).unwrap(), entries);
        }
    }
}
