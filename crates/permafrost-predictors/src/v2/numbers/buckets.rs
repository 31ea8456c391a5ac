//! Features of an item that are known before its value, and thresholds that sort them into a few buckets.

use std::borrow::Cow;

use arrow_array::Array;

use crate::v2::error::{CodecError, Result, ensure};
use crate::v2::scope::Scope;
use crate::v2::wire::{Put, Reader};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Feature {
    /// The item before.
    Previous,
    /// How far the last few items were from the centre.
    Activity,
    /// A parent's number.
    Value(usize),
    /// How much a parent's number grew since the row before.
    Change(usize),
    /// 1 where a parent is null.
    Missing(usize),
}

impl Feature {
    /// Whether the feature comes from the stream's own earlier items.
    pub fn is_history(self) -> bool {
        matches!(self, Self::Previous | Self::Activity)
    }

    /// The features that the parents in `scope` offer.
    pub fn of_parents(scope: &Scope) -> Vec<Self> {
        let of_one = |parent: usize| {
            let missing = (scope.parents[parent].array.null_count() > 0).then_some(Self::Missing(parent));
            [Self::Value(parent), Self::Change(parent)].into_iter().chain(missing)
        };
        (0..scope.parents.len()).flat_map(of_one).collect()
    }

    /// The feature's value for each of `items`; zeros if it is history.
    pub fn at(self, scope: &Scope, items: impl Iterator<Item = usize>) -> Vec<i64> {
        let rows = items.map(|item| scope.row(item));
        match self {
            Self::Previous | Self::Activity => rows.map(|_| 0).collect(),
            Self::Value(parent) => {
                let numbers = scope.parents[parent].numbers();
                rows.map(|row| numbers[row]).collect()
            }
            Self::Change(parent) => {
                let numbers = scope.parents[parent].numbers();
                rows.map(|row| numbers[row].wrapping_sub(numbers[row.saturating_sub(1)])).collect()
            }
            Self::Missing(parent) => {
                let nulls = scope.parents[parent].array.nulls();
                rows.map(|row| nulls.is_some_and(|nulls| nulls.is_null(row)).into()).collect()
            }
        }
    }

    /// The feature's value for each of the `count` items of a stream.
    pub fn all<'a>(self, scope: &Scope<'a>, count: usize) -> Cow<'a, [i64]> {
        if let Self::Value(parent) = self { scope.numbers(parent) } else { self.at(scope, 0..count).into() }
    }

    pub fn write(self, out: &mut Vec<u8>) {
        out.put_size(match self {
            Self::Previous => 0,
            Self::Activity => 1,
            Self::Value(parent) => 2 + 3 * parent,
            Self::Change(parent) => 3 + 3 * parent,
            Self::Missing(parent) => 4 + 3 * parent,
        });
    }

    pub fn read(reader: &mut Reader, scope: &Scope) -> Result<Self> {
        Ok(match reader.size(1 + 3 * scope.parents.len())? {
            0 => Self::Previous,
            1 => Self::Activity,
            code => [Self::Value, Self::Change, Self::Missing][(code - 2) % 3]((code - 2) / 3),
        })
    }
}

/// Ascending thresholds. A value's bucket is the number of them that it reaches.
#[derive(Clone, Debug, Default)]
pub(crate) struct Buckets(Vec<i64>);

impl Buckets {
    /// At most `count` buckets that share a sorted sample as evenly as its ties allow.
    pub fn even(sorted: &[i64], mut count: usize) -> Self {
        let (mut thresholds, mut start, mut end) = (Vec::new(), 0, 0);
        for tie in sorted.chunk_by(|a, b| a == b) {
            if count > 1 && end > start && (end - start + tie.len() / 2) * count >= sorted.len() - start {
                thresholds.push(tie[0]);
                (start, count) = (end, count - 1);
            }
            end += tie.len();
        }
        Self(thresholds)
    }

    pub fn len(&self) -> usize {
        self.0.len() + 1
    }

    pub fn of(&self, value: i64) -> u8 {
        self.0.partition_point(|&threshold| threshold <= value) as u8
    }

    /// Appends each value's bucket to its context, as the last digit of a number in mixed radix.
    pub fn refine(&self, contexts: &mut [u8], values: &[i64]) {
        let (Some(&first), Some(&last)) = (self.0.first(), self.0.last()) else { return };
        let append =
            |context: &mut u8, bucket: u8| *context = context.wrapping_mul(self.len() as u8).wrapping_add(bucket);
        if first > i64::MIN && last.abs_diff(first) < values.len() as u64 / 4 {
            let table: Vec<u8> = (first - 1..=last).map(|value| self.of(value)).collect();
            for (context, &value) in contexts.iter_mut().zip(values) {
                append(context, table[(value.max(first - 1).min(last) - (first - 1)) as usize]);
            }
        } else {
            contexts.iter_mut().zip(values).for_each(|(context, &value)| append(context, self.of(value)));
        }
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.put_size(self.0.len());
        self.0.first().into_iter().for_each(|&first| out.put_signed(first));
        self.0.windows(2).for_each(|pair| out.put_varint(pair[1].abs_diff(pair[0])));
    }

    pub fn read(reader: &mut Reader) -> Result<Self> {
        let mut thresholds: Vec<i64> = Vec::new();
        for _ in 0..reader.size(255)? {
            let threshold = match thresholds.last() {
                Some(last) => last.checked_add_unsigned(reader.varint()?),
                None => Some(reader.signed()?),
            };
            thresholds.push(threshold.ok_or(CodecError::Malformed("a threshold is out of range"))?);
        }
        ensure(thresholds.is_sorted_by(|a, b| a < b), "thresholds repeat").map(|()| Self(thresholds))
    }
}

/// The first few hundred values of a sample in order, which is enough to place thresholds.
pub(crate) fn sorted_few(sample: &[i64]) -> Vec<i64> {
    let mut sorted = sample[..sample.len().min((sample.len() / 8).max(256))].to_vec();
    sorted.sort_unstable();
    sorted
}
