//! Testing a condition on what is known of a chunk. Every doubt is settled in favour of reading it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use arrow_buffer::i256;
use permafrost_model::{Result, Scalar, Statistics};

use crate::ChunkFacts;
use crate::column::Column;
use crate::condition::{Check, Condition, Leaf};
use crate::predicate::Order;
use crate::value::{Decimal, Domain, NAN_TICK};

pub(crate) fn may_match(condition: &Condition, operands: &[Column], chunk: &dyn ChunkFacts) -> Result<bool> {
    Ok(chunk.rows() > 0 && Pruner { operands, chunk, fetched: HashMap::new() }.may_be(condition, true)?)
}

pub(crate) fn must_match(condition: &Condition, operands: &[Column], chunk: &dyn ChunkFacts) -> Result<bool> {
    Ok(!Pruner { operands, chunk, fetched: HashMap::new() }.may_be(condition, false)?)
}

struct Pruner<'a> {
    operands: &'a [Column],
    chunk: &'a dyn ChunkFacts,
    fetched: HashMap<usize, Statistics>,
}

impl Pruner<'_> {
    /// Whether the condition may have this `outcome` for some row.
    fn may_be(&mut self, condition: &Condition, outcome: bool) -> Result<bool> {
        let (parts, deciding) = match condition {
            Condition::Leaf(leaf) => return self.leaf_may_be(leaf, outcome),
            Condition::All(parts) => (parts, !outcome),
            Condition::Any(parts) => (parts, outcome),
        };
        for part in parts {
            if self.may_be(part, outcome)? == deciding {
                return Ok(deciding);
            }
        }
        Ok(!deciding)
    }

    fn leaf_may_be(&mut self, leaf: &Leaf, outcome: bool) -> Result<bool> {
        let (column, chunk) = (&self.operands[leaf.operand], self.chunk);
        if !column.path.is_empty() || matches!(leaf.check, Check::Against(..)) {
            return Ok(true);
        }
        let statistics = match self.fetched.entry(column.position) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(chunk.statistics(column.position)?),
        };
        if leaf.on_null == outcome && statistics.nulls != Some(0) {
            return Ok(true);
        }
        if statistics.nulls == Some(chunk.rows()) {
            return Ok(false);
        }
        let values = Values { column, statistics, chunk };
        if leaf.wanted == outcome { values.some_may_pass(&leaf.check) } else { Ok(!values.all_pass(&leaf.check)) }
    }
}

/// The cells of one column of a chunk that are not null.
struct Values<'a> {
    column: &'a Column,
    statistics: &'a Statistics,
    chunk: &'a dyn ChunkFacts,
}

impl Values<'_> {
    fn some_may_pass(&self, check: &Check) -> Result<bool> {
        let (min, max) = self.text_bounds();
        Ok(match check {
            Check::Never => false,
            Check::TickRange(range) => self.spans().any(|(min, max)| min.max(*range.start()) <= max.min(*range.end())),
            Check::TickSet(set) => {
                let candidates =
                    self.spans().flat_map(|(min, max)| between(set, |tick| *tick < min, |tick| *tick <= max));
                self.may_contain_any(candidates.map(|tick| self.column.domain.scalar_at(*tick)))?
            }
            Check::ByteSet(set) => {
                let candidates = between(set, |value| **value < *min, |value| max.is_none_or(|max| **value <= *max));
                let text = |value: &Vec<u8>| String::from_utf8(value.clone()).ok().filter(|_| self.is_text());
                self.may_contain_any(candidates.iter().map(|value| text(value).map(Scalar::Text)))?
            }
            Check::ByteOrder(order @ (Order::Less | Order::AtMost), value) => order.accepts(min.cmp(value)),
            Check::ByteOrder(order, value) => max.is_none_or(|max| order.accepts(max.cmp(value))),
            Check::DecimalOrder(order, value) => self.decimal_may_be(*order, value),
            Check::DecimalSet(set) => {
                let is_below = |value: &Decimal| !self.decimal_may_be(Order::AtMost, value);
                !between(set, is_below, |value| self.decimal_may_be(Order::AtLeast, value)).is_empty()
            }
            Check::Pattern(pattern) => {
                let prefix = pattern.prefix();
                (min < prefix || min.starts_with(prefix)) && max.is_none_or(|max| max >= prefix)
            }
            Check::Utf16Order(..) | Check::Rank(_) | Check::Against(..) => true,
        })
    }

    fn all_pass(&self, check: &Check) -> bool {
        let (min, max) = self.text_bounds();
        match check {
            Check::TickRange(range) => self.spans().all(|(min, max)| range.contains(&min) && range.contains(&max)),
            Check::TickSet(set) => self.spans().all(|(min, max)| min == max && set.binary_search(&min).is_ok()),
            Check::ByteSet(set) => max == Some(min) && set.binary_search_by(|value| value.as_slice().cmp(min)).is_ok(),
            Check::ByteOrder(order @ (Order::Greater | Order::AtLeast), value) => order.accepts(min.cmp(value)),
            Check::ByteOrder(order, value) => max.is_some_and(|max| order.accepts(max.cmp(value))),
            Check::DecimalOrder(..) | Check::DecimalSet(_) => false,
            Check::Never | Check::Pattern(_) | Check::Utf16Order(..) | Check::Rank(_) | Check::Against(..) => false,
        }
    }

    fn decimal_may_be(&self, order: Order, value: &Decimal) -> bool {
        let bound = match order {
            Order::Less | Order::AtMost => &self.statistics.min,
            Order::Greater | Order::AtLeast => &self.statistics.max,
        };
        bound.as_ref().and_then(Decimal::from_scalar).is_none_or(|bound| order.accepts(bound.compare(value)))
    }

    /// Inclusive spans of ticks that together hold every value.
    fn spans(&self) -> impl Iterator<Item = (i256, i256)> {
        let domain = self.column.domain;
        let [min, max] = [&self.statistics.min, &self.statistics.max]
            .map(|bound| bound.as_ref().and_then(|bound| domain.position_of_scalar(bound)));
        let has_nan = matches!(domain, Domain::Float(_)) && (self.statistics.has_nan || min.is_none());
        let ordered = (min.map_or(i256::MIN, |min| min.floor), max.map_or(i256::MAX, |max| max.ceiling));
        std::iter::once(ordered).chain(has_nan.then_some((NAN_TICK.into(), NAN_TICK.into())))
    }

    fn text_bounds(&self) -> (&[u8], Option<&[u8]>) {
        let [min, max] = [&self.statistics.min, &self.statistics.max].map(|bound| match bound {
            Some(Scalar::Text(text)) if self.is_text() => Some(text.as_bytes()),
            _ => None,
        });
        (min.unwrap_or_default(), max)
    }

    fn is_text(&self) -> bool {
        self.column.domain == Domain::Text
    }

    /// A candidate of `None` is one that no index can be asked about.
    fn may_contain_any(&self, candidates: impl Iterator<Item = Option<Scalar>>) -> Result<bool> {
        for candidate in candidates {
            if candidate.map_or(Ok(true), |value| self.chunk.may_contain(self.column.position, &value))? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The part of a sorted set that is past the items `below` a span, and still `within` its upper end.
fn between<T>(set: &[T], below: impl Fn(&T) -> bool, within: impl Fn(&T) -> bool) -> &[T] {
    let rest = &set[set.partition_point(below)..];
    &rest[..rest.partition_point(within)]
}
