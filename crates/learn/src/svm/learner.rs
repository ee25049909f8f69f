//! The support vector machine.

use std::sync::atomic::{AtomicUsize, Ordering};

use schuss_core::{Abilities, Error, Learner, Params, Reach, Result, Rows, Run, Target, Task, WarningKind};

use super::assembly::{Trained, assemble};
use super::cache::KernelRows;
use super::calibration::{fit_sigmoid, held_out_decisions};
use super::kernel::{Gram, default_gamma, overflow};
use super::machine::pairs;
use super::own::{Between, Pairwise, require_symmetric};
use super::sketch::Sketch;
use super::solver::{Problem, Solver, budget};
use super::spectrum::Runs;
use super::{Kernel, KernelFunction, KernelMachine};

/// Separates classes by the widest margin, or fits numbers within a tube, through a kernel.
///
/// Over functions `f(x) = Σₛ aₛ K(x, s) + b` it minimises `½ aᵀKa + c Σᵢ wᵢ lossᵢ`. The loss is
/// `max(0, 1 − yᵢ f(xᵢ))` for two classes `y = ±1`, and `max(0, |yᵢ − f(xᵢ)| − epsilon)` for numbers.
/// More classes get a machine for each pair, and the machines vote.
///
/// ```
/// use schuss_core::{Learner, Matrix, Model, Rows};
/// use schuss_learn::svm::Svm;
///
/// let x = Matrix::from_rows(&[[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]);
/// let xor = Svm::new().c(10.0).fit(&Rows::new(x.view()).with_classes(vec![0, 1, 1, 0])?)?;
/// assert_eq!(xor.predict(&x)?, [0.0, 1.0, 1.0, 0.0]);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug, Params)]
#[params(name = "svm")]
pub struct Svm {
    /// The cost of a row on the wrong side of its margin.
    #[param(default = 1.0, above = 0, search = Log(0.01, 1000.0), raises = Variance)]
    c: f64,
    /// How the likeness of two rows is measured.
    #[param(default = Kernel::Gaussian)]
    kernel: Kernel,
    /// How narrow the Gaussian or how steep the polynomial is; none is 1 / (columns × variance).
    #[param(default = None, above = 0, search = Log(1e-4, 10.0), raises = Variance)]
    gamma: Option<f64>,
    /// The degree of the polynomial kernel.
    #[param(default = 3, min = 1, max = 255, raises = Variance)]
    degree: usize,
    /// The constant term of the polynomial and sigmoid kernels.
    #[param(default = 0.0)]
    coef0: f64,
    /// The number of symbols in the runs that the spectrum kernel compares.
    #[param(default = 3, min = 1, max = 32)]
    run_length: usize,
    /// In regression, the largest error that costs nothing.
    #[param(default = 0.1, min = 0, search = Log(0.01, 1.0), raises = Bias)]
    epsilon: f64,
    /// In regression, whether c, epsilon and tolerance are in standard deviations of the target,
    /// so that its unit does not matter.
    #[param(default = true)]
    scale_target: bool,
    /// Stop once the conditions for an optimum hold within this, in units of the margin or target.
    #[param(default = 1e-3, above = 0)]
    tolerance: f64,
    /// The most steps for each machine; with none, only a limit far above what scaled columns need.
    #[param(default = None, min = 1)]
    max_iterations: Option<usize>,
    /// The memory for rows of the kernel matrix. It changes the speed alone.
    #[param(default = 200.0, min = 0)]
    cache_megabytes: f64,
    /// Whether to calibrate the classes' probabilities on held-out rows, which takes five more fits.
    #[param(default = true)]
    probabilities: bool,
    /// Whether a tied vote goes to the class with the wider margins, and not to the first.
    #[param(default = true)]
    break_ties: bool,
}

impl Learner for Svm {
    type Model = KernelMachine;

    fn abilities(&self) -> Abilities {
        Abilities {
            tasks: &[Task::Classification, Task::Regression],
            sparse: true,
            missing: false,
            categories: false,
            needs_scaling: true,
            weights_equal_copies: true,
            reach: Reach::AllRows,
        }
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&KernelMachine>, run: &Run) -> Result<KernelMachine> {
        let x = rows.x();
        Self::require_within_limits(&group_rows(rows).1)?;
        x.require_finite(run)?;
        let kernel = self.kernel_function(rows)?;
        if kernel == KernelFunction::Precomputed {
            return self.train_on_pairs(rows, kernel, &|a, b| x.get(a, b), run);
        }
        let spectra = (self.kernel == Kernel::Spectrum).then(|| Runs::of(x, self.run_length).spectra(x)).transpose()?;
        // Rows are fetched one at a time, which would be slow from columns.
        let x = &spectra.unwrap_or_else(|| x.by_rows(run));
        self.train_on(
            rows,
            Source { kernel, exact: Gram { x, function: kernel }, sketch: Sketch::new(x, kernel, run) },
            run,
        )
    }
}

/// A kernel, and the ways to its matrix.
struct Source<K> {
    kernel: KernelFunction,
    exact: K,
    sketch: Option<Sketch>,
}

impl<K: KernelRows> Source<K> {
    fn solver(&self, members: &[usize], cache_bytes: usize) -> Solver<'_, K> {
        Solver::new(&self.exact, self.sketch.as_ref(), members, cache_bytes)
    }
}

/// The weighted mean and standard deviation of the target.
pub(super) fn mean_and_deviation(rows: &Rows<'_>) -> Result<(f64, f64)> {
    let (numbers, total) = (rows.target().numbers(), rows.total_weight());
    let members = || (0..rows.len()).filter(|&row| rows.weight(row) > 0.0);
    let average = |f: &dyn Fn(f64) -> f64| members().map(|r| rows.weight(r) / total * f(numbers[r])).sum::<f64>();
    let first = members().next().map_or(0.0, |row| numbers[row]);
    let mean = first + average(&|y| y - first);
    let deviation = average(&|y| (y - mean).powi(2)).sqrt();
    if deviation.is_finite() { Ok((mean, deviation)) } else { Err(overflow().with_help("scale the target")) }
}

/// The classes that have weight and the rows with weight in each; for numbers, one group of them.
fn group_rows(rows: &Rows<'_>) -> (Vec<u32>, Vec<Vec<usize>>) {
    let weighted = (0..rows.len()).filter(|&row| rows.weight(row) > 0.0);
    let Target::Classes { codes, count } = rows.target() else { return (Vec::new(), vec![weighted.collect()]) };
    let mut groups = vec![Vec::new(); *count];
    weighted.for_each(|row| groups[codes[row] as usize].push(row));
    (0..).zip(groups).filter(|(_, group)| !group.is_empty()).unzip()
}

impl Svm {
    /// The most rows that it takes, since its time grows with their square.
    pub const MAX_ROWS: usize = 200_000;
    /// The most classes that it takes, since each pair of them needs a machine.
    pub const MAX_CLASSES: usize = 500;

    /// Trains with a kernel that is known only a pair of rows at a time.
    pub(super) fn train_on_pairs(
        &self,
        rows: &Rows<'_>,
        kernel: KernelFunction,
        between: Between<'_>,
        run: &Run,
    ) -> Result<KernelMachine> {
        Self::require_within_limits(&group_rows(rows).1)?;
        require_symmetric(between, rows.len())?;
        self.train_on(rows, Source { kernel, exact: Pairwise(between), sketch: None }, run)
    }

    fn train_on<K: KernelRows>(&self, rows: &Rows<'_>, source: Source<K>, run: &Run) -> Result<KernelMachine> {
        let (present, groups) = group_rows(rows);
        let machines = match rows.target() {
            Target::Numbers(numbers) => vec![self.regress(rows, numbers, &groups[0], &source, run)?],
            _ => self.separate_each_pair(rows, &groups, &source, run)?,
        };
        if !machines.iter().all(|machine| machine.converged) {
            let limit = if self.max_iterations.is_some() { "max_iterations" } else { "tolerance" };
            let message = format!(
                "the support vector machine stopped before it could converge, so it may predict badly; \
                 scale the columns, lower c or raise {limit}"
            );
            run.warn(WarningKind::Convergence, message);
        }
        Ok(KernelMachine {
            ties_to_first: !self.break_ties,
            ..assemble(rows, present, &groups, source.kernel, &machines)?
        })
    }

    fn require_within_limits(groups: &[Vec<usize>]) -> Result<()> {
        let rows = groups.iter().map(Vec::len).sum();
        for (noun, count, limit) in [("rows", rows, Self::MAX_ROWS), ("classes", groups.len(), Self::MAX_CLASSES)] {
            if count > limit {
                return Err(Error::data(format!("a kernel SVM takes at most {limit} {noun}, but there are {count}"))
                    .with_help(format!("its time grows with their square: use boosting, linear_svm or fewer {noun}")));
            }
        }
        Ok(())
    }

    fn kernel_function(&self, rows: &Rows<'_>) -> Result<KernelFunction> {
        let gamma = || match self.gamma.unwrap_or_else(|| default_gamma(rows, self.kernel)) {
            gamma if gamma > 0.0 && gamma.is_finite() => Ok(gamma),
            _ => Err(Error::data("the columns' variance is too large or too small to be a number")
                .with_help("scale the columns")),
        };
        Ok(match self.kernel {
            Kernel::Linear => KernelFunction::Linear,
            Kernel::Gaussian => KernelFunction::Gaussian { gamma: gamma()? },
            Kernel::Polynomial => {
                KernelFunction::Polynomial { gamma: gamma()?, degree: self.degree as u8, coef0: self.coef0 }
            }
            Kernel::Sigmoid => KernelFunction::Sigmoid { gamma: gamma()?, coef0: self.coef0 },
            Kernel::Spectrum => KernelFunction::Spectrum { run_length: self.run_length as u8 },
            Kernel::Precomputed if rows.len() == rows.x().columns() => KernelFunction::Precomputed,
            Kernel::Precomputed => {
                let (height, width) = (rows.len(), rows.x().columns());
                return Err(Error::data(format!("a precomputed kernel must be square, but it is {height} by {width}")));
            }
        })
    }

    fn cache_bytes(&self) -> usize {
        (self.cache_megabytes * f64::from(1 << 20)) as usize
    }

    fn separate_each_pair<K: KernelRows>(
        &self,
        rows: &Rows<'_>,
        groups: &[Vec<usize>],
        source: &Source<K>,
        run: &Run,
    ) -> Result<Vec<Trained>> {
        let (total, done) = (pairs(groups.len()).count(), AtomicUsize::new(0));
        let cache_bytes = self.cache_bytes() / total.min(run.threads());
        run.try_map(pairs(groups.len()), |(a, b)| {
            let machine = self.separate(rows, [&groups[a], &groups[b]], source, cache_bytes, run)?;
            run.progress("separating classes", done.fetch_add(1, Ordering::Relaxed) + 1, total);
            Ok(machine)
        })
    }

    /// The machine that is negative on the first group of rows and positive on the second.
    fn separate<K: KernelRows>(
        &self,
        rows: &Rows<'_>,
        [negative, positive]: [&[usize]; 2],
        source: &Source<K>,
        cache_bytes: usize,
        run: &Run,
    ) -> Result<Trained> {
        let members = [negative, positive].concat();
        let targets = [vec![-1.0; negative.len()], vec![1.0; positive.len()]].concat();
        let weights: Vec<f64> = members.iter().map(|&row| rows.weight(row)).collect();
        let limits = targets.iter().zip(&weights).map(|(y, weight)| y * self.c * weight);
        let bounds = limits.map(|limit| (limit.min(0.0), limit.max(0.0))).collect();
        let (budget, most_steps) = (budget(members.len()), self.max_iterations.unwrap_or(usize::MAX));
        // A gap of 2 is what no training at all leaves.
        let problem = Problem { targets, bounds, epsilon: 0.0, tolerance: self.tolerance.min(1.0), budget, most_steps };

        let mut solver = source.solver(&members, cache_bytes);
        let solution = solver.solve(&problem, run)?;

        let mut machine = Trained::new(rows.x(), &members, source.kernel, &solution);
        if self.probabilities {
            let decisions = held_out_decisions(&rows.x().take(&members), &problem, &solution, &mut solver, run)?;
            machine.sigmoid = Some(fit_sigmoid(&decisions, &problem.targets, &weights));
        }
        Ok(machine)
    }

    fn regress<K: KernelRows>(
        &self,
        rows: &Rows<'_>,
        numbers: &[f64],
        members: &[usize],
        source: &Source<K>,
        run: &Run,
    ) -> Result<Trained> {
        let (mean, deviation) = mean_and_deviation(rows)?;
        let unit = if self.scale_target && deviation > 0.0 { deviation } else { 1.0 };
        let limits = members.iter().map(|&row| self.c * unit * rows.weight(row));
        let problem = Problem {
            targets: members.iter().map(|&row| numbers[row] - mean).collect(),
            bounds: limits.map(|limit| (-limit, limit)).collect(),
            epsilon: self.epsilon * unit,
            // Any constant would fit a tiny target within a tolerance that ignored its spread.
            tolerance: self.tolerance * unit.min(deviation),
            budget: budget(members.len()),
            most_steps: self.max_iterations.unwrap_or(usize::MAX),
        };

        let solution = source.solver(members, self.cache_bytes()).solve(&problem, run)?;
        let mut machine = Trained::new(rows.x(), members, source.kernel, &solution);
        machine.intercept += mean;
        Ok(machine)
    }
}
