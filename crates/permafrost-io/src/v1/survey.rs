//! Surveys every chunk of a table, to find the predictors that hold each of its columns exactly.

use arrow_array::Array;
use arrow_schema::{Field, FieldRef};
use permafrost_model::{Result, SettledChunk, SettledTable, map_in_order};
use permafrost_predictors::v1::{Encoding, NumberSurvey, Predictor, TextSurvey};

/// What is known of one column, in one chunk or in all so far.
pub(super) struct Survey {
    pub forced: Option<Predictor>,
    numbers: NumberSurvey,
    /// Covers only the chunks in which the column had to be text.
    pub text: TextSurvey,
    text_chunks: usize,
    pub has_nulls: bool,
}

/// Returns each column's survey, and each chunk's number of rows.
pub(super) fn survey_table(
    table: &dyn SettledTable,
    forced: &[Option<Predictor>],
    room: usize,
    window: usize,
) -> Result<(Vec<Survey>, Vec<usize>)> {
    let (schema, chunks) = (&table.table().schema, || (0..table.chunk_count()).map(Ok));
    let start = |(field, forced): (&FieldRef, _)| Survey::new(forced, NumberSurvey::new(field.data_type()), room);
    let mut surveys: Vec<_> = schema.fields().iter().zip(forced.iter().copied()).map(start).collect();
    let mut sizes = Vec::new();
    let survey_chunk = |number| {
        let chunk = table.chunk(number)?;
        let found = forced.iter().enumerate().map(|(column, forced)| Survey::of(&*chunk, column, *forced, room));
        Ok((chunk.columns().num_rows(), found.collect::<Result<Vec<_>>>()?))
    };
    map_in_order(chunks(), window, survey_chunk, |(rows, found)| {
        sizes.push(rows);
        surveys.iter_mut().zip(found).for_each(|(survey, found)| survey.merge(found));
        Ok(())
    })?;

    // One cell in one chunk turns the whole column into text, and then the other chunks must be seen as text too.
    let is_late =
        |&column: &usize| surveys[column].is_text(schema.field(column)) && surveys[column].text_chunks < sizes.len();
    let late: Vec<_> = (0..surveys.len()).filter(is_late).collect();
    if !late.is_empty() {
        late.iter().for_each(|&column| surveys[column].text = TextSurvey::new(room));
        let survey_chunk = |number| {
            let chunk = table.chunk(number)?;
            late.iter().map(|&column| survey_text(&*chunk, column, room)).collect::<Result<Vec<_>>>()
        };
        map_in_order(chunks(), window, survey_chunk, |found| {
            late.iter().zip(found).for_each(|(&column, text)| surveys[column].text.merge(text));
            Ok(())
        })?;
    }
    Ok((surveys, sizes))
}

fn survey_text(chunk: &dyn SettledChunk, column: usize, room: usize) -> Result<TextSurvey> {
    match TextSurvey::of_many_values(chunk.columns().column(column), room) {
        Some(survey) => Ok(survey),
        None => Ok(TextSurvey::of(&chunk.text(column)?, room)),
    }
}

impl Survey {
    fn new(forced: Option<Predictor>, numbers: NumberSurvey, room: usize) -> Self {
        Self { forced, numbers, text: TextSurvey::new(room), text_chunks: 0, has_nulls: false }
    }

    fn of(chunk: &dyn SettledChunk, column: usize, forced: Option<Predictor>, room: usize) -> Result<Self> {
        let (batch, array) = (chunk.columns(), chunk.columns().column(column));
        let mut survey = Self::new(forced, NumberSurvey::of(array), room);
        survey.has_nulls = array.logical_null_count() > 0;
        if survey.is_text(batch.schema_ref().field(column)) {
            (survey.text, survey.text_chunks) = (survey_text(chunk, column, room)?, 1);
        }
        Ok(survey)
    }

    fn merge(&mut self, other: Self) {
        self.numbers.merge(&other.numbers);
        self.text.merge(other.text);
        self.text_chunks += other.text_chunks;
        self.has_nulls |= other.has_nulls;
    }

    pub fn number_encoding(&self, field: &Field) -> Option<Encoding> {
        self.forced.map_or_else(|| self.numbers.best(field.data_type()), |forced| self.numbers.encoding(forced))
    }

    fn is_text(&self, field: &Field) -> bool {
        self.forced.map_or_else(|| self.number_encoding(field).is_none(), Predictor::is_text)
    }
}
