//! Decision processes and the built-in environments.

use pyo3::prelude::*;
use schuss::rl::{Action, CartPole, End, Environment, GridWorld, Mdp, Outcome, QTable};
use schuss::{Error, Rng, plot};
use serde_json::json;

use crate::errors::exception;
use crate::job::Job;
use crate::plot::Figure;

/// The sum of some rewards, each discounted by its delay.
#[pyfunction]
pub fn discounted_return(rewards: Vec<f64>, discount: f64) -> f64 {
    schuss::rl::discounted_return(&rewards, discount)
}

/// A picture of any table of Q values.
#[pyfunction]
pub fn plot_q_table(q: Vec<f64>, columns: usize, actions: Vec<String>) -> PyResult<Figure> {
    let names = Vec::from_iter(actions.iter().map(String::as_str));
    QTable::new(names.len(), q).and_then(|table| plot::q_table(&table, columns, &names)).map(Figure).map_err(exception)
}

/// An outcome's probability, next state and reward.
type Listed = (f64, Option<usize>, f64);

/// A finite Markov decision process, and the map that it is made from if it has one.
#[pyclass(module = "schuss._native", frozen)]
pub struct Process(Mdp, Option<GridWorld>);

#[pymethods]
impl Process {
    /// `outcomes` has a list for each state and action in turn.
    #[new]
    fn new(states: usize, actions: usize, outcomes: Vec<Vec<Listed>>, starts: Vec<usize>) -> PyResult<Self> {
        let outcome = |&(probability, next, reward): &Listed| Outcome { probability, next, reward };
        let of = |state, action| outcomes.get(state * actions + action).into_iter().flatten().map(outcome).collect();
        let mdp = Mdp::new(states, actions, of).and_then(|mdp| mdp.starting_in(starts)).map_err(exception)?;
        Ok(Self(mdp, None))
    }

    /// The world of a map, or without one the rover's.
    #[staticmethod]
    fn grid(map: Option<&str>, step_reward: f64, misstep: f64) -> PyResult<Self> {
        let world = map.map_or_else(|| GridWorld::rover(misstep), |map| GridWorld::new(map, step_reward, misstep));
        world.map(|world| Self(world.mdp().clone(), Some(world))).map_err(exception)
    }

    /// The numbers of states and of actions.
    fn shape(&self) -> (usize, usize) {
        (self.0.states(), self.0.actions())
    }

    fn solve(&self, py: Python<'_>, discount: f64, by_policies: bool) -> PyResult<Vec<f64>> {
        let solve = if by_policies { Mdp::policy_iteration_with } else { Mdp::value_iteration_with };
        Ok(Job::new(0, 1).watched(py, None, |run| solve(&self.0, discount, run))?.as_slice().to_vec())
    }

    fn policy_values(&self, py: Python<'_>, policy: Vec<usize>, discount: f64) -> PyResult<Vec<f64>> {
        py.detach(|| self.0.policy_values(&policy, discount)).map_err(exception)
    }

    fn plot(&self, q: Vec<f64>, actions: usize) -> PyResult<Figure> {
        let world = self.1.as_ref().ok_or_else(|| Error::usage("the process has no map"));
        world.and_then(|world| plot::policy(world, &QTable::new(actions, q)?)).map(Figure).map_err(exception)
    }
}

/// A built-in environment: a process, or without one the cart-pole.
#[pyclass(module = "schuss._native")]
pub struct World {
    process: Option<Py<Process>>,
    environment: Box<dyn Environment + Send + Sync>,
    luck: Rng,
    length: usize,
}

fn environment(process: Option<&Py<Process>>) -> Box<dyn Environment + Send + Sync> {
    match process {
        Some(process) => Box::new(process.get().0.environment()),
        None => Box::new(CartPole::new()),
    }
}

impl World {
    /// Another like it, for work that leaves this one as it is.
    pub fn fresh(&self) -> Box<dyn Environment + Send + Sync> {
        environment(self.process.as_ref())
    }
}

#[pymethods]
impl World {
    #[new]
    fn new(process: Option<Py<Process>>) -> Self {
        Self { environment: environment(process.as_ref()), process, luck: Rng::new(0), length: 0 }
    }

    /// Its features and actions, in JSON.
    fn spaces(&self) -> String {
        json!([self.environment.features(), self.environment.actions()]).to_string()
    }

    fn reset(&mut self, seed: Option<u64>) -> PyResult<Vec<f64>> {
        (self.luck, self.length) = (seed.map_or_else(|| self.luck.clone(), Rng::new), 0);
        self.environment.reset(&mut self.luck).map_err(exception)
    }

    fn step(&mut self, number: usize) -> PyResult<(Vec<f64>, f64, bool, bool)> {
        let step =
            self.environment.step(&Action { number, controls: Vec::new() }, &mut self.luck).map_err(exception)?;
        self.length += 1;
        let was_cut = self.environment.time_limit().is_some_and(|limit| self.length >= limit);
        Ok((step.observation, step.reward, step.end == Some(End::Terminal), was_cut))
    }
}
