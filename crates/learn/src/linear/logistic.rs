//! Logistic regression for two classes, and softmax regression for more.

use schuss_core::optimize::{Lbfgs, Objective};
use schuss_core::{Abilities, History, Learner, Params, Reach, Result, Rows, Run, Task, WarningKind};

use super::LinearModel;
use super::curvature::{HARMLESS_OVERSTATEMENT, sample};
use super::dual::{self, DualDescent};
use super::log_loss::PenalisedLogLoss;
use super::proximal_newton::ProximalNewton;
use super::row_space::RowSpace;
use super::source::{Sample, Source};
use crate::link::Link;

/// The dual problem has no use for a start, so a caller who allows fewer iterations must keep theirs.
const DUAL_ITERATIONS: usize = 50;
/// With the true curvature, two classes take fewer steps than this.
const STALE_STEPS: usize = 10;

/// The parameters, the cost at the start and after each iteration, and whether it converged.
pub(super) type Solution = (Vec<f64>, Vec<f64>, bool);

/// Logistic regression with L2 and L1 penalties, for two classes or more.
///
/// It minimises `Σ weight · −ln p(y | x) + l2 · Σw² / 2 + l1 · Σ|w|`. Without `l1` it uses L-BFGS,
/// begun from the measured curvature, so neither the columns' units nor their correlation slows it.
/// With more columns than rows it solves the dual problem, which has an unknown for each row.
/// With `l1` it takes Newton steps, each found by coordinate descent.
#[derive(Clone, Debug, Params)]
#[params(name = "logistic")]
pub struct LogisticRegression {
    /// The penalty on the sum of squared coefficients: the course's λ, and 1 / C.
    #[param(default = 1.0, min = 0, search = Log(1e-3, 1e4), raises = Bias)]
    l2: f64,
    /// The penalty on the sizes of the coefficients, which sets some of them to zero. It adds to `l2`.
    #[param(default = 0.0, min = 0, raises = Bias)]
    l1: f64,
    /// Whether to fit an intercept, which is never penalised.
    #[param(default = true)]
    intercept: bool,
    /// Stop when the cost is estimated to be within this share of its minimum.
    #[param(default = 1e-10, min = 0)]
    tolerance: f64,
    /// The most iterations.
    #[param(default = 1000)]
    max_iterations: usize,
}

impl Learner for LogisticRegression {
    type Model = LinearModel;

    fn abilities(&self) -> Abilities {
        Abilities {
            tasks: &[Task::Classification],
            sparse: true,
            missing: false,
            categories: false,
            needs_scaling: true,
            weights_equal_copies: true,
            reach: if self.l1 > 0.0 { Reach::RowState } else { Reach::Sums },
        }
    }

    fn takes_pages(&self) -> bool {
        true
    }

    fn train(&self, rows: &Rows<'_>, start: Option<&LinearModel>, run: &Run) -> Result<LinearModel> {
        self.solve(rows.into(), start, run)
    }
}

impl LogisticRegression {
    pub(crate) fn solve(&self, rows: Source<'_>, start: Option<&LinearModel>, run: &Run) -> Result<LinearModel> {
        let (link, weight) = (Link::for_classes(rows.classes()), rows.total_weight());
        let start = start.and_then(|model| model.as_start(link, rows.columns()));
        // Below this cost every row is on its own side by a wide margin, and larger coefficients
        // would lower the cost for ever.
        let separated = if self.l1 + self.l2 == 0.0 { 1e-4 * rows.lightest() } else { f64::NEG_INFINITY };
        let Self { l1, l2, intercept, tolerance, max_iterations } = *self;
        let (theta, costs, converged) = if l1 > 0.0 {
            let mut cost = PenalisedLogLoss::new(rows, None, l2, intercept, run);
            let start = cost.start(start);
            ProximalNewton { l1, tolerance, max_iterations }.minimize(&mut cost, start)?
        } else if let Source::Here(rows) = rows
            && l2 > 0.0
            && dual::suits(rows)
            && (start.is_none() || max_iterations >= DUAL_ITERATIONS)
        {
            self.by_rows(rows, start, run)?
        } else {
            self.by_columns(rows, start, separated, run)?
        };

        let iterations = costs.len() - 1;
        if costs[iterations] < separated {
            let cause = "the classes are separable, so without a penalty logistic regression cannot converge";
            run.warn(WarningKind::Convergence, format!("{cause}: add a penalty"));
        } else if !converged {
            let cause = format!("logistic regression did not converge in {iterations} iterations");
            run.warn(WarningKind::Convergence, format!("{cause}: allow more, or raise the penalty"));
        }
        let training = costs.into_iter().map(|cost| cost / weight).collect();
        LinearModel::new(link, theta, History { iterations, training, validation: Vec::new() })
    }

    /// Solves for an unknown of each row, and goes on by columns if that is slow.
    fn by_rows(&self, rows: &Rows<'_>, start: Option<Vec<f64>>, run: &Run) -> Result<Solution> {
        let Self { l2, intercept, tolerance, max_iterations, .. } = *self;
        for single_precision in [true, false].into_iter().filter(|single| !single || tolerance >= 1e-8) {
            let Some(space) = RowSpace::of(rows, l2, intercept, single_precision, run)? else { continue };
            let narrow = space.rows()?;
            let (theta, costs, converged) = match dual::suits(&narrow) {
                true => self.by_rows(&narrow, None, run)?,
                false => self.by_columns((&narrow).into(), None, f64::NEG_INFINITY, run)?,
            };
            // A row's curvature is below its loss, so an error in the scores adds less than its square as a share.
            let (theta, error) = space.widen(&theta, run)?;
            if !single_precision || error * error <= tolerance / 4.0 {
                return Ok((theta, costs, converged));
            }
        }
        let mut cost = PenalisedLogLoss::new(rows.into(), None, l2, intercept, run);
        let (theta, mut costs, converged) = DualDescent { tolerance, max_iterations }.minimize(&cost, rows)?;
        if converged {
            return Ok((theta, costs, true));
        }
        let other = cost.start(start);
        let mut gradient = vec![0.0; other.len()];
        let start = if cost.eval(&other, &mut gradient)? > cost.eval(&theta, &mut gradient)? { theta } else { other };
        costs.pop();
        let rest = self.clone().max_iterations(max_iterations - costs.len());
        let (theta, later, converged) = rest.by_columns(rows.into(), Some(start), f64::NEG_INFINITY, run)?;
        Ok((theta, [costs, later].concat(), converged))
    }

    /// Solves for the coefficients themselves. It stops below the cost `low_enough`.
    fn by_columns(&self, rows: Source<'_>, start: Option<Vec<f64>>, low_enough: f64, run: &Run) -> Result<Solution> {
        let Self { l2, intercept, tolerance, max_iterations, .. } = *self;
        let sample = sample(rows)?;
        let sample = sample.as_ref().map(Sample::source);
        let mut cost = PenalisedLogLoss::new(rows, sample, l2, intercept, run);
        let guess = match (&start, sample) {
            (None, Some(sample)) => self.guess_from_sample(sample, &mut cost, run)?,
            _ => None,
        };
        let start = match guess {
            Some(guess) => guess,
            None => {
                let start = cost.start(start);
                cost.begin_at(&start)?;
                start
            }
        };
        let (mut theta, mut costs, mut tolerance_now) = (start, Vec::new(), tolerance);
        // The way that is left is judged by the curvature, so one that is too high hides it.
        // If there is a sign of that, the search begins again where it ended.
        loop {
            let max_iterations = max_iterations - costs.len();
            let optimizer = Lbfgs { tolerance: tolerance_now, max_iterations, low_enough };
            let found = optimizer.minimize(&mut cost, theta, run)?;
            let steps = found.iterations();
            costs.extend(found.costs);
            theta = found.theta;
            let Some(curvature) = cost.curvature.as_ref().filter(|_| found.converged && steps < max_iterations) else {
                return Ok((theta, costs, found.converged));
            };
            let safe = (tolerance / curvature.overstatement(rows.probes()?)).max(1e-13);
            let stale = cost.outputs == 1 && curvature.knows_correlations() && steps >= STALE_STEPS;
            if !stale && safe * HARMLESS_OVERSTATEMENT >= tolerance_now {
                return Ok((theta, costs, true));
            }
            tolerance_now = tolerance_now.min(safe);
            costs.pop();
            cost.begin_at(&theta)?;
        }
    }

    /// The first steps, far from the optimum, need only a few of the rows.
    fn guess_from_sample(
        &self,
        sample: Source<'_>,
        cost: &mut PenalisedLogLoss<'_>,
        run: &Run,
    ) -> Result<Option<Vec<f64>>> {
        let present = |rows: Source<'_>| rows.class_weights().iter().filter(|&&weight| weight > 0.0).count();
        if present(sample) < present(cost.rows) || sample.require_finite(run).is_err() {
            return Ok(None);
        }
        let (share, plain) = (sample.total_weight() / cost.rows.total_weight(), cost.start(None));
        let mut on_sample = PenalisedLogLoss::new(sample, None, self.l2 * share, self.intercept, run);
        on_sample.begin_at(&plain)?;
        let rough = Lbfgs { tolerance: 3e-3, max_iterations: 10, ..Lbfgs::default() };
        let found = rough.minimize(&mut on_sample, plain, run)?;
        // A sample can mislead, as when it is separable and the whole is not.
        Ok((cost.begin_at(&found.theta)? < found.costs[0] / share).then_some(found.theta))
    }
}
