//! New columns made from two columns of numbers.

use schuss_core::Result;
use serde::{Deserialize, Serialize};

use crate::{Cells, Column, Table};

/// How two numbers become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// `a + b`
    Sum,
    /// `a − b`
    Difference,
    /// `a × b`
    Product,
    /// `a / b`; a gap where `b` is zero.
    Ratio,
}

impl Operation {
    /// Every operation.
    pub const ALL: [Self; 4] = [Self::Sum, Self::Difference, Self::Product, Self::Ratio];
}

/// A column that is computed from two others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Derived {
    /// The names of the two.
    pub columns: [String; 2],
    /// What is done with them.
    pub operation: Operation,
}

impl Derived {
    /// The new column's name, such as `rooms / households`.
    pub fn name(&self) -> String {
        let sign = ['+', '−', '×', '/'][self.operation as usize];
        format!("{} {sign} {}", self.columns[0], self.columns[1])
    }

    /// The new column for the rows of `table`.
    pub fn column(&self, table: &Table) -> Result<Column> {
        let (a, b) = (table.numbers(&self.columns[0])?, table.numbers(&self.columns[1])?);
        let (Cells::Numbers(a), Cells::Numbers(b)) = (a.cells(), b.cells()) else {
            return Ok(Column::numbers(&self.name(), vec![f64::NAN; table.rows()]));
        };
        let combine = |(a, b): (&f64, &f64)| match self.operation {
            Operation::Sum => a + b,
            Operation::Difference => a - b,
            Operation::Product => a * b,
            Operation::Ratio => a / b,
        };
        Ok(Column::numbers(&self.name(), a.iter().zip(b).map(combine).collect()))
    }

    pub(super) fn added_to(table: &Table, all: &[Self]) -> Result<Table> {
        all.iter().try_fold(table.clone(), |extended, derived| extended.with_column(derived.column(table)?))
    }
}
