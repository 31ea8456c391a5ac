//! The statistics of a chunk's columns, as the catalog stores them.

use arrow_array::ArrayRef;
use arrow_buffer::i256;
use permafrost_format::v2::{Cursor, LayoutError, Put};
use permafrost_model::{Scalar, Statistics};

const UNKNOWN: u8 = 0;
const BOOLEAN: u8 = 1;
pub const NUMBER: u8 = 2;
const FLOAT: u8 = 3;
pub const INSTANT: u8 = 4;
pub const TIME_OF_DAY: u8 = 5;
pub const TEXT: u8 = 6;

/// Measures each column.
pub fn measure(columns: &[ArrayRef]) -> Vec<u8> {
    let mut out = Vec::new();
    out.put_list(columns, |column, out| put(&Statistics::of(column), out));
    out
}

/// Reads what [`measure`] made.
pub fn decode(bytes: &[u8]) -> Result<Vec<Statistics>, LayoutError> {
    Cursor::new(bytes, "record of statistics").list(take)
}

fn put(statistics: &Statistics, out: &mut Vec<u8>) {
    out.put_varint(statistics.nulls.map_or(0, |nulls| nulls + 1));
    out.push(statistics.has_nan.into());
    put_bound(statistics.min.as_ref(), out);
    put_bound(statistics.max.as_ref(), out);
}

fn take(input: &mut Cursor<'_>) -> Result<Statistics, LayoutError> {
    let (nulls, has_nan) = (input.varint::<u64>()?.checked_sub(1), input.flag()?);
    Ok(Statistics { nulls, has_nan, min: take_bound(input)?, max: take_bound(input)? })
}

fn put_bound(bound: Option<&Scalar>, out: &mut Vec<u8>) {
    let mut put_integer = |start: &[u8], value: i256| {
        out.extend(start);
        let (bytes, sign_bits) =
            (value.to_le_bytes(), if value.is_negative() { !value } else { value }.leading_zeros());
        out.put_bytes(&bytes[..bytes.len() - (sign_bits as usize - 1) / 8]);
    };
    match bound {
        Some(Scalar::Number { digits, scale }) => put_integer(&[NUMBER, *scale as u8], *digits),
        Some(Scalar::Instant(nanos)) => put_integer(&[INSTANT], i256::from_i128(*nanos)),
        Some(Scalar::TimeOfDay(nanos)) => put_integer(&[TIME_OF_DAY], i256::from_i128(*nanos)),
        Some(Scalar::Boolean(value)) => out.extend([BOOLEAN, (*value).into()]),
        Some(Scalar::Float(value)) => out.extend([FLOAT].into_iter().chain(value.to_le_bytes())),
        Some(Scalar::Text(text)) => {
            out.push(TEXT);
            out.put_bytes(text);
        }
        None => out.push(UNKNOWN),
    }
}

fn take_bound(input: &mut Cursor<'_>) -> Result<Option<Scalar>, LayoutError> {
    let nanos = |input: &mut Cursor<'_>| take_integer(input)?.to_i128().ok_or_else(|| input.malformed());
    Ok(Some(match input.byte()? {
        UNKNOWN => return Ok(None),
        BOOLEAN => Scalar::Boolean(input.flag()?),
        NUMBER => Scalar::Number { scale: input.byte()? as i8, digits: take_integer(input)? },
        FLOAT => Scalar::Float(f64::from_le_bytes(input.array()?)),
        INSTANT => Scalar::Instant(nanos(input)?),
        TIME_OF_DAY => Scalar::TimeOfDay(nanos(input)?),
        TEXT => Scalar::Text(input.text()?),
        _ => return Err(input.malformed()),
    }))
}

/// Two's complement in as few bytes as hold it.
fn take_integer(input: &mut Cursor<'_>) -> Result<i256, LayoutError> {
    let stored = input.bytes()?;
    let mut bytes = [if stored.last().is_some_and(|top| *top >= 0x80) { 0xff } else { 0 }; 32];
    bytes.get_mut(..stored.len()).ok_or_else(|| input.malformed())?.copy_from_slice(stored);
    Ok(i256::from_le_bytes(bytes))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn bound() -> impl Strategy<Value = Option<Scalar>> {
        let digits = (any::<[u8; 32]>(), any::<u8>()).prop_map(|(bytes, shift)| i256::from_le_bytes(bytes) >> shift);
        prop::option::of(prop_oneof![
            any::<bool>().prop_map(Scalar::Boolean),
            (digits, any::<i8>()).prop_map(|(digits, scale)| Scalar::Number { digits, scale }),
            any::<f64>().prop_map(Scalar::Float),
            any::<i128>().prop_map(Scalar::Instant),
            (-200..200_i128).prop_map(Scalar::TimeOfDay),
            any::<String>().prop_map(Scalar::Text),
        ])
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn statistics_come_back(min in bound(), max in bound(), nulls: Option<u32>, has_nan: bool) {
            let (statistics, mut bytes) = (Statistics { min, max, nulls: nulls.map(u64::from), has_nan }, vec![1]);
            put(&statistics, &mut bytes);
            prop_assert_eq!(decode(&bytes).unwrap(), [statistics]);
            prop_assert!(decode(&bytes[..bytes.len() - 1]).is_err());
        }
    }
}
