//! Growing one tree, best leaf first, from histograms that have to be sent for.
//!
//! Every question costs a wait. So with the histograms that it needs, a tree asks for those of the
//! leaves that it may well split later. That changes when they come, and never the tree.

use std::collections::HashMap;

use schuss_kernels::trees::histogram::{self, Sums};
use schuss_kernels::trees::routing::Branch;

use super::plantation::{Cells, Cut};
use crate::tree::grow::{Grower, Leaf};
use crate::tree::split::{Split, bounded_step};
use crate::tree::survey::Histogram;
use crate::tree::trends::Bounds;

/// The most histograms that a tree asks for at once.
const MOST_CUTS: usize = 64;

pub(in crate::tree) struct Sapling<'g> {
    pub grower: Grower<'g>,
    tree: usize,
    /// The nodes, each leaf with its Newton step; the sums of each; and each split's column and gain.
    pub nodes: Vec<Branch>,
    pub sums: Vec<Sums>,
    pub gains: Vec<(usize, f64)>,
    parents: Vec<Option<(usize, usize)>>,
    /// The leaves that have a plan, by rising gain.
    open: Vec<Leaf<'static>>,
    /// Those that are being split, each with its first child.
    splitting: Vec<(Leaf<'static>, usize)>,
    splits_left: usize,
    /// By node, the histogram of the smaller side of its plan.
    received: HashMap<usize, Cells>,
}

impl<'g> Sapling<'g> {
    pub fn new(grower: Grower<'g>, tree: usize, root: &Cells) -> Self {
        let (histogram, bounds) = (running(&grower, root, None), Bounds::NONE);
        let sums = grower.total(&grower.selection.sections[0], &histogram[0]);
        let mut sapling = Self {
            nodes: vec![Branch::Leaf(bounded_step(&grower.rule, sums, bounds))],
            sums: vec![sums],
            gains: Vec::new(),
            parents: vec![None],
            open: Vec::new(),
            splitting: Vec::new(),
            splits_left: grower.shape.leaves - 1,
            received: HashMap::new(),
            grower,
            tree,
        };
        sapling.plan(Leaf { node: 0, rows: &mut [], sums, depth: 0, bounds, path: Vec::new(), plan: None }, histogram);
        sapling
    }

    pub fn receive(&mut self, node: usize, cells: Cells) {
        self.received.insert(node, cells);
    }

    /// Grows as far as it can, and returns the cuts whose histograms it waits for; none once it is whole.
    pub fn grow(&mut self) -> Vec<Cut> {
        loop {
            let mut needed = Vec::from_iter(self.splitting.iter().filter_map(|(leaf, _)| self.missing(leaf)));
            if !needed.is_empty() {
                // The other half of the splits that are left should go to leaves that are not there yet.
                let likely = self.open.iter().rev().take(self.splits_left / 2);
                needed.extend(likely.filter_map(|leaf| self.missing(leaf)));
                needed.truncate(MOST_CUTS);
                return needed;
            }
            std::mem::take(&mut self.splitting).into_iter().for_each(|(leaf, first)| self.divide(leaf, first));
            let sure = self.grower.sure_to_split(&mut self.open, self.splits_left);
            if sure.is_empty() {
                return Vec::new();
            }
            self.splits_left -= sure.len();
            sure.into_iter().for_each(|leaf| self.fork(leaf));
        }
    }

    /// Gives a leaf its two children among the nodes.
    fn fork(&mut self, leaf: Leaf<'static>) {
        let Some((split, _)) = &leaf.plan else { return };
        let (column, left, sides) = (self.column(split), self.nodes.len(), [split.left, leaf.sums - split.left]);
        self.nodes[leaf.node] = Branch::Fork { column: column as u32, test: split.test, left };
        for (side, bounds) in self.grower.bounds_below(&leaf, split).into_iter().enumerate() {
            self.nodes.push(Branch::Leaf(bounded_step(&self.grower.rule, sides[side], bounds)));
            self.parents.push(Some((leaf.node, side)));
        }
        self.sums.extend(sides);
        self.gains.push((column, split.gain));
        self.splitting.push((leaf, left));
    }

    fn column(&self, split: &Split) -> usize {
        self.grower.selection.candidates[split.candidate].column
    }

    fn smaller_side(&self, leaf: &Leaf<'_>, split: &Split) -> usize {
        usize::from(2 * self.grower.rule.scale.count(split.left) > self.grower.rule.scale.count(leaf.sums))
    }

    /// The cut of a leaf's plan, if its children could be split and their histograms have not come.
    fn missing(&self, leaf: &Leaf<'_>) -> Option<Cut> {
        let ((split, _), node) = (leaf.plan.as_ref()?, leaf.node);
        let can_go_on =
            [split.left, leaf.sums - split.left].iter().any(|&side| self.grower.can_split(leaf.depth + 1, side));
        (can_go_on && self.splits_left > 0 && !self.received.contains_key(&node)).then(|| Cut {
            tree: self.tree,
            node,
            parent: self.parents[node],
            column: self.column(split),
            test: split.test,
            wanted_side: self.smaller_side(leaf, split),
        })
    }

    /// Makes plans for a leaf's children.
    fn divide(&mut self, mut leaf: Leaf<'static>, first_child: usize) {
        let (Some(cells), Some((split, Some(mut larger)))) = (self.received.remove(&leaf.node), leaf.plan.take())
        else {
            return;
        };
        let (smaller, bounds) =
            (running(&self.grower, &cells, Some(&mut larger)), self.grower.bounds_below(&leaf, &split));
        leaf.path.extend((!self.grower.shape.interactions.is_empty()).then_some(self.column(&split)));
        let small = self.smaller_side(&leaf, &split);
        for (side, histogram) in [(small, smaller), (1 - small, larger)] {
            let (node, depth, path) = (first_child + side, leaf.depth + 1, leaf.path.clone());
            let child =
                Leaf { node, rows: &mut [], sums: self.sums[node], depth, bounds: bounds[side], path, plan: None };
            self.plan(child, histogram);
        }
    }

    /// Opens a leaf, if it has a split worth making.
    fn plan(&mut self, mut leaf: Leaf<'static>, histogram: Histogram) {
        let (grower, brief) = (&self.grower, self.grower.brief(&leaf));
        let each = grower.selection.sections.iter().zip(&histogram);
        let best = each.filter_map(|(section, own)| grower.search(&brief, section, own)).reduce(Split::or_better);
        if let Some(split) = best {
            leaf.plan = Some((split, Some(histogram)));
            self.open.insert(self.open.partition_point(|other| other.gain() < leaf.gain()), leaf);
        }
    }
}

/// The running sums of some cells. They are taken off those of the `parent`, which leaves the sibling's.
fn running(grower: &Grower<'_>, Cells(cells): &Cells, parent: Option<&mut Histogram>) -> Histogram {
    let (mut rest, mut of_parent) = (&cells[..], parent.into_iter().flatten());
    let sections = grower.selection.sections.iter().map(|section| {
        let mut own = Vec::new();
        histogram::clear(&mut own, section.cells);
        histogram::add(&mut own, rest.split_off(..section.cells).unwrap_or_default());
        histogram::run_up(&mut own, section.cells, of_parent.next().map(Vec::as_mut_slice));
        own
    });
    sections.collect()
}
