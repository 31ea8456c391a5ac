//! The benchmarks of the binary. The peers are Python libraries, so `xtask/python/bench` does the measuring.

use std::path::PathBuf;
use std::process::Command;

use clap::Args;

use crate::Result;
use crate::python::Libraries;
use crate::tools::{self, Profile};

#[derive(Args)]
struct Subject {
    /// The permafrost binary [default: a fresh release build]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

#[derive(Args)]
pub struct Bench {
    #[command(flatten)]
    subject: Subject,
    /// A folder of .csv and .jsonl tables [default: the public tables, fetched once]
    #[arg(long, value_name = "DIR")]
    tables: Option<PathBuf>,
    /// Leave these out, unless an earlier run has measured the peer
    #[arg(long, value_delimiter = ',', value_parser = ["tables", "kinds", "max", "xz", "bzip3", "zpaq"])]
    skip: Vec<String>,
}

#[derive(Args)]
pub struct BenchFolders {
    #[command(flatten)]
    subject: Subject,
}

#[derive(Args)]
pub struct BenchAsking {
    #[command(flatten)]
    subject: Subject,
    /// A folder with flights.csv, lineitem.csv and cities.jsonl [default: the public tables, fetched once]
    #[arg(long, value_name = "DIR")]
    tables: Option<PathBuf>,
}

#[derive(Args)]
pub struct BenchEstimate {
    #[command(flatten)]
    subject: Subject,
    /// Files and folders [default: the public tables, fetched once]
    inputs: Vec<PathBuf>,
}

#[derive(Args)]
pub struct BenchSql {
    #[command(flatten)]
    subject: Subject,
}

#[derive(Args)]
pub struct BenchRemote {
    #[command(flatten)]
    subject: Subject,
    /// The size of each archive, roughly
    #[arg(long, value_name = "N", default_value_t = 200)]
    megabytes: u32,
}

#[derive(Args)]
pub struct BenchSurvey {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    libraries: Libraries,
    /// Leave out the crate and the Python package, which saves two builds
    #[arg(long, conflicts_with_all = ["wheel", "library"])]
    only_binary: bool,
    /// Measure only each command's serial share
    #[arg(long, conflicts_with_all = ["wheel", "library"])]
    only_serial: bool,
    /// The sizes of the tables as CSV, roughly
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "10,100000,1000000")]
    kilobytes: Vec<u32>,
}

impl Subject {
    fn measured_by(self, mut benchmark: Command) -> Result<Command> {
        benchmark.arg("--binary").arg(tools::binary(self.binary, Profile::Release)?);
        Ok(benchmark)
    }
}

/// A benchmark that needs only the peers.
fn among_peers(module: &str) -> Result<Command> {
    let mut python = tools::python("bench")?;
    set_up(&mut python, module);
    Ok(python)
}

/// Has a Python run one of the benchmarks, with the arguments that all take.
pub fn set_up<'a>(python: &'a mut Command, module: &str) -> &'a mut Command {
    python.args(["-m", module]).env("PYTHONPATH", tools::script("")).env_remove("PERMAFROST_KEY");
    python.arg("--cache").arg(tools::target().join("bench")).arg("--docs").arg(tools::root().join("docs"))
}

impl Bench {
    pub fn run(self) -> Result {
        let mut python = self.subject.measured_by(among_peers("bench")?)?;
        if let Some(tables) = self.tables {
            python.arg("--tables").arg(tables);
        }
        tools::run(python.arg("--skip").args(self.skip))
    }
}

impl BenchFolders {
    pub fn run(self) -> Result {
        tools::run(&mut self.subject.measured_by(among_peers("bench.folders")?)?)
    }
}

impl BenchAsking {
    pub fn run(self) -> Result {
        let mut python = self.subject.measured_by(among_peers("bench.asking")?)?;
        if let Some(tables) = self.tables {
            python.arg("--tables").arg(tables);
        }
        tools::run(&mut python)
    }
}

impl BenchEstimate {
    pub fn run(self) -> Result {
        tools::run(self.subject.measured_by(among_peers("bench.estimate")?)?.args(self.inputs))
    }
}

impl BenchSql {
    pub fn run(self) -> Result {
        let binary = tools::binary(self.subject.binary, Profile::ReleaseWithSql)?;
        tools::run(among_peers("bench.sql")?.arg("--binary").arg(binary))
    }
}

impl BenchRemote {
    pub fn run(self) -> Result {
        let mut python = self.subject.measured_by(among_peers("bench.remote")?)?;
        tools::run(python.arg("--megabytes").arg(self.megabytes.to_string()))
    }
}

impl BenchSurvey {
    pub fn run(self) -> Result {
        let (module, scratch) = ("bench.survey", tempfile::tempdir()?);
        let survey = match self.only_binary || self.only_serial {
            true => among_peers(module)?,
            false => self.libraries.measured_by(module, scratch.path())?,
        };
        let mut python = self.subject.measured_by(survey)?;
        python.args(self.only_serial.then_some("--only-serial"));
        tools::run(python.arg("--kilobytes").args(self.kilobytes.iter().map(u32::to_string)))
    }
}
