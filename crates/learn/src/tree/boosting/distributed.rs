//! Boosting's rounds over rows in partitions.

use schuss_core::{Matrix, Result, Rows, Run};
use schuss_kernels::trees::routing::{BATCH, Branch};

use super::GradientBoosting;
use super::progress::Progress;
use crate::distributed::{Question, Spread, needs_one_machine};
use crate::link::Link;
use crate::tree::Trees;
use crate::tree::grow::Grower;
use crate::tree::grown::Grown;
use crate::tree::selection::Selection;
use crate::tree::slopes::RowState;
use crate::tree::slopes::share::Extent;
use crate::tree::spread::holdout::Holdout;
use crate::tree::spread::outline::Outlines;
use crate::tree::spread::plantation::{Divide, Establish, Harvest, IfKnown, Round, unfilled};
use crate::tree::spread::sapling::Sapling;
use crate::tree::survey::Room;

impl GradientBoosting {
    pub(crate) fn train_spread(&self, rows: &Spread<'_>, run: &Run) -> Result<Trees> {
        if self.resume || self.row_share < 1.0 || self.column_share < 1.0 {
            return Err(needs_one_machine("boosting that resumes, or that draws rows or columns for each tree,"));
        }
        let (mut rng, width) = (run.rng(0), rows.columns());
        let holdout = self.patience.map(|_| Holdout::draw(rows, self.validation_share, &mut rng, run));
        let holdout = holdout.transpose()?.unwrap_or_default();
        let outlines = Outlines::of(rows, &holdout)?;
        let terms = outlines.terms(self.loss, self.quantile, self.weights_count_as_rows)?;
        let (link, loss, validated) = (Link::for_classes(terms.classes), terms.loss, terms.total_weights[1] > 0.0);
        if loss.leaf_quantile().is_some() {
            return Err(needs_one_machine("boosting under the absolute, quantile or Huber loss"));
        }
        let no_rows = Rows::new(Matrix::new(0, width, Vec::<f64>::new())?);
        let shape = &self.shape(&no_rows.with_categorical(rows.all.layout.categorical.clone())?, loss)?;
        let bins = outlines.bins(self.bins, run)?;

        // These hold no rows. They give the bins' layout, and the scale of the sums.
        let (binned, mut state) = (unfilled(&bins, BATCH), RowState::of_share(Vec::new(), Default::default(), &terms));
        let (mut selection, room) = (Selection::default(), &Room::default());
        selection.choose(&binned, &Vec::from_iter(0..width), BATCH, run);
        let mut sites = Sites { rows, log: Establish { holdout, terms, bins, rounds: Vec::new(), cuts: Vec::new() } };
        let mut progress = Progress::new(self, state.loss_unit());
        let mut next = Round { trees: Vec::new(), extent: None };
        loop {
            let guess = next.extent.clone();
            let Harvest { losses, extent, mut roots } = sites.round(next)?;
            let Some(round) = progress.next_round(losses.into(), validated, run) else { break };
            // A scale is a power of two, so the last round's is nearly always right, and saves a question.
            let mut scales = |extent: &Extent| {
                state.adopt(extent);
                Vec::from_iter((0..link.scores()).map(|score| state.quantise(score, &mut Vec::new(), run)))
            };
            let (guessed, scales) = (guess.as_ref().map(&mut scales), scales(&extent));
            if guessed.as_ref() != Some(&scales) {
                roots = sites.round(Round { trees: Vec::new(), extent: Some(extent.clone()) })?.roots;
            }
            // One machine draws a seed for the rows, and each tree's columns.
            rng.bits();
            let mut saplings =
                Vec::from_iter(scales.into_iter().zip(&roots).enumerate().map(|(tree, (scale, root))| {
                    let (rule, (_, seed)) = (self.rule(scale, &state), (rng.sample(width, width), rng.bits()));
                    Sapling::new(Grower { selection: &selection, sums: &[], rule, shape, seed, room, run }, tree, root)
                }));
            sites.grow(&mut saplings)?;
            next = Round { trees: Vec::new(), extent: (round + 1 < self.rounds).then_some(extent) };
            for Sapling { grower, nodes, sums, gains, .. } in saplings {
                let branches = Vec::from_iter(nodes.into_iter().map(|node| match node {
                    Branch::Leaf(newton) => Branch::Leaf(self.step(newton, link, loss)),
                    fork => fork,
                }));
                let counts = sums.iter().map(|&sums| grower.rule.scale.count(sums));
                progress.add_tree(Grown::new(branches.clone()).nodes(counts, &binned, state.unit), gains);
                next.trees.push(branches);
            }
        }
        progress.finish(link, loss, state.base, &binned)
    }
}

/// The sites, with all that they have been told.
struct Sites<'a> {
    rows: &'a Spread<'a>,
    log: Establish,
}

impl Sites<'_> {
    /// The answer, if need be after new sites have caught up.
    fn ask<T>(&self, question: &impl Question<Answer = IfKnown<T>>) -> Result<T> {
        loop {
            match self.rows.ask(question)? {
                IfKnown(Some(answer)) => return Ok(answer),
                IfKnown(None) => drop(self.rows.ask(&self.log)?),
            }
        }
    }

    fn round(&mut self, round: Round) -> Result<Harvest> {
        self.log.cuts.clear();
        let harvest = self.ask(&round)?;
        self.log.rounds.push(round);
        Ok(harvest)
    }

    /// Grows the trees side by side, so that one question serves all.
    fn grow(&mut self, saplings: &mut [Sapling<'_>]) -> Result<()> {
        loop {
            let cuts = Divide(saplings.iter_mut().flat_map(Sapling::grow).collect());
            if cuts.0.is_empty() {
                return Ok(());
            }
            cuts.0.iter().zip(self.ask(&cuts)?).for_each(|(cut, cells)| saplings[cut.tree].receive(cut.node, cells));
            self.log.cuts.extend(cuts.0);
        }
    }
}
