//! Linear models along a sequence of penalties, and the choice among them by cross-validation.

use schuss_core::{Error, Learner, Merge, Model, Result, Rows, Run, Scratch, Task};
use schuss_kernels::transcendental::softplus;

use super::affine::Affine;
use super::lasso::SquaredError;
use super::model::too_large;
use super::{LinearModel, LinearRegression, LogisticRegression, Penalty, folds, require_supervised};
use crate::link::ABSENT_CLASS;

/// Least squares or logistic regression, as the target demands, at each of some penalties.
///
/// Each fit begins at the one before, so put the strongest penalty first.
///
/// ```
/// use schuss_core::{Matrix, Rows, Run};
/// use schuss_learn::linear::PenaltyPath;
///
/// let x = Matrix::from_rows(&[[0.0, 1.0], [1.0, 0.0], [2.0, 0.0], [3.0, 1.0]]);
/// let (rows, run) = (Rows::new(x).with_numbers(vec![0.0, 2.0, 4.0, 6.0])?, Run::new());
/// let models = PenaltyPath::lasso(&rows, 20, &run)?.fit(&rows, &run)?;
/// assert!(models[19].coefficients()[0] > 1.99 && models[19].coefficients()[1] == 0.0);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct PenaltyPath {
    /// The penalties, in the order of fitting.
    pub penalties: Vec<Penalty>,
    /// Whether they are added to the mean loss, not the sum, and so grow with the rows' total weight.
    pub per_row: bool,
    /// Whether to fit an intercept.
    pub intercept: bool,
    /// The learner's `tolerance`.
    pub tolerance: f64,
    /// The learner's `max_iterations`.
    pub max_iterations: usize,
    /// For least squares, whether no coefficient may be negative.
    pub positive: bool,
}

/// A path in each fold, and the model of all rows at the penalty that did best.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ValidatedPath {
    /// What each fold found.
    pub folds: Vec<FoldPath>,
    /// For each penalty, the loss over the validation rows of all folds.
    pub losses: Vec<f64>,
    /// The place of the penalty with the least loss.
    pub best: usize,
    /// The model of all rows at that penalty.
    pub model: LinearModel,
}

/// One fold's model at each penalty, with its loss on that fold's validation rows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FoldPath {
    /// The models.
    pub models: Vec<LinearModel>,
    /// Their mean squared errors or log losses.
    pub losses: Vec<f64>,
    /// The total weight of the validation rows.
    pub weight: f64,
}

impl PenaltyPath {
    /// The path through these penalties, which are those of the learners' `l1` and `l2`.
    pub fn new(penalties: impl IntoIterator<Item = Penalty>) -> Self {
        let penalties = penalties.into_iter().collect();
        Self { penalties, per_row: false, intercept: true, tolerance: 1e-10, max_iterations: 1000, positive: false }
    }

    /// The path through these L2 penalties.
    pub fn ridge(l2: impl IntoIterator<Item = f64>) -> Self {
        Self::new(l2.into_iter().map(|l2| Penalty { l1: 0.0, l2 }))
    }

    /// `count` L1 penalties, from the one that leaves no coefficient down to a thousandth of it.
    pub fn lasso(rows: &Rows<'_>, count: usize, run: &Run) -> Result<Self> {
        Self::elastic_net(rows, 1.0, count, run)
    }

    /// Like [`lasso`](Self::lasso), with L2 penalties such that `l1_share` of each whole is L1.
    pub fn elastic_net(rows: &Rows<'_>, l1_share: f64, count: usize, run: &Run) -> Result<Self> {
        if !(l1_share > 0.0 && l1_share <= 1.0) {
            return Err(Error::usage(format!("the L1 share must be above 0 and at most 1, but it is {l1_share}")));
        }
        let strongest = Penalty::largest_l1(rows, true, run)? / rows.total_weight() / l1_share;
        let strength = |at: usize| strongest * 1e-3_f64.powf(at as f64 / (count.max(2) - 1) as f64);
        Ok(Self { per_row: true, ..Self::new((0..count).map(|at| Penalty::mixed(strength(at), l1_share))) })
    }

    /// The model at each penalty.
    pub fn fit(&self, rows: &Rows<'_>, run: &Run) -> Result<Vec<LinearModel>> {
        self.fit_rest(rows, Vec::new(), run)
    }

    /// Adds to `models` those of the penalties that follow theirs.
    fn fit_rest(&self, rows: &Rows<'_>, mut models: Vec<LinearModel>, run: &Run) -> Result<Vec<LinearModel>> {
        require_supervised(rows)?;
        self.penalties.iter().try_for_each(|penalty| penalty.check())?;
        run.install(|| {
            let shares_products = rows.target().task() == Task::Regression
                && (super::hessian::is_worth_a_matrix(rows.into())
                    || self.positive
                    || self.penalties.iter().any(|penalty| penalty.l1 > 0.0));
            let squared = shares_products.then(|| SquaredError::measure(rows, self.intercept, run)).transpose()?;
            for &penalty in &self.penalties[models.len()..] {
                let learner = self.regression(self.on(rows, penalty));
                let model = match squared
                    .as_ref()
                    .filter(|squared| learner.l1 > 0.0 || self.positive || squared.is_steadied_by(learner.l2))
                {
                    Some(squared) => squared.solve(&learner, models.last(), run)?,
                    None => self.fit_one(rows, penalty, models.last(), run)?,
                };
                models.push(model);
                run.progress("fitting penalties", models.len(), self.penalties.len());
            }
            Ok(models)
        })
    }

    /// Fits the path to the training rows of each fold, and scores it on the validation rows.
    pub fn fit_folds<R: AsRef<[usize]> + Send>(
        &self,
        rows: &Rows<'_>,
        folds: impl IntoIterator<Item = (R, R)>,
        run: &Run,
    ) -> Result<Vec<FoldPath>> {
        require_supervised(rows)?;
        rows.x().require_finite(run)?;
        self.penalties.iter().try_for_each(|penalty| penalty.check())?;
        let folds: Vec<(R, R)> = folds.into_iter().collect();
        let folds: Vec<_> = folds.iter().map(|(train, validation)| (train.as_ref(), validation.as_ref())).collect();
        for (index, (train, validation)) in folds.iter().enumerate() {
            if let Some(row) = train.iter().chain(*validation).find(|&&row| row >= rows.len()) {
                return Err(Error::usage(format!("fold {} names row {row}, but there are {}", index + 1, rows.len())));
            }
        }
        let begun = run.install(|| folds::fit_together(self, rows, &folds, run))?;
        run.try_map(folds.into_iter().zip(begun).zip(0..), |(((train, validation), mut models), index)| {
            let run = &run.part(index);
            if models.len() < self.penalties.len() {
                let within = |error: Error| error.within(format!("fold {}", index + 1));
                models = self.fit_rest(&rows.take(train), models, run).map_err(within)?;
            }
            let weight: f64 = validation.iter().map(|&row| rows.weight(row)).sum();
            let sums = summed_losses(&models, rows, validation, run)?;
            let losses = sums.into_iter().map(|sum| sum / weight.max(f64::MIN_POSITIVE)).collect();
            Ok(FoldPath { models, losses, weight })
        })
    }

    /// Chooses a penalty by `folds` of training and validation rows, and fits it to all rows.
    pub fn cross_validate<R: AsRef<[usize]> + Send>(
        &self,
        rows: &Rows<'_>,
        folds: impl IntoIterator<Item = (R, R)>,
        run: &Run,
    ) -> Result<ValidatedPath> {
        let folds = self.fit_folds(rows, folds, run)?;
        let weight: f64 = folds.iter().map(|fold| fold.weight).sum();
        let loss = |at: usize| folds.iter().map(|fold| fold.weight / weight * fold.losses[at]).sum();
        let losses: Vec<f64> = (0..self.penalties.len()).map(loss).collect();
        let Some(best) = (0..losses.len()).min_by(|&a, &b| losses[a].total_cmp(&losses[b])).filter(|_| weight > 0.0)
        else {
            return Err(Error::usage("cross-validation needs at least one penalty and one validation row"));
        };
        let model = self.fit_one(rows, self.penalties[best], Some(&folds[0].models[best]), run)?;
        Ok(ValidatedPath { folds, losses, best, model })
    }

    fn on(&self, rows: &Rows<'_>, Penalty { l1, l2 }: Penalty) -> Penalty {
        let factor = if self.per_row { rows.total_weight() } else { 1.0 };
        Penalty { l1: factor * l1, l2: factor * l2 }
    }

    fn regression(&self, Penalty { l1, l2 }: Penalty) -> LinearRegression {
        let learner = LinearRegression::new().l1(l1).l2(l2).intercept(self.intercept).positive(self.positive);
        learner.tolerance(self.tolerance).max_iterations(self.max_iterations)
    }

    fn fit_one(
        &self,
        rows: &Rows<'_>,
        penalty: Penalty,
        start: Option<&LinearModel>,
        run: &Run,
    ) -> Result<LinearModel> {
        let penalty = self.on(rows, penalty);
        if rows.target().task() == Task::Regression {
            return self.regression(penalty).fit_from(rows, start, run);
        }
        let learner = LogisticRegression::new().l1(penalty.l1).l2(penalty.l2).intercept(self.intercept);
        learner.tolerance(self.tolerance).max_iterations(self.max_iterations).fit_from(rows, start, run)
    }
}

/// Each model's weighted squared error or log loss, summed over these rows. One product scores them all.
fn summed_losses(models: &[LinearModel], rows: &Rows<'_>, scored: &[usize], run: &Run) -> Result<Vec<f64>> {
    let Some(first) = models.first() else { return Ok(Vec::new()) };
    let (outputs, columns) = (first.intercepts().len(), first.inputs());
    let line =
        |column: usize| models.iter().flat_map(move |model| &model.coefficients()[column * outputs..][..outputs]);
    let theta = (0..columns).flat_map(line).chain(models.iter().flat_map(LinearModel::intercepts));
    let affine = Affine::new(&Vec::from_iter(theta.copied()), models.len() * outputs);
    let parts = run.try_map(scored.chunks(rows.x().block_rows()), |part| {
        let (part, mut scratch, mut scores) = (rows.take(part), Scratch::new(), Vec::new());
        let block = part.block(0..part.len(), &mut scratch);
        affine.scores(block.x, block.rows, &mut scores);
        if !scores.iter().all(|score| score.is_finite()) {
            return Err(too_large());
        }
        let mut sums = vec![0.0; models.len()];
        for (row, line) in scores.chunks_exact_mut(affine.stride).enumerate() {
            match block.classes.get(row) {
                None => line.iter_mut().for_each(|score| *score = (*score - block.numbers[row]).powi(2)),
                Some(&class) if outputs == 1 => {
                    line.iter_mut().for_each(|score| *score *= 1.0 - 2.0 * f64::from(class));
                    softplus(line);
                }
                Some(&class) => (0..models.len())
                    .for_each(|at| line[at] = log_loss(&line[at * outputs..][..outputs], class as usize)),
            }
            sums.iter_mut().zip(&*line).for_each(|(sum, loss)| *sum += block.weight(row) * loss);
        }
        Ok(sums)
    })?;
    let mut sums = vec![0.0; models.len()];
    parts.into_iter().for_each(|part| sums.merge(part));
    Ok(sums)
}

fn log_loss(scores: &[f64], class: usize) -> f64 {
    // A class that the fold never saw costs every penalty the same, and must not drown the other rows.
    if scores[class] == ABSENT_CLASS {
        return -f64::EPSILON.ln();
    }
    let largest = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    largest - scores[class] + scores.iter().map(|score| (score - largest).exp()).sum::<f64>().ln()
}
