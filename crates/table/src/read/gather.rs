//! Collects a file's columns: as numbers while every cell is one, and otherwise as labels.

use std::ops::Range;

use foldhash::HashSet;
use schuss_core::{Error, Result, Run};

use super::gaps::Missing;
use super::grid::{Grid, Sheet};
use super::labels::Interner;
use super::limits::MAX_ROWS;
use super::number::{self, Decimal, Number, Style};

/// How the values of a column were first written, while they are few.
pub(super) struct Spellings {
    room: usize,
    seen: HashSet<u64>,
    /// Each value, and where its spelling is in `text`.
    written: Vec<(f64, Range<usize>)>,
    text: String,
}

impl Spellings {
    pub fn new(room: usize) -> Self {
        Self { room, seen: HashSet::default(), written: Vec::new(), text: String::new() }
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.room > 0
    }

    pub fn add(&mut self, value: f64, text: &str) {
        if self.is_open() && self.seen.insert((value + 0.0).to_bits()) {
            self.written.push((value, self.text.len()..self.text.len() + text.len()));
            self.text.push_str(text);
            if self.written.len() > self.room {
                *self = Self::new(0);
            }
        }
    }

    fn append(&mut self, later: Self) {
        if !later.is_open() {
            *self = later;
            return;
        }
        later.written.into_iter().for_each(|(value, span)| self.add(value, &later.text[span]));
    }

    pub fn into_list(self) -> Vec<(f64, String)> {
        self.written.into_iter().map(|(value, span)| (value, self.text[span].to_owned())).collect()
    }
}

/// Cells that are all numbers or gaps.
pub(super) struct Numbers {
    pub values: Vec<f64>,
    pub style: Style,
    pub spellings: Spellings,
    /// Every cell is empty, so these could as well be labels.
    is_blank: bool,
    /// The decimal mark that they were read with. With none, any point or comma in doubt was one.
    mark: Option<Decimal>,
}

/// One column, as far as it has been read.
pub(super) enum Gathered {
    /// Not wanted in this pass.
    Skipped,
    Numbers(Numbers),
    Labels(Interner),
    /// Numbers came before a cell that is none, and their text is gone.
    Mixed,
}

/// One column of one grid.
enum Piece {
    Skipped,
    Numbers(Numbers),
    /// The cells end to end, and where each ends.
    Texts(String, Vec<usize>),
}

impl Gathered {
    /// A column that is tried as numbers, with room for so many `spellings`.
    pub fn numbers(mark: Option<Decimal>, spellings: usize) -> Self {
        let spellings = Spellings::new(spellings);
        Self::Numbers(Numbers { values: Vec::new(), style: Style::default(), spellings, is_blank: true, mark })
    }

    pub fn labels() -> Self {
        Self::Labels(Interner::default())
    }

    /// Whether the column must be read again as labels. Markers with no number among them may be labels.
    pub fn needs_text(&self) -> bool {
        match self {
            Self::Numbers(numbers) => !numbers.is_blank && numbers.values.iter().all(|value| value.is_nan()),
            other => matches!(other, Self::Mixed),
        }
    }

    fn parse(&self, grid: &Grid, column: usize, missing: &Missing) -> Piece {
        let numbers = match self {
            Self::Skipped | Self::Mixed => return Piece::Skipped,
            Self::Numbers(so_far) => so_far.parse_more(grid, column, missing),
            Self::Labels(_) => None,
        };
        numbers.map(Piece::Numbers).unwrap_or_else(|| {
            let mut text = String::with_capacity(grid.column(column).map(|cell| cell.len()).sum());
            let ends = grid.column(column).map(|cell| {
                text.push_str(cell.text());
                text.len()
            });
            let ends = ends.collect();
            Piece::Texts(text, ends)
        })
    }

    fn append(&mut self, piece: Piece) {
        if let (Self::Numbers(numbers), Piece::Texts(..)) = (&*self, &piece)
            && numbers.is_blank
        {
            let mut labels = Interner::default();
            numbers.values.iter().for_each(|_| labels.push(""));
            *self = Self::Labels(labels);
        }
        match (&mut *self, piece) {
            (Self::Skipped, _) => {}
            (Self::Numbers(numbers), Piece::Numbers(more)) => {
                numbers.values.extend(more.values);
                numbers.style |= more.style;
                numbers.is_blank &= more.is_blank;
                numbers.spellings.append(more.spellings);
            }
            (Self::Labels(labels), Piece::Numbers(more)) if more.is_blank => {
                more.values.iter().for_each(|_| labels.push(""))
            }
            (Self::Labels(labels), Piece::Texts(text, ends)) => {
                let mut start = 0;
                ends.into_iter().for_each(|end| labels.push(&text[std::mem::replace(&mut start, end)..end]));
            }
            _ => *self = Self::Mixed,
        }
    }
}

impl Numbers {
    fn parse_more(&self, grid: &Grid, column: usize, missing: &Missing) -> Option<Self> {
        if let Some(values) = grid.numbers(column) {
            let (is_blank, spellings) =
                (values.iter().all(|value| value.is_nan()), Spellings::new(self.spellings.room));
            let style = if is_blank { Style::default() } else { Style::of_values(values) };
            return Some(Self { values: values.to_vec(), style, spellings, is_blank, mark: self.mark });
        }
        let text = |row| grid.cell(row, column).text();
        let (mut values, styles, others) = number::parse_column(grid, column);
        let style = styles.iter().fold(Style::default(), |all, &style| all | style);
        if style.has(Style::PADDED | Style::LONG) || !others.iter().all(|&row| missing.is_gap_among_values(text(row))) {
            return None;
        }
        if let Some(mark) = self.mark {
            values
                .iter_mut()
                .zip(&styles)
                .for_each(|(value, &style)| *value = Number { value: *value, style }.with(mark));
        }
        // A plain integer is written as it prints.
        let mut spellings = Spellings::new(self.spellings.room);
        let mut spelt = (0..values.len()).filter(|&row| !styles[row].has(Style::INTEGER) && !values[row].is_nan());
        while spellings.is_open()
            && let Some(row) = spelt.next()
        {
            spellings.add(values[row], text(row));
        }
        let is_blank = grid.column(column).all(|cell| cell.len() == 0);
        Some(Self { values, style, spellings, is_blank, mark: self.mark })
    }
}

/// Reads the rest of `sheet` into `columns`, and gives the line of each row.
pub(super) fn gather(
    sheet: &mut impl Sheet,
    columns: &mut [Gathered],
    missing: &Missing,
    run: &Run,
) -> Result<Vec<usize>> {
    let mut lines = Vec::new();
    loop {
        let parsed = sheet.advance(run, |grid| {
            let pieces = columns.iter().enumerate().map(|(index, column)| column.parse(&grid, index, missing));
            (pieces.collect::<Vec<_>>(), grid.lines)
        })?;
        if parsed.is_empty() {
            return Ok(lines);
        }
        let mut by_column: Vec<_> =
            columns.iter_mut().map(|column| (column, Vec::with_capacity(parsed.len()))).collect();
        for (pieces, more_lines) in parsed {
            by_column.iter_mut().zip(pieces).for_each(|((_, all), piece)| all.push(piece));
            lines.extend(more_lines);
        }
        check_rows(&sheet.heading().source, lines.len())?;
        let expected = sheet.expected_rows();
        run.map(by_column, |(column, pieces)| {
            pieces.into_iter().for_each(|piece| column.append(piece));
            // Room for the whole column saves moving it as it grows. If there is none, it grows all the same.
            if let Gathered::Numbers(Numbers { values, .. }) = column
                && values.capacity() < expected
            {
                values.try_reserve_exact(expected + expected / 16 - values.len()).ok();
            }
        });
    }
}

pub(super) fn check_rows(source: &str, rows: usize) -> Result<()> {
    match rows > MAX_ROWS {
        true => Err(Error::data(format!("{source} has over {MAX_ROWS} rows, the limit"))),
        false => Ok(()),
    }
}
