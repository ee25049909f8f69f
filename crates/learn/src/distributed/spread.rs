//! The rows as the learner sees them: a few counts, and a way to ask for more.

use std::sync::OnceLock;

use schuss_core::{AnyLearner, Error, Learner, Matrix, Merge, Params, Result, Rng, Rows, Run, Task};
use serde::{Deserialize, Serialize};

use super::site::{RELEASE, Sample, decode, encode};
use super::{Cluster, Gathered, Handler, Question, Turn};

pub(super) const QUESTIONS: &[Handler] = &[Handler::of::<Count>(), Handler::of::<Finite>(), Handler::of::<Probe>()];

/// What is known of one partition, or of all.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Census {
    pub rows: usize,
    /// The rows that have weight, their total and the least.
    pub counted: usize,
    pub weight: f64,
    pub lightest: f64,
    pub class_weights: Vec<f64>,
    pub stored: usize,
    pub single_precision: bool,
    pub layout: Layout,
}

/// What all partitions must have in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub columns: usize,
    pub sparse: bool,
    pub task: Task,
    pub classes: Option<usize>,
    pub categorical: Vec<usize>,
}

/// Rows in partitions.
pub(crate) struct Spread<'a> {
    cluster: &'a dyn Cluster,
    run: &'a Run,
    sample: Sample,
    pub all: Census,
    /// Each partition's number and census, in order.
    pub partitions: Vec<(usize, Census)>,
    probes: OnceLock<Rows<'static>>,
}

/// One row from each stretch of so many, with a fixed seed.
pub(crate) fn one_of_each(rows: usize, stretch: usize) -> Vec<usize> {
    let mut rng = Rng::new(0);
    (0..rows / stretch).map(|i| i * stretch + rng.below(stretch)).collect()
}

impl<'a> Spread<'a> {
    pub fn of(cluster: &'a dyn Cluster, run: &'a Run) -> Result<Self> {
        Self::count(cluster, None, run)
    }

    /// [One row from each stretch](one_of_each). They too stay where they are.
    pub fn sampled(&self, stretch: usize) -> Result<Self> {
        Self::count(self.cluster, Some([self.all.rows, stretch]), self.run)
    }

    fn count(cluster: &'a dyn Cluster, sample: Sample, run: &'a Run) -> Result<Self> {
        let partitions = Vec::from_iter(ask(cluster, sample, &Count)?.0);
        let ((first, all), later) = partitions.split_first().ok_or_else(|| Error::data("there are no rows"))?;
        let mut all = all.clone();
        for (number, own) in later {
            if own.layout != all.layout {
                let kinds = "the same columns and kind of target, and be all sparse or all dense";
                return Err(Error::data(format!("partitions {first} and {number} must have {kinds}")));
            }
            (all.rows, all.counted, all.stored) =
                (all.rows + own.rows, all.counted + own.counted, all.stored + own.stored);
            (all.weight, all.lightest) = (all.weight + own.weight, all.lightest.min(own.lightest));
            all.class_weights.merge(own.class_weights.clone());
            all.single_precision |= own.single_precision;
        }
        Ok(Self { cluster, run, sample, all, partitions, probes: OnceLock::new() })
    }

    pub fn ask<Q: Question>(&self, question: &Q) -> Result<Q::Answer> {
        self.run.check()?;
        ask(self.cluster, self.sample, question)
    }

    pub fn columns(&self) -> usize {
        self.all.layout.columns
    }

    /// What [`Learner::fit`] checks, on one row for each class that has that class's weight.
    pub fn require_learnable(&self, learner: &AnyLearner) -> Result<()> {
        let Census { class_weights, weight, layout, .. } = &self.all;
        let weights = if class_weights.is_empty() { vec![*weight] } else { class_weights.clone() };
        let empty = Matrix::sparse(layout.columns, vec![0; weights.len() + 1], Vec::new(), Vec::<f64>::new())?;
        let rows = Rows::new(empty).with_categorical(layout.categorical.clone())?;
        let rows = match layout.task {
            Task::Classification => rows.with_classes(Vec::from_iter(0..weights.len() as u32))?,
            Task::Regression => rows.with_numbers(vec![0.0])?,
            Task::Unsupervised => rows,
        };
        learner.abilities().admit(learner.name(), &rows.with_weights(weights)?)
    }

    pub fn require_finite(&self) -> Result<()> {
        self.ask(&Finite).map(drop)
    }

    /// The few rows that a learner takes its typical values from; none if they are sparse.
    pub fn probes(&self) -> Result<&Rows<'static>> {
        if let Some(probes) = self.probes.get() {
            return Ok(probes);
        }
        let x = if self.all.layout.sparse {
            Matrix::sparse(self.columns(), vec![0], Vec::new(), Vec::<f64>::new())?
        } else {
            let starts = crate::linear::moments::probe_starts(self.all.rows).collect();
            let found = Vec::from_iter(self.ask(&Probe { starts })?.into_iter().filter_map(|first| first.0));
            Matrix::new(found.len(), self.columns(), Vec::from_iter(found.into_iter().flat_map(|(_, row)| row)))?
        };
        Ok(self.probes.get_or_init(|| Rows::new(x)))
    }
}

fn ask<Q: Question>(cluster: &dyn Cluster, sample: Sample, question: &Q) -> Result<Q::Answer> {
    decode(&cluster.ask(encode(&((RELEASE, Q::NAME, sample), question))?)?)
}

#[derive(Serialize, Deserialize)]
struct Count;

impl Question for Count {
    const NAME: &'static str = "count";
    type Answer = Gathered<Census>;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Self::Answer> {
        turn.sum(|part| {
            let (rows, x, target) = (part.rows, part.rows.x(), part.rows.target());
            let weights = (0..rows.len()).map(|row| rows.weight(row)).filter(|&weight| weight > 0.0);
            let census = Census {
                rows: rows.len(),
                counted: weights.clone().count(),
                weight: rows.total_weight(),
                lightest: weights.fold(f64::INFINITY, f64::min),
                class_weights: rows.class_weights(),
                stored: x.stored(),
                single_precision: x.is_single_precision(),
                layout: Layout {
                    columns: x.columns(),
                    sparse: x.is_sparse(),
                    task: target.task(),
                    classes: target.classes(),
                    categorical: rows.categorical().to_vec(),
                },
            };
            Ok(Gathered::from_iter([(part.number, census)]))
        })
    }
}

#[derive(Serialize, Deserialize)]
struct Finite;

impl Question for Finite {
    const NAME: &'static str = "finite";
    type Answer = Gathered<()>;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Self::Answer> {
        turn.sum(|part| part.rows.x().require_finite(turn.run).map(|()| Gathered::from_iter([])))
    }
}

/// Asks for the first row with weight from each of these on.
#[derive(Serialize, Deserialize)]
struct Probe {
    starts: Vec<usize>,
}

/// The row that has the lowest number.
#[derive(Serialize, Deserialize)]
struct First(Option<(usize, Vec<f64>)>);

impl Merge for First {
    fn merge(&mut self, later: Self) {
        self.0 = self.0.take().into_iter().chain(later.0).min_by_key(|row| row.0);
    }
}

impl Question for Probe {
    const NAME: &'static str = "probe";
    type Answer = Vec<First>;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Self::Answer> {
        turn.sum(|part| {
            let first = |start: &usize| {
                let row = (start.saturating_sub(part.first)..part.rows.len()).find(|&row| part.rows.weight(row) > 0.0);
                First(row.map(|row| (part.first + row, part.rows.x().take(&[row]).into_vec())))
            };
            Ok(self.starts.iter().map(first).collect())
        })
    }
}
