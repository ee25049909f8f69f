//! Putting observations and rewards on the scale of a network, whatever their units.

use schuss_core::{Archive, Result};

use crate::Feature;

/// A number counts as at most so many standard deviations from its mean.
const FARTHEST: f64 = 10.0;

/// How observations become a network's inputs, and what its output of 1 is worth.
#[derive(Clone, Debug)]
pub(crate) struct Scales {
    features: Vec<Feature>,
    width: usize,
    means: Vec<f64>,
    factors: Vec<f64>,
    pub unit: f64,
}

impl Scales {
    pub fn plain(features: &[Feature]) -> Self {
        let inputs = |feature: &Feature| if let Feature::Category(levels) = *feature { levels } else { 1 };
        let width = features.iter().map(inputs).fold(0, usize::saturating_add);
        let (means, factors) = (vec![0.0; features.len()], vec![1.0; features.len()]);
        Self { features: features.to_vec(), width, means, factors, unit: 1.0 }
    }

    /// The number of inputs that an observation becomes.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Adds a checked observation to `inputs`: numbers standardised, and categories one-hot.
    pub fn encode(&self, observation: &[f64], inputs: &mut Vec<f32>) {
        let scales = self.means.iter().zip(&self.factors);
        for ((feature, &value), (mean, factor)) in self.features.iter().zip(observation).zip(scales) {
            match *feature {
                Feature::Number => inputs.push(((value - mean) * factor).clamp(-FARTHEST, FARTHEST) as f32),
                Feature::Category(levels) => inputs.extend((0..levels).map(|at| f32::from(at == value as usize))),
            }
        }
    }

    pub fn save(&self, archive: Archive) -> Archive {
        (archive.with_array("means", self.means.clone()).with_array("factors", self.factors.clone()))
            .with_array("unit", vec![self.unit])
    }

    pub fn load(archive: &Archive, features: &[Feature]) -> Result<Self> {
        let [means, factors] = ["means", "factors"].map(|name| archive.finite(name, features.len()).map(<[_]>::to_vec));
        let unit = archive.finite("unit", 1)?[0];
        archive.require(unit > 0.0, "the unit of its values is not positive")?;
        Ok(Self { means: means?, factors: factors?, unit, ..Self::plain(features) })
    }
}

/// The means and spreads of everything seen so far, by Welford's method.
pub(super) struct Moments {
    count: f64,
    means: Vec<f64>,
    squares: Vec<f64>,
    reward_squares: f64,
}

impl Moments {
    pub fn new(features: usize) -> Self {
        Self { count: 0.0, means: vec![0.0; features], squares: vec![0.0; features], reward_squares: 0.0 }
    }

    pub fn add(&mut self, observation: &[f64], reward: f64) {
        self.count += 1.0;
        self.reward_squares += reward * reward;
        for ((mean, squares), value) in self.means.iter_mut().zip(&mut self.squares).zip(observation) {
            let surprise = value - *mean;
            *mean += surprise / self.count;
            *squares += surprise * (value - *mean);
        }
    }

    /// Brings `scales` up to date. The unit is the size that a discounted sum of unrelated rewards would have.
    pub fn rescale(&self, scales: &mut Scales, discount: f64) {
        scales.means.copy_from_slice(&self.means);
        for (factor, squares) in scales.factors.iter_mut().zip(&self.squares) {
            *factor = if squares.is_normal() { self.count.sqrt() / squares.sqrt() } else { 0.0 };
        }
        let horizon = (1.0 - discount * discount).max(0.01).recip();
        let size = (horizon * self.reward_squares / self.count).sqrt();
        scales.unit = if size > 0.0 { size } else { 1.0 };
    }
}
