//! What is known of a query's rows without reading any, for an engine that plans with it.

use permafrost_model::{Result, Statistics};

use super::Scan;
use super::plan::ScanPlan;

/// The rows that a scan goes through, before its filter.
#[derive(Clone, Debug)]
pub struct Overview {
    /// Their number.
    pub rows: u64,
    /// What holds for each of the scan's columns in the tables that have those rows.
    pub columns: Vec<Statistics>,
    /// Whether the scan gives just the rows that `columns` were measured on, and each bound but those of text occurs.
    pub is_exact: bool,
}

impl Scan {
    /// What the archives' catalogs say of its rows.
    pub fn overview(&self) -> Result<Overview> {
        let ScanPlan { outlines, table_schema, columns, filter, shares, .. } = &*self.0;
        let mut runs = vec![Vec::new(); columns.len()];
        let mut rows = 0_u64;
        let mut is_exact = filter.is_none();
        for share in shares.iter() {
            let outline = &outlines[share.outline];
            let own_rows = share.rows();
            rows = rows.saturating_add(own_rows);
            is_exact &= outline.has_tight_bounds && own_rows == outline.table.rows;
            let statistics = outline.statistics_of(table_schema, columns, outlines.len() == 1)?;
            runs.iter_mut().zip(statistics).for_each(|(runs, own)| runs.push((own, outline.table.rows)));
        }
        Ok(Overview { rows, columns: runs.into_iter().map(Statistics::of_runs).collect(), is_exact })
    }
}
