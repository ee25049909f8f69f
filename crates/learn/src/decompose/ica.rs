//! Independent component analysis by the FastICA fixed-point iteration.

use schuss_core::{Abilities, Choice, Error, History, Learner, Params, Reach, Result, Rows, Run, Scratch, WarningKind};
use schuss_kernels::dense::{add_rows, add_scaled, dot};
use schuss_kernels::factor::Svd;
use schuss_kernels::unmixing::Slope;

use super::axes::{Keep, Search, Solver};
use super::projection::leading_sign;
use super::subspace::Iteration;
use super::white::{WhiteRows, Whitening};
use super::{ABILITIES, Projection, abilities_before, overflow};

/// The function `G` whose mean tells how far a source is from Gaussian.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Contrast {
    /// `ln cosh(a·y) / a`, which suits most sources.
    Logcosh,
    /// `−exp(−y²/2)`, which is least moved by outliers.
    Exp,
    /// `y⁴/4`, the kurtosis: its slope is the cube.
    Cube,
}

/// The order in which sources are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Extraction {
    /// All at once, none favoured.
    Parallel,
    /// One after another, each uncorrelated with those before it.
    Deflation,
}

/// Unmixes columns that are weighted sums of independent sources.
///
/// It whitens the rows to `z`, and looks for orthonormal `w` at which `mean G(w·z)` is extreme, by
/// the approximate Newton step `w ← mean(z·G′(w·z)) − mean(G″(w·z))·w`. Sources are defined only up
/// to order, sign and scale, and at most one may be Gaussian. Here they have variance 1, come in
/// order of the variance that they add to the columns, and add most to a column with a plus sign.
///
/// ```
/// use schuss_core::{Learner, Matrix, Rows};
/// use schuss_learn::decompose::FastIca;
///
/// // Two independent switches: the first is heard in one column, the second in both.
/// let mixed = [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]].map(|[a, b]| [3.0 * a + b, b]);
/// let model = FastIca::new().fit(&Rows::new(Matrix::from_rows(&mixed)))?;
/// assert!(model.patterns().iter().zip([3.0, 0.0, 1.0, 1.0]).all(|(found, mixing)| (found - mixing).abs() < 0.01));
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug, Params)]
#[params(name = "ica")]
pub struct FastIca {
    /// The number of sources; with none, as many as there are directions in which the rows vary.
    #[param(default = None, min = 1, raises = Variance)]
    components: Option<usize>,
    /// The measure of how far a source is from Gaussian.
    #[param(default = Contrast::Logcosh)]
    contrast: Contrast,
    /// The factor inside the logcosh contrast.
    #[param(default = 1.0, min = 1, max = 2)]
    sharpness: f64,
    /// Whether the sources are found all at once or one after another.
    #[param(default = Extraction::Parallel)]
    algorithm: Extraction,
    /// Whether the rows are whitened first; if not, they must be white already.
    #[param(default = true)]
    whiten: bool,
    /// The first unmixing of the whitened rows, row by row; if empty, a random one.
    #[param(default = Vec::new())]
    start: Vec<f64>,
    /// The most steps.
    #[param(default = 200, min = 1)]
    max_iterations: usize,
    /// Stop once no source's direction turns in a step by an angle whose cosine is this far below 1.
    #[param(default = 1e-6, min = 0)]
    tolerance: f64,
}

/// Where the iteration led.
#[derive(Default)]
struct Rotation {
    /// Orthonormal rows.
    rows: Vec<f64>,
    steps: usize,
    unsettled: bool,
}

impl Learner for FastIca {
    type Model = Projection;

    fn abilities(&self) -> Abilities {
        Abilities { sparse: false, reach: Reach::RowState, ..ABILITIES }
    }

    fn abilities_before(&self, next: Abilities) -> Abilities {
        abilities_before(self.abilities(), next)
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&Projection>, run: &Run) -> Result<Projection> {
        let whitening = self.whitening(rows, run)?;
        let (white, size) = (WhiteRows::new(rows, &whitening, run)?, whitening.forward.count);
        let start = self.first_rotation(size, run)?;
        let found = match self.algorithm {
            Extraction::Parallel => self.iterate(start, &white, &|rows| nearest_orthonormal(rows, size), run)?,
            Extraction::Deflation => start.chunks_exact(size).try_fold(Rotation::default(), |mut all, start| {
                let one = self.iterate(start.to_vec(), &white, &|row| Ok(orthonormal_to(&all.rows, row)), run)?;
                all.rows.extend(one.rows);
                Ok::<_, Error>(Rotation {
                    steps: all.steps.max(one.steps),
                    unsettled: all.unsettled || one.unsettled,
                    ..all
                })
            })?,
        };
        if found.unsettled {
            let message = format!(
                "ICA did not converge in {} steps; raise max_iterations, or ask for fewer components if several sources are Gaussian",
                self.max_iterations
            );
            run.warn(WarningKind::Convergence, message);
        }
        Ok(unmixing(&whitening, &found, rows.total_weight()))
    }
}

impl FastIca {
    fn whitening(&self, rows: &Rows<'_>, run: &Run) -> Result<Whitening> {
        if !self.whiten {
            rows.x().require_finite(run)?;
            return Ok(Whitening::none(rows.x().columns()));
        }
        let keep = self.components.map_or(Keep::Share(1.0), Keep::Count);
        let iteration = Iteration { oversamples: 10, most: 100, tolerance: 1e-4 };
        let axes = Search { keep, centred: true, solver: Solver::Auto, iteration }.run(rows, run)?;
        let (wanted, varying) = (axes.eigen.values.len(), axes.eigen.values.iter().filter(|&&v| v > 0.0).count());
        if varying < wanted {
            let cause =
                format!("the number of independent columns ({varying}) is less than that of sources ({wanted})");
            return Err(
                Error::data(cause).with_help("leave out constant and repeated columns, or ask for fewer components")
            );
        }
        Ok(Whitening::along(&axes))
    }

    fn first_rotation(&self, size: usize, run: &Run) -> Result<Vec<f64>> {
        let mut rng = run.rng(1);
        match self.start.len() {
            0 => Ok((0..size * size).map(|_| rng.normal()).collect()),
            given if given == size * size => Ok(self.start.clone()),
            given => Err(Error::usage(format!("the start has {given} numbers, but needs {size} rows of {size}"))),
        }
    }

    /// Steps from `start`, and makes the rows orthonormal by `constrain` after each step.
    fn iterate(
        &self,
        start: Vec<f64>,
        white: &WhiteRows,
        constrain: &dyn Fn(Vec<f64>) -> Result<Vec<f64>>,
        run: &Run,
    ) -> Result<Rotation> {
        let slope = match self.contrast {
            Contrast::Logcosh => Slope::Tanh(self.sharpness as f32),
            Contrast::Exp => Slope::Bell,
            Contrast::Cube => Slope::Cube,
        };
        let size = white.columns;
        let turn = |a: &[f64], b: &[f64]| {
            a.chunks_exact(size).zip(b.chunks_exact(size)).map(|(a, b)| 1.0 - dot(a, b).abs()).fold(0.0, f64::max)
        };
        let (mut rows, mut earlier, mut damping) = (constrain(start)?, None::<Vec<f64>>, 0.0);
        for steps in 1..=self.max_iterations {
            let mut next = constrain(white.step(&rows, slope, run)?)?;
            let turned = turn(&next, &rows);
            if turned < self.tolerance {
                return Ok(Rotation { rows: next, steps, unsettled: false });
            }
            // Whole steps can swing between two places for ever. Half steps have the same fixed points.
            if steps > FREE_STEPS && earlier.is_some_and(|earlier| turn(&next, &earlier) < 0.5 * turned) {
                damping = 1.0;
            }
            if damping > 0.0 {
                for (next, row) in next.chunks_exact_mut(size).zip(rows.chunks_exact(size)) {
                    add_scaled(damping * dot(next, row).signum(), row, next);
                }
                next = constrain(next)?;
            }
            earlier = Some(std::mem::replace(&mut rows, next));
            run.progress("unmixing", steps, self.max_iterations);
        }
        Ok(Rotation { rows, steps: self.max_iterations, unsettled: true })
    }
}

/// So many steps from a random start may go to and fro without being a swing.
const FREE_STEPS: usize = 15;

/// The orthonormal matrix that is nearest to a square one: `U·Vᵀ` of its SVD.
fn nearest_orthonormal(matrix: Vec<f64>, size: usize) -> Result<Vec<f64>> {
    let Svd { left, right, .. } = Svd::new(&matrix, size).ok_or_else(overflow)?;
    let (mut nearest, mut factors) = (vec![0.0; size * size], Scratch::new());
    for (at, row) in nearest.chunks_exact_mut(size).enumerate() {
        factors.clear();
        factors.extend(left.iter().skip(at).step_by(size));
        add_rows(&right, &factors, row);
    }
    Ok(nearest)
}

/// The unit vector along what `row` has outside the orthonormal `others`, or if that is nothing, any such vector.
fn orthonormal_to(others: &[f64], row: Vec<f64>) -> Vec<f64> {
    let size = row.len();
    let axes = (0..size).map(|axis| (0..size).map(|at| f64::from(at == axis)).collect());
    let outside = |mut row: Vec<f64>| {
        let whole = dot(&row, &row);
        others.chunks_exact(size).for_each(|other| add_scaled(-dot(&row, other), other, &mut row));
        let rest = dot(&row, &row);
        (rest > 1e-12 * whole).then(|| row.iter().map(|value| value / rest.sqrt()).collect())
    };
    [row].into_iter().chain(axes).find_map(outside).expect("fewer vectors than dimensions leave out some axis")
}

/// The model that whitens and then rotates, with its sources in their order and signs.
fn unmixing(whitening: &Whitening, rotation: &Rotation, weight: f64) -> Projection {
    let (size, inputs) = (whitening.forward.count, whitening.mean.len());
    let forward = whitening.forward.to_vectors();
    let source = |direction: &[f64]| {
        let [mut component, mut pattern] = [vec![0.0; inputs], vec![0.0; inputs]];
        add_rows(&forward, direction, &mut component);
        add_rows(&whitening.backward, direction, &mut pattern);
        let sign = leading_sign(&pattern);
        component.iter_mut().chain(&mut pattern).for_each(|value| *value *= sign);
        (dot(&pattern, &pattern), component, pattern)
    };
    let mut sources: Vec<_> = rotation.rows.chunks_exact(size).map(source).collect();
    // Sources of data that was white already are all as strong, and keep the order of the start.
    sources.sort_by(|a, b| (b.0 as f32).total_cmp(&(a.0 as f32)));
    Projection {
        mean: whitening.mean.clone(),
        components: sources.iter().flat_map(|source| &source.1).copied().collect(),
        patterns: sources.iter().flat_map(|source| &source.2).copied().collect(),
        variances: sources.iter().map(|source| source.0).collect(),
        singular_values: vec![weight.sqrt(); size],
        total_variance: whitening.total_variance,
        history: History { iterations: rotation.steps, ..History::default() },
        ..Projection::default()
    }
}
