//! Searches the text that a chunk spells, and decodes only its columns of text where those rule out a match.

use arrow_array::ArrayRef;
use permafrost_model::{Batch, Projection, Result, Spelling, record_batch};
use permafrost_tables::Text;
use permafrost_tables::search::{Encoding, Sieve};
use rayon::prelude::*;

use super::blocks::Searched;
use super::pattern::Pattern;
use crate::TableReader;
use crate::error::arrow;

/// A chunk of a source that has a spelling.
#[derive(Clone)]
pub(super) struct TextChunk {
    pub(super) table: TableReader,
    pub(super) index: usize,
}

/// What the sieve makes of a chunk.
enum Sifted {
    RuledOut,
    Unread,
    /// The spelling of all columns, and the values of those that the sieve needs.
    PartlyRead(Spelling, Vec<ArrayRef>),
}

impl TextChunk {
    /// `None` if the sieve rules out a match.
    pub(super) fn search(&self, pattern: &Pattern) -> Result<Option<Vec<Searched>>> {
        match self.sift(pattern)? {
            Sifted::RuledOut => Ok(None),
            Sifted::Unread => self.search_whole(pattern).map(Some),
            Sifted::PartlyRead(spelling, texts) => {
                self.search_batch(&self.complete(spelling, texts)?, pattern).map(Some)
            }
        }
    }

    pub(super) fn search_whole(&self, pattern: &Pattern) -> Result<Vec<Searched>> {
        self.search_batch(&self.table.read_whole(self.index)?, pattern)
    }

    pub(super) fn is_ruled_out(&self, pattern: &Pattern) -> Result<bool> {
        Ok(matches!(self.sift(pattern)?, Sifted::RuledOut))
    }

    fn sift(&self, pattern: &Pattern) -> Result<Sifted> {
        let archive = &self.table.archive;
        // From a store, fetching a chunk twice would cost more than printing it.
        let Some(sieve) = pattern.sieve.as_ref().filter(|_| !archive.object().is_remote()) else {
            return Ok(Sifted::Unread);
        };
        let spelling = archive.reader().read_spelling(self.table.index(), self.index);
        let Some(spelling) = spelling.map_err(|error| archive.locate(error))? else { return Ok(Sifted::Unread) };
        if sieve.may_be_outside_text(&spelling) {
            return Ok(Sifted::Unread);
        }
        let texts = self.read_columns(true)?;
        if texts.iter().any(|values| sieve.may_be_in_values(values, &spelling)) {
            return Ok(Sifted::PartlyRead(spelling, texts));
        }
        tracing::trace!(chunk = self.index, "ruled out");
        Ok(Sifted::RuledOut)
    }

    /// The columns that the sieve needs, or else the others.
    fn read_columns(&self, are_needed: bool) -> Result<Vec<ArrayRef>> {
        let fields = self.table.chunks()?[self.index].schema.fields();
        let columns = (0..fields.len()).filter(|&at| Sieve::needs(fields[at].data_type()) == are_needed).collect();
        let batch = self.table.read_stored(self.index, &Projection { columns, spelling: false })?;
        Ok(batch.columns.columns().to_vec())
    }

    fn complete(&self, spelling: Spelling, texts: Vec<ArrayRef>) -> Result<Batch> {
        let info = &self.table.chunks()?[self.index];
        let mut texts = texts.into_iter();
        let mut others = self.read_columns(false)?.into_iter();
        let fields = info.schema.fields().iter();
        let columns =
            fields.filter_map(|field| if Sieve::needs(field.data_type()) { texts.next() } else { others.next() });
        let columns = record_batch(info.schema.clone(), columns.collect(), info.rows as usize).map_err(arrow)?;
        Ok(Batch { columns, spelling: Some(spelling) })
    }

    fn search_batch(&self, batch: &Batch, pattern: &Pattern) -> Result<Vec<Searched>> {
        let search = || search_text(&Text::of_source(batch)?, Encoding::of_chunk(batch)?, pattern);
        search().map_err(|error| self.table.archive.locate(error))
    }
}

/// Searches each part while it is in the cache, and keeps only what matches.
pub(super) fn search_text(text: &Text, encoding: Option<Encoding>, pattern: &Pattern) -> Result<Vec<Searched>> {
    let search = |rows| {
        let part = text.print(rows)?;
        Ok(match encoding.filter(|encoding| encoding.is_wide()).and_then(|wide| wide.decode(&part)) {
            Some(decoded) => Searched::new(decoded.into(), None, pattern),
            None => Searched::new(part, encoding, pattern),
        })
    };
    Vec::from_iter(text.parts()).into_par_iter().map(search).collect()
}
