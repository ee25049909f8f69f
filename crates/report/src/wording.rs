//! The phrases that the terminal and the page share.

use schuss_core::summary::{
    Action, Advice, Decision, Finding, FindingKind, Metric, Scores, Split, SplitKind, Summary, count, figure,
};

use crate::text::shortened;

/// A column's or class's name, short enough for a sentence.
pub fn name(text: &str) -> String {
    shortened(text, 80)
}

/// A table's name without its folders.
pub fn source(path: &str) -> String {
    name(std::path::Path::new(path).file_name().and_then(|file| file.to_str()).unwrap_or(path))
}

/// A column's or class's name in quotes, since a name such as "no" reads as a word of the sentence.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", name(text))
}

/// A measured number, or a dash if there is none.
pub fn number(value: f64) -> String {
    if value.is_finite() { figure(value) } else { "–".to_owned() }
}

/// A share as a percentage that is never rounded to none or all, or a dash if there is none.
pub fn percent(share: f64) -> String {
    match share {
        _ if !share.is_finite() => number(share),
        f64::MIN_POSITIVE..0.0005 => "under 0.1%".to_owned(),
        0.9995..1.0 => "over 99.9%".to_owned(),
        _ => schuss_core::summary::percent(share),
    }
}

/// A score, never rounded up to a perfect 1.
pub fn score(metric: Metric, value: f64) -> String {
    match value {
        _ if metric.lower_is_better() => number(value),
        0.99995..1.0 => ">0.9999".to_owned(),
        0.9994..1.0 => format!("{value:.4}"),
        _ => number(value),
    }
}

/// "1.20 to 1.45".
pub fn range([low, high]: [f64; 2]) -> String {
    format!("{} to {}", number(low), number(high))
}

/// A score's interval.
pub fn interval(metric: Metric, [low, high]: [f64; 2]) -> String {
    let (low, high) = (score(metric, low), score(metric, high));
    if low == high { low } else { format!("{low} to {high}") }
}

/// "1 row", "1,200 rows", "3 classes".
pub fn counted(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", count(number))
}

/// "a, b and c", or "a, b and 7 more" past `limit` items.
pub fn listed(items: impl ExactSizeIterator<Item = String>, limit: usize) -> String {
    let hidden = items.len().saturating_sub(limit);
    let mut shown: Vec<_> = items.take(limit).collect();
    shown.extend((hidden > 0).then(|| format!("{} more", count(hidden))));
    match shown.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => shown.concat(),
    }
}

/// A few names in a sentence.
pub fn names(items: &[String]) -> String {
    listed(items.iter().map(|item| quoted(item)), 4)
}

/// Our own phrase as the start of a sentence.
pub fn capitalised(phrase: &str) -> String {
    let mut letters = phrase.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// The number of columns that the model learns from.
pub fn features(summary: &Summary) -> usize {
    summary.columns.iter().filter(|column| column.used && column.name != summary.target).count()
}

/// The metric that leads: the one asked for, unless these rows leave it undefined.
pub fn leading(asked: Metric, scores: &Scores) -> Option<(Metric, f64)> {
    let choices = [asked, Metric::loss(asked.task())].into_iter().chain(Metric::ALL);
    choices.filter_map(|metric| Some((metric, scores.get(metric)?))).find(|(_, value)| value.is_finite())
}

/// What the baseline does.
pub fn baseline(metric: Metric) -> &'static str {
    match metric {
        Metric::Rmse | Metric::Mse | Metric::Mae | Metric::R2 => "always predicting the mean",
        Metric::LogLoss | Metric::RocAuc | Metric::AveragePrecision => "always predicting the class shares",
        _ => "always predicting the commonest class",
    }
}

/// What a model learnt from.
pub fn material(summary: &Summary) -> String {
    let from = source(&summary.source);
    match summary.details.images {
        Some(_) => format!("{} in {from}", counted(summary.rows, "image")),
        None => format!("{} and {} of {from}", counted(features(summary), "column"), counted(summary.rows, "row")),
    }
}

/// What a fit calls one example.
pub fn unit(summary: &Summary) -> &'static str {
    if summary.details.images.is_some() { "image" } else { "row" }
}

/// Which rows a fit's scores come from.
pub fn tested_on(summary: &Summary) -> String {
    match (&summary.details.images, summary.split.kind) {
        (None, _) => test_rows(&summary.split),
        (_, SplitKind::File) => format!("the {} of the test folder", counted(summary.split.test_rows, "image")),
        _ => format!("{} set aside at random", counted(summary.split.test_rows, "image")),
    }
}

/// Which rows the scores come from.
pub fn test_rows(split: &Split) -> String {
    let rows = counted(split.test_rows, "row");
    let column = split.column.as_deref().map(quoted);
    match (split.kind, column) {
        (SplitKind::Random, _) => format!("{rows} set aside at random"),
        (SplitKind::Time, Some(column)) => format!("the latest {rows} by {column}"),
        (SplitKind::Time, None) => format!("the last {rows}"),
        (SplitKind::Group, Some(column)) => format!("{rows} set aside in whole groups of {column}"),
        (SplitKind::Group, None) => format!("{rows} set aside in whole groups"),
        (SplitKind::File, _) => format!("the {rows} of the test file"),
    }
}

/// The rule that tells two classes apart.
pub fn decision(rule: &Decision) -> String {
    let (class, threshold) = (quoted(&rule.positive), score(Metric::Precision, rule.threshold));
    format!("predicts {class} above a probability of {threshold}, chosen for {}", rule.metric.label())
}

/// The first finding of a kind.
pub fn found(summary: &Summary, kind: FindingKind) -> Option<&Finding> {
    summary.findings.iter().find(|finding| finding.kind == kind)
}

/// A finding's heading.
pub fn finding_title(kind: FindingKind) -> &'static str {
    match kind {
        FindingKind::Leak => "Suspected leak",
        FindingKind::NoSignal => "No signal",
        FindingKind::NoGroups => "No real groups",
        FindingKind::LabelNoise => "Doubtful labels",
        FindingKind::Sample => "Larger than memory",
        FindingKind::Drift => "Drift",
        FindingKind::BadCells => "Bad cells",
        FindingKind::StandIn => "Likely gaps",
        FindingKind::DominantColumn => "One column dominates",
        FindingKind::TimeOrder => "Time order",
        FindingKind::Duplicates => "Repeated rows",
        FindingKind::SkewedClasses => "Skewed classes",
        FindingKind::RareClass => "Rare class",
        FindingKind::HighBias => "High bias",
        FindingKind::HighVariance => "High variance",
        FindingKind::WeakSegment => "Weak segment",
        FindingKind::Id => "Ids",
        FindingKind::Reading => "Reading the file",
        FindingKind::Inconclusive => "Inconclusive",
        FindingKind::Components => "The components",
        FindingKind::GaussianSources => "Gaussian sources",
        FindingKind::Unseparated => "Sources still mixed",
        _ => "Finding",
    }
}

/// A remedy's heading.
pub fn action_title(action: Action) -> &'static str {
    match action {
        Action::MoreRows => "More rows",
        Action::FewerFeatures => "Fewer columns",
        Action::NewFeatures => "New columns",
        Action::RicherModel => "A richer model",
        Action::MoreRegularization => "More regularisation",
        Action::LessRegularization => "Less regularisation",
        Action::FixLabels => "Check labels",
        Action::DropColumn => "Drop what gives the answer away",
        _ => "Remedy",
    }
}

/// What a gain does to the loss: "log loss falls by between 0.01 and 0.03".
pub fn gain(loss: Metric, [low, high]: [f64; 2]) -> String {
    let loss = loss.label();
    if high < 0.0 {
        format!("{loss} rises by between {} and {}", number(-high), number(-low))
    } else if low < 0.0 {
        format!("{loss} falls by up to {}, or rises by up to {}", number(high), number(-low))
    } else {
        format!("{loss} falls by between {} and {}", number(low), number(high))
    }
}

/// What to type to follow some advice: the whole command, or else its options. A command that is
/// cut would do something else, so a very long one is left out whole.
pub fn command(advice: &Advice) -> Option<String> {
    let command = advice.command.clone().or_else(|| (!advice.options.is_empty()).then(|| advice.options.join(" ")))?;
    Some(if command.len() > 2000 { "# too long to show: the JSON summary has the command".into() } else { command })
}
