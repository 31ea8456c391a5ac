//! Arrow schemas in a compact form: a plain column takes its name and four bytes, a tenth of what Arrow IPC takes.

use std::sync::Arc;

use arrow_schema::DataType::{self, *};
use arrow_schema::{Field, FieldRef, IntervalUnit, Metadata, Schema, SchemaRef, TimeUnit, UnionFields, UnionMode};
use permafrost_format::v2::{Cursor, LayoutError, Put};
use permafrost_model::{Result, is_valid_type};

use super::ArchiveError;

/// Bounds the recursion of reading a type.
const MAX_DEPTH: usize = 256;

/// The types without parameters. Each one's code is its position.
const PLAIN: [DataType; 32] = [
    Null,
    Boolean,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Float16,
    Float32,
    Float64,
    Date32,
    Date64,
    Time32(TimeUnit::Second),
    Time32(TimeUnit::Millisecond),
    Time64(TimeUnit::Microsecond),
    Time64(TimeUnit::Nanosecond),
    Duration(TimeUnit::Second),
    Duration(TimeUnit::Millisecond),
    Duration(TimeUnit::Microsecond),
    Duration(TimeUnit::Nanosecond),
    Interval(IntervalUnit::YearMonth),
    Interval(IntervalUnit::DayTime),
    Interval(IntervalUnit::MonthDayNano),
    Binary,
    LargeBinary,
    BinaryView,
    Utf8,
    LargeUtf8,
    Utf8View,
];
const UNITS: [TimeUnit; 4] = [TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Microsecond, TimeUnit::Nanosecond];

const TIMESTAMP: u8 = 32;
const DECIMAL_32: u8 = 33;
const DECIMAL_64: u8 = 34;
const DECIMAL_128: u8 = 35;
const DECIMAL_256: u8 = 36;
const FIXED_SIZE_BINARY: u8 = 37;
const LIST: u8 = 38;
const LARGE_LIST: u8 = 39;
const LIST_VIEW: u8 = 40;
const LARGE_LIST_VIEW: u8 = 41;
const FIXED_SIZE_LIST: u8 = 42;
const STRUCT: u8 = 43;
const MAP: u8 = 44;
const UNION: u8 = 45;
const DICTIONARY: u8 = 46;
const RUN_END_ENCODED: u8 = 47;

const NULLABLE: u8 = 1;
const ORDERED: u8 = 2;

/// The stored form. Fails for a schema that would not read back the same.
pub fn encode(schema: &Schema) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    out.put_list(schema.fields(), put_field);
    put_metadata(schema.metadata(), &mut out);
    match decode(&out) {
        Ok(decoded) if *decoded == *schema => Ok(out),
        _ => Err(ArchiveError::UnfitSchema { max_depth: MAX_DEPTH }.into()),
    }
}

/// Reads what [`encode`] made. Types that Arrow forbids are refused, since its kernels would panic on them.
pub fn decode(bytes: &[u8]) -> Result<SchemaRef, LayoutError> {
    let input = &mut Cursor::new(bytes, "schema");
    let fields = input.list(|input| take_field(input, 0))?;
    if !fields.iter().all(|field| is_valid_type(field.data_type())) {
        return Err(input.malformed());
    }
    Ok(Arc::new(Schema::new(fields).with_metadata(take_metadata(input)?)))
}

fn put_metadata(metadata: &Metadata, out: &mut Vec<u8>) {
    out.put_size(metadata.len());
    metadata.iter().flat_map(|(key, value)| [key, value]).for_each(|text| out.put_bytes(text));
}

fn take_metadata(input: &mut Cursor<'_>) -> Result<Metadata, LayoutError> {
    Ok(input.list(|input| Ok((input.text()?, input.text()?)))?.into_iter().collect())
}

fn put_field(field: &FieldRef, out: &mut Vec<u8>) {
    out.put_bytes(field.name());
    out.push((u8::from(field.is_nullable()) * NULLABLE) | (u8::from(field.dict_is_ordered() == Some(true)) * ORDERED));
    put_metadata(field.metadata(), out);
    put_type(field.data_type(), out);
}

fn take_field(input: &mut Cursor<'_>, depth: usize) -> Result<FieldRef, LayoutError> {
    let (name, flags, metadata) = (input.text()?, input.byte()?, take_metadata(input)?);
    let field = Field::new(name, take_type(input, depth)?, flags & NULLABLE != 0);
    Ok(Arc::new(field.with_metadata(metadata).with_dict_is_ordered(flags & ORDERED != 0)))
}

fn put_type(data_type: &DataType, out: &mut Vec<u8>) {
    let mut put_nested = |start: &[u8], fields: &[&FieldRef]| {
        out.extend(start);
        fields.iter().for_each(|field| put_field(field, out));
    };
    match data_type {
        List(item) => put_nested(&[LIST], &[item]),
        LargeList(item) => put_nested(&[LARGE_LIST], &[item]),
        ListView(item) => put_nested(&[LIST_VIEW], &[item]),
        LargeListView(item) => put_nested(&[LARGE_LIST_VIEW], &[item]),
        Map(entries, sorted) => put_nested(&[MAP, u8::from(*sorted)], &[entries]),
        RunEndEncoded(ends, values) => put_nested(&[RUN_END_ENCODED], &[ends, values]),
        FixedSizeList(item, size) => {
            put_nested(&[FIXED_SIZE_LIST], &[item]);
            out.put_varint(*size as u64);
        }
        Decimal32(precision, scale) => out.extend([DECIMAL_32, *precision, *scale as u8]),
        Decimal64(precision, scale) => out.extend([DECIMAL_64, *precision, *scale as u8]),
        Decimal128(precision, scale) => out.extend([DECIMAL_128, *precision, *scale as u8]),
        Decimal256(precision, scale) => out.extend([DECIMAL_256, *precision, *scale as u8]),
        Timestamp(unit, zone) => {
            out.extend([
                TIMESTAMP,
                UNITS.iter().take_while(|other| *other != unit).count() as u8,
                zone.is_some().into(),
            ]);
            zone.iter().for_each(|zone| out.put_bytes(zone.as_bytes()));
        }
        FixedSizeBinary(size) => {
            out.push(FIXED_SIZE_BINARY);
            out.put_varint(*size as u64);
        }
        Struct(fields) => {
            out.push(STRUCT);
            out.put_list(fields, put_field);
        }
        Union(fields, mode) => {
            out.extend([UNION, u8::from(*mode == UnionMode::Dense)]);
            out.put_list(&fields.iter().collect::<Vec<_>>(), |(id, field), out| {
                out.push(*id as u8);
                put_field(field, out);
            });
        }
        Dictionary(keys, values) => {
            out.push(DICTIONARY);
            put_type(keys, out);
            put_type(values, out);
        }
        plain => out.push(PLAIN.iter().position(|other| other == plain).map_or(u8::MAX, |code| code as u8)),
    }
}

fn take_type(input: &mut Cursor<'_>, depth: usize) -> Result<DataType, LayoutError> {
    if depth > MAX_DEPTH {
        return Err(input.malformed());
    }
    let child = |input: &mut Cursor<'_>| take_field(input, depth + 1);
    Ok(match input.byte()? {
        code @ ..LIST => take_flat_type(code, input)?,
        LIST => List(child(input)?),
        LARGE_LIST => LargeList(child(input)?),
        LIST_VIEW => ListView(child(input)?),
        LARGE_LIST_VIEW => LargeListView(child(input)?),
        FIXED_SIZE_LIST => FixedSizeList(child(input)?, input.varint()?),
        STRUCT => Struct(input.list(child)?.into()),
        MAP => input.flag().and_then(|sorted| Ok(Map(child(input)?, sorted)))?,
        UNION => {
            let mode = input.choice(&[UnionMode::Sparse, UnionMode::Dense])?;
            let members = input.list(|input| Ok((input.byte()? as i8, child(input)?)))?;
            let (ids, fields): (Vec<_>, Vec<_>) = members.into_iter().unzip();
            Union(UnionFields::try_new(ids, fields).map_err(|_| input.malformed())?, mode)
        }
        DICTIONARY => Dictionary(take_type(input, depth + 1)?.into(), take_type(input, depth + 1)?.into()),
        RUN_END_ENCODED => RunEndEncoded(child(input)?, child(input)?),
        _ => return Err(input.malformed()),
    })
}

fn take_flat_type(code: u8, input: &mut Cursor<'_>) -> Result<DataType, LayoutError> {
    let mut decimal =
        |of_width: fn(u8, i8) -> DataType| input.array().map(|[digits, scale]| of_width(digits, scale as i8));
    match code {
        DECIMAL_32 => decimal(Decimal32),
        DECIMAL_64 => decimal(Decimal64),
        DECIMAL_128 => decimal(Decimal128),
        DECIMAL_256 => decimal(Decimal256),
        TIMESTAMP => {
            Ok(Timestamp(input.choice(&UNITS)?, if input.flag()? { Some(input.text()?.into()) } else { None }))
        }
        FIXED_SIZE_BINARY => input.varint().map(FixedSizeBinary),
        _ => PLAIN.get(usize::from(code)).cloned().ok_or_else(|| input.malformed()),
    }
}
