//! Trees against closed forms and invariances.

mod boosting;
mod forests;
mod shapley;

use schuss_core::{Matrix, Rng, Rows};

fn column(values: Vec<f64>) -> Matrix<'static> {
    Matrix::new(values.len(), 1, values).unwrap()
}

/// Numbers, a category and gaps, with a noisy target that depends on them all.
fn mixed(count: usize, seed: u64) -> (Matrix<'static>, Vec<f64>) {
    let mut rng = Rng::new(seed);
    let (mut x, mut y) = (Vec::new(), Vec::new());
    for _ in 0..count {
        let (a, b, category) = (rng.normal(), rng.normal(), rng.below(200) as f64 * 3.0);
        let gap = rng.uniform() < 0.2;
        y.push(a * b + category % 4.0 + 2.0 * f64::from(gap) + 0.5 * rng.normal());
        x.extend([a, if gap { f64::NAN } else { b }, category]);
    }
    (Matrix::new(count, 3, x).unwrap(), y)
}

fn mixed_rows(count: usize, seed: u64) -> Rows<'static> {
    let (x, y) = mixed(count, seed);
    Rows::new(x).with_numbers(y).unwrap().with_categorical(vec![2]).unwrap()
}
