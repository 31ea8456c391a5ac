//! Gathers an index while a table's rows pass, and writes its sections after them.

use arrow_array::cast::AsArray;
use permafrost_model::Result;
use rayon::prelude::*;

use super::output::Output;
use super::piece::Rows;
use super::shape::Shape;
use crate::index::pages::PageBuilder;
use crate::index::postings::PostingsBuilder;
use crate::index::sorter::Sorter;
use crate::index::trigram::TrigramBuilder;
use crate::layout::catalog::{IndexEntry, Kind, Pages, Reference};
use crate::layout::envelope::Packed;
use crate::layout::section::SectionId;
use crate::values::key::KeyForm;
use crate::{IndexKind, PageForm};

/// What a table's sorted indexes hold in memory together, before they spill.
const SORT_BYTES: usize = 128 << 20;
/// Pages are compressed side by side, this many at a time.
const PAGES_AT_ONCE: usize = 64;

pub struct IndexBuilder {
    column: usize,
    kind: Kind,
    gathered: Gathered,
}

enum Gathered {
    Sorted { keys: Box<Sorter>, nulls: PostingsBuilder },
    Trigram(TrigramBuilder),
}

impl IndexBuilder {
    pub fn new(shape: &Shape, column: usize, index: IndexKind) -> Self {
        let kind = shape.columns[column].kind;
        let gathered = match index {
            IndexKind::Sorted => Gathered::Sorted {
                keys: Sorter::new(kind, SORT_BYTES / shape.indexes.len()).into(),
                nulls: PostingsBuilder::default(),
            },
            IndexKind::Trigram => Gathered::Trigram(TrigramBuilder::default()),
        };
        Self { column, kind, gathered }
    }

    pub fn add_to_each(indexes: &mut [Self], rows: &Rows, first_row: u64) -> Result<()> {
        indexes.par_iter_mut().try_for_each(|index| index.add(rows, first_row))
    }

    fn add(&mut self, rows: &Rows, first_row: u64) -> Result<()> {
        let values = &rows.columns[self.column];
        match &mut self.gathered {
            Gathered::Trigram(grams) => grams.add(values.as_string(), first_row),
            Gathered::Sorted { keys, nulls } => {
                for (at, key) in KeyForm::of_rows(self.kind, values).enumerate() {
                    match key {
                        Some(key) => keys.push(key, first_row + at as u64)?,
                        None if values.is_null(at) => nulls.push(first_row + at as u64),
                        None => {}
                    }
                }
            }
        }
        Ok(())
    }

    pub fn write(self, shape: &Shape, table: usize, append: u32, output: &mut Output) -> Result<IndexEntry> {
        let kind = if matches!(self.gathered, Gathered::Trigram(_)) { IndexKind::Trigram } else { IndexKind::Sorted };
        let entry = IndexEntry { column: shape.name(self.column), kind: kind.name().into(), section: None, append };
        let id = SectionId::index(table, &entry);
        let section = match self.gathered {
            Gathered::Trigram(grams) => output.section(&id, &grams.into_payload())?,
            Gathered::Sorted { keys, nulls } => {
                let mut pages =
                    PageWriter { id: &id, output, full: Vec::new(), sections: Vec::new(), directory: Pages::default() }
                        .write(*keys)?;
                pages.nulls =
                    (!nulls.is_empty()).then(|| output.section(&id.index_nulls(), &nulls.to_section())).transpose()?;
                output.message(&id, &pages)?
            }
        };
        Ok(IndexEntry { section: Some(section), ..entry })
    }
}

struct PageWriter<'a> {
    id: &'a SectionId,
    output: &'a mut Output,
    full: Vec<PageBuilder>,
    sections: Vec<Reference>,
    directory: Pages,
}

impl PageWriter<'_> {
    fn write(mut self, keys: Sorter) -> Result<Pages> {
        let (mut page, mut entry, form) =
            (PageBuilder::default(), None::<(KeyForm<'static>, PostingsBuilder)>, self.output.page_form);
        keys.drain(|key, row| {
            if let Some((key, rows)) = entry.take_if(|(last, _)| *last != key) {
                page.push(key, &rows, form);
                if page.plain_bytes() >= self.output.page_bytes {
                    self.full.push(std::mem::take(&mut page));
                }
            }
            entry.get_or_insert_with(|| (key, PostingsBuilder::default())).1.push(row);
            if self.full.len() >= PAGES_AT_ONCE { self.flush() } else { Ok(()) }
        })?;
        if let Some((key, rows)) = entry {
            page.push(key, &rows, form);
            self.full.push(page);
        }
        self.flush()?;
        let (offset_steps, lengths, digests) = Reference::to_lists(&self.sections);
        Ok(Pages { offset_steps, lengths, digests, ..self.directory })
    }

    fn flush(&mut self) -> Result<()> {
        let ((codec, level), form) = (self.output.compression, self.output.page_form);
        let packed = self
            .full
            .par_iter()
            .map(|page| Packed::new(&page.to_payload(form), codec, level))
            .collect::<Result<Vec<_>>>()?;
        for (page, packed) in self.full.drain(..).zip(packed) {
            self.sections.push(self.output.packed(&self.id.index_page(self.sections.len()), &packed)?);
            self.directory.first_keys.push(page.first_key);
            self.directory.entries.push(page.entries);
            self.output.has_delta_pages |= form == PageForm::Deltas;
        }
        Ok(())
    }
}
