//! Logarithms and powers that make a column more Gaussian.
//!
//! Both families are written in a logarithm `u` of the value: `ln x` for Box-Cox, and
//! `±ln(1 + |x|)` for Yeo-Johnson. The result is `(exp(k·u) − 1) / k`, where `k` is the power,
//! less 2 for the negative values of Yeo-Johnson.

use schuss_core::{
    Abilities, Archive, Choice, Error, Learner, Matrix, Model, Output, Params, Reach, Result, Rows, Run,
};
use serde::{Deserialize, Serialize};

use super::output::{map_cells, refuse_infinity, require_embedding, without_overflow};
use super::sample::Sample;
use super::{TRANSFORMER, require_width};
use crate::matrices::find;

/// The family of curves that a [`Power`] chooses from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    /// Box-Cox of `1 + x` for positive values, and its mirror image for negative ones.
    YeoJohnson,
    /// `(x^power − 1) / power`, for positive values only.
    BoxCox,
    /// `ln x`, for positive values only: Box-Cox with a power of 0.
    Log,
}

/// Bends each column by the power under which it is most likely to be Gaussian.
///
/// Gaps stay gaps.
///
/// ```
/// use schuss_core::{Learner, Matrix, Model, Rows};
/// use schuss_learn::features::{Family, Power};
///
/// let x = Matrix::from_rows(&[[1.0], [10.0], [100.0]]);
/// let curves = Power::new().method(Family::BoxCox).fit(&Rows::new(x.view()))?;
/// assert!(curves.powers()[0].abs() < 1e-9, "the logarithm spaces these values evenly");
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug, Params)]
#[params(name = "power")]
pub struct Power {
    /// The family of curves.
    #[param(default = Family::YeoJohnson)]
    method: Family,
    /// The power of every column, such as 0.5 for a root; with none, each gets its likeliest.
    #[param(default = None)]
    power: Option<f64>,
    /// What is added to every value first, as in ln(x + 1).
    #[param(default = 0.0)]
    shift: f64,
    /// Whether to give the result a mean of 0 and a standard deviation of 1.
    #[param(default = true)]
    standardise: bool,
}

impl Learner for Power {
    type Model = PowerCurves;

    fn abilities(&self) -> Abilities {
        Abilities { sparse: false, reach: Reach::RowState, ..TRANSFORMER }
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&PowerCurves>, run: &Run) -> Result<PowerCurves> {
        if self.method == Family::Log && self.power.is_some_and(|power| power != 0.0) {
            return Err(Error::usage("the method log takes no power").with_help("use the method box_cox"));
        }
        let mut model = PowerCurves { family: self.method, shift: self.shift, curves: Vec::new() };
        model.require_domain(rows.x(), run)?;
        model.curves = Sample::map(rows, 0..rows.x().columns(), run, |column, sample| {
            let total = sample.weight();
            let logs = sample.values.iter().map(|&(value, weight)| (model.logarithm(value), weight / total));
            let curve = self.fit_curve(&logs.collect::<Vec<_>>(), run)?;
            match curve.numbers().iter().all(|number| number.is_finite()) {
                true => Ok(curve),
                false => Err(Error::data(format!("column {column} (counted from 0) is too large for this power"))),
            }
        })?;
        Ok(model)
    }
}

impl Power {
    /// The curve for these rising logarithms, each with its share of the weight.
    fn fit_curve(&self, logs: &[(f64, f64)], run: &Run) -> Result<Curve> {
        let mirrored = self.method == Family::YeoJohnson;
        let fixed = if self.method == Family::Log { Some(0.0) } else { self.power };
        let mut curve = Curve { mirrored, power: fixed.unwrap_or(1.0), pivot: 0.0, mean: 0.0, deviation: 1.0 };
        let (Some(&(low, _)), Some(&(high, _))) = (logs.first(), logs.last()) else { return Ok(curve) };
        let average = |f: &dyn Fn(f64) -> f64| logs.iter().map(|&(u, share)| share * f(u)).sum::<f64>();
        let varies = high - low > 4.0 * f64::EPSILON * low.abs().max(high.abs());
        if varies && !(mirrored && low < 0.0 && high >= 0.0) {
            curve.pivot = average(&|u| u).clamp(low, high);
        }
        if varies && fixed.is_none() {
            curve.power = curve.likeliest_power(logs, self.standardise, run)?;
        }
        if self.standardise {
            let mean = average(&|u| curve.bend(u));
            let deviation = average(&|u| (curve.bend(u) - mean).powi(2)).sqrt();
            (curve.mean, curve.deviation) = (mean, if varies && deviation != 0.0 { deviation } else { 1.0 });
        } else {
            curve.pivot = 0.0;
        }
        Ok(curve)
    }
}

/// One column's curve. It is shifted and scaled to pass the `pivot` at height 0 and slope 1, so that
/// a column such as years, which needs a large power, neither overflows nor rounds to a constant.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Curve {
    mirrored: bool,
    power: f64,
    pivot: f64,
    mean: f64,
    deviation: f64,
}

/// `(exp(k·u) − 1) / k`
fn rise(k: f64, u: f64) -> f64 {
    if (k * u).abs() < 1e-17 { u } else { (k * u).exp_m1() / k }
}

/// The `u` whose [`rise`] is `height`.
fn run_for(k: f64, height: f64) -> f64 {
    if (k * height).abs() < 1e-17 { height } else { (k * height).ln_1p() / k }
}

impl Curve {
    fn numbers(&self) -> [f64; 4] {
        [self.power, self.pivot, self.mean, self.deviation]
    }

    fn exponent(&self, negative: bool) -> f64 {
        if self.mirrored && negative { self.power - 2.0 } else { self.power }
    }

    fn bend(&self, u: f64) -> f64 {
        let k = self.exponent(self.pivot < 0.0);
        if !self.mirrored || (u < 0.0) == (self.pivot < 0.0) {
            return rise(k, u - self.pivot);
        }
        rise(k, -self.pivot) + rise(self.exponent(u < 0.0), u) * (-k * self.pivot).exp()
    }

    fn unbend(&self, height: f64) -> f64 {
        let k = self.exponent(self.pivot < 0.0);
        let above_zero = height - rise(k, -self.pivot);
        if !self.mirrored || (above_zero < 0.0) == (self.pivot < 0.0) {
            return self.pivot + run_for(k, height);
        }
        run_for(self.exponent(above_zero < 0.0), above_zero * (k * self.pivot).exp())
    }

    /// The slope of the log-likelihood at `power`, which falls as that rises.
    fn likelihood_slope(self, power: f64, logs: &[(f64, f64)]) -> f64 {
        let curve = Self { power, ..self };
        let (mut mean_log, mut sums) = (0.0, [0.0; 4]);
        for &(u, share) in logs {
            let (k, d) = (curve.exponent(u < 0.0), u - self.pivot);
            let (height, t) = (rise(k, d), k * d);
            // How the height changes with the power; a series where the closed form cancels.
            let change = match t.abs() < 1e-3 {
                true => d * d * (0.5 + t * (1.0 / 3.0 + t * (0.125 + t / 30.0))),
                false => (d * t.exp() - height) / k,
            };
            mean_log += share * d;
            let terms = [height, change, height * height, height * change];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += share * term);
        }
        mean_log - (sums[3] - sums[0] * sums[1]) / (sums[2] - sums[0] * sums[0])
    }

    /// The power of the highest likelihood, among those whose results can be held and told apart.
    fn likeliest_power(self, logs: &[(f64, f64)], standardised: bool, run: &Run) -> Result<f64> {
        const LARGEST_EXPONENT: f64 = 250.0;
        /// Below this, `exp(k·u) − 1` has lost half the digits of `exp(k·u)`.
        const LEAST_EXPONENT: f64 = -18.0;
        let (first, last) = (logs[0].0, logs[logs.len() - 1].0);
        let mut limits = [f64::NEG_INFINITY, f64::INFINITY];
        let mut confine = |u: f64, negative: bool, least: f64| {
            let offset = self.power - self.exponent(negative);
            let [a, b] = [least, LARGEST_EXPONENT].map(|exponent| exponent / u + offset);
            limits = [limits[0].max(a.min(b)), limits[1].min(a.max(b))];
        };
        for u in [first, last] {
            confine(u - if standardised { self.pivot } else { 0.0 }, u < 0.0, -LARGEST_EXPONENT);
        }
        if !standardised {
            confine(self.pivot, self.pivot < 0.0, LEAST_EXPONENT);
        }
        let [lowest, highest] = [limits[0].min(limits[1]), limits[1]];

        // Step away from no change until the slope turns, then close in by the Illinois method.
        let mut near = (1.0_f64.clamp(lowest, highest), 0.0);
        near.1 = self.likelihood_slope(near.0, logs);
        let (mut far, mut step) = (near, near.1.signum());
        while far.1 * near.1 > 0.0 {
            let power = (far.0 + step).clamp(lowest, highest);
            if power == far.0 {
                return Ok(power);
            }
            (near, far, step) = (far, (power, self.likelihood_slope(power, logs)), 2.0 * step);
        }
        for _ in 0..100 {
            run.check()?;
            let power = far.0 - far.1 * (far.0 - near.0) / (far.1 - near.1);
            if !power.is_finite() || (power - far.0).abs() <= 1e-13 * (1.0 + power.abs()) {
                break;
            }
            let next = (power, self.likelihood_slope(power, logs));
            near = if next.1 * far.1 < 0.0 { far } else { (near.0, near.1 / 2.0) };
            far = next;
        }
        Ok(far.0)
    }
}

/// A rising curve for each column, as [`Power`] learns them.
#[derive(Clone, Debug, PartialEq)]
pub struct PowerCurves {
    family: Family,
    shift: f64,
    curves: Vec<Curve>,
}

impl PowerCurves {
    /// The name of this model type in a model file.
    pub const KIND: &str = "power_curves";

    /// Each column's power.
    pub fn powers(&self) -> Vec<f64> {
        self.curves.iter().map(|curve| curve.power).collect()
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let (family, columns): (Family, usize) = (archive.field("family")?, archive.field("inputs")?);
        let mirrored = family == Family::YeoJohnson;
        let curve = |&[power, pivot, mean, deviation]: &[f64; 4]| Curve { mirrored, power, pivot, mean, deviation };
        let curves: Vec<_> =
            archive.finite("curves", columns.saturating_mul(4))?.as_chunks().0.iter().map(curve).collect();
        archive.require(columns > 0 && curves.iter().all(|curve| curve.deviation > 0.0), "a curve does not rise")?;
        Ok(Self { family, shift: archive.finite("shift", 1)?[0], curves })
    }

    fn logarithm(&self, value: f64) -> f64 {
        let value = value + self.shift;
        if self.family == Family::YeoJohnson { value.abs().ln_1p().copysign(value) } else { value.ln() }
    }

    fn require_domain(&self, x: &Matrix<'_>, run: &Run) -> Result<()> {
        refuse_infinity(x, run)?;
        if self.family == Family::YeoJohnson {
            return Ok(());
        }
        let dense = x.is_sparse().then(|| map_cells(x, false, run, |_, value| value)).transpose()?;
        let Some((row, column)) = find(dense.as_ref().unwrap_or(x), run, |_, value| value + self.shift <= 0.0)? else {
            return Ok(());
        };
        let value = x.get(row, column);
        Err(Error::data(format!(
            "Box-Cox and logarithms need strictly positive values, but row {row}, column {column} \
             (counted from 0) holds {value}"
        ))
        .with_help("use Yeo-Johnson, or shift the values"))
    }
}

impl Model for PowerCurves {
    fn inputs(&self) -> usize {
        self.curves.len()
    }

    fn classes(&self) -> Option<usize> {
        None
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        require_embedding(want)?;
        self.require_domain(x, run)?;
        let bend = |column: usize, value: f64| {
            let curve = &self.curves[column];
            let result = (curve.bend(self.logarithm(value)) - curve.mean) / curve.deviation;
            // Overflows that cancel must not pass for a gap.
            if result.is_nan() && !value.is_nan() { f64::INFINITY } else { result }
        };
        without_overflow(x, map_cells(x, false, run, bend)?, run)
    }

    fn invert(&self, embedding: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        require_width(embedding, self.inputs())?;
        let values = map_cells(embedding, false, run, |column, height| {
            let curve = &self.curves[column];
            let u = curve.unbend(height * curve.deviation + curve.mean);
            let value = if curve.mirrored { u.abs().exp_m1().copysign(u) } else { u.exp() };
            if u.is_finite() || height.is_nan() { value - self.shift } else { f64::INFINITY }
        })?;
        match find(&values, run, |_, value| value.is_infinite())? {
            Some((row, column)) => Err(Error::data(format!(
                "no finite value is transformed into the one at row {row}, column {column} (counted from 0)"
            ))),
            None => Ok(values),
        }
    }

    fn to_archive(&self) -> Archive {
        (Archive::new(Self::KIND).with_field("inputs", self.inputs()).with_field("family", self.family))
            .with_array("shift", vec![self.shift])
            .with_array("curves", self.curves.iter().flat_map(Curve::numbers).collect())
    }
}
