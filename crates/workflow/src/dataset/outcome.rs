//! The target column: its task, its classes, and reading it from any table.

use foldhash::HashMap;
use schuss_core::summary::{Finding, FindingKind, count};
use schuss_core::{Error, Result, Target, Task};
use schuss_table::{Cells, Column, ColumnSpec, GAP, Kind, Table, shorten};
use serde::{Deserialize, Serialize};

use crate::statistics::sorted;

/// The most classes of a table's target.
const MOST_CLASSES: usize = 1000;
/// The largest target whose squared errors can still be added up.
const LARGEST_NUMBER: f64 = 1e100;
/// Two classes are skewed if the rarer has less than this share.
const SKEWED_SHARE: f64 = 0.2;
const YES: [&str; 6] = ["yes", "y", "true", "t", "positive", "pos"];

/// What a model predicts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    spec: ColumnSpec,
    classes: Vec<String>,
    positive: usize,
    skewed: bool,
}

impl Outcome {
    pub(super) fn infer(table: &Table, name: &str, task: Option<Task>) -> Result<(Self, Vec<Finding>)> {
        let column = table.column(name)?;
        let (source, name) = (table.source(), column.name());
        if column.missing() == column.len() {
            return Err(Error::data(format!(
                "{source}: the target column {name:?} is empty, so no row can be learnt from"
            )));
        }
        let first = (0..column.len()).find(|&row| !column.is_gap(row)).unwrap_or(0);
        if (first..column.len()).all(|row| column.is_gap(row) || column.key(row) == column.key(first)) {
            let value = shorten(&column.text(first), 40);
            return Err(Error::data(format!(
                "{source}: the target column {name:?} has only one value, {value:?}, in all its rows"
            ))
            .with_help("a model needs rows with different answers to learn from"));
        }
        let (guess, doubt) = guess_task(column);
        let findings =
            doubt.filter(|_| task.is_none()).map(|doubt| Finding::note(FindingKind::Reading, doubt).in_columns([name]));
        let outcome = match task.unwrap_or(guess) {
            _ if column.kind() == Kind::Date && task != Some(Task::Classification) => {
                return Err(Error::data(format!("{source}: the target column {name:?} holds dates"))
                    .with_help("predict a number instead, such as the days from another date"));
            }
            Task::Classification => Self::of_classes(&column.as_labels()).map_err(|error| error.within(source))?,
            _ => Self { spec: table.numbers(name)?.spec().clone(), classes: Vec::new(), positive: 0, skewed: false },
        };
        Ok((outcome, findings.into_iter().collect()))
    }

    fn of_classes(labels: &Column) -> Result<Self> {
        let mut seen = schuss_table::Profile::of(labels).levels;
        let (name, rows) = (labels.name(), labels.len() - labels.missing());
        if seen.len() > MOST_CLASSES || (seen.len() > 10 && 2 * seen.len() > rows) {
            let (classes, rows) = (count(seen.len()), count(rows));
            return Err(Error::data(format!(
                "the target column {name:?} has {classes} different values in {rows} rows: too many to be classes"
            ))
            .with_help(format!(
                "for numbers use --task regression; otherwise merge them into at most {} classes of several rows each",
                count(MOST_CLASSES)
            )));
        }
        let number =
            |label: &str| label.parse::<f64>().ok().filter(|number| number.is_finite()).unwrap_or(f64::INFINITY);
        seen.sort_by(|a, b| number(&a.0).total_cmp(&number(&b.0)).then_with(|| a.0.cmp(&b.0)));
        let (mut positive, mut skewed) = (1, false);
        if let [(first, first_rows), (second, second_rows)] = &seen[..] {
            skewed = (*first_rows.min(second_rows) as f64) < SKEWED_SHARE * rows as f64;
            let says_yes = |label: &str| YES.contains(&label.to_lowercase().as_str());
            positive = match skewed {
                // A 1 is a yes only as the greater number: beside 2 it is a mere code.
                false if says_yes(second) || ["1", "1.0", "+1"].contains(&second.as_str()) => 1,
                false if says_yes(first) => 0,
                _ => usize::from(second_rows <= first_rows),
            };
        }
        Ok(Self {
            spec: labels.spec().clone(),
            classes: seen.into_iter().map(|(label, _)| label).collect(),
            positive,
            skewed,
        })
    }

    /// The target column's name.
    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// How the target column is read.
    pub fn spec(&self) -> &ColumnSpec {
        &self.spec
    }

    /// Regression or classification.
    pub fn task(&self) -> Task {
        if self.classes.is_empty() { Task::Regression } else { Task::Classification }
    }

    /// The labels as written in the file, in order; none for regression.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// Of two classes, the one that is looked for: a "yes" or 1, unless the other is much rarer,
    /// and otherwise the rarer.
    pub fn positive(&self) -> usize {
        self.positive.min(1)
    }

    /// Whether there are two classes and one has under a fifth of the rows.
    pub fn is_skewed(&self) -> bool {
        self.skewed
    }

    /// The rows of `table` that have a usable target, their answers, and what was noticed.
    /// Unless the table is the `whole` of its file, few or none of its rows need to have one.
    pub(crate) fn read(&self, table: &Table, whole: bool) -> Result<(Vec<usize>, Target<'static>, Vec<Finding>)> {
        let name = self.name();
        let column = if self.classes.is_empty() { table.numbers(name)? } else { table.column(name)?.as_labels() };
        let (mut rows, gaps): (Vec<usize>, Vec<usize>) = (0..table.rows()).partition(|&row| !column.is_gap(row));
        let mut findings = Vec::new();
        if !gaps.is_empty() {
            let (many, verb) = if gaps.len() == 1 { ("row has", "was") } else { ("rows have", "were") };
            let message = format!("{} {many} no value for {name:?} and {verb} left out.", count(gaps.len()));
            findings.push(self.note(FindingKind::BadCells, message, table, &gaps));
        }
        let target = match column.cells() {
            Cells::Labels { codes, levels } => {
                self.match_labels(codes, levels, table, whole, &mut rows, &mut findings)?
            }
            Cells::Numbers(numbers) | Cells::Dates(numbers) => {
                if let Some(&row) = rows.iter().find(|&&row| numbers[row].abs() > LARGEST_NUMBER) {
                    let place = format!("{}, {}", table.source(), table.place(row));
                    return Err(Error::data(format!(
                        "{place}: the target {name:?} is {:e}, beyond ±1e100",
                        numbers[row]
                    ))
                    .with_help("if that stands for a gap, name it with --missing"));
                }
                Target::Numbers(rows.iter().map(|&row| numbers[row]).collect())
            }
        };
        if whole && rows.is_empty() {
            return Err(Error::data(format!("{}: no row has a value for the target {name:?}", table.source())));
        }
        Ok((rows, target, findings))
    }

    fn note(&self, kind: FindingKind, message: String, table: &Table, rows: &[usize]) -> Finding {
        Finding::note(kind, message)
            .in_columns([self.name()])
            .on_lines(rows.iter().map(|&row| table.lines()[row]).collect())
    }

    /// Matches labels to classes exactly, or else despite case, a final full stop or a number's
    /// spelling. Rows of any other label leave `rows`.
    fn match_labels(
        &self,
        codes: &[u32],
        levels: &[String],
        table: &Table,
        whole: bool,
        rows: &mut Vec<usize>,
        findings: &mut Vec<Finding>,
    ) -> Result<Target<'static>> {
        let loosely = |label: &str| {
            let bare = label.trim().trim_end_matches('.');
            bare.parse::<f64>().map_or_else(|_| bare.to_lowercase(), |number| number.to_string())
        };
        let exact: HashMap<&str, u32> = self.classes.iter().map(String::as_str).zip(0..).collect();
        let mut loose: HashMap<String, u32> = HashMap::default();
        for (label, class) in self.classes.iter().zip(0..) {
            loose.entry(loosely(label)).and_modify(|ambiguous| *ambiguous = GAP).or_insert(class);
        }
        let class_of =
            |label: &String| exact.get(label.as_str()).or_else(|| loose.get(&loosely(label))).copied().unwrap_or(GAP);
        let classes: Vec<u32> = levels.iter().map(class_of).collect();
        let (label, class) = (|row: usize| &levels[codes[row] as usize], |row: usize| classes[codes[row] as usize]);

        let unknown: Vec<usize> = rows.extract_if(.., |row| class(*row) == GAP).collect();
        if let Some(&row) = unknown.first() {
            let (strays, example, place) = (count(unknown.len()), shorten(label(row), 40), table.place(row));
            let have = if unknown.len() == 1 { "row has" } else { "rows have" };
            let cause = format!(
                "{strays} {have} a label in {:?} that training did not, such as {example:?} on {place}",
                self.name()
            );
            if whole && unknown.len() >= rows.len() {
                return Err(Error::data(format!("{}: {cause}", table.source()))
                    .suggesting(&example, self.classes.iter().map(String::as_str)));
            }
            let message = format!(
                "{cause}. The model can never predict it. Such rows are left out of the scores, which are therefore too good."
            );
            findings.push(Finding {
                severity: schuss_core::summary::Severity::Problem,
                ..self.note(FindingKind::BadCells, message, table, &unknown)
            });
        }
        if let Some(&row) = rows.iter().find(|&&row| *label(row) != self.classes[class(row) as usize]) {
            let (written, known) = (label(row), &self.classes[class(row) as usize]);
            let message = format!(
                "{} spells labels differently from training: {written:?} was read as {known:?}.",
                table.source()
            );
            findings.push(self.note(FindingKind::Reading, message, table, &[]));
        }
        Ok(Target::Classes { codes: rows.iter().map(|&row| class(row)).collect(), count: self.classes.len() })
    }
}

/// The task that a column suggests, and a sentence about it if the other is plausible too.
fn guess_task(column: &Column) -> (Task, Option<String>) {
    const MOST_CODES: usize = 50;
    let Cells::Numbers(numbers) = column.cells() else { return (Task::Classification, None) };
    let values = sorted(numbers.iter().copied().filter(|value| !value.is_nan()));
    let counts: Vec<f64> = values.chunk_by(f64::eq).map(|same| same.len() as f64).collect();
    let (kinds, least, greatest) = (counts.len(), values[0], values[values.len() - 1]);
    if kinds == 2 {
        return (Task::Classification, None);
    }
    let like_codes = values.iter().all(|value| value.fract() == 0.0)
        && values.len() >= 4 * kinds
        && greatest - least < 1.5 * kinds as f64
        && (kinds <= 12 || (kinds <= MOST_CODES && (0.0..=1.0).contains(&least)));
    if !like_codes {
        return (Task::Regression, None);
    }
    // Ratings and counts pile up around one value and thin out from there; class codes need not.
    let (peak, fewest) =
        (counts.iter().copied().fold(0.0, f64::max).sqrt(), counts.iter().copied().fold(f64::MAX, f64::min).sqrt());
    let climb: f64 = counts.windows(2).map(|pair| (pair[1].sqrt() - pair[0].sqrt()).abs()).sum();
    let one_hill = climb <= 1.2 * (2.0 * peak - counts[0].sqrt() - counts[kinds - 1].sqrt());
    let (task, taken_as, other) = match kinds > 4 && peak > 2.0 * fewest && one_hill {
        true => (Task::Regression, "amounts", Task::Classification),
        false => (Task::Classification, "classes", Task::Regression),
    };
    let holds = format!("{:?} holds {kinds} whole numbers from {least} to {greatest}", column.name());
    (task, Some(format!("{holds}, which were taken as {taken_as}. If that is wrong, add --task {other}.")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_yes_is_looked_for_wherever_it_sorts_unless_the_other_class_is_rare() {
        for (common, rows, other, expected) in [
            ("yes", 70, "no", "yes"),
            ("Yes", 70, "no", "Yes"),
            ("true", 70, "unknown", "true"),
            ("1", 70, "0", "1"),
            ("1", 70, "2", "2"),
            ("cat", 70, "dog", "dog"),
            ("Yes", 90, "no", "no"),
        ] {
            let labels = Column::categories("y", (0..100).map(|row| if row < rows { common } else { other }));
            let outcome = Outcome::of_classes(&labels).unwrap();
            assert_eq!(outcome.classes()[outcome.positive()], expected);
        }
    }
}
