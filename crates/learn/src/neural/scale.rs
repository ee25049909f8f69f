//! Targets in units that suit a network, whatever their own.

use schuss_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::head::Exam;
use super::{Architecture, Head};

/// The mean and standard deviation of each target of numbers; 0 and 1 for classes and labels.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct TargetScale {
    pub head: Head,
    /// The weight of the rows that they were measured on.
    pub weight: f64,
    pub means: Vec<f64>,
    pub deviations: Vec<f64>,
}

impl TargetScale {
    pub fn of(exam: &Exam<'_>, outputs: usize) -> Result<Self> {
        let (head, rows) = (exam.head, 0..exam.x.rows());
        let weight: f64 = rows.clone().map(|row| exam.weight(row)).sum();
        let moments = |output: usize| {
            let shares = rows.clone().map(|row| exam.weight(row) / weight);
            let numbers = exam.numbers.iter().skip(output).step_by(outputs).filter(|_| head != Head::Labels);
            let counted = numbers.zip(shares).filter(|(_, share)| *share > 0.0);
            let Some((&origin, _)) = counted.clone().next() else { return (0.0, 1.0) };
            let mean = origin + counted.clone().map(|(y, share)| share * (y - origin)).sum::<f64>();
            let reach = counted.clone().map(|(y, _)| (y - mean).abs()).fold(f64::MIN_POSITIVE, f64::max);
            (mean, reach * counted.map(|(y, share)| share * ((y - mean) / reach).powi(2)).sum::<f64>().sqrt())
        };
        let (means, deviations): (Vec<_>, Vec<_>) = (0..outputs).map(moments).unzip();
        match deviations.iter().all(|deviation| deviation.is_finite()) {
            true => Ok(Self { head, weight, means, deviations }),
            false => Err(Error::data("the target's numbers are too far apart to subtract").with_help("rescale it")),
        }
    }

    /// Takes in the scale of other rows.
    pub fn pool(&mut self, other: &Self) {
        self.weight += other.weight;
        let share = other.weight / self.weight;
        for (k, (mean, deviation)) in self.means.iter_mut().zip(&mut self.deviations).enumerate() {
            let (apart, within) = (other.means[k] - *mean, other.deviations[k] * share.sqrt());
            *deviation =
                (*deviation * (1.0 - share).sqrt()).hypot(within).hypot(apart * (share * (1.0 - share)).sqrt());
            *mean += share * apart;
        }
    }

    /// Widens the scale to that of a trained last layer. The first rows of a stream may be too
    /// few to vary, and would then erase what the network has learnt.
    pub fn cover(&mut self, architecture: &Architecture, theta: &mut [f64]) {
        let (outputs, (_, weights)) = (self.means.len(), architecture.last_layer(theta));
        for (output, deviation) in self.deviations.iter_mut().enumerate().filter(|_| self.head == Head::Numbers) {
            *deviation = deviation.max(weights[output..].iter().step_by(outputs).fold(0.0, |all, own| own.hypot(all)));
        }
    }

    /// What a target is divided by.
    fn divisor(&self, output: usize) -> f64 {
        let size = match self.head {
            Head::Numbers => self.deviations[output],
            Head::Rates => self.means[output],
            Head::Softmax | Head::Sigmoids | Head::Labels => 1.0,
        };
        if size > 0.0 { size } else { 1.0 }
    }

    /// What an output in standard units is multiplied by, and what is then added.
    fn line(&self, output: usize) -> (f64, f64) {
        match self.head {
            Head::Numbers => (self.deviations[output], self.means[output]),
            _ => (1.0, self.divisor(output).ln()),
        }
    }

    /// A row of no weight may have any target, which must not become infinite.
    pub fn standardise(&self, numbers: &[f64]) -> Vec<f64> {
        let standard = |(y, output): (&f64, usize)| {
            let origin = if self.head == Head::Numbers { self.means[output] } else { 0.0 };
            ((y - origin) / self.divisor(output)).clamp(-1e100, 1e100)
        };
        numbers.iter().zip((0..self.means.len()).cycle()).map(standard).collect()
    }

    /// Makes parameters that give the targets' own units give standard ones.
    pub fn enter(&self, architecture: &Architecture, theta: &mut [f64]) {
        self.change(
            architecture,
            theta,
            |value, factor, offset| if factor > 0.0 { (value - offset) / factor } else { 0.0 },
        );
    }

    /// The reverse.
    pub fn leave(&self, architecture: &Architecture, theta: &mut [f64]) {
        self.change(architecture, theta, |value, factor, offset| value * factor + offset);
    }

    /// A constant target is already learnt by the bias, so its weights start at zero.
    pub fn silence_constants(&self, architecture: &Architecture, theta: &mut [f64]) {
        self.change(architecture, theta, |value, factor, _| if factor > 0.0 { value } else { 0.0 });
    }

    fn change(&self, architecture: &Architecture, theta: &mut [f64], by: impl Fn(f64, f64, f64) -> f64) {
        let lines: Vec<_> = (0..self.means.len()).map(|output| self.line(output)).collect();
        let (biases, weights) = architecture.last_layer(theta);
        biases.iter_mut().zip(&lines).for_each(|(bias, &(factor, offset))| *bias = by(*bias, factor, offset));
        weights
            .iter_mut()
            .zip(lines.iter().cycle())
            .for_each(|(weight, &(factor, _))| *weight = by(*weight, factor, 0.0));
    }

    /// What a loss of 1 in standard units is in the targets' own; with several, on average.
    pub fn loss_unit(&self) -> f64 {
        let power = if self.head == Head::Rates { 1 } else { 2 };
        (0..self.means.len()).map(|output| self.divisor(output).powi(power)).sum::<f64>() / self.means.len() as f64
    }
}
