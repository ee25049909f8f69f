//! What a model remembers about how a column of its training file was written.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::date::DateOrder;
use super::gaps::{MARKERS, Missing};
use super::number::{Decimal, Number, Style};

/// The most labels, or spellings of a target's values, that are remembered.
pub(super) const MOST_LEVELS: usize = 10_000;

/// Everything beyond a column's kind that decides how one cell is read, so that no other cell has a say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Habits {
    /// The file's delimiter.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) delimiter: Option<u8>,
    /// Quotes in the file were plain text.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) plain_quotes: bool,
    /// The shape of the file, if it had no header.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) headerless: Option<Headerless>,
    /// The gaps that the user named.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) missing: Vec<String>,
    /// Gap markers, such as `NA`, that are labels here.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) literal: Vec<String>,
    /// A category's labels, to which other spellings are matched.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) levels: Arc<[String]>,
    /// The decimal mark, if any number had a point or a comma.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) decimal: Option<Decimal>,
    /// The other mark set thousands apart.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) grouped: bool,
    /// The least and greatest magnitude, zero aside.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) magnitudes: Option<[f64; 2]>,
    /// No number had a fraction.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) whole: bool,
    /// The numbers are times of day, in hours.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) clock: bool,
    /// Each text is a sparse row, such as `3:0.5 17:2`.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) pairs: bool,
    /// The order of dates written in digits.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) date_order: Option<DateOrder>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Headerless {
    /// The number of columns, up to the last that held anything.
    pub width: usize,
    /// The empty columns after them.
    pub spare: usize,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Habits {
    pub(crate) fn is_empty(&self) -> bool {
        is_default(self)
    }

    pub(crate) fn of_labels(known: &[String]) -> Self {
        Self {
            literal: known.iter().filter(|label| MARKERS.contains(&label.as_str())).cloned().collect(),
            ..Self::default()
        }
    }

    pub(crate) fn gap_numbers(&self) -> Vec<f64> {
        Missing::new(&self.missing).values
    }

    pub(crate) fn gap_labels(&self) -> Vec<String> {
        let (missing, all) = (Missing::new(&self.missing), MARKERS.iter().map(|&marker| marker.to_owned()));
        all.chain(missing.texts().to_vec()).filter(|label| missing.is_gap_among_labels(label, &self.literal)).collect()
    }

    pub(super) fn remember_levels(&mut self, levels: &Arc<[String]>) {
        self.levels = if levels.len() <= MOST_LEVELS { levels.clone() } else { Arc::default() };
    }

    /// Records what later settles a cell like `1,234`.
    pub(super) fn describe_numbers(&mut self, values: &[f64], style: Style, mark: Decimal) {
        // Several running extremes at once let the compiler use vectors. A NaN fails every comparison.
        let (mut low, mut high) = ([f64::INFINITY; 8], [0.0; 8]);
        let mut add = |chunk: &[f64]| {
            for ((value, low), high) in chunk.iter().map(|value| value.abs()).zip(&mut low).zip(&mut high) {
                let nonzero = if value > 0.0 { value } else { f64::INFINITY };
                *low = if nonzero < *low { nonzero } else { *low };
                *high = if value > *high { value } else { *high };
            }
        };
        let (chunks, rest) = values.as_chunks::<8>();
        chunks.iter().for_each(|chunk| add(chunk));
        add(rest);
        let (low, high) = (low.into_iter().fold(f64::INFINITY, f64::min), high.into_iter().fold(0.0, f64::max));
        let has_marks =
            [mark, mark.other()].into_iter().any(|mark| style.has(Style::proving(mark) | Style::doubting(mark)));
        self.magnitudes = (high > 0.0).then_some([low, high]);
        self.whole =
            style == Style::INTEGER || values.iter().all(|&value| value as i64 as f64 == value || value.is_nan());
        self.decimal = has_marks.then_some(mark);
        self.grouped = style.has(Style::GROUPED | Style::doubting(mark.other()));
    }

    /// The value of a `number` such as `1,234`, with this `mark`, in a file with this `delimiter`; and
    /// whether it is no more than the likelier of two readings.
    pub(super) fn settle(&self, number: Number, mark: Decimal, delimiter: Option<u8>) -> (f64, bool) {
        debug_assert!(number.style.has(Style::doubting(mark)));
        let (fraction, thousands) = (number.value, number.with(mark.other()));
        let is_like_training = delimiter.is_none() || delimiter == self.delimiter;
        // Files with semicolons tend to have decimal commas, and files with commas decimal points.
        let is_against_custom = delimiter == Some(if mark == Decimal::Point { b';' } else { b',' });
        if self.decimal == Some(mark) && (is_like_training || !is_against_custom) {
            return (fraction, false);
        }
        if self.decimal == Some(mark.other()) && self.grouped && is_like_training {
            return (thousands, false);
        }
        if mark == Decimal::Point
            && (delimiter == Some(b',') || (self.decimal.is_none() && !self.whole && !is_against_custom))
        {
            return (fraction, false);
        }
        // The two readings are a factor of a thousand apart, so the training range mostly tells.
        let excess = |value: f64| {
            self.magnitudes.map_or(1.0, |[low, high]| (low / value.abs()).max(value.abs() / high).max(1.0))
        };
        match excess(fraction).total_cmp(&excess(thousands)) {
            std::cmp::Ordering::Less => (fraction, false),
            std::cmp::Ordering::Greater => (thousands, mark == Decimal::Point && !is_against_custom),
            std::cmp::Ordering::Equal if mark == Decimal::Point && self.decimal.is_none() && !is_against_custom => {
                (fraction, false)
            }
            std::cmp::Ordering::Equal if self.whole || (mark == Decimal::Comma && is_against_custom) => {
                (thousands, true)
            }
            std::cmp::Ordering::Equal => (fraction, true),
        }
    }
}
