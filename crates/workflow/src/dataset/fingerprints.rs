//! Recognising rows that a model has learnt from.

use schuss_core::Rng;
use schuss_core::summary::{Finding, FindingKind, Severity, percent};
use schuss_table::{Cells, Column, GAP, Table};

/// The least hashes of a table's different rows: a random sample that any other table can be checked against.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fingerprints {
    /// Rising.
    pub(crate) hashes: Vec<u32>,
    /// The share of the rows that repeat another, as new rows will too.
    pub(crate) repeating: f64,
}

impl Fingerprints {
    /// Keeps at most `most` hashes.
    pub fn of(features: &Table, most: usize) -> Self {
        let mut hashes = hashes(features);
        hashes.sort_unstable();
        let repeating = hashes.chunk_by(u32::eq).map(<[u32]>::len).filter(|&alike| alike > 1).sum::<usize>();
        let repeating = repeating as f64 / hashes.len().max(1) as f64;
        hashes.dedup();
        hashes.truncate(most);
        Self { hashes, repeating }
    }

    /// A finding if many rows of `features`, which has the same columns, are among these.
    pub fn overlap(&self, features: &Table) -> Option<Finding> {
        let last = *self.hashes.last()?;
        let checkable: Vec<u32> = hashes(features).into_iter().filter(|&hash| hash <= last).collect();
        let known = checkable.iter().filter(|hash| self.hashes.binary_search(hash).is_ok()).count();
        let share = known as f64 / checkable.len() as f64;
        let excess = share - self.repeating - 2.0 * (self.repeating / checkable.len() as f64).sqrt();
        let (share, source) = (percent(share), features.source());
        let message = format!(
            "About {share} of the rows of {source} are also training rows, so the score is better than it will be on new rows."
        );
        let severity = if excess > 0.1 { Severity::Problem } else { Severity::Note };
        (known >= 3 && excess > 0.02).then(|| Finding { severity, ..Finding::note(FindingKind::Duplicates, message) })
    }
}

/// A hash of each row's cells that is the same in every release.
pub(super) fn hashes(features: &Table) -> Vec<u32> {
    let mix = |hash: u64, value: u64| Rng::new(hash ^ value).bits();
    let mut hashes = vec![0; features.rows()];
    let mut add = |column: &Column| {
        let Cells::Labels { codes, levels } = column.cells() else {
            return hashes.iter_mut().enumerate().for_each(|(row, hash)| *hash = mix(*hash, column.key(row)));
        };
        let of_text =
            |text: &str| text.bytes().fold(1, |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
        let of_levels: Vec<u64> = levels.iter().map(|level| of_text(level)).collect();
        hashes
            .iter_mut()
            .zip(codes)
            .for_each(|(hash, &code)| *hash = mix(*hash, if code == GAP { 0 } else { of_levels[code as usize] }));
    };
    features.columns().for_each(&mut add);
    hashes.into_iter().map(|hash| hash as u32).collect()
}
