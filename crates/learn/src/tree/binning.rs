//! Replacing each number by one of at most 255 bins, so that a split is found from a histogram.

use schuss_core::{Matrix, Result, Rows, Run};
use schuss_kernels::routing::{GAP_BIN, find_bins};

/// Edges are placed from at most this many rows.
const SAMPLED_ROWS: usize = 100_000;

/// How one column's values become bins.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Bins {
    /// Bin `i` holds the values above edge `i − 1`, up to edge `i`.
    Ranges(Vec<f64>),
    /// Bin `i` holds the `i`th of these rising values. Any other value is a gap.
    Categories(Vec<f64>),
}

impl Bins {
    /// The number of bins, without the gap's.
    pub fn len(&self) -> usize {
        match self {
            Self::Ranges(edges) => edges.len() + 1,
            Self::Categories(values) => values.len(),
        }
    }

    /// Sets each value's bin; a gap's is [`GAP_BIN`].
    pub fn find(&self, values: &[f64], bins: &mut [u8]) {
        match self {
            Self::Ranges(edges) => find_bins(edges, values, bins),
            Self::Categories(known) => {
                find_bins(&known[..known.len().saturating_sub(1)], values, bins);
                for (bin, value) in bins.iter_mut().zip(values) {
                    *bin = if known.get(usize::from(*bin)) == Some(value) { *bin } else { GAP_BIN };
                }
            }
        }
    }

    pub fn learn(rows: &Rows<'_>, sample: &[usize], column: usize, most: usize) -> Self {
        let mut counted = distinct_values(rows, sample, column);
        if !rows.categorical().contains(&column) {
            return Self::Ranges(edges(&counted, most));
        }
        counted.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut commonest: Vec<f64> = counted.iter().take(GAP_BIN.into()).map(|(value, _)| *value).collect();
        commonest.sort_by(f64::total_cmp);
        Self::Categories(commonest)
    }
}

/// Each value that is not NaN, rising, with its total weight.
fn distinct_values(rows: &Rows<'_>, sample: &[usize], column: usize) -> Vec<(f64, f64)> {
    // An integer that sorts as the number does, and back; integers sort faster.
    let flip = |bits: i64| bits ^ ((bits >> 63) as u64 >> 1) as i64;
    let present = sample.iter().map(|&row| (rows.x().get(row, column) + 0.0, row)).filter(|(value, _)| !value.is_nan());
    let keyed = present.map(|(value, row)| (flip(value.to_bits() as i64), row));
    let value = |key: i64| f64::from_bits(flip(key) as u64);
    if let Some(weights) = rows.weights() {
        let mut keyed: Vec<_> = keyed.collect();
        keyed.sort_unstable();
        let total = |same: &[(i64, usize)]| same.iter().map(|&(_, row)| weights[row]).sum();
        return keyed.chunk_by(|a, b| a.0 == b.0).map(|same| (value(same[0].0), total(same))).collect();
    }
    let mut keys: Vec<i64> = keyed.map(|(key, _)| key).collect();
    keys.sort_unstable();
    keys.chunk_by(i64::eq).map(|same| (value(same[0]), same.len() as f64)).collect()
}

/// A threshold that `low` is at or below and `high` is above, also if they are neighbours or infinite.
pub(super) fn between(low: f64, high: f64) -> f64 {
    Some(low.midpoint(high)).filter(|middle| *middle < high).unwrap_or(low)
}

/// Edges between values that make at most `most` bins of about equal weight. A value that would
/// fill a bin alone gets one, and the others share the remaining bins.
fn edges(counted: &[(f64, f64)], most: usize) -> Vec<f64> {
    if counted.len() <= most {
        return counted.windows(2).map(|pair| between(pair[0].0, pair[1].0)).collect();
    }
    let heavy = counted.iter().map(|(_, weight)| weight).sum::<f64>() / most as f64;
    let mut light_weight: f64 = counted.iter().map(|(_, weight)| weight).filter(|&&weight| weight < heavy).sum();
    let mut heavy_values = counted.iter().filter(|(_, weight)| *weight >= heavy).count();
    let (mut edges, mut filled) = (Vec::new(), 0.0);
    for pair in counted.windows(2) {
        let [(value, weight), (next, next_weight)] = [pair[0], pair[1]];
        if weight >= heavy {
            heavy_values -= 1;
        } else {
            filled += weight;
        }
        let share = light_weight / (most - edges.len()).saturating_sub(heavy_values).max(1) as f64;
        let full = weight >= heavy || next_weight >= heavy || filled + next_weight / 2.0 > share;
        if full && edges.len() + 1 < most {
            edges.push(between(value, next));
            (light_weight, filled) = (light_weight - filled, 0.0);
        }
    }
    edges
}

/// One column of the rows, binned. Here a gap's bin is the one after the last, to keep histograms short.
pub(super) struct BinnedColumn {
    pub bins: Bins,
    pub rows: Vec<u8>,
}

/// Learns bins from the `training` rows, and applies them to all rows and then all validation rows.
pub(super) fn bin_columns(rows: &Rows<'_>, training: &[u32], most: usize, run: &Run) -> Result<Vec<BinnedColumn>> {
    const TASK_ROWS: usize = 1 << 13;
    let picks = run.rng(u64::MAX).sample(training.len(), SAMPLED_ROWS);
    let sample: Vec<usize> = picks.into_iter().map(|pick| training[pick] as usize).collect();
    let bins = run.try_map(0..rows.x().columns(), |column| Ok(Bins::learn(rows, &sample, column, most)))?;

    let matrices: Vec<&Matrix<'_>> = [Some(rows), rows.validation()].into_iter().flatten().map(Rows::x).collect();
    let mut binned = vec![vec![0; matrices.iter().map(|x| x.rows()).sum()]; bins.len()];
    let mut unfilled: Vec<&mut [u8]> = binned.iter_mut().map(Vec::as_mut_slice).collect();
    let mut tasks = Vec::new();
    for x in matrices {
        for start in (0..x.rows()).step_by(TASK_ROWS) {
            let count = TASK_ROWS.min(x.rows() - start);
            let out: Vec<_> = unfilled.iter_mut().filter_map(|column| column.split_off_mut(..count)).collect();
            tasks.push((x, start, out));
        }
    }
    run.try_map(tasks, |(x, start, mut out)| {
        let (mut block, mut values, count) = (Vec::new(), Vec::new(), out[0].len());
        for first in (0..count).step_by(x.block_rows()) {
            let stretch = first..count.min(first + x.block_rows());
            let block: &[f64] = x.dense_block(start + stretch.start..start + stretch.end, &mut block);
            for (column, (bins, out)) in bins.iter().zip(&mut out).enumerate() {
                values.clear();
                values.extend(block[column..].iter().step_by(x.columns()));
                let (out, gap) = (&mut out[stretch.clone()], bins.len() as u8);
                bins.find(&values, out);
                out.iter_mut().for_each(|bin| *bin = gap.min(*bin));
            }
        }
        Ok(())
    })?;
    Ok(bins.into_iter().zip(binned).map(|(bins, rows)| BinnedColumn { bins, rows }).collect())
}

#[cfg(test)]
mod tests {
    use super::edges;

    #[test]
    fn a_common_value_gets_one_bin_and_leaves_the_rest_to_the_others() {
        let counted: Vec<(f64, f64)> = (0..=900).map(|i| (f64::from(i), if i == 0 { 1e6 } else { 1.0 })).collect();
        assert_eq!(edges(&counted, 10), (0..9).map(|i| f64::from(i) * 100.0 + 0.5).collect::<Vec<_>>());
    }

    #[test]
    fn neighbouring_and_infinite_values_are_still_told_apart() {
        let values = [f64::NEG_INFINITY, 1.0_f64.next_down(), 1.0, f64::MAX, f64::INFINITY];
        let edges = edges(&values.map(|value| (value, 1.0)), 255);
        assert!(values.windows(2).zip(edges).all(|(pair, edge)| pair[0] <= edge && edge < pair[1]));
    }
}
