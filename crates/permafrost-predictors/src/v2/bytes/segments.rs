//! Long streams are cut into segments that are coded apart, so that all cores work.

use std::ops::Range;

use rayon::prelude::*;

use crate::v2::error::{Result, ensure};
use crate::v2::wire::{Put, Reader};

/// A position in a segment, and a byte, fit in 32 bits.
const MAX_SEGMENT: usize = (1 << 24) - 1;

/// Cuts `length` bytes into even segments of at most `most`, and writes each with `write`.
pub(super) fn write(
    length: usize,
    most: usize,
    out: &mut Vec<u8>,
    write: impl Fn(Range<usize>, &mut Vec<u8>) -> Result<()> + Sync,
) -> Result<()> {
    let size = length.div_ceil(length.div_ceil(most));
    let write_one = |start: usize| {
        let mut bytes = Vec::new();
        write(start..length.min(start + size), &mut bytes).map(|()| bytes)
    };
    let segments = (0..length).into_par_iter().step_by(size).map(write_one).collect::<Result<Vec<_>>>()?;
    out.put_size(size);
    segments.iter().for_each(|segment| out.put_sized(segment));
    Ok(())
}

/// Lets `read` fill each segment of a stream of `length` bytes.
pub(super) fn read(
    reader: &mut Reader,
    length: usize,
    read: impl Fn(&mut [u8], &mut Reader) -> Result<()> + Sync,
) -> Result<Vec<u8>> {
    let (size, mut bytes) = (reader.size(MAX_SEGMENT)?, vec![0; length]);
    ensure(size > 0, "a segment is empty")?;
    let segments = bytes.chunks_mut(size).map(|segment| Ok((segment, reader.sized()?))).collect::<Result<_>>()?;
    reader.in_parallel(segments, read)?;
    Ok(bytes)
}
