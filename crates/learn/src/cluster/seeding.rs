//! Choosing rows as centres: at the start, and when a cluster has emptied.

use std::collections::HashSet;

use schuss_core::{Error, Features, Result, Rng, Rows, Run};

use super::Init;
use super::centres::{Centres, overflow};

/// The first rows with weight that differ from each other, up to `most` of them.
pub(super) fn distinct_rows(rows: &Rows<'_>, most: usize, run: &Run) -> Result<Vec<usize>> {
    let (mut seen, mut scratch, mut key, mut found) = (HashSet::new(), Vec::new(), Vec::new(), Vec::new());
    for row in (0..rows.len()).filter(|&row| rows.weight(row) > 0.0) {
        run.check()?;
        let entry = |(column, value): (usize, f64)| (value != 0.0).then_some((column, value.to_bits()));
        key.clear();
        match rows.x().block(row..row + 1, &mut scratch) {
            Features::Dense(values) => key.extend(values.iter().copied().enumerate().filter_map(entry)),
            Features::Sparse(one) => key.extend(one.iter().flat_map(|row| row.iter()).filter_map(entry)),
        }
        if !seen.contains(&key) && seen.insert(key.clone()) {
            found.push(row);
        }
        if found.len() == most {
            break;
        }
    }
    Ok(found)
}

/// Draws the first centres, no two of them equal.
pub(super) fn seed(rows: &Rows<'_>, clusters: usize, init: Init, rng: &mut Rng, run: &Run) -> Result<Centres> {
    let (mut cover, mut centres) = (Cover::new(rows), Vec::new());
    for cluster in 0..clusters {
        let candidates = match init {
            Init::PlusPlus if cluster > 0 => cover.draw(2 + (clusters as f64).ln() as usize, |gap| gap, rng),
            _ => cover.draw(1, |gap| f64::from(gap > 0.0), rng),
        };
        centres.extend(cover.add_best(rows.x().take(&candidates?).into_vec(), run)?);
    }
    Ok(Centres::new(centres, rows.x().columns()))
}

/// Moves the centre of each cluster that has no weight to the row farthest from every other centre.
pub(super) fn refill_empty(rows: &Rows<'_>, centres: &mut [f64], weights: &[f64], run: &Run) -> Result<()> {
    let clusters = centres.chunks_exact_mut(rows.x().columns()).zip(weights);
    let (empty, filled): (Vec<_>, Vec<_>) = clusters.partition(|(_, weight)| **weight == 0.0);
    if empty.is_empty() {
        return Ok(());
    }
    let filled = filled.iter().flat_map(|(centre, _)| centre.iter().copied()).collect();
    let mut cover = Cover::around(rows, &Centres::new(filled, rows.x().columns()), run)?;
    for (centre, _) in empty {
        let farthest = rows.x().take(&[cover.farthest()?]).into_vec();
        centre.copy_from_slice(&cover.add_best(farthest, run)?);
    }
    Ok(())
}

/// How well the centres chosen so far cover the rows.
struct Cover<'a> {
    rows: &'a Rows<'a>,
    /// Each row's squared distance to its nearest centre.
    gaps: Vec<f64>,
}

impl<'a> Cover<'a> {
    fn new(rows: &'a Rows<'a>) -> Self {
        Self { rows, gaps: vec![f64::INFINITY; rows.len()] }
    }

    fn around(rows: &'a Rows<'a>, centres: &Centres, run: &Run) -> Result<Self> {
        let gaps = rows.x().map_blocks(1, run, |block, scratch, gaps| {
            let mut distances = Vec::new();
            centres.squared_distances(rows.x().block(block, scratch), &mut distances);
            for (gap, distances) in gaps.iter_mut().zip(distances.chunks_exact(centres.count())) {
                *gap = distances.iter().copied().fold(f64::INFINITY, f64::min);
            }
        })?;
        Ok(Self { rows, gaps: gaps.into_vec() })
    }

    /// Draws `count` rows, each with a chance in proportion to its weight times `appeal` of its gap.
    fn draw(&self, count: usize, appeal: impl Fn(f64) -> f64, rng: &mut Rng) -> Result<Vec<usize>> {
        let mut total = 0.0;
        let running: Vec<f64> = (self.gaps.iter().enumerate())
            .map(|(row, &gap)| {
                total += self.rows.weight(row) * appeal(gap);
                total
            })
            .collect();
        if !total.is_finite() {
            return Err(overflow());
        }
        if total == 0.0 {
            return Err(underflow());
        }
        let row_at = |share: f64| running.partition_point(|&sum| sum <= share * total && sum < total);
        Ok((0..count).map(|_| row_at(rng.uniform())).collect())
    }

    fn farthest(&self) -> Result<usize> {
        let apart = (0..self.gaps.len()).filter(|&row| self.rows.weight(row) > 0.0 && self.gaps[row] > 0.0);
        apart.min_by(|&a, &b| self.gaps[b].total_cmp(&self.gaps[a])).ok_or_else(underflow)
    }

    /// Makes a centre of the candidate that leaves the least inertia, and returns it.
    fn add_best(&mut self, candidates: Vec<f64>, run: &Run) -> Result<Vec<f64>> {
        let (rows, step) = (self.rows, self.rows.x().block_rows());
        let candidates = Centres::new(candidates, rows.x().columns());
        let count = candidates.count();
        let blocks = run.try_map(self.gaps.chunks(step).enumerate(), |(block, gaps)| {
            let (mut scratch, mut new_gaps, mut inertias) = (Vec::new(), Vec::new(), vec![0.0; count]);
            let block = rows.block(block * step..block * step + gaps.len(), &mut scratch);
            candidates.squared_distances(block.x, &mut new_gaps);
            for (row, (new_gaps, &gap)) in new_gaps.chunks_exact_mut(count).zip(gaps).enumerate() {
                for (new_gap, inertia) in new_gaps.iter_mut().zip(&mut inertias) {
                    *new_gap = new_gap.min(gap);
                    *inertia += block.weight(row) * *new_gap;
                }
            }
            Ok((new_gaps, inertias))
        })?;
        let best = first_least((0..count).map(|i| blocks.iter().map(|(_, inertias)| inertias[i]).sum()));
        run.map(self.gaps.chunks_mut(step).zip(blocks), |(gaps, (new_gaps, _))| {
            gaps.iter_mut().zip(new_gaps.chunks_exact(count)).for_each(|(gap, new_gaps)| *gap = new_gaps[best]);
        });
        Ok(candidates.values[best * candidates.columns..][..candidates.columns].to_vec())
    }
}

/// The position of the least inertia. One that is less only by rounding does not displace an
/// earlier one, so that the layout of the rows cannot change the choice.
pub(super) fn first_least(inertias: impl Iterator<Item = f64>) -> usize {
    let best = inertias.enumerate().reduce(|best, next| if next.1 < best.1 * (1.0 - 1e-9) { next } else { best });
    best.map_or(0, |(position, _)| position)
}

fn underflow() -> Error {
    Error::data("too few rows lie measurably apart to fill every cluster")
        .with_help("ask for fewer clusters, or scale the columns")
}
