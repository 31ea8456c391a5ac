//! Whichever write or sync fails, the old version or the new one remains.

use permafrost_crypto::Keyring;
use permafrost_model::{ArchiveReader, Labels, Result};

use super::disk::{Disk, Fault};
use super::support::*;
use crate::v2::{Options, Reader, Rekey, Reseal, rekey, repair, salvage};

/// Runs `operation` on `old` with each fault at each step, and passes on what is left and whether it succeeded.
fn with_each_fault<T>(old: &[u8], operation: impl Fn(Box<Disk>) -> Result<T>, check: impl Fn(Fault, &[u8], bool)) {
    let healthy = Disk::holding(old);
    operation(healthy.clone().into()).unwrap();
    assert!(healthy.steps() > 2);
    for fault in (1..=healthy.steps()).flat_map(|step| [Fault::Once(step), Fault::From(step), Fault::FullFrom(step)]) {
        let disk = Disk::failing(old, fault);
        let succeeded = operation(disk.clone().into()).is_ok();
        check(fault, &disk.bytes(), succeeded);
    }
}

#[test]
fn a_failed_freeze_repair_salvage_rekey_or_label_leaves_the_old_file() {
    let batches = [readings(1, 100), readings(2, 100)];
    let options = || Options { keys: key(1), ..fast() };
    let old = hurt(&freeze_striped(&batches, options(), 1000), 700..701);
    let unchanged = |fault, left: &[u8], succeeded: bool| assert!(left == old && !succeeded, "{fault:?}");
    with_each_fault(&old, |disk| write(disk, &batches, options(), Some(1000)), unchanged);
    with_each_fault(&old, |disk| repair(object(&old), &[], disk), unchanged);
    with_each_fault(&old, |disk| salvage(object(&old), &[], &key(1), disk), unchanged);
    let change = Rekey { add: key(2), ..Rekey::default() };
    with_each_fault(&old, |disk| rekey(object(&old), &key(1), &change, disk), unchanged);
    let reader = Reader::open(object(&old), &key(1)).unwrap();
    let relabelled = Reseal::of(&reader).unwrap().with_labels(Labels { retention_days: 9, ..Labels::default() });
    with_each_fault(&old, |disk| relabelled.write(disk), unchanged);
}

#[test]
fn a_copy_is_proved_only_if_it_has_every_block_unharmed() {
    let [archive, other] = [1, 2].map(|seed| freeze(&[readings(seed, 100)], fast()));
    let reader = open(&archive);
    let reseal = Reseal::of(&reader).unwrap();
    let (copy, ()) = committed(|sink| reseal.write(sink)).unwrap();
    let copies = [copy.clone(), hurt(&copy, 100..101), other];
    assert_eq!(copies.map(|copy| reseal.prove(object(&copy)).is_ok()), [true, false, false]);
}

#[test]
fn a_failed_append_leaves_a_whole_version_that_takes_the_next() {
    let (all, none) = ([0, 1, 2, 3].map(|seed| readings(seed, 30)), Keyring::default());
    let frozen = freeze(&all[..1], fast());
    for (old, count) in [(frozen.clone(), 1), (append(&frozen, &all[1..2], &none), 2)] {
        let operation = |disk: Box<Disk>| append_to(disk, &all[count..=count], &none);
        with_each_fault(&old, operation, |fault, left, succeeded| {
            let thawed = thaw(left, &none).unwrap();
            match fault {
                _ if succeeded => assert_eq!(thawed, all[..=count]),
                Fault::From(_) => assert!(thawed == all[..count] || thawed == all[..=count], "{fault:?}"),
                _ => assert!(left == old, "{fault:?}"),
            }
            let next = append(&repaired(object(left)).unwrap(), &all[3..], &none);
            assert_eq!(thaw(&next, &none).unwrap(), [&thawed[..], &all[3..]].concat());
            assert_eq!(open(&next).find_damage().unwrap(), []);
        });
    }
}

#[test]
fn a_power_cut_that_keeps_any_of_the_unsynced_writes_leaves_a_whole_version() {
    let (all, none) = ([readings(1, 30), readings(2, 30)], Keyring::default());
    let disk = Disk::holding(&freeze(&all[..1], fast()));
    append_to(Box::new(disk.clone()), &all[1..], &none).unwrap();
    let mut versions = [0, 0];
    for left in disk.after_power_cuts() {
        let thawed = thaw(&left, &none).unwrap();
        assert!(all.starts_with(&thawed) && open(&left).find_damage().unwrap().is_empty());
        versions[thawed.len() - 1] += 1;
    }
    assert!(versions.iter().all(|count| *count > 1), "{versions:?}");
}
