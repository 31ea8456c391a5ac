//! `cargo xtask python` and `bench-python`: the wheel, installed as a user would, outside the checkout.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Args;

use crate::Result;
use crate::tools::{self, run};
use crate::workspace::cargo;

const PACKAGE: &str = "crates/permafrost-python";

#[derive(Args)]
pub struct Python {
    /// The wheel to test [default: a fresh debug build]
    #[arg(long, value_name = "FILE")]
    wheel: Option<PathBuf>,
    /// Arguments for pytest
    #[arg(last = true)]
    pytest: Vec<String>,
}

#[derive(Args)]
pub struct Libraries {
    /// The wheel to measure [default: a fresh release build]
    #[arg(long, value_name = "FILE")]
    wheel: Option<PathBuf>,
    /// The example `library` of permafrost-python [default: a fresh release build]
    #[arg(long, value_name = "FILE")]
    library: Option<PathBuf>,
}

#[derive(Args)]
pub struct BenchPython {
    #[command(flatten)]
    libraries: Libraries,
    /// A folder with weather.csv, flights.csv and lineitem.csv [default: the public tables, fetched once]
    #[arg(long, value_name = "DIR")]
    tables: Option<PathBuf>,
}

impl Python {
    pub fn run(self) -> Result {
        let (scratch, package) = (tempfile::tempdir()?, tools::root().join(PACKAGE));
        let wheel = self.wheel.map_or_else(|| build_wheel("dev"), Ok)?;
        let python = install(&wheel, "python", scratch.path())?;
        let module = |name: &str| {
            let mut command = Command::new(&python);
            command.current_dir(scratch.path()).env_remove("PYTHONPATH").args(["-m", name]);
            command
        };
        run(module("mypy.stubtest")
            .args(["permafrost_archive._native", "--mypy-config-file"])
            .arg(tools::root().join("mypy.ini")))?;
        run(module("pytest").arg(package.join("tests")).args(self.pytest))
    }
}

impl Libraries {
    /// A benchmark, in an environment under `scratch` that has the wheel.
    pub fn measured_by(self, module: &str, scratch: &Path) -> Result<Command> {
        let wheel = self.wheel.map_or_else(|| build_wheel("release"), Ok)?;
        let library = self.library.map_or_else(build_library, Ok)?;
        let mut python = Command::new(install(&wheel, "bench-python", scratch)?);
        crate::bench::set_up(&mut python, module).arg("--library").arg(std::path::absolute(library)?);
        Ok(python)
    }
}

impl BenchPython {
    pub fn run(self) -> Result {
        let scratch = tempfile::tempdir()?;
        let mut python = self.libraries.measured_by("bench.bindings", scratch.path())?;
        if let Some(tables) = self.tables {
            python.arg("--tables").arg(tables);
        }
        run(&mut python)
    }
}

/// Leaves the wheel in `target/wheels/PROFILE`.
fn build_wheel(profile: &str) -> Result<PathBuf> {
    let folder = tools::target().join("wheels").join(profile);
    if folder.exists() {
        std::fs::remove_dir_all(&folder)?;
    }
    let mut python = tools::python("wheel")?;
    let interpreter = python.get_program().to_owned();
    python.current_dir(tools::root().join(PACKAGE)).args(["-m", "maturin", "build", "--locked", "--profile", profile]);
    run(python.arg("--interpreter").arg(interpreter).arg("--out").arg(&folder))?;
    Ok(folder.read_dir()?.next().ok_or("maturin left no wheel")??.path())
}

fn build_library() -> Result<PathBuf> {
    let build = ["build", "--release", "--package", "permafrost-python", "--example", "library"];
    run(cargo(&build).env("PYO3_BUILD_EXTENSION_MODULE", "1"))?;
    Ok(tools::target().join(format!("release/examples/library{EXE_SUFFIX}")))
}

/// Makes a new environment in `folder` with the wheel in it, and returns its Python. It borrows the pinned
/// `requirements`, which take minutes to install, from an environment that is kept.
fn install(wheel: &Path, requirements: &str, folder: &Path) -> Result<PathBuf> {
    let (pinned, environment) = (tools::python(requirements)?.get_program().to_owned(), folder.join("environment"));
    run(Command::new(&pinned).args(["-m", "venv", "--without-pip"]).arg(&environment))?;
    let python = environment.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    let packages = |python: &Path| -> Result<String> {
        let script = "import sysconfig; print(sysconfig.get_path('purelib'), end='')";
        Ok(String::from_utf8(Command::new(python).args(["-c", script]).output()?.stdout)?)
    };
    std::fs::write(Path::new(&packages(&python)?).join("pinned.pth"), packages(pinned.as_ref())?)?;
    run(Command::new(&python)
        .args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-index"])
        .arg(wheel))?;
    Ok(python)
}
