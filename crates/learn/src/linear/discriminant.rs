//! Gaussian discriminant analysis.

use schuss_core::{Abilities, Block, Error, History, Learner, Params, Pass, Reach, Result, Rows, Run, Scratch, Task};
use schuss_kernels::dense::dot;
use schuss_kernels::factor::Cholesky;
use schuss_kernels::gram::Gram;
use serde::Serialize;

use super::model::{LinearModel, too_large};
use crate::link::{ABSENT_CLASS, Link};

/// Gaussian discriminant analysis: each class is a Gaussian, and all have one covariance.
///
/// It maximises the joint likelihood of rows and classes, so `φₖ` is a class's share of the weight, `μₖ` its mean, and
/// `Σ` the covariance of the rows about their own class's mean. By Bayes' rule a class's score is then linear in `x`:
/// `xᵀΣ⁻¹μₖ − ½ μₖᵀΣ⁻¹μₖ + log φₖ`.
#[derive(Clone, Debug, Params)]
#[params(name = "discriminant")]
pub struct Discriminant {
    /// The share of each column's whole variance that is added to its variance within the classes.
    #[param(default = 1e-6, above = 0, search = Log(1e-6, 10.0), raises = Bias)]
    smoothing: f64,
}

impl Learner for Discriminant {
    type Model = LinearModel;

    fn abilities(&self) -> Abilities {
        Abilities {
            tasks: &[Task::Classification],
            sparse: false,
            missing: false,
            categories: false,
            needs_scaling: false,
            weights_equal_copies: true,
            reach: Reach::Sums,
        }
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&LinearModel>, run: &Run) -> Result<LinearModel> {
        rows.x().require_finite(run)?;
        let (width, total, class_weights) = (rows.x().columns(), rows.total_weight(), rows.class_weights());
        // Everything is measured from a row that counts, so a column far from zero loses no digits.
        let origin = rows.x().take(&Vec::from_iter((0..rows.len()).find(|&row| rows.weight(row) > 0.0))).into_vec();
        let means = rows.sum(&ClassMeans { origin: &origin, class_weights: &class_weights }, run)?;
        let scatter = rows.sum(&Scatter { origin: &origin, means: &means }, run)?;

        let mut covariance = Vec::from_iter((0..width * width).map(|at| scatter.get(at / width, at % width) / total));
        for column in 0..width {
            let of_classes = || means.iter().zip(&class_weights).map(|(mean, weight)| (mean[column], weight / total));
            let middle: f64 = of_classes().map(|(mean, share)| share * mean).sum();
            let between: f64 = of_classes().map(|(mean, share)| share * (mean - middle).powi(2)).sum();
            let variance = &mut covariance[column * (width + 1)];
            // A constant column's means are all 0, so any variance gives it no coefficient.
            *variance += if *variance + between > 0.0 { self.smoothing * (*variance + between) } else { 1.0 };
        }
        if !covariance.iter().all(|value| value.is_finite()) {
            return Err(too_large());
        }
        let covariance = Cholesky::new(covariance, width)
            .ok_or_else(|| Error::data("some columns repeat others").with_help("raise smoothing"))?;

        let score = |(mean, &weight): (&Vec<f64>, &f64)| {
            let mut theta = mean.clone();
            covariance.solve(&mut theta);
            let intercept = (weight / total).ln() - dot(&theta, mean) / 2.0 - dot(&theta, &origin);
            theta.push(intercept.max(ABSENT_CLASS));
            theta
        };
        let (scores, link) = (Vec::from_iter(means.iter().zip(&class_weights).map(score)), Link::of(rows.target()));
        let theta = match link {
            Link::Logit => (0..=width).map(|at| scores[1][at] - scores[0][at]).collect(),
            _ => (0..=width).flat_map(|at| scores.iter().map(move |theta| theta[at])).collect(),
        };
        LinearModel::new(link, theta, History::default())
    }
}

/// The pass that gives each class's mean, less the origin.
#[derive(Serialize)]
struct ClassMeans<'a> {
    origin: &'a [f64],
    class_weights: &'a [f64],
}

impl Pass for ClassMeans<'_> {
    type Sum = Vec<Vec<f64>>;

    fn zero(&self) -> Self::Sum {
        vec![vec![0.0; self.origin.len()]; self.class_weights.len()]
    }

    fn sum_size(&self) -> usize {
        self.origin.len() * self.class_weights.len()
    }

    fn add(&self, block: &Block<'_>, means: &mut Self::Sum, scratch: &mut Scratch) {
        for (row, (x, &class)) in block.dense(scratch).chunks(block.columns).zip(block.classes).enumerate() {
            let share = block.weight(row) / self.class_weights[class as usize].max(f64::MIN_POSITIVE);
            let mean = means[class as usize].iter_mut();
            mean.zip(x).zip(self.origin).for_each(|((mean, x), origin)| *mean += share * (x - origin));
        }
    }
}

/// The pass that sums `w (x − μ)(x − μ)ᵀ`, where `μ` is the mean of the row's class.
#[derive(Serialize)]
struct Scatter<'a> {
    origin: &'a [f64],
    means: &'a [Vec<f64>],
}

impl Pass for Scatter<'_> {
    type Sum = Gram;

    fn zero(&self) -> Gram {
        Gram::new(self.origin.len())
    }

    fn sum_size(&self) -> usize {
        self.origin.len().pow(2)
    }

    fn add(&self, block: &Block<'_>, gram: &mut Gram, scratch: &mut Scratch) {
        let means = block.classes.iter().flat_map(|&class| &self.means[class as usize]);
        let x = Vec::from_iter(block.dense(scratch).iter().zip(means).map(|(x, mean)| x - mean));
        let scales = Vec::from_iter((0..block.rows).map(|row| block.weight(row).sqrt()));
        gram.add_dense::<f64>(&x, self.origin, &vec![0.0; block.rows], &scales, scratch);
    }
}

#[cfg(test)]
mod tests {
    use schuss_core::Matrix;

    use super::*;

    fn fitted(x: &[[f64; 2]], classes: Vec<u32>) -> LinearModel {
        let rows = Rows::new(Matrix::from_rows(x)).with_classes(classes).unwrap();
        Discriminant::new().smoothing(1e-14).fit(&rows).unwrap()
    }

    #[test]
    fn two_classes_get_the_closed_form_wherever_they_lie() {
        // About means of (0, 0) and (3, 1), Σ = [[2, 1], [1, 1]], so Σ⁻¹(μ₁ − μ₀) = (2, −1). The odds are 2.
        let spread = [[2.0, 1.0], [-2.0, -1.0], [0.0, 1.0], [0.0, -1.0]];
        for far in [0.0, 1e8] {
            let around = |[a, b]: [f64; 2]| spread.map(|[x, y]| [x + a + far, y + b]);
            let model =
                fitted(&[[0.0, 0.0], [3.0, 1.0], [3.0, 1.0]].map(around).concat(), [[0; 4], [1; 4], [1; 4]].concat());
            let expected = [2.0_f64.ln() - 2.5 - 2.0 * far, 2.0, -1.0];
            for (found, expected) in model.parameters().iter().zip(expected) {
                assert!((found / expected - 1.0).abs() < 1e-7, "{found} for {expected}");
            }
        }
    }

    #[test]
    fn a_constant_column_gets_no_coefficient_and_an_absent_class_no_chance() {
        let model = fitted(&[[1.0, 0.1], [2.0, 0.1], [5.0, 0.1], [7.0, 0.1]], vec![0, 0, 2, 2]);
        assert_eq!(model.coefficients()[3..], [0.0; 3]);
        assert_eq!(model.intercepts()[1], ABSENT_CLASS);
    }
}
