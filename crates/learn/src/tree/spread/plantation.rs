//! A site's binned rows and scores, and the histograms that it makes of them.

use std::collections::HashMap;
use std::ops::Range;

use schuss_core::{Error, Merge, Result, Run};
use schuss_kernels::trees::bins::Test;
use schuss_kernels::trees::cuts::CutRule;
use schuss_kernels::trees::histogram::{self, Scale, Sums};
use schuss_kernels::trees::routing::Branch;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::holdout::Holdout;
use crate::distributed::{Gathered, Question, Turn};
use crate::tree::binning::{Binned, Bins};
use crate::tree::grow::{Grower, Shape};
use crate::tree::grown::Grown;
use crate::tree::selection::{Section, Selection};
use crate::tree::slopes::RowState;
use crate::tree::slopes::share::{Extent, Terms};
use crate::tree::survey::Room;

/// All that has been asked so far, from which a new site catches up.
#[derive(Serialize, Deserialize)]
pub(in crate::tree) struct Establish {
    pub holdout: Holdout,
    pub terms: Terms,
    /// For each column its bins' bounds, and whether they are categories.
    pub bins: Vec<(Vec<f64>, bool)>,
    pub rounds: Vec<Round>,
    /// The cuts since the last round.
    pub cuts: Vec<Cut>,
}

/// Adds the newest trees to the scores. With an `extent`, it begins a tree for each score.
#[derive(Serialize, Deserialize)]
pub(in crate::tree) struct Round {
    pub trees: Vec<Vec<Branch>>,
    pub extent: Option<Extent>,
}

#[derive(Serialize, Deserialize)]
pub(in crate::tree) struct Harvest {
    /// The mean losses in training and in validation.
    pub losses: (f64, f64),
    pub extent: Extent,
    /// The histogram of each new tree's root.
    pub roots: Vec<Cells>,
}

/// Parts the rows of some nodes, and asks for the histogram of one side of each.
#[derive(Serialize, Deserialize)]
pub(in crate::tree) struct Divide(pub Vec<Cut>);

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::tree) struct Cut {
    pub tree: usize,
    pub node: usize,
    /// The node above, and on which side of it this one is.
    pub parent: Option<(usize, usize)>,
    pub column: usize,
    pub test: Test,
    pub wanted_side: usize,
}

/// The cells of each section of a histogram, one section after another.
pub(in crate::tree) struct Cells(pub Vec<Sums>);

/// An answer, unless some site is new and must first be [established](Establish).
#[derive(Serialize, Deserialize)]
pub(in crate::tree) struct IfKnown<T>(pub Option<T>);

impl Serialize for Cells {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::cast_slice(&self.0))
    }
}

impl<'de> Deserialize<'de> for Cells {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(|bytes| Self(bytemuck::pod_collect_to_vec(bytes)))
    }
}

impl Merge for Cells {
    fn merge(&mut self, later: Self) {
        histogram::add(&mut self.0, &later.0);
    }
}

impl Merge for Harvest {
    fn merge(&mut self, later: Self) {
        self.losses.merge(later.losses);
        self.extent.count += later.extent.count;
        self.extent.magnitudes.merge(later.extent.magnitudes);
        self.roots.merge(later.roots);
    }
}

impl<T: Merge> Merge for IfKnown<T> {
    fn merge(&mut self, later: Self) {
        match (&mut self.0, later.0) {
            (Some(own), Some(later)) => own.merge(later),
            _ => self.0 = None,
        }
    }
}

/// Room for the bins of so many rows, all of them gaps.
pub(in crate::tree) fn unfilled(bins: &[(Vec<f64>, bool)], rows: usize) -> Binned {
    let column = |(bounds, categorical): (Vec<f64>, bool)| match categorical {
        true => Bins::categories(bounds),
        false => Bins::ranges(bounds),
    };
    Binned::blank(bins.iter().cloned().map(column).collect(), rows)
}

/// The rows of all of a site's partitions.
struct Plantation {
    binned: Binned,
    sections: Vec<Section>,
    state: RowState,
    training: Vec<u32>,
    /// How many rows its training rows count as.
    count: u64,
    beds: Vec<Bed>,
    room: Room,
}

/// The rows of one growing tree.
struct Bed {
    scale: Scale,
    sums: Vec<Sums>,
    /// The training rows, those of each node together.
    order: Vec<u32>,
    /// Where in that order the two sides of each node that has been cut lie.
    sides: HashMap<usize, [Range<usize>; 2]>,
}

impl Plantation {
    fn new(plan: &Establish, turn: &Turn<'_>) -> Result<Self> {
        let (run, rows) = (turn.run, turn.sum(|part| Ok(part.rows.len() as f64))? as usize);
        if u32::try_from(rows).is_err() {
            return Err(Error::data(format!("boosting takes at most {} rows on one machine", u32::MAX)));
        }
        let (mut binned, mut answers, mut training) = (unfilled(&plan.bins, rows), Vec::new(), Vec::new());
        let (mut weights, mut fill) = ([vec![0.0; rows], vec![0.0; rows]], binned.filler(run));
        plan.holdout.sum(turn, |part, sides| {
            let (first, target) = (answers.len(), part.rows.target());
            answers.extend(target.numbers().iter().copied().chain(target.codes().iter().map(|&code| f64::from(code))));
            training.extend(sides[0].iter().map(|row| first as u32 + row));
            for (weights, side) in weights.iter_mut().zip(&sides) {
                side.iter().for_each(|&row| weights[first + row as usize] = part.rows.weight(row as usize));
            }
            fill(part.rows.x()).map(|()| Gathered::<()>::default())
        })?;
        drop(fill);
        let (state, mut selection) = (RowState::of_share(answers, weights, &plan.terms), Selection::default());
        selection.choose(&binned, &Vec::from_iter(0..plan.bins.len()), state.len(), run);
        let (sections, count) = (selection.sections, state.extent().count);
        Ok(Self { binned, sections, state, training, count, beds: Vec::new(), room: Room::default() })
    }

    /// Adds the trees, and returns the losses.
    fn advance(&mut self, round: &Round, run: &Run) -> [f64; 2] {
        self.state.advance(&Vec::from_iter(round.trees.iter().cloned().map(Grown::new)), &self.binned, run)
    }

    /// Begins a tree for each score.
    fn sow(&mut self, extent: &Extent, run: &Run) {
        self.state.adopt(extent);
        let mut used = std::mem::take(&mut self.beds).into_iter();
        for score in 0..extent.magnitudes.len() {
            let (mut sums, mut order) = used.next().map(|bed| (bed.sums, bed.order)).unwrap_or_default();
            order.clone_from(&self.training);
            let scale = self.state.quantise(score, &mut sums, run);
            self.beds.push(Bed { scale, sums, order, sides: HashMap::new() });
        }
    }

    /// Parts a node's rows, and returns where the wanted side lies.
    fn cut(&mut self, cut: &Cut, run: &Run) -> Range<usize> {
        let Bed { scale, order, sides, .. } = &mut self.beds[cut.tree];
        let Range { start, end } = cut.parent.map_or(0..order.len(), |(node, side)| sides[&node][side].clone());
        let (rows, bins) = (&mut order[start..end], self.binned.column(cut.column));
        let middle = start + with_tools(*scale, &[], &self.room, run, |tools| tools.partition(rows, bins, &cut.test));
        sides.insert(cut.node, [start..middle, middle..end]);
        sides[&cut.node][cut.wanted_side].clone()
    }

    fn histogram(&self, tree: usize, range: Range<usize>, run: &Run) -> Cells {
        let (bed, threads) = (&self.beds[tree], run.threads().div_ceil(self.sections.len()));
        let sections = run.map(&self.sections, |section| {
            let (rows, mut cells) = (&bed.order[range.clone()], Vec::new());
            with_tools(bed.scale, &bed.sums, &self.room, run, |tools| tools.sum(section, rows, threads, &mut cells));
            cells.truncate(section.cells);
            cells
        });
        Cells(sections.into_iter().reduce(|all, next| [all, next].concat()).unwrap_or_default())
    }
}

/// Lends a grower that can sum and part rows, but has nothing to search.
fn with_tools<T>(scale: Scale, sums: &[Sums], room: &Room, run: &Run, work: impl FnOnce(&Grower<'_>) -> T) -> T {
    let rule = CutRule { scale, l2: 0.0, least_count: 1, least_curvature: 0.0 };
    work(&Grower { selection: &Selection::default(), sums, rule, shape: &Shape::default(), seed: 0, room, run })
}

impl Question for Establish {
    const NAME: &'static str = "establish";
    type Answer = Gathered<()>;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Self::Answer> {
        let mut own = Plantation::new(self, turn)?;
        for round in &self.rounds {
            own.advance(round, turn.run);
        }
        self.rounds.last().and_then(|round| round.extent.as_ref()).inspect(|extent| own.sow(extent, turn.run));
        for cut in &self.cuts {
            own.cut(cut, turn.run);
        }
        *turn.memory() = Some(own);
        Ok(Gathered::default())
    }
}

impl Question for Round {
    const NAME: &'static str = "round";
    type Answer = IfKnown<Harvest>;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Self::Answer> {
        let run = turn.run;
        let harvest = |own: &mut Plantation| {
            let (losses, extent) = (own.advance(self, run).into(), Extent { count: own.count, ..own.state.extent() });
            self.extent.as_ref().inspect(|extent| own.sow(extent, run));
            let trees = 0..self.extent.as_ref().map_or(0, |extent| extent.magnitudes.len());
            Harvest {
                losses,
                extent,
                roots: trees.map(|tree| own.histogram(tree, 0..own.training.len(), run)).collect(),
            }
        };
        Ok(IfKnown(turn.memory::<Option<Plantation>>().as_mut().map(|own| run.install(|| harvest(own)))))
    }
}

impl Question for Divide {
    const NAME: &'static str = "divide";
    type Answer = IfKnown<Vec<Cells>>;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Self::Answer> {
        let run = turn.run;
        let histograms = |own: &mut Plantation| {
            let sides = Vec::from_iter(self.0.iter().map(|cut| (cut.tree, own.cut(cut, run))));
            run.map(sides, |(tree, side)| own.histogram(tree, side, run))
        };
        Ok(IfKnown(turn.memory::<Option<Plantation>>().as_mut().map(|own| run.install(|| histograms(own)))))
    }
}
