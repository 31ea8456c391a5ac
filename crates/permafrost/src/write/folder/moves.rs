//! Hands a stored file's rows on to the path that it was moved to, so that they do not count twice.

use std::collections::{HashMap, HashSet};

use super::feed::Placement;
use super::{Changes, TreeWriter};
use crate::Notice;
use crate::tree::{Entry, Kind, Tree, hive_root, shown};

/// What renaming and gzip both keep: the time, and the content. Equal content alone may be chance.
fn identity(file: &Entry) -> Option<(i64, u32, [u8; 32])> {
    // The keys in a path are part of its rows.
    let may_move = file.is_file() && file.kind != Kind::Values && hive_root(&shown(&file.path)).is_none();
    let time = file.attributes.modified.filter(|_| may_move)?;
    Some((time.seconds, time.nanoseconds, file.content_sha256()))
}

impl TreeWriter {
    /// Finds the new files that are `stored` ones which have left their paths. Adds to the changes' updates those
    /// that give up their rows, and the earlier versions of the files that have changed.
    pub(crate) fn follow_moves(&mut self, changes: &mut Changes, stored: &Tree) {
        let departed = changes.departed.iter().filter_map(|path| stored.find(path));
        let mut departed = HashMap::<_, _>::from_iter(departed.filter_map(|old| Some((identity(old)?, old))));
        let mut has_moved = HashSet::new();
        for (file, member) in self.walk.members.iter().enumerate() {
            let Some(old) = identity(&member.entry).and_then(|own| departed.remove(&own)) else { continue };
            let offsets = old.content.iter().scan(0, |end, extent| Some(std::mem::replace(end, *end + extent.length)));
            let extents = offsets.zip(old.content.iter().copied()).collect();
            self.moved.insert(file, Placement { extents, rows: old.rows.to_vec() });
            self.survey.notices.push(Notice::Moved { from: shown(&old.path).into(), to: member.name().into() });
            has_moved.insert(&old.path);
            if !changes.versions.contains_key(&old.path) {
                changes.updates.push(Entry { rows: Box::default(), ..old.clone() });
            }
        }
        for old in changes.versions.keys().filter_map(|path| stored.find(path)) {
            let rows = if has_moved.contains(&old.path) { Box::default() } else { old.rows.clone() };
            changes.updates.push(Entry { path: changes.versions[&old.path].clone(), rows, ..old.clone() });
        }
    }
}
