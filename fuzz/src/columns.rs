//! Format 2's column decoders. An input's first part is the row count, and each other part is a column: a byte for its
//! type, its parents as counted bytes, and its block.

use std::mem::discriminant;
use std::sync::LazyLock;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, SchemaRef};
use permafrost::Level;
use permafrost_format::v2::{Cursor, Put};
use permafrost_predictors::v2::{Budget, StoredColumn, decode_columns, encode_columns};

use crate::samples::{full_table, kept};
use crate::{format_2, parts};

static TYPES: LazyLock<SchemaRef> = LazyLock::new(|| full_table(1).schema());

/// Far less than a chunk has, so that no input takes long.
const BUDGET_BYTES: u64 = 16 << 20;
/// Encoding is slow, so only so few rows are encoded again.
const MAX_ROUND_TRIP_ROWS: usize = 64;

struct Column<'a> {
    data_type: &'a DataType,
    parents: Vec<usize>,
    bytes: &'a [u8],
}

/// What decodes must be valid Arrow of the right type and length, and must survive being stored again.
pub fn run(input: &[u8]) -> bool {
    let parts = parts::split(input);
    let Some(rows) = parts[0].first_chunk().map(|rows| usize::from(u16::from_le_bytes(*rows))) else { return false };
    let columns: Vec<_> = parts[1..].iter().filter_map(|part| Column::parse(part)).collect();
    let Some(arrays) = decode(&columns, rows) else { return false };
    for (array, column) in arrays.iter().zip(&columns) {
        assert_eq!((array.len(), array.data_type()), (rows, column.data_type));
        array.to_data().validate_full().unwrap();
    }
    if rows <= MAX_ROUND_TRIP_ROWS && arrays.iter().all(|array| array.get_array_memory_size() < 1 << 14) {
        let blocks = encode_columns(&arrays, Level::Fast).unwrap();
        let columns = columns.iter().zip(&blocks).map(|(column, block)| Column {
            data_type: column.data_type,
            parents: block.parents.clone(),
            bytes: &block.bytes,
        });
        assert_eq!(decode(&columns.collect::<Vec<_>>(), rows), Some(arrays));
    }
    true
}

fn decode(columns: &[Column], rows: usize) -> Option<Vec<ArrayRef>> {
    let stored =
        columns.iter().map(|Column { data_type, parents, bytes }| Some(StoredColumn { bytes, parents, data_type }));
    decode_columns(&stored.collect::<Vec<_>>(), rows, &Budget::new(BUDGET_BYTES)).ok()?.into_iter().collect()
}

impl<'a> Column<'a> {
    fn parse(part: &'a [u8]) -> Option<Self> {
        let mut input = Cursor::new(part, "column");
        let data_type = TYPES.fields().get(usize::from(input.byte().ok()?))?.data_type();
        let parents = input.bytes().ok()?.iter().map(|&parent| parent.into()).collect();
        Some(Self { data_type, parents, bytes: input.rest() })
    }

    /// A type that differs from a known one only in its parameters takes that one's place.
    fn to_part(&self) -> Option<Vec<u8>> {
        let types = || TYPES.fields().iter().map(|field| field.data_type());
        let similar = || types().position(|other| discriminant(other) == discriminant(self.data_type));
        let mut part = vec![types().position(|other| other == self.data_type).or_else(similar)? as u8];
        part.put_bytes(self.parents.iter().map(|&parent| parent as u8).collect::<Vec<_>>());
        part.extend(self.bytes);
        Some(part)
    }
}

fn seed<'a>(rows: u64, columns: impl IntoIterator<Item = Column<'a>>) -> Option<Vec<u8>> {
    let rows = u16::try_from(rows).ok().map(|rows| rows.to_le_bytes().to_vec());
    let parts = [rows].into_iter().chain(columns.into_iter().map(|column| column.to_part()));
    Some(parts::join(&parts.collect::<Option<Vec<_>>>()?))
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (rows, level) in [(20, Level::Fast), (20, Level::Max), (300, Level::Fast)] {
        for array in full_table(rows).columns() {
            let bytes = &encode_columns(std::slice::from_ref(array), level).unwrap()[0].bytes;
            seeds.extend(seed(rows as u64, [Column { data_type: array.data_type(), parents: Vec::new(), bytes }]));
        }
    }
    let files = [kept("fixtures/encodings", 12_000), kept("fixtures/2", 1000)].concat();
    for chunk in files.iter().filter_map(|file| format_2::Contents::of(file)).flat_map(|contents| contents.chunks) {
        let column = |at: usize| Column {
            data_type: chunk.schema.field(at).data_type(),
            parents: chunk.layout.columns[at].parents.clone(),
            bytes: chunk.column(at).1,
        };
        seeds.extend(seed(chunk.layout.rows, (0..chunk.layout.columns.len()).map(column)));
    }
    seeds
}
