//! Target encoding: a few features that say what the target tends to be, given a row's level or terms.

use schuss_core::{Archive, Result, Rng, Target};

use super::Answers;
use super::piece::{Piece, Sparse};

/// Training rows are encoded from the other parts of so many.
const PARTS: usize = 5;
/// Only the commonest classes get a feature.
const MOST_CLASSES: usize = 24;

/// For each level or term, its evidence on each output; 0 says nothing.
#[derive(Clone, Debug)]
pub(super) struct Means {
    pub outputs: usize,
    evidence: Vec<f64>,
}

/// The way from a target to numbers whose weighted means are `priors`.
struct Responses {
    /// A number is divided by the first, and then standardised by the others.
    scale: [f64; 3],
    /// Or else each output says whether a row has one of these classes.
    classes: Vec<u32>,
    priors: Vec<f64>,
}

impl Responses {
    fn new(answers: Answers<'_>, weights: &[f64]) -> Option<Self> {
        let total: f64 = weights.iter().sum();
        match answers.target {
            Target::None => None,
            Target::Numbers(numbers) => {
                let size = numbers.iter().fold(f64::MIN_POSITIVE, |size, y| size.max(y.abs()));
                let mean_of = |f: &dyn Fn(f64) -> f64| {
                    numbers.iter().zip(weights).map(|(y, w)| w * f(y / size)).sum::<f64>() / total
                };
                let mean = mean_of(&|y| y);
                let deviation = mean_of(&|y| (y - mean).powi(2)).sqrt().max(1e-100);
                Some(Self { scale: [size, mean, deviation], classes: Vec::new(), priors: vec![0.0] })
            }
            Target::Classes { codes, count } => {
                let mut shares: Vec<(u32, f64)> = (0..*count as u32).map(|class| (class, 0.0)).collect();
                codes.iter().zip(weights).for_each(|(&code, weight)| shares[code as usize].1 += weight / total);
                shares.sort_by(|a, b| b.1.total_cmp(&a.1));
                shares.truncate(if *count == 2 { 1 } else { MOST_CLASSES });
                let priors = shares.iter().map(|(_, share)| share.clamp(1e-9, 1.0 - 1e-9)).collect();
                Some(Self { scale: [1.0; 3], classes: shares.iter().map(|pair| pair.0).collect(), priors })
            }
        }
    }

    /// A number for each row and output.
    fn values(&self, target: &Target<'_>) -> Vec<f64> {
        let [size, mean, deviation] = self.scale;
        let flags =
            target.codes().iter().flat_map(|code| self.classes.iter().map(move |class| f64::from(code == class)));
        target.numbers().iter().map(|y| (y / size - mean) / deviation).chain(flags).collect()
    }

    /// The shrunken mean, or for a class the change in its log-odds, from each term's mass and sums.
    fn evidence(&self, sums: impl Iterator<Item = f64>, smoothing: f64) -> Vec<f64> {
        let (sums, log_odds): (Vec<f64>, _) = (sums.collect(), |p: f64| (p / (1.0 - p)).ln());
        let neutral: Vec<f64> = self.priors.iter().map(|&prior| log_odds(prior)).collect();
        let mut evidence = Vec::with_capacity(sums.len());
        for term in sums.chunks_exact(self.priors.len() + 1) {
            for ((sum, prior), neutral) in term[1..].iter().zip(&self.priors).zip(&neutral) {
                let mean = (sum + smoothing * prior) / (term[0].max(0.0) + smoothing);
                let of_class = || log_odds(mean.clamp(1e-12, 1.0 - 1e-12)) - neutral;
                evidence.push(if self.classes.is_empty() { mean } else { of_class() });
            }
        }
        evidence
    }
}

/// Adds a row's mass, and its mass times each of its `values`, to the sums of each of its `terms`.
fn add_row(terms: &[(u32, f64)], weight: f64, values: &[f64], sums: &mut [f64]) {
    for &(term, amount) in terms {
        let (sums, mass) = (&mut sums[term as usize * (values.len() + 1)..][..=values.len()], amount * weight);
        sums[0] += mass;
        sums[1..].iter_mut().zip(values).for_each(|(sum, y)| *sum += mass * y);
    }
}

/// What [`Means::fit`] does, for rows that come a page at a time.
pub(super) struct Ledger {
    responses: Responses,
    mean_weight: f64,
    /// The sums of each part of the rows.
    parts: Vec<Vec<f64>>,
}

impl Ledger {
    /// For so many terms, and targets like those of a `sample`. `None` if there is no target.
    pub fn new(terms: usize, sample: Answers<'_>) -> Option<Self> {
        let weights = Vec::from_iter((0..sample.target.len()).map(|row| sample.weight(row)));
        let (responses, mean_weight) =
            (Responses::new(sample, &weights)?, weights.iter().sum::<f64>() / weights.len() as f64);
        Some(Self { parts: vec![vec![0.0; terms * (responses.priors.len() + 1)]; PARTS], responses, mean_weight })
    }

    /// Rows of the same key are in the same part.
    pub fn add(&mut self, terms: &Sparse, answers: Answers<'_>, keys: &[u32]) {
        let values = self.responses.values(answers.target);
        for (row, (values, &key)) in values.chunks_exact(self.responses.priors.len()).zip(keys).enumerate() {
            add_row(terms.row(row), answers.weight(row) / self.mean_weight, values, &mut self.parts[part_of(key)]);
        }
    }

    /// The means of all rows, and those that leave out each part.
    pub fn close(self, smoothing: f64) -> (Means, Apart) {
        let Self { responses, parts, .. } = self;
        let totals = Vec::from_iter((0..parts[0].len()).map(|at| parts.iter().map(|sums| sums[at]).sum::<f64>()));
        let without = |own: Vec<f64>| {
            let others = totals.iter().zip(own).map(|(total, own)| total - own);
            Means { outputs: responses.priors.len(), evidence: responses.evidence(others, smoothing) }
        };
        (without(vec![0.0; totals.len()]), Apart(parts.into_iter().map(without).collect()))
    }
}

fn part_of(key: u32) -> usize {
    const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = u64::from(key).wrapping_mul(MIXER);
    ((mixed ^ (mixed >> 32)).wrapping_mul(MIXER) >> 32) as usize % PARTS
}

/// For each part of the training rows, the means of the others.
pub(super) struct Apart(Vec<Means>);

impl Apart {
    pub fn encode(&self, terms: &Sparse, keys: &[u32]) -> Piece {
        let (outputs, mut features) = (self.0[0].outputs, vec![0.0; keys.len() * self.0[0].outputs]);
        for (row, (out, &key)) in features.chunks_exact_mut(outputs).zip(keys).enumerate() {
            self.0[part_of(key)].add(terms.row(row), out);
        }
        Piece::Dense(outputs, features)
    }
}

impl Means {
    /// Learns from the training rows' `terms`, as if each had also been seen `smoothing` times
    /// with an average target. Also returns those rows' features, each made without its own
    /// target, and how much each term tells. `None` if there is no target.
    pub fn fit(terms: &Sparse, answers: Answers<'_>, smoothing: f64) -> Option<(Self, Piece, Vec<f64>)> {
        let rows = terms.rows();
        let mean_weight = (0..rows).map(|row| answers.weight(row)).sum::<f64>() / rows as f64;
        let weights: Vec<f64> = (0..rows).map(|row| answers.weight(row) / mean_weight).collect();
        let responses = Responses::new(answers, &weights)?;
        let (outputs, values) = (responses.priors.len(), responses.values(answers.target));
        let sums_of = |members: &[usize]| {
            let mut sums = vec![0.0; terms.width * (outputs + 1)];
            for &row in members {
                add_row(terms.row(row), weights[row], &values[row * outputs..][..outputs], &mut sums);
            }
            sums
        };

        let mut parts = vec![Vec::new(); PARTS];
        for row in 0..rows {
            let group = answers.groups.map_or(row as u64, |groups| groups[row].into());
            parts[Rng::new(group).below(PARTS)].push(row);
        }
        let (totals, mut features) = (sums_of(&parts.concat()), vec![0.0; rows * outputs]);
        for members in &parts {
            let others = totals.iter().zip(sums_of(members)).map(|(total, own)| total - own);
            let without = Self { outputs, evidence: responses.evidence(others, smoothing) };
            members.iter().for_each(|&row| without.add(terms.row(row), &mut features[row * outputs..][..outputs]));
        }
        let merit = |term: &[f64]| {
            let surprise = term[1..].iter().zip(&responses.priors).map(|(sum, prior)| (sum - term[0] * prior).powi(2));
            surprise.sum::<f64>() / (term[0] + smoothing)
        };
        let merits = totals.chunks_exact(outputs + 1).map(merit).collect();
        let means = Self { outputs, evidence: responses.evidence(totals.into_iter(), smoothing) };
        Some((means, Piece::Dense(outputs, features), merits))
    }

    fn add(&self, terms: &[(u32, f64)], out: &mut [f64]) {
        for &(term, amount) in terms {
            let evidence = &self.evidence[term as usize * self.outputs..];
            out.iter_mut().zip(evidence).for_each(|(sum, evidence)| *sum += amount * evidence);
        }
    }

    pub fn encode(&self, terms: &Sparse) -> Piece {
        let mut features = vec![0.0; terms.rows() * self.outputs];
        features.chunks_exact_mut(self.outputs).enumerate().for_each(|(row, out)| self.add(terms.row(row), out));
        Piece::Dense(self.outputs, features)
    }

    pub fn save(&self, archive: Archive) -> Archive {
        archive.with_field("outputs", self.outputs).with_array("evidence", self.evidence.clone())
    }

    pub fn load(archive: &Archive, terms: usize) -> Result<Self> {
        let outputs: usize = archive.field("outputs")?;
        archive.require((1..=MOST_CLASSES).contains(&outputs), "the number of outputs is out of range")?;
        Ok(Self { outputs, evidence: archive.finite("evidence", terms * outputs)?.to_vec() })
    }
}
