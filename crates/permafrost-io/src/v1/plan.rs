//! Choosing predictors. The manifest precedes the rows and binds them all, so every chunk is surveyed first.

use std::collections::HashSet;

use arrow_array::Array;
use arrow_schema::{Field, Schema};
use permafrost_format::v1::{ColumnEntry, Payload, RESERVED_PREFIX};
use permafrost_model::{Result, SettledChunk, SettledTable, find_column, map_in_order};
use permafrost_predictors::v1::{Encoding, NumberSurvey, Predictor, PredictorError, TextSurvey};

use super::error::in_column;
use super::layout::entry_for;
use super::{ContainerError, Options};

/// Bytes of categories and JSON keys that one column may put into the manifest.
const COLUMN_ROOM: usize = 1 << 20;
/// The same for all columns. Even with every byte escaped, the header stays within its limit.
const MANIFEST_ROOM: usize = 32 << 20;

/// What the header must say.
pub(super) struct Plan {
    pub columns: Vec<ColumnEntry>,
    /// The positions of the partition columns.
    pub partition: Vec<usize>,
    pub rows: u64,
    pub largest_chunk: usize,
}

/// What is known of one column so far.
struct Survey {
    forced: Option<Predictor>,
    numbers: NumberSurvey,
    /// Absent until the column is known to be stored as text.
    text: Option<TextSurvey>,
    has_nulls: bool,
}

impl Plan {
    pub fn make(table: &dyn SettledTable, options: &Options, window: usize) -> Result<Self> {
        let (schema, encrypted) = (&table.table().schema, !options.keys.is_empty());
        check_names(schema)?;
        check_count("chunks", table.chunk_count(), "raise --chunk-rows, or use format 2")?;
        let mut surveys = start_surveys(schema, options)?;
        let room = COLUMN_ROOM.min(MANIFEST_ROOM / surveys.len().max(1));

        let first_texts = take_up_text(&mut surveys, schema, room);
        let numeric: Vec<_> = (0..surveys.len()).filter(|&column| surveys[column].text.is_none()).collect();
        let sizes = Pass { numeric, texts: first_texts, room }.run(table, window, &mut surveys)?;
        // A number in the last chunk can turn the whole column into text.
        let late_texts = take_up_text(&mut surveys, schema, room);
        if !late_texts.is_empty() {
            Pass { numeric: Vec::new(), texts: late_texts, room }.run(table, window, &mut surveys)?;
        }

        let partition = table.table().partitioned_by.iter().filter_map(|name| schema.index_of(name).ok());
        let partition: Vec<_> = partition.collect();
        let mut columns = Vec::new();
        for (position, (field, survey)) in schema.fields().iter().zip(&surveys).enumerate() {
            let partition_rank = partition.iter().position(|&other| other == position);
            let encoding = match (survey.number_encoding(field), &survey.text) {
                (Some(encoding), _) => Ok(encoding),
                (None, text) => text_encoding(text.as_ref(), survey.forced, encrypted, partition_rank.is_some()),
            };
            let entry = entry_for(field.name(), encoding.map_err(in_column(field.name()))?);
            let validity = survey.has_nulls.then(|| format!("{RESERVED_PREFIX}valid_{position}"));
            let loss = table.table().losses.iter().find(|loss| loss.column == *field.name());
            let max_abs_error = loss.map(|loss| stated_error(loss.max_error, encrypted));
            columns.push(ColumnEntry { validity, partition_rank, max_abs_error, ..entry });
        }
        let hidden = surveys.iter().filter(|survey| survey.has_nulls).count() + usize::from(encrypted);
        check_count("columns, counting those with nulls twice", columns.len() + hidden, "use format 2")?;
        let (rows, largest_chunk) = (sizes.iter().map(|&rows| rows as u64).sum(), sizes.into_iter().max().unwrap_or(0));
        Ok(Self { columns, partition, rows, largest_chunk })
    }
}

impl Survey {
    fn number_encoding(&self, field: &Field) -> Option<Encoding> {
        self.forced.map_or_else(|| self.numbers.best(field.data_type()), |forced| self.numbers.encoding(forced))
    }
}

/// One reading of every chunk, and the positions of the columns that it surveys.
struct Pass {
    numeric: Vec<usize>,
    texts: Vec<usize>,
    room: usize,
}

/// A pass's findings in one chunk, in the order of its columns.
struct Findings {
    rows: usize,
    numbers: Vec<NumberSurvey>,
    texts: Vec<(TextSurvey, bool)>,
}

impl Pass {
    /// Returns each chunk's number of rows.
    fn run(&self, table: &dyn SettledTable, window: usize, surveys: &mut [Survey]) -> Result<Vec<usize>> {
        let mut sizes = Vec::new();
        let survey = |number| self.survey(&*table.chunk(number)?);
        map_in_order((0..table.chunk_count()).map(Ok), window, survey, |found| {
            sizes.push(found.rows);
            for (&column, numbers) in self.numeric.iter().zip(&found.numbers) {
                surveys[column].numbers.merge(numbers);
            }
            for (&column, (text, has_nulls)) in self.texts.iter().zip(found.texts) {
                surveys[column].text.get_or_insert_with(|| TextSurvey::new(self.room)).merge(text);
                surveys[column].has_nulls |= has_nulls;
            }
            Ok(())
        })?;
        Ok(sizes)
    }

    fn survey(&self, chunk: &dyn SettledChunk) -> Result<Findings> {
        let batch = chunk.columns();
        let numbers = self.numeric.iter().map(|&column| NumberSurvey::of(batch.column(column))).collect();
        let texts = self.texts.iter().map(|&column| {
            Ok((TextSurvey::of(&chunk.text(column)?, self.room), batch.column(column).logical_null_count() > 0))
        });
        Ok(Findings { rows: batch.num_rows(), numbers, texts: texts.collect::<Result<_>>()? })
    }
}

fn start_surveys(schema: &Schema, options: &Options) -> Result<Vec<Survey>> {
    let start =
        |data_type| Survey { forced: None, numbers: NumberSurvey::new(data_type), text: None, has_nulls: false };
    let mut surveys: Vec<_> = schema.fields().iter().map(|field| start(field.data_type())).collect();
    for (name, predictor) in &options.predictors {
        if matches!(predictor, Predictor::Category | Predictor::Json) && !options.keys.is_empty() {
            return Err(in_column(name)(ContainerError::Revealing(*predictor)));
        }
        surveys[find_column(schema, name)?].forced = Some(*predictor);
    }
    Ok(surveys)
}

/// Starts a text survey for each column that now needs one, and returns their positions.
fn take_up_text(surveys: &mut [Survey], schema: &Schema, room: usize) -> Vec<usize> {
    let mut started = Vec::new();
    for (position, (survey, field)) in surveys.iter_mut().zip(schema.fields()).enumerate() {
        let is_text = survey.forced.map_or_else(|| survey.number_encoding(field).is_none(), Predictor::is_text);
        if is_text && survey.text.is_none() {
            survey.text = Some(TextSurvey::new(room));
            started.push(position);
        }
    }
    started
}

/// `text` is absent where the user forced a numeric predictor.
fn text_encoding(
    text: Option<&TextSurvey>,
    forced: Option<Predictor>,
    encrypted: bool,
    partitioned: bool,
) -> Result<Encoding> {
    let (with, best) = (|predictor| text?.encoding(predictor), || text?.best());
    let found = match forced {
        Some(forced) => return Ok(with(forced).ok_or(PredictorError::Inexact(forced))?),
        // Categories and keys would stand in the header, which is never encrypted.
        None if encrypted => with(Predictor::RawText),
        // Python cannot filter categories by range.
        None if partitioned => with(Predictor::RawText).or_else(best),
        None => best(),
    };
    Ok(found.ok_or(ContainerError::Nul)?)
}

/// The largest change may be a cell's very value, so an encrypted archive states only the next power of ten.
fn stated_error(error: f64, encrypted: bool) -> f64 {
    let stated = if encrypted && error > 0.0 { 10f64.powf(error.log10().floor() + 1.0) } else { error };
    stated.min(f64::MAX)
}

fn check_names(schema: &Schema) -> Result<()> {
    check_count("columns", schema.fields().len(), "use format 2")?;
    let mut seen = HashSet::new();
    for name in schema.fields().iter().map(|field| field.name()) {
        let fault = match name {
            _ if name.len() > Payload::MAX_NAME_BYTES => "is longer than 255 bytes",
            _ if name.starts_with(RESERVED_PREFIX) => "starts with two underscores",
            _ if !seen.insert(name) => "another column has too",
            _ => continue,
        };
        return Err(in_column(name)(ContainerError::UnfitName(fault)));
    }
    Ok(())
}

/// Columns and chunks are both counted in 16 bits.
fn check_count(what: &'static str, found: usize, advice: &'static str) -> Result<(), ContainerError> {
    u16::try_from(found).map(drop).map_err(|_| ContainerError::TooMany { what, found, advice })
}
