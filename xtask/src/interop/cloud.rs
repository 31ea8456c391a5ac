//! Object stores and key services: the tests in `xtask/python/cloud` start their servers on the loopback address.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, tools};

/// Later releases need a newer Node than Debian's.
const AZURITE: &str = "azurite@3.35.0";

pub fn test(binary: &Path) -> Result {
    let mut python = tools::python("cloud")?;
    python.args(["-m", "pytest", "--quiet", "-p", "no:cacheprovider"]).arg(tools::script("cloud"));
    tools::run(python.env("PERMAFROST_BINARY", binary).env("AZURITE_SCRIPT", azurite()?))
}

/// The script that starts Azurite's blob service, which is installed under target/ on first use.
fn azurite() -> Result<PathBuf> {
    let folder = tools::target().join(AZURITE);
    let installed = folder.join("installed");
    if !installed.exists() {
        let install = ["install", AZURITE, "--ignore-scripts", "--omit=optional", "--no-audit", "--no-fund"];
        std::fs::create_dir_all(&folder)?;
        tools::run(Command::new("npm").args(install).args(["--loglevel=error", "--prefix"]).arg(&folder))?;
        std::fs::write(installed, "")?;
    }
    Ok(folder.join("node_modules/azurite/dist/src/blob/main.js"))
}
