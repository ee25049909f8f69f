//! k-means by Lloyd's algorithm.

use schuss_core::{
    Abilities, Choice, Error, History, Learner, Model, Params, Reach, Result, Rows, Run, Task, WarningKind,
};
use schuss_kernels::distances::squared_distance;

use super::Centroids;
use super::centres::{Centres, overflow};
use super::lloyd::LloydStep;
use super::seeding::{distinct_rows, first_least, refill_empty, seed};

/// How the first centres are drawn from the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Init {
    /// Greedy k-means++: each centre is the best of a few rows, drawn by their squared distance
    /// from the centres before it.
    PlusPlus,
    /// Different rows, drawn by weight alone.
    RandomRows,
}

/// Groups rows into clusters around their means.
///
/// It minimises the inertia `Σᵢ wᵢ · minₖ ‖xᵢ − cₖ‖²` over the centres `cₖ`, by giving each row to
/// its nearest centre and moving each centre to the mean of its rows, in turn. That finds a local
/// minimum, so the best of several starts is kept. A start given to [`Learner::fit_from`] is the
/// only one tried. A centre that loses all its rows moves to the row farthest from the others.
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
    /// The most steps from each start.
    #[param(default = 300, min = 1)]
    max_iterations: usize,
    /// Stop once the centres' squared moves add up to this share of a column's variance within the
    /// clusters. With 0, go on until no row changes cluster.
    #[param(default = 1e-4, min = 0)]
    tolerance: f64,
    /// How the first centres are drawn: k-means++ or random rows.
    #[param(default = Init::PlusPlus)]
    init: Init,
    /// Whether fewer distinct rows than clusters give repeated centres and a warning, not an error.
    #[param(default = false)]
    repeat_centres: bool,
}

/// Where one start led.
struct Descent {
    model: Centroids,
    inertia: f64,
    settled: bool,
}

impl Learner for KMeans {
    type Model = Centroids;

    fn abilities(&self) -> Abilities {
        Abilities {
            tasks: &[Task::Unsupervised],
            sparse: true,
            missing: false,
            categories: false,
            needs_scaling: true,
            // The starts are drawn from the rows, so they depend on where the copies stand.
            weights_equal_copies: false,
            reach: Reach::RowState,
        }
    }

    fn train(&self, rows: &Rows<'_>, start: Option<&Centroids>, run: &Run) -> Result<Centroids> {
        rows.x().require_finite(run)?;
        let distinct = distinct_rows(rows, self.clusters, run)?;
        let start = start.map(|start| self.given_centres(start, rows)).transpose()?;
        if distinct.len() < self.clusters {
            return self.centre_on_each(&distinct, rows, run);
        }
        let best = match start {
            Some(centres) => self.descend(rows, centres, run)?,
            None => self.best_of_restarts(rows, run)?,
        };
        if !best.settled && self.tolerance > 0.0 {
            let message = format!("k-means did not converge in {} steps; raise max_iterations", self.max_iterations);
            run.warn(WarningKind::Convergence, message);
        }
        Ok(best.model)
    }
}

impl KMeans {
    /// With too few `distinct` rows, each is a centre, and the clusters left over stay empty.
    fn centre_on_each(&self, distinct: &[usize], rows: &Rows<'_>, run: &Run) -> Result<Centroids> {
        let (found, clusters) = (distinct.len(), self.clusters);
        let cause = format!("there are fewer distinct rows ({found}) than clusters ({clusters})");
        if !self.repeat_centres || rows.len() < clusters {
            return Err(Error::data(cause).with_help(format!("set clusters to {found} or fewer")));
        }
        run.warn(WarningKind::Convergence, format!("{cause}, so some centres are repeated and have no rows"));
        let chosen: Vec<usize> = distinct.iter().copied().cycle().take(clusters).collect();
        let centres = Centres::new(rows.x().take(&chosen).into_vec(), rows.x().columns());
        Ok(Centroids { centres, history: History { iterations: 1, training: vec![0.0; 2], validation: Vec::new() } })
    }

    fn given_centres(&self, start: &Centroids, rows: &Rows<'_>) -> Result<Centres> {
        let (given, needed) = ((start.clusters(), start.inputs()), (self.clusters, rows.x().columns()));
        if given != needed {
            return Err(Error::usage(format!(
                "the start has {} centres of {} columns, but {} of {} are needed",
                given.0, given.1, needed.0, needed.1
            )));
        }
        Ok(start.centres.clone())
    }

    fn best_of_restarts(&self, rows: &Rows<'_>, run: &Run) -> Result<Descent> {
        let mut descents = run.try_map(0..self.restarts as u64, |restart| {
            let centres = seed(rows, self.clusters, self.init, &mut run.rng(restart), run)?;
            self.descend(rows, centres, &run.part(restart))
        })?;
        Ok(descents.swap_remove(first_least(descents.iter().map(|descent| descent.inertia))))
    }

    fn descend(&self, rows: &Rows<'_>, mut centres: Centres, run: &Run) -> Result<Descent> {
        let cells = rows.total_weight() * centres.columns as f64;
        let (mut history, mut last_fingerprint, mut moved) = (History::default(), None, f64::INFINITY);
        loop {
            // Give each row to its nearest centre.
            let totals = rows.sum(&LloydStep { centres: &centres }, run)?;
            let inertia = totals.inertia;
            if !inertia.is_finite() {
                return Err(overflow());
            }
            history.training.push(inertia);

            let unchanged = last_fingerprint.replace(totals.fingerprint) == Some(totals.fingerprint);
            let settled = (unchanged || moved <= self.tolerance * inertia / cells) && !totals.weights.contains(&0.0);
            if settled || history.iterations == self.max_iterations {
                let centres = Centres::new(centres.values, centres.columns);
                return Ok(Descent { model: Centroids { centres, history }, inertia, settled });
            }

            // Move each centre to the mean of its rows.
            let mut means = totals.means(&centres, rows.x().is_sparse());
            refill_empty(rows, &mut means, &totals.weights, run)?;
            moved = squared_distance(&means, &centres.values);
            centres = Centres::new(means, centres.columns);
            history.iterations += 1;
            run.progress("moving centres", history.iterations, self.max_iterations);
        }
    }
}
