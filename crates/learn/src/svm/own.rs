//! Kernels that the user supplies, as a function or as a matrix.

use std::fmt;
use std::sync::Arc;

use schuss_core::{Abilities, Error, Learner, Matrix, ParamSpec, Params, Result, Rows, Run, Value};

use super::cache::KernelRows;
use super::{KernelFunction, KernelMachine, Svm};

type Likeness = dyn Fn(&[f64], &[f64]) -> f64 + Send + Sync;

/// A user's function of two rows, with the name that messages call it by.
#[derive(Clone)]
pub(super) struct OwnKernel {
    pub name: String,
    pub likeness: Arc<Likeness>,
}

impl fmt::Debug for OwnKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("OwnKernel").field(&self.name).finish()
    }
}

/// An [`Svm`] with a kernel of the user's own; see [`Svm::with_kernel`].
#[derive(Clone, Debug)]
pub struct OwnKernelSvm {
    svm: Svm,
    kernel: OwnKernel,
}

impl Svm {
    /// This learner with `likeness` in place of `kernel`, `gamma`, `degree`, `coef0` and `run_length`.
    ///
    /// The function gets two dense rows. It must be symmetric, and should be positive semi-definite.
    /// To compare things that are not numbers, let each row hold a thing's position in a list.
    /// Saving the model is refused with an error that holds `name`.
    ///
    /// ```
    /// use schuss_core::{Learner, Matrix, Model, Rows};
    /// use schuss_learn::svm::Svm;
    ///
    /// let overlap = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a.min(*b)).sum();
    /// let x = Matrix::from_rows(&[[3.0, 0.0], [2.0, 1.0], [1.0, 2.0], [0.0, 3.0]]);
    /// let model = Svm::new().with_kernel("overlap", overlap).fit(&Rows::new(x.view()).with_classes(vec![0, 0, 1, 1])?)?;
    /// assert_eq!(model.predict(&x)?, [0.0, 0.0, 1.0, 1.0]);
    /// assert!(model.to_archive().to_bytes().unwrap_err().message().contains("overlap"));
    /// # Ok::<(), schuss_core::Error>(())
    /// ```
    pub fn with_kernel(
        self,
        name: &str,
        likeness: impl Fn(&[f64], &[f64]) -> f64 + Send + Sync + 'static,
    ) -> OwnKernelSvm {
        OwnKernelSvm { svm: self, kernel: OwnKernel { name: name.to_owned(), likeness: Arc::new(likeness) } }
    }
}

/// The parameters of built-in kernels.
const REPLACED: [&str; 5] = ["kernel", "gamma", "degree", "coef0", "run_length"];

impl Params for OwnKernelSvm {
    fn name(&self) -> &'static str {
        self.svm.name()
    }

    fn about(&self) -> &'static str {
        self.svm.about()
    }

    fn specs(&self) -> &'static [ParamSpec] {
        static SPECS: std::sync::OnceLock<Vec<ParamSpec>> = std::sync::OnceLock::new();
        SPECS.get_or_init(|| self.svm.specs().iter().filter(|spec| !REPLACED.contains(&spec.name)).cloned().collect())
    }

    fn get(&self, name: &str) -> Option<Value> {
        self.svm.get(self.spec(name).ok()?.name)
    }

    fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        self.svm.set(self.spec(name)?.name, value)
    }
}

impl Learner for OwnKernelSvm {
    type Model = KernelMachine;

    fn abilities(&self) -> Abilities {
        Abilities { sparse: false, ..self.svm.abilities() }
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&KernelMachine>, run: &Run) -> Result<KernelMachine> {
        const MOST_NUMBERS: usize = 1 << 30;
        let (x, mut buffer) = (rows.x(), Vec::new());
        if x.is_sparse() && x.rows().saturating_mul(x.columns()) > MOST_NUMBERS {
            return Err(Error::data(format!(
                "an own kernel gets dense rows, and these would be over {MOST_NUMBERS} numbers"
            ))
            .with_help("let each row hold a position in a list that the kernel can read"));
        }
        x.require_finite(run)?;
        let values: &[f64] = x.dense_block(0..x.rows(), &mut buffer);
        let row = |number: usize| &values[number * x.columns()..][..x.columns()];
        let between = |a: usize, b: usize| (self.kernel.likeness)(row(a), row(b));
        let model = self.svm.train_on_pairs(rows, KernelFunction::Own, &between, run)?;
        Ok(KernelMachine { own: Some(self.kernel.clone()), ..model })
    }
}

/// The kernel between two training rows, given by their numbers.
pub(super) type Between<'a> = &'a (dyn Fn(usize, usize) -> f64 + Sync);

/// Fails if some evenly spaced rows show that the kernel is not finite or not symmetric.
pub(super) fn require_symmetric(between: Between<'_>, rows: usize) -> Result<()> {
    let sample: Vec<usize> = (0..rows).step_by(rows.div_ceil(48)).collect();
    let size = sample.iter().fold(0.0_f64, |size, &row| size.max(between(row, row).abs()));
    for (a, b) in sample.iter().flat_map(|&a| sample.iter().map(move |&b| (a, b))).filter(|(a, b)| a <= b) {
        let (there, back) = (between(a, b), between(b, a));
        if !(there - back).is_finite() || (there - back).abs() > 1e-4 * size.max(there.abs()) {
            return Err(Error::data(format!(
                "a kernel must be finite and symmetric, but between rows {a} and {b} (counted from 0) \
                 it is {there} one way and {back} the other"
            )));
        }
    }
    Ok(())
}

/// The matrix of a kernel that is known only a pair at a time.
pub(super) struct Pairwise<'a>(pub Between<'a>);

impl Pairwise<'_> {
    const PANEL: usize = 256;
}

impl KernelRows for Pairwise<'_> {
    type Value = f64;
    type Columns = Vec<usize>;
    type Prepared = Vec<usize>;

    fn cost(&self) -> usize {
        200
    }

    fn columns(&self, members: &[usize], _: &Run) -> (Vec<usize>, usize) {
        (members.to_vec(), Self::PANEL)
    }

    fn prepare(&self, _: &Vec<usize>, rows: &[usize]) -> Vec<usize> {
        rows.to_vec()
    }

    fn fill(&self, columns: &Vec<usize>, rows: &Vec<usize>, panel: usize, out: &mut Vec<f64>) {
        let columns = columns.chunks(Self::PANEL).nth(panel).unwrap_or_default();
        out.clear();
        out.extend(rows.iter().flat_map(|&row| columns.iter().map(move |&column| (self.0)(row, column))));
    }
}

/// The kernel from each of some `rows` of `x` to each support row, row after row.
pub(super) fn measure(kernel: &OwnKernel, x: &Matrix<'_>, rows: std::ops::Range<usize>, support: &[f64]) -> Vec<f64> {
    let (mut buffer, width) = (Vec::new(), x.columns());
    let to_support = |row| support.chunks_exact(width).map(move |other| (kernel.likeness)(row, other));
    x.dense_block::<f64>(rows, &mut buffer).chunks_exact(width).flat_map(to_support).collect()
}
