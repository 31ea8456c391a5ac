//! Groups a table's rows by some columns, with a stable merge sort through temporary archives.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{RecordBatch, UInt32Array};
use arrow_row::{RowConverter, Rows as Keys, SortField};
use arrow_select::concat::concat_batches;
use arrow_select::take::take_record_batch;
use permafrost_model::{Result, Table, find_column};
use permafrost_tables::typed::{ChunkLimits, TypedRows, rechunk};

use super::feed::{Batches, Rows, spool};
use super::reshape::without_bytes;
use crate::error::arrow;
use crate::{Resources, TableReader};

/// Runs are merged this many at a time, each read in pieces this many times smaller than a chunk.
const FAN_IN: usize = 32;
const MIN_PIECE_ROWS: usize = 1024;

type BatchStream = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

pub(super) fn partition(
    stored: &TableReader,
    by: &[String],
    limits: ChunkLimits,
    resources: &Resources,
) -> Result<impl Rows + use<>> {
    let table = Table { partitioned_by: by.to_vec(), ..without_bytes(stored.table()) };
    let order = Arc::new(Order::new(&table, by)?);
    let cut = |batches, limits| rechunk(TypedRows { schema: table.schema.clone(), batches }, limits).batches;
    let piece = ChunkLimits::new(
        (limits.rows / FAN_IN).max(MIN_PIECE_ROWS),
        limits.bytes_for(table.schema.fields().len()) / FAN_IN,
    );

    let sorted_chunk = |chunk| {
        let (stored, order) = (stored.clone(), order.clone());
        Box::new(std::iter::once_with(move || order.sort(&stored.read(chunk)?))) as BatchStream
    };
    let mut runs: Vec<BatchStream> = (0..stored.chunks()?.len()).map(sorted_chunk).collect();
    while runs.len() > 1 {
        let (ranges, mut next) = (RefCell::new(vec![0..0; runs.len()]), 0);
        let pieces =
            runs.into_iter().enumerate().flat_map(|(run, batches)| cut(batches, piece).map(move |batch| (run, batch)));
        let batches = pieces.map(|(run, batch)| {
            let range = &mut ranges.borrow_mut()[run];
            *range = if range.end == 0 { next } else { range.start }..next + 1;
            next += 1;
            batch
        });
        let spooled = spool(&mut Batches { batches, table: table.clone() }, resources, piece)?;
        let merged = |group: &[Range<usize>]| {
            let runs = group.iter().map(|chunks| Run { chunks: chunks.clone(), piece: None }).collect();
            let mut merge = Merge { spooled: spooled.clone(), order: order.clone(), runs };
            Box::new(std::iter::from_fn(move || merge.next().transpose())) as BatchStream
        };
        runs = ranges.into_inner().chunks(FAN_IN).map(merged).collect();
    }
    Ok(Batches { batches: cut(Box::new(runs.into_iter().flatten()), limits), table })
}

struct Order {
    columns: Vec<usize>,
    converter: RowConverter,
}

impl Order {
    fn new(table: &Table, by: &[String]) -> Result<Self> {
        let columns: Vec<usize> = by.iter().map(|name| find_column(&table.schema, name)).collect::<Result<_, _>>()?;
        let fields = columns.iter().map(|&column| SortField::new(table.schema.field(column).data_type().clone()));
        Ok(Self { converter: RowConverter::new(fields.collect()).map_err(arrow)?, columns })
    }

    fn keys(&self, batch: &RecordBatch) -> Result<Keys> {
        self.converter.convert_columns(batch.project(&self.columns).map_err(arrow)?.columns()).map_err(arrow)
    }

    fn sort(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let (keys, mut rows) = (self.keys(batch)?, Vec::from_iter(0..batch.num_rows() as u32));
        rows.sort_by_key(|&row| keys.row(row as usize));
        take_record_batch(batch, &UInt32Array::from(rows)).map_err(arrow)
    }
}

struct Merge {
    spooled: TableReader,
    order: Arc<Order>,
    runs: Vec<Run>,
}

struct Run {
    chunks: Range<usize>,
    /// The rows in hand, their keys, and how many of them have been merged.
    piece: Option<(RecordBatch, Keys, usize)>,
}

impl Merge {
    /// Takes every row that cannot be preceded by one still on disk, which uses up at least one piece.
    fn next(&mut self) -> Result<Option<RecordBatch>> {
        for run in &mut self.runs {
            run.piece.take_if(|(batch, _, merged)| *merged == batch.num_rows());
            while run.piece.is_none()
                && let Some(chunk) = run.chunks.next()
            {
                let batch = self.spooled.read(chunk)?;
                run.piece = Some((batch.clone(), self.order.keys(&batch)?, 0)).filter(|_| batch.num_rows() > 0);
            }
        }
        let lasts = self
            .runs
            .iter()
            .enumerate()
            .filter_map(|(at, run)| Some((run.piece.as_ref()?.1.iter().next_back()?.owned(), at)));
        let Some((bound, bound_run)) = lasts.min() else { return Ok(None) };
        let pieces = self.runs.iter_mut().enumerate().filter_map(|(at, run)| Some((at, run.piece.as_mut()?)));
        let ready = pieces.map(|(at, (batch, keys, merged))| {
            let count =
                (*merged..batch.num_rows()).take_while(|&row| (keys.row(row), at) <= (bound.row(), bound_run)).count();
            *merged += count;
            batch.slice(*merged - count, count)
        });
        let ready = concat_batches(&self.spooled.table().schema, &ready.collect::<Vec<_>>()).map_err(arrow)?;
        self.order.sort(&ready).map(Some)
    }
}
