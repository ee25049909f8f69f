//! Neural networks.
//!
//! [`NeuralNetwork`] learns a [`Network`] from rows. [`NetworkCost`] is the same cost for any
//! optimiser, and a [`Stack`] is the layers alone, for a cost that the caller differentiates.

mod architecture;
mod bands;
mod cost;
mod crew;
mod epochs;
mod head;
mod layers;
mod learner;
mod lots;
mod model;
mod practice;
mod scale;
mod spread;
mod stack;
#[cfg(test)]
mod tests;
mod updater;

pub use architecture::{Activation, Architecture, Layer};
pub use cost::NetworkCost;
pub use head::Head;
pub use learner::{NeuralNetwork, Schedule, Solver};
pub use model::Network;
pub use practice::{Practice, Several};
pub(crate) use spread::QUESTIONS;
pub use stack::{Stack, Stepper, Trace};
