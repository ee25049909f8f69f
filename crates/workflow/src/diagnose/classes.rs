//! Skewed and rare classes.

use schuss_core::Result;
use schuss_core::summary::{Finding, FindingKind, Metric, count, percent};

use super::{Case, agreeing, listed};
use crate::Labelled;
use crate::metrics::Judged;

/// A class with fewer rows has about two in the test.
const RARE_ROWS: usize = 10;

pub(super) fn find(case: &Case<'_>) -> Result<Vec<Finding>> {
    let Some(outcome) = case.development.outcome().filter(|outcome| !outcome.classes().is_empty()) else {
        return Ok(Vec::new());
    };
    let mut lines = vec![Vec::new(); outcome.classes().len()];
    for data in [case.development, case.test].into_iter().take(1 + usize::from(case.one_file)) {
        data.target()
            .codes()
            .iter()
            .zip(data.features().lines())
            .for_each(|(&class, &line)| lines[class as usize].push(line));
    }
    let (mut findings, share) = (Vec::new(), |class: usize| lines[class].len() as f64 / case.held_rows() as f64);
    let by_size = |a: &usize, b: &usize| lines[*a].len().cmp(&lines[*b].len());
    let (rarest, commonest) =
        ((0..lines.len()).min_by(by_size).unwrap_or(0), (0..lines.len()).max_by(by_size).unwrap_or(0));

    if outcome.is_skewed() || (lines.len() > 2 && share(commonest) > 10.0 * share(rarest)) {
        let (rare, common) = (&outcome.classes()[rarest], &outcome.classes()[commonest]);
        let mut message = format!(
            "Only {} of the rows are \"{rare}\". Always saying \"{common}\" is right {} of the time, so accuracy hides how the rare rows fare, and F1 shows it.",
            percent(share(rarest)),
            percent(share(commonest)),
        );
        let judged = Judged::on(case.test, case.tested)?;
        if let (true, Some(recall), Some(precision)) =
            (outcome.is_skewed(), judged.score(Metric::Recall), judged.score(Metric::Precision))
        {
            message += &format!(
                " The model finds {} of them, and {} of its alarms are right.",
                percent(recall),
                percent(precision)
            );
        }
        findings.push(Finding::note(FindingKind::SkewedClasses, message).in_columns([outcome.name()]));
    }

    let rare: Vec<usize> = (0..lines.len()).filter(|&class| lines[class].len() < RARE_ROWS).collect();
    if let Some(&first) = rare.first() {
        let names: Vec<&String> = rare.iter().map(|&class| &outcome.classes()[class]).collect();
        let has = match (rare.len(), lines[first].len()) {
            (1, rows) => format!("Class {} has only {} {}", listed(&names), count(rows), agreeing(rows, "row", "rows")),
            _ => format!("Classes {} have under {RARE_ROWS} rows each", listed(&names)),
        };
        let message =
            format!("{has}: too few to learn or to test. Check for a misspelt label, merge classes, or collect more.");
        let rare_lines = rare.iter().flat_map(|&class| &lines[class]).copied().collect();
        findings.push(Finding::note(FindingKind::RareClass, message).in_columns([outcome.name()]).on_lines(rare_lines));
    }
    Ok(findings)
}
