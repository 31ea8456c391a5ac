//! Builds the targets in `fuzz/` with coverage counters, and runs them under libFuzzer.

use std::fs;
use std::process::Command;

use clap::builder::PossibleValuesParser;
use permafrost_fuzz::TARGETS;

use crate::Result;
use crate::tools::{root, run, target};
use crate::workspace::cargo;

/// Without a sanitizer, only a cap on the address space catches a huge allocation that is never touched.
const WITHIN_CAP: &str = r#"ulimit -v 1310720 && exec "$@""#;

#[derive(clap::Args)]
pub struct Fuzz {
    /// The one to run [default: each in turn]
    #[arg(value_parser = PossibleValuesParser::new(TARGETS.iter().map(|target| target.name)))]
    target: Option<String>,
    /// How long to run each
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    minutes: u16,
}

impl Fuzz {
    pub fn run(self) -> Result {
        let folder = target().join("fuzz");
        let mut build = cargo(&["build", "--release", "--package=permafrost-fuzz", "--features=engine"]);
        run(build.env("CARGO_TARGET_DIR", &folder).env("RUSTC_WORKSPACE_WRAPPER", root().join("fuzz/instrument")))?;

        let names = TARGETS.iter().map(|target| target.name);
        for name in names.filter(|name| self.target.as_deref().is_none_or(|chosen| chosen == *name)) {
            let corpus = folder.join("corpus").join(name);
            fs::create_dir_all(&corpus)?;
            let mut fuzzer = Command::new("/bin/sh");
            fuzzer.args(["-c", WITHIN_CAP, "sh"]).arg(folder.join("release/fuzz")).arg(&corpus);
            fuzzer.args(["-timeout=10", "-entropic_scale_per_exec_time=1", "-print_final_stats=1"]);
            fuzzer.arg(format!("-max_total_time={}", u32::from(self.minutes) * 60));
            fuzzer.arg(format!("-artifact_prefix={}/{name}-", folder.display()));
            // With nothing on the path, no mutated chunk reaches the `zpaq` program.
            run(fuzzer.env("FUZZ_TARGET", name).env("FUZZ_SEEDS", &corpus).env("PATH", &corpus))?;
        }
        Ok(())
    }
}
