//! The facts about a table that decide which candidates suit it.

use schuss_core::Task;
use schuss_table::Kind;
use schuss_workflow::{Dataset, Labelled};

/// What the choice of candidates depends on.
pub(super) struct Shape {
    pub task: Task,
    /// The rows of the table, of which those at hand may be a sample.
    pub rows: usize,
    pub is_sample: bool,
    /// About how many features trees get.
    pub features: usize,
    pub outputs: usize,
    pub has_numbers: bool,
    pub has_text: bool,
    pub only_text: bool,
    /// Whether the target is never negative and has a long upper tail, as when effects multiply.
    pub long_tailed: bool,
}

impl Shape {
    pub fn of(data: &Dataset) -> Self {
        let kinds: Vec<Kind> = data.features().columns().map(|column| column.kind()).collect();
        let width = |kind: &Kind| match kind {
            Kind::Text => 30,
            Kind::Date => 4,
            _ => 1,
        };
        let numbers = data.target().numbers();
        let mean = numbers.iter().sum::<f64>() / numbers.len() as f64;
        let moment = |power| numbers.iter().map(|y| (y / mean - 1.0).powi(power)).sum::<f64>() / numbers.len() as f64;
        Self {
            task: data.target().task(),
            rows: data.represented_rows(),
            is_sample: data.represented_rows() > data.row_count(),
            features: kinds.iter().map(width).sum(),
            outputs: data.target().classes().filter(|&classes| classes > 2).unwrap_or(1),
            has_numbers: kinds.iter().any(|kind| matches!(kind, Kind::Number | Kind::Date)),
            has_text: kinds.contains(&Kind::Text),
            only_text: kinds.iter().all(|&kind| kind == Kind::Text),
            long_tailed: numbers.iter().all(|&y| y >= 0.0) && moment(3) > 0.7 * moment(2).powf(1.5),
        }
    }

    /// How many times the work of an ordinary table's round of boosting this one's is, if more.
    pub fn heaviness(&self) -> f64 {
        (self.outputs as f64 * self.features as f64 * (self.rows + 2000) as f64 / 1e6).max(1.0)
    }
}
