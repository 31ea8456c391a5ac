//! Damage is healed or reported, and never comes back as data.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use permafrost_crypto::Keyring;
use permafrost_model::{ArchiveReader, Batch, Damage, ErrorKind, Result};
use permafrost_store::{Object, StoreError};

use super::support::*;
use crate::v2::{Options, Reader, find_damage, repair};

fn assert_heals(hurt: Arc<dyn Object>, whole: &[u8], batches: &[Batch], keys: &Keyring, case: impl std::fmt::Debug) {
    let thawed = crate::open(hurt.clone(), keys).and_then(|reader| batches_of(reader.as_ref(), 0));
    assert!(thawed.as_ref().is_ok_and(|thawed| thawed == batches), "{case:?}: {:?}", thawed.err());
    let (mended, damage) = committed(|sink| repair(hurt, &[], sink)).unwrap();
    assert!(mended == whole && !damage.is_empty(), "{case:?}");
}

fn longest_burst(archive: &[u8]) -> usize {
    let details = open(archive).summary().details.clone();
    details.iter().find(|(name, _)| name == "longest_healable_burst_bytes").unwrap().1.parse().unwrap()
}

#[test]
fn a_flipped_bit_in_any_byte_heals() {
    let (batches, none) = ([readings(1, 17), readings(2, 1)], Keyring::default());
    let archive = append(&freeze(&batches[..1], fast()), &batches[1..], &none);
    for at in 0..archive.len() {
        let mut flipped = archive.clone();
        flipped[at] ^= 1 << (at % 8);
        assert_heals(object(&flipped), &archive, &batches, &none, at);
    }
}

#[test]
fn without_parity_every_flipped_bit_is_found_and_none_is_read_as_data() {
    for keys in [Keyring::default(), key(1)] {
        let batches = [numbers(1, 1, 17)];
        let archive = freeze(&batches, Options { parity_percent: 0, keys: keys.clone(), ..fast() });
        for bit in 0..archive.len() * 8 {
            let mut flipped = archive.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert!(find_damage(object(&flipped)).ok().is_none_or(|damage| !damage.is_empty()), "{bit}");
            assert!(thaw(&flipped, &keys).ok().is_none_or(|thawed| thawed == batches), "{bit}");
        }
    }
}

#[test]
fn a_cut_file_is_never_taken_for_whole() {
    let (batches, none) = ([readings(1, 17), readings(2, 1)], Keyring::default());
    let frozen = freeze_striped(&batches[..1], fast(), 200);
    for (archive, batches) in [(&frozen, &batches[..1]), (&append(&frozen, &batches[1..], &none), &batches[..])] {
        for length in 0..archive.len() {
            let cut = &archive[..length];
            if archive.len() - length <= longest_burst(archive) {
                assert_heals(object(cut), archive, batches, &none, length);
            }
            assert!(find_damage(object(cut)).ok().is_none_or(|damage| !damage.is_empty()), "{length}");
            assert!(thaw(cut, &none).ok().is_none_or(|thawed| thawed == batches), "{length}");
        }
    }
}

#[test]
fn the_promised_burst_heals_wherever_it_lies() {
    let (batches, keys) = ([readings(1, 150), readings(2, 150)], key(1));
    let archive = freeze_striped(&batches, Options { parity_percent: 20, keys: keys.clone(), ..fast() }, 2000);
    let burst = longest_burst(&archive);
    assert!(burst >= 200);
    for start in (0..archive.len() - burst).step_by(13).chain([archive.len() - burst]) {
        assert_heals(object(&hurt(&archive, start..start + burst)), &archive, &batches, &keys, start);
    }
}

/// A file with a sector that the disk cannot read.
struct BadSector(Bytes, Range<u64>);

impl Object for BadSector {
    fn size(&self) -> u64 {
        self.0.size()
    }

    fn fetch(&self, range: Range<u64>) -> Result<Bytes> {
        if range.start < self.1.end && self.1.start < range.end {
            return Err(StoreError::Unreadable { path: "disk".into(), cause: std::io::Error::other("bad") }.into());
        }
        self.0.fetch(range)
    }
}

#[test]
fn from_256_kib_any_unreadable_sector_heals() {
    let batches = [numbers(1, 2, 16_200)];
    let archive = freeze(&batches, fast());
    assert!((256 << 10..264 << 10).contains(&archive.len()), "{}", archive.len());
    for sector in [0, 1, 30].into_iter().chain(62..archive.len().div_ceil(4096) as u64) {
        let hurt = Arc::new(BadSector(archive.clone().into(), sector * 4096..(sector + 1) * 4096));
        assert_heals(hurt, &archive, &batches, &Keyring::default(), sector);
    }
}

#[test]
fn damage_is_named_with_its_chunk_and_its_outlook() {
    let batches = [readings(1, 500), readings(2, 500)];
    let archive = freeze(&batches, fast());
    let at = places(&archive, &Keyring::default())[1].start + 1000;
    let reader = open(&hurt(&archive, at..at + 2));
    let expected = [Damage { place: format!("bytes {at} to {}, in chunk 1", at + 2), healable: true }];
    assert_eq!((reader.find_damage().unwrap(), reader.healed()), (expected.to_vec(), vec![]));
    assert_eq!(batches_of(&reader, 0).unwrap(), batches);
    assert_eq!(reader.healed(), expected);

    let beyond = hurt(&archive, at..at + 2000);
    assert!(matches!(&open(&beyond).find_damage().unwrap()[..], [Damage { healable: false, .. }]));
    assert!(batches_of(&open(&beyond), 0).unwrap_err().to_string().starts_with("chunk 1: the data is damaged"));
    assert_eq!(repaired(object(&beyond)).unwrap_err().kind(), ErrorKind::Damaged);
}

#[test]
fn bytes_after_the_end_are_damage_unless_an_append_left_them() {
    let (batches, none) = ([readings(1, 20), readings(2, 20)], Keyring::default());
    let frozen = freeze(&batches[..1], fast());
    assert_heals(object(&[&frozen[..], &frozen].concat()), &frozen, &batches[..1], &none, "doubled");
    let abandoned = [&append(&frozen, &batches[1..], &none)[..], b"half a chunk"].concat();
    assert_eq!(
        (thaw(&abandoned, &none).unwrap(), find_damage(object(&abandoned)).unwrap()),
        (batches.to_vec(), vec![])
    );
}

#[test]
fn two_ruined_copies_make_one_whole_but_two_archives_do_not() {
    for parity_percent in [0, 1] {
        let frozen = |seed| freeze(&[numbers(seed, 1, 5000)], Options { parity_percent, ..fast() });
        let archive = frozen(1);
        let (first, second) = (object(&hurt(&archive, 0..10_000)), object(&archive[..20_000]));
        assert!(repaired(first.clone()).is_err() && repaired(second.clone()).is_err());
        for (main, other) in [(&first, &second), (&second, &first)] {
            let (mended, _) = committed(|sink| repair(main.clone(), std::slice::from_ref(other), sink)).unwrap();
            assert!(mended == archive);
        }
        assert!(committed(|sink| repair(first, &[object(&frozen(2))], sink)).is_err());
    }
}

#[test]
fn a_copy_of_an_earlier_version_lends_its_bytes_but_never_its_end() {
    let earlier = freeze(&[readings(1, 500)], fast());
    let later = append(&earlier, &[readings(2, 500)], &Keyring::default());
    let mend = |wreck: &[u8], copy: &[u8]| {
        committed(|sink| repair(object(wreck), &[object(copy)], sink)).ok().map(|(bytes, _)| bytes)
    };
    let headless = hurt(&later, 0..2000);
    assert!(mend(&headless, &earlier) == Some(later.clone()));
    assert!(mend(&headless[..earlier.len() + 2000], &earlier).is_none());
    assert!(mend(&earlier[..2000], &later) == Some(later));
}

#[test]
fn a_failure_of_the_storage_is_not_taken_for_damage() {
    struct Offline;
    impl Object for Offline {
        fn size(&self) -> u64 {
            1 << 40
        }
        fn fetch(&self, _: Range<u64>) -> Result<Bytes> {
            Err(std::io::Error::from(std::io::ErrorKind::TimedOut).into())
        }
    }
    assert_eq!(Reader::open(Arc::new(Offline), &Keyring::default()).err().unwrap().kind(), ErrorKind::Io);
}
