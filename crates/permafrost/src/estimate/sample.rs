//! A small likeness of a stratum: some of its small files, and the same share of each large one.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use permafrost_model::{Error, Result};
use permafrost_store::StoreError;
use tempfile::TempDir;

use super::cutting::{Cutter, Piece};
use super::strata::{File, Stratum};
use super::trial::{Laboratory, Trial};
use crate::names::relative_path;
use crate::spool::private_folder;
use crate::{Input, Place, TypedRows};

/// A sample has about this many pieces, if they are then no longer than the next constant says.
const PIECES: f64 = 32.0;
/// A file is not cut shorter than this, or else it would compress much worse than it does whole.
const PIECE_BYTES: std::ops::RangeInclusive<f64> = 32e3..=256e3;
/// Files are taken in runs, since neighbours share much, as one day's snapshot does with the next.
const RUN_FILES: usize = 8;
/// Where a sample has fewer files, each is cut from several places. A snapshot's rows drift, so not more.
const PLACES: usize = 8;

pub(super) struct Sample {
    /// The share of its stratum that was aimed at.
    pub(super) share: f64,
    /// The length of the originals' parts that it stands for.
    pub(super) covered_bytes: u64,
    /// What it took to get rows out of those parts, where freezing the sample does not do that again.
    pub(super) reading_seconds: f64,
    /// What it came to at the level that last froze it.
    pub(super) last_trial: Option<Trial>,
    files: usize,
    root: TempDir,
    /// The folders and files at the top of what is stored as a folder.
    in_folder: Vec<PathBuf>,
    named: Vec<PathBuf>,
    rows: Vec<(SchemaRef, Vec<RecordBatch>)>,
}

impl Sample {
    pub(super) fn draw(stratum: &Stratum, share: f64, laboratory: &Laboratory<'_>) -> Result<Self> {
        let chosen = choose(stratum, share);
        let mut sample = Self {
            share,
            covered_bytes: 0,
            reading_seconds: 0.0,
            last_trial: None,
            files: chosen.len(),
            root: private_folder()?,
            in_folder: Vec::new(),
            named: Vec::new(),
            rows: Vec::new(),
        };
        let cutter = Cutter { stratum, options: laboratory.options, places: (PLACES / chosen.len()).max(1) };
        for (file, bytes) in chosen {
            laboratory.options.resources.cancel.check()?;
            let cut = cutter.cut(file, bytes).map_err(|error| error.at(&file.place))?;
            sample.covered_bytes += cut.covered_bytes;
            sample.reading_seconds += cut.reading_seconds;
            cut.pieces.into_iter().try_for_each(|piece| sample.add(piece, file))?;
        }
        Ok(sample)
    }

    /// How many times larger the stratum is.
    pub(super) fn scale(&self, stratum: &Stratum) -> f64 {
        // A file counts for this much beside its bytes, so that empty ones count too.
        let weight = |bytes: u64, files: usize| bytes as f64 + files as f64;
        weight(stratum.bytes, stratum.files.len()) / weight(self.covered_bytes, self.files)
    }

    fn add(&mut self, piece: Piece, original: &File) -> Result<()> {
        let (name, bytes, is_in_folder) = match piece {
            Piece::File { path, bytes, is_in_folder } => (path, bytes, is_in_folder),
            Piece::Rows(schema, batches) => {
                self.rows.push((schema, batches));
                return Ok(());
            }
        };
        let top = self.root.path().join(if is_in_folder { "folder" } else { "named" });
        let path = top.join(relative_path(&name));
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(&top))?;
            let mut file = fs::File::create(&path)?;
            std::io::Write::write_all(&mut file, &bytes)?;
            // For a small file, its time is a good part of what it costs.
            let since =
                original.modified.and_then(|time| Some(Duration::new(time.seconds.try_into().ok()?, time.nanoseconds)));
            since.and_then(|since| UNIX_EPOCH.checked_add(since)).map_or(Ok(()), |time| file.set_modified(time))
        };
        write()
            .map_err(|cause| Error::from(StoreError::File { action: "write the sample", path: path.clone(), cause }))?;
        match is_in_folder {
            true => self.in_folder = vec![top],
            false => self.named.push(path),
        }
        Ok(())
    }

    /// The inputs of each freeze that it takes, since named files and a folder are not stored alike in one.
    pub(super) fn freezes(&self) -> impl Iterator<Item = Vec<Input>> {
        let files = |paths: &[PathBuf]| Vec::from_iter(paths.iter().map(|path| Input::from(Place::File(path.clone()))));
        let rows = self.rows.iter().map(|(schema, batches)| Input::Rows {
            name: "rows".to_owned(),
            rows: TypedRows { schema: schema.clone(), batches: Box::new(batches.clone().into_iter().map(Ok)) },
        });
        let named = files(&self.named).into_iter().chain(rows).collect();
        [files(&self.in_folder), named].into_iter().filter(|inputs| !inputs.is_empty())
    }
}

/// The files to take, each with how much of it. Every byte of the stratum has the same chance.
fn choose(stratum: &Stratum, share: f64) -> Vec<(&File, u64)> {
    let least = (stratum.bytes as f64 * share / PIECES).clamp(*PIECE_BYTES.start(), *PIECE_BYTES.end());
    let piece = |file: &File| ((file.bytes as f64 * share).max(least) as u64).min(file.bytes);
    // Each place in a run has a credit, and takes a file whenever that reaches one.
    let mut credits = [0.5; RUN_FILES];
    let mut chosen = Vec::new();
    for (at, file) in stratum.files.iter().enumerate() {
        let credit = &mut credits[at % RUN_FILES];
        *credit += (share * (file.bytes + 1) as f64 / (piece(file) + 1) as f64).min(1.0);
        if *credit >= 1.0 {
            *credit -= 1.0;
            chosen.push((file, piece(file)));
        }
    }
    if chosen.is_empty() {
        chosen.extend(stratum.files.iter().max_by_key(|file| file.bytes).map(|file| (file, piece(file))));
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::super::strata::Kind;
    use super::*;

    fn stratum(lengths: impl IntoIterator<Item = u64>) -> Stratum {
        let file = |(at, bytes): (usize, u64)| File { place: Place::Pipe, path: at.to_string(), bytes, modified: None };
        let files = Vec::from_iter(lengths.into_iter().enumerate().map(file));
        Stratum { kind: Kind::Text, bytes: files.iter().map(|file| file.bytes).sum(), files, is_in_folder: true }
    }

    #[test]
    fn small_files_are_taken_in_runs_and_large_ones_are_cut() {
        let small = stratum([100; 64]);
        let names = choose(&small, 0.25).into_iter().map(|(file, _)| file.path.parse::<usize>().unwrap());
        assert_eq!(Vec::from_iter(names), Vec::from_iter((8..16).chain(40..48)));
        let large = stratum([40 << 20, 8 << 20]);
        assert_eq!(Vec::from_iter(choose(&large, 0.25).into_iter().map(|(_, bytes)| bytes)), [10 << 20, 2 << 20]);
    }
}
