//! Format 2's column blocks, through the public functions alone.

mod choices;
mod damage;
mod limits;
mod round_trip;
mod shapes;

use arrow_array::ArrayRef;
use permafrost_model::Level;
use permafrost_predictors::v2::{Block, Budget, StoredColumn, decode_columns, encode_columns};

const LEVELS: [Level; 3] = [Level::Fast, Level::Default, Level::Max];

fn stored<'a>(blocks: &'a [Block], columns: &'a [ArrayRef]) -> Vec<Option<StoredColumn<'a>>> {
    let store = |(block, column): (&'a Block, &'a ArrayRef)| {
        Some(StoredColumn { bytes: &block.bytes, parents: &block.parents, data_type: column.data_type() })
    };
    blocks.iter().zip(columns).map(store).collect()
}

/// Encodes the columns and demands them back.
fn round_trip(columns: &[ArrayRef], level: Level) -> Vec<Block> {
    let blocks = encode_columns(columns, level).unwrap();
    let decoded =
        decode_columns(&stored(&blocks, columns), columns.first().map_or(0, |first| first.len()), &Budget::default())
            .unwrap();
    assert_eq!(decoded.len(), columns.len());
    for (decoded, column) in decoded.into_iter().zip(columns) {
        let decoded = decoded.unwrap();
        decoded.to_data().validate_full().unwrap();
        assert_eq!(&decoded, column);
    }
    blocks
}
