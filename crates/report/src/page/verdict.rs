//! The top of the page: the score against the baseline, the problems and the next steps.

use maud::{Markup, html};
use schuss_core::summary::{Action, Advice, Evidence, Finding, FindingKind, Metric, Severity, Summary};

use super::findings::articles;
use super::parts::{Strip, cut, message, strips};
use crate::text::printable;
use crate::wording::{self, capitalised, number, percent, quoted, score};

const MOST_STEPS: usize = 6;

pub fn verdict(summary: &Summary) -> Markup {
    let of = |severity| summary.findings.iter().filter(|finding| finding.severity == severity).collect::<Vec<_>>();
    let (problems, notes) = (of(Severity::Problem), of(Severity::Note));
    let findings = |findings: &[_], class| {
        articles(findings, class, |finding| match &summary.details.images {
            Some(images) => super::images::files(images, finding),
            None => score_without(summary, finding),
        })
    };
    html! {
        section #verdict aria-label="Verdict" { (headline(summary)) }
        section #problems {
            h2 { "Problems" }
            @if problems.is_empty() { p { "The checks found nothing that you must act on." } }
            (findings(&problems, "problem"))
        }
        section #next {
            h2 { "What to try next" }
            @if summary.advice.is_empty() { p { "The measurements point to no step that would clearly help." } }
            ol.steps { @for advice in summary.advice.iter().take(MOST_STEPS) { (step(summary, advice)) } }
            @if summary.advice.len() > MOST_STEPS { p.aside { (cut(MOST_STEPS, summary.advice.len())) } }
        }
        @if !notes.is_empty() { section #notes { h2 { "Worth knowing" } (findings(&notes, "note")) } }
    }
}

fn headline(summary: &Summary) -> Markup {
    let leak = wording::found(summary, FindingKind::Leak);
    html! {
        @if let Some(leak) = leak {
            p.alarm {
                strong { "This score may be too good to be true. " }
                "The table seems to give the answer away through " (wording::names(&leak.columns)) ". "
                a href="#problems" { "See the evidence." }
            }
        }
        @if let Some((metric, value)) = wording::leading(summary.metric, &summary.test) {
            @let ends = summary.test_interval.get(&metric).copied().filter(|[low, high]| (high - low).is_finite());
            p.score {
                span.eyebrow { (capitalised(metric.label())) } " "
                strong { (score(metric, value)) } " "
                @if let Some(ends) = ends { span.aside { "95% interval " (wording::interval(metric, ends)) } }
            }
            p.lead { (in_plain_words(summary, metric, value)) " " (against_baseline(summary, metric, value, ends)) }
            (comparison(summary, metric, value, ends, leak))
        } @else {
            p.lead { "There were too few rows to score the model." }
        }
        dl {
            dt { "Tested on" }
            dd { (capitalised(&wording::tested_on(summary))) ", which played no part in choosing the model." }
            dt { "Model" }
            dd {
                (capitalised(&message(&summary.model))) "."
                @if let Some(rule) = &summary.decision { " It " (wording::decision(rule)) "." }
            }
        }
    }
}

fn in_plain_words(summary: &Summary, metric: Metric, value: f64) -> String {
    let (target, share, unit) = (quoted(&summary.target), percent(value), wording::unit(summary));
    let positive = summary.details.ranking.as_ref().map(|ranking| &ranking.positive);
    let positive = positive.or(summary.decision.as_ref().map(|rule| &rule.positive)).map(|class| quoted(class));
    match (metric, positive) {
        (Metric::Rmse | Metric::Mse, _) => {
            let root = number(if metric == Metric::Mse { value.sqrt() } else { value });
            let plain = summary.test.get(Metric::Mae).map(|mean| format!("{} on average, or ", number(mean)));
            format!("Predictions of {target} miss by {}{root} when large misses weigh more.", plain.unwrap_or_default())
        }
        (Metric::Mae, _) => format!("Predictions of {target} miss by {} on average.", number(value)),
        (Metric::R2, _) if value > 0.0 => format!("The model explains {share} of the variance of {target}."),
        (Metric::R2, _) => format!("The model explains none of the variance of {target}."),
        (Metric::Accuracy, _) => format!("The model gets {share} of the test {unit}s right."),
        (Metric::ErrorRate, _) => format!("The model gets {share} of the test {unit}s wrong."),
        (Metric::BalancedAccuracy, _) => format!("In the average class, the model gets {share} of the {unit}s right."),
        (Metric::LogLoss, _) => {
            format!("The model typically gives the right class a probability of {}.", percent((-value).exp()))
        }
        (Metric::F1 | Metric::Precision | Metric::Recall, Some(class))
            if let Some(recall) = summary.test.get(Metric::Recall)
                && let Some(precision) = summary.test.get(Metric::Precision) =>
        {
            let (recall, precision) = (percent(recall), percent(precision));
            format!(
                "The model finds {recall} of the {unit}s where {target} is {class}, and {precision} of those that it \
                 picks are right."
            )
        }
        _ => super::scores::meaning(metric, summary),
    }
}

fn against_baseline(summary: &Summary, metric: Metric, value: f64, ends: Option<[f64; 2]>) -> String {
    let Some(baseline) = summary.baseline.get(metric).filter(|baseline| baseline.is_finite()) else {
        return String::new();
    };
    let better = value != baseline && (value < baseline) == metric.lower_is_better();
    let rival = format!("{}, whose {} is {}", wording::baseline(metric), metric.label(), score(metric, baseline));
    match ends {
        Some([low, high]) if (low..=high).contains(&baseline) => {
            format!("By this score it cannot be told apart from {rival}.")
        }
        Some(_) if better && wording::found(summary, FindingKind::NoSignal).is_none() => {
            format!("That is clearly better than {rival}.")
        }
        _ if better => format!("That is better than {rival}, though it may be chance."),
        _ => format!("That is no better than {rival}."),
    }
}

fn comparison(summary: &Summary, metric: Metric, value: f64, ends: Option<[f64; 2]>, leak: Option<&Finding>) -> Markup {
    let strip =
        |label: String, value| Strip { label, value: score(metric, value), bar: Some(value), ..Strip::default() };
    let mut rows = vec![Strip { whisker: ends, ..strip("This model".into(), value) }];
    rows.extend(leak.and_then(|leak| {
        Some(strip(format!("Without {}", wording::names(&leak.columns)), leak.test_without.as_ref()?.get(metric)?))
    }));
    rows.extend(summary.baseline.get(metric).map(|value| Strip { muted: true, ..strip("Baseline".into(), value) }));
    let (covers, direction) =
        if metric.lower_is_better() { (&[0.0][..], "Lower") } else { (&[0.0, 1.0][..], "Higher") };
    html! {
        (strips(&rows, covers))
        p.aside {
            (direction) " is better."
            @if ends.is_some() { " The whisker is the 95% interval: the likely score on many more such " (wording::unit(summary)) "s." }
        }
    }
}

fn score_without(summary: &Summary, finding: &Finding) -> Markup {
    let without = finding.test_without.as_ref().and_then(|scores| wording::leading(summary.metric, scores));
    // The message gives the loss, and the verdict shows a leak's leading score.
    let is_news = |&(metric, _): &_| metric != Metric::loss(summary.task) && finding.kind != FindingKind::Leak;
    let Some((metric, value)) = without.filter(is_news) else { return html! {} };
    let with = summary.test.get(metric).map(|with| format!(", against {} for this model", score(metric, with)));
    html! {
        p.aside {
            "Test " (metric.label()) " without " (wording::names(&finding.columns)) ": "
            strong { (score(metric, value)) } (with.unwrap_or_default()) "."
        }
    }
}

fn step(summary: &Summary, advice: &Advice) -> Markup {
    let source = match advice.evidence {
        Evidence::Tried => "Tried on validation rows",
        Evidence::Extrapolated => "Extrapolated, not tried",
    };
    html! {
        li {
            @match (advice.action, &summary.details.images) {
                (Action::MoreRows, Some(_)) => h3 { "More images" },
                (Action::NewFeatures, Some(_)) => h3 { "Better images" },
                (action, _) => h3 { (wording::action_title(action)) },
            }
            p { (message(&advice.message)) }
            @if let Some(gain) = advice.gain {
                p.gain { (source) ": " (wording::gain(Metric::loss(summary.task), gain)) "." }
            }
            @if let Some(command) = wording::command(advice) { pre { (printable(&command)) } }
        }
    }
}
