//! Replacing a category by the target's mean in it.

use schuss_core::{
    Abilities, Archive, Error, Learner, Matrix, Model, Output, Params, Reach, Result, Rows, Run, Target, Task,
};

use super::output::{require_embedding, require_room};
use super::{Levels, TRANSFORMER};

/// Replaces each category by the mean target of its rows, shrunk towards the mean of all rows.
///
/// Two classes give one column, the share of the second; more give one for each class. A new
/// category gets the mean of all rows.
///
/// A row's own target must not reach its features. So the next learner must learn from
/// [`embed_training_rows`](Model::embed_training_rows), which encodes each fold from the others,
/// and not from `transform`. A `Chain` does that.
#[derive(Clone, Debug, Params)]
#[params(name = "target_encoding")]
pub struct TargetEncoder {
    /// The columns to encode, counted from 0; with none, those that the rows mark as categorical.
    #[param(default = None)]
    columns: Option<Vec<usize>>,
    /// How many imagined average rows join each category; with none, its variance over the target's.
    #[param(default = None, min = 0, raises = Bias)]
    smoothing: Option<f64>,
    /// The number of folds in which the training rows are encoded. Groups are not parted.
    #[param(default = 5, min = 2, max = 1000)]
    folds: usize,
}

impl Learner for TargetEncoder {
    type Model = TargetMeans;

    fn abilities(&self) -> Abilities {
        Abilities { categories: true, reach: Reach::RowState, ..TRANSFORMER }
    }

    /// Copies of a row may fall into different folds, and a weighted row cannot.
    fn abilities_before(&self, next: Abilities) -> Abilities {
        Abilities { weights_equal_copies: false, ..self.abilities().then(next) }
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&TargetMeans>, run: &Run) -> Result<TargetMeans> {
        if rows.target().task() == Task::Unsupervised {
            return Err(Error::usage("target encoding needs rows with a target"));
        }
        let levels = Levels::fit(rows, self.columns.as_deref(), run)?;
        let all: Vec<usize> = (0..rows.len()).collect();
        let means = Means::fit(&levels, rows, &all, self.smoothing, run)?;
        Ok(TargetMeans { levels, means, smoothing: self.smoothing, folds: self.folds })
    }
}

/// For all rows and for each level, the mean of each output.
#[derive(Clone, Debug)]
struct Means {
    overall: Vec<f64>,
    of_levels: Vec<f64>,
}

impl Means {
    /// The means among `members`, which must have some weight.
    fn fit(levels: &Levels, rows: &Rows<'_>, members: &[usize], smoothing: Option<f64>, run: &Run) -> Result<Self> {
        let outputs = rows.target().classes().filter(|&count| count > 2).unwrap_or(1);
        require_room(levels.count().saturating_mul(outputs))?;
        let response = |row: usize, output: usize| match rows.target() {
            Target::Classes { codes, .. } => f64::from(codes[row] as usize == if outputs == 1 { 1 } else { output }),
            numbers => numbers.numbers()[row],
        };
        // Each group's weight, and for each output its mean and variance.
        let moments = |groups: usize, group_of: &dyn Fn(usize) -> Option<usize>| {
            let (mut weights, mut moments) = (vec![0.0; groups], vec![[0.0; 2]; groups * outputs]);
            for &row in members.iter().filter(|&&row| rows.weight(row) > 0.0) {
                let Some(group) = group_of(row) else { continue };
                weights[group] += rows.weight(row);
                let share = rows.weight(row) / weights[group];
                for (output, [mean, variance]) in moments[group * outputs..][..outputs].iter_mut().enumerate() {
                    let distance = response(row, output) - *mean;
                    *mean += share * distance;
                    *variance = (1.0 - share) * (*variance + share * distance * distance);
                }
            }
            (weights, moments)
        };
        let (_, overall) = moments(1, &|_| Some(0));
        let each = run.try_map(levels.columns().iter().enumerate(), |(slot, &column)| {
            let range = levels.range(slot);
            let level = |row| levels.find(slot, rows.x().get(row, column as usize)).map(|level| level - range.start);
            let (weights, own) = moments(range.len(), &level);
            let shrunk = own.iter().enumerate().map(|(at, [mean, variance])| {
                let (weight, [prior, spread]) = (weights[at / outputs], overall[at % outputs]);
                let trust = weight / (weight + smoothing.unwrap_or(variance / spread));
                if trust > 0.0 { prior + trust * (mean - prior) } else { prior }
            });
            Ok(shrunk.collect::<Vec<_>>())
        })?;
        let of_levels = each.concat();
        if !overall.as_flattened().iter().chain(&of_levels).all(|number| number.is_finite()) {
            return Err(Error::data("the target is too large to square").with_help("rescale the target"));
        }
        Ok(Self { overall: overall.iter().map(|moments| moments[0]).collect(), of_levels })
    }

    fn of(&self, level: Option<usize>) -> &[f64] {
        let outputs = self.overall.len();
        level.map_or(&self.overall, |level| &self.of_levels[level * outputs..][..outputs])
    }
}

/// What [`TargetEncoder`] learns: the shrunken mean target of each category.
#[derive(Clone, Debug)]
pub struct TargetMeans {
    levels: Levels,
    means: Means,
    smoothing: Option<f64>,
    folds: usize,
}

impl TargetMeans {
    /// The name of this model type in a model file.
    pub const KIND: &str = "target_means";

    /// The encoded columns and their categories.
    pub fn levels(&self) -> &Levels {
        &self.levels
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let (levels, outputs): (_, usize) = (Levels::load(archive)?, archive.field("outputs")?);
        let (smoothing, folds) = (archive.field("smoothing")?, archive.field("folds")?);
        let sound = TargetEncoder { columns: None, smoothing, folds }.check().is_ok();
        archive.require(sound && outputs > 0, "a setting is out of range")?;
        let overall = archive.finite("overall", outputs)?.to_vec();
        let of_levels = archive.finite("means", levels.count().saturating_mul(outputs))?.to_vec();
        Ok(Self { levels, means: Means { overall, of_levels }, smoothing, folds })
    }

    fn encode<'m>(&self, x: &Matrix<'_>, run: &Run, of: impl Fn(usize) -> &'m Means + Sync) -> Result<Matrix<'static>> {
        self.levels.replace(
            x,
            |_| self.means.overall.len(),
            x.is_sparse(),
            run,
            |row, _, level, set| {
                of(row).of(level).iter().enumerate().for_each(|(offset, &mean)| set(offset, mean));
            },
        )
    }

    /// Each row's fold. Groups, or rows without one, are dealt in a random order, class by class.
    fn deal(&self, rows: &Rows<'_>, run: &Run) -> Vec<usize> {
        let group = |row: usize| rows.groups().map_or(row, |groups| groups[row] as usize);
        let mut order = run.rng(0).permutation(rows.len());
        order.sort_by_key(|&row| (rows.weight(row) == 0.0, rows.target().codes().get(row)));
        let mut dealt = std::collections::HashMap::new();
        for row in order {
            let next = dealt.len() % self.folds;
            dealt.entry(group(row)).or_insert(next);
        }
        (0..rows.len()).map(|row| dealt[&group(row)]).collect()
    }
}

impl Model for TargetMeans {
    fn inputs(&self) -> usize {
        self.levels.inputs()
    }

    fn classes(&self) -> Option<usize> {
        None
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        require_embedding(want)?;
        self.encode(x, run, |_| &self.means)
    }

    fn embed_training_rows<'a>(&self, rows: &Rows<'a>, run: &Run) -> Result<Rows<'a>> {
        let outputs = self.means.overall.len();
        let same_kind = rows.target().classes().filter(|&count| count > 2).unwrap_or(1) == outputs;
        if rows.x().columns() != self.inputs() || rows.target().task() == Task::Unsupervised || !same_kind {
            return Err(Error::data("these are not the rows that the target encoding was fitted on"));
        }
        let folds = self.deal(rows, run);
        let means = run.try_map(0..self.folds, |fold| {
            let others: Vec<usize> = (0..rows.len()).filter(|&row| folds[row] != fold).collect();
            if others.iter().all(|&row| rows.weight(row) == 0.0) {
                return Err(Error::data("target encoding needs at least two rows, or two groups, with weight"));
            }
            Means::fit(&self.levels, rows, &others, self.smoothing, run)
        })?;
        self.levels.hand_on(rows, self.encode(rows.x(), run, |row| &means[folds[row]])?, |_| outputs)
    }

    fn to_archive(&self) -> Archive {
        let archive = (Archive::new(Self::KIND).with_field("outputs", self.means.overall.len()))
            .with_field("smoothing", self.smoothing)
            .with_field("folds", self.folds)
            .with_array("overall", self.means.overall.clone())
            .with_array("means", self.means.of_levels.clone());
        self.levels.save(archive)
    }
}
