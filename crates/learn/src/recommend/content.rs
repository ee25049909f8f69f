//! Content-based filtering by regression, and vectors for users and items that have only features.

use schuss_core::{Error, Params, Result, Run};
use schuss_kernels::dense::{add_scaled, dot};
use schuss_kernels::factor::Cholesky;

use super::equations::{Prior, diverged, working};
use super::factorization::Sweep;
use super::taste::Loss;
use super::{Taste, TasteLearner, Training, Vectors};

/// The penalty of a regression over users or items, whose weights average 1.
const FEATURE_L2: f64 = 10.0;
/// A bias is drawn to its prior as if by so many ratings.
const BIAS_L2: f32 = 5.0;
const ROUNDS: usize = 5;

/// A ridge or logistic regression for each user on the items' features.
///
/// Each item also has an offset, which is drawn towards what its features predict.
#[derive(Clone, Debug, Params)]
#[params(name = "user_regressions")]
pub struct UserRegressions {
    /// The penalty on each user's squared weights.
    #[param(default = 30.0, min = 0, search = Log(0.1, 1000.0), raises = Bias)]
    l2: f64,
}

impl TasteLearner for UserRegressions {
    fn fit(&self, data: Training<'_>, run: &Run) -> Result<Taste> {
        let features = data.item_features.ok_or_else(|| Error::usage("a regression needs the items' features"))?;
        let (pairs, width) = (data.pairs, features.width() + 1);
        self.check()?;
        data.check(width)?;
        let loss = data.explicit_loss("a regression for each user")?;
        let sweep = Sweep { level: data.level(), first: 1.0, logistic: loss == Loss::Log };
        let prior = Prior::ridge(BIAS_L2.into(), width - 1, self.l2);
        let mut users = Vectors::zeros(pairs.users() + 1, width);
        let mut items = Vectors::zeros(pairs.items() + 1, width);
        (0..pairs.items()).for_each(|item| items.row_mut(item)[1..].copy_from_slice(features.row(item)));
        for _ in 0..ROUNDS {
            let (mut weights, mut wanted) = (vec![0.0; pairs.items()], Vectors::zeros(pairs.items(), 1));
            pairs.iter().for_each(|(user, item, value)| {
                let (x, y) = (users.row(user), items.row(item));
                let (weight, residual) =
                    working(sweep.logistic, sweep.level + x[0] + y[0] + dot(&x[1..], &y[1..]), value);
                weights[item] += weight;
                wanted.values[item] += weight * (y[0] + residual);
            });
            wanted.values.iter_mut().zip(&weights).for_each(|(sum, weight)| *sum /= weight.max(1e-9));
            let trust: Vec<f32> = weights.iter().map(|weight| weight / (weight + BIAS_L2)).collect();
            let line = Regression::fit(features, &wanted, &trust)?;
            for (item, trust) in trust.iter().enumerate() {
                let expected = line.at(features.row(item))[0];
                items.row_mut(item)[0] = expected + trust * (wanted.values[item] - expected);
            }
            sweep.fit(pairs, &mut users, &items, &prior, run)?;
        }
        let mut taste = Taste::from_biased([users, items], (sweep.level, 1.0), loss, prior.penalties)?;
        describe_offsets(&mut taste.offsets, features, &pairs.item_counts())?;
        describe_newcomers(taste, Training { item_features: None, ..data })
    }
}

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

fn describe_offsets(offsets: &mut Vec<f32>, features: &Vectors, counts: &[u32]) -> Result<()> {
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
struct Regression(Vec<Vec<f64>>);

impl Regression {
    fn fit(features: &Vectors, targets: &Vectors, weights: &[f32]) -> Result<Self> {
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

    fn at(&self, features: &[f32]) -> Vec<f32> {
        let x = Self::line(features);
        self.0.iter().map(|line| dot(line, &x) as f32).collect()
    }
}
