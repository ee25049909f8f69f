//! The L1 and L2 penalties of a linear model.

use schuss_core::{Error, Result, Rows, Run};

use super::conjugate_gradient::Errors;
use super::model::too_large;
use super::moments::weighted_mean;
use super::require_supervised;

/// What is added to the summed loss: `l1 · Σ|w| + l2 · Σw² / 2`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Penalty {
    /// The factor of the coefficients' sizes, which sets some of them to zero.
    pub l1: f64,
    /// The factor of half their squares.
    pub l2: f64,
}

impl Penalty {
    /// A penalty of this `strength`, of which `l1_share` is L1 and the rest L2.
    pub fn mixed(strength: f64, l1_share: f64) -> Self {
        Self { l1: strength * l1_share, l2: strength * (1.0 - l1_share) }
    }

    /// The least `l1` at which every coefficient is zero.
    pub fn largest_l1(rows: &Rows<'_>, intercept: bool, run: &Run) -> Result<f64> {
        require_supervised(rows)?;
        let (size, target) = (rows.x().columns(), rows.target());
        let indicator = |class| target.codes().iter().map(|&code| f64::from(code as usize == class)).collect();
        let mut largest = 0.0_f64;
        for class in 0..target.classes().unwrap_or(1) {
            let y: Vec<f64> = if target.classes().is_some() { indicator(class) } else { target.numbers().to_vec() };
            let without_intercept = target.classes().map_or(0.0, |classes| 1.0 / classes as f64);
            let constant = if intercept { weighted_mean(&y, rows) } else { without_intercept };
            let numeric = rows.with_features(rows.x().view())?.with_numbers(y)?;
            let slopes = Errors::sum(&[vec![0.0; size], vec![constant]].concat(), true, &numeric, run)?;
            if slopes.iter().any(|slope| !slope.is_finite()) {
                rows.x().require_finite(run)?;
                return Err(too_large());
            }
            largest = slopes[..size].iter().fold(largest, |most, slope| most.max(slope.abs()));
        }
        Ok(largest)
    }

    pub(super) fn check(self) -> Result<()> {
        match [self.l1, self.l2].into_iter().find(|value| !(0.0..f64::INFINITY).contains(value)) {
            Some(value) => {
                Err(Error::usage(format!("a penalty must be a finite number, at least 0, but it is {value}")))
            }
            None => Ok(()),
        }
    }
}
