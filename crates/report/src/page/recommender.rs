//! The page of `schuss recommend`.

use maud::{Markup, html};
use schuss_core::summary::{ColumnUse, Feedback, RecommenderSummary, RecommenderTest, ScoredItem, count};

use super::parts::{Strip, cut, figure, plotted, strips, too_few_rows, wide_figure};
use super::{columns, findings, page};
use crate::Context;
use crate::plot::{Axis, Colour, Layer, Plot};
use crate::recommender::{compared, label, lead, new_items, noun, rows, subject, test_pairs};
use crate::wording::{self, capitalised, counted, number, percent};

const MOST_CANDIDATES: usize = 12;

pub fn html(summary: &RecommenderSummary, context: &Context) -> String {
    let tables = html! { (described("Users", &summary.user_columns)) (described("Items", &summary.item_columns)) };
    let sections = [
        ("scores", "Scores", "All the scores", summary.tested.as_ref().map(scores).unwrap_or_default()),
        ("examples", "Suggestions", "What some users are offered", examples(summary)),
        ("neighbours", "Neighbours", "Which items are alike", neighbours(summary)),
        ("learning", "Learning", "What more data would bring", learning(summary)),
        ("candidates", "Candidates", "The models that were compared", candidates(summary)),
        ("columns", "Columns", "How each column was read", tables),
    ];
    let title = format!("Recommending from {}", wording::source(&summary.source));
    page(&title, &subject(summary), verdict(summary), sections, context)
}

/// A loss as the score that people know.
fn shown(summary: &RecommenderSummary, loss: f64) -> f64 {
    if summary.feedback == Feedback::Implicit { 1.0 - loss } else { loss }
}

fn direction(summary: &RecommenderSummary) -> &'static str {
    if summary.feedback == Feedback::Implicit { "higher is better" } else { "lower is better" }
}

fn verdict(summary: &RecommenderSummary) -> Markup {
    html! {
        section #verdict aria-label="Verdict" {
            @if let Some(tested) = &summary.tested {
                @let bar = |(name, scores): (&str, schuss_core::summary::RecommenderScores)| {
                    let value = shown(summary, scores.loss());
                    Strip { label: name.to_owned(), value: number(value), bar: Some(value), muted: name != "Model", ..Strip::default() }
                };
                p.score {
                    strong { (capitalised(lead(summary))) " " (number(shown(summary, tested.test.loss()))) } " "
                    span.aside { "on " (noun(summary)) "s that it had not seen; " (direction(summary)) }
                }
                (strips(&Vec::from_iter(compared(tested).into_iter().take(2).map(bar)), &[0.0]))
            } @else {
                p.score { strong { "Not tested" } }
            }
            dl {
                dt { "Model" } dd { (capitalised(&summary.model)) "." }
                dt { "Lists" } dd { (summary.retrieval) }
                @if let Some(tested) = &summary.tested {
                    dt { "Test" } dd { (test_pairs(summary, tested)) }
                    @if let Some(sentence) = new_items(summary, tested) { dt { "New items" } dd { (sentence) } }
                }
            }
        }
        (findings::sections(&summary.findings))
    }
}

fn scores(tested: &RecommenderTest) -> Markup {
    html! {
        .wide {
            table.scores.baselines[tested.bias_baseline.is_some()] {
                thead {
                    tr {
                        th { "Score" } th.num { "Model" } th.num { "95% interval" }
                        @for (name, _) in &compared(tested)[1..] { th.num { (name) } }
                        th.rest { "Meaning" }
                    }
                }
                tbody {
                    @for row in rows(tested) {
                        tr {
                            th scope="row" { (row.name) }
                            td.num { strong { (row.values[0]) } }
                            td.num { @if let Some(ends) = row.interval { (wording::range(ends)) } }
                            @for value in &row.values[1..] { td.num { (value) } }
                            td.rest { (row.meaning) }
                        }
                    }
                }
            }
            p.aside {
                @if tested.bias_baseline.is_some() { "Biases are a mean, plus one number for each user and one for each item. " }
                "Popularity offers everyone the items that most users have. A suggestion that a user never came across \
                 counts as a miss, so these scores understate what a list is worth."
            }
        }
    }
}

fn list(items: &[ScoredItem], heading: &str, value: impl Fn(f64) -> String) -> Markup {
    html! {
        table {
            thead { tr { th { "Item" } th.num { (heading) } } }
            tbody { @for item in items { tr { td { (label(item)) } td.num { (value(item.score)) } } } }
        }
    }
}

fn examples(summary: &RecommenderSummary) -> Markup {
    let [given, predicted] = match summary.feedback {
        Feedback::Ratings => ["Rating", "Predicted"],
        Feedback::Likes => ["Liked", "Probability"],
        Feedback::Implicit => ["Count", "Score"],
    };
    html! {
        @for example in &summary.examples {
            @let user = wording::quoted(&example.user);
            @let own = list(&example.favourites, given, |value| (value as f32).to_string());
            (figure(&format!("User {user} has"), own, &format!("The top of {}.", counted(example.rows, noun(summary)))))
            @let caption = if example.suggestions.is_empty() { "No item is left." } else { "" };
            (figure(&format!("User {user} is offered"), list(&example.suggestions, predicted, number), caption))
        }
    }
}

fn neighbours(summary: &RecommenderSummary) -> Markup {
    html! {
        @for example in summary.neighbours.iter().filter(|example| !example.similar.is_empty()) {
            @let similar = list(&example.similar, "Similarity", |value| format!("{value:.2}"));
            @let caption = format!("It has {}.", counted(example.of.score as usize, noun(summary)));
            (figure(&format!("Like {}", label(&example.of)), similar, &caption))
        }
    }
}

fn learning(summary: &RecommenderSummary) -> Markup {
    let (title, curve, name) = ("Learning curve", &summary.learning_curve, lead(summary));
    let [first, .., before, last] = curve[..] else { return too_few_rows(title) };
    let own = curve.iter().map(|point| [point.rows as f64, shown(summary, point.validation_loss)]);
    let simple = curve.iter().map(|point| [point.rows as f64, shown(summary, point.baseline_loss)]);
    let baseline = if summary.feedback == Feedback::Implicit { "popularity" } else { "biases" };
    let plot =
        Plot::new(Axis::log(format!("{}s learnt from", noun(summary))), Axis::linear(format!("validation {name}")))
            .with(Layer::line(own).named("model"))
            .with(Layer::line(simple).colour(Colour::Grey).dashed().named(baseline));
    let [start, middle, end] = [first, before, last].map(|point| shown(summary, point.validation_loss));
    let trend = match (end / middle - 1.0).abs() {
        change if change > 0.01 && change.is_finite() && last.validation_loss < before.validation_loss => {
            format!("The last doubling improved it by {}, so more should help.", percent(change))
        }
        _ => "The last doubling brought no clear gain.".to_owned(),
    };
    let (start, end, few, all) = (number(start), number(end), count(first.rows), count(last.rows));
    plotted(
        title,
        plot,
        &format!("With the chosen settings, {name} goes from {start} at {few} to {end} at {all}. {trend}"),
    )
}

fn candidates(summary: &RecommenderSummary) -> Markup {
    if summary.candidates.is_empty() {
        return html! {};
    }
    let mut trials = Vec::from_iter(&summary.candidates);
    trials.sort_by(|a, b| a.validation_loss.total_cmp(&b.validation_loss));
    let dots = trials.iter().take(MOST_CANDIDATES).map(|trial| Strip {
        label: capitalised(&trial.name),
        value: format!("{:.4}", shown(summary, trial.validation_loss)),
        dot: Some(shown(summary, trial.validation_loss)),
        muted: trial.name != summary.model,
        ..Strip::default()
    });
    let caption = format!("The best come first; {}.{}", direction(summary), cut(MOST_CANDIDATES, trials.len()));
    wide_figure(&format!("Validation {}", lead(summary)), strips(&Vec::from_iter(dots), &[]), &caption)
}

fn described(title: &str, columns: &[ColumnUse]) -> Markup {
    html! { @if !columns.is_empty() { .wide { h3 { (title) } (columns::table(columns, None)) } } }
}
