//! Turns ranges into requests, and keeps a window of them in flight before a reader that goes forward.

use std::ops::Range;

/// Ranges this near are fetched together: a request costs more than the bytes between them.
const MERGED_GAP: u64 = 32 << 10;
/// Large enough that waiting for a response is a small part of a request's time.
const REQUEST_LEN: u64 = 4 << 20;
/// How far past the last byte that was asked for the requests reach, and how many they may be.
const AHEAD_LEN: u64 = 24 << 20;
const AHEAD_REQUESTS: usize = 16;
/// Threads ask out of order, so this much that lies behind is kept.
const BEHIND_LEN: u64 = 16 << 20;

/// A part of an object.
pub type Piece<T> = (Range<u64>, T);

/// Requests that cover the ranges: in order, apart from each other, and none too long.
pub fn requests_for(ranges: &[Range<u64>]) -> Vec<Range<u64>> {
    let mut runs: Vec<_> = ranges.iter().filter(|range| !range.is_empty()).cloned().collect();
    runs.sort_unstable_by_key(|run| run.start);
    runs.dedup_by(|next, run| {
        let is_near = next.start <= run.end.saturating_add(MERGED_GAP);
        run.end = if is_near { run.end.max(next.end) } else { run.end };
        is_near
    });
    let split = |run: Range<u64>| {
        run.clone().step_by(REQUEST_LEN as usize).map(move |at| at..run.end.min(at.saturating_add(REQUEST_LEN)))
    };
    runs.into_iter().flat_map(split).collect()
}

/// The positions of the pieces that `range` touches.
pub fn pieces_of<T>(pieces: &[Piece<T>], range: &Range<u64>) -> Range<usize> {
    let first = pieces.partition_point(|(held, _)| held.end <= range.start);
    first..first + pieces[first..].partition_point(|(held, _)| held.start < range.end)
}

/// The requests that a reader has announced.
pub struct ReadAhead<Request> {
    planned: Vec<Piece<Option<Request>>>,
    /// Those before this one have been passed and dropped.
    kept_from: usize,
}

impl<Request> Default for ReadAhead<Request> {
    fn default() -> Self {
        Self { planned: Vec::new(), kept_from: 0 }
    }
}

impl<Request: Clone> ReadAhead<Request> {
    /// Replaces the plan, unless it still covers all these ranges.
    pub fn plan(&mut self, ranges: &[Range<u64>]) {
        if !ranges.iter().all(|range| range.is_empty() || self.covering(range).is_some()) {
            let planned = requests_for(ranges).into_iter().map(|range| (range, None)).collect();
            *self = Self { planned, kept_from: 0 };
        }
    }

    /// The requests that hold `range`, if it was planned. They and those ahead of them are started.
    pub fn serve(&mut self, range: &Range<u64>, start: impl Fn(&Range<u64>) -> Request) -> Option<Vec<Piece<Request>>> {
        let needed = self.covering(range)?;
        let is_in_reach = |(held, _): &&Piece<_>| held.start < range.end.saturating_add(AHEAD_LEN);
        let ahead = self.planned[needed.end..].iter().take(AHEAD_REQUESTS).take_while(is_in_reach).count();
        for (held, request) in &mut self.planned[needed.start..needed.end + ahead] {
            request.get_or_insert_with(|| start(held));
        }
        while self.planned[self.kept_from].0.end.saturating_add(BEHIND_LEN) < range.start {
            self.planned[self.kept_from].1 = None;
            self.kept_from += 1;
        }
        self.planned[needed].iter().map(|(held, request)| Some((held.clone(), request.clone()?))).collect()
    }

    fn covering(&self, range: &Range<u64>) -> Option<Range<usize>> {
        let touched = pieces_of(&self.planned, range);
        let extend = |end, (held, _): &Piece<_>| (held.start <= end).then_some(held.end);
        let end = self.planned[touched.clone()].iter().try_fold(range.start, extend)?;
        (!touched.is_empty() && touched.start >= self.kept_from && end >= range.end).then_some(touched)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::rc::Rc;

    use super::*;

    const MIB: u64 = 1 << 20;

    #[test]
    fn near_ranges_share_a_request_and_long_ones_are_split() {
        let requests = requests_for(&[MIB..6 * MIB, 900..1000, 0..10, 5..7, 70..70]);
        assert_eq!(requests, [0..1000, MIB..5 * MIB, 5 * MIB..6 * MIB]);
    }

    #[test]
    fn a_forward_reader_fetches_each_byte_once_in_bounded_memory() {
        let (mut ahead, started, alive) = (ReadAhead::default(), RefCell::new(Vec::new()), Rc::new(()));
        let chunks: Vec<_> = (0..200).map(|at| at * MIB..(at + 1) * MIB).collect();
        ahead.plan(&chunks);
        let start = |range: &Range<u64>| {
            started.borrow_mut().push(range.clone());
            alive.clone()
        };
        for (index, chunk) in chunks.iter().enumerate() {
            ahead.plan(&chunks[index..=index]);
            assert!(ahead.serve(chunk, start).is_some());
            assert!(started.borrow().last().unwrap().end >= (chunk.end + AHEAD_LEN).min(200 * MIB));
            assert!(Rc::strong_count(&alive) as u64 * REQUEST_LEN <= AHEAD_LEN + BEHIND_LEN + 3 * REQUEST_LEN);
        }
        assert_eq!(*started.borrow(), requests_for(&chunks));
        assert!(ahead.serve(&chunks[0], start).is_none());
    }

    #[test]
    fn a_range_with_a_hole_in_the_plan_is_not_served() {
        let mut ahead = ReadAhead::default();
        ahead.plan(&[10..20, MIB..2 * MIB]);
        for range in [5..15, 15..MIB + 1, MIB..3 * MIB, 30..40] {
            assert_eq!(ahead.serve(&range, |_| ()), None);
        }
    }
}
