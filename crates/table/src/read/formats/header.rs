//! Tells titles, the header and the first row apart.

use std::cmp::Reverse;
use std::ops::Range;

use super::layout::Clues;
use crate::read::{date, gaps, number};

/// One of a file's first lines that is not blank.
pub(crate) struct Line {
    pub cells: Vec<String>,
    pub number: usize,
    pub bytes: Range<usize>,
    pub after_blank: bool,
}

impl Line {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

/// Whether a cell is a number, a date or a time.
pub(crate) fn is_value(cell: &str) -> bool {
    number::parse(cell).is_some() || date::parse(cell).is_some() || date::hours(cell).is_some()
}

/// Where a table begins.
pub(crate) struct Top {
    /// The index of its first line.
    pub first: usize,
    pub is_header: bool,
    /// The header has words over columns of values.
    pub is_proven: bool,
    /// The header holds a name that the caller expects.
    pub is_named: bool,
    /// The line under the header gives the columns' units.
    pub has_units: bool,
    /// How many columns hold numbers, dates or times.
    pub value_columns: usize,
}

/// What the rows of a table look like, judged from the later half of its first lines.
struct Shape<'a> {
    lines: &'a [Line],
    width: usize,
    value_columns: Vec<usize>,
    /// How many cells of a typical row are not empty.
    filled: usize,
}

impl Top {
    pub fn find(lines: &[Line], width: usize, clues: &Clues) -> Self {
        let shape = Shape::new(lines, width);
        let value_columns = shape.value_columns.len();
        let top = |first, is_header, is_proven, is_named| Self {
            first,
            is_header,
            is_proven,
            is_named,
            has_units: is_header && shape.gives_units(first + 1),
            value_columns,
        };
        let is_named = |line: &Line| line.cells.iter().any(|cell| clues.names.contains(&cell.to_lowercase()));
        let first_row = lines.iter().position(|line| shape.is_row(line));
        let Some(first_row) = first_row else {
            let is_title =
                |at: usize| lines[at].cells.len() != width && lines.get(at + 1).is_some_and(|l| l.after_blank);
            let first = (0..lines.len()).find(|&at| shape.is_wide(&lines[at]) && !is_title(at)).unwrap_or(0);
            if let Some(named) = lines[..=first].iter().rposition(is_named).filter(|&at| lines[at].cells.len() == width)
            {
                return top(named, true, false, true);
            }
            let is_named = is_named(&lines[first]);
            return top(first, is_named || !(clues.headerless || shape.reads_like_a_row(first)), false, is_named);
        };
        let candidates = lines[..first_row].iter().enumerate();
        let candidates = candidates.filter(|(_, line)| shape.is_wide(line) && shape.could_be_header(line));
        // Among equals the first wins, since a row of units may follow the header.
        let best = candidates.max_by_key(|&(at, line)| {
            let is_all_words = line.cells.len() == width && !shape.over_values(line).any(is_value);
            (is_named(line), is_all_words, line.filled(), line.after_blank, Reverse(at))
        });
        if let Some((at, line)) = best {
            return top(at, true, line.cells.len() == width, is_named(line));
        }
        if let Some(at) = lines[..=first_row].iter().rposition(|line| line.cells.len() == width && is_named(line)) {
            return top(at, true, false, true);
        }
        top(lines[..first_row].iter().take_while(|line| shape.is_title(line)).count(), false, false, false)
    }
}

impl<'a> Shape<'a> {
    fn new(lines: &'a [Line], width: usize) -> Self {
        let rows: Vec<_> = lines.iter().filter(|line| line.cells.len() == width).collect();
        let rows = &rows[(rows.len() / 2).min(50)..];
        let holds_values = |&column: &usize| {
            let cells = rows.iter().map(|row| row.cells[column].as_str()).filter(|cell| !gaps::among_values(cell));
            let (values, all) =
                cells.fold((0, 0), |(values, all), cell| (values + usize::from(is_value(cell)), all + 1));
            values > 0 && values * 10 >= all * 9
        };
        let mut filled: Vec<_> = rows.iter().map(|row| row.filled()).collect();
        filled.sort_unstable();
        let filled = filled.get(filled.len() / 2).copied().unwrap_or(width);
        Self { lines, width, value_columns: (0..width).filter(holds_values).collect(), filled }
    }

    /// Whether a line has too many cells for a title. A header may leave its first cell empty.
    fn is_wide(&self, line: &Line) -> bool {
        let is_header_of_two = self.width == 2 && line.cells.len() == 2 && line.cells[0].is_empty();
        (line.filled() * 2 > self.filled && line.filled() >= self.width.min(2)) || is_header_of_two
    }

    fn is_title(&self, line: &Line) -> bool {
        let is_lone_phrase = line.filled() == 1 && !line.cells[0].is_empty() && !is_value(&line.cells[0]);
        let could_be_row = line.cells.len() == self.width
            && (self.value_columns.first() != Some(&0) || gaps::among_values(&line.cells[0]));
        ((is_lone_phrase || line.cells[0].starts_with('#')) && !could_be_row) || is_caption(line)
    }

    fn over_values<'b>(&self, line: &'b Line) -> impl Iterator<Item = &'b str> {
        let cells = self.value_columns.iter().filter_map(|&column| line.cells.get(column));
        cells.map(String::as_str).filter(|cell| !gaps::among_values(cell))
    }

    fn is_row(&self, line: &Line) -> bool {
        line.cells.len() == self.width
            && line.filled() * 2 > self.filled
            && self.over_values(line).any(is_value)
            && !self.could_be_header(line)
            && !is_caption(line)
    }

    /// Whether the line at `at` has short words, found nowhere below, over the values, and nothing over the labels.
    fn gives_units(&self, at: usize) -> bool {
        let Some((line, below @ [_, _, ..])) = self.lines.get(at..).and_then(<[Line]>::split_first) else {
            return false;
        };
        let is_unit = |(column, cell): (usize, &String)| {
            let is_word =
                cell.len() <= 20 && !is_value(cell) && !number::is_infinity(cell) && !cell.starts_with(['#', '<', '>']);
            is_word
                && self.value_columns.binary_search(&column).is_ok()
                && below.iter().all(|row| row.cells.get(column) != Some(cell))
        };
        let mut written = line.cells.iter().enumerate().filter(|(_, cell)| !gaps::among_values(cell)).peekable();
        self.width > 1 && line.cells.len() == self.width && written.peek().is_some() && written.all(is_unit)
    }

    fn could_be_header(&self, line: &Line) -> bool {
        if line.cells.len() != self.width {
            return !line.cells.iter().any(|cell| is_value(cell)) && !line.cells[0].starts_with('#');
        }
        let values = self.over_values(line).filter(|cell| is_value(cell)).count();
        let words = self.over_values(line).count() - values;
        let is_series = |line: &Line| self.is_series(line, if words > 0 { 2 } else { 3 });
        let is_only_series = || is_series(line) && self.lines.iter().filter(|line| is_series(line)).count() == 1;
        words >= values.max(1) || (self.lines.len() > 2 && is_only_series())
    }

    /// Whether a line's values run like the names `0, 1, 2`, `2019, 2020, 2021`, or a spectrum's wavelengths.
    fn is_series(&self, line: &Line, shortest: usize) -> bool {
        let value = |cell| number::parse(cell).map(|n| n.value).or_else(|| date::parse(cell)?.seconds(None));
        let values: Vec<f64> = self.over_values(line).filter_map(value).collect();
        let steps = || values.windows(2).map(|pair| pair[1] - pair[0]);
        let Some(&first) = values.first().filter(|_| values.len() >= shortest) else { return false };
        let starts_like_names = first == 0.0 || (1800.0..2200.0).contains(&first) || (first == 1.0 && values.len() > 4);
        (starts_like_names && steps().all(|step| step == 1.0))
            || (values.len() >= 12 && (steps().all(|step| step > 0.0) || steps().all(|step| step < 0.0)))
    }

    /// For a table of nothing but text: whether the line at `first` is like those under it.
    fn reads_like_a_row(&self, first: usize) -> bool {
        const LONG: usize = 40;
        let line = &self.lines[first].cells;
        let rows = self.lines[first + 1..].iter().map(|row| &row.cells);
        let rows: Vec<_> = rows.filter(|row| row.len() == line.len() && *row != line).collect();
        let (mut recurring, mut repetitive) = (0, 0);
        for (column, cell) in line.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            let under = || rows.iter().map(|row| &row[column]);
            if cell.len() > LONG && under().map(String::len).sum::<usize>() > LONG * rows.len() && !cell.ends_with('?')
            {
                return true;
            }
            let recurs = under().any(|other| other == cell);
            recurring += usize::from(recurs);
            repetitive += usize::from(recurs || under().collect::<foldhash::HashSet<_>>().len() * 2 <= rows.len());
        }
        recurring * 2 > repetitive
    }
}

/// Whether a line reads like `Exported:,2024-03-01`.
fn is_caption(line: &Line) -> bool {
    line.cells[0].ends_with(':') && line.filled() <= 2
}
