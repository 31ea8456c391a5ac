//! Differences between neighbours, starting from zero, as zigzag-coded little-endian words of 4 or 8 bytes.

use super::PredictorError;
use super::error::Result;

/// `None` where a step does not fit a word.
pub(super) fn encode<const WIDTH: usize>(values: &[i64]) -> Option<Vec<u8>> {
    let (mut out, mut previous) = (Vec::with_capacity(values.len() * WIDTH), 0);
    for &value in values {
        let step = value.checked_sub(previous)?;
        let zigzag = ((step << 1) ^ (step >> 63)) as u64;
        if zigzag > u64::MAX >> (64 - 8 * WIDTH) {
            return None;
        }
        out.extend_from_slice(&zigzag.to_le_bytes()[..WIDTH]);
        previous = value;
    }
    Some(out)
}

pub(super) fn decode<const WIDTH: usize>(bytes: &[u8], rows: usize) -> Result<Vec<i64>> {
    let (words, mut sum) = (words::<WIDTH>(bytes, rows)?, 0i64);
    let mut values = Vec::with_capacity(rows);
    for word in words {
        let mut wide = [0; 8];
        wide[..WIDTH].copy_from_slice(word);
        let zigzag = u64::from_le_bytes(wide);
        let step = (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64);
        sum = sum.checked_add(step).ok_or(PredictorError::Malformed("their sum passes 64 bits"))?;
        values.push(sum);
    }
    Ok(values)
}

/// Exactly one word for each row.
pub(super) fn words<const WIDTH: usize>(bytes: &[u8], rows: usize) -> Result<&[[u8; WIDTH]]> {
    match bytes.as_chunks() {
        (words, []) if words.len() == rows => Ok(words),
        _ => Err(PredictorError::Malformed("there is not one for each row")),
    }
}
