//! A network that gives the Q value of every action.

use schuss_core::summary::count;
use schuss_core::{Archive, Error, Matrix, Result, Rng};
use schuss_learn::neural::{Activation, Architecture, Stack, Trace};

use super::scales::Scales;
use crate::Feature;

/// How a network's outputs make Q values.
///
/// A state has a slot for each action and, if `dueling`, one more for its own value. The slots are
/// the network's outputs or, with `action_input`, rows that each name their slot after the state.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wiring {
    pub actions: usize,
    pub action_input: bool,
    pub dueling: bool,
}

impl Wiring {
    pub fn slots(self) -> usize {
        self.actions + usize::from(self.dueling)
    }

    fn architecture(self, scales: &Scales, hidden: &[usize]) -> Result<Architecture> {
        let (further, outputs) = if self.action_input { (self.slots(), 1) } else { (0, self.slots()) };
        Architecture::new(scales.width().saturating_add(further), hidden, Activation::Relu, outputs)
    }
}

/// Room for a batch on its way through a network, which is kept from one to the next.
#[derive(Clone, Debug, Default)]
pub(crate) struct Room {
    pub trace: Trace,
    rows: Vec<f32>,
    q: Vec<f32>,
    slopes: Vec<f32>,
}

/// Layers, with the scales on which they see observations and give values.
#[derive(Clone, Debug)]
pub(crate) struct QNetwork {
    pub stack: Stack,
    pub scales: Scales,
    wiring: Wiring,
}

impl QNetwork {
    pub fn new(features: &[Feature], hidden: &[usize], wiring: Wiring, rng: &mut Rng) -> Result<Self> {
        let scales = Scales::plain(features);
        let architecture = wiring.architecture(&scales, hidden)?;
        // Values that start near zero do not drown the first rewards.
        let mut theta = architecture.random_parameters(rng);
        let last = (hidden.last().unwrap_or(&architecture.inputs()) + 1) * architecture.outputs();
        theta.iter_mut().rev().take(last).for_each(|weight| *weight *= 0.1);
        Ok(Self { stack: Stack::with_parameters(architecture, &theta)?, scales, wiring })
    }

    /// Each state's Q values in turn, for states that the scales have encoded and in their unit.
    pub fn forward<'r>(&self, states: &[f32], room: &'r mut Room) -> Result<&'r [f32]> {
        let (Wiring { actions, action_input, dueling }, slots) = (self.wiring, self.wiring.slots());
        let rows = if action_input {
            room.rows.clear();
            for (state, slot) in states.chunks(self.scales.width()).flat_map(|own| (0..slots).map(move |at| (own, at)))
            {
                room.rows.extend_from_slice(state);
                room.rows.extend((0..slots).map(|at| f32::from(at == slot)));
            }
            &room.rows
        } else {
            states
        };
        let width = self.stack.architecture().inputs();
        let outputs = self.stack.forward(&Matrix::new(rows.len() / width, width, rows)?, &mut room.trace)?;
        if !dueling {
            return Ok(outputs);
        }
        room.q.clear();
        for (advantages, value) in outputs.chunks(slots).map(|own| (&own[..actions], own[actions])) {
            let shift = value - advantages.iter().sum::<f32>() / actions as f32;
            room.q.extend(advantages.iter().map(|advantage| advantage + shift));
        }
        Ok(&room.q)
    }

    /// Takes the cost's slope in the Q value of one action for each state of the last [`forward`](Self::forward).
    pub fn backward(&self, actions: &[usize], slopes: &[f32], room: &mut Room) -> Result<()> {
        let slots = self.wiring.slots();
        room.slopes.clear();
        room.slopes.resize(actions.len() * slots, 0.0);
        for ((own, &action), &slope) in room.slopes.chunks_mut(slots).zip(actions).zip(slopes) {
            if self.wiring.dueling {
                own.fill(-slope / self.wiring.actions as f32);
                own[slots - 1] = slope;
            }
            own[action] += slope;
        }
        self.stack.backward(&room.slopes, &mut room.trace)
    }

    /// One checked observation's Q values, in the unit of the rewards.
    pub fn returns(&self, observation: &[f64], room: &mut Room) -> Result<Vec<f64>> {
        let mut state = Vec::new();
        self.scales.encode(observation, &mut state);
        Ok(self.forward(&state, room)?.iter().map(|&q| f64::from(q) * self.scales.unit).collect())
    }

    fn hidden(&self) -> Vec<usize> {
        self.stack.architecture().layers().iter().rev().skip(1).rev().map(|layer| layer.units).collect()
    }

    pub fn about(&self) -> String {
        let kind = if self.wiring.dueling { "a dueling network" } else { "a network" };
        let ends = if self.wiring.action_input { "the action as an input" } else { "an output for each action" };
        let weights = count(self.stack.architecture().parameter_count());
        format!("{kind} of {weights} weights, with hidden layers {:?} and {ends}", self.hidden())
    }

    pub fn save(&self, archive: Archive) -> Archive {
        (self.scales.save(archive).with_field("hidden", self.hidden()))
            .with_field("action_input", self.wiring.action_input)
            .with_field("dueling", self.wiring.dueling)
            .with_array("parameters", self.stack.parameters())
    }

    pub fn load(archive: &Archive, features: &[Feature], actions: usize) -> Result<Self> {
        let inconsistent = |error: Error| archive.inconsistent(error.message());
        let wiring =
            Wiring { actions, action_input: archive.field("action_input")?, dueling: archive.field("dueling")? };
        let (scales, hidden) = (Scales::load(archive, features)?, archive.field::<Vec<usize>>("hidden")?);
        let architecture = wiring.architecture(&scales, &hidden).map_err(inconsistent)?;
        let theta = archive.finite("parameters", architecture.parameter_count())?;
        archive.require(theta.iter().all(|&weight| (weight as f32).is_finite()), "a weight is too large")?;
        Ok(Self { stack: Stack::with_parameters(architecture, theta)?, scales, wiring })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_of_every_wiring_agrees_with_differences() {
        for (action_input, dueling) in [(false, false), (false, true), (true, false), (true, true)] {
            let wiring = Wiring { actions: 3, action_input, dueling };
            let network = QNetwork::new(&[Feature::Number; 2], &[5], wiring, &mut Rng::new(3)).unwrap();
            let (states, room) = ([0.3, -0.8, 1.1, 0.4], &mut Room::default());
            network.forward(&states, room).unwrap();
            network.backward(&[2, 0], &[1.0, -2.0], room).unwrap();
            let gradient = network.stack.gradient(&room.trace).unwrap();
            let mut cost = |at: usize, by: f64| {
                let mut theta = network.stack.parameters();
                theta[at] += by;
                let stack = Stack::with_parameters(network.stack.architecture().clone(), &theta).unwrap();
                let q = QNetwork { stack, ..network.clone() }.forward(&states, room).unwrap();
                f64::from(q[2] - 2.0 * q[3])
            };
            let differences = Vec::from_iter((0..gradient.len()).map(|at| (cost(at, 1e-3) - cost(at, -1e-3)) / 2e-3));
            schuss_testing::assert_close(&gradient, &differences, 1e-3);
        }
    }
}
