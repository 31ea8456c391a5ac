//! Looks for damage: without a key in every section's checksum, and with one in all that the catalog names.

use std::collections::HashSet;

use permafrost_model::{Damage, Error, ErrorKind, Result};
use permafrost_store::Object;

use super::Contents;
use crate::error::{Malformed, ensure};
use crate::index::IndexKind;
use crate::layout::catalog::{Pages, Reference, required};
use crate::layout::envelope::Envelope;
use crate::layout::frame::{Preamble, Trailer};
use crate::layout::section::SectionId;

/// Sections are fetched in pieces of at least this size.
const READ_BYTES: usize = 4 << 20;

/// Walks from each section to the next, those of earlier versions included, and stops at the first that is damaged.
pub fn check_sections(object: &dyn Object, end: u64) -> Result<Vec<Damage>> {
    let (mut start, mut window, mut window_start) = (Preamble::BYTES, bytes::Bytes::new(), 0);
    let mut fetch = |start: u64, length: u64| -> Result<bytes::Bytes> {
        let stop = end.min(start + length);
        if stop > window_start + window.len() as u64 {
            (window, window_start) = (object.read(start..end.min(start + length.max(READ_BYTES as u64)))?, start);
        }
        Ok(window.slice((start - window_start) as usize..(stop - window_start) as usize))
    };
    while start < end {
        let head = fetch(start, Trailer::BYTES)?;
        if Trailer::parse(&head, start).is_some() {
            start += Trailer::BYTES;
            continue;
        }
        let length = Envelope::stated_length(&head).unwrap_or(u64::MAX);
        let verdict = match length <= end - start {
            true => Envelope::parse(&fetch(start, length)?).map(drop),
            false => ensure(false, "a section passes the end of the file"),
        };
        if let Err(Malformed(fault)) = verdict {
            return Ok(vec![Damage { place: format!("byte {start}, where {fault}"), healable: false }]);
        }
        start += length;
    }
    Ok(Vec::new())
}

impl Contents {
    /// Opens the directories, statistics, indexes and embedded files. Chunks are checked by reading them.
    pub fn check_catalog(&self) -> Result<Option<Damage>> {
        let damage = |error: Error| match error.kind() {
            ErrorKind::Damaged => Ok(Some(Damage { place: error.to_string(), healable: false })),
            _ => Err(error),
        };
        self.open_everything().map_or_else(damage, |()| Ok(None))
    }

    fn open_everything(&self) -> Result<()> {
        for table in &self.stored {
            for segment in &table.listing(&self.sections)?.segments {
                for (column, (group, _)) in table.columns.iter().zip(&table.places) {
                    segment.statistics(
                        &self.sections,
                        column.definition.position,
                        &table.entry().groups[*group].name,
                    )?;
                }
            }
            for index in table.indexes(&self.sections)? {
                let (id, section) = (SectionId::index(table.number, index), required(&index.section)?);
                if index.kind != IndexKind::Sorted.name() {
                    self.sections.read(&id, section)?;
                    continue;
                }
                let Pages { offset_steps, lengths, digests, nulls, .. } = self.sections.message(&id, section)?;
                for (page, section) in Reference::from_lists(&offset_steps, &lengths, &digests)?.iter().enumerate() {
                    self.sections.read(&id.index_page(page), section)?;
                }
                nulls.map(|section| self.sections.read(&id.index_nulls(), &section)).transpose()?;
            }
        }
        if self.sections.vault.owner().is_ok() {
            self.owner_directory()?;
        }
        let (files, mut seen) = (self.files()?, HashSet::new());
        let mut contents = files.iter().map(|file| &file.content).filter(|content| seen.insert(content.id));
        contents.try_for_each(|content| self.read_blocks(content, |_| Ok(())))
    }
}
