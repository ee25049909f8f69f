//! The model that every decomposition gives.

use std::ops::Range;
use std::sync::OnceLock;

use schuss_core::{Archive, Error, Features, History, Matrix, Merge, Model, Output, Result, Role, Run, Scratch};
use schuss_kernels::dense::dot;

use super::axes::Axes;
use super::basis::Basis;
use super::overflow;
use crate::matrices::require_inputs;

/// A linear map from rows to a few coordinates, and back.
///
/// [`Output::Embedding`] is the inner product of `row − mean` with each component, whitened or
/// scaled to unit length if the learner asked for that. [`Model::invert`] goes back to rows.
#[derive(Clone, Debug, Default)]
pub struct Projection {
    pub(super) mean: Vec<f64>,
    pub(super) components: Vec<f64>,
    /// What each coordinate adds to a row, where that is not its component; else empty.
    pub(super) patterns: Vec<f64>,
    pub(super) variances: Vec<f64>,
    pub(super) singular_values: Vec<f64>,
    pub(super) total_variance: f64,
    pub(super) whitened: bool,
    pub(super) unit_rows: bool,
    pub(super) history: History,
    /// The components side by side with the mean's coordinates, and the patterns; made at first use.
    pub(super) forward: OnceLock<(Basis, Vec<f64>)>,
    pub(super) backward: OnceLock<Basis>,
}

impl Projection {
    /// The name of this type in a model file.
    pub const KIND: &str = "projection";

    /// The projection onto principal axes, along which the rows have these `spreads` around their mean.
    pub(super) fn onto(Axes { scatter, eigen }: &Axes<'_>, spreads: &[f64]) -> Self {
        let mut components = eigen.vectors.to_vectors();
        for component in components.chunks_exact_mut(eigen.vectors.length) {
            let sign = leading_sign(component);
            component.iter_mut().for_each(|loading| *loading = sign * *loading + 0.0);
        }
        let freedom = scatter.degrees_of_freedom();
        Self {
            mean: scatter.centre(),
            components,
            variances: spreads.iter().map(|spread| spread / freedom).collect(),
            singular_values: eigen.values.iter().map(|value| value.sqrt()).collect(),
            total_variance: scatter.spreads.iter().sum::<f64>() / freedom,
            ..Self::default()
        }
    }

    /// The number of components.
    pub fn dimensions(&self) -> usize {
        self.variances.len()
    }

    /// What is taken off each row: the training rows' mean, or zeros after a truncated SVD.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The components, one after another. Principal ones are orthonormal.
    pub fn components(&self) -> &[f64] {
        &self.components
    }

    /// One component: its loading on each column.
    pub fn component(&self, number: usize) -> &[f64] {
        &self.components[number * self.inputs()..][..self.inputs()]
    }

    /// One after another, what a unit of each coordinate (before any whitening) adds to a row.
    /// These are the components themselves, unless those are not orthonormal.
    pub fn patterns(&self) -> &[f64] {
        if self.patterns.is_empty() { &self.components } else { &self.patterns }
    }

    /// The variance of the training rows that each component accounts for. It is exactly 0 where
    /// there is only rounding error, and whitening then gives 0.
    pub fn variances(&self) -> &[f64] {
        &self.variances
    }

    /// The sum of the columns' variances in training.
    pub fn total_variance(&self) -> f64 {
        self.total_variance
    }

    /// Each component's share of the total variance; zeros if there is none.
    pub fn variance_shares(&self) -> Vec<f64> {
        self.variances.iter().map(|variance| variance / self.total_variance.max(f64::MIN_POSITIVE)).collect()
    }

    /// The fewest components that hold this `share` of the variance, or else all that hold any.
    pub fn components_for(&self, share: f64) -> usize {
        let mut held = 0.0;
        let needed = |variance: &&f64| {
            let short = share >= 1.0 || held < share * self.total_variance;
            held += **variance;
            short && **variance > 0.0
        };
        self.variances.iter().take_while(needed).count()
    }

    /// The root of the training rows' sum of squares along each component.
    pub fn singular_values(&self) -> &[f64] {
        &self.singular_values
    }

    /// The same model with only its first `count` components, and at least one.
    #[must_use]
    pub fn truncated(&self, count: usize) -> Self {
        let count = count.clamp(1, self.dimensions());
        let first = |values: &[f64]| values[..values.len() / self.dimensions() * count].to_vec();
        Self {
            mean: self.mean.clone(),
            components: first(&self.components),
            patterns: first(&self.patterns),
            variances: first(&self.variances),
            singular_values: first(&self.singular_values),
            history: self.history.clone(),
            forward: OnceLock::new(),
            backward: OnceLock::new(),
            ..*self
        }
    }

    /// Each row as the components rebuild it. This denoises: what they do not span is left out.
    pub fn reconstruct(&self, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        self.map_rows(x, self.inputs(), run, |rows, scratch, out| {
            self.rebuild(&self.coordinates(x, rows, scratch), out);
            self.add_mean(out);
        })
    }

    /// Each row less its [reconstruction](Self::reconstruct).
    pub fn residuals(&self, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        self.map_rows(x, self.inputs(), run, |rows, scratch, out| self.subtract(x, rows, scratch, out))
    }

    /// Each row's squared distance from its reconstruction.
    pub fn row_errors(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        let errors = self.map_rows(x, 1, run, |rows, scratch, out| {
            let mut residuals = vec![0.0; rows.len() * self.inputs()];
            self.subtract(x, rows, scratch, &mut residuals);
            out.iter_mut().zip(residuals.chunks_exact(self.inputs())).for_each(|(out, row)| *out = dot(row, row));
        });
        errors.map(Matrix::into_vec)
    }

    /// Each column's mean squared difference from its reconstruction.
    pub fn column_errors(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        const MOST_PARTS: usize = 64;
        require_inputs(self, x)?;
        x.require_finite(run)?;
        let (step, part) = (x.block_rows(), x.rows().div_ceil(MOST_PARTS).max(x.block_rows()));
        let parts = run.try_map((0..x.rows()).step_by(part), |first| {
            let (mut sums, mut residuals, mut scratch) = (vec![0.0; self.inputs()], Vec::new(), Scratch::new());
            let end = x.rows().min(first + part);
            for rows in (first..end).step_by(step).map(|start| start..end.min(start + step)) {
                residuals.resize(rows.len() * self.inputs(), 0.0);
                self.subtract(x, rows, &mut scratch, &mut residuals);
                for row in residuals.chunks_exact(self.inputs()) {
                    sums.iter_mut().zip(row).for_each(|(sum, residual)| *sum += residual * residual / x.rows() as f64);
                }
            }
            Ok(sums)
        })?;
        let mut errors = vec![0.0; self.inputs()];
        parts.into_iter().for_each(|part| errors.merge(part));
        Ok(errors)
    }

    fn map_rows(
        &self,
        x: &Matrix<'_>,
        outputs: usize,
        run: &Run,
        work: impl Fn(Range<usize>, &mut Scratch, &mut [f64]) + Sync,
    ) -> Result<Matrix<'static>> {
        require_inputs(self, x)?;
        // A number that is not finite spoils its row's result, so the input needs no pass of its own.
        finite(x.map_blocks(outputs, run, work)?, run).or_else(|overflow| x.require_finite(run).and(Err(overflow)))
    }

    /// The inner products of some rows, less the mean, with each component.
    fn coordinates(&self, x: &Matrix<'_>, rows: Range<usize>, scratch: &mut Scratch) -> Vec<f64> {
        let (basis, offset) = self.forward.get_or_init(|| {
            let cell = |at: usize, k: usize| self.components[k * self.inputs() + at];
            let basis = Basis::from_fn(self.inputs(), self.dimensions(), cell);
            let offset = basis.coordinates_of(&self.mean);
            (basis, offset)
        });
        let block = (x.block(rows.clone(), scratch), rows.len());
        let mut products = basis.project(block, (&self.mean, offset), &mut Scratch::new());
        for row in 1..rows.len() {
            products.copy_within(row * basis.width..row * basis.width + basis.count, row * basis.count);
        }
        products.truncate(rows.len() * basis.count);
        products
    }

    /// Sets `out` to the rows, less the mean, that have these coordinates.
    fn rebuild(&self, coordinates: &[f64], out: &mut [f64]) {
        let (count, inputs, patterns) = (self.dimensions(), self.inputs(), self.patterns());
        let basis = self.backward.get_or_init(|| Basis::from_fn(count, inputs, |k, at| patterns[k * inputs + at]));
        let block = (Features::Dense(coordinates), out.len() / inputs);
        let padded = basis.project(block, (&vec![0.0; count], &[]), &mut Scratch::new());
        for (out, row) in out.chunks_exact_mut(inputs).zip(padded.chunks_exact(basis.width)) {
            out.copy_from_slice(&row[..inputs]);
        }
    }

    fn add_mean(&self, rows: &mut [f64]) {
        for row in rows.chunks_exact_mut(self.inputs()) {
            row.iter_mut().zip(&self.mean).for_each(|(value, mean)| *value += mean);
        }
    }

    /// Sets `out` to some rows' residuals.
    fn subtract(&self, x: &Matrix<'_>, rows: Range<usize>, scratch: &mut Scratch, out: &mut [f64]) {
        self.rebuild(&self.coordinates(x, rows.clone(), scratch), out);
        let given = x.dense_block(rows, scratch).chunks_exact(self.inputs());
        for (out, row) in out.chunks_exact_mut(self.inputs()).zip(given) {
            out.iter_mut().zip(row.iter().zip(&self.mean)).for_each(|(out, (x, mean))| *out = (x - mean) - *out);
        }
    }

    /// The size of each coordinate's unit.
    fn units(&self) -> Vec<f64> {
        self.variances.iter().map(|variance| if self.whitened { variance.sqrt() } else { 1.0 }).collect()
    }

    /// Reads what [`Model::to_archive`] wrote.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        archive.require(archive.kind() == Self::KIND, "it should hold a projection")?;
        let (inputs, count): (usize, usize) = (archive.field("inputs")?, archive.field("dimensions")?);
        archive.require(inputs > 0 && count > 0, "it needs at least one input and one component")?;
        let cells = inputs.saturating_mul(count);
        let patterns = if archive.array::<f64>("patterns")?.is_empty() { 0 } else { cells };
        let model = Self {
            mean: archive.finite("mean", inputs)?.to_vec(),
            components: archive.finite("components", cells)?.to_vec(),
            patterns: archive.finite("patterns", patterns)?.to_vec(),
            variances: archive.finite("variances", count)?.to_vec(),
            singular_values: archive.finite("singular_values", count)?.to_vec(),
            total_variance: archive.finite("total_variance", 1)?[0],
            whitened: archive.field("whitened")?,
            unit_rows: archive.field("unit_rows")?,
            history: History::load(archive)?,
            ..Self::default()
        };
        archive.require(model.variances.iter().all(|&variance| variance >= 0.0), "a variance is negative")?;
        Ok(model)
    }
}

/// The sign of the greatest of some numbers. Of several that differ by rounding, the first counts.
pub(super) fn leading_sign(values: &[f64]) -> f64 {
    let greatest = values.iter().fold(0.0, |greatest: f64, value| greatest.max(value.abs()));
    values.iter().find(|value| value.abs() >= (1.0 - 1e-6) * greatest).map_or(1.0, |value| value.signum())
}

fn finite(result: Matrix<'static>, run: &Run) -> Result<Matrix<'static>> {
    result.require_finite(run).map_err(|_| overflow())?;
    Ok(result)
}

impl Model for Projection {
    fn inputs(&self) -> usize {
        self.mean.len()
    }

    fn classes(&self) -> Option<usize> {
        None
    }

    fn role(&self) -> Role {
        Role::Embedding
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        if want != Output::Embedding {
            return Err(want.refused_by("a projection"));
        }
        let inverse = |unit: f64| if unit > 0.0 { unit.recip() } else { 0.0 };
        let (count, scales) = (self.dimensions(), self.units().into_iter().map(inverse).collect::<Vec<_>>());
        self.map_rows(x, count, run, |rows, scratch, out| {
            for (out, row) in out.chunks_exact_mut(count).zip(self.coordinates(x, rows, scratch).chunks_exact(count)) {
                let stretch = if self.unit_rows { inverse(dot(row, row).sqrt()) } else { 1.0 };
                out.iter_mut().zip(row.iter().zip(&scales)).for_each(|(out, (y, scale))| *out = y * scale * stretch);
            }
        })
    }

    fn invert(&self, embedding: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        let (given, count, units) = (embedding.columns(), self.dimensions(), self.units());
        if self.unit_rows {
            return Err(Error::usage("coordinates that were scaled to unit length have no inverse"));
        }
        if given != count {
            return Err(Error::data(format!("the input has {given} columns, but the model has {count} components")));
        }
        embedding.require_finite(run)?;
        let rebuilt = embedding.map_blocks(self.inputs(), run, |rows, scratch, out| {
            let given = embedding.dense_block(rows, scratch).iter().zip(units.iter().cycle());
            self.rebuild(&given.map(|(y, unit)| y * unit).collect::<Vec<_>>(), out);
            self.add_mean(out);
        });
        finite(rebuilt?, run)
    }

    fn to_archive(&self) -> Archive {
        (self.history.save(Archive::new(Self::KIND)))
            .with_field("inputs", self.inputs())
            .with_field("dimensions", self.dimensions())
            .with_field("whitened", self.whitened)
            .with_field("unit_rows", self.unit_rows)
            .with_array("mean", self.mean.clone())
            .with_array("components", self.components.clone())
            .with_array("patterns", self.patterns.clone())
            .with_array("variances", self.variances.clone())
            .with_array("singular_values", self.singular_values.clone())
            .with_array("total_variance", vec![self.total_variance])
    }

    fn history(&self) -> Option<&History> {
        (self.history.iterations > 0).then_some(&self.history)
    }
}
