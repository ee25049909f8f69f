//! Each value's rank in its column, found once for all the trees of a forest.

use schuss_core::{Error, Result, Rows, Run};
use schuss_kernels::trees::keys::GAP_KEY;

use super::binning::{commonest, count_values};
use super::columns::{Order, columns_per_task, position_of, read_columns};
use super::grove::{GAP_POSITION, position_among};

/// The most cells that are ranked: 16 GiB of ranks.
const MOST_CELLS: usize = 1 << 32;
const MOST_ROWS: usize = 1 << 30;

pub(super) struct RankedColumn {
    /// The different values, rising.
    pub values: Vec<f64>,
    pub categorical: bool,
}

pub(super) struct Ranks {
    pub columns: Vec<RankedColumn>,
    /// From `first` on, for each cell its value's position in its column's values, or [`GAP_KEY`].
    keys: Vec<i32>,
    first: usize,
    pub row_step: usize,
    pub column_step: usize,
}

impl Ranks {
    /// Ranks every column, for splits that each read this share of them.
    pub fn new(rows: &Rows<'_>, split_column_share: f64, run: &Run) -> Result<Self> {
        let (x, together) = (rows.x(), columns_per_task(rows.x(), run));
        let (height, width) = (x.rows(), x.columns());
        if height.saturating_mul(width) >= MOST_CELLS || height >= MOST_ROWS {
            return Err(Error::data(format!("{height} rows of {width} columns are too many for exact trees"))
                .with_help("use boosting, or for sparse rows a linear model"));
        }
        let (mut keys, all): (_, Vec<u32>) = (vec![0; height * width], (0..height as u32).collect());
        let groups =
            run.try_map(keys.chunks_mut(together * height).zip((0..).step_by(together)), |(keys, first)| {
                let (columns, mut order) = (first..first + keys.len() / height, Order::default());
                let each = columns.clone().zip(read_columns(x, &all, columns)).zip(keys.chunks_mut(height));
                Ok(each.map(|((column, cells), keys)| rank(rows, column, &cells, keys, &mut order)).collect::<Vec<_>>())
            })?;
        let columns = groups.into_iter().flatten().collect();
        // A node's rows are far apart. By rows, one cache line serves several of a split's columns.
        if split_column_share < 0.1 {
            return Ok(Self { columns, keys, first: 0, row_step: 1, column_step: height });
        }
        // The first row begins a cache line, so that rows of round widths straddle no more lines than they must.
        let mut by_rows = vec![0; keys.len() + 15];
        let first = by_rows.as_ptr().addr().wrapping_neg() % 64 / size_of::<i32>();
        transpose(&keys, height, &mut by_rows[first..][..keys.len()], run);
        Ok(Self { columns, keys: by_rows, first, row_step: width, column_step: 1 })
    }

    /// For each column its categories; none for a column of numbers.
    pub fn into_categories(self) -> Vec<Vec<f64>> {
        self.columns.into_iter().map(|column| if column.categorical { column.values } else { Vec::new() }).collect()
    }

    pub fn keys(&self) -> &[i32] {
        &self.keys[self.first..]
    }
}

fn rank(rows: &Rows<'_>, column: usize, cells: &[f64], keys: &mut [i32], order: &mut Order) -> RankedColumn {
    if rows.categorical().contains(&column) {
        let values = commonest(count_values(cells, |row| rows.weight(row), order));
        for (key, position) in keys.iter_mut().zip(cells.iter().map(|&cell| position_among(&values, cell))) {
            *key = if position == GAP_POSITION { GAP_KEY } else { position as i32 };
        }
        return RankedColumn { values, categorical: true };
    }
    let mut values = Vec::with_capacity(cells.len());
    keys.fill(GAP_KEY);
    order.distinct(cells, |value, same| {
        same.iter().for_each(|&item| keys[position_of(item)] = values.len() as i32);
        values.push(value);
    });
    values.shrink_to_fit();
    RankedColumn { values, categorical: false }
}

fn transpose(by_columns: &[i32], height: usize, by_rows: &mut [i32], run: &Run) {
    const TASK_ROWS: usize = 256;
    let width = by_columns.len() / height;
    run.map(by_rows.chunks_mut(TASK_ROWS * width).enumerate(), |(task, out)| {
        for (column, keys) in by_columns.chunks_exact(height).enumerate() {
            out.chunks_exact_mut(width).zip(&keys[task * TASK_ROWS..]).for_each(|(row, &key)| row[column] = key);
        }
    });
}
