//! One typed column.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::read::Habits;

/// What a column holds, which decides how it becomes features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Quantities. The cells are [`Cells::Numbers`].
    Number,
    /// Labels without order. The cells are [`Cells::Labels`].
    Category,
    /// Free text. The cells are [`Cells::Labels`].
    Text,
    /// Dates or times. The cells are [`Cells::Dates`].
    Date,
    /// A name or serial number for each row; never a feature.
    Id,
    /// One value and no gaps; never a feature.
    Constant,
    /// Nothing but gaps; never a feature.
    Empty,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 7] =
        [Self::Number, Self::Category, Self::Text, Self::Date, Self::Id, Self::Constant, Self::Empty];

    /// The kind's name on the command line and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Number => "number",
            Self::Category => "category",
            Self::Text => "text",
            Self::Date => "date",
            Self::Id => "id",
            Self::Constant => "constant",
            Self::Empty => "empty",
        }
    }

    /// Whether a model learns from columns of this kind.
    pub fn is_feature(self) -> bool {
        matches!(self, Self::Number | Self::Category | Self::Text | Self::Date)
    }
}

/// The code of a gap in [`Cells::Labels`].
pub const GAP: u32 = u32::MAX;

/// The parsed cells of a column.
#[derive(Clone, Debug, PartialEq)]
pub enum Cells {
    /// Finite numbers; NaN is a gap.
    Numbers(Vec<f64>),
    /// Seconds since the start of 1970; NaN is a gap.
    Dates(Vec<f64>),
    /// Strings, each stored once.
    Labels {
        /// For each row an index into `levels`, or [`GAP`].
        codes: Vec<u32>,
        /// The different strings. After [`Column::take`], some may have no row.
        levels: Arc<[String]>,
    },
}

/// A named column of one kind.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub(crate) spec: ColumnSpec,
    pub(crate) cells: Cells,
    /// How numbers or dates were written, if they are few and that may differ from how they print.
    pub(crate) spellings: Arc<[(f64, String)]>,
}

/// How a column was read. A model saves this, so that new rows are read as its training rows were.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ColumnSpec {
    /// The name in the header.
    pub name: String,
    /// What the column holds.
    pub kind: Kind,
    #[serde(default, skip_serializing_if = "Habits::is_empty")]
    pub(crate) habits: Habits,
}

impl ColumnSpec {
    pub(crate) fn new(name: &str, kind: Kind) -> Self {
        Self { name: name.to_owned(), kind, habits: Habits::default() }
    }

    /// How to read a column of plain numbers.
    pub fn numbers(name: &str) -> Self {
        Self::new(name, Kind::Number)
    }

    /// How to read a column of labels, of which none of the `known` is taken for a gap.
    pub fn labels(name: &str, known: &[String]) -> Self {
        Self { habits: Habits::of_labels(known), ..Self::new(name, Kind::Category) }
    }

    /// The order of the parts of its dates, where that had to be settled.
    pub fn date_order(&self) -> Option<crate::read::DateOrder> {
        self.habits.date_order
    }

    /// The numbers that stand for a gap in it.
    pub fn gap_numbers(&self) -> Vec<f64> {
        self.habits.gap_numbers()
    }

    /// The labels that stand for a gap in it.
    pub fn gap_labels(&self) -> Vec<String> {
        self.habits.gap_labels()
    }
}

impl Column {
    pub(crate) fn from_parts(spec: ColumnSpec, cells: Cells) -> Self {
        Self { spec, cells, spellings: Arc::default() }
    }

    /// A column of numbers, in which NaN and infinity are gaps.
    pub fn numbers(name: &str, mut values: Vec<f64>) -> Self {
        values.iter_mut().filter(|value| value.is_infinite()).for_each(|value| *value = f64::NAN);
        Self::from_parts(ColumnSpec::new(name, Kind::Number), Cells::Numbers(values))
    }

    /// A column of dates, as seconds since the start of 1970; NaN and infinity are gaps.
    pub fn dates(name: &str, mut seconds: Vec<f64>) -> Self {
        seconds.iter_mut().filter(|value| value.is_infinite()).for_each(|value| *value = f64::NAN);
        Self::from_parts(ColumnSpec::new(name, Kind::Date), Cells::Dates(seconds))
    }

    /// A column of categories, in which the empty string is a gap.
    pub fn categories<'a>(name: &str, labels: impl IntoIterator<Item = &'a str>) -> Self {
        Self::from_parts(ColumnSpec::new(name, Kind::Category), intern(labels))
    }

    /// A column of free text, in which the empty string is a gap.
    pub fn texts<'a>(name: &str, texts: impl IntoIterator<Item = &'a str>) -> Self {
        Self::from_parts(ColumnSpec::new(name, Kind::Text), intern(texts))
    }

    /// The name in the header.
    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// What the column holds.
    pub fn kind(&self) -> Kind {
        self.spec.kind
    }

    /// How it was read.
    pub fn spec(&self) -> &ColumnSpec {
        &self.spec
    }

    /// The parsed cells.
    pub fn cells(&self) -> &Cells {
        &self.cells
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        match &self.cells {
            Cells::Numbers(values) | Cells::Dates(values) => values.len(),
            Cells::Labels { codes, .. } => codes.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether one cell is a gap.
    pub fn is_gap(&self, row: usize) -> bool {
        match &self.cells {
            Cells::Numbers(values) | Cells::Dates(values) => values[row].is_nan(),
            Cells::Labels { codes, .. } => codes[row] == GAP,
        }
    }

    /// The number of gaps.
    pub fn missing(&self) -> usize {
        match &self.cells {
            Cells::Numbers(values) | Cells::Dates(values) => values.iter().filter(|value| value.is_nan()).count(),
            Cells::Labels { codes, .. } => codes.iter().filter(|&&code| code == GAP).count(),
        }
    }

    /// A number that is the same for two cells of this column exactly when they are equal.
    pub fn key(&self, row: usize) -> u64 {
        match &self.cells {
            Cells::Numbers(values) | Cells::Dates(values) if values[row].is_nan() => u64::MAX,
            // Adding zero turns -0 into 0.
            Cells::Numbers(values) | Cells::Dates(values) => (values[row] + 0.0).to_bits(),
            Cells::Labels { codes, .. } => codes[row].into(),
        }
    }

    /// One cell for showing to a person; empty for a gap.
    pub fn text(&self, row: usize) -> String {
        match &self.cells {
            _ if self.is_gap(row) => String::new(),
            Cells::Numbers(values) => values[row].to_string(),
            Cells::Dates(seconds) => date_text(seconds[row]),
            Cells::Labels { codes, levels } => levels[codes[row] as usize].clone(),
        }
    }

    /// A copy of these rows, in this order.
    #[must_use]
    pub fn take(&self, rows: &[usize]) -> Self {
        let cells = match &self.cells {
            Cells::Numbers(values) => Cells::Numbers(rows.iter().map(|&row| values[row]).collect()),
            Cells::Dates(seconds) => Cells::Dates(rows.iter().map(|&row| seconds[row]).collect()),
            Cells::Labels { codes, levels } => {
                Cells::Labels { codes: rows.iter().map(|&row| codes[row]).collect(), levels: levels.clone() }
            }
        };
        Self { spec: self.spec.clone(), cells, spellings: self.spellings.clone() }
    }
}

/// The date and time of so many seconds since the start of 1970, if the calendar reaches it.
pub(crate) fn civil(seconds: f64) -> Option<jiff::civil::DateTime> {
    let instant = jiff::Timestamp::from_second(seconds.floor() as i64).ok().filter(|_| !seconds.is_nan())?;
    Some(jiff::tz::Offset::UTC.to_datetime(instant))
}

/// A date as `2024-03-01`, with the time unless it is midnight.
pub fn date_text(seconds: f64) -> String {
    civil(seconds).map(moment_text).unwrap_or_default()
}

pub(crate) fn moment_text(moment: jiff::civil::DateTime) -> String {
    match moment.time() == jiff::civil::Time::midnight() {
        true => moment.date().to_string(),
        false => format!("{} {}", moment.date(), moment.time()),
    }
}

/// The index and the value of a word such as `17:0.5`.
pub(crate) fn parse_pair(word: &str) -> Option<(u32, f64)> {
    let (index, value) = word.split_once(':')?;
    Some((index.parse().ok()?, fast_float2::parse(value).ok()?))
}

fn intern<'a>(labels: impl IntoIterator<Item = &'a str>) -> Cells {
    let (mut known, mut levels) = (foldhash::HashMap::default(), Vec::new());
    let mut code = |label: &'a str| {
        *known.entry(label).or_insert_with(|| {
            levels.push(label.to_owned());
            levels.len() as u32 - 1
        })
    };
    let codes = labels.into_iter().map(|label| if label.is_empty() { GAP } else { code(label) }).collect();
    Cells::Labels { codes, levels: levels.into() }
}
