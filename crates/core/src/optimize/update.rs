//! From a gradient and a learning rate to a step.

use super::require;
use crate::Result;

/// How the learning rate changes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Schedule {
    /// It stays as it is.
    Constant,
    /// After `t` steps it is `rate / (1 + t / delay)^power`.
    Decaying {
        /// The steps that pass before the decay is felt.
        delay: f64,
        /// How fast it decays from then on; usually from 0.5 to 1.
        power: f64,
    },
    /// A step of batch descent that raises the cost is taken back, and the rate is halved. Stochastic
    /// descent is noisy, so it halves the rate after three epochs without a new lowest cost, and
    /// takes an epoch back only if it diverged.
    Adaptive,
}

impl Schedule {
    /// The share of the rate that is left after `steps` steps.
    pub(super) fn share(self, steps: u64) -> f64 {
        match self {
            Self::Decaying { delay, power } => (1.0 + steps as f64 / delay).powf(-power),
            Self::Constant | Self::Adaptive => 1.0,
        }
    }

    pub(super) fn check(self) -> Result<()> {
        let Self::Decaying { delay, power } = self else { return Ok(()) };
        require("the delay of the decay", delay, "above 0", delay > 0.0)?;
        require("the power of the decay", power, "at least 0", power >= 0.0)
    }
}

/// How gradients become a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UpdateRule {
    /// The rate times the gradient.
    Plain,
    /// The plain step plus this share of the step before.
    Momentum(f64),
    /// Each parameter's running mean gradient, over the root of its running mean square.
    Adam {
        /// The share of the running mean that lasts a step.
        beta1: f64,
        /// The share of the running mean square that lasts a step.
        beta2: f64,
        /// Added to the root, so that a gradient of zero makes no step.
        epsilon: f64,
    },
}

impl UpdateRule {
    /// Adam with its usual constants.
    pub const ADAM: Self = Self::Adam { beta1: 0.9, beta2: 0.999, epsilon: 1e-8 };
}

/// An [`UpdateRule`] with what it remembers, for a loop of your own.
#[derive(Clone, Debug)]
pub struct Updater {
    rule: UpdateRule,
    steps: f64,
    means: Vec<f64>,
    squares: Vec<f64>,
}

impl Updater {
    /// The rule before its first step. Fails if one of its constants is out of range.
    pub fn new(rule: UpdateRule) -> Result<Self> {
        let share = |name, value: f64| require(name, value, "at least 0, below 1", (0.0..1.0).contains(&value));
        match rule {
            UpdateRule::Plain => {}
            UpdateRule::Momentum(momentum) => share("the momentum", momentum)?,
            UpdateRule::Adam { beta1, beta2, epsilon } => {
                share("beta1", beta1)?;
                share("beta2", beta2)?;
                require("epsilon", epsilon, "above 0", epsilon > 0.0)?;
            }
        }
        Ok(Self { rule, steps: 0.0, means: Vec::new(), squares: Vec::new() })
    }

    /// Moves `theta` one step against `gradient`.
    pub fn step(&mut self, theta: &mut [f64], gradient: &[f64], rate: f64) {
        self.steps += 1.0;
        match self.rule {
            UpdateRule::Plain => theta.iter_mut().zip(gradient).for_each(|(value, slope)| *value -= rate * slope),
            UpdateRule::Momentum(momentum) => {
                self.means.resize(theta.len(), 0.0);
                for ((value, slope), velocity) in theta.iter_mut().zip(gradient).zip(&mut self.means) {
                    *velocity = momentum * *velocity - rate * slope;
                    *value += *velocity;
                }
            }
            UpdateRule::Adam { beta1, beta2, epsilon } => {
                self.means.resize(theta.len(), 0.0);
                self.squares.resize(theta.len(), 0.0);
                // Both running means begin at zero, and are scaled up until that has worn off.
                let (rate, scale) = (rate / (1.0 - beta1.powf(self.steps)), 1.0 / (1.0 - beta2.powf(self.steps)));
                let moments = self.means.iter_mut().zip(&mut self.squares);
                for ((value, slope), (mean, square)) in theta.iter_mut().zip(gradient).zip(moments) {
                    *mean = beta1 * *mean + (1.0 - beta1) * slope;
                    *square = beta2 * *square + (1.0 - beta2) * slope * slope;
                    *value -= rate * *mean / ((scale * *square).sqrt() + epsilon);
                }
            }
        }
    }
}
