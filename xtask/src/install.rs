//! Checks that what users install works away from this checkout. It needs no registry but that of the dependencies.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::{Args, ValueEnum};

use crate::Result;
use crate::tools::{root, run, target};
use crate::workspace::{Package, cargo, packages};

const BINARY_CRATE: &str = "permafrost-cli";
const SQL_CRATE: &str = "permafrost-sql";

#[derive(Args)]
pub struct Install {
    /// Make only this check
    only: Option<Check>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Check {
    /// Each library builds alone, with and without its default features
    Alone,
    /// The packaged crates build both programs, and those work
    Packaged,
    /// `cargo install --git` builds the main program from the last commit, and that works
    Git,
}

impl Install {
    pub fn run(self) -> Result {
        let published: Vec<_> = packages()?.into_iter().filter(Package::is_published).collect();
        for check in Check::value_variants().iter().filter(|check| self.only.is_none_or(|only| only == **check)) {
            let scratch = tempfile::tempdir()?;
            match check {
                Check::Alone => build_each_alone(&published)?,
                Check::Packaged => {
                    let binary = install_packaged(&published, scratch.path())?;
                    try_out(&binary, scratch.path())?;
                    try_sql(&binary, scratch.path())?;
                }
                Check::Git => try_out(&install_from_git(scratch.path())?, scratch.path())?,
            }
        }
        Ok(())
    }
}

/// Clippy can deny warnings without building the dependencies anew, as `RUSTFLAGS` would.
fn build_each_alone(packages: &[Package]) -> Result {
    for package in packages.iter().filter(|package| package.name != BINARY_CRATE) {
        let check =
            |flags: &[&str]| run(cargo(&["clippy", "-p", &package.name]).args(flags).args(["--", "-Dwarnings"]));
        check(&[])?;
        if package.features.contains_key("default") {
            check(&["--no-default-features"])?;
        }
    }
    Ok(())
}

/// Unpacks the crates into a workspace of their own, in which they stand in for the published ones.
fn install_packaged(packages: &[Package], scratch: &Path) -> Result<PathBuf> {
    let names = packages.iter().flat_map(|package| ["-p", &package.name]);
    run(cargo(&["package", "--no-verify", "--allow-dirty"]).args(names))?;

    let mut manifest = "[workspace]\nmembers = [\"permafrost*\"]\nresolver = \"3\"\n\n[patch.crates-io]\n".to_owned();
    for Package { name, version, .. } in packages {
        let packed = target().join(format!("package/{name}-{version}.crate"));
        // Packed files have one fixed date, by which cargo would take an earlier build of them for current.
        run(Command::new("tar").arg("-xzmf").arg(packed).current_dir(scratch))?;
        for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
            fs::metadata(scratch.join(format!("{name}-{version}/{file}")))
                .map_err(|_| format!("{name} lacks {file}"))?;
        }
        manifest += &format!("{name}.path = \"{name}-{version}\"\n");
    }
    // With the same profile and versions, the dependencies that are built already will do.
    let ours = fs::read_to_string(root().join("Cargo.toml"))?;
    manifest += &ours[ours.find("[profile.").unwrap_or(ours.len())..];
    fs::write(scratch.join("Cargo.toml"), manifest)?;
    fs::copy(root().join("Cargo.lock"), scratch.join("Cargo.lock"))?;
    run(cargo(&["update", "--workspace", "--quiet"]).current_dir(scratch))?;

    let install_crate = |name: &str| {
        let package = packages.iter().find(|package| package.name == name).ok_or(format!("there is no {name}"))?;
        install(&["--path", &format!("{name}-{}", package.version)], scratch)
    };
    install_crate(SQL_CRATE)?;
    install_crate(BINARY_CRATE)
}

fn install_from_git(scratch: &Path) -> Result<PathBuf> {
    install(&["--git", &format!("file://{}", root().display()), BINARY_CRATE], scratch)
}

/// Installs a crate under `scratch`, and returns the path of the main program there.
fn install(source: &[&str], scratch: &Path) -> Result<PathBuf> {
    let mut command = cargo(&["install", "--locked", "--debug", "--root", "."]);
    run(command.args(source).arg("--target-dir").arg(target()).current_dir(scratch))?;
    Ok(scratch.join("bin/permafrost"))
}

/// The main job: freeze a file, prove the archive, and get the file back.
fn try_out(binary: &Path, scratch: &Path) -> Result {
    fs::copy(root().join("samples/stations.csv"), scratch.join("in.csv"))?;
    for line in ["freeze in.csv -o archive", "verify archive --against in.csv", "thaw archive -o out.csv"] {
        run(Command::new(binary).args(line.split(' ')).current_dir(scratch).env_remove("PERMAFROST_KEY"))?;
    }
    let is_same = fs::read(scratch.join("in.csv"))? == fs::read(scratch.join("out.csv"))?;
    if is_same { Ok(()) } else { Err(format!("{} gave back other bytes", binary.display()).into()) }
}

/// The second program is found, and reads the archive that [`try_out`] left.
fn try_sql(binary: &Path, scratch: &Path) -> Result {
    let mut command = Command::new(binary);
    run(command
        .args(["sql", "SELECT count(*) FROM archive", "archive"])
        .current_dir(scratch)
        .env_remove("PERMAFROST_KEY"))
}
