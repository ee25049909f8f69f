//! Making a boosted leaf's histogram, and from that the plan of its split.

use std::sync::{Mutex, PoisonError};

use schuss_core::Rng;
use schuss_kernels::trees::histogram::{self, Gathered, Sums};

use super::grow::{Grower, Leaf, share_of};
use super::selection::Section;
use super::split::{Ranking, Search, Split};
use super::trends::Bounds;

/// Below this many histogram updates, handing work to another thread costs more than it saves.
const PARALLEL_UPDATES: usize = 1 << 15;

/// Each section's running sums, so that any cut's side is a difference.
pub(super) type Histogram = Vec<Vec<Sums>>;

/// Things worth keeping from one use to the next, because making them costs more than clearing them.
#[derive(Default)]
pub(super) struct Pool<T>(Mutex<Vec<T>>);

impl<T: Default> Pool<T> {
    fn take(&self) -> T {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default()
    }

    pub fn give(&self, item: T) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(item);
    }

    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let mut item = self.take();
        let result = work(&mut item);
        self.give(item);
        result
    }
}

/// Memory that lasts from tree to tree.
#[derive(Default)]
pub(super) struct Room {
    pub histograms: Pool<Histogram>,
    pub spare_rows: Pool<Vec<u32>>,
    parts: Pool<Vec<Sums>>,
    gathered: Pool<Gathered>,
    rankings: Pool<Ranking>,
}

/// What the search of each section must know about a leaf.
pub(super) struct Brief {
    seed: u64,
    depth: usize,
    bounds: Bounds,
    /// The candidates that it may use, rising, unless it may use all.
    subset: Option<Vec<usize>>,
}

impl Grower<'_> {
    /// Sums a leaf's rows and makes its plan. Given its sibling and their parent's histogram, plans the sibling too.
    pub fn survey(&self, leaf: &mut Leaf<'_>, mut sibling: Option<(&mut Leaf<'_>, Histogram)>) {
        let (sections, rows, mut own) = (&self.selection.sections, &*leaf.rows, self.room.histograms.take());
        own.resize_with(sections.len(), Vec::new);
        let (brief, other_brief) = (self.brief(leaf), sibling.as_ref().map(|(sibling, _)| self.brief(sibling)));
        let threads = self.run.threads().div_ceil(sections.len());
        let work = |(section, own, parent): (&Section, &mut Vec<Sums>, Option<&mut Vec<Sums>>)| {
            let mut parent = parent.map(Vec::as_mut_slice);
            self.sum(section, rows, threads, own);
            histogram::run_up(own, section.cells, parent.as_deref_mut());
            let first = || self.search(&brief, section, own);
            let second = || self.search(other_brief.as_ref()?, section, parent.as_deref()?);
            let worth_a_thread = threads > 1 && parent.is_some() && 4 * section.cells > PARALLEL_UPDATES;
            if worth_a_thread { self.run.join(first, second) } else { (first(), second()) }
        };
        let mut of_parent = sibling.iter_mut().flat_map(|(_, histogram)| histogram);
        let tasks = sections.iter().zip(&mut own).map(|(section, own)| (section, own, of_parent.next()));
        let better = |a: Option<Split>, b: Option<Split>| a.into_iter().chain(b).reduce(Split::or_better);
        let merge = |a: (_, _), b: (_, _)| (better(a.0, b.0), better(a.1, b.1));
        let updates = rows.len() * self.selection.candidates.len() + 4 * self.selection.cells;
        let splits = match sections.len() > 1 && updates > PARALLEL_UPDATES {
            true => self.run.map(tasks, work).into_iter().reduce(merge),
            false => tasks.map(work).reduce(merge),
        };
        let (split, other_split) = splits.unwrap_or_default();
        leaf.sums = self.total(&sections[0], &own[0]);
        self.plan(leaf, split, own);
        if let Some((sibling, histogram)) = sibling {
            self.plan(sibling, other_split, histogram);
        }
    }

    pub fn brief(&self, leaf: &Leaf<'_>) -> Brief {
        let (seed, count) = (self.seed.wrapping_add(leaf.node as u64), self.selection.candidates.len());
        let (groups, share) = (self.shape.interactions, self.shape.split_columns);
        let subset = (share < 1.0 || !groups.is_empty()).then(|| {
            let open =
                Vec::from_iter(groups.iter().filter(|group| leaf.path.iter().all(|column| group.contains(column))));
            let may_join = |&index: &usize| {
                groups.is_empty() || open.iter().any(|group| group.contains(&self.selection.candidates[index].column))
            };
            let allowed: Vec<usize> = (0..count).filter(may_join).collect();
            let wanted = share_of(allowed.len().max(1), share).min(allowed.len());
            Rng::new(!seed).sample(allowed.len(), wanted).into_iter().map(|at| allowed[at]).collect()
        });
        Brief { seed, depth: leaf.depth, bounds: leaf.bounds, subset }
    }

    /// Sums are exact, so the `parts` may depend on the number of threads.
    pub fn sum(&self, section: &Section, rows: &[u32], parts: usize, sums: &mut Vec<Sums>) {
        if parts > 1 && rows.len() * section.candidates.len() > PARALLEL_UPDATES.max(16 * section.cells) {
            let (first, second) = rows.split_at(rows.len() * (parts / 2) / parts);
            return self.room.parts.with(|rest| {
                self.run.join(
                    || self.sum(section, first, parts / 2, sums),
                    || self.sum(section, second, parts - parts / 2, rest),
                );
                histogram::add(&mut sums[..section.cells], rest);
            });
        }
        histogram::clear(sums, section.cells);
        self.room.gathered.with(|gathered| histogram::accumulate(&section.band, rows, self.sums, sums, gathered));
    }

    /// The sums of all rows are those of any one column.
    pub fn total(&self, section: &Section, running: &[Sums]) -> Sums {
        let first = &self.selection.candidates[section.candidates.start];
        running[first.start + first.bins]
    }

    pub fn search(&self, brief: &Brief, section: &Section, running: &[Sums]) -> Option<Split> {
        let total = Some(self.total(section, running)).filter(|&total| self.can_split(brief.depth, total))?;
        let allowed = |index: &usize| brief.subset.as_ref().is_none_or(|subset| subset.binary_search(index).is_ok());
        let seed = brief.seed ^ ((section.candidates.start as u64) << 32);
        let mut random = self.shape.random_thresholds.then(|| Rng::new(seed));
        let search = Search::new(&self.rule, total, random.as_mut(), self.shape.trends, brief.bounds);
        let (candidates, chosen) = (&self.selection.candidates, section.candidates.clone());
        self.room.rankings.with(|ranking| search.best_of(candidates, chosen.filter(allowed), running, ranking))
    }

    fn plan(&self, leaf: &mut Leaf<'_>, split: Option<Split>, histogram: Histogram) {
        // For few rows, summing them again is nearly as quick as subtracting, and holds no memory meanwhile.
        let many_rows = 8 * leaf.rows.len() * self.selection.candidates.len() > self.selection.cells;
        let kept = if split.is_some() && leaf.depth + 1 < self.shape.depth && many_rows {
            Some(histogram)
        } else {
            self.room.histograms.give(histogram);
            None
        };
        leaf.plan = split.map(|split| (split, kept));
    }
}
