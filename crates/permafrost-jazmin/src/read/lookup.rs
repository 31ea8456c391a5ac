//! Answers a lookup from a table's indexes, with the chunks that hold the rows found.

use std::collections::BTreeSet;
use std::ops::Range;

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use permafrost_model::{Lookup, Result, Scalar};

use super::listing::Listing;
use super::{Contents, nth};
use crate::PageForm;
use crate::error::{Parsed, ensure};
use crate::index::postings::Postings;
use crate::index::trigram::Query;
use crate::index::{IndexKind, pages};
use crate::layout::INDEX_DELTAS;
use crate::layout::catalog::{IndexEntry, Kind, Pages, Reference, required};
use crate::layout::section::SectionId;
use crate::values::key::{FIRST_REORDERED, KeyForm};

/// A lookup that needs more pages than this, and more than a quarter of them, is no quicker than a scan.
const FEW_PAGES: usize = 8;

impl Contents {
    pub fn look_up(&self, table: usize, column: usize, lookup: &Lookup) -> Result<Option<BooleanBuffer>> {
        let table = self.table(table)?;
        let (column, indexes) = (nth(&table.columns, column)?, table.indexes(&self.sections)?);
        if indexes.is_empty() || column.is_spelled() {
            return Ok(None);
        }
        let segments = |kind: IndexKind| {
            let own =
                indexes.iter().filter(|index| index.column == column.definition.name && index.kind == kind.name());
            Some(own.collect::<Vec<_>>()).filter(|segments| !segments.is_empty())
        };
        let mut search = Search::new(self, table.number, table.listing(&self.sections)?);
        if let Some(segments) = segments(IndexKind::Sorted) {
            if *lookup == Lookup::Null {
                segments.into_iter().try_for_each(|index| search.nulls(index))?;
                return Ok(Some(search.found.finish()));
            }
            if let Some(spans) = Span::all_for(column.kind, lookup) {
                for index in segments {
                    if !search.sorted(index, column.kind, &spans)? {
                        return Ok(None);
                    }
                }
                return Ok(Some(search.found.finish()));
            }
        }
        let query = match lookup {
            Lookup::Prefix(text) => Query::exact(std::slice::from_ref(text)),
            Lookup::Contains(pieces) => Query::exact(pieces),
            Lookup::ContainsLowered(pieces) => Query::lowered(pieces),
            _ => None,
        };
        let Some((query, segments)) = query.zip(segments(IndexKind::Trigram)) else { return Ok(None) };
        for index in segments {
            let payload = self.sections.read(&SectionId::index(table.number, index), required(&index.section)?)?;
            query.rows(&payload)?.into_iter().for_each(|row| search.mark(row));
        }
        Ok(Some(search.found.finish()))
    }
}

/// Keys that follow each other.
enum Span<'a> {
    Between(Option<KeyForm<'a>>, Option<KeyForm<'a>>),
    Prefix(&'a [u8]),
}

impl<'a> Span<'a> {
    /// Spans in ascending order. `None` where a sorted index cannot answer.
    fn all_for(kind: Kind, lookup: &'a Lookup) -> Option<Vec<Self>> {
        let bound = |bound: &'a Option<Scalar>| match bound {
            None => Some(None),
            Some(Scalar::Text(text)) if text.contains(|letter| letter >= FIRST_REORDERED) => None,
            Some(value) => KeyForm::from_scalar(kind, value).map(Some),
        };
        match lookup {
            Lookup::OneOf(values) => {
                let keys =
                    values.iter().map(|value| KeyForm::from_scalar(kind, value)).collect::<Option<BTreeSet<_>>>()?;
                Some(keys.into_iter().map(|key| Self::Between(Some(key.clone()), Some(key))).collect())
            }
            Lookup::Between(None, None) => None,
            Lookup::Between(low, high) => Some(vec![Self::Between(bound(low)?, bound(high)?)]),
            Lookup::Prefix(text) if kind == Kind::String => Some(vec![Self::Prefix(text.as_bytes())]),
            _ => None,
        }
    }

    fn starts_after(&self, key: &KeyForm<'_>) -> bool {
        match self {
            Self::Between(low, _) => low.as_ref().is_some_and(|low| low > key),
            Self::Prefix(prefix) => KeyForm::Text((*prefix).into()) > *key,
        }
    }

    fn ends_before(&self, key: &KeyForm<'_>) -> bool {
        match self {
            Self::Between(_, high) => high.as_ref().is_some_and(|high| high < key),
            Self::Prefix(prefix) => {
                !self.starts_after(key) && !matches!(key, KeyForm::Text(text) if text.starts_with(prefix))
            }
        }
    }

    /// The pages that can hold its keys, given the first key of each.
    fn pages(&self, first_keys: &[KeyForm<'_>]) -> Range<usize> {
        let before = first_keys.partition_point(|key| self.starts_after(key));
        let starts_a_page = matches!(self, Self::Between(Some(low), _) if first_keys.get(before) == Some(low));
        let start = if starts_a_page { before } else { before.saturating_sub(1) };
        start..first_keys.partition_point(|key| !self.ends_before(key))
    }
}

struct Search<'a> {
    contents: &'a Contents,
    table: usize,
    listing: &'a Listing,
    found: BooleanBufferBuilder,
}

impl<'a> Search<'a> {
    fn new(contents: &'a Contents, table: usize, listing: &'a Listing) -> Self {
        let mut found = BooleanBufferBuilder::new(listing.live.len());
        found.append_n(listing.live.len(), false);
        Self { contents, table, listing, found }
    }

    fn mark(&mut self, row: u64) {
        let Listing { live, chunks, deleted, .. } = self.listing;
        let number = live.partition_point(|&chunk| chunks[chunk].rows.end <= row);
        if number < live.len() && deleted.binary_search(&row).is_err() {
            self.found.set_bit(number, true);
        }
    }

    fn mark_all(&mut self, postings: Postings<'_>) -> Parsed<()> {
        postings.rows().try_for_each(|row| row.map(|row| self.mark(row)))
    }

    fn directory(&self, index: &IndexEntry) -> Result<(Pages, SectionId)> {
        let id = SectionId::index(self.table, index);
        Ok((self.contents.sections.message(&id, required(&index.section)?)?, id))
    }

    fn nulls(&mut self, index: &IndexEntry) -> Result<()> {
        let (directory, id) = self.directory(index)?;
        let Some(section) = directory.nulls else { return Ok(()) };
        Ok(self.mark_all(Postings::from_section(&self.contents.sections.read(&id.index_nulls(), &section)?)?)?)
    }

    /// False where the search is not worth its pages.
    fn sorted(&mut self, index: &IndexEntry, kind: Kind, spans: &[Span<'_>]) -> Result<bool> {
        let (directory, id) = self.directory(index)?;
        let sections = Reference::from_lists(&directory.offset_steps, &directory.lengths, &directory.digests)?;
        let first_keys =
            directory.first_keys.iter().map(|key| KeyForm::from_bytes(kind, key)).collect::<Parsed<Vec<_>>>()?;
        ensure(
            [first_keys.len(), directory.entries.len()] == [sections.len(); 2],
            "an index's lists differ in length",
        )?;
        ensure(first_keys.is_sorted(), "index keys do not ascend")?;
        let wanted: BTreeSet<usize> = spans.iter().flat_map(|span| span.pages(&first_keys)).collect();
        if wanted.len() > FEW_PAGES.max(sections.len() / 4) {
            return Ok(false);
        }
        let has_deltas = self.contents.header.reader_features.iter().any(|feature| feature == INDEX_DELTAS);
        let (form, mut spans) = (if has_deltas { PageForm::Deltas } else { PageForm::Plain }, spans.iter().peekable());
        for page in wanted {
            let payload = self.contents.sections.read(&id.index_page(page), &sections[page])?;
            pages::scan(&payload, kind, directory.entries[page], form, |key, postings| {
                while spans.next_if(|span| span.ends_before(key)).is_some() {}
                match spans.peek() {
                    Some(span) if !span.starts_after(key) => self.mark_all(postings).map(|()| true),
                    next => Ok(next.is_some()),
                }
            })?;
        }
        Ok(true)
    }
}
