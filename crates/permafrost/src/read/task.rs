//! The work on one chunk, which reads only the columns that it needs.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering};

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, UInt64Array};
use arrow_buffer::BooleanBuffer;
use arrow_select::filter::FilterBuilder;
use permafrost_filter::{ChunkFacts, Filter};
use permafrost_model::{Result, Statistics};

use super::chunk::ChunkReader;
use super::plan::ScanPlan;
use super::scan::Matches;
use super::{RowSet, Scan, TableReader};
use crate::error::arrow;
use crate::tree::is_from_path;

/// Reading a filter's columns first may decode their ancestors twice. Reading the others in vain costs about this many
/// times as much.
const SAVING_PER_WASTE: isize = 4;
/// Where columns are compressed together, a second read repeats that work. It pays only beside this many other columns.
const OTHERS_PER_TESTED: usize = 4;

/// The work on some rows of one chunk. It can run on any thread, and starts none.
pub struct ScanTask {
    plan: Arc<ScanPlan>,
    share: usize,
    /// `None` where the task is the only one in its archive, and opens that by itself.
    table: Option<Arc<OpenTable>>,
    chunk: usize,
    /// In order. There is at least one.
    rows: Vec<Range<usize>>,
}

struct OpenTable {
    reader: TableReader,
    /// For each chunk, whether the table's indexes allow a match.
    candidates: Option<BooleanBuffer>,
}

/// What reading a filter's columns before the others has saved in the chunks so far, or would have.
#[derive(Default)]
pub(super) struct Savings(AtomicIsize);

impl Scan {
    /// Its tasks in the order of their rows, for a caller that runs them by itself, and then also applies any limit.
    ///
    /// An archive stays open from its first task on, until its last is dropped.
    pub fn tasks(&self) -> impl Iterator<Item = Result<ScanTask>> + Send + use<> {
        let plan = self.0.clone();
        (0..plan.shares.len()).flat_map(move |share| {
            let chunks = &plan.shares[share].chunks;
            // Many small archives are opened side by side, each in its one task.
            let table = match (chunks.len() > 1).then(|| plan.open(share)).transpose() {
                Ok(table) => table,
                Err(error) => return vec![Err(error)],
            };
            let task = |(chunk, rows)| Ok(ScanTask { plan: plan.clone(), share, table: table.clone(), chunk, rows });
            chunks.iter().cloned().map(task).collect()
        })
    }

    /// The chunks that may hold a matching row, each with the position of its table.
    pub(crate) fn needed_chunks(&self) -> Result<Vec<(usize, usize)>> {
        let plan = &self.0;
        if plan.filter.is_none() {
            let shares = plan.shares.iter();
            return Ok(shares
                .flat_map(|share| share.chunks.iter().map(|(chunk, _)| (share.outline, *chunk)))
                .collect());
        }
        let mut needed = Vec::new();
        let test = |task: ScanTask| Ok(task.may_match()?.then_some((plan.shares[task.share].outline, task.chunk)));
        self.drive(self.tasks(), test, |chunk| {
            needed.extend(chunk);
            Ok(())
        })?;
        Ok(needed)
    }

    /// The positions of the rows that pass its filter, for a scan of one whole table.
    pub(crate) fn matching_rows(&self) -> Result<RowSet> {
        let progress = &self.0.resources.progress;
        progress.begin("searching", Some(self.task_count() as u64));
        let test = |task: ScanTask| {
            let table = task.table()?;
            let (Some(chunk), Some(filter)) = (task.candidate(&table)?, &task.plan.filter) else { return Ok(None) };
            let passing = filter.matches(&chunk.read(filter.columns())?, task.rows())?;
            Ok(Some((table.reader.place_of(task.chunk)?, passing)))
        };
        let mut rows = RowSet::default();
        self.drive(self.tasks(), test, |found| {
            progress.advance(1);
            let Some((place, passing)) = found else { return Ok(()) };
            for (start, end) in passing.set_slices() {
                rows.push(place.source, place.first_row + start as u64..place.first_row + end as u64);
            }
            Ok(())
        })?;
        Ok(rows)
    }
}

impl ScanPlan {
    fn open(&self, share: usize) -> Result<Arc<OpenTable>> {
        let share = &self.shares[share];
        let own = self.outlines[share.outline].open()?;
        // An index knows the columns by the positions and types that they have in its own archive.
        let is_same = |&column: &usize| own.schema.fields().get(column) == self.table_schema.fields().get(column);
        let indexed = self.filter.as_ref().filter(|filter| filter.columns().iter().all(is_same));
        let candidates = indexed.map_or(Ok(None), |filter| filter.candidate_chunks(own.archive.reader(), own.index()));
        let candidates = candidates.map_err(|error| own.archive.locate(error))?;
        if self.parts == 1 && self.filter.is_none() && self.columns.len() >= self.table_schema.fields().len() {
            own.read_ahead(share.chunks.iter().map(|(chunk, _)| *chunk))?;
        }
        // Each of the tasks would otherwise read the list of files for itself.
        if self.table_schema.fields().last().is_some_and(|field| is_from_path(field)) {
            own.owners()?;
        }
        Ok(Arc::new(OpenTable { reader: own.widened(&self.table_schema), candidates }))
    }
}

impl ScanTask {
    /// The number of its rows before the filter.
    pub fn rows(&self) -> usize {
        self.rows.iter().map(Range::len).sum()
    }

    /// The task's rows of a chunk's columns.
    fn cut(&self, columns: Vec<ArrayRef>) -> Result<Vec<ArrayRef>> {
        if let [only] = &self.rows[..] {
            return Ok(columns.iter().map(|column| column.slice(only.start, only.len())).collect());
        }
        let rows = UInt64Array::from_iter_values(self.rows.iter().cloned().flatten().map(|row| row as u64));
        arrow_select::take::take_arrays(&columns, &rows, None).map_err(arrow)
    }

    /// What is known of each of the scan's columns in the task's whole chunk. It reads no rows.
    pub fn statistics(&self) -> Result<Vec<Statistics>> {
        let table = self.table()?;
        let chunk = table.reader.chunk(self.chunk)?;
        self.plan.columns.iter().map(|&column| chunk.statistics(column)).collect()
    }

    /// False only where statistics or indexes show that no row matches. It reads no rows.
    pub fn may_match(&self) -> Result<bool> {
        Ok(self.candidate(&*self.table()?)?.is_some())
    }

    /// The rows that match, in the scan's schema, unless there are none.
    pub fn read(&self) -> Result<Option<RecordBatch>> {
        self.matches()?.map(|matches| self.plan.to_batch(&matches)).transpose()
    }

    fn table(&self) -> Result<Arc<OpenTable>> {
        self.table.clone().map_or_else(|| self.plan.open(self.share), Ok)
    }

    /// The chunk, unless it is ruled out.
    fn candidate<'a>(&self, table: &'a OpenTable) -> Result<Option<ChunkReader<'a>>> {
        if table.candidates.as_ref().is_some_and(|candidates| !candidates.value(self.chunk)) {
            return Ok(None);
        }
        let chunk = table.reader.chunk(self.chunk)?;
        Ok(self.plan.filter.as_ref().map_or(Ok(true), |filter| filter.may_match(&chunk))?.then_some(chunk))
    }

    pub(super) fn matches(&self) -> Result<Option<Matches>> {
        let table = self.table()?;
        let Some(chunk) = self.candidate(&table)? else { return Ok(None) };
        match &self.plan.filter {
            Some(filter) if !filter.must_match(&chunk)? => self.passing(filter, &chunk),
            _ => Ok(Some(Matches { columns: self.cut(chunk.read(&self.plan.columns)?)?, rows: self.rows() })),
        }
    }

    /// Reads the filter's columns first, and the others only if rows remain, unless they have nearly always remained.
    fn passing(&self, filter: &Filter, chunk: &ChunkReader<'_>) -> Result<Option<Matches>> {
        let columns = &self.plan.columns;
        let Savings(savings) = &*self.plan.savings;
        let tested = filter.columns();
        let place_in_tested = |column: &usize| tested.binary_search(column).ok();
        let others = Vec::from_iter(columns.iter().copied().filter(|column| place_in_tested(column).is_none()));
        let is_tested_first = match chunk.stores_columns_apart() {
            true => savings.load(Ordering::Relaxed) >= 0,
            false => others.len() > OTHERS_PER_TESTED * tested.len(),
        };
        let (early, late) = others.split_at(if is_tested_first { 0 } else { others.len() });

        let mut tested_arrays = self.cut(chunk.read(&[tested, early].concat())?)?;
        let mut other_arrays = tested_arrays.split_off(tested.len());
        let passing = BooleanArray::new(filter.matches(&tested_arrays, self.rows())?, None);
        let selection = FilterBuilder::new(&passing).optimize().build();
        if selection.count() == 0 {
            savings.fetch_add(SAVING_PER_WASTE, Ordering::Relaxed);
            return Ok(None);
        }
        savings.fetch_sub(1, Ordering::Relaxed);
        if !late.is_empty() {
            other_arrays = self.cut(chunk.read(late)?)?;
        }

        let mut other_arrays = other_arrays.iter();
        let array_of = |column| place_in_tested(column).map(|at| &tested_arrays[at]).or_else(|| other_arrays.next());
        let selected = columns.iter().filter_map(array_of).map(|array| selection.filter(array));
        Ok(Some(Matches { columns: selected.collect::<Result<_, _>>().map_err(arrow)?, rows: selection.count() }))
    }
}
