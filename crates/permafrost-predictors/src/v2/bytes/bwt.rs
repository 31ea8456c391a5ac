//! The Burrows-Wheeler transform: bytes sorted by what follows them fall into runs, which are coded as move-to-front
//! ranks and lengths.

use std::sync::Arc;

use arrow_array::Int64Array;

use super::segments;
use crate::v2::encoder::Encoder;
use crate::v2::encoding::Encoding;
use crate::v2::error::{CodecError, Result, ensure};
use crate::v2::groups::bounds;
use crate::v2::numbers::{self, Numbers, rans, runs};
use crate::v2::scope::{Parent, Scope};
use crate::v2::wire::{Put, Reader};

/// Undoing the transform touches four times this at random, which should fit in a cache.
const SEGMENT: usize = 3 << 20;
/// A decoder follows up to this many chains at once, so that their cache misses overlap.
const CHAINS: usize = 16;

fn chain_length(length: usize) -> usize {
    length.div_ceil(CHAINS).next_power_of_two().max(4096)
}

fn as_parent(ranks: Numbers) -> Parent {
    Parent::new(Arc::new(Int64Array::new(ranks.clone(), None)), Some(ranks))
}

pub(super) fn write(bytes: &[u8], encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    write_in_segments(bytes, SEGMENT, encoder, out)
}

fn write_in_segments(bytes: &[u8], segment: usize, encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
    out.put_encoding(Encoding::Bwt);
    segments::write(bytes.len(), segment, out, |range, out| {
        let (sorted, starts) = sort(&bytes[range])?;
        starts.iter().for_each(|&start| out.put_size(start as usize));
        let ((heads, lengths), mut order) = (runs::split(&sorted), Order::new());
        let mut ranks = vec![0; heads.len()];
        for (rank, byte) in ranks.iter_mut().zip(heads) {
            *rank = i64::from(order.rank_of(byte));
        }
        let ranks = as_parent(ranks.into());
        out.put_size(lengths.len());
        let parents = [&ranks];
        for (stream, scope) in [(ranks.numbers(), Scope::default()), (&lengths, Scope::new(&parents))] {
            rans::write(stream, bounds(stream), &encoder.within(scope), out);
        }
        Ok(())
    })
}

/// The transformed bytes, and where each chain starts.
#[cfg(not(target_family = "wasm"))]
fn sort(bytes: &[u8]) -> Result<(Vec<u8>, Vec<i32>)> {
    let rate = libsais::bwt::AuxIndicesSamplingRate::from(chain_length(bytes.len()) as i32);
    let construction = libsais::BwtConstruction::for_text(bytes).with_owned_temporary_array_buffer32();
    let sorted = construction.single_threaded().with_aux_indices(rate).run().map_err(CodecError::library)?;
    Ok((sorted.bwt().to_vec(), sorted.aux_indices().to_vec()))
}

#[cfg(target_family = "wasm")]
fn sort(_: &[u8]) -> Result<(Vec<u8>, Vec<i32>)> {
    Err(CodecError::library("a build for WebAssembly cannot write sorted bytes"))
}

pub(super) fn read(reader: &mut Reader, length: usize) -> Result<Vec<u8>> {
    segments::read(reader, length, |bytes, reader| {
        let chains = bytes.len().div_ceil(chain_length(bytes.len()));
        let starts = (0..chains).map(|_| reader.size(bytes.len())).collect::<Result<Vec<_>>>()?;
        ensure(starts[0] > 0, "a chain starts out of range")?;
        let runs = reader.size(bytes.len())?;
        let ranks = as_parent(numbers::read_detached(reader, runs)?.into());
        let lengths = numbers::read(reader, runs, &Scope::new(&[&ranks]))?;
        let mut order = Order::new();
        let mut heads = vec![0; runs];
        for (head, &rank) in heads.iter_mut().zip(ranks.numbers()) {
            *head = order.byte_at(rank as u8);
        }
        let sorted = runs::join(heads.into_iter(), &lengths, bytes.len())?;
        unsort(&sorted, &starts, bytes);
        Ok(())
    })
}

fn unsort(sorted: &[u8], starts: &[usize], bytes: &mut [u8]) {
    // Row 0 is the empty suffix. The row of the whole text, `starts[0]`, has no byte in `sorted`.
    let (mut free_rows, mut total) = (numbers::count_bytes(sorted), 1);
    for count in &mut free_rows {
        total += std::mem::replace(count, total);
    }
    let mut links = vec![0u32; sorted.len() + 1];
    for (index, &byte) in sorted.iter().enumerate() {
        let row = &mut free_rows[usize::from(byte)];
        links[*row as usize] = ((index + usize::from(index >= starts[0])) as u32) << 8 | u32::from(byte);
        *row += 1;
    }
    // Chains write to places that share a cache set, so each gathers a few bytes before it writes.
    const BATCH: usize = 32;
    let (stride, mut rows, mut batches) = (chain_length(bytes.len()), starts.to_vec(), [[0; BATCH]; CHAINS]);
    for done in (0..stride.min(bytes.len())).step_by(BATCH) {
        for step in 0..BATCH {
            for (row, batch) in rows.iter_mut().zip(&mut batches) {
                (batch[step], *row) = (links[*row] as u8, (links[*row] >> 8) as usize);
            }
        }
        for (chain, batch) in bytes.chunks_mut(stride).zip(&batches) {
            let rest = chain.get_mut(done..).unwrap_or_default();
            let length = rest.len().min(BATCH);
            rest[..length].copy_from_slice(&batch[..length]);
        }
    }
}

/// All bytes, the latest first. The first sixteen, which are nearly all that is asked for, live in one register pair.
struct Order {
    front: u128,
    back: [u8; 240],
}

impl Order {
    fn new() -> Self {
        Self {
            front: u128::from_le_bytes(std::array::from_fn(|at| at as u8)),
            back: std::array::from_fn(|at| at as u8 + 16),
        }
    }

    #[inline(always)]
    fn rank_of(&mut self, byte: u8) -> u8 {
        const ONES: u128 = u128::MAX / 255;
        let differences = self.front ^ (ONES * u128::from(byte));
        let rank = match differences.wrapping_sub(ONES) & !differences & (ONES << 7) {
            0 => 16 + memchr::memchr(byte, &self.back).unwrap_or(0) as u8,
            zeros => (zeros.trailing_zeros() / 8) as u8,
        };
        self.byte_at(rank);
        rank
    }

    /// Also moves the byte to the front.
    #[inline(always)]
    fn byte_at(&mut self, rank: u8) -> u8 {
        const KEPT: [u128; 16] = {
            let (mut kept, mut rank) = ([0; 16], 0);
            while rank < 15 {
                kept[rank] = u128::MAX << (8 * rank + 8);
                rank += 1;
            }
            kept
        };
        let (rank, front) = (usize::from(rank), self.front.to_le_bytes());
        let (byte, kept) = match rank.checked_sub(16) {
            None => (front[rank], KEPT[rank]),
            Some(place) => {
                let byte = self.back[place];
                self.back.copy_within(..place, 1);
                self.back[0] = front[15];
                (byte, 0)
            }
        };
        self.front = self.front & kept | (self.front << 8) & !kept | u128::from(byte);
        byte
    }
}

#[cfg(test)]
crate::v2::testing::property! {
    24,
    fn any_bytes_come_back(values in any_numbers(), copies in 1..24usize) {
        let bytes = values.iter().map(|&value| value as u8).collect::<Vec<_>>().repeat(copies);
        check_bytes(&bytes, |encoder, out| write_in_segments(&bytes, 5000, encoder, out));
    }
}
