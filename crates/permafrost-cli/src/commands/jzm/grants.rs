//! `permafrost jzm grant`, `grants`, `revoke`, `token` and `key`

use std::io::Write;
use std::path::{Path, PathBuf};

use chrono::{DateTime, NaiveDate, NaiveTime};
use clap::{ArgGroup, Args};
use permafrost::jzm::{self, Grant, JazminError, Reader, Rewrite, Scope, UnlockToken};
use permafrost::{Access, ErrorKind, Key, NewFile, Overwrite, Result, Sink};
use serde_json::{Value, json};

use super::{Listing, Target};
use crate::error::FlagError;
use crate::flags::{self, KeyFlags, Purpose};
use crate::terminal::count;
use crate::{Context, view};

#[derive(Args)]
#[command(group = ArgGroup::new("holder").required(true), group = ArgGroup::new("partitions").required(true))]
#[command(after_help = "Example:
  permafrost jzm grant sales.jzm --key-file owner.key -o north.key --rows north --groups money --label 'North office'")]
pub struct Give {
    /// Create a new access key, and write it to this file
    #[arg(short, long, value_name = "FILE", group = "holder", value_parser = flags::local_path())]
    output: Option<PathBuf>,
    /// Widen the grant of this existing access key; list what it already has as well as what is new
    #[arg(long, value_name = "FILE", group = "holder", value_parser = flags::local_path())]
    access_key_file: Option<PathBuf>,
    /// The partitions that the key may read; a table without partitions has just one, named `*`
    #[arg(long, value_name = "NAMES", allow_hyphen_values = true, group = "partitions")]
    rows: Vec<String>,
    /// Grant every partition, including future ones
    #[arg(long, group = "partitions")]
    all_rows: bool,
    /// The column groups that the key may read; every key can read the columns that are in no group
    #[arg(long, value_name = "NAMES")]
    groups: Vec<String>,
    /// Grant every column group
    #[arg(long, conflicts_with = "groups")]
    all_groups: bool,
    /// The groups of embedded files that the key may read, besides those of its partitions; `*` is all of them
    #[arg(long, value_name = "NAMES")]
    file_groups: Vec<String>,
    /// A name for the grant
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// When readers start to refuse the key, such as 2027-06-30 or 2027-06-30T17:00:00+02:00
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    expires: Option<i64>,
    /// Remove an existing key's expiry, which otherwise stays
    #[arg(long, conflicts_with_all = ["expires", "output"])]
    never_expires: bool,
    /// Make the key need an unlock token too, and write the token to this file
    #[arg(long, value_name = "FILE", value_parser = flags::local_path())]
    online: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
}

impl Give {
    pub fn run(self, context: &Context) -> Result<()> {
        let updated = jzm::edit(&self.target.archive, &self.target.keys.keys()?, |writer| {
            let file = writer.base()?;
            let (grant, partitions) = (self.grant(&file)?, file.partitions()?);
            let absent = flags::split_names(&self.rows).into_iter().filter(|name| !partitions.contains(name));
            context.terminal.notes(absent.map(|name| format!("no table has rows in a partition {name:?} yet")));
            writer.grant(grant.clone())?;
            let key = self.output.as_ref().map(|path| secret_file(path, &grant.key.to_text()));
            let token =
                self.online.as_ref().zip(grant.token.as_ref()).map(|(path, token)| secret_file(path, &token.to_text()));
            let files = key.into_iter().chain(token).collect::<Result<Vec<_>>>()?;
            files.into_iter().try_for_each(Sink::commit).map(|()| grant.id())
        })?;
        self.target.report(&updated, format_args!("granted key {}", updated.outcome), context);
        Ok(())
    }

    fn grant(&self, file: &Reader) -> Result<Grant> {
        let mut grant = Grant::generate(file.owner_key()?)?;
        if let Some(path) = &self.access_key_file {
            let keys = KeyFlags::new(vec![path.clone()], Vec::new(), false).keyring(&[], Purpose::Unlock)?;
            grant.key = keys.access_keys().first().cloned().ok_or(FlagError::WrongKindOfKey("an access key"))?;
        }
        let earlier = file.grants()?.into_iter().find(|earlier| earlier.id() == grant.id());
        let (label, token, expires_ms) =
            earlier.map(|earlier| (earlier.label, earlier.token, earlier.expires_ms)).unwrap_or_default();
        let groups = flags::split_names(&self.groups);
        file.check_groups(&groups)?;
        let file_groups = flags::split_names(&self.file_groups);
        Ok(Grant {
            rows: if self.all_rows { Scope::All } else { Scope::Named(flags::split_names(&self.rows)) },
            columns: if self.all_groups { Scope::All } else { Scope::Named([vec!["*".into()], groups].concat()) },
            files: if file_groups.iter().any(|name| name == "*") { Scope::All } else { Scope::Named(file_groups) },
            label: self.label.clone().or(label),
            expires_ms: self.expires.or(expires_ms).filter(|_| !self.never_expires),
            token: if token.is_none() && self.online.is_some() { Some(UnlockToken(Key::generate()?)) } else { token },
            ..grant
        })
    }
}

/// A date alone is its first moment in UTC.
fn parse_time(text: &str) -> Result<i64, &'static str> {
    let midnight = || Some(text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN).and_utc().timestamp_millis());
    let time = DateTime::parse_from_rfc3339(text).ok().map(|time| time.timestamp_millis());
    time.or_else(midnight).ok_or("write it as 2027-06-30, or as 2027-06-30T17:00:00Z")
}

/// A new file that only its owner can read, and that appears when it is committed.
fn secret_file(path: &Path, secret: &str) -> Result<Box<NewFile>> {
    let file = NewFile::create(path, Overwrite::No, Access::PRIVATE).map_err(|error| match error.kind() {
        ErrorKind::Exists => FlagError::SecretExists(path.into()).into(),
        _ => error,
    });
    let mut file = Box::new(file?);
    writeln!(file, "{secret}")?;
    Ok(file)
}

pub fn list(listing: Listing) -> Result<()> {
    const FACTS: [&str; 7] = ["id", "label", "rows", "columns", "files", "expires", "mode"];
    let object = |grant: Grant| {
        let mode = if grant.token.is_some() { "online" } else { "offline" };
        let facts = [
            json!(grant.id()),
            json!(grant.label),
            json!(grant.rows),
            json!(grant.columns),
            json!(grant.files),
            json!(grant.expires()),
            json!(mode),
        ];
        Value::from_iter(FACTS.into_iter().zip(facts))
    };
    let grants = listing.target.open()?.jazmin()?.grants()?.into_iter().map(object);
    let text = |fact: &Value| match fact {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        list => list.to_string(),
    };
    match listing.json {
        true => view::print_json_lines(grants),
        false => view::print_table(&FACTS, &[], grants.map(|grant| FACTS.map(|name| text(&grant[name])).into())),
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  permafrost jzm revoke sales.jzm 'North office' --key-file owner.key")]
pub struct Revoke {
    #[command(flatten)]
    target: Target,
    /// The key ids or labels that `jzm grants` lists
    #[arg(required = true, value_name = "GRANT", help_heading = None)]
    grants: Vec<String>,
}

impl Revoke {
    pub fn run(self, context: &Context) -> Result<()> {
        let updated = jzm::rewrite(&self.target.archive, &self.target.keys.keys()?, &Rewrite::default(), |writer| {
            self.grants.iter().map(|grant| writer.revoke(grant)).sum::<Result<usize>>()
        })?;
        context.terminal.notes(["a revoked key still opens the copies that were made before"]);
        self.target.report(&updated, format_args!("revoked {}", count(updated.outcome as u64, "grant")), context);
        Ok(())
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  permafrost jzm token sales.jzm 'North office' -o north.token --key-file owner.key")]
pub struct Token {
    #[command(flatten)]
    target: Target,
    /// The key id or label that `jzm grants` lists
    #[arg(value_name = "GRANT", help_heading = None)]
    grant: String,
    /// The file to write the token to
    #[arg(short, long, value_name = "FILE", help_heading = None, value_parser = flags::local_path())]
    output: PathBuf,
}

impl Token {
    pub fn run(self) -> Result<()> {
        let grants = self.target.open()?.jazmin()?.grants()?;
        let meant: Vec<_> =
            grants.iter().filter(|grant| grant.is_called(&self.grant) && !grant.has_expired()).collect();
        let [Grant { token: Some(token), .. }] = meant[..] else { return Err(JazminError::NoToken(self.grant).into()) };
        secret_file(&self.output, &token.to_text())?.commit()
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  permafrost jzm key -o owner.key")]
pub struct MakeKey {
    /// The key file to write; only you will be able to read it
    #[arg(short, long, value_name = "FILE", value_parser = flags::local_path())]
    output: PathBuf,
    /// Convert the key in this file, instead of creating a new one
    #[arg(long, value_name = "FILE", value_parser = flags::local_path())]
    from: Option<PathBuf>,
}

impl MakeKey {
    pub fn run(self) -> Result<()> {
        let given = self.from.map(|path| KeyFlags::new(vec![path], Vec::new(), false).keyring(&[], Purpose::Unlock));
        let key = match given.transpose()? {
            Some(keys) => keys.keys().first().cloned().ok_or(FlagError::WrongKindOfKey("a plain key"))?,
            None => Key::generate()?,
        };
        secret_file(&self.output, &key.to_jazmin_text())?.commit()
    }
}
