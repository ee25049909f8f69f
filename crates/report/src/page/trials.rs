//! What was tried: the remedies and the candidate models.

use maud::{Markup, html};
use schuss_core::summary::{Candidate, Metric, Summary, Trial};

use super::parts::{Strip, absent, cut, extremes, loss, strips, wide_figure};
use crate::text::shortened;
use crate::wording::{self, counted, name, number, percent};

const MOST_ROWS: usize = 16;

pub fn remedies(summary: &Summary) -> Markup {
    let title = "Remedies that were tried";
    let trials = &summary.details.trials;
    let Some((_, best)) = extremes(trials, |trial| trial.gain[0]) else {
        return absent(title, "None. Trials take enough rows, error left to remove, and more than quick effort.");
    };
    let strip = |trial: &Trial| Strip {
        label: format!("{}{}", wording::action_title(trial.action), if trial.taken { " (in the model)" } else { "" }),
        detail: shortened(&trial.change, 160),
        value: wording::range(trial.gain),
        whisker: Some(trial.gain),
        dot: Some(trial.gain[0].midpoint(trial.gain[1])),
        muted: trial.gain[0] <= 0.0,
        ..Strip::default()
    };
    let rows: Vec<_> = trials.iter().take(MOST_ROWS).map(strip).collect();
    let outcome = match trials.iter().filter(|trial| trial.gain[0] > 0.0).count() {
        0 => format!("Of {} tried, none clearly helped.", counted(trials.len(), "change")),
        helped => format!(
            "Of {} tried, {helped} clearly helped. The surest is \"{}\": {}.",
            counted(trials.len(), "change"),
            shortened(&best.change, 160),
            wording::gain(Metric::loss(summary.task), best.gain),
        ),
    };
    let caption = format!(
        "{outcome} Each whisker is the 95% interval of the fall in validation {}: right of the line is better.{}",
        loss(summary),
        cut(MOST_ROWS, trials.len()),
    );
    wide_figure(title, strips(&rows, &[0.0]), &caption)
}

pub fn candidates(summary: &Summary) -> Markup {
    let Some((best, _)) = extremes(&summary.candidates, |candidate| candidate.validation_loss) else {
        return html! {};
    };
    let mut ranked: Vec<_> = summary.candidates.iter().collect();
    ranked.sort_by(|a, b| a.validation_loss.abs().total_cmp(&b.validation_loss.abs()));
    let strip = |candidate: &Candidate| Strip {
        label: match candidate.weight > 0.0 {
            true => format!("{}: {} of the model", name(&candidate.name), percent(candidate.weight)),
            false => format!("{}: not used", name(&candidate.name)),
        },
        detail: shortened(&candidate.settings, 300),
        value: number(candidate.validation_loss),
        bar: Some(candidate.validation_loss),
        muted: candidate.weight <= 0.0,
        ..Strip::default()
    };
    let rows: Vec<_> = ranked.into_iter().take(MOST_ROWS).map(strip).collect();
    let folds = match summary.split.folds {
        0 | 1 => String::new(),
        folds => format!(" over {folds} folds"),
    };
    let caption = format!(
        "Alone, {} has the lowest {}{folds}: {}. Choices were made on these {}s, so the figures are a little \
         hopeful; the test score is the one to quote.{}",
        name(&best.name),
        loss(summary),
        number(best.validation_loss),
        wording::unit(summary),
        cut(MOST_ROWS, summary.candidates.len()),
    );
    wide_figure(&format!("Validation {}", loss(summary)), strips(&rows, &[0.0]), &caption)
}
