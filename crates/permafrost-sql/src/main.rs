//! The program behind `permafrost sql`. Its flags and its printing are those of the `permafrost` command.

use std::process::ExitCode;

use permafrost::{Collection, Result, Rows};
use permafrost_cli::SqlEngine;
use permafrost_sql::{Engine, split_statements};

struct DataFusion(Engine);

impl SqlEngine for DataFusion {
    fn open(archives: &Collection) -> Result<Self> {
        Engine::open(archives).map(Self)
    }

    fn split(text: &str) -> (Vec<&str>, Option<&str>) {
        split_statements(text)
    }

    fn answer(&self, statement: &str) -> Result<Rows> {
        self.0.answer(statement)
    }
}

fn main() -> ExitCode {
    permafrost_cli::sql_main::<DataFusion>()
}
