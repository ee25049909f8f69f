//! k-means from small random batches of rows.

use std::borrow::Cow;

use schuss_core::{Abilities, Error, History, Learner, Params, Result, Rng, Rows, Run};
use schuss_kernels::distances::squared_distance;

use super::centres::Centres;
use super::distance::make_unit;
use super::kmeans::ABILITIES;
use super::seeding::{Lottery, distinct_rows, first_least, redraw, refill_empty, seed, too_few_rows};
use super::{Centroids, Distance, Init, lloyd};

/// Groups very many rows into clusters quickly, at a slightly higher inertia than k-means.
///
/// It minimises what [`KMeans`](super::KMeans) does. Each step gives a random batch of rows to their
/// nearest centres, and each centre is the mean of all the rows that it has been given so far. One
/// that is given too few is drawn anew.
///
/// ```
/// use schuss_core::{Learner, Matrix, Model, Rows};
/// use schuss_learn::cluster::MiniBatchKMeans;
///
/// let x = Matrix::new(9000, 1, (0..9000).map(|row| f64::from(row % 2 * 50 + row % 7)).collect::<Vec<_>>())?;
/// let clusters = MiniBatchKMeans::new().clusters(2).fit(&Rows::new(x.view()))?.predict(&x)?;
/// assert!(clusters[0] != clusters[1] && clusters == clusters[..2].repeat(4500));
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug, Params)]
#[params(name = "mini_batch_kmeans")]
pub struct MiniBatchKMeans {
    /// The number of clusters.
    #[param(default = 8, min = 1, search = Log(2.0, 64.0), raises = Variance)]
    clusters: usize,
    /// The rows in each step.
    #[param(default = 1024, min = 1)]
    batch_size: usize,
    /// The batches hold at most so many times all the rows.
    #[param(default = 100, min = 1)]
    epochs: usize,
    /// Stop after so many steps in which the smoothed inertia has not fallen; none never does.
    #[param(default = Some(10), min = 0)]
    patience: Option<usize>,
    /// Stop once the centres' squared moves add up to this share of a column's variance within the clusters.
    #[param(default = 0.0, min = 0)]
    tolerance: f64,
    /// A centre with less than this share of the largest one's rows is drawn anew.
    #[param(default = 0.01, min = 0)]
    least_share: f64,
    /// How many random starts are compared; only the best is trained.
    #[param(default = 3, min = 1, max = 100_000)]
    restarts: usize,
    /// The rows that a start is drawn from; none is three batches. It is at least three for each cluster.
    #[param(default = None, min = 1)]
    sample_size: Option<usize>,
    /// How the first centres are drawn: k-means++ or random rows.
    #[param(default = Init::PlusPlus)]
    init: Init,
    /// How far a row is from a centre: Euclidean or cosine.
    #[param(default = Distance::Euclidean)]
    distance: Distance,
    /// Whether the rows are one batch of a stream: one step is taken, from where the start left off.
    #[param(default = false)]
    streaming: bool,
    /// Whether fewer distinct rows than clusters give repeated centres and a warning, not an error.
    #[param(default = false)]
    repeat_centres: bool,
}

/// The centres so far, and the weight of the rows that each is the mean of.
struct Progress {
    centres: Centres,
    weights: Vec<f64>,
    steps: usize,
}

impl Learner for MiniBatchKMeans {
    type Model = Centroids;

    fn abilities(&self) -> Abilities {
        ABILITIES
    }

    fn train(&self, rows: &Rows<'_>, start: Option<&Centroids>, run: &Run) -> Result<Centroids> {
        if self.distance == Distance::Manhattan {
            return Err(Error::usage(
                "mini-batch k-means keeps running means, and the Manhattan distance needs medians",
            )
            .with_help("use kmeans for it"));
        }
        let rows = &*self.distance.prepare(rows, run)?;
        let given = start.map(|start| start.as_start(self.clusters, rows.x().columns(), self.distance)).transpose()?;
        let resumed = start.filter(|_| self.streaming);
        if resumed.is_none()
            && let Some(model) = too_few_rows(rows, self.clusters, self.distance, self.repeat_centres, run)?
        {
            return Ok(model);
        }
        let (lottery, steps) = (Lottery::new(rows), resumed.map_or(0, |start| start.history.iterations));
        let rng = &mut run.rng(steps as u64);
        let centres = given.map_or_else(|| self.best_start(rows, &lottery, rng, run), Ok)?;
        let weights = resumed.map_or_else(|| vec![0.0; self.clusters], |start| start.weights.clone());
        let mut progress = Progress { centres, weights, steps };
        match self.streaming {
            true => self.step(&mut progress, rows, rng, run).map(drop)?,
            false => self.descend(&mut progress, rows, &lottery, rng, run)?,
        }

        let mut last = lloyd::step(rows, &progress.centres, run)?;
        if !self.streaming && last.weights.contains(&0.0) {
            progress.centres = refill_empty(rows, progress.centres, &last.weights, run)?;
            last = lloyd::step(rows, &progress.centres, run)?;
        }
        let history = History { iterations: progress.steps, training: vec![last.cost], validation: Vec::new() };
        Ok(Centroids::trained(progress.centres, progress.weights, history))
    }
}

impl MiniBatchKMeans {
    /// One step on the next rows of a stream, from the centres and weights of the `earlier` model.
    pub fn partial_fit(&self, rows: &Rows<'_>, earlier: Option<&Centroids>, run: &Run) -> Result<Centroids> {
        self.clone().streaming(true).fit_from(rows, earlier, run)
    }

    /// Each start is drawn from a sample of its own, and all are compared on another.
    fn best_start(&self, rows: &Rows<'_>, lottery: &Lottery, rng: &mut Rng, run: &Run) -> Result<Centres> {
        let size = self.sample_size.unwrap_or(self.batch_size.saturating_mul(3)).max(3 * self.clusters);
        let (judges, streams) = (sample(rows, size, lottery, rng), rng.bits());
        let mut starts = run.try_map(0..self.restarts as u64, |restart| {
            let rng = &mut Rng::stream(streams, restart);
            let drawn = sample(rows, size, lottery, rng);
            let is_varied = distinct_rows(&drawn, 0..drawn.len(), self.clusters, run)?.len() == self.clusters;
            let centres =
                seed(if is_varied { &drawn } else { rows }, self.clusters, self.init, self.distance, rng, run)?;
            Ok((lloyd::step(&judges, &centres, run)?.cost, centres))
        })?;
        Ok(starts.swap_remove(first_least(starts.iter().map(|start| start.0))).1)
    }

    fn descend(
        &self,
        progress: &mut Progress,
        rows: &Rows<'_>,
        lottery: &Lottery,
        rng: &mut Rng,
        run: &Run,
    ) -> Result<()> {
        let size = self.batch_size.min(rows.len());
        let (most_steps, smoothing) =
            (self.epochs.saturating_mul(rows.len()) / size, 2.0 * size as f64 / rows.len() as f64);
        let (mut smoothed, mut least, mut stale) = (None, f64::INFINITY, 0);
        while progress.steps < most_steps {
            let (cost, moved) = self.step(progress, &sample(rows, size, lottery, rng), rng, run)?;
            run.progress("moving centres", progress.steps, most_steps);
            // The first batch's cost is that of the start, and says nothing of the descent.
            if progress.steps == 1 {
                continue;
            }
            let level = smoothed.map_or(cost, |level| level + smoothing.min(1.0) * (cost - level));
            (smoothed, least, stale) = (Some(level), least.min(level), if level < least { 0 } else { stale + 1 });
            let is_still = self.tolerance > 0.0 && moved <= self.tolerance * cost / rows.x().columns() as f64;
            if is_still || self.patience.is_some_and(|patience| stale >= patience) {
                break;
            }
        }
        Ok(())
    }

    /// Returns the batch's mean cost before the step, and the sum of the centres' squared moves.
    fn step(&self, progress: &mut Progress, batch: &Rows<'_>, rng: &mut Rng, run: &Run) -> Result<(f64, f64)> {
        const ROWS_PER_REVIEW: usize = 10;
        let (before, weights) = (&progress.centres, &mut progress.weights);
        let mut step = lloyd::step(batch, before, run)?;
        let clusters = step.centres.chunks_exact_mut(before.columns).zip(before.iter());
        for ((centre, old), (weight, &added)) in clusters.zip(weights.iter_mut().zip(&step.weights)) {
            *weight += added;
            let share = if added > 0.0 { added / *weight } else { 0.0 };
            centre.iter_mut().zip(old).for_each(|(new, old)| *new = old + share * (*new - old));
            if self.distance == Distance::Cosine && !make_unit(centre) {
                centre.copy_from_slice(old);
            }
        }
        let mut after = before.moved_to(step.centres);
        progress.steps = progress.steps.saturating_add(1);

        // A centre is judged only after enough rows to have had its share.
        if progress.steps.is_multiple_of((ROWS_PER_REVIEW * self.clusters).div_ceil(batch.len())) {
            let least = self.least_share.min(1.0) * weights.iter().copied().fold(0.0, f64::max);
            let starved: Vec<bool> = weights.iter().map(|&weight| weight < least).collect();
            after = redraw(batch, after, &starved, rng, run)?;
            // With a weight like the others', a new centre is not given up again at once.
            let modest = weights.iter().copied().filter(|&weight| weight >= least).fold(f64::INFINITY, f64::min);
            weights.iter_mut().for_each(|weight| *weight = weight.max(modest));
        }
        let moved = squared_distance(&after.values, &before.values);
        progress.centres = after;
        Ok((step.cost / batch.total_weight(), moved))
    }
}

/// `size` rows drawn by weight, or all the rows if there are no more.
fn sample<'a>(rows: &'a Rows<'a>, size: usize, lottery: &Lottery, rng: &mut Rng) -> Cow<'a, Rows<'a>> {
    if size >= rows.len() {
        return Cow::Borrowed(rows);
    }
    Cow::Owned(Rows::new(rows.x().take(&(0..size).map(|_| lottery.draw(rng)).collect::<Vec<_>>())))
}
