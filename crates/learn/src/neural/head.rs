//! What a network's outputs mean, and the loss that goes with each meaning.

use schuss_core::{Error, Matrix, Result, Rows, Scratch};
use schuss_kernels::transcendental::{exp, sigmoid, softplus};
use serde::{Deserialize, Serialize};

use super::layers::{Layers, Precision, Tape, unpad};

/// Added to a slope and taken away again, this turns one that would be subnormal into 0.
const SLOPE_FLOOR: f64 = 1e-10;

/// What the last layer's outputs mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Head {
    /// Each is a predicted number. The loss is half the squared error.
    Numbers,
    /// Each is a class's log-probability, up to a constant. The loss is log loss.
    Softmax,
    /// Each is the log-odds of a yes or no of its own, and the loss is the sum of their log losses.
    /// A single output tells the second of two classes from the first.
    Sigmoids,
    /// The same for labels of which a row may have any number, so that they are not classes.
    Labels,
    /// Each is the logarithm of a predicted number, such as a count. The loss is half Poisson's deviance.
    Rates,
}

impl Head {
    /// The number of classes that so many outputs tell apart.
    pub(super) fn classes(self, outputs: usize) -> Option<usize> {
        matches!(self, Self::Softmax | Self::Sigmoids).then_some(outputs.max(2))
    }

    /// Returns one row's loss, and replaces `odds` by the loss's slope in each of the `outputs`.
    /// `odds` and `surprises` are what [`prepare`](Self::prepare) made of them.
    fn row_loss(self, outputs: &[f64], odds: &mut [f64], surprises: &[f64], wanted: impl Fn(usize) -> f64) -> f64 {
        let mut loss = 0.0;
        match self {
            Self::Rates => {
                for (k, (slope, output)) in odds.iter_mut().zip(outputs).enumerate() {
                    *slope -= wanted(k);
                    loss += *slope + wanted(k) * (wanted(k).max(f64::MIN_POSITIVE).ln() - output);
                }
            }
            Self::Numbers | Self::Sigmoids | Self::Labels => {
                for (k, (slope, output)) in odds.iter_mut().zip(outputs).enumerate() {
                    *slope -= wanted(k);
                    loss +=
                        if self == Self::Numbers { *slope * *slope / 2.0 } else { surprises[k] - wanted(k) * output };
                }
            }
            Self::Softmax => {
                let total: f64 = odds.iter().sum();
                let (log_total, share) = (total.ln(), (0..odds.len()).map(&wanted).sum::<f64>() / total);
                for (k, (slope, output)) in odds.iter_mut().zip(outputs).enumerate() {
                    loss += wanted(k) * (log_total - output);
                    *slope = *slope * share - wanted(k);
                }
            }
        }
        loss
    }

    /// Does the exponentials of many rows at once.
    fn prepare(self, units: usize, Room { outputs, odds, surprises }: &mut Room) {
        if self == Self::Softmax {
            for row in outputs.chunks_exact_mut(units) {
                let largest = row.iter().fold(f64::NEG_INFINITY, |a, &b| if b > a { b } else { a });
                row.iter_mut().for_each(|output| *output -= largest);
            }
        }
        odds.clone_from(outputs);
        surprises.clone_from(outputs);
        match self {
            Self::Numbers => {}
            Self::Softmax | Self::Rates => exp(odds),
            Self::Sigmoids | Self::Labels => {
                sigmoid(odds);
                softplus(surprises);
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
struct Room {
    outputs: Scratch,
    odds: Scratch,
    surprises: Scratch,
}

/// One thread's room for judging rows.
#[derive(Clone, Debug, Default)]
pub(super) struct Bench<T> {
    pub tape: Tape<T>,
    room: Room,
}

/// Rows with the outputs that they should give.
#[derive(Clone, Copy)]
pub(super) struct Exam<'a> {
    pub head: Head,
    pub x: &'a Matrix<'a>,
    /// Each row's class, or nothing if there are `numbers`.
    pub codes: &'a [u32],
    /// For each row, a number for each output.
    pub numbers: &'a [f64],
    pub weights: Option<&'a [f64]>,
}

impl<'a> Exam<'a> {
    pub fn new(head: Head, rows: &'a Rows<'a>) -> Self {
        let target = rows.target();
        Self { head, x: rows.x(), codes: target.codes(), numbers: target.numbers(), weights: rows.weights() }
    }

    /// Fails unless each of the `numbers`, of which a row has `outputs`, is one that the head can learn.
    pub fn require_suited(&self, outputs: usize) -> Result<()> {
        let (allowed, rule) = match self.head {
            Head::Numbers => (f64::MIN..=f64::MAX, "finite"),
            Head::Rates => (0.0..=f64::MAX, "finite and not negative, under Poisson's loss"),
            Head::Softmax | Head::Sigmoids | Head::Labels => (0.0..=1.0, "from 0 to 1"),
        };
        match self.numbers.iter().position(|target| !allowed.contains(target)) {
            Some(at) => {
                Err(Error::data(format!("the targets of row {} (counted from 0) must be {rule}", at / outputs)))
            }
            None => Ok(()),
        }
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    pub fn total_weight(&self, rows: &[usize]) -> f64 {
        rows.iter().map(|&row| self.weight(row)).sum()
    }

    /// The weighted sum of these rows' losses. Given a `factor`, it leaves the slopes of that
    /// multiple of the sum on the bench's tape.
    pub fn loss<T: Precision>(
        &self,
        layers: &Layers<T>,
        rows: &[usize],
        factor: Option<f64>,
        bench: &mut Bench<T>,
    ) -> f64 {
        layers.forward(self.x, rows.iter().copied(), &mut bench.tape);
        self.judge(layers, rows, factor, bench)
    }

    /// Likewise for rows that have gone forward already.
    pub fn judge<T: Precision>(
        &self,
        layers: &Layers<T>,
        rows: &[usize],
        factor: Option<f64>,
        bench: &mut Bench<T>,
    ) -> f64 {
        let (Bench { tape, room }, units, width) = (bench, layers.last().units, layers.last().width);
        let (outputs, slopes) = layers.ends(tape);
        unpad(outputs, units, &mut room.outputs);
        self.head.prepare(units, room);

        let (mut total, floor) = (0.0, if size_of::<T>() < size_of::<f64>() { SLOPE_FLOOR } else { 0.0 });
        for (place, (&row, line)) in rows.iter().zip(slopes.chunks_exact_mut(width)).enumerate() {
            let own = place * units..(place + 1) * units;
            let (outputs, surprises) = (&room.outputs[own.clone()], &room.surprises[own.clone()]);
            let odds = &mut room.odds[own];
            let loss = match self.codes.get(row) {
                None => self.head.row_loss(outputs, odds, surprises, |k| self.numbers[row * units + k]),
                Some(&code) if units == 1 => self.head.row_loss(outputs, odds, surprises, |_| code.into()),
                Some(&code) => self.head.row_loss(outputs, odds, surprises, |k| f64::from(k == code as usize)),
            };
            total += self.weight(row) * loss;
            let factor = factor.unwrap_or(0.0) * self.weight(row);
            line.iter_mut().zip(&*odds).for_each(|(out, slope)| *out = T::from_f64(factor * slope + floor - floor));
        }
        if factor.is_some() {
            layers.backward(tape);
        }
        total
    }
}
