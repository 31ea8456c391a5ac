//! Small archives with valid digests that claim huge sizes, or nest without end.

use permafrost::jzm::{Codec, Settings};
use permafrost::{Container, FreezeOptions};
use permafrost_format::v1::Payload;
use permafrost_format::v2::{Catalog, Put, Record, TableEntry, Usage, checksum};
use permafrost_predictors::v2::Encoding;

use crate::parts::tagged;
use crate::{format_1, format_2, samples};

/// Type codes of format 2's schemas.
const INT_64: u8 = 5;
const UINT_32: u8 = 8;
const UTF_8: u8 = 29;
const FIXED_SIZE_BINARY: u8 = 37;
const LIST: u8 = 38;
const DICTIONARY: u8 = 46;

/// Each archive, with words of the error that reading it under a memory cap must give.
pub fn huge_claims() -> Vec<(Vec<u8>, &'static str)> {
    let (numbers, text, constant) = (schema(&[INT_64]), schema(&[UTF_8]), Encoding::Constant as u8);
    let zeros = [0, constant, 0];
    let gigabyte_cell = [&[0, Encoding::Lengths as u8, constant][..], &varint(2 << 30)].concat();
    // Zstandard for 2,000 blocks of 128 KiB, which is just within what a chunk may cost.
    let frame = [&[0x28, 0xB5, 0x2F, 0xFD, 0, 0x58][..], &[2, 0, 0x10, b'a'].repeat(2000), &[1, 0, 0]].concat();
    let long_cell =
        [&gigabyte_cell[..3], &varint(2 * (2000 << 17)), &[Encoding::Zstd as u8], &frame.to_bytes()].concat();
    let nested_runs = [vec![0], [&[Encoding::Runs as u8][..], &varint(1 << 23)].concat().repeat(15)].concat();
    let cell =
        [&[Encoding::Lengths as u8, constant][..], &varint(2 * 40_000), &[Encoding::Stored as u8], &[b'a'; 40_000]];
    let repeated_cell = [&zeros[..], &[1, 0], &cell.concat()].concat();
    let wide = schema(&[&[FIXED_SIZE_BINARY][..], &varint(i32::MAX as u64)].concat());
    let deep = schema(&[LIST, 0, 1, 0].repeat(100_000));

    let categories = format!(r#"{{"a":{{"predictor":"category_u8","categories":["{}"]}}}}"#, "a".repeat(40_000));
    let codes = Payload(vec![("a", &[0; 40_000])]).to_bytes().unwrap();
    let integers = br#"{"a":{"predictor":"delta_zigzag"}}"#;
    vec![
        (chunk_of_2(&numbers, 1 << 28, Some(&zeros)), "number of rows"),
        (chunk_of_2(&numbers, 1 << 24, Some(&zeros)), "passes the limit"),
        (chunk_of_2(&numbers, 1 << 60, None), "number of rows"),
        (chunk_of_2(&text, 1, Some(&gigabyte_cell)), "passes the limit"),
        (chunk_of_2(&text, 1, Some(&long_cell)), "not enough memory"),
        (chunk_of_2(&numbers, 1 << 23, Some(&nested_runs)), "passes the limit"),
        (chunk_of_2(&schema(&[DICTIONARY, UINT_32, UTF_8]), 40_000, Some(&repeated_cell)), "in memory"),
        (chunk_of_2(&wide, 1000, None), "not enough memory"),
        (chunk_of_2(&deep, 1, None), "schema"),
        (chunk_of_1(b"{}", 1 << 60, &[0, 0]), "not enough memory"),
        (chunk_of_1(integers, 1 << 28, &[0, 0]), "not enough memory"),
        (chunk_of_1(categories.as_bytes(), 40_000, &codes), "not enough memory"),
        (chunk_of_1(&br#"{"a":"#.repeat(100_000), 1, &[0, 0]), "recursion limit"),
        (section_of_jazmin(Codec::Brotli), "not enough memory"),
        (section_of_jazmin(Codec::Deflate), "stated length"),
        (catalog_of_jazmin(), "not enough memory"),
    ]
}

fn varint(value: u64) -> Vec<u8> {
    let mut out = Vec::new();
    out.put_varint(value);
    out
}

/// Of one nullable column `a`.
fn schema(data_type: &[u8]) -> Vec<u8> {
    [&[1, 1, b'a', 1, 0], data_type, &[0]].concat()
}

/// Format 2, with a chunk that has the table's column in this `block`, or no column.
fn chunk_of_2(schema: &[u8], rows: u64, block: Option<&[u8]>) -> Vec<u8> {
    let table = TableEntry { schema: schema.into(), usage: vec![Usage::default()], ..TableEntry::default() };
    let catalog = tagged(format_2::CATALOG, Catalog { tables: vec![table], ..Catalog::default() }.to_bytes());
    let mut chunk = vec![format_2::CHUNK, 0, 0, 0];
    chunk.put_varint(rows);
    chunk.put_bytes(if block.is_some() { schema } else { &[0, 0] });
    // No spelling, and then the columns, without parents or filters.
    chunk.extend(if block.is_some() { &[0, 1, 0, 0][..] } else { &[0, 0] });
    format_2::assemble(0, &[&catalog, &chunk, &block.map(|block| tagged(format_2::BLOCK, block)).unwrap_or_default()])
}

/// Format 1.3, without compression.
fn chunk_of_1(manifest: &[u8], rows: u64, chunk: &[u8]) -> Vec<u8> {
    let index = format!(r#"[{{"row_start":0,"row_end":{},"byte_offset":0,"byte_len":0,"sha256":""}}]"#, rows - 1);
    let (fixed, labels) = (b"PRMS\x01\x03\0\0\0\0\0\x01\0\0\0\0", [0; 37]);
    format_1::assemble([fixed, &[], manifest, &labels, index.as_bytes()], &[chunk])
}

/// JAZMIN, whose first section claims to unpack to 4 GiB. No checksum covers that claim.
fn section_of_jazmin(codec: Codec) -> Vec<u8> {
    let options = FreezeOptions { container: Container::Jazmin(Settings::default()), ..samples::quick_options() };
    let mut file = samples::frozen(samples::text_input("t.csv", b"a\n1\n"), &options).unwrap();
    file[crate::jazmin::PREAMBLE_BYTES..][..8].copy_from_slice(&[codec as u8, 0, 0, 0, 0xFF, 0xFF, 0xFF, 0xFF]);
    file
}

/// JAZMIN, whose header lists eight million tables in two bytes each.
fn catalog_of_jazmin() -> Vec<u8> {
    let (preamble, header) = ([&b"JZM1"[..], &[0; 60]].concat(), [7 << 3 | 2, 0].repeat(8 << 20));
    let length = (header.len() as u32).to_le_bytes();
    let section = [&[0; 4][..], &length, &length, &checksum(&header), &header].concat();
    let trailer = [&64_u64.to_le_bytes()[..], &(section.len() as u32).to_le_bytes(), &[0; 24]].concat();
    [&preamble[..], &section, &trailer, &checksum(&trailer), b"JZM1"].concat()
}
