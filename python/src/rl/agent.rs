//! Training and using agents.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use schuss::rl::{self, Action, Actions, AgentLearner, Dqn, End, Environment, Feature, Progress, QLearning, Step};
use schuss::{Archive, Error, Model, Result, Rng, Run};
use serde_json::{Value, json};

use super::{World, malformed};
use crate::errors::{Calls, exception};
use crate::job::Job;
use crate::learner::to_value;
use crate::plot::Plot;

/// The archive's field for the shapes and types of a Python environment's observations and actions.
const LAYOUT: &str = "python_layout";

fn learner(name: &str) -> PyResult<Box<dyn AgentLearner + Send + Sync>> {
    match name {
        "dqn" => Ok(Box::new(Dqn::new())),
        "q_learning" => Ok(Box::new(QLearning::new())),
        _ => Err(exception(Error::usage(format!("there is no learner of agents {name:?}")))),
    }
}

/// Each parameter's default, meaning and allowed values, in JSON.
#[pyfunction]
pub fn agent_settings(name: &str) -> PyResult<String> {
    let specs = learner(name)?.specs().iter().map(|own| (own.name, json!([own.default, own.doc, own.allowed()])));
    Ok(Value::from_iter(specs).to_string())
}

/// The package's `Adapter`.
struct Foreign<'a, 'py> {
    adapter: Bound<'py, PyAny>,
    spaces: (Vec<Feature>, Actions, Option<usize>),
    calls: &'a Calls,
}

impl Foreign<'_, '_> {
    fn call<T>(&self, call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Result<T> {
        self.calls.make(|| call(&self.adapter))
    }
}

impl Environment for Foreign<'_, '_> {
    fn features(&self) -> Vec<Feature> {
        self.spaces.0.clone()
    }

    fn actions(&self) -> Actions {
        self.spaces.1.clone()
    }

    fn time_limit(&self) -> Option<usize> {
        self.spaces.2
    }

    fn reset(&mut self, rng: &mut Rng) -> Result<Vec<f64>> {
        // Some simulators take no seed beyond 31 bits.
        self.call(|adapter| adapter.call_method1("reset", (rng.bits() >> 33,))?.extract())
    }

    fn step(&mut self, action: &Action, _: &mut Rng) -> Result<Step> {
        self.call(|adapter| {
            let answer =
                adapter.call_method1(pyo3::intern!(adapter.py(), "step"), (action.number, &action.controls))?;
            let (observation, reward, ended, was_cut): (_, _, bool, bool) = answer.extract()?;
            let end = if ended { Some(End::Terminal) } else { was_cut.then_some(End::TimeLimit) };
            Ok(Step { observation, reward, end })
        })
    }
}

/// Does `work` in a built-in world without the GIL, or through an adapter with it. An exception from
/// the adapter is raised as it is.
fn within<T: Send>(
    source: &Bound<'_, PyAny>,
    seed: u64,
    work: impl FnOnce(&mut dyn Environment, &Run) -> Result<T> + Send,
) -> PyResult<T> {
    let (py, job) = (source.py(), Job::new(seed, 1));
    let done = if let Ok(world) = source.cast::<World>() {
        let mut environment = world.try_borrow()?.fresh();
        job.watched(py, None, |run| work(&mut *environment, run))
    } else {
        let spaces = serde_json::from_str(&source.getattr("spaces")?.extract::<String>()?).map_err(malformed)?;
        let adapter = source.clone().unbind();
        // Taking the GIL for each step would mean a wait of milliseconds whenever another thread has it.
        Calls::during_python(|calls| {
            job.watched(py, None, |run| {
                Python::attach(|py| work(&mut Foreign { adapter: adapter.into_bound(py), spaces, calls }, run))
            })
        })
    }?;
    job.raise_warnings(py).map(|()| done)
}

/// A trained agent, with the layout of the Python environment that it learnt in.
#[pyclass(module = "schuss._native", frozen)]
pub struct Agent {
    agent: rl::Agent,
    layout: Value,
}

impl Agent {
    pub fn open(archive: &Archive) -> Result<Self> {
        Ok(Self { agent: rl::Agent::from_archive(archive)?, layout: archive.field(LAYOUT)? })
    }
}

#[pymethods]
impl Agent {
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        Archive::from_bytes(bytes).and_then(|archive| Self::open(&archive)).map_err(exception)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        Ok((self.to_bytes(py)?,))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.agent.to_archive().with_field(LAYOUT, &self.layout).to_bytes().map_err(exception)?))
    }

    /// Trains an agent. `watch` is given each report of progress, as a line and then its figures.
    #[staticmethod]
    fn fit(
        name: &str,
        settings: Vec<(String, Bound<'_, PyAny>)>,
        source: &Bound<'_, PyAny>,
        layout: &str,
        steps: usize,
        seed: u64,
        watch: Py<PyAny>,
    ) -> PyResult<Self> {
        let mut learner = learner(name)?;
        for (name, value) in settings {
            let value =
                to_value(&value).map_err(|cause| Error::usage(cause.value(value.py()).to_string()).within(&name));
            value.and_then(|value| learner.set(&name, &value)).map_err(exception)?;
        }
        let tell = |progress: &Progress, calls: &Calls| {
            let Progress { step, steps, episodes, epsilon, recent_return, best, .. } = *progress;
            let told =
                (progress.to_string(), step, steps, episodes, epsilon, recent_return, best.map(|own| own.mean_return));
            calls.attached(|py| watch.call1(py, told).map(drop))
        };
        let agent = Calls::during_python(|calls| {
            within(source, seed, |environment, run| {
                learner.fit_watched(environment, steps, run, &mut |progress| tell(progress, calls))
            })
        })?;
        Ok(Self { agent, layout: serde_json::from_str(layout).map_err(malformed)? })
    }

    /// All that is small about it, in JSON.
    fn about(&self) -> String {
        let (agent, record) = (&self.agent, self.agent.record());
        let about = json!({
            "learner": record.learner,
            "settings": record.settings,
            "seed": record.seed,
            "kept": record.kept,
            "features": agent.features(),
            "actions": agent.menu().actions(),
            "choices": agent.menu().count(),
            "layout": self.layout,
        });
        about.to_string()
    }

    /// Each episode's last step, its return, and whether it was a trial.
    fn episodes(&self) -> (Vec<usize>, Vec<f64>, Vec<bool>) {
        self.agent.record().episodes.iter().map(|own| (own.step, own.total, own.is_trial)).collect()
    }

    /// The controls of each action.
    fn menu(&self) -> Vec<Vec<f64>> {
        (0..self.agent.menu().count()).map(|number| self.agent.menu().action(number).controls).collect()
    }

    fn act(&self, observation: Vec<f64>) -> PyResult<(usize, Vec<f64>)> {
        self.agent.act(&observation).map(|action| (action.number, action.controls)).map_err(exception)
    }

    fn q_values<'py>(&self, observation: PyReadonlyArray1<'py, f64>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(self.agent.q_values(observation.as_slice()?).map_err(exception)?.into_pyarray(observation.py()))
    }

    fn table<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(PyArray1::from_slice(py, py.detach(|| self.agent.table()).map_err(exception)?.as_slice()))
    }

    fn evaluate(&self, source: &Bound<'_, PyAny>, episodes: usize, seed: u64) -> PyResult<Vec<f64>> {
        within(source, seed, |environment, run| self.agent.evaluate(environment, episodes, run))
    }

    fn plot(&self) -> PyResult<Plot> {
        schuss::plot::returns(&self.agent).map(Plot).map_err(exception)
    }
}
