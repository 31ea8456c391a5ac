//! One table of an old archive as it is without what a rewrite leaves out.

use std::collections::HashMap;
use std::ops::Range;

use arrow_schema::SchemaRef;
use bytes::Bytes;
use permafrost_model::ranges::{join, outside};
use permafrost_model::{Batch, Result, Source, map_in_order};
use permafrost_tables::excision::{Categories, Cuts, Cutter, Printed, without_rows};
use permafrost_tables::{Text, has_spelling, with_index_column, with_range_index};

use super::edits::digest_of;
use super::{DroppedFiles, Removal};
use crate::notice::first_of;
use crate::read::RowSet;
use crate::tree::{Contents, Extent, Run, SourceId};
use crate::write::folder::Move;
use crate::{OperationError, TableReader};

pub(super) struct Remains {
    pub(super) old: TableReader,
    /// The rows that go, by themselves or with their files.
    pub(super) left_out: RowSet,
    /// At their old positions. `None` for those that go.
    pub(super) sources: Vec<Option<Source>>,
    /// The old one, with a column for any index that was a range, and without the categories that go.
    pub(super) schema: SchemaRef,
    /// Whether rows go while their files stay.
    pub(super) is_edited: bool,
    /// For each source that stays, the number of its files and the first one's path.
    files: HashMap<usize, (usize, String)>,
    /// For each source with a spelling that stays in part.
    cuts: HashMap<usize, Cuts>,
    categories: Categories,
}

impl Remains {
    pub(super) fn of(old: &TableReader, removal: &Removal<'_>) -> Result<Self> {
        let mut remains = Self {
            old: old.clone(),
            left_out: RowSet::default(),
            sources: old.table().sources.iter().cloned().map(Some).collect(),
            schema: old.table().schema.clone(),
            is_edited: false,
            files: HashMap::new(),
            cuts: HashMap::new(),
            categories: Categories::default(),
        };
        match removal {
            Removal::Files(dropped) => remains.drop_files(dropped)?,
            Removal::Rows(erased) => erased.tables.get(&old.index()).map_or(Ok(()), |rows| remains.erase(rows))?,
        }
        Ok(remains)
    }

    pub(super) fn id(&self, source: usize) -> SourceId {
        SourceId { table: self.old.index() as u32, source: source as u32 }
    }

    /// Whether it is other than the old table.
    pub(super) fn has_changed(&self) -> bool {
        self.left_out.count() > 0 || self.sources.contains(&None)
    }

    fn runs_of(old: &TableReader, source: usize) -> Result<Vec<Run<'_>>> {
        Ok(old.owners()?.runs_in(source, 0..old.table().sources[source].rows).collect())
    }

    fn drop_files(&mut self, dropped: &DroppedFiles) -> Result<()> {
        let old = self.old.clone();
        for group in old.source_groups() {
            // Regrouped rows all count as those of their group's first source.
            let mut first_row = 0;
            for source in group.clone() {
                let runs = Self::runs_of(&old, source)?;
                let (going, staying): (Vec<_>, Vec<_>) = runs.iter().partition(|run| dropped.has(&old, run));
                for Run { rows, .. } in &going {
                    self.left_out.push(group.start, first_row + rows.start..first_row + rows.end);
                }
                first_row += old.table().sources[source].rows;
                let Some(first) = staying.first() else {
                    self.sources[source] = None;
                    continue;
                };
                self.files.insert(source, (staying.len(), first.path.to_string()));
                if !going.is_empty() {
                    self.shorten(source, self.left_out.count_in(source, 0..u64::MAX));
                    self.cut(source, self.text_of_runs(source, &staying))?;
                }
                // Its name may be that of a file which goes.
                let name = self.name_of(&[source]);
                let listed = self.sources[source].iter_mut().filter(|own| own.is_listed() && !dropped.is_empty());
                listed.for_each(|own| own.name.clone_from(&name));
            }
            let own = &self.sources[group];
            if own.contains(&None) && own.iter().any(Option::is_some) {
                return Err(old.archive.locate(OperationError::SourcesAreMixed));
            }
        }
        // The table's lists may be those of a file which goes. The files that stay keep their own.
        if self.left_out.count() > 0 {
            self.schema = self.find_categories()?.unlisted_in(&self.schema);
        }
        Ok(())
    }

    /// The bytes of a source that belong to some files. Nobody's lie in a transcript.
    fn text_of_runs(&self, source: usize, runs: &[&Run<'_>]) -> Option<Vec<Range<u64>>> {
        let extents = runs.iter().flat_map(|run| run.entry).flat_map(|entry| &entry.content);
        let own = extents.filter(|extent| extent.source == Some(self.id(source)));
        let mut ranges = own.map(|extent| extent.start..extent.end()).collect();
        join(&mut ranges);
        self.old.table().sources[source].exact.then_some(ranges)
    }

    fn erase(&mut self, rows: &RowSet) -> Result<()> {
        self.left_out = rows.clone();
        self.is_edited = true;
        for group in self.old.source_groups() {
            let mut count = self.left_out.count_in(group.start, 0..u64::MAX);
            for source in group.filter(move |_| count > 0) {
                // Nothing tells whose regrouped rows these are, so the first sources are said to lose them.
                let own = count.min(self.old.table().sources[source].rows);
                count -= own;
                self.shorten(source, own);
                self.cut(source, None)?;
                let unmarked = self.sources[source].iter_mut().filter(|own| !own.is_edited());
                unmarked.for_each(|own| own.notes.push(Source::EDITED));
            }
        }
        let table = self.old.table();
        if table.sources.len() == 1 && table.partitioned_by.is_empty() && !has_spelling(&table.sources[0]) {
            let indexed = with_range_index(&table.schema, &[(self.old.source_schema(0)?, table.rows)], false);
            self.schema = indexed.map_or(self.schema.clone(), Into::into);
        }
        self.categories = self.find_categories()?;
        self.schema = self.categories.unlisted_in(&self.schema);
        Ok(())
    }

    /// Its old digest would confirm a guess at the rows that it loses.
    fn shorten(&mut self, source: usize, rows: u64) {
        if let Some(own) = &mut self.sources[source] {
            own.rows -= rows;
            (own.bytes, own.sha256) = Default::default();
        }
    }

    /// Finds the text that goes with a source's rows. With `wanted`, other lines go too unless they lie there.
    fn cut(&mut self, source: usize, wanted: Option<Vec<Range<u64>>>) -> Result<()> {
        let old = &self.old;
        let own = &old.table().sources[source];
        if !has_spelling(own) {
            return Ok(());
        }
        let last_rows = Self::runs_of(old, source)?.into_iter().filter_map(|run| run.rows.last()).collect();
        let mut cutter = Cutter::for_files(last_rows, wanted);
        let print = |chunk| Ok((Printed::of(&old.read_whole(chunk)?)?, self.rows_leaving(chunk)?));
        let chunks = old.chunks_of(source..source + 1)?.map(Ok);
        map_in_order(chunks, old.window()?, print, |(printed, rows)| cutter.add(&printed, &rows))
            .map_err(|error| error.at(&own.name))?;
        let is_exact = own.exact;
        self.cuts.insert(source, cutter.finish());
        if is_exact {
            let all =
                Extent { source: Some(self.id(source)), start: 0, length: self.old.table().sources[source].bytes };
            let rest = self.uncut(all);
            let digest = digest_of(&mut Contents::new(&self.old.archive, rest.iter())?, &rest)?;
            self.sources[source].iter_mut().for_each(|own| (own.bytes, own.sha256) = digest);
        }
        Ok(())
    }

    /// Finds those that only the rows which go have.
    fn find_categories(&self) -> Result<Categories> {
        let old = &self.old;
        let infos = old.chunks()?;
        let is_typed = |source| !old.table().sources.get(source).is_some_and(has_spelling);
        let has_any = |&chunk: &usize| is_typed(infos[chunk].source) && Categories::occur_in(&infos[chunk].schema);
        let chunks = || (0..infos.len()).filter(has_any).map(Ok);
        let mut found = Categories::default();
        let going = |chunk| match self.rows_leaving(chunk)? {
            rows if rows.is_empty() => Ok(Categories::default()),
            rows => Categories::in_rows(&old.read_whole(chunk)?.columns, &rows),
        };
        map_in_order(chunks(), old.window()?, going, |own| {
            found.add(own);
            Ok(())
        })?;
        if found.is_empty() {
            return Ok(found);
        }
        let staying = |chunk| Categories::outside_rows(&old.read_whole(chunk)?.columns, &self.rows_leaving(chunk)?);
        map_in_order(chunks(), old.window()?, staying, |own| {
            found.subtract(&own);
            Ok(())
        })?;
        Ok(found)
    }

    /// The rows of a chunk that go, counted from its first.
    fn rows_leaving(&self, chunk: usize) -> Result<Vec<Range<usize>>> {
        let place = self.old.place_of(chunk)?;
        let all = place.first_row..place.first_row + self.old.chunks()?[chunk].rows;
        let in_chunk = |row: u64| (row - place.first_row) as usize;
        Ok(self.left_out.within(place.source, all).map(|rows| in_chunk(rows.start)..in_chunk(rows.end)).collect())
    }

    /// What is left of a chunk.
    pub(super) fn chunk(&self, chunk: usize) -> Result<Batch> {
        let mut batch = self.old.read_whole(chunk)?;
        let place = self.old.place_of(chunk)?;
        if self.is_edited && self.left_out.count_in(place.source, 0..u64::MAX) > 0 && batch.spelling.is_none() {
            batch.columns = with_index_column(batch.columns, place, &self.schema)?;
        }
        let first = self.old.chunks_of(place.source..place.source + 1)?.start;
        let cuts = self.cuts.get(&place.source).map_or(&[][..], |cuts| &cuts.in_chunks[chunk - first]);
        without_rows(&batch, &self.rows_leaving(chunk)?, cuts, &self.categories)
    }

    /// Whether a source stays, but not all of its text.
    pub(super) fn is_cut(&self, source: usize) -> bool {
        self.cuts.contains_key(&source)
    }

    /// What is left of a source's text, which is known to be short.
    pub(super) fn text_of(&self, source: usize) -> Result<Bytes> {
        if !self.is_cut(source) {
            return self.old.text_of(source);
        }
        let mut text = Vec::new();
        for chunk in self.old.chunks_of(source..source + 1)? {
            let printer = Text::of_source(&self.chunk(chunk)?)?;
            printer.parts().try_for_each(|rows| printer.print(rows).map(|part| text.extend(part)))?;
        }
        Ok(text.into())
    }

    /// The parts of an extent in one of its sources that stay.
    pub(super) fn uncut(&self, extent: Extent) -> Vec<Extent> {
        let cuts = extent.source.and_then(|id| self.cuts.get(&(id.source as usize)));
        let parts = outside(cuts.map_or(&[], |cuts| &cuts.in_bytes), extent.start..extent.end());
        parts.into_iter().map(|part| Extent { start: part.start, length: part.end - part.start, ..extent }).collect()
    }

    /// Where the old bytes of a source are, once the `later` moves have been made of what is left of them.
    pub(super) fn moves(&self, source: usize, later: &[Move]) -> Vec<Move> {
        let own = &self.old.table().sources[source];
        let all = Extent { source: Some(self.id(source)), start: 0, length: if own.exact { own.bytes } else { 0 } };
        let mut moves = Vec::new();
        let mut start = 0;
        for part in self.uncut(all) {
            for (range, to) in later {
                let shared = range.start.max(start)..range.end.min(start + part.length);
                if !shared.is_empty() {
                    let old = part.start + (shared.start - start)..part.start + (shared.end - start);
                    moves.push((old, to + (shared.start - range.start)));
                }
            }
            start += part.length;
        }
        moves
    }

    /// The name of the source that these become.
    pub(super) fn name_of(&self, sources: &[usize]) -> String {
        let mut files = sources.iter().filter_map(|source| self.files.get(source));
        let Some((count, first)) = files.next() else { return String::new() };
        first_of(count + files.map(|(count, _)| count).sum::<usize>(), first)
    }
}
