//! Principal component analysis.

use schuss_core::{Abilities, Learner, Params, Result, Rows, Run};

use super::axes::{Keep, Search, Solver};
use super::subspace::Iteration;
use super::{ABILITIES, Projection, abilities_before};

/// Finds the directions in which rows vary most.
///
/// It minimises the reconstruction error `Σᵢ wᵢ ‖(I − VᵀV)(xᵢ − μ)‖²` over matrices `V` of a few
/// orthonormal rows, which are then the leading eigenvectors of the covariance. Each is signed so
/// that its greatest loading is positive. Sparse rows are centred without being made dense.
///
/// ```
/// use schuss_core::{Learner, Matrix, Rows};
/// use schuss_learn::decompose::Pca;
///
/// let line = Matrix::from_rows(&[[0.0, 1.0], [3.0, 5.0], [6.0, 9.0]]);
/// let model = Pca::new().fit(&Rows::new(line))?;
/// assert_eq!(model.dimensions(), 1);
/// assert!((model.component(0)[0] - 0.6).abs() < 1e-12 && (model.variances()[0] - 25.0).abs() < 1e-12);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug, Params)]
#[params(name = "pca")]
pub struct Pca {
    /// The number of components; with none, the variance decides.
    #[param(default = None, min = 1, raises = Variance)]
    components: Option<usize>,
    /// The share of the variance that the fewest components must keep, unless their number is given.
    #[param(default = 0.99, above = 0, max = 1, raises = Variance)]
    variance: f64,
    /// Whether each coordinate is scaled to a variance of 1.
    #[param(default = false)]
    whiten: bool,
    /// How the components are found: exactly, from random vectors, or whichever suits the shape.
    #[param(default = Solver::Auto)]
    solver: Solver,
    /// How many more vectors than components the randomised solver carries.
    #[param(default = 10)]
    oversamples: usize,
    /// The most steps of the randomised solver.
    #[param(default = 100)]
    max_iterations: usize,
    /// The randomised solver stops once no variance changes by more than this share in a step.
    #[param(default = 1e-4, min = 0)]
    tolerance: f64,
}

impl Learner for Pca {
    type Model = Projection;

    fn abilities(&self) -> Abilities {
        ABILITIES
    }

    fn abilities_before(&self, next: Abilities) -> Abilities {
        abilities_before(ABILITIES, next)
    }

    fn is_brief(&self, rows: &Rows<'_>) -> bool {
        rows.len().saturating_mul((rows.x().columns() + 8).saturating_pow(2)) < 1 << 20
    }

    fn takes_pages(&self) -> bool {
        true
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&Projection>, run: &Run) -> Result<Projection> {
        let keep = self.components.map_or(Keep::Share(self.variance), Keep::Count);
        let iteration =
            Iteration { oversamples: self.oversamples, most: self.max_iterations, tolerance: self.tolerance };
        let axes = Search { keep, centred: true, solver: self.solver, iteration }.run(rows, run)?;
        let mut model = Projection::onto(&axes, &axes.eigen.values);
        model.whitened = self.whiten;
        Ok(model)
    }
}
