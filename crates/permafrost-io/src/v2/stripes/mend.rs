//! Checks one stripe, and restores it from its parity and from other copies of the file.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use permafrost_format::v2::{COMMIT_RECORDS, Digest, Geometry, Mark, Stripe, checksum, digest};
use permafrost_model::{Damage, Result};
use permafrost_store::Object;

use super::parity;
use super::scrape::scrape;
use crate::v2::ArchiveError;

/// Damaged bytes that are closer than this are reported as one place.
const FLAW_GAP: u64 = 512;

/// Bytes of a file that are not as they were written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    pub range: Range<u64>,
    pub healable: bool,
}

impl From<Flaw> for Damage {
    fn from(Flaw { range, healable }: Flaw) -> Self {
        Self { place: format!("bytes {} to {}", range.start, range.end), healable }
    }
}

/// A stripe after every effort.
pub struct Mended {
    /// The data, with the commit records as zeros. Where it could not be restored, the best guess.
    pub data: Bytes,
    /// What follows the front, if the stripe could be restored.
    pub guard: Option<Vec<u8>>,
    /// What is wrong in the first copy.
    pub flaws: Vec<Flaw>,
}

/// Reads `stripe` from each of one or more `copies` of a file.
pub fn mend(stripe: Stripe, copies: &[Arc<dyn Object>]) -> Result<Mended> {
    permafrost_model::Cancel::check_thread()?;
    let (mut stored, mut gaps) = (Vec::new(), None);
    for copy in copies {
        let mut scraped = scrape(copy.as_ref(), stripe.start..stripe.end())?;
        if stripe.start == 0 {
            scraped.bytes[COMMIT_RECORDS].fill(0);
        }
        stored.push(Bytes::from(scraped.bytes));
        gaps.get_or_insert(scraped.gaps);
    }
    let (evidence, mut wrong) = (Evidence { stripe, stored }, gaps.unwrap_or_default());
    let (data, guard) = match evidence.restore()? {
        Outcome::Whole(data, digest) => {
            let guard = parity::guard(&Mark { stripe, digest }, &data)?;
            let (front, rest) = evidence.stored[0].split_at(stripe.geometry.front);
            wrong.extend(differences(front, &data, stripe.start));
            wrong.extend(differences(rest, &guard, stripe.start + front.len() as u64));
            (data, Some(guard))
        }
        Outcome::Lost(data, shards) => {
            let in_file = |range: Range<usize>| stripe.start + range.start as u64..stripe.start + range.end as u64;
            wrong.extend(shards.into_iter().map(|index| in_file(stored_shard(&stripe.geometry, index))));
            if wrong.is_empty() {
                wrong.push(stripe.start..stripe.end());
            }
            (data, None)
        }
    };
    Ok(Mended { flaws: merge(wrong, guard.is_some()), data, guard })
}

struct Evidence {
    stripe: Stripe,
    /// The stripe as each copy has it.
    stored: Vec<Bytes>,
}

enum Outcome {
    Whole(Bytes, Digest),
    /// The best guess, and the shards that fail their checksums.
    Lost(Bytes, Vec<usize>),
}

impl Evidence {
    fn restore(&self) -> Result<Outcome> {
        let (geometry, expected) = (&self.stripe.geometry, self.expected_digest()?);
        let as_stored = |stored: &Bytes| match geometry.back {
            0 => stored.slice(..geometry.front),
            _ => [&stored[..geometry.front], &stored[geometry.back_range()]].concat().into(),
        };
        if let Some(expected) = expected
            && let Some(data) = self.stored.iter().map(as_stored).find(|data| digest(data) == expected)
        {
            return Ok(Outcome::Whole(data, expected));
        }

        let (mut data, mut failing) = (Vec::from(as_stored(&self.stored[0])), Vec::new());
        for index in 0..geometry.data_shards() {
            match self.intact(stored_shard(geometry, index), geometry.data_checksum(index)) {
                Some(shard) => data[geometry.data_shard(index)].copy_from_slice(shard),
                None => failing.push(index),
            }
        }
        let parity: Vec<_> = (0..geometry.parity)
            .filter_map(|index| {
                Some((index, self.intact(geometry.parity_shard(index), geometry.parity_checksum(index))?))
            })
            .collect();
        // A burst that reaches the front also takes the back's checksums, and the other way round. Then the shards of
        // the other part fail although they are intact, and only the digest can tell.
        let (in_front, in_back) = failing.split_at(failing.partition_point(|index| *index < geometry.front_shards()));
        let guesses = [&failing[..], in_front, in_back, &[]];
        for lost in &guesses[..if expected.is_some() { guesses.len() } else { 1 }] {
            if let Some(restored) = parity::restore(geometry, &data, lost, &parity) {
                let found = digest(&restored);
                if expected.is_none_or(|expected| expected == found) {
                    return Ok(Outcome::Whole(restored.into(), found));
                }
            }
        }
        Ok(Outcome::Lost(data.into(), failing))
    }

    /// The digest in the marks, if any is intact.
    fn expected_digest(&self) -> Result<Option<Digest>> {
        let mark_in = |stored: &Bytes| {
            let parse =
                |range: Range<usize>| Mark::parse(&stored[range.clone()], self.stripe.start + range.start as u64);
            self.stripe.geometry.marks().into_iter().rev().find_map(parse)
        };
        match self.stored.iter().filter_map(mark_in).collect::<Vec<_>>().as_slice() {
            [first, others @ ..] if others.iter().any(|other| other != first) => Err(ArchiveError::NotACopy.into()),
            marks => Ok(marks.first().map(|mark| mark.digest)),
        }
    }

    /// A shard from any copy that agrees with its checksum in any copy.
    fn intact(&self, shard: Range<usize>, stored_checksum: Range<usize>) -> Option<&[u8]> {
        self.stored.iter().map(|stored| &stored[shard.clone()]).find(|shard| {
            let found = checksum(shard);
            self.stored.iter().any(|stored| stored[stored_checksum.clone()] == found)
        })
    }
}

/// Where a data shard lies in its stripe.
fn stored_shard(geometry: &Geometry, index: usize) -> Range<usize> {
    let shift = if index < geometry.front_shards() { 0 } else { geometry.back_range().start - geometry.front };
    let range = geometry.data_shard(index);
    range.start + shift..range.end + shift
}

/// The offsets at which `found`, which starts at `offset`, differs from the start of `right`.
fn differences<'a>(found: &'a [u8], right: &'a [u8], offset: u64) -> impl Iterator<Item = Range<u64>> + 'a {
    let pieces = found.chunks(FLAW_GAP as usize).zip(right.chunks(FLAW_GAP as usize));
    pieces
        .zip((offset..).step_by(FLAW_GAP as usize))
        .filter(|((found, right), _)| !right.starts_with(found))
        .filter_map(|((found, right), start)| {
            let differs = || found.iter().zip(right).map(|(a, b)| a != b);
            Some(start + differs().position(|d| d)? as u64..start + differs().rposition(|d| d)? as u64 + 1)
        })
}

fn merge(mut ranges: Vec<Range<u64>>, healable: bool) -> Vec<Flaw> {
    ranges.sort_by_key(|range| range.start);
    let mut flaws: Vec<Flaw> = Vec::new();
    for range in ranges {
        match flaws.last_mut() {
            Some(last) if range.start < last.range.end + FLAW_GAP => last.range.end = last.range.end.max(range.end),
            _ => flaws.push(Flaw { range, healable }),
        }
    }
    flaws
}
