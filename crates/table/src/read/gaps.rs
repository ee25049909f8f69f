//! Which cells stand for a missing value.

use super::number;

/// Markers of a gap in a column of any kind, unless it has them as [labels](literal_markers).
pub(super) const MARKERS: [&str; 16] =
    ["NA", "N/A", "n/a", "N/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NaT", "null", "NULL", "(null)", "\\N", "?", "-"];

fn is_marker(cell: &str) -> bool {
    cell.len() <= 6 && MARKERS.contains(&cell)
}

/// Whether a cell is a gap among numbers or dates, where more words can mean nothing else.
pub(super) fn among_values(cell: &str) -> bool {
    const MORE: [&str; 14] =
        ["na", "n/a", "n.a.", "nan", "-nan", "null", "none", "nil", "missing", ".", "..", "--", "–", "—"];
    cell.is_empty() || is_marker(cell) || MORE.iter().any(|marker| marker.eq_ignore_ascii_case(cell))
}

/// The markers that are labels in a column with these different `labels`.
pub(super) fn literal_markers(labels: &[String]) -> Vec<String> {
    let others = || labels.iter().filter(|label| !is_marker(label));
    let is_code = |label: &&String| label.len() == 2 && label.bytes().all(|byte| byte.is_ascii_uppercase());
    let is_sign = |label: &String| label.len() == 1 && label.as_bytes()[0].is_ascii_punctuation();
    let mut literal = Vec::new();
    if others().filter(is_code).count() * 2 > others().count() {
        literal.push("NA".to_owned());
    }
    if others().any(is_sign) {
        literal.extend(["-".to_owned(), "?".to_owned()]);
    }
    literal
}

/// The gaps that the user named with `--missing`.
#[derive(Clone, Default)]
pub(super) struct Missing {
    texts: Vec<String>,
    /// Those that are numbers, so that `-200` also matches `-200.0`.
    pub values: Vec<f64>,
}

impl Missing {
    pub fn new<'a>(texts: impl IntoIterator<Item = &'a String>) -> Self {
        let texts: Vec<_> = texts.into_iter().map(|text| text.trim().to_owned()).collect();
        Self { values: texts.iter().filter_map(|text| Some(number::parse(text)?.value)).collect(), texts }
    }

    pub fn texts(&self) -> &[String] {
        &self.texts
    }

    fn names(&self, cell: &str) -> bool {
        self.texts.iter().any(|text| text == cell)
    }

    pub fn is_gap_among_values(&self, cell: &str) -> bool {
        self.names(cell) || among_values(cell)
    }

    pub fn is_gap_among_labels(&self, cell: &str, literal: &[String]) -> bool {
        cell.is_empty() || self.names(cell) || (is_marker(cell) && !literal.iter().any(|marker| marker == cell))
    }

    /// Turns the values that stand for a gap into gaps.
    pub fn clear(&self, values: &mut [f64]) {
        for gap in &self.values {
            values.iter_mut().filter(|value| *value == gap).for_each(|value| *value = f64::NAN);
        }
    }
}
