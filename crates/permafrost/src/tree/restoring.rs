//! Makes files again from their content, and checks each against its digest.

use std::io::{self, Read, Write};
use std::ops::Range;

use permafrost_model::{Error, Result, default_window, map_in_order};
use permafrost_store::ObjectReader;
use permafrost_tables::{Wrapper, deflated, write_gzip, write_zstd};

use super::{Contents, Entry, Extent, Kind, Method, Tree, shown};
use crate::fingerprint::{Fingerprint, Watched};
use crate::spool::Spool;
use crate::{Archive, OperationError};

/// Files up to this long are gathered in memory, and finished side by side. A batch of them is as long.
const BATCH_BYTES: u64 = 4 << 20;
const BATCH_FILES: usize = 256;
const COPY_BYTES: usize = 256 << 10;

/// Writes one file's bytes.
pub(crate) type Fill<'a> = &'a mut dyn FnMut(&mut dyn Write) -> Result<()>;

/// A small file's recipe and content, or why they could not be had.
type Gathered<'a> = (&'a Entry, Result<(Vec<u8>, Vec<u8>)>);

/// Calls `visit` for each of these files, from any thread, in the order in which their bytes are quickest to get.
pub(crate) fn restore_each(
    archive: &Archive,
    mut files: Vec<&Entry>,
    visit: impl Fn(&Entry, Fill<'_>) -> Result<()> + Sync,
) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    files.sort_by_key(|file| file.main_place());
    let progress = &archive.resources.progress;
    progress.begin("thawing", Some(files.iter().fold(0, |sum: u64, file| sum.saturating_add(file.bytes))));
    let mut contents = Contents::new(archive, files.iter().flat_map(|file| file.extents()))?;
    let mut files = files.into_iter();
    let mut next_batch = || {
        let mut batch = Vec::<Gathered<'_>>::new();
        let mut room = BATCH_BYTES;
        while let Some(file) = (room > 0 && batch.len() < BATCH_FILES).then(|| files.next()).flatten() {
            archive.resources.cancel.check()?;
            let length = file.extents().fold(0, |sum: u64, extent| sum.saturating_add(extent.length));
            if length > BATCH_BYTES {
                visit(file, &mut |out| {
                    let recipe = recipe_of(file, &mut contents)?;
                    assemble(archive, file, &recipe, &mut contents.reader(&file.content), out)
                })?;
                continue;
            }
            room = room.saturating_sub(length);
            let recipe = recipe_of(file, &mut contents);
            batch.push((file, recipe.and_then(|recipe| Ok((recipe, read_all(&mut contents, &file.content)?)))));
        }
        Ok((!batch.is_empty()).then_some(batch))
    };
    let finish = |(file, gathered): Gathered<'_>| {
        let mut gathered = Some(gathered);
        visit(file, &mut |out| {
            let (recipe, content) = gathered.take().ok_or(OperationError::ContentMissing)??;
            assemble(archive, file, &recipe, &mut &content[..], out)
        })
    };
    let batches = std::iter::from_fn(|| next_batch().transpose());
    map_in_order(batches, 2 * default_window(), |batch| batch.into_iter().try_for_each(finish), Ok)
}

pub(crate) fn recipe_of(file: &Entry, contents: &mut Contents) -> Result<Vec<u8>> {
    read_all(contents, file.packing().map_or(&[], |packing| &packing.recipe))
}

fn read_all(contents: &mut Contents, extents: &[Extent]) -> Result<Vec<u8>> {
    let length = extents.iter().fold(0, |sum: u64, extent| sum.saturating_add(extent.length));
    let length = usize::try_from(length).unwrap_or(usize::MAX);
    permafrost_model::check_room(length)?;
    let mut bytes = Vec::with_capacity(length);
    contents.reader(extents).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn assemble(archive: &Archive, file: &Entry, recipe: &[u8], content: &mut dyn Read, out: &mut dyn Write) -> Result<()> {
    let locate = |error: Error| error.at(shown(&file.path));
    let fingerprint = Fingerprint::default();
    let observe = |bytes: &[u8]| {
        fingerprint.add(bytes);
        archive.resources.progress.advance(bytes.len() as u64);
    };
    let is_intact = match &file.kind {
        Kind::Values => return export(archive, file, out),
        Kind::Packed(packing) if packing.method != Method::Rebuild => {
            let compress = if packing.method == Method::Gzip { write_gzip } else { write_zstd };
            compress(&mut Watched::new(content, observe), out).map_err(|error| locate(error.into()))?;
            fingerprint.get().1 == packing.content_sha256
        }
        Kind::Packed(_) => {
            deflated::rebuild(recipe, content, &mut Watched::new(out, observe)).map_err(locate)?;
            fingerprint.get() == (file.bytes, file.sha256)
        }
        _ => {
            let mut content = io::BufReader::with_capacity(file.bytes.min(COPY_BYTES as u64) as usize + 1, content);
            copy_buffered(&mut content, &mut Watched::new(out, observe)).map_err(|error| locate(error.into()))?;
            fingerprint.get() == (file.bytes, file.sha256)
        }
    };
    if is_intact { Ok(()) } else { Err(archive.locate(OperationError::DigestDiffers(shown(&file.path).into()))) }
}

/// Unlike `io::copy`, this writes as much at a time as the reader's buffer holds, however small that is.
fn copy_buffered(from: &mut impl io::BufRead, to: &mut dyn Write) -> io::Result<()> {
    while let bytes @ [_, ..] = from.fill_buf()? {
        to.write_all(bytes)?;
        let count = bytes.len();
        from.consume(count);
    }
    Ok(())
}

/// Writes a repacked file from its rows, in its own format and schema.
fn export(archive: &Archive, file: &Entry, out: &mut dyn Write) -> Result<()> {
    let [span] = file.rows[..] else { return Err(archive.locate(OperationError::ContentMissing)) };
    let table = archive.table_of(span.source)?;
    let source = span.source.source as usize;
    let own = &table.table().sources[source];
    let format = own.format.parse().ok().filter(|_| own.rows == span.rows);
    let format = format.ok_or_else(|| archive.locate(OperationError::ContentMissing).at(shown(&file.path)))?;
    let exported = Spool::capture(|sink| table.scan_sources(source..source + 1)?.export(format, sink).map(drop))?;
    Ok(copy_buffered(&mut io::BufReader::with_capacity(COPY_BYTES, ObjectReader::new(exported)), out)?)
}

/// What is inside a compressed file. Getting it takes no recipe to be followed.
pub(crate) struct Inner<'a> {
    pub(crate) outer: &'a Entry,
    /// Its place in the outer file's content. `None` for all of that.
    member: Option<Range<u64>>,
}

impl<'a> Inner<'a> {
    /// All that a compressed file unpacks to.
    pub(crate) fn all_of(outer: &'a Entry) -> Self {
        Self { outer, member: None }
    }

    /// `a.csv` for `a.csv.gz`, or `a.zip/b.csv` for a member of `a.zip`.
    pub(crate) fn find(archive: &Archive, tree: &'a Tree, path: &str) -> Result<Option<Self>> {
        let is_around = |file: &&Entry| file.packing().is_some() && Wrapper::inner_name(&shown(&file.path)) == path;
        if let Some(outer) = tree.entries.iter().find(is_around) {
            return Ok(Some(Self::all_of(outer)));
        }
        let mut splits =
            path.match_indices('/').filter_map(|(end, _)| Some((tree.find(&path.as_bytes()[..end])?, end)));
        let Some((outer, end)) = splits.find(|(outer, _)| outer.packing().is_some()) else { return Ok(None) };
        let recipe = recipe_of(outer, &mut Contents::new(archive, std::iter::empty())?)?;
        let mut members = deflated::named_members(&recipe)?.into_iter();
        let member = members.find(|(name, _)| shown(name) == path[end + 1..]);
        Ok(member.map(|(_, place)| Self { outer, member: Some(place) }))
    }

    /// The digest is that of all the content, so all of it is read.
    pub(crate) fn restore(&self, archive: &Archive, out: &mut dyn Write) -> Result<()> {
        let mut contents = Contents::new(archive, self.outer.content.iter())?;
        let fingerprint = Fingerprint::default();
        let content = Watched::new(contents.reader(&self.outer.content), |bytes: &[u8]| fingerprint.add(bytes));
        let mut content = io::BufReader::with_capacity(COPY_BYTES, content);
        let Range { start, end } = self.member.clone().unwrap_or(0..u64::MAX);
        copy_buffered(&mut (&mut content).take(start), &mut io::sink())?;
        copy_buffered(&mut (&mut content).take(end - start), &mut &mut *out)?;
        copy_buffered(&mut content, &mut io::sink())?;
        match self.outer.packing() {
            Some(packing) if packing.content_sha256 == fingerprint.get().1 => Ok(()),
            _ => Err(archive.locate(OperationError::DigestDiffers(shown(&self.outer.path).into()))),
        }
    }
}
