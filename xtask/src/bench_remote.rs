//! `cargo xtask bench-remote`: what an object store's latency costs. `xtask/python/bench/remote.py` does the measuring.

use std::path::PathBuf;

use clap::Args;

use crate::Result;
use crate::tools::{self, Profile};

#[derive(Args)]
pub struct BenchRemote {
    /// The permafrost binary [default: a fresh release build]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// The size of each archive, roughly
    #[arg(long, value_name = "N", default_value_t = 200)]
    megabytes: u32,
}

impl BenchRemote {
    pub fn run(self) -> Result {
        let binary = tools::binary(self.binary, Profile::Release)?;
        let mut python = tools::python("bench-remote")?;
        python.args(["-m", "bench.remote"]).env("PYTHONPATH", tools::script(""));
        python.arg("--binary").arg(binary).arg("--megabytes").arg(self.megabytes.to_string());
        python.arg("--cache").arg(tools::target().join("bench")).arg("--docs").arg(tools::root().join("docs"));
        tools::run(&mut python)
    }
}
