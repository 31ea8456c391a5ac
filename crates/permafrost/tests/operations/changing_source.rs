//! A source that changes while it is read fails the freeze.

use std::fs::{self, File};
use std::io::Write;
use std::sync::Once;
use std::time::SystemTime;

use permafrost::{Container, FreezeOptions, Level, OperationError, Place, Progress, Resources, Step};

#[test]
fn a_source_that_grows_shrinks_or_is_rewritten_leaves_no_archive() {
    let changes: [fn(&mut File); 3] = [
        |file| file.set_len(1 << 19).unwrap(),
        |file| file.set_len(6).unwrap(),
        |file| file.write_all(b"m\n").unwrap(),
    ];
    for change in changes {
        for container in
            [Container::default(), Container::V1 { codec: permafrost::Codec::Zstd, predictors: Vec::new() }]
        {
            let folder = tempfile::tempdir().unwrap();
            let (source, archive) = (folder.path().join("t.csv"), folder.path().join("t.permafrost"));
            fs::write(&source, format!("n\n{}", "1\n".repeat(1000))).unwrap();
            let open = |path: &_| File::options().write(true).open(path).unwrap();
            // However coarse the file system's clock, the change then moves the time.
            open(&source).set_modified(SystemTime::UNIX_EPOCH).unwrap();

            let (once, path) = (Once::new(), source.clone());
            let progress = Progress::new(move |step| {
                if matches!(step, Step::Advance(_)) {
                    once.call_once(|| change(&mut open(&path)));
                }
            });
            let resources = Resources { progress, ..Resources::default() };
            let options = FreezeOptions { container, level: Level::Fast, resources, ..FreezeOptions::default() };
            let error =
                permafrost::freeze(vec![Place::from(&source).into()], &Place::from(&archive), &options).unwrap_err();
            assert!(matches!(error.downcast_ref(), Some(OperationError::SourceChanged)), "{error}");
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        }
    }
}
