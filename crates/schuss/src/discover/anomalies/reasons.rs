//! Which cells make a row strange, in words.

use std::cell::OnceCell;

use schuss_core::summary::{Cause, Reason, count, percent};
use schuss_core::{Attribution, Matrix, Model, Result, Run};
use schuss_table::recipe::Part;
use schuss_table::{Column, Kind, Profile, Table, shorten};

use super::{MOST_EXPLAINED, Scored};

const MOST_REASONS: usize = 3;
/// A reason must count at least this much beside the row's chief one.
const LEAST_SHARE_OF_CHIEF: f64 = 0.3;
/// "Usually" leaves out this share of the rows at either end.
const UNUSUAL: f64 = 0.05;
/// Without so many anomalies, the strangest rows show which columns matter.
const LEAST_WITNESSES: usize = 5;
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// How one cell compares with its column.
#[derive(Default)]
struct Remark {
    usual: String,
    expected: Option<String>,
    words: String,
    /// Whether nothing can be said against the cell itself.
    is_ordinary: bool,
}

/// What the strangest rows' features did to their scores, beside the rows that show what is usual.
pub(super) struct Witness<'a> {
    usual: &'a Table,
    usual_x: &'a Matrix<'a>,
    scored: &'a Scored<'a>,
    parts: Vec<(&'a str, Part)>,
    /// For the strangest rows in turn, each feature's share of the score.
    shares: Vec<Vec<f64>>,
    /// Each feature's values in the usual rows, rising and without gaps.
    sorted: Vec<OnceCell<Vec<f64>>>,
}

impl<'a> Witness<'a> {
    /// `usual_x` are the features of the `usual` rows. At least the `top` rows are looked at.
    pub fn new(
        usual: &'a Table,
        usual_x: &'a Matrix<'a>,
        scored: &'a Scored<'a>,
        top: usize,
        run: &Run,
    ) -> Result<Self> {
        let looked_at = scored.anomalies.clamp(LEAST_WITNESSES, MOST_EXPLAINED).max(top).min(scored.order.len());
        let (x, columns) = (scored.x.take(&scored.order[..looked_at]), scored.x.columns());
        let owners: Vec<_> = (0..columns).map(|feature| [feature; 2]).collect();
        let effects =
            scored.detector.effects(&x, Attribution { means: &[], owners: &owners, columns }, run).transpose()?;
        let to_shares = |line: &[f64]| {
            let total = line[..columns].iter().sum::<f64>().max(f64::MIN_POSITIVE);
            line[..columns].iter().map(|effect| effect / total).collect()
        };
        let shares = effects.map_or(Vec::new(), Matrix::into_vec).chunks_exact(columns + 1).map(to_shares).collect();
        Ok(Self {
            usual,
            usual_x,
            scored,
            parts: scored.recipe.parts(),
            shares,
            sorted: vec![OnceCell::new(); columns],
        })
    }

    /// Each column's chief feature and its total share, the greatest first.
    fn by_column(&self, shares: &[f64]) -> Vec<(usize, f64)> {
        let features: Vec<usize> = (0..self.parts.len()).collect();
        let of_column = |own: &[usize]| {
            let chief = own.iter().fold(own[0], |chief, &at| if shares[at] > shares[chief] { at } else { chief });
            (chief, own.iter().map(|&at| shares[at]).sum::<f64>())
        };
        let mut columns: Vec<_> =
            features.chunk_by(|&a, &b| self.parts[a].0 == self.parts[b].0).map(of_column).collect();
        columns.sort_by(|a, b| b.1.total_cmp(&a.1));
        columns
    }

    /// Each column's mean share of the anomalies' scores.
    pub fn causes(&self) -> Vec<Cause> {
        let rows = &self.shares[..self.scored.anomalies.max(LEAST_WITNESSES).min(self.shares.len())];
        let mean = |feature: usize| rows.iter().map(|row| row[feature] / rows.len() as f64).sum();
        let columns = self.by_column(&(0..self.parts.len()).map(mean).collect::<Vec<_>>());
        columns.into_iter().map(|(feature, share)| Cause { column: self.parts[feature].0.to_owned(), share }).collect()
    }

    /// Why the row of this rank is strange. A row that is no stranger than most has no reasons.
    pub fn reasons(&self, rank: usize) -> Result<Vec<Reason>> {
        let (row, columns) = (self.scored.order[rank], self.by_column(&self.shares[rank]));
        let features = self.scored.x.take(&[row]).into_vec();
        let (expected, mut reasons) = (self.scored.detector.expected(&features), Vec::new());
        let counts = |&&(_, share): &&(usize, f64)| share > 0.0 && share >= LEAST_SHARE_OF_CHIEF * columns[0].1;
        let mut has_plain_cause = false;
        for &(feature, share) in columns.iter().take(MOST_REASONS).filter(counts) {
            let column = self.scored.table.column(self.parts[feature].0)?;
            let (kind, written) = (column.kind(), column.text(row));
            let remark = match kind {
                Kind::Category => self.of_category(self.usual.column(column.name())?, &written),
                _ => self.of_amount(kind, feature, features[feature], expected[feature]),
            };
            // Beside a plain cause, an ordinary cell's share is mostly chance.
            if remark.is_ordinary && has_plain_cause {
                continue;
            }
            has_plain_cause |= !remark.is_ordinary;
            let value = (!column.is_gap(row)).then(|| match kind {
                Kind::Number => {
                    number(features[feature], self.usual_range(feature).map_or(0.0, |[low, high]| high - low))
                }
                _ => shorten(&written, 60),
            });
            let cell = match (&value, kind) {
                (None, _) => "missing".to_owned(),
                (Some(value), Kind::Category | Kind::Text) => format!("\"{value}\""),
                (Some(value), _) => value.clone(),
            };
            let message = format!("{} is {cell} ({})", shorten(column.name(), 60), remark.words);
            let Remark { usual, expected, .. } = remark;
            reasons.push(Reason { column: column.name().to_owned(), value, usual, expected, share, message });
        }
        Ok(reasons)
    }

    /// "in 2 of 344 rows", or a percentage for more.
    fn how_often(&self, rows: usize) -> String {
        match (rows, self.usual.rows()) {
            (0, all) => format!("in none of the {} rows learnt from", count(all)),
            (rows, all) if rows < 10 || 100 * rows < all => format!("in {} of {} rows", count(rows), count(all)),
            (rows, all) => format!("in {} of rows", percent(rows as f64 / all as f64)),
        }
    }

    fn of_category(&self, usual: &Column, label: &str) -> Remark {
        let Profile { levels, gaps, rows, .. } = Profile::of(usual);
        let own = if label.is_empty() {
            gaps
        } else {
            levels.iter().find(|level| level.0 == label).map_or(0, |level| level.1)
        };
        // The commonest levels, until they make up most of the rows.
        let mut left = (1.0 - 4.0 * UNUSUAL) * rows as f64;
        let mut all: Vec<(String, usize)> = levels.iter().map(|(name, rows)| (shorten(name, 30), *rows)).collect();
        all.insert(all.partition_point(|level| level.1 >= gaps), ("missing".to_owned(), gaps));
        all.retain(|level| {
            let needed = left > 0.0;
            left -= level.1 as f64;
            needed
        });
        let names: Vec<&str> = all.iter().map(|level| level.0.as_str()).collect();
        let usual = match &names[..] {
            [] => String::new(),
            [only] => (*only).to_owned(),
            [first @ .., last] if first.len() < 3 => format!("{} or {last}", first.join(", ")),
            _ => format!("{}, {} or {} others", names[0], names[1], count(names.len() - 2)),
        };
        let is_ordinary = all.last().is_some_and(|rarest| own >= rarest.1);
        let words = match is_ordinary {
            true => format!("{}, but seldom with its other values", self.how_often(own)),
            false => format!("{}; usually {usual}", self.how_often(own)),
        };
        Remark { usual, expected: None, words, is_ordinary }
    }

    fn sorted(&self, feature: usize) -> &[f64] {
        self.sorted[feature].get_or_init(|| {
            let mut values: Vec<f64> = (0..self.usual_x.rows()).map(|row| self.usual_x.get(row, feature)).collect();
            values.retain(|value| !value.is_nan());
            values.sort_unstable_by(f64::total_cmp);
            values
        })
    }

    /// Nothing if the usual rows have only gaps.
    fn usual_range(&self, feature: usize) -> Option<[f64; 2]> {
        let (sorted, last) = (self.sorted(feature), self.sorted(feature).len().checked_sub(1)?);
        let skipped = (UNUSUAL * last as f64).ceil().min(last as f64 / 2.0) as usize;
        Some([sorted[skipped], sorted[last - skipped]])
    }

    fn of_amount(&self, kind: Kind, feature: usize, value: f64, expected: Option<f64>) -> Remark {
        let remark = |usual: &str, words: String| Remark { usual: usual.to_owned(), words, ..Remark::default() };
        let Some([low, high]) = self.usual_range(feature) else {
            return remark("missing", "usually missing".to_owned());
        };
        let (sorted, part, spread) = (self.sorted(feature), self.parts[feature].1, high - low);
        let show = |value: f64| shown(kind, part, value, spread);
        let ((from, unit), (to, _)) = (show(low), show(high));
        let usual = if from == to { format!("{from}{unit}") } else { format!("{from} to {to}{unit}") };
        let (gaps, is_ordinary) = (self.usual_x.rows() - sorted.len(), (low..=high).contains(&value));
        if value.is_nan() {
            return remark(&usual, format!("as {}", self.how_often(gaps)));
        }
        if is_ordinary && gaps > 4 * sorted.len() {
            return remark("missing", format!("it has a value {}", self.how_often(sorted.len())));
        }
        // The other columns have a say only if they make the value stranger than it is alone.
        let alone = (value - sorted[sorted.len() / 2]).abs();
        let expected = expected.map(|expected| expected.clamp(sorted[0], sorted[sorted.len() - 1]));
        let surprising =
            expected.filter(|expected| part == Part::Whole && (value - expected).abs() > alone + spread / 8.0);
        if let Some(expected) = surprising.filter(|_| alone < spread).map(|expected| show(about(expected, spread)).0) {
            let words = format!("usually {usual}, and about {expected} with its other values");
            return Remark { expected: Some(expected), ..remark(&usual, words) };
        }
        if is_ordinary && part == Part::Weekday {
            return Remark {
                is_ordinary,
                ..remark(&usual, format!("a {}, which seldom goes with its other values", show(value).0))
            };
        }
        let own =
            if matches!(part, Part::Whole | Part::Hour) { String::new() } else { format!("{}{unit}; ", show(value).0) };
        let but = if is_ordinary { ", but seldom so with its other values" } else { "" };
        Remark { is_ordinary, ..remark(&usual, format!("{own}usually {usual}{but}")) }
    }
}

/// The value of a feature of this `spread` as a person reads it, and its unit.
fn shown(kind: Kind, part: Part, value: f64, spread: f64) -> (String, &'static str) {
    let minutes = (value * 60.0).round() as usize;
    match part {
        Part::Weekday => (WEEKDAYS[value as usize % 7].to_owned(), ""),
        Part::Hour => (format!("{:02}:{:02}", minutes / 60, minutes % 60), ""),
        Part::Length => (count(value.exp_m1().round() as usize), " characters"),
        Part::Digits => (percent(value), " digits"),
        Part::Capitals => (percent(value), " capitals"),
        _ if kind == Kind::Date => (Profile::show_value(kind, value.floor() * 86_400.0), ""),
        _ => (number(value, spread), ""),
    }
}

/// A number with enough digits to tell it from others of its column, however far from zero that lies.
fn number(value: f64, spread: f64) -> String {
    if value.abs() <= 10.0 * spread || !(1e-4..1e15).contains(&value.abs()) {
        return Profile::show_value(Kind::Number, value);
    }
    let decimals = (50.0 / spread).log10().ceil().clamp(0.0, 15.0) as usize;
    std::cmp::min_by_key(value.to_string(), format!("{value:.decimals$}"), String::len)
}

/// An estimate, with no more digits than matter in a column of this `spread`.
fn about(value: f64, spread: f64) -> f64 {
    let step = 10.0_f64.powf((spread / 20.0).log10().floor());
    let rounded =
        if step >= 1.0 { (value / step).round() * step } else { (value / step).round() / step.recip().round() };
    if rounded.is_finite() { rounded + 0.0 } else { value }
}
