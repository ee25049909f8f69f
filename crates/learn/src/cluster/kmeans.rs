//! k-means by Lloyd's algorithm.

use schuss_core::{Abilities, History, Learner, Params, Reach, Result, Rows, Run, Task, WarningKind};
use schuss_kernels::distances::squared_distance;

use super::bounds::Bounds;
use super::centres::Centres;
use super::seeding::{first_least, refill_empty, seed, too_few_rows};
use super::{Centroids, Distance, Init, lloyd, medians, spread};
use crate::distributed::{Spread, needs_one_machine};

/// What both kinds of k-means can do.
pub(super) const ABILITIES: Abilities = Abilities {
    tasks: &[Task::Unsupervised],
    sparse: true,
    missing: false,
    categories: false,
    needs_scaling: true,
    // The starts are drawn from the rows, so they depend on where the copies stand.
    weights_equal_copies: false,
    reach: Reach::RowState,
};

/// Groups rows into clusters around their means.
///
/// It minimises the inertia `Σᵢ wᵢ · minₖ ‖xᵢ − cₖ‖²` over the centres `cₖ`, by giving each row to
/// its nearest centre and moving each centre to the mean of its rows, in turn. That finds a local
/// minimum, so the best of several starts is kept. A start given to [`Learner::fit_from`] is the
/// only one tried. A centre that loses all its rows moves to the row farthest from the others.
///
/// With another [`Distance`] the sum is of the distances themselves, and the centres are mean
/// directions (spherical k-means) or medians (k-medians).
///
/// ```
/// use schuss_core::{Learner, Matrix, Rows};
/// use schuss_learn::cluster::KMeans;
///
/// let rows = Rows::new(Matrix::from_rows(&[[0.0], [2.0], [10.0], [12.0]]));
/// assert_eq!(KMeans::new().clusters(2).fit(&rows)?.inertia(), Some(4.0));
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug, Params)]
#[params(name = "kmeans")]
pub struct KMeans {
    /// The number of clusters.
    #[param(default = 8, min = 1, search = Log(2.0, 64.0), raises = Variance)]
    clusters: usize,
    /// How many random starts are tried.
    #[param(default = 10, min = 1, max = 100_000)]
    restarts: usize,
    /// The most steps from each start; with 0, the first centres stay.
    #[param(default = 300)]
    max_iterations: usize,
    /// Stop once the centres' squared moves add up to this share of a column's variance within the
    /// clusters. With 0, go on until no row changes cluster.
    #[param(default = 1e-4, min = 0)]
    tolerance: f64,
    /// How the first centres are drawn: k-means++ or random rows.
    #[param(default = Init::PlusPlus)]
    init: Init,
    /// How far a row is from a centre: Euclidean, cosine or Manhattan.
    #[param(default = Distance::Euclidean)]
    distance: Distance,
    /// Whether fewer distinct rows than clusters give repeated centres and a warning, not an error.
    #[param(default = false)]
    repeat_centres: bool,
}

/// Where one start led.
struct Descent {
    model: Centroids,
    cost: f64,
    settled: bool,
}

impl Learner for KMeans {
    type Model = Centroids;

    fn abilities(&self) -> Abilities {
        ABILITIES
    }

    fn takes_pages(&self) -> bool {
        self.distance != Distance::Manhattan
    }

    fn train(&self, rows: &Rows<'_>, start: Option<&Centroids>, run: &Run) -> Result<Centroids> {
        if rows.pages().is_some() && start.is_none() {
            return self.train(rows, Some(&self.train(&rows.held(), None, run)?), run);
        }
        let prepared = self.distance.prepare(rows, run)?;
        let rows = &prepared.with_features(prepared.x().by_rows(run))?.with_pages(prepared.pages().cloned());
        let start = start.map(|start| start.as_start(self.clusters, rows.x().columns(), self.distance)).transpose()?;
        if let Some(model) = too_few_rows(rows, self.clusters, self.distance, self.repeat_centres, run)? {
            return Ok(model);
        }
        let descend = |centres: Centres, run: &Run| {
            let mut bounds = None;
            let step = |centres: &Centres| match self.distance {
                Distance::Manhattan => medians::step(rows, centres, run),
                _ if rows.x().is_sparse() || rows.pages().is_some() => lloyd::step(rows, centres, run),
                _ => bounds.get_or_insert_with(|| Bounds::new(rows, centres)).step(centres, run),
            };
            self.descend(
                centres,
                rows.total_weight(),
                step,
                |moved, weights| refill_empty(rows, moved, weights, run),
                run,
            )
        };
        let restart = |restart: u64| {
            descend(
                seed(rows, self.clusters, self.init, self.distance, &mut run.rng(restart), run)?,
                &run.part(restart),
            )
        };
        let descents = match start {
            Some(centres) => vec![descend(centres, run)?],
            None => run.try_map(0..self.restarts as u64, restart)?,
        };
        Ok(self.best_of(descents, run))
    }
}

impl KMeans {
    pub(crate) fn train_spread(&self, rows: &Spread<'_>, start: Option<&Centroids>, run: &Run) -> Result<Centroids> {
        if self.distance != Distance::Euclidean {
            return Err(needs_one_machine("k-means by another distance than the Euclidean"));
        }
        rows.require_finite()?;
        let descend = |centres: Centres, run: &Run| {
            let refill = |moved, weights: &[f64]| spread::refill_empty(rows, moved, weights);
            self.descend(centres, rows.all.weight, |centres| spread::step(rows, centres), refill, run)
        };
        let restart = |at: u64| descend(spread::seed(rows, self.clusters, self.init, &mut run.rng(at))?, &run.part(at));
        let descents = match start {
            Some(start) => vec![descend(start.as_start(self.clusters, rows.columns(), self.distance)?, run)?],
            None => (0..self.restarts as u64).map(restart).collect::<Result<_>>()?,
        };
        Ok(self.best_of(descents, run))
    }

    fn best_of(&self, mut descents: Vec<Descent>, run: &Run) -> Centroids {
        let best = descents.swap_remove(first_least(descents.iter().map(|descent| descent.cost)));
        if !best.settled && self.tolerance > 0.0 {
            let message = format!("k-means did not converge in {} steps; raise max_iterations", self.max_iterations);
            run.warn(WarningKind::Convergence, message);
        }
        best.model
    }

    /// A `step` gives each row to its nearest centre, and finds the best centre for each cluster's rows.
    /// `refill` moves the centres whose clusters have no weight.
    fn descend(
        &self,
        mut centres: Centres,
        total_weight: f64,
        mut step: impl FnMut(&Centres) -> Result<lloyd::Step>,
        refill: impl Fn(Centres, &[f64]) -> Result<Centres>,
        run: &Run,
    ) -> Result<Descent> {
        let cells = total_weight * centres.columns as f64;
        let (mut history, mut last_fingerprint, mut moved) = (History::default(), None, 0.0);
        loop {
            let step = step(&centres)?;
            history.training.push(step.cost);

            let variance = (step.cost / cells).powi(if self.distance == Distance::Manhattan { 2 } else { 1 });
            let is_still = history.iterations > 0 && moved <= self.tolerance * variance;
            let unchanged = last_fingerprint.replace(step.fingerprint) == Some(step.fingerprint);
            let settled = (unchanged || is_still) && !step.weights.contains(&0.0);
            if settled || history.iterations == self.max_iterations {
                // The step that finds nothing to move counts too.
                if settled && !is_still && history.iterations < self.max_iterations {
                    history.iterations += 1;
                    history.training.push(step.cost);
                }
                return Ok(Descent {
                    model: Centroids::trained(centres, step.weights, history),
                    cost: step.cost,
                    settled,
                });
            }

            let next = refill(centres.moved_to(step.centres), &step.weights)?;
            moved = squared_distance(&next.values, &centres.values);
            centres = next;
            history.iterations += 1;
            run.progress("moving centres", history.iterations, self.max_iterations);
        }
    }
}
