//! Which items of an array are stored. Passing this down spares copying nested arrays to drop what nulls hide.

use std::ops::Range;

use arrow_buffer::{ArrowNativeType, NullBuffer};

/// Positions in an array, in the order in which they are stored.
#[derive(Clone, Default)]
pub(super) struct Selection {
    ranges: Vec<Range<usize>>,
    len: usize,
}

impl Selection {
    pub fn all(len: usize) -> Self {
        std::iter::once(0..len).collect()
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.ranges.iter().cloned()
    }

    pub fn positions(&self) -> impl Iterator<Item = usize> {
        self.ranges().flatten()
    }

    /// The selection as one range, if it has no gap.
    pub fn contiguous(&self) -> Option<Range<usize>> {
        (self.ranges.len() == 1).then(|| self.ranges[0].clone())
    }

    pub fn gather<T: Copy, U>(&self, values: &[T], convert: impl Fn(T) -> U) -> Vec<U> {
        let mut gathered = Vec::with_capacity(self.len);
        for range in self.ranges() {
            gathered.extend(values[range].iter().map(|&value| convert(value)));
        }
        gathered
    }

    /// The selected positions that are not null, and a flag for each selected position that is 1 for those.
    pub fn without(&self, nulls: &NullBuffer) -> (Self, Vec<i64>) {
        let (mut valid, mut flags, mut done) = (Self::default(), vec![0; self.len], 0);
        for range in self.ranges() {
            for (start, end) in nulls.inner().slice(range.start, range.len()).set_slices() {
                valid.push(range.start + start..range.start + end);
                flags[done + start..done + end].fill(1);
            }
            done += range.len();
        }
        (valid, flags)
    }

    /// The items that `offsets` give to the selected positions.
    pub fn children<O: ArrowNativeType>(&self, offsets: &[O]) -> Self {
        self.ranges().map(|range| offsets[range.start].as_usize()..offsets[range.end].as_usize()).collect()
    }

    pub fn push(&mut self, range: Range<usize>) {
        self.len = self.len.saturating_add(range.len());
        match self.ranges.last_mut() {
            _ if range.is_empty() => {}
            Some(last) if last.end == range.start => last.end = range.end,
            _ => self.ranges.push(range),
        }
    }
}

impl FromIterator<Range<usize>> for Selection {
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(ranges: I) -> Self {
        let mut selection = Self::default();
        ranges.into_iter().for_each(|range| selection.push(range));
        selection
    }
}
