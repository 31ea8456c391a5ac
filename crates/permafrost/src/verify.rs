//! Checks an archive, and tells whether an original can go.

use std::io;
use std::path::Path;
use std::sync::Arc;

use permafrost_model::{Damage, ErrorKind, Quant, Result, map_in_order};
use permafrost_store::Object;

use crate::Format;
use crate::collection::{Task, decoded_bytes};
use crate::compare::first_difference;
use crate::write::input::Unwrapped;
use crate::write::sources::Sources;
use crate::write::spool;
use crate::{
    Archive, Collection, FreezeOptions, Keys, OperationError, Place, Progress, Query, ReadOptions, Resources,
    TableReader,
};

/// What to check beyond the archive itself.
#[derive(Clone, Debug, Default)]
pub struct VerifyOptions {
    /// Originals that the archive must hold.
    pub against: Vec<Place>,
    /// Where an original's bytes are not kept, its values will do.
    pub values: bool,
    /// How to read the originals for their values.
    pub read: ReadOptions,
    /// Without these, only the stored bytes of an encrypted archive are checked.
    pub keys: Keys,
    /// The memory to use, and who hears of the progress.
    pub resources: Resources,
}

/// What [`verify`] found.
#[derive(Debug, Default)]
pub struct Verdict {
    /// The parts that are not as they were written.
    pub damage: Vec<Damage>,
    /// Whether the only damage is an interrupted append, before which the archive is whole.
    pub torn: bool,
    /// Whether it is a salvage that lacks rows.
    pub partial: bool,
    /// The rows that were decoded; `None` if there was no key or too much damage.
    pub rows: Option<u64>,
    /// For each original, `Ok` with whether its very bytes are held, or why it must be kept.
    pub originals: Vec<Result<Held, String>>,
}

/// How an archive holds an original.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Held {
    /// It comes back byte for byte.
    Bytes,
    /// It is compressed, and what it unpacks to comes back byte for byte.
    Unpacked,
    /// Its rows come back.
    Values,
}

impl Verdict {
    /// Whether the archive is whole, undamaged, and holds every original that it was checked against.
    pub fn passes(&self) -> bool {
        self.damage.is_empty() && !self.partial && self.originals.iter().all(Result::is_ok)
    }
}

/// Checks every stored byte, then decodes every chunk and checks each source's digest.
pub fn verify(place: &Place, options: &VerifyOptions) -> Result<Verdict> {
    check(open(place, &options.keys)?, options)
}

/// Verifies the archives in parallel, going on past a bad one, and hands each verdict to `report` in order.
pub fn verify_each(
    archives: &Collection,
    options: &VerifyOptions,
    mut report: impl FnMut(&Place, Result<Verdict>) -> Result<()>,
) -> Result<()> {
    let archives = archives.clone().with_resources(options.resources.clone());
    archives.run(Verifying(options.clone()), |member, verdict| match archives.place(member) {
        Some(place) => report(place, verdict),
        None => Err(OperationError::NeedsFile.into()),
    })
}

struct Verifying(VerifyOptions);

impl Task for Verifying {
    type Opened = Result<Subject>;
    type Outcome = Result<Verdict>;

    fn open(&self, archives: &Collection, member: usize) -> (Self::Opened, u64) {
        let place = archives.place(member).ok_or(OperationError::NeedsFile.into());
        let subject = place.and_then(|place| open(place, &self.0.keys));
        // An original or a wreck may be of any size.
        let bytes = match &subject {
            Ok(Subject { archive: Ok(archive), .. }) if self.0.against.is_empty() => decoded_bytes(archive),
            _ => u64::MAX,
        };
        (subject, bytes)
    }

    fn finish(&self, subject: Self::Opened, resources: &Resources) -> Self::Outcome {
        check(subject?, &VerifyOptions { resources: resources.clone(), ..self.0.clone() })
    }
}

/// Stored bytes, which may not open as an archive.
struct Subject {
    place: Place,
    object: Arc<dyn Object>,
    archive: Result<Archive>,
}

fn open(place: &Place, keys: &Keys) -> Result<Subject> {
    let object = place.object()?;
    Ok(Subject { place: place.clone(), archive: Archive::from_object(object.clone(), keys), object })
}

fn check(Subject { place, object, archive }: Subject, options: &VerifyOptions) -> Result<Verdict> {
    let place = &place;
    object.read_all_ahead();
    let archive = match archive {
        Ok(archive) => {
            Archive { place: Some(place.clone()), ..archive }.with_resources(options.resources.clone()).allow_partial()
        }
        // With its catalog beyond healing, the checksums can still say where the damage is.
        Err(error) => {
            let damage =
                (error.kind() == ErrorKind::Damaged).then(|| permafrost_io::v2::find_damage(object).ok()).flatten();
            let damage =
                damage.filter(|damage| damage.iter().any(|damage| !damage.healable)).ok_or_else(|| error.at(place))?;
            return Ok(Verdict { damage, ..Verdict::default() });
        }
    };
    let damage = archive.reader.find_damage().map_err(|error| error.at(place))?;
    let mut verdict = Verdict { damage, partial: archive.summary().partial, ..Verdict::default() };
    verdict.torn = !verdict.damage.is_empty() && archive.jazmin.is_some() && verdict.damage == archive.healed();
    if !options.against.is_empty() {
        archive.check_readable()?;
    }
    if archive.summary().locked || verdict.damage.iter().any(|damage| !damage.healable) {
        return Ok(verdict);
    }
    let tables = archive.tables()?;
    tables.iter().try_for_each(decode)?;
    verdict.rows = Some(tables.iter().map(|table| table.table().rows).sum());
    let check = |original| match is_same_path(place, original) {
        true => Ok(Err("it is the archive itself".into())),
        false => check_original(&tables, original, options),
    };
    verdict.originals = options.against.iter().map(check).collect::<Result<_>>()?;
    Ok(verdict)
}

fn is_same_path(a: &Place, b: &Place) -> bool {
    if let (Place::Url(_), _) | (_, Place::Url(_)) = (a, b) {
        return matches!((a, b), (Place::Url(a), Place::Url(b)) if a.is_same_object(b));
    }
    let resolve = |place: &Place| place.path().unwrap_or(Path::new("/dev/stdin")).canonicalize().ok();
    resolve(a).is_some_and(|a| Some(a) == resolve(b))
}

fn decode(table: &TableReader) -> Result<()> {
    let sources = &table.table().sources;
    table.read_ahead(0..table.chunks()?.len())?;
    (0..sources.len())
        .filter(|&source| sources[source].exact)
        .try_for_each(|source| table.restore(source, &mut io::sink()))?;
    let chunks = table.chunks()?.iter().enumerate();
    let others = chunks.filter(|(_, chunk)| !sources.get(chunk.source).is_some_and(|source| source.exact));
    let others = others.map(|(index, _)| index);
    table.read_ahead(others.clone())?;
    map_in_order(others.map(Ok), table.window()?, |chunk| table.read(chunk).map(drop), Ok)
}

fn check_original(tables: &[TableReader], original: &Place, options: &VerifyOptions) -> Result<Result<Held, String>> {
    let Some(summary) = tables.first().map(|table| table.archive.summary()) else {
        return Ok(Err("the archive has no table".into()));
    };
    if summary.partial {
        return Ok(Err("the archive is a salvage that lacks rows".into()));
    }
    if summary.labels.as_ref().is_some_and(|labels| labels.quant != Quant::None)
        || tables.iter().any(|table| !table.table().losses.is_empty())
    {
        return Ok(Err("the archive's values were rounded".into()));
    }
    let mut input = Unwrapped::new(original.base_name(), original.open()?, &Progress::default())?;
    io::copy(&mut io::BufReader::with_capacity(1 << 18, &mut input.stream), &mut io::sink())?;
    input.origin.check_unchanged()?;
    let sources = tables.iter().flat_map(|table| table.table().sources.iter().map(move |source| (table, source)));
    let same: Vec<_> =
        sources.filter(|(_, source)| (source.bytes, source.sha256) == input.origin.fingerprint.get()).collect();
    if same.iter().any(|(_, source)| source.exact) {
        return Ok(Ok(if input.origin.is_compressed { Held::Unpacked } else { Held::Bytes }));
    }
    // Equal values are no proof where the digests show another file: its titles or spellings may say something else.
    let knows_its_sources = |table: &TableReader| {
        let sources = &table.table().sources;
        !sources.is_empty() && sources.iter().all(|source| source.format.parse::<Format>().is_ok())
    };
    if same.is_empty() && tables.iter().all(knows_its_sources) && !input.is_archive() {
        return Ok(Err("no source in the archive has the same bytes".into()));
    }
    if !options.values {
        return Ok(Err("the archive keeps values, not bytes; to compare those, add --values".into()));
    }
    if *original == Place::Pipe {
        return Err(OperationError::PipeTwice.into());
    }
    let candidates: Vec<_> = match same.is_empty() {
        true => tables.iter().map(|table| (table, None)).collect(),
        false => same.iter().map(|(table, source)| (*table, Some(source.name.clone()))).collect(),
    };
    Ok(compare_values(original, &candidates, options)?.map_or(Ok(Held::Values), Err))
}

/// Every table in the original must equal one of the candidates: a table, or one source's rows in it.
fn compare_values(
    original: &Place,
    candidates: &[(&TableReader, Option<String>)],
    options: &VerifyOptions,
) -> Result<Option<String>> {
    let settings = FreezeOptions { read: options.read.clone(), keys: options.keys.clone(), ..FreezeOptions::default() };
    let opener = settings.opener();
    for part in opener.open(original.clone().into())? {
        let mut rows = Sources::new(String::new(), opener.clone(), &options.read.text, vec![part], Vec::new());
        let spooled = spool(&mut rows, &options.resources, opener.limits)?;
        let mut differences = Vec::new();
        for (table, source) in candidates {
            let query = Query { source: source.clone(), ..Query::default() };
            match first_difference(spooled.scan(&Query::default())?, table.scan(&query)?)? {
                Some(_) if !table.table().partitioned_by.is_empty() => {
                    differences.push("the archive's rows were regrouped".into())
                }
                Some(difference) => differences.push(difference),
                None => break,
            }
        }
        if differences.len() == candidates.len() {
            return Ok(differences.into_iter().next());
        }
    }
    Ok(None)
}
