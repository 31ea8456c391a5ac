//! `cargo xtask bench`: the peers are Python libraries, so `xtask/python/bench` does the measuring.

use std::path::PathBuf;

use clap::Args;

use crate::Result;
use crate::tools::{self, Profile};

#[derive(Args)]
pub struct Bench {
    /// The permafrost binary [default: a fresh release build]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// A folder of .csv and .jsonl tables [default: the public tables, fetched once]
    #[arg(long, value_name = "DIR")]
    tables: Option<PathBuf>,
    /// Leave these out, unless an earlier run has measured the peer
    #[arg(long, value_delimiter = ',', value_parser = ["max", "xz", "bzip3", "zpaq"])]
    skip: Vec<String>,
}

impl Bench {
    pub fn run(self) -> Result {
        let binary = tools::binary(self.binary, Profile::Release)?;
        let mut python = tools::python("bench")?;
        python.args(["-m", "bench"]).env("PYTHONPATH", tools::script("")).env_remove("PERMAFROST_KEY");
        python.arg("--binary").arg(binary).arg("--skip").args(self.skip);
        python.arg("--cache").arg(tools::target().join("bench")).arg("--docs").arg(tools::root().join("docs"));
        if let Some(tables) = self.tables {
            python.arg("--tables").arg(tables);
        }
        tools::run(&mut python)
    }
}
