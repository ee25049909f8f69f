//! The truncated singular value decomposition, which on documents is latent semantic analysis.

use schuss_core::{Abilities, Learner, Params, Result, Rows, Run};

use super::axes::{Axes, Keep, Search, Solver};
use super::subspace::Iteration;
use super::{ABILITIES, Projection, abilities_before};

/// Finds the directions that hold most of the rows' length, without centring them.
///
/// It minimises `Σᵢ wᵢ ‖(I − VᵀV) xᵢ‖²` over matrices `V` of a few orthonormal rows, which are then
/// the leading right singular vectors. Each is signed so that its greatest loading is positive.
///
/// ```
/// use schuss_core::{Learner, Matrix, Rows};
/// use schuss_learn::decompose::TruncatedSvd;
///
/// let counts = Matrix::from_rows(&[[3.0, 0.0, 0.0], [4.0, 0.0, 0.0], [0.0, 0.0, 1.0]]);
/// let model = TruncatedSvd::new().components(1).fit(&Rows::new(counts))?;
/// assert!((model.singular_values()[0] - 5.0).abs() < 1e-12);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug, Params)]
#[params(name = "truncated_svd")]
pub struct TruncatedSvd {
    /// The number of components, or as many as there are rows or columns if those are fewer.
    #[param(default = 100, min = 1, search = Log(2.0, 500.0), raises = Variance)]
    components: usize,
    /// Whether each row's coordinates are scaled to length 1, so that distances follow cosines.
    #[param(default = false)]
    unit_rows: bool,
    /// How the components are found: exactly, from random vectors, or whichever suits the shape.
    #[param(default = Solver::Auto)]
    solver: Solver,
    /// How many more vectors than components the randomised solver carries.
    #[param(default = 10)]
    oversamples: usize,
    /// The most steps of the randomised solver.
    #[param(default = 100)]
    max_iterations: usize,
    /// The randomised solver stops once no squared singular value changes by more than this share in a step.
    #[param(default = 1e-2, min = 0)]
    tolerance: f64,
}

impl Learner for TruncatedSvd {
    type Model = Projection;

    fn abilities(&self) -> Abilities {
        ABILITIES
    }

    fn abilities_before(&self, next: Abilities) -> Abilities {
        abilities_before(ABILITIES, next)
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&Projection>, run: &Run) -> Result<Projection> {
        let keep = Keep::Count(self.components.min(rows.len()).min(rows.x().columns()));
        let iteration =
            Iteration { oversamples: self.oversamples, most: self.max_iterations, tolerance: self.tolerance };
        let axes = Search { keep, centred: false, solver: self.solver, iteration }.run(rows, run)?;
        let mut model = Projection::onto(&axes, &spreads(&axes, run)?);
        model.unit_rows = self.unit_rows;
        Ok(model)
    }
}

/// Each coordinate's sum of squares around its mean: by subtraction, unless that would cancel.
fn spreads(Axes { scatter, eigen }: &Axes<'_>, run: &Run) -> Result<Vec<f64>> {
    let means = eigen.vectors.coordinates_of(&scatter.mean);
    let less_mean = |(squares, mean): (&f64, f64)| (squares - scatter.weight * mean * mean).max(0.0);
    let spreads: Vec<f64> = eigen.values.iter().zip(means).map(less_mean).collect();
    if spreads.iter().zip(&eigen.values).all(|(spread, squares)| *spread >= 1e-3 * squares) {
        return Ok(spreads);
    }
    let mut around_mean = scatter.clone();
    around_mean.centred = true;
    let products = eigen.vectors.cross(&around_mean.times(&eigen.vectors, run)?, run)?;
    Ok((0..products.count).map(|k| products.get(k, k).max(0.0)).collect())
}
