//! Replacing each number by one of at most 255 bins, so that a split is found from a histogram.

use schuss_core::{Matrix, Result, Rows, Run};
use schuss_kernels::trees::bins::{GAP_BIN, Ladder, MOST_BINS, Strided};
use schuss_kernels::trees::routing::{BATCH, Bytes};

use super::columns::{Order, columns_per_task, in_stretches, position_of, read_columns};

/// Edges are placed from at most this many rows.
pub(super) const SAMPLED_ROWS: usize = 100_000;

/// How one column's values become bins, which are numbered from 1.
#[derive(Clone, Debug)]
pub(super) struct Bins {
    /// The greatest value of each bin but the last, or for categories each bin's only value.
    pub bounds: Vec<f64>,
    /// If so, a value that has no bin is a gap.
    pub categorical: bool,
    ladder: Ladder,
}

impl Bins {
    pub fn ranges(edges: Vec<f64>) -> Self {
        let starts: Vec<f64> = [f64::NEG_INFINITY].into_iter().chain(edges.iter().map(|edge| edge.next_up())).collect();
        Self { bounds: edges, categorical: false, ladder: Ladder::new(&starts) }
    }

    pub fn categories(known: Vec<f64>) -> Self {
        Self { ladder: Ladder::new(&known), bounds: known, categorical: true }
    }

    /// The number of bins, without the gap's.
    pub fn len(&self) -> usize {
        self.bounds.len() + usize::from(!self.categorical)
    }

    /// Sets the bins of the first values.
    pub fn find(&self, values: Strided<'_>, bins: &mut [u8]) {
        self.ladder.climb(values, bins);
        for (row, bin) in bins.iter_mut().enumerate().filter(|_| self.categorical) {
            let known = self.bounds.get(usize::from(bin.saturating_sub(1))) == Some(&values.get(row));
            *bin = if known { *bin } else { GAP_BIN };
        }
    }
}

/// Each of `values` that is not NaN, rising, with the total weight of its positions.
pub(super) fn count_values(values: &[f64], weight: impl Fn(usize) -> f64, order: &mut Order) -> Vec<(f64, f64)> {
    let mut counted = Vec::with_capacity(values.len());
    order.distinct(values, |value, same| {
        counted.push((value, same.iter().map(|&item| weight(position_of(item))).sum()))
    });
    counted
}

/// The categories that are told apart, rising.
pub(super) fn commonest(mut counted: Vec<(f64, f64)>) -> Vec<f64> {
    counted.sort_by(|a, b| b.1.total_cmp(&a.1));
    let weighty = counted.iter().take(MOST_BINS).filter(|(_, weight)| *weight > 0.0);
    let mut commonest: Vec<f64> = weighty.map(|(value, _)| *value).collect();
    commonest.sort_by(f64::total_cmp);
    commonest
}

/// A threshold that `low` is at or below and `high` is above, also if they are neighbours or infinite.
pub(super) fn between(low: f64, high: f64) -> f64 {
    Some(low.midpoint(high)).filter(|middle| *middle < high).unwrap_or(low)
}

/// Edges between values that make at most `most` bins of about equal weight. A value that would
/// fill a bin alone gets one, and the others share the remaining bins.
pub(super) fn edges(counted: &[(f64, f64)], most: usize) -> Vec<f64> {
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

/// The bins of all rows and then all validation rows, one column after another.
#[derive(Default)]
pub(super) struct Binned {
    pub columns: Vec<Bins>,
    pub bytes: Vec<Bytes>,
    /// The batches of each column.
    pub batches: usize,
}

impl Binned {
    /// Learns at most `most` bins for each column from the `training` rows.
    pub fn new(rows: &Rows<'_>, training: &[u32], most: usize, run: &Run) -> Result<Self> {
        let matrices = || [Some(rows), rows.validation()].into_iter().flatten().map(Rows::x);
        let mut binned = Self::blank(learn_bins(rows, training, most, run)?, matrices().map(Matrix::rows).sum());
        matrices().try_for_each(binned.filler(run))?;
        Ok(binned)
    }

    /// Room for the bins of so many rows, all of them gaps.
    pub fn blank(columns: Vec<Bins>, rows: usize) -> Self {
        // An odd number, so that the columns of a batch do not compete for the same sets of the cache.
        let batches = rows.div_ceil(BATCH) | 1;
        Self { bytes: vec![Bytes([GAP_BIN; BATCH]); batches * columns.len()], columns, batches }
    }

    /// What fills in the bins of one matrix's rows after another's.
    pub fn filler(&mut self, run: &Run) -> impl FnMut(&Matrix<'_>) -> Result<()> + Send {
        const TASK_ROWS: usize = 1 << 12;
        let columns = &self.columns;
        let mut unfilled: Vec<&mut [u8]> = self.bytes.chunks_mut(self.batches).map(Bytes::joined_mut).collect();
        move |x| {
            let tasks = (0..x.rows()).step_by(TASK_ROWS).map(|start| {
                let count = TASK_ROWS.min(x.rows() - start);
                (start, Vec::from_iter(unfilled.iter_mut().filter_map(|column| column.split_off_mut(..count))))
            });
            run.try_map(tasks, |(start, mut out)| {
                in_stretches(x, start..start + out[0].len(), columns.len(), |block, stretch, column| {
                    columns[column].find(block.column(column), &mut out[column][stretch]);
                });
                Ok(())
            })?;
            Ok(())
        }
    }

    /// For each column the categories that have a bin; none for a column of numbers.
    pub fn categories(&self) -> Vec<Vec<f64>> {
        self.columns.iter().map(|bins| if bins.categorical { bins.bounds.clone() } else { Vec::new() }).collect()
    }

    pub fn column(&self, column: usize) -> &[u8] {
        Bytes::joined(&self.bytes[column * self.batches..][..self.batches])
    }
}

pub(super) fn learn_bins(rows: &Rows<'_>, training: &[u32], most: usize, run: &Run) -> Result<Vec<Bins>> {
    let picks = run.rng(u64::MAX).sample(training.len(), SAMPLED_ROWS);
    let sample: Vec<u32> = picks.into_iter().map(|pick| training[pick]).collect();
    let (x, together) = (rows.x(), columns_per_task(rows.x(), run));
    let groups = run.try_map((0..x.columns()).step_by(together), |first| {
        let (columns, mut order) = (first..x.columns().min(first + together), Order::default());
        let learn = |(column, values): (usize, Vec<f64>)| {
            let counted = match rows.weights() {
                Some(weights) => count_values(&values, |i| weights[sample[i] as usize], &mut order),
                None => count_values(&values, |_| 1.0, &mut order),
            };
            match rows.categorical().contains(&column) {
                true => Bins::categories(commonest(counted)),
                false => Bins::ranges(edges(&counted, most)),
            }
        };
        Ok(columns.clone().zip(read_columns(x, &sample, columns)).map(learn).collect::<Vec<_>>())
    })?;
    Ok(groups.into_iter().flatten().collect())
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
