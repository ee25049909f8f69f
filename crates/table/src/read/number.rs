//! One cell as a number.

use std::ops::{BitOr, BitOrAssign};

use schuss_kernels::scan::Form;
use serde::{Deserialize, Serialize};

use super::grid::Grid;

/// The mark before a number's fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl Decimal {
    /// Both marks.
    pub const ALL: [Self; 2] = [Self::Point, Self::Comma];

    /// The mark's name on the command line.
    pub fn name(self) -> &'static str {
        ["point", "comma"][self as usize]
    }

    pub(super) fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

/// A set of facts about how one or more numbers are written, in the bits of [`Form`] and three more.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Style(u8);

impl Style {
    /// Digits alone, perhaps with a minus.
    pub const INTEGER: Self = Self(Form::Integer as u8);
    /// An integer with a leading zero.
    pub const PADDED: Self = Self(1 << 5);
    /// An integer with more digits than a float keeps.
    pub const LONG: Self = Self(1 << 6);
    /// Points or commas set the thousands apart.
    pub const GROUPED: Self = Self(1 << 7);

    /// It reads only with this decimal mark.
    pub const fn proving(mark: Decimal) -> Self {
        Self([Form::Point, Form::Comma][mark as usize] as u8)
    }

    /// Like `1,234`, it has one such mark, which could as well set thousands apart.
    pub const fn doubting(mark: Decimal) -> Self {
        Self([Form::PointBeforeThree, Form::CommaBeforeThree][mark as usize] as u8)
    }

    /// The style of numbers that were never text.
    pub fn of_values(values: &[f64]) -> Self {
        let are_whole = values.iter().all(|&value| value.is_nan() || value as i64 as f64 == value);
        if are_whole { Self::INTEGER } else { Self::proving(Decimal::Point) }
    }

    /// Whether any of `facts` holds.
    pub fn has(self, facts: Self) -> bool {
        self.0 & facts.0 != 0
    }

    /// The decimal mark that is proven, if just one is.
    pub fn proven(self) -> Option<Decimal> {
        let is_proven = |mark| self.has(Self::proving(mark));
        [Decimal::Point, Decimal::Comma].into_iter().find(|&mark| is_proven(mark) && !is_proven(mark.other()))
    }

    /// A mark that is in doubt.
    pub fn doubted(self) -> Option<Decimal> {
        [Decimal::Comma, Decimal::Point].into_iter().find(|&mark| self.has(Self::doubting(mark)))
    }

    fn of_fraction(mark: Decimal, whole_digits: usize, first_digit: u8, decimals: usize) -> Self {
        let is_in_doubt = decimals == 3 && (1..=3).contains(&whole_digits) && first_digit != b'0';
        if is_in_doubt { Self::doubting(mark) } else { Self::proving(mark) }
    }
}

impl BitOr for Style {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Style {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Number {
    /// Finite. A mark that is in doubt is taken as the decimal mark.
    pub value: f64,
    pub style: Style,
}

impl Number {
    /// The value in a column whose decimal mark is `mark`.
    pub fn with(self, mark: Decimal) -> f64 {
        if self.style.has(Style::doubting(mark.other())) { (self.value * 1000.0).round() } else { self.value }
    }
}

/// The digits that every float keeps.
const EXACT_DIGITS: usize = 15;

/// Like [`parse`] for each cell of a column, but fast. A cell that is no number is NaN, and its row is listed.
pub(super) fn parse_column(grid: &Grid, index: usize) -> (Vec<f64>, Vec<Style>, Vec<usize>) {
    let (mut values, forms) = grid.plain_numbers(index);
    let forms: Vec<_> = forms.into_iter().map(|form| form as u8).collect();
    let (mut styles, mut others) = (forms.iter().map(|&form| Style(form)).collect::<Vec<_>>(), Vec::new());
    for row in memchr::memchr_iter(Form::Other as u8, &forms) {
        let cell = grid.cell(row, index).text();
        match long_fraction(cell).or_else(|| parse(cell)) {
            Some(number) => (values[row], styles[row]) = (number.value, number.style),
            None => {
                values[row] = f64::NAN;
                others.push(row);
            }
        }
    }
    (values, styles, others)
}

/// A number as programs print one in full, with a point and many decimals.
fn long_fraction(cell: &str) -> Option<Number> {
    let point = cell.bytes().position(|byte| byte == b'.')?;
    cell.as_bytes().get(point + 1..point + 5).filter(|decimals| decimals.iter().all(u8::is_ascii_digit))?;
    let value = fast_float2::parse(cell).ok().filter(|value: &f64| value.is_finite())?;
    Some(Number { value, style: Style::proving(Decimal::Point) })
}

/// Reads a number with any decimal mark, thousands separators, and a currency or percent sign.
pub(super) fn parse(cell: &str) -> Option<Number> {
    let unsigned = Some(cell.strip_prefix('-').unwrap_or(cell)).filter(|unsigned| !unsigned.is_empty())?;
    if is_digits(unsigned) {
        let mut style = Style::INTEGER;
        style |= if unsigned.len() > 1 && cell.starts_with('0') { Style::PADDED } else { Style::default() };
        style |= if unsigned.len() > EXACT_DIGITS { Style::LONG } else { Style::default() };
        return fast_float2::parse(cell)
            .ok()
            .filter(|value: &f64| value.is_finite())
            .map(|value| Number { value, style });
    }
    let (is_negative, body) = without_signs(cell)?;
    let (mantissa, exponent) = body.split_at(body.find(['e', 'E']).unwrap_or(body.len()));
    let last_mark = mantissa.rfind(['.', ',']).filter(|&at| !mantissa[..at].contains(&mantissa[at..=at]));
    let (whole, fraction) = last_mark.map_or((mantissa, ""), |at| (&mantissa[..at], &mantissa[at + 1..]));
    let mark = last_mark.map(|at| if mantissa.as_bytes()[at] == b'.' { Decimal::Point } else { Decimal::Comma });
    if !is_digits(fraction) || (mark == Some(Decimal::Comma) && (whole.is_empty() || fraction.is_empty())) {
        return None;
    }
    let separator = whole.chars().find(|letter| !letter.is_ascii_digit());
    let mut style = match separator {
        None => Style::default(),
        Some(separator) if !is_grouped(whole, separator) => return None,
        Some(',') => Style::GROUPED | Style::proving(Decimal::Point),
        Some('.') => Style::GROUPED | Style::proving(Decimal::Comma),
        Some(_) => Style::default(),
    };
    if let Some(mark) = mark {
        let decimals = if exponent.is_empty() { fraction.len() } else { 0 };
        style |= Style::of_fraction(mark, whole.len(), mantissa.as_bytes()[0], decimals);
    }
    let magnitude: f64 = if separator.is_none() && mark != Some(Decimal::Comma) {
        fast_float2::parse(body).ok()?
    } else {
        let mut plain: String = whole.chars().filter(char::is_ascii_digit).collect();
        plain.extend([".", fraction, exponent]);
        fast_float2::parse(plain).ok()?
    };
    magnitude.is_finite().then_some(Number { value: if is_negative { -magnitude } else { magnitude }, style })
}

pub(super) fn is_infinity(cell: &str) -> bool {
    let unsigned = cell.strip_prefix(['+', '-']).unwrap_or(cell);
    ["inf", "infinity", "∞"].iter().any(|word| word.eq_ignore_ascii_case(unsigned))
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `whole` is digits in groups of three or, as in India, of two before the last three.
fn is_grouped(whole: &str, separator: char) -> bool {
    let groups = || whole.split(separator);
    let (first, last) = (groups().next().unwrap_or_default(), groups().next_back().unwrap_or_default());
    let middle_is = |size| whole.rsplit(separator).skip(1).take(groups().count() - 2).all(|group| group.len() == size);
    matches!(separator, ',' | '.' | ' ' | '\'' | '’' | '\u{a0}' | '\u{2009}' | '\u{202f}')
        && groups().all(is_digits)
        && (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && last.len() == 3
        && (middle_is(3) || (separator == ',' && first.len() < 3 && middle_is(2)))
}

/// Whether a cell is negative, and what remains without its sign and its currency or percent sign.
fn without_signs(cell: &str) -> Option<(bool, &str)> {
    const CODES: [&str; 14] =
        ["US$", "R$", "A$", "C$", "USD", "EUR", "GBP", "CHF", "JPY", "INR", "CAD", "AUD", "kr", "zł"];
    let is_symbol = |letter: char| matches!(letter, '$' | '¢'..='¥' | '\u{20a0}'..='\u{20bf}' | '%');
    fn sign(text: &str) -> (Option<bool>, &str) {
        match text.strip_prefix(['-', '−']) {
            Some(rest) => (Some(true), rest),
            None => text.strip_prefix('+').map_or((None, text), |rest| (Some(false), rest)),
        }
    }
    // Accountants put a loss in brackets.
    let bracketed = |text| str::strip_prefix(text, '(')?.strip_suffix(')').map(|inside| (Some(true), inside));
    let (outer, mut rest) = bracketed(cell).unwrap_or_else(|| sign(cell));
    if !rest.starts_with(|letter: char| letter.is_ascii_digit()) {
        let coded = || {
            CODES
                .iter()
                .find_map(|code| rest.strip_prefix(code))
                .filter(|after| !is_digits(after) || rest.contains('$'))
        };
        rest = rest.strip_prefix(is_symbol).or_else(coded).map_or(rest, str::trim_start);
    }
    if !rest.ends_with(|letter: char| letter.is_ascii_digit()) {
        let coded = || CODES.iter().find_map(|code| rest.strip_suffix(code));
        rest = rest.strip_suffix(is_symbol).or_else(coded).map_or(rest, str::trim_end);
    }
    let (sign, body) = if outer.is_some() { (outer, rest) } else { bracketed(rest).unwrap_or_else(|| sign(rest)) };
    body.starts_with(|letter: char| letter.is_ascii_digit() || letter == '.').then_some((sign == Some(true), body))
}
