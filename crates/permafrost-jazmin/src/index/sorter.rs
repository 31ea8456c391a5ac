//! Sorts a column's keys with their rows in bounded memory. What spills to disk is sealed under a throwaway key.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;

use permafrost_crypto::{Cipher, Key};
use permafrost_model::Result;
use rayon::slice::ParallelSliceMut;

use crate::layout::catalog::Kind;
use crate::layout::wire::{Cursor, put_varint};
use crate::values::key::KeyForm;

/// Entries are spilled in blocks of about this size, and each run has one in memory while they are merged.
const BLOCK_BYTES: usize = 32 << 10;

type Entry = (KeyForm<'static>, u64);

pub struct Sorter {
    kind: Kind,
    budget: usize,
    held: Vec<Entry>,
    held_bytes: usize,
    spill: Option<Spill>,
    runs: Vec<Run>,
}

/// Sorted entries: some in memory, and the blocks of the rest.
struct Run {
    loaded: std::vec::IntoIter<Entry>,
    blocks: std::vec::IntoIter<Range<u64>>,
}

impl Sorter {
    /// Holds about `budget` bytes in memory.
    pub fn new(kind: Kind, budget: usize) -> Self {
        Self { kind, budget, held: Vec::new(), held_bytes: 0, spill: None, runs: Vec::new() }
    }

    pub fn push(&mut self, key: KeyForm<'_>, row: u64) -> Result<()> {
        self.held_bytes += size_of::<Entry>() + if let KeyForm::Text(text) = &key { text.len() } else { 0 };
        self.held.push((key.into_owned(), row));
        if self.held_bytes >= self.budget { self.spill_run() } else { Ok(()) }
    }

    fn spill_run(&mut self) -> Result<()> {
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(Spill { file: tempfile::tempfile()?, cipher: Cipher::new(&Key::generate()?) }),
        };
        self.held.par_sort_unstable();
        let (mut blocks, mut block, mut entries) = (Vec::new(), Vec::new(), self.held.drain(..));
        while let Some((key, row)) = entries.next() {
            key.put(&mut block);
            put_varint(&mut block, row);
            if block.len() >= BLOCK_BYTES || entries.len() == 0 {
                blocks.push(spill.write(&std::mem::take(&mut block))?);
            }
        }
        self.runs.push(Run { loaded: Vec::new().into_iter(), blocks: blocks.into_iter() });
        self.held_bytes = 0;
        Ok(())
    }

    /// Hands over every entry, by key and then by row.
    pub fn drain(mut self, mut take: impl FnMut(KeyForm<'static>, u64) -> Result<()>) -> Result<()> {
        self.held.par_sort_unstable();
        let Some(mut spill) = self.spill else {
            return self.held.into_iter().try_for_each(|(key, row)| take(key, row));
        };
        self.runs.push(Run { loaded: self.held.into_iter(), blocks: Vec::new().into_iter() });
        let mut heads = BinaryHeap::new();
        for (number, run) in self.runs.iter_mut().enumerate() {
            heads.extend(run.next(&mut spill, self.kind)?.map(|entry| Reverse((entry, number))));
        }
        while let Some(Reverse(((key, row), number))) = heads.pop() {
            take(key, row)?;
            heads.extend(self.runs[number].next(&mut spill, self.kind)?.map(|entry| Reverse((entry, number))));
        }
        Ok(())
    }
}

impl Run {
    fn next(&mut self, spill: &mut Spill, kind: Kind) -> Result<Option<Entry>> {
        if self.loaded.len() == 0
            && let Some(place) = self.blocks.next()
        {
            let (block, mut entries) = (spill.read(place)?, Vec::new());
            let mut cursor = Cursor(&block);
            while !cursor.0.is_empty() {
                entries.push((KeyForm::read(kind, &mut cursor)?.into_owned(), cursor.varint()?));
            }
            self.loaded = entries.into_iter();
        }
        Ok(self.loaded.next())
    }
}

/// A file with no name, which is written to its end before it is read.
struct Spill {
    file: File,
    cipher: Cipher,
}

impl Spill {
    fn write(&mut self, block: &[u8]) -> Result<Range<u64>> {
        let start = self.file.stream_position()?;
        let sealed = self.cipher.seal(block, &start.to_le_bytes())?;
        self.file.write_all(&sealed)?;
        Ok(start..start + sealed.len() as u64)
    }

    fn read(&mut self, place: Range<u64>) -> Result<Vec<u8>> {
        let mut sealed = vec![0; (place.end - place.start) as usize];
        self.file.seek(SeekFrom::Start(place.start))?;
        self.file.read_exact(&mut sealed)?;
        Ok(self.cipher.open(&sealed, &place.start.to_le_bytes())?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spilled_runs_merge_in_order_and_show_no_key() {
        let mut sorter = Sorter::new(Kind::String, 60_000);
        let mut entries: Vec<Entry> = (0..3000)
            .map(|row| (KeyForm::Text(format!("secret{:064}", row * 7919 % 500).into_bytes().into()), row))
            .collect();
        entries.iter().for_each(|(key, row)| sorter.push(key.clone(), *row).unwrap());
        assert!(sorter.runs.len() > 3);

        let (mut file, mut spilled) = (&sorter.spill.as_ref().unwrap().file, Vec::new());
        file.rewind().and_then(|()| file.read_to_end(&mut spilled)).unwrap();
        assert!(spilled.len() > 100_000 && !spilled.windows(6).any(|bytes| bytes == b"secret"));

        let mut merged = Vec::new();
        let keep = |key, row| {
            merged.push((key, row));
            Ok(())
        };
        sorter.drain(keep).unwrap();
        entries.sort();
        assert_eq!(merged, entries);
    }
}
