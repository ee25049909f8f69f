//! What the reader did, in a summary's terms.

use schuss_core::summary::{ColumnUse, Finding, FindingKind, Severity};
use schuss_table::{Kind, NoteKind, Table};
#[cfg(feature = "report")]
use schuss_workflow::diagnose::{agreeing, listed};
use schuss_workflow::{Dataset, Labelled};

/// A finding for each of the reader's notes.
pub fn reading_findings(table: &Table) -> Vec<Finding> {
    let finding = |note: &schuss_table::Note| {
        let kind = match note.kind {
            NoteKind::BadCells => FindingKind::BadCells,
            NoteKind::Sample => FindingKind::Sample,
            _ => FindingKind::Reading,
        };
        let many = kind == FindingKind::BadCells && 20 * note.lines.len() > table.rows_read();
        let severity = if many { Severity::Problem } else { Severity::Note };
        Finding {
            severity,
            ..Finding::note(kind, &note.message).in_columns(&note.columns).on_lines(note.lines.clone())
        }
    };
    table.notes().iter().map(finding).collect()
}

/// A finding for the columns that name rows, but for those that an option uses.
#[cfg(feature = "report")]
pub(crate) fn ids(table: &Table, in_use: &[&str]) -> Option<Finding> {
    let ids = table.columns().filter(|column| column.kind() == Kind::Id && !in_use.contains(&column.name()));
    let names: Vec<&str> = ids.map(|column| column.name()).collect();
    let message = format!(
        "{} {} rows rather than describing them, so the model does not use {}. If that is wrong, give the kind with --kind.",
        listed(&names),
        agreeing(names.len(), "names", "name"),
        agreeing(names.len(), "it", "them"),
    );
    (!names.is_empty()).then(|| Finding::note(FindingKind::Id, message).in_columns(names))
}

/// How each column of `table` was read, and whether `data` has it as its target or as a feature
/// that is not `ignored`.
pub fn column_uses(table: &Table, data: &Dataset, ignored: &[String]) -> Vec<ColumnUse> {
    let mut used: std::collections::HashSet<String> =
        data.clone().without(ignored).feature_names().into_iter().collect();
    used.extend(data.outcome().map(|outcome| outcome.name().to_owned()));
    let describe = |column: &schuss_table::Column| {
        let profile = data.profile(column);
        let contents = match column.kind() {
            Kind::Constant if !column.is_empty() => schuss_table::shorten(&column.text(0), 40),
            _ => profile.describe(),
        };
        let name = column.name().to_owned();
        ColumnUse { used: used.contains(&name), name, kind: column.kind().name(), missing: profile.gaps, contents }
    };
    table.columns().map(describe).collect()
}
