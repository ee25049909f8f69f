//! The page of `schuss cluster`.

use maud::{Markup, html};
use schuss_core::summary::{
    Cluster, ClusterChoice, ClusterSummary, ClusterTrial, Finding, FindingKind, Verdict, count,
};

use super::parts::{Strip, cut, figure, message, plotted, strips, wide_figure};
use super::{columns, findings, page};
use crate::Context;
use crate::clusters::{size, subject};
use crate::plot::{Axis, Colour, Layer, Marker, Plot};
use crate::text::shortened;
use crate::wording::{self, capitalised, counted, name, percent};

const MOST_CLUSTERS: usize = 30;

pub fn html(summary: &ClusterSummary, context: &Context) -> String {
    let title =
        format!("{} in {}", if summary.documents { "Topics" } else { "Clusters" }, wording::source(&summary.source));
    let choice = html! { (elbow(summary)) (silhouette(summary)) };
    let sections = [
        ("map", "Map", "Where the clusters lie", html! { (map(summary)) (tightness(summary)) }),
        ("clusters", "Clusters", "What sets each apart", portraits(summary)),
        ("profiles", "Profiles", "The clusters side by side", profiles(summary)),
        ("number", "How many", "How many clusters there are", choice),
        ("columns", "Columns", "How each column was read", columns::table(&summary.columns, None)),
    ];
    page(&title, &subject(summary), verdict(summary), sections, context)
}

fn shown(summary: &ClusterSummary) -> impl Iterator<Item = (usize, &Cluster)> + Clone {
    summary.clusters.iter().enumerate().take(MOST_CLUSTERS)
}

fn verdict(summary: &ClusterSummary) -> Markup {
    let ClusterChoice { verdict, suggested, given, .. } = summary.choice;
    let sureness = match verdict {
        Verdict::NoGroups => "but no separate groups",
        _ if given && suggested != summary.clusters.len() => "as asked",
        Verdict::Clear => "clearly apart",
        Verdict::Likely => "a best guess",
        Verdict::Unknown => "from too few rows to be sure",
    };
    let sizes = shown(summary).map(|(number, cluster)| Strip {
        label: format!("{number}. {}", message(&cluster.name)),
        value: size(summary, cluster),
        bar: Some(cluster.rows as f64),
        ..Strip::default()
    });
    let others: Vec<Finding> =
        summary.findings.iter().filter(|found| found.kind != FindingKind::NoGroups).cloned().collect();
    html! {
        section #verdict aria-label="Verdict" {
            p.score { strong { (counted(summary.clusters.len(), "cluster")) } " " span.aside { (sureness) } }
            p.lead.alarm[verdict == Verdict::NoGroups] { (message(&summary.choice.message)) }
            (strips(&sizes.collect::<Vec<_>>(), &[0.0]))
            dl { dt { "Method" } dd { (summary.method) "." (cut(MOST_CLUSTERS, summary.clusters.len())) } }
        }
        (findings::sections(&others))
    }
}

fn map(summary: &ClusterSummary) -> Markup {
    let map = &summary.map;
    let axis = |number: usize| Axis::linear(format!("component {} ({})", number + 1, percent(map.shares[number])));
    let dots = map.points.iter().enumerate().take(MOST_CLUSTERS).map(|(number, points)| {
        Layer::points(points.iter().copied())
            .colour(Colour::nth(number))
            .marker(Marker::nth(number))
            .named(number.to_string())
    });
    let rest = Layer::points(map.points.iter().skip(MOST_CLUSTERS).flatten().copied()).colour(Colour::Grey);
    let numbers = map.centres.iter().take(MOST_CLUSTERS).enumerate().map(|(number, &at)| (at, number.to_string()));
    let centres = Layer::rings(map.centres.iter().take(MOST_CLUSTERS).copied()).colour(Colour::Black);
    let plot = dots.fold(Plot::new(axis(0), axis(1)).sized(400, 340).with(rest), Plot::with);
    let (points, seen) = (map.points.iter().map(Vec::len).sum(), map.shares[0] + map.shares[1]);
    let caption = format!(
        "{} on the plane along which they vary most, with each cluster's centre ringed. It shows {} of their variance{}",
        counted(points, "row"),
        percent(seen.min(1.0)),
        if seen < 0.8 { ", so clusters that overlap here may be apart in other directions." } else { "." },
    );
    plotted("The rows on a plane", plot.with(centres).with(Layer::notes(numbers).colour(Colour::Black)), &caption)
}

fn tightness(summary: &ClusterSummary) -> Markup {
    if summary.clusters.len() < 2 {
        return html! {};
    }
    let strip = |(number, cluster): (usize, &Cluster)| Strip {
        label: format!("Cluster {number}"),
        value: cluster.silhouette.map_or("–".to_owned(), |score| format!("{score:.2}")),
        bar: cluster.silhouette,
        ..Strip::default()
    };
    let drawing = html! { .compact { (strips(&shown(summary).map(strip).collect::<Vec<_>>(), &[0.0, 1.0])) } };
    let caption = "Near 1, a cluster's rows are far closer to each other than to the next cluster. Near 0, they lie between the two.";
    figure("The silhouette of each", drawing, caption)
}

fn portraits(summary: &ClusterSummary) -> Markup {
    html! {
        p.wide.intro.aside { "Each figure is the cluster's against that of all the other rows. A full bar tells them apart without fail." }
        @for (number, cluster) in shown(summary) {
            @let traits = cluster.traits.iter().map(|found| Strip {
                label: message(&found.label),
                detail: message(&found.evidence),
                bar: Some(found.strength),
                ..Strip::default()
            });
            figure {
                h3 { (number) ". " (message(&cluster.name)) br; small { (size(summary, cluster)) } }
                @if !cluster.terms.is_empty() { p { (message(&cluster.terms.join(", "))) } }
                @if !cluster.traits.is_empty() { (strips(&traits.collect::<Vec<_>>(), &[0.0, 1.0])) }
                @else if cluster.terms.is_empty() { p { (capitalised(&cluster.description)) "." } }
                @for row in cluster.typical.iter().take(if summary.documents { 3 } else { 1 }) {
                    p.note.aside { "Typical, line " (row.line) ": " (shortened(&row.excerpt, 400)) }
                }
            }
        }
    }
}

fn profiles(summary: &ClusterSummary) -> Markup {
    if summary.profiles.is_empty() || summary.clusters.len() < 2 {
        return html! {};
    }
    let table = html! {
        .scroll {
            table.confusion.profiles {
                thead { tr { td {} th { "All rows" } @for (number, _) in shown(summary) { th scope="col" { (number) } } } }
                tbody {
                    @for profile in &summary.profiles {
                        tr {
                            th scope="row" { (name(&profile.column)) }
                            td style="--share:0" { (name(&profile.overall)) }
                            @for (value, contrast) in profile.values.iter().zip(&profile.contrasts).take(MOST_CLUSTERS) {
                                td class=(if *contrast < 0.0 { "lower" } else { "higher" }) style=(format!("--share:{:.2}", contrast.abs())) {
                                    (name(value))
                                }
                            }
                        }
                    }
                }
            }
        }
    };
    let caption = "The median, or the commonest value with its share. Orange is higher or commoner than in the other rows, \
                   and blue is lower. The columns that differ most come first.";
    wide_figure("Each column in each cluster", table, caption)
}

/// A plot over the numbers of clusters, with the one that was made marked.
fn by_number(summary: &ClusterSummary, y: Axis) -> Plot {
    let (made, plot) = (summary.clusters.len(), Plot::new(Axis::counting("clusters"), y));
    match made <= summary.choice.trials.len() + 1 {
        true => plot.with(Layer::vertical(made as f64).colour(Colour::Grey).dashed()),
        false => plot,
    }
}

fn curve(choice: &ClusterChoice, value: fn(&ClusterTrial) -> f64) -> impl Iterator<Item = [f64; 2]> {
    choice.trials.iter().map(move |trial| [trial.clusters as f64, value(trial)])
}

fn highest(choice: &ClusterChoice, value: fn(&ClusterTrial) -> f64) -> usize {
    let best = choice.trials.iter().reduce(|best, next| if value(next) > value(best) { next } else { best });
    best.map_or(choice.suggested, |trial| trial.clusters)
}

fn elbow(summary: &ClusterSummary) -> Markup {
    let choice = &summary.choice;
    let line = Layer::line([[1.0, 1.0]].into_iter().chain(curve(choice, |trial| trial.inertia)));
    let sample = if choice.rows < summary.rows {
        format!(" It was measured on {} rows.", count(choice.rows))
    } else {
        String::new()
    };
    let caption = format!(
        "More clusters always leave less spread within them, but past the true number each gains much less. The sharpest bend is at {}.{sample}",
        highest(choice, |trial| trial.elbow),
    );
    plotted("The elbow", by_number(summary, Axis::linear("share of the spread left")).with(line), &caption)
}

fn silhouette(summary: &ClusterSummary) -> Markup {
    let choice = &summary.choice;
    let without = if summary.documents { "words shuffled" } else { "without groups" };
    let plot = (by_number(summary, Axis::linear("mean silhouette").covering(0.0, 0.1)))
        .with(Layer::line(curve(choice, |trial| trial.chance_silhouette)).colour(Colour::Grey).named(without))
        .with(Layer::line(curve(choice, |trial| trial.silhouette)).named("these rows"));
    let caption = format!(
        "It is highest at {}. Even rows without groups score above 0, so what counts is how far the blue line is above the grey.",
        highest(choice, |trial| trial.silhouette),
    );
    plotted("The silhouette", plot, &caption)
}
