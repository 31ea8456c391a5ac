//! Finds which lines of a manifest an archive's files stand for.
//!
//! A manifest names files from the folder in which it was made, and an archive from the folder that was frozen. So a
//! listed path may be the end of a stored one, or the other way round. What is left over is the *base*. The files of
//! folders have one base in each archive, so that a file is not taken for its namesake at another depth.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::io;

use permafrost_model::Result;
use permafrost_tables::Wrapper;

use super::{Fidelity, Manifest, ManifestFault};
use crate::names::unnumbered;
use crate::tree::{Entry, Inner, Kind, Method, Tree, shown};
use crate::{Archive, FileKind};

/// Links that lead further than this are taken for a loop.
const MAX_LINKS: usize = 8;

/// What one archive shows of the line at a position: how much of that file it gives back, or why none.
pub(crate) type Sighting = (usize, Result<Fidelity, ManifestFault>);

/// A manifest, indexed.
pub(crate) struct Matcher<'a> {
    manifest: &'a Manifest,
    /// Each way to read each line's path.
    readings: Vec<Reading>,
    /// The positions of the readings with each path, and of those that have folders before it.
    by_path: HashMap<Vec<u8>, Vec<usize>>,
    by_ending: HashMap<Vec<u8>, Vec<usize>>,
    by_digest: HashMap<[u8; 32], Vec<usize>>,
}

struct Reading {
    line: usize,
    path: Vec<u8>,
    /// Whether the path is that of what the listed file unpacks to.
    is_unpacked: bool,
}

/// A stored file, under one of the paths by which a manifest may know it.
struct Candidate<'a> {
    path: Vec<u8>,
    sha256: [u8; 32],
    fidelity: Fidelity,
    /// A file that was named by itself has lost its folders, and so has a base of its own.
    is_in_folder: bool,
    /// Whether it is stored under another path. It then says nothing of a line with another digest.
    is_alias: bool,
    /// The compressed file that it lies in, where the digest of that one's content has yet to be checked.
    outer: Option<&'a Entry>,
}

/// The folders that only the stored path has, and those that only the listed one has.
type Base<'a> = (&'a [u8], &'a [u8]);

impl<'a> Matcher<'a> {
    pub(crate) fn new(manifest: &'a Manifest) -> Self {
        let (readings, by_path, by_ending, by_digest) = Default::default();
        let mut matcher = Self { manifest, readings, by_path, by_ending, by_digest };
        for (line, file) in manifest.files.iter().enumerate() {
            let own = normalized(&file.path, b"/");
            let text = shown(&own).into_owned();
            // Windows parts folders by backslashes, and the name of a file that was named by itself is kept as text.
            let others = [normalized(&file.path, b"/\\"), text.clone().into()].map(|path| (path, false));
            for (path, is_unpacked) in others.into_iter().chain([(Wrapper::inner_name(&text).into(), true)]) {
                if path != own {
                    matcher.add(Reading { line, path, is_unpacked });
                }
            }
            matcher.add(Reading { line, path: own, is_unpacked: false });
            matcher.by_digest.entry(file.sha256).or_default().push(line);
        }
        matcher
    }

    fn add(&mut self, reading: Reading) {
        for (folders, ending) in splits(&reading.path) {
            let index = if folders.is_empty() { &mut self.by_path } else { &mut self.by_ending };
            index.entry(ending.to_vec()).or_default().push(self.readings.len());
        }
        self.readings.push(reading);
    }

    /// For an archive of which every file has been decoded and checked against its digest.
    pub(crate) fn look_in(&self, archive: &Archive) -> Result<Vec<Sighting>> {
        let tree = archive.tree()?;
        let candidates = candidates(archive, &tree)?;
        let base = self.likeliest_base(&candidates);
        let (mut sightings, mut digests) = (Vec::new(), HashSet::new());
        for candidate in &candidates {
            let counts = |(own, _): &(Base<'_>, _)| !candidate.is_in_folder || *own == base;
            let stored = || shown(&candidate.path).into_owned();
            let mut unchecked = candidate.outer;
            for (_, reading) in self.namesakes(&candidate.path).filter(counts) {
                let outcome = if self.manifest.files[reading.line].sha256 == candidate.sha256 {
                    unchecked.take().map_or(Ok(()), |outer| Inner::all_of(outer).restore(archive, &mut io::sink()))?;
                    Ok(candidate.fidelity)
                } else if candidate.is_alias || (reading.is_unpacked && candidate.is_in_folder) {
                    continue;
                } else if reading.is_unpacked {
                    Err(ManifestFault::Unpacked(stored()))
                } else {
                    Err(ManifestFault::Differs)
                };
                sightings.push((reading.line, outcome));
            }
            if candidate.fidelity == Fidelity::Exact && !candidate.is_alias && digests.insert(candidate.sha256) {
                let lines = self.by_digest.get(&candidate.sha256).into_iter().flatten();
                sightings.extend(lines.map(|&line| (line, Err(ManifestFault::Elsewhere(stored())))));
            }
        }
        Ok(sightings)
    }

    /// The readings that are an end of this path, or end in it.
    fn namesakes<'b>(&'b self, stored: &'b [u8]) -> impl Iterator<Item = (Base<'b>, &'b Reading)> {
        splits(stored).flat_map(move |(folders, ending)| {
            let longer = self.by_ending.get(ending).filter(|_| folders.is_empty());
            let readings = self.by_path.get(ending).into_iter().chain(longer).flatten().map(|&at| &self.readings[at]);
            readings.map(move |reading| ((folders, &reading.path[..reading.path.len() - ending.len()]), reading))
        })
    }

    /// None, if any path is stored as it is written. Otherwise that under which the most names agree, and then the
    /// shallowest. Digests only break ties, or a copy in a subfolder would vouch for a file that was altered.
    fn likeliest_base<'b>(&'b self, candidates: &'b [Candidate<'_>]) -> Base<'b> {
        let mut votes = HashMap::<Base<'b>, (usize, usize)>::new();
        for candidate in candidates.iter().filter(|candidate| candidate.is_in_folder) {
            for (base, reading) in self.namesakes(&candidate.path) {
                let has_digest = self.manifest.files[reading.line].sha256 == candidate.sha256;
                if has_digest || (!candidate.is_alias && !reading.is_unpacked) {
                    let (names, digests) = votes.entry(base).or_default();
                    *names += 1;
                    *digests += usize::from(has_digest);
                }
            }
        }
        let rank = |&(base, (names, digests)): &(Base<'b>, (usize, usize))| {
            let depth = splits(base.0).chain(splits(base.1)).count();
            (base == Base::default(), names, Reverse(depth), digests, Reverse(base))
        };
        votes.into_iter().max_by_key(rank).map(|(base, _)| base).unwrap_or_default()
    }
}

fn candidates<'a>(archive: &Archive, tree: &'a Tree) -> Result<Vec<Candidate<'a>>> {
    let mut all = Vec::new();
    for file in archive.files()? {
        let entry = tree.find(&file.path);
        let (sha256, fidelity) = match (&file.kind, file.sha256) {
            (FileKind::File, Some(sha256)) => (sha256, Fidelity::of(&file, archive)),
            // `sha256sum` follows a link.
            (FileKind::Link(_), _) => match entry.and_then(|link| follow(tree, link)).filter(|own| own.is_exact()) {
                Some(target) => (target.sha256, Fidelity::Exact),
                None => continue,
            },
            _ => continue,
        };
        let is_in_folder = file.modified.is_some();
        let under = |path| Candidate { path, sha256, fidelity, is_in_folder, is_alias: true, outer: None };
        all.extend(unversioned(&file.path).map(under));
        all.extend(unnumbered(&file.name()).filter(|_| !is_in_folder).map(|name| under(name.into())));
        let name = file.name();
        let packing = entry.and_then(Entry::packing).filter(|_| Wrapper::inner_name(&name) != name);
        all.extend(packing.map(|packing| Candidate {
            sha256: packing.content_sha256,
            fidelity: Fidelity::Exact,
            outer: entry.filter(|_| packing.method == Method::Rebuild),
            ..under(Wrapper::inner_name(&name).into())
        }));
        all.push(Candidate { is_alias: false, ..under(file.path.clone()) });
    }
    Ok(all)
}

/// What a link leads to, if that is in the archive.
fn follow<'a>(tree: &'a Tree, mut entry: &'a Entry) -> Option<&'a Entry> {
    for _ in 0..MAX_LINKS {
        let Kind::Link(target) = &entry.kind else { return Some(entry) };
        let mut names = Vec::from_iter(entry.path.split(|&byte| byte == b'/'));
        names.pop();
        for name in target.split(|&byte| byte == b'/') {
            match name {
                b"" => return None,
                b"." => {}
                b".." => drop(names.pop()?),
                _ => names.push(name),
            }
        }
        entry = tree.find(&names.join(&b'/'))?;
    }
    None
}

/// `a.csv` for `a~1.csv`, which is what an append that keeps versions calls the earlier one.
fn unversioned(path: &[u8]) -> Option<Vec<u8>> {
    let name = memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1);
    let dot = path[name..].iter().skip(1).position(|&byte| byte == b'.').map_or(path.len(), |dot| name + 1 + dot);
    let tilde = name + memchr::memrchr(b'~', &path[name..dot])?;
    let is_numbered = tilde + 1 < dot && path[tilde + 1..dot].iter().all(u8::is_ascii_digit);
    is_numbered.then(|| [&path[..tilde], &path[dot..]].concat())
}

/// With `/` between its names, of which none is empty or `.`.
fn normalized(path: &[u8], separators: &[u8]) -> Vec<u8> {
    let names = path.split(|byte| separators.contains(byte)).filter(|name| !matches!(name, [] | [b'.']));
    Vec::from_iter(names).join(&b'/')
}

/// Each way to part a path into folders and the rest, from no folder on.
fn splits(path: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    [0].into_iter().chain(memchr::memchr_iter(b'/', path).map(|slash| slash + 1)).map(|at| path.split_at(at))
}
