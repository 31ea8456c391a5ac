//! Reads two tables in the types that they would have as one.

use arrow_schema::SchemaRef;
use permafrost_model::Result;
use permafrost_tables::SchemaUnion;

use super::CollectionTable;
use crate::read::settle_doubts;

impl CollectionTable {
    /// Both tables with the columns of either, and the schema in which they are then read.
    pub(crate) fn in_common_types(tables: [Self; 2]) -> Result<([Self; 2], SchemaRef)> {
        if tables[0].schema.fields() == tables[1].schema.fields() {
            let schema = tables[0].schema.clone();
            return Ok((tables, schema));
        }
        let outlines = Vec::from_iter(tables.iter().flat_map(|table| table.outlines.iter()));
        let mut union = SchemaUnion::default();
        let mut sources = 0..0;
        for outline in &outlines {
            let reader = outline.open()?;
            sources = sources.end..sources.end + outline.table.sources.len().max(1);
            let added = union.add(&outline.table, &reader.bounds(|_| true)?, &Vec::from_iter(sources.clone()));
            added.map_err(|error| reader.archive.locate(error))?;
        }
        let stored = Vec::from_iter(outlines.iter().map(|outline| &*outline.table));
        settle_doubts(&mut union, &stored, |at| outlines[at].open())?;
        let schema = SchemaRef::from(union.finish().0);
        Ok((tables.map(|table| table.in_schema(schema.clone())), schema))
    }
}
