//! How the records of one log are told apart and split.

use super::cursor::{Cursor, is_space, lines};
use super::declared::{Declaration, is_comment, last_directive};
use super::learn::learn;
use super::logfmt::Logfmt;
use super::opening::Opening;
use super::record::{LINE, MESSAGE, Record};
use super::steps::Steps;
use super::time::Form;
use super::web::Web;
use crate::json::keys::UNPARSED;

/// Enough lines to get past a long stack trace.
const SAMPLE_LINES: usize = 1000;
/// With more keys than this in the sample, keys are data, and would each be a column that is nearly all null.
const MAX_SAMPLE_KEYS: usize = 500;

/// What was learned from a log's first lines.
#[derive(Clone)]
pub(crate) struct Scheme {
    pub(super) kind: Kind,
    /// The columns of the first lines. Later records may bring more.
    pub(crate) columns: Vec<String>,
    pub(super) form: Option<Form>,
}

#[derive(Clone)]
pub(super) enum Kind {
    Web(Web),
    Logfmt(Logfmt),
    Declared(Declaration),
    /// Leading fields, if any, and a message.
    Steps(Steps),
}

impl Scheme {
    /// A row for each line, with one column.
    pub(crate) fn of_lines(head: &[u8], start: usize) -> Self {
        Self::unsplit(LINE, head.len() > start)
    }

    fn unsplit(column: &str, has_lines: bool) -> Self {
        let columns = Vec::from_iter(has_lines.then(|| column.to_owned()));
        Self { kind: Kind::Steps(Steps::default()), columns, form: None }
    }

    /// Learns from the lines of `head` from `start` on. Where they show nothing regular, each is a message.
    pub(crate) fn of_log(head: &[u8], start: usize) -> Self {
        Self::learn(head, start).unwrap_or_else(|| Self::unsplit(MESSAGE, head.len() > start))
    }

    pub(super) fn learn(head: &[u8], start: usize) -> Option<Self> {
        let sample: Vec<_> = lines(head, start).filter(|line| !line.is_blank()).take(SAMPLE_LINES).collect();
        let unindented: Vec<_> = sample.iter().copied().filter(|line| !line.peek().is_some_and(is_space)).collect();
        Self::declared(&sample)
            .or_else(|| Self::web(&unindented))
            .or_else(|| Self::logfmt(&unindented))
            .or_else(|| learn(&sample))
    }

    fn declared(sample: &[Cursor<'_>]) -> Option<Self> {
        let mut comments = sample.iter().copied().take_while(|line| is_comment(*line));
        let (directive, with_times) = comments.find_map(|line| Some((line, Declaration::of(line, true)?)))?;
        let form = Form::usual(sample.iter().filter_map(|line| with_times.time_form(*line)));
        let has_records = !sample.iter().all(|line| is_comment(*line));
        let declaration = Declaration::of(directive, form.is_some() || !has_records)?;
        Some(Self { columns: declaration.names.clone(), kind: Kind::Declared(declaration), form })
    }

    fn web(sample: &[Cursor<'_>]) -> Option<Self> {
        let form = Some(Form::usual(sample.iter().filter_map(|line| Web::time_form(*line)))?);
        let variants = [(false, true), (true, true), (false, false), (true, false)];
        variants.into_iter().find_map(|(has_server, is_combined)| {
            let web = Web { has_server, is_combined };
            let mut record = Record::new(&web.columns(), form);
            let fits = |line: &&Cursor<'_>| {
                record.clear();
                web.split(**line, &mut record).is_some() && web.is_whole(&record)
            };
            let is_usual = sample.iter().filter(fits).count() * 2 > sample.len();
            is_usual.then(|| Self { kind: Kind::Web(web), columns: web.columns(), form })
        })
    }

    fn logfmt(sample: &[Cursor<'_>]) -> Option<Self> {
        let (logfmt, form) = Logfmt::learn(sample);
        let mut record = Record::new(&logfmt.columns(), form);
        // A single pair to a line is a file of settings.
        let fits = |line: &&Cursor<'_>| {
            record.clear();
            logfmt.split(**line, &mut record).is_some() && record.cells.len() > 1
        };
        let is_usual = sample.iter().filter(fits).count() * 2 > sample.len();
        let columns = Vec::from_iter(record.names.list().iter().map(|name| String::from_utf8_lossy(name).into_owned()));
        (is_usual && columns.len() <= MAX_SAMPLE_KEYS).then_some(Self { kind: Kind::Logfmt(logfmt), columns, form })
    }

    /// The columns that every chunk has. A key of logfmt may name a person, so it is only where a record has it.
    pub(super) fn fixed_columns(&self) -> Vec<String> {
        if let Kind::Logfmt(logfmt) = self.kind { logfmt.columns() } else { self.columns.clone() }
    }

    /// The number of columns that most records have.
    pub(crate) fn width(&self) -> usize {
        self.columns.len()
    }

    /// The column that holds a record that fits nothing.
    pub(crate) fn misfit_column(&self) -> &'static str {
        if matches!(self.kind, Kind::Steps(_)) { MESSAGE } else { UNPARSED }
    }

    /// What begins a record.
    pub(crate) fn opening(&self) -> Opening {
        match &self.kind {
            Kind::Steps(steps) => steps.opening,
            _ => Opening::default(),
        }
    }

    /// Whether the log may declare other fields on its way.
    pub(crate) fn may_change(&self) -> bool {
        matches!(self.kind, Kind::Declared(_))
    }

    /// The scheme of what follows `text`, if that declares fields anew.
    pub(crate) fn after(&self, text: &[u8]) -> Option<Self> {
        let directive = self.may_change().then(|| last_directive(text))??;
        Some(Self { kind: Kind::Declared(Declaration::of(directive, self.form.is_some())?), ..self.clone() })
    }
}
