//! Testing a condition on rows, a column at a time.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use arrow_array::ArrowNativeTypeOp;
use arrow_buffer::{BooleanBuffer, NullBuffer, i256};
use permafrost_model::Scalar;

use crate::FilterError;
use crate::cells::{Cells, Ticks};
use crate::condition::{Check, Condition, Leaf};
use crate::predicate::Comparison;
use crate::rank::compare_ranks;
use crate::value::{Decimal, Domain, float_tick};

type Answers = Result<BooleanBuffer, FilterError>;

pub(crate) fn rows_passing(condition: &Condition, operands: &[Cells], rows: usize) -> Answers {
    let (parts, needs_all) = match condition {
        Condition::Leaf(leaf) => return leaf_rows(leaf, operands, rows),
        Condition::All(parts) => (parts, true),
        Condition::Any(parts) => (parts, false),
    };
    let mut passing = filled(rows, needs_all);
    let settled = if needs_all { 0 } else { rows };
    for part in parts {
        if passing.count_set_bits() == settled {
            break;
        }
        let found = rows_passing(part, operands, rows)?;
        passing = if needs_all { &passing & &found } else { &passing | &found };
    }
    Ok(passing)
}

fn filled(rows: usize, value: bool) -> BooleanBuffer {
    if value { BooleanBuffer::new_set(rows) } else { BooleanBuffer::new_unset(rows) }
}

fn leaf_rows(leaf: &Leaf, operands: &[Cells], rows: usize) -> Answers {
    let cells = &operands[leaf.operand];
    let other = if let Check::Against(_, other) = leaf.check { &operands[other] } else { cells };
    if cells.are_all_null() || other.are_all_null() {
        return Ok(filled(rows, leaf.on_null));
    }
    let answers = match &leaf.check {
        Check::Never => filled(rows, false),
        Check::Against(Comparison::Order(order), _) if cells.column.is_ranked() => {
            compare_ranks(cells, *order, other, rows)?
        }
        Check::Against(comparison, _) => compare_columns(cells, *comparison, other, rows),
        check => cells.spread(test_values(check, cells)?),
    };
    let passing = if leaf.wanted { answers } else { !&answers };
    Ok(match NullBuffer::union(cells.nulls.as_ref(), other.nulls.as_ref()) {
        Some(valid) if leaf.on_null => &passing | &!valid.inner(),
        Some(valid) => &passing & valid.inner(),
        None => passing,
    })
}

/// An answer for each value, which the rows of a dictionary share. No single value passes a check on whole rows.
fn test_values(check: &Check, cells: &Cells) -> Answers {
    Ok(match check {
        Check::TickRange(range) => match cells.ticks() {
            Ticks::Narrow(ticks) => in_range(ticks, range),
            Ticks::Wide(ticks) => in_range(ticks, range),
            Ticks::Widest(ticks) => in_range(ticks, range),
        },
        Check::TickSet(set) => match cells.ticks() {
            Ticks::Narrow(ticks) => in_set(ticks, set),
            Ticks::Wide(ticks) => in_set(ticks, set),
            Ticks::Widest(ticks) => in_set(ticks, set),
        },
        Check::ByteOrder(order, value) => cells.test_bytes(|cell| order.accepts(cell.cmp(value))),
        Check::ByteSet(set) => match set.as_slice() {
            [value] => cells.test_bytes(|cell| cell == value),
            _ => cells.test_bytes(|cell| set.binary_search_by(|value| value.as_slice().cmp(cell)).is_ok()),
        },
        Check::Utf16Order(order, value) => cells
            .test_bytes(|cell| order.accepts(String::from_utf8_lossy(cell).encode_utf16().cmp(value.encode_utf16()))),
        Check::DecimalOrder(order, value) => test_decimals(cells, |cell| order.accepts(cell.compare(value))),
        Check::DecimalSet(set) => {
            test_decimals(cells, |cell| set.binary_search_by(|value| value.compare(cell)).is_ok())
        }
        Check::Pattern(pattern) => {
            let mut scratch = Vec::new();
            let test = |cell| pattern.matches(cell, &mut scratch);
            match pattern.inner_piece() {
                Some(piece) => cells.test_bytes_that_have(piece, test),
                None => cells.test_bytes(test),
            }
        }
        Check::Rank(test) => test.answers(cells, &test_values(&test.is_pivot, cells)?)?,
        Check::Never | Check::Against(..) => filled(cells.value_count(), false),
    })
}

fn test_decimals(cells: &Cells, test: impl Fn(&Decimal) -> bool) -> BooleanBuffer {
    let parse = |cell| Decimal::parse(str::from_utf8(cell).ok()?);
    cells.test_bytes(|cell| parse(cell).is_some_and(|number| test(&number)))
}

/// One of the widths of [`Ticks`].
trait Tick: ArrowNativeTypeOp + Ord {
    fn narrowed(tick: i256) -> Option<Self>;
}

impl Tick for i64 {
    fn narrowed(tick: i256) -> Option<Self> {
        tick.to_i128()?.try_into().ok()
    }
}

impl Tick for i128 {
    fn narrowed(tick: i256) -> Option<Self> {
        tick.to_i128()
    }
}

impl Tick for i256 {
    fn narrowed(tick: i256) -> Option<Self> {
        Some(tick)
    }
}

fn in_range<T: Tick>(ticks: &[T], range: &RangeInclusive<i256>) -> BooleanBuffer {
    // An end that the width cannot hold either leaves that side open or shuts out every tick.
    let low = T::narrowed(*range.start()).or(range.start().is_negative().then_some(T::MIN_TOTAL_ORDER));
    let high = T::narrowed(*range.end()).or(range.end().is_positive().then_some(T::MAX_TOTAL_ORDER));
    match low.zip(high) {
        Some((low, high)) => BooleanBuffer::collect_bool(ticks.len(), |at| (low <= ticks[at]) & (ticks[at] <= high)),
        None => filled(ticks.len(), false),
    }
}

fn in_set<T: Tick>(ticks: &[T], set: &[i256]) -> BooleanBuffer {
    match set.iter().copied().filter_map(T::narrowed).collect::<Vec<_>>().as_slice() {
        &[only] => BooleanBuffer::collect_bool(ticks.len(), |at| ticks[at] == only),
        set => BooleanBuffer::collect_bool(ticks.len(), |at| set.binary_search(&ticks[at]).is_ok()),
    }
}

fn compare_columns(left: &Cells, comparison: Comparison, right: &Cells, rows: usize) -> BooleanBuffer {
    fn each_row(rows: usize, comparison: Comparison, order: impl Fn(usize) -> Ordering) -> BooleanBuffer {
        let [less, equal, greater] =
            [Ordering::Less, Ordering::Equal, Ordering::Greater].map(|ordering| comparison.accepts(ordering));
        BooleanBuffer::collect_bool(rows, |row| {
            let ordering = order(row);
            (less & ordering.is_lt()) | (equal & ordering.is_eq()) | (greater & ordering.is_gt())
        })
    }
    match (left.column.domain, right.column.domain) {
        (Domain::Text | Domain::Binary, _) => {
            let (left, right) = (left.bytes_by_row(), right.bytes_by_row());
            each_row(rows, comparison, |row| left[row].cmp(right[row]))
        }
        (own, other)
            if own == other
                && let Some((left, right)) = left.narrow_rows().zip(right.narrow_rows()) =>
        {
            each_row(rows, comparison, |row| left[row].cmp(&right[row]))
        }
        _ => {
            let (left, right) =
                (in_common_ticks(left, right.column.domain), in_common_ticks(right, left.column.domain));
            each_row(rows, comparison, |row| left(row).cmp(&right(row)))
        }
    }
}

/// Gives each row in the finer of the two domains' ticks, or as a float where the other is one.
fn in_common_ticks(cells: &Cells, other: Domain) -> impl Fn(usize) -> i256 {
    let factor = cells.column.domain.ticks_of(other).unwrap_or(i256::MAX);
    move |row| {
        let tick = cells.tick_in_row(row);
        match (cells.column.domain, other) {
            (Domain::Exact { scale }, Domain::Float(width)) => {
                let value = match tick.to_i128() {
                    Some(whole) if scale == 0 => whole as f64,
                    _ => Scalar::Number { digits: tick, scale }.to_f64().unwrap_or(f64::NAN),
                };
                float_tick(width.round(value)).into()
            }
            _ if factor == i256::ONE => tick,
            // What overflows is beyond any value of the other column.
            _ => tick.checked_mul(factor).unwrap_or(if tick.is_negative() { i256::MIN } else { i256::MAX }),
        }
    }
}
