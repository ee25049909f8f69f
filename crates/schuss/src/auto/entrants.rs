//! The candidates for a table.

use schuss_core::{AnyLearner, Params, Result, Task};
use schuss_learn::bayes::{Distribution, NaiveBayes};
use schuss_learn::linear::{LinearRegression, LogisticRegression, Sgd};
use schuss_learn::neighbors::{Distance, NearestNeighbors};
use schuss_learn::neural::NeuralNetwork;
use schuss_learn::svm::{LinearSvm, Svm};
use schuss_learn::tree::{DecisionTree, GradientBoosting, RandomForest};
use schuss_table::recipe::Numbers;
use schuss_workflow::diagnose::Probes;
use schuss_workflow::{Dataset, Pipeline};

use super::entrant::Entrant;
use super::settings;
use super::shape::Shape;
use super::{AutoFit, Effort, Family};

/// Above this many rows, a kernel machine costs more than all other candidates together.
const MOST_KERNEL_ROWS: usize = 10_000;

fn linear(name: &str, numbers: Numbers, shape: &Shape) -> Entrant {
    let l2 = if shape.only_text { 0.016 } else { 4.0 };
    // Among many terms the last digits take most of the iterations, and change no score.
    let slack = if shape.has_text { 30.0 } else { 1.0 };
    let learner = match shape.task {
        Task::Classification => {
            AnyLearner::new(LogisticRegression::new().l2(l2).tolerance(slack * 1e-4).max_iterations(300))
        }
        _ => AnyLearner::new(LinearRegression::new().l2(l2).tolerance(slack * 1e-5).max_iterations(1000)),
    };
    Entrant::new(name, learner, "l2", true).with_numbers(numbers)
}

/// A booster whose `rate` suits an ordinary table at normal effort; a heavy table takes larger steps.
fn booster(name: &str, learner: GradientBoosting, rate: f64, columns: f64, shape: &Shape, effort: Effort) -> Entrant {
    let pace = [2.5, 1.0, 0.5][effort as usize] * shape.heaviness().powf(0.25).min(3.0);
    let rate = ((rate * pace).min(0.3) * 200.0).round() / 200.0;
    let wide = (50.0 / shape.features as f64).sqrt().clamp(0.25, 1.0);
    // Among few columns, leaving one out of a tree hides too many interactions.
    let column_share = if shape.features <= 4 { 1.0 } else { (columns * wide * 20.0).round() / 20.0 };
    let learner = learner
        .learning_rate(rate)
        .rounds((1200.0 / pace.min(2.5)) as usize)
        .patience((50.0 / pace).round().max(10.0) as usize)
        .column_share(column_share)
        .bins(if shape.features > 100 { 63 } else { 255 })
        .weights_count_as_rows(false);
    Entrant::new(name, learner, "leaves", false)
}

fn boosting(shape: &Shape, effort: Effort) -> Entrant {
    let leaves = ((shape.rows as f64).sqrt() / 2.0).clamp(4.0, 50.0) as usize;
    let learner =
        GradientBoosting::new().leaves(leaves).leaf_rows((shape.rows / 30).clamp(1, 20)).row_share(0.75).l2(1.0);
    booster("boosting", learner, 0.05, 0.7, shape, effort)
}

fn smooth_boosting(shape: &Shape, effort: Effort) -> Entrant {
    let learner =
        GradientBoosting::new().random_thresholds(true).leaves(16).leaf_rows((shape.rows / 50).clamp(1, 10)).l2(1.0);
    booster("smooth boosting", learner, 0.08, 0.6, shape, effort)
}

/// Leaves grow with the table, which keeps the model's file within a few tens of megabytes.
fn forest(name: &str, learner: RandomForest, shape: &Shape, effort: Effort) -> Entrant {
    let leaf_rows = 1 + usize::from(shape.task == Task::Classification) + shape.rows / 5000;
    let learner = learner.trees([50, 150, 400][effort as usize]).leaf_rows(leaf_rows).smoothing(0.2);
    Entrant::new(name, learner, "leaf_rows", false)
}

fn extra_trees(shape: &Shape, effort: Effort) -> Entrant {
    forest("extra trees", RandomForest::extra_trees().split_column_share(0.5), shape, effort)
}

fn network(shape: &Shape, effort: Effort) -> Entrant {
    let learner = NeuralNetwork::new()
        .hidden(if shape.features > 100 { vec![128] } else { vec![64, 64] })
        .l2(1.0)
        .learning_rate(0.002)
        .batch_size((shape.rows / 64).next_power_of_two().clamp(16, 256))
        .epochs([50, 200, 400][effort as usize])
        .patience([4, 10, 20][effort as usize]);
    Entrant::new("network", learner, "l2", false).with_numbers(Numbers::Tamed)
}

fn kernel_svm() -> Entrant {
    Entrant::new("svm", Svm::new(), "c", true).with_numbers(Numbers::Tamed)
}

fn linear_svm() -> Entrant {
    Entrant::new("linear svm", LinearSvm::new(), "c", true).with_numbers(Numbers::Tamed)
}

/// The course's guide: a kernel pays unless the columns are many for the rows, or the rows very many.
fn support_vector_machines(options: &AutoFit, shape: &Shape) -> Vec<Entrant> {
    let only_for_kernels = |name: &str| Svm::new().get(name).is_some() && LinearSvm::new().get(name).is_none();
    let only_for_planes = |name: &str| LinearSvm::new().get(name).is_some() && Svm::new().get(name).is_none();
    let asked = |only: &dyn Fn(&str) -> bool| options.settings.iter().any(|(name, _)| only(name));
    if asked(&only_for_kernels) {
        vec![kernel_svm()]
    } else if asked(&only_for_planes)
        || shape.only_text
        || shape.features > shape.rows
        || shape.rows > 2 * MOST_KERNEL_ROWS
    {
        vec![linear_svm()]
    } else {
        vec![linear_svm(), kernel_svm()]
    }
}

fn bayes(shape: &Shape) -> Entrant {
    let (distribution, knob) = match (shape.only_text, shape.has_numbers && !shape.has_text) {
        (true, _) => (Distribution::Multinomial, "smoothing"),
        (_, true) => (Distribution::Gaussian, "variance_smoothing"),
        _ => (Distribution::Bernoulli, "smoothing"),
    };
    Entrant::new("naive Bayes", NaiveBayes::new().distribution(distribution), knob, true)
}

fn neighbors(shape: &Shape) -> Entrant {
    let distance = if shape.only_text { Distance::Cosine } else { Distance::Euclidean };
    let learner = NearestNeighbors::new().neighbors((shape.rows / 4).clamp(1, 8)).distance(distance).smoothing(0.3);
    Entrant::new("nearest neighbours", learner.weights_count_as_rows(false), "neighbors", true)
        .with_numbers(Numbers::Tamed)
}

impl Family {
    /// The learners whose parameters [`AutoFit::settings`] can fix for it; none for a blend of the others.
    pub fn learners(self) -> Vec<AnyLearner> {
        match self {
            Self::Auto => Vec::new(),
            Self::Linear => vec![AnyLearner::new(LinearRegression::new()), AnyLearner::new(LogisticRegression::new())],
            Self::Boosting => vec![AnyLearner::new(GradientBoosting::new())],
            Self::Forest => vec![AnyLearner::new(RandomForest::new())],
            Self::Tree => vec![AnyLearner::new(DecisionTree::new())],
            Self::Network => vec![AnyLearner::new(NeuralNetwork::new())],
            Self::Svm => vec![AnyLearner::new(Svm::new()), AnyLearner::new(LinearSvm::new())],
            Self::Bayes => vec![AnyLearner::new(NaiveBayes::new())],
            Self::Neighbors => vec![AnyLearner::new(NearestNeighbors::new())],
            Self::Sgd => vec![AnyLearner::new(Sgd::new())],
        }
    }
}

/// The candidates that the options allow.
pub(super) fn for_table(options: &AutoFit, data: &Dataset) -> Result<Vec<Entrant>> {
    let (shape, effort) = (&Shape::of(data), options.effort);
    let straight = linear("linear", Numbers::Standardised, shape);
    let mut entrants = match options.model {
        Family::Auto => automatic(straight, shape, effort),
        Family::Linear if shape.has_numbers => vec![straight, linear("robust linear", Numbers::Tamed, shape)],
        Family::Linear => vec![straight],
        Family::Sgd => vec![Entrant::new("sgd", Sgd::new(), "l2", true).with_numbers(Numbers::Tamed)],
        Family::Boosting => vec![boosting(shape, effort)],
        Family::Forest => vec![Entrant { climbs: true, ..forest("random forest", RandomForest::new(), shape, effort) }],
        Family::Tree => {
            vec![Entrant::new("decision tree", DecisionTree::new().leaf_rows(4).smoothing(1.0), "leaf_rows", true)]
        }
        Family::Network => vec![network(shape, effort)],
        Family::Svm => support_vector_machines(options, shape),
        Family::Bayes => vec![bayes(shape)],
        Family::Neighbors => vec![neighbors(shape)],
    };
    settings::apply(options, &mut entrants)?;
    Ok(entrants)
}

fn automatic(straight: Entrant, shape: &Shape, effort: Effort) -> Vec<Entrant> {
    let mut entrants = vec![straight];
    if shape.has_numbers && shape.features <= 200 && effort > Effort::Quick {
        entrants.push(linear("additive", Numbers::Curved, shape));
    }
    entrants.push(boosting(shape, effort));
    if effort == Effort::Quick || (shape.only_text && effort == Effort::Normal) {
        return entrants;
    }
    entrants.push(smooth_boosting(shape, effort));
    if shape.long_tailed {
        let suited = [entrants.iter().rfind(|entrant| entrant.climbs), entrants.iter().find(|entrant| !entrant.climbs)];
        let on_logarithms =
            suited.map(|entrant| Some(entrant?.varied(" of the logarithm", |pipeline| pipeline.log_target = true)));
        entrants.extend(on_logarithms.into_iter().flatten());
    }
    let thorough = effort == Effort::Thorough;
    if !shape.has_text || thorough {
        entrants.push(network(shape, effort));
    }
    if thorough && !shape.is_sample && shape.rows * shape.features <= 2_000_000 {
        entrants.push(extra_trees(shape, effort));
    }
    if thorough && !shape.is_sample && shape.outputs <= 30 {
        entrants.push(if shape.has_text || shape.rows > MOST_KERNEL_ROWS { linear_svm() } else { kernel_svm() });
    }
    if thorough && shape.only_text && shape.task == Task::Classification {
        entrants.push(bayes(shape));
    }
    entrants
}

/// The quick fixed models that the diagnosis asks its questions with.
pub(super) struct Probing {
    straight: Pipeline,
    flexible: Pipeline,
}

impl Probing {
    pub fn new(data: &Dataset) -> Result<Self> {
        let shape = Shape::of(data);
        let mut straight = linear("linear", Numbers::Standardised, &shape).pipeline;
        straight.learner.set("l2", &if shape.task == Task::Classification { 0.05 } else { 1e-3 }.into())?;
        let trees = GradientBoosting::new()
            .learning_rate(0.25)
            .rounds(40)
            .leaves(16)
            .l2(1.0)
            .leaf_rows((shape.rows / 50).clamp(2, 10));
        Ok(Self { straight, flexible: Pipeline::new(trees.weights_count_as_rows(false)) })
    }

    pub fn probes(&self) -> Probes<'_> {
        Probes { straight: &self.straight, flexible: &self.flexible }
    }
}
