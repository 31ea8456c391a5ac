//! Logical types that Arrow has no data type for. They travel as field metadata, and are restored on writing.

use arrow_schema::extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY};
use arrow_schema::{DataType, Field};
use parquet::basic::{ConvertedType, EdgeInterpolationAlgorithm, LogicalType};
use parquet::schema::types::Type;
use serde_json::{Value, json};

/// Names a logical type for which Arrow has no extension type either.
const LOGICAL_TYPE_KEY: &str = "PARQUET:logical_type";

/// What Parquet assumes where a geometry names no reference system, and its name for an unknown one.
const DEFAULT_CRS: &str = "OGC:CRS84";
const UNKNOWN_CRS: &str = "srid:0";

const EDGES: [(EdgeInterpolationAlgorithm, &str); 5] = [
    (EdgeInterpolationAlgorithm::SPHERICAL, "spherical"),
    (EdgeInterpolationAlgorithm::VINCENTY, "vincenty"),
    (EdgeInterpolationAlgorithm::THOMAS, "thomas"),
    (EdgeInterpolationAlgorithm::ANDOYER, "andoyer"),
    (EdgeInterpolationAlgorithm::KARNEY, "karney"),
];

/// A logical type, or only the older kind of annotation where there is no other.
pub(super) type Annotation = (Option<LogicalType>, ConvertedType);

/// Notes `stored`'s logical type on the field that it is read as.
pub(super) fn labelled(field: Field, stored: &Type) -> Field {
    if field.extension_type_name().is_some() {
        return field;
    }
    let info = stored.get_basic_info();
    let extension = |name: &str, metadata: String| {
        vec![(EXTENSION_TYPE_NAME_KEY, name.to_owned()), (EXTENSION_TYPE_METADATA_KEY, metadata)]
    };
    let named = |name: &str| vec![(LOGICAL_TYPE_KEY, name.to_owned())];
    let entries = match (info.logical_type_ref(), info.converted_type(), field.data_type()) {
        (Some(LogicalType::Uuid), _, DataType::FixedSizeBinary(16)) => extension("arrow.uuid", String::new()),
        (_, ConvertedType::JSON, text) if text.is_string() => extension("arrow.json", String::new()),
        (Some(LogicalType::Geometry(shape)), ..) => extension("geoarrow.wkb", geo_metadata(shape.crs.as_deref(), None)),
        (Some(LogicalType::Geography(shape)), ..) => {
            let edges = EDGES.iter().find(|(algorithm, _)| *algorithm == shape.algorithm.unwrap_or_default());
            extension(
                "geoarrow.wkb",
                geo_metadata(shape.crs.as_deref(), Some(edges.map_or("unknown", |edges| edges.1))),
            )
        }
        (Some(LogicalType::Variant(_)), ..) => named("VARIANT"),
        (_, ConvertedType::ENUM, _) => named("ENUM"),
        (_, ConvertedType::BSON, _) => named("BSON"),
        (_, ConvertedType::INTERVAL, DataType::FixedSizeBinary(12)) => named("INTERVAL"),
        _ => Vec::new(),
    };
    entries.into_iter().fold(field, |mut field, (key, value)| {
        field.metadata_mut().insert(key.to_owned(), value);
        field
    })
}

fn geo_metadata(crs: Option<&str>, edges: Option<&str>) -> String {
    let mut metadata = json!({});
    match crs.filter(|crs| !crs.is_empty()).unwrap_or(DEFAULT_CRS) {
        UNKNOWN_CRS => {}
        crs => metadata["crs"] = serde_json::from_str(crs).ok().filter(Value::is_object).unwrap_or_else(|| crs.into()),
    }
    if let Some(edges) = edges {
        metadata["edges"] = edges.into();
    }
    metadata.to_string()
}

/// The annotation that a field's metadata asks for.
pub(super) fn annotation(field: &Field) -> Option<Annotation> {
    let name = field.extension_type_name().or(field.metadata().get(LOGICAL_TYPE_KEY).map(String::as_str))?;
    let is_bytes = matches!(field.data_type(), DataType::Binary | DataType::LargeBinary | DataType::BinaryView);
    let logical = match (name, field.data_type()) {
        ("INTERVAL", DataType::FixedSizeBinary(12)) => return Some((None, ConvertedType::INTERVAL)),
        ("arrow.uuid", DataType::FixedSizeBinary(16)) => LogicalType::Uuid,
        ("arrow.json", text) if text.is_string() => LogicalType::Json,
        ("geoarrow.wkb", _) if is_bytes => geo_type(field.extension_type_metadata())?,
        ("VARIANT" | "arrow.parquet.variant", DataType::Struct(_)) => LogicalType::variant(Some(1)),
        ("ENUM", text) if is_bytes || text.is_string() => LogicalType::Enum,
        ("BSON", _) if is_bytes => LogicalType::Bson,
        _ => return None,
    };
    Some((Some(logical), ConvertedType::NONE))
}

fn geo_type(metadata: Option<&str>) -> Option<LogicalType> {
    let metadata: Value = serde_json::from_str(metadata.filter(|text| !text.is_empty()).unwrap_or("{}")).ok()?;
    let crs = match &metadata["crs"] {
        Value::Null => Some(UNKNOWN_CRS.to_owned()),
        Value::String(crs) => (crs != DEFAULT_CRS).then(|| crs.clone()),
        definition => Some(definition.to_string()),
    };
    Some(match metadata["edges"].as_str() {
        None | Some("planar") => LogicalType::geometry(crs),
        Some(edges) => LogicalType::geography(crs, Some(EDGES.iter().find(|(_, name)| *name == edges)?.0)),
    })
}
