//! Decides a column's kind from all of its cells, and its conventions from the whole file.

use schuss_core::{Error, Result};

use super::ReadOptions;
use super::date::{self, DateOrder};
use super::gaps::{self, Missing};
use super::gather::{Gathered, Numbers, Spellings};
use super::grid::{Heading, PAIRS};
use super::habits::Habits;
use super::labels::Labels;
use super::names::{Hint, hint};
use super::notes::{Culprits, excerpt};
use super::number::{self, Decimal, Style};
use super::survey::{NumberSurvey, Order, Tally};
use crate::{Cells, Column, ColumnSpec, GAP, Kind, Note, NoteKind};

/// What is known about a column before its cells are read.
pub(super) struct Brief {
    pub name: String,
    /// The kind that the user gave.
    pub kind: Option<Kind>,
    pub is_target: bool,
    /// The header leaves its name empty.
    pub is_unnamed: bool,
    /// How many spellings of its values to keep.
    pub spellings: usize,
}

/// A column whose sort of cell is known, but not yet its decimal mark or date order.
pub(super) enum Draft {
    Parsed(Numbers),
    Numbers(Labels, Style),
    Dates(Labels, Order),
    Times(Labels),
    Codes(Labels),
    /// With whether most cells are numbers all the same.
    Words(Labels, bool),
}

impl Draft {
    /// Gives `None` for a column that was not read.
    pub fn new(column: Gathered, brief: &Brief, missing: &Missing) -> Option<Self> {
        let labels = match column {
            Gathered::Skipped | Gathered::Mixed => return None,
            Gathered::Numbers(numbers) => return Some(Self::Parsed(numbers)),
            Gathered::Labels(labels) => labels.finish(),
        };
        let dates = |labels| {
            let order = Order::of(&labels);
            Self::Dates(labels, order)
        };
        let times = || Tally::new(&labels, missing, |level, _| date::hours(level).is_some());
        let is_constant = labels.counts == [labels.codes.len()];
        Some(match brief.kind {
            Some(Kind::Number) => match NumberSurvey::new(&labels, missing) {
                numbers if times().fit.rows > numbers.tally.fit.rows => Self::Times(labels),
                numbers => Self::Numbers(labels, numbers.style),
            },
            Some(Kind::Date) => dates(labels),
            Some(_) => Self::Words(labels, false),
            None if is_constant => Self::Words(labels, false),
            None => match NumberSurvey::new(&labels, missing) {
                NumberSurvey { tally, are_codes: true, .. } if tally.fit.rows > tally.stray.rows => Self::Codes(labels),
                NumberSurvey { tally, .. } if tally.stray.rows > 0 && hint(&brief.name) == Hint::Key => {
                    Self::Codes(labels)
                }
                NumberSurvey { tally, style, .. } if tally.is_convincing() => Self::Numbers(labels, style),
                _ if Tally::new(&labels, missing, |level, _| date::parse(level).is_some()).is_convincing() => {
                    dates(labels)
                }
                _ if times().is_convincing() => Self::Times(labels),
                NumberSurvey { tally, .. } => Self::Words(labels, tally.fit.rows > 4 * tally.stray.rows),
            },
        })
    }

    fn style(&self) -> Style {
        match self {
            Self::Parsed(Numbers { style, .. }) | Self::Numbers(_, style) => *style,
            _ => Style::default(),
        }
    }
}

/// Turns drafts into columns. What one column leaves open, the others may settle.
pub(super) struct Typist<'a> {
    heading: &'a Heading,
    options: &'a ReadOptions,
    missing: &'a Missing,
    lines: &'a [usize],
    decimal: Option<Decimal>,
    date_order: Option<DateOrder>,
}

type Typed = (Column, Vec<Note>);

impl<'a> Typist<'a> {
    pub fn new<'b>(
        heading: &'a Heading,
        options: &'a ReadOptions,
        missing: &'a Missing,
        lines: &'a [usize],
        drafts: impl Iterator<Item = &'b Draft>,
    ) -> Self {
        let (mut style, mut orders) = (Style::default(), Vec::new());
        for draft in drafts {
            style |= draft.style();
            if let Draft::Dates(_, Order::Proven(order)) = draft {
                orders.push(*order);
            }
        }
        orders.dedup();
        let date_order = orders.first().copied().filter(|&order| orders.len() == 1 && order != DateOrder::Ymd);
        Self { heading, options, missing, lines, decimal: style.proven(), date_order }
    }

    /// The decimal mark of a column in this `style`, and whether it is only the likelier one.
    fn mark(&self, style: Style) -> (Decimal, bool) {
        let known = self.options.decimal.or(style.proven());
        let Some(doubted) = style.doubted() else { return (known.unwrap_or(Decimal::Point), false) };
        let is_conflicting = style.has(Style::proving(Decimal::Point)) || style.has(Style::doubting(doubted.other()));
        match (known, self.decimal, self.heading.delimiter) {
            (Some(mark), ..) | (None, Some(mark), _) => {
                (mark, known.is_none() && style.has(Style::proving(mark.other())))
            }
            (.., Some(b';')) => (doubted, is_conflicting || style.has(Style::INTEGER)),
            (.., Some(b',')) => (Decimal::Point, is_conflicting),
            _ => (Decimal::Point, is_conflicting || doubted == Decimal::Comma),
        }
    }

    /// The decimal mark to read a column again with, if it was parsed with the wrong one.
    pub fn other_mark(&self, draft: &Draft) -> Option<Decimal> {
        let (mark, _) = self.mark(draft.style());
        (matches!(draft, Draft::Parsed(_)) && draft.style().has(Style::doubting(mark.other()))).then_some(mark)
    }

    pub fn finish(&self, draft: Draft, brief: &Brief) -> Result<Typed> {
        let style = draft.style();
        let (mark, is_guess) = self.mark(style);
        let (mut column, mut notes) = match draft {
            Draft::Parsed(Numbers { values, spellings, .. }) => {
                (self.column(brief, Cells::Numbers(values), spellings), Vec::new())
            }
            Draft::Numbers(labels, _) => {
                self.values(brief, &labels, Cells::Numbers, "a number", |cell| Some(number::parse(cell)?.with(mark)))?
            }
            Draft::Times(labels) => {
                let mut typed = self.values(brief, &labels, Cells::Numbers, "a time of day", date::hours)?;
                typed.0.spec.habits.clock = true;
                typed
            }
            Draft::Dates(labels, order) => {
                let order = self.order(brief, &labels, order)?;
                let mut typed =
                    self.values(brief, &labels, Cells::Dates, "a date", |cell| date::parse(cell)?.seconds(order))?;
                typed.0.spec.habits.date_order = order;
                typed
            }
            Draft::Codes(labels) => self.labels(brief, labels, true),
            Draft::Words(labels, mostly_numbers) => {
                let note = mostly_numbers.then(|| self.kept_as_labels(brief, &labels)).flatten();
                let (column, notes) = self.labels(brief, labels, false);
                (column, note.into_iter().chain(notes).collect())
            }
        };
        if let Cells::Numbers(values) = &mut column.cells {
            self.missing.clear(values);
            column.spec.habits.describe_numbers(values, style, mark);
            notes.extend(is_guess.then(|| guessed_mark(&brief.name, style, mark)));
        }
        if brief.kind.is_none() {
            refine(&mut column, brief, style);
        }
        Ok((column, notes))
    }

    fn column(&self, brief: &Brief, cells: Cells, spellings: Spellings) -> Column {
        let habits = Habits {
            delimiter: self.heading.delimiter,
            plain_quotes: self.heading.plain_quotes,
            pairs: self.heading.has_pairs && brief.name == PAIRS,
            missing: self.missing.texts().to_vec(),
            ..Habits::default()
        };
        let kind = match cells {
            Cells::Numbers(_) => Kind::Number,
            Cells::Dates(_) => Kind::Date,
            Cells::Labels { .. } => Kind::Category,
        };
        Column {
            spec: ColumnSpec { name: brief.name.clone(), kind, habits },
            cells,
            spellings: spellings.into_list().into(),
        }
    }

    /// Parses each different cell once. Those that are not `wanted` become gaps.
    fn values(
        &self,
        brief: &Brief,
        labels: &Labels,
        cells: fn(Vec<f64>) -> Cells,
        wanted: &str,
        parse: impl Fn(&str) -> Option<f64>,
    ) -> Result<Typed> {
        let (mut spellings, mut unfit) = (Spellings::new(brief.spellings), Culprits::new(&self.heading.places));
        let read = |level: &String| match self.missing.is_gap_among_values(level) {
            true => Some(f64::NAN),
            false => parse(level).inspect(|&value| spellings.add(value, level)),
        };
        let by_level: Vec<_> = labels.levels.iter().map(read).collect();
        let value = |(&code, &line): (&u32, &usize)| match by_level.get(code as usize) {
            Some(None) => {
                unfit.add(line, &labels.levels[code as usize]);
                f64::NAN
            }
            value => value.copied().flatten().unwrap_or(f64::NAN),
        };
        let values: Vec<_> = labels.codes.iter().zip(self.lines).map(value).collect();
        if let Some(code) =
            by_level.iter().position(Option::is_none).filter(|_| values.iter().all(|value| value.is_nan()))
        {
            let (source, name, example) = (&self.heading.source, &brief.name, self.example(labels, code));
            return Err(Error::data(format!("{source}: no cell of column {name:?} is {wanted}; it has {example}")));
        }
        let advice = format!("If they are labels, add --kind {}=category.", brief.name);
        Ok((
            self.column(brief, cells(values), spellings),
            unfit.unfit(&brief.name, wanted, &advice).into_iter().collect(),
        ))
    }

    fn example(&self, labels: &Labels, level: usize) -> String {
        let row = labels.codes.iter().position(|&code| code as usize == level).unwrap_or_default();
        format!("{} on {}", excerpt(&labels.levels[level]), self.heading.places.of(self.lines[row]))
    }

    fn order(&self, brief: &Brief, labels: &Labels, order: Order) -> Result<Option<DateOrder>> {
        let doubt = match (self.options.date_order, order) {
            (Some(order), _) | (None, Order::Proven(order)) => return Ok(Some(order)),
            (None, Order::Needless) => return Ok(self.date_order),
            (None, Order::Open { dotted: true, .. }) => return Ok(Some(DateOrder::Dmy)),
            (None, Order::Open { .. }) if self.date_order.is_some() => return Ok(self.date_order),
            (None, Order::Open { example, .. }) => {
                format!(
                    "{} could have the day or the month first, and no other date tells",
                    self.example(labels, example)
                )
            }
            (None, Order::Conflicting(levels)) => {
                let [day, month] = levels.map(|level| self.example(labels, level));
                format!("{day} has the day first, but {month} has the month first")
            }
        };
        Err(ambiguous_date(&self.heading.source, &brief.name, &doubt))
    }

    fn labels(&self, brief: &Brief, labels: Labels, are_codes: bool) -> Typed {
        let mut literal = gaps::literal_markers(&labels.levels);
        // Where gaps are left empty, a far commoner `NA` says something else, such as "has none".
        let (empty, na) = (labels.codes.len() - labels.filled(), labels.counted().find(|(level, _)| *level == "NA"));
        if empty > 0 && na.is_some_and(|(_, rows)| rows > 4 * empty) && !brief.is_target && labels.levels.len() > 1 {
            literal.push("NA".to_owned());
        }
        let labels = labels.without(|level| self.missing.is_gap_among_labels(level, &literal));
        let kind = brief.kind.unwrap_or(if !are_codes && labels.is_text() { Kind::Text } else { Kind::Category });
        let (labels, note) = match kind == Kind::Category && hint(&brief.name) != Hint::Key {
            true => labels.merge_cases(&brief.name, self.lines),
            false => (labels, None),
        };
        let mut column = self.column(brief, labels.into_cells(), Spellings::new(0));
        (column.spec.kind, column.spec.habits.literal) = (kind, literal);
        if let (Kind::Category, Cells::Labels { levels, .. }) = (kind, &column.cells) {
            column.spec.habits.remember_levels(levels);
        }
        (column, note.into_iter().collect())
    }

    fn kept_as_labels(&self, brief: &Brief, labels: &Labels) -> Option<Note> {
        let is_word = |level: &String| number::parse(level).is_none() && !self.missing.is_gap_among_values(level);
        let (is_word, mut words): (Vec<_>, _) =
            (labels.levels.iter().map(is_word).collect(), Culprits::new(&self.heading.places));
        for (&code, &line) in
            labels.codes.iter().zip(self.lines).filter(|(code, _)| **code != GAP && is_word[**code as usize])
        {
            words.add(line, &labels.levels[code as usize]);
        }
        let advice = format!("To read the numbers, with gaps for these cells, add --kind {}=number.", brief.name);
        words.note(NoteKind::Layout, &brief.name, "among the numbers made it a column of labels", &advice)
    }
}

pub(super) fn ambiguous_date(source: &str, column: &str, doubt: &str) -> Error {
    Error::data(format!("{source}: in column {column:?}, {doubt}"))
        .with_help("add --date-order dmy for day first, or --date-order mdy for month first")
}

fn guessed_mark(column: &str, style: Style, mark: Decimal) -> Note {
    let doubted = style.doubted().unwrap_or(mark);
    let example = if doubted == Decimal::Point { "1.234" } else { "1,234" };
    let reading = if doubted == mark { "a fraction" } else { "thousands" };
    let other = mark.other().name();
    let message = format!(
        "In column {column:?}, numbers like {example} were read as {reading}. If that is wrong, add --decimal {other}."
    );
    Note { kind: NoteKind::Layout, columns: vec![column.to_owned()], lines: Vec::new(), message }
}

/// Finds the kinds that show only in parsed cells: empty, constant, and dates such as 20240301.
fn refine(column: &mut Column, brief: &Brief, style: Style) {
    let rows = || 0..column.len();
    if rows().all(|row| column.is_gap(row)) {
        column.spec.kind = Kind::Empty;
    } else if rows().all(|row| column.key(row) == column.key(0)) {
        column.spec.kind = Kind::Constant;
    } else if let Cells::Numbers(values) = &column.cells
        && style == Style::INTEGER
        && !brief.is_target
    {
        let to_date = |&value: &f64| if value.is_nan() { Some(value) } else { date::compact(value) };
        let spans_months = column.spec.habits.magnitudes.is_some_and(|[low, high]| high - low > 31.0);
        let is_likely = match hint(&brief.name) {
            Hint::Date => true,
            Hint::Key => false,
            _ => spans_months && values.iter().filter(|value| !value.is_nan()).nth(9).is_some(),
        };
        if is_likely && let Some(seconds) = values.iter().map(to_date).collect() {
            (column.cells, column.spec.kind) = (Cells::Dates(seconds), Kind::Date);
        }
    }
}
