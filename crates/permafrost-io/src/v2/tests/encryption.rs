//! An encrypted archive shows nothing, refuses every forgery, and forgets a removed key.

use std::collections::HashSet;
use std::sync::Arc;

use permafrost_crypto::{DataKey, Envelope, Identity, Key, KeyProvider, Keyring, Password};
use permafrost_format::v2::{Catalog, ChunkEntry, ChunkHead, Feature, Frame, FrameKind, FrameRef, Header, Record};
use permafrost_model::{ArchiveReader, Batch, ErrorKind, Labels, Result};

use super::support::*;
use crate::v2::sealing::{Locking, slots_of};
use crate::v2::stripes::StripeWriter;
use crate::v2::{Options, Reader, Rekey, find_damage, rekey};

fn batches() -> [Batch; 3] {
    [1, 2, 3].map(|seed| numbers(seed, 2, 40))
}

fn locked(keys: Keyring) -> Vec<u8> {
    freeze(&batches(), Options { keys, ..fast() })
}

fn contains(bytes: &[u8], part: &[u8]) -> bool {
    memchr::memmem::find(bytes, part).is_some()
}

fn header_of(archive: &[u8]) -> Header {
    open(archive).version.trailer.header
}

fn rekeyed(archive: &[u8], keys: &Keyring, change: Rekey) -> Result<Vec<u8>> {
    committed(|sink| rekey(object(archive), keys, &change, sink)).map(|(bytes, _)| bytes)
}

/// A key service that is so poor as to wrap by inverting.
struct Service;

impl KeyProvider for Service {
    fn name(&self) -> &str {
        "test-kms"
    }

    fn key_id(&self) -> String {
        "one".into()
    }

    fn make_data_key(&self) -> Result<DataKey> {
        let key = Key::generate()?;
        let wrapped = hurt(key.as_bytes(), 0..32);
        Ok(DataKey { key, envelope: Envelope { provider: self.name().into(), key_id: self.key_id(), wrapped } })
    }

    fn unwrap(&self, envelope: &Envelope) -> Result<Option<Key>> {
        Ok((envelope.provider == self.name())
            .then(|| Key::from_bytes(hurt(&envelope.wrapped, 0..32).try_into().unwrap())))
    }
}

#[test]
fn each_kind_of_slot_opens_the_archive_alone() {
    let identity = Identity::generate().unwrap();
    let [mut all, mut service, mut password, mut secret] =
        [key(1), Keyring::default(), Keyring::default(), Keyring::default()];
    [&mut all, &mut service].into_iter().for_each(|keys| keys.add_provider(Arc::new(Service)));
    [&mut all, &mut password].into_iter().for_each(|keys| keys.add_password(Password::new("tundra").unwrap()));
    all.add_recipient(identity.recipient());
    secret.add_identity(identity);
    let archive = locked(all);
    assert_eq!(open(&archive).summary().key_slots[1..3], ["test-kms key one", "password"]);
    for keys in [key(1), service, password, secret] {
        assert_eq!(thaw(&archive, &keys).unwrap(), batches());
    }
    for keys in [key(2), Keyring::default()] {
        assert_eq!(thaw(&archive, &keys).unwrap_err().kind(), ErrorKind::Key);
    }
}

#[test]
fn without_a_key_it_can_be_checked_but_shows_nothing() {
    let labels = Labels { comment: "drilled in secret".into(), ..Labels::default() };
    let batches = [readings(1, 40)];
    let options = Options { labels, keys: key(1), indexes: vec!["station_name".into()], ..fast() };
    let archive = freeze(&batches, options);
    let reader = open(&archive);
    let shown = [&archive[..], format!("{:?}", reader.summary()).as_bytes()].concat();
    let source = Batches::new("ice", &batches).table.sources[0].sha256;
    for secret in [&b"drilled"[..], b"station_name", b"Vostok", b"day-0.csv", &source] {
        assert!(!contains(&shown, secret));
    }
    assert!(reader.summary().locked && reader.find_damage().unwrap().is_empty());
}

#[test]
fn a_retried_append_repeats_no_ciphertext() {
    let archive = locked(key(1));
    let tries = [0, 1].map(|_| append(&archive, &batches(), &key(1)));
    let chunks =
        tries.iter().flat_map(|bytes| places(bytes, &key(1)).into_iter().skip(3).map(move |place| &bytes[place]));
    let mut seen = HashSet::new();
    assert!(chunks.flat_map(|chunk| chunk.windows(16)).all(|window| seen.insert(window)));
}

/// What a forger without the key can do: alter the content, then redo all digests, checksums and parity.
fn forged(archive: &[u8], header: Header, alter: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let reader = open(archive);
    let catalog = reader.version.trailer.catalog;
    let mut content = reader.content.read_healed(&(0..catalog.range().end)).unwrap().to_vec();
    alter(&mut content);
    let (front, back) = content.split_at(content.len() - catalog.length as usize);
    let (forged, _) = committed(|sink| {
        let mut stripes = StripeWriter::create(sink, 1)?;
        stripes.write(&front[stripes.position() as usize..])?;
        let catalog = FrameRef { position: stripes.position(), ..catalog };
        stripes.finish(back, header, catalog)
    })
    .unwrap();
    assert_eq!(find_damage(object(&forged)).unwrap(), []);
    forged
}

#[test]
fn chunks_and_blocks_that_are_swapped_repeated_dropped_or_foreign_are_refused() {
    let archive = locked(key(1));
    let places = places(&archive, &key(1));
    let reader = Reader::open(object(&archive), &key(1)).unwrap();
    let entry: ChunkEntry = reader.listing(0).unwrap().entries[1];
    let blocks = |chunk: usize| places[chunk].end - entry.blocks_len as usize..places[chunk].end;
    let (foreign, fork) = (locked(key(1)), rekeyed(&archive, &key(1), Rekey::default()).unwrap());
    let from = |other: &[u8], content: &mut Vec<u8>| {
        let place = super::support::places(other, &key(1))[1].clone();
        drop(content.splice(places[1].clone(), other[place].to_vec()));
    };
    type Forgery<'a> = &'a dyn Fn(&mut Vec<u8>);
    let forgeries: [Forgery; 7] = [
        &|content| content[places[1].start..places[2].end].rotate_left(places[1].len()),
        &|content| content.copy_within(places[1].clone(), places[2].start),
        &|content| drop(content.drain(places[2].clone())),
        &|content| from(&foreign, content),
        &|content| from(&fork, content),
        &|content| content[blocks(1)].rotate_left(entry.blocks_len as usize / 2),
        &|content| content.copy_within(blocks(2), blocks(1).start),
    ];
    assert_eq!(thaw(&forged(&archive, header_of(&archive), |_| ()), &key(1)).unwrap(), batches());
    for (index, forgery) in forgeries.into_iter().enumerate() {
        let outcome = thaw(&forged(&archive, header_of(&archive), forgery), &key(1));
        assert_eq!(outcome.err().map(|error| error.kind()), Some(ErrorKind::Damaged), "{index}");
    }
}

#[test]
fn a_frame_with_its_digest_redone_is_not_authentic() {
    let archive = locked(key(1));
    let reader = Reader::open(object(&archive), &key(1)).unwrap();
    let head = reader.listing(0).unwrap().entries[0].head;
    let stored = reader.content.read_healed(&head.range()).unwrap();
    let payload = Frame::parse(&stored).unwrap().payload;
    let open = |kind, payload: &[u8]| {
        let (stored, frame) = Frame::build(kind, payload, 0);
        reader.frames().unwrap().sealer.open_frame(&stored, kind, frame.fingerprint).map(|(_, payload)| payload)
    };
    assert_eq!(ChunkHead::parse(&open(FrameKind::Chunk, payload).unwrap()).unwrap().offset, head.position);
    assert!(open(FrameKind::Catalog, payload).is_err());
    assert!((0..payload.len()).all(|at| open(FrameKind::Chunk, &hurt(payload, at..at + 1)).is_err()));
    assert!(open(FrameKind::Catalog, &Catalog::default().to_bytes()).is_err());
}

#[test]
fn a_slot_or_a_feature_cannot_be_slipped_into_the_header() {
    let archive = locked(key(1));
    let (mut with_slot, with_feature) =
        (header_of(&archive), Header { features: [Feature::Partial].into(), ..header_of(&archive) });
    with_slot.lock.as_mut().unwrap().slots.push(slots_of(&header_of(&locked(key(2))))[0].as_bytes().into());
    for header in [with_slot, with_feature] {
        assert!(thaw(&forged(&archive, header, |_| ()), &key(1)).unwrap_err().to_string().contains("not authentic"));
    }
}

#[test]
fn a_salvage_stays_partial_under_the_header_of_its_original() {
    let archive = locked(key(1));
    let wreck = hurt(&archive, places(&archive, &key(1))[1].clone());
    let (saved, _) = committed(|sink| crate::v2::salvage(object(&wreck), &[], &key(1), sink)).unwrap();
    let disguised = forged(&saved, header_of(&archive), |_| ());
    assert!(header_of(&disguised).features.is_empty());
    assert!(Reader::open(object(&disguised), &key(1)).unwrap().summary().partial);
}

#[test]
fn a_removed_slot_is_gone_from_every_version_and_from_parity() {
    let mut both = key(1);
    both.add_key(Key::from_bytes([2; 32]));
    let archive = append(
        &freeze(&batches()[..2], Options { keys: both, parity_percent: 100, ..fast() }),
        &batches()[2..],
        &key(1),
    );
    let removed = slots_of(&header_of(&archive)).remove(0);
    let change = Rekey { add: key(3), remove: vec![0], rotate: false };
    let (after, slots) = committed(|sink| rekey(object(&archive), &key(1), &change, sink)).unwrap();
    assert_eq!((slots.len(), &slots), (2, &open(&after).summary().key_slots));
    let wrapped_key = removed.as_bytes().last_chunk::<60>().unwrap();
    assert!(contains(&archive, wrapped_key) && wrapped_key.windows(8).all(|part| !contains(&after, part)));
    assert!(repaired(object(&hurt(&after, 0..500))).unwrap() == after);
    assert_eq!(thaw(&after, &key(1)).unwrap_err().kind(), ErrorKind::Key);
    assert_eq!([2, 3].map(|byte| thaw(&after, &key(byte)).unwrap()), [batches(), batches()]);
    let described = |archive| {
        let reader = Reader::open(object(archive), &key(2)).unwrap();
        (reader.tables().unwrap().to_vec(), reader.usage(0).unwrap(), reader.statistics(0, 2, 1).unwrap())
    };
    assert_eq!(described(&after), described(&archive));
}

#[test]
fn rotation_replaces_the_data_key_for_every_slot() {
    let (identity, mut keys, mut secret) = (Identity::generate().unwrap(), key(1), Keyring::default());
    keys.add_recipient(identity.recipient());
    secret.add_identity(identity);
    let (archive, rotate) = (locked(keys), || Rekey { rotate: true, ..Rekey::default() });
    let data_key = |archive, keys| Locking::open(&header_of(archive), keys).unwrap().sealer.0.unwrap().sign(b"");
    let rotated = rekeyed(&archive, &key(1), rotate()).unwrap();
    assert_ne!(data_key(&archive, &secret), data_key(&rotated, &secret));
    assert_eq!([&key(1), &secret].map(|keys| thaw(&rotated, keys).unwrap()), [batches(), batches()]);
    assert!(rekeyed(&archive, &secret, rotate()).unwrap_err().to_string().contains("give that key as well"));
}

#[test]
fn the_last_slot_a_missing_slot_and_a_plain_archive_are_refused() {
    let refusal = |archive: &[u8], remove| {
        rekeyed(archive, &key(1), Rekey { remove, ..Rekey::default() }).unwrap_err().to_string()
    };
    assert!(refusal(&locked(key(1)), vec![0]).starts_with("the last key slot cannot be removed"));
    assert_eq!(refusal(&locked(key(1)), vec![1]), "the archive has no key slot 1");
    assert!(refusal(&freeze(&batches(), fast()), vec![]).starts_with("the archive is not encrypted"));
}
