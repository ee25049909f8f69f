//! A pole balanced on a cart.

use schuss_core::{Result, Rng};

use crate::environment::require_action;
use crate::{Action, Actions, End, Environment, Feature, Step};

const GRAVITY: f64 = 9.8;
const POLE_MASS: f64 = 0.1;
const WHOLE_MASS: f64 = 1.1;
/// From the hinge to the pole's centre.
const REACH: f64 = 0.5;
const PUSH: f64 = 10.0;
const SECONDS: f64 = 0.02;
const TRACK_END: f64 = 2.4;
const FALLEN: f64 = 12.0_f64.to_radians();

/// The cart-pole task, with the constants of Gymnasium's `CartPole-v1`.
///
/// The agent sees the cart's place and speed and the pole's angle and its rate, and pushes left (0)
/// or right (1). Each step earns 1, until the pole leans by 12°, the cart leaves the track, or 500 have passed.
#[derive(Clone, Debug, Default)]
pub struct CartPole([f64; 4]);

impl CartPole {
    /// A cart at rest.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Environment for CartPole {
    fn features(&self) -> Vec<Feature> {
        vec![Feature::Number; 4]
    }

    fn actions(&self) -> Actions {
        Actions::Discrete(2)
    }

    fn time_limit(&self) -> Option<usize> {
        Some(500)
    }

    fn reset(&mut self, rng: &mut Rng) -> Result<Vec<f64>> {
        self.0 = std::array::from_fn(|_| 0.1 * rng.uniform() - 0.05);
        Ok(self.0.to_vec())
    }

    fn step(&mut self, action: &Action, _: &mut Rng) -> Result<Step> {
        require_action(action, 2)?;
        let [_, speed, angle, spin] = self.0;
        let (sin, cos) = angle.sin_cos();
        let force = [-PUSH, PUSH][action.number] + POLE_MASS * REACH * spin * spin * sin;
        let inertia = REACH * (4.0 / 3.0 * WHOLE_MASS - POLE_MASS * cos * cos);
        let spin_gain = (WHOLE_MASS * GRAVITY * sin - force * cos) / inertia;
        let speed_gain = (force - POLE_MASS * REACH * spin_gain * cos) / WHOLE_MASS;
        for (value, rate) in self.0.iter_mut().zip([speed, speed_gain, spin, spin_gain]) {
            *value += SECONDS * rate;
        }
        let has_failed = self.0[0].abs() > TRACK_END || self.0[2].abs() > FALLEN;
        Ok(Step { observation: self.0.to_vec(), reward: 1.0, end: has_failed.then_some(End::Terminal) })
    }
}
