//! Numbers as a person reads them.

/// A measured number as a person reads it: three significant digits, but whole numbers in full.
pub fn figure(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size if !(1e-4..1e12).contains(&size) => format!("{value:.2e}"),
        99.95.. => format!("{}{}", if value < 0.0 { "-" } else { "" }, count(value.abs().round() as usize)),
        size => format!("{value:.*}", (2.0 - (size * 1.0005).log10().floor()) as usize),
    }
}

/// A whole number with commas between its thousands.
pub fn count(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

/// A share as a percentage, with a decimal only near the ends, where it matters.
pub fn percent(share: f64) -> String {
    let near_an_end = (share != 0.0 && share.abs() < 0.095) || (0.985..1.0).contains(&share);
    format!("{:.*}%", usize::from(near_an_end), 100.0 * share)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_people_write_them() {
        let figures = [0.0, 0.012345, 0.99971, 1.5, -12.34, 99.96, 21499.7, -1234567.0, 3e-9].map(figure);
        assert_eq!(figures, ["0", "0.0123", "1.00", "1.50", "-12.3", "100", "21,500", "-1,234,567", "3.00e-9"]);
        assert_eq!([0.0, 0.034, 0.5, 0.997, 1.0].map(percent), ["0%", "3.4%", "50%", "99.7%", "100%"]);
    }
}
