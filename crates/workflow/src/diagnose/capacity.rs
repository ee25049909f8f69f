//! No signal, high bias, high variance, or no telling.

use schuss_core::Result;
use schuss_core::summary::{Action, Finding, FindingKind, count, figure, percent};

use super::forecast::Growth;
use super::{Case, HeldOut};
use crate::Labelled;

/// With fewer rows, finding no signal does not show that there is none.
const ROWS_TO_RULE_OUT: usize = 300;

pub(super) fn no_signal(case: &Case<'_>, held_out: &HeldOut) -> Result<Option<Finding>> {
    let gain = held_out.pooled(|data, judged| judged.gain_of(&case.baseline(data.row_count())).times(-1.0))?;
    let loss = held_out.pooled(|_, judged| judged.loss_estimate())?.mean;
    // Validation rows chose the model, which earns it about one standard error by luck alone.
    if gain.z() > 2.8
        || case.remedies.iter().any(|remedy| remedy.helps(loss) && remedy.gain.mean + gain.mean > 0.02 * loss)
    {
        return Ok(None);
    }
    let (metric, rows) = (case.loss_metric().label(), count(held_out.rows(true).count()));
    let seen = format!(
        "On {rows} rows that it had not seen, the model's {metric} is {} against the baseline's {}",
        figure(loss),
        figure(loss + gain.mean)
    );
    let ruled_out = case.rows() >= ROWS_TO_RULE_OUT && gain.z() < 2.0 && gain.interval()[1] < 0.03 * loss;
    Ok(Some(if ruled_out {
        let target = case.development.target_name();
        Finding::problem(
            FindingKind::NoSignal,
            format!(
                "No model found a signal for \"{target}\" in these columns. {seen}. Do not rely on its predictions."
            ),
        )
    } else {
        let message = format!(
            "Whether the model beats the baseline is inconclusive. {seen}, and chance could explain that. Do not rely on it yet."
        );
        Finding::note(FindingKind::NoSignal, message)
    }))
}

pub(super) fn bias_or_variance(case: &Case<'_>, growth: Option<&Growth>) -> Result<Vec<Finding>> {
    let (metric, loss) = (case.loss_metric().label(), case.validation_loss()?);
    let richer =
        case.remedies.iter().filter(|remedy| matches!(remedy.action, Action::RicherModel | Action::LessRegularization));
    let reference = richer
        .filter(|remedy| remedy.helps(loss) && remedy.gain.mean > 0.05 * loss)
        .max_by(|a, b| a.gain.mean.total_cmp(&b.gain.mean));
    let mut findings = Vec::from_iter(reference.map(|remedy| {
        let message = format!(
            "The model is too simple for this data (high bias). The reference is {}, whose {metric} on the same validation rows is {} lower. \
             More rows will not close that gap.",
            remedy.change,
            percent(remedy.gain.mean / remedy.against),
        );
        Finding::note(FindingKind::HighBias, message)
    }));

    let Some(Growth { curve, recent_fall, .. }) = growth else {
        let message = format!(
            "{} rows are too few for a learning curve, so bias, variance and the worth of more rows are inconclusive.",
            count(case.rows())
        );
        findings.push(Finding::note(FindingKind::Inconclusive, message));
        return Ok(findings);
    };
    let [.., quarter, _, whole] = &curve[..] else { return Ok(findings) };
    let evidence = format!(
        "its {metric} is {} on the rows that it learnt from and {} on others, where it was {} with a quarter of the rows",
        figure(whole.training),
        figure(whole.validation),
        figure(quarter.validation),
    );
    let overfits = whole.training < 0.8 * whole.validation;
    // With very few rows for the columns, even the whole table is still near the baseline, and the curve only begins to bend.
    let starved =
        whole.training < 0.6 * whole.validation && whole.at < 5.0 * case.development.features().columns().len() as f64;
    if overfits && ((recent_fall.z() > 2.0 && recent_fall.mean > 0.1) || starved) {
        let message = format!("The model is short of rows (high variance). The reference is its own fit: {evidence}.");
        findings.push(Finding::note(FindingKind::HighVariance, message));
    } else if overfits && recent_fall.interval()[1] > 0.2 {
        let message = format!(
            "Whether the model is short of rows is inconclusive: {evidence}, but chance could explain that change."
        );
        findings.push(Finding::note(FindingKind::Inconclusive, message));
    }
    Ok(findings)
}
