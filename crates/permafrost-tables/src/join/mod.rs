//! One schema for sources that were each typed alone.
//!
//! This is the only rule for which type holds them all. A freeze of several inputs, an append and a folder of archives
//! go through it, and so give the same table.

mod column;
mod metadata;
mod pandas;
pub(crate) mod range_index;

use std::collections::HashMap;

use arrow_schema::{Field, Schema};
use permafrost_model::{Result, Source, Statistics, Table, locate_columns};

pub use self::column::lacks_bounds;
use self::column::{Appearance, ColumnUnion, StoredColumn};
pub(crate) use self::column::{NewText, Settled};
use self::metadata::MetadataUnion;
pub(crate) use self::metadata::PYTHON_NOTES;
pub use self::metadata::project_schema;
use self::range_index::RangeIndex;
pub use self::range_index::{with_index_column, with_range_index};
use crate::column::conventions::{differs_by_source, field_for_source};
use crate::column::reading::{is_json, with_words, words};
use crate::column::shape::{Marks, Shape};
use crate::column::stored::Claim;
use crate::error::TableError;
use crate::json::keys::OTHER;
use crate::{Format, TextNotice, has_spelling};

/// Gathers the columns of many tables and sources, in types that hold the values of all.
///
/// Text whose spelling is stored is typed by all its cells together, so that `7` beside `007` is text. Values that
/// have no spelling only widen. Where no other type holds a column, it is text.
#[derive(Default)]
pub struct SchemaUnion {
    columns: Vec<ColumnUnion>,
    /// Columns that share a name pair up in order.
    positions: HashMap<String, Vec<usize>>,
    /// How many tables were added. All new text counts as one.
    parts: usize,
    /// The schema of the only table, for as long as nothing has joined it.
    only: Option<Schema>,
    metadata: MetadataUnion,
    marks: Marks,
    /// The table that the others will follow without joining it, together with them.
    followed: Option<Box<Self>>,
}

/// What the stored cells of one column in one chunk show, from [`Conformer::evidence`](crate::Conformer::evidence).
pub struct CellEvidence(pub(crate) Shape);

impl CellEvidence {
    /// That of a column's chunks together. It stops at one that is text for good.
    pub fn of_all(chunks: impl Iterator<Item = Result<Self>>) -> Result<Self> {
        let mut shape = Shape::default();
        for chunk in chunks {
            shape.merge(chunk?.0, 0);
            if shape.cells.is_text_for_good() && shape.children.is_empty() {
                break;
            }
        }
        Ok(Self(shape))
    }

    /// Whether the cells alone give a stored field its type. Otherwise a user chose that, and the choice stands.
    pub fn explains(&self, field: &Field) -> bool {
        let marks = Shape::of_stored(field, &Statistics::default(), Claim::Most).cells.marks();
        let (found, _) = self.0.settle(field.name(), None, marks);
        found.data_type() == field.data_type() && is_json(&found) == is_json(field)
    }

    /// Whether reading the cells as `field` puts a time into UTC that states another offset.
    pub fn loses_offsets(&self, field: &Field) -> bool {
        self.0.loses_offsets(field)
    }
}

/// How a stored table holds what it was read from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holding {
    /// The spelling of JSON, in which `7` and `"7"` are different kinds of value.
    Json,
    /// The spelling of any other text.
    Cells,
    /// Values that never were text.
    Typed,
    /// The spelling of some sources, and only the values of others.
    Both,
    /// Values that may once have been text.
    Values,
}

impl SchemaUnion {
    /// Adds a table, with the bounds of each column's values. `positions` are those of its sources among all;
    /// a table that records none counts as one.
    ///
    /// Fails for a column that not even text can join to the others, such as bytes beside numbers.
    pub fn add(&mut self, table: &Table, bounds: &[Statistics], positions: &[usize]) -> Result<(), TableError> {
        self.followed.iter_mut().try_for_each(|followed| followed.add(table, bounds, positions))?;
        let holding = Holding::of(&table.sources);
        let source = positions.iter().copied().max();
        let stored = |field, bounds| StoredColumn { field, bounds, rows: table.rows, holding, positions };
        let mut repeats = HashMap::<&str, usize>::new();
        for (position, (field, bounds)) in table.schema.fields().iter().zip(bounds).enumerate() {
            let earlier = repeats.entry(field.name()).or_default();
            let column = self.column(field, *earlier, (source, position));
            column.add_stored(&stored(field.as_ref(), bounds))?;
            let marks = column.marks();
            self.marks.add(marks);
            *earlier += 1;
        }
        if let Some(index) = RangeIndex::worth_keeping(&table.schema, table.rows) {
            let field = index.field();
            let bounds = Statistics::default();
            let column = StoredColumn { field: &field, bounds: &bounds, rows: table.rows, holding, positions };
            self.column(&field, 0, (source, usize::MAX)).add_stored(&column)?;
        }
        self.metadata.add(table, !holding.is_spelled())?;
        self.only = (self.parts == 0).then(|| Schema::clone(&table.schema));
        self.parts += 1;
        if self.followed.is_some() && RangeIndex::worth_keeping(&table.schema, table.rows).is_some() {
            self.only = None;
        }
        Ok(())
    }

    /// Makes new text take the types and conventions of a table that it will follow, where its cells allow. That table
    /// does not join it, and is never read in the union's types.
    ///
    /// What could not join that table is refused all the same, and so is the table if its index counts its rows.
    pub fn read_like(&mut self, table: &Table, bounds: &[Statistics]) -> Result<(), TableError> {
        if RangeIndex::worth_keeping(&table.schema, table.rows).is_some() {
            return Err(TableError::IndexIsRange);
        }
        self.followed.insert(Box::default()).add(table, bounds, &[])?;
        for (position, (field, bounds)) in table.schema.fields().iter().zip(bounds).enumerate() {
            let shape = Shape::of_stored(
                field,
                bounds,
                if field.data_type().is_integer() { Claim::Typed } else { Claim::Most },
            );
            self.marks.add(shape.cells.marks());
            self.column(field, 0, (None, position)).add_evidence(shape);
        }
        Ok(())
    }

    /// Adds the columns of all the text that is being read.
    pub(crate) fn add_text(&mut self, columns: Vec<NewText<'_>>) -> Result<(), TableError> {
        columns.iter().for_each(|text| self.marks.add(text.shape.cells.marks()));
        for (position, text) in columns.into_iter().enumerate() {
            let marks = self.marks;
            let (own, _) = text.shape.settle(text.name, text.hint, marks);
            self.column(&own, 0, (Some(text.first_source), position)).add_text(&text, &own)?;
        }
        self.metadata.add_text();
        self.only = None;
        self.parts += 1;
        Ok(())
    }

    /// Says that the rows will leave their positions, so an index that is implied by those must become a column.
    pub fn reorder(&mut self) {
        self.only.take_if(|schema| schema.fields().len() < self.columns.len());
    }

    fn column(&mut self, field: &Field, namesakes: usize, place: Appearance) -> &mut ColumnUnion {
        let positions = self.positions.entry(field.name().clone()).or_default();
        if positions.len() == namesakes {
            positions.push(self.columns.len());
            self.columns.push(ColumnUnion::new(field, place));
        }
        let column = &mut self.columns[positions[namesakes]];
        column.first_appearance = column.first_appearance.min(place);
        column
    }

    /// The columns whose type depends on stored cells that their own types and bounds do not describe.
    ///
    /// Text may be dates that no cell has settled yet, for one. [`reread`](Self::reread) those before asking for the
    /// schema.
    pub fn doubtful(&self) -> Vec<String> {
        let doubtful = self.columns.iter().filter(|column| column.is_doubtful(self.marks));
        doubtful.map(|column| column.name().to_owned()).collect()
    }

    /// The columns whose type depends on stored numbers that came [without bounds](lacks_bounds). It holds any
    /// such numbers, so a union that is given their bounds may find a narrower one.
    pub fn unbounded(&self) -> Vec<String> {
        let unbounded = self.columns.iter().filter(|column| column.wants_bounds());
        unbounded.map(|column| column.name().to_owned()).collect()
    }

    /// Whether reading this column of an added table again could change the schema.
    pub fn wants_reread(&self, table: &Table, column: usize) -> bool {
        let position = self.positions.get(table.schema.field(column).name()).map(|positions| positions[0]);
        Holding::of(&table.sources).is_spelled() && position.is_some_and(|at| self.columns[at].is_doubtful(self.marks))
    }

    /// Takes what the chunks of an added table's column show.
    pub fn reread(
        &mut self,
        table: &Table,
        column: usize,
        bounds: impl FnOnce() -> Result<Statistics>,
        chunks: impl Iterator<Item = Result<CellEvidence>>,
    ) -> Result<()> {
        let field = table.schema.field(column);
        let evidence = CellEvidence::of_all(chunks)?;
        let Some(positions) = self.positions.get(field.name()) else { return Ok(()) };
        let shape = if evidence.explains(field) {
            evidence.0
        } else {
            let holding = Holding::of(&table.sources);
            StoredColumn { field, bounds: &bounds()?, rows: table.rows, holding, positions: &[] }.shape(Claim::Most)
        };
        self.columns[positions[0]].add_reread(shape);
        Ok(())
    }

    /// The schema of all that was added, and what a user should hear about it.
    pub fn finish(&self) -> (Schema, Vec<TextNotice>) {
        let (schema, columns) = self.settle();
        let notices = columns.iter().filter_map(Settled::notice).chain(self.metadata_notice());
        (schema, notices.collect())
    }

    pub(crate) fn metadata_notice(&self) -> Option<TextNotice> {
        let keys = self.metadata.differing_keys();
        (!keys.is_empty()).then_some(TextNotice::MetadataDiffers { keys })
    }

    pub(crate) fn settle(&self) -> (Schema, Vec<Settled<'_>>) {
        if let Some(only) = &self.only {
            return (only.clone(), Vec::new());
        }
        let mut columns = Vec::from_iter(&self.columns);
        // New text is added last, though its sources may lie between others.
        columns.sort_by_key(|column| column.first_appearance);
        let settled: Vec<_> = columns.into_iter().map(|column| column.settle(self.marks, self.parts)).collect();
        let fields: Vec<_> = settled.iter().map(|column| column.field.clone()).collect();
        let metadata = self.metadata.settle(&fields);
        (Schema::new(fields).with_metadata(metadata), settled)
    }

    /// The schema with which a [`Conformer`](crate::Conformer) reads one table's chunks as columns of the `union`.
    pub fn view(union: &Schema, own: &Schema) -> Schema {
        let is_folded = own.fields().iter().any(|field| field.name() == OTHER && is_json(field));
        let fields = union.fields().iter().zip(locate_columns(union, own)).map(|(field, position)| {
            let field = field.as_ref().clone();
            match position {
                // A chunk may hold a rare key in a column that its table has folded away, and that must not be found.
                None if is_folded => field.with_name("\0"),
                // The union counts the sources of all tables, and a chunk only those of its own.
                Some(position) if differs_by_source(&field) => with_words(field, words(own.field(position))),
                _ => field,
            }
        });
        Schema::new(fields.collect::<Vec<_>>())
    }
}

/// Whether reading a table takes a convention for each source, which not every reader knows of.
pub fn has_source_conventions(schema: &Schema) -> bool {
    schema.fields().iter().any(|field| differs_by_source(field))
}

/// Whether reading a table takes numbering some rows, which not every reader knows of.
pub fn has_range_index(schema: &Schema) -> bool {
    schema.fields().iter().any(|field| range_index::is_marked(field))
}

/// The field of a column whose final values are stored, so that nothing about it depends on a source any more.
pub fn without_source_rules(field: &Field) -> Field {
    range_index::unmarked(&field_for_source(field, None).unwrap_or_else(|| field.clone()))
}

impl Holding {
    fn of(sources: &[Source]) -> Self {
        // Text without rows shows nothing, and so changes nothing in how the others are held.
        let is_void = |source: &&Source| source.rows == 0 && has_spelling(source);
        let are_all_void = sources.iter().all(|source| is_void(&source));
        let sources = Vec::from_iter(sources.iter().filter(|source| are_all_void || !is_void(source)));
        let all_are = |wanted: fn(Format) -> bool| sources.iter().all(|source| source.format.parse().is_ok_and(wanted));
        if sources.is_empty() {
            Self::Values
        } else if !sources.iter().copied().any(has_spelling) {
            if all_are(Format::is_typed) { Self::Typed } else { Self::Values }
        } else if !sources.iter().copied().all(has_spelling) {
            Self::Both
        } else if all_are(|format| matches!(format, Format::Json | Format::JsonLines)) {
            Self::Json
        } else {
            Self::Cells
        }
    }

    /// Whether every source's spelling is there.
    fn is_spelled(self) -> bool {
        matches!(self, Self::Json | Self::Cells)
    }
}
