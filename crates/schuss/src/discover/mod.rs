//! The one-command jobs for data without labels.

mod anomalies;
mod clusters;
mod reduce;
mod separate;
mod signals;
mod view;

use schuss_core::summary::{ColumnUse, Finding, count};
use schuss_core::{Error, Result};
use schuss_table::{Kind, Table, TableFile};
use schuss_workflow::{Dataset, TableModel, WithTarget};

pub use self::anomalies::FindAnomalies;
pub use self::clusters::{ClusterBy, FindClusters};
pub use self::reduce::Reduce;
pub use self::separate::{Separate, Separation};
use crate::reading;

/// A model that was learnt from a table without a target, and what was found out on the way.
#[derive(Clone, Debug)]
pub struct Discovery<S> {
    /// The model, with its preprocessing.
    pub model: TableModel,
    /// What the command reports.
    pub summary: S,
}

/// A table as every job begins with it.
pub struct Unlabelled {
    /// The columns to learn from.
    pub data: Dataset,
    /// How each column was read, and whether it is used.
    pub columns: Vec<ColumnUse>,
    /// What the reader did, and the columns that name rows.
    pub findings: Vec<Finding>,
}

impl Unlabelled {
    /// The same for a table that need not fit in memory.
    pub fn of_file(file: &TableFile, aside: &[&str]) -> Result<Self> {
        let held = Self::of(file.held(), aside)?;
        if file.cache().is_none() {
            return Ok(held);
        }
        let data = held.data.standing_for(file);
        Ok(Self { columns: reading::column_uses(file.held(), &data, &[]), data, ..held })
    }

    /// Sets `aside` the columns that an option uses, and refuses a table in which no other column varies.
    pub fn of(table: &Table, aside: &[&str]) -> Result<Self> {
        let aside: Vec<&str> = aside.iter().map(|name| Ok(table.column(name)?.name())).collect::<Result<_>>()?;
        let (data, source) = (table.unlabelled().without(&aside), table.source());
        if table.rows() < 2 {
            return Err(Error::data(format!("{source} has {} of data, and this takes at least two", rows(table))));
        }
        if data.features().columns().len() == 0 {
            let others = || table.columns().filter(|column| !aside.contains(&column.name()));
            return Err(match others().find(|column| column.kind() == Kind::Id) {
                Some(id) => {
                    Error::data(format!("{source}: every column is constant or names rows, as {:?} does", id.name()))
                        .with_help(format!(
                            "if it describes them, say so with --kind {}=number, category or text",
                            id.name()
                        ))
                }
                None if others().count() == 0 => Error::data(format!("{source} has no other column to learn from")),
                None => {
                    Error::data(format!("{source}: every column is constant, so its {} are all alike", rows(table)))
                }
            });
        }
        let mut findings = reading::reading_findings(table);
        findings.extend(crate::stand_ins(table, None));
        findings.extend(reading::ids(table, &aside));
        Ok(Self { columns: reading::column_uses(table, &data, &[]), data, findings })
    }
}

fn rows(table: &Table) -> String {
    format!("{} {}", count(table.rows()), schuss_workflow::diagnose::agreeing(table.rows(), "row", "rows"))
}
