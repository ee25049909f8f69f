//! Scoring every row of a table that is not in memory.

use schuss_core::{Merge, Model, Output, Result, Run};
use schuss_learn::anomaly::Detector;
use schuss_table::recipe::Recipe;
use schuss_table::{Cache, Table};

use super::MOST_EXPLAINED;

/// The rows of the highest scores.
#[derive(Default)]
pub(super) struct Strangest {
    /// Each one's score, position and line, the strangest first.
    pub rows: Vec<(f64, usize, usize)>,
    /// How many of all rows are above the threshold, which may be more than are listed.
    pub anomalies: usize,
    most: usize,
}

impl Merge for Strangest {
    fn merge(&mut self, later: Self) {
        self.rows.extend(later.rows);
        self.anomalies += later.anomalies;
        if self.rows.len() > 2 * self.most {
            self.settle();
        }
    }
}

impl Strangest {
    /// Lists as many as the budget allows. `sampled` are the falling scores of the sample.
    pub fn find(
        cache: &Cache,
        (columns, recipe, detector): (&[String], &Recipe, &Detector),
        sampled: &[f64],
        run: &Run,
    ) -> Result<Self> {
        const BYTES_OF_A_LISTED_ROW: usize = 1024;
        let most = cache.shortage().allowed.bytes() / BYTES_OF_A_LISTED_ROW;
        // Rows below this would not stay on the list.
        let floor = sampled.get(2 * most * sampled.len() / cache.shortage().rows + 30).map_or(f64::MIN, |&score| score);
        let add = |page: usize, all: &mut Self, run: &Run| {
            let table = cache.page(page, columns)?;
            let scores = detector.apply(Output::Scores, &recipe.apply(&table, run)?, run)?.into_vec();
            let anomalies = scores.iter().filter(|&&score| score > detector.threshold()).count();
            let rows = (0..scores.len()).map(|row| (scores[row], cache.first_row(page) + row, table.lines()[row]));
            all.merge(Self { rows: rows.filter(|row| row.0 >= floor).collect(), anomalies, most });
            Ok(())
        };
        let mut strangest = run.sweep(cache.pages(), || Self { most, ..Self::default() }, add)?;
        strangest.settle();
        Ok(strangest)
    }

    fn settle(&mut self) {
        self.rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        self.rows.truncate(self.most);
    }

    /// The threshold that so many rows are above, if those are all listed. The anomalies are then counted by it.
    pub fn cut_after(&mut self, wanted: usize) -> Option<f64> {
        let threshold = self.rows.get(wanted)?.0.midpoint(self.rows[wanted - 1].0);
        self.anomalies = self.rows.partition_point(|row| row.0 > threshold);
        Some(threshold)
    }

    /// The sample, together with the rows that are explained.
    pub fn with_sample(&self, cache: &Cache, run: &Run) -> Result<Table> {
        let mut rows = Vec::from_iter(self.rows.iter().take(MOST_EXPLAINED).map(|row| row.1));
        rows.extend(cache.sampled());
        rows.sort_unstable();
        rows.dedup();
        cache.take(&rows, run)
    }
}
