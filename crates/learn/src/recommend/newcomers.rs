//! Vectors for the users and items that have features but no pairs.

use schuss_core::Result;
use schuss_kernels::dense::{add_scaled, dot};
use schuss_kernels::factor::Cholesky;

use super::equations::diverged;
use super::taste::Loss;
use super::{Taste, Training, Vectors};

/// The penalty of a regression over users or items, whose weights average 1.
const FEATURE_L2: f64 = 10.0;

/// Gives the users and items that have features but no pairs the vectors that a regression on the others predicts.
pub(super) fn describe_newcomers(mut taste: Taste, data: Training<'_>) -> Result<Taste> {
    if let Some(features) = data.user_features {
        describe(&mut taste.users, features, &data.pairs.user_counts())?;
    }
    if let Some(features) = data.item_features {
        // Implicit vectors grow with popularity, which a new item has yet to earn.
        let most = if matches!(taste.loss, Loss::Confident(_)) { 1 } else { u32::MAX };
        let counts = Vec::from_iter(data.pairs.item_counts().into_iter().map(|count| count.min(most)));
        describe(&mut taste.items, features, &counts)?;
        describe_offsets(&mut taste.offsets, features, &counts)?;
    }
    Ok(taste)
}

pub(super) fn describe_offsets(offsets: &mut Vec<f32>, features: &Vectors, counts: &[u32]) -> Result<()> {
    let mut column = Vectors::new(1, std::mem::take(offsets))?;
    describe(&mut column, features, counts)?;
    *offsets = column.values;
    Ok(())
}

fn describe(vectors: &mut Vectors, features: &Vectors, counts: &[u32]) -> Result<()> {
    if counts.contains(&0) {
        let line = Regression::fit(features, vectors, &Vec::from_iter(counts.iter().map(|&count| count as f32)))?;
        for row in (0..counts.len()).filter(|&row| counts[row] == 0) {
            vectors.row_mut(row).copy_from_slice(&line.at(features.row(row)));
        }
    }
    Ok(())
}

/// For each target, an intercept and a weight for each feature.
pub(super) struct Regression(Vec<Vec<f64>>);

impl Regression {
    pub fn fit(features: &Vectors, targets: &Vectors, weights: &[f32]) -> Result<Self> {
        let size = features.width() + 1;
        let used = || weights.iter().map(|&weight| f64::from(weight)).enumerate().filter(|(_, weight)| *weight > 0.0);
        let (mut matrix, mut lines) = (vec![0.0; size * size], vec![vec![0.0; size]; targets.width()]);
        for (row, weight) in used() {
            let x = Self::line(features.row(row));
            matrix.chunks_mut(size).zip(&x).for_each(|(out, value)| add_scaled(weight * value, &x, out));
            lines.iter_mut().zip(targets.row(row)).for_each(|(out, &y)| add_scaled(weight * f64::from(y), &x, out));
        }
        let penalty = FEATURE_L2 * matrix[0] / used().count() as f64;
        matrix.iter_mut().step_by(size + 1).skip(1).for_each(|diagonal| *diagonal += penalty);
        let root = Cholesky::new(matrix, size).ok_or_else(diverged)?;
        lines.iter_mut().for_each(|line| root.solve(line));
        Ok(Self(lines))
    }

    fn line(features: &[f32]) -> Vec<f64> {
        [1.0].into_iter().chain(features.iter().map(|&value| value.into())).collect()
    }

    pub fn at(&self, features: &[f32]) -> Vec<f32> {
        let x = Self::line(features);
        self.0.iter().map(|line| dot(line, &x) as f32).collect()
    }
}
