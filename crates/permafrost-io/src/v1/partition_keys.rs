//! The Python library's partition keys: one value or `least-greatest`, as Python prints them, with no escaping.

use std::collections::HashSet;

use arrow_array::{Array, StringArray};
use arrow_ipc::convert::try_schema_from_ipc_buffer;
use permafrost_format::v1::{Header, Index, NO_PARTITION};
use permafrost_model::{Scalar, Statistics};
use permafrost_predictors::v1::Encoding;

/// Longer keys are neither written nor used.
const MAX_KEY_BYTES: usize = 512;
/// How Python prints a missing value, which it then stores as something else.
const NULL_KEYS: [&str; 3] = ["None", "nan", "<NA>"];

/// A key under which Python finds every cell. It splits at the first `-` after the first character, and compares text.
pub(super) fn key_for(text: &StringArray) -> Option<String> {
    let cells = || (0..text.len()).map(|row| text.value(row));
    let (least, greatest) = (cells().min()?, cells().max()?);
    let first = least.chars().next()?.len_utf8();
    let low = &least[..least[first..].find('-').map_or(least.len(), |dash| first + dash)];
    (low.len() + greatest.len() < MAX_KEY_BYTES).then(|| format!("{low}-{greatest}"))
}

/// The columns that have keys.
pub(super) fn keyed_columns(index: &Index) -> Vec<String> {
    let names = index.0.iter().flat_map(|entry| [&entry.part_col].into_iter().chain(entry.partition_keys.keys()));
    let mut seen = HashSet::from([NO_PARTITION, ""]);
    names.filter(|name| seen.insert(name)).cloned().collect()
}

/// The columns that were text before Python stored them. It sorts the keys of others, such as decimals, by value.
pub(super) fn text_columns(header: &Header) -> HashSet<String> {
    let Ok(schema) = try_schema_from_ipc_buffer(&header.schema) else { return HashSet::new() };
    schema.fields().iter().filter(|field| field.data_type().is_string()).map(|field| field.name().clone()).collect()
}

/// What a key proves about the stored values. Python makes keys before it rounds, wraps or replaces values.
pub(super) fn statistics(key: &str, encoding: &Encoding, was_text: bool) -> Statistics {
    let bounds = match encoding {
        _ if key.len() > MAX_KEY_BYTES || NULL_KEYS.contains(&key) => None,
        Encoding::Delta => integer_bounds(key),
        Encoding::RawText if was_text => text_bounds(readings(key)),
        // A value that the manifest lacks was stored as the last category.
        Encoding::Category(categories) if was_text => {
            let is_certain = !key.contains('-') && categories.iter().any(|category| category == key);
            text_bounds(readings(key).chain(categories.last().map(String::as_str).filter(|_| !is_certain)))
        }
        _ => None,
    };
    let Some([min, max]) = bounds else { return Statistics::default() };
    Statistics { min: Some(min), max: Some(max), ..Statistics::default() }
}

/// Only where no step can have passed 32 bits.
fn integer_bounds(key: &str) -> Option<[Scalar; 2]> {
    let dash = key.get(1..)?.find('-');
    let (low, high) = dash.map_or((key, key), |dash| (&key[..=dash], &key[dash + 2..]));
    let (low, high) = (low.parse::<i32>().ok()?, high.parse::<i32>().ok()?);
    (high.checked_sub(low)? >= 0).then(|| [low, high].map(|bound| Scalar::integer(bound.into())))
}

/// Every text that may be a bound: any dash may be the separator, or none.
fn readings(key: &str) -> impl Iterator<Item = &str> + Clone {
    let halves = key.match_indices('-').map(|(dash, _)| [&key[..dash], &key[dash + 1..]]);
    halves.filter(|[low, high]| low < high).flatten().chain([key])
}

fn text_bounds<'a>(texts: impl Iterator<Item = &'a str> + Clone) -> Option<[Scalar; 2]> {
    Some([texts.clone().min()?, texts.max()?].map(|bound| Scalar::Text(bound.into())))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn bounds(key: &str, encoding: &Encoding) -> Option<(Scalar, Scalar)> {
        let found = statistics(key, encoding, true);
        found.min.zip(found.max)
    }

    #[test]
    fn integer_keys_count_only_where_nothing_was_wrapped_or_rounded() {
        assert_eq!(bounds("-12--9", &Encoding::Delta), Some((Scalar::integer(-12), Scalar::integer(-9))));
        assert_eq!(bounds("9-10", &Encoding::Delta), Some((Scalar::integer(9), Scalar::integer(10))));
        for key in ["1700000000000", "-2000000000-2000000000", "1-2.75", "10-9", "<NA>", "", "é"] {
            assert_eq!(bounds(key, &Encoding::Delta), None, "{key}");
        }
        assert_eq!(bounds("1.004", &Encoding::Lag1(100)), None);
    }

    #[test]
    fn an_unknown_category_may_have_become_the_last() {
        let encoding = Encoding::Category(vec!["b".into(), "y".into()]);
        let text = |low: &str, high: &str| Some((Scalar::Text(low.into()), Scalar::Text(high.into())));
        assert_eq!(bounds("b", &encoding), text("b", "b"));
        assert_eq!(bounds("a", &encoding), text("a", "y"));
        assert_eq!(statistics("2-30", &encoding, false), Statistics::default());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn python_finds_every_cell_under_our_key(cells in prop::collection::vec("[-+aé]{1,4}", 1..4)) {
            let key = key_for(&StringArray::from(cells.clone())).unwrap();
            let (dash, _) = key.char_indices().skip(1).find(|(_, character)| *character == '-').unwrap();
            prop_assert!(cells.iter().all(|cell| (&key[..dash]..=&key[dash + 1..]).contains(&cell.as_str())));
        }

        #[test]
        fn we_find_every_cell_under_pythons_key(cells in prop::collection::btree_set("[-+aé]{0,4}", 1..4)) {
            let (least, greatest) = (cells.first().unwrap(), cells.last().unwrap());
            let key = if cells.len() == 1 { least.clone() } else { format!("{least}-{greatest}") };
            let Some((Scalar::Text(min), Scalar::Text(max))) = bounds(&key, &Encoding::RawText) else { panic!() };
            prop_assert!(min <= *least && *greatest <= max);
        }
    }
}
