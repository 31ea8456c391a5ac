//! Format 2 with a second reader, which is written in Python from the specification alone.

use std::path::Path;

use crate::{Result, tools};

pub fn test(binary: &Path) -> Result {
    let mut python = tools::python("specification")?;
    python.current_dir(tools::script(".")).args(["-B", "-m", "second_reader"]).env_remove("PERMAFROST_KEY");
    tools::run(python.arg(binary).arg(tools::root().join("fixtures")))
}
