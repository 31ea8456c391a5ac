//! Makes, of a part of a file, something that a freeze treats as it would that part.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use bytes::Bytes;
use permafrost_model::{Level, Result};
use permafrost_store::{Object, ObjectReader};
use permafrost_tables::{Format, Wrapper, is_binary, write_gzip};

use super::EstimateOptions;
use super::ending::{end_soundly, is_made_of_lines};
use super::strata::{File, Kind, Stratum};
use crate::fingerprint::Watched;
use crate::write::{Content, ReadPlan};
use crate::{Container, ErrorKind, Keys, TypedRows};

/// A file is not cut in more places than leave each part this long.
const LEAST_PART_BYTES: u64 = 256 << 10;
/// No more is unpacked of one file, however well it is compressed.
const MAX_UNPACKED_BYTES: u64 = 64 << 20;
/// Less of a compressed file may be too little for its first block, which in bzip2 has 900 kB of content.
const LEAST_BLOCK_BYTES: u64 = 1 << 20;

pub(super) struct Cutter<'a> {
    pub(super) stratum: &'a Stratum,
    pub(super) options: &'a EstimateOptions,
    /// From how many places of a file to cut, where its format allows a choice.
    pub(super) places: usize,
}

/// What stands for a part of one file.
#[derive(Default)]
pub(super) struct Cut {
    pub(super) pieces: Vec<Piece>,
    /// The length of that part.
    pub(super) covered_bytes: u64,
    /// What it took to get rows out of that part.
    pub(super) reading_seconds: f64,
}

pub(super) enum Piece {
    File { path: String, bytes: Bytes, is_in_folder: bool },
    Rows(SchemaRef, Vec<RecordBatch>),
}

impl Cutter<'_> {
    /// Takes about `length` bytes of the file.
    pub(super) fn cut(&self, file: &File, length: u64) -> Result<Cut> {
        let object = file.place.object()?;
        if length >= object.size() {
            return Ok(self.plain(&file.path, object.read(0..object.size())?));
        }
        let share = length as f64 / object.size() as f64;
        let cut = match self.stratum.kind {
            Kind::Text | Kind::Xml => self.text(&file.path, &*object, length).map(|text| self.plain(&file.path, text)),
            Kind::Bytes => {
                spread(&*object, length, self.places).map(|parts| self.plain(&file.path, parts.concat().into()))
            }
            Kind::Compressed => self.compressed(&file.path, &object, length),
            Kind::Zip => self.zipped(file, &object, share),
            Kind::Workbook => self.zipped(file, &object, share).and_then(|cut| self.with_rows(cut, file, share)),
            Kind::Typed if self.stratum.is_in_folder && !self.options.folders.repack => {
                self.with_rows(self.opaque(file, &*object, length)?, file, share)
            }
            Kind::Typed => self.with_rows(Cut { covered_bytes: length, ..Cut::default() }, file, share),
        };
        match cut {
            // A folder's file that is not what its name says is stored as bytes.
            Err(error) if matches!(error.kind(), ErrorKind::Input | ErrorKind::Limit | ErrorKind::Unsupported) => {
                let may_be_bytes = self.stratum.is_in_folder || matches!(self.stratum.kind, Kind::Zip | Kind::Workbook);
                if may_be_bytes { self.opaque(file, &*object, length) } else { Err(error) }
            }
            cut => cut,
        }
    }

    fn plain(&self, path: &str, bytes: Bytes) -> Cut {
        let covered_bytes = bytes.len() as u64;
        let piece = Piece::File { path: path.to_owned(), bytes, is_in_folder: self.stratum.is_in_folder };
        Cut { pieces: vec![piece], covered_bytes, ..Cut::default() }
    }

    /// Some of its bytes, under a name that promises nothing.
    fn opaque(&self, file: &File, object: &dyn Object, length: u64) -> Result<Cut> {
        let bytes = Bytes::from(spread(object, length, self.places)?.concat());
        let piece = Piece::File { path: format!("{}.bin", file.path), bytes, is_in_folder: true };
        Ok(Cut { pieces: vec![piece], covered_bytes: length, ..Cut::default() })
    }

    fn format_of(&self, path: &str, start: &[u8]) -> Format {
        self.options.read.format.unwrap_or_else(|| Format::detect(path, &start[..start.len().min(Format::HEAD_BYTES)]))
    }

    /// Whole records, of which the first is the file's first.
    fn text(&self, path: &str, object: &dyn Object, length: u64) -> Result<Bytes> {
        let head = object.read(0..length.min(LEAST_PART_BYTES))?;
        let format = self.format_of(path, &head);
        let places = if is_made_of_lines(&head, format) { self.places } else { 1 };
        let mut text = Vec::with_capacity(length as usize);
        for part in spread(object, length, places)? {
            let broken_line = memchr::memchr(b'\n', &part).filter(|_| !text.is_empty()).map_or(0, |end| end + 1);
            let mut records = part[broken_line..].to_vec();
            end_soundly(&mut records, format);
            text.append(&mut records);
        }
        Ok(text.into())
    }

    /// The start of some content, compressed again so that it takes the same way through a freeze.
    fn recompressed(&self, path: &str, mut start: Vec<u8>, is_in_folder: bool) -> Result<Piece> {
        if !is_binary(&start[..start.len().min(Format::HEAD_BYTES)]) {
            let format = self.format_of(path, &start);
            end_soundly(&mut start, format);
        }
        let mut bytes = Vec::new();
        write_gzip(&mut &start[..], &mut bytes)?;
        Ok(Piece::File { path: format!("{path}.gz"), bytes: bytes.into(), is_in_folder })
    }

    fn compressed(&self, path: &str, object: &Arc<dyn Object>, length: u64) -> Result<Cut> {
        let head = object.read(0..object.size().min(Format::HEAD_BYTES as u64))?;
        let Some(wrapper) = Wrapper::detect(path, &head)? else {
            return Ok(self.plain(path, self.text(path, &**object, length)?));
        };
        let read = Arc::new(AtomicU64::new(0));
        let counter = read.clone();
        let most = if wrapper == Wrapper::Gzip { length } else { length.max(LEAST_BLOCK_BYTES) };
        let stream = Watched::new(ObjectReader::new(object.clone()).take(most), move |bytes: &[u8]| {
            counter.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        });
        let mut content = Vec::new();
        // The stream breaks off, and what came before that is what is wanted.
        if let Err(error) = wrapper.open(Box::new(stream))?.take(MAX_UNPACKED_BYTES).read_to_end(&mut content)
            && content.is_empty()
        {
            return Err(error.into());
        }
        let read = read.load(Ordering::Relaxed).max(1);
        let covered_bytes = length.min(read);
        content.truncate((content.len() as u64 * covered_bytes / read) as usize);
        let piece = self.recompressed(Wrapper::inner_name(path), content, self.stratum.is_in_folder)?;
        Ok(Cut { pieces: vec![piece], covered_bytes, ..Cut::default() })
    }

    /// The same share of each file in it.
    #[cfg(feature = "xlsx")]
    fn zipped(&self, file: &File, object: &Arc<dyn Object>, share: f64) -> Result<Cut> {
        let mut cut = Cut { covered_bytes: (object.size() as f64 * share) as u64, ..Cut::default() };
        let has_tables = self.stratum.kind == Kind::Zip && file.path.to_ascii_lowercase().ends_with(".zip");
        for member in permafrost_tables::zipped_parts(object)? {
            let length = ((member.length as f64 * share) as u64).min(MAX_UNPACKED_BYTES);
            let mut start = Vec::new();
            member.bytes.take(length).read_to_end(&mut start)?;
            let path = format!("{}/{}{}", file.path, member.name, if has_tables { "" } else { ".bin" });
            if !start.is_empty() {
                cut.pieces.push(self.recompressed(&path, start, self.stratum.is_in_folder || !has_tables)?);
            }
        }
        Ok(cut)
    }

    #[cfg(not(feature = "xlsx"))]
    fn zipped(&self, file: &File, object: &Arc<dyn Object>, share: f64) -> Result<Cut> {
        self.opaque(file, &**object, (object.size() as f64 * share) as u64)
    }

    /// Adds the first rows of each table that the file's own reader gives.
    fn with_rows(&self, mut cut: Cut, file: &File, share: f64) -> Result<Cut> {
        let EstimateOptions { read, resources, .. } = self.options;
        let plan = ReadPlan::new(&Container::default(), Level::Fast, None, read, &Keys::default(), resources);
        let start = Instant::now();
        let mut share_read = 1.0;
        for (number, part) in
            plan.for_listed_files().open(file.path.clone(), file.place.clone().into())?.into_iter().enumerate()
        {
            match part.content {
                Content::Text(_, mut csv) => {
                    let mut text = Vec::new();
                    (&mut csv).take(MAX_UNPACKED_BYTES).read_to_end(&mut text)?;
                    let length = text.len() as u64 + io::copy(&mut csv, &mut io::sink())?;
                    text.truncate((length as f64 * share) as usize);
                    end_soundly(&mut text, Format::Csv);
                    let path = format!("{}.{number}.csv", file.path);
                    cut.pieces.push(Piece::File { path, bytes: text.into(), is_in_folder: false });
                }
                Content::Typed(format, rows) => {
                    let (piece, share) = first_rows(rows, count_rows(file, format)?, share)?;
                    cut.pieces.push(piece);
                    share_read = share;
                }
                Content::Dump(..) | Content::Stored(_) => {}
            }
        }
        cut.reading_seconds = start.elapsed().as_secs_f64() * share / share_read;
        Ok(cut)
    }
}

/// About `length` bytes in all, from evenly spaced places of which the first is the start.
fn spread(object: &dyn Object, length: u64, places: usize) -> Result<Vec<Bytes>> {
    let places = (length / LEAST_PART_BYTES).clamp(1, places as u64);
    let starts = (0..places).map(|place| object.size() / places * place);
    object.read_many(&Vec::from_iter(starts.map(|start| start..start + length / places)))
}

/// Without reading them, where the format says.
fn count_rows(file: &File, format: Format) -> Result<u64> {
    use permafrost_tables::typed;
    let limits = Container::default().chunk_limits(Level::Fast);
    let rows = match format {
        #[cfg(feature = "parquet")]
        Format::Parquet => return typed::count_parquet_rows(file.place.object()?),
        Format::ArrowStream => typed::read_arrow_stream(file.place.open()?.into_stream(), limits)?,
        _ => typed::read_arrow_file(file.place.object()?, limits)?,
    };
    rows.batches.map(|batch| Ok(batch?.num_rows() as u64)).sum()
}

/// A share of so many rows, and the share that had to be read for it.
fn first_rows(mut rows: TypedRows, count: u64, share: f64) -> Result<(Piece, f64)> {
    let wanted = (count as f64 * share).ceil() as usize;
    let (mut batches, mut read) = (Vec::new(), 0);
    while let Some(batch) = (read < wanted).then(|| rows.batches.next()).flatten() {
        let batch = batch?;
        batches.push(batch.slice(0, batch.num_rows().min(wanted - read)));
        read += batch.num_rows();
    }
    Ok((Piece::Rows(rows.schema, batches), (read as f64 / count.max(1) as f64).max(share)))
}
