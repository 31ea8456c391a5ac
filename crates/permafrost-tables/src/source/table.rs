//! A table that is read from one or more text sources.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_schema::{Field, Schema};
use permafrost_model::{Error, Job, Result, Statistics, find_column};

use super::charset::Charset;
use super::ledger::Ledger;
use super::notes::{QUOTED_EMPTY_IS_NULL, TRANSCRIPT};
use super::notice::TextNotice;
use super::parsed::Tally;
use super::pieces::{Chunks, Context, Grammar};
use super::split::Splitter;
use crate::column::reading::{is_json, json_field};
use crate::column::shape::{Marks, Shape, Untyped};
use crate::csv::dialect::Dialect;
use crate::error::TableError;
use crate::json::array::AsLines;
use crate::json::keys::{KeyPlan, OTHER};
use crate::typed::ChunkLimits;
use crate::{Format, Header, TextOptions};

/// A cell takes about nine bytes as a value, so a chunk's text may not have more than one for this many bytes.
const BYTES_PER_CELL: usize = 3;

/// Reads text sources into chunks, and settles the table's types once all have been read.
pub struct TextTable {
    options: TextOptions,
    limits: ChunkLimits,
    ledger: Arc<Mutex<Ledger>>,
    pieces: u64,
    reading: Option<(Splitter, Arc<Context>)>,
    sources: BTreeMap<usize, Opened>,
    /// The columns that must stay although they may be empty.
    named: HashSet<String>,
    /// Whether there are stored rows before these.
    is_continued: bool,
    stored_text: HashSet<String>,
}

/// What a source's first lines showed.
struct Opened {
    name: String,
    format: Format,
    dialect: Option<Dialect>,
}

/// The outcome of reading all of a table's text sources.
#[derive(Debug)]
pub struct Survey {
    /// The final types.
    pub schema: Schema,
    /// By each source's position in the table.
    pub sources: BTreeMap<usize, SourceSurvey>,
    /// What the user should hear.
    pub notices: Vec<TextNotice>,
}

/// The fields of a [`Source`](permafrost_model::Source) that reading its text fills in.
#[derive(Debug, Default)]
pub struct SourceSurvey {
    /// The rows that it gave.
    pub rows: u64,
    /// Its titles and blank lines.
    pub other_lines: u64,
    /// To be stored with it.
    pub notes: Vec<u8>,
}

impl TextTable {
    /// Starts a table with no rows.
    pub fn new(options: TextOptions, limits: ChunkLimits) -> Self {
        let (ledger, sources, named, stored_text) = Default::default();
        Self { options, limits, ledger, pieces: 0, reading: None, sources, named, is_continued: false, stored_text }
    }

    /// Starts from stored columns, so that new cells are read by their conventions and the final types hold both.
    /// Each column comes with the bounds of its stored values.
    pub fn continue_from<'a>(&mut self, columns: impl IntoIterator<Item = (&'a Field, Statistics)>) {
        let (mut shapes, mut is_folded) = (Vec::new(), false);
        for (field, bounds) in columns {
            self.named.insert(field.name().clone());
            self.stored_text.extend(field.data_type().is_string().then(|| field.name().clone()));
            is_folded |= field.name() == OTHER && is_json(field);
            shapes.push((field.name().clone(), Shape::of_stored(field, &bounds)));
        }
        self.is_continued = true;
        let mut ledger = self.ledger();
        ledger.headings = self.named.iter().filter(|name| *name != OTHER).cloned().collect();
        if is_folded {
            ledger.key_plan = Some(Arc::new(KeyPlan::folding_all_but(ledger.headings.clone())));
        }
        (ledger.shapes, ledger.is_folded) = (shapes, is_folded);
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Begins the source at this position in the table. A workbook's sheet, or XML, must come as standard CSV.
    pub fn open(&mut self, source: usize, name: &str, format: Format, input: Box<dyn Read + Send>) -> Result<()> {
        let given = self.options.encoding.as_deref().filter(|_| !format.comes_as_csv());
        let charset = given.map(|label| Charset::from_label(label.as_bytes())).transpose()?;
        let mut splitter = match format {
            Format::Json => {
                Splitter::new(Box::new(AsLines::new(Charset::transcode(input, charset))), Some(Charset::UTF_8))?
            }
            _ => Splitter::new(input, charset)?,
        };
        let head = splitter.head().into_owned();
        let start = if head.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        let dialect = match format {
            Format::Json | Format::JsonLines => None,
            _ => {
                let usual = if format == Format::Tsv { b'\t' } else { b',' };
                let given = if format.comes_as_csv() { Some(usual) } else { self.delimiter()? };
                let is_xml = format == Format::Xml;
                let header = if is_xml { Header::OnLine(NonZeroUsize::MIN) } else { self.options.header };
                let dialect =
                    Dialect::sniff(&head, start, given, usual, if head.is_empty() { Header::Find } else { header })?;
                Some(Dialect { has_empty_rows: is_xml, quotes_mark_text: format == Format::Xlsx, ..dialect })
            }
        };
        let grammar = match &dialect {
            Some(dialect) => {
                splitter.skip(&head[..dialect.preamble]);
                self.named.extend(dialect.names[..dialect.named].iter().cloned());
                self.ledger().headings.extend(dialect.names.iter().cloned());
                Grammar::Csv(dialect.clone())
            }
            None => {
                let Ledger { key_plan, headings, .. } = &mut *self.ledger();
                Grammar::Json(key_plan.get_or_insert_with(|| KeyPlan::sniff(&head, start, headings).into()).clone())
            }
        };
        let (hints, max_cells) = (self.options.types.clone(), self.limits.bytes / BYTES_PER_CELL);
        let context = Context { grammar, hints, max_cells, name: name.to_owned(), source, ledger: self.ledger.clone() };
        self.sources.insert(source, Opened { name: name.to_owned(), format, dialect });
        self.reading = Some((splitter, Arc::new(context)));
        Ok(())
    }

    fn delimiter(&self) -> Result<Option<u8>, TableError> {
        match self.options.delimiter {
            Some(bad @ ('"' | '\n' | '\r' | '\u{80}'..)) => Err(TableError::BadDelimiter(bad)),
            given => Ok(given.map(|delimiter| delimiter as u8)),
        }
    }

    /// The next piece of the source that was opened last.
    pub fn next_job(&mut self) -> Result<Option<Job>> {
        let Some((splitter, context)) = &mut self.reading else { return Ok(None) };
        let width = match &context.grammar {
            Grammar::Csv(dialect) => dialect.names.len().max(1),
            Grammar::Json(_) => 1,
        };
        let records = self.limits.rows.min(context.max_cells / width);
        let Some(piece) = splitter.next(context.framing(), records, self.limits.bytes)? else {
            self.reading = None;
            return Ok(None);
        };
        self.pieces += 1;
        Ok(Some(Box::new(Chunks::new(context.clone(), self.pieces - 1, piece))))
    }

    /// Settles the types. Every job must have run to its end.
    pub fn finish(&self) -> Result<Survey> {
        let ledger = self.ledger();
        let mut survey = Survey { schema: Schema::empty(), sources: BTreeMap::new(), notices: Vec::new() };
        for (source, opened) in &self.sources {
            let (tally, charset) = ledger.sources.get(source).copied().unwrap_or((Tally::default(), Charset::UTF_8));
            let found = opened.survey(&tally, charset, self.options.encoding.is_some(), &mut survey.notices);
            survey.sources.insert(*source, found.map_err(|error| Error::from(error).at(&opened.name))?);
        }

        let marks = ledger.shapes.iter().map(|(_, shape)| shape.cells.marks());
        let marks = marks
            .fold(Marks::default(), |all, own| Marks { point: all.point | own.point, comma: all.comma | own.comma });
        // A separator at the end of every line makes no column.
        let is_trace = |(name, shape): &&(String, Shape)| {
            shape.is_empty() && ledger.headings.contains(name) && !self.named.contains(name)
        };
        let mut fields = Vec::new();
        for (name, shape) in ledger.shapes.iter().filter(|column| !is_trace(column)) {
            let hint = self.options.types.get(name).copied();
            let (field, untyped) = shape.settle(name, hint, marks);
            let notice = untyped.and_then(|why| self.explain(name, why, shape, hint.is_some(), &survey));
            if let (Some(hint), Some(_)) = (hint, untyped) {
                let why = match notice {
                    Some(TextNotice::WidenedToText { source, row, .. }) => {
                        format!("row {row} of {source} does not fit")
                    }
                    Some(TextNotice::AmbiguousDates { .. }) => "use day-first or month-first".to_owned(),
                    Some(_) => "use decimal-comma or decimal-point".to_owned(),
                    None => "no one such type holds all its values".to_owned(),
                };
                return Err(TableError::HintDoesNotFit { column: name.clone(), hint, why }.into());
            }
            // A column that was text before has not become so now.
            survey.notices.extend(notice.filter(|_| !self.stored_text.contains(name)));
            fields.push(field);
        }
        if ledger.is_folded {
            fields.retain(|field| field.name() != OTHER);
            fields.push(json_field(OTHER));
            survey.notices.push(TextNotice::KeysAreData);
        }
        survey.schema = Schema::new(fields);
        Ok(survey)
    }

    /// Fails if a type was given for a column that none of these schemas has.
    pub fn check_types_are_used(options: &TextOptions, schemas: &[&Schema]) -> Result<()> {
        let all = Schema::new(schemas.iter().flat_map(|schema| schema.fields().iter().cloned()).collect::<Vec<_>>());
        options
            .types
            .keys()
            .try_for_each(|name| find_column(&all, name).map(drop).map_err(|error| Error::from(error).at("--type")))
    }

    fn explain(
        &self,
        column: &str,
        why: Untyped,
        shape: &Shape,
        is_hinted: bool,
        survey: &Survey,
    ) -> Option<TextNotice> {
        let column = column.to_owned();
        match why {
            Untyped::AmbiguousDates => Some(TextNotice::AmbiguousDates { column }),
            Untyped::AmbiguousNumbers => Some(TextNotice::AmbiguousNumbers { column }),
            Untyped::Row(mut row) if is_hinted || self.is_continued || shape.cells.had_values_before(row) => {
                let mut sources = survey.sources.iter().zip(self.sources.values());
                let (_, opened) =
                    sources.find(|((_, source), _)| row.checked_sub(source.rows).map(|rest| row = rest).is_none())?;
                Some(TextNotice::WidenedToText { column, source: opened.name.clone(), row: row + 1 })
            }
            Untyped::Row(_) | Untyped::Plain => None,
        }
    }
}

impl Opened {
    fn survey(
        &self,
        tally: &Tally,
        charset: Charset,
        is_given: bool,
        notices: &mut Vec<TextNotice>,
    ) -> Result<SourceSurvey, TableError> {
        let (source, encoding) = (|| self.name.clone(), charset.name());
        let (count, titles) = (tally.irregular_rows, self.dialect.as_ref().map_or(0, |dialect| dialect.title_lines));
        match (tally.first_irregular.map(|row| row + 1), self.format) {
            // Its bytes are not kept, so nothing in it may be a guess.
            (_, Format::Json) if tally.patched_lines > 0 => return Err(TableError::InvalidEncoding { encoding }),
            (Some(record), Format::Json) => return Err(TableError::InvalidJsonRecord { record }),
            (Some(first), Format::JsonLines) => {
                notices.push(TextNotice::UnparsedLines { source: source(), count, first })
            }
            (Some(first), Format::Csv | Format::Tsv) => {
                notices.push(TextNotice::RaggedRows { source: source(), count, first })
            }
            _ => {}
        }
        if !is_given && charset != Charset::UTF_8 && charset.unit() == 1 {
            notices.push(TextNotice::GuessedEncoding { source: source(), encoding });
        }
        if tally.patched_lines > 0 {
            notices.push(TextNotice::StrayBytes { source: source(), encoding, lines: tally.patched_lines });
        }
        if self.dialect.is_some() && titles + tally.other_lines > 0 {
            notices.push(TextNotice::OtherLines { source: source(), titles, blanks: tally.other_lines });
        }
        if self.dialect.as_ref().is_some_and(|dialect| dialect.header_looks_like_data) {
            notices.push(TextNotice::HeaderLooksLikeData { source: source() });
        }
        let quotes_all = self.format.keeps_bytes()
            && !tally.has_bare_field
            && self.dialect.as_ref().is_some_and(|dialect| dialect.header_is_quoted);
        let notes = quotes_all
            .then_some(QUOTED_EMPTY_IS_NULL)
            .into_iter()
            .chain((!self.format.keeps_bytes()).then_some(TRANSCRIPT))
            .collect();
        Ok(SourceSurvey { rows: tally.rows, other_lines: titles + tally.other_lines, notes })
    }
}
