//! The programs that tasks run: our own binary, and Python with pinned packages.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::workspace::cargo;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

pub fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// Fails unless the command succeeds.
pub fn run(command: &mut Command) -> Result {
    let shown = format!("{command:?}");
    // `cargo run` describes this package in the environment. Build scripts watch those variables, so a build that
    // inherited them would compile `ring`, and all that rests on it, again.
    let is_of_package = |name: &&str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in std::env::vars_os() {
        if let Some(name) = name.to_str().filter(is_of_package) {
            command.env_remove(name);
        }
    }
    let status = command.status().map_err(|error| format!("cannot start {shown}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{shown} ended with {status}").into()) }
}

#[derive(Clone, Copy)]
pub enum Profile {
    Debug,
    Release,
    /// With `permafrost-sql` beside it.
    ReleaseWithSql,
}

/// The `permafrost` binary that was `given`, or else a fresh build.
pub fn binary(given: Option<PathBuf>, profile: Profile) -> Result<PathBuf> {
    if let Some(given) = given {
        return Ok(std::path::absolute(given)?);
    }
    let (flag, folder) = match profile {
        // With the features of `cargo test --workspace`, whose build is then reused.
        Profile::Debug => (&["--workspace", "--tests", "--bin", "permafrost-sql"][..], "debug"),
        Profile::Release => (&["--release"][..], "release"),
        Profile::ReleaseWithSql => {
            (&["--release", "-p", "permafrost-cli", "-p", "permafrost-sql", "--bins"][..], "release")
        }
    };
    run(cargo(&["build", "--bin", "permafrost"]).args(flag))?;
    Ok(target().join(folder).join(format!("permafrost{EXE_SUFFIX}")))
}

/// Python, in a virtual environment under target/ that has the packages of `xtask/python/requirements/NAME.txt`.
pub fn python(name: &str) -> Result<Command> {
    let environment = target().join("venvs").join(name);
    let python = environment.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    let wanted = root().join(format!("xtask/python/requirements/{name}.txt"));
    let installed = environment.join("requirements.txt");
    if !python.exists() || std::fs::read(&installed).ok() != Some(std::fs::read(&wanted)?) {
        run(Command::new("python3").args(["-m", "venv", "--clear"]).arg(&environment))?;
        let install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile", "-r"];
        run(Command::new(&python).args(install).arg(&wanted))?;
        std::fs::copy(wanted, installed)?;
    }
    Ok(Command::new(python))
}

/// The path of a script in `xtask/python`.
pub fn script(name: &str) -> PathBuf {
    root().join("xtask/python").join(name)
}
