//! An archive's files as a tree, which the page lists a folder at a time.

use std::collections::HashMap;

use permafrost::jzm::EmbeddedFile;
use permafrost::{Archive, FileKind, Format, Result, Sink, StoredFile, retention};
use serde_json::{Value, json};

use crate::error::ViewerError;

/// A folder may hold a million files, which no page can show at once.
const ENTRIES_PER_REPLY: usize = 200;
const ROOT: usize = 0;

/// A node's position is its number, which is the same each time that the archive is opened. The page names files by
/// it, since a path need not be text.
pub(crate) struct Files {
    archive: Archive,
    nodes: Vec<Node>,
}

struct Node {
    name: String,
    content: Content,
}

enum Content {
    Folder(Vec<usize>),
    Stored(Box<StoredFile>),
    Embedded(Box<EmbeddedFile>),
}

impl Content {
    /// A folder has none.
    fn path(&self) -> Option<&[u8]> {
        match self {
            Self::Folder(_) => None,
            Self::Stored(file) => Some(&file.path),
            Self::Embedded(file) => Some(file.path.as_bytes()),
        }
    }
}

/// The number of each folder, by that of its parent and its own name.
type Folders = HashMap<(usize, Vec<u8>), usize>;

impl Files {
    pub(crate) fn of(archive: &Archive) -> Result<Self> {
        let root = Node { name: String::new(), content: Content::Folder(Vec::new()) };
        let mut files = Self { archive: archive.clone(), nodes: vec![root] };
        let mut folders = Folders::new();
        for file in archive.files()? {
            match file.kind {
                FileKind::Folder => _ = files.folder_at(&file.path, &mut folders),
                _ => files.add_file(&file.path.clone(), Content::Stored(file.into()), &mut folders),
            }
        }
        for file in archive.jazmin().map_or(Ok(Vec::new()), |reader| reader.files())? {
            files.add_file(file.path.clone().as_bytes(), Content::Embedded(file.into()), &mut folders);
        }
        Ok(files)
    }

    fn add_file(&mut self, path: &[u8], content: Content, folders: &mut Folders) {
        let (folder, name) = path.split_at(path.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1));
        let parent = self.folder_at(folder, folders);
        self.add(parent, name, content);
    }

    /// Makes the folders on the way, since named files come without any.
    fn folder_at(&mut self, path: &[u8], folders: &mut Folders) -> usize {
        let names = path.split(|&byte| byte == b'/').filter(|name| !name.is_empty());
        names.fold(ROOT, |parent, name| {
            *folders.entry((parent, name.into())).or_insert_with(|| self.add(parent, name, Content::Folder(Vec::new())))
        })
    }

    fn add(&mut self, parent: usize, name: &[u8], content: Content) -> usize {
        let number = self.nodes.len();
        self.nodes.push(Node { name: String::from_utf8_lossy(name).into(), content });
        if let Content::Folder(children) = &mut self.nodes[parent].content {
            children.push(number);
        }
        number
    }

    /// Some of a folder's entries, with folders first.
    pub(crate) fn list(&self, folder: usize, skip: usize) -> Result<Value> {
        let Some(Content::Folder(children)) = self.nodes.get(folder).map(|node| &node.content) else {
            return Err(ViewerError::NoSuch("folder").into());
        };
        let is_folder = |child: &&usize| matches!(self.nodes[**child].content, Content::Folder(_));
        let ordered = children.iter().filter(is_folder).chain(children.iter().filter(|child| !is_folder(child)));
        self.reply(&Vec::from_iter(ordered.copied()), skip)
    }

    /// Some of the files whose paths have this text, in any letter case.
    pub(crate) fn find(&self, text: &str, skip: usize) -> Result<Value> {
        let text = text.to_lowercase();
        let has_text = |path| String::from_utf8_lossy(path).to_lowercase().contains(&text);
        let found = (0..self.nodes.len()).filter(|&number| self.nodes[number].content.path().is_some_and(has_text));
        self.reply(&Vec::from_iter(found), skip)
    }

    fn reply(&self, numbers: &[usize], skip: usize) -> Result<Value> {
        let now = retention::now()?;
        let entries = numbers.iter().skip(skip).take(ENTRIES_PER_REPLY).map(|&number| self.describe(number, now));
        Ok(json!({ "entries": Value::from_iter(entries), "total": numbers.len() }))
    }

    fn describe(&self, number: usize, now: i64) -> Value {
        let Node { name, content } = &self.nodes[number];
        let mut entry = match content {
            Content::Folder(children) => json!({ "type": "folder", "children": children.len() }),
            Content::Stored(file) => file.to_json(None, now),
            Content::Embedded(file) => json!({
                "type": "file",
                "path": file.path,
                "bytes": file.size(),
                "sha256": file.sha256(),
                "exact": true,
                "tables": [],
            }),
        };
        // This build writes no Parquet, to keep the page small, and none writes a workbook.
        let is_writable = !matches!(Format::of_file_name(name), Some(Format::Parquet | Format::Xlsx));
        entry["canSave"] = (entry["type"] == "file" && (entry["exact"] == true || is_writable)).into();
        entry["number"] = number.into();
        entry["name"] = name.as_str().into();
        entry
    }

    /// Fails unless the file is as it was stored, possibly after writing some of it.
    pub(crate) fn save(&self, file: usize, mut sink: Box<dyn Sink>) -> Result<()> {
        match self.nodes.get(file).map(|node| &node.content) {
            Some(Content::Stored(file)) => self.archive.restore(file, sink).map(drop),
            Some(Content::Embedded(file)) => {
                self.archive.jazmin()?.read_file(file, &mut sink)?;
                sink.commit()
            }
            Some(Content::Folder(_)) | None => Err(ViewerError::NoSuch("file").into()),
        }
    }
}
