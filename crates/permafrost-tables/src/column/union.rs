//! One schema for tables that were each typed alone.

use std::collections::HashMap;

use arrow_schema::{DataType, Field, Schema};
use permafrost_model::{Scalar, Source, Statistics, Table, locate_columns, widen};

use super::reading::{READING_KEY, Reading, is_json};
use super::shape::{Marks, Shape, kind};
use super::stored::fits_float;
use crate::cell::is_nan;
use crate::error::TableError;
use crate::schemas::has_other_extension;
use crate::{Format, has_transcript};

/// Gathers the columns of many tables, in types that hold the values of all.
///
/// Text whose spelling is stored is typed as if it had been frozen in one table, so that `7` beside `007` is text.
/// Other columns only widen.
#[derive(Default)]
pub struct SchemaUnion {
    columns: Vec<Column>,
    /// Columns that share a name pair up in order.
    positions: HashMap<String, Vec<usize>>,
    tables: usize,
    /// The first schema, for as long as all are the same.
    common: Option<Schema>,
}

struct Column {
    field: Field,
    /// How many tables have it.
    tables: usize,
    is_nullable: bool,
    /// Whether its tables have given it several types.
    is_mixed: bool,
    /// Whether any of them gave it a type other than text.
    was_typed: bool,
    fits_float: bool,
    /// What the tables that keep their spelling hold.
    spelled: Option<Shape>,
    /// The type of the others.
    unspelled: Option<DataType>,
}

/// What a table keeps of the text that it was read from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spelling {
    /// CSV or TSV, in which `NA` may turn out to be a null.
    Delimited,
    Json,
    /// Sheets, XML, or several formats.
    Cells,
    None,
}

impl SchemaUnion {
    /// Adds a table, with the bounds of each column's values. Fails for a column that no type can then hold.
    pub fn add(&mut self, table: &Table, bounds: &[Statistics]) -> Result<(), TableError> {
        let (spelling, mut seen) = (Spelling::of(&table.sources), HashMap::new());
        for (field, bounds) in table.schema.fields().iter().zip(bounds) {
            let repeats: &mut usize = seen.entry(field.name()).or_default();
            let positions = self.positions.entry(field.name().clone()).or_default();
            if positions.len() == *repeats {
                positions.push(self.columns.len());
                self.columns.push(Column::new(field));
            }
            let column = &mut self.columns[positions[*repeats]];
            // A container that has no type for nulls alone calls them text.
            let is_blank =
                spelling == Spelling::None && *field.data_type() == DataType::Utf8 && bounds.nulls == Some(table.rows);
            if is_blank || field.data_type().is_null() {
                column.add_nulls(field);
            } else {
                column.add(field, bounds, spelling)?;
            }
            *repeats += 1;
        }
        self.common = match self.tables {
            0 => Some(Schema::clone(&table.schema)),
            _ => self.common.take().filter(|common| *common == *table.schema),
        };
        self.tables += 1;
        Ok(())
    }

    /// The schema of all the tables. It has their metadata only if they agree in everything.
    pub fn schema(&self) -> Schema {
        let field =
            |column: &Column| column.field.clone().with_nullable(column.is_nullable || column.tables < self.tables);
        self.common.clone().unwrap_or_else(|| Schema::new(self.columns.iter().map(field).collect::<Vec<_>>()))
    }

    /// The columns that are text although some table has a better type for them.
    pub fn widened_to_text(&self) -> impl Iterator<Item = &str> {
        let columns = self.columns.iter().filter(|column| column.was_typed && column.field.data_type().is_string());
        columns.map(|column| column.field.name().as_str())
    }

    /// The schema with which a [`Conformer`](crate::Conformer) reads one table's chunks as columns of the `union`.
    ///
    /// Each column keeps the table's own decimal mark and order of dates, since another's would change its values.
    pub fn view(union: &Schema, own: &Schema) -> Schema {
        let fields = union.fields().iter().zip(locate_columns(union, own)).map(|(field, position)| {
            let Some(own) = position.map(|position| own.field(position)) else {
                // A chunk may hold a rare key in a column that its table has folded away, and that must not be found.
                return field.as_ref().clone().with_name("\0");
            };
            let mut field = field.as_ref().clone();
            field.metadata_mut().remove(READING_KEY);
            field
                .metadata_mut()
                .extend(own.metadata().get(READING_KEY).map(|words| (READING_KEY.to_owned(), words.clone())));
            field
        });
        Schema::new(fields.collect::<Vec<_>>())
    }
}

impl Spelling {
    fn of(sources: &[Source]) -> Self {
        let all_are = |formats: [Format; 2]| {
            sources.iter().all(|source| source.format.parse().is_ok_and(|format| formats.contains(&format)))
        };
        if sources.is_empty() || !sources.iter().all(|source| source.exact || has_transcript(source)) {
            Self::None
        } else if all_are([Format::Csv, Format::Tsv]) {
            Self::Delimited
        } else if all_are([Format::Json, Format::JsonLines]) {
            Self::Json
        } else {
            Self::Cells
        }
    }

    /// The evidence for a column's type. Its conventions are left out, because each table is read by its own.
    fn shape(self, field: &Field, bounds: &Statistics) -> Shape {
        let reading =
            Reading { bare_wholes: Reading::from_field(field).bare_wholes, ..Reading::of(field.data_type().clone()) };
        let plain = if is_json(field) { field.clone() } else { reading.into_field(field.name()) };
        let is_text_for_good = field.data_type().is_string() && self != Self::Delimited;
        let mut shape =
            Shape::of_stored(&plain, &if is_text_for_good { Statistics::default() } else { bounds.clone() });
        if self != Self::Json && shape.kinds & kind::NOT_SCALAR == 0 {
            shape.kinds = kind::CSV_CELL;
        }
        if matches!(&bounds.min, Some(Scalar::Text(text)) if is_nan(text.as_bytes())) {
            shape.cells.digits.iter_mut().for_each(|digits| digits.has_non_finite = true);
        }
        shape
    }
}

impl Column {
    fn new(field: &Field) -> Self {
        Self {
            field: field.clone(),
            tables: 0,
            is_nullable: false,
            is_mixed: false,
            was_typed: false,
            fits_float: true,
            spelled: None,
            unspelled: None,
        }
    }

    /// Their type counts only until a table has values.
    fn add_nulls(&mut self, field: &Field) {
        self.tables += 1;
        self.is_nullable = true;
        if self.field.data_type().is_null() {
            self.field = field.clone();
        }
    }

    fn add(&mut self, field: &Field, bounds: &Statistics, spelling: Spelling) -> Result<(), TableError> {
        let data_type = field.data_type();
        self.tables += 1;
        self.is_nullable |= field.is_nullable();
        if self.spelled.is_none() && self.unspelled.is_none() {
            self.field = field.clone();
        }
        let conflict = TableError::Conflict {
            column: field.name().clone(),
            earlier: self.field.data_type().clone(),
            later: data_type.clone(),
        };
        let has_other_meaning = has_other_extension(field, &self.field);
        self.is_mixed |= data_type != self.field.data_type() || has_other_meaning;
        self.was_typed |= data_type.is_primitive() || data_type.is_nested() || *data_type == DataType::Boolean;
        self.fits_float &= fits_float(field, bounds);
        match (spelling, &self.unspelled) {
            (Spelling::None, None) => self.unspelled = Some(data_type.clone()),
            (Spelling::None, Some(earlier)) => match self.widen(earlier, data_type) {
                None => return Err(conflict),
                wider => self.unspelled = wider,
            },
            _ => self.spelled.get_or_insert_default().merge(spelling.shape(field, bounds), 0),
        }
        if has_other_meaning && self.unspelled.is_some() {
            return Err(TableError::ExtensionConflict { column: field.name().clone() });
        }
        if self.is_mixed {
            self.field = self.settle().ok_or(conflict)?;
        }
        Ok(())
    }

    fn settle(&self) -> Option<Field> {
        let spelled = self.spelled.as_ref().map(|shape| shape.settle(self.field.name(), None, Marks::default()).0);
        let Some(unspelled) = &self.unspelled else { return spelled };
        let data_type = match spelled {
            None => unspelled.clone(),
            // Any cell can be text, as it was spelled.
            Some(spelled) if keeps_text(unspelled) && !spelled.data_type().is_nested() => DataType::Utf8,
            Some(spelled) => self.widen(spelled.data_type(), unspelled)?,
        };
        Some(self.field.clone().with_data_type(data_type))
    }

    /// Goes beyond [`widen`] where the bounds or a checked conversion make sure of the values.
    fn widen(&self, a: &DataType, b: &DataType) -> Option<DataType> {
        use DataType::*;
        let has_places = |data_type: &DataType| {
            data_type.is_numeric()
                && !matches!(data_type, Decimal32(_, ..0) | Decimal64(_, ..0) | Decimal128(_, ..0) | Decimal256(_, ..0))
        };
        widen(a, b).or(match (a, b) {
            (Date32, later @ Timestamp(_, None)) | (later @ Timestamp(_, None), Date32) => Some(later.clone()),
            (Timestamp(unit, zone), Timestamp(other_unit, other_zone)) if zone.is_some() == other_zone.is_some() => {
                Some(Timestamp(
                    *unit.max(other_unit),
                    if zone == other_zone { zone.clone() } else { Some("UTC".into()) },
                ))
            }
            _ if (a.is_floating() || b.is_floating()) && has_places(a) && has_places(b) => {
                self.fits_float.then_some(Float64)
            }
            _ => None,
        })
    }
}

fn keeps_text(data_type: &DataType) -> bool {
    widen(data_type, &DataType::Utf8).is_some() && !data_type.is_null()
}
