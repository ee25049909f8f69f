//! The principal axes of rows, by the cheapest method that keeps the digits.
//!
//! Tall rows give the matrix of their columns' products, and wide ones that of their rows'. If both
//! would be large, random vectors are refined by passes. Products square the condition number, so
//! any wanted axis whose variance drowns in their rounding is then measured again from the rows.

use schuss_core::{Choice, Error, Result, Rows, Run, WarningKind};

use super::basis::Basis;
use super::leading::leading;
use super::scatter::Scatter;
use super::subspace::{Eigen, Iteration, RESOLUTION};
use crate::linear::moments::has_room_for_products;

/// The most rows and columns of a matrix of products.
const MOST_EXACT: usize = 10_000;
/// The most numbers in the components, or in a dense copy of sparse rows.
const MOST_CELLS: usize = 1 << 28;
/// Rounding alone gives an axis up to this share of the sum of squares of the columns that it mixes.
const NOISE: f64 = 1024.0 * f64::EPSILON * f64::EPSILON;
/// Below this share of the whole, an eigenvalue is not told from 0 in any units.
const FAINTEST: f64 = 1e-44;

/// How principal axes are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Solver {
    /// Exactly, unless the randomised way is much cheaper.
    Auto,
    /// From the products of every two columns, or of every two rows if those are fewer.
    Exact,
    /// By subspace iteration from random vectors.
    Randomised,
}

/// How many axes are kept.
#[derive(Clone, Copy, Debug)]
pub(super) enum Keep {
    Count(usize),
    /// The fewest that hold this share of the sum of squares.
    Share(f64),
}

/// What is asked for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Search {
    pub keep: Keep,
    pub centred: bool,
    pub solver: Solver,
    pub iteration: Iteration,
}

/// The leading eigenvalues and eigenvectors of a scatter matrix.
pub(super) struct Axes<'a> {
    pub scatter: Scatter<'a>,
    pub eigen: Eigen,
}

impl Search {
    pub fn run<'a>(self, rows: &'a Rows<'a>, run: &Run) -> Result<Axes<'a>> {
        let (height, width) = (height(rows), rows.x().columns());
        let most = height.min(width);
        let mut count = match self.keep {
            Keep::Count(count) if count > most => {
                return Err(Error::data(format!(
                    "{height} rows of {width} columns have at most {most} components, but {count} are asked for"
                )));
            }
            Keep::Count(count) => count,
            Keep::Share(_) => most.min(32),
        };
        let mut axes = loop {
            if self.goes_exactly(rows, count)? {
                break if height >= width { self.tall(rows, true, run)? } else { self.wide(rows, run)? };
            }
            match self.randomised(rows, count, run)? {
                Some(axes) => break axes,
                None => count = most.min(2 * count),
            }
        };
        forget_noise(&mut axes.eigen, &axes.scatter);
        if let Keep::Share(_) = self.keep {
            let varying = axes.eigen.values.iter().take_while(|&&value| value > 0.0).count();
            if varying == 0 {
                return Err(Error::data("every column is constant, so there is no variance to keep"));
            }
            axes.eigen = axes.eigen.first(varying);
        }
        Ok(axes)
    }

    /// Chooses by a rough count of operations, in which slow ones count several times.
    fn goes_exactly(self, rows: &Rows<'_>, count: usize) -> Result<bool> {
        let (x, height, width) = (rows.x(), height(rows), rows.x().columns());
        let made_dense = x.is_sparse() && height < width;
        let has_room = has_room_for_products(rows) && (height >= width || rows.pages().is_none());
        let affordable = has_room && height.min(width) <= MOST_EXACT && !(made_dense && height * width > MOST_CELLS);
        let (least, stored) = (height.min(width) as f64, x.stored() as f64 * (height as f64 / x.rows() as f64));
        let products = match x.is_sparse() && !made_dense {
            true => 50.0 * stored * stored / height as f64,
            false => least * (height * width) as f64,
        };
        let exact = products + 20.0 * least.powi(3);
        let vectors = count.saturating_add(self.iteration.oversamples).min(width);
        let pass = vectors as f64 * (stored * if x.is_sparse() { 40.0 } else { 5.0 } + 8.0 * (vectors * width) as f64);
        let exactly = match (self.solver, self.keep) {
            (Solver::Auto, Keep::Count(_)) => affordable && exact < (15.0 * pass).max(4e9),
            (Solver::Auto, Keep::Share(_)) => affordable && exact < (60.0 * pass).max(1e11),
            (solver, _) => solver == Solver::Exact,
        };
        match exactly {
            true if !affordable => {
                Err(Error::data(format!("{height} rows of {width} columns are too many for the exact solver"))
                    .with_help("use the randomised one"))
            }
            false if vectors * width > MOST_CELLS => {
                Err(Error::data(format!("{count} components of {width} columns are too many to hold"))
                    .with_help("ask for fewer components"))
            }
            _ => Ok(exactly),
        }
    }

    /// How many of the falling `values` are kept, if they are enough.
    fn kept(self, values: &[f64], trace: f64) -> Option<usize> {
        match self.keep {
            Keep::Count(count) => Some(count),
            Keep::Share(1.0) => None,
            Keep::Share(share) => {
                let mut sum = 0.0;
                let enough = |value: &f64| {
                    sum += value;
                    sum >= share * trace
                };
                values.iter().position(enough).map(|last| last + 1)
            }
        }
    }

    /// If `hasty`, rows in single precision may be multiplied in that.
    fn tall<'a>(self, rows: &'a Rows<'a>, hasty: bool, run: &Run) -> Result<Axes<'a>> {
        let (scatter, matrix) = Scatter::measure_pairs(rows, self.centred, hasty, run)?;
        let size = scatter.mean.len();
        let (varying, constant): (Vec<usize>, Vec<usize>) = (0..size).partition(|&j| scatter.diagonal(j) > 0.0);
        let cell = |a: usize, b: usize| matrix[varying[a] * size + varying[b]];
        let tolerance = if scatter.in_single_precision { 1e-7 } else { 1e-13 };
        let few = match self.keep {
            Keep::Count(count) => leading((varying.len(), count), cell, tolerance, run)?,
            Keep::Share(_) => None,
        };
        let mut eigen = few.map_or_else(|| Eigen::of(varying.len(), cell), Ok)?;
        drop(matrix);
        if !constant.is_empty() {
            let place = |at: usize| varying.binary_search(&at).ok();
            let places: Vec<_> = (0..size).map(place).collect();
            let cell = |at: usize, vector| places[at].map_or(0.0, |at| eigen.vectors.get(at, vector));
            eigen.vectors = Basis::from_fn(size, eigen.values.len(), cell);
        }
        let count = self.kept(&eigen.values, scatter.trace()).unwrap_or(size);
        let wanted = count.min(varying.len());
        // Measuring a quarter of the axes again costs as much as all products in double precision.
        if scatter.in_single_precision && known_well(&eigen, 0, &scatter) < wanted.min(varying.len() * 3 / 4) {
            return self.tall(rows, false, run);
        }
        let mut eigen = sharpened(eigen, wanted, &scatter, run)?.first(count);
        // Each constant column is an axis of its own, along which nothing varies.
        if count > varying.len() {
            eigen.values.resize(count, 0.0);
            eigen.vectors = Basis::from_fn(size, count, |at, vector| match vector.checked_sub(varying.len()) {
                None => eigen.vectors.get(at, vector),
                Some(past) => f64::from(at == constant[past]),
            });
        }
        Ok(Axes { scatter, eigen })
    }

    /// The transposed rows are tall and have the same eigenvalues. Each of their eigenvectors says
    /// how to combine the rows into an axis.
    fn wide<'a>(self, rows: &'a Rows<'a>, run: &Run) -> Result<Axes<'a>> {
        let scatter = Scatter::measure(rows, self.centred, run)?;
        let transposed = Rows::new(scatter.transposed(run)?);
        let mut dual = Self { centred: false, ..self }.tall(&transposed, false, run)?;
        forget_noise(&mut dual.eigen, &dual.scatter);
        let (mut values, mut vectors) = (dual.eigen.values, dual.scatter.project(&dual.eigen.vectors, run)?);
        values.iter_mut().skip(scatter.most_rank()).for_each(|value| *value = 0.0);
        // Along any direction that is left, nothing varies.
        let mut rng = run.rng(0);
        let scales: Vec<f64> = values.iter().map(|value| value.sqrt().recip()).collect();
        for row in vectors.rows_mut() {
            for (cell, scale) in row.iter_mut().zip(&scales) {
                *cell = if scale.is_finite() { *cell * scale } else { rng.uniform() - 0.5 };
            }
        }
        if values[values.len() - 1] <= RESOLUTION.sqrt() * values[0] {
            vectors = vectors.orthonormalised(run)?;
        }
        Ok(Axes { scatter, eigen: Eigen { values, vectors } })
    }

    /// `None` if `count` axes hold less than the share that is to be kept.
    fn randomised<'a>(self, rows: &'a Rows<'a>, count: usize, run: &Run) -> Result<Option<Axes<'a>>> {
        let scatter = Scatter::measure(rows, self.centred, run)?;
        let size = scatter.mean.len();
        let (eigen, settled) = self.iteration.run((size, count), |basis| scatter.times(basis, run), run)?;
        let all = (count == size.min(height(rows)) || eigen.values[count - 1] <= 0.0).then_some(count);
        let Some(count) = self.kept(&eigen.values[..count], scatter.trace()).or(all) else { return Ok(None) };
        if !settled && self.iteration.tolerance > 0.0 {
            let message =
                format!("the components did not settle in {} steps; raise max_iterations", self.iteration.most);
            run.warn(WarningKind::Convergence, message);
        }
        let eigen = sharpened(eigen, count, &scatter, run)?.first(count);
        Ok(Some(Axes { scatter, eigen }))
    }
}

/// The number of rows, on pages or not.
fn height(rows: &Rows<'_>) -> usize {
    rows.pages().map_or(rows.len(), |pages| pages.totals.rows)
}

/// For each vector, the sum of its squared numbers times each position's `weight`.
fn weighted_squares(vectors: &Basis, weight: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut sums = vec![0.0; vectors.count];
    for (at, row) in vectors.rows().enumerate() {
        let weight = weight(at);
        sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value * value);
    }
    sums
}

/// How many eigenvalues stand clear of rounding, from the first that was `measured` together with them.
fn known_well(Eigen { values, vectors }: &Eigen, measured: usize, scatter: &Scatter<'_>) -> usize {
    const SINGLE_RESOLUTION: f64 = 1e-3;
    let share = if measured == 0 && scatter.in_single_precision { SINGLE_RESOLUTION } else { NOISE };
    let least = |squares: f64| (share * squares).max(RESOLUTION * values[measured]).max(FAINTEST * values[0]);
    let squares = weighted_squares(vectors, |column| scatter.diagonal(column));
    (measured..values.len()).take_while(|&k| values[k] > least(squares[k])).count()
}

/// Measures the small eigenvalues again, until the first `wanted` are all known well.
///
/// Rows that are projected on the small axes alone hold no large numbers, so the eigenproblem
/// among those axes has a rounding error of its own, far smaller size.
fn sharpened(mut eigen: Eigen, wanted: usize, scatter: &Scatter<'_>, run: &Run) -> Result<Eigen> {
    const MOST_ROUNDS: usize = 4;
    let (count, mut sure) = (eigen.values.len(), 0);
    for _ in 0..MOST_ROUNDS {
        let Eigen { values, vectors } = &eigen;
        let more = known_well(&eigen, sure, scatter);
        sure += more;
        if more == 0 || sure >= wanted {
            break;
        }
        // What rounding left of the large axes in the small ones is measured, and turned out of them.
        let products = vectors.cross(&scatter.times(&vectors.select(sure..count), run)?, run)?;
        let small = count - sure;
        let leaks = Basis::from_fn(sure, small, |large, small| products.get(large, small) / values[large]);
        let leaked = leaks.cross(&Basis::from_fn(sure, small, |large, small| products.get(large, small)), run)?;
        let among = |a: usize, b: usize| products.get(sure + a, b) - leaked.get(a, b);
        let rest = Eigen::of(small, |a, b| among(a, b).midpoint(among(b, a)))?;
        let turned = leaks.combine(&rest.vectors, run)?;
        let mix = Basis::from_fn(count, count, |old, new| match (old.checked_sub(sure), new.checked_sub(sure)) {
            (None, None) => f64::from(old == new),
            (Some(small), None) => leaks.get(new, small),
            (None, Some(small)) => -turned.get(old, small),
            (Some(old), Some(new)) => rest.vectors.get(old, new),
        });
        eigen.vectors = vectors.combine(&mix, run)?;
        eigen.values[sure..].copy_from_slice(&rest.values);
        if leaks.values.iter().any(|leak| leak * leak > f64::EPSILON) {
            eigen.vectors = eigen.vectors.orthonormalised(run)?;
        }
    }
    Ok(eigen)
}

/// Sets to 0 each eigenvalue that the rounding of the input or of the arithmetic alone would give,
/// and puts them all in falling order.
fn forget_noise(eigen: &mut Eigen, scatter: &Scatter<'_>) {
    let given = if scatter.x().is_single_precision() { f32::EPSILON.into() } else { f64::EPSILON } / 2.0;
    let noise = weighted_squares(&eigen.vectors, |column| {
        let (spread, mean) = (scatter.spreads[column], scatter.mean[column]);
        // A constant column was not rounded to differing values.
        let stored = if spread > 0.0 { given * given * spread + scatter.weight * (given * mean).powi(2) } else { 0.0 };
        stored + NOISE * scatter.diagonal(column)
    });
    let (floor, rank) = (FAINTEST * scatter.trace(), scatter.most_rank());
    for (k, (value, noise)) in eigen.values.iter_mut().zip(noise).enumerate() {
        if *value <= noise.max(floor) || k >= rank {
            *value = 0.0;
        }
    }
    if !eigen.values.is_sorted_by(|a, b| a >= b) {
        let mut order: Vec<usize> = (0..eigen.values.len()).collect();
        order.sort_by(|&a, &b| eigen.values[b].total_cmp(&eigen.values[a]));
        eigen.values = order.iter().map(|&k| eigen.values[k]).collect();
        eigen.vectors = Basis::from_fn(eigen.vectors.length, order.len(), |at, k| eigen.vectors.get(at, order[k]));
    }
}
