//! The work on one piece of input: decode it, parse it, and report what it shows.

use std::sync::{Arc, Mutex, PoisonError};

use arrow_schema::Schema;
use permafrost_model::{Batch, Chunk, Result, Spelling, record_batch};

use super::charset::{Charset, Decoded};
use super::checksums;
use super::ledger::{Findings, Ledger};
use super::parsed::{Parsed, PieceText, Stop, Tally};
use super::row_counter::RowCounter;
use super::setting::Setting;
use super::split::{Framing, Piece};
use crate::cell::Syntax;
use crate::column::spelling::trimmed;
use crate::csv::dialect::Dialect;
use crate::dump::RowFormat;
use crate::error::TableError;
use crate::json::frames::Arrangement;
use crate::json::keys::KeyPlan;
use crate::log::Scheme;
use crate::options::Hints;
use crate::{Text, csv, dump, json, log};

pub(super) enum Grammar {
    Csv(Dialect),
    Json(Arrangement, Arc<KeyPlan>),
    Sql(RowFormat),
    Log(Scheme),
}

/// What all the pieces of one source share.
pub(super) struct Context {
    pub(super) grammar: Grammar,
    pub(super) hints: Hints,
    pub(super) max_cells: usize,
    /// The source's name, and its position among the table's.
    pub(super) name: String,
    pub(super) source: usize,
    pub(super) ledger: Arc<Mutex<Ledger>>,
}

impl Grammar {
    /// The number of columns that most records have.
    pub(super) fn width(&self) -> usize {
        match self {
            Self::Csv(dialect) => dialect.names.len(),
            Self::Json(_, plan) => plan.steady.len(),
            Self::Sql(format) => format.columns.len(),
            Self::Log(scheme) => scheme.width(),
        }
    }
}

impl Context {
    pub(super) fn framing(&self) -> Framing {
        match &self.grammar {
            Grammar::Csv(dialect) => Framing::Csv(dialect.punctuation),
            Grammar::Json(arrangement, _) => Framing::Json(*arrangement),
            Grammar::Sql(format) => Framing::Sql(format.syntax),
            Grammar::Log(scheme) => Framing::Log(scheme.opening()),
        }
    }

    /// The context of the pieces after this one, if that declares other fields for them.
    pub(super) fn after(&self, piece: &Piece) -> Option<Self> {
        let Grammar::Log(scheme) = &self.grammar else { return None };
        let decoded = scheme.may_change().then(|| piece.charset.decode(&piece.raw, &piece.cuts))?;
        let grammar = Grammar::Log(scheme.after(&decoded.text)?);
        Some(Self { grammar, hints: self.hints.clone(), name: self.name.clone(), ledger: self.ledger.clone(), ..*self })
    }

    fn parse(&self, piece: &Piece) -> Result<(Batch, Findings, Vec<u32>), Stop> {
        let decoded = match self.grammar {
            // Its strings may be bytes, and a patch would repeat a line of thousands of rows.
            Grammar::Sql(_) if piece.charset == Charset::UTF_8 => Decoded::unchanged(&piece.raw, &piece.cuts),
            _ => piece.charset.decode(&piece.raw, &piece.cuts),
        };
        let text =
            PieceText { text: &decoded.text, cuts: &decoded.cuts, records: piece.records, max_padding: self.max_cells };
        let (syntax, Parsed { columns, prefix, row_starts, record_streams, tally }) = match &self.grammar {
            Grammar::Csv(dialect) => (dialect.punctuation.syntax(), csv::parse::parse(&text, dialect, &self.hints)?),
            Grammar::Json(arrangement, plan) => {
                (Syntax::Json, json::parse::parse(&text, *arrangement, plan, &self.hints)?)
            }
            Grammar::Sql(format) => (format.syntax.of_cells(false), dump::parse::parse(&text, format, &self.hints)?),
            Grammar::Log(scheme) => (Syntax::Log, log::parse::parse(&text, scheme, &self.hints)?),
        };
        let tally = Tally { patched_lines: tally.patched_lines + decoded.patches.len() as u64, ..tally };
        let setting = Setting {
            syntax,
            charset: piece.charset,
            prefix: decoded.text[..prefix].to_vec(),
            patches: decoded.patches,
        };
        let least_rows = checksums::least_rows(&setting, columns.len(), row_starts.len());
        let mut records = [setting.into_streams(), record_streams].concat();
        if piece.is_of_long_source {
            checksums::add_streams(&checksums::cut(&piece.raw, &row_starts, least_rows), &mut records);
        }
        let mut spelling = Spelling { records: trimmed(records), columns: Vec::new() };
        let mut findings = Findings { source: self.source, charset: piece.charset, tally, shapes: Vec::new() };
        let (mut fields, mut arrays) = (Vec::new(), Vec::new());
        for column in columns {
            findings.shapes.push((column.field.name().clone(), column.shape));
            spelling.columns.push(trimmed(column.streams));
            fields.push(column.field);
            arrays.push(column.values);
        }
        let columns =
            record_batch(Schema::new(fields).into(), arrays, tally.rows as usize).map_err(TableError::from)?;
        Ok((Batch { columns, spelling: Some(spelling) }, findings, row_starts))
    }
}

/// Yields a piece's chunk, or its parts' chunks if it is too sparse to hold at once.
pub(super) struct Chunks {
    context: Arc<Context>,
    /// The piece's position among all of the table's.
    number: u64,
    /// The last comes first.
    waiting: Vec<Piece>,
    findings: Vec<Findings>,
    /// With the offset in the source of the next piece.
    counter: Option<(RowCounter, u64)>,
}

impl Chunks {
    pub(super) fn new(context: Arc<Context>, number: u64, piece: Piece, counter: Option<(RowCounter, u64)>) -> Self {
        Self { context, number, waiting: vec![piece], findings: Vec::new(), counter }
    }
}

impl Iterator for Chunks {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Result<Chunk>> {
        let context = &self.context;
        let (batch, raw) = loop {
            let piece = self.waiting.pop()?;
            match context.parse(&piece) {
                Ok((batch, findings, row_starts)) => {
                    if let Some((counter, offset)) = &mut self.counter {
                        counter.add(&piece, *offset, &row_starts);
                        *offset += piece.raw.len() as u64;
                    }
                    self.findings.push(findings);
                    break (batch, piece.raw);
                }
                Err(Stop::TooSparse) => self.waiting.extend(piece.halve(context.framing()).into_iter().rev()),
                Err(Stop::Failed(error)) => return Some(Err(permafrost_model::Error::from(error).at(&context.name))),
            }
        };
        if self.waiting.is_empty() {
            let mut ledger = context.ledger.lock().unwrap_or_else(PoisonError::into_inner);
            ledger.record(self.number, std::mem::take(&mut self.findings));
        }
        let check = move |decoded: &Batch| {
            if Text::of_source(decoded)?.equals(&raw)? { Ok(()) } else { Err(TableError::ReadBackDiffers.into()) }
        };
        Some(Ok(Chunk { batch, source: context.source, check: Box::new(check) }))
    }
}
