//! An approximate Hessian of the log loss that is cheap to invert.
//!
//! It is a matrix over classes times a matrix over centred columns, plus the penalty. For two
//! classes that is the true Hessian, up to sampling; for more, a [`Span`] mends its worst errors.
//! With too many columns the second matrix is only a diagonal.

use std::borrow::Cow;

use schuss_core::{Result, Rows, Run};
use schuss_kernels::dense::{add_rows, add_scaled, dot, times_vector};
use schuss_kernels::factor::Cholesky;
use schuss_kernels::gram::Gram;

use super::affine::Affine;
use super::log_loss::PenalisedLogLoss;
use super::model::too_large;
use super::moments::{MOST_GRAM_COLUMNS, WIDE_DISCOUNT, has_room_for_products, probe_rows, typical_row};
use super::source::{Sample, Source};
use super::span::Span;
use super::survey::{Products, Survey};

/// What [`WIDE_DISCOUNT`] is for more rows than columns.
const TALL_DISCOUNT: f64 = 0.7;
/// Up to this, a [`Curvature::overstatement`] is that of ordinary skewed columns.
pub(super) const HARMLESS_OVERSTATEMENT: f64 = 20.0;

/// How many rows to estimate the columns' products from; `None` if the matrix would cost more
/// than the iterations that it saves.
pub(super) fn sample_size(rows: Source<'_>) -> Option<usize> {
    let (columns, stored, classes) = (rows.columns(), rows.stored(), rows.classes().unwrap_or(1));
    let affordable = columns <= MOST_GRAM_COLUMNS
        && rows.paged().is_none_or(has_room_for_products)
        && columns.pow(3) <= (200 * stored).max(1 << 24)
        && classes * columns.pow(2) <= (2 * stored).max(1 << 23);
    affordable.then(|| (2_000_000_000 / columns.pow(2)).clamp(16 * columns, 128 * columns).max(4096))
}

/// A random part of the rows, if there are many more than it takes to estimate the curvature.
/// Its seed is fixed: the optimum does not depend on the sample.
pub(super) fn sample(rows: Source<'_>) -> Result<Option<Sample<'_>>> {
    let Some(wanted) = sample_size(rows).filter(|wanted| 3 * wanted < rows.len() || rows.paged().is_some()) else {
        return Ok(None);
    };
    Ok(Some(rows.sampled((rows.len() / wanted).max(1))?).filter(|sample| sample.source().total_weight() > 0.0))
}

/// The inverse over columns along one direction among the classes.
enum Inverse {
    Diagonal(Vec<f64>),
    Full(Cholesky),
}

pub(super) struct Curvature {
    /// The share by which the cost must fall before it pays to measure again.
    pub lasts: f64,
    intercept: bool,
    l2: f64,
    /// The rows' summed curvature, and by it the columns' means and squares around them.
    total: f64,
    means: Vec<f64>,
    spreads: Vec<f64>,
    /// The share of the spreads that a diagonal counts beside a penalty.
    discount: f64,
    /// The upper triangle of the columns' products, centred if there is an intercept.
    products: Option<Vec<f64>>,
    single_precision: bool,
    /// Orthonormal directions among the classes, one after another; empty for the classes themselves.
    directions: Vec<f64>,
    /// For each direction, its share of the total and the inverse over the columns.
    shares: Vec<f64>,
    inverses: Vec<Inverse>,
    span: Option<Span>,
}

impl Curvature {
    pub fn measure(cost: &PenalisedLogLoss<'_>, theta: &[f64], survey: Survey) -> Result<Self> {
        if !survey.moments.is_finite() {
            return Err(too_large());
        }
        let (outputs, x, intercept) = (cost.outputs, cost.rows, cost.intercept);
        let (sampled, total, shift) = (cost.sample.unwrap_or(cost.rows), survey.total(), &survey.shift);
        let affordable = sample_size(cost.rows).is_some();
        let (means, spreads) = survey.moments.means_and_spreads(shift, intercept || !affordable);
        let coupling = survey.class_coupling(outputs);
        let (shares, directions) = coupling.unwrap_or_else(|| (vec![1.0 / outputs as f64; outputs], Vec::new()));
        let work = sampled.len() * x.columns().pow(2);
        let moderate = |value: f64| value == 0.0 || (1e-10..1e12).contains(&value);
        let single_precision = !x.is_sparse()
            && work >= 1 << 20
            && moderate(total / cost.rows.len() as f64)
            && spreads.iter().all(|spread| moderate(spread / total))
            && cost.curvature.as_ref().is_none_or(|earlier| earlier.single_precision);
        let dear = !affordable || work > 100 * x.stored() * outputs;
        let mut curvature = Self {
            lasts: if dear { 0.5 } else { 0.25 },
            discount: if x.columns() > x.len() { WIDE_DISCOUNT } else { TALL_DISCOUNT },
            products: None,
            inverses: Vec::new(),
            span: None,
            intercept,
            l2: cost.l2,
            total,
            means,
            spreads,
            single_precision,
            directions,
            shares,
        };
        let affine = &Affine::new(theta, outputs);
        loop {
            if affordable {
                let single_precision = curvature.single_precision;
                let pass = Products { affine: Cow::Borrowed(affine), shift: shift.into(), single_precision };
                curvature.products = Some(curvature.centred_products(&sampled.sum(&pass, cost.run)?));
            }
            if curvature.penalise(cost.l2, cost.run) {
                break;
            }
            curvature.single_precision = false;
        }
        if let Some(products) = curvature.products.as_ref().filter(|_| curvature.knows_correlations()) {
            let coupling = (&curvature.shares[..], &curvature.directions[..]);
            curvature.span = Span::measure(cost, theta, products, &curvature.means, total, coupling)?;
        }
        Ok(curvature)
    }

    /// The upper triangle of the centred products, scaled from a sample up to all rows.
    fn centred_products(&self, gram: &Gram) -> Vec<f64> {
        let size = self.spreads.len();
        let sampled = gram.get(size + 1, size + 1).max(f64::MIN_POSITIVE);
        let sums = Vec::from_iter((0..size).map(|a| gram.get(a, size + 1)));
        let (mut products, scale) = (vec![0.0; size * size], (self.total / sampled).min(f64::MAX));
        for (a, line) in products.chunks_exact_mut(size).enumerate() {
            let offset = f64::from(self.intercept) * sums[a] / sampled;
            for (b, product) in line.iter_mut().enumerate().skip(a) {
                *product = (gram.get(a, b) - offset * sums[b]) * scale;
            }
            // A sample can miss the few rows in which a column is large or not zero.
            line[a] = line[a].max(0.7 * self.spreads[a]);
        }
        products
    }

    /// Prepares the inverse under this penalty. Fails if the columns are so near to dependent that
    /// their products must be measured again, in double precision.
    pub fn penalise(&mut self, l2: f64, run: &Run) -> bool {
        /// The share of a column that others must leave unexplained, for single precision to do.
        const INDEPENDENT: f64 = 1e-3;
        self.l2 = l2;
        let size = self.spreads.len();
        let factorise = |share: f64, products: &[f64]| {
            let mut matrix: Vec<f64> = products.iter().map(|product| share * product).collect();
            for diagonal in matrix.iter_mut().step_by(size + 1) {
                // The slight excess keeps dependent columns factorable; a constant one never moves.
                *diagonal = if *diagonal > 0.0 { *diagonal * (1.0 + 1e-10) + l2 } else { l2.max(1.0) };
            }
            let independent = |cholesky: &Cholesky| {
                (0..size).all(|j| cholesky.row(j)[0].powi(2) > INDEPENDENT * share * products[j * (size + 1)])
            };
            Cholesky::new(matrix, size).filter(|cholesky| !self.single_precision || independent(cholesky))
        };
        let diagonal = |share: f64| {
            let share = share * if l2 > 0.0 { self.discount } else { 1.0 };
            // Without an intercept, a constant column has a part in the scores.
            let least = |mean: f64| f64::from(!self.intercept) * 1e-6 * self.total * mean * mean;
            let inverse = |(spread, &mean): (&f64, _)| 1.0 / (share * spread.max(least(mean)) + l2);
            self.spreads.iter().zip(&self.means).map(inverse).map(|x| if x.is_finite() { x } else { 0.0 }).collect()
        };
        self.inverses = run.map(&self.shares, |&share| {
            let full = self.products.as_ref().and_then(|products| factorise(share, products));
            full.map_or_else(|| Inverse::Diagonal(diagonal(share)), Inverse::Full)
        });
        self.span = self.span.take().and_then(|span| span.penalised(l2));
        self.products.is_none() || !self.single_precision || self.knows_correlations()
    }

    /// Whether it holds the columns' products, and not only their squares.
    pub fn knows_correlations(&self) -> bool {
        self.inverses.iter().all(|inverse| matches!(inverse, Inverse::Full(_)))
    }

    /// By what factor a few far rows may have raised a column's curvature above what typical rows
    /// give it. Their part vanishes as soon as they are on the right side.
    pub fn overstatement(&self, rows: &Rows<'_>) -> f64 {
        if rows.x().is_sparse() {
            return 1.0;
        }
        let (probes, centres) = (probe_rows(rows), typical_row(rows, self.intercept));
        let factor = |(column, (spread, centre)): (usize, (&f64, f64))| {
            let mut distances = Vec::from_iter(probes.iter().map(|&row| (rows.x().get(row, column) - centre).abs()));
            let distance = *distances.select_nth_unstable_by(3 * probes.len() / 4, f64::total_cmp).1;
            // A column that is mostly one value, such as a category's, has no typical distance.
            if distance > 0.0 { spread / (self.total * distance * distance + self.l2) } else { 1.0 }
        };
        self.spreads.iter().zip(centres).enumerate().map(factor).fold(1.0, f64::max)
    }

    /// Multiplies `vector` by the inverse.
    pub fn invert(&self, vector: &mut [f64]) {
        let (outputs, size) = (self.shares.len(), self.means.len());
        if outputs == 1 {
            return self.invert_along(0, vector);
        }
        let correction = self.span.as_ref().map(|span| span.correction(vector));
        let mut along = vec![0.0; outputs * (size + 1)];
        for (k, part) in along.chunks_exact_mut(size + 1).enumerate() {
            match self.directions.chunks_exact(outputs).nth(k) {
                Some(direction) => times_vector(vector, direction, part),
                None => part.iter_mut().zip(vector[k..].iter().step_by(outputs)).for_each(|(out, value)| *out = *value),
            }
            self.invert_along(k, part);
        }
        let mut amounts = vec![0.0; outputs];
        for (j, line) in vector.chunks_exact_mut(outputs).enumerate() {
            let parts = along[j..].iter().step_by(size + 1);
            if self.directions.is_empty() {
                line.iter_mut().zip(parts).for_each(|(out, part)| *out = *part);
            } else {
                amounts.iter_mut().zip(parts).for_each(|(amount, part)| *amount = *part);
                line.fill(0.0);
                add_rows(&self.directions, &amounts, line);
            }
        }
        if let Some(correction) = correction {
            add_scaled(1.0, &correction, vector);
        }
    }

    /// The same for the coefficients and the intercept of one direction among the classes.
    fn invert_along(&self, direction: usize, part: &mut [f64]) {
        let (columns, constant) = part.split_at_mut(self.means.len());
        let mut weight = (self.shares[direction] * self.total).max(f64::MIN_POSITIVE);
        if let (Inverse::Diagonal(inverses), false) = (&self.inverses[direction], self.intercept) {
            // What the columns' means have in common is far the largest curvature, and is of rank one.
            let (mut along, mut length) = (0.0, 1.0 / weight);
            for ((value, mean), inverse) in columns.iter().zip(&self.means).zip(inverses) {
                (along, length) = (along + mean * inverse * value, length + mean * inverse * mean);
            }
            constant[0] = along / length;
        }
        // Centring the columns makes the intercept independent of the coefficients.
        add_scaled(-constant[0], &self.means, columns);
        match &self.inverses[direction] {
            Inverse::Full(cholesky) => cholesky.solve(columns),
            Inverse::Diagonal(inverses) => {
                columns.iter_mut().zip(inverses).for_each(|(value, by)| *value *= by);
                weight *= self.discount;
            }
        }
        constant[0] = if self.intercept { constant[0] / weight - dot(&self.means, columns) } else { 0.0 };
    }
}
