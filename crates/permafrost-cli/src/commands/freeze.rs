//! `permafrost freeze`

use std::path::{Path, PathBuf};

use clap::Args;
use permafrost::{ContainerChoice, Format, FreezeOptions, Input, Keys, Level, Place, Predictor, Quant, Result};

use super::jzm::JzmFlags;
use crate::Context;
use crate::flags::{self, FolderFlags, KeyFlags, Purpose, ReadFlags};
use crate::output::OutputFlags;
use crate::terminal::{count, ratio, size};

const OUTPUT_HELP: &str = "The archive to write; `-` is standard output [default: the input's name, with .permafrost]";

/// Beside those of the table formats, the extensions that tell only what kind of file it is.
const KIND_EXTENSIONS: [&str; 12] =
    ["bz2", "dat", "gz", "gzip", "jzm", "log", "permafrost", "txt", "xz", "zip", "zst", "zstd"];

/// Store folders or files in a new archive
///
/// Every file in a folder is kept byte for byte. CSV, JSON, logs, SQL dumps and other
/// tabular files also become tables that you can query. A Parquet, Arrow or compressed
/// file that you name by itself keeps its contents, but not its exact bytes.
///
/// The originals are left alone. Run `verify --against` before you delete them.
/// To encrypt the archive, give a key or a password.
#[derive(Args)]
#[command(mut_arg("output", |output| output.help(OUTPUT_HELP)))]
#[command(
    verbatim_doc_comment,
    after_help = "Examples:
  # Archive a folder
  permafrost freeze data/ -o data.permafrost

  # Archive one file, encrypted with a key from `keygen`
  permafrost freeze sales.csv -o sales.permafrost --key-file vault.key

  # Join many files into one table, as small as possible
  permafrost freeze logs/*.jsonl.gz --table logs --level max -o logs.permafrost"
)]
pub struct Freeze {
    /// Folders, files of any kind, or archives to convert or merge; `-` is standard input
    #[arg(required = true, value_name = "IN", value_parser = flags::place())]
    inputs: Vec<Place>,
    #[command(flatten)]
    output: OutputFlags,
    /// The archive's format: 2, or for other libraries 1.3 (permafrost-framework) or jzm (JAZMIN) [default: 2, or jzm
    /// for an output named .jzm]
    #[arg(long, value_parser = ["2", "1.3", "jzm"])]
    format: Option<String>,
    /// How hard to compress; max is far slower, both to write and to read [default: default]
    #[arg(long, value_parser = flags::level())]
    level: Option<Level>,
    /// The compressor: zstd, lzma2 or zpaq for format 1.3; none, deflate or brotli for jzm. In format 2, the first
    /// three mean the levels fast, default and max
    #[arg(short, long, value_name = "NAME")]
    codec: Option<String>,
    /// Join all inputs into one table with this name; or, from one input with several tables, take only this one
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// Round floats and timestamps to save space; the original files then cannot be restored
    #[arg(short, long, default_value = "none", value_parser = flags::one_of(&Quant::ALL, Quant::name))]
    quant: Quant,
    /// Sort the rows by these columns, for faster queries; the original files then cannot be restored
    #[arg(short, long, value_name = "COLUMNS")]
    partition_by: Vec<String>,
    /// Store at most this many rows in each chunk; a query skips whole chunks, so smaller ones let it skip more
    #[arg(long, value_name = "N", value_parser = flags::chunk_rows())]
    chunk_rows: Option<usize>,
    /// Speed up searches in this column, with a Bloom filter (format 2) or a sorted or trigram index (jzm)
    #[arg(long, value_name = "COLUMN[:trigram]")]
    index: Vec<String>,
    /// How much recovery data to add, with which damage is repaired; 0 adds none [default: 1]
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(..=100))]
    parity: Option<u8>,
    /// Choose how a column is encoded in format 1.3
    #[arg(long, value_name = "COLUMN=NAME", value_parser = flags::parse_assignment::<Predictor>)]
    predictor: Vec<(String, Predictor)>,
    /// A note to store with the archive
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
    /// Record how many days each file must be kept, for `erase --expired`; 0 means that none ever expires
    #[arg(long, value_name = "N")]
    retention_days: Option<u32>,
    /// When converting an archive, allow the loss of files that are not part of a table
    #[arg(long)]
    drop_files: bool,
    #[command(flatten)]
    folders: FolderFlags,
    #[command(flatten)]
    jzm: JzmFlags,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    keys: KeyFlags,
    /// Encrypt with this public key from `keygen --recipient`; only its secret half can read the archive
    #[arg(long, value_name = "KEY")]
    recipient: Vec<String>,
    /// Use the keys only to open the inputs, and write an unencrypted archive
    #[arg(long, conflicts_with = "recipient")]
    decrypt: bool,
}

impl Freeze {
    pub fn run(self, context: &Context) -> Result<()> {
        let output = self.output.prepare_archive(self.beside_input(), &self.keys)?;
        let (container, level) = self.choice().resolve(&output)?;
        let options = FreezeOptions {
            container,
            level,
            keys: Keys::or_environment(self.keys.keyring(&self.recipient, Purpose::Lock)?)?,
            chunk_rows: self.chunk_rows,
            table: self.table,
            read: self.read.into(),
            folders: self.folders.into(),
            quant: self.quant,
            partition_by: flags::split_names(&self.partition_by),
            keep_order: false,
            comment: self.comment,
            retention_days: self.retention_days,
            created: None,
            decrypt: self.decrypt,
            drop_files: self.drop_files,
            overwrite: self.output.overwrite(),
            resources: context.resources.clone(),
        };
        let report = permafrost::freeze(self.inputs.into_iter().map(Input::from).collect(), &output, &options)?;

        context.terminal.notices(&report.notices);
        let tables = if report.tables.len() > 1 {
            format!(" in {}", count(report.tables.len() as u64, "table"))
        } else {
            String::new()
        };
        let files = if report.files > 0 { format!("{}, ", count(report.files, "file")) } else { String::new() };
        let (before, after) = (report.source_bytes, report.archive_bytes);
        let gain = if before > 0 { format!(" ({})", ratio(before, after)) } else { String::new() };
        context.terminal.summary(format_args!(
            "{output}: {files}{}{tables}, {} to {}{gain}",
            count(report.rows, "row"),
            size(before),
            size(after)
        ));
        Ok(())
    }

    fn beside_input(&self) -> Option<Place> {
        let [Place::File(input)] = &self.inputs[..] else { return None };
        let extension = if self.format.as_deref() == Some("jzm") { "jzm" } else { "permafrost" };
        if input.is_dir() {
            // `.` has its name only by its whole path, and its archive goes beside it too.
            let folder =
                if input.file_name().is_some() { input.components().collect() } else { input.canonicalize().ok()? };
            return folder.file_name().map(|_| Place::File(folder.with_added_extension(extension)));
        }
        Some(Place::File(archive_name(input, extension)))
    }

    fn choice(&self) -> ContainerChoice {
        ContainerChoice {
            format: self.format.clone(),
            level: self.level,
            codec: self.codec.clone(),
            indexes: flags::split_names(&self.index),
            parity: self.parity,
            predictors: self.predictor.clone(),
            chunk_rows: self.chunk_rows,
            ..self.jzm.choice()
        }
    }
}

/// Any other last part of a name, as in `app.log.1` or `dump.2027-01-02`, tells files apart, and so it stays.
fn archive_name(input: &Path, extension: &str) -> PathBuf {
    let own = input.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if own.is_empty() || own.parse::<Format>().is_ok() || KIND_EXTENSIONS.contains(&own.as_str()) {
        return input.with_extension(extension);
    }
    let mut name = input.as_os_str().to_owned();
    name.push(format!(".{extension}"));
    name.into()
}
