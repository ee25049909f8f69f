//! Rows of output, as CSV or JSON.

use std::io::{self, IsTerminal, Write};

use schuss::report::printable;

pub const DEFUSED: &str = "text that a spreadsheet would run as a formula was given a leading '";

/// Takes whole lines. A terminal is shown the control characters in them, lest it obey them.
pub struct StandardOutput(io::StdoutLock<'static>);

impl StandardOutput {
    pub fn new() -> Self {
        Self(io::stdout().lock())
    }
}

impl Write for StandardOutput {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        if !self.0.is_terminal() {
            return self.0.write_all(lines).map(|()| lines.len());
        }
        let shown = Vec::from_iter(String::from_utf8_lossy(lines).split('\n').map(|line| printable(line).into_owned()));
        self.0.write_all(shown.join("\n").as_bytes()).map(|()| lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// One cell of output.
pub enum Cell<'a> {
    Number(f64),
    Count(usize),
    /// Text that came from a user.
    Text(&'a str),
}

/// Turns rows into text, one line each.
#[derive(Default)]
pub struct Lines {
    pub bytes: Vec<u8>,
    /// Whether a cell had to be defused.
    pub defused: bool,
}

impl Lines {
    pub fn csv<'a>(rows: impl Iterator<Item = impl Iterator<Item = Cell<'a>>>) -> io::Result<Self> {
        let (mut writer, mut digits, mut defused) = (csv::Writer::from_writer(Vec::new()), zmij::Buffer::new(), false);
        for row in rows {
            for cell in row {
                match cell {
                    Cell::Number(number) => writer.write_field(digits.format(number).trim_end_matches(".0"))?,
                    Cell::Count(count) => writer.write_field(count.to_string())?,
                    Cell::Text(text) if is_formula(text) => {
                        defused = true;
                        writer.write_field(format!("'{text}"))?;
                    }
                    Cell::Text(text) => writer.write_field(text)?,
                }
            }
            writer.write_record(None::<&[u8]>)?;
        }
        Ok(Self { bytes: writer.into_inner().map_err(csv::IntoInnerError::into_error)?, defused })
    }

    /// Each row as a JSON array with a comma before it.
    pub fn json<'a>(rows: impl Iterator<Item = impl Iterator<Item = Cell<'a>>>) -> io::Result<Self> {
        let mut lines = Self::default();
        for row in rows {
            let value = |cell: Cell<'_>| match cell {
                Cell::Number(number) => serde_json::Value::from(number),
                Cell::Count(count) => count.into(),
                Cell::Text(text) => text.into(),
            };
            write!(lines.bytes, ",{}", row.map(value).collect::<serde_json::Value>())?;
        }
        Ok(lines)
    }
}

/// Whether a spreadsheet would run this text: a formula, or a sign followed by a call or a pipe.
fn is_formula(text: &str) -> bool {
    let calls = |rest: &str| {
        rest.contains('|')
            || rest.split('(').rev().skip(1).any(|before| {
                before.trim_end().ends_with(char::is_alphanumeric) && before.contains(char::is_alphabetic)
            })
    };
    let text = text.trim_start();
    text.len() > 1 && text.starts_with('=') || text.strip_prefix(['+', '-', '@']).is_some_and(calls)
}

#[cfg(test)]
mod tests {
    use super::is_formula;

    #[test]
    fn only_what_would_run_is_a_formula() {
        for text in ["=1+1", "\t=A1", "+SUM(A1)", "-2+3+cmd|' /C calc'!A0", "@LOG10 (A1)"] {
            assert!(is_formula(text), "{text}");
        }
        for text in ["+1", "-", "@name", "-12.5", "+43 (0) 316", "a=b", "<=50K", "="] {
            assert!(!is_formula(text), "{text}");
        }
    }
}
