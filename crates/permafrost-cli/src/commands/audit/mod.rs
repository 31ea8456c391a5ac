//! `permafrost audit`

mod json;
mod text;

use std::io::{self, Write};
use std::process::ExitCode;

use arrow_schema::{DataType, Field};
use chrono::{DateTime, SecondsFormat};
use clap::Args;
use permafrost::{Archive, ErrorKind, Keys, Labels, Place, Result, TableReader};

use crate::Context;
use crate::flags::{self, KeyFlags};

#[derive(Args)]
#[command(after_help = "Example:\n  permafrost audit sales.permafrost --chunks")]
pub struct Audit {
    /// The archives; `-` is standard input
    #[arg(required = true, value_name = "ARCHIVE", value_parser = flags::place())]
    archives: Vec<Place>,
    /// Print one line of JSON for each archive
    #[arg(long)]
    json: bool,
    /// Also list the chunks
    #[arg(long)]
    chunks: bool,
    #[command(flatten)]
    keys: KeyFlags,
}

/// An archive, with as much of it as the keys show.
struct Subject<'a> {
    place: &'a Place,
    archive: Archive,
    tables: Option<Vec<TableReader>>,
    lists_chunks: bool,
}

impl Audit {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (keys, mut code) = (self.keys.keys()?, ExitCode::SUCCESS);
        for (number, place) in self.archives.iter().enumerate() {
            if number > 0 && !self.json {
                writeln!(io::stdout())?;
            }
            match self.audit(place, &keys, context) {
                Err(error) if error.kind() != ErrorKind::ClosedPipe => {
                    context.terminal.error(error);
                    code = ExitCode::FAILURE;
                }
                outcome => outcome?,
            }
        }
        Ok(code)
    }

    fn audit(&self, place: &Place, keys: &Keys, context: &Context) -> Result<()> {
        let archive = Archive::open(place, keys)?;
        let tables = match archive.tables() {
            Err(error) if error.kind() == ErrorKind::Key && archive.summary().locked => None,
            tables => Some(tables?),
        };
        let subject = Subject { place, archive, tables, lists_chunks: self.chunks };
        if self.json {
            json::print(&subject)?
        } else {
            text::print(&subject, &context.terminal)?
        }
        context.terminal.notes(subject.archive.healed().into_iter().map(permafrost::Notice::Healed));
        Ok(())
    }
}

fn date(seconds: i64) -> Option<String> {
    Some(DateTime::from_timestamp(seconds, 0)?.to_rfc3339_opts(SecondsFormat::Secs, true))
}

/// `None` for an archive that is kept for ever.
fn retention_end(labels: &Labels) -> Option<String> {
    date(labels.created.saturating_add(i64::from(labels.retention_days) * 86_400)).filter(|_| labels.retention_days > 0)
}

/// Each chunk's first row.
fn first_rows(chunks: &[permafrost::ChunkInfo]) -> impl Iterator<Item = u64> {
    chunks.iter().scan(0_u64, |next, chunk| Some(std::mem::replace(next, next.saturating_add(chunk.rows))))
}

/// Arrow's name for a type, without the metadata of nested fields.
fn type_name(field: &Field) -> String {
    match (field.extension_type_name(), field.data_type()) {
        (Some(extension), _) => extension.to_owned(),
        (None, DataType::List(item)) => format!("List({})", type_name(item)),
        (None, DataType::Struct(fields)) => {
            let fields: Vec<_> = fields.iter().map(|field| format!("{}: {}", field.name(), type_name(field))).collect();
            format!("Struct({})", fields.join(", "))
        }
        (None, other) => other.to_string(),
    }
}
