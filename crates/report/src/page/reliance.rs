//! Which columns the model relies on, and how.

use maud::{Markup, html};
use schuss_core::summary::{Dependence, Importance, Summary, count};

use super::curves::thinned;
use super::parts::{Strip, absent, cut, extremes, figure, loss, plotted, strips, too_few_rows, wide_figure};
use crate::plot::{Axis, Layer, Plot};
use crate::wording::{counted, name, number, percent, quoted};

const MOST_COLUMNS: usize = 12;
const MOST_DEPENDENCES: usize = 6;
const MOST_CATEGORIES: usize = 12;

pub fn importance(summary: &Summary) -> Markup {
    let title = "Importance";
    let columns = &summary.details.importance;
    let Some((_, top)) = extremes(columns, |column| column.rise) else { return too_few_rows(title) };
    let matters = |column: &Importance| column.rise > 2.0 * column.error;
    let strip = |column: &Importance| Strip {
        label: name(&column.column),
        value: number(column.rise),
        bar: Some(column.rise),
        whisker: Some([column.rise - 2.0 * column.error, column.rise + 2.0 * column.error]),
        muted: !matters(column),
        ..Strip::default()
    };
    let rows: Vec<_> = columns.iter().take(MOST_COLUMNS).map(strip).collect();
    let (loss, all) = (loss(summary), counted(columns.len(), "column"));
    let outcome = match columns.iter().filter(|column| matters(column)).count() {
        0 => format!("Of {all}, none clearly raises the {loss} when its values are shuffled."),
        clear => format!(
            "Shuffling {} raises the {loss} most, by {}. The rise is clear for {} of {all}.",
            quoted(&top.column),
            number(top.rise),
            count(clear),
        ),
    };
    let caption = format!(
        "{outcome} Whiskers span two standard errors each way. Columns that say the same thing can hide each \
         other's importance.{}",
        cut(MOST_COLUMNS, columns.len()),
    );
    wide_figure(title, strips(&rows, &[0.0]), &caption)
}

pub fn dependence(summary: &Summary) -> Markup {
    let all = &summary.details.dependence;
    let shown = &all[..all.len().min(MOST_DEPENDENCES)];
    // One scale for all, so that a weak effect looks weak.
    let predictions = shown.iter().flat_map(|dependence| dependence.predictions.iter().copied());
    let Some((low, high)) = extremes(predictions, |prediction| prediction) else {
        let title = "Partial dependence";
        return match summary.details.importance.is_empty() {
            true => too_few_rows(title),
            false => absent(title, "The model relies on no number, date or category column that could be varied."),
        };
    };
    html! {
        .wide.intro {
            h3 { "Partial dependence" }
            p.aside {
                "The mean prediction as one column is varied and the others keep their values, all on one scale. "
                "This describes the model; it does not show that the column is a cause."
            }
        }
        @for dependence in shown { (effect(summary, dependence, [low, high])) }
    }
}

fn effect(summary: &Summary, dependence: &Dependence, [low, high]: [f64; 2]) -> Markup {
    let column = name(&dependence.column);
    let (outcome, shown): (_, fn(f64) -> String) = match &dependence.class {
        Some(class) => (format!("probability of {}", quoted(class)), percent),
        None => (format!("predicted {}", quoted(&summary.target)), number),
    };
    let values = dependence.labels.iter().zip(dependence.predictions.iter().copied());
    let values: Vec<_> = values.filter(|(_, prediction)| prediction.is_finite()).collect();
    let Some((least, most)) = extremes(values.iter().copied(), |value| value.1) else { return html! {} };

    let value = if dependence.positions.is_empty() { quoted } else { name };
    let at = |(label, prediction): (&String, f64)| format!("{} at {}", shown(prediction), value(label));
    let mut caption = if shown(least.1) == shown(most.1) {
        format!("The mean {outcome} stays near {} at every value.", shown(least.1))
    } else {
        format!("The mean {outcome} ranges from a low of {} to a high of {}.", at(least), at(most))
    };

    if dependence.positions.is_empty() {
        let strip = |&(label, prediction): &(&String, f64)| Strip {
            label: name(label),
            value: shown(prediction),
            dot: Some(prediction),
            ..Strip::default()
        };
        let rows: Vec<_> = values.iter().take(MOST_CATEGORIES).map(strip).collect();
        caption += &cut(MOST_CATEGORIES, values.len());
        return figure(&column, html! { .compact { (strips(&rows, &[low, high])) } }, &caption);
    }
    let positions = || dependence.positions.iter().copied();
    let mut x = Axis::linear(&column);
    if summary.columns.iter().any(|other| other.name == dependence.column && other.kind == "date") {
        x = x.labelled(positions().zip(dependence.labels.iter().cloned()));
    }
    let points: Vec<_> = positions().zip(&dependence.predictions).map(|(x, &y)| [x, y]).collect();
    let plot = Plot::new(x, Axis::linear(&outcome).covering(low, high)).with(Layer::line(thinned(&points)));
    plotted(&column, plot.sized(360, 200), &caption)
}
