//! Chooses what to write for a request, and where.

use std::path::Path;

use permafrost_model::{Result, Source};
use permafrost_store::{Overwrite, Sink, StoreError};
use permafrost_tables::{Format, Wrapper, has_transcript};

use super::{Archive, Query, TableReader};
use crate::names::{Names, file_name, stem};
use crate::{Notice, OperationError, Place};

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

/// Writes a table or a query's rows. A whole text source comes back as its own bytes, unless another format is wanted.
///
/// If `output` is a folder, or ends with a separator, every source is restored there under its own name.
pub fn thaw(archive: &Archive, output: &Place, options: &ThawOptions) -> Result<ThawReport> {
    archive.check_readable()?;
    let name = match output {
        Place::File(path) if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) => {
            return thaw_sources(archive, path, options);
        }
        Place::File(_) => Some(output.base_name()).filter(|_| options.format.is_none()),
        Place::Pipe => None,
    };
    let extension = name.as_deref().map(|name| (name, &name[stem(name).len()..]));
    if let Some((_, extension)) = extension
        .filter(|(name, extension)| Wrapper::inner_name(name) != *name || [".permafrost", ".jzm"].contains(extension))
    {
        return Err(OperationError::UnwritableFormat(extension.to_owned()).into());
    }
    let table = archive.table(options.table.as_deref())?;
    let has_own_extension =
        |source: &Source| extension.is_some_and(|(_, extension)| source.name[stem(&source.name).len()..] == *extension);
    let format = match whole_source(&table, &options.query)? {
        Some(source) if table.table().sources[source].exact && has_own_extension(&table.table().sources[source]) => {
            None
        }
        _ => options.format.or(name.as_deref().and_then(Format::of_file_name)),
    };
    let mut report = ThawReport::default();
    if let Some((name, extension)) =
        extension.filter(|(name, extension)| !extension.is_empty() && Format::of_file_name(name).is_none())
    {
        let is_own = table.table().sources.iter().any(|source| source.name.ends_with(extension));
        report.notices.extend((!is_own).then(|| Notice::UnknownExtension { output: name.to_owned() }));
    }
    write(&table, &options.query, format, || output.create(options.overwrite, &archive.place), &mut report)?;
    Ok(report.closed(archive))
}

/// The same, to any sink, which is committed.
pub fn thaw_into(archive: &Archive, sink: Box<dyn Sink>, options: &ThawOptions) -> Result<ThawReport> {
    let mut report = ThawReport::default();
    write(&archive.table(options.table.as_deref())?, &options.query, options.format, || Ok(sink), &mut report)?;
    Ok(report.closed(archive))
}

impl ThawReport {
    fn closed(mut self, archive: &Archive) -> Self {
        self.notices.extend(archive.healed().into_iter().map(Notice::Healed));
        self.notices.extend(archive.summary().partial.then_some(Notice::Partial));
        self
    }
}

/// The source that the query asks for all of.
fn whole_source(table: &TableReader, query: &Query) -> Result<Option<usize>> {
    let sources = &table.table().sources;
    let source = match &query.source {
        Some(name) => Some(table.find_source(name)?),
        None => (sources.len() == 1).then_some(0),
    };
    Ok(source.filter(|_| query.is_whole()))
}

fn write(
    table: &TableReader,
    query: &Query,
    format: Option<Format>,
    create: impl FnOnce() -> Result<Box<dyn Sink>>,
    report: &mut ThawReport,
) -> Result<()> {
    let sources = &table.table().sources;
    let is_wanted = |&source: &usize| {
        sources[source].exact && format.is_none_or(|format| format.to_string() == sources[source].format)
    };
    let whole = whole_source(table, query)?;
    report.outputs += 1;
    if let Some(source) = whole.filter(is_wanted) {
        let mut sink = create()?;
        table.restore(source, &mut sink)?;
        report.rows += sources[source].rows;
        report.exact_outputs += 1;
        return sink.commit();
    }
    let is_json = |source: &Source| matches!(source.format.parse(), Ok(Format::Json | Format::JsonLines));
    let usual = if !sources.is_empty() && sources.iter().all(is_json) { Format::JsonLines } else { Format::Csv };
    let format = format.unwrap_or(usual);
    // Typing would respell cells such as `1.10`, and these sources have no bytes to fall back on.
    let transcribed = whole.filter(|&source| has_transcript(&sources[source]));
    report.rows += match (transcribed, transcribed.and_then(|source| sources[source].format.parse().ok()), format) {
        (Some(source), Some(Format::Xlsx), Format::Csv)
        | (Some(source), Some(Format::Json), Format::Json | Format::JsonLines) => {
            let mut sink = create()?;
            table.transcribe(source, format, &mut sink)?;
            sink.commit().map(|()| sources[source].rows)?
        }
        (_, Some(Format::Xml), Format::Xml) => table.as_spelled().scan(query)?.export(format, create()?)?,
        _ => table.scan(query)?.export(format, create()?)?,
    };
    Ok(())
}

/// One file of a folder that is being restored.
struct Restored<'a> {
    table: &'a TableReader,
    source: Option<&'a Source>,
    /// `None` for the source's own bytes.
    format: Option<Format>,
}

impl<'a> Restored<'a> {
    fn all_of(table: &'a TableReader) -> Vec<Self> {
        let (sources, is_regrouped) = (&table.table().sources, !table.table().partitioned_by.is_empty());
        if sources.is_empty() || (is_regrouped && sources.len() > 1) {
            return vec![Self { table, source: None, format: Some(Format::Csv) }];
        }
        let format = |source: &Source| {
            source.format.parse().ok().filter(|format| *format != Format::Xlsx).unwrap_or(Format::Csv)
        };
        sources
            .iter()
            .map(|source| Self { table, source: Some(source), format: (!source.exact).then(|| format(source)) })
            .collect()
    }

    fn name(&self) -> String {
        match (self.source, self.format) {
            (Some(source), format) if format.is_none_or(|format| format.to_string() == source.format) => {
                file_name(&source.name)
            }
            (Some(source), _) if self.table.table().sources.len() > 1 => {
                file_name(&format!("{}.csv", stem(&source.name)))
            }
            _ => format!("{}.csv", file_name(&self.table.table().name)),
        }
    }
}

fn thaw_sources(archive: &Archive, folder: &Path, options: &ThawOptions) -> Result<ThawReport> {
    if !options.query.is_whole() || options.format.is_some() {
        return Err(OperationError::FolderTakesSources.into());
    }
    let tables =
        if options.table.is_some() { vec![archive.table(options.table.as_deref())?] } else { archive.tables()? };
    let mut files: Vec<Restored<'_>> = tables.iter().flat_map(Restored::all_of).collect();
    if let Some(name) = &options.query.source {
        let known = files.iter().filter_map(|file| Some(file.source?.name.clone())).collect();
        files.retain(|file| file.source.is_some_and(|source| source.name == *name));
        if files.is_empty() {
            return Err(OperationError::UnknownName { what: "source", name: name.clone(), known }.into());
        }
    }
    let mut names = Names::default();
    let paths: Vec<_> = files.iter().map(|file| folder.join(names.distinct(&file.name()))).collect();
    if let Some(path) = paths.iter().find(|path| options.overwrite == Overwrite::No && path.symlink_metadata().is_ok())
    {
        return Err(StoreError::Exists { path: path.clone() }.into());
    }
    std::fs::create_dir_all(folder).map_err(|cause| StoreError::File {
        action: "create",
        path: folder.into(),
        cause,
    })?;
    let mut report = ThawReport::default();
    for (file, path) in files.iter().zip(paths) {
        let query = Query { source: file.source.map(|source| source.name.clone()), ..Query::default() };
        report.notices.extend(file.format.map(|_| Notice::ThawedAsValues { source: path.display().to_string() }));
        write(
            file.table,
            &query,
            file.format,
            || Place::File(path).create(options.overwrite, &archive.place),
            &mut report,
        )?;
    }
    Ok(report.closed(archive))
}
