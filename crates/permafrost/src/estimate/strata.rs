//! Finds the files, and parts them by what it costs to freeze them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Instant;

use permafrost_model::{Error, Level, Result};
use permafrost_store::Modified;
use permafrost_tables::{Format, Wrapper, is_binary};
use sha2::{Digest, Sha256};

use super::EstimateOptions;
use crate::collection::is_archive_name;
use crate::names::{Names, extension};
use crate::tree::exclusions;
use crate::write::Walk;
use crate::{OperationError, Place};

/// No sample has more files, since each takes a few calls to the system to copy.
const MAX_SAMPLED_FILES: usize = 4000;
/// Where there are more than those, the files below this length are sampled apart from the others.
const SMALL_FILE_BYTES: u64 = 32 << 10;
/// A longer file whose name says little is told by its start.
const LOOKED_AT_BYTES: u64 = 256 << 10;
const MAX_LOOKS: usize = 2000;
/// Files of one length count as copies if they agree in this much of their start, middle and end.
const COMPARED_BYTES: u64 = 1 << 10;
const MAX_COMPARED_FILES: usize = 20_000;
/// However little of the inputs a stratum is, it gets this share of its usual sample.
const LEAST_SHARE: f64 = 0.125;
/// All of a stratum is frozen, rather than more than this share of it.
const NEARLY_ALL: f64 = 0.7;
/// Zip files under other names.
const ZIP_EXTENSIONS: [&str; 7] = [".zip", ".docx", ".pptx", ".odt", ".jar", ".whl", ".epub"];

pub(super) struct Population {
    pub(super) files: u64,
    pub(super) bytes: u64,
    pub(super) strata: Vec<Stratum>,
    /// What a freeze takes for the copies, which are in no stratum.
    pub(super) seconds: f64,
}

/// Files of one kind, in the order of their paths.
pub(super) struct Stratum {
    pub(super) kind: Kind,
    pub(super) files: Vec<File>,
    pub(super) bytes: u64,
    /// Whether they would be stored as those of a folder are, and not as named ones.
    pub(super) is_in_folder: bool,
}

pub(super) struct File {
    pub(super) place: Place,
    pub(super) path: String,
    pub(super) bytes: u64,
    pub(super) modified: Option<Modified>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// Rows that spell its bytes.
    Text,
    /// In no table.
    Bytes,
    /// What is inside it is stored.
    Compressed,
    Zip,
    Workbook,
    Xml,
    /// Parquet and Arrow.
    Typed,
}

impl Kind {
    /// About what two cores freeze in a second or two.
    fn sample_bytes(self, level: Level) -> u64 {
        let [fast, default, max] = match self {
            Self::Text => [96 << 10, 96 << 10, 3 << 10],
            Self::Bytes => [96 << 10, 6 << 10, 1 << 10],
            Self::Compressed | Self::Zip => [4 << 10, 4 << 10, 512],
            Self::Workbook => [1 << 10, 1 << 10, 128],
            Self::Xml => [32 << 10, 8 << 10, 1 << 10],
            Self::Typed => [16 << 10, 16 << 10, 512],
        };
        let kibibytes: u64 = match level {
            Level::Fast => fast,
            Level::Default => default,
            Level::Max => max,
        };
        kibibytes << 10
    }

    /// About how many times longer than such a file its content is.
    pub(super) fn expansion(self) -> u64 {
        if matches!(self, Self::Text | Self::Bytes | Self::Xml) { 1 } else { 6 }
    }

    /// `None` where the name says little.
    fn by_name(path: &str, is_in_folder: bool, repack: bool) -> Option<Self> {
        let ending = extension(path).to_ascii_lowercase();
        if Wrapper::inner_name(path) != path {
            let is_opened = !is_in_folder || ending.starts_with(".gz") || (repack && ending.starts_with(".zst"));
            return Some(if is_opened { Self::Compressed } else { Self::Bytes });
        }
        match ending.as_str() {
            ".tgz" => Some(Self::Compressed),
            ".log" | ".sql" => Some(Self::Text),
            zip if ZIP_EXTENSIONS.contains(&zip) => Some(Self::Zip),
            _ => Format::of_file_name(path).map(Self::of_format),
        }
    }

    fn by_start(file: &File, is_in_folder: bool) -> Result<Self> {
        let object = file.place.object()?;
        let head = object.read(0..object.size().min(Format::HEAD_BYTES as u64))?;
        Ok(match Format::detect(&file.path, &head) {
            _ if matches!(Wrapper::detect(&file.path, &head), Ok(Some(Wrapper::Gzip))) => Self::Compressed,
            Format::Xlsx => Self::Zip,
            format if format.is_typed() => Self::Typed,
            _ if is_binary(&head) => Self::Bytes,
            Format::Lines | Format::Xml if is_in_folder => Self::Bytes,
            format => Self::of_format(format),
        })
    }

    fn of_format(format: Format) -> Self {
        match format {
            Format::Xlsx => Self::Workbook,
            Format::Xml => Self::Xml,
            _ if format.is_typed() => Self::Typed,
            _ => Self::Text,
        }
    }
}

impl Population {
    pub(super) fn of(inputs: &[Place], options: &EstimateOptions) -> Result<Self> {
        let is_in_folder = inputs.iter().any(Place::is_folder);
        let files = find(inputs, is_in_folder, options)?;
        let (count, bytes) = (files.len() as u64, files.iter().map(|file| file.bytes).sum());
        let (mut groups, mut looks) = (BTreeMap::<_, Vec<File>>::new(), 0..MAX_LOOKS);
        for file in files {
            options.resources.cancel.check()?;
            let given = options.read.format.filter(|_| Wrapper::inner_name(&file.path) == file.path);
            let kind =
                match given.map(Kind::of_format).or(Kind::by_name(&file.path, is_in_folder, options.folders.repack)) {
                    Some(kind) => kind,
                    None if file.bytes >= LOOKED_AT_BYTES && looks.next().is_some() => {
                        Kind::by_start(&file, is_in_folder)?
                    }
                    None if file.path.contains(".log") => Kind::Text,
                    None => Kind::Bytes,
                };
            let is_apart = count > MAX_SAMPLED_FILES as u64 && file.bytes < SMALL_FILE_BYTES;
            groups.entry((kind, is_apart)).or_default().push(file);
        }
        let (mut strata, mut copied_bytes) = (Vec::new(), 0);
        for ((kind, _), mut files) in groups {
            if kind == Kind::Bytes {
                copied_bytes += drop_copies(&mut files)?;
            }
            strata.push(Stratum { kind, bytes: files.iter().map(|file| file.bytes).sum(), files, is_in_folder });
        }
        Ok(Self { files: count, bytes, strata, seconds: hashing_seconds(copied_bytes) })
    }

    /// The strata share a level's time, by how much of it each would take.
    pub(super) fn share_to_sample(&self, stratum: &Stratum, level: Level) -> f64 {
        let samples = |own: &Stratum| own.bytes.max(1) as f64 / own.kind.sample_bytes(level) as f64;
        let by_bytes = (1.0 / self.strata.iter().map(samples).sum::<f64>()).max(LEAST_SHARE / samples(stratum));
        let share = by_bytes.min(MAX_SAMPLED_FILES as f64 / stratum.files.len() as f64);
        if share > NEARLY_ALL { 1.0 } else { share }
    }
}

fn find(inputs: &[Place], is_in_folder: bool, options: &EstimateOptions) -> Result<Vec<File>> {
    if inputs.is_empty() {
        return Err(OperationError::NoInput.into());
    }
    let exclude = exclusions(&options.folders.exclude)?;
    let (mut files, mut names) = (Vec::new(), Names::default());
    for place in inputs {
        if !place.is_folder() {
            let path = names.distinct(&place.base_name());
            if place.is_stream() || (!is_in_folder && is_archive_name(path.as_ref())) {
                return Err(Error::from(OperationError::CannotSample).at(place));
            }
            files.push(File { place: place.clone(), path, bytes: place.object()?.size(), modified: None });
            continue;
        }
        let name = names.distinct(&String::from_utf8_lossy(&place.names()?.pop().unwrap_or(b"root".into())));
        let mut walk = Walk::default();
        walk.add(place, name.as_bytes(), &exclude, None)?;
        if let Some(special) = walk.specials.first() {
            return Err(Error::from(OperationError::SpecialFile).at(special.display()));
        }
        walk.sort();
        files.extend(walk.members.iter().filter(|member| member.entry.is_file()).filter_map(|member| {
            let (bytes, modified) = (member.entry.bytes, member.entry.attributes.modified);
            Some(File { place: member.place()?, path: member.name().into(), bytes, modified })
        }));
    }
    Ok(files)
}

/// Equal files are stored once, and a sample would seldom have both. Returns the length of those that it took out.
fn drop_copies(files: &mut Vec<File>) -> Result<u64> {
    let mut lengths = HashMap::<u64, usize>::new();
    files.iter().for_each(|file| *lengths.entry(file.bytes).or_default() += 1);
    let may_be_copy = |&at: &usize| {
        let File { bytes, place, .. } = &files[at];
        *bytes >= COMPARED_BYTES && lengths[bytes] > 1 && matches!(place, Place::File(_))
    };
    let mut suspects = Vec::from_iter((0..files.len()).filter(may_be_copy));
    suspects.sort_by_key(|&at| std::cmp::Reverse(files[at].bytes));
    let (mut seen, mut copies) = (HashSet::new(), HashSet::new());
    for at in suspects.into_iter().take(MAX_COMPARED_FILES) {
        let (object, last) = (files[at].place.object()?, files[at].bytes - COMPARED_BYTES);
        let parts = object.read_many(&[0, last / 2, last].map(|start| start..start + COMPARED_BYTES))?;
        if !seen.insert((last, Sha256::digest(parts.concat()))) {
            copies.insert(at);
        }
    }
    let mut positions = 0..;
    Ok(files.extract_if(.., |_| positions.next().is_some_and(|at| copies.contains(&at))).map(|file| file.bytes).sum())
}

/// How long all threads take over the digests of so many bytes.
fn hashing_seconds(bytes: u64) -> f64 {
    let (probe, start) = (vec![1; bytes.min(4 << 20) as usize], Instant::now());
    std::hint::black_box(Sha256::digest(&probe));
    start.elapsed().as_secs_f64() * bytes as f64 / (probe.len().max(1) * rayon::current_num_threads()) as f64
}
