//! `permafrost verify`

use std::process::ExitCode;

use clap::{ArgGroup, Args};
use permafrost::manifest::{Manifest, ManifestReport, verify_manifest};
use permafrost::{Collection, FileFault, Held, Place, Result, Shortfall, Verdict, Verified, VerifyOptions};
use serde_json::{Value, json};

use crate::Context;
use crate::flags::{self, KeyFlags, ReadFlags};
use crate::terminal::{Terminal, count, list_counts, print_json};
use crate::wording::command_line;

/// Check archives for damage, and whether the originals can be deleted
///
/// Reads every stored byte and decodes every file. Exits with 1 if it finds any damage,
/// even damage that `repair` can fix. With --against, it exits with 0 only if deleting
/// those originals would lose nothing.
///
/// Without its key, an encrypted archive is checked for damage only.
#[derive(Args)]
#[command(group = ArgGroup::new("originals").args(["against", "manifest"]).multiple(true))]
#[command(
    verbatim_doc_comment,
    after_help = "Examples:
  # Delete a folder only if the archive has all of it
  permafrost verify data.permafrost --against data/ && rm -r data/

  # Check every archive in a folder, and that no listed file has gone missing
  permafrost verify vault/ --manifest SHA256SUMS"
)]
pub struct Verify {
    /// Archives, folders of archives, or globs; `-` is standard input
    #[arg(required = true, value_name = "ARCHIVE", value_parser = flags::place())]
    archives: Vec<Place>,
    /// Pass only if each ARCHIVE can restore these originals byte for byte; a folder of archives counts as one
    #[arg(long, value_name = "SOURCE", num_args = 1.., value_parser = flags::place())]
    against: Vec<Place>,
    /// Pass only if every file in this SHA-256 list, as from `ls --checksums`, is in one of the archives
    #[arg(long, value_name = "FILE", value_parser = flags::place())]
    manifest: Option<Place>,
    /// Accept files whose exact bytes were not kept, such as Parquet: --against compares their rows, schema and
    /// metadata, and --manifest only checks that they were stored
    #[arg(long, requires = "originals")]
    values: bool,
    /// Ignore originals that match this glob; give the same as to `freeze`
    #[arg(long, value_name = "GLOB", requires = "against")]
    exclude: Vec<String>,
    /// Print a JSON object for each archive
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    keys: KeyFlags,
}

impl Verify {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let options = VerifyOptions {
            against: self.against,
            exclude: self.exclude,
            values: self.values,
            read: self.read.into(),
            keys: self.keys.keys()?,
            resources: context.resources.clone(),
        };
        let terminal = &context.terminal;
        let manifest = self.manifest.as_ref().map(|place| Manifest::read(place).map(|files| (place, files)));
        let manifest = manifest.transpose()?;
        let all = Collection::open(&self.archives, &options.keys)?;
        terminal.notices(&all.notices());
        let mut report = Report {
            terminal,
            originals: &options.against,
            is_json: self.json,
            is_many: all.is_many(),
            tally: Tally::default(),
        };
        let add = |place: &Place, verified| match verified {
            Verified::Archive(verdict) => report.add(place, verdict),
            Verified::Vault(outcomes) => report.add_vault(place, &outcomes),
        };
        match manifest {
            Some((place, manifest)) => {
                let found = verify_manifest(&all, &self.archives, &manifest, &options, add)?;
                report.add_manifest(place, &found)?;
            }
            None => permafrost::verify_all(&all, &self.archives, &options, add)?,
        }
        report.finish()
    }
}

struct Report<'a> {
    terminal: &'a Terminal,
    originals: &'a [Place],
    is_json: bool,
    is_many: bool,
    tally: Tally,
}

impl Report<'_> {
    fn add(&mut self, archive: &Place, verdict: Result<Verdict>) -> Result<()> {
        self.tally.add(verdict.as_ref().ok());
        match verdict {
            Ok(verdict) if self.is_json => print_json(to_json(archive, &verdict, self.originals)),
            Ok(verdict) if verdict.passes() && self.is_many && self.terminal.is_quiet() => Ok(()),
            Ok(verdict) => {
                let outcomes = describe_originals(self.originals, &verdict.originals, verdict.damage.is_empty());
                self.print(archive, describe(&verdict).into_iter().chain(outcomes))
            }
            Err(error) => {
                self.terminal.error(&error);
                let line = json!({ "archive": archive.to_string(), "ok": false, "error": error.worded(command_line) });
                if self.is_json { print_json(line) } else { Ok(()) }
            }
        }
    }

    /// For a folder of archives, which holds the originals as one.
    fn add_vault(&mut self, vault: &Place, outcomes: &[Result<Held, Shortfall>]) -> Result<()> {
        let holds_all = outcomes.iter().all(Result::is_ok);
        self.tally.vaults_lacking += u64::from(!holds_all);
        if self.is_json {
            return print_json(
                json!({ "archives": vault.to_string(), "ok": holds_all, "originals": originals_json(self.originals, outcomes) }),
            );
        }
        self.print(
            vault,
            describe_originals(self.originals, outcomes, true)
                .into_iter()
                .filter(|_| !holds_all || !self.terminal.is_quiet()),
        )
    }

    fn add_manifest(&mut self, manifest: &Place, found: &ManifestReport) -> Result<()> {
        self.tally.listed_lacking = found.faults.len() as u64;
        if self.is_json {
            return print_json(found.to_json(manifest, command_line));
        }
        let faults = found.faults.iter();
        let faults = faults
            .map(|(file, fault)| format!("{} {}", String::from_utf8_lossy(&file.path), fault.worded(command_line)));
        let listed = count(found.exact + found.inexact + self.tally.listed_lacking, "file");
        let counts = list_counts([
            (found.exact, "held byte for byte"),
            (found.inexact, "held without their bytes"),
            (self.tally.listed_lacking, "NOT HELD"),
        ]);
        let is_told = !(found.passes() && self.terminal.is_quiet());
        self.print(manifest, faults.chain(is_told.then(|| format!("{listed} listed: {counts}"))))
    }

    fn print(&self, archive: &Place, mut lines: impl Iterator<Item = String>) -> Result<()> {
        lines.try_for_each(|line| self.terminal.result(format_args!("{archive}: {line}")))
    }

    fn finish(self) -> Result<ExitCode> {
        let Self { terminal, tally, is_many, is_json, .. } = self;
        if is_many && !is_json && !(tally.passes() && terminal.is_quiet()) {
            terminal.result(tally.summary())?;
        }
        if is_many && tally.locked > 0 {
            let locked = count(tally.locked, "encrypted archive");
            terminal.notes([format!("without a key, {locked} could not be shown to be authentic")]);
        }
        Ok(if tally.passes() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// How many archives came to each end.
#[derive(Default)]
struct Tally {
    rows: u64,
    ok: u64,
    locked: u64,
    repairable: u64,
    beyond_repair: u64,
    partial: u64,
    lacking: u64,
    unreadable: u64,
    /// The folders of archives that lack an original between them.
    vaults_lacking: u64,
    /// The files of a manifest that are not held.
    listed_lacking: u64,
}

impl Tally {
    fn add(&mut self, verdict: Option<&Verdict>) {
        self.rows = self.rows.saturating_add(verdict.and_then(|verdict| verdict.rows).unwrap_or(0));
        *match verdict {
            None => &mut self.unreadable,
            Some(verdict) if verdict.passes() && verdict.rows.is_some() => &mut self.ok,
            Some(verdict) if verdict.passes() => &mut self.locked,
            Some(verdict) if !verdict.torn && verdict.damage.iter().any(|damage| !damage.healable) => {
                &mut self.beyond_repair
            }
            Some(verdict) if !verdict.damage.is_empty() => &mut self.repairable,
            Some(verdict) if verdict.partial => &mut self.partial,
            Some(_) => &mut self.lacking,
        } += 1;
    }

    fn failed(&self) -> u64 {
        self.repairable + self.beyond_repair + self.partial + self.lacking + self.unreadable
    }

    fn passes(&self) -> bool {
        self.failed() + self.vaults_lacking + self.listed_lacking == 0
    }

    fn summary(&self) -> String {
        let counts = list_counts([
            (self.ok, "ok"),
            (self.locked, "undamaged but not opened"),
            (self.repairable, "damaged but repairable"),
            (self.beyond_repair, "damaged beyond repair"),
            (self.partial, "partial"),
            (self.lacking, "lacking an original"),
            (self.unreadable, "unreadable"),
        ]);
        let counts = match (self.vaults_lacking, self.listed_lacking) {
            (0, 0) => counts,
            (0, _) => format!("{counts}, but a listed file is not held"),
            _ => format!("{counts}, but an original is not held"),
        };
        let outcome = if self.passes() { "OK" } else { "FAILED" };
        let archives = count(self.ok + self.locked + self.failed(), "archive");
        format!("{outcome}: {archives}, {}: {counts}", count(self.rows, "row"))
    }
}

fn describe(verdict: &Verdict) -> Vec<String> {
    let outlook = |healable| if healable { "can be healed" } else { "cannot be healed" };
    let mut lines: Vec<String> = verdict
        .damage
        .iter()
        .map(|damage| format!("damage at {}: {}", damage.place, outlook(damage.healable)))
        .collect();
    lines.push(match verdict.rows {
        _ if verdict.torn => {
            "TORN: thaw reads the last complete version, and the next append or `jzm compact` mends it".into()
        }
        _ if verdict.damage.iter().any(|damage| !damage.healable) => {
            "DAMAGED beyond its parity; restore it from a copy, or see repair --help".into()
        }
        _ if !verdict.damage.is_empty() => "DAMAGED; repair restores it".into(),
        _ if verdict.partial => "PARTIAL: a salvage that lacks rows, which audit lists".into(),
        Some(rows) if verdict.files > 0 => format!("ok, {}, {}", count(verdict.files, "file"), count(rows, "row")),
        Some(rows) => format!("ok, {}", count(rows, "row")),
        None => "undamaged; without its key it has not been shown to be authentic".into(),
    });
    lines
}

fn describe_originals(originals: &[Place], outcomes: &[Result<Held, Shortfall>], is_sound: bool) -> Vec<String> {
    let mut lines = Vec::new();
    for (original, outcome) in originals.iter().zip(outcomes) {
        lines.extend(faults_of(outcome).iter().map(|(path, fault)| format!("{path} {fault}")));
        lines.push(match outcome {
            Ok(_) if !is_sound => format!("KEEP {original} until the archive is repaired"),
            Ok(Held::Bytes) => format!("holds {original} byte for byte"),
            Ok(Held::Folder) => format!("holds everything in {original} byte for byte"),
            Ok(Held::Unpacked) => format!("holds what {original} unpacks to byte for byte, but not its compression"),
            Ok(Held::Values) => format!("holds the values of {original}, but not its bytes"),
            Ok(Held::Sources) => format!("holds every source of {original}"),
            Err(why) => format!("KEEP {original}: {}", why.worded(command_line)),
        });
    }
    lines
}

fn faults_of(outcome: &Result<Held, Shortfall>) -> &[(String, FileFault)] {
    outcome.as_ref().err().map_or(&[], Shortfall::faults)
}

fn to_json(archive: &Place, verdict: &Verdict, originals: &[Place]) -> Value {
    let damage = verdict.damage.iter().map(|damage| json!({ "place": damage.place, "healable": damage.healable }));
    json!({
        "archive": archive.to_string(),
        "ok": verdict.passes(),
        "rows": verdict.rows,
        "files": verdict.files,
        "partial": verdict.partial,
        "damage": Value::from_iter(damage),
        "originals": originals_json(originals, &verdict.originals),
    })
}

fn originals_json(originals: &[Place], outcomes: &[Result<Held, Shortfall>]) -> Value {
    let describe = |(original, outcome): (&Place, &Result<Held, Shortfall>)| {
        let faults = faults_of(outcome).iter().map(|(path, fault)| json!({ "path": path, "fault": fault.name() }));
        json!({
            "original": original.to_string(),
            "held": outcome.as_ref().ok().map(|held| held.name()),
            "why": outcome.as_ref().err().map(|why| why.worded(command_line)),
            "faults": Value::from_iter(faults),
        })
    };
    originals.iter().zip(outcomes).map(describe).collect()
}
