//! The numbers that can be read off a cell.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::column::civil;
use crate::{Cells, Column, GAP};

const SECONDS_PER_DAY: f64 = 86_400.0;

/// What a step takes from each cell of its column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// The cell itself; for a date, the days since 1970.
    Whole,
    /// A date's month, from 1.
    Month,
    /// Its day of the month, from 1.
    DayOfMonth,
    /// Its day of the week, from 0 for Monday.
    Weekday,
    /// The hours since its midnight.
    Hour,
    /// The logarithm of one more than a text's number of characters.
    Length,
    /// The share of a text's characters that are digits.
    Digits,
    /// The share that are capitals.
    Capitals,
}

impl Part {
    pub(super) const OF_DATES: [Self; 4] = [Self::Month, Self::DayOfMonth, Self::Weekday, Self::Hour];
    pub(super) const OF_TEXTS: [Self; 3] = [Self::Length, Self::Digits, Self::Capitals];

    /// This part of every cell, NaN for a gap; `None` if such cells have no such part.
    pub(super) fn of(self, column: &Column) -> Option<Cow<'_, [f64]>> {
        match column.cells() {
            Cells::Numbers(values) if self == Self::Whole => Some(values.into()),
            Cells::Dates(seconds) if !Self::OF_TEXTS.contains(&self) => {
                Some(seconds.iter().map(|&seconds| self.of_date(seconds).unwrap_or(f64::NAN)).collect())
            }
            Cells::Labels { codes, levels } if Self::OF_TEXTS.contains(&self) => Some(
                codes
                    .iter()
                    .map(|&code| if code == GAP { f64::NAN } else { self.of_text(&levels[code as usize]) })
                    .collect(),
            ),
            _ => None,
        }
    }

    /// What this part of a column is called.
    pub(super) fn name(self, column: &str) -> String {
        let part = match self {
            Self::Whole => return column.to_owned(),
            Self::Month => "month",
            Self::DayOfMonth => "day of the month",
            Self::Weekday => "weekday from 0 for Monday",
            Self::Hour => "hour",
            Self::Length => "logarithm of the length",
            Self::Digits => "share of digits",
            Self::Capitals => "share of capitals",
        };
        format!("{column} ({part})")
    }

    fn of_date(self, seconds: f64) -> Option<f64> {
        Some(match self {
            Self::Month => civil(seconds)?.month().into(),
            Self::DayOfMonth => civil(seconds)?.day().into(),
            Self::Weekday => civil(seconds)?.weekday().to_monday_zero_offset().into(),
            Self::Hour => seconds.rem_euclid(SECONDS_PER_DAY) / 3600.0,
            _ => seconds / SECONDS_PER_DAY,
        })
    }

    fn of_text(self, text: &str) -> f64 {
        let length = text.chars().count() as f64;
        let share = |test: fn(&char) -> bool| text.chars().filter(test).count() as f64 / length.max(1.0);
        match self {
            Self::Digits => share(char::is_ascii_digit),
            Self::Capitals => share(|letter| letter.is_uppercase()),
            _ => length.ln_1p(),
        }
    }
}
