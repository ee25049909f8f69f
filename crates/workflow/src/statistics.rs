//! Means with their uncertainty, for deciding whether a difference is real, and what is done with lists of values.

use foldhash::HashMap;
use schuss_core::Rng;

/// The 97.5% point of the normal distribution.
pub const Z_95: f64 = 1.959_963_984_540_054;

/// A measured mean and its standard error.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Its standard error.
    pub error: f64,
}

impl Estimate {
    /// The weighted mean of `values`. The rows of a group count as one observation.
    pub fn of(values: &[f64], weights: Option<&[f64]>, groups: Option<&[u32]>) -> Self {
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let total: f64 = (0..values.len()).map(weight).sum();
        let mean = values.iter().enumerate().map(|(row, value)| weight(row) * value).sum::<f64>() / total;
        let (units, count) = units(values.len(), groups);
        let mut deviations = vec![0.0; count];
        values
            .iter()
            .enumerate()
            .for_each(|(row, value)| deviations[units[row]] += weight(row) * (value - mean) / total);
        let squares: f64 = deviations.iter().map(|deviation| deviation * deviation).sum();
        Self {
            mean,
            error: if count > 1 { (squares * count as f64 / (count - 1) as f64).sqrt() } else { f64::INFINITY },
        }
    }

    /// How many standard errors the mean is above zero.
    pub fn z(self) -> f64 {
        if self.mean == 0.0 { 0.0 } else { self.mean / self.error }
    }

    /// The 95% interval.
    pub fn interval(self) -> [f64; 2] {
        [self.mean - Z_95 * self.error, self.mean + Z_95 * self.error]
    }

    /// The estimate of `factor` times the quantity.
    #[must_use]
    pub fn times(self, factor: f64) -> Self {
        Self { mean: self.mean * factor, error: self.error * factor.abs() }
    }
}

/// Numbers each row's group from 0 in order of appearance, and counts the groups. Without groups,
/// each row is its own.
pub(crate) fn units(rows: usize, groups: Option<&[u32]>) -> (Vec<usize>, usize) {
    let Some(groups) = groups else { return ((0..rows).collect(), rows) };
    let (numbers, count) = numbered(groups.iter());
    (numbers.into_iter().map(|number| number as usize).collect(), count)
}

/// Numbers equal keys alike, from 0 in order of appearance, and counts the different ones.
pub(crate) fn numbered<K: std::hash::Hash + Eq>(keys: impl Iterator<Item = K>) -> (Vec<u32>, usize) {
    let mut known = HashMap::default();
    let number = |key: K| {
        let next = known.len() as u32;
        *known.entry(key).or_insert(next)
    };
    (keys.map(number).collect(), known.len())
}

/// The 97.5% point of Student's t, by its expansion around the normal; within 1% from 2 degrees on.
pub fn t_95(freedom: f64) -> f64 {
    let (z, z2, n) = (Z_95, Z_95 * Z_95, freedom.max(1.0));
    let terms = [
        (z2 + 1.0) / 4.0,
        ((5.0 * z2 + 16.0) * z2 + 3.0) / 96.0,
        (((3.0 * z2 + 19.0) * z2 + 17.0) * z2 - 15.0) / 384.0,
        ((((79.0 * z2 + 776.0) * z2 + 1482.0) * z2 - 1920.0) * z2 - 945.0) / 92_160.0,
    ];
    z * (1.0 + terms.iter().rev().fold(0.0, |sum, term| (sum + term) / n))
}

/// Half the width of a 95% interval for the change from one value to the next.
pub(crate) fn movement(values: &[f64]) -> f64 {
    let steps = values.len().saturating_sub(1) as f64;
    let squares: f64 = values.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum();
    if steps < 2.0 { 0.0 } else { t_95(steps) * (squares / steps).sqrt() }
}

/// The value below which `share` of the rising `sorted` values lie.
pub(crate) fn quantile(sorted: &[f64], share: f64) -> f64 {
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}

/// The values, rising.
pub(crate) fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// The place of the first of the greatest values.
pub(crate) fn greatest(values: &[f64]) -> usize {
    (0..values.len()).fold(0, |best, at| if values[at] > values[best] { at } else { best })
}

/// The values at these places.
pub(crate) fn pick<T: Copy>(values: &[T], places: &[usize]) -> Vec<T> {
    places.iter().map(|&at| values[at]).collect()
}

/// At most `most` of the `rows`, at random and in their order.
pub(crate) fn thinned(rows: &[usize], most: usize, mut rng: Rng) -> Vec<usize> {
    pick(rows, &rng.sample(rows.len(), most))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn t_matches_its_published_table() {
        for (freedom, published) in [(2.0, 4.303), (5.0, 2.571), (10.0, 2.228), (100.0, 1.984)] {
            assert!((t_95(freedom) / published - 1.0).abs() < 0.01);
        }
    }

    #[test]
    fn copies_in_one_group_add_no_certainty() {
        let once = Estimate::of(&[1.0, 2.0, 6.0], None, None);
        let twice = Estimate::of(&[1.0, 1.0, 2.0, 2.0, 6.0, 6.0], None, Some(&[7, 7, 3, 3, 5, 5]));
        assert!((once.error - (7.0_f64 / 3.0).sqrt()).abs() < 1e-12 && (twice.error - once.error).abs() < 1e-12);
    }
}
