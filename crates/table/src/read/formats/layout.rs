//! Finds the delimiter, and where the table begins, from a file's first lines.

use schuss_core::{Error, Result};

use super::delimited::fault_error;
use super::header::{Line, Top, is_value};
use super::split::{Dialect, Fault, Splitter};
use crate::read::grid::Heading;
use crate::read::notes::Skipped;

/// What is known about a file before it is looked at.
#[derive(Clone, Default)]
pub(crate) struct Clues {
    pub delimiter: Option<u8>,
    pub header: Option<bool>,
    /// Column names, in lower case, that a header would hold.
    pub names: foldhash::HashSet<String>,
    /// The model learnt from a file with no header.
    pub headerless: bool,
    /// The model learnt from a file whose quotes were plain text.
    pub plain_quotes: bool,
    /// The model reads one column, of text, and learnt from a file with this delimiter.
    pub lone_text: Option<u8>,
    /// The name of the column to be predicted.
    pub target: Option<String>,
    /// Whether `names` are all the columns that will be used.
    pub is_exhaustive: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub dialect: Dialect,
    /// The cells in each row.
    pub width: usize,
    pub header: Option<Vec<String>>,
    /// The columns up to the last that is named, or holds anything in the first lines.
    pub used_width: usize,
    /// The lines of text above the table.
    pub titles: Vec<usize>,
    /// The line of units under the header.
    pub units: Option<usize>,
    /// The offset at which the rows begin.
    pub body: usize,
}

/// The first lines as one delimiter would have them.
struct Trial {
    dialect: Dialect,
    lines: Vec<Line>,
    /// The commonest number of cells, lines with no delimiter aside.
    width: usize,
    top: Top,
}

impl Layout {
    /// `is_all` says that `head` is the whole file.
    pub fn find(head: &str, is_all: bool, clues: &Clues) -> Result<Self> {
        let (declared, from) = declared_delimiter(head).unzip();
        let trial = |delimiter| Trial::new(head, from.unwrap_or(0), is_all, delimiter, clues);
        let Some(undivided) = trial(Dialect::UNDIVIDED)? else { return Err(Error::data("the file is empty")) };
        let chosen = match clues.delimiter.or(declared) {
            Some(delimiter) => trial(delimiter)?.ok_or_else(|| Error::data("every cell is empty"))?,
            None => {
                let mut best: Option<(f64, Trial)> = None;
                // Among equals the earlier wins: commas and spaces are the likeliest to occur inside cells.
                for delimiter in *b"\t;|, " {
                    let trial = match trial(delimiter) {
                        Ok(None) => return Err(Error::data("every cell is empty")),
                        Err(_) if delimiter == b' ' => continue,
                        trial => trial?,
                    };
                    let Some(trial) = trial.filter(|trial| trial.is_plausible(&undivided, clues)) else { continue };
                    let score = trial.score();
                    if best.as_ref().is_none_or(|(best, _)| score > *best) {
                        best = Some((score, trial));
                    }
                }
                best.map_or(undivided, |(_, trial)| trial)
            }
        };
        Ok(chosen.into_layout(clues))
    }

    /// The layout of a sheet whose first `lines` are all of one width. Its `body` is where their `bytes` say.
    #[cfg(feature = "excel")]
    pub fn of_lines(lines: Vec<Line>, clues: &Clues) -> Self {
        let (width, dialect) = (lines[0].cells.len(), Dialect { delimiter: Dialect::UNDIVIDED, quoting: true });
        Trial { dialect, top: Top::find(&lines, width, clues), lines, width }.into_layout(clues)
    }

    pub fn skipped(&self) -> Skipped {
        Skipped { titles: self.titles.clone(), units: Vec::from_iter(self.units), ..Skipped::default() }
    }

    pub fn heading(&self, source: &str) -> Heading {
        Heading {
            has_header: self.header.is_some(),
            delimiter: Some(self.dialect.delimiter).filter(|&byte| byte != Dialect::UNDIVIDED),
            plain_quotes: !self.dialect.quoting,
            used_width: self.used_width,
            ..Heading::named(source, self.header.clone().unwrap_or_else(|| vec![String::new(); self.width]))
        }
    }
}

/// The delimiter that a first line such as `sep=;` names, and that line's length.
fn declared_delimiter(head: &str) -> Option<(u8, usize)> {
    let line = head.split(['\n', '\r']).next()?;
    let (key, rest) = line.trim_matches('"').split_once('=')?;
    let (&delimiter, padding) = rest.as_bytes().split_first()?;
    let is_declared = key.eq_ignore_ascii_case("sep") && padding.iter().all(|&byte| byte == delimiter || byte == b' ');
    (is_declared && can_delimit(delimiter)).then_some((delimiter, line.len()))
}

pub(crate) fn can_delimit(byte: u8) -> bool {
    byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"\"\r\n\0".contains(&byte)
}

impl Trial {
    const MOST_LINES: usize = 500;
    const MOST_CELLS: usize = 20_000;

    /// Gives `None` if every line is blank.
    fn new(head: &str, from: usize, is_all: bool, delimiter: u8, clues: &Clues) -> Result<Option<Self>> {
        let mut dialect = Dialect { delimiter, quoting: true };
        let mut splitter = Splitter::new(head, dialect, 1);
        splitter.at = from;
        let (mut lines, mut spans, mut cell_count, mut after_blank) = (Vec::new(), Vec::new(), 0, false);
        while !splitter.is_done()
            && lines.len() < Self::MOST_LINES
            && (cell_count < Self::MOST_CELLS || lines.len() < 40)
        {
            let (start, number) = (splitter.at, splitter.line);
            spans.clear();
            match splitter.row(&mut spans) {
                Err(Fault::UnclosedQuote) if !is_all && lines.len() > 1 => break,
                Err(Fault::TooManyCells) if lines.len() > 1 => break,
                // The quote may belong to another delimiter; if not, reading the rows reports it.
                Err(Fault::UnclosedQuote | Fault::BrokenQuote) => {
                    spans.clear();
                    (splitter.line, splitter.dialect.quoting, splitter.stray_quotes) = (number, false, true);
                    splitter.row(&mut spans).map_err(|fault| fault_error(fault, number))?;
                    splitter.dialect.quoting = true;
                }
                split => split.map_err(|fault| fault_error(fault, number))?,
            }
            let cells: Vec<_> = spans.iter().map(|&span| splitter.cell(span).trim().to_owned()).collect();
            let is_blank = cells.iter().all(String::is_empty);
            if !is_blank {
                cell_count += cells.len();
                lines.push(Line { cells, number, bytes: start..splitter.at, after_blank });
            }
            after_blank = is_blank;
        }
        if lines.is_empty() {
            return Ok(None);
        }
        dialect.quoting = !(dialect.may_be_unquoted() && (splitter.stray_quotes || clues.plain_quotes));
        let mut widths: Vec<_> = lines.iter().map(|line| line.cells.len()).filter(|&width| width > 1).collect();
        widths.sort_unstable();
        let width = widths.chunk_by(|a, b| a == b).max_by_key(|alike| alike.len()).map_or(1, |alike| alike[0]);
        let top = Top::find(&lines, width, clues);
        Ok(Some(Self { dialect, lines, width, top }))
    }

    fn is_plausible(&self, undivided: &Self, clues: &Clues) -> bool {
        let fits = |line: &&Line| line.cells.len() == self.width;
        let table = &self.lines[self.lines.iter().position(|line| fits(&line)).unwrap_or(0)..];
        let fitting = table.iter().filter(fits).count();
        let is_regular = fitting * 10 >= table.len() * 9;
        let is_aligned = self.dialect.delimiter == b' ';
        if self.width == 1 {
            return false;
        }
        if self.top.is_named && (is_regular || !is_aligned || !undivided.top.is_named) {
            return true;
        }
        if undivided.top.is_named && undivided.top.first == 0 && !(self.top.is_proven && self.top.first > 0) {
            return false;
        }
        if clues.lone_text.is_some_and(|trained| trained != self.dialect.delimiter) {
            return !is_aligned && fitting == self.lines.len() && fitting >= 5;
        }
        let opens_divided = self.lines[0].cells.len() > 1;
        // One column of `1,5` or of `3 May 2024`, under a name.
        let is_one_column = undivided.lines.len() > 1 && undivided.lines[1..].iter().all(|l| is_value(&l.cells[0]));
        if is_one_column && (is_aligned || !opens_divided) && !(self.top.is_proven && fitting == self.lines.len()) {
            return false;
        }
        if is_aligned {
            let is_tabular = self.top.is_proven || self.top.value_columns * 2 > self.width;
            return is_tabular && (is_regular || (self.top.is_proven && fitting * 3 >= table.len() * 2));
        }
        opens_divided || (is_regular && (self.top.value_columns > 0 || fitting >= 5))
    }

    /// Rises with the lines of one width, the text that reads as numbers or dates, and a header's proof.
    fn score(&self) -> f64 {
        let fitting = || self.lines.iter().filter(|line| line.cells.len() == self.width);
        let value_bytes: usize = fitting().flat_map(|line| &line.cells).filter(|c| is_value(c)).map(String::len).sum();
        let all_bytes: usize = self.lines.iter().map(|line| line.bytes.len()).sum();
        let proof = f64::from(u8::from(self.top.is_proven) + u8::from(self.top.is_named));
        // Spaces occur in the cells of any file, so they must do clearly better.
        let handicap = if self.dialect.delimiter == b' ' { 0.25 } else { 0.0 };
        let regularity = fitting().count() as f64 / self.lines.len() as f64;
        2.0 * regularity + value_bytes as f64 / all_bytes as f64 + 0.5 * proof - handicap
    }

    fn into_layout(self, clues: &Clues) -> Layout {
        let Self { dialect, lines, width, top } = self;
        let titles = lines[..top.first].iter().map(|line| line.number).collect();
        let first = &lines[top.first];
        let last_filled = |line: &Line| line.cells.iter().rposition(|cell| !cell.is_empty());
        let used_width = lines[top.first..].iter().filter_map(last_filled).max().map_or(0, |last| last + 1);
        if !clues.header.unwrap_or(top.is_header) {
            return Layout { dialect, width, used_width, header: None, titles, units: None, body: first.bytes.start };
        }
        let mut names = first.cells.clone();
        let rows: Vec<_> = lines[top.first + 1..].iter().filter(|line| line.cells.len() == width).collect();
        let is_usual = rows.len() * 2 > lines.len() - top.first - 1;
        let row_number = |line: &Line| line.cells[0].parse::<u64>().ok();
        let is_numbered = || {
            let rises =
                |pair: &[&Line]| row_number(pair[0]).is_some_and(|n| Some(n.wrapping_add(1)) == row_number(pair[1]));
            rows.first().and_then(|row| row_number(row)).is_some_and(|n| n <= 1) && rows.windows(2).all(rises)
        };
        if is_usual && names.iter().skip(width).all(String::is_empty) {
            let named = names.len().min(width);
            if rows.iter().all(|row| row.cells[named..].iter().all(String::is_empty)) {
                // A delimiter ends the header but not the rows, or the rows but not the header.
                names.resize(width, String::new());
            } else if named + 1 == width && rows.len() > 2 && is_numbered() {
                // R writes no name over its row numbers.
                names.insert(0, String::new());
            }
        }
        let units = top.has_units.then(|| &lines[top.first + 1]);
        let (body, units) = (units.unwrap_or(first).bytes.end, units.map(|line| line.number));
        Layout { dialect, width: names.len(), used_width, header: Some(names), titles, units, body }
    }
}
