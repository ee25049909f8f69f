//! One tower: a network of the features with a hidden layer and a shortcut, plus a vector for the id.

use schuss_core::Rng;
use schuss_kernels::product::{Strided, add_product, padded};

use super::Vectors;
use super::vectors::BLOCK;

/// The share of the learning rate by which each step shrinks the network's weights.
const DECAY: f32 = 0.3;

/// Weights with a row for each input, and Adam's averages of their slopes.
struct Layer {
    inputs: usize,
    stride: usize,
    weights: Vec<f32>,
    moments: Vec<[f32; 2]>,
}

impl Layer {
    /// The columns that pad a row are zero, and stay so.
    fn new(inputs: usize, outputs: usize, spread: f64, rng: &mut Rng) -> Self {
        let (stride, spread) = (padded::<f32>(outputs), spread / (inputs as f64).sqrt());
        let random = |_, out: &mut [f32]| out[..outputs].fill_with(|| (spread * rng.normal()) as f32);
        let weights = Vectors::from_fn(inputs, stride, random).values;
        Self { inputs, stride, moments: vec![[0.0; 2]; weights.len()], weights }
    }

    fn rows<'a>(&self, x: &'a [f32]) -> Strided<'a, f32> {
        Strided::new(x, x.len() / self.inputs, self.inputs)
    }

    fn add_to(&self, x: &[f32], out: &mut [f32]) {
        add_product(self.rows(x), &self.weights, self.stride, out);
    }

    fn learn(&mut self, x: &[f32], slopes: &[f32], rate: f32, steps: i32) {
        let mut gradient = vec![0.0; self.weights.len()];
        add_product(self.rows(x).transposed(), slopes, self.stride, &mut gradient);
        let length = rate * (1.0 - 0.99_f32.powi(steps)).sqrt() / (1.0 - 0.9_f32.powi(steps));
        for ((weight, [mean, square]), slope) in self.weights.iter_mut().zip(&mut self.moments).zip(gradient) {
            (*mean, *square) = (0.9 * *mean + 0.1 * slope, 0.99 * *square + 0.01 * slope * slope);
            *weight -= length * *mean / (square.sqrt() + 1e-6) + DECAY * rate * *weight;
            // What fades away would become subnormal, and slow.
            [weight, mean, square].into_iter().for_each(|value| *value *= f32::from(value.abs() > 1e-15));
        }
    }
}

pub(super) struct Tower<'a> {
    features: Option<&'a Vectors>,
    /// How often an epoch meets each id, so that its penalty is spread over those times.
    visits: Vec<f32>,
    ids: Vectors,
    first: Layer,
    second: Layer,
    shortcut: Layer,
    steps: i32,
    /// Of the last batch: each id and whether it was told, the inputs, the hidden units and the outputs.
    batch: Vec<(usize, bool)>,
    x: Vec<f32>,
    hidden: Vec<f32>,
    outputs: Vec<f32>,
}

impl<'a> Tower<'a> {
    pub fn new(features: Option<&'a Vectors>, visits: Vec<f32>, factors: usize, hidden: usize, rng: &mut Rng) -> Self {
        let (inputs, width) = (features.map_or(0, Vectors::width) + 1, factors + 1);
        let ids = Vectors::random(visits.len(), width, 0.05, Rng::new(rng.bits()));
        let first = Layer::new(inputs, hidden, 1.0, rng);
        let (second, shortcut) = (Layer::new(first.stride, width, 0.1, rng), Layer::new(inputs, width, 0.1, rng));
        let (batch, x, hidden, outputs) = Default::default();
        Self { features, visits, ids, first, second, shortcut, steps: 0, batch, x, hidden, outputs }
    }

    pub fn has_features(&self) -> bool {
        self.features.is_some()
    }

    /// Computes the output for each id, with its own vector if the flag says so.
    pub fn forward(&mut self, batch: impl Iterator<Item = (usize, bool)>) {
        self.batch = batch.collect();
        let inputs = Vectors::from_fn(self.batch.len(), self.first.inputs, |place, out| {
            out[0] = 1.0;
            if let Some(features) = self.features.filter(|features| self.batch[place].0 < features.rows()) {
                out[1..].copy_from_slice(features.row(self.batch[place].0));
            }
        });
        let own = Vectors::from_fn(self.batch.len(), self.second.stride, |place, out| {
            if let (id, true) = self.batch[place] {
                out[..self.ids.width()].copy_from_slice(self.ids.row(id));
            }
        });
        (self.x, self.outputs) = (inputs.values, own.values);
        self.shortcut.add_to(&self.x, &mut self.outputs);
        if self.has_features() {
            self.hidden = vec![0.0; self.batch.len() * self.first.stride];
            self.first.add_to(&self.x, &mut self.hidden);
            self.hidden.iter_mut().for_each(|unit| *unit = unit.max(0.0));
            self.second.add_to(&self.hidden, &mut self.outputs);
        }
    }

    /// The bias and the vector at this place of the batch.
    pub fn output(&mut self, place: usize) -> &mut [f32] {
        &mut self.outputs[place * self.second.stride..][..self.ids.width()]
    }

    /// Takes a step, once each output has been replaced by the loss's slope in it.
    pub fn backward(&mut self, rate: f32, id_rate: f32, l2: f32) {
        let (slopes, stride) = (&self.outputs, self.second.stride);
        self.steps = self.steps.saturating_add(1);
        for (&(id, _), slopes) in self.batch.iter().zip(slopes.chunks(stride)).filter(|(entry, _)| entry.1) {
            // A very popular id comes many times in one batch, and its steps add up.
            let (own, visits) = (self.ids.row_mut(id), self.visits[id]);
            let rate = id_rate / (1.0 + visits / 2000.0).sqrt();
            let (keep, keep_bias) = (1.0 / (1.0 + rate * l2 / visits), 1.0 / (1.0 + rate * l2.min(4.0) / visits));
            own[0] = keep_bias * (own[0] - rate * slopes[0]);
            own[1..].iter_mut().zip(&slopes[1..]).for_each(|(value, slope)| *value = keep * (*value - rate * slope));
        }
        self.shortcut.learn(&self.x, slopes, rate, self.steps);
        if self.has_features() {
            let (units, weights) = (self.first.stride, &self.second.weights);
            let back: Vec<f32> = (0..stride * units).map(|at| weights[at % units * stride + at / units]).collect();
            let mut inner = vec![0.0; self.hidden.len()];
            add_product(Strided::new(slopes, self.batch.len(), stride), &back, units, &mut inner);
            inner.iter_mut().zip(&self.hidden).for_each(|(slope, &unit)| *slope *= f32::from(unit > 0.0));
            self.second.learn(&self.hidden, slopes, rate, self.steps);
            self.first.learn(&self.x, &inner, rate, self.steps);
        }
    }

    /// The output for every id, and last for an unknown one with average features.
    pub fn vectors(&mut self) -> Vectors {
        let rows = self.visits.len() + 1;
        let told: Vec<bool> = self.visits.iter().map(|&visits| visits > 0.0).chain([false]).collect();
        Vectors::from_fn(rows, self.ids.width(), |row, out| {
            if row % BLOCK == 0 {
                self.forward((row..rows.min(row + BLOCK)).map(|id| (id, told[id])));
            }
            out.copy_from_slice(self.output(row % BLOCK));
        })
    }
}
