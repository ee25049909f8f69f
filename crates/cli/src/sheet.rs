//! Rows of output, as CSV or JSON.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use schuss::report::printable;
use schuss::{Error, Result, StagedFile};
use serde_json::json;

use crate::console::Console;
use crate::paths;

/// Rows on their way to standard output, or to a file that is replaced once they are all there.
pub struct Sheet<'a> {
    file: Option<(&'a Path, StagedFile)>,
    format: Format,
    /// It waits for the first rows, so that a command that fails at once prints nothing.
    header: Vec<u8>,
    rows: usize,
    defused: bool,
    console: &'a Console,
}

impl<'a> Sheet<'a> {
    /// Fails if `out` cannot be written, or is one of the `inputs`.
    pub fn new<'p>(
        out: Option<&'a Path>,
        inputs: impl IntoIterator<Item = &'p PathBuf>,
        columns: &[impl AsRef<str>],
        console: &'a Console,
    ) -> Result<Self> {
        let staged = |out| paths::check_output(out, inputs).and_then(|()| Ok((out, StagedFile::new(out)?)));
        let file = out.filter(|out| *out != "-").map(staged).transpose()?;
        let format = if console.options.json && file.is_none() { Format::Json } else { Format::Csv };
        let names = format.lines([columns.iter().map(|name| Cell::Text(name.as_ref()))].into_iter());
        let header = match format {
            Format::Json => [br#"{"columns":"#, &names.bytes[1..], br#","rows":["#].concat(),
            Format::Csv => names.bytes,
        };
        Ok(Self { file, format, header, rows: 0, defused: names.defused, console })
    }

    /// What makes its lines, on any thread.
    pub fn format(&self) -> Format {
        self.format
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn add(&mut self, lines: Lines) -> Result<()> {
        let opens_list = self.format == Format::Json && self.rows == 0 && lines.rows > 0;
        (self.rows, self.defused) = (self.rows + lines.rows, self.defused | lines.defused);
        self.write(&lines.bytes[usize::from(opens_list)..])
    }

    pub fn finish(mut self) -> Result<()> {
        self.write(if self.format == Format::Json { b"]}\n" } else { b"" })?;
        if self.defused {
            self.console.warn("text that a spreadsheet would run as a formula was given a leading '");
        }
        let Some((path, file)) = self.file else { return Ok(()) };
        file.commit()?;
        let saved = json!({"rows": self.rows, "out": path.to_string_lossy()});
        if self.console.options.json { self.console.print_json(&saved) } else { Ok(()) }
    }

    fn write(&mut self, lines: &[u8]) -> Result<()> {
        [&std::mem::take(&mut self.header), lines].into_iter().try_for_each(|lines| match &mut self.file {
            Some((path, file)) => file.write_all(lines).map_err(|cause| Error::file("write", path, &cause)),
            None => print(lines).map_err(|cause| Error::file("write", Path::new("standard output"), &cause)),
        })
    }
}

/// A terminal is shown the control characters in the lines, lest it obey them.
fn print(lines: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if out.is_terminal() {
        let shown = Vec::from_iter(String::from_utf8_lossy(lines).split('\n').map(|line| printable(line).into_owned()));
        out.write_all(shown.join("\n").as_bytes())?;
    } else {
        out.write_all(lines)?;
    }
    out.flush()
}

/// One cell of output.
pub enum Cell<'a> {
    Number(f64),
    Count(usize),
    /// Text that came from a user.
    Text(&'a str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Csv,
    Json,
}

impl Format {
    pub fn lines<'a>(self, rows: impl Iterator<Item = impl Iterator<Item = Cell<'a>>>) -> Lines {
        (if self == Self::Json { Lines::json(rows) } else { Lines::csv(rows) }).expect("memory takes any even rows")
    }
}

/// Some rows as text.
#[derive(Default)]
pub struct Lines {
    bytes: Vec<u8>,
    rows: usize,
    /// Whether a cell had to be defused.
    defused: bool,
}

impl Lines {
    fn csv<'a>(rows: impl Iterator<Item = impl Iterator<Item = Cell<'a>>>) -> io::Result<Self> {
        let (mut writer, mut digits, mut lines) =
            (csv::Writer::from_writer(Vec::new()), zmij::Buffer::new(), Self::default());
        for row in rows {
            for cell in row {
                match cell {
                    Cell::Number(number) => writer.write_field(digits.format(number).trim_end_matches(".0"))?,
                    Cell::Count(count) => writer.write_field(count.to_string())?,
                    Cell::Text(text) if is_formula(text) => {
                        lines.defused = true;
                        writer.write_field(format!("'{text}"))?;
                    }
                    Cell::Text(text) => writer.write_field(text)?,
                }
            }
            writer.write_record(None::<&[u8]>)?;
            lines.rows += 1;
        }
        Ok(Self { bytes: writer.into_inner().map_err(csv::IntoInnerError::into_error)?, ..lines })
    }

    /// Each row as a JSON array with a comma before it.
    fn json<'a>(rows: impl Iterator<Item = impl Iterator<Item = Cell<'a>>>) -> io::Result<Self> {
        let mut lines = Self::default();
        for row in rows {
            let value = |cell: Cell<'_>| match cell {
                Cell::Number(number) => serde_json::Value::from(number),
                Cell::Count(count) => count.into(),
                Cell::Text(text) => text.into(),
            };
            write!(lines.bytes, ",{}", row.map(value).collect::<serde_json::Value>())?;
            lines.rows += 1;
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
