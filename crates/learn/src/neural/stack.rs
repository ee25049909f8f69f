//! Layers that learn from a gradient which the caller supplies.

use schuss_core::optimize::{self, UpdateRule};
use schuss_core::{Error, Matrix, Result, Rng, Run};
use schuss_kernels::aligned::Aligned;

use super::layers::{Layers, Tape, unpad};
use super::updater::Updater;
use super::{Architecture, Head, Network};

/// Layers in training, in single precision.
///
/// [`forward`](Self::forward) gives outputs, the caller works out its own cost's slope in each,
/// [`backward`](Self::backward) takes those, and a [`Stepper`] moves the weights. Stacks chain
/// through [`input_slopes`](Self::input_slopes).
///
/// ```
/// use schuss_core::optimize::UpdateRule;
/// use schuss_core::{Matrix, Rng, Run};
/// use schuss_learn::neural::{Activation, Architecture, Stack, Stepper, Trace};
///
/// let mut stack = Stack::new(Architecture::new(1, &[8], Activation::Tanh, 1)?, &mut Rng::new(0));
/// let (mut stepper, mut trace) = (Stepper::new(&stack, UpdateRule::ADAM, 0.01)?, Trace::default());
/// let (x, wanted) = (Matrix::from_rows(&[[-1.0], [0.0], [1.0]]), [1.0, 0.0, 1.0]);
/// for _ in 0..500 {
///     let errors: Vec<f32> = stack.forward(&x, &mut trace)?.iter().zip(wanted).map(|(a, b)| a - b).collect();
///     stack.backward(&errors, &mut trace)?;
///     stepper.step(&mut stack, [&trace], &Run::new())?;
/// }
/// assert!(stack.forward(&x, &mut trace)?[1].abs() < 0.01);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Stack {
    architecture: Architecture,
    layers: Layers<f32>,
}

/// What a [`Stack`] did to one batch. Reuse it, and no later batch of that size allocates.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    tape: Tape<f32>,
    /// The shape of the stack that made it.
    owner: Option<Architecture>,
    has_slopes: bool,
    turned: Aligned<f32>,
    padded: Aligned<f32>,
    answer: Vec<f32>,
}

impl Stack {
    /// Layers with [random parameters](Architecture::random_parameters).
    pub fn new(architecture: Architecture, rng: &mut Rng) -> Self {
        Self { layers: Layers::new(&architecture, &architecture.random_parameters(rng)), architecture }
    }

    /// Layers with the given flat parameters.
    pub fn with_parameters(architecture: Architecture, theta: &[f64]) -> Result<Self> {
        architecture.require_parameters(theta)?;
        Ok(Self { layers: Layers::new(&architecture, theta), architecture })
    }

    /// Its layers.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// Its flat parameters.
    pub fn parameters(&self) -> Vec<f64> {
        self.layers.flatten(&self.layers.weights)
    }

    /// A model with its present weights, which can be saved.
    pub fn to_network(&self, head: Head) -> Result<Network> {
        Network::new(self.architecture.clone(), head, self.parameters())
    }

    /// The outputs for each row of `x`, one row after another. It fails if any is not finite.
    pub fn forward<'t>(&self, x: &Matrix<'_>, trace: &'t mut Trace) -> Result<&'t [f32]> {
        self.architecture.require_inputs(x.columns())?;
        if trace.owner.as_ref() != Some(&self.architecture) {
            *trace = Trace { owner: Some(self.architecture.clone()), ..Trace::default() };
        }
        trace.has_slopes = false;
        self.layers.forward(x, 0..x.rows(), &mut trace.tape);
        unpad(&trace.tape.outputs[self.layers.spans.len() - 1], self.architecture.outputs(), &mut trace.answer);
        if !trace.answer.iter().all(|output| output.is_finite()) {
            x.require_finite(&Run::new())?;
            return Err(Error::data("the network diverged: an output is not finite")
                .with_help("lower the learning rate, or scale the inputs"));
        }
        Ok(&trace.answer)
    }

    /// Takes the cost's slope in each output of the trace's last [`forward`](Self::forward).
    /// Rows are summed, so for a mean cost the slopes must be divided by their number.
    pub fn backward(&self, slopes: &[f32], trace: &mut Trace) -> Result<()> {
        self.require(trace, false)?;
        let (last, rows) = (self.layers.last(), trace.tape.rows);
        if slopes.len() != rows * last.units || !slopes.iter().all(|slope| slope.is_finite()) {
            return Err(Error::data(format!("each of {rows} × {} outputs needs one finite slope", last.units)));
        }
        let lines = self.layers.ends(&mut trace.tape).1.chunks_exact_mut(last.width);
        lines.zip(slopes.chunks_exact(last.units)).for_each(|(line, given)| line[..last.units].copy_from_slice(given));
        self.layers.backward(&mut trace.tape);
        trace.has_slopes = true;
        Ok(())
    }

    /// After [`backward`](Self::backward) and before the step, the cost's slope in each input of
    /// each row, for whatever made those inputs.
    pub fn input_slopes<'t>(&self, trace: &'t mut Trace) -> Result<&'t [f32]> {
        self.require(trace, true)?;
        self.layers.input_slopes(&trace.tape, &mut trace.turned, &mut trace.padded);
        unpad(&trace.padded, self.architecture.inputs(), &mut trace.answer);
        Ok(&trace.answer)
    }

    /// After [`backward`](Self::backward), the cost's slope in each flat parameter.
    pub fn gradient(&self, trace: &Trace) -> Result<Vec<f64>> {
        self.require(trace, true)?;
        let mut gradient = Aligned::zeros(self.layers.weights.len());
        self.layers.add_gradient(&trace.tape, &mut gradient);
        Ok(self.layers.flatten(&gradient))
    }

    /// Moves every parameter `share` of the way to `leader`'s: the soft update of a target network.
    pub fn follow(&mut self, leader: &Self, share: f32) -> Result<()> {
        if self.architecture != leader.architecture || !(0.0..=1.0).contains(&share) {
            return Err(Error::usage("a stack follows one with the same layers, by a share from 0 to 1"));
        }
        for (own, led) in self.layers.weights.iter_mut().zip(leader.layers.weights.iter()) {
            *own = (1.0 - share) * *own + share * led;
        }
        self.layers.refresh();
        Ok(())
    }

    fn require(&self, trace: &Trace, slopes: bool) -> Result<()> {
        match trace.owner.as_ref() == Some(&self.architecture) && trace.has_slopes == slopes {
            true => Ok(()),
            false => Err(Error::usage("a trace must go once forward and then once backward through one stack")),
        }
    }
}

/// Moves one [`Stack`]'s weights against their gradient.
#[derive(Clone, Debug)]
pub struct Stepper {
    /// The size of a step. It may change between steps.
    pub learning_rate: f64,
    /// This times a weight is added to its gradient; biases are left alone. It starts at 0.
    pub penalty: f64,
    architecture: Architecture,
    updater: Updater<f32>,
}

impl Stepper {
    /// A stepper that has not yet seen a gradient of `stack`. It fails if a constant of the rule is out of range.
    pub fn new(stack: &Stack, rule: UpdateRule, learning_rate: f64) -> Result<Self> {
        optimize::Updater::new(rule)?;
        let (architecture, updater) = (stack.architecture.clone(), Updater::new(&stack.layers, 0, rule, false));
        Ok(Self { learning_rate, penalty: 0.0, architecture, updater })
    }

    /// Takes one step for the sum of the traces' gradients. Several traces may be parts of a
    /// batch that threads worked on, or several uses of the same layers.
    pub fn step<'t>(
        &mut self,
        stack: &mut Stack,
        traces: impl IntoIterator<Item = &'t Trace, IntoIter: Clone + Sync>,
        run: &Run,
    ) -> Result<()> {
        if self.architecture != stack.architecture {
            return Err(Error::usage("the stepper was made for a stack with other layers"));
        }
        if ![self.learning_rate, self.penalty].iter().all(|number| (0.0..f64::INFINITY).contains(number)) {
            return Err(Error::usage("the learning rate and the penalty must be finite and at least 0"));
        }
        let traces = traces.into_iter();
        traces.clone().try_for_each(|trace| stack.require(trace, true))?;
        self.updater.step(&mut stack.layers, traces.map(|trace| &trace.tape), [self.learning_rate, self.penalty], run);
        Ok(())
    }
}
