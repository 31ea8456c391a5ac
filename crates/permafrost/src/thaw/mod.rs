//! Chooses what to write for a request, and where.

mod file;
mod folder;
mod sources;

use arrow_schema::{DataType, Field, Schema};
use permafrost_model::{Result, Source};
use permafrost_store::{Overwrite, Sink};
use permafrost_tables::{Format, Wrapper, has_spelling, is_mixed};

use self::file::Listings;
use self::folder::{Folder, thaw_files};
use crate::collection::is_archive_name;
use crate::names::extension;
use crate::read::Outline;
use crate::tree::{Entry, Selector, is_from_path};
use crate::{Collection, CollectionTable, Notice, OperationError, Place, Query, TableReader};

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
/// comes back as its own bytes, unless another format is wanted, and a whole typed source in its own schema.
///
/// If `output` is a folder, or ends with a separator, every file is restored there under its own path.
pub fn thaw(archives: impl Into<Collection>, output: &Place, options: &ThawOptions) -> Result<ThawReport> {
    let archives = archives.into();
    let folder =
        Folder::named(output).map_or_else(|| Folder::implied(output, &archives, options), |own| Ok(Some(own)))?;
    let mut report = match folder {
        Some(folder) => thaw_files(&archives, &folder, options)?,
        None => thaw_table(&archives, output, options)?,
    };
    report.notices.extend(archives.notices());
    Ok(report)
}

/// Does as [`thaw`] does, to any sink, which is committed.
pub fn thaw_into(archives: impl Into<Collection>, sink: Box<dyn Sink>, options: &ThawOptions) -> Result<ThawReport> {
    let archives = archives.into();
    let listings = Listings::read(&archives, options)?;
    let report = match listings.wanted_file(&archives, options, "")? {
        Some(file) => file.write(sink)?,
        None => write_query(&listings.table(&archives, options)?, &options.query, options.format, || Ok(sink))?,
    };
    Ok(ThawReport { notices: archives.notices(), ..report })
}

impl Collection {
    /// The table that a request is about: the one that it names, or else the one that its files have rows in.
    pub fn table_for(&self, options: &ThawOptions) -> Result<CollectionTable> {
        Listings::read(self, options)?.table(self, options)
    }

    /// The table of this name, or the only one, or else the one that the files of a `source` have rows in.
    pub fn table_with(&self, name: Option<&str>, source: Option<&str>) -> Result<CollectionTable> {
        match (self.table(name), name, source) {
            (Err(error), None, Some(source)) if error.kind() == permafrost_model::ErrorKind::Usage => {
                let query = Query { source: Some(source.to_owned()), ..Query::default() };
                self.table_for(&ThawOptions { query, ..ThawOptions::default() })
            }
            (table, ..) => table,
        }
    }
}

fn thaw_table(archives: &Collection, output: &Place, options: &ThawOptions) -> Result<ThawReport> {
    // Its name picks the format, unless one was given.
    let name = if *output == Place::Pipe || options.format.is_some() { String::new() } else { output.base_name() };
    let ending = extension(&name);
    let listings = Listings::read(archives, options)?;
    if let Some(file) = listings.wanted_file(archives, options, ending)? {
        return file.write(output.create_within(file.archive.access(), options.overwrite, archives.places())?);
    }
    let named_format = format_of_output(&name)?;
    let table = listings.table(archives, options)?;
    let whole = whole_source(&table, &options.query)?.map(|(outline, source)| &outline.table.sources[source]);
    let is_own_name = whole.is_some_and(|source| source.exact && extension(&source.name) == ending);
    let format = options.format.or(named_format.filter(|_| !is_own_name));
    let create = || output.create_within(table.access, options.overwrite, archives.places());
    let mut report = write_query(&table, &options.query, format, create)?;
    if !ending.is_empty() && named_format.is_none() && !table.sources().any(|source| source.name.ends_with(ending)) {
        report.notices.push(Notice::UnknownExtension { output: name });
    }
    Ok(report)
}

/// The format that an output's name picks. Rows are never written under the name of a compressed file or an archive.
pub(crate) fn format_of_output(name: &str) -> Result<Option<Format>> {
    if Wrapper::inner_name(name) != name || is_archive_name(name.as_ref()) {
        return Err(OperationError::UnwritableFormat(extension(name).to_owned()).into());
    }
    Ok(Format::of_file_name(name))
}

/// The one source that a query asks for all of: its table, and its position there.
fn whole_source<'a>(table: &'a CollectionTable, query: &Query) -> Result<Option<(&'a Outline, usize)>> {
    let mut found = match (&query.source, &table.outlines[..]) {
        (Some(given), _) => find_sources(&table.outlines, given)?,
        (None, [only]) if only.table.sources.len() == 1 => vec![(0, 0)],
        (None, _) => Vec::new(),
    };
    if found.len() > 1 {
        // The copies of a source that several archives hold have no chunks that count.
        found.retain(|&(at, source)| table.outlines[at].chunks.iter().any(|chunk| chunk.source == source));
    }
    let [(at, source)] = found[..] else { return Ok(None) };
    let outline = &table.outlines[at];
    let own = &outline.table.sources[source];
    // The text of a listed source is no file's, and no source has the keys in its path.
    let has_path_keys = outline.table.schema.fields().iter().any(|field| is_from_path(field));
    let stands_alone = !is_mixed(own) && !(own.is_listed() && (own.exact || has_path_keys));
    Ok((query.is_whole() && stands_alone).then_some((outline, source)))
}

/// The positions of the tables and of the sources that a path, a name or a glob stands for. Where files share
/// sources, none are told.
fn find_sources(outlines: &[Outline], given: &str) -> Result<Vec<(usize, usize)>> {
    let sources = outlines.iter().enumerate().flat_map(|(table, outline)| {
        outline.table.sources.iter().enumerate().map(move |(position, source)| (source, (table, position)))
    });
    let selector = Selector::choose(given, |selector| Ok(sources.clone().any(|(own, _)| selector.matches(&own.name))))?;
    let found =
        sources.clone().filter(|(own, _)| selector.as_ref().is_some_and(|selector| selector.matches(&own.name)));
    let is_shared = sources.clone().any(|(own, _)| own.is_listed()) && !found.clone().all(|(own, _)| own.name == given);
    Ok(found.filter(|_| !is_shared).map(|(_, position)| position).collect())
}

/// With no `format`, the sources decide.
fn write_query(
    table: &CollectionTable,
    query: &Query,
    format: Option<Format>,
    create: impl FnOnce() -> Result<Box<dyn Sink>>,
) -> Result<ThawReport> {
    let is_json = |source: &Source| matches!(source.format.parse(), Ok(Format::Json | Format::JsonLines));
    let mut sources = table.outlines.iter().map(|outline| &outline.table.sources);
    let are_json = sources.all(|sources| !sources.is_empty() && sources.iter().all(is_json));
    let chosen = format.unwrap_or(if are_json { Format::JsonLines } else { Format::Csv });
    let Some((outline, source)) = whole_source(table, query)? else {
        return table
            .with_range_index(!chosen.is_typed())
            .scan(query)?
            .export(chosen, create()?)
            .map(ThawReport::of_one);
    };
    let own = &outline.table.sources[source];
    let is_own_bytes = own.exact && format.is_none_or(|format| format.to_string() == own.format);
    write_source(&outline.open()?, source, (!is_own_bytes).then_some(chosen), create()?)
}

/// Writes all of one source: in a `format`, or else as its own bytes.
fn write_source(
    table: &TableReader,
    source: usize,
    format: Option<Format>,
    mut sink: Box<dyn Sink>,
) -> Result<ThawReport> {
    let own = &table.table().sources[source];
    let Some(format) = format else {
        sink.expect(own.bytes);
        table.restore(source, &mut sink)?;
        return sink.commit().map(|()| ThawReport { exact_outputs: 1, ..ThawReport::of_one(own.rows) });
    };
    // Typing would respell cells such as `1.10`, which these formats can hold as they were.
    let rows = match (own.format.parse().ok().filter(|_| has_spelling(own)), format) {
        (Some(Format::Xlsx), Format::Csv) | (Some(Format::Json), Format::Json | Format::JsonLines) => {
            table.transcribe(source, format, &mut sink)?;
            sink.commit().map(|()| own.rows)?
        }
        (Some(Format::Xml), Format::Xml) => {
            let text = table.schema.fields().iter().map(|field| Field::new(field.name(), DataType::Utf8, true));
            let as_spelled = table.with_schema(Schema::new(Vec::from_iter(text)).into());
            as_spelled.scan_chunks(table.chunks_of(source..source + 1)?, &Query::default())?.export(format, sink)?
        }
        _ => table.scan_sources(source..source + 1)?.export(format, sink)?,
    };
    Ok(ThawReport::of_one(rows))
}

impl ThawReport {
    fn of_one(rows: u64) -> Self {
        Self { rows, outputs: 1, ..Self::default() }
    }

    fn of_file(file: &Entry) -> Self {
        let rows = file.rows.iter().fold(0, |sum: u64, span| sum.saturating_add(span.rows));
        Self { exact_outputs: file.is_exact().into(), ..Self::of_one(rows) }
    }

    fn add(&mut self, other: Self) {
        self.rows = self.rows.saturating_add(other.rows);
        self.outputs += other.outputs;
        self.exact_outputs += other.exact_outputs;
        self.notices.extend(other.notices);
    }
}
