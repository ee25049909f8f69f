//! One cell as a date or a time of day.

use serde::{Deserialize, Serialize};

/// The order of the parts of a date such as `03/04/05`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DateOrder {
    /// Day, month, year: 3 April 2005.
    Dmy,
    /// Month, day, year: 4 March 2005.
    Mdy,
    /// Year, month, day: 5 April 2003.
    Ymd,
}

impl DateOrder {
    /// Every order.
    pub const ALL: [Self; 3] = [Self::Dmy, Self::Mdy, Self::Ymd];

    /// The order's name on the command line.
    pub fn name(self) -> &'static str {
        ["dmy", "mdy", "ymd"][self as usize]
    }
}

/// A date, as seconds since the start of 1970.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Date {
    Certain(f64),
    /// All in digits, and not led by a four-digit year.
    Ordered {
        /// For each [`DateOrder`], the date if there is such a day.
        readings: [Option<f64>; 3],
        /// Written with dots, which by custom put the day first.
        dotted: bool,
    },
}

impl Date {
    /// The date in a column of this order or, with none, if day and month cannot be mistaken.
    pub fn seconds(self, order: Option<DateOrder>) -> Option<f64> {
        match (self, order) {
            (Self::Certain(seconds), _) => Some(seconds),
            (Self::Ordered { readings, .. }, Some(order)) => readings[order as usize],
            (Self::Ordered { readings: [Some(day_first), Some(month_first), _], dotted }, None) => {
                (dotted || day_first == month_first).then_some(day_first)
            }
            (Self::Ordered { readings: [day_first, month_first, year_first], .. }, None) => {
                day_first.or(month_first).or(year_first)
            }
        }
    }
}

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const ENDINGS: [&str; 5] = ["st", "nd", "rd", "th", "of"];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

#[derive(Clone, Copy)]
enum Part {
    /// A value, and the digits that it was written with.
    Digits(i32, usize),
    Month(i32),
}

/// Reads a date, which a time and a zone may follow.
pub(super) fn parse(cell: &str) -> Option<Date> {
    use Part::{Digits, Month};
    if !(6..=48).contains(&cell.len()) || !cell.is_ascii() {
        return None;
    }
    let (day_text, time) = match cell.find(':') {
        Some(colon) => {
            let hour = cell[..colon].trim_end_matches(|letter: char| letter.is_ascii_digit()).len();
            (cell[..hour].strip_suffix([' ', 'T', '_'])?.trim_end_matches([' ', ',']), zoned_time(&cell[hour..])?)
        }
        None => (cell, 0.0),
    };
    let (parts, count) = parts(day_text)?;
    let at = |year, month, day| Some(midnight(year, month, day)? + time);
    let full = |year: i32, digits| match digits {
        2 => Some(year + if year < 69 { 2000 } else { 1900 }),
        _ => (digits == 4).then_some(year),
    };
    // Dates in digits have one separator throughout, which sets them apart from codes and sums.
    let separator = ['-', '/', '.'].into_iter().find(|&s| day_text.matches(s).count() + 1 == count);
    let certain = match parts[..count] {
        [Digits(packed, 8)] => compact(packed.into()).map(|midnight| midnight + time),
        [Digits(y, 4), Digits(m, 1..=2), Digits(d, 1..=2)] if separator.is_some() => at(y, m, d),
        [Digits(y @ 1800..2200, 4), Digits(m, 2)] | [Digits(m, 2), Digits(y @ 1800..2200, 4)] => {
            at(y, m, 1).filter(|_| matches!(separator, Some('-' | '/')))
        }
        [Digits(y, 4), Month(m), Digits(d, 1..=2)] => at(y, m, d),
        [Digits(d, 1..=2), Month(m), Digits(y, digits)] | [Month(m), Digits(d, 1..=2), Digits(y, digits)] => {
            at(full(y, digits)?, m, d)
        }
        [Month(m), Digits(y, 4)] | [Digits(y, 4), Month(m)] => at(y, m, 1),
        [Digits(a, first @ 1..=2), Digits(b, second @ 1..=2), Digits(c, digits)] => {
            let (year, dotted) = (full(c, digits)?, separator? == '.');
            let is_version = dotted && digits == 2 && first + second < 4;
            let year_first = full(a, first).filter(|_| digits == 2).and_then(|year| at(year, b, c));
            let readings = [at(year, b, a), at(year, a, b), year_first];
            return (!is_version && readings != [None; 3]).then_some(Date::Ordered { readings, dotted });
        }
        _ => None,
    };
    certain.map(Date::Certain)
}

/// Up to three numbers and month names, leaving out a weekday and endings such as the `st` of `1st`.
fn parts(mut text: &str) -> Option<([Part; 3], usize)> {
    let (mut parts, mut count) = ([Part::Month(0); 3], 0);
    while !text.is_empty() {
        let is_number = text.as_bytes()[0].is_ascii_digit();
        let is_alike = |byte: &u8| if is_number { byte.is_ascii_digit() } else { byte.is_ascii_alphabetic() };
        let (token, rest) = text.split_at(text.bytes().take_while(is_alike).count());
        let abbreviates = |name: &&str| {
            token.len() >= 3 && name.get(..token.len()).is_some_and(|start| start.eq_ignore_ascii_case(token))
        };
        let part = if is_number {
            Some(Part::Digits(token.parse().ok()?, token.len()))
        } else if let Some(month) = MONTHS.iter().position(abbreviates) {
            Some(Part::Month(month as i32 + 1))
        } else if (count == 0 && WEEKDAYS.iter().any(abbreviates)) || (count > 0 && ENDINGS.contains(&token)) {
            None
        } else {
            return None;
        };
        if let Some(part) = part {
            *parts.get_mut(count)? = part;
            count += 1;
        }
        text = rest.trim_start_matches([' ', ',', '-', '/', '.']);
    }
    Some((parts, count))
}

fn midnight(year: i32, month: i32, day: i32) -> Option<f64> {
    let date = jiff::civil::Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    (year >= 1000).then(|| date.duration_since(jiff::civil::date(1970, 1, 1)).as_secs() as f64)
}

/// The date that a number such as 20240301 spells.
pub(super) fn compact(number: f64) -> Option<f64> {
    let packed = Some(number as i32).filter(|&n| f64::from(n) == number && (19_000_101..21_000_101).contains(&n))?;
    midnight(packed / 10_000, packed / 100 % 100, packed % 100)
}

/// The seconds after midnight, in UTC, of a time that a zone may follow.
fn zoned_time(text: &str) -> Option<f64> {
    let (clock, offset) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
    let clock = clock.trim_end();
    let seconds = time(["Z", "UTC", "GMT"].iter().find_map(|zone| clock.strip_suffix(zone)).unwrap_or(clock))?;
    let Some((sign, offset)) = offset.split_at_checked(1) else { return Some(seconds) };
    let offset = offset.trim_end_matches(" UTC");
    let (hours, minutes) = offset.split_once(':').or_else(|| offset.split_at_checked(2))?;
    let ahead = 3600.0 * field(hours, 14)? + 60.0 * if minutes.is_empty() { 0.0 } else { field(minutes, 59)? };
    Some(if sign == "+" { seconds - ahead } else { seconds + ahead })
}

fn field(text: &str, most: u8) -> Option<f64> {
    let is_digits = text.len() <= 2 && text.bytes().all(|byte| byte.is_ascii_digit());
    text.parse::<u8>().ok().filter(|&value| is_digits && value <= most).map(f64::from)
}

/// The seconds after midnight of `18:00`, `18:00:00.5` or `6:00 pm`.
fn time(text: &str) -> Option<f64> {
    let text = text.trim_end();
    let (clock, half) = text.split_at(text.find(|letter: char| letter.is_ascii_alphabetic()).unwrap_or(text.len()));
    let (clock, fraction) = clock.trim_end().split_once(['.', ',']).unwrap_or((clock.trim_end(), ""));
    let mut fields = clock.split(':');
    let (hour, minute) = (field(fields.next()?, 24)?, field(fields.next().filter(|text| text.len() == 2)?, 59)?);
    let second = fields.next().map_or(fraction.is_empty().then_some(0.0), |text| field(text, 60))?;
    let fraction =
        fraction.chars().try_rfold(0.0, |later, digit| Some((later + f64::from(digit.to_digit(10)?)) / 10.0))?;
    let is_half = |names: [&str; 2]| hour <= 12.0 && names.iter().any(|name| name.eq_ignore_ascii_case(half));
    let hour = match half {
        "" => hour,
        _ if is_half(["am", "a.m."]) => hour % 12.0,
        _ if is_half(["pm", "p.m."]) => hour % 12.0 + 12.0,
        _ => return None,
    };
    let seconds = 3600.0 * hour + 60.0 * minute + second + fraction;
    (fields.next().is_none() && seconds <= 86_400.0).then_some(seconds)
}

/// A time of day as hours after midnight. `18.00.00` is one too.
pub(super) fn hours(cell: &str) -> Option<f64> {
    let seconds = match cell.as_bytes() {
        [_, _, b'.', _, _, b'.', _, _] => time(&cell.replace('.', ":")),
        [b'0'..=b'9', ..] if cell.len() <= 24 => time(cell),
        _ => None,
    };
    Some(seconds? / 3600.0)
}
