//! Keeping a tree's answer from falling, or from rising, with some columns.

use schuss_core::{Error, Result, Rows};

/// The values that the leaves below a node may have.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub low: f64,
    pub high: f64,
}

impl Bounds {
    pub const NONE: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };

    /// Those of two children with these `values`. If the column has a `trend`, they meet half way between.
    pub fn divide(self, trend: f64, [left, right]: [f64; 2]) -> [Self; 2] {
        let middle = left.midpoint(right).max(self.low).min(self.high);
        let (lower, upper) = (Self { high: middle, ..self }, Self { low: middle, ..self });
        match trend {
            0.0 => [self; 2],
            ..0.0 => [upper, lower],
            _ => [lower, upper],
        }
    }
}

/// The trends that were given for these rows; none if all are zero.
pub(super) fn checked<'t>(trends: &'t [f64], rows: &Rows<'_>) -> Result<&'t [f64]> {
    let (given, columns) = (trends.len(), rows.x().columns());
    if given > 0 && given != columns {
        Err(Error::usage(format!("there are {given} trends, but {columns} columns")))
    } else if trends.iter().all(|&trend| trend == 0.0) {
        Ok(&[])
    } else if rows.target().classes().is_some_and(|classes| classes > 2) {
        Err(Error::usage("monotonic trends need numbers or two classes"))
    } else if let Some(column) = rows.categorical().iter().find(|&&column| trends[column] != 0.0) {
        Err(Error::usage(format!("column {column} holds categories, so it can have no monotonic trend")))
    } else {
        Ok(trends)
    }
}
