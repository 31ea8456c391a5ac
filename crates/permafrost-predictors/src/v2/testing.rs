//! What the tests of the encodings share.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, Int64Array};
use permafrost_model::Level;
use proptest::collection::vec;
use proptest::prelude::*;

use super::encoder::Encoder;
use super::error::Result;
use super::limits::Budget;
use super::numbers::Numbers;
use super::scope::{Parent, Scope};
use super::text::Cells;
use super::wire::Reader;
use super::{bytes, numbers, text};

/// One or more numbers: small, extreme, arbitrary or a mixture, often in runs.
pub fn any_numbers() -> impl Strategy<Value = Vec<i64>> {
    let extreme = || prop_oneof![Just(i64::MIN), Just(i64::MAX), Just(0), Just(-1)];
    let mixture = prop_oneof![-3..3i64, extreme(), any::<i64>(), -70_000..70_000i64];
    let runs = vec((mixture, 1..12usize), 1..60);
    let in_runs = runs.prop_map(|runs| runs.into_iter().flat_map(|(value, length)| vec![value; length]).collect());
    prop_oneof![
        vec(-9..9i64, 1..400),
        vec(0..5000i64, 1..400),
        vec(any::<i64>(), 1..99),
        vec(extreme(), 1..99),
        in_runs
    ]
}

/// One or more cells, which often share pieces. None holds the byte 1.
pub fn any_cells() -> impl Strategy<Value = Cells> {
    let pieces: &[&[u8]] = &[b"", b"abc", b"abd", b"007", b"\n", b"\xff", b"\xe6\xbc\xa2", b"\0", b" "];
    let cell = vec(proptest::sample::select(pieces), 0..5).prop_map(|pieces| pieces.concat());
    vec(cell, 1..80).prop_map(|cells| cells.iter().map(Vec::as_slice).collect())
}

/// Demands that what `write` makes decodes to `values`. Its scope has two parents: `other`, repeated as needed, and
/// one that tells each value's parity.
pub fn check_numbers(values: &[i64], other: &[i64], write: impl FnOnce(&Encoder, &mut Vec<u8>) -> Result<()>) {
    let parent = |numbers: Numbers| Parent::new(Arc::new(Int64Array::new(numbers.clone(), None)), Some(numbers));
    let parents = [
        parent(other.iter().copied().cycle().take(values.len()).collect()),
        parent(values.iter().map(|value| value & 1).collect()),
    ];
    let read = |reader: &mut Reader, scope: &Scope| numbers::read(reader, values.len(), scope);
    assert_eq!(round_trip(&[&parents[0], &parents[1]], write, read), values);
}

/// Demands that what `write` makes decodes to `cells`. Its scope has a parent whose cells are `abc`.
pub fn check_text(cells: &Cells, write: impl FnOnce(&Encoder, &mut Vec<u8>) -> Result<()>) {
    let parent: ArrayRef = Arc::new(BinaryArray::from_iter_values(cells.iter().map(|_| b"abc")));
    let read = |reader: &mut Reader, scope: &Scope| text::read_with_lead(reader, cells.len(), scope);
    let (decoded, _) = round_trip(&[&Parent::new(parent, None)], write, read);
    assert_eq!(decoded.iter().collect::<Vec<_>>(), cells.iter().collect::<Vec<_>>());
}

/// Demands that what `write` makes decodes to `expected`.
pub fn check_bytes(expected: &[u8], write: impl FnOnce(&Encoder, &mut Vec<u8>) -> Result<()>) {
    assert_eq!(round_trip(&[], write, |reader, scope| bytes::read(reader, expected.len(), scope)), expected);
}

/// Also demands that the bytes are refused when cut, and cause no panic when a few of them are changed.
fn round_trip<T>(
    parents: &[&Parent],
    write: impl FnOnce(&Encoder, &mut Vec<u8>) -> Result<()>,
    read: impl Fn(&mut Reader, &Scope) -> Result<T>,
) -> T {
    let (encoder, mut block) = (Encoder { scope: Scope::new(parents), ..Encoder::new(Level::Default) }, Vec::new());
    write(&encoder, &mut block).unwrap();
    let decode = |block: &[u8]| {
        let budget = Budget::new(1 << 20);
        let mut reader = Reader::new(block, &budget);
        read(&mut reader, &encoder.scope).and_then(|value| reader.finish().map(|_| value))
    };
    assert!(decode(&block[..block.len() - 1]).is_err());
    for (turn, place) in super::estimate::spread(block.len().min(60), 6).into_iter().enumerate() {
        let mut damaged = block.clone();
        damaged[place] ^= 1 << ((turn + block.len()) % 8);
        drop(decode(&damaged));
    }
    decode(&block).unwrap()
}

/// A module with one seeded property test.
macro_rules! property {
    ($cases:literal, $($test:tt)*) => {
        mod tests {
            use super::*;
            use crate::v2::testing::*;

            proptest::proptest! {
                #![proptest_config(permafrost_model::arbitrary::seeded($cases))]

                #[test]
                $($test)*
            }
        }
    };
}
pub(crate) use property;
