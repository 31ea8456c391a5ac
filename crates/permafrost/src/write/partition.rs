//! Groups a table's rows by some columns, with a stable merge sort: in memory, or else through temporary archives.

use std::iter::Peekable;
use std::sync::Arc;

use arrow_array::RecordBatch;
use permafrost_model::{ChunkTask, Feed, Result, Table, find_column, map_in_order};
use permafrost_tables::typed::ChunkLimits;
use permafrost_tables::{forget_spelling, mark_as_mixed};

use super::Budget;
use super::merge::{Merge, Order, Piece, Run};
use super::parked::{Parked, ParkedChunk, spool};
use crate::relay::relay;

/// Runs on disk are merged this many at a time, with one piece of each in memory.
const FAN_IN: usize = 32;
/// The rows of such a piece, which is a chunk of a temporary archive.
const PIECE_ROWS: usize = 1 << 16;

/// Sorts `room` bytes of rows at a time, or a chunk if that is more.
pub(super) fn partition(parked: Parked, by: &[String], room: usize, budget: &Budget) -> Result<impl Feed + use<>> {
    let Parked { mut table, chunks, .. } = parked;
    table.partitioned_by = by.to_vec();
    table.sources.iter_mut().for_each(forget_spelling);
    if table.sources.len() > 1 {
        table.sources.iter_mut().for_each(mark_as_mixed);
    }
    let columns = by.iter().map(|name| find_column(&table.schema, name)).collect::<Result<_, _>>()?;
    let window = budget.resources.window(budget.limits.bytes_for(table.schema.fields().len()) as u64);
    sort(chunks.into_iter().map(Ok), load_parked, window, table, columns, room, budget)
}

fn load_parked(chunk: ParkedChunk) -> Result<Option<RecordBatch>> {
    Ok(Some(chunk.load()?.columns))
}

/// Sorts the rows of `table` by the columns at some positions. `load` gives those of a chunk unless it has none, for
/// `window` chunks at a time.
pub(crate) fn sort<C, I, L>(
    chunks: I,
    load: L,
    window: usize,
    table: Table,
    by: Vec<usize>,
    room: usize,
    budget: &Budget,
) -> Result<impl Feed + use<C, I, L>>
where
    C: Send,
    I: Iterator<Item = Result<C>> + Send + 'static,
    L: Fn(C) -> Result<Option<RecordBatch>> + Send + Sync + 'static,
{
    let order = Arc::new(Order::new(&table.schema, by)?);
    let room = room.max(budget.limits.bytes);
    let limits = ChunkLimits::new(budget.limits.rows, budget.limits.bytes_for(table.schema.fields().len()));
    let piece = budget.with_limits(ChunkLimits::new(PIECE_ROWS, limits.bytes.min(room / FAN_IN)));
    let disk = Disk { table: &table, order: &order, piece: &piece };

    let sorter = order.clone();
    let sort = move |send: &mut dyn FnMut(_) -> _| {
        let sort_chunk = |chunk| load(chunk)?.map(|rows| sorter.sort(&rows)).transpose();
        map_in_order(chunks, window, sort_chunk, |piece| piece.map_or(Ok(()), &mut *send))
    };
    let mut pieces = relay(sort).peekable();
    let mut runs = fill(&mut pieces, room)?;
    if pieces.peek().is_some() {
        let others = std::iter::from_fn(|| pieces.peek().is_some().then(|| fill(&mut pieces, room)));
        runs = disk.merge_each(std::iter::once(Ok(runs)).chain(others))?;
        while runs.len() > FAN_IN {
            let groups = runs.len().div_ceil(FAN_IN);
            let mut rest = runs.into_iter();
            runs = disk.merge_each((0..groups).map(|_| Ok(rest.by_ref().take(FAN_IN).collect())))?;
        }
    }
    Ok(Merged::new(std::iter::once(Ok(runs)), table, budget.with_limits(limits)))
}

/// Takes pieces until `room` is full. Each is a run of its own.
fn fill(pieces: &mut Peekable<impl Iterator<Item = Result<Piece>>>, mut room: usize) -> Result<Vec<Run>> {
    let mut runs = Vec::<Run>::new();
    while let Some(piece) = pieces.next_if(|_| room > 0).transpose()? {
        room = room.saturating_sub(piece.bytes());
        runs.push(Box::new(std::iter::once(Ok(piece))));
    }
    Ok(runs)
}

/// Keeps runs in a temporary archive.
struct Disk<'a> {
    table: &'a Table,
    order: &'a Arc<Order>,
    piece: &'a Budget,
}

impl Disk<'_> {
    /// Makes one run of each group.
    fn merge_each(&self, groups: impl Iterator<Item = Result<Vec<Run>>>) -> Result<Vec<Run>> {
        let mut merged = Merged::new(groups, self.table.clone(), self.piece.clone());
        let spooled = spool(&mut merged, &self.piece.resources)?;
        let chunks = spooled.chunks()?;
        let mut next = 0;
        let mut runs = Vec::<Run>::new();
        for mut rows in merged.group_rows {
            let first = next;
            while rows > 0 {
                rows -= chunks[next].rows;
                next += 1;
            }
            let spooled = spooled.clone();
            let order = self.order.clone();
            runs.push(Box::new((first..next).map(move |chunk| order.of_sorted(spooled.read(chunk)?))));
        }
        Ok(runs)
    }
}

/// Groups of runs, each merged in its turn. The rows all count as the first source's.
struct Merged<I> {
    groups: I,
    current: Option<Merge>,
    /// How many rows each group has given.
    group_rows: Vec<u64>,
    table: Table,
    budget: Budget,
}

impl<I> Merged<I> {
    fn new(groups: I, table: Table, budget: Budget) -> Self {
        Self { groups, current: None, group_rows: Vec::new(), table, budget }
    }
}

impl<I: Iterator<Item = Result<Vec<Run>>>> Feed for Merged<I> {
    fn next_task(&mut self) -> Result<Option<ChunkTask>> {
        self.budget.resources.cancel.check()?;
        loop {
            if let Some((merge, given)) = self.current.as_mut().zip(self.group_rows.last_mut())
                && let Some((task, rows)) = merge.next_task()?
            {
                *given += rows as u64;
                return Ok(Some(task));
            }
            let Some(runs) = self.groups.next().transpose()? else { return Ok(None) };
            self.current = Some(Merge::new(runs, self.budget.limits)?);
            self.group_rows.push(0);
        }
    }

    fn window(&self) -> usize {
        self.budget.window(self.table.schema.fields().len())
    }

    fn finish(&mut self) -> Result<Table> {
        Ok(Table { rows: self.group_rows.iter().sum(), ..self.table.clone() })
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::{ArrayRef, Int64Array, UInt32Array};
    use arrow_select::take::take_record_batch;
    use permafrost_model::arbitrary::{batch, seeded};
    use permafrost_model::record_batch;
    use permafrost_tables::typed::TypedRows;
    use proptest::prelude::*;

    use super::*;
    use crate::write::Chain;
    use crate::write::plan::FreezePlan;
    use crate::{FreezeOptions, Input};

    /// Groups `others` by `keys`, and compares the result with a stable sort.
    fn check(keys: &[i64], others: &RecordBatch, chunk_rows: usize, room: usize, bytes: usize) -> Result<()> {
        let key: ArrayRef = Arc::new(Int64Array::from(keys.to_vec()));
        let key_field = arrow_schema::Field::new("the key", key.data_type().clone(), false);
        let schema = arrow_schema::Schema::new([&[key_field.into()], &others.schema().fields()[..]].concat());
        let given = record_batch(schema.into(), [&[key], others.columns()].concat(), keys.len()).unwrap();
        let mut order = Vec::from_iter(0..keys.len() as u32);
        order.sort_by_key(|&row| keys[row as usize]);

        let options = FreezeOptions { chunk_rows: Some(chunk_rows), ..FreezeOptions::default() };
        let rows = TypedRows { schema: given.schema(), batches: Box::new([Ok(given.clone())].into_iter()) };
        let input = Input::Rows { name: "table".into(), rows };
        let plan = FreezePlan::new(&options).read;
        let mut chain = Chain::of_part(&plan, plan.open("table".into(), input)?.remove(0))?;
        let limits = ChunkLimits::new(chunk_rows + 4, bytes);
        let budget = plan.budget.with_limits(limits);
        let mut grouped = partition(Parked::read(&mut chain, room, &budget)?, &["the key".into()], room, &budget)?;
        let mut rest = &order[..];
        while let Some(task) = grouped.next_task()? {
            for chunk in task {
                let found = chunk?.batch.columns;
                let rows = rest.split_off(..found.num_rows()).filter(|rows| rows.len() <= limits.rows).unwrap();
                assert_eq!(found, take_record_batch(&given, &UInt32Array::from(rows.to_vec())).unwrap());
            }
        }
        assert_eq!((rest.len(), grouped.finish()?.rows), (0, keys.len() as u64));
        Ok(())
    }

    #[test]
    fn more_runs_than_one_merge_takes_keep_their_order() {
        let rows = 5 * FAN_IN as i64;
        let numbers: ArrayRef = Arc::new(Int64Array::from_iter_values(0..rows));
        let keys: Vec<_> = (0..rows).map(|row| row * 5 % 7).collect();
        check(&keys, &RecordBatch::try_from_iter([("n", numbers)]).unwrap(), 2, 0, 16).unwrap();
    }

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn any_rows_are_sorted_alike_in_any_memory(
            others in batch(3, 20),
            keys in prop::collection::vec(0..4_i64, 32),
            chunk_rows in 1..9_usize,
            room in prop::sample::select(&[0, 2_000, 1 << 20][..]),
        ) {
            check(&keys[..others.num_rows()], &others, chunk_rows, room, 400)?;
        }
    }
}
