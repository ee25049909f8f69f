//! Choosing rows as centres: at the start, and when a cluster has emptied.

use std::collections::BTreeSet;

use schuss_core::{Choice, Error, Features, History, Result, Rng, Rows, Run, WarningKind};

use super::centres::{Centres, overflow};
use super::{Centroids, Distance};

/// How many rows are drawn at random before they are taken as they come.
pub(super) const DRAWS_PER_CLUSTER: usize = 20;

/// How the first centres are drawn from the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Init {
    /// Greedy k-means++: each centre is the best of a few rows, drawn by what they add to the
    /// inertia of the centres before it.
    PlusPlus,
    /// Different rows, drawn by weight alone.
    RandomRows,
}

/// The first of the `candidates` that have weight and differ from each other, up to `most` of them.
pub(super) fn distinct_rows(
    rows: &Rows<'_>,
    candidates: impl Iterator<Item = usize>,
    most: usize,
    run: &Run,
) -> Result<Vec<usize>> {
    let (mut seen, mut scratch, mut key, mut found) = (BTreeSet::new(), Vec::new(), Vec::new(), Vec::new());
    for row in candidates.filter(|&row| rows.weight(row) > 0.0) {
        run.check()?;
        let entry = |(column, value): (usize, f64)| (value != 0.0).then_some((column, value.to_bits()));
        key.clear();
        match rows.x().block(row..row + 1, &mut scratch) {
            Features::Dense(values) => key.extend(values.iter().copied().enumerate().filter_map(entry)),
            Features::Sparse(one) => key.extend(one.iter().flat_map(|row| row.iter()).filter_map(entry)),
        }
        if seen.insert(key.clone()) {
            found.push(row);
        }
        if found.len() == most {
            break;
        }
    }
    Ok(found)
}

/// If there are fewer distinct rows than `clusters`: an error, or with `repeat` a warning and a
/// model in which each is a centre and the clusters left over stay empty.
pub(super) fn too_few_rows(
    rows: &Rows<'_>,
    clusters: usize,
    distance: Distance,
    repeat: bool,
    run: &Run,
) -> Result<Option<Centroids>> {
    let distinct = distinct_rows(rows, 0..rows.len(), clusters, run)?;
    let found = distinct.len();
    if found == clusters {
        return Ok(None);
    }
    let things = if distance == Distance::Cosine { "directions" } else { "rows" };
    let cause = format!("there are fewer distinct {things} ({found}) than clusters ({clusters})");
    if !repeat || rows.len() < clusters {
        return Err(Error::data(cause).with_help(format!("set clusters to {found} or fewer")));
    }
    run.warn(WarningKind::Convergence, format!("{cause}, so some centres are repeated and have no rows"));
    let chosen: Vec<usize> = distinct.iter().copied().cycle().take(clusters).collect();
    let history = History { iterations: 1, training: vec![0.0; 2], validation: Vec::new() };
    Ok(Some(Centroids::trained(centres_on(rows, &chosen, distance), vec![0.0; clusters], history)))
}

fn centres_on(rows: &Rows<'_>, chosen: &[usize], distance: Distance) -> Centres {
    Centres::new(rows.x().take(chosen).into_vec(), rows.x().columns(), distance)
}

/// Draws rows, each with a chance in proportion to its weight.
pub(super) struct Lottery {
    rows: usize,
    /// The running total of the weights, unless all are 1.
    running: Option<Vec<f64>>,
}

impl Lottery {
    pub fn new(rows: &Rows<'_>) -> Self {
        Self { rows: rows.len(), running: rows.weights().map(|weights| running_totals(weights.iter().copied())) }
    }

    pub fn draw(&self, rng: &mut Rng) -> usize {
        let share = rng.uniform();
        match &self.running {
            Some(running) => place_of(share * running[self.rows - 1], running),
            None => (share * self.rows as f64) as usize,
        }
    }
}

pub(super) fn running_totals(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let add = |total: &mut f64, value| {
        *total += value;
        Some(*total)
    };
    values.scan(0.0, add).collect()
}

/// The value, never a zero, in whose stretch of the `running` totals `point` lies.
pub(super) fn place_of(point: f64, running: &[f64]) -> usize {
    running.partition_point(|&sum| sum <= point && sum < running[running.len() - 1])
}

/// Draws the first centres, no two of them equal. There must be enough distinct rows.
pub(super) fn seed(
    rows: &Rows<'_>,
    clusters: usize,
    init: Init,
    distance: Distance,
    rng: &mut Rng,
    run: &Run,
) -> Result<Centres> {
    let lottery = Lottery::new(rows);
    if init == Init::RandomRows {
        // Where a few rows have nearly all the weight, the others are taken as they come.
        let candidates = (0..DRAWS_PER_CLUSTER * clusters).map(|_| lottery.draw(rng)).chain(0..rows.len());
        return Ok(centres_on(rows, &distinct_rows(rows, candidates, clusters, run)?, distance));
    }
    let mut chosen = vec![lottery.draw(rng)];
    let mut cover = Cover::around(rows, &centres_on(rows, &chosen, distance), run)?;
    while chosen.len() < clusters {
        chosen.push(cover.add_drawn(clusters, rng, run)?.ok_or_else(underflow)?);
    }
    Ok(centres_on(rows, &chosen, distance))
}

/// Moves the centre of each cluster that has no weight to the row farthest from every other centre.
pub(super) fn refill_empty(rows: &Rows<'_>, centres: Centres, weights: &[f64], run: &Run) -> Result<Centres> {
    let is_empty: Vec<bool> = weights.iter().map(|&weight| weight == 0.0).collect();
    replace(rows, centres, &is_empty, run, |cover| cover.add_best(&[cover.farthest()?], run).map(Some))
}

/// Draws the centres that are `unwanted` anew, as k-means++ would, while there are rows apart from the others.
pub(super) fn redraw(
    rows: &Rows<'_>,
    centres: Centres,
    unwanted: &[bool],
    rng: &mut Rng,
    run: &Run,
) -> Result<Centres> {
    replace(rows, centres, unwanted, run, |cover| cover.add_drawn(unwanted.len(), rng, run))
}

fn replace(
    rows: &Rows<'_>,
    centres: Centres,
    unwanted: &[bool],
    run: &Run,
    mut choose: impl FnMut(&mut Cover<'_>) -> Result<Option<usize>>,
) -> Result<Centres> {
    if !unwanted.contains(&true) {
        return Ok(centres);
    }
    let kept = centres.iter().zip(unwanted).filter(|(_, unwanted)| !**unwanted).flat_map(|(centre, _)| centre);
    let (mut cover, mut values) =
        (Cover::around(rows, &centres.moved_to(kept.copied().collect()), run)?, centres.values);
    for (centre, _) in values.chunks_exact_mut(centres.columns).zip(unwanted).filter(|(_, unwanted)| **unwanted) {
        if let Some(row) = choose(&mut cover)? {
            centre.copy_from_slice(&rows.x().take(&[row]).into_vec());
        }
    }
    Ok(Centres::new(values, centres.columns, centres.distance))
}

/// How well the centres chosen so far cover the rows.
struct Cover<'a> {
    rows: &'a Rows<'a>,
    distance: Distance,
    patches: Vec<Patch>,
}

/// Some consecutive rows of a [`Cover`].
struct Patch {
    first: usize,
    /// Each row's cost at its nearest centre, and their weighted sum.
    gaps: Vec<f64>,
    total: f64,
    /// Each row's cost at each of the candidates that were last tried.
    costs: Vec<f64>,
}

impl<'a> Cover<'a> {
    fn around(rows: &'a Rows<'a>, centres: &Centres, run: &Run) -> Result<Self> {
        let size = rows.x().block_rows();
        let patches = run.try_map((0..rows.len()).step_by(size), |first| {
            let mut scratch = Vec::new();
            let block = rows.block(first..rows.len().min(first + size), &mut scratch);
            let cheapest = centres.cheapest(block.x, &mut Vec::new()).ok_or_else(overflow)?;
            let gaps: Vec<f64> = cheapest.into_iter().map(|(_, cost)| cost).collect();
            let total = gaps.iter().enumerate().map(|(row, gap)| block.weight(row) * gap).sum();
            Ok(Patch { first, gaps, total, costs: Vec::new() })
        })?;
        Ok(Self { rows, distance: centres.distance, patches })
    }

    /// Makes a centre of the best of a few rows drawn by their weighted gaps, unless all gaps are 0.
    fn add_drawn(&mut self, clusters: usize, rng: &mut Rng, run: &Run) -> Result<Option<usize>> {
        let running = running_totals(self.patches.iter().map(|patch| patch.total));
        let total = running[running.len() - 1];
        if !total.is_finite() {
            return Err(overflow());
        }
        if total == 0.0 {
            return Ok(None);
        }
        let mut draw = |_| {
            let point = rng.uniform() * total;
            let place = place_of(point, &running);
            let (patch, before) = (&self.patches[place], if place == 0 { 0.0 } else { running[place - 1] });
            let shares = patch.gaps.iter().enumerate().map(|(row, gap)| self.rows.weight(patch.first + row) * gap);
            patch.first + place_of(point - before, &running_totals(shares))
        };
        let candidates: Vec<usize> = (0..candidates_for(clusters)).map(&mut draw).collect();
        self.add_best(&candidates, run).map(Some)
    }

    fn farthest(&self) -> Result<usize> {
        let gaps = self.patches.iter().flat_map(|patch| &patch.gaps).enumerate();
        let apart = gaps.filter(|&(row, &gap)| self.rows.weight(row) > 0.0 && gap > 0.0);
        apart.min_by(|a, b| b.1.total_cmp(a.1)).map(|(row, _)| row).ok_or_else(underflow)
    }

    /// Makes a centre of the candidate row that leaves the least inertia, and returns it.
    fn add_best(&mut self, candidates: &[usize], run: &Run) -> Result<usize> {
        let (rows, count, centres) = (self.rows, candidates.len(), centres_on(self.rows, candidates, self.distance));
        let totals = run.try_map(&mut self.patches, |patch| {
            let (mut scratch, mut totals) = (Vec::new(), vec![0.0; count]);
            let block = rows.block(patch.first..patch.first + patch.gaps.len(), &mut scratch);
            centres.costs(block.x, &mut patch.costs);
            for (row, (costs, &gap)) in patch.costs.chunks_exact(count).zip(&patch.gaps).enumerate() {
                totals.iter_mut().zip(costs).for_each(|(total, cost)| *total += block.weight(row) * cost.min(gap));
            }
            Ok(totals)
        })?;
        let best = first_least((0..count).map(|candidate| totals.iter().map(|totals| totals[candidate]).sum()));
        run.map(self.patches.iter_mut().zip(totals), |(patch, totals)| {
            patch
                .gaps
                .iter_mut()
                .zip(patch.costs.chunks_exact(count))
                .for_each(|(gap, costs)| *gap = gap.min(costs[best]));
            patch.total = totals[best];
        });
        Ok(candidates[best])
    }
}

/// How many rows k-means++ tries for each centre.
pub(super) fn candidates_for(clusters: usize) -> usize {
    2 + (clusters as f64).ln() as usize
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
