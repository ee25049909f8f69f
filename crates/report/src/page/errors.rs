//! A regression's misses, and any model's worst rows and weak segments.

use maud::{Markup, html};
use schuss_core::summary::{FindingKind, Segment, Severity, Summary, WrongRow};

use super::parts::{Strip, absent, cut, extremes, loss, plotted, strips, too_few_rows, wide_figure};
use crate::plot::{Axis, Colour, Layer, Plot};
use crate::text::shortened;
use crate::wording::{self, counted, name, number, percent, quoted};

const MOST_POINTS: usize = 1000;
const MOST_ROWS: usize = 10;
const MOST_CELLS: usize = 6;
const MOST_SEGMENTS: usize = 6;
/// With fewer rows than this, a spread is too uncertain to remark on.
const ROWS_FOR_A_PATTERN: usize = 60;

pub fn residuals(summary: &Summary) -> Markup {
    let title = "Predicted against actual";
    let finite =
        summary.details.actual_and_predicted.iter().filter(|[actual, predicted]| (actual - predicted).is_finite());
    let mut pairs: Vec<[f64; 2]> = finite.take(MOST_POINTS).copied().collect();
    pairs.sort_by(|a, b| a[1].total_cmp(&b[1]));
    let Some((low, high)) = extremes(pairs.iter().flatten().copied(), |value| value) else {
        return too_few_rows(title);
    };
    let misses: Vec<_> = pairs.iter().map(|[actual, predicted]| actual - predicted).collect();

    let target = name(&summary.target);
    let predicted = || Axis::linear(format!("predicted {target}"));
    let scatter = Plot::new(predicted(), Axis::linear(format!("actual {target}")))
        .with(Layer::guide([low, low], [high, high]).colour(Colour::Grey).dashed().named("a perfect prediction"))
        .with(Layer::points(pairs.iter().map(|&[actual, predicted]| [predicted, actual])));
    let residuals = Plot::new(predicted(), Axis::linear("actual minus predicted"))
        .with(Layer::horizontal(0.0).colour(Colour::Grey).dashed().named("no miss"))
        .with(Layer::points(pairs.iter().zip(&misses).map(|(pair, &miss)| [pair[1], miss])));
    html! {
        (plotted(title, scatter, &sizes(&misses)))
        (plotted("Residuals", residuals, &(lean(&misses) + &pattern(&misses))))
    }
}

/// The size that a share of the misses stay within.
fn within(misses: &[f64], share: f64) -> f64 {
    let mut sizes: Vec<_> = misses.iter().map(|miss| miss.abs()).collect();
    sizes.sort_by(f64::total_cmp);
    sizes[((share * sizes.len() as f64).ceil() as usize).clamp(1, sizes.len()) - 1]
}

fn sizes(misses: &[f64]) -> String {
    let [half, most, all] = [0.5, 0.9, 1.0].map(|share| number(within(misses, share)));
    let rows = counted(misses.len(), "test row");
    match misses.len() {
        ..20 => format!("On {rows}, the largest miss is {all}."),
        _ => format!(
            "Of the {rows} shown, half are predicted within {half} and nine in ten within {most}. \
             The largest miss is {all}."
        ),
    }
}

fn mean_and_error(values: &[f64]) -> (f64, f64) {
    let rows = values.len() as f64;
    let mean = values.iter().sum::<f64>() / rows;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (rows - 1.0) / rows).sqrt())
}

fn lean(misses: &[f64]) -> String {
    let (mean, error) = mean_and_error(misses);
    let lean = format!(
        "On average the predictions are {} too {}",
        number(mean.abs()),
        if mean > 0.0 { "low" } else { "high" }
    );
    match misses.len() {
        _ if mean == 0.0 => "On average the predictions are neither too high nor too low.".to_owned(),
        ..20 => format!("{lean}, but these rows are too few to show a pattern."),
        _ if mean.abs() > 2.1 * error => format!("{lean}, which is more than chance would usually give."),
        _ => format!("{lean}, which chance can explain."),
    }
}

/// Compares the misses of the lowest and the highest third of the predictions, which are in order.
fn pattern(misses: &[f64]) -> String {
    if misses.len() < ROWS_FOR_A_PATTERN {
        return String::new();
    }
    let third = misses.len() / 3;
    let thirds = [&misses[..third], &misses[misses.len() - third..]];
    let [(low, low_error), (high, high_error)] = thirds.map(mean_and_error);
    if (high - low).abs() > 3.0 * low_error.hypot(high_error) {
        let (low, high) = (number(low), number(high));
        return format!(
            " The residuals slope: their mean is {low} for the lowest third of the predictions, and {high} \
             for the highest."
        );
    }
    let [low, high] = thirds.map(|part| number(within(part, 0.5)));
    format!(" The median miss is {low} for the lowest third of the predictions, and {high} for the highest.")
}

pub fn worst(summary: &Summary) -> Markup {
    let title = "The worst errors";
    let Some(worst) = &summary.details.worst_errors else { return too_few_rows(title) };
    let Some(first) = worst.rows.first() else { return absent(title, "No row was predicted badly enough to list.") };
    let rows = &worst.rows[..worst.rows.len().min(MOST_ROWS)];
    let with_probability = rows.iter().any(|row| row.probability_of_actual.is_some());

    let mut header = vec!["Line".to_owned(), "Actual".to_owned(), "Predicted".to_owned()];
    header.extend(with_probability.then(|| "Chance given to actual".to_owned()));
    let fixed = header.len();
    header.extend(worst.columns.iter().take(MOST_CELLS).map(|column| shortened(column, 40)));
    let cells = |row: &WrongRow| {
        let mut cells = vec![row.line.to_string(), name(&row.actual), name(&row.predicted)];
        cells.extend(with_probability.then(|| row.probability_of_actual.map(percent).unwrap_or_default()));
        cells.extend(row.cells.iter().take(header.len() - fixed).map(|cell| shortened(cell, 120)));
        cells
    };
    let table = html! {
        table.cards {
            thead { tr { @for heading in &header { th.short[heading.len() <= 12] { (heading) } } } }
            tbody {
                @for row in rows {
                    tr {
                        @for (index, (heading, cell)) in header.iter().zip(cells(row)).enumerate() {
                            td.key[index < fixed].short[cell.len() <= 10] data-label=(heading) { (cell) }
                        }
                    }
                }
            }
        }
    };
    let shown = if with_probability { quoted } else { name };
    let caption = format!(
        "The worst is line {}, where {} is {} and the model said {}. These are validation and test rows, each \
         predicted without having been learnt from. Look for slips in them, and for something they share that no \
         column records.",
        first.line,
        quoted(&summary.target),
        shown(&first.actual),
        shown(&first.predicted),
    );
    wide_figure(title, table, &caption)
}

pub fn segments(summary: &Summary) -> Markup {
    let title = "Weak segments";
    let segments = &summary.details.segments;
    let Some(first) = segments.first() else {
        let is_problem = |kind| wording::found(summary, kind).is_some_and(|found| found.severity == Severity::Problem);
        if is_problem(FindingKind::Leak) || is_problem(FindingKind::NoSignal) {
            return absent(title, "They are not looked for until the problem at the top of the page is settled.");
        }
        if summary.rows < ROWS_FOR_A_PATTERN {
            return too_few_rows(title);
        }
        let rows = counted(summary.rows, "row");
        return absent(title, &format!("No part of the table has clearly larger errors, as far as {rows} can show."));
    };
    let described = |segment: &Segment| format!("{} {}", quoted(&segment.column), shortened(&segment.condition, 120));
    let strip = |label, loss| Strip { label, value: number(loss), bar: Some(loss), ..Strip::default() };
    let pair = |segment: &Segment| {
        let inside = strip(format!("{} ({})", described(segment), counted(segment.rows, "row")), segment.loss);
        [inside, Strip { muted: true, ..strip("all other rows".to_owned(), segment.loss_elsewhere) }]
    };
    let rows: Vec<_> = segments.iter().take(MOST_SEGMENTS).flat_map(pair).collect();
    let caption = format!(
        "Where {}, the {} is {}, against {} elsewhere. Trust predictions there less.{}",
        described(first),
        loss(summary),
        number(first.loss),
        number(first.loss_elsewhere),
        cut(MOST_SEGMENTS, segments.len()),
    );
    wide_figure(title, html! { .pairs { (strips(&rows, &[0.0])) } }, &caption)
}
