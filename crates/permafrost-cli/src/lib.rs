//! The `permafrost` command: flags and printing. The work is in the `permafrost` crate.

mod commands;
mod error;
mod flags;
mod output;
mod overview;
mod terminal;
mod usage;
mod view;
mod wording;

use std::process::ExitCode;

use clap::{ArgAction, Args, Parser};
use permafrost::{ErrorKind, Resources, Result};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::commands::Command;
pub use crate::commands::sql::SqlEngine;
use crate::commands::sql::{SQL_PROGRAM, Sql};
use crate::terminal::{Screen, Terminal};

/// Chunks allocate and free large buffers all the time, which the system's allocator hands back to the kernel.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Its name also begins that of each crate whose logs are shown.
const PROGRAM: &str = "permafrost";

/// The program itself, its stacks and its coders' tables take about this much, however small the chunks are.
const FIXED_MEMORY: u64 = 40 << 20;

/// Archive folders byte for byte, query the tables in them, and safely delete the originals
#[derive(Parser)]
#[command(name = PROGRAM, version, help_template = overview::template(), after_help = overview::EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    general: GeneralFlags,
}

// What `permafrost sql` runs. It has no doc comment, which would replace the command's own help.
#[derive(Parser)]
#[command(name = SQL_PROGRAM, version)]
struct SqlArguments {
    #[command(flatten)]
    command: Sql,
    #[command(flatten)]
    general: GeneralFlags,
}

#[derive(Args)]
struct GeneralFlags {
    /// Use this many threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..), help_heading = "General")]
    threads: Option<u16>,
    /// Aim to use about this much memory, such as 512M or 4G [default: 192M for each thread]
    #[arg(long, global = true, value_name = "SIZE", value_parser = flags::parse_size, help_heading = "General")]
    memory: Option<u64>,
    /// Log each step to standard error; -vv logs in more detail
    #[arg(short, long, global = true, action = ArgAction::Count, help_heading = "General")]
    verbose: u8,
    /// Print only notes and errors, with no progress or summary
    #[arg(long, global = true, help_heading = "General")]
    quiet: bool,
}

/// What every command works with.
struct Context {
    terminal: Terminal,
    resources: Resources,
}

/// Runs the `permafrost` command with the arguments of this process.
pub fn main() -> ExitCode {
    match Arguments::try_parse() {
        Ok(Arguments { command, general }) => {
            run(general, command.may_lose_its_reader(), command.failure(), |context| command.run(context))
        }
        Err(error) => usage::report(error),
    }
}

/// Runs the program behind `permafrost sql`, which brings the engine that this one is built without.
pub fn sql_main<E: SqlEngine>() -> ExitCode {
    match SqlArguments::try_parse() {
        Ok(SqlArguments { command, general }) => run(general, true, 1, |context| command.run::<E>(context)),
        Err(error) => usage::report(error),
    }
}

/// A command that `ends_quietly` has done its job if the reader of its output goes away. `failure` is its exit code
/// for any error but wrong usage.
fn run(
    flags: GeneralFlags,
    ends_quietly: bool,
    failure: u8,
    command: impl FnOnce(&Context) -> Result<ExitCode>,
) -> ExitCode {
    let GeneralFlags { threads, memory, verbose, quiet } = flags;
    if verbose > 0 {
        let level = if verbose == 1 { Level::DEBUG } else { Level::TRACE };
        // Libraries make no promise to keep credentials out of their logs.
        let own = Targets::new().with_target(PROGRAM, level);
        tracing_subscriber::registry()
            .with(tracing_subscriber::fmt::layer().with_writer(|| Screen(std::io::stderr())))
            .with(own)
            .init();
    }
    let memory = memory.map(memory_for_chunks);
    let terminal = Terminal::new(quiet);
    let context =
        Context { resources: Resources { memory, progress: terminal.progress(), ..Resources::default() }, terminal };
    let outcome = start_threads(threads).and_then(|()| command(&context));
    context.terminal.clear_progress();
    match outcome {
        Ok(code) => code,
        Err(error) if error.kind() == ErrorKind::ClosedPipe && ends_quietly => ExitCode::SUCCESS,
        Err(error) => {
            context.terminal.error(&error);
            ExitCode::from(if error.kind() == ErrorKind::Usage { usage::WRONG_USAGE } else { failure })
        }
    }
}

/// What a limit on the whole process leaves for its chunks.
fn memory_for_chunks(limit: u64) -> u64 {
    // The allocator otherwise keeps freed memory for a while, which is quicker and takes more than half as much again.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    limit.saturating_sub(FIXED_MEMORY).max(limit / 4)
}

fn start_threads(threads: Option<u16>) -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from));
    let pool = pool.thread_name(|index| format!("worker-{index}"));
    pool.build_global().map_err(|error| permafrost::Error::new(ErrorKind::Io, error))
}
