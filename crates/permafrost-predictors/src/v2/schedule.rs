//! Decodes each column as soon as its parents are done.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::arrays::read_column;
use super::columns::StoredColumn;
use super::error::{CodecError, Result, ensure};
use super::limits::{Budget, MAX_PARENTS};
use super::scope::Parent;
use super::wire::Reader;

struct Schedule<'a> {
    columns: &'a [Option<StoredColumn<'a>>],
    rows: usize,
    budget: &'a Budget,
    children: Vec<Vec<usize>>,
    /// How many parents each column still waits for.
    waiting: Vec<AtomicUsize>,
    outcomes: Vec<OnceLock<Result<Parent>>>,
}

pub(super) fn decode(
    columns: &[Option<StoredColumn<'_>>],
    rows: usize,
    budget: &Budget,
) -> Result<Vec<Option<Parent>>> {
    // Rows count even without columns, since a reader gives them the columns that the chunk lacks.
    budget.spend_items(rows)?;
    let parents_of = |column: usize| columns[column].map_or(&[][..], |column| column.parents);
    let mut children = vec![Vec::new(); columns.len()];
    for column in 0..columns.len() {
        ensure(parents_of(column).len() <= MAX_PARENTS, "a column has too many parents")?;
        for &parent in parents_of(column) {
            ensure(columns.get(parent).is_some_and(Option::is_some), "a column's parent is missing")?;
            children[parent].push(column);
        }
    }
    let waiting = (0..columns.len()).map(|column| parents_of(column).len().into()).collect();
    let outcomes = columns.iter().map(|_| OnceLock::new()).collect();
    let schedule = Schedule { columns, rows, budget, children, waiting, outcomes };
    // The longest blocks start first, so that no core is left with one of them at the end.
    let mut roots: Vec<usize> =
        (0..columns.len()).filter(|&at| columns[at].is_some() && parents_of(at).is_empty()).collect();
    roots.sort_by_key(|&root| std::cmp::Reverse(columns[root].map(|column| column.bytes.len())));
    rayon::scope_fifo(|tasks| roots.into_iter().for_each(|root| schedule.start(root, tasks)));

    let decoded = schedule.outcomes.into_iter().map(|outcome| outcome.into_inner().transpose());
    let decoded = decoded.collect::<Result<Vec<_>>>()?;
    let is_whole = decoded.iter().zip(columns).all(|(decoded, column)| decoded.is_some() == column.is_some());
    if is_whole { Ok(decoded) } else { Err(CodecError::Malformed("columns depend on each other in a circle")) }
}

impl Schedule<'_> {
    fn start<'s>(&'s self, column: usize, tasks: &rayon::ScopeFifo<'s>) {
        let Some(stored) = self.columns[column] else { return };
        tasks.spawn_fifo(move |tasks| {
            let outcome = self.read(column, stored);
            if self.outcomes[column].get_or_init(|| outcome).is_ok() {
                let is_ready = |&&child: &&usize| self.waiting[child].fetch_sub(1, Ordering::AcqRel) == 1;
                self.children[column].iter().filter(is_ready).for_each(|&child| self.start(child, tasks));
            }
        });
    }

    fn read(&self, column: usize, stored: StoredColumn) -> Result<Parent> {
        let decoded = |&parent: &usize| self.outcomes[parent].get()?.as_ref().ok();
        let parents: Vec<&Parent> = stored.parents.iter().filter_map(decoded).collect();
        let distance = stored.parents.first().and_then(|&parent| column.checked_sub(parent));
        let mut reader = Reader::new(stored.bytes, self.budget);
        let decoded = read_column(&mut reader, stored.data_type, self.rows, &parents, distance)?;
        reader.finish().map(|()| decoded)
    }
}
