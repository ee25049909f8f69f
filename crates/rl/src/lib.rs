//! Reinforcement learning.
//!
//! Where the rules are known, an [`Mdp`] is solved exactly. Where they can only be tried, in an
//! [`Environment`], [`QLearning`] or [`Dqn`] trains an [`Agent`].
//!
//! ```
//! use schuss_rl::{AgentLearner, GridWorld, QLearning};
//!
//! let rover = GridWorld::rover(0.0)?;
//! let exact = rover.mdp().value_iteration(0.5)?;
//! assert_eq!(exact.values(), [100.0, 50.0, 25.0, 12.5, 20.0, 40.0]);
//!
//! let agent = QLearning::new().discount(0.5).fit(&mut rover.environment(), 5_000)?;
//! assert_eq!(agent.act(&[4.0])?.number, exact.policy()[4]);
//! # Ok::<(), schuss_core::Error>(())
//! ```

mod agent;
mod cart_pole;
mod dqn;
mod environment;
mod grid;
mod mdp;
mod q_learning;
mod q_table;
mod record;
mod spaces;
mod training;

pub use agent::Agent;
pub use cart_pole::CartPole;
pub use dqn::Dqn;
pub use environment::{End, Environment, Step};
pub use grid::{Cell, GridWorld};
pub use mdp::{Mdp, Outcome, Walk, discounted_return};
pub use q_learning::QLearning;
pub use q_table::QTable;
pub use record::{Episode, Kept, Record};
pub use spaces::{Action, Actions, Feature, Menu};
pub use training::{AgentLearner, Progress};
