//! Merges sorted runs of rows into chunks. Rows with equal keys keep the order of their runs.
//!
//! The calling thread compares keys, and leaves the copying of values to the tasks.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{RecordBatch, UInt32Array};
use arrow_row::{OwnedRow, RowConverter, Rows as Keys, SortField};
use arrow_schema::Schema;
use arrow_select::take::take_record_batch;
use permafrost_model::{ChunkTask, Result};
use permafrost_tables::typed::{ChunkLimits, TypedRows, rechunk, size_of_rows};

use super::tasks::task_of;
use crate::error::arrow;

/// The order of rows by some of their columns.
pub(super) struct Order {
    columns: Vec<usize>,
    converter: RowConverter,
}

/// Rows in order, with their keys. There is at least one.
pub(super) struct Piece {
    batch: RecordBatch,
    keys: Keys,
    /// The mean size of a row's values.
    row_bytes: usize,
}

/// Pieces that follow each other in order.
pub(super) type Run = Box<dyn Iterator<Item = Result<Piece>>>;

impl Order {
    pub(super) fn new(schema: &Schema, columns: Vec<usize>) -> Result<Self> {
        let fields = columns.iter().map(|&column| SortField::new(schema.field(column).data_type().clone()));
        Ok(Self { converter: RowConverter::new(fields.collect()).map_err(arrow)?, columns })
    }

    pub(super) fn sort(&self, batch: &RecordBatch) -> Result<Piece> {
        let keys = self.keys(batch)?;
        let mut rows = Vec::from_iter(0..batch.num_rows() as u32);
        rows.sort_by_key(|&row| keys.row(row as usize));
        self.of_sorted(take_record_batch(batch, &UInt32Array::from(rows)).map_err(arrow)?)
    }

    pub(super) fn of_sorted(&self, batch: RecordBatch) -> Result<Piece> {
        let row_bytes = size_of_rows(&batch).div_ceil(batch.num_rows());
        Ok(Piece { keys: self.keys(&batch)?, batch, row_bytes })
    }

    fn keys(&self, batch: &RecordBatch) -> Result<Keys> {
        self.converter.convert_columns(batch.project(&self.columns).map_err(arrow)?.columns()).map_err(arrow)
    }
}

impl Piece {
    /// The memory that it takes.
    pub(super) fn bytes(&self) -> usize {
        self.row_bytes * self.batch.num_rows() + self.keys.size()
    }
}

pub(super) struct Merge {
    runs: Vec<Run>,
    /// For each run that has rows left, those that are in hand.
    in_hand: Vec<Option<Stretch>>,
    /// The first key of each such run, and its position.
    firsts: BinaryHeap<Reverse<(OwnedRow, usize)>>,
    limits: ChunkLimits,
}

/// Neighbouring rows of a piece.
struct Stretch {
    piece: Arc<Piece>,
    rows: Range<usize>,
}

impl Merge {
    /// `limits` are for a chunk of this table's width.
    pub(super) fn new(runs: Vec<Run>, limits: ChunkLimits) -> Result<Self> {
        let mut merge = Self { in_hand: runs.iter().map(|_| None).collect(), runs, firsts: BinaryHeap::new(), limits };
        (0..merge.runs.len()).try_for_each(|run| merge.put_back(run, None))?;
        Ok(merge)
    }

    /// The task that makes the next chunk, and its number of rows.
    pub(super) fn next_task(&mut self) -> Result<Option<(ChunkTask, usize)>> {
        let mut stretches = Vec::new();
        let mut room = self.limits;
        while let Some(&Reverse((_, run))) = self.firsts.peek()
            && let Some(Stretch { piece, rows }) = self.in_hand[run]
                .take_if(|next| stretches.is_empty() || (room.rows > 0 && room.bytes >= next.piece.row_bytes))
        {
            self.firsts.pop();
            let rival = self.firsts.peek().map(|Reverse((key, run))| (key.row(), *run));
            let is_due = |&row: &usize| rival.is_none_or(|rival| (piece.keys.row(row), run) < rival);
            let most = room.rows.min(room.bytes / piece.row_bytes).max(1);
            let taken = rows.start..rows.start + rows.clone().take(most).take_while(is_due).count();
            room.rows -= taken.len();
            room.bytes = room.bytes.saturating_sub(taken.len() * piece.row_bytes);
            self.put_back(run, Some(Stretch { piece: piece.clone(), rows: taken.end..rows.end }))?;
            stretches.push(Stretch { piece, rows: taken });
        }
        if stretches.is_empty() {
            return Ok(None);
        }
        // Sizes were estimates, and the long rows of many pieces may have come together.
        let limits = ChunkLimits::new(self.limits.rows, self.limits.bytes.saturating_mul(2));
        let batches = std::iter::once_with(move || gather(stretches, limits)).flatten();
        Ok(Some((Box::new(batches.flat_map(|batch| task_of(0, || Ok(batch?.into())))), self.limits.rows - room.rows)))
    }

    /// Keeps the `rest` of a run's piece in hand, or else its next piece.
    fn put_back(&mut self, run: usize, rest: Option<Stretch>) -> Result<()> {
        let whole = |piece: Piece| Stretch { rows: 0..piece.batch.num_rows(), piece: piece.into() };
        self.in_hand[run] = match rest.filter(|rest| !rest.rows.is_empty()) {
            None => self.runs[run].next().transpose()?.map(whole),
            rest => rest,
        };
        let first = self.in_hand[run].as_ref().map(|next| next.piece.keys.row(next.rows.start).owned());
        self.firsts.extend(first.map(|key| Reverse((key, run))));
        Ok(())
    }
}

type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// The rows of some stretches, in their order. Stretches may be as short as a row, and a slice has a cost for each
/// column, so each piece is sliced once and the rows are put in order afterwards.
fn gather(stretches: Vec<Stretch>, limits: ChunkLimits) -> Batches {
    let mut spans = Vec::<Stretch>::new();
    let mut span_of = HashMap::new();
    // For each stretch, its span and its rows there.
    let mut places = Vec::with_capacity(stretches.len());
    for Stretch { piece, rows } in &stretches {
        let at = *span_of.entry(Arc::as_ptr(piece)).or_insert(spans.len());
        match spans.get_mut(at) {
            Some(span) => span.rows.end = rows.end,
            None => spans.push(Stretch { piece: piece.clone(), rows: rows.clone() }),
        }
        places.push((at, rows.start - spans[at].rows.start..rows.end - spans[at].rows.start));
    }
    if spans.len() == stretches.len() {
        return joined(stretches, limits);
    }
    let starts: Vec<usize> =
        spans.iter().scan(0, |start, span| Some(std::mem::replace(start, *start + span.rows.len()))).collect();
    let whole = joined(spans, ChunkLimits::new(usize::MAX, usize::MAX)).collect::<Vec<_>>();
    // Dictionary keys or offsets may be too narrow for all the rows at once.
    let Ok([Ok(whole)]) = <[_; 1]>::try_from(whole) else { return joined(stretches, limits) };
    let starts = &starts;
    let order = places.into_iter().flat_map(|(at, rows)| rows.map(move |row| (starts[at] + row) as u32));
    let sorted = take_record_batch(&whole, &UInt32Array::from_iter_values(order)).map_err(arrow);
    rechunk(TypedRows { schema: whole.schema(), batches: Box::new(std::iter::once(sorted)) }, limits).batches
}

fn joined(stretches: Vec<Stretch>, limits: ChunkLimits) -> Batches {
    let schema = stretches[0].piece.batch.schema();
    let slices = stretches.into_iter().map(|Stretch { piece, rows }| Ok(piece.batch.slice(rows.start, rows.len())));
    rechunk(TypedRows { schema, batches: Box::new(slices) }, limits).batches
}
