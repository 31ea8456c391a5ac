//! Every layout comes back, and refuses or survives any other bytes.

use std::fmt::Debug;

use permafrost_model::{Labels, Level, Loss, Quant, Source};
use proptest::prelude::*;

use super::*;

const GEOMETRY: Geometry = Geometry { front: 100, back: 70, shard: 64, parity: 2 };

fn frame_ref(position: u64) -> FrameRef {
    FrameRef { position, length: 44, fingerprint: [9; 8] }
}

fn check<T: Record + PartialEq + Debug>(record: &T, at: prop::sample::Index, byte: u8) {
    let mut bytes = record.to_bytes();
    assert_eq!(T::parse(&bytes).as_ref(), Ok(record));
    let at = at.index(bytes.len());
    assert!(T::parse(&bytes[..at]).is_err());
    bytes[at] = byte;
    if let Ok(altered) = T::parse(&bytes) {
        assert_eq!(T::parse(&altered.to_bytes()).map(|again| again.to_bytes()), Ok(altered.to_bytes()));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn records_come_back(number: u64, created: i64, text: String, bytes: Vec<u8>, at: prop::sample::Index, byte: u8) {
        let (name, mut sources) = (text.clone(), Log { pages: vec![Page { count: 3, frame: frame_ref(number) }], ..Log::default() });
        let (format, notes) = ("csv".into(), bytes.clone());
        let source = Source { name, format, bytes: number, sha256: [byte; 32], rows: 2, other_lines: 1, exact: true, notes, stored: None };
        sources.push(&source);
        let table = TableEntry {
            usage: vec![Usage { encoding: text.clone(), bytes: number }],
            losses: vec![Loss { column: text.clone(), max_error: 0.5 }],
            sources,
            ..TableEntry::default()
        };
        let erasures = vec![permafrost_model::Erasure { time: created, rows: number, files: 2 }; usize::from(byte % 3)];
        let labels = Labels { created, comment: text.clone(), retention_days: 7, quant: Quant::Medium, erasures };
        let lost = [None, Some(0)].map(|end| LostRows { table: 0, start: number, end }).to_vec();
        let (indexes, tables) = (vec![text], vec![table]);
        check(&Catalog { labels, level: Level::Max, indexes, tables, lost, declared: Features::from([Feature::RangeIndex]), later_fields: Vec::new() }, at, byte);
        check(&source, at, byte);
        check(&ChunkEntry { head: frame_ref(number), blocks_len: 1, rows: number, source: 2, schema: 3 }, at, byte);
        check(&ChunkHead { offset: number, table: 1, source: 2, first_row: 3, packed_layout: bytes.clone() }, at, byte);
        check(&Header { features: [Feature::Partial, Feature::SourceDates].into(), lock: Some(Lock { slots: vec![bytes.clone()], tag: [byte; 32] }) }, at, byte);
        let blocks = vec![BlockEntry::Inline(bytes.clone()), BlockEntry::Stored { length: number >> 1, digest: [byte; 32] }];
        let columns = vec![ColumnEntry { parents: vec![], filter: Some(1) }, ColumnEntry { parents: vec![0], filter: None }];
        check(&ChunkLayout { rows: number, schema: bytes, blocks, spelling: Some(0), columns, features: Features::new(), lineage: None }, at, byte);
        check(&Lineage { generation: 9, lenders: vec![Lender { fingerprint: [byte; 8], rows: number as u32 }] }, at, byte);
        check(&DateRun { undated: 1, count: 2, stored: created }, at, byte);
    }

    #[test]
    fn dates_come_back_wherever_an_append_began(dates in prop::collection::vec(prop::option::of(-1..2_i64), 0..12), at: prop::sample::Index) {
        let undated = Source::default();
        let sources: Vec<_> = dates.iter().map(|&stored| Source { stored, ..undated.clone() }).collect();
        let logged = at.index(sources.len() + 1);
        let mut table = TableEntry::default();
        for run in [DateRun::after(0, &sources[..logged]), DateRun::after(logged, &sources)].concat() {
            table.source_dates.push(&run);
        }
        let catalog = Catalog { tables: vec![TableEntry::default(), table], later_fields: vec![7], ..Catalog::default() };
        prop_assert_eq!(catalog.features().is_empty(), dates.iter().all(Option::is_none));
        prop_assert_eq!(&Catalog::parse(&catalog.to_bytes()).unwrap(), &catalog);

        let runs = DateRun::parse_all(&catalog.tables[1].source_dates.inline).unwrap();
        let mut read = vec![undated; sources.len()];
        DateRun::apply(&runs, &mut read).unwrap();
        prop_assert_eq!(read, sources);
        prop_assert_eq!(DateRun::apply(&runs, &mut []).is_ok(), runs.is_empty());
    }

    #[test]
    fn what_checks_itself_notices_any_flipped_bit(payload: Vec<u8>, at: prop::sample::Index, bit in 0..8_u8) {
        let flipped = |bytes: &[u8]| {
            let mut bytes = bytes.to_vec();
            *at.get_mut(&mut bytes) ^= 1 << bit;
            bytes
        };
        let (frame, reference) = Frame::build(FrameKind::Page, &payload, 0);
        prop_assert_eq!(Frame::measure(&frame[..Frame::OPENING_LEN]), Some((FrameKind::Page, reference.length)));
        prop_assert_eq!(Frame::parse(&frame).unwrap().payload, &payload[..]);
        prop_assert!(Frame::parse(&flipped(&frame)).is_none());

        let trailer = Trailer { header: Header::default(), parity_percent: 1, runs: vec![(2, GEOMETRY)], catalog: reference };
        prop_assert!(Trailer::parse(&flipped(&trailer.to_bytes())).is_err());
        prop_assert_eq!(Trailer::parse(&[payload, trailer.to_bytes()].concat()), Ok(trailer));

        let mark = Mark { stripe: Stripe { start: 500, geometry: GEOMETRY }, digest: [3; 32] };
        prop_assert_eq!([600, 601].map(|offset| Mark::parse(&mark.to_bytes(), offset)), [Some(mark), None]);
        prop_assert!(Mark::parse(&flipped(&mark.to_bytes()), 600).is_none());
        prop_assert!(Commit::parse(&flipped(&Commit::Length(600).to_bytes())).is_none());
    }
}

#[test]
fn the_parts_of_a_stripe_fill_it_without_overlap() {
    let g = GEOMETRY;
    let [first_mark, last_mark] = g.marks();
    let parity = [g.parity_shard(0), g.parity_checksum(0), g.parity_shard(1), g.parity_checksum(1)];
    let (front_sums, back_sums) = ([0, 1].map(|i| g.data_checksum(i)), [2, 3].map(|i| g.data_checksum(i)));
    let parts = [&[first_mark][..], &back_sums, &parity, &front_sums, &[g.back_range(), last_mark]].concat();
    assert_eq!(
        parts.iter().try_fold(g.front, |end, part| (part.start == end).then_some(part.end)),
        Some(g.stored_len())
    );
    assert_eq!([0, 1, 2, 3].map(|index| g.data_shard(index)), [0..36, 36..100, 100..164, 164..170]);
}

#[test]
fn zeros_are_no_commit_record_header_or_trailer() {
    assert_eq!(Commit::parse_pair(&[0; PREAMBLE_LEN]), [None, None]);
    assert!(Header::parse(&[0; 20]).is_err() && Trailer::parse(&[0; 20]).is_err());
}

#[test]
fn a_varint_that_overflows_is_refused() {
    let read = |last| Cursor::new(&[[0xff; 9].as_slice(), &[last]].concat(), "test").varint::<u64>().ok();
    assert_eq!([1, 2, 0x81].map(read), [Some(u64::MAX), None, None]);
}

#[test]
fn an_unknown_feature_is_refused_by_name() {
    let fields = b"\x01\x07holo-cd";
    let error = Header::parse(&[&[9][..], fields, &checksum(fields)].concat()).unwrap_err();
    assert_eq!(error, LayoutError::UnknownFeature { name: "holo-cd".into() });
    let in_frame = |start: &[u8]| [start, b"F", fields].concat();
    assert_eq!(Catalog::parse(&in_frame(&Catalog::default().to_bytes())).unwrap_err(), error);
    assert_eq!(ChunkLayout::parse(&in_frame(&[0; 5])).unwrap_err(), error);
}

#[test]
fn a_trailer_whose_stripes_do_not_fill_the_file_is_refused() {
    let trailer = |count| Trailer {
        header: Header::default(),
        parity_percent: 1,
        runs: vec![(count, GEOMETRY)],
        catalog: frame_ref(0),
    };
    let last = Stripe { start: 2 * GEOMETRY.stored_len() as u64, geometry: GEOMETRY };
    assert_eq!(
        [2, 3, u64::MAX].map(|count| trailer(count).stripes(last).ok().map(|all| all.len())),
        [Some(3), None, None]
    );
}
