//! Sets of rows or bytes, as ascending ranges.

use std::ops::Range;

/// The parts of `all` that lie in none of the ascending `ranges`.
pub fn outside<T: Copy + Ord>(ranges: &[Range<T>], all: Range<T>) -> Vec<Range<T>> {
    let later = &ranges[ranges.partition_point(|range| range.end <= all.start)..];
    let mut start = all.start;
    let mut parts = Vec::new();
    for range in later.iter().take_while(|range| range.start < all.end) {
        parts.push(start..range.start);
        start = range.end;
    }
    parts.push(start..all.end);
    parts.retain(|part| !part.is_empty());
    parts
}

/// Whether some of the ascending `ranges` shares anything with `other`.
pub fn touches<T: Copy + Ord>(ranges: &[Range<T>], other: &Range<T>) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= other.start)).is_some_and(|range| range.start < other.end)
}

/// Sorts ranges, and makes one of those that touch.
pub fn join<T: Copy + Ord>(ranges: &mut Vec<Range<T>>) {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let touches = later.start <= earlier.end;
        if touches {
            earlier.end = earlier.end.max(later.end);
        }
        touches
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_ranges_leave_what_none_of_them_has() {
        let mut ranges = vec![7..9, 0..2, 4..6, 5..7, 12..20];
        join(&mut ranges);
        assert_eq!(ranges, [0..2, 4..9, 12..20]);
        assert_eq!(outside(&ranges, 1..13), [2..4, 9..12]);
        assert_eq!(outside(&ranges, 5..8), []);
        assert_eq!([2..4, 2..5].map(|other| touches(&ranges, &other)), [false, true]);
    }
}
