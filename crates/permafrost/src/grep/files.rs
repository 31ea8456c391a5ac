//! Goes through the files of each archive, and finds the quickest way to the text of each.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::ops::Range;

use permafrost_model::{Error, ErrorKind, Result};
use permafrost_store::ObjectReader;
use permafrost_tables::{Format, Frame, Wrapper, deflated, has_spelling, is_mixed};

use super::chunks::TextChunk;
use super::jobs::{Job, Search};
use super::streams::Jobs;
use crate::spool::Spool;
use crate::tree::{Contents, Entry, Extent, Kind, Method, RowSpan, Selector, SourceId, shown};
use crate::{Archive, Collection, OperationError, Place, Query, TableReader};

/// A source that the sieve lets pass is decoded again, so it gives up once that has happened this much more often than
/// not.
const MAX_PASSING_SURPLUS: i64 = 2;

/// Makes the jobs for one archive.
pub(super) struct Walker<'a, 'b> {
    archive: &'a Archive,
    selector: Option<&'a Selector<'a>>,
    search: &'a Search,
    jobs: &'a mut Jobs<'b>,
}

/// How the text of a listed file is had.
enum Way {
    /// It is all the text of one source.
    Source(SourceId),
    /// It has rows, and no lines.
    Rows,
    /// The sieve rules out all the sources that it lies in.
    RuledOut,
    Extents,
}

impl Walker<'_, '_> {
    /// Sends the jobs for all files, or for those that `source` stands for.
    pub(super) fn walk(
        archives: &Collection,
        source: Option<&str>,
        search: &Search,
        send: &mut dyn FnMut(Vec<Job>) -> Result<()>,
    ) -> Result<()> {
        let selector = source.map(|given| choose(archives, given)).transpose()?;
        let mut jobs = Jobs::new(search, send);
        let progress = &archives.resources().progress;
        progress.begin("searching", (archives.len() > 1).then_some(archives.len() as u64));
        for member in 0..archives.len() {
            jobs.archive = archives.place(member).cloned();
            let outcome = archives.borrow(member).and_then(|archive| {
                Walker { archive: &archive, selector: selector.as_ref(), search, jobs: &mut jobs }.walk_archive()
            });
            jobs.survive(outcome)?;
            // A job may hold its archive open.
            jobs.flush()?;
            progress.advance((archives.len() > 1).into());
        }
        Ok(())
    }

    fn is_chosen(&self, path: &str) -> bool {
        self.selector.is_none_or(|selector| selector.matches(path))
    }

    fn walk_archive(&mut self) -> Result<()> {
        self.archive.check_readable()?;
        for (name, table, sources) in named_sources(self.archive)? {
            if self.is_chosen(&name) {
                self.file(name.as_bytes(), |own| own.sources(name.as_bytes(), &table, sources))?;
            }
        }
        if let Ok(reader) = self.archive.jazmin() {
            for file in reader.files()? {
                let copy =
                    |mut sink: Box<dyn crate::Sink>| reader.read_file(&file, &mut sink).and_then(|()| sink.commit());
                let path = file.path.as_bytes();
                if self.is_chosen(&file.path) {
                    self.file(path, |own| own.jobs.stream(path, &mut ObjectReader::new(Spool::capture(copy)?)))?;
                }
            }
        }
        self.walk_list()
    }

    fn walk_list(&mut self) -> Result<()> {
        let tree = self.archive.tree()?;
        let files = tree.entries.iter().filter(|entry| entry.is_file() && self.is_chosen(&shown(&entry.path)));
        let mut files = Vec::from_iter(files.map(|file| (file, self.way_to(file))));
        files.sort_by_key(|(file, _)| file.main_place());
        self.rule_out(&mut files);
        let read = files.iter().filter(|(_, way)| matches!(way, Way::Extents));
        let extents = read.flat_map(|(file, _)| recipe_of(file).iter().chain(&file.content));
        let mut contents = Contents::new(self.archive, extents)?;
        for (file, way) in files {
            self.file(&file.path, |own| match way {
                Way::Source(id) => {
                    let source = id.source as usize;
                    own.sources(&file.path, &own.archive.table_of(id)?, source..source + 1)
                }
                Way::Rows => own.rows_of(file),
                Way::RuledOut => own.jobs.begin(&file.path, true),
                Way::Extents => own.extents(file, &mut contents),
            })?;
        }
        Ok(())
    }

    /// Makes one file's jobs. The search goes on if that fails.
    fn file(&mut self, path: &[u8], make: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.archive.resources.cancel.check()?;
        let outcome = make(self).map_err(|error| match error.kind() {
            // The others come from the archive, which they name.
            ErrorKind::Input => self.archive.locate(error.at(shown(path))),
            _ => error.at(shown(path)),
        });
        self.jobs.survive(outcome)
    }

    fn way_to(&self, file: &Entry) -> Way {
        let is_no_text = Format::of_file_name(&shown(&file.path)).is_some_and(|format| !format.is_text());
        if file.kind == Kind::Values || (is_no_text && !file.rows.is_empty()) {
            return Way::Rows;
        }
        match file.content[..] {
            [Extent { source: Some(id), start: 0, length }] if recipe_of(file).is_empty() => {
                let is_whole = |table: TableReader| table.table().sources[id.source as usize].bytes == length;
                if self.archive.table_of(id).is_ok_and(is_whole) { Way::Source(id) } else { Way::Extents }
            }
            _ => Way::Extents,
        }
    }

    /// Finds the files that lie wholly in sources without a word of the sieve. An extent in a source is of whole
    /// records, so no word spans two.
    fn rule_out(&self, files: &mut [(&Entry, Way)]) {
        let is_candidate = |file: &Entry, way: &Way| {
            matches!(way, Way::Extents)
                && recipe_of(file).is_empty()
                && file.content.iter().all(|own| own.source.is_some())
        };
        let mut seen = HashSet::new();
        let extents = files.iter().filter(|(file, way)| is_candidate(file, way)).flat_map(|(file, _)| &file.content);
        let sources = Vec::from_iter(extents.filter_map(|extent| extent.source).filter(|id| seen.insert(*id)));
        let ruled_out = self.sift(&sources);
        for (file, way) in files {
            let is_ruled_out = |extent: &Extent| extent.source.is_some_and(|id| ruled_out.get(&id) == Some(&true));
            if is_candidate(file, way) && file.content.iter().all(is_ruled_out) {
                *way = Way::RuledOut;
            }
        }
    }

    /// Whether each of the first sources is ruled out. Whatever fails here fails again when its files are read.
    fn sift(&self, sources: &[SourceId]) -> HashMap<SourceId, bool> {
        let is_ruled_out = |id: SourceId| {
            let table = self.archive.table_of(id)?;
            let mut chunks = table.chunks_of(id.source as usize..id.source as usize + 1)?;
            let is_whole = !self.archive.summary().partial;
            chunks.try_fold(is_whole, |so_far, index| {
                Ok::<_, Error>(so_far && TextChunk { table: table.clone(), index }.is_ruled_out(&self.search.pattern)?)
            })
        };
        let mut verdicts = HashMap::new();
        let surplus = std::cell::Cell::new(0);
        let sources = sources.iter().take_while(|_| surplus.get() < MAX_PASSING_SURPLUS).map(Ok);
        let window = self.archive.resources.window(crate::tree::MAX_WHOLE_SOURCE_BYTES / 2);
        let keep = |(id, is_ruled_out)| {
            surplus.set(surplus.get() + if is_ruled_out { -1 } else { 1 });
            verdicts.insert(id, is_ruled_out);
            Ok(())
        };
        drop(permafrost_model::map_in_order(sources, window, |&id| Ok((id, is_ruled_out(id)?)), keep));
        verdicts
    }

    /// One of a table's groups of sources.
    fn sources(&mut self, path: &[u8], table: &TableReader, sources: Range<usize>) -> Result<()> {
        let is_exact = table.table().sources.get(sources.start).is_some_and(|source| source.exact);
        self.jobs.begin(path, is_exact)?;
        self.text_of(table, sources, None)
    }

    fn rows_of(&mut self, file: &Entry) -> Result<()> {
        self.jobs.begin(&file.path, false)?;
        for &RowSpan { source: id, first_row, rows } in &file.rows {
            let table = self.archive.table_of(id)?;
            let source = id.source as usize;
            let is_part = rows != table.table().sources[source].rows;
            self.text_of(&table, source..source + 1, is_part.then_some(first_row..first_row.saturating_add(rows)))?;
        }
        Ok(())
    }

    /// The text that some sources spell, or else their rows as CSV.
    fn text_of(&mut self, table: &TableReader, sources: Range<usize>, rows: Option<Range<u64>>) -> Result<()> {
        let mut chunks = table.chunks_of(sources.clone())?;
        if rows.is_none() && table.table().sources.get(sources.start).is_some_and(has_spelling) {
            table.read_ahead(chunks.clone())?;
            return chunks.try_for_each(|index| self.jobs.chunk(TextChunk { table: table.clone(), index }));
        }
        let own = table.with_schema(table.source_schema(sources.start)?);
        let scan = own.scan_chunks(chunks, &Query { rows, ..Query::default() })?;
        self.jobs.push(Job::Text(Frame::new(scan.schema(), Format::Csv).opening))?;
        scan.tasks().try_for_each(|task| self.jobs.push(Job::Rows(task?, table.chunk_bytes()?)))
    }

    fn extents(&mut self, file: &Entry, contents: &mut Contents) -> Result<()> {
        if recipe_of(file).is_empty() {
            return self.jobs.stream(&file.path, &mut contents.reader(&file.content));
        }
        let mut recipe = Vec::new();
        contents.reader(recipe_of(file)).read_to_end(&mut recipe)?;
        if deflated::is_gzip(&recipe) {
            return self.jobs.stream(&file.path, &mut contents.reader(&file.content));
        }
        let members = deflated::named_members(&recipe)?;
        let lengths = members.iter().map(|(_, place)| place.end - place.start);
        let length = file.content.iter().map(|extent| extent.length).fold(0, u64::saturating_add);
        let mut content = contents.reader(&file.content);
        if lengths.sum::<u64>() != length {
            // A member without a name is still compressed, in a way that only the whole file tells.
            let whole = Spool::capture(|mut sink| {
                deflated::rebuild(&recipe, &mut content, &mut sink)?;
                sink.commit()
            })?;
            return self.jobs.stream(&file.path, &mut ObjectReader::new(whole));
        }
        for (name, place) in members {
            let mut member = (&mut content).take(place.end - place.start);
            let path = [&file.path, &b"/"[..], name].concat();
            self.file(&path, |own| own.jobs.stream(&path, &mut member))?;
            crate::fingerprint::drain(member)?;
        }
        Ok(())
    }
}

/// The extents of a file's recipe, unless its name shows that it has no members to be found there.
fn recipe_of(file: &Entry) -> &[Extent] {
    let path = shown(&file.path);
    let packing = file.packing().filter(|own| own.method == Method::Rebuild && Wrapper::inner_name(&path) == path);
    packing.map_or(&[], |packing| &packing.recipe)
}

/// The groups of sources that are files by themselves. One that is no single file goes by its table's name.
fn named_sources(archive: &Archive) -> Result<Vec<(String, TableReader, Range<usize>)>> {
    let mut named = Vec::new();
    for table in archive.tables()? {
        for group in table.source_groups() {
            let name = match table.table().sources.get(group.start) {
                Some(source) if source.is_listed() => continue,
                Some(source) if !is_mixed(source) => source.name.clone(),
                _ if table.table().name.is_empty() => archive.place().map(Place::base_name).unwrap_or_default(),
                _ => table.table().name.clone(),
            };
            named.push((name, table.clone(), group));
        }
    }
    Ok(named)
}

fn choose<'a>(archives: &Collection, given: &'a str) -> Result<Selector<'a>> {
    let has_match = |member, selector: &Selector<'_>| {
        let archive = archives.borrow(member)?;
        archive.check_readable()?;
        let embedded = archive.jazmin().map_or(Ok(Vec::new()), |reader| reader.files())?;
        Ok::<_, Error>(
            named_sources(&archive)?.iter().any(|(name, ..)| selector.matches(name))
                || embedded.iter().any(|file| selector.matches(&file.path))
                || archive.tree()?.entries.iter().any(|entry| selector.matches(&shown(&entry.path))),
        )
    };
    let any = |selector: &Selector<'_>| {
        (0..archives.len()).try_fold(false, |so_far, member| Ok(so_far || has_match(member, selector)?))
    };
    Ok(Selector::choose(given, any)?.ok_or_else(|| OperationError::NoSuchFile(given.to_owned()))?)
}
