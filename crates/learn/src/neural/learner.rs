//! The learner of networks.

use schuss_core::optimize::{Lbfgs, Objective, UpdateRule};
use schuss_core::{Abilities, Choice, Error, History, Learner, Params, Reach, Result, Rows, Run, Task, WarningKind};

use super::epochs::Sitting;
use super::head::Exam;
use super::layers::Layers;
use super::practice::Progress;
use super::scale::TargetScale;
use super::spread::{Gauge, SpreadCost};
use super::{Activation, Architecture, Head, Network, NetworkCost, Practice, Several};
use crate::distributed::{Spread, needs_one_machine};
use crate::holdout::set_aside;
use crate::link::{ABSENT_CLASS, Link};

/// How the cost is minimised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Solver {
    /// Mini-batches with Adam.
    Adam,
    /// Mini-batches with momentum.
    Sgd,
    /// L-BFGS on all the rows at once, which suits a few thousand rows at most.
    Lbfgs,
}

/// How the learning rate changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Schedule {
    /// It does not.
    Constant,
    /// It falls along half a cosine wave, to 0 at the last epoch.
    Cosine,
    /// It falls to a fifth whenever the patience runs out, and training stops below 10⁻⁶.
    Adaptive,
    /// After each epoch, it is the first rate over a power of the number of rows gone through.
    Inverse,
}

/// A fully connected neural network, for numbers and classes.
///
/// It minimises `Σ weight · loss + l2 · Σ w² / 2` by backpropagation, where the loss is log loss,
/// or half the squared error of the target divided by its standard deviation.
#[derive(Clone, Debug, Params)]
#[params(name = "network")]
pub struct NeuralNetwork {
    /// The number of units in each hidden layer.
    #[param(default = vec![64, 64], min = 1, max = 100_000)]
    hidden: Vec<usize>,
    /// What a hidden unit does to its weighted sum.
    #[param(default = Activation::Relu)]
    activation: Activation,
    /// Give each class a sigmoid of its own, as the course does, instead of one softmax.
    #[param(default = false)]
    independent_outputs: bool,
    /// Predict numbers that are never negative, such as counts, under Poisson's loss.
    #[param(default = false)]
    poisson: bool,
    /// The penalty on the sum of squared weights: the course's λ.
    #[param(default = 0.1, min = 0, search = Log(1e-3, 100.0), raises = Bias)]
    pub(super) l2: f64,
    /// How the cost is minimised.
    #[param(default = Solver::Adam)]
    pub(super) solver: Solver,
    /// The size of the first steps of Adam or SGD.
    #[param(default = 0.003, above = 0, search = Log(3e-4, 0.03))]
    pub(super) learning_rate: f64,
    /// How the learning rate changes.
    #[param(default = Schedule::Constant)]
    pub(super) schedule: Schedule,
    /// The power of the inverse schedule.
    #[param(default = 0.5, min = 0)]
    pub(super) schedule_power: f64,
    /// The most rows in one step.
    #[param(default = 64, min = 1)]
    pub(super) batch_size: usize,
    /// The most passes over the rows, or iterations of L-BFGS.
    #[param(default = 200, min = 1, raises = Variance)]
    pub(super) epochs: usize,
    /// Stop Adam or SGD after this many epochs without a better validation loss, and keep the best epoch.
    #[param(default = Some(20), min = 1)]
    pub(super) patience: Option<usize>,
    /// The least fall in loss that renews the patience; a target of numbers counts as having variance 1.
    #[param(default = 1e-5, min = 0)]
    pub(super) tolerance: f64,
    /// With `patience` but no validation rows, the share of the rows to set aside; with none, the
    /// training loss is watched.
    #[param(default = 0.1, min = 0, below = 1)]
    validation_share: f64,
    /// Whether each epoch takes the rows in a new order.
    #[param(default = true)]
    pub(super) shuffle: bool,
    /// The share of the past gradients that a step keeps; Adam's β₁.
    #[param(default = 0.9, min = 0, below = 1)]
    momentum: f64,
    /// Whether SGD steps from where the momentum leads.
    #[param(default = true)]
    pub(super) nesterov: bool,
    /// The share of the past squared gradients that Adam keeps; its β₂.
    #[param(default = 0.999, min = 0, below = 1)]
    square_decay: f64,
    /// What Adam adds to a gradient's size before dividing by it.
    #[param(default = 1e-8, min = 1e-15)]
    epsilon: f64,
}

impl Learner for NeuralNetwork {
    type Model = Network;

    fn abilities(&self) -> Abilities {
        Abilities {
            tasks: &[Task::Regression, Task::Classification],
            sparse: true,
            missing: false,
            categories: false,
            needs_scaling: true,
            // Batches are samples, and on a cost with many minima even rounding may lead to another.
            weights_equal_copies: false,
            reach: Reach::RowState,
        }
    }

    fn takes_pages(&self) -> bool {
        self.solver != Solver::Lbfgs
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&Network>, run: &Run) -> Result<Network> {
        match rows.pages() {
            Some(pages) => self.learn_in_lots(rows, pages, run),
            None => self.learn(Practice::default(), rows, run),
        }
    }
}

impl NeuralNetwork {
    pub(super) fn learn(&self, practice: Practice<'_>, rows: &Rows<'_>, run: &Run) -> Result<Network> {
        /// An epoch of more multiplications than this is worth doing in single precision.
        const LARGE: usize = 1 << 24;
        let given = rows.validation().filter(|_| self.solver != Solver::Lbfgs);
        rows.x().require_finite(run)?;
        given
            .map_or(Ok(()), |given| given.x().require_finite(run))
            .map_err(|error| error.within("the validation rows"))?;
        let x = rows.x().by_rows(run);
        let (exam, outputs) = self.exam(rows, practice.several);
        exam.require_suited(outputs)?;
        let architecture = Architecture::new(x.columns(), &self.hidden, self.activation, outputs)?;
        if practice.start.is_some_and(|start| *start.architecture() != architecture || start.head() != exam.head) {
            return Err(Error::usage("the network to go on from has other layers, targets or classes"));
        }
        let earlier = practice.start.and_then(|start| start.progress.as_ref()).filter(|_| practice.online);
        let (mut rng, mut scale) = (run.rng(0), TargetScale::of(&exam, outputs)?);
        earlier.inspect(|earlier| scale.pool(&earlier.scale));
        let mut start = practice.start.map_or_else(|| architecture.random_parameters(&mut rng), Network::parameters);
        if practice.start.is_some() {
            if practice.online && earlier.is_none() {
                scale.cover(&architecture, &mut start);
            }
            scale.enter(&architecture, &mut start);
        } else {
            // The first rows of a stream say little of the classes' shares.
            if !practice.online {
                architecture.last_layer(&mut start).0.copy_from_slice(&prior(
                    exam.head,
                    outputs,
                    &rows.class_weights(),
                ));
            }
            scale.silence_constants(&architecture, &mut start);
        }

        let numbers = scale.standardise(exam.numbers);
        let given_numbers = given.map_or(Vec::new(), |given| scale.standardise(given.target().numbers()));
        let exam = Exam { x: &x, numbers: &numbers, ..exam };
        let mut progress = practice.online.then(|| {
            let (rows, recollection) = earlier.map(|own| (own.rows, own.recollection.clone())).unwrap_or_default();
            Progress { rows, scale: scale.clone(), recollection }
        });
        let (mut theta, mut history) = if self.solver == Solver::Lbfgs {
            self.minimise(&mut NetworkCost::checked(&architecture, exam, self.l2, run)?, start, run)?
        } else {
            let [learning, validating] = self.assign_rows(rows, run);
            let judge = given.map_or(exam, |given| Exam { numbers: &given_numbers, ..Exam::new(exam.head, given) });
            let sittings = [Sitting { exam, rows: learning }, Sitting { exam: judge, rows: validating }];
            let (count, online) = (sittings[0].rows.len(), progress.as_mut());
            // Sampling a batch is far noisier than single precision, but without it rounding shows.
            if count > self.batch_size || count.saturating_mul(start.len()) > LARGE {
                self.descend(Layers::<f32>::new(&architecture, &start), sittings, online, &mut rng, run)?
            } else {
                self.descend(Layers::<f64>::new(&architecture, &start), sittings, online, &mut rng, run)?
            }
        };

        scale.leave(&architecture, &mut theta);
        let unit = scale.loss_unit();
        history.training.iter_mut().chain(&mut history.validation).for_each(|loss| *loss *= unit);
        if let Some(start) = practice.start.filter(|start| !start.history.training.is_empty()) {
            history.training = [&start.history.training, &history.training[1..]].concat();
        }
        let mut network = Network::new(architecture, exam.head, theta)?;
        (network.history, network.progress) = (history, progress);
        Ok(network)
    }

    pub(crate) fn train_spread(&self, rows: &Spread<'_>, run: &Run) -> Result<Network> {
        if self.solver != Solver::Lbfgs {
            return Err(needs_one_machine("a network that learns from mini-batches")
                .with_help("use the solver lbfgs, which takes all rows in each step"));
        }
        let (head, outputs) = self.head(rows.all.layout.classes);
        let architecture = &Architecture::new(rows.columns(), &self.hidden, self.activation, outputs)?;
        let (scale, mut start) =
            (&rows.ask(&Gauge { head, outputs })?, architecture.random_parameters(&mut run.rng(0)));
        architecture.last_layer(&mut start).0.copy_from_slice(&prior(head, outputs, &rows.all.class_weights));
        scale.silence_constants(architecture, &mut start);
        let (mut theta, mut history) =
            self.minimise(&mut SpreadCost { rows, architecture, scale, l2: self.l2 }, start, run)?;
        scale.leave(architecture, &mut theta);
        history.training.iter_mut().for_each(|loss| *loss *= scale.loss_unit());
        Ok(Network::new(architecture.clone(), head, theta)?.with_history(history))
    }

    pub(super) fn rule(&self) -> UpdateRule {
        match self.solver {
            Solver::Sgd => UpdateRule::Momentum(self.momentum),
            _ => UpdateRule::Adam { beta1: self.momentum, beta2: self.square_decay, epsilon: self.epsilon },
        }
    }

    /// What the outputs mean for a target of numbers or of so many classes, and their number.
    fn head(&self, classes: Option<usize>) -> (Head, usize) {
        match Link::for_classes(classes) {
            Link::Identity => (if self.poisson { Head::Rates } else { Head::Numbers }, 1),
            Link::Logit => (Head::Sigmoids, 1),
            Link::Softmax(classes) => (if self.independent_outputs { Head::Sigmoids } else { Head::Softmax }, classes),
        }
    }

    /// What the outputs should be, and their number.
    fn exam<'a>(&self, rows: &'a Rows<'a>, several: Option<Several<'a>>) -> (Exam<'a>, usize) {
        let many = |head, numbers: &'a [f64]| {
            (Exam { codes: &[], numbers, ..Exam::new(head, rows) }, numbers.len() / rows.len())
        };
        match (several, self.head(rows.target().classes())) {
            (Some(Several::Numbers(numbers)), _) => many(self.head(None).0, numbers),
            (Some(Several::Labels(flags)), _) => many(Head::Labels, flags),
            (None, (head, outputs)) => (Exam::new(head, rows), outputs),
        }
    }

    /// The rows to learn from, and those to validate on: of the validation rows, if there are any.
    fn assign_rows(&self, rows: &Rows<'_>, run: &Run) -> [Vec<usize>; 2] {
        // No epoch does better than another on a class that training never sees.
        let seen = rows.class_weights();
        let counted = |part: &Rows<'_>| -> Vec<usize> {
            let is_seen = |row: usize| part.target().codes().get(row).is_none_or(|&code| seen[code as usize] > 0.0);
            (0..part.len()).filter(|&row| part.weight(row) > 0.0 && is_seen(row)).collect()
        };
        match rows.validation() {
            None if self.patience.is_some() && self.validation_share > 0.0 => {
                set_aside(rows, counted(rows), self.validation_share, &mut run.rng(1))
            }
            given => [counted(rows), given.map_or(Vec::new(), counted)],
        }
    }

    fn minimise(&self, cost: &mut dyn Objective, start: Vec<f64>, run: &Run) -> Result<(Vec<f64>, History)> {
        // A network's cost has plateaus, on which a looser tolerance would stop.
        let tolerance = self.tolerance.powi(2);
        let lbfgs = Lbfgs { tolerance, max_iterations: self.epochs, low_enough: 1e-12 };
        let minimum = lbfgs.minimize(cost, start, run)?;
        let iterations = minimum.costs.len() - 1;
        // Stopping short of the limit means that no step lowers the cost, as at a ReLU's kink.
        if !minimum.converged && iterations >= self.epochs {
            let cause = format!("the network did not converge in {iterations} iterations");
            run.warn(WarningKind::Convergence, format!("{cause}: allow more, or scale the columns"));
        }
        Ok((minimum.theta, History { iterations, training: minimum.costs, validation: Vec::new() }))
    }
}

/// The outputs that give each class its share of the rows.
fn prior(head: Head, outputs: usize, weights: &[f64]) -> Vec<f64> {
    let total: f64 = weights.iter().sum();
    let log_odds = |weight: &f64| (weight.ln() - (total - weight).max(total * f64::EPSILON).ln()).max(ABSENT_CLASS);
    match head {
        Head::Numbers | Head::Rates | Head::Labels => vec![0.0; outputs],
        Head::Sigmoids if outputs > 1 => weights.iter().map(log_odds).collect(),
        _ => Link::for_classes(Some(weights.len())).prior(weights),
    }
}
