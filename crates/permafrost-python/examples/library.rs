//! What the bindings are measured against: the same work, done by the Rust library alone.
//!
//! `library TABLE.arrow ARCHIVE` loads the table, and then reads a line at a time: `freeze LEVEL` or `thaw`. It answers
//! each with the seconds taken, so that the benchmark can take turns between all its contenders.

use std::error::Error;
use std::fs::File;
use std::io;
use std::time::Instant;

use arrow_ipc::reader::FileReader;
use permafrost::{Archive, FreezeOptions, Input, Keys, Level, Overwrite, Place, Query, TypedRows, freeze};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, table, archive] = &std::env::args_os().collect::<Vec<_>>()[..] else {
        return Err("give an Arrow file and the archive to write".into());
    };
    let (reader, archive) = (FileReader::try_new(File::open(table)?, None)?, Place::from(archive));
    let (schema, batches) = (reader.schema(), reader.collect::<Result<Vec<_>, _>>()?);
    for request in io::stdin().lines() {
        let (request, start) = (request?, Instant::now());
        if let Some(name) = request.strip_prefix("freeze ") {
            let level = Level::ALL.into_iter().find(|level| level.name() == name).ok_or("unknown level")?;
            let rows = TypedRows { schema: schema.clone(), batches: Box::new(batches.clone().into_iter().map(Ok)) };
            let options = FreezeOptions { level, overwrite: Overwrite::Yes, ..FreezeOptions::default() };
            freeze(vec![Input::Rows { name: "table".into(), rows }], &archive, &options)?;
        } else {
            let scan = Archive::open(&archive, &Keys::default())?.table(None)?.scan(&Query::default())?;
            drop(scan.batches().collect::<Result<Vec<_>, _>>()?);
        }
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
