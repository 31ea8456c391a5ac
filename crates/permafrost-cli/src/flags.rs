//! Flags that several commands share, and the parsers of their values.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;
use std::str::FromStr;

use clap::Args;
use clap::builder::BoolishValueParser;
use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use permafrost::{
    Collection, Delimiter, Error, ErrorKind, Escape, Format, Header, Keyring, Keys, Level, Overwrite, Password, Place,
    QuoteMark, ReadOptions, Recipient, Result, SecretFiles, TextOptions, TypeHint,
};
use zeroize::Zeroizing;

use crate::error::FlagError;

#[derive(Args)]
pub struct PartialFlag {
    /// Read an archive from `repair --salvage`, although some of its rows are lost
    #[arg(long)]
    allow_partial: bool,
}

impl PartialFlag {
    pub fn apply(&self, archives: Collection) -> Collection {
        if self.allow_partial { archives.allow_partial() } else { archives }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Keys")]
pub struct KeyFlags {
    /// A key file from `keygen`, or a JAZMIN key [default: the key in PERMAFROST_KEY, if any]
    #[arg(long, value_name = "FILE", value_parser = local_path())]
    key_file: Vec<PathBuf>,
    /// Read a password from this file
    #[arg(long, value_name = "FILE", value_parser = local_path())]
    password_file: Vec<PathBuf>,
    /// Read a JAZMIN access key's unlock token from this file
    #[arg(long, value_name = "FILE", value_parser = local_path())]
    token_file: Vec<PathBuf>,
    /// Type a password at the terminal
    #[arg(long)]
    ask_password: bool,
    /// A key in AWS or Google Cloud KMS: aws-kms://ARN, aws-kms://alias/NAME or gcp-kms://projects/…/cryptoKeys/NAME
    #[arg(long, value_name = "URI")]
    kms: Vec<String>,
}

/// Whether a mistyped password would lock something for good.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Unlock,
    Lock,
}

impl KeyFlags {
    pub fn new(key_file: Vec<PathBuf>, password_file: Vec<PathBuf>, ask_password: bool) -> Self {
        Self { key_file, password_file, token_file: Vec::new(), ask_password, kms: Vec::new() }
    }

    pub fn with_kms(self, kms: Vec<String>) -> Self {
        Self { kms, ..self }
    }

    pub fn are_given(&self) -> bool {
        self.ask_password
            || !self.kms.is_empty()
            || [&self.key_file, &self.password_file, &self.token_file].iter().any(|files| !files.is_empty())
    }

    fn secret_files(&self) -> SecretFiles {
        SecretFiles {
            keys: self.key_file.clone(),
            passwords: self.password_file.clone(),
            tokens: self.token_file.clone(),
        }
    }

    /// The keys to read with.
    pub fn keys(&self) -> Result<Keys> {
        Keys::or_environment(self.keyring(&[], Purpose::Unlock)?)
    }

    /// Fails if `output` is one of the files with secrets, whose loss would lock archives for good.
    pub fn check_apart_from(&self, output: &Place) -> Result<()> {
        self.secret_files().check_apart_from(output)
    }

    /// `recipients` are parsed here, since clap would echo a secret that was given by mistake.
    pub fn keyring(&self, recipients: &[String], purpose: Purpose) -> Result<Keyring> {
        let mut keyring = self.secret_files().keyring()?;
        for uri in &self.kms {
            keyring.add_provider(permafrost::kms::provider(uri)?);
        }
        if self.ask_password {
            let ask = |prompt| rpassword::prompt_password(prompt).map(Zeroizing::new).map_err(FlagError::Prompt);
            let password = ask(if purpose == Purpose::Lock { "New password: " } else { "Password: " })?;
            if purpose == Purpose::Lock && ask("Once more: ")? != password {
                return Err(FlagError::PasswordsDiffer.into());
            }
            keyring.add_password(Password::new(password.as_bytes())?);
        }
        for recipient in recipients {
            keyring.add_recipient(
                recipient.parse::<Recipient>().map_err(|error| Error::from(error).with_kind(ErrorKind::Usage))?,
            );
        }
        Ok(keyring)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Reading inputs (detected automatically; these flags override that)")]
pub struct ReadFlags {
    /// The input's format: csv, tsv, jsonl, json, log, lines, sql, xml, parquet, arrow or xlsx
    #[arg(long, value_name = "FORMAT")]
    input_format: Option<Format>,
    /// The field separator: up to five characters, `tab`, or a code such as \x01
    #[arg(long, value_name = "TEXT")]
    delimiter: Option<Delimiter>,
    /// The quotes around fields: double, single or none
    #[arg(long, value_name = "QUOTE")]
    quote: Option<QuoteMark>,
    /// How a quote is written inside quotes: doubled or backslash
    #[arg(long, value_name = "HOW")]
    escape: Option<Escape>,
    /// Whether to drop the spaces around each cell
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    trim: Option<bool>,
    /// Whether the first column holds row names and has no name in the header, as R writes it
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    row_names: Option<bool>,
    /// Treat lines that begin with this as comments, not rows
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    comment_prefix: Option<String>,
    /// Treat lines as rows even if they look like comments, rules of dashes, repeated headers or footers
    #[arg(long)]
    keep_lines: bool,
    /// The character encoding, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Treat the first line as data, not as column names
    #[arg(long)]
    no_header: bool,
    /// The line that names the columns, counted from 1
    #[arg(long, value_name = "N", conflicts_with = "no_header")]
    header_line: Option<NonZeroUsize>,
    /// Set a column's type: text, integer, float, decimal, decimal-comma, decimal-point, boolean, date, day-first,
    /// month-first, time or timestamp
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = parse_assignment::<TypeHint>)]
    types: Vec<(String, TypeHint)>,
}

impl From<ReadFlags> for ReadOptions {
    fn from(flags: ReadFlags) -> Self {
        let text = TextOptions {
            delimiter: flags.delimiter,
            quote: flags.quote,
            escape: flags.escape,
            trim: flags.trim,
            comment_prefix: flags.comment_prefix,
            keep_lines: flags.keep_lines,
            row_names: flags.row_names,
            encoding: flags.encoding,
            header: if flags.no_header { Header::None } else { flags.header_line.map_or(Header::Find, Header::OnLine) },
            types: flags.types.into_iter().collect(),
        };
        Self { format: flags.input_format, text }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Folders")]
pub struct FolderFlags {
    /// Leave out the files and folders that match, such as '*.tmp' or 'cache/old'
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Save space by keeping only the contents of Parquet, Arrow, gzip and zstd files; they come back with the same
    /// data, but not the same bytes
    #[arg(long)]
    repack: bool,
}

impl From<FolderFlags> for permafrost::FolderOptions {
    fn from(FolderFlags { exclude, repack }: FolderFlags) -> Self {
        Self { exclude, repack }
    }
}

#[derive(Args)]
pub struct PriceFlag {
    /// Also show the yearly cost and saving, at this price for one GB (2^30 bytes) for a month, in any currency
    #[arg(long, value_name = "PER_GB_MONTH")]
    pub price: Option<permafrost::Price>,
}

pub fn overwrite(force: bool) -> Overwrite {
    if force { Overwrite::Yes } else { Overwrite::No }
}

pub fn place() -> impl TypedValueParser<Value = Place> {
    PathBufValueParser::new().map(|path| Place::from(&path))
}

/// A path that no URL can stand for. Taken as a path, `s3://vault/a` would be in a local folder named `s3:`.
pub fn local_path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| match Place::from(&path) {
        Place::Url(_) => Err("this must be a local path, not a URL"),
        Place::File(path) => Ok(path),
        _ => Ok(path),
    })
}

/// One of some values, by the name that each has.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    values: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(values.iter().map(|value| name(*value))).try_map(move |given| {
        values.iter().copied().find(|value| name(*value).eq_ignore_ascii_case(&given)).ok_or("unknown value")
    })
}

pub fn level() -> impl TypedValueParser<Value = Level> {
    one_of(&Level::ALL, Level::name)
}

pub fn chunk_rows() -> impl TypedValueParser<Value = usize> {
    clap::value_parser!(u32).range(1..=1 << 24).map(|rows| rows as usize)
}

pub fn parse_assignment<T: FromStr<Err: Display>>(text: &str) -> Result<(String, T), String> {
    let (column, value) = text.rsplit_once('=').ok_or("write it as COLUMN=VALUE")?;
    Ok((column.to_owned(), value.parse().map_err(|error: T::Err| error.to_string())?))
}

pub fn parse_rows(text: &str) -> Result<Range<u64>, &'static str> {
    const ADVICE: &str = "write it as A..B, A.. or ..B, where rows count from 0 and B is the first row left out";
    let (start, end) = text.split_once("..").ok_or(ADVICE)?;
    let bound = |text: &str, open| if text.is_empty() { Ok(open) } else { text.parse().map_err(|_| ADVICE) };
    Some(bound(start, 0)?..bound(end, u64::MAX)?).filter(|rows| rows.start <= rows.end).ok_or(ADVICE)
}

pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    let (number, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
    let shift = match unit.trim().to_ascii_uppercase().as_str() {
        "K" | "KB" | "KIB" => Some(10),
        "" | "M" | "MB" | "MIB" => Some(20),
        "G" | "GB" | "GIB" => Some(30),
        _ => None,
    };
    let bytes = number.parse::<u64>().ok().zip(shift).and_then(|(number, shift)| number.checked_mul(1 << shift));
    bytes.filter(|&bytes| bytes > 0).ok_or("write it as 512M or 4G")
}

/// Names from a list with commas between. A name that has a comma goes in double quotes, as in CSV.
pub fn split_names(lists: &[String]) -> Vec<String> {
    let names = lists.iter().flat_map(|list| {
        let mut is_quoted = false;
        list.split(move |letter| {
            is_quoted ^= letter == '"';
            letter == ',' && !is_quoted
        })
    });
    let unquote = |name: &str| match name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
        Some(inner) => inner.replace("\"\"", "\""),
        None => name.to_owned(),
    };
    names.map(str::trim).map(unquote).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_may_hold_commas() {
        assert_eq!(split_names(&["a, \"b,\"\"c\"".into(), "d".into()]), ["a", "b,\"c", "d"]);
    }

    #[test]
    fn ranges_may_be_open() {
        assert_eq!([parse_rows("2..5"), parse_rows("..5"), parse_rows("2..")], [Ok(2..5), Ok(0..5), Ok(2..u64::MAX)]);
        assert!(parse_rows("5..2").is_err() && parse_rows("5").is_err());
    }
}
