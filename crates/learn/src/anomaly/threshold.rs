//! Where strange begins: from the training scores alone, or by F1 on labelled rows.

use schuss_core::{Error, Result};

/// Without labels, an anomaly lies this many times as far above the median row as the 90th
/// percentile does. Of scores that are Gaussian, about one in 1,500 would.
pub const FENCE: f64 = 2.5;

/// Rising numbers, at least one.
pub(super) struct Ranked(Vec<f64>);

impl Ranked {
    pub fn new(mut values: Vec<f64>) -> Self {
        values.sort_unstable_by(f64::total_cmp);
        Self(values)
    }

    /// The number that `share` of them lie below, interpolated between neighbours.
    pub fn quantile(&self, share: f64) -> f64 {
        let place = share * (self.0.len() - 1) as f64;
        let (low, high) = (self.0[place.floor() as usize], self.0[place.ceil() as usize]);
        (low + place.fract() * (high - low)).clamp(low, high)
    }

    /// The number at the [`FENCE`]. Differences of mere rounding never reach it.
    pub fn fence(&self) -> f64 {
        let median = self.quantile(0.5);
        median + FENCE * (self.quantile(0.9) - median).max(1e-6 * median.abs())
    }
}

/// A threshold, and how well it parted the rows that chose it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cut {
    /// The threshold.
    pub threshold: f64,
    /// The harmonic mean of precision and recall.
    pub f1: f64,
}

/// The threshold above which calling rows anomalies has the best F1. It lies midway between two
/// scores, and of equally good ones it is the highest.
///
/// ```
/// let cut = schuss_learn::anomaly::best_threshold(&[1.0, 2.0, 8.0, 9.0], &[false, false, true, true], None)?;
/// assert_eq!((cut.threshold, cut.f1), (5.0, 1.0));
/// # Ok::<(), schuss_core::Error>(())
/// ```
pub fn best_threshold(scores: &[f64], anomalous: &[bool], weights: Option<&[f64]>) -> Result<Cut> {
    require_labelled(scores, anomalous)?;
    let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
    let sound = |w: &[f64]| w.len() == scores.len() && w.iter().all(|weight| weight.is_finite() && *weight > 0.0);
    if !weights.is_none_or(sound) {
        return Err(Error::data("each score needs one weight, finite and above 0"));
    }
    let mut order: Vec<usize> = (0..scores.len()).collect();
    order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    let anomalies: f64 = (0..scores.len()).filter(|&row| anomalous[row]).map(weight).sum();
    let (mut best, mut flagged, mut caught) = (Cut { threshold: f64::MAX, f1: 0.0 }, 0.0, 0.0);
    for (place, &row) in order.iter().enumerate() {
        flagged += weight(row);
        caught += if anomalous[row] { weight(row) } else { 0.0 };
        let (score, f1) = (scores[row], 2.0 * caught / (flagged + anomalies));
        let next = order.get(place + 1).map_or(score.next_down(), |&next| scores[next]);
        if next < score && f1 > best.f1 {
            best = Cut { threshold: score.midpoint(next).min(score.next_down()), f1 };
        }
    }
    Ok(best)
}

/// The course's choice of ε, below which a density is an anomaly: the first with the best F1 of
/// `steps` equal steps from the least density to the greatest.
///
/// Steps skip most of the small densities, so [`best_threshold`] on scores does at least as well.
pub fn select_epsilon(densities: &[f64], anomalous: &[bool], steps: usize) -> Result<Cut> {
    require_labelled(densities, anomalous)?;
    if steps == 0 {
        return Err(Error::usage("the search for epsilon needs at least one step"));
    }
    let (least, greatest) = densities.iter().fold((f64::MAX, f64::MIN), |(low, high), &p| (low.min(p), high.max(p)));
    let anomalies = anomalous.iter().filter(|&&anomalous| anomalous).count();
    let cuts = (0..=steps).map(|step| {
        let threshold = least + step as f64 * (greatest - least) / steps as f64;
        let flagged = densities.iter().zip(anomalous).filter(|(density, _)| **density < threshold);
        let caught = flagged.clone().filter(|(_, anomalous)| **anomalous).count();
        Cut { threshold, f1: 2.0 * caught as f64 / (flagged.count() + anomalies) as f64 }
    });
    Ok(cuts.fold(Cut { threshold: least, f1: 0.0 }, |best, cut| if cut.f1 > best.f1 { cut } else { best }))
}

fn require_labelled(values: &[f64], anomalous: &[bool]) -> Result<()> {
    if values.len() != anomalous.len() {
        let (rows, given) = (values.len(), anomalous.len());
        return Err(Error::data(format!("each of the {rows} rows needs one label, but {given} are given")));
    }
    if let Some(row) = values.iter().position(|value| !value.is_finite()) {
        return Err(Error::data(format!("row {row} (counted from 0) has {}, which no threshold parts", values[row])));
    }
    match anomalous.contains(&true) {
        true => Ok(()),
        false => Err(Error::data("no row is labelled as an anomaly, so every threshold has an F1 of 0")),
    }
}
