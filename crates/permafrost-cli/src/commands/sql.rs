//! `permafrost sql`, which hands over to a second program. That has the engine, and runs the rest of this module.

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::{Command, ExitCode};

use clap::Args;
use permafrost::{Collection, Error, Format, Notice, Place, Progress, Resources, Result, Rows};

use crate::error::FlagError;
use crate::flags::{KeyFlags, PartialFlag};
use crate::output::{OutputFlags, terminal_at};
use crate::terminal::{Screen, count};
use crate::{Context, view};

pub const SQL_PROGRAM: &str = "permafrost-sql";
const OUTPUT_HELP: &str = "A file, whose extension picks the format [default: standard output]";

/// What answers the statements of `permafrost sql`.
pub trait SqlEngine: Sized {
    /// One that knows the tables of these archives.
    fn open(archives: &Collection) -> Result<Self>;

    /// The statements in `text` that a semicolon ends, and what follows those unless it is only space and comments.
    fn split(text: &str) -> (Vec<&str>, Option<&str>);

    /// The rows that answer a statement.
    fn answer(&self, statement: &str) -> Result<Rows>;
}

/// Run a SQL query on the tables of archives
///
/// For sums, groups and joins; `SHOW TABLES` lists the tables. It cannot change an archive.
/// The work is done by a second program, permafrost-sql, which is installed separately.
#[derive(Args)]
#[command(mut_arg("output", |output| output.help(OUTPUT_HELP)))]
#[command(override_usage = "permafrost sql [OPTIONS] [QUERY] <ARCHIVE>...")]
#[command(
    verbatim_doc_comment,
    after_help = "Examples:
  permafrost sql \"SELECT region, sum(price) FROM sales GROUP BY region\" sales.permafrost

  # Run a file of statements on two archives
  permafrost sql sales.permafrost customers.permafrost < questions.sql"
)]
pub struct Sql {
    /// The query, then archives, folders or globs. Without a query, statements are read from standard input
    #[arg(required = true, value_name = "ARCHIVE")]
    words: Vec<OsString>,
    #[command(flatten)]
    output: OutputFlags,
    /// The output's format: csv, tsv, jsonl, json, xml, parquet, arrow (IPC file) or arrows (IPC stream)
    #[arg(long, value_name = "FORMAT")]
    to: Option<Format>,
    #[command(flatten)]
    partial: PartialFlag,
    #[command(flatten)]
    keys: KeyFlags,
}

/// Runs the second program in place of this one, with the same arguments.
pub fn hand_over() -> Result<ExitCode> {
    let name = format!("{SQL_PROGRAM}{EXE_SUFFIX}");
    let beside = std::env::current_exe().map(|own| own.with_file_name(&name));
    let program = beside.ok().filter(|path| path.is_file()).unwrap_or(name.into());
    let mut arguments = Vec::from_iter(std::env::args_os().skip(1));
    // Only flags with numbers can come before the command's name.
    if let Some(command) = arguments.iter().position(|word| word == "sql") {
        arguments.remove(command);
    }
    become_program(Command::new(&program).args(arguments)).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => FlagError::NoSqlProgram.into(),
        _ => Error::from(error).at(program.display()),
    })
}

#[cfg(unix)]
fn become_program(command: &mut Command) -> io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

#[cfg(not(unix))]
fn become_program(command: &mut Command) -> io::Result<ExitCode> {
    let code = command.status()?.code().and_then(|code| u8::try_from(code).ok());
    Ok(code.map_or(ExitCode::FAILURE, ExitCode::from))
}

impl Sql {
    pub(crate) fn run<E: SqlEngine>(self, context: &Context) -> Result<ExitCode> {
        let query = self.words.first().and_then(|word| word.to_str()).filter(|word| is_query(word));
        let places = Vec::from_iter(self.words.iter().skip(query.iter().len()).map(Place::from));
        if places.is_empty() {
            return Err(FlagError::NoArchive.into());
        }
        if query.is_none() && places.contains(&Place::Pipe) {
            return Err(FlagError::ArchiveAndStatements.into());
        }
        let output = self.output.prepare(Some(Place::Pipe), &self.keys)?;
        let archives = self.partial.apply(Collection::open(&places, &self.keys.keys()?)?);
        // The scans of one statement run side by side, and one bar cannot show them.
        let archives =
            archives.with_resources(Resources { progress: Progress::default(), ..context.resources.clone() });
        let engine = E::open(&archives)?;
        let mut session = Session { flags: &self, context, archives, engine, output, told: Vec::new() };
        match query {
            Some(query) => session.answer_all(query)?,
            None if io::stdin().is_terminal() && session.takes_many() => session.converse()?,
            None => session.answer_all(&io::read_to_string(io::stdin())?)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Every statement has a space or a line end in it, and few names of archives do.
fn is_query(word: &str) -> bool {
    word.contains(char::is_whitespace) && matches!(Place::from(&word), Place::File(_)) && !Path::new(word).exists()
}

struct Session<'a, E> {
    flags: &'a Sql,
    context: &'a Context,
    archives: Collection,
    engine: E,
    output: Place,
    /// What the user has heard of the archives.
    told: Vec<Notice>,
}

impl<E: SqlEngine> Session<'_, E> {
    /// Whether the output can hold one answer after another.
    fn takes_many(&self) -> bool {
        self.output == Place::Pipe && self.flags.to.is_none_or(Format::is_text)
    }

    fn answer_all(&mut self, text: &str) -> Result<()> {
        // Editors on Windows put a byte order mark before a script.
        let (mut statements, last) = E::split(text.trim_start_matches('\u{feff}'));
        statements.extend(last);
        if statements.len() != 1 && !self.takes_many() {
            return Err(FlagError::StatementCount(statements.len()).into());
        }
        statements.into_iter().try_for_each(|statement| self.answer(statement))
    }

    /// Answers each statement as soon as it is typed, and goes on after one that fails.
    fn converse(&mut self) -> Result<()> {
        let mut typed = String::new();
        loop {
            write!(io::stderr(), "{}", if typed.is_empty() { "sql> " } else { "...> " })?;
            if io::stdin().read_line(&mut typed)? == 0 {
                writeln!(io::stderr())?;
                return self.answer_all(&typed);
            }
            let (statements, rest) = E::split(&typed);
            for statement in statements {
                self.answer(statement).unwrap_or_else(|error| self.context.terminal.error(&error));
            }
            typed = rest.unwrap_or_default().to_owned();
        }
    }

    fn answer(&mut self, statement: &str) -> Result<()> {
        let terminal = &self.context.terminal;
        let rows = self.engine.answer(statement)?;
        match (terminal_at(&self.output), self.flags.to) {
            (Some(_), Some(format)) if !format.is_text() => return Err(FlagError::BinaryToTerminal.into()),
            (Some(screen), Some(format)) => {
                rows.export(format, Box::new(Screen(screen)), &self.context.resources)?;
            }
            (Some(mut screen), None) => {
                let has_more = view::print_rows(&rows.schema, rows.batches, view::SCREEN_ROWS, &mut screen)?;
                let note = || format!("these are the first {} rows; for more, use --to or -o", view::SCREEN_ROWS);
                terminal.notes(has_more.then(note));
            }
            (None, format) => {
                let report = rows.save(&self.archives, &self.output, format, self.flags.output.overwrite())?;
                terminal.notices(&report.notices);
                if self.output != Place::Pipe {
                    terminal.summary(format_args!("{}: {}", self.output, count(report.rows, "row")));
                }
            }
        }
        self.tell_notices();
        Ok(())
    }

    fn tell_notices(&mut self) {
        let mut new = self.archives.notices();
        new.retain(|notice| !self.told.contains(notice));
        self.told.extend(new.iter().cloned());
        // In a join of different archives' tables, it is no news that each lacks the other's.
        let is_lack = |notice: &Notice| matches!(notice, Notice::TableLacking { .. });
        if new.iter().filter(|notice| is_lack(notice)).count() > 1 {
            new.retain(|notice| !is_lack(notice));
        }
        self.context.terminal.notices(&new);
    }
}
