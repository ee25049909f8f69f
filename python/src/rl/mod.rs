//! Reinforcement learning. Spaces, settings and records cross to Python as JSON.

mod agent;
mod worlds;

pub use agent::{Agent, agent_settings};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
pub use worlds::{Process, World, discounted_return, plot_q_table};

fn malformed(cause: serde_json::Error) -> PyErr {
    PyValueError::new_err(cause.to_string())
}
