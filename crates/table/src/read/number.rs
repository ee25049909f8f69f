//! One cell as a number.

use std::ops::{BitOr, BitOrAssign};

use serde::{Deserialize, Serialize};

use super::grid::Cell;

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

/// A set of facts about how one or more numbers are written.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Style(u8);

impl Style {
    /// Digits alone, perhaps with a minus.
    pub const INTEGER: Self = Self(1 << 4);
    /// An integer with a leading zero.
    pub const PADDED: Self = Self(1 << 5);
    /// An integer with more digits than a float keeps.
    pub const LONG: Self = Self(1 << 6);
    /// Points or commas set the thousands apart.
    pub const GROUPED: Self = Self(1 << 7);

    /// It reads only with this decimal mark.
    pub const fn proving(mark: Decimal) -> Self {
        Self(1 << mark as u8)
    }

    /// Like `1,234`, it has one such mark, which could as well set thousands apart.
    pub const fn doubting(mark: Decimal) -> Self {
        Self(4 << mark as u8)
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

    #[inline]
    fn of_fraction(mark: Decimal, whole_digits: usize, first_digit: u8, decimals: usize) -> Self {
        let is_in_doubt = (decimals == 3) & (1..=3).contains(&whole_digits) & (first_digit != b'0');
        Self(Self::proving(mark).0 << (2 * u8::from(is_in_doubt)))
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

const POWERS: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];

/// How many digits `bytes` begin with, up to eight, and their value. It does not branch.
#[inline(always)]
fn leading_digits(bytes: &[u8]) -> (usize, u64) {
    const EACH: u64 = 0x0101_0101_0101_0101;
    let word = bytes.first_chunk().map_or(0, |&word| u64::from_le_bytes(word)) ^ (EACH * 0x30);
    let over_nine = (word.wrapping_add(EACH * 0x76) | word) & (EACH * 0x80);
    let count = over_nine.trailing_zeros() / 8;
    let digits = word.unbounded_shl(64 - 8 * count);
    let pairs = (digits.wrapping_mul((10 << 8) + 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul((100 << 16) + 1) >> 16) & 0x0000_ffff_0000_ffff;
    (count as usize, fours.wrapping_mul((10_000 << 32) + 1) >> 32)
}

/// Like [`parse`], but fast for short numbers with nothing but a minus and a decimal mark.
#[inline(always)]
pub(super) fn parse_cell(cell: Cell<'_>) -> Option<Number> {
    let (window, length) = (cell.window(), cell.len());
    let start = usize::from(window[0] == b'-');
    let sign = [1.0, -1.0][start];
    let (digits, whole) = leading_digits(&window[start..]);
    let end = start + digits;
    if end == length {
        if (digits > 0) & ((digits == 1) | (window[start] != b'0')) {
            return Some(Number { value: sign * whole as i64 as f64, style: Style::INTEGER });
        }
    } else if let b'.' | b',' = window[end] {
        let mark = if window[end] == b'.' { Decimal::Point } else { Decimal::Comma };
        let (decimals, fraction) = leading_digits(&window[end + 1..]);
        let style = Style::of_fraction(mark, digits, window[start], decimals);
        if (end + 1 + decimals == length) & (decimals > 0) & (digits + decimals <= EXACT_DIGITS) {
            // Both operands are exact, so the quotient is rounded correctly.
            let value = (whole * POWERS[decimals] + fraction) as i64 as f64 / (sign * POWERS[decimals] as i64 as f64);
            return Some(Number { value, style });
        }
        if decimals > 3
            && let Some(value) = long_fraction(cell.text())
        {
            return Some(Number { value, style });
        }
    }
    parse(cell.text())
}

/// Kept out of line, so that the loop over short numbers stays small.
#[inline(never)]
fn long_fraction(cell: &str) -> Option<f64> {
    fast_float2::parse(cell).ok().filter(|value: &f64| value.is_finite())
}

/// Reads a number with any decimal mark, thousands separators, and a currency or percent sign.
pub(super) fn parse(cell: &str) -> Option<Number> {
    let unsigned = cell.strip_prefix('-').unwrap_or(cell);
    if is_digits(unsigned) && !unsigned.is_empty() {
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
