//! Rows whose target is probably wrong.
//!
//! Where classes truly overlap, errors thin out as the model grows surer. Wrong labels do not:
//! they are as common deep inside a class as anywhere else.

use schuss_core::Task;
use schuss_core::summary::{Finding, FindingKind, count, figure, percent};

use super::{Case, HeldOut, agreeing};
use crate::Labelled;
use crate::statistics::{greatest, quantile, sorted};

/// Fewer errors deep inside the classes are no pattern.
const LEAST_DEEP_ERRORS: f64 = 6.0;
/// An error of so many robust standard deviations is no ordinary error.
const WILD_ERROR: f64 = 12.0;

pub(super) struct WrongLabels {
    pub finding: Finding,
    /// How much of the loss those rows cause.
    pub cost: Option<f64>,
}

pub(super) fn find(case: &Case<'_>, held_out: &HeldOut) -> Option<WrongLabels> {
    match case.development.target().task() {
        Task::Classification => flipped(case, held_out),
        _ => wild(case, held_out),
    }
}

/// What the model made of one row.
struct Verdict {
    line: usize,
    likeliest: usize,
    confidence: f64,
    /// The probability of the row's own label.
    own: f64,
}

impl Verdict {
    fn is_wrong(&self) -> bool {
        self.own < self.confidence
    }
}

fn flipped(case: &Case<'_>, held_out: &HeldOut) -> Option<WrongLabels> {
    let verdicts = held_out.rows(case.one_file).map(|(data, predictions, row)| {
        let p = predictions.row(row);
        let likeliest = greatest(p);
        Verdict {
            line: data.features().lines()[row],
            likeliest,
            confidence: p[likeliest],
            own: p[data.target().codes()[row] as usize],
        }
    });
    let mut verdicts: Vec<Verdict> = verdicts.collect();
    verdicts.sort_by(|a, b| a.likeliest.cmp(&b.likeliest).then(b.confidence.total_cmp(&a.confidence)));
    let errors = |rows: &[Verdict]| rows.iter().filter(|verdict| verdict.is_wrong()).count() as f64;

    // The surer half of the rows predicted as each class is deep inside it.
    let classes: Vec<&[Verdict]> = verdicts.chunk_by(|a, b| a.likeliest == b.likeliest).collect();
    let deep_errors: f64 = classes.iter().map(|rows| errors(&rows[..rows.len() / 2])).sum();
    let (rate, overall) = (2.0 * deep_errors / verdicts.len() as f64, errors(&verdicts) / verdicts.len() as f64);
    let sizeable =
        classes.iter().filter(|rows| 10 * classes.len() * rows.len() >= verdicts.len() && rows.len() >= 20).count();
    // The low end of the deep rate, since a few lucky errors must not raise an alarm.
    let least_rate = rate * (1.0 - 1.3 / deep_errors.sqrt());
    if deep_errors < LEAST_DEEP_ERRORS || sizeable < 2 || overall > 0.25 || overall > 2.5 * least_rate {
        return None;
    }
    // A label is more likely wrong than unlucky if the model gave it at most twice the deep rate.
    let suspects: Vec<&Verdict> =
        verdicts.iter().filter(|v| v.is_wrong() && v.own < (2.0 * rate + 0.1).min(0.35)).collect();
    // Overlap errs mostly near the boundary, so errors that are nearly all confident are a second sign.
    let clear = overall <= 1.6 * least_rate || suspects.len() as f64 >= 0.8 * errors(&verdicts);
    if !clear && overall > 2.2 * least_rate {
        return None;
    }
    let cost = suspects.iter().map(|verdict| (verdict.confidence / verdict.own.max(1e-15)).ln()).sum::<f64>()
        / verdicts.len() as f64;
    let message = format!(
        "{} labels are probably wrong. A model that had not seen those rows is sure of another class, and such errors are about as common \
         deep inside the classes ({}) as overall ({}), whereas real overlap would thin out there. Check them against their source.",
        count(suspects.len()),
        percent(rate),
        percent(overall),
    );
    // Errors that are common everywhere may well be chance at work, not slips.
    let finding =
        if clear && least_rate <= 0.12 { Finding::problem } else { Finding::note }(FindingKind::LabelNoise, message);
    let finding = finding
        .in_columns([case.development.target_name()])
        .on_lines(suspects.iter().map(|verdict| verdict.line).collect());
    (suspects.len() > 1).then_some(WrongLabels { finding, cost: Some(cost) })
}

/// Numbers that are off by far more than the others, as after a slipped decimal point.
fn wild(case: &Case<'_>, held_out: &HeldOut) -> Option<WrongLabels> {
    let each = held_out.rows(case.one_file).map(|(data, predictions, row)| {
        (
            data.features().lines()[row],
            predictions.row(row)[0],
            (data.target().numbers()[row] - predictions.row(row)[0]).abs(),
        )
    });
    let mut rows: Vec<(usize, f64, f64)> = each.collect();
    rows.sort_by(|a, b| a.1.total_cmp(&b.1));
    // Errors often grow with the prediction, so each is judged among rows predicted alike.
    let (mut lines, mut wild_squares, mut least) = (Vec::new(), 0.0, f64::INFINITY);
    let typical = |rows: &[(usize, f64, f64)]| quantile(&sorted(rows.iter().map(|row| row.2)), 0.9) / 1.645;
    let overall = typical(&rows);
    for alike in rows.chunks(rows.len().div_ceil((rows.len() / 50).clamp(1, 10))) {
        let limit = WILD_ERROR * typical(alike).max(overall);
        for &(line, _, error) in alike.iter().filter(|row| row.2 > limit) {
            lines.push(line);
            (wild_squares, least) = (wild_squares + error * error, least.min(error));
        }
    }
    let squares: f64 = rows.iter().map(|row| row.2 * row.2).sum();
    if rows.len() < 50 || overall == 0.0 || wild_squares < 0.25 * squares {
        return None;
    }
    let message = format!(
        "{} {} missed by {} or more, over {WILD_ERROR} times the usual error, and {} {} of the squared error. Check for a slipped \
         decimal point, another unit, or a number that stands for a gap.",
        count(lines.len()),
        agreeing(lines.len(), "row is", "rows are"),
        figure(least),
        agreeing(lines.len(), "causes", "cause"),
        percent(wild_squares / squares),
    );
    let rmse = |squares: f64| (squares.max(0.0) / rows.len() as f64).sqrt();
    let finding =
        Finding::note(FindingKind::LabelNoise, message).in_columns([case.development.target_name()]).on_lines(lines);
    Some(WrongLabels { finding, cost: Some(rmse(squares) - rmse(squares - wild_squares)) })
}
