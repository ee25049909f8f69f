//! What boosting must know of all rows before its first tree: the target's scale, and the columns' bins.

use schuss_core::{Merge, Result, Rng, Run, Target};
use serde::{Deserialize, Serialize};

use super::holdout::Holdout;
use crate::distributed::{Gathered, Question, Spread, Turn};
use crate::link::Link;
use crate::tree::binning::{SAMPLED_ROWS, commonest, count_values, edges};
use crate::tree::columns::{Order, read_columns};
use crate::tree::loss::{BoostingLoss, Loss};
use crate::tree::slopes::share::Terms;

/// One question is about so many columns, which keeps its answer under about 50 MB.
const COLUMNS_AT_ONCE: usize = 32;

/// Asks for each partition's [`Outline`].
#[derive(Serialize, Deserialize)]
pub(super) struct Measure(Holdout);

#[derive(Serialize, Deserialize)]
pub(in crate::tree) struct Outline {
    /// The rows to learn from.
    rows: usize,
    /// Their weight, and that of the rows to validate on.
    weights: [f64; 2],
    class_weights: Vec<f64>,
    /// Of their targets, if those are numbers: the first, the least, the greatest and the mean.
    numbers: Option<[f64; 4]>,
    /// The least and the greatest target of any row.
    extremes: Vec<f64>,
}

impl Question for Measure {
    const NAME: &'static str = "outline";
    type Answer = Gathered<Outline>;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Self::Answer> {
        self.0.sum(turn, |part, sides| {
            let (rows, target) = (part.rows, part.rows.target());
            let weights = sides.each_ref().map(|side| side.iter().map(|&row| rows.weight(row as usize)).sum::<f64>());
            let (mut class_weights, mut numbers) = (vec![0.0; target.classes().unwrap_or(0)], None);
            for row in sides[0].iter().map(|&row| row as usize) {
                target.codes().get(row).inspect(|&&class| class_weights[class as usize] += rows.weight(row));
                if let Some(&y) = target.numbers().get(row) {
                    let [first, least, greatest, mean] = numbers.get_or_insert([y; 4]);
                    (*least, *greatest) = (least.min(y), greatest.max(y));
                    *mean += rows.weight(row) / weights[0] * (y / 2.0 - *first / 2.0) * 2.0;
                }
            }
            let all = || target.numbers().iter().copied();
            let extremes = all().reduce(f64::min).into_iter().chain(all().reduce(f64::max)).collect();
            let outline = Outline { rows: sides[0].len(), weights, class_weights, numbers, extremes };
            Ok(Gathered::from_iter([(part.number, outline)]))
        })
    }
}

/// The outlines of all partitions.
pub(in crate::tree) struct Outlines<'a> {
    rows: &'a Spread<'a>,
    holdout: &'a Holdout,
    each: Gathered<Outline>,
}

impl<'a> Outlines<'a> {
    pub fn of(rows: &'a Spread<'a>, holdout: &'a Holdout) -> Result<Self> {
        Ok(Self { rows, holdout, each: rows.ask(&Measure(holdout.clone()))? })
    }

    fn training_rows(&self) -> usize {
        self.each.0.values().map(|own| own.rows).sum()
    }

    pub fn terms(&self, kind: BoostingLoss, quantile: f64, weights_count: bool) -> Result<Terms> {
        let (each, classes) = (|| self.each.0.values(), self.rows.all.layout.classes);
        let extremes = Target::Numbers(each().flat_map(|own| own.extremes.clone()).collect());
        let target = classes.map_or(extremes, |count| Target::Classes { codes: Vec::new().into(), count });
        let loss = Loss::new(kind, quantile, &target)?;
        let total_weights = [0, 1].map(|side| each().map(|own| own.weights[side]).sum::<f64>());
        let numbers = || each().filter_map(|own| Some((own.numbers?, own.weights[0] / total_weights[0])));
        let first = numbers().next().map_or(0.0, |([first, ..], _)| first);
        let half_apart = |number: f64| number / 2.0 - first / 2.0;
        let mean = first + 2.0 * numbers().map(|([.., mean], share)| share * half_apart(mean)).sum::<f64>();
        let reach = numbers().flat_map(|(own, _)| [own[1], own[2]]).map(|y| half_apart(y).abs()).fold(0.0, f64::max);
        let (origin, unit, start) = match classes {
            Some(count) => {
                let weights = Vec::from_iter((0..count).map(|class| each().map(|own| own.class_weights[class]).sum()));
                (0.0, 1.0, Link::for_classes(classes).prior(&weights))
            }
            None if loss.is_logarithmic() => (0.0, 1.0, vec![mean.max(1e-300).ln()]),
            None => (mean, if reach > 0.0 { reach.log2().floor().exp2() } else { 1.0 }, vec![0.0]),
        };
        let most_count = if weights_count { ((1 << 24) / self.training_rows()).max(4) as f64 } else { 1.0 };
        Ok(Terms { classes, loss, origin, unit, start, total_weights, most_count })
    }

    /// For each column the bounds of at most `most` bins, and whether they are categories.
    pub fn bins(&self, most: usize, run: &Run) -> Result<Vec<(Vec<f64>, bool)>> {
        let before = Gathered::before(self.each.0.iter().map(|(number, own)| (*number, own.rows)));
        let (holdout, training, mut bins) = (self.holdout.clone(), self.training_rows(), Vec::new());
        let mut question = CountValues { holdout, seed: run.seed(), training, before, columns: 0..0 };
        while bins.len() < self.rows.columns() {
            question.columns = bins.len()..self.rows.columns().min(bins.len() + COLUMNS_AT_ONCE);
            bins.extend(run.map(question.columns.clone().zip(self.rows.ask(&question)?), |(column, own)| {
                let counted = own.counted();
                let categorical = self.rows.all.layout.categorical.contains(&column);
                (if categorical { commonest(counted) } else { edges(&counted, most) }, categorical)
            }));
        }
        Ok(bins)
    }
}

/// Asks how often each value comes in some columns, among the rows that one machine would sample.
#[derive(Serialize, Deserialize)]
pub(super) struct CountValues {
    holdout: Holdout,
    seed: u64,
    /// The rows to learn from, and how many of them come before each partition.
    training: usize,
    before: Gathered<usize>,
    columns: std::ops::Range<usize>,
}

/// Values of one column with their weights, of which any last ones that are 1 are left out.
#[derive(Serialize, Deserialize)]
pub(super) struct Values {
    values: Vec<f64>,
    weights: Vec<f64>,
}

impl Values {
    fn counted(&self) -> Vec<(f64, f64)> {
        count_values(&self.values, |at| *self.weights.get(at).unwrap_or(&1.0), &mut Order::default())
    }

    /// Each value once and in order, so that nothing is left of the rows.
    fn condensed(&self) -> Self {
        let (mut counted, once): (Vec<_>, Vec<_>) = self.counted().into_iter().partition(|own| own.1 != 1.0);
        let weights = counted.iter().map(|own| own.1).collect();
        counted.extend(once);
        Self { values: counted.into_iter().map(|own| own.0).collect(), weights }
    }
}

impl Merge for Values {
    fn merge(&mut self, later: Self) {
        let ((weighed, once), at) = (later.values.split_at(later.weights.len()), self.weights.len());
        self.values.splice(at..at, weighed.iter().copied());
        self.values.extend(once);
        self.weights.extend(later.weights);
    }
}

impl Question for CountValues {
    const NAME: &'static str = "count values";
    type Answer = Vec<Values>;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Self::Answer> {
        let picks = Rng::stream(self.seed, u64::MAX).sample(self.training, SAMPLED_ROWS);
        let columns = self.holdout.sum(turn, |part, [training, _]| {
            let before = *self.before.0.get(&part.number).unwrap_or(&0);
            let sample =
                Vec::from_iter(picks.iter().filter_map(|pick| training.get(pick.checked_sub(before)?)).copied());
            let weights = part.rows.weights().into_iter().flat_map(|all| sample.iter().map(|&row| all[row as usize]));
            let (weights, columns) =
                (Vec::from_iter(weights), read_columns(part.rows.x(), &sample, self.columns.clone()));
            Ok(Vec::from_iter(columns.into_iter().map(|values| Values { values, weights: weights.clone() })))
        })?;
        Ok(turn.run.map(columns, |own| own.condensed()))
    }
}
