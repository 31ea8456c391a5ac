//! SQL through the engine and through its program. `cargo xtask interop queries` compares answers with DuckDB's.

mod memory;
mod names;
mod program;
mod reading;
mod values;

use std::fs;
use std::path::PathBuf;

use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use permafrost::{Collection, FreezeOptions, Keys, Place, Result, freeze};
use permafrost_sql::Engine;
use tempfile::TempDir;

const SALES: &str =
    "day,shopName,price,count\n2027-01-04,Esker,12.50,2\n2027-01-05,Pingo,4.75,\n2027-02-01,Esker,2.20,7\n";

/// A folder of archives.
struct Shelf(TempDir);

impl Shelf {
    /// An archive for each file, with two rows in a chunk.
    fn of(files: &[(&str, &str)]) -> Self {
        Self::with(files, &FreezeOptions { chunk_rows: Some(2), ..FreezeOptions::default() })
    }

    fn with(files: &[(&str, &str)], options: &FreezeOptions) -> Self {
        let shelf = Self(TempDir::new().unwrap());
        let sources = TempDir::new().unwrap();
        for (number, (name, text)) in files.iter().enumerate() {
            let source = sources.path().join(name);
            fs::write(&source, text).unwrap();
            freeze(vec![Place::from(&source).into()], &Place::from(&shelf.archive(number)), options).unwrap();
        }
        shelf
    }

    fn archive(&self, number: usize) -> PathBuf {
        self.0.path().join(format!("{number}.permafrost"))
    }

    fn open(&self) -> Collection {
        Collection::open(&[Place::from(&self.0.path())], &Keys::default()).unwrap()
    }

    #[track_caller]
    fn ask(&self, statement: &str) -> String {
        answer(&self.open(), statement).unwrap()
    }

    #[track_caller]
    fn refusal(&self, statement: &str) -> String {
        answer(&self.open(), statement).unwrap_err().to_string()
    }
}

/// The rows, with a comma between cells and a space between rows.
fn answer(archives: &Collection, statement: &str) -> Result<String> {
    let options = FormatOptions::new();
    let mut rows = Vec::new();
    for batch in Engine::open(archives)?.answer(statement)?.batches {
        let batch = batch?;
        let columns = Vec::from_iter(batch.columns().iter().map(|own| ArrayFormatter::try_new(own, &options).unwrap()));
        let line = |row| Vec::from_iter(columns.iter().map(|column| column.value(row).to_string())).join(",");
        rows.extend((0..batch.num_rows()).map(line));
    }
    Ok(rows.join(" "))
}
