//! Some of a table's rows, by their positions in its sources: those of chosen files, or of files that are left out.

use std::ops::Range;

/// Runs of rows, each with the position of its source. They are in order, and neither overlap nor touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct RowSet(Vec<(usize, Range<u64>)>);

impl RowSet {
    /// Adds rows that come after all others.
    pub(crate) fn push(&mut self, source: usize, rows: Range<u64>) {
        match self.0.last_mut() {
            Some((own, last)) if *own == source && last.end == rows.start => last.end = rows.end,
            _ if rows.is_empty() => {}
            _ => self.0.push((source, rows)),
        }
    }

    pub(crate) fn count(&self) -> u64 {
        self.0.iter().fold(0, |sum, (_, rows)| sum.saturating_add(rows.end - rows.start))
    }

    /// Those of some rows of a source that are in the set.
    pub(crate) fn within(&self, source: usize, rows: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let Range { start, end } = rows;
        let rest = &self.0[self.0.partition_point(|(own, rows)| (*own, rows.end) <= (source, start))..];
        let touched = rest.iter().take_while(move |(own, rows)| *own == source && rows.start < end);
        touched.map(move |(_, rows)| rows.start.max(start)..rows.end.min(end))
    }

    /// How many they are.
    pub(crate) fn count_in(&self, source: usize, rows: Range<u64>) -> u64 {
        self.within(source, rows).map(|rows| rows.end - rows.start).sum()
    }

    /// Those that are not.
    pub(crate) fn outside(&self, source: usize, rows: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let mut start = rows.start;
        let ends = self.within(source, rows.clone()).chain(std::iter::once(rows.end..rows.end));
        ends.map(move |run| std::mem::replace(&mut start, run.end)..run.start).filter(|gap| !gap.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_cut_into_what_is_in_the_set_and_what_is_not() {
        let mut set = RowSet::default();
        [(0, 0..9), (1, 2..4), (1, 4..5), (1, 7..20), (2, 0..9)].into_iter().for_each(|(at, rows)| set.push(at, rows));
        assert_eq!(Vec::from_iter(set.within(1, 3..10)), [3..5, 7..10]);
        assert_eq!(Vec::from_iter(set.outside(1, 0..10)), [0..2, 5..7]);
    }
}
