//! The report of `schuss reduce`.

use maud::{Markup, PreEscaped, html};
use schuss_core::summary::{Loading, Reduction, View, count};

use super::parts::{Strip, cut, figure, plotted, strips, wide_figure};
use super::{columns, findings, page};
use crate::plot::{Axis, Colour, Figure, Layer, Marker, Plot};
use crate::screen::{Ink, Screen};
use crate::text::shortened;
use crate::wording::{self, counted, listed, name, percent, quoted};
use crate::{Context, Report};

const TOLD_COMPONENTS: usize = 5;
const DRAWN_COMPONENTS: usize = 6;
const DRAWN_LOADINGS: usize = 10;
const DRAWN_COLUMNS: usize = 15;
/// The variance curve is drawn through at most about so many points.
const CURVE_POINTS: usize = 200;

impl Report for Reduction {
    fn terminal(&self, context: &Context) -> String {
        let mut screen = Screen::new(context);
        screen.heading(&format!("{}: {}", wording::source(&self.source), shape(self)));
        screen.gap();
        screen.entry("Kept", Ink::Label, &format!("{} {}", outcome(self), milestones(self)));
        for (number, loadings) in self.loadings.iter().enumerate().take(TOLD_COMPONENTS) {
            let text = format!("{}. {}", percent(self.variance_shares[number]), meaning(loadings));
            screen.entry(&format!("pc{}", number + 1), Ink::Label, &text);
        }
        if let Some(text) = most_lost(self) {
            screen.entry("Lost", Ink::Label, &text);
        }
        screen.gap();
        screen.few_findings(&self.findings.iter().collect::<Vec<_>>(), context);
        screen.gap();
        screen.files(context);
        screen.finish()
    }

    fn html(&self, context: &Context) -> String {
        let verdict = html! {
            section #verdict aria-label="Verdict" {
                p.score {
                    span.eyebrow { "Components" } " " strong { (count(self.components)) } " "
                    span.aside { "from " (counted(self.features, "feature")) }
                }
                p.lead { (outcome(self)) " " (milestones(self)) }
                dl {
                    @for (number, loadings) in self.loadings.iter().enumerate().take(TOLD_COMPONENTS) {
                        dt { (titled(self, number)) }
                        dd { (meaning(loadings)) }
                    }
                }
            }
            (findings::sections(&self.findings))
        };
        let sections = [
            ("views", "Views", "The rows in the first components", views(self)),
            ("variance", "Variance", "How many components it takes", variance(self)),
            ("loadings", "Loadings", "What each component is made of", loadings(self)),
            ("columns", "Columns", "How each column was read", columns::table(&self.columns, None)),
        ];
        let title = format!("Principal components of {}", wording::source(&self.source));
        page(&title, &shape(self), verdict, sections, context)
    }
}

fn shape(summary: &Reduction) -> String {
    let used = summary.columns.iter().filter(|column| column.used).count();
    let features = counted(summary.features, "feature");
    format!("{}, {} as {features}", counted(summary.rows, "row"), counted(used, "column"))
}

/// A share of the variance, in which a shortfall of rounding is none.
fn share(share: f64) -> String {
    percent(if share > 1.0 - 1e-9 { 1.0 } else { share })
}

fn outcome(summary: &Reduction) -> String {
    let verb = if summary.components == 1 { "holds" } else { "hold" };
    format!("{} {verb} {} of the variance.", counted(summary.components, "component"), share(summary.variance_kept))
}

fn cumulative(summary: &Reduction) -> impl Iterator<Item = f64> {
    summary.variance_shares.iter().scan(0.0, |sum, share| {
        *sum += share;
        Some(*sum)
    })
}

/// What other numbers of components would keep.
fn milestones(summary: &Reduction) -> String {
    let reaching = |goal: f64| cumulative(summary).enumerate().find(|(_, sum)| *sum >= goal);
    let mut others: Vec<_> = [0.5, 0.9, 0.99].into_iter().filter_map(reaching).collect();
    others.dedup_by_key(|other| other.0);
    others.retain(|other| other.0 + 1 != summary.components);
    let told: Vec<_> = others.iter().map(|&(last, sum)| format!("{} with {}", share(sum), count(last + 1))).collect();
    if told.is_empty() { String::new() } else { format!("It would be {}.", listed(told.into_iter(), 3)) }
}

fn titled(summary: &Reduction, component: usize) -> String {
    format!("pc{} ({})", component + 1, percent(summary.variance_shares[component]))
}

/// A component in words: the features whose loadings are at least half the greatest.
fn meaning(loadings: &[Loading]) -> String {
    const MOST_NAMED: usize = 6;
    let side = |sign: f64| {
        let strong = loadings.iter().filter(|one| sign * one.loading >= 0.5 * loadings[0].loading.abs());
        let mut names: Vec<_> = strong.map(|one| format!("\"{}\"", shortened(&one.feature, 40))).collect();
        // Only the greatest loadings are known, so the others cannot be counted.
        if names.len() > MOST_NAMED {
            names.splice(MOST_NAMED - 1.., ["others".to_owned()]);
        }
        listed(names.into_iter(), MOST_NAMED)
    };
    match (side(1.0), side(-1.0)) {
        (rises, falls) if falls.is_empty() => format!("Rises with {rises}."),
        (rises, falls) if rises.is_empty() => format!("Falls with {falls}."),
        (rises, falls) => format!("Rises with {rises}; falls with {falls}."),
    }
}

fn most_lost(summary: &Reduction) -> Option<String> {
    let worst = summary.columns_kept.first().filter(|worst| worst.share < 0.9 && summary.columns_kept.len() > 1)?;
    Some(format!("{} loses most: {} of its variance is kept.", quoted(&worst.column), percent(worst.share)))
}

fn views(summary: &Reduction) -> Markup {
    let View { dimensions, colour, groups } = &summary.view;
    let axis = |k: usize| Axis::linear(titled(summary, k));
    let flat = |[across, up]: [usize; 2]| {
        let each = groups.iter().enumerate().map(|(number, (label, points))| {
            // With one component, each group has a line of its own.
            let height = |point: &[f64; 3]| if *dimensions == 1 { number as f64 } else { point[up] };
            let layer =
                Layer::points(points.iter().map(|point| [point[across], height(point)])).colour(Colour::nth(number));
            if colour.is_some() { layer.marker(Marker::nth(number)).named(shortened(label, 30)) } else { layer }
        });
        let upright = if *dimensions == 1 { Axis::linear("").labelled([]) } else { axis(up) };
        each.fold(Plot::new(axis(across), upright).sized(360, 300), Plot::with)
    };
    let shown: usize = groups.iter().map(|group| group.1.len()).sum();
    let rows =
        if shown < summary.rows { format!("A sample of {}", counted(shown, "row")) } else { "Every row".to_owned() };
    let colouring = match colour {
        Some(column) => format!("coloured by {}, which the components did not see.", quoted(column)),
        None => "in one colour. To colour them by a column, give --colour.".to_owned(),
    };
    let held = |count: usize| share(summary.variance_shares[..count].iter().sum());
    html! {
        @let first = if *dimensions == 1 { "pc1" } else { "pc1 and pc2" };
        (plotted(first, flat([0, 1]), &format!("{rows}, {colouring}")))
        @if *dimensions == 3 {
            @let clouds = groups.iter().map(|group| &group.1[..]).collect::<Vec<_>>();
            (plotted("pc1 and pc3", flat([0, 2]), "The same rows from the side."))
            (wide_figure(
                "pc1, pc2 and pc3",
                html! { .cloud { (PreEscaped(Figure::cloud([0, 1, 2].map(axis), &clouds).to_svg())) } },
                &format!(
                    "The same rows in three dimensions, with their shadows on the floor. This view shows {} of the variance, and the first {}.",
                    held(3),
                    held(2)
                ),
            ))
        }
    }
}

fn variance(summary: &Reduction) -> Markup {
    let (known, kept) = (summary.variance_shares.len(), summary.components);
    let drawn = |(at, _): &(usize, f64)| at % known.div_ceil(CURVE_POINTS) == 0 || at + 1 == known;
    let point = |(at, share): (usize, f64)| [(at + 1) as f64, 100.0 * share];
    let curve = Plot::new(Axis::counting("components"), Axis::linear("% of the variance").covering(0.0, 100.0))
        .with(
            Layer::bars(summary.variance_shares.iter().copied().enumerate().filter(drawn).map(point))
                .colour(Colour::Grey)
                .named("each"),
        )
        .with(Layer::line(cumulative(summary).enumerate().filter(drawn).map(point)).named("together"))
        .with(Layer::ring([kept as f64, 100.0 * summary.variance_kept]).colour(Colour::Orange).named("kept"));
    let strip = |column: &schuss_core::summary::ColumnKept| Strip {
        label: name(&column.column),
        value: share(column.share),
        bar: Some(column.share),
        ..Strip::default()
    };
    let columns: Vec<Strip> = summary.columns_kept.iter().take(DRAWN_COLUMNS).map(strip).collect();
    let caption = format!(
        "The share of each column's variance that the components rebuild, least first.{}",
        cut(DRAWN_COLUMNS, summary.columns_kept.len())
    );
    html! {
        (plotted("The variance curve", curve, &format!("{} Numbers are standardised first, so their units do not matter.", outcome(summary))))
        @if columns.len() > 1 { (figure("What is kept of each column", html! { .compact { (strips(&columns, &[0.0, 1.0])) } }, &caption)) }
    }
}

fn loadings(summary: &Reduction) -> Markup {
    let strip = |one: &Loading| Strip {
        label: name(&one.feature),
        value: format!("{:+.2}", one.loading),
        bar: Some(one.loading),
        muted: one.loading < 0.0,
        ..Strip::default()
    };
    html! {
        @for (number, loadings) in summary.loadings.iter().enumerate().take(DRAWN_COMPONENTS) {
            @let rows = loadings.iter().take(DRAWN_LOADINGS).map(strip).collect::<Vec<_>>();
            @let reach = loadings[0].loading.abs();
            (figure(&titled(summary, number), html! { .compact { (strips(&rows, &[-reach, 0.0, reach])) } }, &meaning(loadings)))
        }
    }
}
