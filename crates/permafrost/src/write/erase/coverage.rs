//! Tells what a condition could not be applied to, where the user must look for themselves.

use std::collections::HashMap;
use std::ops::Range;

use permafrost_filter::Predicate;
use permafrost_model::Result;
use permafrost_model::ranges::touches;
use permafrost_tables::{Format, UNPARSED, deflated};

use crate::read::RowSet;
use crate::tree::{Contents, Entry, Method, RowSpan, SourceId, is_from_path, recipe_of, shown};
use crate::{Archive, Query, TableReader};

pub(super) struct Coverage {
    /// The tables to which the condition applies, by their positions.
    tables: HashMap<usize, SearchedTable>,
    contents: Contents,
}

struct SearchedTable {
    reader: TableReader,
    /// Those that the condition tests. A file that lacks one has only nulls there, whatever its rows say elsewhere.
    columns: Vec<String>,
    /// The lines that are one cell of text, which the condition does not test.
    unparsed: RowSet,
}

impl Coverage {
    pub(super) fn new(archive: &Archive, filter: &Predicate, positions: impl Iterator<Item = usize>) -> Result<Self> {
        let mut tables = HashMap::new();
        for position in positions {
            if let Some(reader) = archive.table_at(position)? {
                tables.insert(position, SearchedTable::new(reader, filter)?);
            }
        }
        Ok(Self { tables, contents: Contents::new(archive, std::iter::empty())? })
    }

    /// A file's path if none of it was searched, and otherwise a name for each part that was not. Its rows are those of
    /// the `original`, which is the file itself unless that is a copy.
    pub(super) fn gaps(&mut self, file: &Entry, original: &Entry) -> Result<Vec<String>> {
        let path = shown(&file.path);
        let mut searched = Vec::new();
        for span in &original.rows {
            if let Some(table) = self.tables.get(&(span.source.table as usize))
                && table.has_columns_for(span)?
            {
                searched.push((span, table));
            }
        }
        if searched.is_empty() {
            let may_hold_anything = file.bytes > 0 || file.is_edited || !file.rows.is_empty();
            return Ok(Vec::from_iter(may_hold_anything.then(|| path.into())));
        }
        let mut gaps = Vec::new();
        let unparsed: u64 = searched.iter().map(|(span, table)| count_in(&table.unparsed, span)).sum();
        gaps.extend((unparsed > 0).then(|| format!("{path}, {unparsed} line(s) in column {UNPARSED}")));

        let spelled = places_of(original, |source| searched.iter().any(|(span, _)| span.source == source));
        let is_dump = searched.iter().any(|(span, table)| table.format_of(span) == Some(Format::Sql));
        let has_members = original.packing().is_some_and(|packing| packing.method == Method::Rebuild) && !is_dump;
        // The tables of a workbook lie beside all its members.
        if has_members && !spelled.is_empty() {
            let recipe = recipe_of(original, &mut self.contents)?;
            let members = deflated::named_members(&recipe)?.into_iter();
            let others = members.filter(|(_, place)| !place.is_empty() && !touches(&spelled, place));
            gaps.extend(others.map(|(name, _)| format!("{path}/{}", shown(name))));
        } else if is_dump || searched.len() < original.rows.len() {
            let mut names = Vec::from_iter(searched.iter().map(|(_, table)| table.reader.table().name.as_str()));
            names.dedup();
            gaps.push(format!("{path}, apart from table {}", names.join(" and ")));
        }
        Ok(gaps)
    }
}

/// How many of some rows of a table lie in a span of it.
pub(super) fn count_in(rows: &RowSet, span: &RowSpan) -> u64 {
    rows.count_in(span.source.source as usize, span.first_row..span.first_row.saturating_add(span.rows))
}

/// Where a file's content has text of the sources that pass a test.
fn places_of(file: &Entry, passes: impl Fn(SourceId) -> bool) -> Vec<Range<u64>> {
    let mut places = Vec::new();
    let mut offset = 0;
    for extent in &file.content {
        places.extend(extent.source.is_some_and(&passes).then(|| offset..offset + extent.length));
        offset += extent.length;
    }
    places
}

impl SearchedTable {
    fn new(reader: TableReader, filter: &Predicate) -> Result<Self> {
        let schema = &reader.table().schema;
        let tested = filter.bind(schema).map(|filter| filter.columns().to_vec()).unwrap_or_default();
        let fields = tested.into_iter().map(|column| schema.field(column)).filter(|field| !is_from_path(field));
        let columns = Vec::from_iter(fields.map(|field| field.name().clone()));
        let mut unparsed = RowSet::default();
        if schema.fields().find(UNPARSED).is_some() && !columns.iter().any(|name| name == UNPARSED) {
            let filter = Some(Predicate::is_not_null(UNPARSED));
            unparsed =
                reader.scan(&Query { filter, columns: Some(Vec::new()), ..Query::default() })?.matching_rows()?;
        }
        Ok(Self { reader, columns, unparsed })
    }

    fn format_of(&self, span: &RowSpan) -> Option<Format> {
        self.reader.table().sources.get(span.source.source as usize)?.format.parse().ok()
    }

    fn has_columns_for(&self, span: &RowSpan) -> Result<bool> {
        let source = span.source.source as usize;
        let chunks = &self.reader.chunks()?[self.reader.chunks_of(source..source + 1)?];
        let is_in_some_chunk = |name: &String| chunks.iter().any(|chunk| chunk.schema.fields().find(name).is_some());
        // Regrouped rows lie in the chunks of another source.
        Ok(chunks.is_empty() || self.columns.iter().all(is_in_some_chunk))
    }
}
