//! Chooses what to write for a request, and where.

use permafrost_model::{Result, Source};
use permafrost_store::{Overwrite, Sink};
use permafrost_tables::{Format, Wrapper, has_transcript};

use super::Query;
use super::folder::{Folder, thaw_sources};
use crate::names::stem;
use crate::{Collection, CollectionTable, Notice, OperationError, Place};

/// What to thaw, and in which form.
#[derive(Clone, Debug, Default)]
pub struct ThawOptions {
    /// Needed where the archive has several tables.
    pub table: Option<String>,
    /// The rows and columns.
    pub query: Query,
    /// By default the output's extension decides, and failing that the sources.
    pub format: Option<Format>,
    /// Whether an existing file may be replaced.
    pub overwrite: Overwrite,
}

/// What was thawed.
#[derive(Debug, Default)]
pub struct ThawReport {
    /// The rows written.
    pub rows: u64,
    /// The outputs written.
    pub outputs: usize,
    /// How many of them are a source's own bytes.
    pub exact_outputs: usize,
    /// What the user should hear.
    pub notices: Vec<Notice>,
}

/// Writes a table or a query's rows, from an [`Archive`](crate::Archive) or a [`Collection`]. A whole text source
/// comes back as its own bytes, unless another format is wanted.
///
/// If `output` is a folder, or ends with a separator, every source is restored there under its own name.
pub fn thaw(archives: impl Into<Collection>, output: &Place, options: &ThawOptions) -> Result<ThawReport> {
    let archives = archives.into();
    let report = match Folder::named(output) {
        Some(folder) => thaw_sources(&archives, &folder, options)?,
        None => thaw_table(&archives, output, options)?,
    };
    Ok(report.closed(&archives))
}

/// The same, to any sink, which is committed.
pub fn thaw_into(archives: impl Into<Collection>, sink: Box<dyn Sink>, options: &ThawOptions) -> Result<ThawReport> {
    let archives = archives.into();
    let table = archives.table(options.table.as_deref())?;
    Ok(Request::new(&table, &options.query)?.write(options.format, || Ok(sink))?.closed(&archives))
}

fn thaw_table(archives: &Collection, output: &Place, options: &ThawOptions) -> Result<ThawReport> {
    // Its name picks the format, unless one was given.
    let name = if *output == Place::Pipe || options.format.is_some() { String::new() } else { output.base_name() };
    let (extension, named_format) = (extension_of(&name), Format::of_file_name(&name));
    if Wrapper::inner_name(&name) != name || [".permafrost", ".jzm"].contains(&extension) {
        return Err(OperationError::UnwritableFormat(extension.to_owned()).into());
    }
    let table = archives.table(options.table.as_deref())?;
    let request = Request::new(&table, &options.query)?;
    let is_own_name = request
        .whole
        .as_ref()
        .is_some_and(|Whole { source, .. }| source.exact && extension_of(&source.name) == extension);
    let format = options.format.or(named_format.filter(|_| !is_own_name));
    let mut report = request.write(format, || output.create(options.overwrite, archives.places()))?;
    if !extension.is_empty()
        && named_format.is_none()
        && !table.sources().any(|source| source.name.ends_with(extension))
    {
        report.notices.push(Notice::UnknownExtension { output: name });
    }
    Ok(report)
}

fn extension_of(name: &str) -> &str {
    &name[stem(name).len()..]
}

impl ThawReport {
    pub(super) fn add(&mut self, other: Self) {
        self.rows += other.rows;
        self.outputs += other.outputs;
        self.exact_outputs += other.exact_outputs;
        self.notices.extend(other.notices);
    }

    fn closed(mut self, archives: &Collection) -> Self {
        self.notices.extend(archives.notices());
        self
    }
}

/// A query whose rows go to one output.
pub(super) struct Request<'a> {
    table: &'a CollectionTable,
    query: &'a Query,
    whole: Option<Whole<'a>>,
}

/// The one source that a query asks for all of.
struct Whole<'a> {
    outline: usize,
    position: usize,
    source: &'a Source,
}

impl<'a> Request<'a> {
    pub(super) fn new(table: &'a CollectionTable, query: &'a Query) -> Result<Self> {
        let found = match (&query.source, &table.outlines[..]) {
            (Some(name), _) => table.find_source(name)?,
            (None, [only]) if only.table.sources.len() == 1 => vec![(0, 0)],
            (None, _) => Vec::new(),
        };
        let whole = match found[..] {
            [(outline, position)] if query.is_whole() => {
                Some(Whole { outline, position, source: &table.outlines[outline].table.sources[position] })
            }
            _ => None,
        };
        Ok(Self { table, query, whole })
    }

    /// With no `format`, the sources decide.
    pub(super) fn write(
        &self,
        format: Option<Format>,
        create: impl FnOnce() -> Result<Box<dyn Sink>>,
    ) -> Result<ThawReport> {
        let written = |rows| ThawReport { rows, outputs: 1, ..ThawReport::default() };
        let is_json = |source: &Source| matches!(source.format.parse(), Ok(Format::Json | Format::JsonLines));
        let are_json = self
            .table
            .outlines
            .iter()
            .map(|outline| &outline.table.sources)
            .all(|sources| !sources.is_empty() && sources.iter().all(is_json));
        let chosen = format.unwrap_or(if are_json { Format::JsonLines } else { Format::Csv });
        let Some(Whole { outline, position, source }) = self.whole else {
            return self.table.scan(self.query)?.export(chosen, create()?).map(written);
        };
        let opened = self.table.open(outline)?;
        if source.exact && format.is_none_or(|format| format.to_string() == source.format) {
            let mut sink = create()?;
            opened.reader.restore(position, &mut sink)?;
            return sink.commit().map(|()| ThawReport { exact_outputs: 1, ..written(source.rows) });
        }
        // Typing would respell cells such as `1.10`, and these sources have no bytes to fall back on.
        let rows = match (source.format.parse().ok().filter(|_| has_transcript(source)), chosen) {
            (Some(Format::Xlsx), Format::Csv) | (Some(Format::Json), Format::Json | Format::JsonLines) => {
                let mut sink = create()?;
                opened.reader.transcribe(position, chosen, &mut sink)?;
                sink.commit().map(|()| source.rows)?
            }
            (Some(Format::Xml), Format::Xml) => {
                opened.reader.as_spelled().scan(self.query)?.export(chosen, create()?)?
            }
            _ => self.table.scan(self.query)?.export(chosen, create()?)?,
        };
        Ok(written(rows))
    }
}
