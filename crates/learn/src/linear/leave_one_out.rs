//! Ridge regression's error on each row when that row is left out, from one decomposition.

use schuss_core::{Error, Result, Rows, Run, Task};
use schuss_kernels::dense::{add_scaled, dot};
use schuss_kernels::factor::Svd;

use super::model::too_large;
use super::moments::weighted_mean;

/// The matrix is held dense several times over.
const MOST_VALUES: usize = 1 << 27;

/// For each L2 penalty, each row's target minus its prediction by the ridge regression of the other
/// rows. It takes up to 2²⁷ values, zeros included.
pub fn leave_one_out(rows: &Rows<'_>, penalties: &[f64], intercept: bool, run: &Run) -> Result<Vec<Vec<f64>>> {
    let (height, width) = (rows.len(), rows.x().columns());
    super::require_learnable(rows)?;
    if rows.target().task() != Task::Regression || (0..height).filter(|&row| rows.weight(row) > 0.0).count() < 2 {
        return Err(Error::data("leaving one out needs a number to predict, and more than 1 sample with weight"));
    }
    if let Some(l2) = penalties.iter().find(|l2| !(l2.is_finite() && **l2 > 0.0)) {
        return Err(Error::usage(format!("leaving one out needs finite penalties above 0, but one is {l2}")));
    }
    if height.saturating_mul(width) > MOST_VALUES {
        return Err(Error::data(format!("{height} rows of {width} columns are too many for leaving one out"))
            .with_help("cross-validate with a few folds"));
    }
    rows.x().require_finite(run)?;

    let roots: Vec<f64> = (0..height).map(|row| rows.weight(row).sqrt()).collect();
    let centred = |mut values: Vec<f64>| {
        let mean = if intercept { weighted_mean(&values, rows) } else { 0.0 };
        values.iter_mut().for_each(|value| *value -= mean);
        values
    };
    let weighted = |values: &[f64]| values.iter().zip(&roots).map(|(value, root)| value * root).collect::<Vec<_>>();
    let (x, y) = (rows.x().view().into_vec(), centred(rows.target().numbers().to_vec()));
    let columns = run.map(0..width, |j| centred(x[j..].iter().step_by(width).copied().collect()));
    drop(x);
    let transposed: Vec<f64> = columns.iter().flat_map(|column| weighted(column)).collect();
    let finite = dot(&transposed, &transposed).is_finite();
    let svd = finite.then(|| Svd::new(&transposed, height)).flatten().ok_or_else(too_large)?;
    let (weighted_y, total) = (weighted(&y), rows.total_weight());

    run.try_map(penalties, |l2| {
        let mut leverages: Vec<f64> = roots.iter().map(|root| f64::from(intercept) * root * root / total).collect();
        let mut coefficients = vec![0.0; width];
        for ((value, by_column), by_row) in svd.values.iter().zip(svd.left.chunks(width)).zip(svd.right.chunks(height))
        {
            let gain = value / (value * value + l2);
            add_scaled(gain * dot(by_row, &weighted_y), by_column, &mut coefficients);
            leverages.iter_mut().zip(by_row).for_each(|(leverage, part)| *leverage += gain * value * part * part);
        }
        let mut errors = y.clone();
        columns.iter().zip(coefficients).for_each(|(column, w)| add_scaled(-w, column, &mut errors));
        // Where rounding is all that is left of 1 − leverage, the penalty is too weak to be judged.
        let left_out = |(error, leverage): (f64, f64)| {
            if 1.0 - leverage > 1e-12 { error / (1.0 - leverage) } else { f64::INFINITY }
        };
        Ok(errors.into_iter().zip(leverages).map(left_out).collect())
    })
}
