//! Growing one tree, best leaf first.

use schuss_core::Run;
use schuss_kernels::trees::bins::{Test, partition};
use schuss_kernels::trees::cuts::CutRule;
use schuss_kernels::trees::histogram::Sums;
use schuss_kernels::trees::routing::Branch;

use super::selection::Selection;
use super::split::{Split, bounded_step};
use super::survey::{Histogram, Room};
use super::trends::Bounds;

/// Below this many rows, handing half of a partition to another thread costs more than it saves.
const PARALLEL_ROWS: usize = 1 << 16;

/// The limits and the randomness of a tree.
#[derive(Default)]
pub(super) struct Shape<'s> {
    pub leaves: usize,
    pub depth: usize,
    pub split_rows: i64,
    /// The share of the tree's columns that each split may use.
    pub split_columns: f64,
    pub random_thresholds: bool,
    /// Each column's trend, unless none has one.
    pub trends: &'s [f64],
    /// If there are any, the groups of columns that may share a path from the root.
    pub interactions: &'s [Vec<usize>],
}

/// A node that has no children yet.
pub(super) struct Leaf<'r> {
    pub node: usize,
    /// The rows that it learns from, rising.
    pub rows: &'r mut [u32],
    pub sums: Sums,
    pub depth: usize,
    pub bounds: Bounds,
    /// The columns above it, if there are limits on interactions.
    pub path: Vec<usize>,
    /// Its best split, and its histogram if that will save making a child's.
    pub plan: Option<(Split, Option<Histogram>)>,
}

impl Leaf<'_> {
    pub fn gain(&self) -> f64 {
        self.plan.as_ref().map_or(0.0, |(split, _)| split.gain)
    }
}

/// What one tree grows from.
pub(super) struct Grower<'g> {
    pub selection: &'g Selection<'g>,
    /// Each row's gradient, curvature and count.
    pub sums: &'g [Sums],
    pub rule: CutRule,
    pub shape: &'g Shape<'g>,
    pub seed: u64,
    pub room: &'g Room,
    pub run: &'g Run,
}

impl Grower<'_> {
    /// The tree's nodes, with each leaf's `value` of its Newton step; the sums of each; and each split's column and gain.
    pub fn grow(&self, rows: &mut [u32], value: impl Fn(f64) -> f64) -> (Vec<Branch>, Vec<Sums>, Vec<(usize, f64)>) {
        let (bounds, path) = (Bounds::NONE, Vec::new());
        let mut root = Leaf { node: 0, rows, sums: Sums::default(), depth: 0, bounds, path, plan: None };
        self.survey(&mut root, None);

        let end = |sums: Sums, bounds: Bounds| Branch::Leaf(value(bounded_step(&self.rule, sums, bounds)));
        let (mut nodes, mut sums, mut open, mut gains) =
            (vec![end(root.sums, bounds)], vec![root.sums], Vec::new(), Vec::new());
        let (mut new_leaves, mut splits_left) = (vec![root], self.shape.leaves - 1);
        loop {
            for leaf in new_leaves.drain(..).filter(|leaf| leaf.plan.is_some()) {
                open.insert(open.partition_point(|other: &Leaf<'_>| other.gain() < leaf.gain()), leaf);
            }
            let mut batch = Vec::new();
            for leaf in self.sure_to_split(&mut open, splits_left) {
                let Some((split, _)) = &leaf.plan else { continue };
                let (column, left) = (self.selection.candidates[split.candidate].column as u32, nodes.len());
                nodes[leaf.node] = Branch::Fork { column, test: split.test, left };
                sums.extend([split.left, leaf.sums - split.left]);
                nodes.extend(
                    sums[left..].iter().zip(self.bounds_below(&leaf, split)).map(|(&sums, bounds)| end(sums, bounds)),
                );
                gains.push((column as usize, split.gain));
                batch.push((leaf, left));
            }
            if batch.is_empty() {
                break;
            }
            splits_left -= batch.len();
            let children = self.run.map(batch, |(leaf, first_child)| self.divide(leaf, first_child, splits_left > 0));
            new_leaves.extend(children.into_iter().flatten().flatten());
        }
        open.into_iter().filter_map(|leaf| leaf.plan?.1).for_each(|histogram| self.room.histograms.give(histogram));
        (nodes, sums, gains)
    }

    pub fn bounds_below(&self, leaf: &Leaf<'_>, split: &Split) -> [Bounds; 2] {
        let Some(&trend) = self.shape.trends.get(self.selection.candidates[split.candidate].column) else {
            return [Bounds::NONE; 2];
        };
        let sides = [split.left, leaf.sums - split.left];
        leaf.bounds.divide(trend, sides.map(|sums| bounded_step(&self.rule, sums, leaf.bounds)))
    }

    /// Takes the best open leaves that are split whatever their betters' descendants gain. With a
    /// limit on depth these can be a whole level, which is then divided in parallel.
    pub fn sure_to_split<'r>(&self, open: &mut Vec<Leaf<'r>>, splits_left: usize) -> Vec<Leaf<'r>> {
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

    pub fn can_split(&self, depth: usize, sums: Sums) -> bool {
        depth < self.shape.depth && self.rule.scale.count(sums) >= self.shape.split_rows.max(2 * self.rule.least_count)
    }

    /// Carries out a leaf's plan and makes plans for its children, if there is `more` to grow and they can have any.
    fn divide<'r>(&self, leaf: Leaf<'r>, first_child: usize, more: bool) -> Option<[Leaf<'r>; 2]> {
        let (Leaf { rows, sums, .. }, depth) = (&leaf, leaf.depth + 1);
        let (sums, count) = (*sums, rows.len());
        let bounds = self.bounds_below(&leaf, &leaf.plan.as_ref()?.0);
        let ((split, parent_histogram), mut path) = (leaf.plan?, leaf.path);
        path.extend((!self.shape.interactions.is_empty()).then_some(self.selection.candidates[split.candidate].column));
        if !more || !(self.can_split(depth, split.left) || self.can_split(depth, sums - split.left)) {
            parent_histogram.into_iter().for_each(|histogram| self.room.histograms.give(histogram));
            return None;
        }
        let middle = self.partition(leaf.rows, self.selection.candidates[split.candidate].rows, &split.test);
        let (left_rows, right_rows) = leaf.rows.split_at_mut(middle);
        let child = |side: usize, rows, sums| Leaf {
            node: first_child + side,
            rows,
            sums,
            depth,
            bounds: bounds[side],
            path: path.clone(),
            plan: None,
        };
        let (mut small, mut large) = (child(0, left_rows, split.left), child(1, right_rows, sums - split.left));
        if 2 * middle > count {
            std::mem::swap(&mut small, &mut large);
        }

        let wanted = [&small, &large].map(|leaf| self.can_split(depth, leaf.sums));
        match parent_histogram {
            Some(of_parent) if wanted[1] => self.survey(&mut small, Some((&mut large, of_parent))),
            unused => {
                unused.into_iter().for_each(|histogram| self.room.histograms.give(histogram));
                for (leaf, _) in [&mut small, &mut large].into_iter().zip(wanted).filter(|(_, wanted)| *wanted) {
                    self.survey(leaf, None);
                }
            }
        }
        Some([small, large])
    }

    pub fn partition(&self, rows: &mut [u32], bins: &[u8], test: &Test) -> usize {
        if self.run.threads() > 1 && rows.len() > PARALLEL_ROWS {
            let middle = rows.len() / 2;
            let (first, second) = rows.split_at_mut(middle);
            let (a, b) = self.run.join(|| self.partition(first, bins, test), || self.partition(second, bins, test));
            rows[a..middle + b].rotate_right(b);
            return a + b;
        }
        self.room.spare_rows.with(|spare| partition(rows, bins, test, spare))
    }
}

/// How many of `count` things a share is: at least one.
pub(super) fn share_of(count: usize, share: f64) -> usize {
    ((count as f64 * share).round() as usize).clamp(1, count)
}
