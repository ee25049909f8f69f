//! The values of one column, for statistics that need them all at once.

use schuss_core::{Result, Rows, Run};

use crate::matrices::each_row;

/// A column's values in the rows of positive weight.
pub(super) struct Sample {
    /// Each different value with its total weight, rising.
    pub values: Vec<(f64, f64)>,
    /// Whether some row has a gap.
    pub has_gaps: bool,
    /// What one row weighs: 1, or the least weight if that is less.
    unit: f64,
}

impl Sample {
    /// Applies `measure` to each of `columns` (its number and its sample), in parallel.
    pub fn map<T: Send>(
        rows: &Rows<'_>,
        columns: impl IntoIterator<Item = usize>,
        run: &Run,
        measure: impl Fn(usize, Self) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let (x, total) = (rows.x(), rows.total_weight());
        let counted: Vec<usize> = (0..rows.len()).filter(|&row| rows.weight(row) > 0.0).collect();
        let unit = counted.iter().fold(1.0_f64, |least, &row| least.min(rows.weight(row)));
        if !x.is_sparse() {
            return run.try_map(columns, |column| {
                let cells = counted.iter().map(|&row| (x.get(row, column), rows.weight(row)));
                measure(column, Self::new(cells.collect(), unit))
            });
        }
        let mut stored = vec![Vec::new(); x.columns()];
        each_row(x, 0..x.rows(), |number, row| {
            let weight = rows.weight(number);
            row.iter().filter(|_| weight > 0.0).for_each(|(column, value)| stored[column].push((value, weight)));
        });
        let columns = columns.into_iter().map(|column| (column, std::mem::take(&mut stored[column])));
        run.try_map(columns, |(column, mut cells)| {
            if cells.len() < counted.len() {
                cells.push((0.0, (total - cells.iter().map(|cell| cell.1).sum::<f64>()).max(unit)));
            }
            measure(column, Self::new(cells, unit))
        })
    }

    fn new(mut cells: Vec<(f64, f64)>, unit: f64) -> Self {
        let all = cells.len();
        cells.retain(|cell| !cell.0.is_nan());
        cells.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        // Adding 0 turns −0 into 0.
        let merged = |same: &[(f64, f64)]| (same[0].0 + 0.0, same.iter().map(|cell| cell.1).sum());
        Self { values: cells.chunk_by(|a, b| a.0 == b.0).map(merged).collect(), has_gaps: cells.len() < all, unit }
    }

    pub fn weight(&self) -> f64 {
        self.values.iter().map(|cell| cell.1).sum()
    }

    pub fn mean(&self) -> Option<f64> {
        let (&(least, _), &(greatest, _), total) = (self.values.first()?, self.values.last()?, self.weight());
        Some(self.values.iter().map(|(value, weight)| value * (weight / total)).sum::<f64>().clamp(least, greatest))
    }

    /// The value that `share` of the weight lies below, interpolated between neighbours as if
    /// each row were repeated as often as it weighs. `None` if there are only gaps.
    pub fn quantile(&self, share: f64) -> Option<f64> {
        let start = share * (self.weight() - self.unit);
        let (mut passed, mut mean, mut covered) = (0.0, None, 0.0);
        // The mean of the values over one row's weight, from `start` on.
        for &(value, weight) in &self.values {
            passed += weight;
            let part = (passed - start).min(self.unit) - covered;
            if part > 0.0 {
                covered += part;
                mean = Some(mean.map_or(value, |so_far| so_far * (1.0 - part / covered) + value * (part / covered)));
            }
            if passed - start >= self.unit {
                break;
            }
        }
        mean.or(self.values.last().map(|cell| cell.0))
    }

    /// The value of the most weight; of equals, the least.
    pub fn mode(&self) -> Option<f64> {
        self.values.iter().reduce(|best, next| if next.1 > best.1 { next } else { best }).map(|cell| cell.0)
    }
}
