//! Format 2. An input is either a whole file, to test healing, or the plain parts of one, which get valid frames,
//! positions, digests and seals here. Each part starts with one of the tags below.

mod assemble;
mod contents;
mod sealing;

use permafrost::Container;
use permafrost_format::v2::{Mark, checksum};

pub use self::assemble::assemble;
pub use self::contents::Contents;
use crate::operations::{exercise, with_choices};
use crate::{parts, samples};

/// The catalog. Its lists of chunks are made to match the chunks.
pub const CATALOG: u8 = b'R';
/// A chunk's table, source and first row, and then its layout without the list of blocks.
pub const CHUNK: u8 = b'C';
/// The last chunk's lineage, in which a fingerprint's first byte is the position of an earlier chunk.
const LINEAGE: u8 = b'L';
/// A spelling stream for the next block: varints, or counted bytes.
const NUMBERS: u8 = b'N';
const TEXTS: u8 = b'T';
/// A block of the last chunk: as it is, or its spelling streams and then these values, or its streams alone.
pub const BLOCK: u8 = b'B';
const SPELLED_BLOCK: u8 = b'V';
const STREAMS: u8 = b'S';
/// One more key slot for an encrypted file.
const KEY_SLOT: u8 = b'K';

/// The bits of the first part.
const WITH_PAGES: u8 = 1;
const WITHOUT_END: u8 = 2;
const UNMATCHED_CATALOG: u8 = 4;
const ENCRYPTED: u8 = 8;

pub fn run(input: &[u8]) -> bool {
    let Some((choice, input)) = input.split_first() else { return false };
    match &parts::split(input)[..] {
        [[flags], parts @ ..] => exercise(&assemble(*flags, parts), *choice),
        _ => exercise(&with_intact_marks(input.to_vec()), *choice),
    }
}

/// Mends the checksum of each mark, and of a trailer before it.
fn with_intact_marks(mut file: Vec<u8>) -> Vec<u8> {
    for end in Mark::LEN..=file.len() {
        let (before, mark) = file[..end].split_at_mut(end - Mark::LEN);
        if mark.ends_with(&Mark::MAGIC) {
            let (fields, rest) = mark.split_at_mut(Mark::LEN - 8);
            rest[..4].copy_from_slice(&checksum(fields));
            mend_trailer(before);
        }
    }
    file
}

fn mend_trailer(back: &mut [u8]) -> Option<()> {
    let (rest, stored) = back.split_last_chunk_mut()?;
    let (rest, length) = rest.split_last_chunk()?;
    let start = rest.len().checked_sub(u32::from_le_bytes(*length) as usize).filter(|start| *start < rest.len())?;
    *stored = checksum(&rest[start..]);
    Some(())
}

pub fn seeds() -> Vec<Vec<u8>> {
    let kept = samples::kept("fixtures/2", 5000);
    let indexed = samples::archives(|column| Container::V2 { parity_percent: 0, indexes: vec![column.into()] });
    let plain = samples::archives(|_| samples::quick_options().container);
    let files = kept.iter().chain(&plain).chain(indexed.iter().step_by(3));
    let flags = [0, ENCRYPTED, 0, WITH_PAGES, ENCRYPTED | WITH_PAGES, 0, WITHOUT_END].into_iter().cycle();
    let apart = files.zip(flags).filter_map(|(file, flags)| Some(Contents::of(file)?.to_input(flags)));
    with_choices(apart.chain(kept.iter().step_by(2).cloned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_assembled_file_verifies_whether_or_not_it_is_encrypted() {
        let plain = samples::archives(|_| samples::quick_options().container);
        let contents = Contents::of(&plain[0]).unwrap();
        for flags in [0, ENCRYPTED, ENCRYPTED | WITH_PAGES] {
            assert!(run(&parts::tagged(0, contents.to_input(flags))), "flags {flags}");
        }
    }
}
