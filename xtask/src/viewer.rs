//! Builds the viewer: the reader as WebAssembly, its bindings, and the one page that holds them.

use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Args;

use crate::Result;
use crate::tools::{self, Profile, root, run, target};
use crate::workspace::cargo;

const PLATFORM: &str = "wasm32-unknown-unknown";
/// The oldest Rust that is new enough for us, and that conda-forge has for that platform.
const CONDA_RUST: &str = "1.96.0";

#[derive(Args)]
pub struct Viewer {
    /// Also lint the page, read every fixture with its reader, and test it in Chromium
    #[arg(long)]
    test: bool,
    /// The permafrost binary that makes the tests' archives [default: a fresh debug build]
    #[arg(long, value_name = "FILE", requires = "test")]
    binary: Option<PathBuf>,
}

impl Viewer {
    pub fn run(self) -> Result {
        let sources = root().join("crates/permafrost-web/page");
        let page = target().join("viewer/permafrost.html");
        let mut build = cargo(&["build", "--package=permafrost-web", "--profile=viewer", "--target", PLATFORM]);
        if !has_platform()? {
            build.env("RUSTC", conda_compiler()?);
        }
        run(&mut build)?;
        let module = target().join(PLATFORM).join("viewer/permafrost_web.wasm");
        let mut bindgen = cargo(&["run", "--quiet", "--package=permafrost-bindgen", "--features=tool", "--"]);
        run(bindgen.arg(module).arg(sources.join("generated")))?;

        let npm = |arguments: &[&str]| {
            let mut command = Command::new("npm");
            command.current_dir(&sources).arg("--loglevel=error").args(arguments).env("VIEWER_PAGE", &page);
            command
        };
        run(&mut npm(&["ci", "--ignore-scripts", "--no-audit", "--no-fund"]))?;
        run(&mut npm(&["run", "build"]))?;
        if self.test {
            run(&mut npm(&["run", "lint"]))?;
            run(npm(&["test"]).env("PERMAFROST_BINARY", tools::binary(self.binary, Profile::Debug)?))?;
        }
        Ok(())
    }
}

fn has_platform() -> Result<bool> {
    let output = Command::new("rustc").args(["--print=target-libdir", "--target", PLATFORM]).output()?;
    Ok(Path::new(String::from_utf8(output.stdout)?.trim()).is_dir())
}

/// A compiler that has that platform's library, which is installed under target/ on first use.
fn conda_compiler() -> Result<PathBuf> {
    let folder = target().join(format!("rust-{CONDA_RUST}"));
    let installed = folder.join("installed");
    if !installed.exists() {
        let mut create = Command::new("micromamba");
        // Its dependencies are a C compiler and the host's library, of which only the library is lacking.
        create.args(["create", "--quiet", "--yes", "--no-deps", "--override-channels", "--channel=conda-forge"]);
        let host = format!("rust-std-{}-unknown-linux-gnu", std::env::consts::ARCH);
        let packages = ["rust", &host, &format!("rust-std-{PLATFORM}")].map(|name| format!("{name}={CONDA_RUST}"));
        run(create.args(packages).arg("--prefix").arg(&folder))
            .map_err(|error| format!("{error}; run `rustup target add {PLATFORM}`, or install micromamba"))?;
        std::fs::write(installed, "")?;
    }
    Ok(folder.join("bin/rustc"))
}
