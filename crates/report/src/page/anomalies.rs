//! The page of an anomaly detector.

use maud::{Markup, html};
use schuss_core::summary::{Anomalies, Cause, LabelledTest, Metric, ScoredRow, count};

use super::parts::{Strip, cut, figure, message, plotted, strips, wide_figure};
use super::{classes, columns, findings, page};
use crate::Context;
use crate::anomalies::{self as words, level};
use crate::plot::{Axis, Colour, Layer, Marker, Plot};
use crate::text::printable;
use crate::wording::{self, capitalised, counted, interval, name, percent, quoted, score};

const MOST_ROWS: usize = 200;
const MOST_CAUSES: usize = 10;

pub fn html(summary: &Anomalies, context: &Context) -> String {
    let scores = html! { (by_rank(summary)) (along_the_file(summary)) };
    let causes = html! { (causes(summary)) (view(summary)) };
    let labelled = html! { @if let Some(labelled) = &summary.labelled { (test(labelled)) } };
    let sections = [
        ("scores", "Scores", "How far the strangest rows stand out", scores),
        ("causes", "Causes", "What makes them strange", causes),
        ("test", "Test", "How well it finds the known anomalies", labelled),
        ("columns", "Columns", "How each column was read", columns::table(&summary.columns, None)),
    ];
    let title = format!("Anomalies in {}", wording::source(&summary.source));
    page(&title, &words::subject(summary), verdict(summary), sections, context)
}

fn verdict(summary: &Anomalies) -> Markup {
    html! {
        section #verdict aria-label="Verdict" {
            p.score {
                span.eyebrow { "Anomalies" } " "
                strong { (count(summary.anomalies)) } " "
                span.aside { "of " (counted(summary.rows, "row")) }
            }
            p.lead { (words::found(summary)) }
            dl {
                dt { "Threshold" } dd { (words::threshold(summary)) }
                dt { "Method" } dd { (words::method(summary)) }
                @if let Some(labelled) = &summary.labelled { dt { "Test" } dd { (words::tested(labelled)) } }
            }
        }
        @if let Some(labelled) = &summary.labelled {
            section #next {
                h2 { "Would a classifier do better?" }
                p { (words::supervision(labelled)) }
                @if let Some(command) = words::fit_command(labelled) { pre { (printable(command)) } }
            }
        }
        @if !summary.strangest.is_empty() { section #strangest { h2 { "The strangest rows" } (strangest(summary)) } }
        (findings::sections(&summary.findings))
    }
}

fn strangest(summary: &Anomalies) -> Markup {
    let rows = &summary.strangest[..summary.strangest.len().min(MOST_ROWS)];
    html! {
        table.cards.reasons {
            thead { tr { th { "Line" } th { "Score" } th { "Why" } } }
            tbody {
                @for row in rows {
                    tr.muted[!row.anomaly] {
                        td.key data-label="Line" {
                            (row.line) @if let Some(id) = words::known_as(summary, row) { " " small { (id) } }
                        }
                        td.key data-label="Score" {
                            (level(row.score)) @if let Some(label) = words::labelled_as(row) { " " small { (label) } }
                        }
                        td.why { @for reason in &row.reasons { p { (message(&reason.message)) } } }
                    }
                }
            }
        }
        p.aside {
            "“Usually” covers nine rows in ten."
            @if rows.len() > summary.anomalies { " Rows in grey are below the threshold." }
            @if rows.len() < summary.anomalies { " The JSON summary has the lines of all " (count(summary.anomalies)) "." }
            (cut(rows.len(), summary.strangest.len()))
        }
    }
}

fn threshold(summary: &Anomalies) -> Layer {
    Layer::horizontal(summary.threshold).colour(Colour::Grey).dashed().named("threshold")
}

/// The sampled rows that have a place, with the anomalies on top.
fn dots(plot: Plot, summary: &Anomalies, place: impl Fn(&ScoredRow) -> Option<[f64; 2]>) -> Plot {
    let of = |anomalous: bool| {
        summary.details.sample.iter().filter(move |row| (row.score > summary.threshold) == anomalous).filter_map(&place)
    };
    let plot = plot.with(Layer::points(of(false)).named("ordinary"));
    match summary.anomalies {
        0 => plot,
        _ => plot.with(Layer::points(of(true)).colour(Colour::Orange).marker(Marker::Triangle).named("anomaly")),
    }
}

fn sampled(summary: &Anomalies) -> &'static str {
    if summary.details.sample.len() < summary.rows { " A sample of the rows is drawn." } else { "" }
}

fn by_rank(summary: &Anomalies) -> Markup {
    let plot = Plot::new(Axis::log("rank, from the strangest"), Axis::linear("score"))
        .with(threshold(summary))
        .with(Layer::line(summary.details.ranks.iter().copied()));
    let caption = "A steep drop parts a few rows from all others, and is a natural place for the threshold. \
                   Without one, rows only grow stranger by degrees.";
    plotted("Scores by rank", plot, caption)
}

fn along_the_file(summary: &Anomalies) -> Markup {
    let plot = Plot::new(Axis::counting("line"), Axis::linear("score")).with(threshold(summary));
    let caption =
        format!("Anomalies on neighbouring lines often have one cause, such as a bad batch.{}", sampled(summary));
    plotted("Scores along the file", dots(plot, summary, |row| Some([row.line as f64, row.score])), &caption)
}

fn causes(summary: &Anomalies) -> Markup {
    let Some(chief) = summary.causes.first().filter(|chief| chief.share > 0.0) else { return html! {} };
    let strip = |cause: &Cause| Strip {
        label: name(&cause.column),
        value: percent(cause.share),
        bar: Some(cause.share),
        ..Strip::default()
    };
    let rows: Vec<_> = summary.causes.iter().take(MOST_CAUSES).map(strip).collect();
    let caption = format!(
        "{} makes up {} of the strangest rows' scores.{}",
        quoted(&chief.column),
        percent(chief.share),
        cut(rows.len(), summary.causes.len())
    );
    figure("Share of the strangeness", html! { .compact { (strips(&rows, &[0.0])) } }, &caption)
}

fn view(summary: &Anomalies) -> Markup {
    let Some([across, up]) = &summary.details.view else { return html! {} };
    let plot = dots(Plot::new(Axis::linear(name(across)), Axis::linear(name(up))), summary, |row| row.place);
    let caption =
        format!("An anomaly that lies among the ordinary rows is strange in other columns.{}", sampled(summary));
    plotted("The two columns of numbers that matter most", plot, &caption)
}

fn test(labelled: &LabelledTest) -> Markup {
    let measured = labelled.test.0.iter().map(|(&metric, &value)| {
        let ends = labelled.test_interval.get(&metric).copied();
        Strip {
            label: capitalised(metric.label()),
            detail: ends.map(|ends| interval(metric, ends)).unwrap_or_default(),
            value: score(metric, value),
            whisker: ends,
            dot: Some(value),
            ..Strip::default()
        }
    });
    let tried = labelled.candidates.iter().enumerate().map(|(place, candidate)| Strip {
        label: candidate.name.to_owned(),
        detail: candidate.description.to_owned(),
        value: score(Metric::F1, candidate.validation_f1),
        bar: Some(candidate.validation_f1),
        muted: place > 0,
        ..Strip::default()
    });
    let (ranking, split) = (&labelled.ranking, labelled.split);
    let on_test = format!(
        "With 95% intervals, on {} that played no part in any choice. They are weighted so that anomalies are {} of \
         them, as of all labelled rows.",
        counted(split.test_rows, "row"),
        percent(ranking.share),
    );
    let on_validation = format!(
        "Each learnt from {} with no known anomaly among them. Each F1 is at the best threshold for the validation \
         rows, so it is hopeful.",
        counted(split.training_rows, "row"),
    );
    html! {
        (wide_figure("Test scores", strips(&measured.collect::<Vec<_>>(), &[0.0, 1.0]), &on_test))
        (classes::roc(ranking, &ranking.points, labelled.test.get(Metric::RocAuc), "row"))
        (classes::precision_recall(ranking, &ranking.points, "row"))
        (wide_figure("F1 of each method", strips(&tried.collect::<Vec<_>>(), &[0.0, 1.0]), &on_validation))
    }
}
