//! No signal, high bias, high variance, or no telling.

use schuss_core::Result;
use schuss_core::summary::{Finding, FindingKind, count, figure, percent};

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
    let negligible = if gain.z() < 2.0 { 0.03 } else { 0.015 };
    let ruled_out = case.rows() >= ROWS_TO_RULE_OUT && gain.interval()[1] < negligible * loss;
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

/// A model that another beats has high bias if it does not even match that one on its own training
/// rows, and high variance if it does far better there. An unbeaten model is its own reference.
pub(super) fn bias_or_variance(case: &Case<'_>, growth: Option<&Growth>) -> Result<Option<Finding>> {
    let Some(Growth { curve, recent_fall, .. }) = growth else {
        let rows = count(case.rows());
        let message = format!(
            "{rows} rows are too few for a learning curve, so bias, variance and the worth of more rows are inconclusive."
        );
        return Ok(Some(Finding::note(FindingKind::Inconclusive, message)));
    };
    let [.., quarter, _, whole] = &curve[..] else { return Ok(None) };
    let (metric, loss) = (case.loss_metric().label(), case.validation_loss()?);
    let fit = format!(
        "Its {metric} is {} on the rows that it learnt from and {} on others",
        figure(whole.training),
        figure(whole.validation)
    );

    let clearly_better = case.remedies.iter().filter(|remedy| remedy.helps(loss) && remedy.gain.mean > 0.05 * loss);
    if let Some(best) = clearly_better.max_by(|a, b| a.gain.mean.total_cmp(&b.gain.mean)) {
        let reached = whole.validation * (1.0 - best.gain.mean / best.against);
        let evidence = format!(
            "{fit}. The reference, {}, is {} lower on those others.",
            best.change,
            percent(best.gain.mean / best.against)
        );
        let (kind, verdict) = match whole.training / reached {
            0.95.. => (
                FindingKind::HighBias,
                "The model is too simple for this data (high bias), which more rows will not cure.",
            ),
            ..0.8 => (FindingKind::HighVariance, "The model overfits (high variance)."),
            _ => (FindingKind::Inconclusive, "Whether the model is too simple or overfits is inconclusive."),
        };
        return Ok(Some(Finding::note(kind, format!("{verdict} {evidence}"))));
    }

    let evidence = format!("{fit}, where the same model with a quarter of the rows has {}", figure(quarter.validation));
    // With very few rows for the columns, the whole table is still near the baseline, and the curve only begins to bend.
    let starved =
        whole.training < 0.6 * whole.validation && whole.at < 5.0 * case.development.features().columns().len() as f64;
    Ok(if whole.training >= 0.8 * whole.validation {
        None
    } else if starved || (recent_fall.z() > 2.0 && recent_fall.mean > 0.15) {
        Some(Finding::note(
            FindingKind::HighVariance,
            format!("The model is short of rows (high variance). {evidence}."),
        ))
    } else {
        let message = format!(
            "Whether the model is short of rows is inconclusive. {evidence}, but chance could explain that change."
        );
        (recent_fall.interval()[1] > 0.2).then(|| Finding::note(FindingKind::Inconclusive, message))
    })
}
