//! `permafrost jzm files`, `add`, `extract`, `remove` and `set`

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use permafrost::jzm::{self, EmbeddedFile, FileLabel, JazminError};
use permafrost::{FileObject, Notice, Place, Result};
use serde_json::json;

use super::{Listing, Target};
use crate::error::FlagError;
use crate::terminal::count;
use crate::{Context, flags, view};

/// The media types that a viewer needs to show a package.
const MEDIA_TYPES: [(&str, &str); 16] = [
    ("css", "text/css"),
    ("csv", "text/csv"),
    ("gif", "image/gif"),
    ("html", "text/html"),
    ("jpeg", "image/jpeg"),
    ("jpg", "image/jpeg"),
    ("js", "text/javascript"),
    ("json", "application/json"),
    ("md", "text/markdown"),
    ("pdf", "application/pdf"),
    ("png", "image/png"),
    ("svg", "image/svg+xml"),
    ("txt", "text/plain"),
    ("wasm", "application/wasm"),
    ("webp", "image/webp"),
    ("woff2", "font/woff2"),
];

pub fn list(listing: Listing) -> Result<()> {
    let files = listing.target.open()?.jazmin()?.files()?;
    if listing.json {
        let object = |file: &EmbeddedFile| {
            let EmbeddedFile { path, media_type, groups, .. } = file;
            json!({"path": path, "type": media_type, "size": file.size(), "sha256": file.sha256(), "groups": groups})
        };
        return view::print_json_lines(files.iter().map(object));
    }
    let row =
        |file: EmbeddedFile| vec![file.path.clone(), file.size().to_string(), file.media_type, file.groups.join(", ")];
    view::print_table(&["path", "bytes", "type", "groups"], &[1], files.into_iter().map(row))
}

#[derive(Args)]
#[command(after_help = "Example:\n  permafrost jzm add sales.jzm logo.png --as img/logo.png")]
pub struct Add {
    #[command(flatten)]
    target: Target,
    /// The files to embed; each is stored under its name, without its folder
    #[arg(required = true, value_name = "FILE", help_heading = None, value_parser = flags::local_path())]
    files: Vec<PathBuf>,
    /// Store a single file under this path
    #[arg(long = "as", value_name = "PATH", help_heading = None)]
    path: Option<String>,
    /// The media type [default: by the extension]
    #[arg(long, value_name = "TYPE", help_heading = None)]
    media_type: Option<String>,
    /// In a shared file, show the files only to the keys for these partitions or file groups [default: every key]
    #[arg(long, value_name = "NAMES", help_heading = None)]
    groups: Vec<String>,
    /// Replace embedded files that have the same paths
    #[arg(long, help_heading = None)]
    force: bool,
}

impl Add {
    pub fn run(self, context: &Context) -> Result<()> {
        let files = Vec::from_iter(self.files.iter().cloned().map(Place::File));
        let updated = jzm::embed(&self.target.archive, &self.target.keys.keys()?, &files, |writer| {
            if !self.groups.is_empty() && !writer.base()?.is_shared() {
                return Err(JazminError::NotShared.into());
            }
            let stored = if self.force { Vec::new() } else { writer.base()?.files()? };
            let mut taken: std::collections::HashSet<String> = stored.into_iter().map(|file| file.path).collect();
            for file in &self.files {
                let label = self.label(file);
                if !taken.insert(label.path.clone()) {
                    return Err(FlagError::EmbeddedTwice(label.path).into());
                }
                // A pipe has no length, and would be stored as an empty file.
                if file.metadata().is_ok_and(|metadata| !metadata.is_file()) {
                    return Err(FlagError::NotAFile(file.clone()).into());
                }
                writer.add_file(label, &FileObject::open(file)?)?;
            }
            Ok(())
        })?;
        self.target.report(&updated, format_args!("embedded {}", count(self.files.len() as u64, "file")), context);
        Ok(())
    }

    fn label(&self, file: &Path) -> FileLabel {
        let path = self.path.clone().unwrap_or_else(|| file.file_name().unwrap_or_default().to_string_lossy().into());
        let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
        let known = MEDIA_TYPES.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(extension));
        let media_type =
            self.media_type.as_deref().or(known.map(|(_, name)| name)).unwrap_or("application/octet-stream");
        FileLabel { media_type: media_type.into(), groups: flags::split_names(&self.groups), path }
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  permafrost jzm extract sales.jzm img/logo.png -o assets")]
pub struct Extract {
    #[command(flatten)]
    target: Target,
    /// The embedded files to save [default: all]
    #[arg(value_name = "PATH", help_heading = None)]
    paths: Vec<String>,
    /// The folder to save them in
    #[arg(short, long, value_name = "FOLDER", help_heading = None, value_parser = flags::local_path())]
    output: PathBuf,
    /// Replace files that exist
    #[arg(long, help_heading = None)]
    force: bool,
}

impl Extract {
    pub fn run(self, context: &Context) -> Result<()> {
        let archive = self.target.open()?;
        let mut files = archive.jazmin()?.files()?;
        if let Some(absent) = self.paths.iter().find(|path| files.iter().all(|file| file.path != **path)) {
            return Err(JazminError::NoSuchFile(absent.clone()).into());
        }
        files.retain(|file| self.paths.is_empty() || self.paths.contains(&file.path));
        for file in &files {
            self.target.keys.check_apart_from(&Place::File(self.output.join(&file.path)))?;
        }
        jzm::extract(&archive, &files, &self.output, flags::overwrite(self.force))?;
        context.terminal.notices(&archive.healed().into_iter().map(Notice::Healed).collect::<Vec<_>>());
        context.terminal.summary(format_args!("{}: {}", self.output.display(), count(files.len() as u64, "file")));
        Ok(())
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  permafrost jzm remove sales.jzm img/logo.png")]
pub struct Remove {
    #[command(flatten)]
    target: Target,
    /// The embedded files to remove
    #[arg(required = true, value_name = "PATH", help_heading = None)]
    paths: Vec<String>,
}

impl Remove {
    pub fn run(self, context: &Context) -> Result<()> {
        let keys = self.target.keys.keys()?;
        let updated = jzm::edit(&self.target.archive, &keys, |writer| {
            self.paths.iter().try_for_each(|path| writer.remove_file(path))
        })?;
        context.terminal.notes(["their bytes stay in the file until `jzm compact`"]);
        self.target.report(&updated, format_args!("removed {}", count(self.paths.len() as u64, "file")), context);
        Ok(())
    }
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true).multiple(true))]
#[command(after_help = "Example:\n  permafrost jzm set sales.jzm --metadata '{\"owner\": \"finance\"}'")]
pub struct Set {
    /// A JSON object whose members are added to the metadata, or replace those with the same names
    #[arg(long, value_name = "JSON", group = "what")]
    metadata: Option<String>,
    /// The settings for viewers, such as {"entry": "index.html", "title": "Sales"}
    #[arg(long, value_name = "JSON", group = "what")]
    package: Option<String>,
    #[command(flatten)]
    target: Target,
}

impl Set {
    pub fn run(self, context: &Context) -> Result<()> {
        let updated = jzm::edit(&self.target.archive, &self.target.keys.keys()?, |writer| {
            self.metadata.iter().try_for_each(|object| writer.merge_metadata(object))?;
            self.package.iter().try_for_each(|object| writer.set_package(object))
        })?;
        self.target.report(&updated, "set", context);
        Ok(())
    }
}
