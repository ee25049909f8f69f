//! Inner products and squared distances from some rows to a fixed set of points.
//!
//! A distance is `|x|² + |z|² − 2x·z`, since products are fast. Where that cancels, it is summed
//! again from the differences, so it keeps about nine digits anywhere and is 0 between equal rows.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::dense::{add_scaled, dot};
use crate::product::{Strided, add_product, padded};
use crate::simd::vectorised;
use crate::sparse::{SparseRow, SparseRows};

/// A squared distance below this share of the squared lengths has lost too many digits.
const CANCELLED: f64 = 1e-6;

/// Some consecutive rows, dense or sparse, in the form that kernels take.
#[derive(Clone, Copy, Debug)]
pub enum Features<'a> {
    /// One row after another.
    Dense(&'a [f64]),
    /// Compressed rows.
    Sparse(SparseRows<'a>),
}

/// What is computed between a row and a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// The inner product.
    Product,
    /// The squared Euclidean distance.
    SquaredDistance,
}

/// Sparse rows that own their numbers.
#[derive(Clone, Debug)]
pub struct Compressed {
    /// Where each row begins, and where the last ends.
    pub offsets: Vec<usize>,
    /// The column of each value.
    pub indices: Vec<u32>,
    /// The values, none of them zero.
    pub values: Vec<f64>,
}

/// No rows.
impl Default for Compressed {
    fn default() -> Self {
        Self { offsets: vec![0], indices: Vec::new(), values: Vec::new() }
    }
}

impl Compressed {
    /// The non-zero numbers of rows that have `columns` columns.
    pub fn new(rows: Features<'_>, columns: usize) -> Self {
        let mut all = Self::default();
        match rows {
            Features::Dense(rows) => {
                rows.chunks_exact(columns).for_each(|row| all.push(row.iter().copied().enumerate()))
            }
            Features::Sparse(rows) => rows.iter().for_each(|row| all.push(row.iter())),
        }
        all
    }

    /// Adds a row, given as rising columns with their values.
    pub fn push(&mut self, row: impl Iterator<Item = (usize, f64)>) {
        for (column, value) in row.filter(|&(_, value)| value != 0.0) {
            self.indices.push(column as u32);
            self.values.push(value);
        }
        self.offsets.push(self.values.len());
    }

    /// The rows, borrowed.
    pub fn view(&self) -> SparseRows<'_> {
        SparseRows::new(&self.offsets, &self.indices, &self.values)
    }

    /// One row.
    pub fn row(&self, row: usize) -> SparseRow<'_> {
        let stored = self.offsets[row]..self.offsets[row + 1];
        SparseRow { indices: &self.indices[stored.clone()], values: &self.values[stored] }
    }
}

/// Rows made ready to be measured against one set of [`Points`].
#[derive(Clone, Debug)]
pub struct Probe {
    form: Form,
    squared_lengths: Vec<f64>,
}

#[derive(Clone, Debug)]
enum Form {
    Dense { given: Vec<f64>, shifted: Vec<f64> },
    Sparse(Compressed),
}

impl Probe {
    fn dense(given: Vec<f64>, origin: &[f64]) -> Self {
        let mut shifted = given.clone();
        let squared_lengths = (shifted.chunks_exact_mut(origin.len().max(1)))
            .map(|row| {
                row.iter_mut().zip(origin).for_each(|(value, origin)| *value -= origin);
                dot(row, row)
            })
            .collect();
        Self { form: Form::Dense { given, shifted }, squared_lengths }
    }

    fn sparse(rows: Compressed) -> Self {
        let squared_lengths = rows.view().iter().map(|row| dot(row.values, row.values)).collect();
        Self { form: Form::Sparse(rows), squared_lengths }
    }

    fn len(&self) -> usize {
        self.squared_lengths.len()
    }
}

/// Points cut into panels, each of which stays in cache while rows are measured against it.
///
/// A result depends on the row and the points alone, not on the rows that are measured with it.
#[derive(Clone, Debug)]
pub struct Points {
    measure: Measure,
    columns: usize,
    squared_lengths: Vec<f64>,
    store: Store,
}

#[derive(Clone, Debug)]
enum Store {
    /// Each panel holds its points less `origin`, one padded column after another.
    Dense {
        given: Vec<f64>,
        origin: Vec<f64>,
        panels: Vec<Vec<f64>>,
    },
    Sparse {
        given: Compressed,
        panels: Vec<Postings>,
    },
}

impl Points {
    const DENSE_PANEL: usize = 192;
    const SPARSE_PANEL: usize = 1024;

    /// Lays out `points`, which have `columns` columns, at least one.
    pub fn new(points: Features<'_>, columns: usize, measure: Measure) -> Self {
        let Features::Dense(given) = points else {
            let given = Compressed::new(points, columns);
            let rows: Vec<_> = given.view().iter().collect();
            let squared_lengths = rows.iter().map(|row| dot(row.values, row.values)).collect();
            let panels = rows.chunks(Self::SPARSE_PANEL).map(Postings::new).collect();
            return Self { measure, columns, squared_lengths, store: Store::Sparse { given, panels } };
        };
        let mut origin = mean_row(given, columns);
        if measure == Measure::Product {
            origin.fill(0.0);
        }
        let (mut squared_lengths, mut shifted) = (Vec::new(), origin.clone());
        let panels = (given.chunks(Self::DENSE_PANEL.saturating_mul(columns)))
            .map(|points| {
                let width = padded::<f64>(points.len() / columns);
                let mut panel = vec![0.0; columns * width];
                for (i, point) in points.chunks_exact(columns).enumerate() {
                    for column in 0..columns {
                        shifted[column] = point[column] - origin[column];
                        panel[column * width + i] = shifted[column];
                    }
                    squared_lengths.push(dot(&shifted, &shifted));
                }
                panel
            })
            .collect();
        Self { measure, columns, squared_lengths, store: Store::Dense { given: given.to_vec(), origin, panels } }
    }

    /// The number of points.
    pub fn count(&self) -> usize {
        self.squared_lengths.len()
    }

    /// The number of points in each panel but the last.
    pub fn panel_size(&self) -> usize {
        if matches!(self.store, Store::Dense { .. }) { Self::DENSE_PANEL } else { Self::SPARSE_PANEL }
    }

    fn panel(&self, panel: usize) -> Range<usize> {
        panel * self.panel_size()..self.count().min((panel + 1) * self.panel_size())
    }

    /// Prepares rows, dense or sparse, for [`measure_panel`](Self::measure_panel).
    pub fn probe(&self, rows: Features<'_>) -> Probe {
        match (&self.store, rows) {
            (Store::Sparse { .. }, _) => Probe::sparse(Compressed::new(rows, self.columns)),
            (Store::Dense { origin, .. }, Features::Dense(rows)) => Probe::dense(rows.to_vec(), origin),
            (Store::Dense { origin, .. }, Features::Sparse(rows)) => {
                let mut dense = vec![0.0; rows.iter().len() * self.columns];
                rows.iter().zip(dense.chunks_exact_mut(self.columns)).for_each(|(row, out)| row.add_to(1.0, out));
                Probe::dense(dense, origin)
            }
        }
    }

    /// Fills `out` with the measure from each row to each point of one panel, row after row.
    ///
    /// # Panics
    /// If the probe was prepared by other points.
    pub fn measure_panel(&self, probe: &Probe, panel: usize, out: &mut Vec<f64>) {
        let (points, columns) = (self.panel(panel), self.columns);
        let (first, count) = (points.start, points.len());
        out.clear();
        match (&self.store, &probe.form) {
            (Store::Dense { given, panels, .. }, Form::Dense { given: rows, shifted }) => {
                let width = padded::<f64>(count);
                out.resize(probe.len() * width, 0.0);
                add_product(Strided::new(shifted, probe.len(), columns), &panels[panel], width, out);
                if width > count {
                    (1..probe.len()).for_each(|row| out.copy_within(row * width..row * width + count, row * count));
                    out.truncate(probe.len() * count);
                }
                self.finish(probe, points, out, |row, point| {
                    squared_distance(&rows[row * columns..][..columns], &given[(first + point) * columns..][..columns])
                });
            }
            (Store::Sparse { given, panels }, Form::Sparse(rows)) => {
                out.resize(probe.len() * count, 0.0);
                for (row, out) in rows.view().iter().zip(out.chunks_exact_mut(count)) {
                    panels[panel].add_products(row, out);
                }
                self.finish(probe, points, out, |row, point| sparse_distance(rows.row(row), given.row(first + point)));
            }
            _ => panic!("the probe was prepared by other points"),
        }
    }

    /// Fills `out` with the measure from each row to every point, row after row.
    pub fn measure(&self, rows: Features<'_>, out: &mut Vec<f64>) {
        let (count, size) = (self.count(), self.panel_size());
        if count == 0 {
            return out.clear();
        }
        let (probe, mut tile) = (self.probe(rows), Vec::new());
        if count <= size {
            return self.measure_panel(&probe, 0, out);
        }
        out.resize(probe.len() * count, 0.0);
        for panel in 0..count.div_ceil(size) {
            self.measure_panel(&probe, panel, &mut tile);
            let points = self.panel(panel);
            for (out, row) in out.chunks_exact_mut(count).zip(tile.chunks_exact(points.len())) {
                out[points.clone()].copy_from_slice(row);
            }
        }
    }

    /// Turns products into squared distances, if those are wanted.
    fn finish(&self, probe: &Probe, points: Range<usize>, out: &mut [f64], exact: impl Fn(usize, usize) -> f64) {
        if self.measure == Measure::Product {
            return;
        }
        let lengths = &self.squared_lengths[points];
        vectorised!(_ => {
            for (row, (out, &own)) in out.chunks_exact_mut(lengths.len()).zip(&probe.squared_lengths).enumerate() {
                // False also for the NaN and infinity that overflowing lengths leave.
                let is_sound = |distance: f64, length: f64| distance > CANCELLED * (own + length);
                let mut all_sound = true;
                for (value, &length) in out.iter_mut().zip(lengths) {
                    *value = own + length - 2.0 * *value;
                    all_sound &= is_sound(*value, length);
                }
                if !all_sound {
                    for (point, (value, &length)) in out.iter_mut().zip(lengths).enumerate() {
                        if !is_sound(*value, length) {
                            *value = exact(row, point);
                        }
                    }
                }
            }
        });
    }
}

/// The sparse points of one panel, column by column.
#[derive(Clone, Debug)]
struct Postings {
    /// The columns in which some point has a number, rising.
    columns: Vec<u32>,
    /// For each of those columns, the points and their numbers.
    points: Compressed,
}

impl Postings {
    fn new(points: &[SparseRow<'_>]) -> Self {
        let mut entries = Vec::new();
        for (point, row) in points.iter().enumerate() {
            entries.extend(row.iter().map(|(column, value)| (column as u32, point as u32, value)));
        }
        entries.sort_by_key(|entry| entry.0);
        let mut postings = Self { columns: Vec::new(), points: Compressed::default() };
        for column in entries.chunk_by(|a, b| a.0 == b.0) {
            postings.columns.push(column[0].0);
            postings.points.push(column.iter().map(|&(_, point, value)| (point as usize, value)));
        }
        postings
    }

    fn add_products(&self, row: SparseRow<'_>, out: &mut [f64]) {
        let Some(&last) = self.columns.last() else { return };
        let unused = last as usize + 1 - self.columns.len();
        for (column, value) in row.iter().take_while(|&(column, _)| column <= last as usize) {
            // A column's place is its number less the unused columns before it, which narrows the search.
            let places = column.saturating_sub(unused)..self.columns.len().min(column + 1);
            if let Ok(found) = self.columns[places.clone()].binary_search(&(column as u32)) {
                self.points.row(places.start + found).add_to(value, out);
            }
        }
    }
}

/// The mean of some dense rows; empty if there are none.
pub(crate) fn mean_row(rows: &[f64], columns: usize) -> Vec<f64> {
    let mut mean = vec![0.0; columns.min(rows.len())];
    let share = columns as f64 / rows.len() as f64;
    rows.chunks_exact(columns).for_each(|row| add_scaled(share, row, &mut mean));
    mean
}

/// The squared Euclidean distance between two vectors of one length, from their differences.
pub fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    #[inline(always)]
    fn sum<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
        let (a, b) = (a.chunks_exact(S::f64s::LEN), b.chunks_exact(S::f64s::LEN));
        let rest: f64 = a.remainder().iter().zip(b.remainder()).map(|(a, b)| (a - b) * (a - b)).sum();
        let mut squares = S::f64s::splat(simd, 0.0);
        for (a, b) in a.zip(b) {
            let difference = S::f64s::from_slice(simd, a) - S::f64s::from_slice(simd, b);
            squares = difference.mul_add(difference, squares);
        }
        squares.reduce_sum() + rest
    }
    assert_eq!(a.len(), b.len());
    vectorised!(simd => sum(simd, a, b))
}

fn sparse_distance(a: SparseRow<'_>, b: SparseRow<'_>) -> f64 {
    let (mut others, mut total) = (b.iter().peekable(), 0.0);
    for (column, value) in a.iter() {
        while let Some((_, other)) = others.next_if(|&(at, _)| at < column) {
            total += other * other;
        }
        let difference = value - others.next_if(|&(at, _)| at == column).map_or(0.0, |(_, other)| other);
        total += difference * difference;
    }
    others.fold(total, |total, (_, other)| total + other * other)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Rng;
    use crate::simd::at_each_level;

    #[test]
    fn every_layout_agrees_with_plain_sums_near_and_far_from_the_origin() {
        at_each_level(|| {
            for (count, columns, offset) in [(1, 1, 0.0), (7, 3, 1.7e9), (200, 19, 0.0), (1100, 5, 1.7e9)] {
                let mut rng = Rng::new(1);
                let mut cell = |at: usize| match at % columns == 1 || rng.below(3) == 0 {
                    true => 0.0,
                    false => offset + rng.normal(),
                };
                let points: Vec<f64> = (0..count * columns).map(&mut cell).collect();
                let rows = [&points[..columns], &(1..=9 * columns).map(cell).collect::<Vec<_>>()].concat();
                let compressed = [&points, &rows].map(|dense| Compressed::new(Features::Dense(dense), columns));
                for measure in [Measure::Product, Measure::SquaredDistance] {
                    let term = |(a, b): (&f64, &f64)| if measure == Measure::Product { a * b } else { (a - b).powi(2) };
                    for layout in [Features::Dense(&points), Features::Sparse(compressed[0].view())] {
                        for batch in [Features::Dense(&rows), Features::Sparse(compressed[1].view())] {
                            let mut found = Vec::new();
                            Points::new(layout, columns, measure).measure(batch, &mut found);
                            assert_eq!(found.len(), 10 * count);
                            for (at, found) in found.into_iter().enumerate() {
                                let pairs = rows[at / count * columns..].iter().zip(&points[at % count * columns..]);
                                let exact: f64 = pairs.take(columns).map(term).sum();
                                assert!((found - exact).abs() <= 1e-8 * exact.abs(), "{found} is not {exact}");
                            }
                        }
                    }
                }
            }
        });
    }
}
