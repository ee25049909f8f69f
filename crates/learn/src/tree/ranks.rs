//! Each value's rank in its column, found once for all the trees of a forest.

use schuss_core::{Error, Result, Rows, Run};
use schuss_kernels::routing::GAP_BIN;

use super::binning::Bins;

/// The most cells that are ranked: 16 GiB of ranks.
const MOST_CELLS: usize = 1 << 32;

pub(super) struct RankedColumn {
    /// The different values, rising.
    pub values: Vec<f64>,
    /// For each row its value's position; a gap has the position after the last.
    pub ranks: Vec<u32>,
    pub categorical: bool,
}

impl RankedColumn {
    pub fn gap(&self) -> u32 {
        self.values.len() as u32
    }
}

pub(super) fn rank_columns(rows: &Rows<'_>, run: &Run) -> Result<Vec<RankedColumn>> {
    let x = rows.x();
    if x.rows().saturating_mul(x.columns()) >= MOST_CELLS {
        return Err(Error::data(format!("{} rows of {} columns are too many for exact trees", x.rows(), x.columns()))
            .with_help("use boosting, or for sparse rows a linear model"));
    }
    let counted: Vec<usize> = (0..rows.len()).filter(|&row| rows.weight(row) > 0.0).collect();
    run.try_map(0..x.columns(), |column| {
        let cells: Vec<f64> = (0..x.rows()).map(|row| x.get(row, column) + 0.0).collect();
        if rows.categorical().contains(&column)
            && let known @ Bins::Categories(values) = &Bins::learn(rows, &counted, column, GAP_BIN.into())
        {
            let mut bins = vec![0; cells.len()];
            known.find(&cells, &mut bins);
            let ranks = bins.into_iter().map(|bin| u32::from(bin).min(values.len() as u32)).collect();
            return Ok(RankedColumn { values: values.clone(), ranks, categorical: true });
        }
        let mut order: Vec<(f64, usize)> =
            cells.iter().copied().zip(0..).filter(|(value, _)| !value.is_nan()).collect();
        order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut values, mut ranks) = (Vec::new(), vec![u32::MAX; cells.len()]);
        for same in order.chunk_by(|a, b| a.0 == b.0) {
            same.iter().for_each(|&(_, row)| ranks[row] = values.len() as u32);
            values.push(same[0].0);
        }
        ranks.iter_mut().for_each(|rank| *rank = (values.len() as u32).min(*rank));
        Ok(RankedColumn { values, ranks, categorical: false })
    })
}
