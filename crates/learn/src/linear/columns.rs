//! The features column by column, as coordinate descent sweeps them.

use schuss_core::{Features, Result, Rows, Run, Scratch};
use schuss_kernels::dense::dot;
use schuss_kernels::sparse::SparseRow;

use super::moments::weighted_mean;

/// One column's values: those of `rows`, or of every row if that is empty.
#[derive(Clone, Default)]
pub(super) struct Column {
    rows: Vec<u32>,
    values: Vec<f64>,
}

impl Column {
    #[inline]
    pub fn each(&self, mut visit: impl FnMut(usize, f64)) {
        if self.rows.is_empty() {
            self.values.iter().enumerate().for_each(|(row, &value)| visit(row, value));
        } else {
            self.rows.iter().zip(&self.values).for_each(|(&row, &value)| visit(row as usize, value));
        }
    }

    pub fn dot(&self, vector: &[f64]) -> f64 {
        match self.rows.is_empty() {
            true => dot(&self.values, &vector[..self.values.len()]),
            false => SparseRow { indices: &self.rows, values: &self.values }.dot(vector),
        }
    }

    pub fn weighted_square(&self, weight: impl Fn(usize) -> f64) -> f64 {
        let mut sum = 0.0;
        self.each(|row, value| sum += weight(row) * value * value);
        sum
    }
}

/// A copy of the features by column, and then the intercept's column.
///
/// A column that is mostly zeros stays sparse; it has little in common with the intercept anyway.
/// The others are centred.
pub(super) struct Columns {
    pub columns: Vec<Column>,
    pub shifts: Vec<f64>,
}

impl Columns {
    pub fn new(rows: &Rows<'_>, intercept: bool, run: &Run) -> Result<Self> {
        if let Some(pages) = rows.pages() {
            return Err(pages.shortage.refusal("an L1 penalty on so many columns or classes"));
        }
        let (height, width) = (rows.len(), rows.x().columns());
        let mut counts = vec![0; width];
        each_value(rows, run, |_, column, _| counts[column] += 1)?;
        let room = |&count: &usize| match 2 * count > height {
            true => Column { rows: Vec::new(), values: vec![0.0; height] },
            false => Column { rows: Vec::with_capacity(count), values: Vec::with_capacity(count) },
        };
        let mut columns: Vec<Column> = counts.iter().map(room).collect();
        each_value(rows, run, |row, column, value| match &mut columns[column] {
            Column { values, .. } if values.len() == height => values[row] = value,
            Column { rows, values } => {
                rows.push(row as u32);
                values.push(value);
            }
        })?;
        let centre = |column: &mut Column| {
            if !intercept || column.values.len() < height {
                return 0.0;
            }
            let mean = weighted_mean(&column.values, rows);
            column.values.iter_mut().for_each(|value| *value -= mean);
            mean
        };
        let shifts = columns.iter_mut().map(centre).collect();
        columns.push(Column { rows: Vec::new(), values: vec![1.0; if intercept { height } else { 0 }] });
        Ok(Self { columns, shifts })
    }
}

/// Visits the row, column and value of each number that is not zero.
fn each_value(rows: &Rows<'_>, run: &Run, mut visit: impl FnMut(usize, usize, f64)) -> Result<()> {
    let (x, mut scratch) = (rows.x(), Scratch::new());
    let mut visit = |row, (column, value)| {
        if value != 0.0 {
            visit(row, column, value);
        }
    };
    for start in (0..x.rows()).step_by(x.block_rows()) {
        run.check()?;
        match x.block(start..x.rows().min(start + x.block_rows()), &mut scratch) {
            Features::Dense(values) => (start..)
                .zip(values.chunks_exact(x.columns()))
                .for_each(|(row, line)| line.iter().copied().enumerate().for_each(|cell| visit(row, cell))),
            Features::Sparse(values) => {
                (start..).zip(values.iter()).for_each(|(row, line)| line.iter().for_each(|cell| visit(row, cell)));
            }
        }
    }
    Ok(())
}
