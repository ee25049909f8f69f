//! Part of a column from a file that tells numbers from text.

use std::sync::OnceLock;

use schuss_kernels::scan::WINDOW;

use super::grid::Span;
use super::limits::MAX_CELL_BYTES;

/// Whole numbers below this are exact as floats, and are not taken for codes.
pub(crate) const LONG: f64 = 1e15;

/// Cells that stay numbers until one of them is text.
#[derive(Default)]
pub(crate) struct Strip {
    /// NaN is a gap. It is empty once there is text.
    values: Vec<f64>,
    texts: Option<Texts>,
    /// The values as text, made if they are asked for so.
    spelt: OnceLock<Texts>,
}

struct Texts {
    /// The cells end to end, and then the room that reading numbers in vectors needs.
    text: String,
    spans: Vec<Span>,
    overlong_row: Option<usize>,
}

impl Texts {
    fn of(values: &[f64]) -> Self {
        let mut texts = Self { text: "\n".repeat(WINDOW), spans: Vec::new(), overlong_row: None };
        values.iter().for_each(|&value| texts.push_number(value));
        texts
    }

    fn push(&mut self, mut cell: &str) {
        if cell.len() > MAX_CELL_BYTES || self.text.len() + cell.len() > u32::MAX as usize {
            self.overlong_row.get_or_insert(self.spans.len());
            cell = "";
        }
        let start = self.text.len() - WINDOW;
        self.text.insert_str(start, cell);
        self.spans.push([start as u32, (start + cell.len()) as u32]);
    }

    fn push_number(&mut self, value: f64) {
        let mut text = spell(value);
        // With a fourth decimal, 1.234 cannot be taken for thousands.
        if text.split_once('.').is_some_and(|(_, decimals)| decimals.len() == 3 && !decimals.contains('e')) {
            text.push('0');
        }
        self.push(&text);
    }
}

/// A number in its shortest form; empty for NaN.
pub(crate) fn spell(value: f64) -> String {
    match value {
        _ if value.is_nan() => String::new(),
        _ if value.abs() < LONG => zmij::Buffer::new().format(value).trim_end_matches(".0").to_owned(),
        _ => zmij::Buffer::new().format(value).to_owned(),
    }
}

impl Strip {
    /// An empty one, with room for so many numbers.
    #[cfg(feature = "parquet")]
    pub fn with_room(rows: usize) -> Self {
        Self { values: Vec::with_capacity(rows), ..Self::default() }
    }

    pub fn repeating(cell: &str, rows: usize) -> Self {
        let mut strip = Self::default();
        (0..rows).for_each(|_| strip.push_text(cell));
        strip
    }

    pub fn len(&self) -> usize {
        self.texts.as_ref().map_or(self.values.len(), |texts| texts.spans.len())
    }

    #[inline(always)]
    pub fn push_number(&mut self, value: f64) {
        if self.texts.is_none() && !value.is_infinite() { self.values.push(value) } else { self.push_spelt(value) }
    }

    #[cold]
    fn push_spelt(&mut self, value: f64) {
        match &mut self.texts {
            None => self.push_text(&spell(value)),
            Some(texts) => texts.push_number(value),
        }
    }

    /// Keeps every digit.
    #[cfg(feature = "parquet")]
    pub fn push_integer(&mut self, value: i128) {
        match i64::try_from(value).map(|small| small as f64) {
            Ok(float) if float.abs() < LONG => self.push_number(float),
            _ => self.push_text(&value.to_string()),
        }
    }

    pub fn push_text(&mut self, cell: &str) {
        match &mut self.texts {
            None if cell.is_empty() => self.values.push(f64::NAN),
            texts => texts.get_or_insert_with(|| Texts::of(&std::mem::take(&mut self.values))).push(cell),
        }
    }

    /// Adds `value` until there are so many `rows`.
    pub fn fill(&mut self, rows: usize, value: f64) {
        (self.len()..rows).for_each(|_| self.push_number(value));
    }

    pub fn numbers(&self) -> Option<&[f64]> {
        self.texts.is_none().then_some(&self.values)
    }

    pub fn texts(&self) -> (&str, &[Span]) {
        let texts = self.texts.as_ref().unwrap_or_else(|| self.spelt.get_or_init(|| Texts::of(&self.values)));
        (&texts.text, &texts.spans)
    }

    pub fn overlong_row(&self) -> Option<usize> {
        self.texts.as_ref()?.overlong_row
    }
}
