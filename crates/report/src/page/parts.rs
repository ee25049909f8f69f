//! The building blocks of the page.

use maud::{Markup, PreEscaped, html};
use schuss_core::summary::{Metric, Summary, count};

use crate::plot::Plot;
use crate::text::shortened;

/// The name of the loss that models are chosen by.
pub fn loss(summary: &Summary) -> &'static str {
    Metric::loss(summary.task).label()
}

/// A drawing between its heading and the sentence that says what it shows. It takes half the width
/// of a large screen.
pub fn figure(title: &str, drawing: Markup, caption: &str) -> Markup {
    html! { figure { h3 { (title) } (drawing) figcaption { (caption) } } }
}

/// A [`figure`] that takes the whole width.
pub fn wide_figure(title: &str, drawing: Markup, caption: &str) -> Markup {
    html! { figure.wide { h3 { (title) } (drawing) figcaption { (caption) } } }
}

/// A [`figure`] of a plot.
pub fn plotted(title: &str, plot: Plot, caption: &str) -> Markup {
    figure(title, PreEscaped(plot.described(title).to_svg()), caption)
}

/// Stands in for a figure, and says why there is none.
pub fn absent(title: &str, reason: &str) -> Markup {
    html! { .absent.wide { h3 { (title) } p { (reason) } } }
}

/// Stands in for a figure that needs more rows.
pub fn too_few_rows(title: &str) -> Markup {
    absent(title, "There were too few rows to measure this.")
}

/// A sentence for a list that was cut; empty if it was not.
pub fn cut(shown: usize, all: usize) -> String {
    if all <= shown {
        String::new()
    } else {
        format!(" {shown} of {} are shown; the JSON summary has all.", count(all))
    }
}

/// A message of the diagnosis, which may quote users' text.
pub fn message(text: &str) -> String {
    shortened(text, 1200)
}

/// The items with the least and the greatest key, among those whose key is finite.
pub fn extremes<T: Copy>(items: impl IntoIterator<Item = T>, key: impl Fn(T) -> f64) -> Option<(T, T)> {
    items.into_iter().filter(|&item| key(item).is_finite()).map(|item| (item, item)).reduce(
        |(least, most), (item, _)| {
            (if key(item) < key(least) { item } else { least }, if key(item) > key(most) { item } else { most })
        },
    )
}

/// One row of a [`strips`] chart.
#[derive(Default)]
pub struct Strip {
    pub label: String,
    /// Small print under the label.
    pub detail: String,
    /// The measurement in words.
    pub value: String,
    /// A bar from zero to here.
    pub bar: Option<f64>,
    pub whisker: Option<[f64; 2]>,
    pub dot: Option<f64>,
    /// Whether it is drawn in grey, as a reference or as a result that may be chance.
    pub muted: bool,
}

/// Labelled bars, whiskers and dots on one scale, which reaches at least to each of `covers`.
///
/// It is HTML, not SVG, so that long names wrap.
pub fn strips(rows: &[Strip], covers: &[f64]) -> Markup {
    let marks = rows.iter().flat_map(|row| row.bar.into_iter().chain(row.dot).chain(row.whisker.into_iter().flatten()));
    let (low, high) = extremes(marks.chain(covers.iter().copied()), |value| value).unwrap_or_default();
    let place = |value: f64| {
        let share = if high > low { (value - low) / (high - low) } else { 0.0 * value };
        (0.0..=1.0).contains(&share).then_some(100.0 * share)
    };
    let mark = |class: &str, from: f64, to: f64| {
        html! {
            @if let (Some(a), Some(b)) = (place(from), place(to)) {
                span class=(class) style=(format!("left:{:.1}%;width:{:.1}%", a.min(b), (b - a).abs())) {}
            }
        }
    };
    html! {
        ul.strips {
            @for row in rows {
                li.muted[row.muted] {
                    span.name { (row.label) @if !row.detail.is_empty() { " " small { (row.detail) } } }
                    span.track aria-hidden="true" {
                        @if covers.contains(&0.0) { (mark("zero", 0.0, 0.0)) }
                        @if let Some(end) = row.bar { (mark("bar", 0.0, end)) }
                        @if let Some([from, to]) = row.whisker { (mark("whisker", from, to)) }
                        @if let Some(at) = row.dot { (mark("dot", at, at)) }
                    }
                    span.value { (row.value) }
                }
            }
        }
    }
}
