//! Columns of new rows that differ from the training rows.

use schuss_core::summary::{Finding, FindingKind, Severity, count, percent};
use schuss_table::{Column, Kind, Profile, Table, shorten};

/// Shares must differ by this much to matter, and by the second to be a problem.
const NOTABLE: f64 = 0.1;
const SERIOUS: f64 = 0.25;
/// And by this many standard errors, since many columns and values are compared.
const LEAST_Z: f64 = 4.0;

/// A finding for each column of `table` that has drifted from its profile or left its range,
/// the most changed first.
pub fn shifted_columns(profiles: &[Profile], table: &Table) -> Vec<Finding> {
    let compare = |profile: &Profile| {
        let column = table.column(&profile.spec.name).ok()?;
        let mut changes = Comparison { profile, column, changes: Vec::new() }.run();
        changes.sort_by(|a, b| b.0.total_cmp(&a.0));
        let size = changes.first()?.0;
        let sentences: Vec<String> = changes.into_iter().take(2).map(|(_, sentence)| sentence).collect();
        let message = format!("\"{}\" has drifted: {}.", column.name(), sentences.join("; and "));
        // Later dates are what new rows are expected to have.
        let severity =
            if size >= SERIOUS && profile.spec.kind != Kind::Date { Severity::Problem } else { Severity::Note };
        Some((size, Finding { severity, ..Finding::note(FindingKind::Drift, message).in_columns([column.name()]) }))
    };
    let mut found: Vec<(f64, Finding)> = profiles.iter().filter_map(compare).collect();
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    found.into_iter().map(|(_, finding)| finding).collect()
}

/// So many rows of so many.
#[derive(Clone, Copy)]
struct Share(usize, usize);

impl Share {
    fn value(self) -> f64 {
        self.0 as f64 / self.1.max(1) as f64
    }

    /// How far `self` is from `before`, if that is beyond chance.
    fn change_from(self, before: Self) -> Option<f64> {
        let pooled = Self(self.0.saturating_add(before.0), self.1.saturating_add(before.1)).value();
        let error = (pooled * (1.0 - pooled) * (1.0 / self.1 as f64 + 1.0 / before.1 as f64)).sqrt();
        Some((self.value() - before.value()).abs()).filter(|change| *change > LEAST_Z * error)
    }
}

struct Comparison<'a> {
    profile: &'a Profile,
    column: &'a Column,
    /// Each change's size, as a share of the rows, and its description.
    changes: Vec<(f64, String)>,
}

impl Comparison<'_> {
    fn run(mut self) -> Vec<(f64, String)> {
        let gaps = (Share(self.column.missing(), self.column.len()), Share(self.profile.gaps, self.profile.rows));
        self.add_largest([(gaps.0, gaps.1, "are missing".to_owned())]);
        if self.profile.spec.kind == Kind::Category {
            self.levels()
        } else {
            self.values()
        }
        self.changes
    }

    fn add_largest(&mut self, pairs: impl IntoIterator<Item = (Share, Share, String)>) {
        let changed = pairs.into_iter().filter_map(|(now, before, what)| {
            let size = now.change_from(before).filter(|&size| size >= NOTABLE)?;
            Some((
                size,
                format!(
                    "{} of the new rows {what}, against {} in training",
                    percent(now.value()),
                    percent(before.value())
                ),
            ))
        });
        self.changes.extend(changed.max_by(|a, b| a.0.total_cmp(&b.0)));
    }

    fn values(&mut self) {
        let (profile, values) = (self.profile, Profile::sorted_values(self.column));
        let (Some(&(least, _)), Some(&(greatest, known))) = (profile.quantiles.first(), profile.quantiles.last())
        else {
            return;
        };
        let unit = if profile.spec.kind == Kind::Text { " characters" } else { "" };
        let outside = Share(values.iter().filter(|value| !(least..=greatest).contains(*value)).count(), values.len());
        // A new row is often just past an end of the range, but not by the whole width of it.
        let far = values.iter().any(|value| (value - least.midpoint(greatest)).abs() > 1.5 * (greatest - least))
            && unit.is_empty();
        if far || outside.change_from(Share(2.min(known), known)).is_some_and(|change| change >= 0.01) {
            let range = |low: f64, high: f64| format!("{} to {}{unit}", profile.show(low), profile.show(high));
            let (rows, before, now) =
                (count(outside.0), range(least, greatest), range(values[0], values[values.len() - 1]));
            let verb = super::agreeing(outside.0, "is", "are");
            self.changes.push((
                outside.value(),
                format!("{rows} of the new rows {verb} outside the training range of {before} (they span {now})"),
            ));
        }
        let above = |&(edge, at_most): &(f64, usize)| {
            let now = Share(values.len() - values.partition_point(|&value| value <= edge), values.len());
            (now, Share(known - at_most, known), format!("are above {}{unit}", profile.show(edge)))
        };
        if outside.value() < 0.9 {
            self.add_largest(profile.quantiles.iter().map(above).collect::<Vec<_>>());
        }
    }

    fn levels(&mut self) {
        let (profile, now) = (self.profile, Profile::of(self.column));
        let (present, known) = (now.rows - now.gaps, profile.rows - profile.gaps);
        let unseen = profile.unseen_rows(self.column);
        // The share of levels that training saw once is the chance that a new row brings a new one.
        let expected = Share(profile.levels.iter().filter(|(_, rows)| *rows == 1).count(), known);
        let found = Share(unseen.len(), present);
        let surprising = found.value() > expected.value() && (expected.0 == 0 || found.change_from(expected).is_some());
        if let Some(&row) = unseen.first().filter(|_| surprising) {
            let (rows, example) = (count(unseen.len()), shorten(&self.column.text(row), 40));
            let verb = super::agreeing(unseen.len(), "has", "have");
            self.changes.push((
                found.value() - expected.value(),
                format!("{rows} of the new rows {verb} a category that training did not, such as \"{example}\""),
            ));
        }
        let share_now = |name: &str| now.levels.iter().find(|(level, _)| level == name).map_or(0, |(_, rows)| *rows);
        let each = profile.levels.iter().take(100);
        let pairs = each.map(|(name, rows)| {
            (Share(share_now(name), present), Share(*rows, known), format!("are \"{}\"", shorten(name, 40)))
        });
        self.add_largest(pairs.collect::<Vec<_>>());
    }
}
