//! The linear support vector machine, whose time grows with the stored numbers alone.

mod coordinates;
mod design;
mod joint;
mod model;
mod newton;
mod problem;

use schuss_core::{
    Abilities, Choice, Error, History, Learner, Params, Reach, Result, Rows, Run, Target, Task, WarningKind,
};
use schuss_kernels::dense::dot;

use self::design::Design;
pub use self::model::LinearMachine;
use self::problem::{Problem, Solution};
use super::calibration::{FOLDS, deal_folds, fit_sharpness, fit_sigmoid};
use super::learner::mean_and_deviation;
use crate::linear::LinearModel;
use crate::linear::sparse_margin::SparseMargin;
use crate::link::{ABSENT_CLASS, Link};

/// What a row pays for falling short of its margin, or outside the tube, by a distance `d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Loss {
    /// `d`, as in the course and in [`Svm`](super::Svm).
    Hinge,
    /// `d²`
    SquaredHinge,
}

/// What a [`LinearSvm`] for classes minimises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Formulation {
    /// The usual cost, for each class against the rest.
    Usual,
    /// The squared hinge beside `Σ|w|`, which sets some coefficients to zero. It gives no probabilities.
    Sparse,
    /// The hinge of Crammer and Singer, over all classes at once. It gives no probabilities.
    Joint,
}

/// A support vector machine without a kernel, for many rows and for sparse columns such as text.
///
/// It minimises `½ |w|² + c Σᵢ weightᵢ lossᵢ`, and the intercept bears no penalty. More than two
/// classes get a machine each, against the rest.
///
/// ```
/// use schuss_core::{Learner, Matrix, Rows};
/// use schuss_learn::svm::{LinearSvm, Loss};
///
/// let rows = Rows::new(Matrix::from_rows(&[[1.0], [3.0], [7.0]])).with_classes(vec![0, 1, 1])?;
/// let widest = LinearSvm::new().loss(Loss::Hinge).c(100.0).fit(&rows)?;
/// assert!((widest.coefficients()[0] - 1.0).abs() < 1e-3 && (widest.intercepts()[0] + 2.0).abs() < 1e-3);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug, Params)]
#[params(name = "linear_svm")]
pub struct LinearSvm {
    /// The cost of a row on the wrong side of its margin.
    #[param(default = 1.0, above = 0, search = Log(0.001, 100.0), raises = Variance)]
    c: f64,
    /// Whether a row pays for its distance from the margin, or for the square of that.
    #[param(default = Loss::SquaredHinge)]
    loss: Loss,
    /// Whether to fit an intercept, which is never penalised.
    #[param(default = true)]
    intercept: bool,
    /// In regression, the largest error that costs nothing.
    #[param(default = 0.1, min = 0, raises = Bias)]
    epsilon: f64,
    /// In regression, whether c and epsilon are in standard deviations of the target, so that its
    /// unit does not matter.
    #[param(default = true)]
    scale_target: bool,
    /// Stop once the conditions for an optimum hold within this share of the margin, or of the
    /// target's standard deviation.
    #[param(default = 1e-4, above = 0)]
    tolerance: f64,
    /// The most passes over the rows, and then steps of Newton's method, for each machine.
    #[param(default = 1000, min = 1)]
    max_iterations: usize,
    /// Whether to calibrate the classes' probabilities on held-out rows, which takes five more fits.
    #[param(default = true)]
    probabilities: bool,
    /// For classes, what is minimised.
    #[param(default = Formulation::Usual)]
    formulation: Formulation,
}

/// A solution, and each row's value from a machine that has not seen it, if wanted.
type Machine = (Solution, Vec<f64>);
/// The slope and offset that turn a margin into log-odds.
type Sigmoid = [f64; 2];

impl Learner for LinearSvm {
    type Model = LinearMachine;

    fn abilities(&self) -> Abilities {
        Abilities {
            tasks: &[Task::Classification, Task::Regression],
            sparse: true,
            missing: false,
            categories: false,
            needs_scaling: true,
            weights_equal_copies: true,
            reach: Reach::RowState,
        }
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&LinearMachine>, run: &Run) -> Result<LinearMachine> {
        rows.x().require_finite(run)?;
        let members: Vec<usize> = (0..rows.len()).filter(|&row| rows.weight(row) > 0.0).collect();
        let weighted = (members.len() < rows.len()).then(|| rows.take(&members));
        let rows = weighted.as_ref().unwrap_or(rows);
        let design = Design::new(rows, self.intercept)?;
        let problem = Problem {
            design: &design,
            targets: Vec::new(),
            costs: (0..rows.len()).map(|row| self.c * rows.weight(row)).collect(),
            epsilon: None,
            squared: self.loss == Loss::SquaredHinge,
            intercept: self.intercept,
            tolerance: self.tolerance.min(0.5),
            max_iterations: self.max_iterations,
        };
        let (machines, sigmoid) = match rows.target() {
            _ if self.formulation != Formulation::Usual => (self.separate_otherwise(rows, &problem, run)?, None),
            Target::Numbers(_) => (vec![Some((self.regress(rows, problem, run)?, Vec::new()))], None),
            _ => self.separate(rows, &problem, run)?,
        };

        let solutions = || machines.iter().flatten().map(|machine| &machine.0);
        if !solutions().all(|solution| solution.converged) {
            let message = "the linear support vector machine stopped before it could converge, so it may predict \
                           badly; scale the columns, lower c or raise max_iterations";
            run.warn(WarningKind::Convergence, message);
        }
        let iterations = solutions().map(|solution| solution.iterations).max().unwrap_or(0);
        let history = History { iterations, ..History::default() };
        let planes = LinearModel::new(Link::of(rows.target()), interleave(&machines, &design.origin), history)?;
        Ok(LinearMachine { planes, sigmoid })
    }
}

impl LinearSvm {
    /// Solves for the standardised target, and turns the plane back into the target's unit.
    fn regress(&self, rows: &Rows<'_>, mut problem: Problem<'_>, run: &Run) -> Result<Solution> {
        let (mean, deviation) = mean_and_deviation(rows)?;
        let centre = if self.intercept { mean } else { 0.0 };
        let unit = [deviation, mean.abs()].into_iter().find(|&size| size > 0.0).unwrap_or(1.0);
        let given_unit = if self.scale_target { 1.0 } else { unit };
        problem.targets = rows.target().numbers().iter().map(|y| (y - centre) / unit).collect();
        problem.epsilon = Some(self.epsilon / given_unit);
        if !problem.squared {
            problem.costs.iter_mut().for_each(|cost| *cost /= given_unit);
        }
        let mut solution = problem.solve(run)?;
        solution.plane.iter_mut().for_each(|weight| *weight *= unit);
        solution.plane[rows.x().columns()] += centre;
        Ok(solution)
    }

    fn separate_otherwise(&self, rows: &Rows<'_>, problem: &Problem<'_>, run: &Run) -> Result<Vec<Option<Machine>>> {
        let (codes, totals) = (rows.target().codes(), rows.class_weights());
        if codes.is_empty() || self.probabilities {
            return Err(Error::usage("the sparse and joint formulations need classes, and probabilities=false"));
        }
        let (present, first) =
            (Vec::from_iter((0..totals.len()).filter(|&class| totals[class] > 0.0)), usize::from(totals.len() == 2));
        let mut solutions = if self.formulation == Formulation::Joint {
            let places =
                Vec::from_iter(codes.iter().map(|&code| present.partition_point(|&class| class < code as usize)));
            let mut all = problem.solve_jointly(&places, present.len(), run)?;
            // Two classes have opposite planes, and one score.
            all.iter_mut().filter(|_| first == 1).flat_map(|own| &mut own.plane).for_each(|weight| *weight *= 2.0);
            all.split_off(first)
        } else {
            let solver = SparseMargin::new(rows, self.c, self.intercept, run)?;
            run.try_map(&present[first..], |&class| {
                let signs = Vec::from_iter(codes.iter().map(|&code| if code as usize == class { 1.0 } else { -1.0 }));
                let (mut plane, iterations, converged) =
                    solver.solve(&signs, self.tolerance, self.max_iterations, run)?;
                let origin = &problem.design.origin;
                plane[origin.len()] += dot(&plane[..origin.len()], origin);
                Ok(Solution { plane, coefficients: Vec::new(), iterations, converged })
            })?
        }
        .into_iter();
        Ok(totals[first..].iter().map(|&total| Some(((total > 0.0).then(|| solutions.next())??, Vec::new()))).collect())
    }

    /// The machine of each score, unless its class has no rows, and the sigmoid if one is wanted.
    fn separate(
        &self,
        rows: &Rows<'_>,
        problem: &Problem<'_>,
        run: &Run,
    ) -> Result<(Vec<Option<Machine>>, Option<Sigmoid>)> {
        let (codes, totals) = (rows.target().codes(), rows.class_weights());
        let folds = self.probabilities.then(|| deal_folds(rows.x(), |row| codes[row] as usize, run));
        let signs = |class: usize| codes.iter().map(|&code| if code as usize == class { 1.0 } else { -1.0 }).collect();
        let machine = |class: usize| {
            let problem = Problem { targets: signs(class), ..problem.clone() };
            let whole = problem.solve(run)?;
            let held_out = folds.as_ref().map(|folds| held_out_values(&problem, &whole, folds, run)).transpose()?;
            Ok((whole, held_out.unwrap_or_default()))
        };
        let classes = usize::from(totals.len() == 2)..totals.len();
        let machines = run.try_map(classes, |class| (totals[class] > 0.0).then(|| machine(class)).transpose())?;
        let weights: Vec<f64> = (0..rows.len()).map(|row| rows.weight(row)).collect();
        let sigmoid = self.probabilities.then(|| match &machines[..] {
            [Some((_, values))] => fit_sigmoid(values, &signs(1), &weights),
            all => {
                let values: Vec<_> = all.iter().map(|machine| machine.as_ref().map(|machine| &machine.1[..])).collect();
                [fit_sharpness(&values, codes, &weights, &totals), 0.0]
            }
        });
        Ok((machines, sigmoid))
    }
}

/// Each row's value from a machine that has not seen its fold. Where holding a fold out would leave
/// one side without rows, its rows keep their values from the `whole` solution.
fn held_out_values(problem: &Problem<'_>, whole: &Solution, folds: &[usize], run: &Run) -> Result<Vec<f64>> {
    let others = run.try_map(0..FOLDS, |fold| {
        let mut rest = problem.clone();
        rest.costs.iter_mut().zip(folds).filter(|(_, own)| **own == fold).for_each(|(cost, _)| *cost = 0.0);
        let has = |side: f64| rest.targets.iter().zip(folds).any(|(&y, &own)| y == side && own != fold);
        (has(1.0) && has(-1.0) && folds.contains(&fold)).then(|| rest.solve(run)).transpose()
    })?;
    let value = |(row, &fold): (usize, &usize)| problem.value(row, &others[fold].as_ref().unwrap_or(whole).plane);
    Ok(folds.iter().enumerate().map(value).collect())
}

/// The planes as a linear model holds them: for each column its weight in each, then the intercepts.
fn interleave(machines: &[Option<Machine>], origin: &[f64]) -> Vec<f64> {
    let (count, columns) = (machines.len(), origin.len());
    let mut theta = vec![0.0; (columns + 1) * count];
    theta[columns * count..].fill(ABSENT_CLASS);
    for (at, machine) in machines.iter().enumerate() {
        let Some((Solution { plane, .. }, _)) = machine else { continue };
        theta[at..].iter_mut().step_by(count).zip(plane).for_each(|(weight, own)| *weight = *own);
        theta[columns * count + at] -= dot(&plane[..columns], origin);
    }
    theta
}
