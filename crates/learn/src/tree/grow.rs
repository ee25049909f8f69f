//! Growing one tree, best leaf first.

use std::sync::{Mutex, PoisonError};

use schuss_core::{Rng, Run};
use schuss_kernels::histogram::{self, ColumnGroup, CutRule, Cutter, GROUP, MAX_BINS, Sums};

use super::binning::{BinnedColumn, Bins};
use super::grove::{Node, Rule};
use super::split::{Candidate, Search, Side, Split};

/// Below this many histogram updates, handing work to another thread costs more than it saves.
const PARALLEL_UPDATES: usize = 1 << 15;

/// The limits and the randomness of a tree.
pub(super) struct Shape {
    pub leaves: usize,
    pub depth: usize,
    /// The share of the tree's columns that each split may use.
    pub split_columns: f64,
    pub random_thresholds: bool,
}

/// The columns that a tree may use, interleaved for the histogram kernel.
#[derive(Default)]
pub(super) struct Selection<'a> {
    candidates: Vec<Candidate<'a>>,
    groups: Vec<ColumnGroup>,
    bins: usize,
}

impl<'a> Selection<'a> {
    pub fn choose(&mut self, columns: &'a [BinnedColumn], chosen: &[usize], run: &Run) {
        if self.candidates.iter().map(|candidate| &candidate.index).eq(chosen) {
            return;
        }
        (self.bins, self.candidates) = (0, Vec::new());
        for &index in chosen {
            self.candidates.push(Candidate { index, column: &columns[index], start: self.bins });
            self.bins += columns[index].bins.len() + 1;
        }
        self.groups.resize_with(chosen.len().div_ceil(GROUP), ColumnGroup::default);
        run.map(self.groups.iter_mut().zip(self.candidates.chunks(GROUP)), |(group, members)| {
            group.fill(&members.iter().map(|member| (&member.column.rows[..], member.start)).collect::<Vec<_>>());
        });
    }
}

/// Things worth keeping from one use to the next, because making them costs more than clearing them.
#[derive(Default)]
pub(super) struct Pool<T>(Mutex<Vec<T>>);

impl<T: Default> Pool<T> {
    fn take(&self) -> T {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default()
    }

    fn give(&self, item: T) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(item);
    }

    fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let mut item = self.take();
        let result = work(&mut item);
        self.give(item);
        result
    }
}

/// Memory that lasts from tree to tree.
#[derive(Default)]
pub(super) struct Room {
    histograms: Pool<Vec<Sums>>,
    gathered: Pool<Vec<Sums>>,
    spare_rows: Pool<Vec<u32>>,
    cutters: Pool<Box<Cutter>>,
}

/// The rows in a node, each list rising.
pub(super) struct Members<'r> {
    /// Those that the tree learns from.
    pub learners: &'r mut [u32],
    /// Those that only ride along to get their prediction.
    pub riders: &'r mut [u32],
}

/// A node that has no children yet.
pub(super) struct Leaf<'a, 'r> {
    pub node: usize,
    pub members: Members<'r>,
    pub sums: Sums,
    depth: usize,
    /// Its best split, and its histogram if that will save making a child's.
    plan: Option<(Split<'a>, Option<Vec<Sums>>)>,
}

impl Leaf<'_, '_> {
    fn gain(&self) -> f64 {
        self.plan.as_ref().map_or(0.0, |(split, _)| split.gain)
    }
}

pub(super) struct Grower<'a, 'g> {
    pub selection: &'g Selection<'a>,
    /// Each row's gradient, curvature and count.
    pub sums: &'g [Sums],
    pub rule: CutRule,
    pub shape: &'g Shape,
    pub seed: u64,
    pub room: &'g Room,
    pub run: &'g Run,
}

impl<'a> Grower<'a, '_> {
    /// The tree's nodes, with every leaf's value still zero, and its leaves.
    pub fn grow<'r>(&self, members: Members<'r>) -> (Vec<Node>, Vec<Leaf<'a, 'r>>) {
        let histogram = self.histogram(members.learners);
        let first_column = self.selection.candidates[0].column.bins.len() + 1;
        let mut root =
            Leaf { node: 0, members, sums: histogram[..first_column].iter().copied().sum(), depth: 0, plan: None };
        self.plan(&mut root, histogram);

        let (mut nodes, mut open, mut closed) = (vec![self.node(root.sums)], Vec::new(), Vec::new());
        let (mut new_leaves, mut splits_left) = (vec![root], self.shape.leaves - 1);
        loop {
            for leaf in new_leaves {
                if leaf.plan.is_none() {
                    closed.push(leaf);
                } else {
                    open.insert(open.partition_point(|other: &Leaf<'_, '_>| other.gain() < leaf.gain()), leaf);
                }
            }
            let mut batch = Vec::new();
            for leaf in self.sure_to_split(&mut open, splits_left) {
                let Some((split, _)) = &leaf.plan else { continue };
                let first_child = nodes.len();
                nodes[leaf.node].rule = rule_of(split, first_child);
                nodes.extend([self.node(split.left), self.node(leaf.sums - split.left)]);
                batch.push((leaf, first_child));
            }
            if batch.is_empty() {
                break;
            }
            splits_left -= batch.len();
            let children = self.run.map(batch, |(leaf, first_child)| self.divide(leaf, first_child, splits_left > 0));
            new_leaves = children.into_iter().flatten().flatten().collect();
        }
        let unused = open.iter_mut().filter_map(|leaf| leaf.plan.take()?.1);
        unused.for_each(|histogram| self.room.histograms.give(histogram));
        closed.extend(open);
        (nodes, closed)
    }

    /// Takes the best open leaves that are split whatever their betters' descendants gain. With a
    /// limit on depth these can be a whole level, which is then divided in parallel.
    fn sure_to_split<'r>(&self, open: &mut Vec<Leaf<'a, 'r>>, splits_left: usize) -> Vec<Leaf<'a, 'r>> {
        let (mut sure, mut could_be_spent) = (Vec::new(), 0_usize);
        while could_be_spent < splits_left
            && let Some(leaf) = open.pop()
        {
            let by_depth = (1_usize << (self.shape.depth - leaf.depth).min(31)) - 1;
            let by_rows = (self.rule.scale.count(leaf.sums) / self.rule.least_count) as usize - 1;
            could_be_spent = could_be_spent.saturating_add(by_depth.min(by_rows));
            sure.push(leaf);
        }
        sure
    }

    fn node(&self, sums: Sums) -> Node {
        Node { rule: Rule::Leaf(0.0), rows: u32::try_from(self.rule.scale.count(sums)).unwrap_or(u32::MAX) }
    }

    fn can_split(&self, leaf: &Leaf<'_, '_>) -> bool {
        leaf.depth < self.shape.depth && self.rule.scale.count(leaf.sums) / 2 >= self.rule.least_count
    }

    /// Carries out a leaf's plan, and makes plans for its children if there is `more` to grow.
    fn divide<'r>(&self, leaf: Leaf<'a, 'r>, first_child: usize, more: bool) -> Option<[Leaf<'a, 'r>; 2]> {
        let Leaf { members: Members { learners, riders }, sums, depth, plan, .. } = leaf;
        let (split, parent_histogram) = plan?;
        let (bins, goes_left) = (&split.candidate.column.rows[..], &split.goes_left());
        let [(left_learners, right_learners), (left_riders, right_riders)] = [learners, riders].map(|rows| {
            let left = self.partition(rows, bins, goes_left);
            rows.split_at_mut(left)
        });
        let child = |node, learners, riders, sums| Leaf {
            node,
            members: Members { learners, riders },
            sums,
            depth: depth + 1,
            plan: None,
        };
        let mut small = child(first_child, left_learners, left_riders, split.left);
        let mut large = child(first_child + 1, right_learners, right_riders, sums - split.left);
        if small.members.learners.len() > large.members.learners.len() {
            std::mem::swap(&mut small, &mut large);
        }

        let wanted = [&small, &large].map(|leaf| more && self.can_split(leaf));
        match parent_histogram {
            Some(mut of_large) if wanted[1] => {
                let of_small = self.histogram(small.members.learners);
                histogram::subtract(&mut of_large[..self.selection.bins], &of_small);
                let worth_a_thread = wanted[0] && 8 * self.selection.bins > PARALLEL_UPDATES;
                self.both(worth_a_thread, || self.plan(&mut small, of_small), || self.plan(&mut large, of_large));
            }
            unused => {
                unused.into_iter().for_each(|histogram| self.room.histograms.give(histogram));
                for (leaf, _) in [&mut small, &mut large].into_iter().zip(wanted).filter(|(_, wanted)| *wanted) {
                    self.plan(leaf, self.histogram(leaf.members.learners));
                }
            }
        }
        Some([small, large])
    }

    fn plan(&self, leaf: &mut Leaf<'a, '_>, histogram: Vec<Sums>) {
        let candidates = &self.selection.candidates;
        let mut rng = Rng::new(self.seed.wrapping_add(leaf.node as u64));
        let allowed = share_of(candidates.len(), self.shape.split_columns);
        let subset = (allowed < candidates.len()).then(|| rng.sample(candidates.len(), allowed));
        let chosen = (0..allowed).map(|i| candidates[subset.as_ref().map_or(i, |subset| subset[i])]);
        let random = self.shape.random_thresholds.then_some(&mut rng);
        let search =
            |cutter: &mut Box<Cutter>| Search::new(&self.rule, leaf.sums, random, cutter).best_of(chosen, &histogram);
        let split = self.can_split(leaf).then(|| self.room.cutters.with(search)).flatten();

        // For few rows, summing them again is as quick as subtracting, and holds no memory meanwhile.
        let worth_keeping = split.is_some() && 4 * leaf.members.learners.len() * candidates.len() > self.selection.bins;
        let kept = if worth_keeping {
            Some(histogram)
        } else {
            self.room.histograms.give(histogram);
            None
        };
        leaf.plan = split.map(|split| (split, kept));
    }

    fn both<A: Send, B: Send>(
        &self,
        parallel: bool,
        a: impl FnOnce() -> A + Send,
        b: impl FnOnce() -> B + Send,
    ) -> (A, B) {
        if parallel { self.run.join(a, b) } else { (a(), b()) }
    }

    fn histogram(&self, rows: &[u32]) -> Vec<Sums> {
        self.histogram_in_parts(rows, self.run.threads())
    }

    /// Sums are exact, so the parts may depend on the number of threads.
    fn histogram_in_parts(&self, rows: &[u32], parts: usize) -> Vec<Sums> {
        let Selection { groups, candidates, bins } = self.selection;
        if parts > 1 && rows.len() * candidates.len() > PARALLEL_UPDATES.max(16 * bins) {
            let (first, second) = rows.split_at(rows.len() * (parts / 2) / parts);
            let (mut whole, rest) = self.run.join(
                || self.histogram_in_parts(first, parts / 2),
                || self.histogram_in_parts(second, parts - parts / 2),
            );
            whole.iter_mut().zip(&rest).for_each(|(sum, &more)| *sum += more);
            self.room.histograms.give(rest);
            return whole;
        }
        let mut sums = self.room.histograms.take();
        sums.resize(bins + MAX_BINS, Sums::default());
        sums[..*bins].fill(Sums::default());
        self.room.gathered.with(|gathered| histogram::accumulate(groups, rows, self.sums, &mut sums, gathered));
        sums
    }

    fn partition(&self, rows: &mut [u32], bins: &[u8], goes_left: &[bool; MAX_BINS]) -> usize {
        if self.run.threads() > 1 && rows.len() > 2 * PARALLEL_UPDATES {
            let middle = rows.len() / 2;
            let (first, second) = rows.split_at_mut(middle);
            let (a, b) =
                self.run.join(|| self.partition(first, bins, goes_left), || self.partition(second, bins, goes_left));
            rows[a..middle + b].rotate_right(b);
            return a + b;
        }
        self.room.spare_rows.with(|spare| {
            spare.resize(spare.len().max(rows.len()), 0);
            histogram::partition(rows, bins, goes_left, spare)
        })
    }
}

/// How many of `count` things a share is: at least one.
pub(super) fn share_of(count: usize, share: f64) -> usize {
    ((count as f64 * share).round() as usize).clamp(1, count)
}

/// The split in terms of the column's own values.
fn rule_of(split: &Split<'_>, first_child: usize) -> Rule {
    let (column, left) = (split.candidate.index as u32, first_child as u32);
    match (&split.side, &split.candidate.column.bins) {
        (&Side::UpTo { last, gap_left }, Bins::Ranges(edges)) => {
            Rule::AtMost { column, left, threshold: edges.get(last).copied().unwrap_or(f64::INFINITY), gap_left }
        }
        (_, bins) => {
            let goes_left = split.goes_left();
            Rule::among(column, left, |bin| goes_left[bin.min(bins.len())])
        }
    }
}
