//! What exact trees learn: a class, a number, or several numbers for each row.

use std::sync::Arc;

use schuss_core::{Error, Result, Rows};

use super::impurity::{Criterion, Sample};
use super::loss::weighted_quantile;

pub(super) struct Answers<'a> {
    codes: &'a [u32],
    numbers: &'a [f64],
    /// The number of classes; 0 for numbers.
    pub classes: usize,
    /// The numbers of a row; if they are several, then here, and a sample's answer is its row's number.
    pub width: usize,
    pub several: Arc<[f64]>,
    /// Numbers are divided by this, so that no square overflows.
    pub unit: f64,
    pub criterion: Criterion,
}

impl<'a> Answers<'a> {
    /// `several` has some numbers for each row in turn, which stand in for the rows' own target.
    pub fn new(rows: &'a Rows<'a>, several: Option<&'a [f64]>, criterion: Criterion) -> Result<Self> {
        let (target, width) = (rows.target(), several.map_or(1, |all| all.len() / rows.len()));
        let (numbers, classes) = several.map_or((target.numbers(), target.classes().unwrap_or(0)), |all| (all, 0));
        let fault = match criterion {
            _ if several.is_some_and(|all| width < 2 || all.len() != width * rows.len()) => {
                "several targets need as many numbers for each row"
            }
            _ if !numbers.iter().all(|y| y.is_finite()) => "the targets must be finite",
            Criterion::Poisson | Criterion::AbsoluteError if classes > 0 || width > 1 => {
                "this criterion needs one number for each row"
            }
            Criterion::Poisson if numbers.iter().any(|&y| y < 0.0) || numbers.iter().all(|&y| y == 0.0) => {
                "Poisson's criterion needs a target that is never negative, and not all zero"
            }
            Criterion::AbsoluteError if !rows.categorical().is_empty() => {
                "the absolute error takes no categorical columns"
            }
            Criterion::Entropy if width > 1 && numbers.iter().any(|&y| y != 0.0 && y != 1.0) => {
                "the entropy of several targets needs each to be 0 or 1"
            }
            _ => "",
        };
        if !fault.is_empty() {
            return Err(Error::data(fault));
        }
        let largest = numbers.iter().fold(0.0, |largest: f64, y| largest.max(y.abs()));
        let unit = if largest > 0.0 { largest.log2().floor().exp2() } else { 1.0 };
        let several = several.unwrap_or_default().iter().map(|y| y / unit).collect();
        let criterion =
            if (criterion, classes, width) == (Criterion::Entropy, 0, 1) { Criterion::Gini } else { criterion };
        Ok(Self { codes: target.codes(), numbers, classes, width, several, unit, criterion })
    }

    pub fn rows(&self) -> usize {
        if self.classes > 0 { self.codes.len() } else { self.numbers.len() / self.width }
    }

    /// A row's answer, as its sample holds it.
    #[inline]
    pub fn of(&self, row: usize) -> f64 {
        match (self.classes, self.width) {
            (1.., _) => self.codes[row].into(),
            (_, 1) => self.numbers[row] / self.unit,
            _ => row as f64,
        }
    }

    /// What an impurity of 1 is in the target's own units.
    pub fn impurity_unit(&self) -> f64 {
        if self.criterion == Criterion::Gini { self.unit * self.unit } else { self.unit }
    }

    #[inline]
    fn number(&self, sample: &Sample, place: usize) -> f64 {
        if self.width > 1 { self.several[sample.answer as usize * self.width + place] } else { sample.answer }
    }

    #[inline]
    pub fn are_equal(&self, samples: &[Sample]) -> bool {
        match self.width {
            1 => samples.iter().all(|sample| sample.answer == samples[0].answer),
            width => (0..width)
                .all(|place| samples.iter().all(|own| self.number(own, place) == self.number(&samples[0], place))),
        }
    }

    /// The mean of the samples' number at `place`, or under the absolute error its median.
    #[inline]
    pub fn centre(&self, samples: &[Sample], place: usize) -> f64 {
        if self.criterion == Criterion::AbsoluteError {
            return weighted_quantile(&mut Vec::from_iter(samples.iter().map(|own| (own.answer, own.weight))), 0.5);
        }
        // Measured from the first row, so that equal numbers give their mean exactly.
        let first = self.number(&samples[0], place);
        let add =
            |(sum, total), own: &Sample| (sum + own.weight * (self.number(own, place) - first), total + own.weight);
        let (sum, total): (f64, f64) = samples.iter().fold((0.0, 0.0), add);
        first + sum / total
    }

    /// The samples' weight, and their mean impurity summed over the targets.
    pub fn weight_and_impurity(&self, samples: &[Sample]) -> (f64, f64) {
        let weight: f64 = samples.iter().map(|own| own.weight).sum();
        let surprise = |share: f64| if share > 0.0 { 0.0 - share * share.log2() } else { 0.0 };
        let mut shares = vec![0.0; self.classes];
        samples.iter().filter(|_| self.classes > 0).for_each(|own| shares[own.answer as usize] += own.weight);
        let of_share = |own: &f64| match self.criterion {
            Criterion::Entropy => surprise(own / weight),
            _ => own / weight * (1.0 - own / weight),
        };
        let of_number = |place: usize| {
            let centre = self.centre(samples, place);
            let cost = |y: f64| match self.criterion {
                Criterion::Gini => (y - centre).powi(2),
                Criterion::Entropy => surprise(centre),
                Criterion::Poisson if y > 0.0 => y * (y / centre).ln(),
                Criterion::Poisson => 0.0,
                Criterion::AbsoluteError => (y - centre).abs(),
            };
            samples.iter().map(|own| own.weight * cost(self.number(own, place))).sum::<f64>() / weight
        };
        (
            weight,
            if self.classes > 0 { shares.iter().map(of_share).sum() } else { (0..self.width).map(of_number).sum() },
        )
    }
}
