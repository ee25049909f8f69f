//! Weighs whether a column of strings is really one of numbers, dates or times.

use super::date::{self, Date, DateOrder};
use super::gaps::Missing;
use super::labels::Labels;
use super::number::{self, Style};

/// How many rows and different strings are of some sort.
#[derive(Clone, Copy, Default)]
pub(super) struct Count {
    pub rows: usize,
    levels: usize,
}

impl Count {
    fn add(&mut self, rows: usize) {
        self.rows += rows;
        self.levels += 1;
    }
}

/// The cells that read as one sort of value, and those that do not. Gaps are neither.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub fit: Count,
    pub stray: Count,
}

impl Tally {
    pub fn new(labels: &Labels, missing: &Missing, mut fits: impl FnMut(&str, usize) -> bool) -> Self {
        let mut tally = Self::default();
        let is_counted = |level: &str| !missing.is_gap_among_values(level) && !number::is_infinity(level);
        for (level, rows) in labels.counted().filter(|(level, _)| is_counted(level)) {
            if fits(level, rows) { tally.fit.add(rows) } else { tally.stray.add(rows) }
        }
        tally
    }

    /// Whether the stray cells are slips in a column of values, rather than labels in their own right.
    pub fn is_convincing(self) -> bool {
        let Self { fit, stray } = self;
        // With few values, as in `0`, `1`, `2`, `3+`, reading all as labels loses little.
        let are_slips = if fit.levels <= 12 {
            stray.rows <= (fit.rows / 200).max(1) && stray.rows * 4 <= fit.rows
        } else {
            stray.rows <= (fit.rows / 19).max(2)
                || (stray.levels <= 3 && fit.levels >= 20)
                || (stray.levels * 10 <= fit.levels && stray.rows * 3 <= fit.rows)
        };
        fit.rows > 0 && are_slips
    }
}

pub(super) struct NumberSurvey {
    pub tally: Tally,
    pub style: Style,
    /// The numbers are codes such as `02134`, or keys too long for a float.
    pub are_codes: bool,
}

impl NumberSurvey {
    pub fn new(labels: &Labels, missing: &Missing) -> Self {
        let (mut style, mut integers, mut padded, mut long, mut widths) = (Style::default(), 0, 0, 0, [0; 32]);
        let tally = Tally::new(labels, missing, |level, rows| {
            let Some(number) = number::parse(level) else { return false };
            let rows_if = |fact| if number.style.has(fact) { rows } else { 0 };
            style |= number.style;
            integers += rows_if(Style::INTEGER);
            padded += rows_if(Style::PADDED);
            long += rows_if(Style::LONG);
            widths[level.len().min(31)] += rows;
            true
        });
        let all = tally.fit.rows;
        let is_one_width = widths.iter().any(|&rows| rows * 10 >= all * 9);
        let are_codes = (padded > 0 && (is_one_width || padded * 20 >= all)) || long * 2 > all;
        Self { tally, style, are_codes: are_codes && integers * 20 >= all * 19 }
    }
}

/// What the dates of a column say about their order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Order {
    /// No date depends on it.
    Needless,
    Proven(DateOrder),
    /// Day and month could be swapped throughout; this is the level of a date that would change.
    Open {
        example: usize,
        dotted: bool,
    },
    /// These levels read only with the day first, and only with the month first.
    Conflicting([usize; 2]),
}

impl Order {
    pub fn of(labels: &Labels) -> Self {
        let (mut all, mut fitting, mut only, mut open) = (0, [0; 3], [None; 2], None);
        let (mut firsts, mut lasts) = (foldhash::HashSet::default(), foldhash::HashSet::default());
        for (code, (level, rows)) in labels.counted().enumerate() {
            let Some(Date::Ordered { readings, dotted }) = date::parse(level) else { continue };
            all += rows;
            fitting.iter_mut().zip(readings).for_each(|(fitting, reading)| *fitting += reading.map_or(0, |_| rows));
            match readings {
                [Some(_), None, _] => only[0] = only[0].or(Some(code)),
                [None, Some(_), _] => only[1] = only[1].or(Some(code)),
                [day_first, month_first, _] if day_first != month_first => open = open.or(Some((code, dotted))),
                _ => {}
            }
            let mut parts = level.split(|letter: char| !letter.is_ascii_digit());
            firsts.insert(parts.next());
            lasts.insert(parts.nth(1));
        }
        let [day_first, month_first, year_first] = fitting;
        let best = day_first.max(month_first);
        // `24-03-01` also reads day first, but then the days are few and the years run from 01 to 31.
        let has_days_last = (20..=31).contains(&lasts.len()) && firsts.len() * 2 < lasts.len();
        match (only, open) {
            _ if all == 0 => Self::Needless,
            _ if year_first > best || (year_first == all && has_days_last) => Self::Proven(DateOrder::Ymd),
            ([Some(day), Some(month)], _) if best * 100 < all * 99 || day_first == month_first => {
                Self::Conflicting([day, month])
            }
            ([None, None], Some((example, dotted))) => Self::Open { example, dotted },
            ([None, None], None) => Self::Needless,
            _ => Self::Proven(if day_first > month_first { DateOrder::Dmy } else { DateOrder::Mdy }),
        }
    }
}
