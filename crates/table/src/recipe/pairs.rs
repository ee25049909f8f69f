//! Sparse rows of numbers, whose cells read like `3:0.5 17:2`.

use foldhash::HashMap;
use schuss_core::{Archive, Result, Run};

use super::piece::Sparse;
use super::{greatest, texts};
use crate::Column;
use crate::column::parse_pair;

/// The indices that are features, and what each one's values are multiplied by.
#[derive(Clone, Debug)]
pub(super) struct Pairs {
    /// Rising.
    pub indices: Vec<u32>,
    scales: Vec<f64>,
}

fn entries(cell: &str) -> impl Iterator<Item = (u32, f64)> {
    cell.split_ascii_whitespace().filter_map(parse_pair).filter(|(_, value)| value.is_finite() && *value != 0.0)
}

impl Pairs {
    /// Scales the rows to a length of 1 on average, as those of texts have. An index whose values are larger than
    /// most indices' is shrunk to their size. Also gives the number of rows that have each index.
    pub fn fit(column: &Column) -> Option<(Self, Vec<f64>)> {
        let (cells, mut seen) = (texts(column)?, HashMap::<u32, (f64, f64)>::default());
        for (index, value) in cells.iter().flat_map(|cell| entries(cell)) {
            let (rows, mean_size) = seen.entry(index).or_default();
            *rows += 1.0;
            *mean_size += (value.abs() - *mean_size) / *rows;
        }
        let mut seen = Vec::from_iter(seen);
        seen.sort_unstable_by_key(|(index, _)| *index);
        let (indices, (uses, sizes)): (Vec<_>, (Vec<_>, Vec<_>)) = seen.into_iter().unzip();
        let middle = sizes.len().checked_sub(1)? / 2;
        let usual = *sizes.clone().select_nth_unstable_by(middle, f64::total_cmp).1;
        let squares: f64 = uses.iter().zip(&sizes).map(|(rows, size)| rows * (size / usual).min(1.0).powi(2)).sum();
        let length = (squares / cells.len() as f64).sqrt();
        let scales = sizes.iter().map(|size| (1.0 / length / size.max(usual)).min(f64::MAX)).collect();
        Some((Self { indices, scales }, uses))
    }

    /// Only the `most` of the greatest `merit`.
    pub fn best(&self, merit: &[f64], most: usize) -> Self {
        let (indices, scales) = greatest(merit, most).map(|at| (self.indices[at], self.scales[at])).unzip();
        Self { indices, scales }
    }

    pub fn encode(&self, column: &Column, run: &Run) -> Option<Sparse> {
        let row = |cell: &&str| {
            let feature = |(index, value): (u32, f64)| {
                let at = self.indices.binary_search(&index).ok()?;
                Some((at as u32, (value * self.scales[at]).clamp(-1e30, 1e30)))
            };
            let mut row = Vec::from_iter(entries(cell).filter_map(feature));
            row.sort_by_key(|entry| entry.0);
            row.dedup_by_key(|entry| entry.0);
            row
        };
        let mut features = Sparse::new(self.indices.len());
        let rows = run.map(texts(column)?.chunks(1024), |cells| Vec::from_iter(cells.iter().map(row)));
        rows.into_iter().flatten().for_each(|row| features.push(row));
        Some(features)
    }

    /// The features' sizes, with those above and below zero apart, as target encoding needs.
    pub fn encode_sizes(&self, column: &Column, run: &Run) -> Option<Sparse> {
        let (signed, mut sizes) = (self.encode(column, run)?, Sparse::new(2 * self.indices.len()));
        let size = |&(feature, value): &(u32, f64)| (2 * feature + u32::from(value < 0.0), value.abs());
        (0..signed.rows()).for_each(|row| sizes.push(signed.row(row).iter().map(size)));
        Some(sizes)
    }

    pub fn save(&self, archive: Archive) -> Archive {
        archive.with_array("indices", self.indices.clone()).with_array("scales", self.scales.clone())
    }

    pub fn load(archive: &Archive) -> Result<Self> {
        let indices: &[u32] = archive.array("indices")?;
        archive.require(!indices.is_empty() && indices.is_sorted_by(|a, b| a < b), "the indices do not rise")?;
        Ok(Self { indices: indices.to_vec(), scales: archive.finite("scales", indices.len())?.to_vec() })
    }
}
