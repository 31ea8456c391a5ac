//! Typed statistics in an index entry. A bound is text: a letter for its kind, and its value.

use arrow_buffer::i256;
use permafrost_format::v1::Bounds;
use permafrost_model::{Scalar, Statistics};

/// Each chunk has bounds for at most this many columns, so that a wide table's index stays small.
const MAX_COLUMNS: usize = 64;
/// Fewer where the chunks are many, because the whole index is read on opening.
const MAX_IN_INDEX: usize = 1 << 18;

/// The positions of the columns that get bounds: those of the partition first. A lone chunk is not worth skipping.
pub(super) fn bounded_columns(partition: &[usize], columns: usize, chunks: usize) -> Vec<usize> {
    let room = if chunks > 1 { MAX_COLUMNS.min(MAX_IN_INDEX / chunks) } else { 0 };
    partition.iter().copied().chain((0..columns).filter(|column| !partition.contains(column))).take(room).collect()
}

pub(super) fn to_bounds(statistics: Statistics) -> Bounds {
    Bounds(statistics.min.map(spell), statistics.max.map(spell), statistics.nulls, statistics.has_nan)
}

/// A bound of an unknown kind is no bound.
pub(super) fn from_bounds(Bounds(min, max, nulls, has_nan): &Bounds) -> Statistics {
    let [min, max] = [min, max].map(|bound| bound.as_deref().and_then(parse));
    Statistics { min, max, nulls: *nulls, has_nan: *has_nan }
}

fn spell(bound: Scalar) -> String {
    match bound {
        Scalar::Boolean(value) => format!("b{value}"),
        Scalar::Number { digits, scale } => format!("n{digits}/{scale}"),
        Scalar::Float(value) => format!("f{value:e}"),
        Scalar::Instant(nanoseconds) => format!("i{nanoseconds}"),
        Scalar::TimeOfDay(nanoseconds) => format!("t{nanoseconds}"),
        Scalar::Text(text) => format!("s{text}"),
    }
}

fn parse(bound: &str) -> Option<Scalar> {
    let (kind, value) = bound.split_at_checked(1)?;
    Some(match kind {
        "b" => Scalar::Boolean(value.parse().ok()?),
        "n" => {
            let (digits, scale) = value.split_once('/').filter(|_| value.is_ascii())?;
            Scalar::Number { digits: i256::from_string(digits)?, scale: scale.parse().ok()? }
        }
        "f" => Scalar::Float(value.parse().ok()?),
        "i" => Scalar::Instant(value.parse().ok()?),
        "t" => Scalar::TimeOfDay(value.parse().ok()?),
        "s" => Scalar::Text(value.into()),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_wide_table_has_bounds_for_its_partition_and_its_first_columns() {
        let chosen = bounded_columns(&[900, 1], 1000, 2);
        assert_eq!((&chosen[..4], chosen.len()), (&[900, 1, 0, 2][..], MAX_COLUMNS));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_kind_of_bound_reads_back(flag: bool, low: u128, high: i128, scale: i8, float: f64, text: String) {
            let number = Scalar::Number { digits: i256::from_parts(low, high), scale };
            let times = [Scalar::Instant(high), Scalar::TimeOfDay(high)];
            let floats = [Scalar::Float(float), Scalar::Float(f64::NEG_INFINITY)];
            for bound in [[Scalar::Boolean(flag), number], times, floats, [text, String::new()].map(Scalar::Text)].concat() {
                prop_assert_eq!(parse(&spell(bound.clone())), Some(bound));
            }
        }

        #[test]
        fn a_number_with_other_characters_is_no_bound(text in "n[-+0-9]{0,90}[é x][0-9]{0,50}/0") {
            prop_assert_eq!(parse(&text), None);
        }
    }
}
