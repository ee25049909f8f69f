//! How many clusters the rows suggest, and how sure that is.

use std::ops::{Range, RangeInclusive};

use schuss_core::summary::{ClusterChoice, ClusterTrial, Verdict, count};
use schuss_core::{Learner, Matrix, Model, Output, Result, Rows, Run};
use schuss_learn::cluster::{Centroids, silhouettes};

use super::chance::{categories, cloud, smoothed, word_salad};
use super::gaps::{separate_groups, splits_on_one_category};
use super::space::Space;

/// The search goes up to the first of these that the best number stays well below.
const LIMITS: [usize; 2] = [12, 30];
/// It uses a sample of about so many cells, within these limits of rows.
const SAMPLE_CELLS: usize = 400_000;
const SAMPLE_ROWS: RangeInclusive<usize> = 500..=4000;
/// Silhouettes are taken on so many of them.
const JUDGED_ROWS: usize = 1000;
const ROWS_PER_CLUSTER: usize = 4;
/// With fewer rows, no gap can be told from chance.
const LEAST_ROWS: usize = 20;
const RESTARTS: usize = 6;
/// The sets of rows without groups that a table is compared with.
const CLOUDS: usize = 3;
/// Real groups have a silhouette so far above those.
const LEAST_EXCESS: f64 = 0.02;
/// An elbow is a bend from here on, and counts no further than to the second.
const BEND: f64 = 1.4;
const SHARPEST: f64 = 100.0;
/// A number fits nearly as well as the best with this share of its merit.
const RIVAL: f64 = 0.85;
/// The silhouette's lead over chance has levelled off at this share of its greatest.
const PLATEAU: f64 = 0.75;

/// k-means on a sample, with each number of clusters from 1 up.
pub(super) struct Search {
    /// The sample's rows, in a random order.
    sample: Vec<usize>,
    models: Vec<Centroids>,
    trials: Vec<ClusterTrial>,
    is_text: bool,
    /// The features of each category or flag.
    categories: Vec<Range<usize>>,
}

impl Search {
    pub fn new(space: &Space, run: &Run) -> Result<Self> {
        // What these fits warn of does not reach the final model.
        let (quiet, rng) = (&run.clone().with_sink(|_| {}), &mut run.rng(u64::MAX));
        let sample = draw_sample(space, run);
        let rows = Rows::new(space.rows.x().take(&sample));
        let judged = space.rows.x().take(&sample[..sample.len().min(JUDGED_ROWS)]);
        let smooth = if space.is_text() { rows.x().view() } else { smoothed(space, rows.x(), rng)? };
        let chance = match &space.documents {
            Some(documents) => vec![word_salad(&documents.words, &sample, rng, quiet)?],
            None => (0..CLOUDS).map(|_| cloud(space, &judged, rng, quiet)).collect::<Result<_>>()?,
        };
        let distinct = space.distinct(sample.iter().copied(), LIMITS[1] + 2).len();
        let most = distinct.min((sample.len() / ROWS_PER_CLUSTER).max(2));

        let categories = if space.is_text() { Vec::new() } else { categories(space, rows.x()) };
        let mut search = Self { sample, models: Vec::new(), trials: Vec::new(), is_text: space.is_text(), categories };
        for limit in LIMITS.map(|limit| limit.min(most)) {
            // An elbow is measured against the next two numbers.
            for clusters in search.models.len() + 1..=distinct.min(limit + 2) {
                run.progress("trying numbers of clusters", clusters - 1, limit + 2);
                search
                    .models
                    .push(space.learner(clusters).restarts(RESTARTS).fit_with(&rows, &quiet.part(clusters as u64))?);
            }
            let numbers = search.trials.len() + 2..=limit;
            let models = &search.models[numbers.start() - 1..limit];
            let found = mean_silhouettes(space, &judged, models, quiet)?;
            let by_chance = run.try_map(&chance, |x| chance_silhouettes(space, x, numbers.clone(), quiet))?;
            let separate = run.try_map(models, |model| separate_groups(&smooth, model, quiet))?;
            for (i, clusters) in numbers.enumerate() {
                let inertia = search.inertia(clusters);
                search.trials.push(ClusterTrial {
                    clusters,
                    inertia,
                    elbow: search.elbow(clusters),
                    silhouette: found[i],
                    chance_silhouette: by_chance.iter().map(|each| each[i]).sum::<f64>() / chance.len() as f64,
                    separate: separate[i],
                });
            }
            if limit == most || !search.may_have_more(limit) {
                break;
            }
        }
        Ok(search)
    }

    /// Whether the best number could lie beyond the `limit` that the trials have reached.
    fn may_have_more(&self, limit: usize) -> bool {
        let (best, last) = (self.best(), &self.trials[self.trials.len() - 1]);
        let is_rising = match self.is_text {
            true => best.elbow < BEND,
            false => last.silhouette > best.silhouette && !self.is_mere_sorting(last),
        };
        best.clusters + 2 >= limit || last.separate + 2 >= limit || self.is_real(last) && is_rising
    }

    /// The rows whose silhouettes are taken.
    pub fn judged(&self) -> &[usize] {
        &self.sample[..self.sample.len().min(JUDGED_ROWS)]
    }

    pub fn centroids(&self, clusters: usize) -> Option<&Centroids> {
        self.models.get(clusters - 1)
    }

    /// As a share of one cluster's. It is 0 from where each distinct row has a cluster.
    fn inertia(&self, clusters: usize) -> f64 {
        let of = |clusters| {
            let inertia = self.centroids(clusters).and_then(Centroids::inertia).unwrap_or(0.0);
            // Rows of length 1 have a spread of 1 − cos² around their mean; 1 − cos would always bend at 2.
            if self.is_text { 1.0 - (1.0 - inertia / self.sample.len() as f64).powi(2) } else { inertia }
        };
        of(clusters) / of(1).max(f64::MIN_POSITIVE)
    }

    fn elbow(&self, clusters: usize) -> f64 {
        let fall = |to: usize| (self.inertia(to - 1).max(1e-12) / self.inertia(to).max(1e-12)).ln();
        (fall(clusters) / fall(clusters + 1).max(fall(clusters + 2)).max(1e-3)).clamp(0.1, SHARPEST)
    }

    /// Whether chance cannot explain the clusters. Topics share most of their words, so they need no gaps.
    fn is_real(&self, trial: &ClusterTrial) -> bool {
        excess(trial) > LEAST_EXCESS && (self.is_text || trial.separate > 1)
    }

    fn is_mere_sorting(&self, trial: &ClusterTrial) -> bool {
        splits_on_one_category(&self.models[trial.clusters - 1], &self.categories)
    }

    /// Topics always divide further, so the silhouette's lead over chance only levels off. These trials are at that level.
    fn plateau(&self) -> impl Iterator<Item = &ClusterTrial> {
        let level = PLATEAU * self.trials.iter().map(excess).fold(0.0, f64::max);
        self.trials.iter().filter(move |trial| self.is_real(trial) && excess(trial) >= level)
    }

    fn best(&self) -> ClusterTrial {
        self.is_text.then(|| self.best_for_topics()).flatten().unwrap_or_else(|| self.best_by_merit())
    }

    /// The first bend on the plateau, unless a later one is far sharper; without a bend, the plateau's start.
    fn best_for_topics(&self) -> Option<ClusterTrial> {
        // Among many clusters, the luck of the starts makes slight bends.
        let bends = self.plateau().filter(|trial| trial.elbow >= BEND * (trial.clusters as f64 / 8.0).sqrt().max(1.0));
        let bend = bends.reduce(|best, next| if next.elbow > 2.0 * best.elbow { next } else { best });
        bend.or_else(|| self.plateau().next()).copied()
    }

    /// The trial of most merit, unless its groups are made of smaller ones that stand as clearly apart.
    fn best_by_merit(&self) -> ClusterTrial {
        let rank = |trial: &&ClusterTrial| (self.is_real(trial), !self.is_mere_sorting(trial), merit(trial));
        let first = self.trials.iter().reduce(|best, next| if rank(&next) > rank(&best) { next } else { best });
        let first = first.expect("two clusters are always tried");
        let is_finer = |trial: &&ClusterTrial| {
            let is_as_clear = stands_apart(trial) && excess(trial) >= RIVAL * excess(first).max(LEAST_EXCESS);
            trial.clusters > first.clusters && is_as_clear && !self.is_mere_sorting(trial)
        };
        *self.trials.iter().rfind(is_finer).unwrap_or(first)
    }

    pub fn choice(&self, given: Option<usize>) -> ClusterChoice {
        let best = self.best();
        let is_rival = |trial: &&ClusterTrial| {
            let fits = merit(trial) >= RIVAL * merit(&best) || trial.clusters > best.clusters && stands_apart(trial);
            trial.clusters != best.clusters && self.is_real(trial) && fits && !self.is_mere_sorting(trial)
        };
        let candidates: Vec<_> = if self.is_text { self.plateau().collect() } else { self.trials.iter().collect() };
        let mut rivals: Vec<&ClusterTrial> = candidates.into_iter().filter(is_rival).collect();
        rivals.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
        let mut alternatives: Vec<usize> = rivals.iter().take(3).map(|trial| trial.clusters).collect();
        alternatives.sort_unstable();
        let verdict = match self.is_real(&best) {
            _ if self.sample.len() < LEAST_ROWS => Verdict::Unknown,
            false => Verdict::NoGroups,
            true if stands_apart(&best) && alternatives.is_empty() => Verdict::Clear,
            true => Verdict::Likely,
        };
        ClusterChoice {
            given: given.is_some(),
            suggested: best.clusters,
            message: self.message(&best, verdict, &alternatives, given),
            alternatives,
            verdict,
            rows: self.sample.len(),
            trials: self.trials.clone(),
        }
    }

    fn message(&self, best: &ClusterTrial, verdict: Verdict, alternatives: &[usize], given: Option<usize>) -> String {
        let (clusters, made) = (best.clusters, given.unwrap_or(best.clusters));
        let without = if self.is_text { "with the words shuffled" } else { "for similar rows without groups" };
        let evidence = format!("{:.2}, against {:.2} {without}", best.silhouette, best.chance_silhouette);
        let asked = if made == clusters { String::new() } else { format!("You asked for {}. ", count(made)) };
        match verdict {
            Verdict::Unknown => format!("{} rows are too few to tell real groups from chance.", self.sample.len()),
            Verdict::NoGroups if excess(best) > LEAST_EXCESS => format!(
                "The rows show no separate groups: they do not thin out between any clusters. They are one cloud, of \
                 which these clusters are slices, or else groups that overlap, most likely {clusters} of them."
            ),
            Verdict::NoGroups => format!(
                "The rows show no groups: the silhouette of {clusters} clusters is {evidence}. These clusters are \
                 slices of one cloud, and another number would do as well."
            ),
            Verdict::Clear => format!(
                "{asked}The rows fall into {clusters} clear groups: they thin out between every two, the elbow bends \
                 there, and the silhouette is {evidence}."
            ),
            Verdict::Likely => {
                let mut doubts = Vec::new();
                match best.separate {
                    1 => doubts.push("the clusters shade into each other".to_owned()),
                    fewer if fewer < clusters => {
                        doubts.push(format!("some clusters shade into each other, leaving {fewer} separate groups"))
                    }
                    _ => {}
                }
                doubts.extend((best.elbow < BEND).then(|| "the elbow hardly bends".to_owned()));
                if !alternatives.is_empty() {
                    let numbers: Vec<String> = alternatives.iter().map(usize::to_string).collect();
                    doubts.push(format!("{} would fit too", numbers.join(" or ")));
                }
                format!(
                    "{asked}The rows fall into groups: the silhouette of {clusters} clusters is {evidence}. That \
                     number is the best guess, but not a sure one: {}.",
                    doubts.join("; ")
                )
            }
        }
    }
}

/// The silhouette alone favours a few large groups, and the elbow alone is noisy.
fn merit(trial: &ClusterTrial) -> f64 {
    trial.silhouette * trial.elbow.powf(0.4)
}

fn excess(trial: &ClusterTrial) -> f64 {
    trial.silhouette - trial.chance_silhouette
}

fn stands_apart(trial: &ClusterTrial) -> bool {
    trial.separate == trial.clusters && trial.elbow >= BEND
}

/// Random rows with weight, of which those that are judged are not all alike.
fn draw_sample(space: &Space, run: &Run) -> Vec<usize> {
    let per_row = space.rows.x().stored().div_ceil(space.rows.len());
    let size = (SAMPLE_CELLS / per_row.max(1)).clamp(*SAMPLE_ROWS.start(), *SAMPLE_ROWS.end());
    let mut order = run.rng(u64::MAX - 1).permutation(space.rows.len());
    order.retain(|&row| space.rows.weight(row) > 0.0);
    let other = space.distinct(order.iter().copied(), 2)[1];
    let place = order.iter().position(|&row| row == other).unwrap_or(1);
    order.swap(1, place);
    order.truncate(size);
    order
}

fn mean_silhouettes(space: &Space, x: &Matrix<'_>, models: &[Centroids], run: &Run) -> Result<Vec<f64>> {
    let clusters =
        |model: &Centroids| Ok(model.apply(Output::Prediction, x, run)?.into_vec().iter().map(|&c| c as u32).collect());
    let clusterings: Vec<Vec<u32>> = run.try_map(models, clusters)?;
    let each = silhouettes(x, &clusterings.iter().map(Vec::as_slice).collect::<Vec<_>>(), space.distance(), run)?;
    Ok(each.iter().map(|scores| scores.iter().sum::<f64>() / scores.len() as f64).collect())
}

fn chance_silhouettes(space: &Space, x: &Matrix<'_>, numbers: RangeInclusive<usize>, run: &Run) -> Result<Vec<f64>> {
    let rows = Rows::new(x.view());
    let fit = |clusters| space.learner(clusters).restarts(2).tolerance(1e-2).repeat_centres(true).fit_with(&rows, run);
    let judged: Vec<usize> = (0..x.rows().min(JUDGED_ROWS)).collect();
    mean_silhouettes(space, &x.take(&judged), &run.try_map(numbers, fit)?, run)
}
